package harness

import (
	"slices"
	"sync"
	"testing"

	sim "tidegate/firmware-sim"
	"tidegate/firmware-sim/broker"
)

// StartBroker starts the embedded broker for the length of the test.
func StartBroker(t testing.TB) *broker.Broker {
	t.Helper()
	b, err := broker.Start(broker.Options{})
	Must(t, err)
	t.Cleanup(func() { Must(t, b.Close()) })
	return b
}

// Devices is a simulator rig that remembers what it delivered.
type Devices struct {
	*sim.Rig

	mu        sync.Mutex
	delivered []sim.Reading
}

// OpenDevices opens a scenario, given as YAML, for the length of the test. Only the broker's
// options are needed. Give Env to the daemon, and call Start when that is ready.
func OpenDevices(t testing.TB, scenario string, options sim.Options) *Devices {
	t.Helper()
	s, err := sim.Parse("scenario", []byte(scenario))
	Must(t, err)
	d := &Devices{}
	options.Dir, options.Delivered = t.TempDir(), d.record
	d.Rig, err = s.Open(options)
	Must(t, err)
	t.Cleanup(func() { Must(t, d.Close()) })
	return d
}

func (d *Devices) record(frame sim.Frame) {
	if frame.Reading != nil && !frame.Repeat {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.delivered = append(d.delivered, *frame.Reading)
	}
}

// Truth gives the readings delivered so far, without duplicates: those of the named devices, or all.
func (d *Devices) Truth(devices ...string) []sim.Reading {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(d.delivered), func(r sim.Reading) bool {
		return len(devices) > 0 && !slices.Contains(devices, r.Device)
	})
}
