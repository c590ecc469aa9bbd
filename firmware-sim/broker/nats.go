package broker

import (
	"fmt"
	"strings"
	"sync"
)

// subject gives the NATS subject that nats-server maps an MQTT topic to.
func subject(topic string) string {
	levels := strings.Split(topic, "/")
	for i, level := range levels {
		if level == "" {
			levels[i] = "/"
		} else {
			levels[i] = strings.ReplaceAll(level, ".", "//")
		}
	}
	return strings.Join(levels, ".")
}

// fatalLog keeps the first fatal message, which is nats-server's only report of a failed start.
type fatalLog struct {
	mu    sync.Mutex
	first error
}

func (l *fatalLog) Fatalf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.first == nil {
		l.first = fmt.Errorf(format, args...)
	}
}

func (l *fatalLog) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.first
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
