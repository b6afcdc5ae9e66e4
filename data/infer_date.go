package data

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mmp/mmp/internal/lazyregexp"
	"github.com/mmp/mmp/internal/timestamp"
)

// datePattern also matches dates that cannot be parsed, such as those with a month in French.
var datePattern = lazyregexp.New(`^(?i:` +
	`\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d\.\d\d\.\d\d|` +
	`\d\d?\.?[- ]\pL{3,9}\.?[- ]\d\d(\d\d)?|\pL{3,9}\.? \d\d?, \d{4}` +
	`)(,?[T ]\d\d?:\d\d.*)?$`)

// hasDates reports whether nearly all cells are dates, judging by the first thousand different ones.
func (p *profile) hasDates() bool {
	if p.words == 0 {
		return p.hasCompactDates()
	}
	var dateCount, monthCount, distinctCount int
	cellCount := p.numbers
	if p.hasStoredTimes {
		cellCount = 0
	}
	for word, n := range p.eachWord {
		if IsMissingDate(word) {
			continue
		}
		// A version number such as 1.2.10 has too few digits for a date with points.
		t, ok := timestamp.Parse(word)
		if cellCount += n; ok && t.HasDay && (t.Separator != '.' || len(word) >= len("05.03.24")) || datePattern.MatchString(word) {
			dateCount += n
		} else if ok && t.HasMonth && !t.HasDay {
			monthCount += n
		}
		if distinctCount++; distinctCount == 1000 {
			break
		}
	}
	// The months of a single year do well as categories.
	return dateCount*10 > cellCount*9 || monthCount == cellCount && distinctCount > 12
}

// hasCompactDates reports whether a column of numbers has only dates like 20240305, and too many for chance.
func (p *profile) hasCompactDates() bool {
	for x := range p.eachNumber {
		if x < 1900_00_00 || x > 2100_00_00 {
			return false
		}
		if _, ok := timestamp.Parse(formatNumber(x)); !ok {
			return false
		}
	}
	return p.countDistinctNumbers(minIDCount) == minIDCount
}

// detectDateFormat returns the one format that fits every date of c. Otherwise the problem says why
// there is none, and the format is zero.
func (c *Column) detectDateFormat() (format DateFormat, reason string) {
	var detector timestamp.OrderDetector
	var example string
	isSeen := make([]bool, c.texts.len())
	for row := range c.rows {
		_, text := c.cells.cell(row)
		if text == noText || isSeen[text] {
			continue
		}
		isSeen[text] = true
		t, ok := timestamp.Parse(c.texts.at(text))
		if !ok || t.Separator == 0 {
			continue
		}
		example = cmp.Or(example, c.texts.at(text))
		if detector.Add(t); c.declared.DateOrder == "" && len(detector.ListOrders()) == 0 {
			return format, fmt.Sprintf("%s, in %s, has day and month in another order than the dates before it; write the dates as 2024-12-31", quote(c.texts.at(text)), c.FormatRows(row))
		}
	}
	switch orders := detector.ListOrders(); {
	case example == "":
		return format, ""
	case c.declared.DateOrder != "":
		return DateFormat{c.declared.DateOrder, detector.Separators}, ""
	case len(orders) > 1:
		var alternatives []string
		for _, order := range orders {
			alternatives = append(alternatives, quote(string(order)))
		}
		return format, fmt.Sprintf("the order of day and month is ambiguous in all its dates, such as %s; set FitOptions.DateOrder to %s", quote(example), strings.Join(alternatives, " or "))
	default:
		return DateFormat{DateOrder(orders[0]), detector.Separators}, ""
	}
}

// inferDateFields returns the fields that are derived from a column of dates, and the rest of a warning
// that starts with its name. A column that cannot be read is left out, unless an option asks for it.
func inferDateFields(t *Table, p *profile, roles columnRoles, o *InferOptions) (fields []Field, warning string, err error) {
	partRoles := roles.dateParts[p.Column]
	isRequired := roles.columns[p.Column] == asNumbers
	for _, r := range partRoles {
		isRequired = isRequired || r != ignored
	}
	format, reason := p.detectDateFormat()
	times, badRow, err := dateReader{format, reason == ""}.readColumn(p.Column)
	switch {
	case err != nil && (isRequired || format.Order != "" && p.declared.DateOrder != ""):
		return nil, "", p.errorf(badRow, "%v", err)
	case err != nil && badRow < 0:
		return nil, fmt.Sprintf("is dropped: %v", err), nil
	case err != nil:
		return nil, fmt.Sprintf("is dropped: in %s, %v", p.FormatRows(badRow), err), nil
	case reason != "" && isRequired:
		return nil, "", p.errorf(-1, "%s", reason)
	}
	derive := func(part DatePart) *profile {
		return newProfile(p.deriveDatePart(times, DateFeature{Column: p.name, Part: part}), p.used)
	}
	parts := selectDateParts(times, derive(DaysSince1970))
	if reason != "" {
		parts = slices.DeleteFunc(parts, func(part DatePart) bool { return part != Hour })
	}
	for _, definition := range datePartDefinitions {
		feature, r := DateFeature{p.name, definition.part, format}, partRoles[definition.part]
		if r == ignored || r == inferred && !slices.Contains(parts, feature.Part) || slices.Contains(t.Names(), feature.formatName()) {
			continue
		}
		if f := fitDateField(derive(feature.Part), feature, r == asCategories, !o.KeepOutliers); f != nil {
			fields = append(fields, *f)
		}
	}
	switch {
	case fields == nil:
		warning = "is dropped: " + cmp.Or(reason, "no part of its dates varies over more than one period")
	case reason != "":
		warning = "gives only the hour: " + reason
	}
	return fields, warning, nil
}

