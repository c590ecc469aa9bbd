package syntax

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is how deep JSON may nest.
const MaxDepth = 32

// JSON parses an object, an array of objects, or several of them in a row. Nested names are
// joined with dots. Beyond the standard it takes bare nan and inf, and a comma before a closing bracket.
type JSON struct {
	// Records is the path of the array that holds a batch, if there is one.
	Records string
	// Gateway is this gateway's name. Its own rows are left out, so that it cannot feed on them.
	Gateway string

	text  []byte
	at    int
	out   *Doc
	fault string
	// tooDeep says that the fault is the depth, so the brace at it is no new message.
	tooDeep bool

	path    []byte // the names that lead to the current value, each with its dot
	base    int    // where in path the current record's names start
	batch   Span   // the items of the current object's batch
	batched bool   // the current object has a batch
}

// Parse implements Parser.
func (p *JSON) Parse(in *Input, out *Doc) {
	p.text, p.at, p.out, p.fault, p.tooDeep = in.Payload, 0, out, "", false
	if p.peek() == '/' && hasPrefix(p.text[p.at:], "//") {
		_, p.text, _ = bytes.Cut(p.text, []byte("\n"))
		p.at = 0
	}
	for p.peek(); p.at < len(p.text) && p.fault == ""; p.peek() {
		start, items, records := p.at, len(out.Items), len(out.Records)
		p.top()
		if next := p.afterTear(start, records); next > 0 {
			out.Items, out.Records, out.open = out.Items[:items], out.Records[:records], items
			out.rejectf("%s was cut short, and shares its line with another message; check the device's power and its link", Excerpt(p.text[start:next]))
			p.at, p.fault = next, ""
		}
		p.take(',')
	}
	if p.fault != "" {
		out.Items, out.Records, out.open = out.Items[:0], out.Records[:0], 0
		out.rejectf("%s", p.fault)
	}
	p.text = nil
}

// afterTear gives where to read on if the object at start is torn, but has a neighbour that may be
// whole, and else 0. A brace where no value can stand starts the next message. If the tear was
// in a string, the brace has joined that string, and the next message's first quote has ended it.
func (p *JSON) afterTear(start, earlierRecords int) int {
	switch {
	case p.fault == "" || p.tooDeep || p.text[start] != '{':
		return 0
	case p.at == len(p.text) && earlierRecords > 0:
		return p.at
	case hasPrefix(p.text[p.at:], `{"`):
		return p.at
	case p.at-2 > start && hasPrefix(p.text[p.at-2:], `{"`):
		return p.at - 2
	}
	return 0
}

func (p *JSON) top() {
	switch {
	case p.peek() == '{':
		p.message(1)
	case p.take('['):
		for first := true; p.more(']', first); first = false {
			if p.peek() != '{' {
				p.expected("an object in the batch")
				return
			}
			p.message(2)
		}
	case len(p.out.Records) > 0:
		p.expected("the end of the message")
	default:
		p.fault = fmt.Sprintf("%s is not a JSON object; if the device prints such lines, set `format` to text, csv or value", Excerpt(p.text))
	}
}

// message reads one outermost object as a record, or as the surroundings of a batch.
func (p *JSON) message(depth int) {
	out := p.out
	firstItem, firstRecord := len(out.Items), len(out.Records)
	p.path, p.base, p.batched = p.path[:0], 0, false
	p.object(depth)
	switch {
	case p.isOwnRow(out.Items[firstItem:]):
		out.Items, out.Records = out.Items[:firstItem], out.Records[:firstRecord]
	case !p.batched:
		out.commit()
	default:
		for i := firstRecord; i < len(out.Records); i++ {
			out.Records[i].Inherited = [2]Span{{firstItem, p.batch.Start}, {p.batch.End, len(out.Items)}}
		}
	}
	out.open = len(out.Items)
}

func (p *JSON) isOwnRow(items []Item) bool {
	return len(items) > 3 && string(items[1].Name) == "gateway" && string(items[1].Text) == p.Gateway &&
		string(items[0].Name) == "id" && string(items[2].Name) == "stream"
}

func (p *JSON) object(depth int) {
	p.at++
	for first := true; p.more('}', first); first = false {
		if p.peek() != '"' {
			p.expected("a name in double quotes")
			return
		}
		key := p.quoted()
		if !p.take(':') {
			p.expected("a colon")
			return
		}
		p.value(key, depth)
	}
}

func (p *JSON) array(depth int) {
	p.at++
	for i := 0; p.more(']', i == 0); i++ {
		p.value(p.out.own(strconv.AppendInt(p.out.arena, int64(i), 10)), depth)
	}
}

