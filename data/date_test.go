package data

import (
	"encoding/json/v2"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

// buildDates returns a column named "at" that starts on Monday 2024-01-01.
func buildDates(layout string, rowCount, monthStep, hourStep int) *Column {
	return built("at", rowCount, func(row int) string {
		return time.Date(2024, time.Month(1+row*monthStep), 1, row*hourStep, 0, 0, 0, time.UTC).Format(layout)
	})
}

// inferDates returns the schema of c beside a constant that is kept, and the warnings on c.
func inferDates(t *testing.T, c *Column, order DateOrder, options InferOptions) (*Schema, string) {
	t.Helper()
	options.Numeric = append(options.Numeric, "x")
	schema, warnings, err := Infer(NewTable(c, Numbers("x", make([]float64, c.Len()))).WithDateOrder(order), options)
	if err != nil {
		t.Fatal(err)
	}
	schema.Fields = schema.Fields[:len(schema.Fields)-1]
	return schema, strings.Join(warnings, "\n")
}

func TestInferDateParts(t *testing.T) {
	const daily, yearly = "weekday day_of_month days_since_1970", "weekday day_of_month day_of_year days_since_1970"
	for _, c := range []struct {
		name           string
		column         *Column
		order          DateOrder
		options        InferOptions
		parts, warning string
	}{
		{name: "one day", column: buildDates(time.DateTime, 24, 0, 1), warning: "no part of its dates"},
		{name: "three days", column: buildDates(time.DateTime, 72, 0, 1), parts: "hour days_since_1970"},
		{name: "three weeks", column: buildDates(time.RFC3339, 100, 0, 5), parts: "hour weekday days_since_1970"},
		{name: "100 days", column: buildDates("2 Jan 2006", 100, 0, 24), parts: daily},
		{name: "a year", column: buildDates("1/2/06", 366, 0, 24), parts: yearly},
		{name: "compact", column: buildDates("20060102", 2000, 0, 24), parts: yearly},
		{name: "weekly", column: buildDates(time.DateOnly, 60, 0, 7*24), parts: "day_of_month day_of_year days_since_1970"},
		{name: "months", column: buildDates("2006-01", 24, 1, 0), parts: "month days_since_1970"},
		{name: "ambiguous", column: buildDates("02/01/2006", 24, 1, 0), warning: `such as "01/01/2024"; set FitOptions.DateOrder to "dmy" or "mdy"`},
		{name: "given order", column: buildDates("02/01/2006", 24, 1, 0), order: DayFirst, parts: "month days_since_1970"},
		{name: "ambiguous with times", column: buildDates("02.01.2006 15:04", 280, 0, 1), parts: "hour", warning: "gives only the hour"},
		{name: "two orders", column: text("at", "13/01/2024 01/02/2024 01/13/2024"), warning: `"01/13/2024", in row 3, has day and month in another order`},
		{name: "no such day", column: text("at", "2023-02-28 2023-02-29"), warning: `in row 2, "2023-02-29" is not a date`},
		{name: "time column", column: buildDates(time.DateOnly, 100, 0, 24), options: InferOptions{TimeColumn: "at"}, parts: daily},
		{name: "named parts", column: buildDates(time.DateOnly, 100, 0, 24), parts: "day_of_month month days_since_1970",
			options: InferOptions{Ignore: []string{"at.weekday"}, Categorical: []string{"at.month"}}},
	} {
		schema, warning := inferDates(t, c.column, c.order, c.options)
		parts := strings.ReplaceAll(strings.Join(schema.Names(), " "), "at.", "")
		if parts != c.parts || !strings.Contains(warning, c.warning) || (warning == "") != (c.warning == "") {
			t.Errorf("%s: got %q with the warning %q, expected %q with %q", c.name, parts, warning, c.parts, c.warning)
		}
	}
	_, _, err := Infer(NewTable(text("at", "01/02/2024 01/13/2024")).WithDateOrder(DayFirst), InferOptions{})
	assertError(t, err, `row 2: column "at": "01/13/2024" is not a date in the column's order`)
	_, _, err = Infer(NewTable(text("at", "01/02/2024 01/03/2024")), InferOptions{Numeric: []string{"at"}})
	assertError(t, err, "FitOptions.DateOrder")
}

// readDate returns the raw row for one cell, after checking that a table and a record agree on it.
func readDate(t *testing.T, schema *Schema, cell string) ([]float64, error) {
	t.Helper()
	fromRecord, recordErr := NewRecordReader(schema).Read(map[string]string{"at": cell})
	rows, err := schema.Bind(NewTable(Strings("at", []string{cell})))
	if err != nil {
		assertError(t, recordErr, strings.TrimPrefix(err.Error(), "row 1: "))
		return nil, err
	}
	raw := make([]float64, len(schema.Fields))
	if rows.Raw(raw, 0); recordErr != nil || slices.Compare(raw, fromRecord) != 0 {
		t.Errorf("%q: a table gives %v, and a record %v and %v", cell, raw, fromRecord, recordErr)
	}
	return raw, nil
}

func TestBindDates(t *testing.T) {
	inferred, _ := inferDates(t, buildDates("02/01/2006 15:04", 400, 0, 25), "", InferOptions{})
	var dayFirst *Schema
	if encoded, err := json.Marshal(inferred); err != nil || json.Unmarshal(encoded, &dayFirst) != nil || dayFirst.Validate() != nil {
		t.Fatalf("the schema does not survive JSON: %s, %v", encoded, err)
	}
	tuesday, missing := []float64{23, 1, 5, 65, 19787}, slices.Repeat([]float64{math.NaN()}, 5)
	for cell, expected := range map[string][]float64{
		"05/03/2024 23:30": tuesday, "5/3/24 11:30 PM": tuesday, "2024-03-05T23:30:00-08:00": tuesday, "March 5, 2024 23:00": tuesday,
		"1969-12-31 23:59:59.5": {23, 2, 31, 365, -1}, "": missing, "NaT": missing,
	} {
		if raw, err := readDate(t, dayFirst, cell); err != nil || slices.Compare(raw, expected) != 0 {
			t.Errorf("%q: got %v and %v, expected %v", cell, raw, err, expected)
		}
	}
	iso, _ := inferDates(t, buildDates(time.DateTime, 400, 0, 25), "", InferOptions{})
	for _, c := range []struct {
		schema         *Schema
		cell, expected string
	}{
		{dayFirst, "03/13/2024", `row 1: column "at": "03/13/2024" is not a date in the column's order of day and month, dmy`},
		{dayFirst, "05-03-2024", "not trained on that spelling"},
		{iso, "05/03/2024", "not trained on that spelling"},
		{iso, "45356", "is not a date"},
		{iso, "10:00:00", "is not a date"},
	} {
		_, err := readDate(t, c.schema, c.cell)
		assertError(t, err, c.expected)
	}

	rows, err := dayFirst.Bind(NewTable(text("at", "03/05/2024")).WithDateOrder(MonthFirst))
	if err != nil || rows.Value(0, 3) != 65 {
		t.Fatalf("a declared order does not replace the schema's: %v", err)
	}
	if order := dayFirst.Extend(rows, true).Fields[0].Date.Order; order != MonthFirst {
		t.Errorf("after Extend the order is %q, expected that of the new rows", order)
	}
	moment := time.Date(2024, 3, 5, 23, 30, 0, 0, time.FixedZone("", -8*3600))
	if raw, err := NewRecordReader(iso).Read(struct{ At time.Time }{moment}); err != nil || !slices.Equal(raw, tuesday) {
		t.Errorf("a time.Time gives %v and %v, expected %v", raw, err, tuesday)
	}
	var drift Drift
	if rows, err = iso.Bind(NewTable(text("at", "2030-01-02"))); err != nil {
		t.Fatal(err)
	}
	if drift.Add(rows); len(drift.Examples) != 1 || !strings.Contains(drift.Examples[0].Message, "2030-01-02 is far outside the training range, 2024-01-01 to") {
		t.Errorf("a much later date gives %v", drift.Examples)
	}
	_, err = iso.Index("at")
	assertError(t, err, `"at.hour"`)
}

func TestLaterDatesAreClamped(t *testing.T) {
	for dayCount := 2; dayCount < 70; dayCount++ {
		schema, _ := inferDates(t, buildDates(time.DateOnly, dayCount, 0, 24), "", InferOptions{})
		rows, err := schema.Bind(NewTable(buildDates(time.DateOnly, 3*dayCount, 0, 24)))
		if err != nil {
			t.Fatal(err)
		}
		for rowCount, s := range map[int]*Schema{dayCount: schema, 3 * dayCount: schema.Extend(rows, true)} {
			f := &s.Fields[len(s.Fields)-1]
			if f.Clamp(1e6) != f.Max || f.Clamp(f.Min) != f.Min || f.Max-f.Min != float64(rowCount-1) || s.Validate() != nil {
				t.Fatalf("%d days: %+v", rowCount, f)
			}
		}
	}
}
