//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"
)

const replayLines = 200_000

// replayed is the CPU time of all rounds so far, on one core.
type replayed struct {
	lines    int
	whole    time.Duration // of `tidegate replay`, with its results printed
	decoding time.Duration // of encoding/json, only decoding it into a map
}

func (b *bench) replay(ctx context.Context, e *entry) error {
	t, err := b.bareTrial(ctx, e)
	if err != nil {
		return err
	}
	l, lines := b.busyLoad(), lineWriter{}
	l.from = l.from.Add(-time.Hour) // stamps ahead of the clock would be refused
	for n := range replayLines {
		r := nthReading(n, l.devices, l.due(n))
		lines.add(r)
		t.ledger.expect(r)
	}
	if err := cmp.Or(t.configure(setup{port: "/dev/unused"}), writeFiles(t.dir, map[string]string{"lines": string(lines.text)})); err != nil {
		return err
	}
	whole, err := t.replayFile("lines")
	if err != nil {
		return err
	}
	decoding, err := decodeLines(lines.text)
	before := cmp.Or(e.replay, &replayed{})
	e.replay = &replayed{before.lines + replayLines, before.whole + whole, before.decoding + decoding}
	return errors.Join(err, os.RemoveAll(t.dir))
}

func (t *trial) replayFile(name string) (time.Duration, error) {
	cmd := exec.CommandContext(t.ctx, t.binary, "replay", "-c", "tidegate.yaml", name)
	var summary bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = t.dir, []string{"GOMAXPROCS=1"}, &summary
	rows, err := cmd.Output()
	for row := range bytes.Lines(rows) {
		err = cmp.Or(err, t.receive(row))
	}
	if s := t.ledger.score(); err != nil || !s.perfect() {
		return 0, errors.Join(err, fmt.Errorf("%v:\n%s", s, &summary))
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

func decodeLines(text []byte) (time.Duration, error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	before, err := cpuOf(os.Getpid())
	for line := range bytes.Lines(text) {
		var decoded map[string]any
		err = cmp.Or(err, json.Unmarshal(line, &decoded))
	}
	after, unread := cpuOf(os.Getpid())
	return after - before, cmp.Or(err, unread)
}
