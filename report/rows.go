package report

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
)

// getTarget returns a row's value in one target column, or NaN if it is missing.
func (p *page) getTarget(row, output int) float64 {
	if p.targets == nil {
		return math.NaN()
	}
	return p.targets[row*len(p.Outputs)+output]
}

// readWeights reads the column p.Weight. It divides by a power of two near the largest weight, so that weighted sums do not overflow.
func (p *page) readWeights() (err error) {
	if p.weights, err = p.table.ReadWeights(p.Weight); err != nil {
		return err
	}
	_, exponent := math.Frexp(slices.Max(p.weights))
	p.weightUnit = math.Ldexp(0.5, exponent)
	for row := range p.weights {
		p.weights[row] /= p.weightUnit
	}
	return nil
}

func (p *page) getWeight(row int) float64 {
	if p.weights == nil {
		return 1
	}
	return p.weights[row]
}

// normalizeWeights returns the weights of rows, divided by their sum.
func (p *page) normalizeWeights(rows []int) []float64 {
	weights := make([]float64, len(rows))
	for i, row := range rows {
		weights[i] = p.getWeight(row)
	}
	total := floats.Sum(weights)
	for i := range weights {
		weights[i] /= total
	}
	return weights
}

// sampleIndexes returns up to count ascending indexes below total, one from each of count equal
// ranges. They are random within their ranges, since a fixed stride can match a period of the rows.
func sampleIndexes(count, total int) []int {
	indexes, random := make([]int, min(count, total)), rand.New(rand.NewPCG(1, 1))
	for i := range indexes {
		first, end := i*total/len(indexes), (i+1)*total/len(indexes)
		indexes[i] = first + random.IntN(end-first)
	}
	return indexes
}

// sampleRows returns up to count rows of positive weight, spread over the table.
func (p *page) sampleRows(count int) []int {
	if p.weights == nil {
		return sampleIndexes(count, p.RowCount)
	}
	return p.sampleMatchingRows(count, func(int) bool { return true })
}

// sampleMatchingRows is sampleRows among the rows for which isMatch is true.
func (p *page) sampleMatchingRows(count int, isMatch func(row int) bool) []int {
	var matches []int
	for row := range p.RowCount {
		if p.getWeight(row) > 0 && isMatch(row) {
			matches = append(matches, row)
		}
	}
	rows := sampleIndexes(count, len(matches))
	for i, index := range rows {
		rows[i] = matches[index]
	}
	return rows
}

// FormatRowCount returns a phrase such as "1 row" or "2,000 windows".
func (p *page) FormatRowCount(count int) string { return formatQuantity(count, p.RowNoun) }

// DescribeSample returns a phrase for a sample of rowCount rows.
func (p *page) DescribeSample(rowCount int) string {
	switch {
	case p.RowCount == 1:
		return p.FormatRowCount(1)
	case rowCount == p.RowCount:
		return "all " + p.FormatRowCount(rowCount)
	}
	return "a sample of " + formatCount(rowCount) + " of the " + p.FormatRowCount(p.RowCount)
}

func (p *page) readRawRow(row int) []float64 {
	raw := make([]float64, len(p.Model.Schema.Fields))
	p.rows.Raw(raw, row)
	return raw
}

// selectRows returns a table of the model's columns in the given rows.
func (p *page) selectRows(rows []int) *data.Table {
	var columns []*data.Column
	isAdded := map[string]bool{}
	for i, f := range p.Model.Schema.Fields {
		if isAdded[f.ColumnName()] {
			continue
		}
		isAdded[f.ColumnName()] = true
		values, texts := make([]float64, len(rows)), make([]string, len(rows))
		for r, row := range rows {
			switch values[r] = p.rows.Value(row, i); {
			case !f.Date.IsZero():
				texts[r] = p.rows.FormatDate(row, i)
			case f.Kind != data.Categorical || math.IsNaN(values[r]):
			case values[r] == data.Unknown:
				texts[r] = "?" + strings.Join(f.Categories, "?") + "?" // none of them
			default:
				texts[r] = f.Categories[int(values[r])]
			}
		}
		if f.Kind == data.Categorical || !f.Date.IsZero() {
			columns = append(columns, data.Strings(f.ColumnName(), texts))
		} else {
			columns = append(columns, data.Numbers(f.Name, values))
		}
	}
	return data.NewTable(columns...)
}
