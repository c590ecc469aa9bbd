// Package aggregate keeps the running figures of one field in one slice of time.
//
// State has a fixed size (a Bulk has a bounded one), holds only what the asked-for aggregates
// need, and can be merged: the state of two slices gives the results of both together.
package aggregate

import (
	"math"
	"slices"
	"time"

	"tidegate/internal/base/decimal"
	"tidegate/record"
)

// State is one field's share of a slice. Cells[0] is the number of readings that were numbers.
type State struct {
	Cells []float64
	Bulk  *Bulk // needed to add text, or anything to a Plan that is Bulky; otherwise it may be nil
}

// Plan lays out the State for a list of aggregates.
type Plan struct {
	Names []string
	Width int // of State.Cells

	Sketched bool // there is a percentile
	ByValue  bool // there is time_in or entries, so text counts too
	Counts   bool // it needs AddStep
	Holds    bool // it needs AddHeld
	Enters   bool // it needs AddEntry
	// Watches says that a window with only a standing value is sent without waiting for the next
	// reading, as it is for time_in and coverage.
	Watches bool

	parts   []placed
	outputs []output
}

type placed struct {
	*part
	offset int
}

func (p placed) in(s State) []float64 {
	if p.part == nil {
		return nil
	}
	return s.Cells[p.offset : p.offset+p.width]
}

type output struct {
	aggregate
	cells   placed
	percent float64
}

// NewPlan plans for those of the names that are Known.
func NewPlan(names []string) *Plan {
	p := &Plan{Width: 1}
	for _, name := range names {
		if i := slices.IndexFunc(aggregates, func(a aggregate) bool { return a.name == name }); i >= 0 {
			p.outputs = append(p.outputs, output{aggregate: aggregates[i], cells: p.place(aggregates[i].part)})
		} else if percent, ok := percentile(name); ok {
			p.outputs, p.Sketched = append(p.outputs, output{aggregate: aggregate{traits: sameUnit}, percent: percent}), true
		} else {
			continue
		}
		p.Names = append(p.Names, name)
	}
	p.Counts, p.Watches, p.Enters = p.has(steps), p.has(stood), slices.Contains(names, entries)
	p.Holds, p.ByValue = p.Watches || p.has(area), slices.ContainsFunc(names, ByValue)
	return p
}

func (p *Plan) place(needed *part) placed {
	found := p.find(needed)
	if found.part == nil && needed != nil {
		found = placed{needed, p.Width}
		p.parts = append(p.parts, found)
		p.Width += needed.width
	}
	return found
}

func (p *Plan) find(needed *part) placed {
	for _, have := range p.parts {
		if have.part == needed {
			return have
		}
	}
	return placed{}
}

func (p *Plan) has(needed *part) bool { return p.find(needed).part != nil }

// Bulky reports whether numbers need a Bulk too.
func (p *Plan) Bulky() bool { return p.Sketched || p.ByValue }

// Ordered reports whether the plan must be shown one device's values in order of time.
func (p *Plan) Ordered() bool { return p.Counts || p.Holds || p.Enters }

// Add takes in a reading. Readings may come in any order of time.
func (p *Plan) Add(s State, t record.Time, value *record.Field) {
	if value.IsText() {
		p.addText(s, t, value.Text)
		return
	}
	for _, part := range p.parts {
		if part.add != nil {
			part.add(part.in(s), s.Cells[0], t, value.Number)
		}
	}
	s.Cells[0]++
	if s.Bulk != nil {
		s.Bulk.addNumber(p, t, value.Number)
	}
}

func (p *Plan) addText(s State, t record.Time, text string) {
	w := s.Bulk.needWords()
	w.count++
	// At one time a number that came before this text stays the first.
	if cells := p.find(earliest).in(s); cells != nil && (s.Cells[0] == 0 || t < timeOf(cells)) {
		w.keepFirst(stamped{t, text})
	}
	if p.has(latest) {
		w.keepLast(stamped{t, text})
	}
}

// AddStep takes in one step of a counter.
func (p *Plan) AddStep(s State, step float64) {
	cells := p.find(steps).in(s)
	cells[0] = decimal.Sum(cells[0], step)
	cells[1]++
}

// AddHeld takes in a value that stood for a while. Label is the value as a result's name has it.
func (p *Plan) AddHeld(s State, value *record.Field, label string, d time.Duration) {
	if cells := p.find(area).in(s); cells != nil && !value.IsText() {
		cells[0] += value.Number * d.Seconds()
		cells[1] += d.Seconds()
	}
	if cells := p.find(stood).in(s); cells != nil {
		cells[0] += d.Seconds()
	}
	if p.ByValue {
		s.Bulk.needWords().share(label).stood += d
	}
}

// AddEntry takes in a change to a value.
func (p *Plan) AddEntry(s State, label string) { s.Bulk.needWords().share(label).entries++ }

// Covered gives the seconds for which a value stood.
func (p *Plan) Covered(s State) float64 {
	if cells := p.find(stood).in(s); cells != nil {
		return cells[0]
	}
	return p.find(area).in(s)[1]
}

// Merge adds other, which is later in time, to s. If other has a Bulk, so must s.
func (p *Plan) Merge(s, other State) {
	for _, part := range p.parts {
		part.merge(part.in(s), s.Cells[0], part.in(other), other.Cells[0])
	}
	s.Cells[0] += other.Cells[0]
	if other.Bulk != nil {
		s.Bulk.merge(other.Bulk)
	}
}

// IsEmpty reports whether nothing has been added.
func (s State) IsEmpty() bool {
	return !slices.ContainsFunc(s.Cells, func(cell float64) bool { return cell != 0 }) && s.Bulk.isEmpty()
}

// Additive reports whether Names[i] is a count, a sum or a time.
func (p *Plan) Additive(i int) bool { return p.outputs[i].traits&additive != 0 }

// AppendResult appends the aggregate Names[i] of a window of this length, if it has a value and
// that fits a float64. One that is ByValue appends a field for each value.
func (p *Plan) AppendResult(dst []record.Field, name string, s State, i int, length time.Duration) []record.Field {
	out, w := &p.outputs[i], s.Bulk.words()
	f := figures{out.cells.in(s), s.Cells[0], length.Seconds()}
	if w != nil {
		if text := w.endpoint(out.part, f); text != "" {
			return append(dst, record.Field{Name: name, Text: text})
		}
		if out.part == nil || out.part == stood {
			f.n += float64(w.count)
		}
	}
	var value float64
	var ok bool
	switch {
	case out.result != nil:
		value, ok = out.result(f)
	case ByValue(out.name):
		return w.appendShares(dst, name, out.name == entries)
	case s.Bulk != nil:
		value, ok = s.Bulk.Sketch.Percentile(out.percent)
	}
	if !ok || math.IsNaN(value) || math.IsInf(value, 0) {
		return dst
	}
	if out.traits&average != 0 && f.n > 0 {
		value = p.withinExtremes(s, value)
	}
	return append(dst, record.Field{Name: name, Number: value})
}

// withinExtremes undoes the rounding by which five times 6.52 would have a mean below 6.52.
func (p *Plan) withinExtremes(s State, value float64) float64 {
	const rounding = 1e-9
	if cells := p.find(least).in(s); cells != nil && value < cells[0] && cells[0]-value <= rounding*math.Abs(value) {
		return cells[0]
	}
	if cells := p.find(greatest).in(s); cells != nil && value > cells[0] && value-cells[0] <= rounding*math.Abs(value) {
		return cells[0]
	}
	return value
}
