package e2e_test

import (
	"fmt"
	"testing"
	"time"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

// The GPS is slow to get its fix, so the sketch's first readings come before the time is known.
const gpsScenario = `
devices:
  gps: {model: nmea, every: 100ms, clock: {skew: %s}, events: {do: silence, at: 0s, for: 700ms}}
  bench: {model: text, every: 50ms}
`

const gpsConfig = `
clock: {from: gps, wait_for_sync: 2m}
sensors:
  gps: {type: serial, port: "${GPS_PORT}", format: nmea}
  bench: {type: serial, port: "${BENCH_PORT}", format: text}
windows:
  w: {size: 500ms}
sinks:
  screen: {type: stdout, from: [w, bench, late]}
`

func TestClockFromAGPSWhenTheGatewayIsYearsOff(t *testing.T) {
	t.Parallel()
	const years = 5 * 365 * 24 * time.Hour
	for name, skew := range map[string]time.Duration{"behind": years, "ahead": -years} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			devices := harness.OpenDevices(t, fmt.Sprintf(gpsScenario, skew), sim.Options{})
			daemon := harness.NewDaemon(t, gpsConfig, devices.Env()...)
			startLinked(daemon, "gps", "bench")
			devices.Start()
			waitForMore(daemon, devices, 60, "gps")
			until := time.Now().Add(skew)
			daemon.Wait("windows at the GPS's time", func() bool { return daemon.Rows().ClosedUpTo(until, "gps", "bench") })
			devices.Pause()
			bench := devices.Truth("bench")
			daemon.Wait("the last readings", func() bool { return len(daemon.Rows().Stream("bench")) >= len(bench) })
			daemon.Stop()

			rows := daemon.Rows()
			harness.MatchReadings(t, rows.Stream("bench"), bench)
			// The sketch has no clock, so its readings' times are as exact as this machine is prompt.
			for i, row := range rows.Stream("bench")[:len(bench)] {
				if want := bench[i].Time.Add(skew); row.Time.Sub(want).Abs() > 30*time.Second {
					t.Fatalf("want a time near %v: %s", want, row.JSON)
				}
				bench[i].Time = row.Time
			}
			truth := bench
			for _, r := range devices.Truth("gps") {
				r.Time = r.DeviceTime
				truth = append(truth, r)
			}
			harness.MatchWindows(t, rows.Stream("w"), sim.Windows(truth, 500*time.Millisecond, 500*time.Millisecond), until)
			if marked := rows.Where(func(r harness.Row) bool { return r.Clock != "" || r.Partial || r.Stream == "late" }); len(marked) > 0 {
				t.Errorf("%d rows are unsynced, partial or late, first: %s", len(marked), marked[0].JSON)
			}
		})
	}
}
