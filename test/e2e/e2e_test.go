// Package e2e_test runs the real binaries between simulated devices and an upstream, and holds
// what arrives there against what the devices truly delivered.
package e2e_test

import (
	"slices"
	"testing"
	"time"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

func TestMain(m *testing.M) { harness.MainOfIdleTests(m) }

// startLinked starts the daemon and waits until it reads the sensors.
func startLinked(daemon *harness.Daemon, sensors ...string) {
	daemon.Start()
	for _, name := range sensors {
		daemon.WaitForLog(`msg="link up" sensor=` + name)
	}
}

// waitForMore waits until the named devices have delivered some more readings between them.
func waitForMore(daemon *harness.Daemon, devices *harness.Devices, count int, names ...string) {
	enough := len(devices.Truth(names...)) + count
	daemon.Wait("more readings", func() bool { return len(devices.Truth(names...)) >= enough })
}

func hasEvent(rows harness.Rows, event string) bool {
	return slices.ContainsFunc(rows, func(r harness.Row) bool { return r.Event == event })
}

func before(rows harness.Rows, end time.Time) harness.Rows {
	return rows.Where(func(r harness.Row) bool { return r.Time.Before(end) })
}

func takenBefore(readings []sim.Reading, end time.Time) []sim.Reading {
	return slices.DeleteFunc(readings, func(r sim.Reading) bool { return !r.Time.Before(end) })
}
