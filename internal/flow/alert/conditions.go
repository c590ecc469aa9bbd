package alert

import (
	"slices"
	"time"

	"tidegate/internal/base/timers"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/expr"
	"tidegate/internal/flow/graph"
	"tidegate/internal/flow/progress"
	"tidegate/internal/flow/waiting"
	"tidegate/record"
)

const seriesBytes = 48 // beyond its Line

// conditions is the operator of an alert with `when`. It takes each series' rows in order of event
// time, and between them fires and clears whatever has been true for long enough.
type conditions struct {
	announcer
	rules  progress.Rules // use rulesOf
	runner *expr.Runner
	series map[record.Tags]*series
	// unsure are the series under way that a reload has touched, and that have not been heard since.
	unsure map[record.Tags]*series
	timers waiting.Timers[*series]
	bytes  int64
	late   uint64

	pool waiting.Pool
	item graph.Item
}

// series is the rows that share a watermark. They have one set of tags, unless a window splits them.
type series struct {
	waiting.Line
	states   []*state
	stamped  bool // a device behind it has stamped a reading itself
	unsynced bool // its last row was stamped while the gateway's clock was in doubt

	timer   timers.Place
	counted int64 // its share of conditions.bytes
}

func newConditions(a announcer) *conditions {
	return &conditions{
		announcer: a, rules: progress.Rules{Clock: a.Clock}, runner: a.spec.conditions.Start(a.Devices),
		series: map[record.Tags]*series{}, unsure: map[record.Tags]*series{},
		timers: waiting.NewTimers(func(s *series) *timers.Place { return &s.timer }, func(a, b *series) bool { return a.Series < b.Series }),
	}
}

// rulesOf gives the rules for a series. Readings that are stamped on arrival cannot be on their way.
func (c *conditions) rulesOf(s *series) *progress.Rules {
	if c.rules.Delay, c.rules.Idle = c.spec.delay, c.spec.idle; !c.spec.hasIdle && !s.stamped {
		c.rules.Idle = 0
	}
	return &c.rules
}

func (c *conditions) seriesOf(tags record.Tags) *series {
	s := c.series[tags]
	if s == nil {
		s = &series{}
		s.Open(tags)
		c.series[tags] = s
	}
	return s
}

func (c *conditions) Push(item *graph.Item) {
	if item.Mended {
		return
	}
	s, t := c.seriesOf(item.Series), item.Time
	if item.Kind == record.ResultRow {
		t = item.End
	}
	farAhead := item.Device != nil && c.hear(s, item.Progress()).FarAhead
	if t < s.Watermark || farAhead {
		c.late++
		c.TellLate(item, c.spec.stream.Name, t, s.Watermark)
	} else {
		s.Add(t, c.pool.Copy(item))
	}
	s.unsynced = item.Marks&record.Unsynced != 0
	c.settle(s, item.Device)
}

func (c *conditions) Advance(p *graph.Progress) {
	s := c.seriesOf(p.Series)
	c.hear(s, *p)
	c.settle(s, p.Device)
}

func (c *conditions) Expect(p graph.Pending) {
	s := c.seriesOf(p.Series)
	s.Expect(&c.rules, p.Stream, p.End)
	c.settle(s, nil)
}

func (c *conditions) hear(s *series, p graph.Progress) progress.Heard {
	if len(c.unsure) > 0 {
		c.endRetagged(s, p.Device)
	}
	s.stamped = s.stamped || p.Device.Timing != record.FromArrival
	if s.unsynced && !s.stamped && p.Clock.Sub(s.estimate(c.rulesOf(s))) > time.Minute {
		c.followStep(s, false) // no signal tells of a step from a clock that was not trusted
	}
	p.Through = p.Clock // a result counts at its end
	return s.Devices.Hear(c.rulesOf(s), &p)
}

