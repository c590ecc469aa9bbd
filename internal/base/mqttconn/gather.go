package mqttconn

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	// gatherTime is the most that dense input is left unread, and so the most that its arrival is stamped late.
	gatherTime = 4 * time.Millisecond
	// gatherMessages leaves some of the 20 that brokers let be unacknowledged, so that the sending never stops.
	gatherMessages = 16
	// backlogPace is a time between messages at which they come in groups without any waiting.
	backlogPace = 100 * time.Microsecond
	// gatherBytes is what one read takes.
	gatherBytes = 4096
)

// tally counts the messages since the last read.
type tally struct {
	messages int
	shortest int // in bytes
}

func (t *tally) add(length int) {
	if t.messages++; t.messages == 1 || length < t.shortest {
		t.shortest = length
	}
}

// lead is how far recent messages have run ahead of backlogPace. One read alone does not show a
// backlog, since a broker that is kept busy often has only one message ready.
type lead time.Duration

func (l *lead) after(messages int, interval time.Duration) time.Duration {
	*l = lead(min(max(time.Duration(*l)+time.Duration(messages)*backlogPace-interval, 0), gatherTime))
	return time.Duration(*l)
}

// gatherer reads a socket. Waking up costs ten times what a message does, so while they come
// densely it has the kernel wake it only for a group of them, or after gatherTime.
type gatherer struct {
	socket   net.Conn
	tcp      syscall.RawConn // nil not to gather: a WebSocket does not survive a read that times out
	tally    *tally
	onGather func()
	lastRead time.Time
	interval time.Duration // between the last two reads
	lead     lead
	lowWater int
	inVain   bool // the last wait ran out, so the next read is made at once, to see whether that hid a backlog
}

func newGatherer(socket net.Conn, t *tally, onGather func()) *gatherer {
	g := &gatherer{socket: socket, tally: t, onGather: onGather, lowWater: 1}
	under := socket
	if secure, ok := socket.(*tls.Conn); ok {
		under = secure.NetConn()
	}
	if tcp, ok := under.(*net.TCPConn); ok && onGather != nil {
		g.tcp, _ = tcp.SyscallConn()
	}
	return g
}

func (g *gatherer) read(p []byte, deadline time.Time) (n int, err error) {
	seen := *g.tally
	*g.tally = tally{}
	dense := g.tcp != nil && g.interval < time.Duration(seen.messages)*gatherTime/2
	if dense {
		g.onGather()
	}
	// A backlog comes as fast as it is answered, in groups of the broker's choosing. With Nagle's
	// algorithm, which Mosquitto uses, a group may be a few messages, and the next waits for them.
	backlog := g.lead.after(seen.messages, g.interval) > gatherMessages*backlogPace ||
		seen.messages > 1 && g.interval < time.Duration(seen.messages)*backlogPace
	gather := dense && !backlog && !g.inVain
	if gather {
		n, err = g.readBy(p, min(gatherMessages*seen.shortest, gatherBytes), time.Now().Add(gatherTime))
	}
	if g.inVain = errors.Is(err, os.ErrDeadlineExceeded); g.inVain || !gather {
		n, err = g.readBy(p, 1, deadline)
	}
	now := time.Now()
	g.lastRead, g.interval = now, now.Sub(g.lastRead)
	return n, err
}

func (g *gatherer) readBy(p []byte, lowWater int, deadline time.Time) (int, error) {
	if lowWater != g.lowWater {
		var err error
		closed := g.tcp.Control(func(fd uintptr) {
			err = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, lowWater)
		})
		if closed == nil && err == nil {
			g.lowWater = lowWater
		}
	}
	if err := g.socket.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	return g.socket.Read(p)
}
