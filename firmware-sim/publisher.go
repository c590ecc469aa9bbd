package sim

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
)

const (
	brokerTimeout = 30 * time.Second
	retryPause    = 100 * time.Millisecond
)

// publisher is the one MQTT connection that a rig's devices share. It does not let paho
// reconnect, because a publish could then seem to succeed without the broker's acknowledgement.
type publisher struct {
	options Options

	mu     sync.Mutex
	client mqtt.Client
	lost   chan struct{}
}

func (p *publisher) connection() (mqtt.Client, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client != nil && p.client.IsConnectionOpen() {
		return p.client, p.lost, nil
	}
	lost := make(chan struct{})
	client := mqtt.NewClient(mqtt.NewClientOptions().
		AddBroker(p.options.Broker).SetClientID("sim-" + rand.Text()[:16]).SetProtocolVersion(4).
		SetUsername(p.options.Username).SetPassword(p.options.Password).SetTLSConfig(p.options.TLS).
		SetAutoReconnect(false).SetConnectTimeout(brokerTimeout).SetWriteTimeout(brokerTimeout).
		SetConnectionLostHandler(func(mqtt.Client, error) { close(lost) }))
	token := client.Connect()
	if token.Wait(); token.Error() != nil {
		return nil, nil, fmt.Errorf("connect to the broker: %w", token.Error())
	}
	p.client, p.lost = client, lost
	return client, lost, nil
}

// publish reports whether the broker acknowledged the frame.
func (p *publisher) publish(ctx context.Context, frame Frame) bool {
	client, lost, err := p.connection()
	if err != nil {
		return false
	}
	token := client.Publish(frame.Topic, 1, frame.Retained, frame.Payload)
	select {
	case <-token.Done():
		return token.Error() == nil
	case <-lost:
		return false
	case <-ctx.Done():
		return false
	}
}

func (p *publisher) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.client != nil {
		p.client.Disconnect(100)
	}
}
