package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"tidegate/internal/app/engine/roster"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
	"tidegate/sensors/format"
	"tidegate/timestamp"
)

// frame is one frame on its way to the graph. Its slices are used again for the next.
type frame struct {
	*record.Frame
	sensor      *Sensor
	messages    []message
	order       []*message // a message is too large to move about in a sort
	hasRoom     bool       // it is known to fit
	tags        []byte     // those that the roster has changed
	stamps      [][]byte
	times       []timestamp.Result
	reasonsTold []record.Reason
	item        graph.Item
	progress    graph.Progress
}

func (fr *frame) begin(s *Sensor, f *record.Frame) *frame {
	fr.Frame, fr.sensor = f, s
	fr.messages, fr.reasonsTold, fr.tags = fr.messages[:0], fr.reasonsTold[:0], fr.tags[:0]
	return fr
}

// message is one message of a frame on its way to being a reading.
type message struct {
	*format.Message
	position int
	entry    *roster.Entry
	tags     []byte
	id       device.ID
	member   *member // nil if there is no room for it
	time     timestamp.Result
	span     time.Duration // of its device's readings in this frame
}

func (m *message) name() string {
	if m.entry.Listed() {
		return m.entry.Name
	}
	return view(m.Device)
}

// hardware is for graph.Item. It is a hash, so that it outlasts an edit to `devices`.
func (m *message) hardware() uint32 {
	if !m.entry.Shared {
		return 0
	}
	return max(uint32(device.IDOf("", m.entry.ID)), 1)
}

// Read takes one frame through to the graph. Decoded is what Sensor.Decode has made of it, or nil.
func (in *Ingest) Read(s *Sensor, f *record.Frame, decoded *format.Batch) {
	if s.link.Down && (s.link.keeps || f.Fault == "") { // a port that goes away leaves a torn line
		in.LinkUp(s, false)
	}
	fr := in.frame.begin(s, f)
	if !s.link.inBacklog(in.time.Idle) {
		s.link.recent.age(f, s.lastArrival, in.time.Now)
	}
	s.lastArrival = in.time.Now
	defer in.rejectOnPanic()

	if decoded == nil {
		decoded = s.Decode(f, in.time.Now)
	}
	s.ledger.NoValue += uint64(decoded.NoValue)
	s.ledger.Invalid += uint64(decoded.Invalid)
	switch {
	case decoded.Reason != "":
		in.reject(nil, decoded.Reason, decoded.Detail)
		return
	case len(decoded.Messages) == 0:
		s.ledger.Skipped++
		return
	}
	fr.hasRoom = in.budget.makeRoom(in.time.Idle) && len(decoded.Messages) == 1
	for i := range decoded.Messages {
		in.identify(&decoded.Messages[i], i)
	}
	for _, m := range in.stampAll() {
		in.accept(m)
	}
}

// rejectOnPanic guards the rest of a frame's path, as decode does the decoder, and the graph each
// operator. The frame is in the journal, so a panic over it would otherwise stop every start.
func (in *Ingest) rejectOnPanic() {
	if cause := recover(); cause != nil {
		in.reject(nil, record.Unreadable, fmt.Sprintf("tidegate failed on this message (%v); please report it as a bug", cause))
	}
}

// identify adds a message to the frame, with its device, unless it is no sign of any device's life.
func (in *Ingest) identify(decoded *format.Message, position int) {
	fr, s := &in.frame, in.frame.sensor
	if decoded.Reason != "" {
		in.reject(nil, decoded.Reason, decoded.Detail)
		return
	}
	entry := s.Roster.ByID(decoded.Device)
	if entry == nil {
		if s.ledger.Skipped++; s.unlisted == "" {
			s.unlisted = string(decoded.Device)
		}
		return
	}
	last := len(fr.messages)
	fr.messages = slices.Grow(fr.messages, 1)[:last+1] // filled in place, since it is too large to copy for nothing
	m := &fr.messages[last]
	m.Message, m.position, m.entry, m.tags = decoded, position, entry, decoded.Tags
	if m.entry.Retags() {
		start := len(fr.tags)
		fr.tags = m.entry.AppendTags(fr.tags, record.Tags(view(decoded.Tags)))
		m.tags = fr.tags[start:]
	}
	tags := record.Tags(view(m.tags))
	m.id = s.idOf(m.name(), tags)
	m.member = s.find(m.id, m.name())
	if m.member != nil && m.Cached != 0 {
		if h := s.fleet.histories[m.member.ID]; h != nil && m.IsCachedCopy(h.cached) {
			s.ledger.Duplicate++
			fr.messages = fr.messages[:last]
		}
	}
}

