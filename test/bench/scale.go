//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

const (
	scaleReadings = 500_000
	scaleRate     = 25_000
	// scalePatience lets a slow machine work off the broker's queue. The largest fleet gives no result until it has.
	scalePatience = 3 * time.Minute
	// keepAlive is that of tidegate's MQTT connections.
	keepAlive = 30 * time.Second
)

// scaled is the cost of one fleet size, and how the input fared meanwhile.
type scaled struct {
	cost
	devices     int
	snapshot    int64         // bytes of the largest one written
	stall       time.Duration // the longest that the broker heard nothing from the reader
	connections int
}

func (b *bench) scale(ctx context.Context, e *entry) error {
	for _, devices := range []int{1000, 100_000} {
		s, err := b.fleet(ctx, e, devices)
		if err != nil {
			return err
		}
		e.scale = append(e.scale, s)
	}
	return nil
}

// fleet stamps the readings as if each device sent one a second, so that fleets of any size give
// one result for five readings. A shared watermark closes all their windows in one step.
func (b *bench) fleet(ctx context.Context, e *entry, devices int) (scaled, error) {
	t, err := b.newTrial(ctx, e, 0)
	defer t.close()
	if err != nil {
		return scaled{}, err
	}
	tap, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return scaled{}, err
	}
	defer tap.Close()
	var silence silence
	go relay(tap, t.address, &silence)
	if err := t.launch(setup{input: tap.Addr().String(), oneWatermark: true}); err != nil {
		return scaled{}, err
	}

	origin := nextEdge(time.Now().Add(-time.Hour))
	c, err := t.meter(scaleReadings, scalePatience, func() error {
		silence.reset()
		// One more second of readings keeps the input busy while the last windows close.
		l := load{devices, scaleRate, time.Now(), (scaleReadings/scaleRate + 1) * time.Second}
		_, err := t.play(l, func(n int, r reading) {
			if n < scaleReadings {
				r.stamp = origin.Add(time.Duration(n/devices) * time.Second)
				t.send(n, r)
			} else {
				r.stamp = origin.Add(time.Duration(scaleReadings/devices) * time.Second)
				t.sendCloser(n, r)
			}
		})
		return err
	})
	if err != nil {
		return scaled{}, err
	}
	return scaled{*c, devices, largestFile(t.dir + "/tidegate-state/snapshot*"), time.Duration(silence.longest.Load()), t.connections()}, nil
}

func largestFile(glob string) (size int64) {
	paths, _ := filepath.Glob(glob) // the pattern is sound
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			size = max(size, info.Size())
		}
	}
	return size
}

// silence is a writer that notes the longest pause between writes.
type silence struct{ last, longest atomic.Int64 }

func (s *silence) reset() {
	s.last.Store(time.Now().UnixNano())
	s.longest.Store(0)
}

func (s *silence) Write(p []byte) (int, error) {
	now := time.Now().UnixNano()
	s.longest.Store(max(s.longest.Load(), now-s.last.Swap(now)))
	return len(p), nil
}

// relay passes connections on to the broker, and shows a witness what the client sends.
func relay(listener net.Listener, broker string, witness io.Writer) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", broker)
		if err != nil {
			client.Close()
			continue
		}
		pass := func(to io.Writer, from io.Reader) {
			defer client.Close()
			defer server.Close()
			_, _ = io.Copy(to, from) // a broken connection shows as a second one
		}
		go pass(client, server)
		go pass(io.MultiWriter(server, witness), client)
	}
}
