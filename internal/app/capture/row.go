package capture

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"tidegate/record"
)

// rowLine is a row as `export` and the sinks write it.
type rowLine struct {
	Gateway, Stream  string
	Time, Start, End *time.Time
	Arrival          *time.Time
	DeviceTime       *time.Time `json:"device_time"`
	TimeSource       string     `json:"time_source"`
	Tags             map[string]string
	Fields           json.RawMessage
	Revision         int

	Open, Partial, Incomplete, Backlog bool
	Clock                              string
}

// ParseRow reads a reading or a result that was written as JSON. Its id is left out.
func ParseRow(text []byte) (record.Row, error) {
	var l rowLine
	if err := json.Unmarshal(text, &l); err != nil {
		return record.Row{}, fmt.Errorf("not a row in JSON: %w", err)
	}
	row := record.Row{
		Gateway: l.Gateway, Stream: l.Stream, Time: timeOf(l.Time), End: record.NoTime, Tags: record.TagsOf(l.Tags),
		Arrival: timeOf(l.Arrival), DeviceTime: timeOf(l.DeviceTime), TimeSource: record.FromDevice,
	}
	if l.Start != nil {
		row.Kind, row.Time, row.End = record.ResultRow, timeOf(l.Start), timeOf(l.End)
		row.Revision = max(l.Revision, 0)
	}
	for _, source := range []record.TimeSource{record.FromArrival, record.FromFallback} {
		if l.TimeSource == source.String() {
			row.TimeSource = source
		}
	}
	for mark, set := range map[record.Marks]bool{
		record.Open: l.Open, record.Partial: l.Partial, record.Incomplete: l.Incomplete,
		record.Backlog: l.Backlog, record.Unsynced: l.Clock == clockUnsynced,
	} {
		if set {
			row.Marks |= mark
		}
	}
	var err error
	if row.Fields, err = parseFields(l.Fields); err == nil && (l.Stream == "" || row.Time == record.NoTime || l.Start != nil && row.End <= row.Time) {
		err = errors.New("a row needs `stream`, and `time` or else `start` and a later `end`")
	}
	return row, err
}

func timeOf(t *time.Time) record.Time {
	if t == nil {
		return record.NoTime
	}
	return record.TimeOf(*t)
}

// parseFields keeps their order, which a map would lose.
func parseFields(text []byte) (fields []record.Field, err error) {
	tokens, taken := json.NewDecoder(bytes.NewReader(text)), map[string]bool{}
	if first, _ := tokens.Token(); first != json.Delim('{') || !tokens.More() {
		return nil, errors.New("it has no `fields`; export the stream of a sensor, a window or a derived stream")
	}
	for tokens.More() {
		key, _ := tokens.Token() // the whole line has been read as JSON already
		value, _ := tokens.Token()
		var f record.Field
		f.Name, _ = key.(string)
		number, isNumber := value.(float64)
		f.Number = number
		if f.Text, _ = value.(string); f.Name == "" || taken[f.Name] || !isNumber && !f.IsText() {
			return nil, fmt.Errorf("the field %.64q is not one number or text under a name of its own", f.Name)
		}
		fields, taken[f.Name] = append(fields, f), true
	}
	return fields, nil
}
