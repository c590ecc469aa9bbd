package framing

import (
	"bytes"

	"tidegate/record"
)

// endlessFactor times the limit is the length at which a line is reported without waiting for its end.
const endlessFactor = 16

// Lines frames lines that end with LF, CR or both.
type Lines struct {
	outlet
	limit int
	// selfChecking formats cannot mistake the tail of a line for a whole one.
	selfChecking bool
	joiner       joiner // nil if a frame is always one line

	start   []byte // of the unfinished line, up to the limit
	length  int    // of the unfinished line
	number  int    // of the last finished line
	afterCR bool
	tail    bool // the unfinished line may have begun before the port was opened
	endless bool // the unfinished line has been reported already
}

// joiner gathers the lines of a message that has several.
type joiner interface {
	add(line []byte, number int, emit Emit)
	// flush gives up waiting for the rest of the message.
	flush(emit Emit)
}

// NewLines gives a framer for formats in which the tail of a line can pass for a whole one.
func NewLines(limit int) *Lines { return &Lines{limit: limit} }

// NewCheckedLines gives a framer for formats that recognise the tail of a line themselves.
func NewCheckedLines(limit int) *Lines { return &Lines{limit: limit, selfChecking: true} }

// MidStream implements Framer.
func (l *Lines) MidStream() { l.tail = !l.selfChecking }

// Write implements Framer.
func (l *Lines) Write(p []byte, emit Emit) {
	for len(p) > 0 {
		// Looking for CR only up to the next LF, and for LF only once, keeps both searches linear.
		run := p
		if lf := bytes.IndexByte(p, '\n'); lf >= 0 {
			run = p[:lf+1]
		}
		p = p[len(run):]
		for cr := bytes.IndexByte(run, '\r'); cr >= 0; cr = bytes.IndexByte(run, '\r') {
			l.endLine(run[:cr], emit)
			run, l.afterCR = run[cr+1:], true
		}
		switch last := len(run) - 1; {
		case last < 0:
			continue
		case run[last] != '\n':
			l.hold(run, emit)
		case last > 0 || !l.afterCR:
			l.endLine(run[:last], emit)
		}
		l.afterCR = false
	}
}

func (l *Lines) hold(part []byte, emit Emit) {
	if l.endless {
		return
	}
	l.start = append(l.start, part[:min(len(part), l.limit-len(l.start))]...)
	if l.length += len(part); l.length/endlessFactor >= l.limit {
		l.reject(oversize(l.start, l.limit*endlessFactor), l.number+1, emit)
		l.endless = true
	}
}

// TailFault marks the first line from a port that was already talking.
const TailFault = "the port was opened while the device was talking, so this may be only the end of a line"

func (l *Lines) endLine(line []byte, emit Emit) {
	if l.length > 0 || len(line) > l.limit {
		l.hold(line, emit)
		line = l.start
	}
	l.number++
	switch {
	case l.endless:
	case l.length > l.limit:
		l.reject(oversize(line, l.length), l.number, emit)
	case l.tail && !isBlank(line):
		l.reject(record.Frame{Payload: line, Fault: TailFault}, l.number, emit)
	case l.joiner != nil:
		l.joiner.add(line, l.number, emit)
	default:
		l.pass(line, l.number, emit)
	}
	l.start, l.length, l.tail, l.endless = l.start[:0], 0, false, false
}

func (l *Lines) pass(message []byte, number int, emit Emit) {
	if !isBlank(message) {
		l.send(record.Frame{Payload: message}, number, emit)
	}
}

func (l *Lines) reject(frame record.Frame, number int, emit Emit) {
	l.flush(emit)
	l.send(frame, number, emit)
}

func (l *Lines) flush(emit Emit) {
	if l.joiner != nil {
		l.joiner.flush(emit)
	}
}

// End implements Framer.
func (l *Lines) End(emit Emit) {
	if l.length <= l.limit && !isBlank(l.start) {
		l.reject(record.Frame{Payload: l.start, Fault: tornFault}, l.number+1, emit)
		l.start, l.length = l.start[:0], 0
	}
	l.Finish(emit)
}

// Finish implements Framer.
func (l *Lines) Finish(emit Emit) {
	if l.length > 0 {
		l.endLine(nil, emit)
	}
	l.flush(emit)
}

func isBlank(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 }