func (p *JSON) value(key []byte, depth int) {
	switch c := p.peek(); c {
	case '"':
		text := p.quoted()
		p.out.add(Item{Name: p.name(key), Text: text})
	case '{', '[':
		outside := len(p.path)
		p.path = append(p.path, key...)
		if !p.batched && p.Records != "" && string(p.path) == p.Records {
			p.records(depth)
		} else {
			p.path = append(p.path, '.')
			p.container(depth)
		}
		p.path = p.path[:outside]
	default:
		p.bare(key)
	}
}

// container reads the object or array that is a value at depth.
func (p *JSON) container(depth int) {
	switch {
	case depth >= MaxDepth:
		p.tooDeep = true
		p.fault = fmt.Sprintf("the JSON nests more than %d deep; have the device send a flatter message", MaxDepth)
	case p.text[p.at] == '{':
		p.object(depth + 1)
	default:
		p.array(depth + 1)
	}
}

// records reads the batch. A lone object is a batch of one.
func (p *JSON) records(depth int) {
	p.batched, p.base = true, len(p.path)
	p.batch.Start, p.out.open = len(p.out.Items), len(p.out.Items)
	if p.take('[') {
		for first := true; p.more(']', first); first = false {
			p.element(depth + 1)
		}
	} else {
		p.element(depth)
	}
	p.batch.End, p.base = len(p.out.Items), 0
}

func (p *JSON) element(depth int) {
	if c := p.peek(); c == '{' || c == '[' {
		p.container(depth)
	} else {
		p.value(p.out.keepString(bareName), depth)
	}
	p.out.commit()
}

// name gives the whole name of a key. One that is too long is cut, but stays too long.
func (p *JSON) name(key []byte) []byte {
	prefix := p.path[p.base:]
	if len(prefix) == 0 {
		return key
	}
	return p.out.own(append(append(p.out.arena, prefix[:min(len(prefix), 2*MaxName+1)]...), key...))
}

// bare reads a value without quotes.
func (p *JSON) bare(key []byte) {
	rest := p.text[p.at:]
	n, length := scanNumber(rest)
	kind, n := finite(n)
	if length == 0 {
		for length < len(rest) && (isLetter(rest[length]) || rest[length] == '-' || rest[length] == '+') {
			length++
		}
		if kind, n = keyword(rest[:length]); kind == Text || length == 0 {
			p.expected("a value")
			return
		}
	}
	p.at += length
	if kind == NoValue {
		length = 0
	}
	p.out.add(Item{Name: p.name(key), Text: rest[:length], Number: n, Kind: kind})
}

// quoted reads a string. The result is part of the payload unless the string has escapes.
func (p *JSON) quoted() []byte {
	rest := p.text[p.at+1:]
	for i, c := range rest {
		if c == '"' {
			p.at += i + 2
			return rest[:i]
		}
		if c == '\\' {
			break
		}
	}
	return p.unescape()
}

func (p *JSON) unescape() []byte {
	text := p.out.arena
	for p.at++; p.at < len(p.text); p.at++ {
		switch c := p.text[p.at]; c {
		case '"':
			p.at++
			return p.out.own(text)
		case '\\':
			r, length := scanEscape(p.text[p.at:])
			if length == 0 {
				p.expected(`an escape such as \\ or \n`)
				return nil
			}
			text = utf8.AppendRune(text, r)
			p.at += length - 1
		default:
			text = append(text, c)
		}
	}
	p.expected("a closing quote")
	return nil
}

// scanEscape reads the escape that text starts with, and gives its length, or 0 if it is wrong.
func scanEscape(text []byte) (r rune, length int) {
	if len(text) < 2 {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(`"\/bfnrt`), text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	const unit = len(`\u0000`)
	r, ok := scanCodeUnit(text)
	if !ok {
		return 0, 0
	}
	if low, ok := scanCodeUnit(text[unit:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
		return utf16.DecodeRune(r, low), 2 * unit
	}
	return r, unit
}

func scanCodeUnit(text []byte) (rune, bool) {
	if len(text) < len(`\u0000`) || !hasPrefix(text, `\u`) {
		return 0, false
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(unit), err == nil
}

// more reports whether the open container has another member, and steps over its comma or its end.
func (p *JSON) more(closer byte, first bool) bool {
	if p.fault != "" {
		return false
	}
	if first || p.take(',') {
		return !p.take(closer)
	}
	if !p.take(closer) {
		p.expected("a comma or " + string(closer))
	}
	return false
}

// peek skips white space and gives the next byte, or 0 at the end.
func (p *JSON) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' || c != ' ' && c != '\t' && c != '\n' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *JSON) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *JSON) expected(what string) {
	switch {
	case p.fault != "":
	case p.at >= len(p.text):
		p.fault = fmt.Sprintf("the JSON ends where %s should be; the message was cut short", what)
	default:
		p.fault = fmt.Sprintf("the JSON has %s at byte %d, where %s should be; check what the device sends", Excerpt(p.text[p.at:]), p.at+1, what)
	}
}
