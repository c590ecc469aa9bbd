package window_test

import (
	"fmt"
	"strings"
	"testing"

	"tidegate/internal/app/engine"
	"tidegate/internal/base/setting"
)

func TestAKeyThatNoFieldFollowsIsReported(t *testing.T) {
	for _, c := range []struct{ steps, window, fault, warning string }{
		{"", "aggregate: {litres: increase}, counters: {liters: {wrap: 8}}", `did you mean "litres"?`, ""},
		{"", "aggregate: {litres: increase}, counters: {'liter*': {wrap: 8}}", "litres", ""},
		{"", "aggregate: {kwh: increase, kw: mean}, counters: {kw: {wrap: 8}}", `did you mean "kwh"?`, ""},
		{"", "aggregate: {'l_*': increase}, counters: {rain: {wrap: 8}}", "l_*", ""},
		{"compute: {litres: n * 2}, keep: [litres]", "aggregate: [increase], counters: {liters: {wrap: 8}}", `did you mean "litres"?`, ""},
		{"compute: {litres: n * 2}", "aggregate: [increase], counters: {liters: {wrap: 8}}", "", `did you mean "litres"?`},
		{"", "aggregate: [increase], counters: {'*': {max_per_hour: 9}, rain: {wrap: 8}}", "", `"*" comes first`},
		{"", "aggregate: {'*': mean, kwh: increase}", "", `"*" comes first`},
		{"compute: {litres: n * 2}, keep: [litres]", "aggregate: {liters: increase}", "", `did you mean "litres"?`},
		{"", "aggregate: [increase], counters: {rain: {wrap: 8}, '*': {max_per_hour: 9}}", "", ""},
		{"", "aggregate: {'l_*': increase}, counters: {'*_hot': {wrap: 8}, l_cold: {wrap: 8}}", "", ""},
		{"", "aggregate: {litres: increase}, counters: {'l*': {wrap: 8}}", "", ""},
		{"", "aggregate: {'l?': increase, 'l*': mean}", "", ""},
		{"", "aggregate: [increase], counters: {v: {wrap: 8}}", "", ""},
		{"compute: {litres: n * 2}", "aggregate: [increase], counters: {rain: {wrap: 8}}", "", ""},
	} {
		text := fmt.Sprintf("gateway: g\nsensors: {s: {type: serial}}\nderived: {d: {from: s, %s}}\nwindows: {w: {from: d, size: 1h, %s}}",
			c.steps, c.window)
		file, err := setting.Parse("c.yaml", []byte(text), setting.Options{})
		if err != nil {
			t.Fatal(err)
		}
		engine.DecodeSettings(file)
		fault, warning := "", ""
		if err := file.Err(); err != nil {
			fault = err.Error()
		}
		for _, w := range file.Warnings() {
			warning += w.Message
		}
		says := func(got, want string) bool { return strings.Contains(got, want) && (got == "") == (want == "") }
		if !says(fault, c.fault) || !says(warning, c.warning) {
			t.Errorf("%s: got the fault %q and the warning %q, want %q and %q", c.window, fault, warning, c.fault, c.warning)
		}
	}
}
