package harness

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// Daemon is `tidegate run` on a config in a scratch folder. It can be started many times, and
// finds its state again each time. Its log is shown if the test fails.
type Daemon struct {
	Dir    string // holds the config, and so the state and any relative path
	Config string // the config's path
	// Command is the binary, after any emulator. If it is empty, cmd/tidegate is built and used.
	Command []string
	Env     []string // added to the test's own

	Stdout, Log Output // of all its runs

	t       testing.TB
	process *exec.Cmd
	exited  chan struct{} // nil unless it has been started and not stopped
}

// NewDaemon writes the config and starts nothing. The variables are for its ${VAR}s.
func NewDaemon(t testing.TB, config string, env ...string) *Daemon {
	t.Helper()
	// Not t.TempDir: a long test name would overflow the path of a socket in the state directory.
	dir, err := os.MkdirTemp("", "tidegate-") //nolint:usetesting // see above
	Must(t, err)
	d := &Daemon{Dir: dir, Config: filepath.Join(dir, "tidegate.yaml"), Env: env, t: t}
	t.Cleanup(func() {
		d.Kill()
		if log := d.Log.String(); t.Failed() {
			t.Logf("the end of the daemon's log:\n%s", log[max(0, len(log)-8000):])
		}
		Must(t, os.RemoveAll(dir))
	})
	d.WriteConfig(config)
	return d
}

// WriteConfig replaces the config.
func (d *Daemon) WriteConfig(config string) {
	d.t.Helper()
	Must(d.t, os.WriteFile(d.Config, []byte(config), 0o600))
}

func (d *Daemon) build() {
	if len(d.Command) == 0 {
		d.Command = []string{Build(d.t, "tidegate")}
	}
}

func (d *Daemon) command(ctx context.Context, subcommand string, args ...string) *exec.Cmd {
	line := slices.Concat(d.Command, []string{subcommand, "-c", d.Config}, args)
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = d.Dir, append(os.Environ(), d.Env...)
	return cmd
}

// Start starts the daemon, and does not wait for it to be ready.
func (d *Daemon) Start() {
	d.t.Helper()
	if d.exited != nil {
		d.t.Fatal("the daemon has already been started")
	}
	d.build()
	process, exited := d.command(context.Background(), "run"), make(chan struct{})
	process.Stdout, process.Stderr = &d.Stdout, &d.Log
	Must(d.t, process.Start())
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait() // Stop reads the outcome from ProcessState
		close(exited)
	}()
}

// Running reports whether the daemon has been started and has not ended.
func (d *Daemon) Running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return d.exited != nil
	}
}

// PID gives the running daemon's process id.
func (d *Daemon) PID() int { return d.process.Process.Pid }

// Signal sends the running daemon a signal.
func (d *Daemon) Signal(signal os.Signal) {
	d.t.Helper()
	Must(d.t, d.process.Process.Signal(signal))
}

// Stop sends SIGTERM, and fails the test unless the daemon then exits with status 0.
func (d *Daemon) Stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	Wait(d.t, "the daemon to stop", func() bool { return !d.Running() })
	d.exited = nil
	if !d.process.ProcessState.Success() {
		d.t.Fatalf("the daemon stopped with %v", d.process.ProcessState)
	}
}

// Kill sends SIGKILL, if the daemon runs, and waits until it is gone.
func (d *Daemon) Kill() {
	if d.exited != nil {
		_ = d.process.Process.Kill() // fails only if it has already ended
		<-d.exited
		d.exited = nil
	}
}

// Wait is the package's Wait, but fails at once if the daemon ends.
func (d *Daemon) Wait(what string, condition func() bool) {
	d.t.Helper()
	Wait(d.t, what, func() bool {
		d.t.Helper()
		if !d.Running() {
			d.t.Fatalf("the daemon ended (%v) during the wait for %s", d.process.ProcessState, what)
		}
		return condition()
	})
}

// WaitForLog waits until the log holds the text.
func (d *Daemon) WaitForLog(text string) {
	d.t.Helper()
	d.Wait("the log to say "+text, func() bool { return strings.Contains(d.Log.String(), text) })
}

// Rows gives what the daemon has written to stdout so far.
func (d *Daemon) Rows() Rows {
	d.t.Helper()
	return ParseRows(d.t, d.Stdout.String())
}

// FileRows gives what a file sink has written so far. The path is relative to Dir.
func (d *Daemon) FileRows(path string) Rows {
	d.t.Helper()
	text, err := os.ReadFile(filepath.Join(d.Dir, path))
	if !errors.Is(err, os.ErrNotExist) {
		Must(d.t, err)
	}
	return ParseRows(d.t, string(text))
}

// Run runs a subcommand, such as check or export, on the daemon's config until it ends.
func (d *Daemon) Run(subcommand string, args ...string) (stdout, stderr string, status int) {
	d.t.Helper()
	d.build()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var out, log bytes.Buffer
	cmd := d.command(ctx, subcommand, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		d.t.Fatalf("%s did not run to its end: %v\n%s", subcommand, err, &log)
	}
	return out.String(), log.String(), cmd.ProcessState.ExitCode()
}
