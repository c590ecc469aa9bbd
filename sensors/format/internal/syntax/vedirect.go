package syntax

import "bytes"

// VEDirectEnd is the label that ends a block. One raw byte follows, which makes the block sum to 0.
const VEDirectEnd = "\nChecksum\t"

// VEDirectFault is the cause given for bytes that are no good block.
const VEDirectFault = "the VE.Direct block is incomplete or has a wrong checksum; if this goes on, check the cable, and that `baud` is 19200"

// VEDirect parses a block of Victron's VE.Direct text protocol. Labels stay as they are, and
// values become V, A, Ah, W, % and kWh. It adds no record for a HEX message.
type VEDirect struct{}

// IsVEDirectBlock reports whether block, from its first label on, ends with a checksum that is right.
func IsVEDirectBlock(block []byte) bool {
	const leadingLineEnd = '\r' + '\n'
	return len(block) > 0 && bytes.HasSuffix(block[:len(block)-1], []byte(VEDirectEnd)) && byte(sumOf(block)+leadingLineEnd) == 0
}

// Parse implements Parser.
func (VEDirect) Parse(in *Input, out *Doc) {
	block := bytes.TrimLeft(in.Payload, "\r\n")
	if hasPrefix(block, ":") {
		return
	}
	if !IsVEDirectBlock(block) {
		out.rejectf(VEDirectFault)
		return
	}
	for line := range lines(block[:len(block)-len(VEDirectEnd)-1]) {
		label, text, _ := bytes.Cut(line, []byte("\t"))
		if isNoise(line) || bytes.ContainsFunc(line, func(r rune) bool { return r > '~' }) {
			out.rejectf(noiseFault)
			return
		}
		out.add(veDirectItem(label, text))
	}
	out.commit()
}

func veDirectItem(label, text []byte) Item {
	item, divisor := Item{Name: label, Text: text}, 1.0
	switch string(label) {
	case "PID", "FW", "FWE", "SER#", "BMV", "OR":
		if len(text) > 0 {
			item.Kind = Text
		}
		return item
	case "V", "V2", "V3", "VS", "VM", "VPV", "H7", "H8", "H15", "H16", // mV
		"I", "I2", "I3", "IL", // mA
		"CE", "H1", "H2", "H3", "H6": // mAh
		divisor = 1000
	case "H17", "H18", "H19", "H20", "H22", "AC_OUT_V", "DC_IN_V":
		divisor = 100
	case "SOC", "DM", "AC_OUT_I", "DC_IN_I":
		divisor = 10
	}
	switch n, ok := ParseNumber(text); {
	case string(text) == "---", string(label) == "TTG" && n < 0: // not known, and not discharging
		item.Kind = NoValue
	case ok:
		item.Kind, item.Number = Number, n/divisor
	case divisor != 1:
		item.Kind = Malformed
	}
	return item
}
