package harness

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	sim "tidegate/firmware-sim"
)

// MatchWindows fails the test unless the rows that end by a time are exactly the true windows
// that do, each once. Every true field must have its count, and every figure in a row must be right.
func MatchWindows(t testing.TB, rows Rows, truth []sim.Window, until time.Time) {
	t.Helper()
	name := func(device string, start, end time.Time) string {
		return fmt.Sprintf("%s [%s, %s)", device, start.UTC().Format(time.RFC3339Nano), end.UTC().Format(time.RFC3339Nano))
	}
	want := map[string]sim.Window{}
	for _, w := range truth {
		if !w.End.After(until) {
			want[name(w.Device, w.Start, w.End)] = w
		}
	}
	if len(want) == 0 {
		t.Fatalf("no true window ends by %v, so there is nothing to compare", until)
	}
	var faults []string
	for _, row := range rows.Where(func(r Row) bool { return !r.End.After(until) }) {
		key := name(row.Device(), row.Start, row.End)
		if w, ok := want[key]; !ok {
			faults = append(faults, key+": no such window, or given twice: "+row.JSON)
		} else if wrong := wrongFigures(row, w); wrong != nil {
			faults = append(faults, key+": "+strings.Join(wrong, "; "))
		}
		delete(want, key)
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		faults = append(faults, key+": missing")
	}
	report(t, faults)
}

func wrongFigures(row Row, w sim.Window) (wrong []string) {
	for name, want := range w.Fields {
		got, given := row.Fields[name]
		if (given || strings.HasSuffix(name, "_count")) && !near(got, want, 1e-9) {
			wrong = append(wrong, fmt.Sprintf("%s is %v, want %v", name, got, want))
		}
	}
	for name := range row.Fields {
		if _, known := w.Fields[name]; !known {
			wrong = append(wrong, name+" was never measured")
		}
	}
	slices.Sort(wrong)
	return wrong
}

// MatchReadings fails the test unless each device's rows are its true readings, in order. A row
// whose time is the device's must have that right too. Fields beyond the measured ones, such as
// a signal strength, are allowed.
func MatchReadings(t testing.TB, rows Rows, truth []sim.Reading) {
	t.Helper()
	if len(truth) == 0 {
		t.Fatal("there are no true readings, so there is nothing to compare")
	}
	want := map[string][]sim.Reading{}
	for _, r := range truth {
		want[r.Device] = append(want[r.Device], r)
	}
	var faults []string
	for _, row := range rows {
		next := want[row.Device()]
		if len(next) == 0 {
			faults = append(faults, "never measured: "+row.JSON)
			continue
		}
		if want[row.Device()] = next[1:]; !isReading(row, next[0]) {
			faults = append(faults, fmt.Sprintf("got %s, want %v at %v", row.JSON, next[0].Fields, next[0].DeviceTime))
		}
	}
	for device, rest := range want {
		if len(rest) > 0 {
			faults = append(faults, fmt.Sprintf("%s: %d readings are missing", device, len(rest)))
		}
	}
	report(t, faults)
}

func isReading(row Row, r sim.Reading) bool {
	const float32Error = 2e-7 // some devices send float32
	for name, want := range r.Fields {
		if !near(row.Fields[name], want, float32Error) {
			return false
		}
	}
	return row.TimeSource != "device" || row.Time.Sub(r.DeviceTime).Abs() < time.Microsecond
}

func near(got any, want, tolerance float64) bool {
	number, ok := got.(float64)
	return ok && math.Abs(number-want) <= tolerance*max(1, math.Abs(want))
}

func report(t testing.TB, faults []string) {
	t.Helper()
	if len(faults) > 0 {
		t.Errorf("%d differences from the truth, first:\n%s", len(faults), strings.Join(faults[:min(len(faults), 10)], "\n"))
	}
}
