package data

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mmp/mmp/internal/lazyregexp"
)

// Infer derives a schema from a training table. It leaves out columns that can teach nothing about
// new rows: empty and constant ones, and ids. A column of dates gives a field for each [DatePart]
// that varies and whose period the rows cover. The warnings say what it left out or found odd, a
// sentence each. A word in a column of numbers is an error.
func Infer(t *Table, options InferOptions) (schema *Schema, warnings []string, err error) {
	roles, used, err := options.resolve(t)
	if err != nil {
		return nil, nil, err
	}
	if t.windows != nil {
		return inferSignal(t, &options, used)
	}
	if t.shape != nil {
		return inferArray(t, roles.columns, used, !options.KeepOutliers && t.bytes == nil)
	}
	schema = &Schema{Missing: t.missing, Unnamed: t.FindPositions(options.Target)}
	candidates := 0
	for _, c := range t.columns {
		if roles.columns[c] != ignored && c != roles.timeColumn {
			candidates++
		}
	}
	type result struct {
		fields  []Field
		warning string
		err     error
	}
	results := make([]result, len(t.columns))
	forEachColumn(options.Threads, len(t.columns), t.rows, func(i int) {
		c, result := t.columns[i], &results[i]
		r := roles.columns[c]
		if r == ignored {
			return
		}
		if p := newProfile(c, used); (r == inferred || r == asNumbers && p.words > 0) && p.hasDates() {
			result.fields, result.warning, result.err = inferDateFields(t, p, roles, &options)
		} else if c != roles.timeColumn || r == asNumbers {
			var f *Field
			if categories := roles.orders[c]; categories != nil {
				f, result.warning, result.err = inferOrderedField(p, categories)
			} else {
				f, result.warning, result.err = inferField(p, r, candidates == 1, &options)
			}
			if f != nil {
				f.Source = c.getSourceType()
				result.fields = []Field{*f}
			}
		}
	})
	for i, result := range results {
		if result.err != nil {
			return nil, nil, result.err
		}
		schema.Fields = append(schema.Fields, result.fields...)
		if result.warning != "" {
			warnings = append(warnings, "column "+quote(t.columns[i].name)+" "+result.warning)
		}
	}
	if len(schema.Fields) == 0 {
		return nil, nil, t.Errorf("%s", strings.Join(append([]string{"no column to learn from"}, warnings[:min(len(warnings), 3)]...), "; "))
	}
	if err := distinct(schema.Names()); err != nil {
		return nil, nil, t.Errorf("column %w; rename one", err)
	}
	return schema, warnings, nil
}

func rowsWhere(rows int, skip []bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := range rows {
			if (skip == nil || !skip[row]) && !yield(row) {
				return
			}
		}
	}
}

// inferField returns a column's field, or nil to leave it out, and the rest of a warning that starts
// with its name. The only candidate is not taken for row numbers: it is the x of y = f(x).
func inferField(p *profile, r role, only bool, o *InferOptions) (*Field, string, error) {
	switch {
	case p.numbers+p.words == 0:
		return nil, emptyNote, nil
	case r == inferred && p.declared.IsIndex && !only:
		return nil, "is dropped: it is the row index; add its name to FitOptions.Numeric or FitOptions.Categorical to keep it", nil
	case r == inferred && p.hasTooManyTexts:
		return nil, idWarning, nil
	case r == inferred && p.declared.IsString && p.numbers > p.words:
		return inferNumericStrings(p)
	case r == inferred && o.KeepConstants && !p.isNumeric() && len(p.labels()) == 1:
		f, _, err := inferCategories(p, asCategories)
		return f, keptConstantWarning, err
	case r == asCategories, r == inferred && !p.isNumeric():
		return inferCategories(p, r)
	}
	if _, err := p.Column.numbers(fmt.Sprintf("add %s to FitOptions.Categorical if it is a label", quote(p.name))); err != nil {
		return nil, "", err
	}
	f := fitNumericField(p.eachNumber, !o.KeepOutliers)
	f.Name, f.Flag = p.name, p.missing > 0
	f.fitIndicatorFrequencies(p.eachNumber)
	switch {
	case r == asNumbers:
	case f.Min == f.Max && !f.Flag && o.KeepConstants:
		return &f, keptConstantWarning, nil
	case f.Min == f.Max && !f.Flag:
		return nil, constantWarning, nil
	case !only && p.isIdentifier():
		return nil, "is dropped: it is a row number; add its name to FitOptions.Numeric to keep it", nil
	}
	return &f, describeOutliers(&f, p.Column, p.eachNumber, func(row int) bool { return f.isOutlier(p.values.at(row)) }, p.used), nil
}

func (f *Field) isOutlier(x float64) bool { return math.Abs(x-f.Typical) > f.Radius }

// describeOutliers returns the rest of a warning on the rows that f clamps, or "" if there are none.
func describeOutliers(f *Field, c *Column, numbers iter.Seq[float64], isClamped func(row int) bool, used iter.Seq[int]) string {
	if f.Radius == 0 {
		return ""
	}
	var rows []int
	for row := range used {
		if isClamped(row) {
			rows = append(rows, row)
		}
	}
	if rows == nil {
		return ""
	}
	// Min and Max can be the limits of clamping, far beyond the nearest value.
	lower, upper := f.Typical, f.Typical
	for x := range numbers {
		if f.Min <= x && x <= f.Max {
			lower, upper = min(lower, x), max(upper, x)
		}
	}
	return fmt.Sprintf("has outliers far outside %s in %s, so it is clamped to the range %s; if one marks a missing value, pass it to Table.WithMissing, or set FitOptions.KeepOutliers if they are real",
		formatRange(lower, upper), c.FormatRows(rows...), formatRange(f.Typical-f.Radius, f.Typical+f.Radius))
}

