// Package message turns rows into what Kafka and Pulsar both store: a key, a time and a value.
package message

import (
	"strings"
	"time"

	"tidegate/record"
)

// Message is one row. It shares no memory with the row, so a client may keep it.
type Message struct {
	// Key is the gateway and the tags. It leaves out the stream, so that a group's results and
	// its watermarks share a partition, and with that an order.
	Key string
	// Time is the event time. It is zero if the row has none, or has one before the first
	// millisecond of 1970, which neither server can hold.
	Time  time.Time
	Value []byte // the row as JSON
}

// FromRows gives a message for each row.
func FromRows(rows []record.Row) []Message {
	messages := make([]Message, len(rows))
	var scratch []byte
	for i := range rows {
		row, m := &rows[i], &messages[i]
		scratch = append(scratch[:0], row.Gateway...)
		for name, value := range row.Tags.All() {
			scratch = append(append(append(append(scratch, ','), name...), '='), value...)
		}
		m.Key = strings.ToValidUTF8(string(scratch), "\ufffd")
		if row.Kind != record.RejectedRow && row.Time >= record.Time(time.Millisecond) {
			m.Time = row.Time.UTC()
		}
		scratch = row.AppendJSON(scratch[:0])
		m.Value = append(m.Value, scratch...)
	}
	return messages
}
