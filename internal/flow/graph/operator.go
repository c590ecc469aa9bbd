package graph

import (
	"io"
	"time"

	"tidegate/internal/flow/device"
	"tidegate/record"
)

// Operator is a window, a derived stream or an alert. It is a pure function of the calls made to
// it: it gives the same rows however often time is looked at, and whether or not it was saved and
// loaded on the way. What it is given is valid only during the call, and must not be changed.
type Operator interface {
	// Push takes a row of one of its inputs.
	Push(item *Item)
	// Advance says how far a device has got, with no row. The rows that this releases come first.
	Advance(p *Progress)
	// Expect names a row that an input still holds. It replaces the last for that stream and series.
	Expect(p Pending)
	Signal(s *Signal)
	// Due gives the idle time at which it wants a Timer signal, or timers.Never.
	Due() time.Duration

	// Weigh says what Push would cost for a sensor's reading. It changes nothing.
	Weigh(item *Item) Weight
	// Size gives the memory that counts against limits.memory. It must be quick, and the same
	// after a Load, so it is counted from lengths and never from capacities.
	Size() int64
	Report() Report

	// Retune puts a Spec of the same Meaning in force.
	Retune(s Spec)
	// Retire ends what is under way, because the meaning has changed. The successor is new and
	// has the same name, but may be of another kind, or nil. The operator takes no more calls.
	Retire(successor Operator)

	// Save writes chunks (wire.Writer.Flush), so that large state is never in memory twice.
	Save(out io.Writer) error
	// Load reads what Save wrote into a new operator, and reads no further.
	Load(in io.Reader) error
}

// Spec is an operator's settings.
type Spec interface {
	Stream() *Stream
	// Meaning spells out the settings without which the state would mean something else. It
	// leaves out those that can change under way, such as `idle` or an alert's `message`.
	Meaning() string
	// Describe says in a sentence or two what the operator does.
	Describe() string
	// BytesPerDevice estimates the state for a device that reports so many fields without pause.
	BytesPerDevice(fields int) int64
	New(c *Context) Operator
}

// Context is all that an operator can see and do.
type Context struct {
	Clock   *Clock
	Devices Devices
	Output

	late record.Row // reused, since a whole backlog may be late
}

// TellLate sends a row that counts at t, and is behind its reader's watermark, to the stream `late`.
func (c *Context) TellLate(item *Item, reader string, t, watermark record.Time) {
	row := &c.late
	if *row = item.Row; row.Kind == record.ResultRow { // it takes a reading's shape, and arrives now
		row.TimeSource, row.DeviceTime, row.Arrival = record.FromDevice, record.NoTime, c.Clock.Now
	}
	row.Stream, row.Kind, row.Window, row.Time, row.Watermark = record.LateStream, record.LateRow, reader, t, watermark
	c.Tell(row)
}

// Clock is the graph's time, which only the graph moves.
type Clock struct {
	// Idle is "idle time", the clock by which a device's quiet is measured. It starts at 0, and stands
	// still while readings could be waiting unread: the daemon is down, or behind with its input.
	Idle time.Duration
	Now  record.Time // the gateway's clock
	// InFile says that the input is a plain file, in which neither of these moves.
	InFile bool
}

// Devices is ingest's table of devices.
type Devices interface {
	// ByID is for Load. It is never nil: for an unknown ID it gives a silent device that is Forgotten.
	ByID(id device.ID) *device.Device
	// OfSensor visits a sensor's devices in order of ID, those that are listed but unheard included.
	OfSensor(sensor string, visit func(*device.Device))
	// Newest gives the greatest event time of a sensor's devices, or NoTime if none has been heard.
	Newest(sensor string) record.Time
	// Value gives a `values` entry of the device that these tags name: one field, or a list's items.
	Value(tags record.Tags, name string) (Value, bool)
}

// Value is an entry under a device's `values`.
type Value struct {
	Field  record.Field // unless it is a list; its Name is empty
	List   []Value
	IsList bool
}

// Output takes what an operator gives out.
type Output interface {
	// Emit sends a row of the operator's own stream to the sinks, and to the streams that read it
	// unless it is open.
	Emit(item *Item)
	// Tell sends a row of late, watermarks or events.
	Tell(row *record.Row)
	// Advance, Expect and Change go to the streams that read this one, if there are any.
	Advance(p *Progress)
	Expect(p Pending)
	Change(c *Change)
	IsRead() bool
}

// Weight is what a reading would cost.
type Weight struct {
	Grows bool  // it needs more state than it frees
	Bytes int64 // the state that its device has already
	// NewSeries says that some operator has nothing yet for its tags. Only Source.Weigh sets it.
	NewSeries bool
}

// Report is an operator's state in brief.
type Report struct {
	Groups     int
	Rows, Late uint64
	// Waiting says in a few words what the next row is waiting for, or is empty.
	Waiting string
	// Warnings are for `status` and the summary of `replay`. Each names a cause and the next step.
	Warnings []string
	// Firing has the row of each alert that is firing, oldest first.
	Firing []record.Row
}
