package window

import (
	"slices"

	"tidegate/internal/flow/aggregate"
	"tidegate/internal/flow/counter"
	"tidegate/internal/flow/reorder"
	"tidegate/record"
)

// tracker is what a group needs for the aggregates that follow one device in time order. It holds
// samples until the watermark says that no earlier one can come; a booker then takes them.
type tracker struct {
	waiting reorder.List[sample]
	sources []source
	index   map[uint64]uint32 // of sources, once there are many
	// bookedAt is the time of the last sample that was booked. It is ahead of the watermark only
	// after a cut, and samples before it are then too late to be followed.
	bookedAt record.Time
	bytes    int64 // of the sources, and of the waiting samples' texts
}

// source is one device, or one series of a window below. A group usually has one.
type source struct {
	id     uint64 // 0 if the place is free
	tracks []track
	newest record.Time // of its samples, booked or not
	sourceState
}

type sourceState struct {
	split record.Tags // its split values as they stand
	// standsUntil ends `hold: forever` for a device that has gone for good.
	standsUntil record.Time
}

// standsTo gives where a track's value ends if no other follows. A device whose clock is ahead has
// readings past the end of input, and values stand between those too.
func (src *source) standsTo(t *track, inputEnd record.Time) record.Time {
	return min(t.until, src.standsUntil, max(inputEnd, src.newest))
}

// track is one field of a source. Its plan is nil for a split field.
type track struct {
	field string
	plan  *aggregate.Plan
	// lastText is shared by samples that repeat it, as a state's do.
	lastText *string
	trackState
}

// trackState is what a field's earlier samples leave to the next.
type trackState struct {
	value record.Field // the last; its Name is its label, if the plan is ByValue
	// The value stands, and is still to be booked, for [from, until).
	from, until record.Time
	since       record.Time // of the first value, or NoTime

	counter counter.Counter
	// balance is what the counter has put in the slice that ends at balanceUntil, and so can take
	// back. Below zero it is what later steps must make up for.
	balance      float64
	balanceUntil record.Time
}

var freshTrack = trackState{since: record.NoTime, from: record.NoTime, until: record.NoTime, balanceUntil: record.NoTime}

// sample is one field of one row.
type sample struct {
	number float64
	text   *string
	source uint32
	track  uint16
	marks  record.Marks
	roles  role
}

// role says what booking does with a sample. With none, it shows that its device is alive,
// and its number, unless 0, is the Hardware of its track's next sample.
type role uint8

const (
	folded   role = 1 << iota // it has not yet been counted in its slice
	followed                  // it is a step, a change or a standing value
	splits                    // it is a split field's value
	// told is no role, but kept with them: the sample has given a counter's event, which a revision must not repeat.
	told
)

// newSample makes a sample of a source's field.
func (s *tracker) newSample(src uint32, f *record.Field, plan *aggregate.Plan, roles role) sample {
	next := sample{number: f.Number, source: src, track: s.trackIndex(src, f.Name, plan), roles: roles}
	if t := &s.sources[src].tracks[next.track]; f.IsText() {
		if t.lastText == nil || *t.lastText != f.Text {
			t.lastText = new(f.Text)
		}
		next.text = t.lastText
	}
	return next
}

func (s *sample) value() record.Field {
	if s.text != nil {
		return record.Field{Text: *s.text}
	}
	return record.Field{Number: s.number}
}

func (s *sample) size() int64 {
	if s.text == nil {
		return sampleBytes
	}
	return sampleBytes + 16 + int64(len(*s.text))
}

func newTracker() *tracker { return &tracker{bookedAt: record.NoTime} }

// fewSources are searched one by one.
const fewSources = 8

func (s *tracker) findSource(id uint64) (uint32, bool) {
	if s.index != nil {
		i, found := s.index[id]
		return i, found
	}
	i := slices.IndexFunc(s.sources, func(src source) bool { return src.id == id })
	return uint32(i), i >= 0
}

