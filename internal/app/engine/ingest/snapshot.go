package ingest

import (
	"encoding"
	"io"
	"maps"
	"slices"
	"time"

	"tidegate/internal/base/wire"
	"tidegate/internal/flow/device"
	"tidegate/record"
)

// Save writes what belongs to no sensor: one chunk, and then one for each retired device.
func (in *Ingest) Save(out io.Writer) error {
	var w wire.Writer
	w.Int(int64(in.budget.notBefore))
	w.Count(in.budget.refused)
	w.Uint(in.budget.forgotten)
	return wire.SaveEach(out, &w, in.retired, func(m *member) {
		w.Uint(uint64(m.ID))
		w.Text(string(m.Tags))
		w.Text(m.Link.Sensor)
		m.Link.Clock.Save(&w)
		m.Save(&w)
	})
}

// Load reads what Save wrote.
func (in *Ingest) Load(from io.Reader) error {
	var r wire.Reader
	r.Fill(from)
	in.LoadBudget(&r)
	in.retired = map[device.ID]*member{}
	return wire.LoadEach(from, &r, func() {
		m := &member{Device: device.Device{
			ID: device.ID(r.Uint()), Tags: record.Tags(r.Text()), Link: &device.Link{Sensor: r.Text()}, Forgotten: true,
		}}
		m.Link.Clock.Load(&r)
		if m.Load(&r); r.Err() == nil {
			in.retired[m.ID] = m
		}
	})
}

// LoadBudget reads the pace of forgetting, which is the same in both stored formats.
func (in *Ingest) LoadBudget(r *wire.Reader) {
	in.budget.notBefore, in.budget.refused, in.budget.forgotten = time.Duration(r.Int()), int(r.Uint()), r.Uint()
}

// Save writes one chunk for the sensor, one for each device, and then those of its expressions.
func (s *Sensor) Save(out io.Writer) error {
	var w wire.Writer
	s.saveCounts(&w)
	w.Count(len(s.fleet.members))
	err := saveState(&w, s.decoder)
	if err == nil && s.clockDecoder != nil {
		err = saveState(&w, s.clockDecoder)
	}
	w.Bool(s.link.Down)
	w.Count(len(s.lastIDs))
	for _, name := range slices.Sorted(maps.Keys(s.lastIDs)) {
		w.Text(name)
		w.Text(s.lastIDs[name])
	}
	if err == nil {
		err = w.Flush(out)
	}
	for _, m := range s.fleet.sorted() {
		if err == nil {
			err = m.save(&w, s.fleet.histories[m.ID])
		}
		if err == nil {
			err = w.Flush(out)
		}
	}
	if err != nil {
		return err
	}
	return s.steps.Save(out)
}

func (s *Sensor) saveCounts(w *wire.Writer) {
	s.link.Clock.Save(w)
	w.Int(int64(s.link.downAt))
	w.Int(int64(s.lastArrival))
	w.Int(int64(s.link.backlogUntil))
	for _, counter := range s.ledger.counters() {
		w.Uint(*counter)
	}
	w.Count(len(s.rejections))
	for _, r := range s.rejections {
		w.Text(string(r.Reason))
		w.Uint(r.Count)
		w.Int(int64(r.Last))
		w.Text(r.Detail)
		w.Text(r.Sample)
	}
	w.Count(len(s.link.recent.remembered()))
	for _, p := range s.link.recent.remembered() {
		w.Uint(uint64(p.id))
		w.Uint(uint64(p.sum))
	}
}

