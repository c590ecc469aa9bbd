package expr

import (
	"math"
	"slices"
	"strings"
	"time"

	"tidegate/internal/base/decimal"
	"tidegate/internal/base/setting"
	"tidegate/internal/flow/graph"
)

// function is something that can be called. One of its three funcs is set if its op needs one.
type function struct {
	usage       string // its name, and its arguments in brackets
	op          operator
	least, most int

	ofOne   func(x float64) float64
	ofThree func(a, b, c float64) float64 // missing arguments are 0
	ofTime  func(t time.Time) int
}

const anyNumber = MaxLength

var functions = [...]function{
	{usage: "abs(x)", op: opCall, least: 1, most: 1, ofOne: math.Abs},
	{usage: "floor(x)", op: opCall, least: 1, most: 1, ofOne: math.Floor},
	{usage: "ceil(x)", op: opCall, least: 1, most: 1, ofOne: math.Ceil},
	{usage: "sqrt(x)", op: opCall, least: 1, most: 1, ofOne: math.Sqrt},
	{usage: "exp(x)", op: opCall, least: 1, most: 1, ofOne: math.Exp},
	{usage: "ln(x)", op: opCall, least: 1, most: 1, ofOne: math.Log},
	{usage: "log10(x)", op: opCall, least: 1, most: 1, ofOne: log10},
	{usage: "sin(radians)", op: opCall, least: 1, most: 1, ofOne: math.Sin},
	{usage: "cos(radians)", op: opCall, least: 1, most: 1, ofOne: math.Cos},
	{usage: "tan(radians)", op: opCall, least: 1, most: 1, ofOne: math.Tan},
	{usage: "atan2(y, x)", op: opCall, least: 2, most: 2, ofThree: func(y, x, _ float64) float64 { return math.Atan2(y, x) }},
	{usage: "min(a, b, …)", op: opCall, least: 2, most: anyNumber, ofThree: func(a, b, _ float64) float64 { return min(a, b) }},
	{usage: "max(a, b, …)", op: opCall, least: 2, most: anyNumber, ofThree: func(a, b, _ float64) float64 { return max(a, b) }},
	{usage: "clamp(x, lo, hi)", op: opCall, least: 3, most: 3, ofThree: clamp},
	{usage: "round(x) or round(x, digits)", op: opCall, least: 1, most: 2, ofThree: round},
	{usage: "bits(x, lowest, count)", op: opCall, least: 3, most: 3, ofThree: bits},
	{usage: "dew_point(°C, %RH)", op: opCall, least: 2, most: 2, ofThree: dewPoint},
	{usage: "vpd(°C, %RH)", op: opCall, least: 2, most: 2, ofThree: vapourDeficit},
	{usage: "curve(x, [[x0, y0], [x1, y1], …])", op: opCurve, least: 2, most: 2},
	{usage: "if(test, a, b) or if(test, a)", op: opIf, least: 2, most: 3},
	{usage: "has(name)", op: opHas, least: 1, most: 1},
	{usage: "previous(name)", op: opPrevious, least: 1, most: 1},
	{usage: "since(name)", op: opSince, least: 1, most: 1},
	{usage: "hour() or hour('Europe/Berlin')", op: opClock, most: 1, ofTime: time.Time.Hour},
	{usage: "minute() or minute('Asia/Kolkata')", op: opClock, most: 1, ofTime: time.Time.Minute},
	{usage: "weekday() or weekday('Europe/Berlin')", op: opClock, most: 1, ofTime: func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }},
	{usage: "month() or month('Europe/Berlin')", op: opClock, most: 1, ofTime: func(t time.Time) int { return int(t.Month()) }},
}

// call checks a call, and gives its node.
func (p *parser) call(name token, args []*node) *node {
	var known []string
	for _, f := range functions {
		known = append(known, f.usage[:strings.IndexByte(f.usage, '(')])
	}
	i := slices.Index(known, name.text)
	switch {
	case i < 0:
		p.failf(name.at, "there is no function %q; %s", name.text, setting.Suggest(name.text, known))
	case len(args) < functions[i].least || len(args) > functions[i].most:
		p.failf(name.at, "this gives %s %s; write %s", name.text, setting.FormatCount(len(args), "argument"), functions[i].usage)
	}
	if p.fault != nil {
		return &node{constant: absent()}
	}
	n := &node{op: functions[i].op, function: &functions[i], args: args, at: name.at}
	switch n.op {
	case opHas, opPrevious, opSince:
		if args[0].op != opName {
			p.failf(args[0].at, "%s takes a name, without quotes; compute anything else as a field first", name.text)
		}
		n.slot, n.args, n.at = args[0].slot, nil, args[0].at
	case opCurve:
		if points := args[1]; points.op == opConstant && math.IsNaN(curve(0, points.constant.list)) {
			p.failf(points.at, "a curve needs two or more points [x, y], in rising or falling order of x; write %s", n.function.usage)
		}
	case opClock:
		p.findZone(n)
	}
	return n
}

