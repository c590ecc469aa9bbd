package expr

import (
	"io"
	"slices"

	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// Runner puts the rows of one stream through its Steps.
type Runner struct {
	steps   *Steps
	devices graph.Devices
	memory  Memory // for previous and since
	sent    Memory // for the deadband
	seen    sightings

	frame      frame
	bindings   []binding // for each slot
	remembered []int     // slots
	empty      bool
	trims      bool  // some field may be left out
	shadowed   value // what is computed under the name of a device's value
	fields     []record.Field
	withdrawn  []string // the row's Withdrawn, after `compute`
}

// binding is a name, and where it was found for the present row.
type binding struct {
	name
	field    int // its index, or -1. The next row is searched there first
	inValues bool
}

// Start gives a runner that remembers nothing yet.
func (s *Steps) Start(devices graph.Devices) *Runner {
	r := &Runner{devices: devices}
	r.adopt(s)
	return r
}

func (r *Runner) adopt(s *Steps) {
	r.steps, r.bindings, r.remembered = s, make([]binding, len(s.names)), nil
	r.frame = frame{names: s.names, slots: make([]value, len(s.names)), lists: make([][]graph.Value, s.lists)}
	r.empty, r.trims = s.Empty(), s.keep != nil || len(s.drop) > 0
	for slot, name := range s.names {
		r.bindings[slot].name = name
		if r.trims = r.trims || name.leftOut; name.remembered {
			r.remembered = append(r.remembered, slot)
		}
	}
	r.seen.adopt(s)
}

// Apply gives a row's fields after the steps, valid until the next call. The row is not kept if
// `where` is false, or if the steps have left it no field. An open row is not remembered.
func (r *Runner) Apply(item *graph.Item) (fields []record.Field, kept bool) {
	s := r.steps
	if r.empty {
		return item.Fields, true
	}
	var emptied bool
	if r.withdrawn = r.withdrawn[:0]; len(item.Withdrawn) == 0 {
		emptied = r.compute(item)
	} else {
		emptied = r.computeRevision(item)
	}
	kept = s.where == nil || r.frame.truth(s.where.root) != False
	if len(r.remembered) > 0 {
		r.remember(item)
	}
	if kept && (emptied || r.trims) {
		r.fields = slices.DeleteFunc(r.fields, func(f record.Field) bool { return f.Name == "" || r.trims && s.leavesOut(f.Name) })
	}
	if kept && len(s.deadband.bands) > 0 {
		r.fields = s.deadband.thin(item, r.fields, &r.sent)
	}
	return r.fields, kept && len(r.fields) > 0
}

// compute sets the fields to the row's and those of `compute`, and reports whether one of these had no value.
func (r *Runner) compute(item *graph.Item) (emptied bool) {
	r.bind(item)
	r.fields = append(r.fields[:0], item.Fields...)
	for _, a := range r.steps.compute {
		emptied = !r.assign(a, item) || emptied
	}
	return emptied
}

// computeRevision is compute for a row with withdrawn fields. Those have no value, as if the readings
// had come in order. But if `run` goes, a store would then keep the old `minutes: run / 60`. So
// whatever is left with no value is worked out from their zeros, and is itself withdrawn.
func (r *Runner) computeRevision(item *graph.Item) (emptied bool) {
	withZeros := *item
	withZeros.Withdrawn = nil
	r.compute(&withZeros)
	overwriting := slices.Clone(r.fields)

	r.withdrawn = append(r.withdrawn, item.Withdrawn...)
	emptied = r.compute(item)
	for _, f := range overwriting {
		switch i := indexOf(r.fields, f.Name); {
		case f.Name == "":
		case i < 0:
			r.fields, r.withdrawn = append(r.fields, f), append(r.withdrawn, f.Name)
		case slices.Contains(r.withdrawn, f.Name):
			r.fields[i] = f
		}
	}
	return emptied
}

// Judge sets the outcome for a row of each of the tests of DecodeConditions.
func (r *Runner) Judge(item *graph.Item, outcomes []Truth) {
	r.bind(item)
	for i, c := range r.steps.conditions {
		outcomes[i] = r.frame.truth(c.root)
	}
	r.remember(item)
}

// bind gives each name its device's value, else the row's field, else its tag.
func (r *Runner) bind(item *graph.Item) {
	r.frame.time = item.Time
	if len(r.remembered) > 0 {
		r.frame.past = r.memory.Of(item.Tags)
	}
	for slot := range r.bindings {
		at := &r.bindings[slot]
		if uint(at.field) >= uint(len(item.Fields)) || !sameName(item.Fields[at.field].Name, at.text) {
			at.field = indexOf(item.Fields, at.text)
		}
		switch { // nearly always, it is a plain number or a new field
		case at.isValue || len(item.Withdrawn) > 0:
			r.bindAny(slot, item)
		case at.field >= 0 && !item.Fields[at.field].IsText():
			r.frame.slots[slot].setNumber(item.Fields[at.field].Number)
		case at.isInput || at.field >= 0:
			r.bindAny(slot, item)
		}
	}
	if r.seen.missing > 0 {
		r.seen.note(r.frame.slots, item)
	}
}

func (r *Runner) bindAny(slot int, item *graph.Item) {
	at, v := &r.bindings[slot], &r.frame.slots[slot]
	var entry graph.Value
	if at.isValue {
		entry, at.inValues = r.devices.Value(item.Tags, at.text)
	}
	switch {
	case at.inValues:
		*v = itemValue(&entry)
	case at.field >= 0 && !slices.Contains(item.Withdrawn, at.text):
		*v = fieldValue(&item.Fields[at.field])
	default:
		*v = tagValue(item.Tags, at.text)
	}
}

// sameName is ==, without the call that costs more than a short name's bytes.
func sameName(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}

func indexOf(fields []record.Field, name string) int {
	for i := range fields {
		if sameName(fields[i].Name, name) {
			return i
		}
	}
	return -1
}

func tagValue(tags record.Tags, name string) value {
	if text, ok := tags.Get(name); ok {
		return textValue(text)
	}
	return absent()
}

// assign computes a field, and reports whether it has a value. If not, the field that it replaces
// loses its name, for Apply to remove. A withdrawn one stays, since its 0 must overwrite what was sent.
func (r *Runner) assign(a assignment, item *graph.Item) bool {
	at, v := &r.bindings[a.slot], &r.frame.slots[a.slot]
	if at.inValues { // later lines still see the device's value
		v = &r.shadowed
	}
	if a.root.op >= opCall {
		v.setNumber(r.frame.number(a.root))
	} else {
		*v = r.frame.value(a.root)
	}
	withdrawn := slices.Index(r.withdrawn, at.text)
	if v.kind != isNumber && (v.kind != isText || v.text == "") {
		if *v = tagValue(item.Tags, at.text); at.field >= 0 && withdrawn < 0 {
			r.fields[at.field].Name = ""
		}
		return false
	}
	if withdrawn >= 0 {
		r.withdrawn = slices.Delete(r.withdrawn, withdrawn, withdrawn+1)
	}
	i := at.field
	if i < 0 {
		i, r.fields = len(r.fields), append(r.fields, record.Field{})
	}
	if f := &r.fields[i]; v.kind == isNumber {
		f.Name, f.Number, f.Text = at.text, v.number, ""
	} else {
		f.Name, f.Number, f.Text = at.text, 0, v.text
	}
	return true
}

func (r *Runner) remember(item *graph.Item) {
	for _, slot := range r.remembered {
		field, ok := r.frame.slots[slot].field(r.steps.names[slot].text)
		if kept := r.frame.past.Find(field.Name); ok && item.Marks&record.Open == 0 && (kept == nil || kept.Time <= item.Time) {
			r.frame.past = r.memory.Keep(r.frame.past, item, field)
		}
	}
}

// Size gives the memory that what is remembered takes.
func (r *Runner) Size() int64 { return r.memory.Size() + r.sent.Size() }

// Weigh says what a row with these tags would cost.
func (r *Runner) Weigh(tags record.Tags) (w graph.Weight) {
	if len(r.remembered) > 0 {
		w = r.memory.Weigh(tags)
	}
	if len(r.steps.deadband.bands) > 0 {
		w = sum(w, r.sent.Weigh(tags))
	}
	return w
}

func sum(a, b graph.Weight) graph.Weight {
	return graph.Weight{Grows: a.Grows || b.Grows, Bytes: a.Bytes + b.Bytes}
}

// Signal takes Sweep, StepBack, Missed and InputChanged, and passes over the rest.
func (r *Runner) Signal(s *graph.Signal, now record.Time) {
	switch s.Kind {
	case graph.Sweep:
		r.memory.Sweep(r.devices, r.steps.sensors)
		r.sent.Sweep(r.devices, r.steps.sensors)
	case graph.StepBack:
		r.memory.StepBack(now)
		r.sent.StepBack(now)
	case graph.Missed: // input is lost whose rows were sent, so x - previous(x) would count its rise twice
		r.memory, r.sent = Memory{}, Memory{}
	case graph.InputChanged:
		// A rate across a change of `scale` would be nonsense.
		change := *s.Change
		if change.Field != nil {
			change.Field = r.steps.dependents(change.Field)
		}
		r.memory.Forget(&change)
		r.sent.Forget(&change)
	}
}

// Retune puts other steps in force, and keeps what is remembered of the fields that they leave
// alone. It gives what readers of the stream must be told, or nil; the caller sets its Stream.
func (r *Runner) Retune(s *Steps) *graph.Change {
	old, remembers := r.steps, s.remembers()
	recomputed := s.recomputed(old)
	r.memory.Forget(&graph.Change{Field: func(field string) bool { return recomputed(field) || !slices.Contains(remembers, field) }})
	r.sent.Forget(&graph.Change{Field: func(field string) bool { return recomputed(field) || s.deadband.widthOf(field) == noBand }})
	r.adopt(s)
	return s.ChangeFrom(old)
}

// Warnings names what the expressions have looked for in vain.
func (r *Runner) Warnings() []string { return r.seen.warnings(r.steps) }

// Save writes the runner's state as chunks.
func (r *Runner) Save(out io.Writer) error {
	if err := r.seen.save(out); err != nil {
		return err
	}
	if err := r.memory.Save(out); err != nil {
		return err
	}
	return r.sent.Save(out)
}

// Load reads what Save wrote.
func (r *Runner) Load(in io.Reader) error {
	if err := r.seen.load(in); err != nil {
		return err
	}
	if err := r.memory.Load(in, r.devices); err != nil {
		return err
	}
	return r.sent.Load(in, r.devices)
}
