// Package limits_test takes the real binary past each limit in docs/limits.md, under a cap on its
// memory and CPU time, and measures how its cost grows below them.
package limits_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidegate/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// capped runs a command with 128 MiB of writable memory and 10 s of CPU time, which a busy
// machine does not use up sooner.
const capped = `ulimit -d 131072 && ulimit -t 10 && exec "$0" "$@"`

// noon is 2020-01-01T12:00:00Z.
const noon = 1577880000

func newCapped(t testing.TB, config string, env ...string) *harness.Daemon {
	d := harness.NewDaemon(t, config, env...)
	d.Command = []string{"sh", "-c", capped, harness.Build(t, "tidegate", "CGO_ENABLED=0")}
	return d
}

func writeInput(t testing.TB, d *harness.Daemon, text string) (path string) {
	path = filepath.Join(d.Dir, "input")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func replay(t *testing.T, config, input string, flags ...string) harness.Rows {
	t.Helper()
	d := newCapped(t, config)
	stdout, stderr, status := d.Run("replay", append(flags, writeInput(t, d, input))...)
	if status != 0 {
		t.Fatalf("replay ended with %d:\n%.2000s", status, stderr)
	}
	return harness.ParseRows(t, stdout)
}

// series joins n texts, with each one's number for every %[1]d.
func series(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(parts, separator)
}

// captured gives a line of a capture, for the sensor s, so many milliseconds after noon.
func captured(milliseconds int, format string, args ...any) string {
	arrival := time.UnixMilli(noon*1000 + int64(milliseconds)).UTC().Format("2006-01-02T15:04:05.000Z")
	return fmt.Sprintf("{\"arrival\":%q,\"sensor\":\"s\",\"payload\":%q}\n", arrival, fmt.Sprintf(format, args...))
}

func total(rows harness.Rows, field string) (sum float64) {
	for _, r := range rows {
		number, _ := r.Fields[field].(float64)
		sum += number
	}
	return sum
}

// sensor gives a config's one sensor, with more keys. Only replay reads it, so its port is never opened.
func sensor(keys string) string {
	return "sensors: {s: {type: serial, port: ./unused, " + keys + "}}\n"
}
