package linktest

import (
	"os"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// Device is the far end of a serial port that is really a pty.
type Device struct {
	*os.File
	Port *os.File // the near end, held open so that the far end outlives a link that closes it
	path string
}

// Plug makes a port appear at path.
func Plug(t testing.TB, path string) *Device {
	t.Helper()
	far, near, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	d := &Device{File: far, Port: near, path: path}
	t.Cleanup(d.Unplug)
	// A pty echoes, and edits lines, until it is made raw. A real port is not read while closed.
	raw := &unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.B38400}
	raw.Cc[unix.VMIN] = 1
	if err := unix.IoctlSetTermios(int(near.Fd()), unix.TCSETS, raw); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(near.Name(), path); err != nil {
		t.Fatal(err)
	}
	return d
}

// Unplug makes the port go away.
func (d *Device) Unplug() {
	os.Remove(d.path)
	d.Port.Close()
	d.Close()
}
