package pipeline

import (
	"testing"
	"time"

	"tidegate/record"
)

// These zones have skipped a midnight, repeated one, moved by half an hour, and lost a whole day.
func TestLocalDaysTileTime(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Sao_Paulo", "America/Havana", "Asia/Beirut", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		g := grid{every: day, slices: 1, zone: zone}
		date := func(t record.Time) string { return t.UTC().In(zone).Format(time.DateOnly) }
		for at := time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2013; at = at.Add(50 * time.Minute) {
			now := record.TimeOf(at)
			start, end := g.edge(now, 0), g.edge(now, 1)
			if now < start || now >= end || date(start) != date(now) || date(start-1) == date(now) || date(end-1) != date(now) || date(end) == date(now) {
				t.Fatalf("%s: %v is put in [%v, %v)", name, now, start, end)
			}
		}
	}
}
