package sim

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Options say where a scenario is played.
type Options struct {
	Dir string // gets a symlink for each serial port, under the port's name

	Broker             string // a URL; needed if any device uses MQTT
	Username, Password string
	TLS                *tls.Config

	// Delivered is told of each frame that a port's reader took whole or that the broker
	// acknowledged, one at a time and in each device's order. It may be nil.
	Delivered func(Frame)
}

// Rig is a scenario's devices on real ports and a real broker. It is safe for concurrent use.
//
// What a serial device sends while nobody has its port open is lost. An MQTT device keeps its
// messages until the broker acknowledges them, so one in flight when the broker stops may arrive twice.
type Rig struct {
	scenario  *Scenario
	options   Options
	publisher *publisher
	buses     map[string]*bus

	ctx     context.Context
	cancel  context.CancelFunc
	playing sync.WaitGroup
	gate    sync.RWMutex // held for reading while a frame is sent, and for writing while paused

	mu     sync.Mutex // for Options.Delivered too
	err    error
	paused bool
}

// Open makes the ports and connects to the broker. The devices are silent until Start.
func (s *Scenario) Open(options Options) (*Rig, error) {
	r := &Rig{scenario: s, options: options, publisher: &publisher{options: options}, buses: map[string]*bus{}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	for _, d := range s.devices { // first, since a port is served as soon as it is open
		if d.link != mqttLink {
			b := cmp.Or(r.buses[d.port], &bus{rig: r})
			r.buses[d.port], b.devices = b, append(b.devices, d)
		}
	}
	for _, d := range s.devices {
		if err := r.attach(d); err != nil {
			return nil, errors.Join(fmt.Errorf("device %s: %w", d.name, err), r.Close())
		}
	}
	return r, nil
}

func (r *Rig) attach(d *device) (err error) {
	if d.link == mqttLink {
		if r.options.Broker == "" {
			return errors.New("it uses MQTT, and no broker is given")
		}
		_, _, err := r.publisher.connection()
		return err
	}
	b := r.buses[d.port]
	switch {
	case d != b.devices[0]:
		return nil
	case d.link == tcpLink:
		return b.openTCP()
	case d.link == httpLink:
		b.gateway, err = freeAddress()
		return err
	}
	return b.openSerial(filepath.Join(r.options.Dir, d.port))
}

// Address gives a serial port's path or a TCP port's host:port, or "" if there is no such port.
// For a device that posts, it is where the gateway is to listen.
// A port has its device's name unless the scenario says otherwise.
func (r *Rig) Address(port string) string {
	if b := r.buses[port]; b != nil {
		return b.address()
	}
	return ""
}

// Env gives the addresses as variables for a gateway's config: BROKER=url, and for a port called
// "cold-room", COLD_ROOM_PORT=path or, on TCP and HTTP, COLD_ROOM_ADDRESS=host:port.
func (r *Rig) Env() []string {
	var env []string
	if r.options.Broker != "" {
		env = append(env, "BROKER="+r.options.Broker)
	}
	for name, b := range r.buses {
		suffix := "_PORT="
		if b.port == nil {
			suffix = "_ADDRESS="
		}
		env = append(env, strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+suffix+b.address())
	}
	slices.Sort(env)
	return env
}

// Start switches the devices on. Call it once.
func (r *Rig) Start() {
	now := time.Now()
	start := now.Add(-time.Duration(now.Nanosecond()) % time.Millisecond) // keeps the monotonic reading
	for _, b := range r.buses {
		b.start(start)
	}
	for _, d := range r.scenario.devices {
		r.playing.Go(func() {
			if err := r.play(newGenerator(d, start)); err != nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.err = errors.Join(r.err, err)
				r.cancel()
			}
		})
	}
}

func (r *Rig) play(g *generator) error {
	for {
		frame, ok := g.next()
		if !ok || !sleep(r.ctx, time.Until(frame.Arrival)) {
			return nil
		}
		if g.link == mqttLink {
			r.publish(frame)
		} else if err := r.buses[g.port].play(g.device, frame); err != nil {
			return err
		}
	}
}

func (r *Rig) publish(frame Frame) {
	for !r.deliver(frame, func() bool { return r.publisher.publish(r.ctx, frame) }) {
		if !sleep(r.ctx, retryPause) {
			return
		}
	}
}

func (r *Rig) deliver(frame Frame, send func() bool) bool {
	r.gate.RLock()
	defer r.gate.RUnlock()
	if r.ctx.Err() != nil || !send() {
		return false
	}
	if r.options.Delivered != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		frame.Arrival = time.Now()
		r.options.Delivered(frame)
	}
	return true
}

// Pause returns once no frame is in flight. Until Resume the devices keep what they measure.
func (r *Rig) Pause() {
	r.gate.Lock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.paused = true
}

// Resume ends a Pause, if there is one.
func (r *Rig) Resume() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.paused {
		r.paused = false
		r.gate.Unlock()
	}
}

// Unplug tears a frame and removes a serial port until Plug.
func (r *Rig) Unplug(port string) error {
	b, err := r.serialBus(port)
	if err != nil {
		return err
	}
	return b.port.unplug(r.ctx, "")
}

// Plug brings a serial port back, as a new pty under the same path.
func (r *Rig) Plug(port string) error {
	b, err := r.serialBus(port)
	if err != nil {
		return err
	}
	return b.port.plug("")
}

func (r *Rig) serialBus(port string) (*bus, error) {
	if b := r.buses[port]; b != nil && b.port != nil {
		return b, nil
	}
	return nil, fmt.Errorf("the scenario has no serial port called %q", port)
}

// Wait returns when every device has sent its last frame, or the rig has failed or been closed.
func (r *Rig) Wait() error {
	r.playing.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

// Close stops the devices and removes their ports.
func (r *Rig) Close() error {
	r.cancel()
	r.Resume()
	err := r.Wait()
	for _, b := range r.buses {
		err = errors.Join(err, b.close())
	}
	r.publisher.close()
	return err
}
