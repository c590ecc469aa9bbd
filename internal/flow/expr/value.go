package expr

import (
	"math"
	"strconv"
	"strings"

	"tidegate/internal/flow/graph"
	"tidegate/record"
)

type kind uint8

const (
	isAbsent kind = iota
	isNumber
	isText
	isList
)

// value is what an expression gives. Its number is NaN unless it is one, so arithmetic on anything
// else comes out as no value without a test. Its text and list count only if its kind says so.
type value struct {
	kind   kind
	number float64
	text   string
	list   []graph.Value
}

var nan = math.NaN()

func absent() value { return value{number: nan} }

func numberValue(n float64) value {
	var v value
	v.setNumber(finite(n))
	return v
}

// setNumber takes a finite number or NaN, and turns -0 into 0. Most values are numbers, and to copy
// a whole value for each would cost more than the arithmetic.
func (v *value) setNumber(n float64) {
	if v.kind, v.number = isNumber, n+0; math.IsNaN(n) {
		v.kind = isAbsent
	}
}

func textValue(text string) value { return value{kind: isText, number: nan, text: text} }

func listValue(items []graph.Value) value { return value{kind: isList, number: nan, list: items} }

func fieldValue(f *record.Field) value {
	if f.IsText() {
		return textValue(f.Text)
	}
	return numberValue(f.Number)
}

// textMark is the number of a text in a list. A field cannot be an empty text, so without it the
// first item of ["", "off"] would read as a number.
var textMark = math.Inf(1)

func itemValue(item *graph.Value) value {
	switch {
	case item.IsList:
		return listValue(item.List)
	case item.Field.Number == textMark:
		return textValue(item.Field.Text)
	}
	return fieldValue(&item.Field)
}

// field gives the value as a field, which can be neither a list nor an empty text.
func (v *value) field(name string) (record.Field, bool) {
	if v.kind == isNumber {
		return record.Field{Name: name, Number: v.number}, true
	}
	return record.Field{Name: name, Text: v.text}, v.kind == isText && v.text != ""
}

func (v value) item() graph.Value {
	switch v.kind {
	case isList:
		return graph.Value{List: v.list, IsList: true}
	case isText:
		return graph.Value{Field: record.Field{Number: textMark, Text: v.text}}
	}
	return graph.Value{Field: record.Field{Number: v.number}}
}

// finite turns an infinity into NaN.
func finite(n float64) float64 {
	if n > math.MaxFloat64 || n < -math.MaxFloat64 {
		return nan
	}
	return n
}

func boolean(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// compare gives 1, 0 or NaN.
func compare(op operator, a, b value) float64 {
	x, y := a.number, b.number
	switch {
	case a.kind == isNumber && b.kind == isNumber:
	case a.kind == isText && b.kind == isText:
		x, y = float64(strings.Compare(a.text, b.text)), 0
	case a.kind == isText && b.kind == isNumber:
		x = readText(a.text)
	case a.kind == isNumber && b.kind == isText:
		y = readText(b.text)
	default:
		return nan
	}
	switch {
	case op == opEqual:
		return boolean(x == y)
	case op == opUnequal:
		return boolean(x != y)
	case math.IsNaN(x) || math.IsNaN(y):
		return nan
	case op == opLess:
		return boolean(x < y)
	case op == opAtMost:
		return boolean(x <= y)
	case op == opGreater:
		return boolean(x > y)
	}
	return boolean(x >= y)
}

// readText gives the number that a message's text would have become, or NaN.
func readText(text string) float64 {
	text = strings.TrimSpace(text)
	switch {
	case strings.EqualFold(text, "on"), strings.EqualFold(text, "true"):
		return 1
	case strings.EqualFold(text, "off"), strings.EqualFold(text, "false"):
		return 0
	}
	sign := 1.0
	for _, minus := range [...]string{"-", "\u2212"} {
		if rest, found := strings.CutPrefix(text, minus); found && sign > 0 {
			text, sign = rest, -1
		}
	}
	if sign > 0 {
		text = strings.TrimPrefix(text, "+")
	}
	if text == "" || decimalLength(text) < len(text) { // ParseFloat would allocate its error
		return nan
	}
	n, _ := strconv.ParseFloat(text, 64)
	return finite(sign * n)
}

// decimalLength gives the length of the unsigned decimal number that text starts with, or 0.
func decimalLength(text string) int {
	digitsFrom := func(i int) int {
		for i < len(text) && '0' <= text[i] && text[i] <= '9' {
			i++
		}
		return i
	}
	end := digitsFrom(0)
	if end < len(text) && text[end] == '.' {
		if end = digitsFrom(end + 1); end == 1 {
			return 0
		}
	}
	if end == 0 || end+1 >= len(text) || text[end]|0x20 != 'e' {
		return end
	}
	exponent := end + 1
	if text[exponent] == '-' || text[exponent] == '+' {
		exponent++
	}
	if after := digitsFrom(exponent); after > exponent {
		return after
	}
	return end
}
