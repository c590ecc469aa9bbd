// Package broker runs an MQTT 3.1.1 broker inside the calling process, for tests and the demo.
// It is nats-server's MQTT listener, bound to loopback only.
//
// It has QoS 1, retained messages and persistent sessions. Unlike Mosquitto it does not resend an
// unacknowledged message at a reconnect but after a timeout, and it drops a client that publishes
// to a topic with a space.
package broker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	host      = "127.0.0.1"
	anyPort   = -1 // nats-server's way to ask for a free port
	readyWait = 30 * time.Second
	// handshakeSeconds replaces a default of two, which a busy or emulated machine can exceed.
	handshakeSeconds = 30
)

// Options say how a broker listens. The zero value is plain MQTT on a free port, open to all.
type Options struct {
	Port               int // 0 picks a free one
	Username, Password string
	TLS                *tls.Config
	WebSocket          bool // also listen for MQTT over WebSocket, on a free port
}

// Broker is a broker that can be stopped and started again at the same address.
// It is safe for concurrent use.
type Broker struct {
	options Options
	dir     string // holds the sessions and retained messages

	mu            sync.Mutex
	server        *server.Server // nil while stopped
	port, webPort int
}

// Start gives a broker that is ready for clients. Close it when done.
func Start(options Options) (*Broker, error) {
	dir, err := os.MkdirTemp("", "firmware-sim-broker-")
	if err != nil {
		return nil, fmt.Errorf("make the broker's folder: %w", err)
	}
	b := &Broker{options: options, dir: dir, port: options.Port}
	if b.port == 0 {
		b.port = anyPort
	}
	if options.WebSocket {
		b.webPort = anyPort
	}
	if err := b.start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return b, nil
}

// Address gives the MQTT listener's host:port.
func (b *Broker) Address() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return net.JoinHostPort(host, strconv.Itoa(b.port))
}

// URL gives the address for a config's `broker` key: tcp://…, or ssl://… with TLS.
func (b *Broker) URL() string {
	if b.options.TLS != nil {
		return "ssl://" + b.Address()
	}
	return "tcp://" + b.Address()
}

// WebSocketURL gives ws://…/mqtt, or wss://…/mqtt with TLS. It needs Options.WebSocket.
func (b *Broker) WebSocketURL() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	scheme := "ws"
	if b.options.TLS != nil {
		scheme = "wss"
	}
	return fmt.Sprintf("%s://%s:%d/mqtt", scheme, host, b.webPort)
}

// Subscribed reports whether some client would now be sent a message published to the topic.
// Tests wait on it before they publish.
func (b *Broker) Subscribed(topic string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server == nil {
		return false
	}
	subs, err := b.server.Subsz(&server.SubszOptions{Subscriptions: true, Test: subject(topic)})
	return err == nil && len(subs.Subs) > 0
}

// Stop disconnects every client and stops listening. Sessions are kept for Restart.
func (b *Broker) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}

// Restart stops the broker if it runs, and starts it with its sessions and retained messages.
func (b *Broker) Restart() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	return b.start()
}

// RestartEmpty is Restart for a broker without persistence: it has forgotten everything.
func (b *Broker) RestartEmpty() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
	if err := os.RemoveAll(b.dir); err != nil {
		return fmt.Errorf("remove the broker's sessions: %w", err)
	}
	return b.start()
}

// Close stops the broker for good and removes its files.
func (b *Broker) Close() error {
	b.Stop()
	return os.RemoveAll(b.dir)
}

func (b *Broker) stop() {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
		b.server = nil
	}
}

func (b *Broker) start() error {
	options := b.serverOptions()
	s, err := server.NewServer(options)
	if err != nil {
		return fmt.Errorf("set up the broker: %w", err)
	}
	var log fatalLog
	s.SetLogger(&log, false, false)
	s.Start()
	if err = log.err(); err == nil && !s.ReadyForConnections(readyWait) {
		err = fmt.Errorf("not ready after %v", readyWait)
	}
	if err != nil {
		s.Shutdown()
		return fmt.Errorf("start the broker: %w", err)
	}
	b.server, b.port, b.webPort = s, options.MQTT.Port, options.Websocket.Port
	return nil
}

func (b *Broker) serverOptions() *server.Options {
	o := b.options
	options := &server.Options{
		ServerName: "firmware-sim",
		DontListen: true,
		NoSigs:     true,
		JetStream:  true,
		StoreDir:   b.dir,
		MQTT: server.MQTTOpts{
			Host: host, Port: b.port,
			Username: o.Username, Password: o.Password, AuthTimeout: handshakeSeconds,
			TLSConfig: o.TLS, TLSTimeout: handshakeSeconds,
			JSAPITimeout: readyWait,
		},
	}
	if o.WebSocket {
		options.Websocket = server.WebsocketOpts{
			Host: host, Port: b.webPort, NoTLS: o.TLS == nil, TLSConfig: o.TLS,
			HandshakeTimeout: handshakeSeconds * time.Second,
		}
	}
	return options
}
