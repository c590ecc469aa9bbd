// Package counter turns a meter's readings into the steps that it has really made.
//
// A counter stands at a level. Three questions decide what a reading adds:
//
//  1. Does it carry on from the level (believes)? A rise that does not double the counter does,
//     and counts at once. Any other reading starts or extends a run that is in doubt.
//
//  2. Is the run a glitch? It is if the counter comes back (dismiss), and then it adds nothing. It
//     is not if it lasts three readings and moves (proves), and then its own steps count.
//
//  3. Where did a run that is no glitch start from (adopt)? That gives the step across:
//
//     from before a spike      31, 33, 31.2, 31.3   the spike is taken back    undoesSpike
//     from zero                104, 1, 2, 3         its first value counts     restarted
//     from the level, in pace  1, 40, 80, 81        the rise counts            couldMake
//     from anywhere else       80, 77, 77.5, 78     nothing counts
//
// Belief is taken back in two cases: a rise that the next readings undo (isBackFromSpike), and a
// fall that the counter undoes in one leap (isBackFromFall). The other conditions answer the same
// questions for a counter that is young, wraps or stands still; TestWhatMetersDo has a line for each.
//
// The tempting design is to take every fall for a reset. Then one stray zero books a meter's whole
// lifetime as use.
package counter

import (
	"math"
	"time"

	"tidegate/internal/base/decimal"
	"tidegate/record"
)

const (
	// proof is the length of a run that is no glitch.
	proof = 3
	// A step is within a counter's pace if it is at most so many times as fast as the steps beside
	// it. It takes less to wait for proof than to give a step up.
	timesToBelieve = 10
	timesToCount   = 50
	// fewSteps is as far from zero as a daily total gets between two readings.
	fewSteps = 4
)

// Limits are what a config says about a counter. Zero is unknown.
type Limits struct{ Wrap, MaxPerHour float64 }

// Shown gives what the meter showed for a level that may have been moved by a turn.
func (l Limits) Shown(level float64) float64 {
	switch {
	case l.Wrap > 0 && level < 0:
		return decimal.Sum(level, l.Wrap)
	case l.Wrap > 0 && level > l.Wrap:
		return decimal.Sum(level, -l.Wrap)
	}
	return level
}

// Verdict says what a run turned out to be.
type Verdict uint8

// The verdicts.
const (
	None  Verdict = iota
	Jump          // a step was left out, or taken back
	Reset         // the counter started again from zero
)

// Step is what one reading adds. It is negative if an earlier rise has proved a glitch.
type Step struct {
	Amount  float64
	Verdict Verdict
	// From and To are the readings on either side of the step that the verdict is about. From may be a turn off; see Shown.
	From, To float64
	// Unsure says that a wrap may have gone unseen between two readings, so Amount may be too little.
	Unsure bool
}

// Counter is one counter. Its zero value has had no reading. A copy is independent of the original.
type Counter struct {
	level   float64    // the last reading that was believed
	earlier [2]float64 // the level one and two readings before, to which a spike would come back
	// left is the level from which the counter last went back to an older value, and fell how far.
	left, fell float64

	readAt, changedAt record.Time
	lastStep          float32 // the last that was not zero
	settledStep       float32 // the last that is too long ago to prove a spike
	pace, fastest     float32 // that step's and the greatest, a second
	meter             uint32  // that the readings now come from, or 0 if there has been only one
	known             bool
	replaced          bool // the level is still another meter's

	doubt run // of length 0 if there is none
}

// run is the readings since the counter left its level. They do not fall, and lie on one side of it.
type run struct {
	first, last float64
	seconds     float64 // that the step to first took
	gained      float64 // by the steps within the run
	pace        float64 // of the fastest of those
	booked      float64 // what has been given out for the run already
	length      int32
	zeros       int32 // readings of zero just before first
}

// ReadFrom says which meter the next readings come from. The step from one meter to another is
// never a wrap, and counts only if it is within the counter's pace.
func (c *Counter) ReadFrom(meter uint32) {
	c.replaced, c.meter = c.known && (c.replaced || meter != c.meter), meter
}

