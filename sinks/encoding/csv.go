package encoding

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"tidegate/record"
)

// csvHeader never changes, because each field takes a line rather than a column. A stream cannot
// know which fields its later rows will bring, and no CSV reader copes with a second header.
const csvHeader = "id,gateway,stream,time,end,sensor,device,tags,field,value,text," +
	"marks,time_source,device_time,arrival,window,watermark,event,reason,detail,topic,payload,payload_base64\n"

// appendCSV appends a line for each field, or one line for a row without any.
func (e *Encoder) appendCSV(dst []byte, row *record.Row) []byte {
	r := ownParts(row)
	shared := csvLine(e.scratch[:0]).lead(&r)
	split := len(shared)
	shared = shared.trail(&r)
	shared[len(shared)-1] = '\n'
	e.scratch = shared
	lead, trail := shared[:split], shared[split:]

	if len(r.Fields) == 0 {
		return append(append(append(dst, lead...), ",,,"...), trail...)
	}
	for _, field := range r.Fields {
		line := csvLine(append(dst, lead...)).text(field.Name)
		if !field.IsText() {
			line = record.AppendNumber(line, field.Number)
		}
		dst = append(append(line, ',').text(field.Text), trail...)
	}
	return dst
}

// ownParts gives the row with everything blank that has no meaning for its kind.
func ownParts(r *record.Row) record.Row {
	own := record.Row{
		ID: r.ID, Gateway: r.Gateway, Stream: r.Stream, Kind: r.Kind, Marks: r.Marks, Time: r.Time, Tags: r.Tags,
		End: record.NoTime, DeviceTime: record.NoTime, Arrival: record.NoTime, Watermark: record.NoTime,
	}
	switch r.Kind {
	case record.ResultRow:
		own.Fields, own.End = r.Fields, r.End
	case record.LateRow:
		own.Window, own.Watermark = r.Window, r.Watermark
		fallthrough
	case record.ReadingRow:
		own.Fields, own.TimeSource, own.DeviceTime, own.Arrival = r.Fields, r.TimeSource, r.DeviceTime, r.Arrival
	case record.WatermarkRow:
		own.Window = r.Window
	case record.EventRow:
		own.Fields, own.Event, own.Detail = r.Fields, r.Event, r.Detail
	case record.RejectedRow:
		own.Time, own.Tags, own.Arrival, own.Reason, own.Detail = record.NoTime, "", r.Arrival, r.Reason, r.Detail
		own.Sensor, own.Topic, own.Retained, own.Payload = r.Sensor, r.Topic, r.Retained, r.Payload
	}
	return own
}

// csvLine is text in which every cell so far is followed by its comma.
type csvLine []byte

// lead appends the cells before `field`.
func (l csvLine) lead(r *record.Row) csvLine {
	sensor, tagged := r.Tags.Get(record.SensorTag)
	if !tagged {
		sensor = r.Sensor
	}
	device, _ := r.Tags.Get(record.DeviceTag)
	return l.text(r.ID).text(r.Gateway).text(r.Stream).time(r.Time).time(r.End).text(sensor).text(device).otherTags(r.Tags)
}

// trail appends the cells after `text`.
func (l csvLine) trail(r *record.Row) csvLine {
	source := ""
	if r.Kind == record.ReadingRow || r.Kind == record.LateRow {
		source = r.TimeSource.String()
	}
	l = l.marks(r).text(source).time(r.DeviceTime).time(r.Arrival).text(r.Window).time(r.Watermark)
	l = l.text(string(r.Event)).text(string(r.Reason)).text(r.Detail).text(r.Topic)
	if utf8.Valid(r.Payload) {
		return l.text(string(r.Payload)).text("")
	}
	return l.text("").text(base64.StdEncoding.EncodeToString(r.Payload))
}

func (l csvLine) time(t record.Time) csvLine {
	if t != record.NoTime {
		l = t.AppendRFC3339(l)
	}
	return append(l, ',')
}

func (l csvLine) marks(r *record.Row) csvLine {
	start := len(l)
	add := func(set bool, word string) {
		if set && len(l) > start {
			l = append(l, ' ')
		}
		if set {
			l = append(l, word...)
		}
	}
	add(r.Marks&record.Open != 0, "open")
	add(r.Marks&record.Partial != 0, "partial")
	add(r.Marks&record.Backlog != 0, "backlog")
	add(r.Marks&record.Unsynced != 0, "unsynced")
	add(r.Marks&record.NotDurable != 0, "not_durable")
	add(r.Retained, "retained")
	return append(l, ',')
}

// otherTags appends the tags that have no column, as a JSON object.
func (l csvLine) otherTags(tags record.Tags) csvLine {
	start := len(l)
	for name, value := range tags.All() {
		if value != "" && (name == record.SensorTag || name == record.DeviceTag) {
			continue
		}
		if len(l) == start {
			l = append(l, `"{`...)
		} else {
			l = append(l, ',')
		}
		l = append(l.jsonString(name), ':').jsonString(value)
	}
	if len(l) > start {
		l = append(l, `}"`...)
	}
	return append(l, ',')
}

// jsonString appends a JSON string inside a quoted cell, where every quote is doubled.
func (l csvLine) jsonString(s string) csvLine {
	l = append(l, `""`...)
	for _, r := range s {
		switch {
		case r == '"':
			l = append(l, `\""`...)
		case r == '\\':
			l = append(l, `\\`...)
		case r < ' ':
			l = append(l, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
		default:
			l = utf8.AppendRune(l, r)
		}
	}
	return append(l, `""`...)
}

// text appends a cell that a spreadsheet will show and not run.
func (l csvLine) text(s string) csvLine {
	if s == "" {
		return append(l, ',')
	}
	// Semicolons and tabs are the separators of other locales.
	quoted := strings.ContainsAny(s, ",\"\r\n;\t") || s[0] == ' '
	if quoted {
		l = append(l, '"')
	}
	if needsApostrophe(s) {
		l = append(l, '\'')
	}
	for _, r := range s {
		if r == '"' {
			l = append(l, '"')
		}
		l = utf8.AppendRune(l, r)
	}
	if quoted {
		l = append(l, '"')
	}
	return append(l, ',')
}

// needsApostrophe reports whether s could be taken for a formula. Text that starts with an
// apostrophe gets another, so that a program can always take one off.
func needsApostrophe(s string) bool {
	for _, r := range s {
		if r != ' ' {
			return unicode.IsControl(r) || strings.ContainsRune("=+-@'＝＋－＠", r)
		}
	}
	return false
}
