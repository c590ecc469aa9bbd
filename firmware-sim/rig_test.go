package sim_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"
	"github.com/simonvetter/modbus"
	"go.bug.st/serial"

	sim "tidegate/firmware-sim"
	"tidegate/test/harness"
)

func openPort(t *testing.T, path string) *os.File {
	t.Helper()
	port, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { port.Close() })
	return port
}

func TestTruthIsWhatTheReaderTookThroughAnUnplug(t *testing.T) {
	devices := harness.OpenDevices(t, "devices: {d: {model: csv, every: 2ms, fields: {v: {counter: true}}}}", sim.Options{})
	devices.Start()
	var read harness.Output
	for round := 1; round <= 2; round++ {
		port, ended := openPort(t, devices.Address("d")), make(chan struct{})
		go func() {
			_, _ = io.Copy(&read, port) // ends with the unplug
			fmt.Fprint(&read, "unplugged\r\n")
			close(ended)
		}()
		enough := len(devices.Truth()) + 20
		harness.Wait(t, "readings", func() bool { return len(devices.Truth()) >= enough })
		harness.Must(t, devices.Unplug("d"))
		<-ended
		if _, err := os.Lstat(devices.Address("d")); !errors.Is(err, os.ErrNotExist) {
			t.Fatalf("the port's path after the unplug: %v", err)
		}
		harness.Must(t, devices.Plug("d"))
	}

	var got, want []string
	var torn int
	for line := range strings.SplitSeq(read.String(), "\r\n") {
		if rest, last := strings.CutSuffix(line, "unplugged"); last && rest != "" {
			torn++
		} else if line != "" && line != "v" {
			got = append(got, line)
		}
	}
	for _, r := range devices.Truth() {
		want = append(want, fmt.Sprintf("%.1f", r.Fields["v"]))
	}
	if !slices.Equal(got, want) || torn != 2 || !strings.HasPrefix(read.String(), "\r\nv\r\n") {
		t.Errorf("want a header, two torn lines and %q, got %q", want, read.String())
	}
}

func TestNothingIsDeliveredWithoutAReader(t *testing.T) {
	devices := harness.OpenDevices(t, "devices: {d: {model: text, every: 1ms, count: 5}}", sim.Options{})
	harness.Must(t, openPort(t, devices.Address("d")).Close())
	devices.Start()
	harness.Must(t, devices.Wait())
	if truth := devices.Truth(); len(truth) != 0 {
		t.Errorf("delivered %v", truth)
	}
}

func TestReaderThatOpenedTwiceAndClosedOnceIsStillThere(t *testing.T) {
	devices := harness.OpenDevices(t, "devices: {d: {model: text, every: 1ms, count: 5}}", sim.Options{})
	first, second := openPort(t, devices.Address("d")), openPort(t, devices.Address("d"))
	harness.Must(t, first.Close())
	go func() { _, _ = io.Copy(io.Discard, second) }()
	devices.Start()
	harness.Must(t, devices.Wait())
	if got := len(devices.Truth()); got != 5 {
		t.Errorf("delivered %d readings, want 5", got)
	}
}

func TestWrongBaudRateGivesGarbage(t *testing.T) {
	devices := harness.OpenDevices(t, "devices: {d: {model: nmea, every: 10ms, baud: 4800}}", sim.Options{})
	port, err := serial.Open(devices.Address("d"), &serial.Mode{BaudRate: 9600})
	harness.Must(t, err)
	defer port.Close()
	devices.Start()
	reader, heard := bufio.NewReader(port), make([]byte, 200)
	_, err = io.ReadFull(reader, heard)
	harness.Must(t, err)
	if strings.ContainsAny(string(heard), "$\n") || len(devices.Truth()) > 0 {
		t.Errorf("at the wrong speed: %q", heard)
	}
	harness.Must(t, port.SetMode(&serial.Mode{BaudRate: 4800}))
	_, err = reader.ReadString('$')
	harness.Must(t, err)
}