// loadHead reads as much of a sensor's first chunk as format 1 has too, and gives the number of devices.
func (s *Sensor) loadHead(r *wire.Reader) (devices uint64) {
	s.link.Clock.Load(r)
	s.link.downAt, s.lastArrival, s.link.backlogUntil = record.Time(r.Int()), record.Time(r.Int()), time.Duration(r.Int())
	for _, counter := range s.ledger.counters() {
		*counter = r.Uint()
	}
	for range r.Count() {
		s.rejections = append(s.rejections, Rejection{
			Reason: record.Reason(r.Text()), Count: r.Uint(), Last: record.Time(r.Int()), Detail: r.Text(), Sample: r.Text(),
		})
	}
	for range r.Count() {
		s.link.recent.add(packet{id: uint16(r.Uint()), sum: uint32(r.Uint())})
	}
	devices = r.Uint()
	loadState(r, s.decoder)
	if s.clockDecoder != nil {
		loadState(r, s.clockDecoder)
	}
	return devices
}

// LoadSensor reads what Sensor.Save wrote. After an error the sensor keeps what was read until then.
func (in *Ingest) LoadSensor(s *Sensor, from io.Reader) error {
	var r wire.Reader
	r.Fill(from)
	devices := s.loadHead(&r)
	s.link.setDown(r.Bool(), in.time.Idle)
	s.lastIDs = map[string]string{}
	for range r.Count() {
		name := r.Text()
		s.lastIDs[name] = r.Text()
	}

	s.fleet = newFleet()
	present := map[string]bool{}
	for ; devices > 0 && r.Err() == nil; devices-- {
		r.Fill(from)
		m, seen := in.loadMember(s, &r)
		if r.Require(s.fleet.members[m.ID] == nil); r.Err() != nil {
			in.fields.Release(m.fields)
			break
		}
		entry := s.entryOf(m.name())
		m.SetSilentAfter(entry.SilentAfter)
		s.fleet.add(m)
		s.fleet.setHistory(m, seen)
		present[entry.Name] = true
	}
	if in.addListed(s, present); r.Err() != nil {
		return r.Err()
	}
	return s.steps.Load(from)
}

func (m *member) save(w *wire.Writer, seen *history) error {
	w.Uint(uint64(m.ID))
	w.Text(string(m.Tags))
	m.Save(w)
	w.Int(int64(m.arrived))
	w.Uint(uint64(m.returns))
	w.Bool(m.WasSilent)
	w.Bool(m.announced)
	w.Bool(m.skewed)
	w.Bool(m.synced)
	m.fields.Save(w)
	w.Count(len(seen.all()))
	for _, f := range seen.all() {
		w.Uint(f.hash)
		w.Int(int64(f.time))
	}
	err := saveState(w, &m.clock)
	if w.Bool(seen != nil); seen != nil {
		w.Uint(seen.cached)
	}
	return err
}

func (in *Ingest) loadMember(s *Sensor, r *wire.Reader) (*member, *history) {
	m := &member{Device: device.Device{ID: device.ID(r.Uint()), Link: &s.link.Link, Tags: record.Tags(r.Text())}}
	m.Load(r)
	m.arrived, m.returns, m.WasSilent = record.Time(r.Int()), uint8(min(r.Uint(), enoughReturns)), r.Bool()
	seen := in.loadSharedPart(m, r)
	if r.Bool() {
		seen = &history{readings: seen.all(), cached: r.Uint()}
	}
	return m, seen
}

// loadSharedPart reads the part of a device that format 1 has too.
func (in *Ingest) loadSharedPart(m *member, r *wire.Reader) (seen *history) {
	m.announced, m.skewed, m.synced, m.fields = r.Bool(), r.Bool(), r.Bool(), in.fields.Load(r)
	if count := r.Count(); count > 0 {
		seen = &history{readings: make([]fingerprint, count)}
		for i := range count {
			seen.readings[i] = fingerprint{r.Uint(), record.Time(r.Int())}
		}
	}
	loadState(r, &m.clock)
	return seen
}

func saveState(w *wire.Writer, state encoding.BinaryAppender) error {
	data, err := state.AppendBinary(nil)
	w.Blob(data)
	return err
}

func loadState(r *wire.Reader, state encoding.BinaryUnmarshaler) {
	r.Require(state.UnmarshalBinary(r.Blob()) == nil)
}
