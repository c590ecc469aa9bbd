package window

import (
	"strings"

	"tidegate/internal/flow/aggregate"
	"tidegate/internal/flow/counter"
	"tidegate/internal/flow/reorder"
	"tidegate/record"
)

// booker puts a group's samples into its table, in order of time. What it books depends only on
// the samples and not on when it is called, so a revision can go back and book them again.
type booker struct {
	*tables
	table   *table
	tracker *tracker
	// inputEnd is where every standing value ends: EndOfTime until a replay's input has.
	inputEnd record.Time
	// announce is told of a counter's jumps and resets.
	announce *counterEvents
	tags     record.Tags
}

func (b *booker) book(next *reorder.Entry[sample]) {
	at, s, src := next.Time, &next.Value, &b.tracker.sources[next.Value.source]
	inOrder := at >= b.tracker.bookedAt
	if inOrder {
		b.tracker.bookedAt = at
		b.keepAlive(src, at)
	}
	if s.roles == 0 {
		if inOrder && s.number != 0 {
			src.tracks[s.track].counter.ReadFrom(uint32(s.number))
		}
		return
	}
	t, value := &src.tracks[s.track], s.value()
	if s.roles&folded != 0 {
		slice := b.forReading(b.table, at)
		b.change(slice, src, t, value.IsText(), func(state aggregate.State) {
			t.plan.Add(state, at, &value)
			if s.marks != 0 {
				slice.Value.extras().sampleMarks |= s.marks
			}
		})
	}
	switch {
	case !inOrder:
	case s.roles&splits != 0:
		b.split(src, t, at, value)
	case s.roles&followed != 0:
		b.follow(src, t, at, s)
	}
}

// change edits a track's column in a slice.
func (b *booker) change(s *slice, src *source, t *track, text bool, change func(aggregate.State)) {
	i := b.columnIndex(b.table, b.splitWithRoom(b.table, &s.Value, src.split), t.field, 0)
	b.edit(s, func() { change(s.Value.grow(i, b.table.column(i), text || t.plan.Bulky())) })
}

// keepAlive lets a source's values stand on under `hold: forever`, for maxOverlap more windows.
func (b *booker) keepAlive(src *source, at record.Time) {
	if at > src.standsUntil {
		b.standSource(src, at)
	}
	if b.settings.Hold != Forever || b.grid == nil {
		src.standsUntil = record.EndOfTime // `hold` may have been changed
		return
	}
	every := b.settings.Grid.Every.Longest()
	src.standsUntil = b.grid.NextEnd(at).Add(min(every, Forever/2/maxOverlap) * maxOverlap)
}

func (b *booker) split(src *source, t *track, at record.Time, value record.Field) {
	if t.since != record.NoTime && sameValue(t.value, value) {
		return
	}
	b.standSource(src, at)
	t.value, t.since, src.split = value, at, withTag(src.split, t.field, label(value))
	for i := range src.tracks {
		src.tracks[i].balanceUntil = record.NoTime // a rise under the old value cannot be taken from the new
	}
}

func (b *booker) follow(src *source, t *track, at record.Time, next *sample) {
	value := next.value()
	b.stand(src, t, at)
	first := t.since == record.NoTime
	if first {
		t.since = at
	}
	changed := first || !sameValue(t.value, value)
	if changed {
		if t.value = value; t.plan.ByValue {
			t.value.Name = label(value)
		}
	}
	if t.plan.Holds {
		t.from, t.until = at, b.settings.heldUntil(at)
	}
	s := b.table.find(at)
	if s != nil && t.plan.Enters && changed && !first {
		b.change(s, src, t, false, func(state aggregate.State) { t.plan.AddEntry(state, t.value.Name) })
	}
	if s != nil && t.plan.Counts && !value.IsText() {
		step := t.counter.Next(b.settings.limitsFor(t.field), at, value.Number)
		if next.roles&told != 0 {
			step.Verdict = counter.None
		} else if step.Verdict != counter.None {
			next.roles |= told
		}
		b.step(s, src, t, at, step)
	}
}

// step books a counter's step. One below zero takes back what the slice has had from this counter;
// the rest of it has been sent, so later steps make up for it.
func (b *booker) step(s *slice, src *source, t *track, at record.Time, step counter.Step) {
	if step.Verdict != counter.None {
		step.From = b.settings.limitsFor(t.field).Shown(step.From)
		b.announce.tell(at, b.tags, t.field, step)
	}
	if at >= t.balanceUntil {
		t.balance = min(t.balance, 0)
	}
	amount := step.Amount
	if t.balance < 0 || amount < 0 {
		amount = max(t.balance+step.Amount, 0) - max(t.balance, 0)
	}
	t.balance, t.balanceUntil = t.balance+step.Amount, s.Time
	b.change(s, src, t, false, func(state aggregate.State) {
		if t.plan.AddStep(state, amount); step.Unsure {
			s.Value.extras().sampleMarks |= record.Incomplete
		}
	})
}

// endCounters books what counters are still in doubt about, in the slices of their last readings.
func (b *booker) endCounters() {
	for src, t := range b.tracker.tracks {
		if s := b.table.find(t.balanceUntil.Add(-1)); s != nil && t.plan != nil && t.plan.Counts {
			if step := t.counter.End(b.settings.limitsFor(t.field)); step != (counter.Step{}) {
				b.step(s, src, t, t.balanceUntil.Add(-1), step)
			}
		}
	}
}

// standAll books every standing value up to a time.
func (b *booker) standAll(until record.Time) {
	for src, t := range b.tracker.tracks {
		b.stand(src, t, until)
	}
}

func (b *booker) standSource(src *source, until record.Time) {
	for i := range src.tracks {
		b.stand(src, &src.tracks[i], until)
	}
}

// stand books a track's standing value to the slices that it covers before a time.
func (b *booker) stand(src *source, t *track, until record.Time) {
	for limit := min(until, src.standsTo(t, b.inputEnd)); t.from < limit; {
		s := b.forHeld(b.table, t.from)
		if s == nil || s.Value.start >= limit {
			break
		}
		from, to := max(t.from, s.Value.start), min(limit, s.Time)
		b.change(s, src, t, false, func(state aggregate.State) { t.plan.AddHeld(state, &t.value, t.value.Name, to.Sub(from)) })
		t.from = to
	}
	if t.from < t.until {
		t.from = max(t.from, until)
	}
}

func sameValue(a, b record.Field) bool { return a.Number == b.Number && a.Text == b.Text }

// label spells a value for a tag or for a result's name.
func label(value record.Field) string {
	const longest = 128
	switch {
	case len(value.Text) > longest:
		return strings.ToValidUTF8(value.Text[:longest], "")
	case value.IsText():
		return value.Text
	}
	return string(record.AppendNumber(nil, value.Number))
}
