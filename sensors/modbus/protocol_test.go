package modbus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"tidegate/sensors/internal/crc"
)

var twoRegisters = request{transaction: 5, unit: 1, table: inputRegisters, count: 2}

func withCRC(frame []byte) []byte { return binary.LittleEndian.AppendUint16(frame, crc.Modbus(frame)) }

// feed gives the input to find in pieces of a size, as a bus does.
func feed(f framing, input []byte, size int) (values []byte, err error) {
	var rest []byte
	err = errIncomplete
	for piece := range slices.Chunk(input, size) {
		if values, rest, err = f.find(twoRegisters, append(rest, piece...)); !errors.Is(err, errIncomplete) {
			break
		}
	}
	return values, err
}

func TestEncode(t *testing.T) {
	if got := (rtuFraming{}).encode(twoRegisters); !bytes.Equal(got, unhex("01 04 0000 0002 71CB")) {
		t.Errorf("RTU: % X", got)
	}
	if got := (tcpFraming{}).encode(twoRegisters); !bytes.Equal(got, unhex("0005 0000 0006 01 04 0000 0002")) {
		t.Errorf("TCP: % X", got)
	}
}

func TestFind(t *testing.T) {
	rtu, tcp := withCRC(unhex("01 04 04 4366199A")), unhex("0005 0000 0007 01 04 04 4366199A")
	for name, c := range map[string]struct {
		framing framing
		input   []byte
		want    error
	}{
		"RTU":                      {rtuFraming{}, rtu, nil},
		"after an echo":            {rtuFraming{}, slices.Concat(rtuFraming{}.encode(twoRegisters), rtu), nil},
		"after a false start":      {rtuFraming{}, slices.Concat(unhex("00 01 04 04"), rtu), nil},
		"after another unit":       {rtuFraming{}, slices.Concat(withCRC(unhex("02 04 04 00000000")), rtu), nil},
		"a bad CRC":                {rtuFraming{}, unhex("01 04 04 4366199A 0000"), errIncomplete},
		"an exception":             {rtuFraming{}, withCRC(unhex("01 84 02")), illegalAddress},
		"TCP":                      {tcpFraming{}, tcp, nil},
		"after a late reply":       {tcpFraming{}, slices.Concat(unhex("0004 0000 0007 01 04 04 00000000"), tcp), nil},
		"too few values":           {tcpFraming{}, unhex("0005 0000 0005 01 04 02 4366"), errMismatch},
		"a gateway's silent unit":  {tcpFraming{}, unhex("0005 0000 0003 01 84 0B"), errNoReply},
		"another kind of server":   {tcpFraming{}, []byte("HTTP/1.1 400 Bad Request"), errNotModbus},
		"a length without a reply": {tcpFraming{}, unhex("0005 0000 0001 01"), errNotModbus},
	} {
		for size := 1; size <= len(c.input); size++ {
			values, err := feed(c.framing, c.input, size)
			if !errors.Is(err, c.want) || err == nil && !bytes.Equal(values, unhex("4366199A")) {
				t.Errorf("%s, in pieces of %d: % X, %v", name, size, values, err)
			}
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add(withCRC(unhex("01 04 04 4366199A")), uint8(3))
	f.Add(unhex("0005 0000 0007 01 04 04 4366199A"), uint8(0))
	f.Fuzz(func(t *testing.T, input []byte, size uint8) {
		for _, framing := range []framing{rtuFraming{}, tcpFraming{}} {
			if values, err := feed(framing, input, int(size)+1); err == nil && len(values) != twoRegisters.replySize() {
				t.Errorf("%T gives % X", framing, values)
			}
		}
		if _, err := feed(rtuFraming{}, slices.Concat(input, withCRC(unhex("01 04 04 4366199A"))), int(size)+1); errors.Is(err, errIncomplete) {
			t.Error("noise hid a good reply")
		}
	})
}
