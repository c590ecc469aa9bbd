// Package pulsar delivers rows to one Pulsar topic as JSON messages, at least once, and in order
// within each key. A message's event_time is the row's, and is unset for a row that has none.
//
// The client never reconnects by itself: that would hide an outage, and it closes channels under
// a send when it finds the topic gone.
package pulsar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"tidegate/record"
	"tidegate/sinks"
	"tidegate/sinks/internal/message"
	"tidegate/sinks/internal/sift"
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

// connect tries the URL's hosts itself, since a warning must mean that the one in use has failed.
func (s *sink) connect(ctx context.Context) (err error) {
	scheme, list, _ := strings.Cut(s.url, "://")
	hosts := strings.Split(list, ",")
	for _, i := range rand.Perm(len(hosts)) {
		if err = s.connectTo(ctx, scheme+"://"+hosts[i]); err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}

func (s *sink) connectTo(ctx context.Context, url string) error {
	config, err := s.tls.Config()
	if err != nil {
		return err
	}
	alive, fail := context.WithCancelCause(context.Background())
	client, err := pulsar.NewClient(pulsar.ClientOptions{
		URL:                   url,
		TLSConfig:             config,
		Authentication:        s.authentication(config),
		ConnectionTimeout:     operationTimeout,
		OperationTimeout:      operationTimeout,
		KeepAliveInterval:     keepAlive,
		ConnectionMaxIdleTime: -1,
		Logger:                log.NewLoggerWithSlog(slog.New(warnings{fail: fail})),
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
	return sift.Send(ctx, rows, s.try)
}

func (s *sink) try(ctx context.Context, rows []record.Row) (taken int, sent int64, err error) {
	messages := message.FromRows(rows[:min(len(rows), maxPending)])
	for _, m := range messages {
		sent += int64(len(m.Key) + len(m.Value) + messageOverhead)
	}
	switch taken, err = s.publish(ctx, messages); {
	case err == nil:
		return taken, sent, nil
	case !tooLarge(err):
		return taken, sent, explain(err)
	case s.alive.Err() != nil: // the broker refused, after which the client hears no more receipts
		s.Close()
		if err := s.connect(ctx); err != nil {
			return taken, sent, explain(err)
		}
	}
	return taken, sent, &sift.Objection{Cause: err.Error(), Certain: true}
}

// publish says how many leading messages were stored, and why the next was not.
func (s *sink) publish(ctx context.Context, messages []message.Message) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	alive := s.alive
	defer context.AfterFunc(alive, func() { cancel(context.Cause(alive)) })()

	answers := make([]chan error, len(messages))
	for i, m := range messages {
		answers[i] = make(chan error, 1) // the client may answer after this call has given up
		s.producer.SendAsync(ctx, &pulsar.ProducerMessage{Key: m.Key, EventTime: m.Time, Payload: m.Value},
			func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) { answers[i] <- err })
	}
	_ = s.producer.FlushWithCtx(ctx) // each message gets its own error

	for i, answer := range answers {
		select {
		case err := <-answer:
			if err != nil {
				return i, cmp.Or(context.Cause(ctx), err)
			}
		case <-ctx.Done():
			return i, context.Cause(ctx)
		}
	}
	return len(messages), nil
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
