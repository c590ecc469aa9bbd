package pipeline_test

import (
	"math"
	"slices"
	"strconv"

	"tidegate/record"
)

// sample is one field of one reading.
type sample struct {
	time  record.Time
	value float64
}

func (m *model) aggregate(readings []reading, s span) (results []record.Field) {
	readings = inTimeOrder(readings)
	for _, field := range fieldNames {
		var values []float64 // in the window
		var series []sample  // in every window
		for _, r := range readings {
			i := slices.IndexFunc(r.fields, func(f record.Field) bool { return f.Name == field && !f.IsText() })
			if i < 0 {
				continue
			}
			if s.holds(r.time) && s.end > r.after {
				values = append(values, r.fields[i].Number)
			}
			if !r.heldBack {
				series = append(series, sample{r.time, r.fields[i].Number})
			}
		}
		for _, name := range m.aggregates {
			if value, ok := m.compute(name, values, series, s); ok {
				results = append(results, record.Field{Name: field + "_" + name, Number: value})
			}
		}
	}
	return results
}

func (s span) holds(t record.Time) bool { return s.start <= t && t < s.end }

func (m *model) compute(name string, values []float64, series []sample, s span) (float64, bool) {
	switch name {
	case "increase":
		return increase(series, s)
	case "integral":
		area, hours := m.integrate(series, s)
		return area, hours > 0
	case "time_mean":
		area, hours := m.integrate(series, s)
		return area / hours, hours > 0
	}
	if len(values) == 0 || name == "stddev" && len(values) < 2 {
		return 0, false
	}
	return summarise(name, values), true
}

func summarise(name string, values []float64) float64 {
	n := float64(len(values))
	sum := func(of func(float64) float64) (total float64) {
		for _, v := range values {
			total += of(v)
		}
		return total
	}
	total := sum(func(v float64) float64 { return v })
	switch name {
	case "count":
		return n
	case "sum":
		return total
	case "mean":
		return total / n
	case "min":
		return slices.Min(values)
	case "max":
		return slices.Max(values)
	case "first":
		return values[0]
	case "last":
		return values[len(values)-1]
	case "stddev":
		return math.Sqrt(sum(func(v float64) float64 { return (v - total/n) * (v - total/n) }) / (n - 1))
	case "circular_mean":
		const degree = math.Pi / 180
		east := sum(func(v float64) float64 { return math.Sin(v * degree) })
		north := sum(func(v float64) float64 { return math.Cos(v * degree) })
		return math.Mod(math.Atan2(east, north)/degree+360, 360)
	}
	percent, err := strconv.ParseFloat(name[1:], 64)
	if err != nil {
		panic(err)
	}
	rank := int(math.Ceil(percent*n/100 - 1e-9))
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

func increase(series []sample, s span) (total float64, found bool) {
	var base float64
	var wasLow bool
	for i, x := range series {
		step, low := 0.0, x.value < 0.9*base
		switch {
		case i == 0:
			base, low = x.value, false
		case x.value >= base:
			step, base, low = x.value-base, x.value, false
		case low && wasLow:
			step, base, low = x.value, x.value, false
		}
		if wasLow = low; s.holds(x.time) {
			total, found = total+step, true
		}
	}
	return total, found
}

func (m *model) integrate(series []sample, s span) (area, hours float64) {
	for i, x := range series {
		until := min(x.time.Add(m.hold), s.end)
		if i+1 < len(series) {
			until = min(until, series[i+1].time)
		}
		stood := max(until.Sub(max(x.time, s.start)), 0).Hours()
		area, hours = area+x.value*stood, hours+stood
	}
	return area, hours
}
