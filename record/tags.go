package record

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"
)

// The tags that every reading has.
const (
	SensorTag = "sensor"
	DeviceTag = "device"
)

// Tags is a set of named values, packed into one string so that it is small, immutable and
// usable as a map key. Names are in ascending order; each name and value follows its length
// as a varint. The zero value is the empty set.
type Tags string

// TagsOf packs a map.
func TagsOf(values map[string]string) Tags {
	var packed []byte
	for _, name := range slices.Sorted(maps.Keys(values)) {
		packed = AppendTag(packed, name, values[name])
	}
	return Tags(packed)
}

// AppendTag adds one tag to packed tags. Names must be appended in ascending order.
func AppendTag[V string | []byte](packed []byte, name string, value V) []byte {
	packed = append(binary.AppendUvarint(packed, uint64(len(name))), name...)
	return append(binary.AppendUvarint(packed, uint64(len(value))), value...)
}

// All gives the names and values, in order of name.
func (t Tags) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := string(t); rest != ""; {
			var name, value string
			name, rest = cutCounted(rest)
			value, rest = cutCounted(rest)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Get gives the value of one tag.
func (t Tags) Get(name string) (value string, ok bool) {
	for n, v := range t.All() {
		if n == name {
			return v, true
		}
	}
	return "", false
}

// String gives "name=value" pairs for people to read.
func (t Tags) String() string {
	var pairs []string
	for name, value := range t.All() {
		pairs = append(pairs, name+"="+value)
	}
	return strings.Join(pairs, " ")
}

// cutCounted splits off one length-prefixed string. Malformed text ends the set.
func cutCounted(s string) (first, rest string) {
	var length uint64
	for i := 0; i < len(s) && i < binary.MaxVarintLen32; i++ {
		length |= uint64(s[i]&0x7f) << (7 * i)
		if s[i] < 0x80 {
			if s = s[i+1:]; length <= uint64(len(s)) {
				return s[:length], s[length:]
			}
			break
		}
	}
	return "", ""
}
