//go:build linux

package main

import (
	"fmt"
	"time"
)

// figure is one line of a comparison.
type figure struct {
	name string
	// of gives the value and its text, which is empty if it was not measured.
	of           func(*entry) (value float64, text string)
	moreIsBetter bool
	charted      bool

	// against is the program that the ratio is taken to.
	against *program
	// A target is for that ratio, or for tidegate's own value. Zero is none.
	ratio, limit float64
}

func formatted(format string, value float64) (float64, string) {
	return value, fmt.Sprintf(format, value)
}

func mebibytes(bytes int64) (float64, string) { return formatted("%.1f", float64(bytes)/(1<<20)) }

func microseconds(d time.Duration) (float64, string) { return formatted("%.1f", d.Seconds()*1e6) }

// from gives a figure of a part, if that part has run.
func from[T any](part func(*entry) *T, of func(*T) (float64, string)) func(*entry) (float64, string) {
	return func(e *entry) (float64, string) {
		if part(e) == nil {
			return 0, ""
		}
		return of(part(e))
	}
}

func smallWork(e *entry) *cost  { return e.small }
func busyWork(e *entry) *cost   { return e.busy }
func serialWork(e *entry) *cost { return e.serial }
func rulesWork(e *entry) *cost  { return e.rules }

func peak(c *cost) (float64, string)       { return mebibytes(c.peak) }
func anonymous(c *cost) (float64, string)  { return mebibytes(c.anonymous) }
func perReading(c *cost) (float64, string) { return microseconds(c.perReading) }
func delay(c *cost) (float64, string)      { return formatted("%.2f", c.delay.Seconds()) }

func binarySize(e *entry) (float64, string) { return mebibytes(e.size) }

var (
	topRate = from(func(e *entry) *ceiling { return e.rate }, func(c *ceiling) (float64, string) {
		if c.unreached {
			return float64(c.perSecond), "≥ " + commas(c.perSecond)
		}
		return float64(c.perSecond), commas(c.perSecond)
	})
	idlePercent = from(func(e *entry) *float64 { return e.idleShare }, func(share *float64) (float64, string) { return formatted("%.3f", *share*100) })
	syncsMade   = from(func(e *entry) *float64 { return e.syncs }, whole)
	replayTime  = from(replayWork, func(r *replayed) (float64, string) { return formatted("%.2f", r.whole.Seconds()*1e6/float64(r.lines)) })
	replaySpeed = from(replayWork, func(r *replayed) (float64, string) { return formatted("%.2f", float64(r.decoding)/float64(r.whole)) })
)

func replayWork(e *entry) *replayed      { return e.replay }
func whole(n *float64) (float64, string) { return formatted("%.0f", *n) }

var besidePeers = []figure{
	{name: "Small: peak memory, MiB", of: from(smallWork, peak), against: telegraf, ratio: 0.5},
	{name: "Small: anonymous memory, MiB", of: from(smallWork, anonymous), against: telegraf},
	{name: "Busy: CPU a message, µs", of: from(busyWork, perReading), charted: true, against: telegraf, ratio: 0.3},
	{name: "Busy: peak memory, MiB", of: from(busyWork, peak), charted: true, against: telegraf, ratio: 0.5},
	{name: "Busy: anonymous memory, MiB", of: from(busyWork, anonymous), against: telegraf, ratio: 0.35},
	{name: "Serial: CPU a line, µs", of: from(serialWork, perReading), charted: true, against: fluentBit, ratio: 1},
	{name: "Serial: peak memory, MiB", of: from(serialWork, peak), against: fluentBit},
	{name: "Serial: anonymous memory, MiB", of: from(serialWork, anonymous), charted: true, against: fluentBit, ratio: 1.5},
	{name: "Rules: CPU a message, µs", of: from(rulesWork, perReading), charted: true, against: ekuiper, ratio: 0.3},
	{name: "Rules: peak memory, MiB", of: from(rulesWork, peak), charted: true, against: ekuiper, ratio: 0.25},
	{name: "Highest loss-free rate, messages a second", of: topRate, moreIsBetter: true, against: telegraf, ratio: 1},
	{name: "Binary, MiB", of: binarySize, limit: 12},
	{name: "Idle: CPU, % of a core", of: idlePercent, limit: 0.1},
	{name: "Small: longest delay of a result, s", of: from(smallWork, delay), limit: 0.2},
	{name: "Busy: longest delay of a result, s", of: from(busyWork, delay), limit: 1.5},
}

var besideEarlier = []figure{
	{name: "Busy: CPU a message, µs", of: from(busyWork, perReading), against: earlier, ratio: 1.05},
	{name: "Serial: CPU a line, µs", of: from(serialWork, perReading), against: earlier, ratio: 1.05},
	{name: "Highest loss-free rate, messages a second", of: topRate},
	{name: "Replay: CPU a line, µs", of: replayTime, against: earlier, ratio: 1.05},
	{name: "Replay: times as fast as `encoding/json`", of: replaySpeed},
	{name: "Small: anonymous memory, MiB", of: from(smallWork, anonymous), against: earlier, ratio: 1.05},
	{name: "Busy: anonymous memory, MiB", of: from(busyWork, anonymous), against: earlier, ratio: 1.05},
	{name: "Small: peak memory, MiB", of: from(smallWork, peak), against: earlier, ratio: 1.05},
	{name: "Busy: peak memory, MiB", of: from(busyWork, peak), against: earlier, ratio: 1.05},
	{name: "Small: longest delay of a result, s", of: from(smallWork, delay), against: earlier},
	{name: "Small: syncs a minute", of: syncsMade, against: earlier, ratio: 3},
}

// judge gives the cells for the ratio and the target. Without the other program there is no verdict.
func (f figure) judge(entries []*entry) (ratio, target string) {
	own, _ := f.of(entries[0])
	if f.limit > 0 {
		return "", verdict(fmt.Sprint("≤ ", f.limit), own <= f.limit)
	}
	for _, e := range entries {
		other, _ := f.of(e)
		if e.program != f.against || other == 0 {
			continue
		}
		if ratio = fmt.Sprintf("%.2f", own/other); e.program != earlier {
			ratio += " of " + e.name
		}
		switch {
		case f.ratio == 0:
		case f.moreIsBetter:
			target = verdict(fmt.Sprint("> ", f.ratio), own/other > f.ratio)
		default:
			target = verdict(fmt.Sprint("≤ ", f.ratio), own/other <= f.ratio)
		}
	}
	return ratio, target
}
