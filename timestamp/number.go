package timestamp

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"tidegate/record"
)

// unit is what a number counts.
type unit uint8

const (
	bySize unit = iota
	seconds
	milliseconds
	microseconds
	nanoseconds
)

func parseUnit(text string) (unit, error) {
	switch text {
	case "s":
		return seconds, nil
	case "ms":
		return milliseconds, nil
	case "us", "µs", "μs":
		return microseconds, nil
	case "ns":
		return nanoseconds, nil
	}
	return 0, fmt.Errorf("unknown unit %q; use one of: s, ms, us, ns", text)
}

func (u unit) String() string { return [...]string{"auto", "s", "ms", "µs", "ns"}[u] }

// zeros gives the power of ten that turns the unit into nanoseconds.
func (u unit) zeros() int { return 3 * int(nanoseconds-u) }

func (u unit) duration() time.Duration {
	return [...]time.Duration{0, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[u]
}

// decimal is a number as its digits, because a float64 holds an epoch time only to 200 ns.
type decimal struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

// parseDecimal reads all of text as a number, with a decimal point or comma and an exponent.
func parseDecimal(text []byte) (d decimal, ok bool) {
	in := scanner{rest: text}
	d.negative = in.oneOf("+-") == '-'
	d.whole = in.digits()
	if in.oneOf(".,") != 0 {
		d.fraction = in.digits()
	}
	if in.oneOf("eE") != 0 {
		sign := in.oneOf("+-")
		if d.exponent = in.number(1, 3); sign == '-' {
			d.exponent = -d.exponent
		}
	}
	return d, in.done() && len(d.whole)+len(d.fraction) > 0
}

// digit gives the i'th digit, counting on past the point and then through endless zeros.
func (d *decimal) digit(i int) int64 {
	if i < len(d.whole) {
		return int64(d.whole[i] - '0')
	}
	if i -= len(d.whole); i < len(d.fraction) {
		return int64(d.fraction[i] - '0')
	}
	return 0
}

// scaled gives the whole part of d × 10^zeros, or false if that overflows.
func (d *decimal) scaled(zeros int) (n int64, ok bool) {
	for i := range len(d.whole) + d.exponent + zeros {
		digit := d.digit(i)
		if n >= math.MaxInt64/10 && (n > math.MaxInt64/10 || digit >= math.MaxInt64%10) {
			return 0, false
		}
		n = n*10 + digit
	}
	if d.negative {
		return -n, true
	}
	return n, true
}

// nanos gives d in nanoseconds.
func (d *decimal) nanos(u unit) (n int64, ok bool) {
	if u == bySize {
		whole, _ := d.scaled(0)
		u = unitOf(max(whole, -whole))
	}
	return d.scaled(u.zeros())
}

// unitOf tells an epoch time's unit by its size. Every time from 1973 to 2262 has just one reading.
func unitOf(size int64) unit {
	u := seconds
	for limit := int64(1e11); u < nanoseconds && size >= limit; limit *= 1000 {
		u++
	}
	return u
}

// plainEpoch is a short cut for the commonest stamp: digits alone, above zero and in range.
func plainEpoch(stamp []byte, u unit) (record.Time, bool) {
	const safeDigits = 18
	var n int64
	for i, c := range stamp {
		if !isDigit(c) || i == safeDigits {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if u == bySize {
		u = unitOf(n)
	}
	overflow, nanos := bits.Mul64(uint64(n), uint64(u.duration()))
	return record.Time(nanos), n > 0 && overflow == 0 && nanos < math.MaxInt64
}

// is reports whether d is exactly the whole number n, which must be small.
func (d *decimal) is(n int64) bool {
	billionths, ok := d.scaled(9)
	return ok && billionths == n*1e9
}