func TestCO2SensorAnswersOnlyItsRequest(t *testing.T) {
	devices := harness.OpenDevices(t, "devices: {d: {model: mhz19, fields: {co2: {min: 800, max: 800}}}}", sim.Options{})
	port := openPort(t, devices.Address("d"))
	devices.Start()
	_, err := port.WriteString("\xff\x01\x87\x00\x00\x00\x00\x00\x78" + "\xff\x01\x86\x00\x00\x00\x00\x00\x79")
	harness.Must(t, err)
	reply := make([]byte, 9)
	_, err = io.ReadFull(port, reply)
	harness.Must(t, err)
	harness.Wait(t, "the truth", func() bool { return len(devices.Truth()) > 0 })
	if want := "\xff\x86\x03\x20\x3e\x00\x00\x00\x19"; string(reply) != want || len(devices.Truth()) != 1 {
		t.Errorf("got % X, want % X, once", reply, want)
	}
}

func TestModbusWithAnotherClient(t *testing.T) {
	for link, scheme := range map[string]string{"serial": "rtu://", "tcp": "tcp://"} {
		devices := harness.OpenDevices(t, fmt.Sprintf(`
devices:
  one: {model: modbus, link: %[1]s, port: bus, fields: {v: {min: -12.5, max: -12.5, address: 3, type: i16}}}
  two:
    {model: modbus, link: %[1]s, port: bus, unit: 2,
     fields: {v: {min: 230.1, max: 230.1, address: 3, type: f32, order: CDAB, table: input}}}
`, link), sim.Options{})
		devices.Start()
		client, err := modbus.NewClient(&modbus.ClientConfiguration{URL: scheme + devices.Address("bus"), Timeout: time.Minute})
		harness.Must(t, err)
		harness.Must(t, client.Open())
		defer client.Close()

		if got, err := client.ReadRegister(3, modbus.HOLDING_REGISTER); err != nil || int16(got) != -125 {
			t.Errorf("%s: unit 1 gave %d, %v", link, int16(got), err)
		}
		if _, err := client.ReadRegister(3, modbus.INPUT_REGISTER); !errors.Is(err, modbus.ErrIllegalDataAddress) {
			t.Errorf("%s: the wrong table gave %v", link, err)
		}
		harness.Must(t, errors.Join(client.SetUnitId(2), client.SetEncoding(modbus.BIG_ENDIAN, modbus.LOW_WORD_FIRST)))
		if got, err := client.ReadFloat32(3, modbus.INPUT_REGISTER); err != nil || got != 230.1 {
			t.Errorf("%s: unit 2 gave %v, %v", link, got, err)
		}
	}
}

func TestMQTTDeviceKeepsItsMessagesWhileTheBrokerIsAway(t *testing.T) {
	broker := harness.StartBroker(t)
	var received harness.Output
	options := mqtt.NewClientOptions().AddBroker(broker.URL()).
		SetClientID("subscriber").SetCleanSession(false).SetAutoReconnect(false).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { fmt.Fprintln(&received, m.Topic()) })
	subscriber := mqtt.NewClient(options)
	finish := func(token mqtt.Token) {
		t.Helper()
		token.Wait()
		harness.Must(t, token.Error())
	}
	finish(subscriber.Connect())
	finish(subscriber.Subscribe("sensors/#", 1, nil))
	devices := harness.OpenDevices(t, "devices: {d: {model: json, every: 1ms, count: 30}}", sim.Options{Broker: broker.URL()})

	broker.Stop()
	devices.Start()
	harness.Must(t, broker.Restart())
	harness.Must(t, devices.Wait())
	subscriber = mqtt.NewClient(options)
	finish(subscriber.Connect())
	defer subscriber.Disconnect(0)
	harness.Wait(t, "30 messages", func() bool { return received.String() == strings.Repeat("sensors/d\n", 30) })
	if got := len(devices.Truth()); got != 30 {
		t.Errorf("the truth has %d readings, want 30", got)
	}
}
