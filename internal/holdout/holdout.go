// Package holdout splits the windows of recordings for validation, so that no held-out window shares
// a sample with a training window, nor, where that is possible, a recording or a group.
package holdout

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// Windows locates the rows of a table of windows, which are in the order of their samples.
type Windows struct {
	Length     int     // the samples in a window
	Starts     []int   // by row: the first sample, counted within the recording or its file
	Recordings []int32 // by row
	Groups     []int32 // by row, or nil; no recording has two groups

	IgnoresRecordings bool // only groups and overlap matter
	ValidatesOnLatest bool // the one fold holds out the last windows of each class
}

// A Unit is what stays on one side of a split.
type Unit int

// The units, from the most independent to the least.
const (
	Group Unit = iota
	Recording
	Range // consecutive windows
)

func (u Unit) String() string { return [...]string{"group", "recording", "contiguous range"}[u] }

// A Fold is rows to train on and rows to hold out, each in order.
type Fold struct{ Train, HeldOut []int32 }

// MaxFoldCount is the number of folds, unless the classes have fewer recordings.
const MaxFoldCount = 5

// getClass returns a row's class. Rows without classes are all of class 0.
type getClass = func(row int32) int

func (w *Windows) getLabels(unit Unit) []int32 {
	if unit == Group {
		return w.Groups
	}
	return w.Recordings
}

func groupByClass(rows []int32, classOf getClass) (classes [][]int32) {
	for _, row := range rows {
		class := 0
		if classOf != nil {
			class = classOf(row)
		}
		for len(classes) <= class {
			classes = append(classes, nil)
		}
		classes[class] = append(classes[class], row)
	}
	return classes
}

// chooseUnit returns the most independent unit that lets the rows of a class be on both sides of a
// fold, and how many such units they lie in.
func (w *Windows) chooseUnit(rows []int32) (Unit, int) {
	for _, unit := range []Unit{Group, Recording} {
		labels, sizes, largest := w.getLabels(unit), map[int32]int{}, 0
		if labels == nil || w.ValidatesOnLatest || unit == Recording && w.IgnoresRecordings {
			continue
		}
		for _, row := range rows {
			sizes[labels[row]]++
			largest = max(largest, sizes[labels[row]])
		}
		// Too little would be left to train on without a unit that has over 9 in 10 of the windows.
		if 10*largest <= 9*len(rows) {
			return unit, len(sizes)
		}
	}
	return Range, MaxFoldCount
}

// ChooseUnits returns the unit by which [Windows.Split] splits each class. classOf may be nil.
func (w *Windows) ChooseUnits(rows []int32, classOf func(row int32) int) (units []Unit) {
	for _, rows := range groupByClass(rows, classOf) {
		unit, _ := w.chooseUnit(rows)
		units = append(units, unit)
	}
	return units
}

// ErrTooFewWindows reports that every way to hold windows out leaves none to train on.
var ErrTooFewWindows = errors.New("the recordings are too short to hold out windows that overlap no training window; record more, or lower FitOptions.Window")

