// Package join gives each row of a leading input the values that other inputs had at its event time.
//
// A leading row waits twice: in its series' line until its own watermark reaches it, and then
// until the other inputs have passed it or are idle. The other inputs' rows never wait. Their
// values go into a history, which is kept as far back as a leading row may still ask.
package join

import (
	"time"

	"tidegate/internal/base/timers"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/internal/flow/progress"
	"tidegate/internal/flow/waiting"
	"tidegate/record"
)

const (
	// startWait is how long after a start the join waits for an input that it has not heard.
	startWait = time.Minute
	// mostNames bounds the cache of each input's joined names.
	mostNames = 1024
)

type join struct {
	*graph.Context
	*spec
	rules progress.Rules

	sources []source // for each input
	groups  map[record.Tags]*group
	leads   map[record.Tags]*lead

	leadTimers  waiting.Timers[*lead]
	groupTimers waiting.Timers[*group]
	startedAt   time.Duration

	bytes      int64
	rows, late uint64

	pool     waiting.Pool
	key      []byte
	long     []*column
	fields   []record.Field
	item     graph.Item
	progress graph.Progress
}

// source is what is known of one input in all groups.
type source struct {
	heard bool
	lost  gap               // rows that never reached the join
	names map[string]string // FIELD to INPUT.FIELD
}

func (s *spec) New(c *graph.Context) graph.Operator {
	return &join{
		Context: c, spec: s, rules: progress.Rules{Delay: s.delay, Idle: s.idle, Clock: c.Clock}, startedAt: c.Clock.Idle,
		sources: make([]source, len(s.inputs)), groups: map[record.Tags]*group{}, leads: map[record.Tags]*lead{},
		leadTimers:  waiting.NewTimers(func(l *lead) *timers.Place { return &l.timer }, leadBefore),
		groupTimers: waiting.NewTimers(func(g *group) *timers.Place { return &g.timer }, func(a, b *group) bool { return a.key < b.key }),
	}
}

// Push serves the other inputs first: one stream may be several inputs, and a row then meets itself.
func (j *join) Push(item *graph.Item) {
	if item.Mended {
		return
	}
	var own *graph.Progress
	if item.Device != nil {
		own = new(item.Progress())
	}
	for i := len(j.inputs) - 1; i > 0; i-- {
		if j.inputs[i].takes(item.Stream, item.Series) {
			j.remember(i, item)
		}
	}
	if j.inputs[0].takes(item.Stream, item.Series) {
		j.admit(j.leadOf(item.Series), item, own)
	}
	if own != nil {
		j.hearOthers(own)
	}
}

func (j *join) Advance(p *graph.Progress) {
	if j.inputs[0].takes(p.Stream, p.Series) {
		j.admit(j.leadOf(p.Series), nil, p)
	}
	j.hearOthers(p)
}

func (j *join) Expect(p graph.Pending) {
	for i := len(j.inputs) - 1; i >= 0; i-- {
		if !j.inputs[i].takes(p.Stream, p.Series) {
			continue
		}
		if i == 0 {
			l := j.leadOf(p.Series)
			l.below = span{p.Start, p.End}
			l.Expect(&j.rules, p.Stream, p.Start)
			j.settle(l, nil)
			continue
		}
		g := j.groupOf(p.Series)
		s := &g.sides[i-1]
		if s.unsent == nil {
			s.unsent = progress.NewUnsent()
		}
		s.unsent.Set(&j.rules, p.Stream, p.Series, p.Start)
		j.release(g)
	}
}

// admit takes a leading row, its progress, or both.
func (j *join) admit(l *lead, item *graph.Item, p *graph.Progress) {
	var heard progress.Heard
	var speaker *device.Device
	if p != nil {
		heard, speaker = l.Devices.Hear(&j.rules, p), p.Device
	}
	switch {
	case item == nil:
	case item.Time < l.Watermark || heard.FarAhead:
		j.late++
		j.TellLate(item, j.stream.Name, item.Time, l.Watermark)
	default:
		if l.Add(item.Time, j.pool.Copy(item)); l.IsOverfull() {
			j.send(l)
		}
	}
	if j.settle(l, speaker); p != nil {
		j.progress = graph.Progress{Stream: j.stream.Name, Series: l.Series, Device: p.Device, Clock: p.Clock.Add(-j.delay), Through: p.Through.Add(-j.delay)}
		j.Output.Advance(&j.progress)
	}
}

