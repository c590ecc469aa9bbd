//go:build deps

// Package deps pins modules that packages under construction import.
package deps

import (
	_ "github.com/VictoriaMetrics/metrics"
	_ "github.com/apache/pulsar-client-go/pulsar"
	_ "github.com/coreos/go-systemd/v22/daemon"
	_ "github.com/creack/pty"
	_ "github.com/eclipse/paho.mqtt.golang"
	_ "github.com/gorilla/websocket"
	_ "github.com/influxdata/line-protocol/v2/lineprotocol"
	_ "github.com/jackc/pgx/v5"
	_ "github.com/nats-io/nats-server/v2/server"
	_ "github.com/rogpeppe/go-internal/testscript"
	_ "github.com/simonvetter/modbus"
	_ "github.com/spf13/cobra"
	_ "github.com/tarm/serial"
	_ "github.com/twmb/franz-go/pkg/kfake"
	_ "github.com/twmb/franz-go/pkg/kgo"
	_ "go.bug.st/serial"
	_ "golang.org/x/sys/unix"
	_ "gopkg.in/yaml.v3"
	_ "pgregory.net/rapid"
)
