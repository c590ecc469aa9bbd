package pipeline

import (
	"time"

	"tidegate/record"
)

// grid cuts time into slices, of which a tumbling or sliding window covers a fixed number.
type grid struct {
	every  time.Duration
	slices int64          // to a window
	zone   *time.Location // nil unless slices start at local midnights
}

func newGrid(s *Settings) grid {
	if s.Gap > 0 {
		return grid{}
	}
	g := grid{every: s.Every, slices: int64(s.Size / s.Every)}
	if s.Zone != time.UTC {
		g.zone = s.Zone
	}
	return g
}

// edge gives the start of the slice that is n after the one that holds t.
func (g grid) edge(t record.Time, n int64) record.Time {
	every := int64(g.every)
	if g.zone == nil {
		return t.Add(time.Duration(n*every - floorMod(int64(t), every)))
	}
	days := every / int64(day)
	today := localDay(t.UTC().In(g.zone))
	return g.midnight(today - floorMod(today, days) + n*days)
}

// midnight gives the first instant of a local day. Some zones change their clocks at midnight,
// so that it comes twice or not at all.
func (g grid) midnight(dayNumber int64) record.Time {
	t := time.Date(1970, 1, 1+int(dayNumber), 0, 0, 0, 0, g.zone)
	since, until := t.ZoneBounds()
	if localDay(t) < dayNumber {
		t = until
	} else if before := since.Add(-time.Second); !since.IsZero() && localDay(before) == dayNumber {
		_, offset := before.Zone()
		t = time.Unix(dayNumber*secondsADay-int64(offset), 0)
	}
	if at := record.TimeOf(t); at != record.NoTime || dayNumber < 0 {
		return at
	}
	return record.EndOfTime
}

const secondsADay = int64(day / time.Second)

// localDay counts the days from 1970 to the date of t in its zone.
func localDay(t time.Time) int64 {
	_, offset := t.Zone()
	seconds := t.Unix() + int64(offset)
	return (seconds - floorMod(seconds, secondsADay)) / secondsADay
}

func floorMod(a, b int64) int64 {
	rest := a % b
	if rest < 0 {
		rest += b
	}
	return rest
}
