package timestamp

import (
	"errors"
	"fmt"
	"strings"
)

// layout is a checked strftime layout, without shorthands or padding flags.
type layout string

const directives = "YymdjbaHMSfpzZ%"

func parseLayout(text string) (layout, error) {
	var plain, seen string
	for {
		before, after, found := strings.Cut(text, "%")
		if plain += before; !found {
			break
		}
		if after = strings.TrimLeft(after, "-_0:"); after == "" {
			return "", errors.New("the layout ends in a lone %; write %% for a percent sign")
		}
		if long := expand(after[0]); long != "" {
			seen, text = seen+after[:1], long+after[1:]
			continue
		}
		if after[0] == 's' {
			return "", errors.New("for seconds since 1970 (%s), write `format: unix`")
		}
		if !strings.Contains(directives, after[:1]) {
			return "", fmt.Errorf("%%%.1s is not supported; use %%Y %%y %%m %%b %%d %%j %%a %%H %%I %%p %%M %%S %%f %%z %%Z %%F %%T", after)
		}
		plain, seen, text = plain+"%"+after[:1], seen+after[:1], after[1:]
	}
	has := func(letters string) bool { return strings.ContainsAny(seen, letters) }
	switch hasDay := has("j") || has("mb") && has("d"); {
	case !has("Yy") || !hasDay:
		return "", errors.New("the layout needs a year, a month and a day, as in '%d.%m.%Y %H:%M' (%m is the month, %M the minute)")
	case has("Il") && !has("p"):
		return "", errors.New("%I counts 12 hours, so the layout needs %p for AM or PM; for 24 hours use %H")
	}
	return layout(strings.TrimSpace(plain)), nil
}

// expand gives what a shorthand or synonym stands for.
func expand(directive byte) string {
	switch directive {
	case 'F':
		return "%Y-%m-%d"
	case 'D':
		return "%m/%d/%y"
	case 'T':
		return "%H:%M:%S"
	case 'R':
		return "%H:%M"
	case 'r':
		return "%I:%M:%S %p"
	case 'e':
		return " %d"
	case 'k', 'l':
		return " %H"
	case 'I':
		return "%H"
	case 'B', 'h':
		return "%b"
	case 'A':
		return "%a"
	case 'L', 'N':
		return "%f"
	case 'P':
		return "%p"
	case 'n', 't':
		return " "
	}
	return ""
}

// scan reads a stamp. A space in the layout stands for any run of spaces, and numbers need no padding.
func (l layout) scan(stamp []byte) (c civil, f fault) {
	in := scanner{rest: stamp}
	for i := 0; i < len(l) && !in.failed; i++ {
		switch l[i] {
		case ' ':
			in.spaces()
		case '%':
			i++
			c.scanDirective(&in, l[i], l[i+1:])
		default:
			in.require(in.oneOf(string(l[i:i+1])) != 0)
		}
	}
	if !in.done() {
		return c, unreadable
	}
	return c, sound
}

func (c *civil) scanDirective(in *scanner, directive byte, rest layout) {
	switch directive {
	case 'Y':
		c.year = in.number(4, 4)
	case 'y':
		c.year = 1969 + (in.number(2, 2)+31)%100 // 1969 to 2068, as in POSIX
	case 'm':
		c.month = in.number(1, 2)
	case 'b':
		c.month = in.name(monthNames)
		in.require(c.month != 0)
	case 'd':
		c.day = in.number(1, 2)
	case 'j':
		c.yearDay = in.number(1, 3)
	case 'a':
		in.require(in.name(dayNames) != 0)
	case 'H':
		c.hour = in.number(1, 2)
	case 'M':
		c.minute = in.number(1, 2)
	case 'S':
		if rest == "" || rest[0] != '.' && rest[0] != ',' {
			c.scanSeconds(in)
		} else {
			c.second = in.number(1, 2)
		}
	case 'f':
		c.nanos = in.fraction()
	case 'p':
		c.scanHalf(in)
		in.require(c.half != 0)
	case 'z', 'Z':
		if c.hasOffset { // a name after an offset
			in.letters()
			return
		}
		c.scanZone(in)
		in.require(c.hasOffset || len(c.abbreviation) > 0)
	case '%':
		in.require(in.oneOf("%") != 0)
	}
}
