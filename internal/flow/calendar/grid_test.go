package calendar

import (
	"slices"
	"testing"
	"time"

	"tidegate/record"
)

// These zones have skipped a midnight, repeated one, gone back over one, moved by half an hour and
// lost a whole day. 2040 is past the zone files' tables, and a leap year.
var changes = []struct{ zone, day string }{
	{"UTC", "2024-02-28"}, {"Europe/Berlin", "2025-03-30"}, {"Europe/Berlin", "2025-10-26"}, {"Europe/Berlin", "2040-12-31"},
	{"America/Sao_Paulo", "2011-10-16"}, {"America/Sao_Paulo", "2012-02-26"}, {"America/Havana", "2012-11-04"},
	{"America/St_Johns", "2006-10-29"}, {"America/St_Johns", "2006-04-02"}, {"Asia/Kolkata", "2026-01-01"}, {"Asia/Kathmandu", "2026-03-15"},
	{"Australia/Lord_Howe", "2026-04-05"}, {"Australia/Lord_Howe", "2026-10-04"}, {"Pacific/Apia", "2011-12-30"},
}

// watchTheClock is an independent reckoning of edges: it looks at a zone's clock once a minute.
// An edge is where the clock shows a time that isEdge, or has just skipped one.
func watchTheClock(zone *time.Location, from, until time.Time, twice bool, isEdge func(time.Time) bool) (edges []record.Time) {
	shown := func(t time.Time) time.Time {
		t = t.In(zone)
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), 0, 0, time.UTC)
	}
	seen := shown(from)
	for t := from.Add(time.Minute); t.Before(until); t = t.Add(time.Minute) {
		now, passed := shown(t), false
		if twice && !now.After(seen) {
			seen = now.Add(-time.Minute)
		}
		for ; seen.Before(now); seen = seen.Add(time.Minute) {
			passed = passed || isEdge(seen.Add(time.Minute))
		}
		if passed {
			edges = append(edges, record.TimeOf(t))
		}
	}
	return edges
}

