package format_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"tidegate/record"
	"tidegate/sensors/format"
	"tidegate/sensors/format/internal/syntax"
	"tidegate/sensors/internal/sample"
)

func FuzzJSON(f *testing.F)     { fuzzFormat(f, "json", "{records: data.log, root: a, dedupe: {}}") }
func FuzzText(f *testing.F)     { fuzzFormat(f, "text", "{format: text, time: {field: ts}}") }
func FuzzCSV(f *testing.F)      { fuzzFormat(f, "csv", "{format: csv, time: {field: time}}") }
func FuzzValue(f *testing.F)    { fuzzFormat(f, "value", "{format: value}") }
func FuzzInflux(f *testing.F)   { fuzzFormat(f, "influx", "{format: influx, tags: {room: '{zone}'}}") }
func FuzzSenML(f *testing.F)    { fuzzFormat(f, "senml", "{format: senml}") }
func FuzzNMEA(f *testing.F)     { fuzzFormat(f, "nmea", "{format: nmea}") }
func FuzzVEDirect(f *testing.F) { fuzzFormat(f, "vedirect", "{format: vedirect}") }
func FuzzBinary(f *testing.F) {
	fuzzFormat(f, "binary", "{format: binary, frame: {start: '31', length: 10, checksum: sum}, fields: {a: {at: 1, type: f64be, scale: 9}}}")
}

// FuzzVEDirectValues adds the checksum, which a fuzzer cannot guess.
func FuzzVEDirectValues(f *testing.F) {
	f.Add("PID\t0xA053\r\nV\t13250\r\nTTG\t-1\r\nSOC\t---\r\nLOAD\tON")
	s := sample.MustSettings(f, "{format: vedirect}")
	f.Fuzz(func(t *testing.T, lines string) {
		checkDecode(t, s, sample.NewDecoder(s), &record.Frame{Payload: []byte(veBlock(lines))})
	})
}

// seeds gives the inputs of a format's sample.
func seeds(f *testing.F, name string) (inputs [][]byte) {
	for _, step := range sample.Read(f, filepath.Join("testdata", name+".txt")) {
		switch step.Verb {
		case "file", "hex":
			inputs = append(inputs, step.File(f))
		case ">", "@":
			inputs = append(inputs, []byte(step.Rest+"\n"))
		}
	}
	if name == "nmea" { // a fuzzer cannot guess checksums
		for _, input := range inputs {
			body, _, _ := bytes.Cut(input, []byte("*"))
			inputs = append(inputs, body)
		}
	}
	return inputs
}

// fuzzFormat takes its input as a stream, as a file and as one message.
func fuzzFormat(f *testing.F, name, keys string) {
	for _, input := range seeds(f, name) {
		f.Add(input)
	}
	s := sample.MustSettings(f, keys)
	f.Fuzz(func(t *testing.T, input []byte) {
		checkAnySplit(t, s, 48, input, rand.New(rand.NewPCG(1, 1)))
		d := sample.NewDecoder(s)
		check := func(frame *record.Frame, _ int) { checkDecode(t, s, d, frame) }
		_ = format.ReadFile(bytes.NewReader(input), s, sample.Limits.Message, check) // a clear refusal is a good result
		check(&record.Frame{Payload: input}, 0)
		if d.UnmarshalBinary(input) == nil {
			check(&record.Frame{Payload: input}, 0)
		}
	})
}

// checkDecode holds a frame's result to what Batch promises, and to that of a restored decoder.
func checkDecode(t *testing.T, s format.Settings, d *format.Decoder, frame *record.Frame) {
	restored, payload := sample.NewDecoder(s), slices.Clone(frame.Payload)
	if state, err := d.AppendBinary(nil); err != nil || restored.UnmarshalBinary(state) != nil {
		t.Fatalf("the state %q does not load", state)
	}
	b := d.Decode(frame, sample.Start)
	if got, want := sample.Describe(restored.Decode(frame, sample.Start)), sample.Describe(b); !slices.Equal(got, want) {
		t.Fatalf("after a restart: got %q, want %q", got, want)
	}
	if !bytes.Equal(payload, frame.Payload) || b.Reason != "" && (b.Detail == "" || len(b.Messages) > 0) {
		t.Fatalf("%q gave %+v", payload, b)
	}
	for _, m := range b.Messages {
		if fault := messageFault(m); fault != "" && m.Reason == "" {
			t.Fatalf("%q gave %s: %q", payload, fault, sample.Describe(b))
		}
	}
}

