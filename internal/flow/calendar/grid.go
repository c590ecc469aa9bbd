// Package calendar says where windows start and end: at even steps, or by the weeks, months and
// wall clock of a zone.
//
// Windows are known by their ends. Starts and ends both rise, and together they cut time into
// slices, so that each window is a whole number of slices even if `every` does not divide `size`.
package calendar

import (
	"time"

	"tidegate/record"
)

// Spec is the shape of a tumbling or sliding window. Size and Every are both months, or neither is.
type Spec struct {
	Size, Every Length
	Offset      time.Duration
	Zone        *time.Location
}

// Overlap gives the greatest number of windows that hold one instant.
func (s Spec) Overlap() int64 {
	return int64((s.Size.Longest() + s.Every.Longest() - 1) / s.Every.Longest())
}

// CutsThrough reports whether an edge of s can fall inside a shorter tumbling window, as a month in
// Berlin does with days in UTC. It tries edges over a year or more, so as to see summer time.
func (s Spec) CutsThrough(shorter Spec) bool {
	if shorter.Size.Longest() != shorter.Every.Longest() || shorter.Size.Longest() > s.Size.Longest() {
		return false
	}
	own, other := NewGrid(s), NewGrid(shorter)
	t := record.TimeOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	for range 52 {
		for range 2 { // in a row, since every second edge of 5h is also one of 2h
			_, t = own.Slice(t)
			if start, _ := other.Slice(t); start != t {
				return InRange(t)
			}
		}
		t = t.Add(week)
	}
	return false
}

// Grid answers questions about a Spec. Nearly all of them are about the present slice, so it
// keeps its last answers.
type Grid struct {
	spec         Spec
	starts, ends edges
	tumbling     bool

	lastEnd, lastStart record.Time
}

// NewGrid makes the grid of a Spec.
func NewGrid(s Spec) *Grid {
	const thursdayToMonday = 4 * day
	offset := s.Offset
	if s.Size.Weeks || s.Every.Weeks {
		offset += thursdayToMonday
	}
	if s.Zone == time.UTC {
		s.Zone = nil
	}
	twice := s.Size.Months == 0 && s.Size.Duration <= time.Hour
	return &Grid{
		spec: s, lastEnd: record.NoTime, tumbling: s.Size.Longest() == s.Every.Longest(),
		starts: edges{steps: steps{s.Every, offset, 0}, zone: s.Zone, twice: twice},
		ends:   edges{steps: steps{s.Every, offset + s.Size.Duration, s.Size.Months}, zone: s.Zone, twice: twice},
	}
}

// Slice gives the slice that holds t.
func (g *Grid) Slice(t record.Time) (start, end record.Time) {
	start, end = g.ends.around(t)
	if g.tumbling {
		return start, end
	}
	before, after := g.starts.around(t)
	return max(start, before), min(end, after)
}

// NextEnd gives the first end of a window after t, or EndOfTime.
func (g *Grid) NextEnd(t record.Time) record.Time {
	_, end := g.ends.around(t)
	// Where the clocks skip, several sliding windows would start at the jump. The last one stays.
	for !g.tumbling && g.spec.Zone != nil && end < farthest {
		_, next := g.ends.around(end)
		if g.Start(next) != g.Start(end) {
			break
		}
		end = next
	}
	return end
}

// Start gives the start of the window with this end.
func (g *Grid) Start(end record.Time) record.Time {
	if end != g.lastEnd {
		g.lastEnd, g.lastStart = end, g.start(end)
	}
	return g.lastStart
}

func (g *Grid) start(end record.Time) record.Time {
	previous, _ := g.ends.around(end.Add(-1))
	switch {
	case g.tumbling || previous == record.NoTime || previous == record.EndOfTime:
		return previous
	case g.spec.Zone == nil && g.spec.Size.Months == 0:
		return end.Add(-g.spec.Size.Duration)
	case g.ends.twice:
		start, _ := g.starts.around(end.Add(-g.spec.Size.Duration))
		return start
	}
	return firstShowing(g.spec.Zone, g.ends.add(g.ends.nextWall, g.spec.Size, -1))
}

// FirstOpenStart gives the start of the first window that ends after t.
func (g *Grid) FirstOpenStart(t record.Time) record.Time {
	if t == record.NoTime {
		return t
	}
	return g.Start(g.NextEnd(t))
}

// LastEnd gives the end of the last window that starts before t.
func (g *Grid) LastEnd(t record.Time) record.Time {
	end := g.NextEnd(t.Add(g.spec.Size.Longest() - g.spec.Every.Longest() - 1))
	if g.tumbling || !InRange(t) {
		return end
	}
	// Months and a zone's days differ in length, so that may be a step out.
	for g.Start(end) >= t {
		end, _ = g.ends.around(end.Add(-1))
	}
	for next := g.NextEnd(end); g.Start(next) < t; next = g.NextEnd(end) {
		end = next
	}
	return end
}

// edges are the instants at which a zone's clocks show one of the steps.
type edges struct {
	steps
	zone *time.Location // nil for UTC
	// twice says that a wall time which the clocks show twice is two edges. An hourly figure needs
	// that; a night shift must not end twice.
	twice bool

	before, after record.Time // the last answer
	nextWall      wall        // the first step that falls on after
}

// around gives the last edge at or before t, and the first after it.
func (e *edges) around(t record.Time) (before, after record.Time) {
	switch {
	case e.before <= t && t < e.after:
	case t > farthest:
		return record.EndOfTime, record.EndOfTime
	case t < -farthest:
		_, after = e.around(-farthest)
		return record.NoTime, after
	case e.twice && e.zone != nil:
		e.before, e.after = e.lastShown(t), e.nextShown(t)
	default:
		e.findFirstShowings(t)
	}
	return e.before, e.after
}

func (e *edges) findFirstShowings(t record.Time) {
	w := e.floor(t.Add(periodAt(e.zone, t).offset))
	e.before = firstShowing(e.zone, w)
	for { // more than once only while the clocks repeat a stretch that has an edge in it
		w = e.next(w)
		if e.after, e.nextWall = firstShowing(e.zone, w), w; e.after > t {
			return
		}
		e.before = e.after
	}
}

// jumpIsEdge reports whether the clocks land on a step, or skip one, as one period gives way to the next.
func (e *edges) jumpIsEdge(earlier, later period) bool {
	return e.floor(later.from.Add(later.offset)) >= later.from.Add(min(earlier.offset, later.offset))
}

func (e *edges) lastShown(t record.Time) record.Time {
	for {
		p := periodAt(e.zone, t)
		if edge := e.floor(t.Add(p.offset)).Add(-p.offset); edge >= p.from {
			return edge
		}
		if t = p.from - 1; e.jumpIsEdge(periodAt(e.zone, t), p) {
			return p.from
		}
	}
}

func (e *edges) nextShown(t record.Time) record.Time {
	for {
		p := periodAt(e.zone, t)
		if edge := e.next(e.floor(t.Add(p.offset))).Add(-p.offset); edge < p.until || p.until == record.EndOfTime {
			return edge
		}
		later := periodAt(e.zone, p.until)
		if t, later.from = p.until, p.until; e.jumpIsEdge(p, later) {
			return t
		}
	}
}
