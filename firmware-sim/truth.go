package sim

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Window is the true result for one device over [Start, End).
type Window struct {
	Device     string
	Start, End time.Time
	// Fields has FIELD_count, _sum, _min, _max, _mean, _first, _last and, from two values, _stddev.
	Fields map[string]float64
}

// Windows puts readings, by their true Time, into windows of one size that start at each multiple
// of every since the Unix epoch. It gives them in order of start, then device. It keeps every
// value and knows nothing of watermarks, so that it is plainly right.
func Windows(readings []Reading, size, every time.Duration) []Window {
	type key struct {
		device string
		start  int64
	}
	inOrder := slices.Clone(readings)
	slices.SortStableFunc(inOrder, func(a, b Reading) int { return a.Time.Compare(b.Time) })
	values := map[key]map[string][]float64{}
	for _, r := range inOrder {
		t := r.Time.UnixNano()
		for start := t - t%int64(every); start+int64(size) > t; start -= int64(every) {
			k := key{r.Device, start}
			if values[k] == nil {
				values[k] = map[string][]float64{}
			}
			for name, number := range r.Fields {
				values[k][name] = append(values[k][name], number)
			}
		}
	}

	var windows []Window
	for k, fields := range values {
		start := time.Unix(0, k.start).UTC()
		w := Window{Device: k.device, Start: start, End: start.Add(size), Fields: map[string]float64{}}
		for name, numbers := range fields {
			w.aggregate(name, numbers)
		}
		windows = append(windows, w)
	}
	slices.SortFunc(windows, func(a, b Window) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Device, b.Device))
	})
	return windows
}

func (w *Window) aggregate(name string, numbers []float64) {
	count := float64(len(numbers))
	var total, squares float64
	for _, number := range numbers {
		total += number
	}
	mean := total / count
	for _, number := range numbers {
		squares += (number - mean) * (number - mean)
	}
	w.Fields[name+"_count"] = count
	w.Fields[name+"_sum"] = total
	w.Fields[name+"_min"] = slices.Min(numbers)
	w.Fields[name+"_max"] = slices.Max(numbers)
	w.Fields[name+"_mean"] = mean
	w.Fields[name+"_first"] = numbers[0]
	w.Fields[name+"_last"] = numbers[len(numbers)-1]
	if count > 1 {
		w.Fields[name+"_stddev"] = math.Sqrt(squares / (count - 1))
	}
}