// Next takes a reading. Readings come in order of time.
func (c *Counter) Next(l Limits, t record.Time, value float64) Step {
	if !c.known {
		*c = Counter{level: value, earlier: [2]float64{value, value}, readAt: t, changedAt: t, meter: c.meter, known: true}
		return Step{}
	}
	if c.readAt == record.NoTime { // stored format 1 kept no time
		c.readAt, c.changedAt = t.Add(-time.Hour), t.Add(-24*time.Hour)
	}
	seconds := max(t.Sub(c.readAt).Seconds(), 1)
	if c.readAt = t; c.replaced {
		l.Wrap = 0
	}

	var ended Step
	switch r := &c.doubt; {
	case c.outlasts(l, r, value, seconds):
		ended = c.adopt(l, *r)
	case value == 0 && r.last > 0 && (c.level != 0 || r.gained > 0):
		return Step{} // a zero says nothing about a run that has left another level
	}
	c.unwrap(l, value)
	unsure := ended.Unsure || c.mayHideWrap(l, value, seconds)

	var step Step
	if c.believes(l, value, seconds) {
		step = c.dismiss()
		rise := decimal.Sum(value, -c.level)
		if c.isBackFromFall(value, seconds) { // the fall was never taken off, so it is not added either
			step.Verdict, step.From, step.To = Jump, c.level, value
			rise = max(decimal.Sum(rise, -c.fell), 0)
			c.level, c.earlier = c.left, [2]float64{c.left, c.left}
		}
		step.Amount += rise
		c.rise(value, seconds)
	} else {
		step = c.weigh(l, value, seconds)
	}
	c.replaced = c.replaced && c.doubt.length > 0
	if step.Amount += ended.Amount; step.Verdict == None {
		step.Verdict, step.From, step.To = ended.Verdict, ended.From, ended.To
	}
	step.Unsure = step.Unsure || unsure
	return step
}

// mayHideWrap reports whether one more turn than a reading shows fits the counter's pace better, and
// its limit allows that. The limit alone would cast doubt on every hourly reading of a rain gauge.
// A counter that has not moved is taken to have stood still.
func (c *Counter) mayHideWrap(l Limits, value, seconds float64) bool {
	rise := value - c.level
	if value == 0 && c.level > l.Wrap/2 {
		rise += l.Wrap // unwrap leaves this turn to the next reading
	}
	return l.Wrap > 0 && l.MaxPerHour > 0 && rise != 0 &&
		rise+l.Wrap/2 < float64(c.pace)*seconds && rise+l.Wrap <= l.MaxPerHour*seconds/3600
}

// unwrap moves the level to the same turn of a wrapping counter as a reading.
func (c *Counter) unwrap(l Limits, value float64) {
	var turn float64
	switch lowest := c.lowestOfLate(); {
	case l.Wrap == 0:
		return
	case value > 0 && c.level-value > l.Wrap/2: // after a zero, the next reading shows whether it was a wrap
		turn = -l.Wrap
	case lowest < 0 && value >= lowest+l.Wrap && value-c.level > l.Wrap/2: // it is back, so that was no wrap
		turn = l.Wrap
	}
	c.level, c.left, c.earlier = c.level+turn, c.left+turn, [2]float64{c.earlier[0] + turn, c.earlier[1] + turn}
}

// lowestOfLate gives the level before a spike of one or two readings, if there has just been one.
func (c *Counter) lowestOfLate() float64 { return min(c.earlier[0], c.earlier[1]) }

// isBackFromSpike reports whether a reading carries on from before the last two, and is too far up
// to have come from zero. The latest steps are no measure of that: in 4200, 6300, 0, 4201 they are the spike.
func (c *Counter) isBackFromSpike(value float64) bool {
	before := c.lowestOfLate()
	return before <= value && value < c.level && before > fewSteps*max(float64(c.settledStep), value-before)
}