// Split returns folds of the rows, stratified by class; classOf may be nil. Each holds out a fifth of
// the windows, or more if most classes have fewer than five units. The folds that have the most
// classes on both sides come first, and no row is held out twice.
func (w *Windows) Split(rows []int32, classOf func(row int32) int, seed uint64) (folds []Fold, err error) {
	classes := groupByClass(rows, classOf)
	units, unitCounts := make([]Unit, len(classes)), make([]int, len(classes))
	for class, rows := range classes {
		units[class], unitCounts[class] = w.chooseUnit(rows)
	}
	foldCount := min(max(slices.Sorted(slices.Values(unitCounts))[len(classes)/4], 2), MaxFoldCount)

	partByRow := make([]uint8, len(w.Starts))
	clusters := map[[2]int32]*cluster{}
	for class, rows := range classes {
		for i, row := range rows {
			if units[class] == Range {
				partByRow[row] = uint8((len(rows) - 1 - i) * foldCount / len(rows)) // the latest are in part 0
				continue
			}
			key := [2]int32{int32(units[class]), w.getLabels(units[class])[row]}
			if clusters[key] == nil {
				clusters[key] = &cluster{}
			}
			clusters[key].add(row, class, 1/float64(len(rows)), unitCounts[class] < foldCount)
		}
	}
	assignClusters(partByRow, slices.Collect(maps.Values(clusters)), foldCount, len(classes), seed)

	if w.ValidatesOnLatest {
		foldCount = 1
	}
	for part := range foldCount {
		if f := w.holdOut(rows, func(row int32) bool { return int(partByRow[row]) == part }); len(f.Train) > 0 && len(f.HeldOut) > 0 {
			folds = append(folds, f)
		}
	}
	if folds == nil {
		return nil, ErrTooFewWindows
	}
	rate := func(f Fold) float64 {
		covered := 0
		for _, side := range [][]int32{f.Train, f.HeldOut} {
			covered += len(slices.DeleteFunc(groupByClass(side, classOf), func(rows []int32) bool { return rows == nil }))
		}
		return float64(covered) - math.Abs(float64(len(f.HeldOut))/float64(len(rows))-0.22)
	}
	slices.SortStableFunc(folds, func(a, b Fold) int { return cmp.Compare(rate(b), rate(a)) })
	return folds, nil
}

// A cluster is the rows of one group or recording.
type cluster struct {
	rows      []int32
	classes   []int
	fractions []float64 // of each of those classes' rows
	isScarce  bool      // a class has fewer clusters than there are folds
}

func (c *cluster) add(row int32, class int, fraction float64, isScarce bool) {
	if len(c.classes) == 0 || c.classes[len(c.classes)-1] != class {
		c.classes, c.fractions = append(c.classes, class), append(c.fractions, 0)
	}
	c.fractions[len(c.fractions)-1] += fraction
	c.rows, c.isScarce = append(c.rows, row), c.isScarce || isScarce
}

// assignClusters gives each cluster, the largest first, to the part where it adds least to the sum of
// the squared fractions of each class.
func assignClusters(partByRow []uint8, clusters []*cluster, partCount, classCount int, seed uint64) {
	slices.SortFunc(clusters, func(a, b *cluster) int { return cmp.Compare(a.rows[0], b.rows[0]) })
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(clusters), func(i, j int) { clusters[i], clusters[j] = clusters[j], clusters[i] })
	slices.SortStableFunc(clusters, func(a, b *cluster) int { return cmp.Compare(len(b.rows), len(a.rows)) })
	fractions, sizes := make([]float64, partCount*classCount), make([]int, partCount)
	for _, c := range clusters {
		best, bestCost := 0, math.Inf(1)
		for part := range partCount {
			cost := 0.0
			for i, class := range c.classes {
				cost += float64(c.fractions[i] * fractions[part*classCount+class])
			}
			// Of equal parts, a scarce class takes the first, so that the first folds have every class.
			if cost < bestCost || cost == bestCost && !c.isScarce && sizes[part] < sizes[best] {
				best, bestCost = part, cost
			}
		}
		for i, class := range c.classes {
			fractions[best*classCount+class] += c.fractions[i]
		}
		for _, row := range c.rows {
			partByRow[row] = uint8(best)
		}
		sizes[best] += len(c.rows)
	}
}

// holdOut returns a fold without the training windows that overlap held-out ones.
func (w *Windows) holdOut(rows []int32, isHeldOut func(row int32) bool) (f Fold) {
	overlaps := func(earlier, later int32) bool {
		return w.Recordings[earlier] == w.Recordings[later] && w.Starts[later]-w.Starts[earlier] < w.Length
	}
	for _, row := range rows {
		if isHeldOut(row) {
			for len(f.Train) > 0 && overlaps(f.Train[len(f.Train)-1], row) {
				f.Train = f.Train[:len(f.Train)-1]
			}
			f.HeldOut = append(f.HeldOut, row)
		} else if len(f.HeldOut) == 0 || !overlaps(f.HeldOut[len(f.HeldOut)-1], row) {
			f.Train = append(f.Train, row)
		}
	}
	return f
}
