package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"tidegate/internal/base/setting"
	"tidegate/internal/flow/device"
	"tidegate/internal/flow/graph"
	"tidegate/record"
)

// table is devices that all have the same `values`.
type table map[string]graph.Value

func (table) ByID(id device.ID) *device.Device      { return &device.Device{ID: id} }
func (table) OfSensor(string, func(*device.Device)) {}
func (table) Newest(string) record.Time             { return record.NoTime }
func (t table) Value(_ record.Tags, name string) (graph.Value, bool) {
	v, ok := t[name]
	return v, ok
}

func list(items ...graph.Value) graph.Value { return graph.Value{IsList: true, List: items} }
func number(n float64) graph.Value          { return numberValue(n).item() }

var (
	values = table{
		"limit": number(8), "zone": textValue("Asia/Kolkata").item(), "codes": list(number(1), number(68)),
		"tank": list(list(number(0), number(0)), list(number(100), number(50))),
	}
	anyFields = graph.Stream{Name: "s", Tags: []string{"device"}, Values: []string{"codes", "limit", "tank", "zone"}}
	noon      = record.TimeOf(time.Date(2026, 1, 4, 12, 0, 0, 0, time.UTC)) // a Sunday
)

func decodeText(text string, in graph.Stream) (*Steps, error) {
	file, err := setting.Parse("c.yaml", []byte(text), setting.Options{})
	if err != nil {
		return nil, err
	}
	return DecodeSteps(file.Root, &in), file.Err()
}

func mustDecode(t testing.TB, text string) *Steps {
	t.Helper()
	steps, err := decodeText(text, anyFields)
	if err != nil {
		t.Fatal(err)
	}
	return steps
}

// rowAt reads fields such as "t=1 mode=heat".
func rowAt(seconds int, fields string) *graph.Item {
	item := &graph.Item{Row: record.Row{Time: noon.Add(time.Duration(seconds) * time.Second), Tags: record.TagsOf(map[string]string{"device": "44"})}}
	for pair := range strings.FieldsSeq(fields) {
		name, text, _ := strings.Cut(pair, "=")
		if n, err := strconv.ParseFloat(text, 64); err == nil {
			item.Fields = append(item.Fields, record.Field{Name: name, Number: n})
		} else {
			item.Fields = append(item.Fields, record.Field{Name: name, Text: text})
		}
	}
	return item
}

func spell(fields []record.Field, kept bool) string {
	if !kept {
		return "left out"
	}
	var pairs []string
	for _, f := range fields {
		if f.IsText() {
			pairs = append(pairs, f.Name+"="+f.Text)
		} else {
			pairs = append(pairs, fmt.Sprintf("%s=%.10g", f.Name, f.Number))
		}
	}
	return strings.Join(pairs, " ")
}

const sample = "a=68 state=1 mode=heat limit=99 ENERGY.Power.0=40 x-y=2 température=3 min=5"

