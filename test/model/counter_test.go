package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate/record"
)

// meterReading is what a meter showed, so many minutes after midnight.
type meterReading struct {
	id     string
	minute int
	value  float64
}

// everyTenMinutes gives one meter's readings from a minute on.
func everyTenMinutes(id string, from int, values ...float64) (readings []meterReading) {
	for i, value := range values {
		readings = append(readings, meterReading{id, from + 10*i, value})
	}
	return readings
}

// playMeters gives each hour's last row, with a ? if it is incomplete, and the counter's events.
// The ids old and new are one device. With restores, the engine is saved and loaded after each reading.
func playMeters(t *testing.T, keys string, restores bool, readings []meterReading) (hours string, events []string) {
	t.Helper()
	start := date("2026-06-01T00:00:00Z")
	r := newRig(t, "sensors: {s: {type: serial, time: {field: ts}, devices: {old: {name: main}, new: {name: main}}}}\n"+
		"windows: {w: {size: 1h, aggregate: [increase], "+keys+"}}", start)
	for _, reading := range readings {
		at := start.Add(time.Duration(reading.minute) * minute)
		r.wait(max(at.Sub(r.clock.Wall), 10*second))
		r.send("s", fmt.Sprintf(`{"ts":%d,"device":%q,"v":%v}`, at, reading.id, reading.value))
		if restores {
			r.restore()
		}
	}
	r.engine.Flush()
	last := make([]string, 24)
	for _, row := range r.take() {
		switch {
		case row.Kind == record.ResultRow:
			text := fmt.Sprint(row.Fields[0].Number)
			if row.Marks&record.Incomplete != 0 {
				text += "?"
			}
			last[row.Time.Sub(start)/hour] = text
		case row.Event == record.CounterJump || row.Event == record.CounterReset:
			step, _, _ := strings.Cut(strings.TrimPrefix(row.Detail, `"v" went from `), ";")
			events = append(events, fmt.Sprint(row.Event, " ", step))
		}
	}
	return strings.Join(strings.Fields(strings.Join(last, " ")), " "), events
}

// checkMeters wants the same in order, across restores, and when any one reading comes last and revises.
func checkMeters(t *testing.T, limits string, readings []meterReading, wantHours string, wantEvents ...string) {
	t.Helper()
	keys := "counters: {v: {" + limits + "}}"
	for _, restores := range []bool{false, true} {
		if hours, events := playMeters(t, keys, restores, readings); hours != wantHours || !slices.Equal(events, wantEvents) {
			t.Fatalf("restores %v: got %q and %q, want %q and %q", restores, hours, events, wantHours, wantEvents)
		}
		for i, late := range readings {
			mixed := append(slices.Delete(slices.Clone(readings), i, i+1), late)
			if hours, _ := playMeters(t, keys+", watermark: {late: revise}", restores, mixed); hours != wantHours {
				t.Errorf("restores %v, %v late: got %q, want %q", restores, late, hours, wantHours)
			}
		}
	}
}
