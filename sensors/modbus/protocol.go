package modbus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"tidegate/sensors/internal/crc"
)

const (
	exceptionFlag = 0x80 // on the function code of a refusal
	tcpHeader     = 7    // transaction, protocol, length, unit
	maxFrame      = 260
)

var (
	errNoReply    = errors.New("no reply")
	errIncomplete = errors.New("the reply is incomplete")
	errNotModbus  = errors.New("the reply is not Modbus TCP")
	errMismatch   = errors.New("the reply does not fit the request; check `table`, `address` and `type`")
)

// exception is a device's refusal of a request.
type exception byte

const (
	illegalFunction exception = 0x01
	illegalAddress  exception = 0x02
	illegalValue    exception = 0x03
	noPathToUnit    exception = 0x0A
	unitIsSilent    exception = 0x0B
)

func (e exception) Error() string {
	switch e {
	case illegalFunction:
		return "the device has no such table; check `table`"
	case illegalAddress, illegalValue:
		return "the device has no such address; check `address`, which counts from 0, `table` and `type`"
	}
	return fmt.Sprintf("the device answered with exception %d; look that up in its manual", byte(e))
}

// request asks one unit for a run of addresses.
type request struct {
	transaction uint16 // only TCP has one
	unit        byte
	table       table
	first       int
	count       int
}

func (q request) appendBody(frame []byte) []byte {
	return append(frame, q.unit, byte(q.table), byte(q.first>>8), byte(q.first), byte(q.count>>8), byte(q.count))
}

func (q request) replySize() int {
	if q.table.holdsBits() {
		return (q.count + 7) / 8
	}
	return 2 * q.count
}

// replyLength gives the length of the reply to q that starts with a function code and the byte
// after it, or 0 if those start no such reply.
func (q request) replyLength(function, next byte) int {
	switch {
	case function == byte(q.table)|exceptionFlag:
		return 2
	case function == byte(q.table) && int(next) == q.replySize():
		return 2 + int(next)
	}
	return 0
}

// valuesOf takes a reply that replyLength has measured.
func valuesOf(reply []byte) ([]byte, error) {
	if reply[0]&exceptionFlag == 0 {
		return reply[2:], nil
	}
	if e := exception(reply[1]); e != noPathToUnit && e != unitIsSilent {
		return nil, e
	}
	return nil, errNoReply // a gateway speaks for a unit behind it
}

// framing is how requests and replies travel.
type framing interface {
	encode(q request) []byte
	// find gives the values of the reply to q, or errIncomplete, and the input that is still of use.
	find(q request, input []byte) (values, rest []byte, err error)
}

type rtuFraming struct{}

func (rtuFraming) encode(q request) []byte {
	frame := q.appendBody(nil)
	return binary.LittleEndian.AppendUint16(frame, crc.Modbus(frame))
}

// find goes by length and CRC, since USB adapters blur the pauses that should mark a frame's
// ends. Whatever comes before the reply is passed over: noise, an echo, another unit's late reply.
func (f rtuFraming) find(q request, input []byte) (values, rest []byte, err error) {
	// An echo can look like a reply of three bytes of bits, CRC and all.
	for frame := bytes.TrimPrefix(input, f.encode(q)); len(frame) >= 3; frame = frame[1:] {
		length := q.replyLength(frame[1], frame[2])
		if frame[0] != q.unit || length == 0 || len(frame) < 1+length+2 {
			continue
		}
		if crc.Modbus(frame[:1+length]) == binary.LittleEndian.Uint16(frame[1+length:]) {
			values, err = valuesOf(frame[1 : 1+length])
			return values, nil, err
		}
	}
	return nil, input[max(0, len(input)-2*maxFrame):], errIncomplete
}

type tcpFraming struct{}

func (tcpFraming) encode(q request) []byte {
	const bodyLength = 6
	return q.appendBody([]byte{byte(q.transaction >> 8), byte(q.transaction), 0, 0, 0, bodyLength})
}

// find passes over late replies to earlier transactions.
func (tcpFraming) find(q request, input []byte) (values, rest []byte, err error) {
	for len(input) >= tcpHeader {
		end := tcpHeader - 1 + int(binary.BigEndian.Uint16(input[4:]))
		if binary.BigEndian.Uint16(input[2:]) != 0 || end < tcpHeader+2 || end > maxFrame {
			return nil, nil, errNotModbus
		}
		if len(input) < end {
			break
		}
		transaction, reply := binary.BigEndian.Uint16(input), input[tcpHeader:end]
		if input = input[end:]; transaction != q.transaction {
			continue
		}
		if q.replyLength(reply[0], reply[1]) != len(reply) {
			return nil, input, errMismatch
		}
		values, err = valuesOf(reply)
		return values, input, err
	}
	return nil, input, errIncomplete
}
