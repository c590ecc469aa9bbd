package pipeline

import (
	"time"

	"tidegate/record"
)

// What each piece of state takes on a 64-bit heap, with its share of maps and queues. Sizes are
// counted from lengths and these constants, never from capacities, so that a loaded Window makes
// the same choices at the limit as the one that was saved.
const (
	groupBytes  = 128 + 40 + 20
	crowdBytes  = 320
	memberBytes = 64 + 28 + 20
	sliceBytes  = 48
	extraBytes  = 32
	seriesBytes = 48 + 24
	trackBytes  = 40
	sampleBytes = 30
)

// Size gives the memory that the window's state takes.
func (w *Window) Size() int64 { return w.bytes + w.columns.Size() }

func (w *Window) groupSize(g *group) int64 {
	bytes := groupBytes + g.series().size()
	if w.settings.GroupBy != nil { // otherwise the tags are the reading's own
		bytes += int64(len(g.tags))
	}
	if w.settings.OneWatermark {
		bytes += extraBytes + 16
	}
	if c := g.crowd(); c != nil {
		bytes += crowdBytes + memberBytes*int64(len(c.members))
	}
	for i := range g.slices {
		bytes += g.slices[i].size()
	}
	return bytes
}

func (s *slice) size() int64 {
	bytes := sliceBytes + 8*int64(len(s.cells))
	if s.marks() != 0 || len(s.sketches()) > 0 {
		bytes += extraBytes
	}
	for i := range s.sketches() {
		bytes += s.extra.sketches[i].Size()
	}
	return bytes
}

func (s *series) size() int64 {
	if s == nil {
		return 0
	}
	return seriesBytes + trackBytes*int64(len(s.tracks)) + sampleBytes*int64(len(s.pending))
}

// BytesPerDevice estimates the state of a device that reports so many fields without pause.
func (s *Settings) BytesPerDevice(fields int) int64 {
	if !s.groupsBy(record.DeviceTag) {
		return memberBytes
	}
	const usualSketch = 40 + 11*50
	var field, series int64
	for _, plan := range New(*s, nil).plans {
		bytes := 8 * int64(plan.Width)
		if plan.Sketched {
			bytes += usualSketch
		}
		if field = max(field, bytes); plan.Counts() || plan.Holds() {
			series = seriesBytes + trackBytes*int64(fields)
		}
	}
	open := int64(1)
	if s.Gap == 0 {
		open = int64((s.Size + s.Delay + s.Every - 1) / s.Every)
	}
	return groupBytes + series + open*(sliceBytes+field*int64(fields))
}

// Need is the new state that a reading would take.
type Need uint8

// The needs, from least to most.
const (
	NeedsNothing  Need = iota
	NeedsMore          // for a known device: another slice, field or sample
	NeedsNewcomer      // a new group or device
)

// Need says what Step would take for a reading. It changes nothing.
func (w *Window) Need(r *record.Reading) Need {
	g := w.find(r.Tags)
	switch {
	case g == nil || g.member(w.memberID(r.Tags)) == nil:
		return NeedsNewcomer
	case w.isLate(r.Time, w.watermarkOf(g)):
		return NeedsNothing
	case w.closesOwnWindow(g, r):
		return NeedsNothing // refusing it would keep the memory that it frees
	}
	i, found := g.search(r.Time)
	for _, field := range r.Fields {
		if field.IsText() || w.planFor(field.Name) == nil {
			continue
		}
		if index := g.columns.Index(field.Name, 0); !found || index < 0 || !w.fits(&g.slices[i], g.column(index), field.Number) {
			return NeedsMore
		}
	}
	return NeedsNothing
}

func (w *Window) closesOwnWindow(g *group, r *record.Reading) bool {
	if r.TimeSource == record.FromFallback || r.Time.Add(-w.settings.Delay) < w.nextEnd(g) {
		return false
	}
	if c := g.crowd(); c != nil && !w.settings.OneWatermark {
		slowest := w.slowest(c, nil)
		return slowest == nil || slowest.id == w.memberID(r.Tags)
	}
	return true
}

func (w *Window) fits(s *slice, c *column, value float64) bool {
	buffers := (c.counts || c.holds) && w.settings.Delay > 0
	return s.has(c) && !buffers && (!c.plan.Sketched || s.state(c).Sketch.Fits(value))
}

// Forget drops the groups that have nothing open and whose devices have all been quiet for so
// long, and such devices from the groups that stay. It spares devices that were heard more than
// once: all of them if onlyOneOffs, and else those for which that much quiet is usual.
func (w *Window) Forget(quiet time.Duration, onlyOneOffs bool) {
	gone := func(m *member) bool {
		since := w.clockOf(m) - m.heardAt
		return since >= quiet && (m.longestPause() == 0 || !onlyOneOffs && since >= m.usualSilence())
	}
	for _, g := range w.groups {
		allGone := true
		for m := range g.members {
			allGone = allGone && gone(m)
		}
		if allGone && w.nextEndWithReading(g) == record.EndOfTime {
			w.forget(g)
		} else if c := g.crowd(); c != nil && !allGone {
			w.thin(c, gone)
			w.reviews.Hasten(g, w.now)
		}
	}
}

// forget raises the floor to the group's watermark, so that no window of it is emitted twice.
func (w *Window) forget(g *group) {
	w.floor = max(w.floor, g.watermark)
	w.bytes -= w.groupSize(g)
	w.columns.Release(g.columns)
	w.reviews.Remove(g)
	w.closing.Remove(g)
	delete(w.groups, g.tags)
	g.slices = nil // it may still be in w.changed
}

func (w *Window) thin(c *crowd, gone func(*member) bool) {
	for id, m := range c.members {
		if gone(m) && w.untilSilent(m) == 0 {
			c.heard.Remove(m)
			delete(c.members, id)
			w.bytes -= memberBytes
		}
	}
}
