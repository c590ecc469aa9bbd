package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tidegate/record"
)

func (r *rig) reloadTo(config string) {
	r.Helper()
	r.step(Input{Kind: Reload, Settings: mustParse(r, config).Text})
}

// of gives the rig with only one device's rows.
func (r *rig) of(device string) *rig {
	only := *r
	only.rows = slices.DeleteFunc(slices.Clone(r.rows), func(row record.Row) bool { return tagOf(row, record.DeviceTag) != device })
	return &only
}

func tagOf(row record.Row, name string) string {
	value, _ := row.Tags.Get(name)
	return value
}

func TestAReloadThatLeavesTheMeaningAloneCutsNothing(t *testing.T) {
	const config = "sensors: {s: {type: serial, %s}}\nwindows: {w: {size: 1h, aggregate: increase, %s}}"
	for _, edit := range [][2]string{
		{"", "watermark: {idle: 5m}"}, {"", "watermark: {delay: 1s}"}, {"drop: [rssi]", ""}, {"silent_after: 2h", ""},
		{"fields: {kwh: {valid: [0, 1000], unit: kWh}}", ""}, {"devices: {other: {name: x, values: {k: 1}}}", ""}, {"type: tcp", ""},
	} {
		r := newRig(t, fmt.Sprintf(config, "", ""))
		for _, kwh := range []int{100, 130, 137, 139} {
			if kwh == 137 {
				r.reloadTo(strings.Replace(fmt.Sprintf(config, edit[0], edit[1]), "type: serial, type", "type", 1))
			}
			r.send(`{"kwh":%d}`, kwh)
			r.wait(time.Minute)
		}
		r.Flush()
		r.want("w", "12:00:00 kwh_increase=39")
	}
}

func TestNoStepSpansAChangeOfMeaning(t *testing.T) {
	const config = "sensors: {s: {type: serial, %s}}\nwindows: {w: {size: 1h, aggregate: increase}}"
	for _, edit := range [][2]string{
		{"fields: {kwh: {scale: 1}}", "fields: {kwh: {scale: 2}}"},
		{"compute: {kwh: kwh * 1}", "compute: {kwh: kwh * 2}"},
		{"compute: {kwh: kwh * k}, devices: {s: {values: {k: 1}}}", "compute: {kwh: kwh * k}, devices: {s: {values: {k: 2}}}"},
	} {
		r := newRig(t, fmt.Sprintf(config, edit[0]))
		for i, kwh := range []int{100, 130, 120, 122} { // doubled, the third would pass for a true step
			if i == 2 {
				r.reloadTo(fmt.Sprintf(config, edit[1]))
			}
			r.send(`{"kwh":%d,"other":%d}`, kwh, 10+i)
			r.wait(time.Minute)
		}
		r.Flush()
		r.want("w", "12:00:00 kwh_increase=30 other_increase=1 partial", "12:00:00 kwh_increase=4 other_increase=2 partial")
	}
}

func TestEditingOneDevicesEntryDisturbsNoOther(t *testing.T) {
	const config = "sensors: {s: {type: serial, compute: {v: v - error}, devices: {'*': {values: {error: 0}}, a: {%s}}}}\n" + minuteSums
	for edit, want := range map[string][]string{
		"values: {error: 1}": {"12:00:00 v_sum=5 partial", "12:00:00 v_sum=4 partial"},
		"tags: {room: loft}": {"12:00:00 v_sum=5 partial", "12:00:00 v_sum=5"}, // another series
		"silent_after: 1h":   {"12:00:00 v_sum=10"},
	} {
		r := newRig(t, fmt.Sprintf(config, ""))
		for range 2 {
			r.send(`{"device":"a","v":5}`)
			r.send(`{"device":"b","v":5}`)
			r.wait(time.Second)
			r.reloadTo(fmt.Sprintf(config, edit))
		}
		r.Flush()
		r.of("a").want("w", want...)
		r.of("b").want("w", "12:00:00 v_sum=10")
	}
}

func TestARemovedSensorsWindowsCloseOnTime(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		const window = "windows: {w: {size: 1h, aggregate: sum}}"
		r := newRig(t, "sensors: {s: {type: mqtt, topics: t}, other: {type: serial}}\n"+window)
		r.link(LinkDown)
		r.wait(2 * time.Hour) // so that the link's clock is far behind idle time
		r.send(`{"v":1}`)
		r.link(LinkDown)
		r.reloadTo("sensors: {other: {type: serial}}\n" + window)
		if restarts {
			r.restart(0)
		}
		r.wait(59 * time.Minute)
		r.want("w")
		r.wait(5 * time.Hour)
		r.want("w", "14:00:00 v_sum=1")
		r.want("events")
	}
}

