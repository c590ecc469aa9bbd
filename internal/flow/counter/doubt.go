package counter

import (
	"cmp"
	"math"

	"tidegate/internal/base/decimal"
)

// outlasts reports whether a run is to be adopted before a reading that does not carry it on: one
// that has stood still for too long to be a glitch, a first tick, or one that has gone on to wrap.
func (c *Counter) outlasts(l Limits, r *run, value, seconds float64) bool {
	switch {
	case r.length == 0 || r.first <= c.level:
		return false
	case r.length >= proof && (value < r.last || value > 2*r.last && c.level > 0):
		return true
	case r.booked > 0:
		return c.leaps(r, value, seconds)
	}
	return l.Wrap > 0 && r.gained > 0 && r.last <= l.Wrap && value > 0 && value < c.level && r.last-value > l.Wrap/2
}

// leaps reports whether a reading is as strange after a run as the run was after the level.
func (c *Counter) leaps(r *run, value, seconds float64) bool {
	rise, size := value-r.last, math.Abs(r.last)
	return rise > size && rise > timesToBelieve*max(cmp.Or(r.gained, size), float64(c.pace)*seconds)
}

// weigh takes a reading that is not believed into the run, and ends the run if that proves it.
func (c *Counter) weigh(l Limits, value, seconds float64) Step {
	r, dismissed := c.extend(l, value, seconds)
	if c.proves(l, &r) {
		step := c.adopt(l, r)
		step.Amount += dismissed.Amount
		return step
	}
	// A rain gauge's first tick may be its last for a week, so it does not wait for proof.
	worth := 0.0
	if c.level == 0 && isTick(r.first) && c.couldMake(l, &r, r.first) {
		worth = r.first + r.gained
	}
	dismissed.Amount += worth - r.booked
	r.booked = worth
	c.doubt = r
	return dismissed
}

// extend gives the run with one more reading, or a new one and the end of the old.
func (c *Counter) extend(l Limits, value, seconds float64) (r run, dismissed Step) {
	r = run{first: value, last: value, seconds: seconds, length: 1}
	switch old := c.doubt; {
	case old.length == 0:
	case old.last < c.lowestOfLate() && c.isBackFromSpike(value):
		dismissed = c.dismiss()
	case old.last == 0 && value > 0:
		r.zeros = old.length
	case value < old.last || (value > c.level) != (old.first > c.level) || old.last != 0 && c.leaps(&old, value, seconds):
		dismissed = c.dismiss()
	default:
		r = old
		if rise := decimal.Sum(value, -r.last); l.MaxPerHour == 0 || rise <= l.MaxPerHour*r.stillFor(seconds)/3600 {
			r.gained, r.pace = r.gained+rise, max(r.pace, rise/seconds)
		}
		r.last, r.length = value, min(r.length+1, math.MaxInt32/2)
	}
	return r, dismissed
}

// stillFor gives about how long the run had not moved before a reading that took so long.
func (r *run) stillFor(seconds float64) float64 {
	if r.last == r.first {
		return seconds * float64(r.length)
	}
	return seconds
}

// proves reports whether a run is no glitch, and there is enough to judge it by. A run that stands
// still, such as a night of zeros, can wait: nothing is lost until it moves.
func (c *Counter) proves(l Limits, r *run) bool {
	switch {
	case r.last == 0:
		return false
	case c.level == 0 && r.gained > 0 && c.couldMake(l, r, r.first):
		return true // a daily total may be back at zero before its third reading
	case r.first > c.level && r.zeros == 0:
		return r.length >= proof && (r.last > r.first || c.pace > 0 && c.couldMake(l, r, r.first-c.level))
	case c.restarted(l, r):
		return r.zeros+r.length >= proof
	}
	return r.length >= proof && (r.last > r.first || c.undoesSpike(l, r))
}

// undoesSpike reports whether a run carries on from before the last one or two readings.
func (c *Counter) undoesSpike(l Limits, r *run) bool {
	return r.last != 0 && r.first < c.level && r.first >= c.lowestOfLate() && !c.restarted(l, r)
}

// restarted reports whether a run has counted up from zero. After zeros it may be back near the
// level, if that is only a few steps high: otherwise the meter has booted from a saved value.
func (c *Counter) restarted(l Limits, r *run) bool {
	fell, step := r.first < c.level/2, float64(c.lastStep)
	if r.zeros == 0 {
		fell = fell && r.first < c.lowestOfLate()
	} else {
		fell = fell || r.first <= min(c.level+step/2, max(fewSteps*step, 2*float64(c.fastest)*r.seconds))
	}
	return fell && r.first >= 0 && c.couldMake(l, r, r.first)
}

// couldMake reports whether the step into a run is within the counter's pace.
func (c *Counter) couldMake(l Limits, r *run, step float64) bool {
	if l.MaxPerHour > 0 {
		// What was too fast when it came stays too fast, however long the run then lasts.
		return r.first < c.level && step <= l.MaxPerHour*r.seconds/3600 || r.zeros > 0 && c.allows(l, step)
	}
	beside := max(float64(c.pace), r.pace)
	if beside == 0 {
		return isTick(step)
	}
	// A surge lasts a reading or two, not a whole absence, in which a meter may well have been swapped.
	surge := timesToCount * min(beside*r.seconds, max(float64(c.lastStep), r.gained))
	return step <= max(surge, c.steadyRise(r.seconds), 2*r.gained) // the last, however soon it came
}

// isTick reports whether a value looks like a counter's first step, such as 1, 0.2794, 2.54 or 25, and
// not like the total of a meter that has just booted, such as 31.1 or 4200.
func isTick(value float64) bool {
	whole := func(x float64) bool { return math.Abs(x-math.Round(x)) < 1e-6 }
	return value > 0 && (value < 1 || value < 10 && whole(100*value) || value <= 100 && whole(value))
}

// adopt makes a run the counter's level, and gives all that it adds.
func (c *Counter) adopt(l Limits, r run) Step {
	step := Step{Amount: r.gained - r.booked, Verdict: Jump, From: c.level, To: r.first, Unsure: c.mayHideWrap(l, r.first, r.seconds)}
	switch across := decimal.Sum(r.first, -c.level); {
	case c.undoesSpike(l, &r):
		step.Amount += across
		c.lastStep, c.pace, c.fastest = 0, 0, 0 // they were the spike's
	case c.restarted(l, &r):
		step.Amount, step.Verdict = step.Amount+r.first, Reset
		c.fell = 0 // a daily total may well leap to yesterday's
		r.pace = max(r.pace, r.first/r.seconds)
	case r.first > c.level && c.couldMake(l, &r, across):
		step.Amount, step.Verdict = step.Amount+across, None
		r.pace = max(r.pace, across/r.seconds)
	case across < 0:
		c.left, c.fell = c.level, -across
	}
	if r.pace > 0 {
		c.lastStep, c.pace = float32(r.pace*r.seconds), float32(r.pace)
		c.settledStep = c.lastStep
	}
	c.level, c.earlier, c.changedAt = r.last, [2]float64{r.first, r.first}, c.readAt
	c.fastest, c.doubt = max(c.fastest, c.pace), run{}
	return step
}
