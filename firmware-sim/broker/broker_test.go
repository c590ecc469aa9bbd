package broker_test

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"tidegate/firmware-sim/broker"
)

func start(t *testing.T, options broker.Options) *broker.Broker {
	t.Helper()
	b, err := broker.Start(options)
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func client(url, id string) *mqtt.ClientOptions {
	return mqtt.NewClientOptions().AddBroker(url).SetClientID(id).SetAutoReconnect(false).SetProtocolVersion(4)
}

func wait(token mqtt.Token) error {
	token.Wait()
	return token.Error()
}

func connect(t *testing.T, options *mqtt.ClientOptions) (c mqtt.Client, sessionPresent bool) {
	t.Helper()
	c = mqtt.NewClient(options)
	token := c.Connect()
	must(t, wait(token))
	t.Cleanup(func() { c.Disconnect(0) })
	return c, token.(*mqtt.ConnectToken).SessionPresent()
}

func TestRestartKeepsSessionsAndRestartEmptyDoesNot(t *testing.T) {
	b := start(t, broker.Options{})
	received := make(chan string, 1)
	subscriber := client(b.URL(), "subscriber").SetCleanSession(false).
		SetDefaultPublishHandler(func(_ mqtt.Client, m mqtt.Message) { received <- string(m.Payload()) })
	c, _ := connect(t, subscriber)
	must(t, wait(c.Subscribe("a/#", 1, nil)))

	must(t, b.Restart())
	publisher, _ := connect(t, client(b.URL(), "publisher"))
	must(t, wait(publisher.Publish("a/b", 1, false, "while away")))
	if _, present := connect(t, subscriber); !present {
		t.Error("Restart lost the session")
	}
	select {
	case got := <-received:
		if got != "while away" {
			t.Errorf("got %q", got)
		}
	case <-time.After(time.Minute):
		t.Fatal("the queued message did not arrive")
	}

	must(t, b.RestartEmpty())
	if _, present := connect(t, subscriber); present {
		t.Error("RestartEmpty kept the session")
	}
}

func TestSubscribed(t *testing.T) {
	b := start(t, broker.Options{})
	c, _ := connect(t, client(b.URL(), "c"))
	if b.Subscribed("home/v1.2/temp") {
		t.Error("subscribed before any subscription")
	}
	must(t, wait(c.Subscribe("home/+/temp", 1, nil)))
	if !b.Subscribed("home/v1.2/temp") || b.Subscribed("home/v1.2/humidity") {
		t.Error("Subscribed does not follow the filter")
	}
}

func TestPasswordOverTLSAndWebSocket(t *testing.T) {
	certificates := httptest.NewTLSServer(nil)
	certificates.Close()
	trust := certificates.Client().Transport.(*http.Transport).TLSClientConfig
	b := start(t, broker.Options{
		Username: "u", Password: "right", WebSocket: true,
		TLS: &tls.Config{Certificates: certificates.TLS.Certificates},
	})
	for _, url := range []string{b.URL(), b.WebSocketURL()} {
		options := client(url, "c").SetTLSConfig(trust).SetUsername("u")
		if wait(mqtt.NewClient(options.SetPassword("wrong")).Connect()) == nil {
			t.Errorf("%s took a wrong password", url)
		}
		connect(t, options.SetPassword("right"))
	}
}

func TestPortInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	_, err = broker.Start(broker.Options{Port: taken.Addr().(*net.TCPAddr).Port})
	if err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
}