func TestInputThatWaitedInAFreezeIsMarked(t *testing.T) {
	r := newRig(t, serialSensor)
	r.send(`{"v":1}`)
	r.sleep(80 * time.Second)
	r.step(Input{Kind: Stalled, Behind: true})
	r.send(`{"v":2}`)
	r.wait(20 * time.Second)
	r.send(`{"v":3}`)
	r.want("s", "12:00:00 v=1", "12:01:20 v=2 backlog", "12:01:40 v=3")
}

func TestAGapBooksNoStepTwice(t *testing.T) {
	r := newRig(t, serialSensor+"windows: {w: {size: 1h, aggregate: increase}}")
	r.send(`{"kwh":100}`)
	r.wait(time.Second)
	r.send(`{"kwh":101}`)
	r.sleep(time.Hour) // a run whose state is gone has sent what the meter used until 150
	r.step(Input{Kind: Start, Gap: true})
	r.send(`{"kwh":150}`)
	r.wait(time.Second)
	r.send(`{"kwh":152}`)
	r.Flush()
	r.want("w", "12:00:00 kwh_increase=1 incomplete", "13:00:00 kwh_increase=2 incomplete")
}

func TestASeriesThatAnEditEndsIsCutAndItsAlertCleared(t *testing.T) {
	const config = `sensors: {s: {type: mqtt, %s}}
windows: {w: {size: 1h, aggregate: increase}, total: {from: w, size: 1h, group_by: [], aggregate: sum}}
alerts: {high: {from: s, when: kwh == 130}}`
	const named = "topics: 'loft/{device}', devices: {a: {name: oven}}"
	for name, edit := range map[string][2]string{
		"renamed":         {named, "topics: 'loft/{device}', devices: {a: {name: stove}}"},
		"no longer named": {named, "topics: 'loft/{device}'"},
		"a tag more":      {named, named + ", tags: {site: barn}"},
		"another device":  {"topics: 'loft/{device}'", "topics: 'loft/{device}', device: 'x-{device}'"},
		"a level more":    {"topics: '+/{device}'", "topics: '{room}/{device}'"},
		"a level fewer":   {"topics: '{room}/{device}'", "topics: '+/{device}'"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, fmt.Sprintf(config, edit[0]))
			r.sendCounter("loft/a", 100, 130)
			r.reloadTo(fmt.Sprintf(config, edit[1]))
			r.want("w", "12:00:00 kwh_increase=30 partial")
			r.sendCounter("loft/a", 137, 139)
			r.wait(time.Hour)
			r.want("w", "12:00:00 kwh_increase=30 partial", "12:00:00 kwh_increase=2")
			r.want("total", "12:00:00 kwh_increase_sum=30 partial", "12:00:00 kwh_increase_sum=2 partial")
			if alerts := r.Report().Streams[3]; alerts.Rows != 2 {
				t.Errorf("the alert did not fire and clear: %+v", alerts)
			}
		})
	}
}

func TestTheRestOfAWindowIsPartialWhenARenameIsUndone(t *testing.T) {
	const config = "sensors: {s: {type: mqtt, topics: '{device}', devices: {%s}}}\nwindows: {w: {size: 1h, aggregate: increase}}"
	for _, restarts := range []bool{false, true} {
		r := newRig(t, fmt.Sprintf(config, ""))
		r.sendCounter("a", 100, 101)
		r.reloadTo(fmt.Sprintf(config, "a: {name: oven}"))
		if restarts {
			r.restart(0)
		}
		r.reloadTo(fmt.Sprintf(config, ""))
		r.sendCounter("a", 150, 152)
		r.wait(50 * time.Minute)
		r.want("w", "12:00:00 kwh_increase=1 partial")
		r.wait(10 * time.Minute)
		r.want("w", "12:00:00 kwh_increase=1 partial", "12:00:00 kwh_increase=2 partial")
	}
}

func TestNoStepSpansTwoMetersThatSwapNames(t *testing.T) {
	const config = "sensors: {s: {type: mqtt, topics: '{device}', devices: {%s: {name: oven}, %s: {name: pump}}}}\n" +
		"windows: {w: {size: 1h, aggregate: increase}}"
	r := newRig(t, fmt.Sprintf(config, "a", "b"))
	r.sendCounter("a", 100, 101)
	r.reloadTo(fmt.Sprintf(config, "b", "a"))
	r.sendCounter("b", 150, 152)
	r.Flush()
	r.want("w", "12:00:00 kwh_increase=1 partial", "12:00:00 kwh_increase=2 partial")
}

