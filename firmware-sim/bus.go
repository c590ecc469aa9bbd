package sim

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// responder looks at what a gateway has written so far. It gives how many bytes it has dealt
// with, 0 if it needs more, and the reply if there is one.
type responder func(input []byte, units []*generator) (used int, reply *Frame)

// bus is a serial port or a TCP listener, and the devices on it.
type bus struct {
	rig     *Rig
	devices []*device

	port     *serialPort // one of these two
	listener net.Listener

	mu    sync.Mutex
	units []*generator // those that speak when asked; empty until the rig starts
}

func (b *bus) address() string {
	if b.port != nil {
		return b.port.path
	}
	return b.listener.Addr().String()
}

func (b *bus) openSerial(path string) error {
	d := b.devices[0]
	b.port = &serialPort{path: path, baud: d.baud, greeting: d.greeting(), keptAway: map[string]bool{}}
	b.port.serve = func(wire io.Reader) {
		b.answer(wire, func(reply []byte) bool { return b.port.send(b.rig.ctx, reply) })
	}
	return b.port.plug("")
}

// greeting gives what a device prints when its port is opened, or nil if it only answers. A line
// end comes first, because a reader cannot tell a first line from the tail of one.
func (d *device) greeting() []byte {
	switch {
	case d.model.respond != nil:
		return nil
	case d.model.binary:
		return []byte{}
	}
	greeting := []byte(lineEnd)
	for _, m := range d.banner() {
		greeting = append(greeting, d.frame(nil, m).Payload...)
	}
	return greeting
}

func (b *bus) openTCP() (err error) {
	if b.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	go func() {
		for {
			conn, err := b.listener.Accept()
			if err != nil {
				return
			}
			go b.serveTCP(conn)
		}
	}()
	return nil
}

func (b *bus) serveTCP(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(b.rig.ctx, func() { conn.Close() })()
	b.answer(conn, func(reply []byte) bool {
		_, err := conn.Write(reply)
		return err == nil
	})
}

func (b *bus) start(start time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, d := range b.devices {
		if d.model.respond != nil {
			b.units = append(b.units, newGenerator(d, start))
		}
	}
}

// answer replies to the requests on a wire until it closes.
func (b *bus) answer(wire io.Reader, write func([]byte) bool) {
	var input []byte
	chunk := make([]byte, 256)
	for {
		n, err := wire.Read(chunk)
		if err != nil {
			return
		}
		input = append(input, chunk[:n]...)
		for len(input) > 0 {
			used, reply := b.respond(input)
			if used == 0 {
				break
			}
			if input = input[used:]; reply != nil {
				b.rig.deliver(*reply, func() bool { return write(reply.Payload) })
			}
		}
	}
}

func (b *bus) respond(input []byte) (int, *Frame) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.units) == 0 {
		return len(input), nil
	}
	return b.units[0].model.respond(input, b.units)
}

// measureNow takes a reading because the gateway asks, or gives nil if the device is off.
func (g *generator) measureNow() *sample {
	elapsed := time.Since(g.start)
	c := g.faults.conditionAt(elapsed, 0)
	if c.off {
		return nil
	}
	return g.measure(elapsed, c)
}

// play passes on one frame of a device's own schedule. If the device only answers, the schedule
// serves just to unplug it.
func (b *bus) play(d *device, frame Frame) error {
	if b.port == nil {
		return nil
	}
	if frame.Unplugged {
		return b.port.unplug(b.rig.ctx, d.name)
	}
	if err := b.port.plug(d.name); err != nil {
		return err
	}
	if d.model.respond == nil {
		b.rig.deliver(frame, func() bool { return b.port.send(b.rig.ctx, frame.Payload) })
	}
	return nil
}

func (b *bus) close() error {
	switch {
	case b.port != nil:
		return b.port.unplug(b.rig.ctx, "")
	case b.listener != nil:
		return b.listener.Close()
	}
	return nil
}
