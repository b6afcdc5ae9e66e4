package timestamp

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func formatSeconds(seconds float64) string {
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC().Format("2006-01-02 15:04:05.999")
}

func TestParseSpellings(t *testing.T) {
	for expected, texts := range map[string][]string{
		"2024-03-05 00:00:00": {
			"2024-03-05", "2024/3/5", "2024.03.05", "20240305", "2024-Mar-05", "05/03/2024", "5/3/24", "05.03.2024", "5-3-2024",
			"5 Mar 2024", "05-Mar-24", "05MAR2024", "5th March 2024", "5. March 2024", "March 5, 2024", "Mar. 5th 2024", "Tuesday, March 5, 2024",
			"2024-03-04T24:00", "5/3/2024 12:00 AM", " 2024-03-05 ",
		},
		"2024-03-05 14:07:00": {
			"2024-03-05T14:07", "2024-03-05 14:07:00", "2024-03-05T14:07:00Z", "2024-03-05 14:07:00+01", "2024-03-05T14:07-0530",
			"20240305T140700Z", "2024-03-05 14:07:00 UTC", "2024-03-05 14:07:00 +0100 CET", "2024-03-05T14:07:00+01:00[Europe/Paris]",
			"5/3/24 2:07 PM", "5/3/2024, 2:07:00\u202fp.m.", "Mar  5 2024  2:07PM", "March 5, 2024 at 2:07 pm", "05MAR24:14:07:00",
			"Tue, 05 Mar 2024 14:07:00 GMT", "Tue Mar 05 2024 14:07:00 GMT+0100 (Central European Standard Time)", "05/Mar/2024:14:07:00 -0800",
		},
		"2024-03-05 14:07:09.25": {
			"2024-03-05 14:07:09.25", "2024-03-05T14:07:09,250+02:00", "2024-03-05 14:07:09.2500000000 +01:00",
			"05-MAR-24 02.07.09.250000 PM", "2024-03-05-14.07.09.250000", "Mar  5 2024  2:07:09:250PM",
		},
		"2024-03-05 12:00:00":   {"5 Mar 2024 12 PM", "2024-03-05T12"},
		"2024-09-01 00:00:00":   {"2024-09", "1 Sept 2024"},
		"2016-12-31 23:59:59":   {"2016-12-31T23:59:60Z"},
		"1940-01-01 00:00:00":   {"1/1/40"},
		"2039-01-01 00:00:00":   {"1/1/39"},
		"1970-01-01 09:30:00.5": {"9:30:00.5"},
	} {
		for _, text := range texts {
			parsed, ok := Parse(text)
			if seconds, exists := parsed.Resolve(DMY); !ok || !exists || formatSeconds(seconds) != expected {
				t.Errorf("%q is %s (parsed %v, exists %v), expected %s", text, formatSeconds(seconds), ok, exists, expected)
			}
		}
	}
}

func TestParseRejectsOtherTexts(t *testing.T) {
	for _, text := range []string{
		"", "5", "2024", "202403", "2024035", "12.5", "1/2", "12:30", "1.2.3", "10.0.0.1", "555-12-1234", "March", "Mar 2024", "Mayor 5 2024", "5 Marc 2024",
		"2023-02-29", "2024-13-01", "2024-00-10", "0000-00-00", "32/13/2024", "05/03-2024", "05/03/202", "2024-03-0512", "2024-03-05 x",
		"2024-03-05 24:01", "2024-03-05 10:60", "2024-03-05 13:00 PM", "2024-03-05 10:", "2024-03-05 10:00+25", "2024-03-05 10:00 (",
	} {
		if _, ok := Parse(text); ok {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestParseInvertsFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(t, "quarterHours"))
		moment := time.Unix(rapid.Int64Range(-9e8, 2e9).Draw(t, "seconds"), 0).In(zone)
		for layout, order := range map[string]Order{
			time.RFC3339: "", time.RFC1123Z: "", "20060102T150405-0700": "", "January 2, 2006 3:04:05 PM -07:00": "",
			"2/1/06 15:04:05 -0700": DMY, "01-02-2006 03:04:05pm -0700": MDY, "06.01.02 15:04:05Z07:00": YMD,
		} {
			parsed, ok := Parse(moment.Format(layout))
			unix, _ := parsed.ResolveUnix(order)
			wallClock, _ := parsed.Resolve(order)
			if !ok || int64(unix) != moment.Unix() || formatSeconds(wallClock) != moment.Format(time.DateTime) {
				t.Fatalf("%q is %s, at Unix time %v", moment.Format(layout), formatSeconds(wallClock), unix)
			}
		}
	})
}

func TestListOrders(t *testing.T) {
	for texts, expected := range map[string][]Order{
		"05/03/2024 12/01/2024":      {DMY, MDY},
		"05/03/2024 13/01/2024":      {DMY},
		"3/5/24 3/13/24 2024-01-20":  {MDY},
		"13/01/2024 01/13/2024":      nil,
		"24/03/05 24/03/06 24/03/20": {DMY, YMD},
		"24/03/24 25/03/24":          {DMY},
		"13/01/01 23/12/01":          {DMY, YMD},
		"99/03/05":                   {YMD},
	} {
		var detector OrderDetector
		for text := range strings.FieldsSeq(texts) {
			parsed, _ := Parse(text)
			detector.Add(parsed)
		}
		if orders := detector.ListOrders(); !slices.Equal(orders, expected) {
			t.Errorf("%s: got %v, expected %v", texts, orders, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"2024-03-05T14:07:09.25+01:00[x]", "5/3/24 2:07 PM", "Tue, 5th March 2024", "Mar 5, 2024", "20240305", "9:30:00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, ok := Parse(text)
		if !ok {
			return
		}
		var detector OrderDetector
		detector.Add(parsed)
		orders := detector.ListOrders()
		if orders == nil {
			t.Fatal("the date exists in no order")
		}
		for _, order := range orders {
			seconds, exists := parsed.Resolve(order)
			moment := time.Unix(int64(math.Floor(seconds)), 0).UTC()
			reparsed, _ := Parse(moment.Format(time.DateTime))
			if again, _ := reparsed.Resolve(""); !exists || again != math.Floor(seconds) && moment.Year() < 10000 {
				t.Fatalf("in the order %s, %v seconds become %v", order, seconds, again)
			}
		}
	})
}
