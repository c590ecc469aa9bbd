package record

import (
	"math"
	"time"
)

// Time is an instant in nanoseconds since the Unix epoch, which reaches from 1678 to 2262.
type Time int64

const (
	// NoTime is an absent time. It sorts before every other; zero is 1970, not absent.
	NoTime Time = math.MinInt64
	// EndOfTime sorts after every other time.
	EndOfTime Time = math.MaxInt64
)

// TimeOf converts t, or gives NoTime if it is out of range.
func TimeOf(t time.Time) Time {
	const limit = math.MaxInt64 / int64(time.Second)
	if seconds := t.Unix(); seconds <= -limit || seconds >= limit {
		return NoTime
	}
	return Time(t.UnixNano())
}

// UTC converts t to the standard library's type.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add gives t+d. It stops at NoTime and EndOfTime instead of wrapping, and leaves those two as they are.
func (t Time) Add(d time.Duration) Time {
	sum := t + Time(d)
	switch {
	case t == NoTime || t == EndOfTime:
		return t
	case d > 0 && sum < t:
		return EndOfTime
	case d < 0 && sum > t:
		return NoTime
	}
	return sum
}

// Sub gives t-u. It stops at the longest durations instead of wrapping.
func (t Time) Sub(u Time) time.Duration {
	difference := time.Duration(t - u)
	switch {
	case t > u && difference < 0:
		return math.MaxInt64
	case t < u && (difference > 0 || difference == math.MinInt64):
		return -math.MaxInt64
	}
	return difference
}

// AppendRFC3339 appends t in UTC, with the fraction that it needs.
func (t Time) AppendRFC3339(dst []byte) []byte { return t.UTC().AppendFormat(dst, time.RFC3339Nano) }

// String gives t as rows show it, or "none".
func (t Time) String() string {
	if t == NoTime {
		return "none"
	}
	return string(t.AppendRFC3339(nil))
}

// TimeSource says where a reading's event time came from.
type TimeSource uint8

// The sources of event time. Their numbers are stored on disk.
const (
	FromArrival TimeSource = iota
	FromDevice
	FromUptime
	FromOffset
	FromFallback
)

// String gives the value of a row's time_source.
func (s TimeSource) String() string {
	names := [...]string{"arrival", "device", "uptime", "offset", "fallback"}
	if int(s) < len(names) {
		return names[s]
	}
	return "unknown"
}
