package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"

	sim "tidegate/firmware-sim"
)

// verdict records a failure instead of failing.
type verdict struct {
	testing.TB
	said string
}

func (v *verdict) Errorf(format string, args ...any) { v.said += fmt.Sprintf(format, args...) }

func (v *verdict) require(rows, want string) {
	v.Helper()
	if (want == "") != (v.said == "") || !strings.Contains(v.said, want) {
		v.TB.Errorf("for\n%sgot %q, want %q", rows, v.said, want)
	}
}

var (
	second = time.Unix(1, 0)
	truth  = []sim.Reading{{Device: "d", Time: second, DeviceTime: second, Fields: map[string]float64{"v": 3}}}
)

func TestMatchWindowsSeesEachDifference(t *testing.T) {
	const right = `{"start":"1970-01-01T00:00:01Z","end":"1970-01-01T00:00:02Z","tags":{"device":"d"},"fields":{"v_count":1,"v_max":3}}` + "\n"
	for rows, want := range map[string]string{
		right:         "",
		"":            "missing",
		right + right: "given twice",
		strings.Replace(right, ":3", ":3.001", 1):       "v_max is 3.001, want 3",
		strings.Replace(right, `"v_count":1,`, "", 1):   "v_count is <nil>",
		strings.Replace(right, "v_max", "ts_max", 1):    "ts_max was never measured",
		right + strings.Replace(right, `"d"`, `"e"`, 1): "no such window",
	} {
		v := &verdict{TB: t}
		MatchWindows(v, ParseRows(t, rows), sim.Windows(truth, time.Second, time.Second), second.Add(time.Second))
		v.require(rows, want)
	}
}

func TestMatchReadingsSeesEachDifference(t *testing.T) {
	const right = `{"time":"1970-01-01T00:00:01Z","time_source":"device","tags":{"device":"d"},"fields":{"v":3,"rssi":-70}}` + "\n"
	for rows, want := range map[string]string{
		right:         "",
		"":            "1 readings are missing",
		right + right: "never measured",
		strings.Replace(right, ":3", ":3.001", 1): "want map[v:3]",
		strings.Replace(right, "01Z", "01.1Z", 1): "want map[v:3]",
	} {
		v := &verdict{TB: t}
		MatchReadings(v, ParseRows(t, rows), truth)
		v.require(rows, want)
	}
}
