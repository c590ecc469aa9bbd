package window

import (
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// Signal is for graph.Operator.
func (w *Window) Signal(s *graph.Signal) {
	switch s.Kind {
	case graph.Timer:
		w.runTimers()
	case graph.LinkChanged:
		w.linkChanged(s.Link)
	case graph.StepBack:
		s.Cut += w.stepBack()
	case graph.StepForward:
		w.stepForward()
	case graph.Refused:
		w.noteRefusal(s.Item)
	case graph.Shed:
		s.Bytes -= w.shed(s.Bytes)
	case graph.MarkNeeded:
		w.markNeeded()
	case graph.Sweep:
		w.sweep()
	case graph.InputChanged:
		s.Cut += w.inputChanged(s.Change)
	case graph.InputRestarted, graph.InputLost:
		w.dropUnsent(s.Name, s.Kind == graph.InputLost)
	case graph.Added: // a day that is added at noon lacks the morning
		for _, sensor := range w.settings.input.Sensors {
			w.partialUntil = max(w.partialUntil, w.Devices.Newest(sensor))
		}
	case graph.StateLost:
		w.lostUntil = w.Clock.Now
	case graph.Missed:
		w.missed()
	case graph.Rewired:
		w.repeatProgress()
	case graph.End:
		w.end(s.Time)
	}
}

func (w *Window) runTimers() {
	for g, due, ok := w.reviews.First(); ok && due <= w.Clock.Idle; g, due, ok = w.reviews.First() {
		w.reviews.Remove(g)
		g.closeThrough(&w.common, w.one.watermark)
		w.review(g)
	}
	if w.updates.due <= w.Clock.Idle {
		for _, g := range w.updates.take() {
			g.rebook(&w.common)
			g.emitOpen(&w.common, g.watermark, record.Open)
			w.tidy(g)
		}
	}
}

func (w *Window) reviewSoon(g *group) { w.reviews.Hasten(g, w.Clock.Idle) }

// linkChanged looks again at groups whose time may run again. While a link is down, what its
// devices say may be gone, so a value that stands forever is in doubt.
func (w *Window) linkChanged(link *device.Link) {
	if !w.settings.Reads(link.Sensor) && len(w.settings.input.Sensors) > 0 {
		return
	}
	for _, g := range w.groups.byTags {
		if w.reviewSoon(g); w.settings.Hold != Forever || g.peek().tracker == nil {
			continue
		}
		for at := range g.devices.All(&w.rules) {
			switch x := g.extra; {
			case at.Device.Link != link:
			case link.Down:
				x.unheard = x.unheard.with(span{at.Estimate, record.EndOfTime})
			default: // the estimate has stood still if the daemon was down too
				x.unheard = x.unheard.without(span{max(at.Estimate, w.Clock.Now), record.EndOfTime})
			}
		}
	}
}

// stepBack follows the gateway's clock back. Groups whose watermark is ahead of it would find every
// new reading late, so they are cut and start again. So are those that the old clock stamped into
// windows that have not begun, but they keep their watermark.
func (w *Window) stepBack() (cut uint64) {
	before, now := w.reporter.results, w.Clock.Now
	for _, g := range w.groups.sorted() {
		g.closeThrough(&w.common, w.one.watermark)
		last := g.slices.Last()
		if g.watermark > now || last != nil && last.Value.start > now && g.usesGatewayClock(&w.common) {
			if g.cut(&w.common); g.watermark > now {
				g.watermark = record.NoTime
				g.restartHistory(&w.common)
			}
			g.peek().tracker.endStanding()
		}
		if g.devices.StepBack(&w.rules); g.extra != nil {
			g.extra.partialUntil, g.extra.unheard = min(g.extra.partialUntil, now), g.extra.unheard.without(span{now, record.EndOfTime})
		}
		w.tidy(g)
		w.reviewSoon(g)
	}
	for _, t := range []*record.Time{&w.one.watermark, &w.one.fastest, &w.forgotten} {
		if *t > now {
			*t = record.NoTime
		}
	}
	w.partialUntil, w.lostUntil = min(w.partialUntil, now), min(w.lostUntil, now)
	return w.reporter.results - before
}

// stepForward marks the open windows that the gateway's clock stamped, since it has proved wrong.
func (w *Window) stepForward() {
	for _, g := range w.groups.byTags {
		if !g.usesGatewayClock(&w.common) {
			continue
		}
		for p := g.firstOpen(&w.common, g.watermark); g.slices.At(p) != nil; p = g.slices.Next(p) {
			s := g.slices.At(p)
			w.edit(s, func() { s.Value.mark(record.Unsynced) })
		}
		g.peek().sums.forgetAfter(record.NoTime)
	}
}

// usesGatewayClock reports whether the last reading of any of the group's devices took its time from the gateway.
func (g *group) usesGatewayClock(c *common) bool {
	for at := range g.devices.All(&c.rules) {
		if at.Device.Timing != record.FromDevice {
			return true
		}
	}
	return false
}

// missed marks every open window, and lets no step or standing value span input that was never seen.
func (w *Window) missed() {
	w.lostUntil = w.Clock.Now
	for _, g := range w.groups.sorted() {
		g.mend(&w.common)
		g.bookThrough(&w.common, record.EndOfTime)
		g.peek().tracker.forget(func(string) bool { return true })
		g.restartHistory(&w.common)
		if last := g.slices.Last(); last != nil && last.Value.start > w.lostUntil {
			g.extras().missing = g.extra.missing.with(span{g.watermark, last.Time})
		}
		w.tidy(g)
	}
}

// dropUnsent stops waiting for the rows that an input held.
func (w *Window) dropUnsent(stream string, lost bool) {
	if first := w.one.unsent.DropInput(&w.rules, stream); lost && first != record.EndOfTime {
		w.lostUntil = max(w.lostUntil, first)
	}
	for _, g := range w.groups.byTags {
		if first := g.peek().unsent.DropInput(&w.rules, stream); lost && first != record.EndOfTime {
			g.extra.missing = g.extra.missing.with(span{first, max(first.Add(1), w.Clock.Now)})
		}
		w.count(g)
		w.reviewSoon(g)
	}
}

// end closes every window that has a row to give, in order of their ends.
func (w *Window) end(at record.Time) {
	w.inputEnd = at
	lastStarts := map[*group]record.Time{}
	queue := func(g *group) {
		end := g.nextEnd(&w.common)
		if end != record.EndOfTime && (w.grid == nil || w.grid.Start(end) <= lastStarts[g]) {
			w.one.closing.Set(g, end)
		} else {
			w.one.closing.Remove(g)
		}
	}
	for _, g := range w.groups.sorted() {
		lastStarts[g] = g.finish(&w.common)
		queue(g)
	}
	for g, end, ok := w.one.closing.First(); ok; g, end, ok = w.one.closing.First() {
		g.closeThrough(&w.common, end)
		queue(g)
	}
}
