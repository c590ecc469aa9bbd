// Package window is the operator that turns rows into one result for each group and span of time.
//
// A Window decides when each group's watermark moves; package progress tells it how far the
// group's devices have got. A group does the rest with parts that know nothing of watermarks:
//
//	table     its figures, in slices of time
//	tracker   samples that wait for their turn, for the aggregates that need time order
//	booker    puts those samples into the table
//	history   what `late: revise` keeps of closed windows
//	reporter  turns slices into rows
//
// These hold, except that a step back of the gateway's clock resets watermarks:
//   - A group's watermark never moves back.
//   - A window that ends at or before the watermark has been emitted, and only a revision repeats it.
//   - A row counts in its windows or goes to the late stream, never both.
//   - Rows are folded into slices, not kept, unless an aggregate needs them in order.
package window

import (
	"time"

	"tidegate/internal/base/timers"
	"tidegate/internal/flow/calendar"
	"tidegate/internal/flow/graph"
	"tidegate/internal/flow/progress"
	"tidegate/record"
)

// Window is the state of one entry of `windows`.
type Window struct {
	common
	groups groups
	// reviews holds, for each group that time alone can change, a time no later than that change.
	reviews timers.Queue[time.Duration, *group]
	updates updates
	one     oneWatermark
	below   gridsBelow

	// forgotten is the greatest watermark of a group that was forgotten. A new group starts there,
	// since it may be that one come back.
	forgotten record.Time
	// refused is when readings were refused that had no group. One that is made later lacks them.
	refused    span
	shedQuiet  time.Duration // idle time before which giving up history is not announced again
	extraBytes int64         // of the groups, without their tables
	late       uint64

	row      record.Row // scratch
	progress graph.Progress
}

// New is for graph.Spec.
func (s *Settings) New(c *graph.Context) graph.Operator {
	all := s.allAggregates()
	w := &Window{
		common: common{
			tables: tables{layout: newLayout(s)}, Context: c,
			rules:    progress.Rules{Delay: s.Delay, Idle: s.Idle, Clock: c.Clock},
			counters: counterEvents{out: c},
			inputEnd: record.EndOfTime, partialUntil: record.NoTime, lostUntil: record.NoTime,
			tumbling: s.Grid.Size.Longest() == s.Grid.Every.Longest(), samplesAll: s.samplesAll(), holds: all.Holds, watches: all.Watches,
		},
		groups:    groups{byTags: map[record.Tags]*group{}, by: s.GroupBy},
		reviews:   timers.NewQueue[time.Duration](func(g *group) *timers.Place { return &g.review }, tagsBefore),
		updates:   updates{changed: map[*group]bool{}, due: timers.Never},
		below:     newGridsBelow(s.input.Grids),
		forgotten: record.NoTime,
		one: oneWatermark{
			watermark: record.NoTime, fastest: record.NoTime,
			closing: timers.NewQueue[record.Time](func(g *group) *timers.Place { return &g.closing }, tagsBefore),
		},
	}
	if s.Gap == 0 {
		w.grid = calendar.NewGrid(s.Grid)
	}
	return w
}

// Push is for graph.Operator.
func (w *Window) Push(item *graph.Item) {
	g := w.groupOf(item.Series, item.Time)
	watermark, target, heard := g.watermark, record.NoTime, progress.Heard{}
	var p graph.Progress
	if item.Device != nil {
		p = item.Progress()
		heard, target = w.hear(g, &p)
	}
	if target <= item.Time {
		w.raise(g, target) // closing first lets the new slice take the memory of the old
	}
	if heard.FarAhead || g.isLate(&w.common, item.Time, watermark) || !g.reopen(&w.common, item.Time) {
		w.late++
		w.TellLate(item, w.settings.Name, item.Time, watermark)
	} else if g.take(&w.common, item, heard.HeldBack) {
		w.updates.note(g, w.settings.UpdateEvery, w.Clock)
	}
	w.raise(g, target)
	w.runClock(g)
	if item.Device != nil {
		w.passOn(g, p.Device, p.Clock, p.Through)
	}
	w.tidy(g)
}

// Advance is for graph.Operator.
func (w *Window) Advance(p *graph.Progress) {
	g := w.groupOf(p.Series, p.Through)
	_, target := w.hear(g, p)
	w.raise(g, target)
	w.runClock(g)
	w.passOn(g, p.Device, p.Clock, p.Through)
	w.tidy(g)
}

// Expect is for graph.Operator.
func (w *Window) Expect(p graph.Pending) {
	if p.Start == record.EndOfTime && w.groups.find(p.Series) == nil && !w.settings.OneWatermark {
		return
	}
	g := w.groupOf(p.Series, p.Start)
	unsent := &g.extras().unsent
	if w.settings.OneWatermark {
		unsent = &w.one.unsent
	}
	if *unsent == nil {
		*unsent = progress.NewUnsent()
	}
	(*unsent).Set(&w.rules, p.Stream, p.Series, p.Start)
	w.review(g)
}

// Due is for graph.Operator.
func (w *Window) Due() time.Duration {
	if _, due, ok := w.reviews.First(); ok {
		return min(due, w.updates.due)
	}
	return w.updates.due
}

// groupOf gives a series' group, closed up to its watermark. It makes one for a row at t if need be.
func (w *Window) groupOf(series record.Tags, t record.Time) *group {
	g := w.groups.find(series)
	if g == nil {
		g = w.add(&group{tags: w.groups.tagsFor(series), watermark: w.forgotten})
		if w.settings.Revises() {
			g.extras().history = newHistory(w.forgotten)
		}
		if w.refused.until > t.Add(-w.settings.reach()) && w.refused != (span{}) {
			g.extras().missing = spans{w.refused}
		}
	}
	g.closeThrough(&w.common, w.one.watermark)
	return g
}

func (w *Window) add(g *group) *group {
	w.groups.byTags[g.tags] = g
	w.extraBytes += w.fixedSize(g)
	return g
}

// tidy follows every change to a group. It comes after passOn, so that readers know of the device
// that has just spoken before they stop waiting for a row.
func (w *Window) tidy(g *group) {
	if w.settings.OneWatermark {
		w.queueClosing(g)
	}
	if w.IsRead() {
		w.announce(g)
	}
	w.count(g)
}