// isBackFromFall reports whether a reading leaps to just past the level that the counter had left,
// as in 102, 90, 91, 92, 103. The readings between were then stale ones.
func (c *Counter) isBackFromFall(value, seconds float64) bool {
	return c.fell > 0 && c.level < c.left && c.left <= value && value-c.left < c.left-c.level && value-c.level > c.steadyRise(seconds)
}

// steadyRise gives the most that the counter is expected to rise in so long.
func (c *Counter) steadyRise(seconds float64) float64 {
	return float64(max(timesToBelieve*c.pace, 2*c.fastest)) * seconds
}

// believes reports whether a reading simply carries on from the level.
func (c *Counter) believes(l Limits, value, seconds float64) bool {
	rise := value - c.level
	switch r := &c.doubt; {
	case rise < 0 || !c.allows(l, rise) || c.startsAnotherDay(r, value):
		return false
	case r.last != 0 && r.first > c.level && value >= r.last:
		return false // it carries on the run
	case l.Wrap > 0 && c.level <= l.Wrap && value > l.Wrap:
		return false
	}
	return rise <= math.Abs(c.level) && !c.replaced || c.level < 0 && l.Wrap > 0 || l.MaxPerHour > 0 ||
		rise <= timesToBelieve*min(float64(c.pace)*seconds, float64(c.lastStep))
}

// startsAnotherDay tells 0.2, 0.4, 0, 0, 0.4 from 4200.1, 0, 0, 4200.1. A daily total can climb
// back to where it was in one step; a meter's lifetime total cannot.
func (c *Counter) startsAnotherDay(r *run, value float64) bool {
	step := float64(c.lastStep)
	fromZero := r.last == 0 && r.length >= 2 || r.zeros > 0 && value <= c.level
	return fromZero && c.level > 0 && value > r.last && value <= fewSteps*step && value-c.level < step/2
}

func (c *Counter) allows(l Limits, rise float64) bool {
	const slack = 1 + 1e-9
	return l.MaxPerHour == 0 || rise <= l.MaxPerHour*c.readAt.Sub(c.changedAt).Hours()*slack
}

func (c *Counter) rise(value, seconds float64) {
	if value > c.level {
		c.lastStep, c.pace, c.changedAt = float32(value-c.level), float32((value-c.level)/seconds), c.readAt
		c.fastest = max(c.fastest, c.pace)
	}
	if c.earlier[0] > c.earlier[1] {
		c.settledStep = float32(c.earlier[0] - c.earlier[1])
	}
	c.level, c.earlier = value, [2]float64{c.level, c.earlier[0]}
}

// dismiss ends a run that was a glitch.
func (c *Counter) dismiss() Step {
	r := c.doubt
	if c.doubt = (run{}); r.length == 0 || r.first == 0 && c.level < 0 { // the latter was a wrap
		return Step{}
	}
	return Step{Amount: -r.booked, Verdict: Jump, From: c.level, To: r.first}
}

// End settles a run in doubt when no more readings will come. It adds nothing unless one account
// of it is far likelier than the other.
func (c *Counter) End(l Limits) Step {
	if c.replaced {
		l.Wrap = 0
	}
	r := &c.doubt
	rise := r.first - c.level
	switch {
	case r.length == 0:
	case c.level == 0 && r.gained > 0,
		rise > 0 && (r.gained > 0 || rise <= timesToBelieve*float64(c.pace)*r.seconds) && c.couldMake(l, r, rise),
		c.undoesSpike(l, r) && (r.gained > 0 || r.first >= c.earlier[0]) && c.level-r.last > 2*(r.last-c.lowestOfLate()):
		return c.adopt(l, *r)
	case r.last == 0 && l.Wrap > 0 && c.level > l.Wrap/2 && c.couldMake(l, r, l.Wrap-c.level):
		return Step{Amount: l.Wrap - c.level}
	case r.last != 0 && r.booked == 0:
		return c.dismiss()
	}
	return Step{}
}
