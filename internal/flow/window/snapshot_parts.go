package window

import (
	"math"
	"slices"
	"time"

	"tidegate/internal/base/wire"
	"tidegate/internal/flow/aggregate"
	"tidegate/internal/flow/counter"
	"tidegate/internal/flow/reorder"
	"tidegate/record"
)

// saveNumber takes a byte or two for a count, and nine for a fraction.
func saveNumber(w *wire.Writer, v float64) {
	if v >= 0 && v < 1<<40 && v == math.Trunc(v) && !math.Signbit(v) {
		w.Uint(uint64(v) + 1)
		return
	}
	w.Uint(0)
	w.Float(v)
}

func loadNumber(r *wire.Reader) float64 {
	if whole := r.Uint(); whole > 0 {
		return float64(whole - 1)
	}
	return r.Float()
}

func (f *figures) save(w *wire.Writer) {
	w.Count(len(f.cells))
	for _, cell := range f.cells {
		saveNumber(w, cell)
	}
	x := f.extra
	used := x != nil && (x.onlyHeld || f.marks() != 0 || len(x.bulks) > 0)
	if w.Bool(used); !used {
		return
	}
	w.Uint(uint64(x.marks))
	w.Uint(uint64(x.sampleMarks))
	w.Bool(x.onlyHeld)
	w.Count(len(x.bulks))
	for _, b := range x.bulks {
		b.Save(w)
	}
}

// loadFigures leaves start to its caller.
func loadFigures(r *wire.Reader, all *columns) (f figures) {
	f.cells = make([]float64, r.Count())
	for i := range f.cells {
		f.cells[i] = loadNumber(r)
	}
	if r.Bool() {
		f.extra = &figuresExtra{marks: record.Marks(r.Uint()), sampleMarks: record.Marks(r.Uint()), onlyHeld: r.Bool()}
		for range r.Count() {
			f.extra.bulks = append(f.extra.bulks, aggregate.LoadBulk(r))
		}
		r.Require(len(f.extra.bulks) <= len(all.Entries()))
	}
	return f
}

func (s *tracker) save(w *wire.Writer) {
	w.Int(int64(s.bookedAt))
	saveSources(w, s.sources)
	saveSamples(w, &s.waiting)
}

func loadTracker(r *wire.Reader, l *layout) *tracker {
	s := &tracker{bookedAt: loadTime(r)}
	for i, src := range loadSources(r, l) {
		s.put(i, src)
	}
	loadSamples(r, s, s.wait)
	return s
}

func saveSources(w *wire.Writer, sources []source) {
	w.Count(len(sources))
	for i := range sources {
		src := &sources[i]
		w.Uint(src.id)
		w.Text(string(src.split))
		saveTimes(w, src.newest, src.standsUntil)
		w.Count(len(src.tracks))
		for j := range src.tracks {
			t := &src.tracks[j]
			w.Text(t.field)
			w.Text(t.value.Name)
			w.Text(t.value.Text)
			saveNumber(w, t.value.Number)
			saveTimes(w, t.from, t.until, t.since, t.balanceUntil)
			saveNumber(w, t.balance)
			t.counter.Save(w)
		}
	}
}

func loadSources(r *wire.Reader, l *layout) []source {
	sources := make([]source, r.Count())
	for i := range sources {
		src := &sources[i]
		src.id, src.split, src.newest, src.standsUntil = r.Uint(), record.Tags(r.Text()), loadTime(r), loadTime(r)
		src.tracks = make([]track, r.Count())
		for j := range src.tracks {
			t := &src.tracks[j]
			t.field, t.value = r.Text(), record.Field{Name: r.Text(), Text: r.Text(), Number: loadNumber(r)}
			t.from, t.until, t.since, t.balanceUntil = loadTime(r), loadTime(r), loadTime(r), loadTime(r)
			t.balance, t.counter, t.plan = loadNumber(r), counter.Load(r), l.planFor(t.field)
			r.Require(t.plan != nil || slices.Contains(l.settings.SplitBy, t.field))
			r.Require(t.from >= t.until || t.plan != nil && t.plan.Holds && t.from != record.NoTime)
		}
	}
	return sources
}

