package framing

import (
	"bytes"

	"tidegate/record"
)

// NewJSON gives a framer of lines that keeps the lines of a pretty-printed message together.
func NewJSON(limit int) *Lines {
	l := NewCheckedLines(limit)
	l.joiner = &jsonJoiner{lines: l}
	return l
}

// nesting follows JSON's brackets and strings, and nothing else of its grammar.
type nesting struct {
	depth    int
	arrays   uint64 // a bit for each open bracket, innermost lowest: set for an array
	inString bool
	escaped  bool
	last     byte // the newest byte outside strings that is not white space
}

func (n *nesting) step(c byte) {
	switch {
	case n.escaped:
		n.escaped = false
	case n.inString:
		n.inString, n.escaped = c != '"', c == '\\'
	case c > ' ':
		n.last = c
		switch c {
		case '"':
			n.inString = true
		case '{':
			n.depth, n.arrays = n.depth+1, n.arrays<<1
		case '[':
			n.depth, n.arrays = n.depth+1, n.arrays<<1|1
		case '}', ']':
			n.depth, n.arrays = n.depth-1, n.arrays>>1
		}
	}
}

func (n *nesting) wantsValue() bool {
	return n.last == ':' || n.arrays&1 == 1 && (n.last == '[' || n.last == ',')
}

// jsonJoiner holds lines while brackets are open. A torn message leaves them open too, so a line
// that cannot continue the message ends it. The message that follows a tear may also happen to
// continue it; such a suspect is given back whole when the tear shows.
type jsonJoiner struct {
	lines *Lines

	nesting
	text   []byte // up to the limit
	length int
	first  int // the number of the first line
	indent int // of the first line

	suspect struct{ offset, line, depth int } // the newest value that starts as far left as the message
}

func (j *jsonJoiner) add(line []byte, number int, emit Emit) {
	content := bytes.TrimLeft(line, " \t")
	indent := len(line) - len(content)
	if content = bytes.TrimRight(content, " \t"); len(content) == 0 {
		return
	}
	opens := content[0] == '{' || content[0] == '['
	if opens && !j.wantsValue() {
		j.flush(emit)
	}
	switch {
	case j.length > 0 && opens && indent <= j.indent:
		j.suspect.offset, j.suspect.line, j.suspect.depth = j.length, number, j.depth
	case j.length > 0:
	case !opens || content[0] == '{' && content[len(content)-1] == '}':
		j.lines.pass(line, number, emit)
		return
	default:
		j.first, j.indent = number, indent
	}
	for _, c := range line {
		j.step(c)
	}
	if j.length += len(line) + 1; j.length-1 <= j.lines.limit || len(j.text) == 0 {
		j.text = append(append(j.text, line...), '\n')
	}
	if j.depth <= 0 || j.inString {
		j.suspect.offset = 0
		j.flush(emit)
	}
}

func (j *jsonJoiner) flush(emit Emit) {
	switch text, s := j.text, j.suspect; {
	case j.length == 0:
		return
	case j.length > len(text):
		j.lines.send(oversize(text, j.length-1), j.first, emit)
	case s.offset > 0 && s.depth == j.depth && (j.last == '}' || j.last == ']'):
		j.lines.send(record.Frame{Payload: text[:s.offset-1]}, j.first, emit)
		j.lines.send(record.Frame{Payload: text[s.offset : len(text)-1]}, s.line, emit)
	default:
		j.lines.send(record.Frame{Payload: text[:len(text)-1]}, j.first, emit)
	}
	*j = jsonJoiner{lines: j.lines, text: j.text[:0]}
}
