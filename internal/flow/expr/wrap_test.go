package expr

import (
	"strings"
	"testing"

	"tidegate/internal/flow/graph"
)

// lastRow is an output that keeps the last row's fields, and the names of those that are withdrawn.
type lastRow struct {
	graph.Output
	fields, withdrawn string
}

func (l *lastRow) Emit(item *graph.Item) {
	l.fields, l.withdrawn = spell(item.Fields, true), strings.Join(item.Withdrawn, " ")
}

func TestWhatIsComputedFromAWithdrawnFieldOverwritesWhatWasSent(t *testing.T) {
	for text, want := range map[string]lastRow{
		"compute: {run: run / 60}":   {fields: "stop=60 run=0", withdrawn: "run"},
		"compute: {stop: stop / 60}": {fields: "stop=1 run=0", withdrawn: "run"},
		`compute: {run: "run ?? 5"}`: {fields: "stop=60 run=5"},

		"compute: {minutes: run / 60, hours: minutes / 60}": {fields: "stop=60 run=0 minutes=0 hours=0", withdrawn: "run minutes hours"},
		"{compute: {minutes: run / 60}, keep: [minutes]}":   {fields: "minutes=0", withdrawn: "run minutes"},
		"compute: {both: run + stop}":                       {fields: "stop=60 run=0 both=60", withdrawn: "run both"},
		"compute: {run: 100 - run}":                         {fields: "stop=60 run=100", withdrawn: "run"},
		"compute: {share: stop / run, other: unheard}":      {fields: "stop=60 run=0", withdrawn: "run"},
	} {
		var got lastRow
		out := steppedOutput{Output: &got, runner: mustDecode(t, text).Start(values)}
		revision := rowAt(0, "stop=60 run=0")
		revision.Withdrawn = []string{"run"}
		if out.Emit(revision); got != want {
			t.Errorf("%s gives %+v, want %+v", text, got, want)
		}
	}
}
