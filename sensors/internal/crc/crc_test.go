package crc

import "testing"

func TestCheckValues(t *testing.T) {
	digits := []byte("123456789")
	if modbus, ccitt := Modbus(digits), CCITT(digits); modbus != 0x4b37 || ccitt != 0x29b1 {
		t.Errorf("got %#x and %#x", modbus, ccitt)
	}
}
