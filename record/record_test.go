package record

import (
	"encoding/json"
	"maps"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"
)

func TestEachKindOfRowHasItsKeys(t *testing.T) {
	const noon = Time(1767268800e9)
	tags, fields := TagsOf(map[string]string{"sensor": "s", "device": "d"}), []Field{{Name: "v", Number: 21.5}, {Name: "n", Text: "hi"}}
	const tail = `"tags":{"device":"d","sensor":"s"},"fields":{"v":21.5,"n":"hi"}`
	for want, row := range map[string]Row{
		`"start":"2026-01-01T12:00:00Z","end":"2026-01-01T12:00:00.25Z",` + tail + `,"partial":true,"clock":"unsynced"`: {
			Kind: ResultRow, Time: noon, End: noon + 25e7, Tags: tags, Fields: fields, Marks: Partial | Unsynced,
		},
		`"time":"1970-01-01T00:00:00Z","time_source":"fallback","arrival":"2026-01-01T12:00:00Z",` + tail: {
			Kind: ReadingRow, TimeSource: FromFallback, DeviceTime: NoTime, Arrival: noon, Tags: tags, Fields: fields,
		},
		`"window":"w","time":"2026-01-01T12:00:00Z","tags":{}`: {Kind: WatermarkRow, Window: "w", Time: noon},
		`"reason":"unreadable","detail":"why","arrival":"2026-01-01T12:00:00Z","sensor":"s","payload_base64":"/w=="`: {
			Kind: RejectedRow, Reason: Unreadable, Detail: "why", Arrival: noon, Sensor: "s", Payload: []byte{0xff},
		},
		`"time":"2026-01-01T12:00:00Z","event":"clock_step","detail":"","tags":{},"durable":false`: {
			Kind: EventRow, Time: noon, Event: ClockStep, Marks: NotDurable,
		},
	} {
		row.ID, row.Gateway, row.Stream = "1", "g", "x"
		if got, want := string(row.AppendJSON(nil)), `{"id":"1","gateway":"g","stream":"x",`+want+"}"; got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("plain", 21.5)
	f.Add("\"\\\n\x1b[2J\u0085\u2028 Küche {\xff", 1e-300)
	f.Add(strings.Repeat("long", 100), -1e21)
	f.Fuzz(func(t *testing.T, text string, number float64) {
		if math.IsNaN(number) || math.IsInf(number, 0) {
			number = 0
		}
		row := Row{Kind: ResultRow, Tags: TagsOf(map[string]string{text: text}), Fields: []Field{{Name: text, Number: number}}}
		line := row.AppendJSON(nil)
		var got struct {
			Tags   map[string]string
			Fields map[string]float64
		}
		valid := string([]rune(text))
		if err := json.Unmarshal(line, &got); err != nil || got.Tags[valid] != valid || got.Fields[valid] != number {
			t.Errorf("%s reads back as %v, %v", line, got, err)
		}
		if strings.ContainsFunc(string(line), unicode.IsControl) {
			t.Errorf("%q holds a control character", line)
		}
	})
}

func TestTagsReadBackAndMalformedOnesEnd(t *testing.T) {
	want := map[string]string{"b": "", "a": strings.Repeat("x", 300), "c": "\x00"}
	tags := TagsOf(want)
	if got := maps.Collect(tags.All()); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if value, _ := tags[:100].Get("a"); value != "" {
		t.Errorf("a tag that is cut short gave %q", value)
	}
}

func TestTimesStopAtTheirEnds(t *testing.T) {
	for i, c := range [][2]Time{
		{(EndOfTime - 1).Add(time.Hour), EndOfTime},
		{(NoTime + 1).Add(-time.Hour), NoTime},
		{NoTime.Add(time.Hour), NoTime},
		{Time(Time(1).Sub(NoTime)), math.MaxInt64},
		{Time(NoTime.Sub(0).Abs()), math.MaxInt64},
		{TimeOf(time.Date(2300, 1, 1, 0, 0, 0, 0, time.UTC)), NoTime},
	} {
		if c[0] != c[1] {
			t.Errorf("case %d: got %d, want %d", i, c[0], c[1])
		}
	}
}
