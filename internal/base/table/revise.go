package table

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"tidegate/internal/base/lookup"
	"tidegate/record"
)

// window is a row's window, and the lines of a table that show its times and tags.
type window struct {
	cells map[int][]byte // by column
	whole bool           // every tag has a column
	cut   bool           // it is shorter than the second to which times are printed
	lines []int
	top   []byte // the first of those lines, with its end
}

// Revise gives the edits that put each revision in place of its window's line, or at the end if
// there is none. Making them twice changes nothing more. Unclear lists the revisions that were
// left out because the columns do not tell their window's line from another's.
//
// Two windows of a repeated hour print alike, so the earlier one's line must stand above: see Precede.
func (l *Layout) Revise(from Source, revisions []record.Row) (edits Edits, unclear []int, err error) {
	windows, count, err := l.find(from, revisions)
	type identity struct {
		start record.Time
		tags  record.Tags
	}
	edits, added := Edits{}, map[identity]int{}
	for i, w := range windows {
		row := &revisions[i]
		number := 0
		switch first, second := l.Repeats(row); {
		case l.timeColumn() < 0, w.cut && len(w.lines) > 1:
			unclear = append(unclear, i)
			continue
		case len(w.lines) == 0:
			if number = count + 1 + i; second {
				number += len(revisions)
			}
			id := identity{row.Time, row.Tags}
			added[id] = cmp.Or(added[id], number)
			number = added[id]
		case len(w.lines) == 1, first && (w.whole || len(w.lines) == 2):
			number = w.lines[0]
		case w.whole, len(w.lines) == 2 && second:
			number = w.lines[len(w.lines)-1]
		default:
			unclear = append(unclear, i)
			continue
		}
		edits[number] = l.Append(nil, row)
	}
	return edits, unclear, err
}

// Precede finds the first row that belongs above a line of the table: it is from the first pass of
// a repeated hour, and the line prints alike. It gives the row's index, or len(rows), and the edits
// that put it there. Placed says that a line just like the row's stands above such a line already.
func (l *Layout) Precede(from Source, rows []record.Row) (index int, edits Edits, placed bool, err error) {
	windows, _, err := l.find(from, rows)
	for i, w := range windows {
		if first, _ := l.Repeats(&rows[i]); first && len(w.lines) > 0 {
			line := l.Append(nil, &rows[i])
			return i, Edits{w.lines[0]: append(line, w.top...)}, len(w.lines) > 1 && bytes.Equal(line, w.top), err
		}
	}
	return len(rows), nil, false, err
}

// find gives each row's window, and the count of the table's lines.
func (l *Layout) find(from Source, rows []record.Row) (windows []*window, count int, err error) {
	column, byTime := l.timeColumn(), map[string][]*window{}
	windows = make([]*window, len(rows))
	for i := range rows {
		if windows[i] = l.windowOf(&rows[i]); column >= 0 && rows[i].Marks&record.Open == 0 {
			shown := string(windows[i].cells[column])
			byTime[shown] = append(byTime[shown], windows[i])
		}
	}
	count, err = l.eachLine(from, func(number int, line []byte, cells [][]byte) {
		for _, w := range byTime[string(cellAt(cells, column))] {
			if !w.isShownBy(cells) {
				continue
			}
			if w.lines = append(w.lines, number); w.top == nil {
				w.top = append(bytes.Clone(line), '\n')
			}
		}
	})
	return windows, count, err
}

// timeColumn gives the column that has a window's start, or else its end, or else -1.
func (l *Layout) timeColumn() int {
	if start := max(slices.Index(l.columns, "start"), slices.Index(l.columns, "time")); start >= 0 {
		return start
	}
	return slices.Index(l.columns, "end")
}

func (l *Layout) windowOf(row *record.Row) *window {
	w := &window{cells: map[int][]byte{}, whole: true}
	show := func(names ...string) (shown bool) {
		for _, name := range names {
			if column := slices.Index(l.columns, name); column >= 0 {
				w.cells[column], shown = l.appendCell(nil, lookup.In(row, name)), true
			}
		}
		return shown
	}
	show("start", "time", "end", "time_s")
	w.cut = !show("time_ms") && row.End.Sub(row.Time) < time.Second
	showTag := func(name string) bool { return show(lookup.TagPrefix+name) || !isHidden(row, name) && show(name) }
	for name := range row.Tags.All() {
		w.whole = showTag(name) && w.whole
	}
	// A row without a tariff must not take the line of one that has a tariff.
	for _, name := range l.Tags {
		if lookup.In(row, name).Kind == lookup.None {
			showTag(name)
		}
	}
	return w
}

func (w *window) isShownBy(cells [][]byte) bool {
	for column, cell := range w.cells {
		if !bytes.Equal(cellAt(cells, column), cell) {
			return false
		}
	}
	return true
}

func cellAt(cells [][]byte, column int) []byte {
	if column >= 0 && column < len(cells) {
		return cells[column]
	}
	return nil
}

// Repeats reports whether the local clock shows a window's time twice, as when summer time ends, and which of the two it is.
func (l *Layout) Repeats(row *record.Row) (first, second bool) {
	t := row.Time
	if column := l.timeColumn(); column >= 0 && l.columns[column] == "end" {
		t = row.End
	}
	local := t.UTC().In(cmp.Or(l.Zone, time.UTC))
	_, offset := local.Zone()
	began, ends := local.ZoneBounds()
	_, before := began.Add(-time.Second).Zone()
	_, after := ends.Zone()
	first = !ends.IsZero() && ends.Sub(local) <= time.Duration(offset-after)*time.Second
	second = !began.IsZero() && local.Sub(began) < time.Duration(before-offset)*time.Second
	return first, second
}