// settle does all that a series' watermark and its devices' clocks allow, and sets its timer.
func (c *conditions) settle(s *series, speaker *device.Device) {
	rules := c.rulesOf(s)
	wait := s.Raise(rules, speaker)
	c.takeRows(s)
	for {
		st, at := s.nextTurn(c.spec)
		if st == nil || at >= s.Unsent() {
			break
		}
		if at > max(s.Watermark, st.turnedAt) {
			if waitsForNothing(rules) {
				at++ // a reading that arrives at this very moment comes first
			}
			if until := s.Devices.UntilGivenUp(rules, at); until > 0 {
				wait = min(wait, until)
				break
			}
		}
		st.turn(&c.announcer)
	}
	if !s.isWaiting(c.spec) {
		wait = timers.Never
	}
	c.timers.After(s, c.Clock.Idle, wait)
	c.count(s)
}

func waitsForNothing(rules *progress.Rules) bool { return rules.Delay == 0 && rules.Idle == 0 }

// takeRows judges the rows that the watermark has reached. A row at the very moment of a turn comes first.
func (c *conditions) takeRows(s *series) {
	for s.Len() > 0 {
		row, t := s.First()
		if t > s.Watermark {
			return
		}
		c.turnThrough(s, t-1)
		c.judge(s, s.Pop(), t)
		c.pool.Release(row)
	}
}

func (c *conditions) turnThrough(s *series, t record.Time) {
	for st, at := s.nextTurn(c.spec); st != nil && at <= max(t, st.turnedAt); st, at = s.nextTurn(c.spec) {
		st.turn(&c.announcer)
	}
}

func (c *conditions) judge(s *series, row *waiting.Row, t record.Time) {
	row.Fill(&c.item, c.spec.stream.Name, s.Series)
	st := s.stateOf(row.Tags)
	var outcomes [2]expr.Truth
	if c.runner.Judge(&c.item, outcomes[:]); !c.spec.hasClear {
		outcomes[clearTest] = outcomes[whenTest].Not()
	}
	if st == nil && outcomes[whenTest] == expr.True {
		s.states = slices.DeleteFunc(s.states, func(st *state) bool { return !st.isUnderWay() && st.turnedAt <= t })
		st = &state{tags: row.Tags, trueSince: record.NoTime, turnedAt: record.NoTime}
		s.states = append(s.states, st)
	}
	if st != nil {
		st.see(outcomes[whenTest], outcomes[clearTest], t, row)
	}
}

// drain takes the rows that are waiting, and lets no more time pass than the devices have shown.
func (c *conditions) drain(s *series) {
	s.StopWaiting()
	c.takeRows(s)
	newest, rules := s.Watermark, c.rulesOf(s)
	for at := range s.Devices.All(rules) {
		if newest = max(newest, at.Newest); waitsForNothing(rules) {
			newest = max(newest, at.Estimate)
		}
	}
	c.turnThrough(s, newest)
	c.count(s)
}

func (c *conditions) count(s *series) {
	size := seriesBytes + s.Size()
	for _, st := range s.states {
		size += st.size()
	}
	c.bytes, s.counted = c.bytes+size-s.counted, size
}

func (c *conditions) Due() time.Duration { return min(c.timers.Due(), c.reminders.Due()) }

func (s *series) stateOf(tags record.Tags) *state {
	for _, st := range s.states {
		if st.tags == tags {
			return st
		}
	}
	return nil
}

// nextTurn gives the state that fires or clears first, or nil.
func (s *series) nextTurn(spec *spec) (first *state, at record.Time) {
	at = record.EndOfTime
	for _, st := range s.states {
		if t := st.turnsAt(spec); t < at {
			first, at = st, t
		}
	}
	return first, at
}

// estimate gives the furthest that the watermark or a device's estimated clock has got.
func (s *series) estimate(rules *progress.Rules) record.Time {
	t := s.Watermark
	for at := range s.Devices.All(rules) {
		t = max(t, at.Estimate)
	}
	return t
}

func (s *series) isUnderWay() bool {
	return s.Len() > 0 || slices.ContainsFunc(s.states, (*state).isUnderWay)
}

// isWaiting reports whether time alone could make something happen.
func (s *series) isWaiting(spec *spec) bool {
	st, _ := s.nextTurn(spec)
	return st != nil || s.Len() > 0
}
