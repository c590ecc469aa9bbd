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

func TestAWithdrawnFieldIsZeroUnlessComputeGivesItAValue(t *testing.T) {
	for text, want := range map[string]lastRow{
		"compute: {run: run / 60}":   {fields: "stop=60 run=0", withdrawn: "run"},
		"compute: {stop: stop / 60}": {fields: "stop=1 run=0", withdrawn: "run"},
		`compute: {run: "run ?? 5"}`: {fields: "stop=60 run=5"},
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
