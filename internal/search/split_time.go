package search

import (
	"cmp"
	"errors"
	"math"
	"slices"
)

const (
	// The latest rows are held out, in blocks. A small table gives more blocks,
	// since a few effectively independent rows would make a noisy estimate.
	timeBlockFraction = 2.0 / 15
	maxTimeBlockCount = 5

	// timeGapFraction of the rows before each block are left out, so that no
	// window or moving average spans the boundary.
	timeGapFraction = 0.01
)

var errTooFewTimes = errors.New("too few distinct times or groups to validate on later rows")

// splitByTime returns folds, the latest first, that each train on all rows before
// a block and hold out that block. Together they hold out about heldCount rows.
func (d *dataset) splitByTime(heldOutCount int) (folds []fold, err error) {
	order := slices.SortedStableFunc(slices.Values(d.rows), func(a, b int32) int { return cmp.Compare(d.Times[a], d.Times[b]) })
	blockCount := min(max(int(math.Round(float64(heldOutCount)/float64(len(order))/timeBlockFraction)), 1), maxTimeBlockCount)
	getStart := func(block int) float64 { return 1 - float64(block+1)*timeBlockFraction }
	positions := d.computePositions(order, false)
	if d.hasSegregatedClass(positions, getStart(blockCount-1)) {
		positions = d.computePositions(order, true)
	}
	for block := range blockCount {
		var f fold
		for _, row := range order {
			if position := float64(positions[row]); position < getStart(block)-timeGapFraction {
				f.train = append(f.train, row)
			} else if getStart(block) <= position && position < getStart(block-1) {
				f.heldOut = append(f.heldOut, row)
			}
		}
		if d.Groups != nil {
			f = d.separateGroups(f)
		}
		if len(f.train) > 0 && len(f.heldOut) > 0 {
			f.heldOut = sampleRows(f.heldOut, 2*heldOutCount)
			folds = append(folds, f)
		}
	}
	if folds == nil {
		return nil, errTooFewTimes
	}
	return folds, nil
}

// computePositions returns, by row, how far through the time order each row is,
// from 0 to below 1: among all rows, or among those of its class. Rows of one time
// share the position of the middle one.
func (d *dataset) computePositions(order []int32, perClass bool) []float32 {
	sequences := [][]int32{order}
	if perClass {
		sequences = make([][]int32, d.Classes)
		for _, row := range order {
			class := d.getClass(row)
			sequences[class] = append(sequences[class], row)
		}
	}
	positions := make([]float32, len(d.targets[0]))
	for _, rows := range sequences {
		for begin, end := 0, 0; begin < len(rows); begin = end {
			for end++; end < len(rows) && d.Times[rows[end]] == d.Times[rows[begin]]; {
				end++
			}
			for _, row := range rows[begin:end] {
				positions[row] = min(float32(begin+end)/float32(2*len(rows)), 1-1e-6)
			}
		}
	}
	return positions
}

// hasSegregatedClass reports whether a common class lies almost wholly on one side
// of a position, as when each class was recorded in turn. Each class is then split
// by itself: otherwise it could not be both learned and tested.
func (d *dataset) hasSegregatedClass(positions []float32, position float64) bool {
	if d.Classes == 0 {
		return false
	}
	earlier := d.countClasses(slices.DeleteFunc(slices.Clone(d.rows), func(row int32) bool { return float64(positions[row]) >= position }))
	// Tied times can put nearly every row on one side, which says nothing about classes.
	earlierCount := 0
	for _, count := range earlier {
		earlierCount += count
	}
	if 5*min(earlierCount, len(d.rows)-earlierCount) < int(min(position, 1-position)*2*float64(len(d.rows))) {
		return false
	}
	for class, count := range d.countClasses(d.rows) {
		if rarityRatio*d.Classes*count >= len(d.rows) && 50*min(earlier[class], count-earlier[class]) <= count {
			return true
		}
	}
	return false
}

// separateGroups assigns each group that is on both sides of a fold to one side:
// every fourth is held out, and the others are trained on.
func (d *dataset) separateGroups(f fold) fold {
	isTrained, isHeldOut := map[int32]bool{}, map[int32]bool{}
	for _, row := range f.train {
		isTrained[d.Groups[row]] = true
	}
	sharedCount := 0
	for _, row := range f.heldOut {
		group := d.Groups[row]
		if _, decided := isHeldOut[group]; decided {
			continue
		}
		if isHeldOut[group] = true; isTrained[group] {
			isHeldOut[group] = sharedCount%4 == 0
			sharedCount++
		}
	}
	return fold{
		train:   slices.DeleteFunc(f.train, func(row int32) bool { return isHeldOut[d.Groups[row]] }),
		heldOut: slices.DeleteFunc(f.heldOut, func(row int32) bool { return !isHeldOut[d.Groups[row]] }),
	}
}
