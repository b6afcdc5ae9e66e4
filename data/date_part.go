package data

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// A DatePart is a value that is derived from the wall-clock time of a date.
type DatePart string

// The parts of a date. [DatePart.Describe] defines them.
const (
	Hour          DatePart = "hour"
	Weekday       DatePart = "weekday"
	DayOfMonth    DatePart = "day_of_month"
	Month         DatePart = "month"
	DayOfYear     DatePart = "day_of_year"
	DaysSince1970 DatePart = "days_since_1970"
)

const secondsPerDay = 24 * 3600

type datePartDefinition struct {
	part        DatePart
	description string
	compute     func(t time.Time) int
	labels      []string // nil for a number; otherwise compute returns an index into them
}

var datePartDefinitions = []datePartDefinition{
	{Hour, "the hour, from 0 to 23", time.Time.Hour, nil},
	{Weekday, "the day of the week", func(t time.Time) int { return (int(t.Weekday()) + 6) % 7 },
		[]string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}},
	{DayOfMonth, "the day of the month, from 1 to 31", time.Time.Day, nil},
	{Month, "the month, from 1 to 12", func(t time.Time) int { return int(t.Month()) }, nil},
	{DayOfYear, "the day of the year, from 1 on 1 January to 366", time.Time.YearDay, nil},
	{DaysSince1970, "the number of whole days since 1970-01-01", func(t time.Time) int { return int(t.Truncate(24*time.Hour).Unix() / secondsPerDay) }, nil},
}

// findDefinition returns nil if p is not one of the parts.
func (p DatePart) findDefinition() *datePartDefinition {
	if i := slices.IndexFunc(datePartDefinitions, func(d datePartDefinition) bool { return d.part == p }); i >= 0 {
		return &datePartDefinitions[i]
	}
	return nil
}

// Describe returns the part's definition, such as "the hour, from 0 to 23", or "" for an unknown part.
func (p DatePart) Describe() string {
	if d := p.findDefinition(); d != nil {
		return d.description
	}
	return ""
}

// computeCell returns the part of a wall-clock time, which is NaN if missing, as a [store] does.
func (d *datePartDefinition) computeCell(seconds float64) (x float64, text int) {
	if math.IsNaN(seconds) {
		return seconds, noText
	}
	value := d.compute(convertToTime(seconds))
	if d.labels != nil {
		return 0, value
	}
	return float64(value), noText
}

// A DateFeature says how a [Field] is derived from a column of dates. The zero value stands for a
// field that reads its own column.
type DateFeature struct {
	Column string   `json:"column"`
	Part   DatePart `json:"part"`
	DateFormat
}

// IsZero reports whether d is the zero value.
func (d DateFeature) IsZero() bool { return d.Part == "" }

func (d DateFeature) formatName() string { return d.Column + "." + string(d.Part) }

func (d DateFeature) validate() error {
	switch {
	case d == DateFeature{}:
		return nil
	case d.Part.findDefinition() == nil:
		return fmt.Errorf("%s is not a part of a date", quote(string(d.Part)))
	case (d.Order == "") != (d.Separators == ""):
		return errors.New("a date must have both an order and separators, or neither")
	}
	return d.Order.Validate()
}

// ColumnName returns the name of the table's column that the field is read from.
func (f *Field) ColumnName() string {
	if f.Date.IsZero() {
		return f.Name
	}
	return f.Date.Column
}

// ListDateFields returns the names of the fields that are derived from the column that name matches.
func (s *Schema) ListDateFields(name string) (names []string) {
	for i := range s.Fields {
		if f := &s.Fields[i]; !f.Date.IsZero() && matchesName(f.Date.Column, name) {
			names = append(names, f.Name)
		}
	}
	return names
}

func matchesName(name, query string) bool {
	_, err := match([]string{name}, nil, query)
	return err == nil
}

// listColumns returns the names of the columns that the schema reads, and each field's index among them.
func (s *Schema) listColumns() (names []string, indexes []int) {
	dateIndexes := map[string]int{}
	for i := range s.Fields {
		f := &s.Fields[i]
		index, isListed := dateIndexes[f.ColumnName()]
		if !isListed {
			index, names = len(names), append(names, f.ColumnName())
		}
		if indexes = append(indexes, index); !f.Date.IsZero() {
			dateIndexes[f.Date.Column] = index
		}
	}
	return names, indexes
}

// datePartCells is the store of a derived column.
type datePartCells struct {
	times      *view
	definition *datePartDefinition
}

func (c datePartCells) cell(row int) (float64, int) { return c.definition.computeCell(c.times.at(row)) }

// deriveDatePart returns the column of one part of the wall-clock times of c. The markers of c apply
// to it too, since raw rows and exported code apply them to every field.
func (c *Column) deriveDatePart(times *view, feature DateFeature) *Column {
	definition := feature.Part.findDefinition()
	derived := &Column{name: feature.formatName(), rows: c.rows, cells: datePartCells{times, definition}, texts: textList{strings: definition.labels}, origin: c.origin, first: c.first}
	return derived.maskMarkers(c.markers)
}

// bindDates parses each source column of dates once, and gives each derived field the column of its part.
func (r *Rows) bindDates(readers map[string]dateReader) error {
	r.times = map[string]*view{}
	for i, c := range r.sources {
		feature := r.fields[i].Date
		if feature.IsZero() {
			continue
		}
		if r.times[feature.Column] == nil {
			times, badRow, err := readers[feature.Column].readColumn(c)
			if err != nil {
				return c.errorf(badRow, "%v", err)
			}
			r.times[feature.Column] = times
		}
		r.columns[i] = c.deriveDatePart(r.times[feature.Column], feature)
	}
	return nil
}

// FormatDate returns the wall-clock time that a derived field is a part of, as in 2024-12-31 23:59:59,
// or "" if it is missing. It panics for any other field.
func (r *Rows) FormatDate(row, field int) string {
	if seconds := r.times[r.fields[field].Date.Column].at(row); !math.IsNaN(seconds) {
		return convertToTime(seconds).Format(time.DateTime)
	}
	return ""
}

func convertToTime(seconds float64) time.Time { return time.Unix(int64(math.Floor(seconds)), 0).UTC() }

// newDateReaders returns the reader of each column of dates, by name.
func (s *Schema) newDateReaders() map[string]dateReader {
	readers := map[string]dateReader{}
	for i := range s.Fields {
		if d := s.Fields[i].Date; !d.IsZero() {
			readers[d.Column] = dateReader{d.DateFormat, readers[d.Column].needsDay || d.Part != Hour}
		}
	}
	return readers
}
