package mqttconn

import (
	"net"
	"strings"
	"testing"
)

func TestAnAddressWithAZoneGetsPastPaho(t *testing.T) {
	s, err := ParseBroker("tcp://[fe80::1%25eth0]:1883")
	if err != nil || len(s.pahoOptions(Options{}, nil).Servers) != 1 {
		t.Errorf("paho has no server to connect to: %v", err)
	}
}

func TestAMulticastNameIsExplained(t *testing.T) {
	for name, want := range map[string]bool{"hub.local": true, "Hub.LOCAL.": true, "hub.example": false} {
		err := Settings{}.explain("cannot connect to", &net.OpError{Op: "dial", Err: &net.DNSError{Name: name, IsNotFound: true}})
		if strings.Contains(err.Error(), "/etc/hosts") != want {
			t.Error(err)
		}
	}
}
