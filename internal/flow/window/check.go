package window

import (
	"slices"
	"time"

	"tidegate/internal/base/setting"
	"tidegate/internal/flow/progress"
)

// check refuses the combinations that cannot work.
func (s *Settings) check(n *setting.Node) {
	switch size, gap := n.Get("size"), n.Get("gap"); {
	case size.Exists() && gap.Exists():
		gap.FailKeyf("a window has a size or a gap, not both; remove one")
	case gap.Exists():
		s.checkSessions(n)
	case s.Grid.Size.Longest() > 0:
		s.checkGrid(n)
	default:
		n.Require("size", "1m")
	}
	s.checkOrder(n)
	s.checkNames(n)
	if s.From != nil && len(s.From) == 0 {
		n.Get("from").Failf("no sensor is named; name one, or leave `from` out to read all")
	}
	if s.UpdateEvery != 0 && s.UpdateEvery < time.Second {
		n.Get("update_every").Failf("updates cannot come more than once a second; write 1s or more")
	}
	watermark := n.Get("watermark")
	if s.Idle == progress.IdleNever && !s.OneWatermark && !s.groupsByDevice() {
		watermark.Get("idle").Warnf("under `never`, one dead device stalls its whole group for good; prefer a long duration, such as 1d")
	}
	if reviseFor := watermark.Get("revise_for"); reviseFor.Exists() && !s.Revises() {
		reviseFor.Warnf("this has no effect without `late: revise`; add that, or remove it")
	}
	if late := watermark.Get("late"); s.input.Revises && late.Text("revise") != "revise" {
		late.Warnf("this window reads one that revises, so it revises too; remove the key")
	}
}

func (s *Settings) checkGrid(n *setting.Node) {
	size, every := s.Grid.Size, s.Grid.Every
	switch overlap := s.Grid.Overlap(); {
	case (size.Months > 0) != (every.Months > 0):
		n.Get("every").Failf("months differ in length, so `size` and `every` are both in months, or neither is; " +
			"for a sliding month write `size: 30d`")
	case overlap > maxOverlap:
		n.Get("every").Failf("%s in steps of %s is %d slices, and the most is %d; make `every` longer", size, every, overlap, maxOverlap)
	case overlap > maxUpdatedOverlap && s.UpdateEvery > 0:
		n.Get("update_every").Failf("each update would emit %d open windows a group, and the most is %d; "+
			"remove it, or make `every` longer", overlap, maxUpdatedOverlap)
	case every.Longest() > size.Longest():
		n.Get("every").Warnf("this is longer than the size, so readings between the windows count in none; swap the two, unless that is meant")
	}
	if s.Grid.Zone != time.UTC && size.Duration%day != 0 && day%size.Duration != 0 {
		n.Get("zone").Failf("a zone ties windows to the local day, so `size` must divide a day or be whole days; "+
			"remove it, or write for example `size: 8h` in place of %s", size)
	}
	if limit := min(size.Longest(), 28*day); s.Grid.Offset >= limit {
		n.Get("offset").Failf("an offset is less than the size, and less than 28d; write less than %s", setting.FormatDuration(limit))
	}
	if maxLength := n.Get("max_length"); maxLength.Exists() {
		maxLength.FailKeyf("this ends a session, and this window has a size; remove it, or use `gap` instead of `size`")
	}
	if i := slices.IndexFunc(s.input.Grids, s.Grid.CutsThrough); i >= 0 {
		n.Get("size").Warnf("this window's edges fall inside the %s windows below it, and each of those counts wholly where it starts; "+
			"give both the same zone and offset, or read a shorter window", s.input.Grids[i].Size)
	}
}

func (s *Settings) checkSessions(n *setting.Node) {
	for _, key := range []string{"every", "zone", "offset"} {
		if n := n.Get(key); n.Exists() {
			n.FailKeyf("sessions start with a reading, not by the clock; remove `%s`, or use `size` instead of `gap`", key)
		}
	}
	switch {
	case s.input.Revises:
		n.Get("gap").FailKeyf("this reads a window that revises, and sessions cannot be revised; use `size`, or read a window that does not")
	case s.Late != Drop:
		n.Get("watermark").Get("late").Failf("a late reading could join a session that is already emitted; sessions need `late: drop`")
	}
	if s.UpdateEvery > 0 && (s.Delay > 0 || !s.groupsByDevice()) {
		n.Get("update_every").Failf("with a delay or several devices a session's start can move, so no later row " +
			"would supersede an open one; remove it")
	}
}

// checkOrder checks what follows one device in time order.
func (s *Settings) checkOrder(n *setting.Node) {
	const these = "increase, time_mean, integral, time_in, entries and coverage follow one device in time order"
	all, late := s.allAggregates(), n.Get("watermark").Get("late")
	if all.Ordered() && !s.groupsByDevice() {
		n.Get("group_by").Failf("%s; add `device`, and add the devices up in a second window that reads this one", these)
	}
	switch {
	case s.Late != WhileOpen:
	case all.Ordered():
		late.Failf("%s, so they need `late: drop` or `revise`; use `delay` to wait for stragglers", these)
	case s.SplitBy != nil:
		late.Failf("split_by follows each device in time order, so it needs `late: drop` or `revise`")
	}
	every := s.Grid.Every.Longest()
	if hold := n.Get("hold"); hold.Exists() && !all.Holds {
		hold.Warnf("this has no effect without time_mean, integral, time_in or coverage; add one of them, or remove it")
	} else if all.Holds && every > 0 && s.Hold != Forever && s.Hold/every > maxOverlap {
		hold.Failf("one value would stand for over %d windows; write %s or less, or forever", maxOverlap, setting.FormatDuration(every*maxOverlap))
	}
	if counters := n.Get("counters"); counters.Exists() && !all.Counts {
		counters.Warnf("this has no effect without increase; add that, or remove it")
	}
}

// checkNames refuses the tags and fields that the window's input can never have.
func (s *Settings) checkNames(n *setting.Node) {
	in := &s.input
	for _, item := range n.Get("group_by").List() {
		if tag := item.Text(""); len(in.From) > 0 && !in.AnyTags && !slices.Contains(in.Tags, tag) {
			item.Failf("no sensor of this window has a tag %q; %s", tag, setting.Suggest(tag, in.Tags))
		}
	}
	for _, item := range n.Get("split_by").List() {
		switch field := item.Text(""); {
		case slices.Contains(in.Tags, field):
			item.Failf("%q is a tag already, and split_by takes a field; take it out of the sensor's `tags`, or use group_by", field)
		case !in.CanHave(field):
			item.Failf("this window's input has no field %q; %s", field, setting.Suggest(field, in.Fields))
		}
	}
	if rules := n.Get("aggregate"); rules.IsMap() {
		s.checkAggregateKeys(rules.Entries())
	}
	if s.allAggregates().Counts {
		s.checkCounterKeys(n.Get("counters").Entries())
	}
}
