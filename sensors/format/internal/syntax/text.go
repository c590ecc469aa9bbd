package syntax

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// A line is prose if a label, or what follows the last value, has more words than these.
const (
	maxLabelWords    = 8
	maxTrailingWords = 2
)

// Printed parses the format "text": what a sketch prints, as labelled values or as bare numbers.
type Printed struct {
	// Decimal is the decimal mark, or 0 if the user has not said.
	Decimal byte
}

// Parse implements Parser.
func (p Printed) Parse(in *Input, out *Doc) {
	out.FirstWins = true
	for line := range lines(in.Payload) {
		line = cutMonitorTime(line)
		read := p.bareNumbers
		if bytes.ContainsAny(line, ":=") {
			read = p.labelled
		}
		switch {
		case isNoise(line):
			out.rejectf(noiseFault)
		case read(line, out):
			out.commit()
		case bytes.HasPrefix(bytes.TrimSpace(line), []byte(`{"`)):
			out.rejectf("%s looks like JSON; if the device prints such lines, set `format: json`", Excerpt(line))
		default:
			out.rejectf("%s is prose, not readings; print values as `label: number`, or as bare numbers", Excerpt(line))
		}
	}
}

// cutMonitorTime removes the "12:00:01.123 -> " that Arduino's serial monitor puts before a line.
func cutMonitorTime(line []byte) []byte {
	const clock = len("12:00:01.123")
	if len(line) > clock && line[2] == ':' && line[5] == ':' && hasPrefix(line[clock:], " -> ") {
		return line[clock+len(" -> "):]
	}
	return line
}

// bareNumbers reads a line such as "1.5 2.5", "1,2,3" or "1,5;2,5".
func (p Printed) bareNumbers(line []byte, out *Doc) bool {
	commas := p.Decimal == ',' || p.Decimal == 0 && hasDecimalCommas(line)
	for rest := skipGap(line); len(rest) > 0; rest = skipGap(rest) {
		word, after := cutWord(rest)
		item := scalar(word)
		if commas {
			item, after = p.value(rest)
		}
		switch {
		case item.Kind != Text:
			out.add(item)
		case !isUnit(word) || len(out.Items) == out.open:
			return false
		}
		rest = after
	}
	items := out.Items[out.open:]
	for i := range items {
		name := append(out.arena, bareName...)
		if len(items) > 1 {
			name = strconv.AppendInt(name, int64(i+1), 10)
		}
		items[i].Name = out.own(name)
	}
	return len(items) > 0
}

// hasDecimalCommas reports whether something other than commas separates a line's numbers.
func hasDecimalCommas(line []byte) bool {
	words := 0
	for word := range bytes.FieldsFuncSeq(line, func(r rune) bool { return r != ',' && r < utf8.RuneSelf && isGap(byte(r)) }) {
		if words++; bytes.Count(word, []byte(",")) > 1 || bytes.ContainsRune(word, '.') || word[len(word)-1] == ',' {
			return false
		}
	}
	return words > 1
}

// labelled reads a line such as "t:21.5,h:40" or "Humidity: 45 %  Heat index: 22.6°C".
func (p Printed) labelled(line []byte, out *Doc) bool {
	rest := bytes.TrimLeft(line, ">-*#| \t")
	hasValue, wantsUnit := false, false
	for {
		colon := bytes.IndexAny(rest, ":=")
		if colon < 0 {
			return hasValue && countWords(skipUnits(rest, wantsUnit)) <= maxTrailingWords
		}
		label := bytes.TrimSpace(rest[:colon])
		if len(out.Items) > out.open {
			label = nextLabel(bytes.TrimRightFunc(rest[:colon], unicode.IsSpace), wantsUnit)
		}
		if !isLabel(label) {
			return false
		}
		var item Item
		item, rest = p.labelledValue(rest[colon+1:])
		item.Name = out.own(appendLabel(out.arena, label))
		out.add(item)
		hasValue = hasValue || item.Kind != Text && len(item.Text) > 0
		wantsUnit = item.Kind != Text && len(item.Text) > 0 && (item.Kind == NoValue || isDigit(item.Text[len(item.Text)-1]))
	}
}

// nextLabel finds the label at the end of what stands between a value and the next colon.
func nextLabel(between []byte, wantsUnit bool) []byte {
	start := bytes.LastIndexAny(between, ",;|\t") + 1
	if wide := bytes.LastIndex(between, []byte("  ")); wide >= start {
		start = wide + 2
	}
	if label := skipUnits(between[start:], wantsUnit && start == 0); len(label) > 0 {
		return label
	}
	return between[bytes.LastIndexAny(between, " ,;|\t")+1:] // a label that looks like a unit, as in "t=1 h=2"
}

