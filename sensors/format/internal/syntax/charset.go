package syntax

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// windows1252 is the characters 0x80 to 0x9F, where Windows differs from Latin-1.
var windows1252 = [32]rune{
	'€', 0x81, '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', 0x8d, 'Ž', 0x8f,
	0x90, '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', 0x9d, 'ž', 'Ÿ',
}

// UTF8 gives a payload as UTF-8, without a byte-order mark or the NULs that C strings leave at
// its end. A payload that is not valid UTF-8 is taken as Windows-1252, which includes Latin-1.
func (d *Doc) UTF8(payload []byte) []byte {
	payload = bytes.TrimPrefix(payload, []byte("\ufeff"))
	for len(payload) > 0 && payload[len(payload)-1] == 0 {
		payload = payload[:len(payload)-1]
	}
	if utf8.Valid(payload) {
		return payload
	}
	text := d.arena
	for i, c := range payload {
		r := rune(c)
		switch {
		case i == 0 && isGlitch(c):
			r = utf8.RuneError
		case c >= 0x80 && c < 0xa0:
			r = windows1252[c-0x80]
		}
		text = utf8.AppendRune(text, r)
	}
	return d.own(text)
}

// isGlitch reports whether c is what a UART makes of one stray pulse: low bits, then high ones.
// Two such bytes are left out, because as Latin-1 they start real words (ü, ø).
func isGlitch(c byte) bool {
	return slices.Contains([]byte{0x80, 0xc0, 0xe0, 0xf0, 0xfe, 0xff}, c)
}

const noiseFault = "the line holds bytes that are not text; a board prints those as it boots, but if they go on, check `baud` and `format`"

// isNoise reports whether a line holds what no device means to print.
func isNoise(line []byte) bool {
	for _, c := range line {
		if c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0x7f {
			return true
		}
	}
	return hasPrefix(line, string(utf8.RuneError))
}
