package mmp

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/search"
)

// OutOfFold has predictions for the training rows, each from networks with the model's recipes that
// trained neither on that row nor on its group. They have the model's calibration and threshold,
// and no unknown class.
type OutOfFold struct {
	// Table has the rows: those given to [Fit] or, with FitOptions.Valid, the validation rows. For
	// a recording they are its windows.
	Table *data.Table

	model     *Model
	hasTarget []bool
	folds     []uint8
	outputs   []float32
}

// An OutOfFoldRow is the result for one row.
type OutOfFoldRow struct {
	Row int // the index in OutOfFold.Table

	// Fold is from 1. It is 0 if the row cannot be held out, as the earliest rows of a split by
	// time cannot. Prediction and Probabilities are then nil.
	Fold int

	Prediction    *Prediction
	Probabilities []float64 // in the order of [OutOfFold.ProbabilityNames]
}

// ProbabilityNames is [Model.ProbabilityNames] without any unknown class.
func (o *OutOfFold) ProbabilityNames() []string { return o.model.ProbabilityNames() }

// All yields every row that has a target, in the order of the table.
func (o *OutOfFold) All() iter.Seq[OutOfFoldRow] {
	return func(yield func(OutOfFoldRow) bool) {
		scores := make([]float64, o.model.Outputs())
		for row, fold := range o.folds {
			if !o.hasTarget[row] {
				continue
			}
			result := OutOfFoldRow{Row: row, Fold: int(fold)}
			if fold > 0 {
				for k := range scores {
					scores[k] = float64(o.outputs[row*len(scores)+k]) + o.model.getOffset(k)
				}
				result.Prediction, result.Probabilities = new(o.model.Decide(scores)), o.model.Probabilities(nil, scores)
			}
			if !yield(result) {
				return
			}
		}
	}
}

// predictOutOfFold returns the out-of-fold predictions of the search that gave m, for the rows of
// t. It returns nil if ctx ends first.
func (m *Model) predictOutOfFold(ctx context.Context, result *search.Result, t *data.Table) (*OutOfFold, error) {
	if m.Training.Interrupted {
		return nil, nil
	}
	predicted, err := result.PredictOutOfFold()
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The search's own targets lack the outliers.
	targets, err := m.Target.Values(t)
	if err != nil {
		return nil, err
	}
	o := &OutOfFold{Table: t, model: m.WithNetwork(m.Network), folds: predicted.Folds, outputs: predicted.Outputs}
	for rowTargets := range slices.Chunk(targets, len(m.Target.Columns())) {
		o.hasTarget = append(o.hasTarget, hasTarget(rowTargets))
	}
	return o, nil
}

func hasTarget(rowTargets []float64) bool {
	return slices.ContainsFunc(rowTargets, func(y float64) bool { return !math.IsNaN(y) })
}
