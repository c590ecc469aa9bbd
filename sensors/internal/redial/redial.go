// Package redial keeps a link connected. It never gives up, and tries less often the longer an
// outage has lasted, so a blip costs little time and a long outage little traffic.
package redial

import (
	"context"
	"math/rand/v2"
	"time"

	"tidegate/sensors"
)

const (
	shortestPause = 100 * time.Millisecond
	// A connection that ends sooner does not end an outage, so two clients that throw each other
	// off a broker slow down. One that merely timed out has been slow enough already.
	steady = 10 * time.Second
)

// Run calls connect, which serves one connection, until ctx ends, and reports each failure.
func Run(ctx context.Context, out sensors.Receiver, longestPause time.Duration, connect func() error) {
	outageStart := time.Now()
	for {
		start := time.Now()
		err := connect()
		if ctx.Err() != nil {
			return
		}
		out.Down(err)
		if time.Since(start) > steady {
			outageStart = time.Now()
		}
		pause := min(max(time.Since(outageStart)/8, shortestPause), longestPause)
		if !Sleep(ctx, pause-rand.N(pause/4)) {
			return
		}
	}
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
