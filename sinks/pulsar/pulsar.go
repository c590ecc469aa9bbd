// Package pulsar delivers rows to one Pulsar topic as JSON messages, at least once, and in order
// within each key. A message's event_time is the row's, and is unset for a row that has none.
//
// The client never reconnects by itself: that would hide an outage, and it closes channels under
// a send when it finds the topic gone.
package pulsar

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"tidegate/record"
	"tidegate/sinks"
	"tidegate/sinks/internal/message"
	"tidegate/sinks/internal/settle"
)

const (
	// operationTimeout also bounds how long an abandoned client goes on dialling.
	operationTimeout = 15 * time.Second
	closeTimeout     = time.Second
	// keepAlive is the pause between pings. A connection that is silent for two is given up.
	keepAlive = time.Minute
	// maxPending is how many messages may wait for their receipts.
	maxPending = 1000
	// messageOverhead is about what a message's metadata adds to its key and value.
	messageOverhead = 20
)

type sink struct {
	destination
	client   pulsar.Client
	producer pulsar.Producer
	alive    context.Context // ends with the client's first warning
}

func (d destination) Open(ctx context.Context, _ sinks.Env) (sinks.Sink, error) {
	s := &sink{destination: d}
	if err := s.connect(ctx); err != nil {
		return nil, explain(err)
	}
	return s, nil
}

func (s *sink) connect(ctx context.Context) error {
	config, err := s.tls.Config()
	if err != nil {
		return err
	}
	alive, fail := context.WithCancelCause(context.Background())
	watch := warnings{fail: fail, spare: new(atomic.Int32)}
	watch.spare.Store(int32(strings.Count(s.url, ",")))
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL:                   s.url,
		TLSConfig:             config,
		Authentication:        s.authentication(config),
		ConnectionTimeout:     operationTimeout,
		OperationTimeout:      operationTimeout,
		KeepAliveInterval:     keepAlive,
		ConnectionMaxIdleTime: -1,
		Logger:                log.NewLoggerWithSlog(slog.New(watch)),
	})
	if err != nil {
		return err
	}

	var producer pulsar.Producer
	created := make(chan error, 1)
	go func() { // CreateProducer takes no context
		var err error
		producer, err = client.CreateProducer(s.producerOptions())
		created <- err
		close(created)
	}()
	select {
	case err = <-created:
	case <-alive.Done():
		err = context.Cause(alive)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		go func() {
			<-created
			client.Close()
		}()
		return err
	}
	watch.spare.Store(0)
	s.client, s.producer, s.alive = client, producer, alive
	return nil
}

func (d destination) producerOptions() pulsar.ProducerOptions {
	return pulsar.ProducerOptions{
		Topic:                d.topic,
		CompressionType:      d.codec(),
		MaxPendingMessages:   maxPending,
		MaxReconnectToBroker: new(uint(0)),
		SendTimeout:          -1, // Send's context bounds it
		// Each send ends with a flush. The default would wake an idle gateway 100 times a second.
		BatchingMaxPublishDelay:         time.Hour,
		PartitionsAutoDiscoveryInterval: time.Hour,
	}
}

func (s *sink) Send(ctx context.Context, rows []record.Row) (sinks.Receipt, error) {
	messages := message.FromRows(rows)
	var sent int64
	receipt, err := settle.Rows(len(messages), func(indexes []int) []error {
		batch := make([]pulsar.ProducerMessage, len(indexes))
		for n, i := range indexes {
			m := messages[i]
			batch[n] = pulsar.ProducerMessage{Key: m.Key, EventTime: m.Time, Payload: m.Value}
			sent += int64(len(m.Key) + len(m.Value) + messageOverhead)
		}
		errs := s.publish(ctx, batch)
		if tooLarge(context.Cause(s.alive)) { // after the broker's refusal, the client hears no more receipts
			s.Close()
			if err := s.connect(ctx); err != nil {
				return slices.Repeat([]error{explain(err)}, len(indexes))
			}
		}
		for n, err := range errs {
			if tooLarge(err) {
				errs[n] = settle.Refusal(err)
			} else if err != nil {
				errs[n] = explain(err)
			}
		}
		return errs
	})
	receipt.Bytes = sent
	return receipt, err
}

// publish gives each message's error.
func (s *sink) publish(ctx context.Context, batch []pulsar.ProducerMessage) []error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive := s.alive
	defer context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })()

	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(batch)) // the client may answer after this call has given up
	for i := range batch {
		s.producer.SendAsync(ctx, &batch[i], func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			answers <- answer{i, err}
		})
		if (i+1)%maxPending == 0 || i+1 == len(batch) {
			_ = s.producer.FlushWithCtx(ctx) // each message gets its own error
		}
	}

	errs := slices.Repeat([]error{context.Canceled}, len(batch))
	for left := len(batch); left > 0 && (len(answers) > 0 || ctx.Err() == nil); {
		select {
		case a := <-answers:
			errs[a.index] = a.err
			left--
		case <-ctx.Done():
		}
	}
	for i, err := range errs {
		if err != nil && ctx.Err() != nil {
			errs[i] = context.Cause(ctx)
		}
	}
	return errs
}

func (s *sink) Connection() context.Context { return s.alive }

// Close does not wait long, because the client says goodbye even to a broker that is not listening.
func (s *sink) Close() error {
	closed := make(chan struct{})
	go func(client pulsar.Client) {
		client.Close()
		close(closed)
	}(s.client)
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
	return nil
}

// tooLarge knows the broker's limit, which the client checks in three places, and a topic's own,
// which only the broker does. Two of these have no error value to compare with.
func tooLarge(err error) bool {
	return errors.Is(err, pulsar.ErrMessageTooLarge) || errors.Is(err, pulsar.ErrFailAddToBatch) ||
		mentions(err, "exceeds MaxMessageSize", "Exceed maximum message size")
}

func explain(err error) error {
	next := "check that the broker is up, and `url` and `tls`"
	switch {
	case mentions(err, "Authentication", "authenticate"):
		next = "check `token`"
	case mentions(err, "Authorization", "not authorized"):
		next = "allow this role to produce to the topic"
	case mentions(err, "TopicNotFound", "not found", "does not exist"):
		next = "create the topic and its namespace, or correct `topic`"
	case mentions(err, "server error", "send error"):
		next = "see the broker's log"
	}
	return fmt.Errorf("%w; %s", err, next)
}

func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
