package model

import (
	"fmt"
	"slices"
	"testing"

	"tidegate/record"
)

func TestTheStepToAReplacementMeterMustFitThePace(t *testing.T) {
	swap := func(last float64, values ...float64) []meterReading {
		return slices.Concat(everyTenMinutes("old", 30, last-2, last-1, last), everyTenMinutes("new", 60, values...))
	}
	for _, c := range []struct {
		what, limits string
		readings     []meterReading
		hours        string
		events       []string
	}{
		{"more on it", "", swap(5001, 8000, 8001, 8002, 8003), "2 3", []string{"counter_jump 5001 to 8000"}},
		{"zeros first", "", swap(5001, 0, 0, 8000, 8001, 8002), "2 2", []string{"counter_jump 5001 to 8000"}},
		{"one reading", "", swap(5001, 8000), "2 0", []string{"counter_jump 5001 to 8000"}},
		{"no wrap", "wrap: 65536", swap(40010, 5, 15, 25), "2 25", []string{"counter_reset 40010 to 5"}},
		{"no wrap at the end", "wrap: 128", swap(120, 0), "2 0", nil},
		{"a new battery", "", swap(90, 0, 0, 1, 2), "2 2", []string{"counter_reset 90 to 1"}},
		{"a new radio on the same meter", "", swap(5001, 5002), "2 1", nil},
		{"then it wraps", "wrap: 128", swap(121, 122, 126, 2), "2 9", nil},
		{"then an oven", "", swap(5001, 8000, 8001, 8002, 8500), "2 500", []string{"counter_jump 5001 to 8000"}},
	} {
		t.Run(c.what, func(t *testing.T) { checkMeters(t, c.limits, c.readings, c.hours, c.events...) })
	}
}

func TestAnIDLeavesTheCountersOfAnotherOfItsNameAlone(t *testing.T) {
	start := date("2026-06-01T00:00:00Z")
	r := newRig(t, "sensors: {s: {type: serial, time: {field: ts}, devices: {power: {name: main}, water: {name: main}}}}\n"+
		"windows: {w: {size: 1h, aggregate: [increase], counters: {kwh: {wrap: 128}}}}", start)
	for i, kwh := range []int{112, 116, 120, 124, 2, 5, 9, 12, 15} {
		r.send("s", fmt.Sprintf(`{"ts":%d,"device":"power","kwh":%d}`, r.clock.Wall, kwh))
		r.wait(minute)
		r.send("s", fmt.Sprintf(`{"ts":%d,"device":"water","m3":%d}`, r.clock.Wall, 50+i))
		r.wait(19 * minute)
	}
	r.engine.Flush()
	var got []float64
	for _, row := range r.take() {
		for i := 0; row.Kind == record.ResultRow && i < len(row.Fields); i++ {
			got = append(got, row.Fields[i].Number)
		}
	}
	if want := []float64{8, 2, 13, 3, 10, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v for each hour's kWh and m³, want %v", got, want)
	}
}
