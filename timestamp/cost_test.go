package timestamp_test

import (
	"testing"
	"unsafe"

	"tidegate/timestamp"
)

var usualStamps = []struct{ name, keys, stamp string }{
	{"epoch", "", "1767268800250"},
	{"rfc3339", "", "2026-01-01T13:00:00.25+01:00"},
	{"local", "zone: Europe/Berlin", "2026-01-01T13:00:00"},
	{"layout", "format: '%d.%m.%Y %H:%M'", "01.01.2026 12:00"},
	{"uptime", "trust: uptime", "123456789"},
	{"offset", "trust: offset", "946684801"},
	{"fallback", "", "junk"},
}

func stamper(t testing.TB, keys, stamp string) func() {
	d := newDevice(t, keys)
	stamps, results := [][]byte{[]byte(stamp)}, make([]timestamp.Result, 1)
	return func() { d.settings.Stamp(&d.clock, timestamp.Arrival{Time: noon}, stamps, results) }
}

func TestStampingIsCheap(t *testing.T) {
	if size := unsafe.Sizeof(timestamp.Clock{}); size > 48 {
		t.Errorf("a Clock takes %d bytes", size)
	}
	for _, c := range usualStamps {
		if n := testing.AllocsPerRun(100, stamper(t, c.keys, c.stamp)); n != 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func BenchmarkStamp(b *testing.B) {
	for _, c := range usualStamps {
		b.Run(c.name, func(b *testing.B) {
			stamp := stamper(b, c.keys, c.stamp)
			b.ReportAllocs()
			for b.Loop() {
				stamp()
			}
		})
	}
}
