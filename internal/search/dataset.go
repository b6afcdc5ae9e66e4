package search

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A dataset is a Set prepared for training. All trainers share it.
type dataset struct {
	*Set
	constraints
	pretrained     *pretrainedModel // nil unless a network is fine-tuned
	encoded        Rows
	rows           []int32   // those with a target and a weight
	validationRows []int32   // numbered after the training table's
	weights        []float32 // by row, with mean 1; nil if all are equal
	outputCount    int
	width          int // of an encoded row

	firstValidationRow int // 0 if there is none
	minHeldOutCount    int // of all folds together, beyond the usual number

	targets [][]float32 // by column and row: the class, or the value in standard units

	metric string // that was requested; "" stands for the default
	loss   regressionLoss
	scales []outputScale // nil for classes

	// If isBalanced is set, weights also equalize the classes, and sampleWeights
	// has their values before that.
	isBalanced    bool
	sampleWeights []float32

	getExtremeRows                                        func() []int32
	getSmoothingRates, getClassWeights, getBaselineScores func() []float32

	encoders sync.Map // encoderKey → func() *encoder
}

func newDataset(set, valid *Set, o *Options) (d *dataset, err error) {
	columnCount := len(set.Names)
	d = &dataset{Set: set, rows: set.listUsableRows(0), outputCount: columnCount, width: set.Schema.Width()}
	d.getExtremeRows, d.getSmoothingRates = sync.OnceValue(d.findExtremeRows), sync.OnceValue(d.computeSmoothingRates)
	d.getClassWeights, d.getBaselineScores = sync.OnceValue(d.computeClassWeights), sync.OnceValue(d.computeBaselineScores)
	if set.Classes > 2 {
		d.outputCount = set.Classes
	}
	if d.loss, err = parseLoss(o.Loss); err != nil {
		return nil, err
	}
	if err := d.setMetric(o.Metric); err != nil {
		return nil, err
	}
	switch {
	case set.Classes > 0 && o.Loss != "":
		return nil, train.OptionErrorf(`FitOptions.Loss is for a regression, but the target has classes; set FitOptions.Task to "regress" if it is a number`)
	case len(d.rows) < 2:
		return nil, fmt.Errorf("training needs at least two rows with a target, got %d", len(d.rows))
	case valid != nil:
		d.Set, d.validationRows = set.concat(valid), valid.listUsableRows(set.Rows.Len())
		if d.firstValidationRow = set.Rows.Len(); len(d.validationRows) == 0 {
			return nil, errors.New("no validation row has a target that occurs in training")
		}
	}
	maxCellCount := maxCachedCells
	if d.isSignal() {
		maxCellCount = maxCachedSamples
	}
	d.encoded = cacheRows(d.Rows, d.width, maxCellCount)
	for k := range columnCount {
		s := outputScale{unit: 1}
		if set.Classes == 0 {
			values := make([]float64, 0, len(d.rows))
			for _, row := range d.rows {
				if y := d.Targets[int(row)*columnCount+k]; !math.IsNaN(y) {
					values = append(values, y)
				}
			}
			if len(values) == 0 {
				return nil, fmt.Errorf("no row has a value of the target %q", set.Names[k])
			}
			if s, err = d.chooseScale(k, values); err != nil {
				return nil, err
			}
			d.scales = append(d.scales, s)
		}
		column := make([]float32, d.Rows.Len())
		for row := range column {
			column[row] = float32((d.Targets[row*columnCount+k] - s.centre) / s.unit)
		}
		d.targets = append(d.targets, column)
	}
	withoutTargets := *d.Set // frees 8 bytes for each target
	withoutTargets.Targets, d.Set = nil, &withoutTargets
	if set.Weights != nil {
		d.setWeights(func(row int32) float32 { return d.Weights[row] })
	}
	return d, nil
}

// gatherTargets returns the targets and the weights of rows, in the given buffers.
func (d *dataset) gatherTargets(targets, weights *[]float32, rows []int32) (nn.Batch, []float32) {
	*targets, *weights = kernel.Resize(*targets, len(rows)*len(d.targets)), kernel.Resize(*weights, len(rows))
	for r, row := range rows {
		for k, column := range d.targets {
			(*targets)[k*len(rows)+r] = column[row]
		}
		(*weights)[r] = d.getWeight(row)
	}
	return nn.FromColumns(len(d.targets), *targets), *weights
}

// listTargets returns target k of those rows that have it, and their weights.
func (d *dataset) listTargets(k int, rows []int32) (values, weights []float64) {
	for _, row := range rows {
		if y := float64(d.targets[k][row]); !math.IsNaN(y) {
			values, weights = append(values, y), append(weights, float64(d.getWeight(row)))
		}
	}
	return values, weights
}

// setWeights gives each row a weight, scaled so that the training rows have a
// mean of 1.
func (d *dataset) setWeights(getWeight func(row int32) float32) {
	total := 0.0
	for _, row := range d.rows {
		total += float64(getWeight(row))
	}
	weights := make([]float32, len(d.targets[0]))
	for _, row := range slices.Concat(d.rows, d.validationRows) {
		weights[row] = float32(float64(getWeight(row)) * float64(len(d.rows)) / total)
	}
	d.weights = weights
}

// balanceClasses weights the rows so that every class has the same total weight.
func (d *dataset) balanceClasses() {
	totals := d.computeClassTotals(d.rows)
	d.isBalanced, d.sampleWeights = true, d.weights
	d.setWeights(func(row int32) float32 { return d.getWeight(row) / float32(max(totals[d.getClass(row)], 1e-9)) })
}

func (d *dataset) computeClassTotals(rows []int32) []float64 {
	return d.sumClassWeights(rows, d.getWeight)
}

func (d *dataset) sumClassWeights(rows []int32, getWeight func(row int32) float32) []float64 {
	totals := make([]float64, d.Classes)
	for _, row := range rows {
		totals[d.getClass(row)] += float64(getWeight(row))
	}
	return totals
}

func (d *dataset) getClass(row int32) int { return int(d.targets[0][row]) }

func (d *dataset) getWeight(row int32) float32 {
	if d.weights == nil {
		return 1
	}
	return d.weights[row]
}

// getSampleWeight returns a row's weight without class balancing.
func (d *dataset) getSampleWeight(row int32) float32 {
	switch {
	case !d.isBalanced:
		return d.getWeight(row)
	case d.sampleWeights == nil:
		return 1
	}
	return d.sampleWeights[row]
}

// sampleRows returns a deterministic sample of up to n of the rows.
func sampleRows(all []int32, n int) []int32 {
	if len(all) <= n {
		return all
	}
	// One from each of n equal ranges, so that a sorted table is covered evenly and a
	// periodic one is not aliased.
	rng, rows := rand.New(rand.NewPCG(0, 0)), make([]int32, n)
	for i := range rows {
		from, to := i*len(all)/n, (i+1)*len(all)/n
		rows[i] = all[from+rng.IntN(to-from)]
	}
	return rows
}