func TestAnEditThatEndsNoSeriesKeepsItsDevices(t *testing.T) {
	const config = "sensors: {s: {type: mqtt, %s}}\nwindows: {w: {size: 1h, aggregate: {kwh: increase}}}"
	for _, edits := range [][]string{
		{"topics: '{room}/{device}'", "topics: ['{room}/{device}', '{site}/{room}/{device}']", "topics: '{room}/{device}'"},
		{"topics: 'loft/{device}'", "topics: ['+/{device}', '{site}/{room}/{device}']"},
		{
			"topics: '+/{device}', compute: {x: k}, devices: {a: {name: oven, values: {k: 1}}}",
			"topics: '+/{device}', compute: {x: k}, devices: {a: {name: oven, values: {k: 1}}, spare: {name: oven, values: {k: 2}}}",
			"topics: '+/{device}', compute: {x: k}, devices: {a: {name: oven, values: {k: 1}}}",
		},
	} {
		r := newRig(t, fmt.Sprintf(config, edits[0]))
		r.sendCounter("loft/a", 100, 130)
		for _, edit := range edits[1:] {
			r.reloadTo(fmt.Sprintf(config, edit))
		}
		if devices := r.Report().Sensors[0].Devices; devices != 1 {
			t.Errorf("%q left %d devices", edits, devices)
		}
		r.sendCounter("loft/a", 137, 139)
		r.Flush()
		r.want("w", "12:00:00 kwh_increase=39")
	}
}

func (r *rig) sendCounter(topic string, totals ...int) {
	for _, kwh := range totals {
		r.step(Input{Kind: Frame, Frame: record.Frame{Sensor: "s", Topic: topic, Payload: fmt.Appendf(nil, `{"kwh":%d}`, kwh)}})
		r.wait(time.Minute)
	}
}

func TestTheRestOfATotalIsPartialWhenADeviceIsRenamedInABacklog(t *testing.T) {
	const config = `sensors: {s: {type: serial, time: {field: ts}, devices: {%s}}}
windows: {w: {size: 1h, group_by: [], aggregate: sum}}`
	const yesterday = 1767182400
	r := newRig(t, fmt.Sprintf(config, ""))
	r.send(`{"device":"a","ts":%d,"v":1}`, yesterday)
	r.reloadTo(fmt.Sprintf(config, "a: {name: oven}"))
	r.send(`{"device":"a","ts":%d,"v":2}`, yesterday+60)
	r.Flush()
	r.want("w", "12:00:00 v_sum=1 partial", "12:00:00 v_sum=2 partial")
}

func TestAJoinsWaitingRowKeepsTheValueThatAnEditEnds(t *testing.T) {
	const config = `sensors: {s: {type: serial, time: {field: ts}}, sun: {type: serial, time: {field: ts}, devices: {%s}}}
derived: {house: {from: {grid: s, solar: sun}, compute: {load: "grid.w + (solar.w ?? 0)"}, keep: [load]}}`
	r := newRig(t, fmt.Sprintf(config, ""))
	r.step(Input{Kind: Frame, Frame: record.Frame{Sensor: "sun", Payload: []byte(`{"ts":1767268800,"w":1000}`)}})
	r.send(`{"ts":1767268800,"w":60}`)
	r.want("house")
	r.reloadTo(fmt.Sprintf(config, "sun: {name: roof}"))
	r.Flush()
	r.want("house", "12:00:00 load=1060")
}

func TestAnAddedWindowMarksTheRowsWhoseReadingsItMissed(t *testing.T) {
	for _, sensor := range []string{serialSensor, timedSensor} {
		r := newRig(t, sensor+minuteSums)
		for i := range 9 {
			if i == 3 {
				r.restart(0)
				r.reloadTo(sensor + "windows: {w: {size: 1m, aggregate: sum}, direct: {size: 2m, aggregate: {v: sum}}, " +
					"above: {from: w, size: 2m, aggregate: {v_sum: sum}}}")
			}
			r.send(`{"v":1,"ts":%d}`, r.truth)
			r.wait(30 * time.Second)
		}
		r.Flush()
		r.want("direct", "12:00:00 v_sum=1 partial", "12:02:00 v_sum=4", "12:04:00 v_sum=1")
		r.want("above", "12:00:00 v_sum_sum=2 partial", "12:02:00 v_sum_sum=4", "12:04:00 v_sum_sum=1")
	}
}

func TestAnAddedWindowGoesByEventTimeAndMakesNoRowOfRevisionsAlone(t *testing.T) {
	const minutes = "w: {size: 1m, aggregate: sum, watermark: {late: revise, idle: 1d}}"
	r := newRig(t, timedSensor+"windows: {"+minutes+"}")
	send := func(minute int) { r.send(`{"v":1,"ts":%d}`, noon.Add(time.Duration(minute-60)*time.Minute)) }
	for minute := range 25 {
		if minute == 15 {
			r.reloadTo(timedSensor + "windows: {" + minutes + ", above: {from: w, size: 10m, aggregate: sum}}")
		}
		send(minute)
	}
	send(3)
	r.wait(time.Minute)
	r.Flush()
	r.want("above", "11:10:00 v_sum_sum=6 partial", "11:20:00 v_sum_sum=5")
	if late := r.stream("late"); len(late) != 1 {
		t.Errorf("got %d late rows, want the revision of 11:03", len(late))
	}
}
