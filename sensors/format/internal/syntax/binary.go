package syntax

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// NumberTypes gives the types of number that a binary frame can hold.
func NumberTypes() []string {
	return strings.Fields("u8 i8 u16be u16le i16be i16le u24be u24le i24be i24le u32be u32le i32be i32le u64be u64le i64be i64le f32be f32le f64be f64le")
}

// NumberSize gives the bytes that one of NumberTypes takes, or 0 for "".
func NumberSize(numberType string) int {
	bits := 0
	for i := 1; i < len(numberType) && isDigit(numberType[i]); i++ {
		bits = bits*10 + int(numberType[i]-'0')
	}
	return bits / 8
}

func readNumber(data []byte, numberType string) float64 {
	size, little := NumberSize(numberType), strings.HasSuffix(numberType, "le")
	var bits uint64
	for i := range size {
		if little {
			i = size - 1 - i
		}
		bits = bits<<8 | uint64(data[i])
	}
	switch unused := 64 - 8*size; {
	case numberType[0] == 'u':
		return float64(bits)
	case numberType[0] == 'i':
		return float64(int64(bits<<unused) >> unused)
	case size == 8:
		return math.Float64frombits(bits)
	}
	// By way of the shortest decimal, so that 21.1 does not become 21.100000381469727.
	var buffer [32]byte
	n, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], float64(math.Float32frombits(uint32(bits))), 'e', -1, 32)), 64)
	return n
}

// Layout is the shape of a binary frame: its start, data, checksum and end, in that order.
type Layout struct {
	Start, End   []byte
	Length       int // of all of it; 0 if it varies, as it may over MQTT
	Checksum     string
	ChecksumFrom int // the first byte that is checked
}

// Trailer gives the number of bytes that follow the data.
func (l *Layout) Trailer() int { return NumberSize(checksumNamed(l.Checksum).stored) + len(l.End) }

// Fault says what is wrong with a frame, or nothing.
func (l *Layout) Fault(frame []byte) string {
	dataEnd := len(frame) - l.Trailer()
	switch c := checksumNamed(l.Checksum); {
	case l.Length > 0 && len(frame) != l.Length, dataEnd < max(len(l.Start), l.ChecksumFrom):
		return "the frame has the wrong length"
	case !bytes.HasPrefix(frame, l.Start) || !bytes.HasSuffix(frame, l.End):
		return "the frame starts or ends with the wrong bytes"
	case c.of != nil && float64(c.of(frame[l.ChecksumFrom:dataEnd])) != readNumber(frame[dataEnd:], c.stored):
		return "the frame has a wrong checksum"
	}
	return ""
}

// BinaryField is a number at a fixed place.
type BinaryField struct {
	Name string
	At   int
	Type string
}

// Binary parses frames whose layout the user has described.
type Binary struct {
	Layout Layout
	Fields []BinaryField
}

// Parse implements Parser.
func (p *Binary) Parse(in *Input, out *Doc) {
	if fault := p.Layout.Fault(in.Payload); fault != "" {
		out.rejectf("%s; check `frame` against the device's data sheet", fault)
		return
	}
	for _, f := range p.Fields {
		if f.At+NumberSize(f.Type) > len(in.Payload) {
			out.rejectf("the frame has %d bytes, too few for %q at %d; check `at` and `type`", len(in.Payload), f.Name, f.At)
			return
		}
		kind, n := finite(readNumber(in.Payload[f.At:], f.Type))
		out.add(Item{Name: out.keepString(f.Name), Kind: kind, Number: n})
	}
	out.commit()
}
