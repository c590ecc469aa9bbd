package timestamp

import (
	"time"

	"tidegate/internal/base/wire"
	"tidegate/record"
)

// Clock is all that is remembered of one device's clock. Its zero value is a device not yet heard
// from. It belongs to the Settings that it is used with: when they change, start a new one.
type Clock struct {
	// previous is the last good device time, or counter. Under Uptime and Offset it is the last frame's greatest.
	previous record.Time
	// newest is the greatest good time under Device. Under Uptime and Offset it is what previous was mapped to.
	newest record.Time
	// lead is how far the last frame's greatest time was past its arrival; under Uptime and Offset, once mapped.
	lead time.Duration
	// stalledAt is Arrival.Awake at the first of the frames since newest was last passed.
	stalledAt time.Duration

	run     steadyRun
	cadence cadence
	zone    learntZone
	flags   flags
}

// flags are stored on disk.
type flags uint8

const (
	hasTime      flags = 1 << iota // previous and newest are set
	hasLead                        // lead is set
	stalled                        // stalledAt is set
	stopped                        // and an hour has passed since
	skewTold                       // clock_skew has been said, and the clock has not been right since
	wrapped                        // the counter has wrapped since the mapping started
	zoneKnown                      // zone has been learnt
	zoneUnproven                   // but by a gateway clock that may be wrong
)

func (c *Clock) is(f flags) bool { return c.flags&f != 0 }

// times gives previous and newest, or NoTime for both.
func (c *Clock) times() (previous, newest record.Time) {
	if !c.is(hasTime) {
		return record.NoTime, record.NoTime
	}
	return c.previous, c.newest
}

// Newest gives the greatest event time that the device's own clock has given, or NoTime.
func (c *Clock) Newest() record.Time {
	_, newest := c.times()
	return newest
}

// AppendBinary appends the clock's state.
func (c *Clock) AppendBinary(dst []byte) ([]byte, error) {
	w := wire.Writer{Bytes: dst}
	if w.Uint(uint64(c.flags)); c.flags == 0 {
		return w.Bytes, nil
	}
	w.Int(int64(c.previous))
	w.Int(int64(c.newest))
	w.Int(int64(c.lead))
	w.Int(int64(c.stalledAt))
	w.Int(int64(c.run.lead))
	w.Uint(uint64(c.run.since))
	w.Uint(uint64(c.run.frames))
	w.Uint(uint64(c.cadence.copies))
	w.Uint(uint64(c.cadence.perHour))
	w.Uint(uint64(c.zone))
	return w.Bytes, nil
}

// UnmarshalBinary restores what AppendBinary wrote.
func (c *Clock) UnmarshalBinary(data []byte) error {
	r := wire.NewReader(data)
	if *c = (Clock{flags: flags(r.Uint())}); c.flags != 0 {
		c.previous, c.newest = record.Time(r.Int()), record.Time(r.Int())
		c.lead, c.stalledAt = time.Duration(r.Int()), time.Duration(r.Int())
		c.run = steadyRun{lead: int32(r.Int()), since: uint32(r.Uint()), frames: uint32(r.Uint())}
		if r.Len() > 0 { // format 1 ends here
			c.cadence, c.zone = cadence{copies: uint8(r.Uint()), perHour: uint8(r.Uint())}, learntZone(r.Uint())
		}
	}
	r.Require(r.Len() == 0)
	return r.Err()
}

// Shift tells c that the gateway's clock has stepped.
func (s *Settings) Shift(c *Clock, step time.Duration) {
	switch {
	case s.Trust == Device && c.is(hasLead):
		c.lead = record.Time(c.lead).Sub(record.Time(step))
		c.run = steadyRun{}
		if c.is(zoneUnproven) && step.Abs() > nearArrival {
			c.zone, c.flags = gatewayZone, c.flags&^(zoneKnown|zoneUnproven)
		}
	case s.Trust != Device && c.is(hasTime):
		c.newest = c.newest.Add(step)
	}
}

// Skew gives how far the device's clock was ahead of the gateway's at its last frame. It is
// negative for a slow clock or a backlog, and 0 for a sensor without a wall clock.
func (s *Settings) Skew(c *Clock) time.Duration {
	switch {
	case s.Trust == Device && c.is(hasLead):
		return c.lead
	case s.Trust == Offset && c.is(hasTime):
		return c.previous.Sub(c.newest)
	}
	return 0
}

// Stopped reports whether the device's clock has stopped or been reset, so that its times are bad.
func (s *Settings) Stopped(c *Clock) bool { return c.is(stopped) }
