package calendar

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"tidegate/internal/base/setting"
)

const (
	day  = 24 * time.Hour
	week = 7 * day
	// longestMonth stands for a month where an upper bound will do.
	longestMonth = 31 * day
	mostMonths   = 120
	mostWeeks    = 521
)

// Length is a window's `size` or `every`: a duration, or a number of months.
type Length struct {
	Duration time.Duration
	Months   int
	// Weeks says that it was written in weeks, which start on Mondays. 7d starts on Thursdays, as 1970 did.
	Weeks bool
}

// ParseLength reads a duration above zero, or a length such as 1w, 3mo or 1y.
func ParseLength(text string) (Length, error) {
	digits := strings.TrimRight(text, "wmoy ")
	count, err := strconv.Atoi(digits)
	unit := strings.TrimSpace(text[len(digits):])
	if unit != "w" && unit != "mo" && unit != "y" {
		d, err := setting.ParseDuration(text)
		if err == nil && d == 0 {
			err = fmt.Errorf("this must be more than zero; write for example 1m")
		}
		return Length{Duration: d}, err
	}
	switch {
	case err != nil || count < 1:
		return Length{}, fmt.Errorf("%q needs a whole number above zero; write for example 1w, 3mo or 1y", text)
	case unit == "w" && count <= mostWeeks:
		return Length{Duration: time.Duration(count) * week, Weeks: true}, nil
	case unit == "mo" && count <= mostMonths:
		return Length{Months: count}, nil
	case unit == "y" && count <= mostMonths/12:
		return Length{Months: 12 * count}, nil
	}
	return Length{}, fmt.Errorf("%q is more than ten years; write a shorter length", text)
}

// Longest gives the length as a duration, with months at their longest.
func (l Length) Longest() time.Duration { return l.Duration + time.Duration(l.Months)*longestMonth }

func (l Length) String() string {
	switch {
	case l.Weeks:
		return fmt.Sprintf("%dw", l.Duration/week)
	case l.Months == 0:
		return setting.FormatDuration(l.Duration)
	case l.Months%12 == 0:
		return fmt.Sprintf("%dy", l.Months/12)
	}
	return fmt.Sprintf("%dmo", l.Months)
}