func messageFault(m format.Message) string {
	names := map[string]bool{}
	for _, f := range m.Fields {
		if names[f.Name] || f.Name == "" || len(f.Name) > syntax.MaxName || math.IsNaN(f.Number) || math.IsInf(f.Number, 0) {
			return "a bad field"
		}
		names[f.Name] = true
	}
	tags := maps.Collect(record.Tags(m.Tags).All())
	switch {
	case len(m.Fields) == 0 || len(m.Fields) > sample.Limits.Fields:
		return "a wrong number of fields"
	case record.TagsOf(tags) != record.Tags(m.Tags) || len(m.Device) == 0 || tags["device"] != string(m.Device) || tags["sensor"] != "s":
		return "bad tags"
	}
	return ""
}

// flatten is the reference for nested names. It reports false if two values get one name.
func flatten(prefix string, value any, into map[string]string) bool {
	members := map[string]any{}
	switch v := value.(type) {
	case map[string]any:
		members = v
	case []any:
		for i, item := range v {
			members[strconv.Itoa(i)] = item
		}
	default:
		_, taken := into[prefix[1:]]
		into[prefix[1:]] = fmt.Sprint(v)
		return !taken
	}
	for key, member := range members {
		if !flatten(prefix+"."+key, member, into) {
			return false
		}
	}
	return true
}

func FuzzJSONAgainstStandard(f *testing.F) {
	for _, input := range slices.Concat(seeds(f, "json"), seeds(f, "shaping")) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var object map[string]any
		want := map[string]string{}
		if json.Unmarshal(input, &object) != nil || object == nil || !utf8.Valid(input) || !flatten("", object, want) {
			return
		}
		var doc syntax.Doc
		(&syntax.JSON{Gateway: "\xff"}).Parse(&syntax.Input{Payload: input}, &doc)
		if fault := doc.Records[0].Fault; strings.Contains(fault, "deep") {
			return
		} else if fault != "" {
			t.Fatal(fault)
		}
		for name, value := range want {
			found := slices.ContainsFunc(doc.Items, func(item syntax.Item) bool {
				return string(item.Name) == name && (string(item.Text) == value || fmt.Sprint(item.Number) == value || value == "<nil>" || value == "-0")
			})
			if !found && len(name) <= syntax.MaxName {
				t.Fatalf("%q should be %s", name, value)
			}
		}
	})
}

func FuzzNumbers(f *testing.F) {
	for _, text := range []string{"0.1", "-123456789012345", "9007199254740993", ".5e-3", "1e999", "0x1p2", "1_0", "1e", "0.000000000000001"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, err := strconv.ParseFloat(strings.Replace(text, "\u2212", "-", 1), 64)
		decimal := err == nil && !strings.ContainsAny(text, "xXnN_") && strings.LastIndex(text, "\u2212") <= 0
		if got, ok := syntax.ParseNumber([]byte(text)); ok != decimal || ok && got != want {
			t.Errorf("%q: got %v and %v, want %v and %v", text, got, ok, want, decimal)
		}
	})
}

func FuzzSettings(f *testing.F) {
	for _, path := range samplePaths(f) {
		for _, step := range sample.Read(f, path) {
			if step.Verb == "sensor" {
				f.Add(step.Rest, []byte("123456789\xdd\n"+flatJSON))
			}
		}
	}
	f.Fuzz(func(t *testing.T, keys string, input []byte) {
		if s, err := sample.Settings(keys); err == nil {
			d := sample.NewDecoder(s)
			_ = format.ReadFile(bytes.NewReader(input), s, sample.Limits.Message, func(f *record.Frame, _ int) { checkDecode(t, s, d, f) })
		}
	})
}
