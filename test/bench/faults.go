//go:build linux

package main

import (
	"cmp"
	"context"
	"time"
)

const (
	// behind is how far the slow clock is off, and how far back the backlog goes.
	behind = 10 * time.Minute
	// quietLimit outlasts the minute that tidegate waits, by default, for a device that has gone quiet.
	quietLimit = 68 * time.Second

	faultDevices = 20
	// mishap is the reading at which things go wrong: device 0's, in the middle of the second window.
	mishap = 7 * faultDevices
)

// fault is the small work for four windows, with one thing wrong.
type fault struct {
	name string
	// send publishes the nth reading, or whatever happens in its place.
	send func(t *trial, n int, r reading) error
	// slow is how far device 0's last reading is stamped in the past.
	slow time.Duration
	// quiet leaves the last windows with no later reading to close them.
	quiet bool
}

var faults = []fault{
	{name: "One clock is 10 minutes slow", slow: behind, send: func(t *trial, n int, r reading) error {
		if r.device == 0 {
			r.stamp = r.stamp.Add(-behind)
		}
		t.send(n, r)
		return nil
	}},
	{name: "One device sends a 10-minute backlog", send: func(t *trial, n int, r reading) error {
		for age := behind; n == mishap && age > 0; age -= time.Second {
			old := r
			old.stamp = r.stamp.Add(-age)
			t.send(n, old)
		}
		if r.device != 0 || n >= mishap {
			t.send(n, r)
		}
		return nil
	}},
	{name: "One stamp is an hour ahead", send: func(t *trial, n int, r reading) error {
		t.ledger.expect(r)
		if n == mishap {
			t.ledger.excuse(r)
			r.stamp = r.stamp.Add(time.Hour)
		}
		t.out.add(r)
		return nil
	}},
	{name: "`kill -9`, and a start a second later", send: func(t *trial, n int, r reading) error {
		t.send(n, r)
		switch n {
		case mishap:
			t.running.kill()
		case mishap + faultDevices:
			return t.startProgram()
		}
		return nil
	}},
	{name: "The stream goes quiet", quiet: true, send: func(t *trial, n int, r reading) error {
		t.send(n, r)
		return nil
	}},
}

func (b *bench) faults(ctx context.Context, e *entry) error {
	scores := make([]score, len(faults))
	var jobs []func() error
	for i, f := range faults {
		jobs = append(jobs, func() (err error) {
			scores[i], err = b.suffer(ctx, e, f)
			return err
		})
	}
	err := together(jobs)
	if err == nil {
		e.faults = scores
	}
	return err
}

func (b *bench) suffer(ctx context.Context, e *entry, f fault) (score, error) {
	t, err := b.startTrial(ctx, e, setup{careful: true})
	defer t.close()
	if err != nil {
		return score{}, err
	}
	l := load{devices: faultDevices, perSecond: faultDevices, from: nextEdge(time.Now()), length: 4 * windowSize}
	var failed error
	_, err = t.play(l, func(n int, r reading) { failed = cmp.Or(failed, f.send(t, n, r)) })
	if err = cmp.Or(err, failed); err != nil {
		return score{}, err
	}
	if f.quiet {
		return t.settle(quietLimit)
	}
	l.from, l.length = l.from.Add(l.length+carefulTolerance), time.Second
	_, err = t.play(l, func(n int, r reading) {
		if r.device == 0 {
			r.stamp = r.stamp.Add(-f.slow)
		}
		t.sendCloser(n, r)
	})
	if err != nil {
		return score{}, err
	}
	return t.settle(2 * windowSize)
}
