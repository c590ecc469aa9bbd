package e2e_test

import (
	"fmt"
	"testing"
	"time"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

// No reading is overtaken by more than the watermark's delay, so none may be late.
const journeyScenario = `
devices:
  bench:
    model: text
    every: 20ms
    clock: {type: wall}
    noise: 0.05
  node:
    model: json
    copies: 3
    every: 30ms
    reorder: {chance: 0.2, by: 200ms}
    duplicates: 0.1
    noise: 0.05
`

const journeyConfig = `
clock: {assume_synced: true}
sensors:
  bench:
    type: serial
    port: ${BENCH_PORT}
    format: text
    time: {field: ts}
  nodes:
    type: mqtt
    broker: ${BROKER}
    topics: "sensors/{device}"
    time: {field: ts}
    dedupe: {by: ts, last: 64}
    %s
windows:
  tumbling:
    size: 500ms
    aggregate: [count, sum, min, max, mean, stddev, first, last]
    watermark: {delay: 250ms}
  sliding:
    size: 1s
    every: 250ms
    aggregate: [count, sum, min, max, mean, stddev, first, last]
    watermark: {delay: 250ms}
sinks:
  upstream:
    type: http
    url: ${UPSTREAM}
    from: [tumbling, sliding, bench, nodes, late, rejected]
`

var journeyNodes = []string{"node-1", "node-2", "node-3"}

// journey is the main job: serial and MQTT in, windows upstream, through an unplug and a broker restart.
type journey struct {
	command     []string // empty for this machine's build
	broker      sim.Options
	credentials string // more keys for the MQTT sensor

	stopBroker, startBroker func()
	// drainFirst is for a broker that resends late what was in flight when it stopped.
	drainFirst bool
}

func (j journey) run(t *testing.T) *harness.Daemon {
	upstream := harness.StartUpstream(t)
	devices := harness.OpenDevices(t, journeyScenario, j.broker)
	daemon := harness.NewDaemon(t, fmt.Sprintf(journeyConfig, j.credentials), append(devices.Env(), "UPSTREAM="+upstream.URL)...)
	daemon.Command = j.command
	startLinked(daemon, "bench", "nodes")
	devices.Start()
	waitForMore(daemon, devices, 30, "bench")

	harness.Must(t, devices.Unplug("bench"))
	waitForMore(daemon, devices, 60, journeyNodes...)
	harness.Must(t, devices.Plug("bench"))
	waitForMore(daemon, devices, 30, "bench")

	if j.drainFirst {
		devices.Pause()
		daemon.Wait("the broker to drain", func() bool {
			return len(upstream.Rows().Stream("nodes")) >= len(devices.Truth(journeyNodes...))
		})
	}
	j.stopBroker()
	devices.Resume()
	waitForMore(daemon, devices, 30, "bench")
	j.startBroker()

	until := time.Now().Add(time.Second)
	for _, stream := range []string{"tumbling", "sliding"} {
		daemon.Wait("the windows after the restart", func() bool {
			return upstream.Rows().Stream(stream).ClosedUpTo(until, append(journeyNodes, "bench")...)
		})
	}
	daemon.Stop()

	rows, truth := upstream.Rows(), devices.Truth()
	harness.MatchWindows(t, rows.Stream("tumbling"), sim.Windows(truth, 500*time.Millisecond, 500*time.Millisecond), until)
	harness.MatchWindows(t, rows.Stream("sliding"), sim.Windows(truth, time.Second, 250*time.Millisecond), until)
	harness.MatchReadings(t, before(rows.Stream("bench"), until), takenBefore(devices.Truth("bench"), until))
	if late := rows.Stream("late"); len(late) > 0 {
		t.Errorf("%d late rows, first: %s", len(late), late[0].JSON)
	}
	if len(rows.Stream("rejected")) == 0 {
		t.Error("the noise and the torn line were not reported")
	}
	return daemon
}

// embeddedJourney needs no other program.
func embeddedJourney(t *testing.T, command ...string) journey {
	broker := harness.StartBroker(t)
	return journey{
		command:     command,
		broker:      sim.Options{Broker: broker.URL()},
		stopBroker:  broker.Stop,
		startBroker: func() { harness.Must(t, broker.Restart()) },
		drainFirst:  true,
	}
}

func TestResultsMatchTheTruthThroughAnUnplugAndABrokerRestart(t *testing.T) {
	t.Parallel()
	embeddedJourney(t).run(t)
}
