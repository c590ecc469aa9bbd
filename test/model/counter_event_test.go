package model

import "testing"

func TestAnEventQuotesWhatAWrappingCounterShowed(t *testing.T) {
	checkMeters(t, "wrap: 128, max_per_hour: 12", everyTenMinutes("a", 0, 100.1, 101.1, 20, 21, 22), "3", "counter_jump 101.1 to 20")
	checkMeters(t, "wrap: 128", everyTenMinutes("a", 0, 120, 121, 3, 122, 123, 124), "4", "counter_jump 3 to 122")
}
