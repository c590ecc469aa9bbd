package expr

import (
	"errors"
	"io"

	"tidegate/internal/base/setting"
	"tidegate/internal/base/wire"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// Wrap gives a window the steps that stand under n. The window's Meaning stays its own, so a
// change to them cuts only what reads it. A window without steps is wrapped too, since a reload
// may give it some while it is open.
func Wrap(n *setting.Node, window graph.Spec) graph.Spec {
	in := window.Stream()
	steps := DecodeSteps(n, in)
	if in.Revises && steps.where != nil {
		n.Get("where").FailKeyf("a revision could not take back a row that `where` had let through; filter in a derived stream, or remove `late: revise`")
	}
	if in.Revises && len(steps.remembers()) > 0 {
		n.Get("compute").Warnf("previous() and since() follow the order in which rows are sent, so they are wrong in a revised row and are not mended after one; use them in a derived stream")
	}
	return &wrappedSpec{Spec: window, steps: steps, stream: steps.Shape(*in)}
}

// Source is the operator under a derived stream's steps.
type Source interface {
	// Passes reports whether a sensor's reading would come out as a row with the same tags.
	Passes(reading *graph.Item) bool
}

// WrapDerived is Wrap for a derived stream, which may also have a deadband. Its operator is a Source.
func WrapDerived(n *setting.Node, source graph.Spec) graph.Spec {
	steps := DecodeSteps(n, source.Stream())
	steps.deadband = decodeDeadband(n, new(steps.Shape(*source.Stream())))
	return &wrappedSpec{Spec: source, steps: steps, stream: steps.Shape(*source.Stream())}
}

type wrappedSpec struct {
	graph.Spec
	steps  *Steps
	stream graph.Stream
}

// Unwrap gives the settings under the steps.
func (s *wrappedSpec) Unwrap() graph.Spec { return s.Spec }

func (s *wrappedSpec) Stream() *graph.Stream { return &s.stream }

func (s *wrappedSpec) Describe() string { return WithClause(s.Spec.Describe(), s.steps.Describe()) }

func (s *wrappedSpec) BytesPerDevice(fields int) int64 {
	bytes := s.Spec.BytesPerDevice(fields) + s.steps.BytesPerDevice()
	if len(s.steps.deadband.bands) > 0 {
		bytes += PastBytes(fields)
	}
	return bytes
}

func (s *wrappedSpec) New(c *graph.Context) graph.Operator {
	out := &steppedOutput{Output: c.Output, name: s.stream.Name, runner: s.steps.Start(c.Devices)}
	return &wrapped{Operator: s.Spec.New(&graph.Context{Clock: c.Clock, Devices: c.Devices, Output: out}), out: out, clock: c.Clock}
}

// steppedOutput puts an operator's rows through the steps on their way out.
type steppedOutput struct {
	graph.Output
	name     string
	runner   *Runner
	item     graph.Item
	progress graph.Progress
	leftOut  uint64 // rows
}

func (o *steppedOutput) Emit(item *graph.Item) {
	if o.runner.steps.Empty() {
		o.Output.Emit(item)
		return
	}
	if fields, kept := o.runner.Apply(item); kept {
		o.item = *item
		o.item.Fields, o.item.Withdrawn = fields, o.runner.withdrawn
		o.Output.Emit(&o.item)
		return
	}
	if item.Marks&record.Open == 0 {
		o.leftOut++
	}
	if item.Device != nil { // the row would have been its own progress
		o.progress = item.Progress()
		o.Advance(&o.progress)
	}
}

func (o *steppedOutput) Change(c *graph.Change) {
	o.runner.Signal(&graph.Signal{Kind: graph.InputChanged, Change: c}, record.NoTime)
	o.Output.Change(o.runner.steps.Spread(c))
}

type wrapped struct {
	graph.Operator
	out   *steppedOutput
	clock *graph.Clock
}

// Unwrap gives the operator under the steps.
func (w *wrapped) Unwrap() graph.Operator { return w.Operator }

func (w *wrapped) Signal(s *graph.Signal) {
	w.Operator.Signal(s)
	if s.Kind != graph.InputChanged { // that names the operator's inputs; it tells of its own rows with Change
		w.out.runner.Signal(s, w.clock.Now)
	}
}

func (w *wrapped) Weigh(item *graph.Item) graph.Weight {
	weight := w.Operator.Weigh(item)
	if source, ok := w.Operator.(Source); ok && source.Passes(item) {
		weight = sum(weight, w.out.runner.Weigh(item.Tags))
	}
	return weight
}

func (w *wrapped) Size() int64 { return w.Operator.Size() + w.out.runner.Size() }

func (w *wrapped) Report() graph.Report {
	report := w.Operator.Report()
	report.Rows -= min(w.out.leftOut, report.Rows)
	report.Warnings = append(report.Warnings, w.out.runner.Warnings()...)
	return report
}

func (w *wrapped) Retune(spec graph.Spec) {
	s := spec.(*wrappedSpec)
	w.Operator.Retune(s.Spec)
	if change := w.out.runner.Retune(s.steps); change != nil {
		change.Stream = w.out.name
		w.out.Output.Change(change)
	}
}

func (w *wrapped) Retire(successor graph.Operator) {
	if next, ok := successor.(*wrapped); ok {
		successor = next.Operator
	}
	w.Operator.Retire(successor)
}

func (w *wrapped) Save(out io.Writer) error {
	if err := w.Operator.Save(out); err != nil {
		return err
	}
	var count wire.Writer
	count.Uint(w.out.leftOut)
	if err := count.Flush(out); err != nil {
		return err
	}
	return w.out.runner.Save(out)
}

func (w *wrapped) Load(in io.Reader) error {
	if err := w.Operator.Load(in); err != nil {
		return err
	}
	var count wire.Reader
	count.Fill(in)
	w.out.leftOut = count.Uint()
	return errors.Join(count.Err(), w.out.runner.Load(in))
}
