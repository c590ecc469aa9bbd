package sim

import (
	"bytes"
	"encoding/json"
	"time"
	"unicode/utf8"
)

// CaptureLine gives the frame as a line for `tidegate replay --capture`, with its end.
func (f Frame) CaptureLine() []byte {
	line := struct {
		Arrival time.Time `json:"arrival"`
		Sensor  string    `json:"sensor"`
		Topic   string    `json:"topic,omitempty"`
		Fault   string    `json:"fault,omitempty"`
		Text    *string   `json:"payload,omitempty"`
		Base64  []byte    `json:"payload_base64,omitempty"`
	}{Arrival: f.Arrival.UTC(), Sensor: f.Sensor, Topic: f.Topic}

	payload := f.Payload
	if f.endsInLineEnd {
		payload = bytes.TrimSuffix(payload, []byte(lineEnd))
	}
	if f.Unplugged {
		line.Fault = "the port went away in the middle of a frame"
	}
	if utf8.Valid(payload) {
		line.Text = new(string(payload))
	} else {
		line.Base64 = payload
	}
	text, _ := json.Marshal(line) // fails only after the year 9999
	return append(text, '\n')
}
