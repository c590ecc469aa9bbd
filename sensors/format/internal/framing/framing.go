// Package framing cuts a stream of bytes into frames.
//
// Every framer gives the same frames however its input is split, holds a bounded number of
// bytes, and finds the next good frame after garbage. What it cannot use, apart from blank
// lines, it gives as a frame with a Fault, so that no input vanishes uncounted.
package framing

import "tidegate/record"

// Emit takes a frame, which is valid only during the call.
type Emit = func(*record.Frame)

// Framer is what all framers do.
type Framer interface {
	// MidStream says, before the first Write, that the input may start inside a frame.
	MidStream()
	Write(p []byte, emit Emit)
	// End says that the port went away: an unfinished frame is torn.
	End(emit Emit)
	// Finish says that a file has ended: its last line needs no line end.
	Finish(emit Emit)
	// Line gives, during emit, the frame's first line, or its number if the input has no lines.
	Line() int
}

// excerptLength is how much of an oversize message is kept to show.
const excerptLength = 256

const tornFault = "the input ended inside this message"

// outlet emits frames without allocating them.
type outlet struct {
	frame record.Frame
	line  int
}

// Line implements Framer.
func (o *outlet) Line() int { return o.line }

func (o *outlet) send(frame record.Frame, line int, emit Emit) {
	o.frame, o.line = frame, line
	emit(&o.frame)
}

func (o *outlet) sendNext(payload []byte, fault string, emit Emit) {
	o.send(record.Frame{Payload: payload, Fault: fault}, o.line+1, emit)
}

// oversize gives the frame for a message of length bytes that starts with start.
func oversize(start []byte, length int) record.Frame {
	return record.Frame{Payload: start[:min(len(start), excerptLength)], Oversize: length}
}
