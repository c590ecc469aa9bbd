package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

const stateConfig = `
clock: {assume_synced: true}
state: {dir: card/state}
sensors:
  bench: {type: serial, port: "${BENCH_PORT}", time: {field: ts}}
windows:
  w: {size: 200ms}
sinks:
  upstream: {type: http, url: "${UPSTREAM}", from: [w, events]}
`

// gateway is one serial device, a daemon that has not been started, and its upstream.
type gateway struct {
	*harness.Daemon
	t        *testing.T
	devices  *harness.Devices
	upstream *harness.Upstream
}

func newGateway(t *testing.T) gateway {
	g := gateway{t: t, upstream: harness.StartUpstream(t)}
	g.devices = harness.OpenDevices(t, "devices: {bench: {model: json, link: serial, every: 20ms}}", sim.Options{})
	g.Daemon = harness.NewDaemon(t, stateConfig, append(g.devices.Env(), "UPSTREAM="+g.upstream.URL)...)
	g.devices.Start()
	return g
}

// requireTrueResults waits for new results, and holds all so far against the truth.
func (g gateway) requireTrueResults() {
	g.t.Helper()
	waitForMore(g.Daemon, g.devices, 20)
	until := time.Now()
	g.Wait("results", func() bool { return g.upstream.Rows().ClosedUpTo(until, "bench") })
	const size = 200 * time.Millisecond
	harness.MatchWindows(g.t, g.upstream.Rows().Stream("w"), sim.Windows(g.devices.Truth(), size, size), until)
}

func (g gateway) waitForEvent(event string) {
	g.t.Helper()
	g.Wait("the event "+event, func() bool { return hasEvent(g.upstream.Rows(), event) })
}

// requireAlarmAndResults is for while the store cannot be written.
func (g gateway) requireAlarmAndResults() {
	g.t.Helper()
	g.waitForEvent("store_unwritable")
	g.requireTrueResults()
	if results := g.upstream.Rows().Stream("w"); results[len(results)-1].Durable == nil {
		g.t.Errorf(`a result that is not stored lacks "durable": false: %s`, results[len(results)-1].JSON)
	}
}

// requireRecovery is for once the store can be written again.
func (g gateway) requireRecovery() {
	g.t.Helper()
	g.waitForEvent("store_writable")
	g.requireTrueResults()
	if results := g.upstream.Rows().Stream("w"); results[len(results)-1].Durable != nil {
		g.t.Errorf("results are still not durable: %s", results[len(results)-1].JSON)
	}
	g.Stop()
}

func TestResultsAndTheAlarmGetOutWhileNoFileCanGrow(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	g.Start()
	g.requireTrueResults()

	// A limit on the daemon's file sizes fails its writes as a full disk does, and needs no privilege.
	var usual unix.Rlimit
	harness.Must(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, nil, &usual))
	harness.Must(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil))
	g.requireAlarmAndResults()

	harness.Must(t, unix.Prlimit(g.PID(), unix.RLIMIT_FSIZE, &usual, nil))
	g.requireRecovery()
}

func TestResultsAndTheAlarmGetOutWithNoStateDirectory(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	// A file in the directory's way stops root too, as permissions would not.
	harness.Must(t, os.WriteFile(filepath.Join(g.Dir, "card"), nil, 0o600))
	g.Start()
	g.requireAlarmAndResults()
}

func TestSecondDaemonOnOneDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	g.Start()
	g.requireTrueResults()

	_, log, status := g.Run("run")
	if status != 1 || !strings.Contains(log, "another tidegate") || !strings.Contains(log, "card/state") {
		t.Errorf("status %d, want 1 and the directory's name:\n%s", status, log)
	}
	g.requireTrueResults()
	g.Stop()
	if events := g.upstream.Rows().Stream("events"); len(events) > 0 {
		t.Errorf("the first daemon was disturbed: %s", events[0].JSON)
	}
}