// The fewest different dates from which each period is learned, and the shortest range of dates,
// in days, for the year.
const (
	minDatesForWeek  = 10
	minDatesForMonth = 45
	minDatesForYear  = 8
	minRangeForYear  = 350
)

// selectDateParts returns the parts whose period the rows cover. p is the profile of their DaysSince1970.
func selectDateParts(times *view, p *profile) (parts []DatePart) {
	days := fitNumericField(p.eachNumber, true) // its range excludes sentinels such as 9999-12-31
	var dayOfHour [24]time.Time                 // the first date with each hour
	var first time.Time
	hourRecurs, hasOneDayOfMonth, hasOnlyMonthEnds := false, true, true
	for row := range p.used {
		seconds := times.at(row)
		if day := math.Floor(seconds / secondsPerDay); !(days.Min <= day && day <= days.Max) {
			continue
		}
		moment := convertToTime(seconds)
		date := moment.Truncate(24 * time.Hour)
		first, dayOfHour[moment.Hour()] = cmp.Or(first, date), cmp.Or(dayOfHour[moment.Hour()], date)
		hourRecurs = hourRecurs || !date.Equal(dayOfHour[moment.Hour()])
		hasOneDayOfMonth = hasOneDayOfMonth && date.Day() == first.Day()
		hasOnlyMonthEnds = hasOnlyMonthEnds && date.Add(24*time.Hour).Day() == 1
	}
	dateCount, dayRange := p.countDistinctNumbers(minDatesForMonth), days.Max-days.Min+1
	isMonthly := hasOneDayOfMonth || hasOnlyMonthEnds
	for part, isCovered := range map[DatePart]bool{
		Hour:          hourRecurs,
		Weekday:       !isMonthly && dateCount >= minDatesForWeek,
		DayOfMonth:    !isMonthly && dateCount >= minDatesForMonth,
		Month:         isMonthly && dateCount >= minDatesForYear && dayRange+30 >= minRangeForYear,
		DayOfYear:     !isMonthly && dateCount >= minDatesForYear && dayRange >= minRangeForYear,
		DaysSince1970: true,
	} {
		if isCovered {
			parts = append(parts, part)
		}
	}
	return parts
}

// fitDateField returns the field for a derived column, or nil if the part is constant.
func fitDateField(p *profile, feature DateFeature, isCategorical, clamp bool) *Field {
	labels := feature.Part.findDefinition().labels
	if p.countDistinctNumbers(2) < 2 && len(slices.DeleteFunc(slices.Clone(p.ofText), func(count int) bool { return count == 0 })) < 2 {
		return nil
	}
	var f Field
	if isCategorical || labels != nil {
		categories := p.labels()
		if len(categories) > MaxCategories {
			categories = selectMostFrequent(categories, MaxCategories)
		}
		slices.SortStableFunc(categories, func(a, b label) int { return slices.Index(labels, a.text) - slices.Index(labels, b.text) })
		f = newCategoricalField(categories)
	} else {
		f = fitNumericField(p.eachNumber, clamp && feature.Part == DaysSince1970)
		f.Flag = p.missing > 0
		f.fitIndicatorFrequencies(p.eachNumber)
	}
	if f.Name, f.Date = p.name, feature; clamp {
		f.clampLaterDates()
	}
	return &f
}

// clampLaterDates makes a field of elapsed time read every date after its range as the last one in
// it, so that no model extrapolates a trend.
func (f *Field) clampLaterDates() {
	if f.Date.Part == DaysSince1970 && f.Kind == Numeric {
		f.Radius = math.Ldexp(1, math.Ilogb(max(f.Max-f.Min-1, 1)))
		f.Typical = f.Max - f.Radius
	}
}