const (
	emptyNote           = "is dropped: it is empty"
	constantWarning     = "is dropped: it is constant"
	keptConstantWarning = "is constant, so any other value is an anomaly; add its name to FitOptions.Ignore if it may change"
	idWarning           = "is dropped: nearly all its values are unique, as ids are"
	minIDCount          = 10 // in fewer rows, different values prove nothing
)

var (
	indexName = lazyregexp.New(`^(Unnamed: \d+|__index_level_\d+__|(?i:index|idx|row|row_?names?))?$`)
	idName    = lazyregexp.New(`(?i:(^|[^\pL])id$|^id[^\pL])|\p{Ll}I[dD]$`)
)

// isIdentifier reports whether a column of numbers is named like an index or an id, and has a
// different integer in every row.
func (p *profile) isIdentifier() bool {
	if !p.isInteger || p.missing > 0 || !indexName.MatchString(p.name) && !(idName.MatchString(p.name) && p.numbers >= minIDCount) {
		return false
	}
	sample := min(p.numbers, medianSample)
	seen := make(map[string]bool, sample)
	for row := range p.used {
		if seen[p.Text(row)] {
			return false
		}
		if seen[p.Text(row)] = true; len(seen) == sample {
			break
		}
	}
	return true
}

var measurement = lazyregexp.New(`^[-+]?\d[\d.,]* ?(°?\pL{0,8}(/\pL{1,3})?[²³]?)$`)

// findNumberWithUnit reports whether the labels are many, and nearly all of them numbers with one unit.
// A few, such as 36 months and 60 months, do well as categories.
func findNumberWithUnit(labels []string) (example string, ok bool) {
	const minLabelCount = 13
	units := map[string]int{}
	for _, label := range labels {
		if parts := measurement.FindStringSubmatch(label); parts != nil && parts[1] != "" {
			if units[parts[1]]++; units[parts[1]] >= max(minLabelCount, len(labels)*9/10) {
				return label, true
			}
		}
	}
	return "", false
}

func inferCategories(p *profile, r role) (*Field, string, error) {
	if p.hasTooManyTexts {
		return nil, "", p.newTooManyTextsError()
	}
	labels, filled := p.labels(), p.numbers+p.words
	if r == inferred {
		if example, ok := findNumberWithUnit(texts(labels)); ok {
			return nil, "", p.errorf(-1, "it contains numbers with a unit, such as %s; remove the unit, or add %s to FitOptions.Categorical if they are labels", quote(example), quote(p.name))
		}
	}
	switch {
	case r == inferred && len(labels) == 1:
		return nil, constantWarning, nil
	case r == inferred && filled >= minIDCount && len(labels)*10 > filled*9+10*min(p.missing, 1):
		return nil, idWarning, nil
	}
	warning := ""
	if all := len(labels); all > MaxCategories {
		labels = selectMostFrequent(labels, MaxCategories)
		warning = fmt.Sprintf("has %d categories: the %d most frequent are one-hot encoded, and the rest are treated as unknown", all, MaxCategories)
	} else if r == inferred && p.numbers > p.words {
		for word := range p.eachWord {
			warning = fmt.Sprintf("is read as categories: it has non-numeric values such as %s among its numbers", quote(word))
			break
		}
	} else if a, b, ok := findSimilarLabels(labels); ok {
		warning = fmt.Sprintf("has both %s and %s, which are separate categories", quote(a), quote(b))
	}
	f := newCategoricalField(labels)
	f.Name = p.name
	return &f, warning, nil
}

func newCategoricalField(labels []label) Field {
	counts := make([]float64, len(labels))
	for i, l := range labels {
		counts[i] = float64(l.cells)
	}
	f := Field{Kind: Categorical, Categories: texts(labels), Frequencies: computeFrequencies(counts)}
	f.Typical = float64(slices.Index(labels, selectMostFrequent(labels, 1)[0]))
	if missing := slices.Index(f.Categories, ""); missing >= 0 {
		f.Typical = float64(missing)
	}
	return f
}

// selectMostFrequent returns the n labels with the most cells, in their order. The first wins a tie.
func selectMostFrequent(labels []label, n int) []label {
	order := make([]int, len(labels))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(labels[j].cells-labels[i].cells, i-j) })
	kept := make([]label, 0, n)
	for _, i := range slices.Sorted(slices.Values(order[:n])) {
		kept = append(kept, labels[i])
	}
	return kept
}

// findSimilarLabels finds two labels that differ only in case, in width or by a final period or control
// character, as slips of typing do.
func findSimilarLabels(labels []label) (a, b string, found bool) {
	seen := map[string]string{}
	for _, l := range labels {
		key := strings.ToLower(norm.NFKC.String(l.text))
		key = strings.TrimRightFunc(key, func(r rune) bool { return r == '.' || unicode.IsControl(r) })
		if other, ok := seen[key]; ok {
			return other, l.text, true
		}
		seen[key] = l.text
	}
	return "", "", false
}
