package file

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidegate/record"
	"tidegate/sinks"
)

// newRevisingGateway gives a dated table in Oslo, where 00:00 and 01:00 UTC on 2026-10-25 both print as 02:00.
func newRevisingGateway(t *testing.T, columns string) *gateway {
	g := newGatewayOf(t, "{month}.csv", "format: table, zone: Europe/Oslo, columns: ["+columns+"]")
	g.env.Streams = func() []sinks.Stream {
		return []sinks.Stream{{Name: "hour", Kind: record.ResultRow, Revises: true, Tags: []string{"device", "tariff"}}}
	}
	return g
}

func TestTheRepeatedHourStaysInOrderWhereverItCrashes(t *testing.T) {
	const summer, winter = "2026-10-25 00", "2026-10-25 01"
	for name, survive := range crashes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for step, crashed := 0, true; crashed; step++ {
				g := newRevisingGateway(t, "start, device, t")
				disk := &fragileDisk{t: t, folder: filepath.Dir(g.path), vault: t.TempDir()}
				g.disk = disk
				g.queue.Add(
					hour(winter, "a", 0, "t", 1.0), hour(summer, "a", 0, "t", 2.0), hour(winter, "b", 0, "t", 3.0),
					hour(summer, "c", 0, "t", 4.0), hour(summer, "b", 0, "t", 3.0), hour(winter, "c", 0, "t", 5.0),
					hour(winter, "a", 1, "t", 6.0), hour(summer, "b", 1, "t", 7.0),
				)
				crashed = g.drainWithCrashes(disk, survive, []int{step, step % 7})
				g.require(strings.ReplaceAll("start,device,t\n@,a,2\n@,a,6\n@,b,7\n@,b,3\n@,c,4\n@,c,5\n", "@", "2026-10-25 02:00:00"))
			}
		})
	}
}

func TestARevisionTakesNoOtherWindowsLine(t *testing.T) {
	at := func(start string, revision int, value float64) record.Row {
		return hour("2026-10-"+start, "a", revision, "t", value)
	}
	tariff := at("20 00", 0, 2)
	tariff.Tags = record.TagsOf(map[string]string{"device": "a", "tariff": "low"})
	quarter := func(n time.Duration, revision int, value float64) record.Row {
		row := at("20 00", revision, value)
		row.Time = row.Time.Add(n * time.Second / 4)
		row.End = row.Time.Add(time.Second / 4)
		return row
	}
	quarters := []record.Row{quarter(0, 0, 1), quarter(1, 0, 2), quarter(0, 1, 3)}
	for name, c := range map[string]struct {
		columns string
		rows    []record.Row
		want    string
		refused int
	}{
		"only the end is shown": {"end, device, t", []record.Row{at("25 00", 0, 2), at("24 23", 0, 1), at("24 23", 1, 3)},
			"2026-10-25 02:00:00,a,3\n2026-10-25 02:00:00,a,2\n", 0},
		"neither has a line yet": {"start, t", []record.Row{at("24 00", 0, 9), at("25 01", 1, 2), at("25 00", 1, 1)},
			"2026-10-24 02:00:00,9\n2026-10-25 02:00:00,1\n2026-10-25 02:00:00,2\n", 0},
		"it lacks a tag": {"start, device, tariff, t", []record.Row{at("20 00", 0, 1), tariff, at("20 00", 1, 3)},
			"2026-10-20 02:00:00,a,,3\n2026-10-20 02:00:00,a,low,2\n", 0},
		"within a second": {"start, device, t", quarters, "2026-10-20 02:00:00,a,1\n2026-10-20 02:00:00,a,2\n", 1},
		"with time_ms": {"start, time_ms, device, t", quarters,
			"2026-10-20 02:00:00,1792454400000,a,3\n2026-10-20 02:00:00,1792454400250,a,2\n", 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := newRevisingGateway(t, c.columns)
			g.send(c.rows...)
			g.require(strings.ReplaceAll(c.columns, " ", "") + "\n" + c.want)
			if refused := g.queue.Refused(); len(refused) != c.refused {
				t.Errorf("refused %v, want %d", refused, c.refused)
			}
		})
	}
}
