//go:build linux

package main

import (
	"context"
	"log"
	"time"
)

// stairs are the rates tried, in messages a second: one for each window.
var stairs = []int{5000, 10_000, 20_000, 30_000, 40_000, 50_000, 65_000, 80_000, 100_000, 130_000}

const (
	// landing ends each window, so that a program that windows by arrival has caught up at its edge.
	landing = 250 * time.Millisecond
	// stumbles is how many lossy steps in a row end the climb. One may be the machine's fault.
	stumbles = 2
)

// ceiling is the highest rate at which every reading was counted.
type ceiling struct {
	perSecond int
	// unreached: the broker or the stairs gave out first.
	unreached bool
}

// rate raises the load window by window. A window's results come during the next.
func (b *bench) rate(ctx context.Context, e *entry) error {
	t, err := b.startTrial(ctx, e, setup{})
	defer t.close()
	if err != nil {
		return err
	}
	first := nextEdge(time.Now())
	step := func(i int) load {
		return load{1000, stairs[min(i, len(stairs)-1)], first.Add(time.Duration(i) * windowSize), windowSize - landing}
	}
	lossFree := func(i int) bool {
		s := t.ledger.scoreOf(func(k key) bool { return k.start == step(i).from.UnixMilli() })
		return s.counted == s.sent
	}

	climbed, lossy := 0, 0 // steps that were offered in time; those of them in a row with a loss
	for climbed < len(stairs) && lossy < stumbles {
		lag, err := t.play(step(climbed), t.send)
		if err != nil {
			return err
		}
		if lag > landing {
			log.Printf("rate: beside %s, the broker cannot take %s a second", e.name, commas(stairs[climbed]))
			break
		}
		if lossy++; climbed == 0 || lossFree(climbed-1) {
			lossy = 0
		}
		climbed++
	}
	if err := t.closeWindows(step(0), nextEdge(time.Now())); err != nil {
		return err
	}
	if _, err := t.settle(resultLimit); err != nil {
		return err
	}
	e.rate = &ceiling{}
	for i := range climbed {
		if lossFree(i) {
			*e.rate = ceiling{stairs[i], i == climbed-1}
		}
	}
	return nil
}