// stampAll stamps the frame's messages, and gives them in order of event time.
func (in *Ingest) stampAll() []*message {
	messages := in.frame.order[:0]
	for i := range in.frame.messages {
		messages = append(messages, &in.frame.messages[i])
	}
	if in.frame.order = messages; len(messages) == 1 {
		in.stamp(messages)
		return messages
	}
	compareDevices := func(a, b *message) int { return cmp.Or(bytes.Compare(a.Device, b.Device), cmp.Compare(a.id, b.id)) }
	slices.SortStableFunc(messages, compareDevices)
	for rest := messages; len(rest) > 0; {
		n := 1
		for n < len(rest) && compareDevices(rest[n], rest[0]) == 0 {
			n++
		}
		in.stamp(rest[:n])
		rest = rest[n:]
	}
	slices.SortFunc(messages, func(a, b *message) int {
		return cmp.Or(cmp.Compare(a.time.Time, b.time.Time), cmp.Compare(a.position, b.position))
	})
	return messages
}

// stamp gives one device's messages their times. Those of a device for which there is no room
// need them too, so that the right window learns that it lacks a reading.
func (in *Ingest) stamp(messages []*message) {
	fr, s := &in.frame, in.frame.sensor
	fr.stamps, fr.times = fr.stamps[:0], slices.Grow(fr.times[:0], len(messages))[:len(messages)]
	for i := range messages {
		fr.stamps = append(fr.stamps, messages[i].Stamp)
	}
	arrival := timestamp.Arrival{
		Time: in.time.Now, Unsynced: !in.time.Synced, Awake: s.link.Clock.Read(in.time.Idle),
		Backlog: s.link.inBacklog(in.time.Idle), FromFile: in.fromFile,
	}
	m := in.hear(messages[0])
	if m == nil {
		s.Time.Stamp(&timestamp.Clock{}, arrival, fr.stamps, fr.times)
	} else if notice := s.Time.Stamp(&m.clock, arrival, fr.stamps, fr.times); notice.Event != "" {
		m.skewed = notice.Event == record.ClockSkew
		in.event(in.time.Now, notice.Event, m.Tags, notice.Detail)
	}

	var span time.Duration
	if len(messages) > 1 {
		span = spanOf(fr.times)
	}
	for i := range messages {
		messages[i].member, messages[i].time, messages[i].span = m, fr.times[i], span
	}
}

func spanOf(times []timestamp.Result) time.Duration {
	first, last := record.EndOfTime, record.NoTime
	for _, t := range times {
		if t.Bad == "" && t.Source != record.FromFallback {
			first, last = min(first, t.Time), max(last, t.Time)
		}
	}
	return max(last.Sub(first), 0)
}

// hear notes the arrival of a message's device. It gives nil for a new device if there is no room.
func (in *Ingest) hear(first *message) *member {
	s, m, idle := in.frame.sensor, first.member, in.time.Idle
	if m == nil {
		m = s.fleet.members[first.id] // another id of the same name may have made it, in this very frame
	}
	if m == nil {
		if !in.budget.admitsNewcomers() {
			return nil
		}
		m = in.add(s, first.id, record.Tags(first.tags), idle)
	}
	if first.entry.Shared {
		s.followID(m, first.entry)
	}
	if m.announced {
		in.event(in.time.Now, record.DeviceBack, m.Tags, "heard again after "+Roughly(m.Quiet(idle)))
	}
	if m.unheard() {
		s.fleet.retag(m, record.Tags(first.tags))
		s.fleet.change(m, func() { // the wait for a listed device's first word is no pause of its own
			wasSilent := m.Silent(idle)
			m.Device, m.announced = device.New(m.ID, m.Link, m.Tags, idle), false
			m.SetSilentAfter(first.entry.SilentAfter)
			m.WasSilent = wasSilent
		})
	} else {
		s.fleet.arrive(m, idle, in.fromFile)
	}
	m.arrived, m.synced = in.time.Now, in.time.Synced
	return m
}

// followID notices that a name is now heard under another id, as when a broken sensor has been
// replaced and both are listed as "walk-in". The new hardware has a clock of its own.
func (s *Sensor) followID(m *member, entry *roster.Entry) {
	if s.lastIDs[entry.Name] == entry.ID {
		return
	}
	if s.lastIDs == nil {
		s.lastIDs = map[string]string{}
	}
	s.lastIDs[entry.Name] = entry.ID
	m.clock, m.skewed = timestamp.Clock{}, false
	m.SetSilentAfter(entry.SilentAfter)
}
