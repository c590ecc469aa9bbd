package pipeline

import (
	"slices"
	"sort"

	"tidegate/record"
)

// resetShare is the part of a counter's base below which a reading may be a reset.
const resetShare = 0.9

// series serves the aggregates that follow one device in time order. It holds samples until the
// watermark says that no earlier one can come, and then books them to their slices.
type series struct {
	pending []sample // in order of time, then of arrival
	tracks  []track  // by column, up to the last that has had a sample
}

type sample struct {
	time   record.Time
	value  float64
	column int
}

// track is what one field's earlier samples leave to the next.
type track struct {
	// value stands, and is still to be booked, for [from, until).
	value       float64
	from, until record.Time

	base    float64 // the counter's greatest value since its last reset
	hasBase bool
	wasLow  bool // the last sample was far enough below base to be a reset
}

// step gives what a counter's next value adds.
func (t *track) step(value float64) (step float64) {
	low := value < t.base*resetShare
	switch {
	case !t.hasBase:
	case value >= t.base:
		step = value - t.base
	case low && t.wasLow:
		step = value
	default:
		t.wasLow = low
		return 0
	}
	t.base, t.hasBase, t.wasLow = value, true, false
	return step
}

// standing reports whether a value stands beyond the watermark.
func (s *series) standing() bool {
	return s != nil && slices.ContainsFunc(s.tracks, func(t track) bool { return t.from < t.until })
}

func (w *Window) queueSample(g *group, next sample) {
	w.bytes -= g.series().size()
	if g.series() == nil {
		g.extras().series = &series{}
	}
	s := g.series()
	for len(s.tracks) <= next.column {
		s.tracks = append(s.tracks, track{})
	}
	i := sort.Search(len(s.pending), func(i int) bool { return s.pending[i].time > next.time })
	if nearFront(i, len(s.pending)) {
		s.pending = insertNearFront(s.pending, i, next, &g.headroom().samples)
	} else {
		s.pending = slices.Insert(s.pending, i, next)
	}
	w.bytes += s.size()
}

// settle books the samples up to and at t, and the values that stand before t.
func (w *Window) settle(g *group, t record.Time) {
	s := g.series()
	if s == nil {
		return
	}
	n := 0
	for ; n < len(s.pending) && s.pending[n].time <= t; n++ {
		w.book(g, s.pending[n])
	}
	s.pending = dropFirst(s.pending, n)
	w.bytes -= int64(n) * sampleBytes
	for i := range s.tracks {
		w.bookStanding(g, i, t)
	}
}

func (w *Window) book(g *group, next sample) {
	c, t := g.column(next.column), &g.series().tracks[next.column]
	if c.holds {
		w.bookStanding(g, next.column, next.time)
		t.value, t.from, t.until = next.value, next.time, next.time.Add(w.settings.Hold)
	}
	if i, found := g.search(next.time); found && c.counts {
		c.plan.AddStep(g.slices[i].state(c), t.step(next.value))
	}
}

// bookStanding books a column's standing value to the slices that it covers before limit.
func (w *Window) bookStanding(g *group, column int, limit record.Time) {
	c, t := g.column(column), &g.series().tracks[column]
	for limit = min(limit, t.until); t.from < limit; {
		s := w.sliceForHeld(g, t.from)
		if s == nil || s.start >= limit {
			t.from = limit
			return
		}
		from, until := max(t.from, s.start), min(limit, s.end)
		w.bytes -= s.size()
		c.plan.AddHeld(s.state(c), t.value, until.Sub(from))
		w.bytes += s.size()
		t.from = until
	}
}

// sliceForHeld gives the first slice that a value standing from t on would cover. A held value
// opens a window of the grid, but no session.
func (w *Window) sliceForHeld(g *group, t record.Time) *slice {
	if w.settings.Gap > 0 {
		if i, _ := g.search(t); i < len(g.slices) {
			return &g.slices[i]
		}
		return nil
	}
	s, made := w.gridSlice(g, t)
	if made {
		s.extras().onlyHeld = true
	}
	return s
}
