package search

// This file lends the search's splits and budgets to a model that it does not train.

import (
	"errors"

	"github.com/mmp/mmp/nn"
)

// A Split lists the rows that are held out for validation.
type Split struct {
	Rows         Rows    // those of the training set, and then of any validation set
	TrainingRows []int32 // all that may be trained on
	Folds        []Fold
	Groups       []int32 // by row of the training set; nil if its rows are independent or none is held out
	IsByTime     bool
	Method       string // as in [train.Estimate]
}

// A Fold holds out some rows, and lists the others that may then be trained on.
type Fold struct{ Train, HeldOut []int32 }

// SplitRows returns the folds on which [Run] would validate, with at least minHeldOutCount
// held-out rows if there are so many. The set valid may be nil.
func SplitRows(set, valid *Set, minHeldOutCount int, seed uint64) (*Split, error) {
	d, err := newDataset(set, valid, &Options{})
	if err != nil {
		return nil, err
	}
	d.minHeldOutCount = minHeldOutCount
	folds, err := d.chooseFolds(seed)
	if errors.Is(err, errTooFewTimes) && d.IsTimeOptional {
		d.Times = nil
		folds, err = d.chooseFolds(seed)
	}
	if err != nil {
		return nil, err
	}
	split := &Split{Rows: d.encoded, TrainingRows: d.rows, Method: d.describeSplit(folds)}
	if valid == nil {
		split.Groups, split.IsByTime = d.Groups, d.Times != nil
	}
	if valid == nil && d.Windows != nil {
		clusters, _ := d.clusterRows(d.rows)
		split.Groups = make([]int32, set.Rows.Len())
		for i, row := range d.rows {
			split.Groups[row] = clusters[i]
		}
	}
	for _, f := range folds {
		split.Folds = append(split.Folds, Fold{f.train, f.heldOut})
	}
	return split, nil
}

// NewBudgetCheck validates options, and returns a function that gives an error for a network that
// exceeds their budget. It returns nil if they have none. Its C takes inputCount values in a call.
func NewBudgetCheck(options Options, inputCount, outputCount int) (func(*nn.Network) error, error) {
	o, err := options.withDefaults()
	if err != nil || !o.hasBudget() {
		return nil, err
	}
	if o.Budget, err = o.Budget.ReserveArrays(inputCount, outputCount); err != nil {
		return nil, err
	}
	return func(net *nn.Network) error {
		cost, err := o.MeasureCost(net, o.ActivationBits, o.Budget)
		if err != nil {
			return err
		}
		return o.newBudgetError(cost)
	}, nil
}
