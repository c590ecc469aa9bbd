package syntax

import (
	"bytes"
	"strings"

	"tidegate/record"
)

// Influx parses InfluxDB's line protocol. A line's tags stay tags. Its measurement is there for
// templates, and names a field that is only called "value".
type Influx struct{}

// Parse implements Parser.
func (Influx) Parse(in *Input, out *Doc) {
	for line := range lines(in.Payload) {
		if line[0] == '#' {
			continue
		}
		s := influxScanner{rest: line, out: out}
		if isNoise(line) {
			out.rejectf(noiseFault)
		} else if lack := s.point(); lack != "" {
			out.rejectf("%s is not line protocol: expected %s; write for example `air,device=n1 temp=21.5`", Excerpt(line), lack)
		}
	}
}

type influxScanner struct {
	rest []byte
	out  *Doc
}

// point reads a line, or says what it lacks.
func (s *influxScanner) point() (lack string) {
	measurement := s.until(", ", ", ")
	if len(measurement) == 0 {
		return "a measurement"
	}
	s.out.add(Item{Name: s.out.keepString("measurement"), Text: measurement, Kind: Text, Use: AsContext})
	for s.take(',') {
		name, ok := s.key()
		if !ok {
			return "a tag as name=value"
		}
		if string(name) == record.SensorTag {
			name = s.out.keepString("line_sensor") // the tag "sensor" is the gateway's
		}
		s.out.add(Item{Name: name, Text: s.until(", ", ",= "), Kind: Text, Use: AsTag})
	}
	s.rest = bytes.TrimLeft(s.rest, " ")
	for more := true; more; more = s.take(',') {
		name, named := s.key()
		field, ok := s.value()
		if !named || !ok {
			return "a field as name=value"
		}
		if field.Name = name; string(name) == bareName {
			field.Name = measurement
		}
		s.out.add(field)
	}
	stamp := bytes.TrimLeft(s.rest, " ")
	if digits := bytes.TrimPrefix(stamp, []byte("-")); countDigits(digits) != len(digits) || len(stamp) > 0 && s.rest[0] != ' ' {
		return "only a whole number for the time after the fields"
	}
	s.out.commit().Stamp = stamp
	return ""
}

func (s *influxScanner) key() ([]byte, bool) {
	name := s.until(",= ", ",= ")
	return name, len(name) > 0 && s.take('=')
}

func (s *influxScanner) value() (Item, bool) {
	if s.take('"') {
		text := s.until(`"`, `"\`)
		return Item{Text: text}, s.take('"')
	}
	text := s.until(", ", "")
	item := Item{Text: text, Kind: Number}
	switch last := len(text) - 1; {
	case last < 0:
		return item, false
	case last == 0 && text[0]|0x20 == 't':
		item.Number = 1
	case last == 0 && text[0]|0x20 == 'f':
	case last > 0 && (text[last] == 'i' || text[last] == 'u') && isDigit(text[last-1]):
		item.Text = text[:last]
		fallthrough
	default:
		item.Kind, item.Number = Coerce(item.Text)
	}
	return item, item.Kind != Text
}

// until reads up to one of the stops. A backslash before one of escapes makes that a plain character.
func (s *influxScanner) until(stops, escapes string) []byte {
	text := s.out.arena
	for len(s.rest) > 0 && strings.IndexByte(stops, s.rest[0]) < 0 {
		if s.rest[0] == '\\' && len(s.rest) > 1 && strings.IndexByte(escapes, s.rest[1]) >= 0 {
			s.rest = s.rest[1:]
		}
		text, s.rest = append(text, s.rest[0]), s.rest[1:]
	}
	return s.out.own(text)
}

func (s *influxScanner) take(c byte) bool {
	if len(s.rest) == 0 || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}
