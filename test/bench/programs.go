//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"time"
)

// Every program reads and writes the same topics, under the same client id for its input.
const (
	readingsFilter = "sensors/+"
	resultsTopic   = "results"
	readerID       = "bench-reader"
)

// program is how to set one contender up for the work, and how to read its results.
type program struct {
	name  string
	args  []string // run in the trial's folder
	files func(setup) (map[string]string, error)
	parse func(payload []byte) (result, error)
}

// setup is what differs from trial to trial.
type setup struct {
	input, output string // brokers' addresses
	// careful turns on the safeguards that cost a peer something. tidegate's are always on.
	careful bool
	// oneWatermark makes tidegate close all devices' windows at once.
	oneWatermark bool
}

// carefulTolerance is how long a careful eKuiper waits for stragglers. It is its default.
const carefulTolerance = time.Second

var tidegate = program{
	name: "tidegate",
	args: []string{"run", "-c", "tidegate.yaml"},
	files: func(s setup) (map[string]string, error) {
		scope := "device"
		if s.oneWatermark {
			scope = "window"
		}
		return map[string]string{"tidegate.yaml": fmt.Sprintf(`
gateway: bench
sensors:
  nodes: {type: mqtt, broker: "tcp://%s", client_id: %s, topics: %q, time: {field: ts}}
windows:
  stats: {size: %v, aggregate: [count, min, max, mean], watermark: {scope: %s}}
sinks:
  up: {type: mqtt, broker: "tcp://%s", topic: %s}
`, s.input, readerID, readingsFilter, windowSize, scope, s.output, resultsTopic)}, nil
	},
	parse: func(payload []byte) (result, error) {
		var row struct {
			Start  time.Time
			Tags   struct{ Device string }
			Fields statistics
		}
		err := json.Unmarshal(payload, &row)
		return result{key{row.Tags.Device, row.Start.UnixMilli()}, row.Fields}, err
	},
}

// telegraf has no windows by event time. Its long grace keeps it from discarding old readings.
var telegraf = program{
	name: "Telegraf",
	args: []string{"--config", "telegraf.conf"},
	files: func(s setup) (map[string]string, error) {
		return map[string]string{"telegraf.conf": fmt.Sprintf(`
[agent]
  flush_interval = "1s"
  omit_hostname = true
  skip_processors_after_aggregators = true
[[inputs.mqtt_consumer]]
  servers = ["tcp://%s"]
  client_id = %q
  topics = [%q]
  topic_tag = ""
  qos = 1
  persistent_session = true
  data_format = "json"
  tag_keys = ["device"]
  json_time_key = "ts"
  json_time_format = "unix_ms"
[[aggregators.basicstats]]
  period = "%v"
  grace = "1h"
  drop_original = true
  stats = ["count", "min", "max", "mean"]
[[outputs.mqtt]]
  servers = ["tcp://%s"]
  topic = %q
  qos = 1
  data_format = "json"
`, s.input, readerID, readingsFilter, windowSize, s.output, resultsTopic)}, nil
	},
	parse: func(payload []byte) (result, error) {
		var row struct {
			Timestamp int64 // in seconds: when the period ended
			Tags      struct{ Device string }
			Fields    statistics
		}
		err := json.Unmarshal(payload, &row)
		start := time.Unix(row.Timestamp, 0).Truncate(windowSize).Add(-windowSize)
		return result{key{row.Tags.Device, start.UnixMilli()}, row.Fields}, err
	},
}

var ekuiper = program{
	name:  "eKuiper",
	files: ekuiperFiles,
	parse: func(payload []byte) (result, error) {
		var row struct {
			Device string
			Until  int64
			statistics
		}
		err := json.Unmarshal(payload, &row)
		return result{key{row.Device, row.Until - windowSize.Milliseconds()}, row.statistics}, err
	},
}

// ekuiperFiles leaves the incremental window off: under event time it cannot keep up with the busy work.
func ekuiperFiles(s setup) (map[string]string, error) {
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	qos, tolerance := 0, time.Duration(0)
	if s.careful {
		qos, tolerance = 1, carefulTolerance
	}
	stream := fmt.Sprintf(`CREATE STREAM readings () WITH (TYPE="mqtt", DATASOURCE=%q, FORMAT="json", TIMESTAMP="ts")`, readingsFilter)
	query := fmt.Sprintf("SELECT device, window_end() AS until, "+
		"count(temp) AS temp_count, min(temp) AS temp_min, max(temp) AS temp_max, avg(temp) AS temp_mean, "+
		"count(hum) AS hum_count, min(hum) AS hum_min, max(hum) AS hum_max, avg(hum) AS hum_mean "+
		"FROM readings GROUP BY device, TUMBLINGWINDOW(ss, %.0f)", windowSize.Seconds())
	rule := fmt.Sprintf(`{"id": "stats", "sql": %q,
		"actions": [{"mqtt": {"server": "tcp://%s", "topic": %q, "qos": 1, "sendSingle": true}}],
		"options": {"isEventTime": true, "lateTolerance": "%v", "qos": %d, "checkpointInterval": "1s",
			"disableBufferFullDiscard": true}}`,
		query, s.output, resultsTopic, tolerance, qos)
	return map[string]string{
		"etc/kuiper.yaml": fmt.Sprintf(`
basic: {logLevel: warn, consoleLog: true, fileLog: false, pprof: false, prometheus: false, rulePatrolInterval: 10s,
  ip: 127.0.0.1, port: %d, restIp: 127.0.0.1, restPort: %d}
source: {httpServerIp: 127.0.0.1, httpServerPort: %d}
store: {type: sqlite, extStateType: sqlite}
`, ports[0], ports[1], ports[2]),
		"etc/mqtt_source.yaml": fmt.Sprintf(`
default: {server: "tcp://%s", qos: 1, protocolVersion: "3.1.1", clientid: %s, enableClientSession: true}
`, s.input, readerID),
		"data/init.json": fmt.Sprintf(`{"streams": {"readings": %q}, "rules": {"stats": %q}}`, stream, rule),
		"log/.keep":      "",
		"plugins/.keep":  "",
	}, nil
}
