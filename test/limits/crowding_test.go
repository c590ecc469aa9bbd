package limits_test

import (
	"fmt"
	"strings"
	"testing"
)

// An inventor sends a new name ten times a second, beside a meter that was there before it and,
// once it has fallen quiet, newcomers.
func TestAnInventorCrowdsOutNobody(t *testing.T) {
	const seconds, newcomers = 1200, 100
	for inventor, message := range map[string]string{
		"ids":            `{"device":"d%[1]d","x":1}`,
		"fields":         `{"device":"d","x%[1]d":1}`,
		"tags":           `{"device":"d","room":"r%[1]d","x":1}`,
		"ids and fields": `{"device":"d%[1]d","x%[1]d":1}`,
	} {
		var input strings.Builder
		for second := range 2 * seconds {
			input.WriteString(captured(second*1000, `{"device":"meter","kwh":1}`))
			for i := second * 10; i < second*10+10 && second > 5 && second < seconds; i++ {
				input.WriteString(captured(i*100, message, i))
			}
		}
		for i := range newcomers {
			input.WriteString(captured(2*seconds*1000, `{"device":"newcomer%d","new":1}`, i))
		}

		for _, c := range []struct {
			window string
			counts float64 // how many windows each reading is in
		}{
			{"size: 10s", 1}, {"size: 10m", 1}, {"size: 5m, every: 30s", 10},
			{"size: 10s, group_by: []", 1}, {"size: 10m, group_by: []", 1}, {"size: 5m, every: 30s, group_by: []", 10},
		} {
			t.Run(inventor+"/"+c.window, func(t *testing.T) {
				t.Parallel()
				config := sensor(`tags: {room: "{room}"}`) + fmt.Sprintf("limits: {memory: 256KiB}\nwindows: {w: {%s, aggregate: count}}", c.window)
				rows := replay(t, config, input.String(), "--capture", "--streams", "w")
				if got := total(rows, "kwh_count") / c.counts; got != 2*seconds {
					t.Errorf("%v of the meter's %d readings were counted", got, 2*seconds)
				}
				if got := total(rows, "new_count") / c.counts; got != newcomers {
					t.Errorf("the inventor left room for %v of %d newcomers", got, newcomers)
				}
			})
		}
	}
}

// With no limit, each of these would take more than the cap.
func TestAFloodOfNamesStaysWithinTheMemoryLimit(t *testing.T) {
	padding := strings.Repeat("x", 100)
	for name, message := range map[string]string{
		"ids":    `{"device":"d%[1]d","v":1}`,
		"tags":   `{"device":"d","room":"r%[1]d","v":1}`,
		"fields": `{"device":"d%[1]d","` + padding + `%[1]d":1}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const meter = `{"device":"meter","kwh":1}` + "\n"
			windows := "windows: {a: &w {size: 1d, aggregate: [count, p50]}, b: *w, c: *w, d: *w, all: {size: 1d, group_by: []}}\n"
			config := sensor(`tags: {room: "{room}"}`) + windows + "limits: {memory: 4MiB}"
			rows := replay(t, config, meter+meter+series(100_000, message, "\n")+"\n"+meter, "--streams", "all")
			if got := total(rows, "kwh_count"); got != 3 {
				t.Errorf("%v of the meter's three readings were counted", got)
			}
		})
	}
}