// examples are expressions and their values for sample; "" is no value.
var examples = [][2]string{
	{"1e3 + 0x1F + .5 + true - false", "1032.5"}, {"'it''s'", "it's"}, {`"two"`, "two"}, {"''", ""}, {"if(1, [1])", ""},
	{"ENERGY.Power.0 * `x-y` + température", "83"}, {"limit", "8"}, {"device", "44"}, {"min(min, 9)", "5"},
	{"-2 ^ 2", "-4"}, {"2 ^ 3 ^ 2", "512"}, {"2 ^ -1 * 4", "2"}, {"10 - 3 - 2", "5"}, {"1 + 2 * 3 % 4", "3"}, {"0 * -1", "0"},
	{"-10 % 360", "350"}, {"10 % -360", "-350"}, {"-1e-20 % 360", "0"}, {"1 % 0", ""},
	{"gone + 1 ?? 7", "7"}, {"gone ?? 1 + 1", "2"}, {"gone ?? 3 > 2", "1"}, {"gone ?? mode", "heat"},
	{"1 / 0", ""}, {"1 / (1 / 0)", ""}, {"1e308 * 10", ""}, {"gone ^ 0", ""}, {"1 ^ gone", ""}, {"mode + 1", ""}, {"device + 1", ""}, {"sqrt(-1)", ""}, {"ln(0)", ""},
	{"false and gone", "0"}, {"gone and true", ""}, {"gone or 5", "1"}, {"gone or false", ""}, {"not gone", ""}, {"not a > 100", "1"}, {"1 or 0 and 0", "1"}, {"not mode", ""},
	{"state == 'ON'", "1"}, {"'off' != state", "1"}, {"device == 44", "1"}, {"device < 5", "0"}, {"' -1e1' < 0", "1"}, {"mode == 1", "0"}, {"mode != 1", "1"}, {"mode < 1", ""},
	{"mode == 'Heat'", "0"}, {"mode > 'cool'", "1"}, {"gone != 1", ""}, {"(1 < 2) == 1", "1"},
	{"mode in ['off', 'heat']", "1"}, {"state in ['on']", "1"}, {"a in codes", "1"}, {"a not in [1, a]", "0"}, {"a in [1, gone]", ""}, {"gone in []", ""}, {"a in []", "0"},
	{"mode in ['', 'off']", "0"}, {"mode not in ['']", "1"}, {"(gone ?? '') in ['', mode]", "1"},
	{"abs(-2) + floor(-0.5) + ceil(0.5)", "2"}, {"max(1, 7, 3, 2)", "7"}, {"min(4, 3, 2)", "2"}, {"max(1, gone)", ""}, {"clamp(a, 0, 50)", "50"}, {"clamp(a, 5, 0)", ""},
	{"round(2.5)", "3"}, {"round(-2.5)", "-3"}, {"round(-0.2)", "0"}, {"round(1.005, 2)", "1.01"}, {"round(1250, -2)", "1300"}, {"round(0.49999999999999994)", "0"}, {"round(1.5, 400)", "1.5"},
	{"floor(log10(1000))", "3"}, {"ln(exp(2))", "2"}, {"sin(0) + cos(0) + tan(0)", "1"}, {"atan2(1, 0)", "1.570796327"},
	{"bits(0xB4, 4, 3)", "3"}, {"bits(-1, 8, 8)", "255"}, {"bits(1.5, 0, 1)", ""}, {"bits(1, 60, 8)", ""},
	{"bits(0x1FFFFFFFFFFFFF, 0, 1)", "1"}, {"bits(0x20000000000001, 0, 1)", ""}, {"bits(-0x20000000000001, 0, 1)", ""}, {"bits(0x7FFFFFFFFFFFFFFF, 63, 1)", ""},
	{"if(a > 0, 'warm', 'cold')", "warm"}, {"if(0, 1)", ""}, {"if(gone, 1, 2)", ""}, {"if(1, 2, gone)", "2"}, {"has(gone) + has(device)", "1"},
	{"curve(a, [[100, 0], [60, 80], [20, 100]])", "64"}, {"curve(-5, [[0, 1], [10, 5]])", "1"}, {"curve(a, tank)", "34"}, {"curve(4, [[0, 0], [limit, a]])", "34"}, {"curve(a, codes)", ""},
	{"dew_point(20, 50)", "9.269628637"}, {"dew_point(20, 0)", ""}, {"vpd(25, 60)", "1.267111087"},
	{"hour('Asia/Tokyo')", "21"}, {"minute(zone)", "30"}, {"weekday()", "7"}, {"weekday('Pacific/Auckland')", "1"}, {"month('UTC')", "1"}, {"hour(mode)", ""},
}

func TestExpressionsGiveTheirValues(t *testing.T) {
	for _, example := range examples {
		want := "v=" + example[1]
		if example[1] == "" {
			want = "left out"
		}
		run := mustDecode(t, fmt.Sprintf("{compute: {v: %q}, keep: []}", example[0])).Start(values)
		row := rowAt(0, sample)
		if got := spell(run.Apply(row)); got != want {
			t.Errorf("%s gives %s, want %s", example[0], got, want)
		}
		if allocations := testing.AllocsPerRun(3, func() { run.Apply(row) }); allocations != 0 {
			t.Errorf("%s allocates %v times", example[0], allocations)
		}
	}
}

