package syntax

import (
	"bytes"
	"math"
	"strconv"
)

// Coerce gives the kind that a Raw item has: Number, NoValue or Text.
func Coerce(text []byte) (Kind, float64) {
	text = bytes.TrimSpace(text)
	if n, length := scanNumber(text); length == len(text) && length > 0 {
		return finite(n)
	}
	return keyword(text)
}

func finite(n float64) (Kind, float64) {
	if math.IsInf(n, 0) || math.IsNaN(n) {
		return NoValue, 0
	}
	return Number, n
}

// keyword reads the words that stand for a switch or for no value, in any letter case.
func keyword(text []byte) (Kind, float64) {
	var lower [len("-infinity")]byte
	if len(text) > len(lower) {
		return Text, 0
	}
	for i, c := range text {
		if isLetter(c) {
			c |= 0x20
		}
		lower[i] = c
	}
	switch string(lower[:len(text)]) {
	case "true", "on":
		return Number, 1
	case "false", "off":
		return Number, 0
	case "", "null", "nan", "-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "ovf", "-ovf", "na", "n/a",
		"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!":
		return NoValue, 0
	}
	return Text, 0
}

// exactPowers are the powers of ten that scanNumber can divide by without a second rounding.
var exactPowers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanNumber reads the decimal number that text starts with, and gives its length, or 0 if there
// is none. Unlike strconv it takes no hexadecimal, no underscores and no words.
func scanNumber(text []byte) (n float64, length int) {
	start, negative := scanSign(text)
	var mantissa uint64
	i, decimals := start, 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		mantissa = mantissa*10 + uint64(text[i]-'0')
	}
	digits := i - start
	if i < len(text) && text[i] == '.' {
		for i++; i < len(text) && isDigit(text[i]); i++ {
			mantissa = mantissa*10 + uint64(text[i]-'0')
			decimals++
		}
	}
	if digits += decimals; digits == 0 {
		return 0, 0
	}
	length = i + exponentLength(text[i:])
	if length == i && digits < len(exactPowers) {
		n = float64(int64(mantissa)) / exactPowers[decimals]
	} else {
		n, _ = strconv.ParseFloat(string(text[start:length]), 64) // out of range gives infinity
	}
	if negative && n != 0 {
		n = -n
	}
	return n, length
}

func scanSign(text []byte) (length int, negative bool) {
	const typographicMinus = "\u2212"
	switch {
	case len(text) == 0 || isDigit(text[0]):
		return 0, false
	case text[0] == '-' || text[0] == '+':
		return 1, text[0] == '-'
	case hasPrefix(text, typographicMinus):
		return len(typographicMinus), true
	}
	return 0, false
}

func exponentLength(text []byte) int {
	if len(text) < 2 || text[0]|0x20 != 'e' {
		return 0
	}
	start := 1
	if text[1] == '-' || text[1] == '+' {
		start++
	}
	if digits := countDigits(text[start:]); digits > 0 {
		return start + digits
	}
	return 0
}

func countDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

// ParseNumber reads text that is one finite decimal number and nothing else.
func ParseNumber(text []byte) (float64, bool) {
	n, length := scanNumber(text)
	return n, length == len(text) && length > 0 && !math.IsInf(n, 0)
}

// isUnit reports whether a word that follows a number is plainly its unit.
func isUnit(word []byte) bool {
	if len(word) == 0 {
		return false
	}
	if word[0] == '%' || word[0] == '*' || hasPrefix(word, "°") || hasPrefix(word, "º") || hasPrefix(word, "µ") || hasPrefix(word, "μ") {
		return true
	}
	switch string(word) {
	case "C", "F", "K", "℃", "℉", "degC", "degF", "deg", "degrees", "Celsius", "Fahrenheit", "RH", "percent",
		"V", "mV", "kV", "volts", "A", "mA", "uA", "W", "mW", "kW", "VA", "var", "Wh", "kWh", "Ah", "mAh", "Hz", "kHz", "MHz", "Ω", "ohm", "Ohm", "KOhms",
		"Pa", "hPa", "kPa", "bar", "mbar", "mb", "psi", "inHg", "mmHg", "atm",
		"m", "km", "cm", "mm", "in", "ft", "meters", "m/s", "m/s2", "m/s^2", "m/s²", "km/h", "mph", "kn", "rpm", "RPM", "rad", "rad/s", "uT",
		"s", "ms", "us", "sec", "min", "h", "g", "kg", "mg", "lbs", "L", "l", "mL", "ml", "L/min", "l/min", "m3", "m³",
		"ppm", "PPM", "ppb", "ug/m3", "mg/m3", "lx", "lux", "Lux", "dB", "dBm", "dBA", "bpm", "BPM":
		return true
	}
	return false
}
