package model

import (
	"slices"
	"testing"
)

func TestARevisionAnnouncesEachCounterStepOnce(t *testing.T) {
	readings := slices.Concat(
		everyTenMinutes("a", 0, 100, 101, 102, 103, 104, 105, 106, 9000, 108, 109, 110, 111, 112, 113),
		[]meterReading{{"a", 25, 7000}, {"a", 140, 114}, {"a", 180, 115}, {"a", 5, 100}, {"a", 240, 116}},
	)
	for _, restores := range []bool{false, true} {
		hours, events := playMeters(t, "watermark: {late: revise}", restores, readings)
		if want := []string{"counter_jump 106 to 9000", "counter_jump 102 to 7000"}; hours != "5 6 3 1 1" || !slices.Equal(events, want) {
			t.Errorf("restores %v: got %q and %q, want the events %q", restores, hours, events, want)
		}
	}
}

func TestAnEventQuotesWhatAWrappingCounterShowed(t *testing.T) {
	checkMeters(t, "wrap: 128, max_per_hour: 12", everyTenMinutes("a", 0, 100.1, 101.1, 20, 21, 22), "3", "counter_jump 101.1 to 20")
	checkMeters(t, "wrap: 128", everyTenMinutes("a", 0, 120, 121, 3, 122, 123, 124), "4", "counter_jump 3 to 122")
}
