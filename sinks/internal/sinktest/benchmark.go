package sinktest

import (
	"testing"

	"tidegate/sinks"
)

// Benchmark drains a backlog of b.N rows, and reports rows a second and bytes a row: those of
// TCP's payload in both directions or, without a network, those written.
func Benchmark(b *testing.B, target Target) {
	target.addProxy(b)
	queue := &Queue{}
	d := Deliver(b, Decode(b, target.Factory, target.Settings(target.proxied())), sinks.Options{}, queue)
	bytes := func() int64 {
		if target.Proxy == nil {
			return d.Report().Bytes
		}
		return target.Proxy.Sent() + target.Proxy.Received()
	}
	queue.Add(Rows(0, 1)...)
	d.Drained()

	rows, before := Rows(1, b.N), bytes()
	b.ReportAllocs()
	b.ResetTimer()
	queue.Add(rows...)
	d.Drained()
	b.StopTimer()
	d.Stop()
	if report := d.Report(); report.Rows != int64(b.N)+1 {
		b.Fatalf("%d rows were to be delivered: %+v", b.N+1, report)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
	b.ReportMetric(float64(bytes()-before)/float64(b.N), "wire-B/row")
}
