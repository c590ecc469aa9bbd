package limits_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"tidegate/test/harness"
)

func wantRefusal(t *testing.T, rejected harness.Rows, reason, says string) {
	t.Helper()
	if len(rejected) != 1 || rejected[0].Reason != reason || !strings.Contains(rejected[0].Detail, says) {
		t.Errorf("want one %s row that says %q, got %d: %.600v", reason, says, len(rejected), rejected[:min(len(rejected), 1)])
	}
}

func TestAMessageAtALimitIsReadAndOnePastItIsRefusedAlone(t *testing.T) {
	long := strings.Repeat
	for name, c := range map[string]struct {
		format       string
		message      func(n int) string
		limit, far   int
		reason, says string
	}{
		"size": {"json", func(n int) string { return `{"v":1,"x":"` + long("x", n-14) + `"}` },
			64 << 10, 4 << 20, "too_large", "limits.message"},
		"nesting": {"json", func(n int) string { return long(`{"a":`, n) + "1" + long("}", n) },
			32, 10_000, "unreadable", "32"},
		"fields": {"json", func(n int) string { return `{"device":"d",` + series(n, `"f%d":1`, ",") + "}" },
			256, 5000, "limit", "limits.fields"},
		"a field's name": {"json", func(n int) string { return `{"` + long("x", n) + `":1}` },
			128, 60_000, "limit", "128 bytes"},
		"a device's name": {"json", func(n int) string { return `{"v":1,"device":"` + long("x", n) + `"}` },
			256, 60_000, "limit", "256"},
		"tags": {"influx", func(n int) string { return "m," + series(n, "t%d=x", ",") + " v=1" },
			32, 5000, "limit", "32 tags"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			neighbour := map[string]string{"json": `{"device":"good","ok":1}`, "influx": "m,device=good ok=1"}[c.format]
			for _, n := range []int{c.limit, c.limit + 1, c.far} {
				input := neighbour + "\n" + c.message(n) + "\n" + neighbour + "\n"
				rows := replay(t, sensor("format: "+c.format+", time: {trust: none}"), input, "--streams", "s,rejected")
				want := 3
				if n > c.limit {
					want = 2
					wantRefusal(t, rows.Stream("rejected"), c.reason, c.says)
				}
				if got := len(rows.Stream("s")); got != want || total(rows, "ok") != 2 {
					t.Errorf("at %d: %d readings, want %d with both of the neighbour's", n, got, want)
				}
			}
		})
	}
}

func TestABatchCannotMultiplyWhatItsElementsInherit(t *testing.T) {
	t.Parallel()
	batch := "{" + series(250, `"f%d":1`, ",") + `,"r":[` + series(4000, `{"v":%d}`, ",") + "]}"
	rows := replay(t, sensor("records: r"), batch+"\n"+`{"r":[{"ok":1}]}`, "--streams", "s,rejected")
	wantRefusal(t, rows.Stream("rejected"), "limit", "limits.message")
	if total(rows, "ok") != 1 {
		t.Error("the next message was not read")
	}
}

// gzipped gives one member of a gzip file. Members can be joined.
func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	harness.Must(t, w.Close())
	return packed.String()
}

func TestALineLongerThanTheMemoryIsPassedOver(t *testing.T) {
	endless := strings.Repeat(gzipped(t, strings.Repeat("x", 1<<20)), 150)
	for format, good := range map[string]string{"json": `{"ok":1}`, "text": "ok=1", "csv": "ok,v\n1,2"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			input := gzipped(t, good+"\n") + endless + gzipped(t, "\n"+good+"\n")
			rows := replay(t, sensor("format: "+format), input, "--streams", "s,rejected")
			wantRefusal(t, rows.Stream("rejected"), "too_large", "limits.message")
			if got := total(rows, "ok"); got != 2 {
				t.Errorf("%v of the two lines around it were read", got)
			}
		})
	}
}

func TestAConfigPastALimitIsRefused(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for name, c := range map[string]struct{ text, says string }{
		"size":         {strings.Repeat("# a comment\n", 100_000), "256KiB"},
		"aliases":      {aliases, "aliases"},
		"a cycle":      {"a: &a [*a]", "aliases"},
		"long aliases": {"a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 10_000) + "]", "aliases"},
		"values":       {"a: [" + strings.Repeat("1,", 120_000) + "]", "fewer values"},
		"nesting":      {"a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000), "too deep"},
		"unknown keys": {series(20_000, "k%d: 1", "\n"), "k99"},
		"slices":       {"windows: {w: {size: 10081m, every: 1m}}", "10080"},
		"updates":      {"windows: {w: {size: 101m, every: 1m, update_every: 1m}}", "the most is 100"},
		"hold":         {"windows: {w: {size: 1s, hold: 10081s, aggregate: integral}}", "10080"},
		"windows":      {"windows: {" + series(251, "w%d: {size: 1m}", ", ") + "}", "at most 250"},
		"sinks":        {"sinks: {" + series(51, "s%d: {type: stdout}", ", ") + "}", "at most 50"},
		"a duration":   {"windows: {w: {size: 3661d}}", "ten years"},
		"a name":       {"windows: {" + strings.Repeat("w", 65) + ": {size: 1m}}", "up to 64"},
		"a message":    {"limits: {message: 17MiB}", "16MiB"},
		"fields":       {"limits: {fields: 10001}", "10000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, stderr, status := newCapped(t, sensor("")+c.text).Run("check")
			if status != 2 || !strings.Contains(stderr, c.says) || len(stderr) > 64<<10 {
				t.Errorf("want status 2 and a short message with %q, got %d and %d bytes:\n%.600s", c.says, status, len(stderr), stderr)
			}
		})
	}
}
