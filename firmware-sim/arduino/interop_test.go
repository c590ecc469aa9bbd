//go:build interop

package arduino_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/creack/pty"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

const (
	arduinoCore = "/usr/share/arduino/hardware/arduino/avr" // from Debian's arduino-core-avr

	readings = 24
	// The readings from heldFrom to heldTo reach the gateway together, as after a stall on USB.
	// They come last: on a slow machine, an early stall outlasts the uptime and looks like a reboot.
	heldFrom, heldTo = readings - 2, readings - 1
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestInteropSketchUnderSimavrFeedsTheDaemon(t *testing.T) {
	master, slave, err := pty.Open()
	harness.Must(t, err)
	defer master.Close()
	defer slave.Close()
	config, err := os.ReadFile("tidegate.yaml")
	harness.Must(t, err)
	daemon := harness.NewDaemon(t, string(config), "UNO_PORT="+slave.Name())
	daemon.Start()
	daemon.WaitForLog(`msg="link up" sensor=uno`)

	truth, millis := relay(t, startUno(t), master)
	daemon.Wait("every reading", func() bool { return len(daemon.Rows().Stream("uno")) >= readings })
	rows := daemon.Rows().Stream("uno")
	harness.MatchReadings(t, rows, truth)
	for i, row := range rows {
		if row.TimeSource != "uptime" {
			t.Errorf("not timed by millis(): %s", row.JSON)
		}
		truth[i].Time = row.Time
	}
	got, want := rows[heldFrom+1].Time.Sub(rows[heldFrom].Time), millis[heldFrom+1]-millis[heldFrom]
	if (got - want).Abs() > want/10 {
		t.Errorf("two readings that arrived together are %v apart, want %v", got, want)
	}

	until := rows[readings-1].Time.Truncate(time.Second)
	daemon.Wait("the windows", func() bool { return daemon.Rows().ClosedUpTo(until, "uno") })
	harness.MatchWindows(t, daemon.Rows().Stream("second"), sim.Windows(truth, time.Second, time.Second), until)
	daemon.Stop()
}

// relay passes the board's lines to the port, and gives what they said.
func relay(t *testing.T, board *bufio.Reader, port io.Writer) (truth []sim.Reading, millis []time.Duration) {
	unsent, err := board.ReadString('\n') // the banner
	harness.Must(t, err)
	for i := range readings {
		line, err := board.ReadString('\n')
		harness.Must(t, err)
		var ms int
		var temp float64
		_, err = fmt.Sscanf(line, "ms:%d,temp:%g", &ms, &temp)
		harness.Must(t, err)
		if applied := float64(21 + i); math.Abs(temp-applied) > 0.7 {
			t.Fatalf("the sketch printed %q with %v °C on its pin", line, applied)
		}
		truth = append(truth, sim.Reading{Device: "uno", Fields: map[string]float64{"temp": temp}})
		millis = append(millis, time.Duration(ms)*time.Millisecond)

		if unsent += line; i < heldFrom || i >= heldTo {
			_, err = io.WriteString(port, unsent)
			harness.Must(t, err)
			unsent = ""
		}
	}
	return truth, millis
}

// startUno runs the sketch, and gives its serial output.
func startUno(t *testing.T) *bufio.Reader {
	uno := filepath.Join(t.TempDir(), "uno")
	run(t, "gcc", "-O2", "-o", uno, "testdata/uno.c", "-lsimavr")
	board := exec.Command(uno, buildSketch(t))
	output, input, err := os.Pipe()
	harness.Must(t, err)
	defer input.Close()
	board.ExtraFiles, board.Stderr = []*os.File{input}, t.Output()
	harness.Must(t, board.Start())
	t.Cleanup(func() {
		harness.Must(t, board.Process.Kill())
		_ = board.Wait() // reports the kill
		output.Close()
	})
	harness.Must(t, output.SetReadDeadline(time.Now().Add(harness.Patience)))
	return bufio.NewReader(output)
}

// buildSketch compiles and links for an Uno, as the Arduino IDE does.
func buildSketch(t *testing.T) string {
	core := arduinoCore + "/cores/arduino/"
	elf := filepath.Join(t.TempDir(), "thermometer.elf")
	var sources []string
	for _, name := range []string{
		"main.cpp", "abi.cpp", "hooks.c", "wiring.c", "wiring_analog.c", "wiring_digital.c",
		"HardwareSerial.cpp", "HardwareSerial0.cpp", "Print.cpp",
	} {
		sources = append(sources, core+name)
	}
	run(t, "avr-gcc", slices.Concat([]string{
		"-mmcu=atmega328p", "-DF_CPU=16000000L", "-DARDUINO=10807", "-DDECIMAL_DIG=9",
		"-Os", "-w", "-std=gnu++11", "-fno-exceptions", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections",
		"-I", core, "-I", arduinoCore + "/variants/standard", "-include", "Arduino.h", "-o", elf,
	}, sources, []string{"-x", "c++", "thermometer/thermometer.ino", "-lm"})...)
	return elf
}

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if output, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s\nThis test needs gcc, libsimavr-dev, gcc-avr and arduino-core-avr.", program, err, output)
	}
}