// remember puts the fields of a row of another input into its history.
func (j *join) remember(input int, item *graph.Item) {
	g := j.groupOf(item.Series)
	h, match := &g.sides[input-1].history, j.matchOf(item.Tags)
	j.long = j.long[:0]
	for _, f := range item.Fields {
		c := h.column(match, j.joinedName(input, f.Name))
		h.add(c, sample{item.Time, item.Tags, f.Number, f.Text, item.Marks & graph.Inherited})
		if len(c.samples)%(2*spareSamples) == 0 { // the floor costs a visit to every lead
			j.long = append(j.long, c)
		}
	}
	for _, c := range j.long {
		if len(c.samples) >= MaxSamples { // one dead device must not cost the rows that wait for it the others' values
			j.sendReady(g, c.samples[overflowSamples].time)
		}
		h.trim(c, j.floor(g))
	}
	j.countGroup(g)
}

// floor gives the earliest time that a known leading series can still ask for.
func (j *join) floor(g *group) record.Time {
	earliest, floor := record.NoTime, record.EndOfTime
	if in := j.inputs[0].stream; in.OnArrival && !in.Results {
		earliest = j.Clock.Now.Add(-time.Minute)
	}
	if len(g.leads) == 0 {
		return earliest
	}
	for _, l := range g.leads {
		floor = min(floor, l.held().start, max(l.Watermark, earliest))
	}
	return floor
}

func (j *join) hearOthers(p *graph.Progress) {
	var g *group
	for i := 1; i < len(j.inputs); i++ {
		if j.inputs[i].takes(p.Stream, p.Series) {
			g, j.sources[i].heard = j.groupOf(p.Series), true
			g.sides[i-1].devices.Hear(&j.rules, p)
		}
	}
	if g != nil {
		j.release(g)
	}
}

// settle raises a lead's watermark, and sends the rows that can then go.
func (j *join) settle(l *lead, speaker *device.Device) {
	wait := l.Raise(&j.rules, speaker)
	if l.Len() == 0 {
		wait = timers.Never
	}
	j.leadTimers.After(l, j.Clock.Idle, wait)
	j.requeue(l)
	j.release(l.group)
	j.tellHeld(l)
}

func (j *join) requeue(l *lead) {
	if _, t := l.First(); t <= l.Watermark && l.Len() > 0 {
		l.group.ready.Set(l, t)
	} else {
		l.group.ready.Remove(l)
	}
	size := l.size()
	j.bytes, l.counted = j.bytes+size-l.counted, size
}

func (j *join) countGroup(g *group) {
	size := g.size()
	j.bytes, g.counted = j.bytes+size-g.counted, size
}

func (j *join) tellHeld(l *lead) {
	if held := l.held(); held != l.told {
		l.told = held
		j.Output.Expect(graph.Pending{Stream: j.stream.Name, Series: l.Series, Start: held.start, End: held.end})
	}
}

// matchOf gives the tags in which a row must agree with another, and keyOf those that name its
// group. Both are valid until the next call of either.
func (j *join) matchOf(tags record.Tags) []byte { return j.pick(tags, j.by) }
func (j *join) keyOf(tags record.Tags) []byte   { return j.pick(tags, j.groupBy) }

func (j *join) pick(tags record.Tags, names []string) []byte {
	j.key = j.key[:0]
	for _, name := range names {
		if value, ok := tags.Get(name); ok {
			j.key = record.AppendTag(j.key, name, value)
		}
	}
	return j.key
}

func (j *join) groupOf(series record.Tags) *group {
	key := j.keyOf(series)
	g := j.groups[record.Tags(key)]
	if g == nil {
		g = &group{
			key: record.Tags(key), sides: make([]side, len(j.inputs)-1),
			ready: timers.NewQueue[record.Time](func(l *lead) *timers.Place { return &l.inReady }, leadBefore),
		}
		j.groups[g.key] = g
	}
	return g
}

func (j *join) leadOf(series record.Tags) *lead {
	l := j.leads[series]
	if l == nil {
		l = &lead{below: nothing, told: nothing}
		l.Open(series)
		j.enter(l)
	}
	return l
}

func (j *join) enter(l *lead) {
	l.group = j.groupOf(l.Series)
	l.group.leads, j.leads[l.Series] = append(l.group.leads, l), l
}
