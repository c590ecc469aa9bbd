// Package mqtt is the sink that publishes each row as one MQTT message.
//
// A row is delivered when the broker has acknowledged it. Sessions are clean, so nothing is sent
// again but by the retry loop. Whatever a tag holds, it stays within one level of the topic.
//
// MQTT 3.1.1 has no way to refuse a message but to hang up. So when a connection ends in a send,
// the first unacknowledged row is tried alone on new ones, to tell a bad row from a bad link.
package mqtt

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"time"

	"tidegate/record"
	"tidegate/sinks"
	"tidegate/sinks/encoding"
	"tidegate/sinks/internal/sift"
)

// retrials are the pauses before each lone try of a suspect row. They add up to over a second,
// to outlast a broker that hangs up because of the rate.
var retrials = [...]time.Duration{50 * time.Millisecond, 250 * time.Millisecond, time.Second}

func (d destination) Open(ctx context.Context, env sinks.Env) (sinks.Sink, error) {
	s := &sink{destination: d, env: env, encoder: encoding.New(d.format)}
	if err := s.reconnect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

type sink struct {
	destination
	env     sinks.Env
	conn    *connection
	encoder *encoding.Encoder
	scratch []byte
	// careful is how many rows are still to be sent one at a time. A broker that hangs up may
	// take acknowledgements with it, so the row to blame can be any that was in flight.
	careful int
}

func (s *sink) Connection() context.Context { return s.conn.alive }

func (s *sink) Close() error {
	s.conn.close()
	return nil
}

func (s *sink) Send(ctx context.Context, rows []record.Row) (sinks.Receipt, error) {
	receipt, err := sift.Send(ctx, rows, s.try)
	if err == nil || len(receipt.Suspects) > 0 { // a refusal is no outage, though it may have ended the connection
		err = cmp.Or(s.reconnect(ctx), err)
	}
	return receipt, err
}

// reconnect connects unless the sink is connected.
func (s *sink) reconnect(ctx context.Context) error {
	if s.conn != nil && s.conn.client.Err() == nil {
		return nil
	}
	conn, err := s.connect(ctx, s.env)
	if err == nil {
		s.conn = conn
	}
	return err
}

func (s *sink) try(ctx context.Context, rows []record.Row) (taken int, sent int64, err error) {
	if s.careful > 0 {
		s.careful--
		rows = rows[:1]
	}
	messages, tooLarge := s.encode(rows)
	if len(messages) == 0 {
		return 0, 0, tooLarge
	}
	if err = s.reconnect(ctx); err != nil {
		return 0, 0, err
	}
	if taken, err = s.conn.publish(ctx, messages); err != nil && ctx.Err() == nil {
		s.careful = maxInFlight
		if err = s.retry(ctx, messages[taken]); err == nil {
			taken++
		}
	}
	for _, m := range messages[:taken] {
		sent += int64(m.size())
	}
	return taken, sent, err
}

// encode stops at a row that is too large to send, and gives the objection to it.
func (s *sink) encode(rows []record.Row) ([]message, error) {
	messages := make([]message, 0, len(rows))
	for i := range rows {
		s.scratch = appendTopic(s.scratch[:0], s.topic, &rows[i])
		m := message{topic: string(s.scratch), qos: s.qos, retain: s.retain}
		s.encoder.Started = false // each message is a document of its own
		s.scratch = s.encoder.Append(s.scratch[:0], &rows[i])
		m.payload = bytes.Clone(s.scratch[:len(s.scratch)-1]) // paho keeps it; the line end is not wanted

		if len(m.topic) > longestTopic || int64(len(m.payload)) > s.maxMessage {
			return messages, &sift.Objection{Located: true, Certain: true, Cause: fmt.Sprintf(
				"a message of %d bytes on a topic of %d passes `max_message` or MQTT's own limits", len(m.payload), len(m.topic))}
		}
		messages = append(messages, m)
	}
	return messages, nil
}

// retry objects to a message if the broker accepts connections and ends each one that carries it.
func (s *sink) retry(ctx context.Context, m message) error {
	for _, pause := range retrials {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		if err := s.reconnect(ctx); err != nil {
			return err
		}
		if _, err := s.conn.publish(ctx, []message{m}); err == nil || ctx.Err() != nil {
			return err
		}
	}
	// A broker may also acknowledge a forbidden announcement first, and hang up only then.
	cause := s.conn.blameAnnouncement(fmt.Errorf(
		"%s hangs up on a message of %d bytes to %.200q; check the broker's access rules, and set `max_message` to its size limit",
		s.Settings.Describe(), len(m.payload), m.topic))
	return &sift.Objection{Located: true, Cause: cause.Error()}
}
