package mqtt

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/eclipse/paho.mqtt.golang/packets"

	"tidegate/record"
	"tidegate/sensors"
)

// window is how many messages Mosquitto sends before it waits for acknowledgements.
const window = 20

// BenchmarkReceive takes QoS 1 messages over loopback, through the link and through paho alone.
// The time includes that of the sender, which is the same for both.
func BenchmarkReceive(b *testing.B) {
	b.Run("link", func(b *testing.B) {
		flood(b, func(address string) {
			env := sensors.Env{MaxMessage: 1024, Log: slog.New(slog.DiscardHandler)}
			go newLink(b, address, "topics: n/+").Run(b.Context(), env, acknowledger{})
		})
	})
	b.Run("paho", func(b *testing.B) {
		flood(b, func(address string) {
			paho.NewClient(paho.NewClientOptions().AddBroker(address).SetAutoReconnect(false).
				SetLogger(slog.New(slog.DiscardHandler)).
				SetDefaultPublishHandler(func(paho.Client, paho.Message) {}).
				SetOnConnectHandler(func(c paho.Client) { c.Subscribe("n/+", 1, nil) })).Connect()
		})
	})
}

func flood(b *testing.B, connect func(address string)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	defer listener.Close()
	connect(listener.Addr().String())
	conn, err := listener.Accept()
	must(b, err)
	defer conn.Close()
	s := &script{t: b, conn: conn}
	expect[*packets.ConnectPacket](s)
	s.send(packets.NewControlPacket(packets.Connack))
	s.grant()

	var burst bytes.Buffer
	for id := 1; id <= window; id++ {
		must(b, message(id, `{"device":"d17","ts":1767268800000,"temp":21.5,"hum":40.5}`).Write(&burst))
	}
	acks := make([]byte, 4*window)
	b.ReportAllocs()
	b.ResetTimer()
	for sent := 0; sent < b.N && err == nil; sent += window {
		if _, err = conn.Write(burst.Bytes()); err == nil {
			_, err = io.ReadFull(conn, acks)
		}
	}
	must(b, err)
}

// acknowledger is a Receiver that keeps nothing.
type acknowledger struct{}

func (acknowledger) Offer(_ *record.Frame, ack sensors.Acker) bool { ack.Ack(); return true }
func (a acknowledger) Put(_ context.Context, f *record.Frame, ack sensors.Acker) bool {
	return a.Offer(f, ack)
}
func (acknowledger) Dropped(int) {}
func (acknowledger) Up(bool)     {}
func (acknowledger) Down(error)  {}
