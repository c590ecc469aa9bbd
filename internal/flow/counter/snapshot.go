package counter

import (
	"tidegate/internal/base/wire"
	"tidegate/record"
)

// At gives a counter that stands at a value, which is all that stored format 1 kept.
func At(value float64) Counter {
	return Counter{level: value, earlier: [2]float64{value, value}, readAt: record.NoTime, known: true}
}

func (r *run) floats() []*float64 {
	return []*float64{&r.first, &r.last, &r.seconds, &r.gained, &r.pace, &r.booked}
}

// The first number that is saved holds these bits, and above them the meter.
const (
	knownBit = 1 << iota
	replacedBit
	meterUnit
)

// Save appends the counter.
func (c *Counter) Save(w *wire.Writer) {
	head := uint64(c.meter) * meterUnit
	if c.known {
		head |= knownBit
	}
	if c.replaced {
		head |= replacedBit
	}
	if w.Uint(head); !c.known {
		return
	}
	for _, v := range [...]float64{
		c.level, c.earlier[0], c.earlier[1], c.left, c.fell,
		float64(c.lastStep), float64(c.settledStep), float64(c.pace), float64(c.fastest),
	} {
		w.Float(v)
	}
	w.Int(int64(c.readAt))
	w.Int(int64(c.changedAt))
	if w.Bool(c.doubt.length > 0); c.doubt.length > 0 {
		for _, v := range c.doubt.floats() {
			w.Float(*v)
		}
		w.Count(int(c.doubt.length))
		w.Count(int(c.doubt.zeros))
	}
}

// Load reads what Save wrote.
func Load(r *wire.Reader) Counter {
	head := r.Uint()
	meter := uint32(head / meterUnit)
	if head&knownBit == 0 {
		return Counter{meter: meter}
	}
	c := Counter{
		meter: meter, replaced: head&replacedBit != 0,
		known: true, level: r.Float(), earlier: [2]float64{r.Float(), r.Float()}, left: r.Float(), fell: r.Float(),
		lastStep: float32(r.Float()), settledStep: float32(r.Float()), pace: float32(r.Float()), fastest: float32(r.Float()),
		readAt: record.Time(r.Int()), changedAt: record.Time(r.Int()),
	}
	if r.Bool() {
		for _, v := range c.doubt.floats() {
			*v = r.Float()
		}
		c.doubt.length, c.doubt.zeros = int32(r.Uint()), int32(r.Uint())
	}
	return c
}
