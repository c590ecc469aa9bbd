package rules

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"tidegate/record"
)

// shapes are windows of each kind, which give v_max.
var shapes = []string{
	"size: 1m", "size: 2m, every: 45s", "gap: 40s", "gap: 40s, max_length: 90s", "size: 1m, split_by: [k]",
	"size: 1m, group_by: []", "size: 1m, group_by: [room], split_by: [k]", "size: 1m, where: v_max != 7",
}

// sporadic has three devices report now and then, with long pauses, and held up by less than the
// window's delay. It then lets the clock close everything.
func sporadic(t *testing.T, random *rand.Rand, config string) *rig {
	r := newRig(t, config)
	now := 0
	for range 80 {
		now += 1 + random.IntN([]int{20, 20, 20, 60, 400}[random.IntN(5)])
		r.until(now).send(joinDevices[random.IntN(3)], now-random.IntN(5), fmt.Sprintf(`"v":%d,"k":"k%d"`, random.IntN(10), random.IntN(2)))
		if random.IntN(30) == 0 {
			r.saveAndLoad()
		}
	}
	r.until(now + 20_000).want("late")
	return r
}

func (r *rig) rowsOf(stream string) []record.Row {
	return slices.DeleteFunc(slices.Clone(r.rows), func(row record.Row) bool { return row.Stream != stream })
}

func vMax(row *record.Row, input string) float64 {
	if i := slices.IndexFunc(row.Fields, func(f record.Field) bool { return f.Name == input+"v_max" }); i >= 0 {
		return row.Fields[i].Number
	}
	return -1
}

func TestAnAlertOverResultsFollowsThemInOrderOfTheirEnds(t *testing.T) {
	eachWorld(t, func(t *testing.T, random *rand.Rand) int {
		shape, from, lasts := shapes[random.IntN(len(shapes))], []string{"w", "d"}[random.IntN(2)], 30*random.IntN(5)
		r := sporadic(t, random, fmt.Sprintf("windows: {w: {from: s, %s, aggregate: {v: [max]}, watermark: {delay: 5s}}}\n"+
			"derived: {d: {from: w}}\nalerts: {x: {from: %s, when: v_max > 4, for: %ds}}", shape, from, lasts))
		var got, want []string
		since := map[record.Tags]int{}
		for _, row := range r.rowsOf("w") {
			from, wasTrue := since[row.Tags]
			if end, isTrue := seconds(row.End), vMax(&row, "") > 4; isTrue && !wasTrue {
				since[row.Tags] = end
			} else if wasTrue && !isTrue {
				if delete(since, row.Tags); from+lasts < end {
					want = append(want, fmt.Sprint(row.Tags, record.Firing, from+lasts), fmt.Sprint(row.Tags, record.Cleared, end))
				}
			}
		}
		for tags, from := range since {
			want = append(want, fmt.Sprint(tags, record.Firing, from+lasts))
		}
		for _, row := range r.rowsOf("x") {
			got = append(got, fmt.Sprint(row.Tags, row.State, seconds(row.Time)))
		}
		t.Log(shape)
		requireLines(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		return len(want)
	})
}

func TestAJoinOverResultsMeetsEveryRowThatStartsBeforeIt(t *testing.T) {
	eachWorld(t, func(t *testing.T, random *rand.Rand) int {
		lead, other := shapes[random.IntN(len(shapes))], []string{"size: 1m", "size: 5m", "gap: 40s", "size: 2m, every: 45s"}[random.IntN(4)]
		r := sporadic(t, random, fmt.Sprintf(`
windows:
  w: {from: s, %s, aggregate: {v: [max]}, watermark: {delay: 5s}}
  total: {from: s, %s, group_by: [], aggregate: {v: [max]}, watermark: {delay: 5s}}
derived: {j: {from: {l: w, o: total}, within: 1h}}
alerts: {nothing_is_late: {from: j, when: l.v_max > 4}}`, lead, other))
		var got, want []string
		totals := r.rowsOf("total")
		for _, row := range r.rowsOf("w") {
			newest := -1.0
			for _, total := range totals {
				if total.Time <= row.Time {
					newest = vMax(&total, "")
				}
			}
			want = append(want, fmt.Sprint(row.Tags, seconds(row.Time), vMax(&row, ""), newest))
		}
		for _, row := range r.rowsOf("j") {
			got = append(got, fmt.Sprint(row.Tags, seconds(row.Time), vMax(&row, "l."), vMax(&row, "o.")))
		}
		t.Log(lead, "with", other)
		requireLines(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		return len(want)
	})
}

// `status` warns of late rows by their arrival, which a result does not bring with it.
func TestALateResultArrivesWhenItIsFoundLate(t *testing.T) {
	for _, reader := range []string{
		"  x: {from: [first, second], size: 1m, aggregate: {v_max: [max]}}",
		"alerts: {x: {from: [first, second], when: v_max > 4}}",
		"derived: {x: {from: {l: both, o: first}}, both: {from: [first, second]}}",
	} {
		r := newRig(t, `windows:
  first: {from: s, size: 1m, group_by: [room], aggregate: [max]}
  second: {from: pv, size: 1m, group_by: [room], aggregate: [max]}
`+reader)
		for at := 0; at <= 300; at += 30 {
			r.live("s/hall/a", at, `"v":1`)
		}
		r.send("pv/hall/a", 10, `"v":9`)
		r.send("pv/hall/a", 70, `"v":9`)
		if late := r.rowsOf("late"); len(late) != 1 || late[0].Window != "x" || seconds(late[0].Arrival) != 300 {
			t.Errorf("%s: want one late row for x that arrived at 300 s, got %+v", reader, late)
		}
	}
}
