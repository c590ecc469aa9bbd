package replay

import (
	"fmt"
	"strings"
	"testing"

	"tidegate/internal/app/config"
	"tidegate/sinks"
	"tidegate/sinks/stdout"
)

func TestARevisionNeverCountsOnTopOfItsRow(t *testing.T) {
	row := func(hour, value, revision int) string {
		return fmt.Sprintf(`{"stream":"hour","start":"2026-06-01T%02d:00:00Z","end":"2026-06-01T%02d:00:00Z",`+
			`"tags":{"device":"m","sensor":"m"},"fields":{"v_sum":%d},"revision":%d}`+"\n", hour, hour+1, value, revision)
	}
	const revising, derived = ", watermark: {late: revise}", "derived: {copy: {from: hour, compute: {w: v_sum}}}"
	written := row(8, 1, 0) + row(9, 10, 0) + row(9, 20, 1) + row(10, 100, 0) + row(8, 2, 1) + row(8, 3, 2)
	exported := row(8, 3, 2) + row(9, 20, 1) + row(10, 100, 0)
	for name, c := range map[string]struct {
		watermark, more, input string
		sum                    int
		says                   string
	}{
		"it replaces the row":              {revising, "", written, 123, "6 accepted"},
		"the window does not revise":       {"", "", written, 111, "lacks `late: revise`"},
		"a derived stream reads it":        {revising, derived, written, 111, "tidegate export"},
		"an export has nothing to replace": {"", derived, exported, 123, "3 accepted"},
	} {
		t.Run(name, func(t *testing.T) {
			cfg, err := config.Parse("c.yaml", fmt.Appendf(nil, `
sensors: {m: {type: serial, port: absent, time: {field: ts}}}
windows:
  hour: {size: 1h, aggregate: sum%s}
  day: {from: hour, size: 1d, aggregate: sum}
%s`, c.watermark, c.more), config.Options{Factories: []sinks.Factory{stdout.Factory}})
			if err != nil {
				t.Fatal(err)
			}
			var rows, summary strings.Builder
			options := Options{Rows: true, Stdin: strings.NewReader(c.input), Stderr: &summary}
			err = Run(cfg, []Input{{Name: "-"}}, options, Print(&rows, "json", []string{"day"}))
			want := fmt.Sprintf(`"v_sum_sum":%d}`, c.sum)
			if err != nil || !strings.Contains(rows.String(), want) || !strings.Contains(summary.String(), c.says) {
				t.Errorf("want %s and %q; got %v\n%s%s", want, c.says, err, &rows, &summary)
			}
		})
	}
}