func TestFaultsPointIntoTheExpression(t *testing.T) {
	closed := graph.Stream{Fields: []string{"t_mean"}, Tags: []string{"device"}, MayHave: func(f string) bool { return f == "t_mean" }}
	for text, want := range map[string]string{
		"where: 1 + dewpoint(1, 2)":                       `1:12: where: there is no function "dewpoint"; did you mean "dew_point"?`,
		`where: "'é' == t_meen"`:                          "1:16: where: no row here can have `t_meen`; did you mean \"t_mean\"?",
		"where: >\n  t_mean > 1 and\n    t_mean = 3":      "3:12: where: `=` is no operator here; write `==`",
		"where: 1 < t_mean < 5":                           "1:19: where: comparisons cannot be chained",
		"where: 1 AND 2":                                  "1:10: where: write `and` in small letters",
		"where: t_mean > 10m":                             "1:17: where: `10m` is not a number",
		"where: round()":                                  "1:8: where: this gives round 0 arguments",
		"where: has('t_mean')":                            "1:12: where: has takes a name",
		"where: hour('Mars/Base')":                        "1:13: where: this is no time zone",
		"where: curve(1, [[0, 0], [2, 1], [1, 2]])":       "1:17: where: a curve needs",
		"where: 1 in 2":                                   "1:13: where: `in` needs a list",
		"where: t_mean +":                                 "1:15: where: the expression ends",
		"compute: {a: b, b: 1}":                           "1:14: compute.a: `b` is not computed yet",
		"compute: {d: max(1, 2)}":                         "put double quotes around the whole expression",
		"compute: {d: t_mean ?? 2}":                       "put double quotes around an expression",
		"where: `a b` > 1":                                "put double quotes around an expression",
		`compute: {points: "[[0, 0], [1, 1]]"}`:           "a list can be neither",
		"where: [1]":                                      "put double quotes around one",
		"where: 1" + strings.Repeat("+1", MaxLength/2):    "may have 4096 bytes",
		"where: " + strings.Repeat("(", MaxDepth+1) + "1": "may be 32 levels deep",
	} {
		if _, err := decodeText(text, closed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s\n got %v\nwant %s", text, err, want)
		}
	}
	mustDecode(t, "where: "+strings.Repeat("(", MaxDepth)+"1"+strings.Repeat(")", MaxDepth))
	mustDecode(t, "where: 10"+strings.Repeat("+1", MaxLength/2-1))
}

func TestOnlySoManyFieldsAreComputed(t *testing.T) {
	text := "compute:\n  f1: a\n"
	for i := 2; i <= 256; i++ {
		text += fmt.Sprintf("  f%d: f%d + 1\n", i, i-1)
	}
	if fields, _ := mustDecode(t, text).Start(values).Apply(rowAt(0, "a=1")); len(fields) != 257 || fields[256].Number != 256 {
		t.Errorf("got %v", fields)
	}
	if _, err := decodeText(text+"  more: 1\n", anyFields); err == nil || !strings.Contains(err.Error(), "258:3: compute.more: a stream may compute 256 fields") {
		t.Errorf("one more gives %v", err)
	}
}

