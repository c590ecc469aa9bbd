package framing

import (
	"bytes"

	"tidegate/record"
)

// JSONFile is NewJSON for files, which may be one array of any length. If the array that a file
// starts with is too long to be one batch, each of its elements is a frame.
type JSONFile struct {
	*Lines
	stage arrayStage

	nesting
	held    []byte // the array so far, or while splitting the current element
	length  int    // of the current element
	first   int    // the current element's line
	members int    // complete elements so far
}

type arrayStage uint8

const (
	measuring arrayStage = iota
	splitting
	byLines
)

// NewJSONFile gives a framer for one file.
func NewJSONFile(limit int) *JSONFile { return &JSONFile{Lines: NewJSON(limit)} }

// Write implements Framer.
func (f *JSONFile) Write(p []byte, emit Emit) {
	for ; len(p) > 0 && f.stage == measuring; p = p[1:] {
		f.measure(p[0], emit)
	}
	for ; len(p) > 0 && f.stage == splitting; p = p[1:] {
		f.split(p[0], emit)
	}
	f.Lines.Write(p, emit)
}

func (f *JSONFile) measure(c byte, emit Emit) {
	f.held = append(f.held, c)
	broken := f.breaks(c)
	if f.depth == 1 && f.last == '}' && c == '}' {
		f.members++
	}
	switch {
	case broken, f.last != 0 && f.depth <= 0, len(f.held) > f.limit && f.members == 0:
		f.restart(byLines, emit)
	case len(f.held) > f.limit:
		f.restart(splitting, emit)
	}
}

// breaks takes a byte, and reports whether the file can no longer be one array of objects.
func (f *JSONFile) breaks(c byte) bool {
	broken := f.inString && c == '\n' ||
		!f.inString && f.depth == 0 && c > ' ' && c != '[' ||
		!f.inString && f.depth > 0 && (c == '{' || c == '[') && !f.wantsValue()
	f.step(c)
	return broken
}

func (f *JSONFile) restart(stage arrayStage, emit Emit) {
	held := f.held
	f.stage, f.held, f.nesting = stage, nil, nesting{}
	f.Write(held, emit)
}

func (f *JSONFile) split(c byte, emit Emit) {
	outside := f.depth == 0
	broken := f.breaks(c)
	if c == '\n' {
		f.number++
	}
	switch {
	case outside:
	case broken || f.depth == 0:
		f.sendElement(emit)
		if f.stage = byLines; broken && c != '\n' {
			f.Lines.Write([]byte{c}, emit)
		}
	case f.depth == 1 && c == ',' && !f.inString:
		f.sendElement(emit)
	case f.length > 0 || c > ' ':
		if f.length++; f.length == 1 {
			f.first = f.number + 1
		}
		if f.length <= f.limit {
			f.held = append(f.held, c)
		}
	}
}

func (f *JSONFile) sendElement(emit Emit) {
	if f.length > f.limit {
		f.send(oversize(f.held, f.length), f.first, emit)
	} else if f.length > 0 {
		f.send(record.Frame{Payload: bytes.TrimSpace(f.held)}, f.first, emit)
	}
	f.held, f.length = f.held[:0], 0
}

// End implements Framer.
func (f *JSONFile) End(emit Emit) {
	f.leaveArray(emit)
	f.Lines.End(emit)
}

// Finish implements Framer.
func (f *JSONFile) Finish(emit Emit) {
	f.leaveArray(emit)
	f.Lines.Finish(emit)
}

func (f *JSONFile) leaveArray(emit Emit) {
	if f.stage == measuring {
		f.restart(byLines, emit)
	}
	f.sendElement(emit)
}
