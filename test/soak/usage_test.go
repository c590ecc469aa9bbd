//go:build soak

package soak_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"tidegate/test/harness"
)

// gauge is a resource that must level off. Slack is how far it may wander without a leak.
type gauge struct {
	name    string
	slack   int64
	read    func() int64
	samples []int64
}

func (s *site) gauges() []*gauge {
	return []*gauge{
		{name: "goroutines", slack: 3, read: func() int64 { return s.metric("tidegate_goroutines") }},
		{name: "descriptors", slack: 3, read: s.descriptors},
		{name: "engine bytes", slack: 8 << 10, read: func() int64 { return s.metric("tidegate_memory_used_bytes") }},
		{name: "resident KiB, without the binary", slack: 1024, read: s.anonymousKiB},
	}
}

// levels gives the medians of the samples' second and last quarters. The first is for warming up.
func (g *gauge) levels() (early, late int64) {
	quarter := max(len(g.samples)/4, 1)
	median := func(samples []int64) int64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
	return median(g.samples[quarter:][:quarter]), median(g.samples[len(g.samples)-quarter:])
}

func (s *site) metric(name string) int64 {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.metrics, nil)
	harness.Must(s.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	harness.Must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	harness.Must(s.t, err)
	return s.numberAfter(text, name+" ")
}

func (s *site) descriptors() int64 {
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.daemon.PID()))
	harness.Must(s.t, err)
	return int64(len(open))
}

func (s *site) anonymousKiB() int64 {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.daemon.PID()))
	harness.Must(s.t, err)
	return s.numberAfter(text, "RssAnon:")
}

func (s *site) numberAfter(text []byte, label string) int64 {
	_, rest, found := strings.Cut(string(text), "\n"+label)
	if !found {
		s.t.Fatalf("no %q in:\n%s", label, text)
	}
	number, err := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
	harness.Must(s.t, err)
	return number
}

// diskUsed adds up the files themselves, not the daemon's count of them.
func (s *site) diskUsed() (bytes int64) {
	files, err := os.ReadDir(s.stateDir())
	harness.Must(s.t, err)
	for _, file := range files {
		if info, err := file.Info(); err == nil { // or it has just been trimmed
			bytes += info.Size()
		}
	}
	return bytes
}