func TestStepsRunInOrder(t *testing.T) {
	for _, c := range [][3]string{
		{"compute: {t: t * 2, u: t + 1}", "t=1 h=5", "t=2 h=5 u=3"},
		{"compute: {t: 'if(t < 50, t)', u: t}", "t=85 h=5", "h=5"},
		{"compute: {t: gone}", "t=85", "left out"},
		{"{compute: {u: t, v: h}, keep: [h], drop: [v]}", "t=1 h=5 p=3", "h=5 u=1"},
		{"{compute: {u: t * 2}, where: u > 5}", "t=1", "left out"},
		{"where: gone > 5", "t=1", "t=1"},
	} {
		if got := spell(mustDecode(t, c[0]).Start(values).Apply(rowAt(0, c[1]))); got != c[2] {
			t.Errorf("%s on %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestPreviousOutlivesWhereAndRestarts(t *testing.T) {
	steps := mustDecode(t, "{compute: {n: n * 10, was: previous(n), ago: since(n), sum: '(previous(sum) ?? 0) + n'}, where: n != 20, drop: [n]}")
	run := steps.Start(values)
	for _, c := range []struct {
		at       int
		in, want string
	}{
		{0, "n=1", "sum=10"}, {10, "n=2", "left out"}, {15, "m=1", "m=1 was=20 ago=5"},
		{5, "n=9", "sum=90"}, {30, "n=3", "was=20 ago=20 sum=60"}, {30, "n=4", "was=30 ago=0 sum=100"},
	} {
		if got := spell(run.Apply(rowAt(c.at, c.in))); got != c.want {
			t.Errorf("at %d: got %s, want %s", c.at, got, c.want)
		}
		var saved bytes.Buffer
		loaded := steps.Start(values)
		if run.Save(&saved) != nil || loaded.Load(&saved) != nil || loaded.Size() != run.Size() || run.Size() == 0 {
			t.Fatalf("%d bytes came back as %d", run.Size(), loaded.Size())
		}
		run = loaded
	}
	run.Signal(&graph.Signal{Kind: graph.StepBack}, noon)
	if got := spell(run.Apply(rowAt(1, "n=5"))); got != "was=40 sum=150" {
		t.Errorf("after the clock went back: %s", got)
	}
	if run.Signal(&graph.Signal{Kind: graph.Sweep}, noon); run.Size() != 0 {
		t.Errorf("%d bytes are kept for a device that is gone", run.Size())
	}
}

func TestAChangeAltersOnlyWhatRestsOnIt(t *testing.T) {
	old := mustDecode(t, "{compute: {a: t + 1, b: a * 2, c: h}, where: c > 0}")
	for text, want := range map[string]string{
		"{compute: {a: t+1, b: a*2, c: h}, where: c>0}":                  "nothing",
		"{compute: {a: t + 2, b: a * 2, c: h}, where: c > 0}":            "ab",
		"{compute: {b: a * 2, a: t + 1, c: h}, where: c > 0}":            "b",
		"{compute: {a: t + 1, b: a * 2, c: h}, where: c > 0, drop: [t]}": "t",
		"{compute: {a: t + 1, b: a * 2, c: -h}, where: c > 0}":           "abcht",
		"{compute: {a: t + 1, b: a * 2, c: h}}":                          "abcht",
	} {
		got := "nothing"
		if change := mustDecode(t, text).ChangeFrom(old); change != nil {
			got = strings.Map(func(r rune) rune {
				if change.Alters(string(r)) {
					return r
				}
				return -1
			}, "abcht")
		}
		if got != want {
			t.Errorf("%s alters %s, want %s", text, got, want)
		}
	}
}

func TestANameThatNeverComesIsAWarning(t *testing.T) {
	run := mustDecode(t, "compute: {v: tmep + limit + hum}").Start(values)
	if got := run.Warnings(); got != nil {
		t.Errorf("before any row: %q", got)
	}
	run.Apply(rowAt(0, "temp=1"))
	run.Apply(rowAt(1, "hum=1"))
	if got := run.Warnings(); len(got) != 1 || !strings.Contains(got[0], `"tmep", which has never been sent; did you mean "temp"?`) {
		t.Errorf("got %q", got)
	}
}

func TestANumberThatOnlyComesAsTextIsAWarning(t *testing.T) {
	for source, want := range map[string]string{
		"t > 8": "t", "door": "door", "not door": "door", "(t ?? 0) + 1": "t", "round(t)": "t", "device + 1": "device", "curve(t, tank)": "t",
		"device > 5": "", "door == 1": "", "door < 'p'": "", "has(t)": "", "door in codes": "", "if(n, door, t) == 'open'": "", "n > 1": "",
	} {
		run := mustDecode(t, fmt.Sprintf("where: %q", source)).Start(values)
		run.Apply(rowAt(0, "t=9°C door=open n=error"))
		run.Apply(rowAt(1, "n=1"))
		got := strings.Join(run.Warnings(), "\n")
		if want == "" && got != "" || want != "" && !strings.Contains(got, fmt.Sprintf("needs a number in %q", want)) {
			t.Errorf("%s: got %q", source, got)
		}
	}
}

func TestAStateThatHasNotComeYetIsNoWarning(t *testing.T) {
	for source, want := range map[string]int{"warm_time_in.1 ?? 0": 0, "warm_time_in.1 / 60": 1, "warm_time_in.ON ?? 0": 1, "wram_time_in.1 ?? 0": 1} {
		run := mustDecode(t, fmt.Sprintf("compute: {v: %q}", source)).Start(values)
		if run.Apply(rowAt(0, "warm_time_in.0=60")); len(run.Warnings()) != want {
			t.Errorf("%s: got %q", source, run.Warnings())
		}
	}
}

// Whatever parses gives a finite value or none, and means the same however it is spaced.
func FuzzExpression(f *testing.F) {
	for _, example := range examples {
		f.Add(example[0])
	}
	f.Add("previous(a) + since(v)")
	f.Fuzz(func(t *testing.T, source string) {
		p := parser{scope: &scope{}, local: func() *time.Location { return time.UTC }}
		if p.parse(source); p.fault != nil && (p.fault.at < 0 || p.fault.at > len(source)) {
			t.Fatalf("a fault at %d of %d bytes", p.fault.at, len(source))
		}
		steps, err := decodeText(fmt.Sprintf("compute: {v: %+q}", source), anyFields)
		if err != nil || !utf8.ValidString(source) { // YAML would read \xa0 as a space
			return
		}
		fields, kept := steps.Start(values).Apply(rowAt(0, sample))
		for _, field := range fields {
			if math.IsNaN(field.Number) || math.IsInf(field.Number, 0) || field.Name == "" {
				t.Fatalf("got %v", field)
			}
		}
		spaced := mustDecode(t, fmt.Sprintf("compute: {v: %+q}", strings.TrimSpace(source)))
		if spaced.Meaning() != steps.Meaning() || spell(spaced.Start(values).Apply(rowAt(0, sample))) != spell(fields, kept) {
			t.Fatal("spaces around it have changed it")
		}
	})
}