func (p *parser) findZone(n *node) {
	switch {
	case len(n.args) == 0:
		n.zone = time.UTC
	case n.args[0].op != opConstant:
	case strings.EqualFold(n.args[0].constant.text, "local"):
		n.zone = p.local()
	default:
		if n.zone = loadZone(n.args[0].constant.text); n.zone == nil {
			p.failf(n.args[0].at, "this is no time zone; write 'UTC', 'local', or an IANA name such as 'Europe/Berlin'")
		}
	}
}

// loadZone gives a zone that is the same on every host, or nil.
func loadZone(name string) *time.Location {
	if strings.EqualFold(name, "utc") {
		return time.UTC
	}
	if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
		return zone
	}
	return nil
}

// The conversions to float64 below keep arm64 from fusing a product with a sum, which rounds differently.

// log10 is exact for powers of ten, so that floor(log10(1000)) is 3.
func log10(x float64) float64 {
	n := math.Log10(x)
	if whole := math.Round(n); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return n
}

func clamp(x, lo, hi float64) float64 {
	if lo > hi {
		return nan
	}
	return min(max(x, lo), hi)
}

// round goes by the decimal that was meant: 1.005 is stored as a little less, yet gives 1.01.
func round(x, digits, _ float64) float64 {
	if digits != math.Trunc(digits) {
		return nan
	}
	scale := math.Pow10(int(min(math.Abs(digits), 300)))
	if digits < 0 {
		return math.Round(x/scale) * scale
	}
	scaled := float64(math.Abs(x) * scale)
	if scaled >= 1<<52 {
		return x
	}
	whole := math.Floor(scaled)
	if math.Abs(x) >= (whole+0.5)/scale {
		whole++
	}
	return math.Copysign(whole/scale, x)
}

// bits reads a negative x as two's complement. From 2^53 on, x has been rounded, which can change any of its bits.
func bits(x, lowest, count float64) float64 {
	whole := x == math.Trunc(x) && lowest == math.Trunc(lowest) && count == math.Trunc(count)
	if !whole || math.Abs(x) >= 1<<53 || lowest < 0 || count < 1 || lowest+count > 64 {
		return nan
	}
	word := uint64(math.Abs(x))
	if x < 0 {
		word = -word
	}
	return float64(word >> uint(lowest) & (1<<uint(count) - 1))
}

// Tetens' formula: saturated vapour has a pressure of tetensKPa × exp(tetensB × t ÷ (t + tetensC)).
const tetensKPa, tetensB, tetensC = 0.6108, 17.27, 237.3

func dewPoint(t, humidity, _ float64) float64 {
	exponent := math.Log(humidity/100) + tetensB*t/(t+tetensC)
	return tetensC * exponent / (tetensB - exponent)
}

func vapourDeficit(t, humidity, _ float64) float64 {
	return tetensKPa * math.Exp(tetensB*t/(t+tetensC)) * (1 - humidity/100)
}

// remainder takes the divisor's sign, so that -10 % 360 is 350.
func remainder(a, b float64) float64 {
	r := math.Mod(a, b)
	if r != 0 && r < 0 != (b < 0) {
		r += b
	}
	if a != math.Trunc(a) || b != math.Trunc(b) {
		r = decimal.Sum(a, r-a) // in binary, 0.3 % 0.1 is nearly 0.1
	}
	return math.Mod(r, b) // those sums may have rounded up to b
}

// curve gives NaN for points that are no curve, as a device's `values` may be.
func curve(x float64, points []graph.Value) float64 {
	if len(points) < 2 || math.IsNaN(x) {
		return nan
	}
	x0, y0 := point(&points[0])
	last, _ := point(&points[len(points)-1])
	direction, y := math.Copysign(1, last-x0), y0
	for i := 1; i < len(points); i++ {
		x1, y1 := point(&points[i])
		switch {
		case x1 == x0 || math.IsNaN(x0+y0+x1+y1) || (x1-x0)*direction < 0:
			return nan
		case (x-x1)*direction >= 0:
			y = y1
		case (x-x0)*direction > 0:
			rise := decimal.Sum(y1, -y0) * decimal.Sum(x, -x0) / decimal.Sum(x1, -x0)
			y = decimal.Sum(y0, decimal.Tidy(rise))
		}
		x0, y0 = x1, y1
	}
	return y
}

func point(p *graph.Value) (x, y float64) {
	if len(p.List) != 2 {
		return nan, nan
	}
	return itemValue(&p.List[0]).number, itemValue(&p.List[1]).number
}
