// Package replay drives the engine from files instead of links, and prints its rows or sends them
// to the sinks.
//
// It opens no state directory, and its memory does not grow with the input. Every line that gives
// no reading is counted in the summary, and the first few are named by file and line.
package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"tidegate/internal/app/capture"
	"tidegate/internal/app/config"
	"tidegate/internal/app/engine"
	"tidegate/internal/base/setting"
	"tidegate/record"
	"tidegate/sensors/format"
)

// Options say how the inputs are read.
type Options struct {
	// Sensor and Topic are those of a plain file, and of capture lines that name none.
	Sensor, Topic string
	Capture       bool
	Rows          bool // the inputs hold rows, as `export` writes them
	NoFlush       bool

	Stdin  io.Reader
	Stderr io.Writer // for progress and the summary
}

// Output takes the rows. Its calls never overlap.
type Output interface {
	// Wants reports whether Write should be given the stream's rows.
	Wants(stream string) bool
	// Write takes a row that has no id yet.
	Write(row *record.Row)
	// Flush is called once the input that has come so far is used up, since more may be slow to come.
	// An error ends the replay.
	Flush() error
	// Close finishes, and says in a line or more what became of the rows.
	Close() (report []string, err error)
}

type replay struct {
	Options
	config  *config.Config
	engine  *engine.Engine
	output  Output
	summary summary
	place   place // of the input that the engine is at
	now     engine.Clock
	parser  capture.Parser
	fed     []string               // the streams whose rows have been read
	newest  map[string]record.Time // by stream and tags: the latest start of a result that has been read
}

// Run reads the inputs in order, as one; but plain files of several sensors are merged by event
// time. It fails if they held something and all of it was rejected.
func Run(cfg *config.Config, inputs []Input, options Options, output Output) error {
	r := &replay{Options: options, config: cfg, output: output, now: engine.Clock{Wall: record.TimeOf(time.Now()), Synced: true}}
	r.newest = map[string]record.Time{}
	r.engine = engine.New(cfg.Engine, r.emit)
	r.engine.Want(output.Wants)
	if !r.Capture {
		r.engine.FromFile()
	}
	err := r.readAll(inputs) // after an error the open windows, which lack what was not read, stay unemitted
	if r.place = (place{}); err == nil && !r.NoFlush {
		r.engine.Flush()
		r.summary.flushed = true
	}
	outcome, closeErr := output.Close()
	report := r.engine.Report()
	for _, line := range append(r.summary.lines(report, cfg.Engine.Windows), outcome...) {
		fmt.Fprintln(r.Stderr, setting.Printable(line))
	}
	return cmp.Or(err, closeErr, r.summary.failure(report))
}

func (r *replay) emit(row *record.Row) {
	if row.Kind == record.RejectedRow {
		r.summary.note("rejected as "+string(row.Reason), r.place, row.Detail)
	}
	if r.output.Wants(row.Stream) {
		r.output.Write(row)
	}
}

func (r *replay) readAll(inputs []Input) error {
	if slices.ContainsFunc(inputs, func(in Input) bool { return in.Sensor != inputs[0].Sensor }) {
		return r.merge(inputs)
	}
	for _, in := range inputs {
		r.Sensor = cmp.Or(in.Sensor, r.Sensor)
		if err := r.read(in.Name); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) read(name string) error {
	source, err := openInput(name, r.Stdin, r.Stderr, r.output.Flush)
	if err != nil {
		return err
	}
	defer source.Close()
	r.place = place{file: source.name}
	// Each byte of a payload takes six at worst.
	lines, longest := format.Settings{Format: "json"}, 8*r.config.Engine.Limits.Message+4096
	switch {
	case r.Rows:
		err = format.ReadFile(source, lines, longest, r.rowLine)
	case r.Capture:
		err = format.ReadFile(source, lines, longest, r.captureLine)
	default:
		err = r.readPlain(source)
	}
	if source.outputErr != nil {
		return source.outputErr
	} else if err != nil {
		return fmt.Errorf("%s: %w", source.name, err)
	}
	return nil
}

func (r *replay) readPlain(source *input) error {
	belt, decode, captured := r.newHandover(), r.engine.Decoder(r.Sensor), false
	source.flush = belt.pass
	err := format.ReadFile(source, r.sensor(r.Sensor).Format, r.config.Engine.Limits.Message, func(f *record.Frame, line int) {
		captured = captured || line == 1 && bytes.HasPrefix(f.Payload, []byte(`{"arrival":`))
		f.Sensor, f.Topic = r.Sensor, r.Topic
		belt.add(f, decode(f, r.now.Wall), line)
	})
	if source.outputErr = belt.finish(); captured {
		r.summary.hint = source.name + " looks like a capture; if it is one, add --capture"
	}
	return err
}

func (r *replay) captureLine(f *record.Frame, line int) {
	r.place.line = line
	if len(bytes.TrimSpace(f.Payload)) == 0 {
		return
	}
	in, err := r.parser.Parse(f.Payload)
	if f.Oversize > 0 {
		err = errors.New("the line is far longer than limits.message allows")
	} else if err == nil && isOfSensor(&in) {
		err = r.address(&in.Frame)
	}
	if err != nil {
		r.summary.note("unusable as a capture line", r.place, err.Error())
		return
	}
	r.engine.Step(&in)
}

func isOfSensor(in *engine.Input) bool {
	return in.Kind != engine.Tick && in.Kind != engine.SinkUp && in.Kind != engine.SinkDown && (in.Kind != engine.Stalled || in.Frame.Sensor != "")
}

// address makes a captured frame what this config's link would have given.
func (r *replay) address(f *record.Frame) error {
	f.Sensor, f.Topic = cmp.Or(f.Sensor, r.Sensor), cmp.Or(f.Topic, r.Topic)
	if f.Sensor == "" {
		return errors.New("the line names no `sensor`; say with --sensor which it is from")
	} else if r.sensor(f.Sensor) == nil {
		return fmt.Errorf("the config has no sensor %.64q; give it one of that name", f.Sensor)
	}
	if limit := r.config.Engine.Limits.Message; len(f.Payload) > limit {
		f.Oversize, f.Payload = max(f.Oversize, len(f.Payload)), f.Payload[:limit]
	}
	return nil
}

func (r *replay) sensor(name string) *config.Sensor {
	if i := slices.IndexFunc(r.config.Sensors, func(s config.Sensor) bool { return s.Name == name }); i >= 0 {
		return &r.config.Sensors[i]
	}
	return nil
}
