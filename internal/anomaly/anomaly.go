// Package anomaly fits a network that scores a row by its distance to the nearest prototype.
//
// The network has two parts. Its front clamps each column to its training range, decorrelates the
// numbers with power-of-two weights, and adds up a penalty for values that training never saw. Its
// back splits each coordinate into ramps between a few levels. A prototype lies on those levels, so
// its L1 distance is a sum of ramps with weights of ±1, one bit each, and a min-plus layer selects
// the nearest. No term cancels another, so interval bounds on the back are tight.
package anomaly

import (
	"context"
	"fmt"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// Options adjust [Fit].
type Options struct {
	Rate float64 // the fraction of normal rows that may raise an alarm, above 0 and below 1
	Seed uint64

	// CheckBudget, if set, returns an error for a network that is too large.
	CheckBudget func(*nn.Network) error
}

// A Detector scores rows. A score above 0 is an alarm.
type Detector struct {
	Report   *train.Detector
	RowCount int // of the normal rows
	Warnings []string

	front, back    []nn.Operator
	inputMagnitude float32
	typicalScore   float32 // the median on held-out rows
}

// Network returns the network whose one output is the score. It shares memory with d.
func (d *Detector) Network() *nn.Network {
	return &nn.Network{Operators: slices.Concat(d.front, d.back), Encoder: len(d.front) + 1}
}

// Fit returns a detector for which the rows of split are normal. If no detector meets the budget, the
// error is that of Options.CheckBudget for the smallest.
func Fit(ctx context.Context, schema *data.Schema, split *search.Split, o Options) (*Detector, error) {
	f := &fitter{ctx: ctx, Options: o}
	f.dataset = f.chooseDataset(schema, split)
	warnings := f.relaxGuards()
	for size := f.chooseSize(); ; size -= max(size/50, 1) {
		d, err := f.fitWithThreshold(size)
		if err != nil {
			return nil, err
		}
		// The threshold can add a bit to the offset of each prototype.
		if err := f.checkBudget(d); err == nil {
			d.Report.Estimate.Method, d.RowCount, d.Warnings = split.Method, len(split.TrainingRows), append(warnings, d.Warnings...)
			return d, nil
		} else if size == 1 {
			return nil, err
		}
	}
}

// A fitter is the state of [Fit].
type fitter struct {
	ctx context.Context
	Options
	*dataset
}

// fit returns a detector for rows whose score is the distance itself. It has at most size prototypes.
func (f *fitter) fit(rows [][]float32, size int) *Detector {
	front := f.fitFront(rows, size)
	back := f.fitBack(front, sampleEvenly(rows, maxClusteredRows), size)
	return &Detector{front: slices.Concat(f.extractor, front.operators), back: back, inputMagnitude: f.inputMagnitude}
}

// computeScores returns the score of each row of features.
func (f *fitter) computeScores(d *Detector, rows [][]float32) []float32 {
	return predictRows(slices.Concat(d.front[len(f.extractor):], d.back), rows)
}

// fitWithThreshold returns the finished detector of a size.
func (f *fitter) fitWithThreshold(size int) (*Detector, error) {
	var d *Detector
	var heldOut []heldOutScore
	for _, fold := range f.folds {
		if f.ctx.Err() != nil {
			return nil, context.Cause(f.ctx)
		}
		d = f.fit(fold.train, size)
		for i, score := range f.computeScores(d, fold.heldOut) {
			heldOut = append(heldOut, heldOutScore{score, fold.parts[i], fold.groups[i]})
		}
	}
	if !f.keepsFoldModel {
		d = f.fit(f.rows, size)
	}
	maxGap := f.penalty / 64
	scores := listScores(heldOut)
	threshold := chooseThreshold(scores, f.Rate, maxGap)
	// Where many rows are equal, a slightly different fit could otherwise put them all above the threshold.
	threshold = max(threshold, chooseThreshold(f.computeScores(d, sampleEvenly(f.rows, max(len(heldOut), maxClusteredRows))), f.Rate, maxGap))

	nearest := d.back[len(d.back)-1].(*nn.Layer)
	for k := range nearest.Weights {
		nearest.Weights[k] -= threshold
	}
	d.typicalScore = scores[len(scores)/2] - threshold
	d.Report = &train.Detector{TargetRate: f.Rate, Prototypes: nearest.Inputs, HasTooFewRows: countAllowedAlarms(len(heldOut), f.Rate) < 0}
	d.Report.Estimate = estimateRate(heldOut, f.Rate, maxGap)
	d.Warnings = listRateWarnings(d.Report)
	if threshold > f.penalty/2 {
		d.Warnings = append(d.Warnings, fmt.Sprintf("the held-out rows are so unlike the others that the threshold is %.3g, and one new value alone may raise no alarm", threshold))
	}
	return d, nil
}

// predictRows returns the outputs of operators for each row, end to end.
func predictRows(operators []nn.Operator, rows [][]float32) []float32 {
	const batchSize = 256
	network := nn.Chain(operators...)
	predictor, width := nn.NewPredictor(network), network.Outputs()
	outputs := make([]float32, len(rows)*width)
	for first := 0; first < len(rows); first += batchSize {
		batch := rows[first:min(first+batchSize, len(rows))]
		predictor.Predict(nn.FromRows(width, outputs[first*width:][:len(batch)*width]), nn.FromRows(network.Inputs(), slices.Concat(batch...)))
	}
	return outputs
}

// transformRows is predictRows with a slice for each row.
func transformRows(operators []nn.Operator, rows [][]float32) [][]float32 {
	return slices.Collect(slices.Chunk(predictRows(operators, rows), nn.Chain(operators...).Outputs()))
}
