// Package kafka delivers rows to one Kafka topic as JSON records, at least once, and in order
// within each key. A row is delivered when every in-sync replica has it.
//
// The producer is not idempotent. That would not outlast a restart, so readers must drop repeated
// ids anyway, and it would cost the brokers state for each gateway of a fleet. Order comes from
// having one request in flight to a broker.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidegate/record"
	"tidegate/sinks"
	"tidegate/sinks/internal/message"
	"tidegate/sinks/internal/settle"
)

const (
	// tries lets the client follow a change of leader. Its default is to try for ever, in silence.
	tries = 3
	// idleTimeout is just under the brokers' own. The client's 30 s would mean a new TLS handshake
	// for each minute's window.
	idleTimeout = 9 * time.Minute
	// requestTimeout is for a batch to cross a slow link.
	requestTimeout = time.Minute
)

// noTimestamp is Kafka's own "none". The client would replace a zero time with the present.
var noTimestamp = time.UnixMilli(-1)

type sink struct {
	client *kgo.Client
	link   link
	primed bool // the client knows the topic's partitions
}

func (d destination) Open(ctx context.Context, env sinks.Env) (sinks.Sink, error) {
	s := &sink{}
	options := []kgo.Opt{
		kgo.SeedBrokers(d.brokers...),
		kgo.ClientID("tidegate-" + env.Gateway),
		kgo.DefaultProduceTopic(d.topic),
		kgo.AllowAutoTopicCreation(),
		kgo.ProducerBatchCompression(d.codec()),
		kgo.DisableIdempotentWrite(),
		kgo.ManualFlushing(),
		kgo.RecordRetries(tries),
		kgo.RequestRetries(1),
		kgo.RequestTimeoutOverhead(requestTimeout),
		kgo.MetadataMinAge(250 * time.Millisecond),
		kgo.MetadataMaxAge(time.Hour),
		kgo.ConnIdleTimeout(idleTimeout),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(&s.link),
	}
	if d.username != "" {
		options = append(options, kgo.SASL(d.mechanism()))
	}
	if d.tls.Given {
		config, err := d.tls.Config()
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	var err error
	if s.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, s.client.Close)()
	if err := s.client.Ping(ctx); err != nil {
		s.client.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *sink) Send(ctx context.Context, rows []record.Row) (sinks.Receipt, error) {
	// The client does not give up a request in flight when its records' context ends.
	defer context.AfterFunc(ctx, s.client.Close)()
	messages := message.FromRows(rows)
	receipt, err := settle.Rows(len(rows), func(indexes []int) []error {
		records := make([]kgo.Record, len(indexes))
		for n, i := range indexes {
			records[n] = recordOf(messages[i])
		}
		errs := s.produce(ctx, records)
		if len(records) == 1 && errors.Is(errs[0], kerr.InvalidTimestamp) {
			// A wrong clock on either side must not cost the row, whose value holds the time too.
			again := recordOf(messages[indexes[0]])
			again.Timestamp = noTimestamp
			errs = s.produce(ctx, []kgo.Record{again})
		}
		for n, err := range errs {
			if blamesRow(err) {
				errs[n] = settle.Refusal(err)
			} else if err != nil {
				errs[n] = s.explain(err)
			}
		}
		return errs
	})
	receipt.Bytes = s.link.written.Swap(0)
	return receipt, err
}

func recordOf(m message.Message) kgo.Record {
	return kgo.Record{Key: []byte(m.Key), Value: m.Value, Timestamp: m.Time}
}

// produce gives each record's error. A record that fails takes with it those that are buffered
// behind it in its partition, which keeps the order provided that all are buffered before any is
// sent. That holds only once the partitions are known, so the very first record goes alone.
func (s *sink) produce(ctx context.Context, records []kgo.Record) []error {
	errs := make([]error, len(records))
	if !s.primed && len(records) > 1 {
		first := s.produce(ctx, records[:1])
		if first[0] == nil {
			return append(first, s.produce(ctx, records[1:])...)
		}
		return slices.Repeat(first, len(records))
	}
	var answered sync.WaitGroup
	answered.Add(len(records))
	for i := range records {
		s.client.Produce(ctx, &records[i], func(_ *kgo.Record, err error) {
			errs[i] = err
			answered.Done()
		})
	}
	_ = s.client.Flush(ctx) // if ctx ends, the client is closed and fails each record
	answered.Wait()
	s.primed = s.primed || errs[0] == nil
	return errs
}

func (s *sink) Close() error {
	s.client.Close()
	return nil
}

func blamesRow(err error) bool {
	return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp)
}

func (s *sink) explain(err error) error {
	if cause := s.link.failure.Load(); cause != nil && !errors.Is(err, *cause) && !errors.As(err, new(*kerr.Error)) {
		err = fmt.Errorf("%w: %w", err, *cause)
	}
	next := "check `brokers`, `tls` and `username`, and that the addresses which the brokers advertise can be reached from here"
	switch {
	case isAny(err, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState):
		next = "check `username`, `password` and `sasl`"
	case isAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed):
		next = "allow this user to write to the topic"
	case isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID):
		next = "create the topic, or correct `topic`"
	case errors.As(err, new(*kerr.Error)):
		next = "see the broker's log"
	}
	return fmt.Errorf("%w; %s", err, next)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// link watches the client's connections.
type link struct {
	written atomic.Int64
	// failure is why the last connection could not be made. Records fail with only "out of retries".
	failure atomic.Pointer[error]
}

func (l *link) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil {
		l.failure.Store(&err)
	}
}

func (l *link) OnBrokerWrite(_ kgo.BrokerMetadata, _ int16, written int, _, _ time.Duration, _ error) {
	l.written.Add(int64(written))
}
