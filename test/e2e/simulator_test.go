package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"tidegate/test/harness"
)

// simulator prepares the firmware-sim command, and requires that it leaves no file behind.
func simulator(t *testing.T, args ...string) (*exec.Cmd, *harness.Output) {
	scratch, output := t.TempDir(), &harness.Output{}
	cmd := exec.Command(harness.Build(t, "firmware-sim"), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TMPDIR="+scratch), output, output
	t.Cleanup(func() {
		if cmd.Process != nil && cmd.ProcessState == nil {
			harness.Must(t, cmd.Process.Kill())
			_ = cmd.Wait() // reports the kill
		} else if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
		if t.Failed() {
			t.Logf("firmware-sim printed:\n%s", output)
		}
	})
	return cmd, output
}

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestDemoShowsItsPointsAndCtrlCLeavesNothing(t *testing.T) {
	t.Parallel()
	demo, output := simulator(t, "demo", "--tidegate", harness.Build(t, "tidegate"))
	harness.Must(t, demo.Start())
	for _, line := range []string{`to \S+ +bench +serial +\d`, `to \S+ +loft +MQTT +\d`, `late: \S+ +loft`, `too_warm firing`, `too_warm cleared`, `http://127.0.0.1:\d+/`} {
		harness.Wait(t, line, func() bool { return regexp.MustCompile(line).MatchString(output.String()) })
	}
	daemon := onlyChild(t, demo.Process.Pid)
	harness.Must(t, demo.Process.Signal(os.Interrupt))
	harness.Must(t, demo.Wait())
	if syscall.Kill(daemon, 0) == nil {
		t.Errorf("the daemon, process %d, still runs", daemon)
	}
}

func onlyChild(t *testing.T, parent int) int {
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	harness.Must(t, err)
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(parent)+"\n") {
			pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			harness.Must(t, err)
			return pid
		}
	}
	t.Fatalf("process %d has no child", parent)
	return 0
}

func TestDemoFailsIfItShowedNothing(t *testing.T) {
	t.Parallel()
	demo, output := simulator(t, "demo", "--tidegate", harness.Build(t, "tidegate"), "--for", "200ms")
	if demo.Run() == nil || !strings.Contains(output.String(), "a late reading") {
		t.Errorf("got %v", demo.ProcessState)
	}
}

func TestPlayGivesItsCommandThePorts(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "devices: {cold-room: {model: text, every: 10ms, fields: {v: {min: 4, max: 4}}}}")
	play, output := simulator(t, "play", scenario, "--", "sh", "-c", `head -n 2 "$COLD_ROOM_PORT"; echo "$BROKER"`)
	harness.Must(t, play.Run())
	if !strings.HasPrefix(output.String(), "\r\nv:4.0\r\ntcp://127.0.0.1:") {
		t.Error("want a line from the port, then the broker's address")
	}
}

func TestCaptureFeedsReplay(t *testing.T) {
	t.Parallel()
	scenario := writeFile(t, "devices: {bench: {model: text, every: 1m}}")
	capture, lines := simulator(t, "capture", scenario, "--for", "2d")
	harness.Must(t, capture.Run())
	daemon := harness.NewDaemon(t, "sensors: {bench: {type: serial, port: none, format: text}}\nwindows: {day: {size: 1d}}")
	out, log, _ := daemon.Run("replay", "--capture", writeFile(t, lines.String()))
	if rows := harness.ParseRows(t, out); len(rows) != 2 || rows[1].Fields["temp_count"] != 1440.0 {
		t.Errorf("want two days of 1440 readings:\n%s%s", out, log)
	}
}
