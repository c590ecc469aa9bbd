package aggregate

import (
	"cmp"
	"math"
	"slices"

	"tidegate/internal/base/wire"
)

const (
	// binRatio is the ratio of a bin's edges. Its middle is then within 0.99% of all that it holds.
	binRatio = 1.0099 / 0.9901
	// keyBias keeps the keys of the smallest floats above zero, which is the key of zero itself.
	keyBias = 40_000
	// maxBins covers 35 powers of ten, or half that on each side of zero, in 32 KiB. Past it the
	// bins nearest to zero are joined.
	maxBins = 4096

	countBits = 44
)

var logBinRatio = math.Log(binRatio)

// bin packs a key above a count, so that bins sort by value.
type bin int64

func (b bin) key() int     { return int(b >> countBits) }
func (b bin) count() int64 { return int64(b) & (1<<countBits - 1) }

// Sketch gives percentiles to within 1%, by counting values in bins of equal ratio (the DDSketch
// method). It is written here because that method's library brings in protobuf, which costs more
// memory than all windows of a small gateway. Its zero value is empty.
type Sketch struct {
	bins      []bin // in order, and only those that hold something
	low, high float64
}

func keyOf(value float64) int {
	if value == 0 {
		return 0
	}
	fraction, exponent := math.Frexp(math.Abs(value)) // math.Log is wrong for subnormals on amd64
	key := keyBias + int(math.Ceil((math.Log(fraction)+float64(exponent)*math.Ln2)/logBinRatio))
	if value < 0 {
		return -key
	}
	return key
}

func middleOf(key int) float64 {
	switch {
	case key == 0:
		return 0
	case key < 0:
		return -middleOf(-key)
	}
	return math.Pow(binRatio, float64(key-keyBias-1)) * (2 * binRatio / (binRatio + 1))
}

func (s *Sketch) find(key int) (int, bool) {
	return slices.BinarySearchFunc(s.bins, key, func(b bin, key int) int { return cmp.Compare(b.key(), key) })
}

// Fits reports whether Add would take no more memory.
func (s *Sketch) Fits(value float64) bool {
	_, found := s.find(keyOf(value))
	return found || len(s.bins) == maxBins
}

// Add counts a finite value.
func (s *Sketch) Add(value float64) {
	s.widen(value, value)
	s.addToBin(keyOf(value), 1)
}

// Merge counts all of other's values.
func (s *Sketch) Merge(other *Sketch) {
	if len(other.bins) > 0 {
		s.widen(other.low, other.high)
	}
	for _, b := range other.bins {
		s.addToBin(b.key(), b.count())
	}
}

func (s *Sketch) widen(low, high float64) {
	if len(s.bins) > 0 {
		low, high = min(low, s.low), max(high, s.high)
	}
	s.low, s.high = low, high
}

func (s *Sketch) addToBin(key int, count int64) {
	i, found := s.find(key)
	if !found {
		s.bins = slices.Insert(s.bins, i, bin(key)<<countBits)
	}
	s.bins[i] += bin(count)
	if len(s.bins) > maxBins {
		s.joinNearZero()
	}
}

// joinNearZero makes one bin of the two that are nearest to zero. They need not lie on either side
// of it: of -5, 1e-60 and 2e-60 they are the last two.
func (s *Sketch) joinNearZero() {
	i, _ := s.find(0)
	i = min(max(i, 1), maxBins)
	switch {
	case i < maxBins && s.bins[i+1].key() < -s.bins[i-1].key():
		i++
	case i > 1 && -s.bins[i-2].key() < s.bins[i].key():
		i--
	}
	s.bins[i] += bin(s.bins[i-1].count())
	s.bins = slices.Delete(s.bins, i-1, i)
}

// Percentile gives the nearest-rank percentile, if there is any value.
func (s *Sketch) Percentile(percent float64) (float64, bool) {
	var n int64
	for _, b := range s.bins {
		n += b.count()
	}
	const slack = 1 - 1e-12 // or 99.9% of 1000 would round up to 1000
	rank := int64(math.Ceil(percent / 100 * float64(n) * slack))
	if rank <= 1 {
		return s.low, n > 0
	}
	if rank < n {
		for _, b := range s.bins {
			if rank -= b.count(); rank <= 0 {
				return min(max(middleOf(b.key()), s.low), s.high), true
			}
		}
	}
	return s.high, true
}

// Reset empties the sketch and keeps its memory.
func (s *Sketch) Reset() { s.bins = s.bins[:0] }

// Size gives the memory that the sketch takes, with a usual share of spare capacity.
func (s *Sketch) Size() int64 { return 40 + 11*int64(len(s.bins)) }

// Save appends the sketch.
func (s *Sketch) Save(w *wire.Writer) {
	w.Float(s.low)
	w.Float(s.high)
	w.Count(len(s.bins))
	for _, b := range s.bins {
		w.Int(int64(b.key()))
		w.Int(b.count())
	}
}

// Load reads what Save wrote into an empty sketch.
func (s *Sketch) Load(r *wire.Reader) {
	s.low, s.high = r.Float(), r.Float()
	for range r.Count() {
		s.addToBin(int(r.Int()), r.Int())
	}
}
