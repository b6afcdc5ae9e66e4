package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/internal/metrics"
)

// Limits that keep the tables legible.
const (
	maxMatrixClassCount = 50 // in a confusion matrix
	maxNamedClassCount  = 12 // in a matrix whose rows have the names of classes
	maxHeaderClassCount = 3  // in a matrix whose columns have them too
	maxErrorCount       = 10
)

// A classSection has the confusion matrix and the metrics of each class.
type classSection struct {
	Classes []classRow
	Errors  []confusionError // the most frequent ones, if the matrix is too large to scan

	HasMatrix, HasRowNames  bool
	CellLength, LabelLength int // in characters, of the longest cell and of the longest column header
}

type classRow struct {
	Name   string
	Number string // stands for Name in the matrix, or is empty if Name does
	Cells  []confusionCell

	RowCount                                 int
	Precision, Recall, AUC, AveragePrecision float64
}

// Label returns the header of the class's column.
func (r classRow) Label() string { return cmp.Or(r.Number, r.Name) }

type confusionCell struct {
	Text      string  // empty for 0
	Shade     float64 // from 0 to 1
	IsCorrect bool
}

type confusionError struct {
	Actual, Predicted, Text string
	weight                  float64
}

// countConfusion returns the numbers and the weights of the rows of each actual and predicted class.
func (p *page) countConfusion(decisions *metrics.Decisions) (rowCounts []int, weights [][]float64) {
	e := p.Evaluation
	if d := e.Detection; d != nil {
		correct, actual := slices.Clone(decisions.Correct), slices.Clone(decisions.Actual)
		floats.Scale(p.weightUnit, correct)
		floats.Scale(p.weightUnit, actual)
		return []int{d.NormalRows, d.AnomalousRows}, [][]float64{{correct[0], actual[0] - correct[0]}, {actual[1] - correct[1], correct[1]}}
	}
	for i, class := range e.Classes {
		rowCounts, weights = append(rowCounts, class.Rows), append(weights, make([]float64, len(e.Classes)))
		for j, count := range e.Confusion[i] {
			if weights[i][j] = float64(count); e.WeightedConfusion != nil {
				weights[i][j] = e.WeightedConfusion[i][j]
			}
		}
	}
	return rowCounts, weights
}

func (p *page) newClassSection(decisions *metrics.Decisions) *classSection {
	var names []string
	for _, class := range p.Model.Target.Classes {
		names = append(names, formatText(class))
	}
	hasShortNames := findMaxLength(names) <= 2
	s := &classSection{HasMatrix: len(names) <= maxMatrixClassCount, HasRowNames: len(names) <= maxNamedClassCount && !hasShortNames}
	formatWeight := formatNumber
	if p.weights == nil {
		formatWeight = func(count float64) string { return formatCount(int(count)) }
	}
	rowCounts, weights := p.countConfusion(decisions)
	for i, name := range names {
		row := classRow{Name: name, RowCount: rowCounts[i], Precision: decisions.ComputePrecision(i), Recall: decisions.ComputeRecall(i), AUC: math.NaN(), AveragePrecision: math.NaN()}
		if p.Evaluation.Classes != nil { // its precision also counts the rows of unseen classes
			row.Precision = p.Evaluation.Classes[i].Precision
		}
		if s.HasMatrix && len(names) > maxHeaderClassCount && !hasShortNames {
			row.Number = strconv.Itoa(i + 1)
		}
		total := cmp.Or(floats.Sum(weights[i]), 1)
		for j, weight := range weights[i] {
			cell := confusionCell{Shade: math.Round(100*math.Sqrt(max(weight, 0)/total)) / 100, IsCorrect: i == j}
			if weight > 0 {
				cell.Text = formatWeight(weight)
			}
			if s.HasMatrix {
				row.Cells, s.CellLength = append(row.Cells, cell), max(s.CellLength, len(cell.Text))
			}
			if weight > 0 && i != j && len(names) > maxStyleCount {
				s.Errors = append(s.Errors, confusionError{name, names[j], cell.Text, weight})
			}
		}
		s.Classes, s.LabelLength = append(s.Classes, row), max(s.LabelLength, min(findMaxLength([]string{row.Label()}), 2))
	}
	for _, curve := range p.curves {
		s.Classes[curve.Class].AUC, s.Classes[curve.Class].AveragePrecision = curve.AUC, curve.AveragePrecision
	}
	slices.SortStableFunc(s.Errors, func(a, b confusionError) int { return cmp.Compare(b.weight, a.weight) })
	s.Errors = s.Errors[:min(len(s.Errors), maxErrorCount)]
	return s
}
