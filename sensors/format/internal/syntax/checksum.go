package syntax

import "tidegate/sensors/internal/crc"

// checksum is one way to check a binary frame.
type checksum struct {
	name   string
	stored string // the number type that it is stored as; empty if there is none
	of     func(data []byte) uint16
}

var checksums = [...]checksum{
	{"none", "", nil},
	{"sum", "u8", func(data []byte) uint16 { return sumOf(data) & 0xff }},
	{"negated_sum", "u8", func(data []byte) uint16 { return -sumOf(data) & 0xff }},
	{"sum16be", "u16be", sumOf},
	{"sum16le", "u16le", sumOf},
	{"xor", "u8", func(data []byte) uint16 { return uint16(xorOf(data)) }},
	{"crc16_modbus", "u16le", crc.Modbus},
	{"crc16_ccitt", "u16be", crc.CCITT},
}

// ChecksumNames gives the checksums that a Layout can have.
func ChecksumNames() []string {
	var names []string
	for _, c := range checksums {
		names = append(names, c.name)
	}
	return names
}

func checksumNamed(name string) *checksum {
	for i := range checksums {
		if checksums[i].name == name {
			return &checksums[i]
		}
	}
	return &checksums[0]
}

func sumOf(data []byte) (sum uint16) {
	for _, b := range data {
		sum += uint16(b)
	}
	return sum
}

func xorOf(data []byte) (sum byte) {
	for _, b := range data {
		sum ^= b
	}
	return sum
}
