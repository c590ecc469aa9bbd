package window

import (
	"tidegate/internal/flow/calendar"
	"tidegate/record"
)

// isLate reports whether a row is too far behind the watermark to count (rule 3).
func (g *group) isLate(c *common, t, watermark record.Time) bool {
	switch {
	case !calendar.InRange(t):
		return true
	case t >= watermark:
		return false
	case c.settings.Late == WhileOpen:
		return t < c.grid.FirstOpenStart(watermark)
	case c.settings.Late == Revise:
		return t < max(watermark.Add(-c.settings.ReviseFor), g.peek().history.floor)
	}
	return true
}

// reopen readies a revising group for a row behind its watermark. It reports false if that row's
// window has gone out as partial: such a window may have two rows, and no reader could tell which
// of them a revision replaces.
func (g *group) reopen(c *common, t record.Time) bool {
	h := g.peek().history
	if h == nil || t >= g.watermark {
		return true
	}
	h.round.add(t, c.Clock.Idle)
	h.unpack(&c.tables, &g.table, min(t, c.grid.FirstOpenStart(t)))
	end := c.grid.NextEnd(t)
	sent := h.sent.At(h.sent.After(end - 1))
	wasCut := c.grid.Start(end) <= max(c.partialUntil, g.extra.partialUntil) || sent != nil && sent.Time == end && sent.Value.partial
	return end > g.watermark || !wasCut
}

// rebook brings the table up to date with late samples, and reports whether there were any.
func (g *group) rebook(c *common) bool {
	h := g.peek().history
	if h == nil || h.rebookFrom == record.EndOfTime {
		return false
	}
	b := g.booker(c)
	g.extra.sums.forgetAfter(h.rebook(&b))
	b.standAll(g.watermark)
	return true
}

// mend ends a round: it sends again the closed windows that late rows have changed.
func (g *group) mend(c *common) {
	h := g.peek().history
	if h == nil || !h.round.isOpen() {
		return
	}
	g.rebook(c)
	changed := h.round.changed
	if g.extra.tracker != nil {
		changed.until = record.EndOfTime // a step or a standing value may have moved in any later window
	}
	h.unpack(&c.tables, &g.table, min(changed.from, c.grid.FirstOpenStart(changed.from)))
	for end := g.nextToMend(c, changed.from); end <= g.watermark && c.grid.Start(end) < changed.until; end = g.nextToMend(c, end) {
		c.reporter.mend(c, g, end)
	}
	h.round = round{notBefore: c.Clock.Idle + roundEvery}
	g.free(c)
}

// nextToMend gives the first end after t of a window that has a slice, or has had a row.
func (g *group) nextToMend(c *common, t record.Time) record.Time {
	end, sent := c.endAfter(g.slices.At(g.firstOpen(c, t)), t), &g.extra.history.sent
	if row := sent.At(sent.After(t)); row != nil {
		return min(end, row.Time)
	}
	return end
}
