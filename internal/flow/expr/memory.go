package expr

import (
	"io"
	"maps"
	"slices"
	"time"

	"tidegate/internal/base/wire"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

const (
	pastBytes    = 48 + 48 // a Past, and its place in the map
	stampedBytes = 48 + 16 // with room for a slice to grow
	usualText    = 16
)

// Memory keeps one value of some fields for each set of tags: for `previous` the newest, and for
// a deadband the last that was sent. Its zero value is empty.
type Memory struct {
	pasts map[record.Tags]*Past
	bytes int64
}

// Past is what is kept for one set of tags. Nil has nothing.
type Past struct {
	device *device.Device // nil for rows that do not come straight from a sensor
	values []Stamped
	next   int // where Find looks first, since rows keep their order of fields
}

// Stamped is a field at an event time, which is NoTime if the clock has since gone back past it.
type Stamped struct {
	record.Field
	Time record.Time
}

func (s *Stamped) size() int64 { return stampedBytes + int64(len(s.Name)+len(s.Text)) }

// PastBytes estimates the memory for so many fields of one set of tags.
func PastBytes(fields int) int64 {
	if fields == 0 {
		return 0
	}
	return pastBytes + 2*usualText + int64(fields)*(stampedBytes+usualText)
}

// Of gives what is kept for some tags, or nil.
func (m *Memory) Of(tags record.Tags) *Past { return m.pasts[tags] }

// Find gives the value that is kept of a field, or nil.
func (p *Past) Find(field string) *Stamped {
	if p == nil {
		return nil
	}
	for range p.values {
		if p.next >= len(p.values) {
			p.next = 0
		}
		if p.next++; p.values[p.next-1].Name == field {
			return &p.values[p.next-1]
		}
	}
	return nil
}

// Keep notes a field of a row. Past is what Of or Keep has given for its tags.
func (m *Memory) Keep(past *Past, item *graph.Item, field record.Field) *Past {
	if past == nil {
		past = m.add(item.Tags)
	}
	past.device = item.Device
	stamped := Stamped{field, item.Time}
	if kept := past.Find(field.Name); kept != nil {
		m.bytes -= kept.size()
		*kept = stamped
	} else {
		past.values = append(past.values, stamped)
	}
	m.bytes += stamped.size()
	return past
}

func (m *Memory) add(tags record.Tags) *Past {
	if m.pasts == nil {
		m.pasts = map[record.Tags]*Past{}
	}
	past := &Past{}
	m.pasts[tags] = past
	m.bytes += pastBytes + int64(len(tags))
	return past
}

// Size gives the memory that it takes.
func (m *Memory) Size() int64 { return m.bytes }

// Weigh says what it would cost to keep something for these tags.
func (m *Memory) Weigh(tags record.Tags) graph.Weight {
	past := m.pasts[tags]
	if past == nil {
		return graph.Weight{Grows: true}
	}
	return graph.Weight{Bytes: PastBytes(len(past.values))}
}

// Forget drops the values that a change affects.
func (m *Memory) Forget(c *graph.Change) {
	for tags, past := range m.pasts {
		if c.Touches(tags) {
			m.forget(tags, past, c.Alters)
		}
	}
}

func (m *Memory) forget(tags record.Tags, past *Past, gone func(field string) bool) {
	past.values = slices.DeleteFunc(past.values, func(s Stamped) bool {
		if !gone(s.Name) {
			return false
		}
		m.bytes -= s.size()
		return true
	})
	if len(past.values) == 0 {
		delete(m.pasts, tags)
		m.bytes -= pastBytes + int64(len(tags))
	}
}

// Sweep lets go of forgotten devices, and of tags that a device has long left behind. A result does
// not point to its device, so its `device` tag is looked for among the devices that the sensors still have.
func (m *Memory) Sweep(devices graph.Devices, sensors []string) {
	var known map[string]bool
	newest := map[*device.Device]record.Time{}
	for _, past := range m.pasts {
		newest[past.device] = max(newest[past.device], past.newest())
	}
	for tags, past := range m.pasts {
		gone := past.device != nil && (past.device.Forgotten || past.isBehind(newest[past.device]))
		if name, named := tags.Get(record.DeviceTag); past.device == nil && named {
			if known == nil {
				known = deviceNames(devices, sensors)
			}
			gone = !known[name]
		}
		if gone {
			m.forget(tags, past, func(string) bool { return true })
		}
	}
}

// isBehind reports whether the device has gone on for a day without these tags. One that invents a
// tag's value in every message would otherwise fill the memory.
func (p *Past) isBehind(devicesNewest record.Time) bool {
	return p.newest() != record.NoTime && devicesNewest.Sub(p.newest()) > 24*time.Hour
}

func (p *Past) newest() record.Time {
	newest := record.NoTime
	for i := range p.values {
		newest = max(newest, p.values[i].Time)
	}
	return newest
}

func deviceNames(devices graph.Devices, sensors []string) map[string]bool {
	names := map[string]bool{}
	for _, sensor := range sensors {
		devices.OfSensor(sensor, func(d *device.Device) {
			if name, _ := d.Tags.Get(record.DeviceTag); !d.Forgotten {
				names[name] = true
			}
		})
	}
	return names
}

// StepBack takes the time off values that the gateway's clock has left in the future. Every row
// would otherwise be older than they are, until the clock had caught up.
func (m *Memory) StepBack(now record.Time) {
	for _, past := range m.pasts {
		for i := range past.values {
			if past.values[i].Time > now {
				past.values[i].Time = record.NoTime
			}
		}
	}
}

// Save writes a chunk for each set of tags.
func (m *Memory) Save(out io.Writer) error {
	var w wire.Writer
	w.Count(len(m.pasts))
	for _, tags := range slices.Sorted(maps.Keys(m.pasts)) {
		if err := w.Flush(out); err != nil {
			return err
		}
		past := m.pasts[tags]
		w.Text(string(tags))
		if w.Bool(past.device != nil); past.device != nil {
			w.Uint(uint64(past.device.ID))
		}
		w.Count(len(past.values))
		for _, s := range past.values {
			SaveField(&w, s.Field)
			w.Int(int64(s.Time))
		}
	}
	return w.Flush(out)
}

// Load reads what Save wrote.
func (m *Memory) Load(in io.Reader, devices graph.Devices) error {
	*m = Memory{}
	var r wire.Reader
	r.Fill(in)
	return wire.LoadEach(in, &r, func() {
		past := m.add(record.Tags(r.Text()))
		if r.Bool() {
			past.device = devices.ByID(device.ID(r.Uint()))
		}
		for range r.Count() {
			s := Stamped{LoadField(&r), record.Time(r.Int())}
			past.values, m.bytes = append(past.values, s), m.bytes+s.size()
		}
	})
}

// SaveField appends a field.
func SaveField(w *wire.Writer, f record.Field) {
	w.Text(f.Name)
	if w.Text(f.Text); !f.IsText() {
		w.Float(f.Number)
	}
}

// LoadField reads what SaveField wrote.
func LoadField(r *wire.Reader) record.Field {
	f := record.Field{Name: r.Text(), Text: r.Text()}
	if !f.IsText() {
		f.Number = r.Float()
	}
	return f
}
