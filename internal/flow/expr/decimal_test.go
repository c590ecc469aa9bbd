package expr

import "testing"

func TestAReadingAtItsLimitIsNotOverIt(t *testing.T) {
	steps := mustDecode(t, "compute: {temp: t - 0.3, warm: temp > limit, mm: tips * 0.3, sum: 0.1 + 0.2, ratio: 0.3 / 0.1,\n"+
		" none: 0.3 % 0.1, part: t % 1, back: -t % 1, huge: 1e17 % 3, square: 1.1 ^ 2}\ndrop: [t, tips]")
	fields, _ := steps.Start(values).Apply(rowAt(0, "t=8.3 tips=62"))
	want := map[string]float64{"temp": 8, "warm": 0, "mm": 18.6, "sum": 0.3, "ratio": 3, "none": 0, "part": 0.3, "back": 0.7, "huge": 1, "square": 1.21}
	if len(fields) != len(want) {
		t.Fatalf("got %v", fields)
	}
	for _, f := range fields {
		if f.Number != want[f.Name] {
			t.Errorf("%s is %v, want %v", f.Name, f.Number, want[f.Name])
		}
	}
}

func TestACurveGivesWhatItGivesOnPaper(t *testing.T) {
	run := mustDecode(t, `{compute: {percent: "curve(mA, [[4, 0], [20, 100]])"}, drop: [mA]}`).Start(values)
	for mA, want := range map[string]float64{"5.6": 10, "4.8": 5, "7.2": 20, "18.4": 90, "4.1": 0.625} {
		if fields, _ := run.Apply(rowAt(0, "mA="+mA)); len(fields) != 1 || fields[0].Number != want {
			t.Errorf("%s mA gives %v, want %v", mA, fields, want)
		}
	}
}
