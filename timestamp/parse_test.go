package timestamp_test

import (
	"strings"
	"testing"
	"time"

	"tidegate/record"
)

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		keys, want string
		stamps     []string
	}{
		{"", "2026-01-02T15:04:05Z", []string{
			"1767366245", "1767366245000", "1767366245000000", "1767366245000000000", " 1767366245.0\t",
			"1.767366245e9", "1.767366245E+12", "17673662450e-1", "+1767366245",
			"2026-01-02T15:04:05Z", "2026-01-02t15:04:05z", "2026-01-02 15:04:05", "2026-01-02_15:04:05",
			"2026-01-02T16:04:05+01:00", "2026-01-02T16:04:05+0100", "2026-01-02 16:04:05+01", "2026-01-02T09:34:05-05:30",
			"2026-01-02 20:34:05 GMT+530", "2026-01-02 15:04:05 UTC", "2026-01-02 16:04:05 +0100 CET",
			"2026-01-02T16:04:05+01:00[Europe/Berlin]", "2026/1/2 15:4:5", "2026.01.02 15:04:05", "2026:01:02 15:04:05",
			"2026-Jan-02 15:04:05", "20260102T150405Z", "20260102_150405", "20260102150405", "2026-01-02 3:04:05 pm",
			"Fri, 02 Jan 2026 15:04:05 GMT", "02-JAN-2026 15:04:05", "2. January 2026 15:04:05", "02/Jan/2026:16:04:05 +0100",
			"January 2, 2026, 3:04:05\u202fPM", "Fri Jan  2 15:04:05 2026", "Fri Jan  2 15:04:05 UTC 2026",
			"Fri Jan 02 2026 16:04:05 GMT+0100 (Central European Standard Time)", "2026-01-02T15:04:05.000Z",
		}},
		{"", "2026-01-02T15:04:05.123456789Z", []string{
			"1767366245.123456789", "1767366245,123456789", "1767366245123.456789", "1767366245123456.789", "1767366245123456789",
			"1767366245.1234567899", "2026-01-02T15:04:05.123456789Z", "2026-01-02 15:04:05,123456789123",
		}},
		{"", "2026-01-02T00:00:00Z", []string{
			"2026-01-02", "2 Jan 2026", "2026-01-02 00:00", "2026-01-02 12:00 AM", "2026-01-01T24:00:00", "2026-01-01T23:59:60Z",
		}},
		{"", "2024-02-29T12:30:00Z", []string{"2024-02-29 12:30 PM"}},
		{"", "2026-09-01T00:00:00Z", []string{"1 Sept 2026", "Sep 1 2026", "September 1, 2026"}},
		{"format: unix", "1970-01-01T00:00:01.5Z", []string{"1.5"}},
		{"format: unix_ms", "1970-01-01T00:00:01.5Z", []string{"1500"}},
		{"format: unix_us", "1970-01-01T00:00:01.5Z", []string{"1500000"}},
		{"format: unix_ns", "1970-01-01T00:00:01.5Z", []string{"1500000000"}},
		{"zone: Europe/Berlin", "2026-07-01T10:00:00Z", []string{"2026-07-01 12:00", "2026-07-01 12:00 CEST", "2026-07-01T10:00Z", "1782900000"}},
		{"zone: Europe/Berlin", "2026-03-29T01:30:00Z", []string{"2026-03-29 02:30", "2026-03-29 03:30"}}, // the missing hour
		{"zone: Europe/Berlin", "2025-10-26T01:30:00Z", []string{"2025-10-26 02:30 CET"}},
		{"zone: Asia/Kathmandu", "2026-01-01T06:15:00Z", []string{"2026-01-01 12:00"}},
		{"format: '%d.%m.%Y %H:%M'", "2026-02-01T03:04:00Z", []string{"01.02.2026 03:04", "1.2.2026  3:04"}},
		{"format: '%D %r'", "2026-01-02T15:04:05Z", []string{"01/02/26 03:04:05 PM"}},
		{"format: '%-m/%-d/%Y %I:%M%p'", "2026-01-02T00:04:00Z", []string{"1/2/2026 12:04am"}},
		{"format: '%y%m%d%H%M%S'", "2026-01-02T15:04:05Z", []string{"260102150405"}},
		{"format: '%y-%j'", "1999-02-01T00:00:00Z", []string{"99-032"}},
		{"format: '%FT%T.%f%:z'", "2026-01-02T15:04:05.25Z", []string{"2026-01-02T16:04:05.25+01:00", "2026-01-02T15:04:05.250000Z"}},
		{"format: '%F %T'", "2026-01-02T15:04:05.25Z", []string{"2026-01-02 15:04:05.25"}},
		{"format: '%A %e %B %Y %R %Z'", "2026-01-02T15:04:00Z", []string{"Friday  2 January 2026 15:04 GMT"}},
		{"format: '%Y年%m月%d日 100%%'", "2026-01-02T00:00:00Z", []string{"2026年1月2日 100%"}},
	} {
		settings := newDevice(t, c.keys).settings
		for _, stamp := range c.stamps {
			if got, err := settings.Parse([]byte(stamp), noon); err != nil || got != instant(c.want) {
				t.Errorf("{%s} %q: got %v, %v; want %s", c.keys, stamp, got, err, c.want)
			}
		}
	}
}

func TestUnreadableStampsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		keys, want string
		stamps     []string
	}{
		{"", `field "ts" is missing`, []string{"", "  "}},
		{"", "stands for no time", []string{"0", "-1", "0.0", "-1.0"}},
		{"", "could be swapped; give a layout in time.format, such as '%d/%m/%Y %H:%M'", []string{"01/02/2026 12:00", "25/12/2026 12:00"}},
		{"", "such as '%m-%d-%y'", []string{"12-25-26"}},
		{"", "no such date", []string{"2026-02-29", "2026-13-01", "2026-00-10", "2026-01-01 24:01", "2026-01-01 12:60", "2026-01-01 13:00 PM", "2026-12-32"}},
		{"", "out of range", []string{"9999-01-01", "0001-01-01T00:00:00Z", "99999999999", "1e999", "9223372036854775808"}},
		{"", "set time.zone", []string{"2026-01-01 12:00 CST"}},
		{"zone: Europe/Berlin", "set time.zone", []string{"2026-01-01 12:00 CEST"}},
		{"", "give a strftime layout", []string{
			"soon", "12:00:00", "Jan 2 15:04:05", "2026-01", "2026-01/02", "2026-01-0215:04", "2026-01-02T", "2026-01-02T15:04:05+25:00",
			"2026-01-02T15:04:05Z!", "0x10", ".", "1e", "2 Jan 26", strings.Repeat("1", 200),
		}},
		{"format: unix", "does not fit the format 'unix'", []string{"2026-01-01"}},
		{"format: '%d.%m.%Y'", "does not fit the format '%d.%m.%Y'", []string{"1.2.26", "1.2.2026 12:00", "1767366245"}},
	} {
		settings := newDevice(t, c.keys).settings
		for _, stamp := range c.stamps {
			if got, err := settings.Parse([]byte(stamp), noon); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("{%s} %q: got %v, %v; want an error with %q", c.keys, stamp, got, err, c.want)
			}
		}
	}
}

// Each zone's clocks are followed through a year, live and as a backlog.
func TestLocalTimesSurviveClockChanges(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "America/St_Johns"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		live, backlog := newDevice(t, "zone: "+name), newDevice(t, "zone: "+name)
		backlog.fromFile = true
		for want := instant("2018-01-01T00:00:00Z"); want < instant("2019-01-01T00:00:00Z"); want = want.Add(25 * time.Minute) {
			stamp := want.UTC().In(zone).Format(time.DateTime)
			if got, _ := live.settings.Parse([]byte(stamp), want.Add(time.Minute)); got != want {
				t.Fatalf("%s, live: %s is %v, want %v", name, stamp, got, want)
			}
			if got := backlog.send(0, stamp)[0].Time; got != want {
				t.Fatalf("%s, backlog: %s is %v, want %v", name, stamp, got, want)
			}
		}
	}
}

func TestArrivalOutranksOrderInTheRepeatedHour(t *testing.T) {
	d := newDevice(t, "zone: Europe/Berlin")
	first := instant("2025-10-26T00:30:00Z").Sub(noon)
	d.expect(first, "2025-10-26 02:30:00", record.FromDevice, first)
	d.expect(first, "2025-10-26 02:29:50", record.FromDevice, first-10*time.Second)
	d.expect(first+70*time.Minute, "2025-10-26 02:40:00", record.FromDevice, first+70*time.Minute)
}
