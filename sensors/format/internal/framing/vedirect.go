package framing

import (
	"bytes"
	"strings"

	"tidegate/sensors/format/internal/syntax"
)

const (
	// maxBlock is twice what the protocol's 22 fields of 45 bytes can take.
	maxBlock = 2048
	maxHex   = 256
)

// VEDirect frames the blocks of Victron's text protocol, from the first label to the checksum
// byte. A HEX message, which may interrupt a block, is a frame of its own.
type VEDirect struct {
	outlet
	block []byte
	hex   []byte
	// opening is how the last good block began, as "\nLABEL\t".
	opening []byte
}

// MidStream implements Framer. A tail fails the checksum anyway.
func (v *VEDirect) MidStream() {}

// Write implements Framer.
func (v *VEDirect) Write(p []byte, emit Emit) {
	for _, c := range p {
		switch {
		case len(v.hex) > 0 && v.continueHex(c, emit):
		case bytes.HasSuffix(v.block, []byte(syntax.VEDirectEnd)): // the checksum can be any byte
			v.endBlock(append(v.block, c), emit)
		case c == ':':
			v.hex = append(v.hex, c)
		default:
			if v.block = append(v.block, c); len(v.block) == 2*maxBlock {
				v.sendJunk(v.block[:maxBlock], emit)
				v.block = append(v.block[:0], v.block[maxBlock:]...)
			}
		}
	}
}

// continueHex reports whether c belongs to the HEX message. One that is torn must not swallow a block.
func (v *VEDirect) continueHex(c byte, emit Emit) bool {
	if len(v.hex) < maxHex && strings.IndexByte("0123456789ABCDEFabcdef", c) >= 0 {
		v.hex = append(v.hex, c)
		return true
	}
	v.sendNext(v.hex, "", emit)
	v.hex = v.hex[:0]
	return c == '\n'
}

func (v *VEDirect) endBlock(held []byte, emit Emit) {
	start := v.findBlock(held)
	v.sendJunk(held[:start], emit)
	if block := held[start:]; len(block) > 0 {
		v.sendNext(block, "", emit)
		v.opening = append(append(v.opening[:0], '\n'), block[:bytes.IndexByte(block, '\t')+1]...)
	}
	v.block = held[:0]
}

// findBlock gives where the good block in held starts, or the length if there is none. After a
// torn block it tries only labels that blocks start with: a one-byte sum is too weak for more guesses.
func (v *VEDirect) findBlock(held []byte) int {
	after := func(opening []byte) int { return bytes.LastIndex(held, opening) + 1 }
	whole := len(held) - len(bytes.TrimLeft(held, "\r\n"))
	for _, start := range [...]int{after([]byte("\nPID\t")), whole, after([]byte("\nH1\t")), after(v.opening)} {
		if start >= whole && start < len(held) && syntax.IsVEDirectBlock(held[start:]) {
			return start
		}
	}
	return len(held)
}

func (v *VEDirect) sendJunk(junk []byte, emit Emit) {
	if !isBlank(junk) {
		v.sendNext(junk, syntax.VEDirectFault, emit)
	}
}

// End implements Framer.
func (v *VEDirect) End(emit Emit) {
	if len(v.hex) > 0 {
		v.continueHex('\n', emit)
	}
	v.sendJunk(v.block, emit)
	v.block = v.block[:0]
}

// Finish implements Framer.
func (v *VEDirect) Finish(emit Emit) { v.End(emit) }