// sourceIndex gives a source's place, and makes it if it is new.
func (s *tracker) sourceIndex(id uint64, split record.Tags) uint32 {
	if i, found := s.findSource(id); found {
		return i
	}
	i := len(s.sources)
	if s.index == nil || len(s.index) < len(s.sources) {
		if free := slices.IndexFunc(s.sources, func(src source) bool { return src.id == 0 }); free >= 0 {
			i = free
		}
	}
	s.put(i, source{id: id, newest: record.NoTime, sourceState: sourceState{split: split, standsUntil: record.EndOfTime}})
	return uint32(i)
}

// put fills a place, which may be the next new one.
func (s *tracker) put(i int, src source) {
	if i == len(s.sources) {
		s.sources, s.bytes = append(s.sources, source{}), s.bytes+sourceBytes
	}
	delete(s.index, s.sources[i].id)
	s.bytes += trackBytes * int64(len(src.tracks)-len(s.sources[i].tracks))
	s.sources[i] = src
	if s.index == nil && len(s.sources) > fewSources {
		s.index = map[uint64]uint32{}
		for j := range s.sources {
			s.index[s.sources[j].id] = uint32(j)
		}
	}
	if s.index != nil {
		s.index[src.id] = uint32(i)
		delete(s.index, 0)
	}
}

// trackIndex gives the place of a source's field, and makes it if it is new.
func (s *tracker) trackIndex(src uint32, field string, plan *aggregate.Plan) uint16 {
	tracks := &s.sources[src].tracks
	for i := range *tracks {
		if (*tracks)[i].field == field {
			return uint16(i)
		}
	}
	*tracks, s.bytes = append(*tracks, track{field: field, plan: plan, trackState: freshTrack}), s.bytes+trackBytes
	return uint16(len(*tracks) - 1)
}

// tracks visits every track with its source.
func (s *tracker) tracks(yield func(*source, *track) bool) {
	for i := 0; s != nil && i < len(s.sources); i++ {
		for j := range s.sources[i].tracks {
			if !yield(&s.sources[i], &s.sources[i].tracks[j]) {
				return
			}
		}
	}
}

func (s *tracker) wait(t record.Time, next sample) {
	s.waiting.Insert(t, next)
	s.bytes += next.size()
}

// firstWaiting gives the time of the first sample that is not booked, or EndOfTime.
func (s *tracker) firstWaiting() record.Time {
	if s == nil || s.waiting.Len() == 0 {
		return record.EndOfTime
	}
	return s.waiting.First().Time
}

// standsFrom gives the earliest time for which a standing value is still to be booked, or EndOfTime.
func (s *tracker) standsFrom(inputEnd record.Time) record.Time {
	first := record.EndOfTime
	for src, t := range s.tracks {
		if t.from < src.standsTo(t, inputEnd) {
			first = min(first, t.from)
		}
	}
	return first
}

// dueSeconds gives the seconds of a window for which a field ought to have a value: those since
// each source's first.
func (s *tracker) dueSeconds(field string, window span) (seconds float64) {
	for _, t := range s.tracks {
		if t.field == field && t.since != record.NoTime {
			seconds += max(window.until.Sub(max(window.from, t.since)), 0).Seconds()
		}
	}
	return seconds
}

// forget starts the chosen fields afresh, so that no step spans a change in their meaning.
func (s *tracker) forget(field func(string) bool) {
	for src, t := range s.tracks {
		if field(t.field) {
			if t.trackState = freshTrack; t.plan == nil {
				src.split = withTag(src.split, t.field, "")
			}
		}
	}
}

func (s *tracker) size() int64 {
	if s == nil {
		return 0
	}
	return trackerBytes + s.bytes
}

// endStanding lets no value stand on, and takes samples of any time again, after the clock has gone back.
func (s *tracker) endStanding() {
	for src, t := range s.tracks {
		s.bookedAt, src.standsUntil = record.NoTime, record.EndOfTime
		t.from, t.until, t.since = record.NoTime, record.NoTime, record.NoTime
	}
}
