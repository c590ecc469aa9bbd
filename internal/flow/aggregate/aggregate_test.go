package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"tidegate/record"
)

func TestResultsAtTheEdges(t *testing.T) {
	none := math.NaN()
	for _, c := range []struct {
		name   string
		values []float64
		want   float64
	}{
		{"mean", []float64{6.52, 6.52, 6.52, 6.52, 6.52}, 6.52},
		{"mean", []float64{0.1, 0.1, 0.1}, 0.1},
		{"rms", []float64{-3, 3}, 3},
		{"stddev", []float64{5}, none},
		{"stddev", []float64{1e9 + 1, 1e9 + 2, 1e9 + 3}, 1},
		{"max", []float64{-3, -2}, -2},
		{"sum", []float64{1e308, 1e308}, none},
		{"first", []float64{1, 2}, 1},
		{"last", []float64{1, 2}, 2},
		{"circular_mean", []float64{350, 10}, 0},
		{"circular_mean", []float64{-90, 630}, 270},
		{"circular_mean", []float64{0, 180}, none},
		{"p50", []float64{21.5, 21.5, 21.5}, 21.5},
		{"p50", []float64{-1, 0, 1}, 0},
		{"p0", []float64{3, 7, 9}, 3},
		{"p100", []float64{3, 7, 9}, 9},
	} {
		plan := NewPlan([]string{c.name, "min", "max"})
		fresh := func() State { return State{make([]float64, plan.Width), &Bulk{}} }
		added, merged := fresh(), fresh()
		for _, value := range c.values {
			one := fresh()
			plan.Add(added, record.Time(-5), &record.Field{Number: value})
			plan.Add(one, record.Time(-5), &record.Field{Number: value})
			plan.Merge(merged, one)
			plan.Merge(merged, fresh())
		}
		for _, state := range []State{added, merged} {
			if got := plan.AppendResult(nil, "r", state, 0, 1); (got == nil) != math.IsNaN(c.want) || got != nil && got[0].Number != c.want {
				t.Errorf("%s of %v: got %v; want %v", c.name, c.values, got, c.want)
			}
		}
	}
}

func TestPercentilesAreWithinOnePercentInBoundedMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, draw := range map[string]func() float64{
		"around zero": random.NormFloat64,
		"mostly zero": func() float64 { return float64(random.IntN(10) / 8) },
		"tiny":        func() float64 { return random.Float64() * 1e-305 },
		"huge":        func() float64 { return -random.Float64() * math.MaxFloat64 },
		"wide":        func() float64 { return math.Pow(10, 30*random.Float64()) },
	} {
		var halves [2]Sketch
		values := make([]float64, 20_000)
		for i := range values {
			values[i] = draw()
			halves[i%2].Add(values[i])
		}
		halves[0].Merge(&halves[1])
		slices.Sort(values)
		for _, permille := range []int{1, 250, 500, 900, 999} {
			got, _ := halves[0].Percentile(float64(permille) / 10)
			if want := values[permille*len(values)/1000-1]; math.Abs(got-want) > 0.01*math.Abs(want) {
				t.Errorf("%s, p%v: got %v, want %v", name, float64(permille)/10, got, want)
			}
		}
	}

	var wide Sketch
	for range 50_000 {
		wide.Add(math.Pow(10, 600*random.Float64()-300))
	}
	if len(wide.bins) != maxBins {
		t.Errorf("values of every size take %d bins, want %d", len(wide.bins), maxBins)
	}
}

// A filter's output that dies away fills the sketch with tiny values, on one side of zero.
func TestAFullSketchJoinsOnlyTheBinsNearestToZero(t *testing.T) {
	for _, sign := range []float64{1, -1} {
		var s Sketch
		for range 5000 {
			s.Add(-sign * 5)
			s.Add(-sign * 7)
		}
		for i := range 10_000 {
			s.Add(sign * math.Pow(0.97, float64(i)))
		}
		if got, _ := s.Percentile(50 - sign*10); math.Abs(got+sign*5) > 0.05 || len(s.bins) != maxBins {
			t.Errorf("got %v from %d bins, want %v", got, len(s.bins), -sign*5)
		}
	}
}
