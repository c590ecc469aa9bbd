package waiting

import (
	"tidegate/internal/base/wire"
	"tidegate/internal/flow/expr"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

const (
	rowBytes   = 80 + 16 // a Row, and its entry in a line
	fieldBytes = 40
	mostSpare  = 64
)

// Row is a copy of a reading or a result that has to wait.
type Row struct {
	Kind       record.Kind
	Marks      record.Marks
	TimeSource record.TimeSource

	Time, End, DeviceTime, Arrival record.Time

	Tags   record.Tags
	Fields []record.Field
}

// Fill makes item this row, of a stream and a series. The two share their Fields.
func (r *Row) Fill(item *graph.Item, stream string, series record.Tags) {
	*item = graph.Item{Series: series, Row: record.Row{
		Stream: stream, Kind: r.Kind, Marks: r.Marks, Time: r.Time, End: r.End, Tags: r.Tags, Fields: r.Fields,
		TimeSource: r.TimeSource, DeviceTime: r.DeviceTime, Arrival: r.Arrival,
	}}
}

// EndOrTime gives a result's end, or a reading's time.
func (r *Row) EndOrTime() record.Time {
	if r.Kind == record.ResultRow {
		return r.End
	}
	return r.Time
}

func (r *Row) size() int64 { return rowBytes + FieldsSize(r.Fields) }

// FieldsSize gives the memory that a copy of some fields takes.
func FieldsSize(fields []record.Field) int64 {
	bytes := fieldBytes * len(fields)
	for i := range fields {
		bytes += len(fields[i].Text)
	}
	return int64(bytes)
}

// Pool hands out rows again once they have left their line, so that waiting allocates nothing.
type Pool struct{ spare []*Row }

// Copy gives a row with an item's content.
func (p *Pool) Copy(item *graph.Item) *Row {
	var r *Row
	if last := len(p.spare) - 1; last >= 0 {
		r, p.spare = p.spare[last], p.spare[:last]
	} else {
		r = &Row{}
	}
	*r = Row{
		Kind: item.Kind, Marks: item.Marks, TimeSource: item.TimeSource,
		Time: item.Time, End: item.End, DeviceTime: item.DeviceTime, Arrival: item.Arrival,
		Tags: item.Tags, Fields: append(r.Fields[:0], item.Fields...),
	}
	return r
}

// Release takes back a row that is no longer used.
func (p *Pool) Release(r *Row) {
	if len(p.spare) < mostSpare {
		p.spare = append(p.spare, r)
	}
}

func (r *Row) save(w *wire.Writer) {
	w.Uint(uint64(r.Kind))
	w.Uint(uint64(r.Marks))
	w.Uint(uint64(r.TimeSource))
	for _, t := range [...]record.Time{r.Time, r.End, r.DeviceTime, r.Arrival} {
		w.Int(int64(t))
	}
	w.Text(string(r.Tags))
	SaveFields(w, r.Fields)
}

func loadRow(r *wire.Reader) *Row {
	return &Row{
		Kind: record.Kind(r.Uint()), Marks: record.Marks(r.Uint()), TimeSource: record.TimeSource(r.Uint()),
		Time: record.Time(r.Int()), End: record.Time(r.Int()), DeviceTime: record.Time(r.Int()), Arrival: record.Time(r.Int()),
		Tags: record.Tags(r.Text()), Fields: LoadFields(r),
	}
}

// SaveFields appends a row's fields.
func SaveFields(w *wire.Writer, fields []record.Field) {
	w.Count(len(fields))
	for _, f := range fields {
		expr.SaveField(w, f)
	}
}

// LoadFields reads what SaveFields wrote.
func LoadFields(r *wire.Reader) (fields []record.Field) {
	for range r.Count() {
		fields = append(fields, expr.LoadField(r))
	}
	return fields
}
