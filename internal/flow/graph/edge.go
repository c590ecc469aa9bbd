package graph

import (
	"tidegate/internal/flow/device"
	"tidegate/record"
)

// Item is a row on an edge of the graph: a reading or a result.
type Item struct {
	record.Row
	// Series is the tags under which progress is told for this row. It is Tags, less those that a
	// window's `split_by` has added: one meter has one watermark, whatever its tariff.
	Series record.Tags
	// Device is set on a reading that has come straight through from its sensor. Such a row is its
	// own Progress, so no Advance follows it. Any other row moves no watermark by itself.
	Device *device.Device
	// Hardware tells apart the ids that `devices` gives one name, as a meter and its replacement. It is 0 for any other row.
	Hardware uint32

	// Mended is set on a result that was not on time: a revision, or the first row of a window
	// that had closed empty. Only windows read those.
	Mended bool
	// Withdrawn names the fields that a revision has as 0 only to overwrite what was sent before.
	Withdrawn []string
}

// Inherited are the marks that a row has from the rows that went into it.
const Inherited = record.Partial | record.Backlog | record.Unsynced | record.Incomplete

// Progress gives what a reading with a Device says about time.
func (item *Item) Progress() Progress {
	return Progress{Stream: item.Stream, Series: item.Series, Device: item.Device, Clock: item.Time, Through: item.Time}
}

// Progress says how far one of the devices behind a series has got. It is passed on for every
// reading, even one that gives no row, so that a total knows of a device before its first result.
//
// Times may go back, as a device's readings may. Rows that are Pending are not covered.
type Progress struct {
	Stream string
	Series record.Tags
	Device *device.Device
	// Clock is the reading's event time, less the delays on the way here. No result that ends at
	// or before it is still expected.
	Clock record.Time
	// Through is no later than Clock: no row that starts before it is still expected. Under an
	// hourly window, a reading at 12:40 gives a Clock of 12:40, and a Through of 12:00.
	Through record.Time
}

// Pending is the first row of a series that an operator holds: an open window, or a row that
// waits in a join. Readers must not pass it, however idle its devices are.
type Pending struct {
	Stream string
	Series record.Tags
	// Start and End are the row's times, equal for a reading; EndOfTime if nothing is held.
	Start, End record.Time
}

// NothingPending says that an operator holds no row of a series.
func NothingPending(stream string, series record.Tags) Pending {
	return Pending{Stream: stream, Series: series, Start: record.EndOfTime, End: record.EndOfTime}
}

// Change says that the rows of an input no longer mean what they did, or that some are lost.
type Change struct {
	Stream string
	// Series and Field say what is affected. Nil is everything.
	Series func(tags record.Tags) bool
	Field  func(name string) bool
}

// Touches reports whether a series is affected.
func (c *Change) Touches(tags record.Tags) bool { return c.Series == nil || c.Series(tags) }

// Alters reports whether a field is affected.
func (c *Change) Alters(field string) bool { return c.Field == nil || c.Field(field) }

// Signal is something that happens to an operator, other than a row or progress.
type Signal struct {
	Kind SignalKind

	Link   *device.Link // LinkChanged
	Name   string       // SinkChanged: the sink; InputRestarted and InputLost: the stream
	Down   bool         // SinkChanged
	Change *Change      // InputChanged
	Item   *Item        // Refused
	Time   record.Time  // End
	Bytes  int64        // Shed: how much is wanted. The operator takes off what it has freed
	// Cut counts the windows that a StepBack or an InputChanged has ended as partial.
	Cut uint64
}

// SignalKind tells which of a Signal's fields are set.
type SignalKind uint8

// The signals. Unless said otherwise each goes to every operator, inputs before their readers.
const (
	// Timer says that Due has come. The operator does all that is due by Clock.Idle.
	Timer SignalKind = iota
	// LinkChanged says that a sensor's link has gone down or come up, and its clock with it.
	LinkChanged
	// SinkChanged says that a sink has gone down or come up.
	SinkChanged
	// Started says that the daemon has started, or that a replay has.
	Started
	// StepBack and StepForward say that the gateway's clock has stepped to Clock.Now.
	StepBack
	StepForward

	// Refused goes to the readers of a sensor, with a reading for which there was no memory. Its
	// Device is nil if there was none for the device either. An Advance follows if it is not.
	Refused
	// Shed asks for memory that can be given up without harm to an open window.
	Shed
	// MarkNeeded asks operators to set Device.Needed where they have something under way. Ingest
	// then sets Device.Forgotten on some of the rest, and Sweep has operators let go of those.
	MarkNeeded
	Sweep

	// InputChanged goes to the readers of a stream whose meaning has changed.
	InputChanged
	// InputRestarted goes to the readers of an operator that has been replaced: nothing that it
	// had Pending will come. InputLost says the same, and that those rows are lost.
	InputRestarted
	InputLost
	// Added goes to an operator that new settings have made. Its inputs may have spoken before.
	Added
	// StateLost goes to an operator that stands in for one whose state is lost.
	StateLost
	// Missed says that input was taken which this state has never seen, as when the daemon was
	// killed on a full disk. No step or standing value may span it, and open rows lack it.
	Missed
	// Rewired follows new settings. An operator may have new readers, so it repeats what is Pending.
	Rewired

	// End says that a replay's input has ended, at Time. The operator gives out all that it holds.
	End
)
