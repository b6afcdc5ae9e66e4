package search

import (
	"fmt"
	"slices"
)

// getStratifier returns the function that gives a row's class, or nil for a regression.
func (d *dataset) getStratifier() func(row int32) int {
	if d.Classes == 0 {
		return nil
	}
	return d.getClass
}

// splitWindows returns folds of windows, those that cover the most classes first.
func (d *dataset) splitWindows(seed uint64) (folds []fold, err error) {
	split, err := d.Windows.Split(d.rows, d.getStratifier(), seed)
	for _, f := range split {
		folds = append(folds, fold{f.Train, f.HeldOut})
	}
	return folds, err
}

// describeWindowSplit is describeSplit for windows.
func (d *dataset) describeWindowSplit(folds []fold) string {
	units := slices.Compact(slices.Sorted(slices.Values(d.Windows.ChooseUnits(d.rows, d.getStratifier()))))
	by := units[0].String()
	if last := units[len(units)-1]; last != units[0] {
		by += ", and for some classes by " + last.String()
	}
	switch {
	case d.Windows.ValidatesOnLatest:
		return "windows later than those trained on"
	case len(concatHeldOutRows(folds)) == len(d.rows):
		return fmt.Sprintf("%d-fold cross-validation by %s", len(folds), by)
	}
	return "windows held out by " + by
}