func length(t *testing.T, text string) Length {
	l, err := ParseLength(text)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestEdgesAreWhereTheWallClockShowsThem(t *testing.T) {
	midnight := func(w time.Time) bool { return w.Hour() == 0 && w.Minute() == 0 }
	for _, c := range []struct {
		size   string
		offset time.Duration
		days   int
		isEdge func(time.Time) bool
	}{
		{"15m", 0, 2, func(w time.Time) bool { return w.Minute()%15 == 0 }},
		{"1h", 0, 2, func(w time.Time) bool { return w.Minute() == 0 }},
		{"1h", 40 * time.Minute, 2, func(w time.Time) bool { return w.Minute() == 40 }},
		{"2h", 30 * time.Minute, 2, func(w time.Time) bool { return w.Hour()%2 == 0 && w.Minute() == 30 }},
		{"8h", 6 * time.Hour, 2, func(w time.Time) bool { return w.Hour()%8 == 6 && w.Minute() == 0 }},
		{"1d", 0, 3, midnight},
		{"1w", 0, 10, func(w time.Time) bool { return midnight(w) && w.Weekday() == time.Monday }},
		{"7d", 0, 10, func(w time.Time) bool { return midnight(w) && w.Weekday() == time.Thursday }},
		{"1mo", 14 * day, 33, func(w time.Time) bool { return midnight(w) && w.Day() == 15 }},
	} {
		for _, change := range changes {
			zone, _ := time.LoadLocation(change.zone)
			around, _ := time.Parse(time.DateOnly, change.day)
			size := length(t, c.size)
			edges := watchTheClock(zone, around.AddDate(0, 0, -c.days), around.AddDate(0, 0, c.days), size.Longest() <= time.Hour, c.isEdge)
			if len(edges) < 2 {
				t.Fatalf("%s in %v: only %d edges", c.size, change, len(edges))
			}
			for i, end := range edges[1:] {
				for _, at := range []record.Time{edges[i], (edges[i] + end) / 2, edges[i].Add(end.Sub(edges[i]) / 50), end - 1} {
					g := NewGrid(Spec{size, size, c.offset, zone})
					if from, until := g.Slice(at); from != edges[i] || until != end || g.NextEnd(at) != end || g.Start(end) != from {
						t.Fatalf("%s+%v in %s: %v is put in [%v, %v), want [%v, %v)", c.size, c.offset, change.zone, at, from, until, edges[i], end)
					}
				}
			}
		}
	}
}

// Whatever the clocks do, sliding windows rise, leave no time out, and are made of whole slices.
func TestSlidingWindowsCoverTime(t *testing.T) {
	for _, c := range [][2]string{{"3d", "1d"}, {"1d", "1h"}, {"8h", "3h"}, {"1h", "15m"}, {"1h", "25m"}, {"1w", "1d"}, {"3mo", "1mo"}, {"1y", "3mo"}} {
		for _, change := range changes {
			zone, _ := time.LoadLocation(change.zone)
			around, _ := time.Parse(time.DateOnly, change.day)
			spec := Spec{Size: length(t, c[0]), Every: length(t, c[1]), Zone: zone}
			g, reach := NewGrid(spec), 2*spec.Size.Longest()+day
			last := g.NextEnd(record.TimeOf(around).Add(-reach))
			for end := g.NextEnd(last); end < record.TimeOf(around).Add(reach); last, end = end, g.NextEnd(end) {
				start := g.Start(end)
				first, _ := g.Slice(start)
				_, final := g.Slice(end - 1)
				slack := []time.Duration{time.Hour + spec.Every.Longest()%time.Hour, 8 * day}[min(spec.Size.Months, 1)]
				sized := (end.Sub(start)-spec.Size.Longest()).Abs() <= slack || change.zone == "Pacific/Apia"
				if end <= last || start <= g.Start(last) || start > last && change.zone != "Pacific/Apia" || first != start || final != end || !sized {
					t.Fatalf("%v in %v: [%v, %v) follows [%v, %v)", c, change, start, end, g.Start(last), last)
				}
				if g.LastEnd(start) != last || g.LastEnd(start+1) != end {
					t.Fatalf("%v in %v: the last windows to start by %v end at %v and %v", c, change, start, g.LastEnd(start), g.LastEnd(start+1))
				}
			}
		}
	}
}

func TestQuartersAndYearsStartInJanuary(t *testing.T) {
	at := record.TimeOf(time.Date(1969, 11, 5, 0, 0, 0, 0, time.UTC))
	var got []string
	for _, size := range []string{"3mo", "1y"} {
		from, until := NewGrid(Spec{Size: length(t, size), Every: length(t, size), Zone: time.UTC}).Slice(at)
		got = append(got, from.String()[:10], until.String()[:10])
	}
	if want := []string{"1969-10-01", "1970-01-01", "1969-01-01", "1970-01-01"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAWindowCutsThroughThoseThatItsEdgesFallIn(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	london, _ := time.LoadLocation("Europe/London")
	for _, c := range []struct {
		size  string
		zone  *time.Location
		below string
		want  bool
	}{
		{"1mo", berlin, "1d", true}, {"1mo", berlin, "1h", false}, {"1d", london, "1d", true}, {"1h", time.UTC, "15m", false},
		{"25m", time.UTC, "10m", true}, {"50m", time.UTC, "20m", true}, {"5h", time.UTC, "2h", true}, {"5d", time.UTC, "2d", true},
		{"1w", time.UTC, "2d", true}, {"7d", time.UTC, "2d", true}, {"5y", time.UTC, "1d", false}, {"10y", time.UTC, "1y", false},
	} {
		size, below := length(t, c.size), length(t, c.below)
		if got := (Spec{size, size, 0, c.zone}).CutsThrough(Spec{below, below, 0, time.UTC}); got != c.want {
			t.Errorf("%s in %v over %s in UTC: got %t", c.size, c.zone, c.below, got)
		}
	}
}
