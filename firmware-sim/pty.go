package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// bootTime is how long a device waits after its port is opened, as a board that the opening
// resets does. It gives the reader time to set the port up.
const bootTime = 100 * time.Millisecond

// serialPort is a pty behind a symlink that outlives it, like a name in /dev/serial/by-id.
//
// To know what was delivered, it keeps the reader's end open too: inotify tells whether anyone
// else has it open, and poll whether they have taken what was written.
type serialPort struct {
	path     string
	baud     int
	greeting []byte               // sent to each new reader
	serve    func(wire io.Reader) // reads what the gateway writes, until that fails

	mu             sync.Mutex
	master, slave  *os.File // nil while unplugged
	watch          int      // inotify, on the slave
	readers        int
	opens, greeted int
	lastFrame      []byte
	keptAway       map[string]bool // by a device's name, or "" for Rig.Unplug
}

// plug makes the port, unless it exists or someone else has also unplugged it.
func (p *serialPort) plug(by string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if delete(p.keptAway, by); p.master != nil || len(p.keptAway) > 0 {
		return nil
	}
	master, slave, err := openRawPty()
	if err != nil {
		return fmt.Errorf("make a pty for %s: %w", p.path, err)
	}
	watch, err := watchOpens(slave.Name())
	if err == nil {
		err = os.Symlink(slave.Name(), p.path)
	}
	if err != nil {
		_ = unix.Close(watch)
		return errors.Join(fmt.Errorf("make the port %s: %w", p.path, err), master.Close(), slave.Close())
	}
	p.master, p.slave, p.watch, p.readers = master, slave, watch, 0
	go p.serve(master)
	return nil
}

// watchOpens watches a file's folder as well as the file. Inotify merges equal events that follow
// each other, and the folder's keep two opens or two closes apart.
func watchOpens(path string) (watch int, err error) {
	watch, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	for _, watched := range []string{path, filepath.Dir(path)} {
		if err == nil {
			_, err = unix.InotifyAddWatch(watch, watched, unix.IN_OPEN|unix.IN_CLOSE)
		}
	}
	return watch, err
}

// openRawPty gives a pty that does not echo, and whose master's Close interrupts its Read.
func openRawPty() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer blocking.Close()
	raw := unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.CLOCAL | unix.B9600}
	raw.Cc[unix.VMIN] = 1
	if err := unix.IoctlSetTermios(int(slave.Fd()), unix.TCSETS, &raw); err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, nil, errors.Join(err, slave.Close())
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return nil, nil, errors.Join(err, slave.Close(), unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), blocking.Name()), slave, nil
}

// unplug tears a frame in the middle and takes the port away.
func (p *serialPort) unplug(ctx context.Context, by string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.keptAway[by] = true; p.master == nil {
		return nil
	}
	if p.hasReader() && ctx.Err() == nil {
		p.write(ctx, p.lastFrame[:len(p.lastFrame)/2])
	}
	err := errors.Join(os.Remove(p.path), unix.Close(p.watch), p.slave.Close(), p.master.Close())
	p.master, p.slave = nil, nil
	return err
}

// send reports whether a reader took all of the payload. With no reader it is lost, as on a wire.
func (p *serialPort) send(ctx context.Context, payload []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.master == nil || !p.hasReader() || !p.greet(ctx) {
		return false
	}
	p.lastFrame = payload
	return p.write(ctx, payload)
}

// greet lets a new reader settle and sends it the greeting. It reports whether there still is one.
func (p *serialPort) greet(ctx context.Context) bool {
	if p.greeting == nil || p.greeted == p.opens {
		return true
	}
	for p.greeted != p.opens {
		if p.greeted = p.opens; !sleep(ctx, bootTime) || !p.hasReader() {
			return false
		}
	}
	return p.write(ctx, p.greeting)
}

// write waits until the reader has taken the bytes or has gone, and reports whether it could read them.
func (p *serialPort) write(ctx context.Context, data []byte) bool {
	opens, readable := p.opens, p.speedMatches()
	if !readable && len(data) > 0 {
		data = garbage(rand.New(rand.NewPCG(0, hash(string(data)))), len(data))
	}
	if _, err := p.master.Write(data); err != nil {
		return false
	}
	for pause := 50 * time.Microsecond; p.unread(); pause = min(2*pause, 10*time.Millisecond) {
		if !sleep(ctx, pause) || !p.hasReader() || p.opens != opens {
			taken := !p.unread()
			_ = unix.IoctlSetInt(int(p.slave.Fd()), unix.TCFLSH, unix.TCIFLUSH)
			return taken && readable
		}
	}
	return readable
}

func (p *serialPort) unread() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(p.slave.Fd()), Events: unix.POLLIN}}, 0)
	return ready > 0 || errors.Is(err, unix.EINTR)
}

func (p *serialPort) speedMatches() bool {
	if p.baud == 0 {
		return true
	}
	settings, err := unix.IoctlGetTermios(int(p.slave.Fd()), unix.TCGETS2)
	return err == nil && int(settings.Ospeed) == p.baud
}

func (p *serialPort) hasReader() bool {
	var buffer [1024]byte
	for {
		n, _ := unix.Read(p.watch, buffer[:])
		if n <= 0 {
			return p.readers > 0
		}
		for events := buffer[:n]; len(events) > 0; {
			mask, nameLength := binary.NativeEndian.Uint32(events[4:]), binary.NativeEndian.Uint32(events[12:])
			if events = events[unix.SizeofInotifyEvent+nameLength:]; nameLength == 0 && mask&unix.IN_ISDIR == 0 {
				p.count(mask) // the folder's events have a name, or are about the folder itself
			}
		}
	}
}

func (p *serialPort) count(mask uint32) {
	switch {
	case mask&unix.IN_OPEN != 0:
		p.readers++
		p.opens++
	case mask&unix.IN_CLOSE != 0 && p.readers > 0:
		if p.readers--; p.readers == 0 {
			// A real port forgets a killed reader's exclusive lock; a pty would keep it.
			_ = unix.IoctlSetInt(int(p.slave.Fd()), unix.TIOCNXCL, 0)
		}
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