// skipUnits steps over a value's unit, and over further numbers and their units.
func skipUnits(text []byte, wantsUnit bool) []byte {
	for text = skipGap(text); len(text) > 0; {
		word, rest := cutWord(text)
		isNumber := numeralLength(bytes.TrimPrefix(word, []byte("("))) > 0
		if !isNumber && len(bytes.Trim(word, "-/")) > 0 && (!wantsUnit || !isUnit(bytes.Trim(word, "()[]"))) {
			break
		}
		halfUnit := hasPrefix(word, "deg") || string(word) == "°" // as in "deg C"
		text, wantsUnit = skipGap(rest), halfUnit || isNumber && isDigit(word[len(word)-1])
	}
	return text
}

func isLabel(label []byte) bool {
	return bytes.ContainsFunc(label, unicode.IsLetter) && !bytes.ContainsAny(label, `,;!?"{}`) && countWords(label) <= maxLabelWords
}

func appendLabel(dst, label []byte) []byte {
	start := len(dst)
	for word := range bytes.FieldsSeq(label) {
		if len(dst) > start {
			dst = append(dst, '_')
		}
		dst = append(dst, word...)
	}
	return dst
}

// labelledValue reads what follows a colon.
func (p Printed) labelledValue(afterColon []byte) (item Item, rest []byte) {
	text := bytes.TrimLeftFunc(afterColon, unicode.IsSpace)
	if hasPrefix(text, `"`) {
		if quoted, after, closed := bytes.Cut(text[1:], []byte(`"`)); closed {
			kind, n := Coerce(quoted)
			return Item{Text: quoted, Kind: kind, Number: n}, after
		}
	}
	item, rest = p.value(text)
	if item.Kind != Text {
		return item, rest
	}
	if len(text) < len(afterColon) && isLetter(text[0]) && bytes.ContainsAny(item.Text, ":=") && bytes.Count(item.Text, []byte(":")) < 2 {
		return Item{Kind: NoValue}, afterColon // the next label, as in "t: h:40"
	}
	if clock, after := cutWord(bytes.TrimPrefix(rest, []byte(" "))); isDigit(text[0]) && isClock(clock) {
		item.Text, rest = text[:len(text)-len(after)], after // a date and its time
	}
	return item, rest
}

func isClock(word []byte) bool {
	hours := countDigits(word)
	return hours > 0 && hasPrefix(word[hours:], ":") && countDigits(word[hours+1:]) == 2
}

// value reads the word that text starts with, or the number, which may hold commas.
func (p Printed) value(text []byte) (item Item, rest []byte) {
	word, rest := cutWord(text)
	numeral := text[:numeralLength(text)]
	unit, afterUnit := cutWord(text[len(numeral):])
	if _, plain := ParseNumber(numeral); plain && p.Decimal != ',' || len(numeral) == 0 || !isSuffix(unit) {
		return scalar(word), rest
	}
	kind, n := habitsOf(p.Decimal).read(numeral)
	if kind == Text || p.Decimal == '.' && !spell(numeral, '.').valid {
		return scalar(word), rest // a list, of which the first counts
	}
	if p.Decimal == 0 && len(numeral) > len(word) && mayBeList(numeral, text[len(numeral):]) {
		kind = Ambiguous
	}
	return Item{Text: text[:len(numeral)+len(unit)], Kind: kind, Number: n}, afterUnit
}

// mayBeList reports whether a numeral's commas could as well separate numbers, as in "1,234.5"
// and in "x:1,2,y:3".
func mayBeList(numeral, after []byte) bool {
	return shownBy(numeral)&groupsThousands != 0 || len(after) > 1 && after[0] == ',' && after[1] != ' '
}

// scalar reads one word, and drops a unit that is joined to it.
func scalar(word []byte) Item {
	item := Item{Text: word}
	if n, length := scanNumber(word); length > 0 && isSuffix(word[length:]) && !hasPrefix(word, "0x") {
		item.Kind, item.Number = finite(n)
	} else if item.Kind, item.Number = keyword(word); item.Kind == Text && len(word) > 3 && isUnit(word[3:]) {
		item.Kind, item.Number = keyword(word[:3]) // nan%
	}
	return item
}

// isSuffix reports whether what is joined to a number can be its unit. With digits or colons in
// it, the whole is rather a date, an address or an id.
func isSuffix(text []byte) bool {
	if len(text) == 0 || isUnit(text) && !bytes.ContainsAny(text, ":=") {
		return true
	}
	return (isLetter(text[0]) || text[0] >= utf8.RuneSelf) && !bytes.ContainsAny(text, "0123456789:=")
}

func isGap(c byte) bool { return c == ' ' || c == '\t' || c == ',' || c == ';' || c == '|' }

func skipGap(text []byte) []byte {
	return bytes.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r < utf8.RuneSelf && isGap(byte(r)) })
}

func cutWord(text []byte) (word, rest []byte) {
	for i, c := range text {
		if isGap(c) || hasPrefix(text[i:], "\u00a0") {
			return text[:i], text[i:]
		}
	}
	return text, nil
}

func countWords(text []byte) (words int) {
	for range bytes.FieldsSeq(text) {
		words++
	}
	return words
}