func saveSamples(w *wire.Writer, samples *reorder.List[sample]) {
	w.Count(samples.Len())
	var previous record.Time
	for s := range samples.All {
		w.Int(int64(s.Time - previous))
		w.Uint(uint64(s.Value.source))
		w.Uint(uint64(s.Value.track)<<3 | uint64(s.Value.roles&^told))
		w.Uint(uint64(s.Value.roles&told)<<8 | uint64(s.Value.marks))
		if value := s.Value.value(); value.IsText() {
			w.Text(value.Text)
		} else {
			w.Text("")
			saveNumber(w, value.Number)
		}
		previous = s.Time
	}
}

func loadSamples(r *wire.Reader, of *tracker, add func(record.Time, sample)) {
	var at record.Time
	for range r.Count() {
		at += loadTime(r)
		source, packed, marks := r.Uint(), r.Uint(), r.Uint()
		s := sample{source: uint32(source), track: uint16(packed >> 3), roles: role(packed&7) | role(marks>>8)&told, marks: record.Marks(marks)}
		if text := r.Text(); text != "" {
			s.text = &text
		} else {
			s.number = loadNumber(r)
		}
		if r.Require(of != nil && source < uint64(len(of.sources)) && s.fits(of.sources[source].tracks)); r.Err() != nil {
			return
		}
		add(at, s)
	}
}

func (s *sample) fits(tracks []track) bool {
	return s.roles == 0 && s.number == 0 || int(s.track) < len(tracks) && (s.roles == splits) == (tracks[s.track].plan == nil)
}

func (h *history) save(w *wire.Writer) {
	saveTimes(w, h.floor, h.rebookFrom, h.round.changed.from, h.round.changed.until)
	saveInts(w, []*time.Duration{&h.round.first, &h.round.last, &h.round.notBefore})
	w.Count(h.sinceLast)
	h.packedSlices.save(w)
	h.packedSent.save(w)
	w.Count(h.sent.Len())
	for row := range h.sent.All {
		w.Int(int64(row.Time))
		row.Value.save(w)
	}
	saveSamples(w, &h.samples)
	w.Count(len(h.checkpoints))
	for i := range h.checkpoints {
		c := &h.checkpoints[i]
		saveTimes(w, c.time, c.bookedAt)
		saveSources(w, c.sources)
		c.slice.save(w)
	}
}

func loadHistory(r *wire.Reader, c *common, g *group) *history {
	h := &history{floor: loadTime(r), rebookFrom: loadTime(r), round: round{changed: span{loadTime(r), loadTime(r)}}}
	loadInts(r, []*time.Duration{&h.round.first, &h.round.last, &h.round.notBefore})
	h.sinceLast, h.packedSlices, h.packedSent = int(r.Uint()), loadArchive(r), loadArchive(r)
	for range r.Count() {
		h.noteSent(loadTime(r), loadSentRow(r))
	}
	loadSamples(r, g.extra.tracker, h.keep)
	for range r.Count() {
		point := checkpoint{time: loadTime(r), bookedAt: loadTime(r), sources: loadSources(r, c.layout), slice: loadFigures(r, g.columns)}
		h.checkpoints, h.bytes = append(h.checkpoints, point), h.bytes+point.size()
	}
	r.Require(h.rebookFrom == record.EndOfTime || g.extra.tracker != nil && h.round.isOpen())
	return h
}

func (a *archive) save(w *wire.Writer) {
	w.Count(len(a.blocks))
	for _, b := range a.blocks {
		w.Int(int64(b.last))
		w.Count(b.count)
		w.Blob(b.data)
	}
}

func loadArchive(r *wire.Reader) (a archive) {
	for range r.Count() {
		b := block{last: loadTime(r), count: int(min(r.Uint(), recordsInBlock)), data: slices.Clone(r.Blob())}
		a.blocks, a.bytes = append(a.blocks, b), a.bytes+blockBytes+int64(len(b.data))
	}
	return a
}
