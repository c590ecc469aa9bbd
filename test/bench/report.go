//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// figure is one line of the comparison.
type figure struct {
	name string
	// of gives the value and its text, which is empty if it was not measured.
	of           func(*entry) (value float64, text string)
	moreIsBetter bool
	charted      bool

	target string
	// met judges tidegate's value or, if relative, its ratio to the best peer's.
	met      func(float64) bool
	relative bool
}

func atMost(limit float64) func(float64) bool { return func(v float64) bool { return v <= limit } }

func formatted(format string, value float64) (float64, string) {
	return value, fmt.Sprintf(format, value)
}

func mebibytes(bytes int64) (float64, string) { return formatted("%.1f", float64(bytes)/(1<<20)) }

func microseconds(d time.Duration) (float64, string) { return formatted("%.1f", d.Seconds()*1e6) }

func smallWork(e *entry) *cost { return e.small }
func busyWork(e *entry) *cost  { return e.busy }

func ofCost(work func(*entry) *cost, of func(*cost) (float64, string)) func(*entry) (float64, string) {
	return func(e *entry) (float64, string) {
		if work(e) == nil {
			return 0, ""
		}
		return of(work(e))
	}
}

func peak(c *cost) (float64, string)       { return mebibytes(c.peak) }
func anonymous(c *cost) (float64, string)  { return mebibytes(c.anonymous) }
func perReading(c *cost) (float64, string) { return microseconds(c.perReading) }
func delay(c *cost) (float64, string)      { return formatted("%.2f", c.delay.Seconds()) }

func topRate(e *entry) (float64, string) {
	switch {
	case e.rate == nil:
		return 0, ""
	case e.rate.unreached:
		return float64(e.rate.perSecond), "≥ " + commas(e.rate.perSecond)
	}
	return float64(e.rate.perSecond), commas(e.rate.perSecond)
}

func idlePercent(e *entry) (float64, string) {
	if e.idleShare == nil {
		return 0, ""
	}
	return formatted("%.3f", *e.idleShare*100)
}

var figures = []figure{
	{name: "Small: peak memory, MiB", of: ofCost(smallWork, peak), charted: true, target: "ratio ≤ 0.5", met: atMost(0.5), relative: true},
	{name: "Small: anonymous memory, MiB", of: ofCost(smallWork, anonymous)},
	{name: "Busy: peak memory, MiB", of: ofCost(busyWork, peak), charted: true, target: "ratio ≤ 0.5", met: atMost(0.5), relative: true},
	{name: "Busy: anonymous memory, MiB", of: ofCost(busyWork, anonymous)},
	{name: "Busy: CPU a message, µs", of: ofCost(busyWork, perReading), charted: true, target: "ratio ≤ 0.7", met: atMost(0.7), relative: true},
	{
		name: "Highest loss-free rate, messages a second", of: topRate, moreIsBetter: true, charted: true,
		target: "ratio > 1", met: func(ratio float64) bool { return ratio > 1 }, relative: true,
	},
	{name: "Binary, MiB", of: func(e *entry) (float64, string) { return mebibytes(e.size) }, target: "≤ 11", met: atMost(11)},
	{name: "Idle: CPU, % of a core", of: idlePercent, target: "≤ 0.1", met: atMost(0.1)},
	{name: "Small: longest delay of a result, s", of: ofCost(smallWork, delay), target: "≤ 1.5", met: atMost(1.5)},
	{name: "Busy: longest delay of a result, s", of: ofCost(busyWork, delay), target: "≤ 1.5", met: atMost(1.5)},
}

// report gives Markdown tables of whatever was measured.
func report(entries []*entry) string {
	tables := []string{costTable(entries), scoreTable(entries), scaleTable(entries[0].scale)}
	return strings.Join(slices.DeleteFunc(tables, func(t string) bool { return t == "" }), "\n")
}

func costTable(entries []*entry) string {
	rows := [][]string{append(heading("Cost", entries), "ratio to the best peer", "target")}
	for _, f := range figures {
		own, text := f.of(entries[0])
		if text == "" {
			continue
		}
		row := []string{f.name, text}
		var peers []float64
		for _, e := range entries[1:] {
			value, text := f.of(e)
			if row = append(row, text); text != "" {
				peers = append(peers, value)
			}
		}
		rows = append(rows, append(row, f.judge(own, peers)...))
	}
	return markdown(rows)
}

