package framing

import (
	"bytes"

	"tidegate/sensors/format/internal/syntax"
)

// Binary frames messages of a fixed length. Start bytes also occur in data, so after a frame
// that fails its check, the search moves on by one byte only.
type Binary struct {
	outlet
	layout syntax.Layout
	limit  int

	held  []byte // the junk, and then the candidate for a frame
	junk  int
	cause string // what was wrong with the first candidate in the junk
}

// NewBinary gives a framer for a layout. Without a Length, all of the input is one frame.
func NewBinary(layout syntax.Layout, limit int) *Binary {
	return &Binary{layout: layout, limit: limit}
}

// MidStream implements Framer. A tail fails the check anyway.
func (b *Binary) MidStream() {}

// Write implements Framer.
func (b *Binary) Write(p []byte, emit Emit) {
	if b.layout.Length == 0 {
		b.held = append(b.held, p[:min(len(p), b.limit+1-len(b.held))]...) // one byte over shows that it is too large
		return
	}
	for _, c := range p {
		b.held = append(b.held, c)
		candidate := b.held[b.junk:]
		if len(candidate) < b.layout.Length {
			continue
		}
		fault := b.layout.Fault(candidate)
		if fault == "" {
			b.sendJunk(emit)
			b.sendNext(b.held, "", emit)
			b.held = b.held[:0]
			continue
		}
		if b.cause == "" && bytes.HasPrefix(candidate, b.layout.Start) {
			b.cause = fault
		}
		if b.junk++; b.junk == excerptLength {
			b.sendJunk(emit)
		}
	}
}

func (b *Binary) sendJunk(emit Emit) {
	if b.junk == 0 {
		return
	}
	if b.cause == "" {
		b.cause = "these bytes are no whole frame"
	}
	b.sendNext(b.held[:b.junk], b.cause+"; if this goes on, check `baud`, `frame` and the wiring", emit)
	b.held, b.junk, b.cause = append(b.held[:0], b.held[b.junk:]...), 0, ""
}

// End implements Framer.
func (b *Binary) End(emit Emit) {
	b.junk = len(b.held)
	b.sendJunk(emit)
}

// Finish implements Framer.
func (b *Binary) Finish(emit Emit) {
	if b.layout.Length == 0 && len(b.held) > 0 {
		b.sendNext(b.held, "", emit)
		b.held = nil
	}
	b.End(emit)
}
