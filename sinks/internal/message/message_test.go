package message

import (
	"testing"
	"time"

	"tidegate/record"
)

func TestKeyAndTime(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	at := record.TimeOf(noon)
	group := record.TagsOf(map[string]string{"room": "loft", "device": "n1"})
	cases := map[string]struct {
		row  record.Row
		key  string
		time time.Time
	}{
		"a result has its start":        {record.Row{Kind: record.ResultRow, Time: at, End: at.Add(time.Minute), Tags: group}, "barn,device=n1,room=loft", noon},
		"its watermark has its key":     {record.Row{Kind: record.WatermarkRow, Time: at, Tags: group}, "barn,device=n1,room=loft", noon},
		"a rejected row has no time":    {record.Row{Kind: record.RejectedRow, Time: record.NoTime, Arrival: at}, "barn", time.Time{}},
		"a time before 1970 is left":    {record.Row{Time: -record.Time(time.Hour)}, "barn", time.Time{}},
		"a key is UTF-8, as Java wants": {record.Row{Time: at, Tags: record.TagsOf(map[string]string{"device": "a\xff"})}, "barn,device=a\ufffd", noon},
	}
	for name, c := range cases {
		c.row.Gateway = "barn"
		got := FromRows([]record.Row{c.row, {ID: "overwrites any shared buffer"}})[0]
		if got.Key != c.key || !got.Time.Equal(c.time) || string(got.Value) != string(c.row.AppendJSON(nil)) {
			t.Errorf("%s: got %q, %v, %s", name, got.Key, got.Time, got.Value)
		}
	}
}
