//go:build linux

package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// process is a program or a broker that this run has started.
type process struct {
	cmd    *exec.Cmd
	log    string // the path of its output
	exited chan struct{}
}

// start gives the process no environment, so that GOGC and its like tilt nothing.
// Its standard output goes to the log, unless stdout is given.
func start(dir string, stdout *os.File, binary string, args ...string) (*process, error) {
	p := &process{cmd: exec.Command(binary, args...), log: filepath.Join(dir, filepath.Base(binary)+".log"), exited: make(chan struct{})}
	output, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = dir, []string{}, cmp.Or(stdout, output), output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the log says more than the status
		close(p.exited)
	}()
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// alive gives an error, with the end of the log, if the process has ended.
func (p *process) alive() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s ended with %v:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.lastWords())
	default:
		return nil
	}
}

func (p *process) output() string {
	text, _ := os.ReadFile(p.log) // start made it
	return string(text)
}

func (p *process) lastWords() string {
	text := p.output()
	return text[max(0, len(text)-2000):]
}

func (p *process) cpu() (time.Duration, error) {
	used, err := cpuOf(p.cmd.Process.Pid)
	return used, cmp.Or(p.alive(), err)
}

// cpuOf gives the user and system time of all threads. Unlike /proc, this clock counts nanoseconds.
func cpuOf(pid int) (time.Duration, error) {
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|2), &used) // as clock_getcpuclockid does
	return time.Duration(used.Nano()), err
}

// memory gives a line of the process's status, such as VmHWM, in bytes.
func (p *process) memory(name string) (int64, error) {
	var kib int64
	if _, err := fmt.Sscan(procField(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), name), &kib); err != nil {
		return 0, cmp.Or(p.alive(), fmt.Errorf("cannot read %s: %w", name, err))
	}
	return kib << 10, nil
}

// procField gives the value in a file's first "name: value" line, or nothing.
func procField(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if label, value, _ := strings.Cut(line, ":"); strings.TrimSpace(label) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// enter copies a program's binary. How a file came into the page cache decides how much of it the
// kernel maps at a fault, and so moves resident memory; this way it is the same for all.
func (b *bench) enter(p *program, binary string) error {
	content, err := os.ReadFile(binary)
	if err != nil {
		return fmt.Errorf("%w; give the path of its binary with -%s", err, p.flag)
	}
	e := &entry{program: p, binary: filepath.Join(b.scratch, p.flag), size: int64(len(content))}
	b.entries = append(b.entries, e)
	copied, err := os.OpenFile(e.binary, os.O_CREATE|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	_, err = copied.Write(content)
	// Out of the cache, it is read back as after a boot.
	return cmp.Or(err, copied.Sync(), unix.Fadvise(int(copied.Fd()), 0, 0, unix.FADV_DONTNEED), copied.Close())
}

func makeScratch(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "tidegate-bench-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// portsTried makes trials that start together take different ports.
var portsTried atomic.Int32

// freePorts gives ports below those that the kernel hands out, since another trial's connection
// could take one of these before the server has.
func freePorts(count int) (ports []int, err error) {
	const first, last = 20_000, 30_000
	for len(ports) < count {
		port := first + int(portsTried.Add(1))
		if port > last {
			return nil, fmt.Errorf("no port from %d to %d is free: %w", first, last, err)
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			ports = append(ports, port)
		}
	}
	return ports, nil
}

func defaultMosquitto() string {
	path, _ := exec.LookPath(cmp.Or(os.Getenv("MOSQUITTO"), "mosquitto"))
	return cmp.Or(path, os.Getenv("MOSQUITTO"), "/usr/sbin/mosquitto")
}

// describeMachine says what a reader needs to judge the figures, and checks that there is a broker.
func describeMachine(mosquitto string) (string, error) {
	help, err := exec.Command(mosquitto, "-h").Output() // which exits with 3
	var version string
	if _, unread := fmt.Sscanf(string(help), "mosquitto version %s", &version); unread != nil {
		return "", fmt.Errorf("cannot run Mosquitto: %w; install it, or give its path with -mosquitto", cmp.Or(err, unread))
	}
	var load float64
	averages, err := os.ReadFile("/proc/loadavg")
	if _, unread := fmt.Sscan(string(averages), &load); unread != nil {
		return "", cmp.Or(err, unread)
	}
	processor := cmp.Or(procField("/proc/cpuinfo", "Model"), procField("/proc/cpuinfo", "model name"), "an unknown processor")
	text := fmt.Sprintf("Measured on %d cores of %s (%s), with Mosquitto %s. The load average before the run was %.1f.",
		runtime.NumCPU(), processor, runtime.GOARCH, version, load)
	if load > float64(runtime.NumCPU())/2 {
		text += "\n**The machine was busy, so the CPU times, rates and delays, and the verdicts on them, prove nothing.**"
	}
	return text, nil
}
