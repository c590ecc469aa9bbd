package status

import (
	"strings"
	"testing"
	"time"

	"tidegate/internal/config"
	"tidegate/internal/daemon"
	"tidegate/internal/engine"
	"tidegate/pipeline"
)

func TestAConfigThatDoesNotFitTheDevicesIsNamed(t *testing.T) {
	now := time.Now()
	base := daemon.Baseline{At: now.Add(-time.Hour), Counts: engine.Report{
		Sensors: []engine.SensorReport{{Name: "s", Ledger: engine.Ledger{Accepted: 1000, Fallback: 1000}}},
		Windows: []engine.WindowReport{{Name: "w", Results: 5}},
	}}
	for name, c := range map[string]struct {
		size, up          time.Duration
		fallback, results uint64
		want              string
	}{
		"mended since":     {time.Minute, time.Hour, 1000, 6, ""},
		"a few bad times":  {time.Minute, time.Hour, 1020, 6, ""},
		"wrong time.field": {time.Minute, time.Hour, 1100, 6, "100 of the last 100 readings had no usable time"},
		"wrong aggregate":  {time.Minute, time.Hour, 1000, 5, "no result has come of the last 100 readings"},
		"a long window":    {2 * time.Hour, time.Hour, 1000, 5, ""},
		"just plugged in":  {time.Minute, time.Minute, 1000, 5, ""},
		"a session":        {0, time.Hour, 1000, 5, ""},
	} {
		r := Report{Now: now, Windows: []Window{{Name: "w", Results: c.results}}, Sensors: []Sensor{{
			Name: "s", Link: Link{Up: true, Since: now.Add(-c.up)}, Devices: 1, LastArrival: now, Ledger: Ledger{Accepted: 1100, Fallback: c.fallback},
		}}}
		r.diagnoseConfig(&config.Config{Engine: engine.Settings{Windows: []pipeline.Settings{{Name: "w", Size: c.size}}}}, base)
		got := ""
		for _, p := range r.Problems {
			got += p.What
		}
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
