package ingest

import (
	"math"
	"time"

	"tidegate/internal/base/names"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// table is every device that an operator can have a pointer to. It implements graph.Devices.
//
// A loaded operator must see what the saved one saw. So a device that leaves the table is turned,
// in place, into the same stand-in that ByID gives for an ID that it does not know.
type table struct {
	sensors []*Sensor
	fields  names.Pool[struct{}]
	// retired holds devices that new settings have removed, while their clocks are still needed
	// to close their last windows on time.
	retired map[device.ID]*member
	noLink  device.Link
}

// Sensor gives the sensor of a name, or nil.
func (t *table) Sensor(name string) *Sensor {
	for _, s := range t.sensors {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Sensors gives all sensors, in the order of the config.
func (t *table) Sensors() []*Sensor { return t.sensors }

func (t *table) ByID(id device.ID) *device.Device {
	for _, s := range t.sensors {
		if m := s.fleet.members[id]; m != nil {
			return &m.Device
		}
	}
	if m := t.retired[id]; m != nil {
		return &m.Device
	}
	return new(t.standIn(id))
}

func (t *table) OfSensor(sensor string, visit func(*device.Device)) {
	if s := t.Sensor(sensor); s != nil {
		for _, m := range s.fleet.sorted() {
			visit(&m.Device)
		}
	}
}

func (t *table) Newest(sensor string) record.Time {
	newest := record.NoTime
	if s := t.Sensor(sensor); s != nil {
		for _, m := range s.fleet.members {
			if newest = max(newest, m.clock.Newest()); m.Timing == record.FromArrival || m.Timing == record.FromFallback {
				newest = max(newest, m.arrived)
			}
		}
	}
	return newest
}

func (t *table) Value(tags record.Tags, name string) (graph.Value, bool) {
	sensor, _ := tags.Get(record.SensorTag)
	deviceName, named := tags.Get(record.DeviceTag)
	if s := t.Sensor(sensor); s != nil && named {
		return s.entryOf(deviceName).Value(name)
	}
	return graph.Value{}, false
}

func (t *table) standIn(id device.ID) device.Device {
	const longAgo = time.Duration(math.MinInt64 / 4)
	d := device.New(id, &t.noLink, "", longAgo)
	d.Forgotten = true
	return d
}

// add makes a device that has not been heard yet.
func (t *table) add(s *Sensor, id device.ID, tags record.Tags, idle time.Duration) *member {
	m := t.retired[id] // operators may still point to it
	if delete(t.retired, id); m == nil {
		m = new(member)
	}
	*m = member{Device: device.New(id, &s.link.Link, tags, idle), arrived: record.NoTime}
	m.SetSilentAfter(s.entryOf(m.name()).SilentAfter)
	s.fleet.add(m)
	return m
}

func (t *table) remove(s *Sensor, m *member) {
	s.fleet.remove(m)
	t.fields.Release(m.fields)
	delete(s.latest, m.ID)
	m.fields, m.Forgotten = nil, true
}

// forget must be followed by a Sweep signal, for which the device keeps its tags.
func (t *table) forget(m *member) {
	tags := m.Tags
	m.Device = t.standIn(m.ID)
	m.Tags = tags
}

// retire gives the device a link of its own, on which time goes on whatever becomes of the sensor.
func (t *table) retire(s *Sensor, m *member, idle time.Duration) {
	t.remove(s, m)
	m.Link = &device.Link{Sensor: s.Name, Clock: s.link.Clock}
	m.Link.Clock.SetPaused(false, idle)
	if t.retired == nil {
		t.retired = map[device.ID]*member{}
	}
	t.retired[m.ID] = m
}

// markNeeded has the operators say which devices they have something under way for, and forgets
// the retired ones that they do not name.
func (t *table) markNeeded(g *graph.Graph) {
	for _, s := range t.sensors {
		for _, m := range s.fleet.members {
			m.Needed = false
		}
	}
	for _, m := range t.retired {
		m.Needed = false
	}
	g.Signal(&graph.Signal{Kind: graph.MarkNeeded})
	for id, m := range t.retired {
		if !m.Needed {
			t.forget(m)
			delete(t.retired, id)
		}
	}
}

func (t *table) signal(g *graph.Graph, signal *graph.Signal) {
	for _, s := range t.sensors {
		s.steps.Signal(signal, g.Clock().Now)
	}
	g.Signal(signal)
}

func (t *table) size() int64 {
	bytes := t.fields.Size() + deviceBytes*int64(len(t.retired))
	for _, s := range t.sensors {
		bytes += s.fleet.bytes + s.steps.Size()
	}
	return bytes
}

func (t *table) count() (devices, known int) {
	for _, s := range t.sensors {
		devices, known = devices+len(s.fleet.members), known+s.fleet.known
	}
	return devices, known
}
