//go:build linux

// Command bench measures tidegate beside its peers: the same work, the same broker, one run.
//
// Each trial has a Mosquitto and a scratch folder of its own, and everything stays on loopback.
// Results are checked against what was sent, so a program cannot look cheap by dropping readings.
// A missed target is only reported; the run fails if a trial breaks or tidegate miscounts.
// docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// part is one measurement. Light parts leave the processor nearly idle, so they run side by side.
type part struct {
	name    string
	light   bool
	rounds  int        // in which the programs take turns, so that a shared machine's slow minutes fall on all alike
	peers   []*program // those that take part beside tidegate
	measure func(b *bench, ctx context.Context, e *entry) error
}

var parts = []part{
	{name: "small", light: true, peers: []*program{telegraf, ekuiper, earlier}, measure: (*bench).small},
	{name: "syncs", light: true, peers: []*program{earlier}, measure: (*bench).syncs},
	{name: "idle", light: true, peers: []*program{telegraf, ekuiper}, measure: (*bench).idle},
	{name: "faults", light: true, peers: []*program{telegraf, ekuiper}, measure: (*bench).faults},
	{name: "busy", peers: []*program{earlier, telegraf, ekuiper}, measure: (*bench).busy},
	{name: "serial", peers: []*program{fluentBit, earlier}, measure: (*bench).serial},
	{name: "rules", peers: []*program{ekuiper}, measure: (*bench).rules},
	{name: "rate", peers: []*program{earlier, telegraf, ekuiper}, measure: (*bench).rate},
	{name: "scale", measure: (*bench).scale},
	{name: "replay", rounds: 20, peers: []*program{earlier}, measure: (*bench).replay},
	{name: "growth", measure: (*bench).growth},
}

// bench is one run.
type bench struct {
	mosquitto, scratch string
	smallFor, busyFor  time.Duration
	entries            []*entry // tidegate's is the first
}

// entry is a program and its figures. Those of a part that did not run stay nil.
type entry struct {
	*program
	binary string
	size   int64

	small, busy, serial, rules *cost

	syncs       *float64 // in a minute of the small work
	idleShare   *float64 // of one core
	rate        *ceiling
	faults      []score // in the order of faults
	scale       []scaled
	replay      *replayed
	growth      []grown
	allocations *float64 // for a reading
}

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	var b bench
	binaries := map[*program]*string{tidegate: flag.String(tidegate.flag, "bin/tidegate", "tidegate's `binary`")}
	for _, p := range programs[1:] {
		binaries[p] = flag.String(p.flag, "", "the `binary` of "+p.name+", to compare with it")
	}
	flag.StringVar(&b.mosquitto, "mosquitto", defaultMosquitto(), "the broker's `binary`")
	flag.DurationVar(&b.smallFor, "small-for", 80*time.Second, "how long the small, syncs and idle parts last")
	flag.DurationVar(&b.busyFor, "busy-for", 20*time.Second, "how long the busy, serial and rules parts last")
	names := flag.String("parts", "small,syncs,idle,faults,busy,serial,rules,rate,scale,replay,growth", "what to measure")
	folder := flag.String("scratch", "", "a `folder` on the disk to measure (default: the system's temporary one)")
	page := flag.String("page", "", "a Markdown `file` whose tables to replace; the chart is written beside it")
	flag.Parse()

	chosen, err := chooseParts(*names)
	if err != nil {
		return err
	}
	if min(b.smallFor, b.busyFor) < 2*windowSize {
		return fmt.Errorf("-small-for and -busy-for must cover two windows; give %v or more", 2*windowSize)
	}
	machine, err := describeMachine(b.mosquitto)
	if err != nil {
		return err
	}
	if b.scratch, err = makeScratch(*folder); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	for _, p := range programs {
		if p == tidegate || *binaries[p] != "" {
			if err := b.enter(p, *binaries[p]); err != nil {
				return err
			}
		}
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	err = b.measure(ctx, chosen)
	tables := machine + "\n\n" + report(b.entries)
	fmt.Print(tables)
	if err = errors.Join(err, b.entries[0].miscounts()); err != nil || *page == "" {
		return err
	}
	return refreshPage(*page, tables, chart(b.entries))
}

func chooseParts(names string) ([]part, error) {
	var chosen []part
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-parts: there is no %q; choose from %s", name, flag.Lookup("parts").DefValue)
		}
		if !slices.ContainsFunc(chosen, func(p part) bool { return p.name == name }) {
			chosen = append(chosen, parts[i])
		}
	}
	return chosen, nil
}

// measure runs the light parts together, and then each heavy one alone.
func (b *bench) measure(ctx context.Context, chosen []part) error {
	var light, heavy []func() error
	for _, p := range chosen {
		if p.light {
			light = append(light, b.jobs(ctx, p)...)
		} else {
			heavy = append(heavy, slices.Repeat(b.jobs(ctx, p), max(p.rounds, 1))...)
		}
	}
	err := together(light)
	for _, job := range heavy {
		if ctx.Err() == nil {
			err = errors.Join(err, job())
		}
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}

// jobs gives one round of a part: a measurement for each program that takes part.
func (b *bench) jobs(ctx context.Context, p part) (jobs []func() error) {
	for _, e := range b.entries {
		if e.program != tidegate && !slices.Contains(p.peers, e.program) {
			continue
		}
		announce := sync.OnceFunc(func() { log.Printf("%s: %s", p.name, e.name) })
		jobs = append(jobs, func() error {
			announce()
			if err := p.measure(b, ctx, e); err != nil {
				return fmt.Errorf("%s, %s: %w", p.name, e.name, err)
			}
			return nil
		})
	}
	return jobs
}

func together(jobs []func() error) error {
	var running sync.WaitGroup
	errs := make([]error, len(jobs))
	for i, job := range jobs {
		running.Go(func() { errs[i] = job() })
	}
	running.Wait()
	return errors.Join(errs...)
}

// miscounts gives an error if any result was wrong or missing, the search for the top rate aside.
func (e *entry) miscounts() error {
	scores := slices.Clone(e.faults)
	for _, c := range []*cost{e.small, e.busy, e.serial, e.rules} {
		if c != nil {
			scores = append(scores, c.score)
		}
	}
	for _, s := range e.scale {
		scores = append(scores, s.score)
	}
	if i := slices.IndexFunc(scores, func(s score) bool { return !s.perfect() }); i >= 0 {
		return fmt.Errorf("%s gave wrong results: %v", e.name, scores[i])
	}
	return nil
}
