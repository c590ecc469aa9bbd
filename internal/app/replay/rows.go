package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"tidegate/internal/app/capture"
	"tidegate/internal/app/engine"
	"tidegate/internal/flow/graph"
	"tidegate/record"
	"tidegate/sensors/format"
)

// HoldsRows reports whether an input starts with a row that these settings could have given. It
// replaces stdin with a reader from which nothing is missing.
func HoldsRows(settings *engine.Settings, name string, stdin *io.Reader) (holds bool) {
	const peekBytes = 16 << 10
	var start *bufio.Reader
	if name == "-" {
		start = bufio.NewReaderSize(*stdin, peekBytes)
		*stdin = start
	} else if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false // a pipe cannot be read twice
	} else if file, err := os.Open(name); err == nil {
		defer file.Close()
		start = bufio.NewReaderSize(file, peekBytes)
	} else {
		return false
	}
	// An error here comes again when the input is read, and is reported then.
	_, _ = start.Peek(1)
	text, _ := start.Peek(start.Buffered())
	_ = format.ReadFile(bytes.NewReader(text), format.Settings{Format: "json"}, peekBytes, func(f *record.Frame, line int) {
		if line > 1 {
			return
		}
		row, err := capture.ParseRow(f.Payload)
		sensor, _ := row.Tags.Get(record.SensorTag)
		// A hub's sensor reads other gateways' rows as messages, and their sensors are not its own.
		if stream := settings.Stream(row.Stream); err == nil && stream != nil && row.Gateway != "" {
			holds = row.Gateway == settings.Gateway || slices.Contains(stream.Sensors, sensor)
		}
	})
	return holds
}

func (r *replay) rowLine(f *record.Frame, line int) {
	r.place.line = line
	if len(bytes.TrimSpace(f.Payload)) == 0 {
		return
	}
	row, err := capture.ParseRow(f.Payload)
	if err == nil {
		err = r.checkRow(&row)
	}
	if err == nil && row.Kind == record.ResultRow {
		err = r.checkRevision(&row)
	}
	if err != nil {
		r.summary.note("unusable as a row", r.place, err.Error())
		return
	}
	r.engine.Feed(r.now, &row, f.Payload)
}

func (r *replay) checkRow(row *record.Row) error {
	stream := r.config.Engine.Stream(row.Stream)
	switch {
	case stream == nil || stream.Kind == graph.Alert:
		return fmt.Errorf("the config has no sensor, window or derived stream %.64q; export only those, with --streams", row.Stream)
	case stream.Results != (row.Kind == record.ResultRow):
		return fmt.Errorf("the %s %s gives another kind of row in this config; rename one of the two", stream.Kind, stream.Name)
	case row.Marks&record.Open != 0:
		return errors.New("no stream reads an open row")
	case slices.Contains(r.fed, row.Stream):
		return nil
	}
	for _, other := range r.fed {
		if r.restsOn(row.Stream, other) || r.restsOn(other, row.Stream) {
			return fmt.Errorf("the input has rows of %s too, and both would count; export one of the two, with --streams", other)
		}
	}
	r.fed = append(r.fed, row.Stream)
	return nil
}

// restsOn reports whether one stream is made from another, however far down.
func (r *replay) restsOn(upper, lower string) bool {
	made := map[string]bool{lower: true}
	for _, spec := range r.config.Engine.Operators {
		if stream := spec.Stream(); slices.ContainsFunc(stream.From, func(name string) bool { return made[name] }) {
			made[stream.Name] = true
		}
	}
	return made[upper]
}
