package model

import (
	"slices"
	"testing"
)

func TestAGapThatCanHideAWrapMarksItsRow(t *testing.T) {
	const limits = "wrap: 65536, max_per_hour: 6000"
	after := func(minute int, values ...float64) []meterReading {
		return slices.Concat(everyTenMinutes("a", 0, 20000, 20800, 21600), everyTenMinutes("a", minute, values...))
	}
	t.Run("a reset or a wrap", func(t *testing.T) {
		checkMeters(t, limits, after(630, 4864, 5664, 6464, 7264), "1600 6464? 800", "counter_reset 21600 to 4864")
	})
	t.Run("the same, proved in the next window", func(t *testing.T) {
		checkMeters(t, limits, after(650, 4864, 5664, 6464, 7264), "1600 0? 7264?", "counter_reset 21600 to 4864")
	})
	t.Run("a rise, or a turn more", func(t *testing.T) {
		checkMeters(t, limits, after(880, 24064, 24864, 25664), "1600 3264? 800")
	})
	t.Run("too short for a turn more", func(t *testing.T) {
		checkMeters(t, limits, after(620, 60000, 60800), "1600 39200")
	})
	t.Run("too slow for a turn more, as a rain gauge mostly is", func(t *testing.T) {
		checkMeters(t, "wrap: 128, max_per_hour: 200", []meterReading{{"a", 0, 20}, {"a", 60, 22}, {"a", 120, 25}, {"a", 240, 26}}, "0 2 3 1")
	})
	t.Run("too short for a wrap", func(t *testing.T) {
		checkMeters(t, limits, after(60, 800, 1600, 2400), "1600 2400", "counter_reset 21600 to 800")
	})
	t.Run("standing still", func(t *testing.T) {
		checkMeters(t, limits, after(880, 21600, 22400), "1600 800")
	})
	t.Run("a wrap to zero", func(t *testing.T) {
		checkMeters(t, limits, everyTenMinutes("a", 0, 63936, 64736, 0, 800), "2400")
	})
}
