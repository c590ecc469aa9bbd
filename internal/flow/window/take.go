package window

import (
	"slices"

	"tidegate/internal/flow/aggregate"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/internal/flow/reorder"
	"tidegate/record"
)

// intake is one row on its way into a group.
type intake struct {
	*common
	group *group
	item  *graph.Item
	// heldBack says that its stamp was bad (rule 5), so it has no place in its device's order.
	heldBack bool

	split     record.Tags // those of its tags that a window below has split it by
	slice     *slice      // nil until a field counts: a row with nothing to aggregate opens no window
	source    uint32
	hasSource bool
}

// take counts a row that is not late, and reports whether any of it counted.
func (g *group) take(c *common, item *graph.Item, heldBack bool) bool {
	in := intake{common: c, group: g, item: item, heldBack: heldBack, split: splitOf(item.Tags, item.Series, c.settings.GroupBy)}
	if item.Revision > 0 {
		in.withdrawEarlier()
	}
	for i := 0; c.settings.SplitBy != nil && i < len(item.Fields); i++ {
		if f := &item.Fields[i]; slices.Contains(c.settings.SplitBy, f.Name) {
			in.sample(f, nil, splits)
		}
	}
	next := 0
	for i := range item.Fields {
		next = in.field(&item.Fields[i], next)
	}
	if c.settings.Hold == Forever && !in.hasSource && !heldBack && g.peek().tracker != nil {
		in.enqueue(sample{source: in.sourceIndex()})
	}
	if d := item.Device; d != nil && len(g.peek().unheard) > 0 {
		g.extra.unheard = g.extra.unheard.without(span{item.Time, item.Time.Add(d.SilentAfter())})
	}
	if item.Time < g.watermark {
		g.peek().sums.forgetAfter(item.Time)
	}
	g.bookThrough(c, g.watermark)
	return in.slice != nil || in.hasSource
}

// field counts one field. It takes and gives a guess at the next column.
func (in *intake) field(f *record.Field, guess int) int {
	if f.IsText() && !in.takesText(f.Name) || slices.Contains(in.item.Withdrawn, f.Name) {
		return guess
	}
	g, at := in.group, in.item.Time
	if in.samplesAll {
		if plan := in.planFor(f.Name); plan != nil {
			in.open()
			in.sample(f, plan, folded|in.follows(plan))
		}
		return guess
	}
	i := in.columnIndex(&g.table, in.split, f.Name, guess)
	if i < 0 {
		return guess
	}
	c := g.column(i)
	if in.open(); c.sampled {
		in.sample(f, c.plan, folded|in.follows(c.plan))
		return i + 1
	}
	figures := &in.slice.Value
	in.bytes -= figures.size()
	c.plan.Add(figures.grow(i, c, f.IsText() || c.plan.Bulky()), at, f)
	figures.mark(in.item.Marks & graph.Inherited)
	in.bytes += figures.size()
	if roles := in.follows(c.plan); roles != 0 {
		in.sample(f, c.plan, roles)
	}
	return i + 1
}

func (in *intake) takesText(field string) bool {
	const remembered = 5
	plan := in.planFor(field)
	if plan == nil || in.settings.takesText(field, plan) {
		return plan != nil
	}
	if len(in.ignoredTexts) < remembered && !slices.Contains(in.ignoredTexts, field) {
		in.ignoredTexts = append(in.ignoredTexts, field)
	}
	return false
}

func (in *intake) follows(plan *aggregate.Plan) role {
	if plan.Ordered() && !in.heldBack {
		return followed
	}
	return 0
}

// open makes the row's slice. Under max_length only the order of time shows where sessions start.
func (in *intake) open() {
	if in.slice == nil && in.settings.MaxLength == 0 {
		in.slice = in.forReading(&in.group.table, in.item.Time)
	}
}

func (in *intake) sourceIndex() uint32 {
	if !in.hasSource {
		if in.group.peek().tracker == nil {
			in.group.extras().tracker = newTracker()
		}
		in.source, in.hasSource = in.group.extra.tracker.sourceIndex(sourceID(in.item), in.split), true
	}
	return in.source
}

// sourceID tells apart the things that are followed in time order: devices, or a lower window's series.
func sourceID(item *graph.Item) uint64 {
	if item.Device != nil {
		return uint64(item.Device.ID)
	}
	return uint64(device.IDOf(item.Stream, string(item.Tags)))
}

func (in *intake) sample(f *record.Field, plan *aggregate.Plan, roles role) {
	source := in.sourceIndex()
	next := in.group.extra.tracker.newSample(source, f, plan, roles)
	if roles&folded != 0 {
		next.marks = in.item.Marks & graph.Inherited
	}
	if in.item.Hardware != 0 && roles&followed != 0 && plan.Counts {
		in.enqueue(sample{source: source, track: next.track, number: float64(in.item.Hardware)})
	}
	in.enqueue(next)
}

func (in *intake) enqueue(next sample) {
	x, at := in.group.extra, in.item.Time
	src := &x.tracker.sources[next.source]
	src.newest = max(src.newest, at)
	if h := x.history; h != nil && at < in.group.watermark {
		h.keep(at, next)
		h.rebookFrom = min(h.rebookFrom, at)
	} else {
		x.tracker.wait(at, next)
	}
}

// withdrawEarlier takes out the samples of the row that a revision replaces.
func (in *intake) withdrawEarlier() {
	g, at := in.group, in.item.Time
	h := g.peek().history
	if h == nil {
		return
	}
	source := in.sourceIndex()
	g.extra.tracker.bytes -= removeSamples(&g.extra.tracker.waiting, at, source)
	if freed := removeSamples(&h.samples, at, source); freed > 0 {
		h.bytes, h.rebookFrom = h.bytes-freed, min(h.rebookFrom, at)
		h.round.add(at, in.Clock.Idle)
	}
}

// removeSamples takes out a source's samples of one time, and gives their size.
func removeSamples(list *reorder.List[sample], at record.Time, source uint32) (bytes int64) {
	for p := list.After(at - 1); list.At(p) != nil && list.At(p).Time == at; {
		if s := &list.At(p).Value; s.source != source {
			p = list.Next(p)
			continue
		}
		bytes += list.At(p).Value.size()
		previous, ok := list.Previous(p)
		if list.Remove(p); ok {
			p = list.Next(previous)
		}
	}
	return bytes
}
