package limits_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"tidegate/test/harness"
)

const liveConfig = `
clock: {assume_synced: true}
sensors: {s: {type: mqtt, broker: "${BROKER}", topics: "in/{device}"}}
sinks:
  out: {type: stdout, from: [s, rejected]}
`

// startLive starts a capped daemon with more sinks, and gives a way to publish to it.
func startLive(t *testing.T, sinks string) (d *harness.Daemon, publish func(device, payload string)) {
	broker := harness.StartBroker(t)
	d = newCapped(t, liveConfig+sinks, "BROKER="+broker.URL())
	d.Start()
	d.WaitForLog(`"link up"`)
	client := mqtt.NewClient(mqtt.NewClientOptions().AddBroker(broker.URL()))
	finish := func(token mqtt.Token) {
		token.Wait()
		harness.Must(t, token.Error())
	}
	finish(client.Connect())
	t.Cleanup(func() { client.Disconnect(0) })
	return d, func(device, payload string) { finish(client.Publish("in/"+device, 1, false, payload)) }
}

func TestLargeMQTTMessagesAreRefusedAndTheLinkStaysUp(t *testing.T) {
	t.Parallel()
	const rounds = 20
	d, publish := startLive(t, "")
	for range rounds {
		publish("camera", strings.Repeat("x", 900<<10))
		publish("good", `{"ok":1}`)
	}
	d.Wait("the good readings", func() bool { return total(d.Rows(), "ok") == rounds })
	rejected := d.Rows().Stream("rejected")
	if len(rejected) != rounds || strings.Contains(d.Log.String(), "link down") {
		t.Fatalf("%d of %d were refused, or the link was lost", len(rejected), rounds)
	}
	wantRefusal(t, rejected[:1], "too_large", "limits.message")
	d.Stop()
}

func TestAnOversizedHTTPReplyHoldsUpNoOtherSink(t *testing.T) {
	endlessBody := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for range 4096 {
				if _, err := w.Write(bytes.Repeat([]byte("x"), 64<<10)); err != nil {
					return
				}
			}
		}
	}
	for name, c := range map[string]struct {
		reply http.HandlerFunc
		says  string // in the log; empty if the rows count as delivered
	}{
		"an endless success": {endlessBody(http.StatusOK), ""},
		"an endless failure": {endlessBody(http.StatusServiceUnavailable), "503"},
		"long headers":       {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X", strings.Repeat("x", 1<<20)) }, "headers"},
		"endless redirects":  {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/", http.StatusTemporaryRedirect) }, "redirect"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int64
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.reply(w, r)
			}))
			t.Cleanup(server.Close)
			d, publish := startLive(t, fmt.Sprintf("  web: {type: http, url: %q}", server.URL))
			publish("good", `{"ok":1}`)
			d.Wait("the first request", func() bool { return requests.Load() > 0 })
			d.WaitForLog(c.says)
			publish("good", `{"ok":1}`)
			d.Wait("both readings at the other sink", func() bool { return total(d.Rows(), "ok") == 2 })
			if c.says == "" {
				d.Wait("both readings to count as delivered", func() bool {
					report, _, _ := d.Run("status", "--json")
					return strings.Count(strings.ReplaceAll(report, " ", ""), `"delivered":2`) == 2
				})
			}
			d.Stop()
			if size := len(d.Log.String()); size > 8<<10 {
				t.Errorf("the log has %d bytes", size)
			}
		})
	}
}