// judge gives the cells for the ratio and the target.
func (f figure) judge(own float64, peers []float64) []string {
	judged, ratio := own, ""
	if len(peers) > 0 {
		best := slices.Min(peers)
		if f.moreIsBetter {
			best = slices.Max(peers)
		}
		if best > 0 {
			ratio = fmt.Sprintf("%.2f", own/best)
		}
		if f.relative {
			judged = own / best
		}
	}
	if f.met == nil || f.relative && len(peers) == 0 {
		return []string{ratio, f.target}
	}
	return []string{ratio, verdict(f.target, f.met(judged))}
}

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return target + ": **missed**"
}

func scoreTable(entries []*entry) string {
	rows := [][]string{heading("Windows right, readings counted", entries)}
	add := func(name string, of func(*entry) *score) {
		row := []string{name}
		for _, e := range entries {
			switch s := of(e); {
			case s == nil:
				row = append(row, "")
			case s.perfect():
				row = append(row, "all")
			default:
				row = append(row, s.String())
			}
		}
		if row[1] != "" {
			rows = append(rows, row)
		}
	}
	add("Small", func(e *entry) *score { return e.small.scored() })
	add("Busy", func(e *entry) *score { return e.busy.scored() })
	for i, f := range faults {
		add(f.name, func(e *entry) *score {
			if e.faults == nil {
				return nil
			}
			return &e.faults[i]
		})
	}
	return markdown(rows)
}

func (c *cost) scored() *score {
	if c == nil {
		return nil
	}
	return &c.score
}

func scaleTable(fleets []scaled) string {
	if len(fleets) != 2 {
		return ""
	}
	few, many := fleets[0], fleets[1]
	text := func(_ float64, text string) string { return text }
	growth := float64(many.perReading) / float64(few.perReading)
	return markdown([][]string{
		{"tidegate at scale", commas(few.devices) + " devices", commas(many.devices) + " devices", "target"},
		{"CPU a reading, µs", text(perReading(&few.cost)), text(perReading(&many.cost)), verdict("at most doubles", growth <= 2)},
		{"Peak memory, MiB", text(peak(&few.cost)), text(peak(&many.cost)), ""},
		{"Largest snapshot, MiB", text(mebibytes(few.snapshot)), text(mebibytes(many.snapshot)), ""},
		{
			"Longest stall of input, s", text(formatted("%.2f", few.stall.Seconds())), text(formatted("%.2f", many.stall.Seconds())),
			verdict(fmt.Sprintf("under the keepalive of %.0f", keepAlive.Seconds()), max(few.stall, many.stall) < keepAlive),
		},
		{"Connections lost", commas(few.connections - 1), commas(many.connections - 1), verdict("none", few.connections == 1 && many.connections == 1)},
		{"Windows right", commas(few.right), commas(many.right), verdict("all", few.perfect() && many.perfect())},
	})
}

func heading(title string, entries []*entry) []string {
	cells := []string{title}
	for _, e := range entries {
		cells = append(cells, e.name)
	}
	return cells
}

// markdown pads the cells, so that a table can be read in a terminal too. One of only a heading is left out.
func markdown(rows [][]string) string {
	if len(rows) == 1 {
		return ""
	}
	widths, rule := make([]int, len(rows[0])), make([]string, len(rows[0]))
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], len([]rune(row[i])))
		}
		rule[i] = strings.Repeat("-", widths[i])
	}
	var text strings.Builder
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}

func commas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", commas(n/1000), n%1000)
}

const tablesBegin, tablesEnd = "<!-- make bench: begin -->\n", "<!-- make bench: end -->\n"

// refreshPage replaces what stands between the page's marks, and writes PAGE.svg.
func refreshPage(path, tables, svg string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), tablesBegin)
	_, after, found := strings.Cut(rest, tablesEnd)
	if !found {
		return fmt.Errorf("%s has no place for the tables; add the lines %q and %q", path, tablesBegin, tablesEnd)
	}
	return cmp.Or(
		os.WriteFile(path, []byte(before+tablesBegin+"\n"+tables+"\n"+tablesEnd+after), 0o644),
		os.WriteFile(strings.TrimSuffix(path, filepath.Ext(path))+".svg", []byte(svg), 0o644),
	)
}
