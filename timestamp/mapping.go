package timestamp

import (
	"math"
	"time"

	"tidegate/record"
)

// A link can only delay a message, so the smallest arrival − device time is the truest. That
// minimum needs no history: the next reading's time is the last one's, plus the device's step,
// plus an allowance for drift, or its arrival if that is sooner.
const (
	driftAllowance = 200 // one part in this many: 0.5%, as much as a ceramic resonator drifts
	setBackBy      = time.Minute
	// wrapSlack is how much link delay a wrap may come with. It is small because a reboot taken
	// for a wrap leaves a lasting error, and the opposite mistake costs one reading.
	wrapSlack = 10 * time.Second
	// longestWrapInFile is the longest step over a wrap when there is no arrival to check it by.
	longestWrapInFile = time.Hour
)

// span is the extent of a frame's device times.
type span struct {
	least, greatest record.Time // with wraps undone, so only their differences mean anything
	written         record.Time // the greatest as the device gave it
}

// stampByMapping gives a frame's readings one offset onto the gateway's clock.
func (s *Settings) stampByMapping(c *Clock, at Arrival, stamps [][]byte, results []Result) {
	source := record.FromOffset
	if s.Trust == Uptime {
		source = record.FromUptime
		s.readCounters(stamps, results)
	} else {
		s.readAll(c, at, stamps, results)
	}
	frame, found := s.unwrap(results)
	if !found {
		return
	}
	var mapped record.Time
	if at.FromFile {
		mapped = s.mapInFile(c, at.Time, frame)
	} else {
		mapped = s.mapLive(c, at.Time, frame.written)
	}
	c.previous, c.newest, c.lead, c.flags = frame.written, mapped, mapped.Sub(at.Time), c.flags|hasTime
	for i := range results {
		r := &results[i]
		if r.fault != sound {
			continue
		}
		r.Time, r.Source = mapped.Add(r.Time.Sub(frame.greatest)), source
		if r.Time == record.NoTime || r.Time == record.EndOfTime {
			r.fault = outOfRange
		}
	}
}

func (s *Settings) readCounters(stamps [][]byte, results []Result) {
	for i, stamp := range stamps {
		counter, f := s.readCounter(stamp)
		results[i] = Result{Time: record.Time(counter), DeviceTime: record.NoTime, fault: f}
	}
}

// period gives the time after which the counter wraps, or 0 if it never does.
func (s *Settings) period() time.Duration {
	if s.Trust != Uptime || s.unit.duration() > math.MaxInt64>>s.bits {
		return 0
	}
	return s.unit.duration() << s.bits
}

// unwrap undoes wraps within a batch, which may run forwards or backwards: neighbours are taken
// to be the short way round from each other.
func (s *Settings) unwrap(results []Result) (frame span, found bool) {
	period := s.period()
	var previous, position record.Time
	for i := range results {
		if results[i].fault != sound {
			continue
		}
		written := results[i].Time
		if !found {
			previous, position, frame, found = written, written, span{written, written, written}, true
		}
		step := written.Sub(previous)
		if time.Duration(max(written, previous)) < period && period > 0 && step.Abs() > period/2 {
			step -= step / step.Abs() * period
		}
		previous, position = written, position.Add(step)
		results[i].Time, frame.least = position, min(frame.least, position)
		if position > frame.greatest {
			frame.greatest, frame.written = position, written
		}
	}
	return frame, found
}

// mapLive gives the event time of a frame's greatest device time.
func (s *Settings) mapLive(c *Clock, arrival, written record.Time) record.Time {
	if !c.is(hasTime) {
		return arrival
	}
	passed := max(arrival.Sub(c.newest.Add(-c.lead)), 0)
	slack := min(wrapSlack, s.period()/8) + passed/100
	matches := func(step time.Duration) bool {
		return step >= max(passed-slack, 0) && step-slack <= arrival.Sub(c.newest)
	}
	step := written.Sub(c.previous)
	var restarted bool
	switch {
	case s.Trust == Offset:
		restarted = step < -setBackBy
	case step < 0:
		step += s.period()
		restarted, c.flags = !matches(step), c.flags|wrapped
	case time.Duration(written) < passed:
		// The device has been asleep, unless its counter is small only because it has just wrapped.
		restarted = !c.is(wrapped) || !matches(step)
	}
	if restarted {
		c.flags &^= wrapped
		return arrival
	}
	return min(arrival, c.newest.Add(step).Add(passed/driftAllowance))
}

// mapInFile has no arrivals to go by. The first reading is now, and the rest keep their
// distances. After a restart they carry on from the last reading, so that none is late.
func (s *Settings) mapInFile(c *Clock, now record.Time, frame span) record.Time {
	length := frame.greatest.Sub(frame.least)
	if !c.is(hasTime) {
		return now.Add(length)
	}
	step := frame.written.Sub(c.previous)
	switch wrapped := step + s.period(); {
	case s.Trust == Offset && step < -setBackBy:
		step = length
	case s.Trust == Offset || step >= 0:
	case wrapped >= 0 && wrapped <= min(longestWrapInFile, s.period()/4):
		step = wrapped
	default:
		step = time.Duration(frame.written) // at least this long has passed since the reboot
	}
	return c.newest.Add(step)
}
