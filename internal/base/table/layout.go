package table

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"tidegate/internal/base/lookup"
	"tidegate/record"
)

const (
	marksColumn    = "marks"
	revisionColumn = "revision"
	// byteOrderMark makes Excel read a file as UTF-8. It trips some programs, so plain ASCII goes without.
	byteOrderMark = "\ufeff"
)

// Layout is the columns of one table. It has none until it is given a row or a header.
type Layout struct {
	Options
	// Revisions says that a window may have several lines, which a column then tells apart.
	Revisions bool
	// MaxFields bounds the columns for fields; 0 is no bound.
	MaxFields int
	// Tags are those that the stream is known to have, though a row may lack some.
	Tags []string

	columns []string
	unicode bool // the header starts with byteOrderMark
}

// Empty reports whether there are no columns yet.
func (l *Layout) Empty() bool { return len(l.columns) == 0 }

// Clear forgets the columns.
func (l *Layout) Clear() { l.columns, l.unicode = nil, false }

// Header gives the first line, with its end.
func (l *Layout) Header() string {
	var text []byte
	if l.unicode {
		text = append(text, byteOrderMark...)
	}
	for _, name := range l.columns {
		text = append(appendExactly(text, name, l.separator()), l.separator())
	}
	if len(text) > 0 {
		text[len(text)-1] = '\n'
	}
	return string(text)
}

// SetHeader takes the columns from a header, unless these Options could not have written it.
func (l *Layout) SetHeader(header string) (ok bool) {
	found := *l
	found.Clear()
	line := strings.TrimSuffix(header, "\n")
	line, found.unicode = strings.CutPrefix(line, byteOrderMark)
	for _, cell := range split(nil, []byte(line), l.separator()) {
		found.columns = append(found.columns, textOf(cell))
	}
	if l.Columns != nil {
		ok = slices.Equal(found.columns, l.Columns) || slices.Equal(found.columns, append(slices.Clip(l.Columns), revisionColumn))
	} else {
		ok = slices.Contains(found.columns, marksColumn)
	}
	if ok = ok && found.Header() == header; ok {
		*l = found
	}
	return ok
}

// Fits reports whether the row needs no new column.
func (l *Layout) Fits(row *record.Row) bool {
	wider := *l
	wider.columns = slices.Clip(l.columns)
	wider.Widen(row)
	return len(wider.columns) == len(l.columns)
}

// Widen adds the columns that the row needs, as far as MaxFields allows, and reports whether it has them all.
func (l *Layout) Widen(row *record.Row) (whole bool) {
	whole = true
	if l.Columns != nil {
		l.add(l.Columns...)
	} else {
		whole = l.addAllOf(row)
	}
	if l.Revisions && row.Kind == record.ResultRow {
		l.add(revisionColumn)
	}
	return whole
}

func (l *Layout) addAllOf(row *record.Row) (whole bool) {
	keys := keysOf(row.Kind)
	l.add(keys...)
	others := len(keys) + 1 // and marks
	for name := range row.Tags.All() {
		if others++; isHidden(row, name) {
			name = lookup.TagPrefix + name
		}
		l.add(name)
	}
	if slices.Contains(l.columns, revisionColumn) {
		others++
	}
	if !slices.Contains(l.columns, marksColumn) {
		defer l.add(marksColumn)
		others--
	}
	whole = true
	for _, f := range lookup.Fields(row) {
		name := f.Name
		if _, isTag := row.Tags.Get(name); isTag || isHidden(row, name) {
			name = lookup.FieldPrefix + name
		}
		if l.MaxFields == 0 || len(l.columns)-others < l.MaxFields {
			l.add(name)
		}
		whole = whole && slices.Contains(l.columns, name)
	}
	return whole
}

// isHidden reports whether a tag's or a field's plain name would, or could, mean something else.
func isHidden(row *record.Row, name string) bool {
	return name == marksColumn || name == revisionColumn && row.Kind == record.ResultRow || lookup.Key(row, name).Kind != lookup.None
}

func keysOf(kind record.Kind) []string {
	switch kind {
	case record.ResultRow:
		return []string{"start", "end"}
	case record.AlertRow:
		return []string{"time", "state", "since", "message"}
	case record.EventRow:
		return []string{"time", "event", "detail"}
	case record.LateRow:
		return []string{"time", "window", "watermark"}
	case record.WatermarkRow:
		return []string{"time", "window"}
	case record.RejectedRow:
		return []string{"arrival", "reason", "detail", "sensor", "topic", "payload"}
	default:
		return []string{"time"}
	}
}

func (l *Layout) add(names ...string) {
	for _, name := range names {
		if !slices.Contains(l.columns, name) {
			l.columns = append(l.columns, name)
		}
	}
}

// NeedsUnicode reports whether Excel would garble the row's line under the present header.
func (l *Layout) NeedsUnicode(row *record.Row) bool {
	return !l.unicode && bytes.ContainsFunc(l.Append([]byte(l.Header()), row), func(r rune) bool { return r >= utf8.RuneSelf })
}

// MarkUnicode starts the header with a byte order mark.
func (l *Layout) MarkUnicode() { l.unicode = true }

// Append appends the row's line, with its end.
func (l *Layout) Append(dst []byte, row *record.Row) []byte {
	for _, name := range l.columns {
		dst = append(l.appendCell(dst, valueOf(row, name)), l.separator())
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// valueOf keeps a device's own field out of the two columns that say how far a line can be trusted.
func valueOf(row *record.Row, column string) lookup.Value {
	switch {
	case column == marksColumn:
		return lookup.OfText(string(lookup.AppendMarks(nil, row.Marks)))
	case column == revisionColumn && row.Kind == record.ResultRow:
		return lookup.Key(row, column)
	}
	return lookup.In(row, column)
}

func (l *Layout) appendCell(dst []byte, v lookup.Value) []byte {
	switch v.Kind {
	case lookup.Time:
		return v.Time.UTC().In(cmp.Or(l.Zone, time.UTC)).AppendFormat(dst, time.DateTime)
	case lookup.Number:
		start := len(dst)
		dst = v.Append(dst)
		if point := bytes.IndexByte(dst[start:], '.'); point >= 0 && l.Decimal == ',' {
			if dst[start+point] = ','; l.separator() == ',' {
				dst = append(slices.Insert(dst, start, '"'), '"')
			}
		}
		return dst
	default:
		return AppendText(dst, v.Text, l.separator())
	}
}
