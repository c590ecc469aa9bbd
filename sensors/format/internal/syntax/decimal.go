package syntax

import "bytes"

// numeralLength gives the length of the run of digits and marks that text starts with, with its
// sign and exponent. A mark counts only before a digit.
func numeralLength(text []byte) int {
	end, _ := scanSign(text)
	if countDigits(text[end:]) == 0 {
		return 0
	}
	for {
		end += countDigits(text[end:])
		mark := markLength(text[end:])
		if mark == 0 || countDigits(text[end+mark:]) == 0 {
			return end + exponentLength(text[end:])
		}
		end += mark
	}
}

// markLength gives the length of the decimal or thousands mark that text starts with, or 0.
func markLength(text []byte) int {
	for _, mark := range [...]string{".", ",", "'", "\u00a0", "\u202f"} {
		if hasPrefix(text, mark) {
			return len(mark)
		}
	}
	return 0
}

// spelling is a numeral as it reads under one decimal mark.
type spelling struct {
	number  float64
	valid   bool
	grouped bool // it has thousands marks
}

// spell reads a whole numeral in which decimal is the decimal mark. Any other mark must stand
// between groups of three digits.
func spell(numeral []byte, decimal byte) spelling {
	var buffer [48]byte
	if len(numeral) > len(buffer) {
		return spelling{}
	}
	sign, _ := scanSign(numeral)
	leading := countDigits(numeral[sign:])
	plain, rest := append(buffer[:0], numeral[:sign+leading]...), numeral[sign+leading:]
	var s spelling
	for mark := markLength(rest); mark > 0 && rest[0] != decimal; mark = markLength(rest) {
		if leading == 0 || leading > 3 || numeral[sign] == '0' || countDigits(rest[mark:]) != 3 {
			return spelling{}
		}
		plain, rest, s.grouped = append(plain, rest[mark:mark+3]...), rest[mark+3:], true
	}
	if len(rest) > 0 && rest[0] == decimal {
		plain, rest = append(plain, '.'), rest[1:]
	}
	s.number, s.valid = ParseNumber(append(plain, rest...))
	return s
}

// habits is what a source's numbers have shown of how it writes them. It settles the numerals,
// such as 1,234, that read differently under the two decimal marks.
type habits uint8

const (
	decimalPoints habits = 1 << iota
	decimalCommas
	groupsThousands
	// assumedPoints says that a numeral such as 1.234 has been read, with nothing to go by.
	assumedPoints
	allHabits = decimalPoints | decimalCommas | groupsThousands | assumedPoints
)

// habitsOf gives the habits of a source whose decimal mark the user has stated, if they have.
func habitsOf(decimal byte) habits {
	switch decimal {
	case '.':
		return decimalPoints | groupsThousands
	case ',':
		return decimalCommas | groupsThousands
	}
	return 0
}

// shownBy gives the habits that a numeral proves.
func shownBy(numeral []byte) habits {
	point, comma := spell(numeral, '.'), spell(numeral, ',')
	var shown habits
	switch {
	case point.valid == comma.valid:
		return 0
	case point.valid && bytes.IndexByte(numeral, '.') >= 0:
		shown = decimalPoints
	case comma.valid && bytes.IndexByte(numeral, ',') >= 0:
		shown = decimalCommas
	default:
		return 0 // 192.168.100.200 proves nothing
	}
	if point.grouped || comma.grouped {
		shown |= groupsThousands
	}
	return shown
}

// mayGroupByPoint reports whether a plain number's point could as well stand between thousands.
func mayGroupByPoint(number []byte) bool {
	const lastGroup = len(".234")
	return len(number) > lastGroup && number[len(number)-lastGroup] == '.' && spell(number, ',').valid
}

// read gives a numeral's kind and value.
func (h habits) read(numeral []byte) (Kind, float64) {
	point, comma := spell(numeral, '.'), spell(numeral, ',')
	hasComma := bytes.IndexByte(numeral, ',') >= 0
	switch {
	case !point.valid && !comma.valid:
		return Text, 0
	case !comma.valid, point == comma:
		return Number, point.number
	case !point.valid && !hasComma && h&decimalCommas == 0:
		return Text, 0
	case !point.valid, h == habitsOf(','), h == decimalCommas && hasComma:
		return Number, comma.number
	case h == habitsOf('.'), !hasComma && (h&decimalCommas == 0 || h&decimalPoints != 0):
		return Number, point.number
	}
	return Ambiguous, 0
}
