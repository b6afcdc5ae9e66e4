package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// newSplitDataset returns a dataset with only the fields that chooseFolds reads. Classes are drawn
// uniformly, and a tenth of the rows are unusable, as rows without a target are.
func newSplitDataset(random *rand.Rand, rowCount, classCount int) *dataset {
	d := &dataset{Set: &Set{Classes: classCount}, targets: [][]float32{make([]float32, rowCount)}}
	for row := range rowCount {
		if d.targets[0][row] = random.Float32(); classCount > 0 {
			d.targets[0][row] = float32(random.IntN(classCount))
		}
		if row%10 != 3 {
			d.rows = append(d.rows, int32(row))
		}
	}
	return d
}

func drawLabels[T int32 | float64](random *rand.Rand, rowCount, labelCount int) []T {
	labels := make([]T, rowCount)
	for row := range labels {
		labels[row] = T(random.IntN(labelCount))
	}
	return labels
}

// assertValidFolds checks that each fold has usable rows on both sides, and no row or group on
// both. No row may be held out twice.
func assertValidFolds(t *testing.T, d *dataset, folds []fold) {
	t.Helper()
	getGroup := func(row int32) int32 {
		if d.Groups == nil {
			return row
		}
		return d.Groups[row]
	}
	for i, f := range folds {
		if len(f.train) == 0 || len(f.heldOut) == 0 {
			t.Fatalf("fold %d has %d training and %d held-out rows", i, len(f.train), len(f.heldOut))
		}
		isTrained := map[int32]bool{}
		for _, row := range f.train {
			isTrained[getGroup(row)] = true
		}
		for _, row := range f.heldOut {
			if isTrained[getGroup(row)] {
				t.Fatalf("fold %d has group %d on both sides", i, getGroup(row))
			}
		}
		for _, row := range slices.Concat(f.train, f.heldOut) {
			if _, isUsable := slices.BinarySearch(d.rows, row); !isUsable {
				t.Fatalf("fold %d has the unusable row %d", i, row)
			}
		}
	}
	if heldOut := concatHeldOutRows(folds); len(slices.Compact(slices.Sorted(slices.Values(heldOut)))) != len(heldOut) {
		t.Fatal("a row is held out in two folds")
	}
}

// assertHeldRowsAreLater compares the times of those rows of each fold for which isIncluded holds.
func assertHeldRowsAreLater(t *testing.T, d *dataset, folds []fold, isIncluded func(row int32) bool) {
	t.Helper()
	for i, f := range folds {
		lastTrained, firstHeldOut := math.Inf(-1), math.Inf(1)
		for _, row := range f.train {
			if isIncluded(row) {
				lastTrained = max(lastTrained, d.Times[row])
			}
		}
		for _, row := range f.heldOut {
			if isIncluded(row) {
				firstHeldOut = min(firstHeldOut, d.Times[row])
			}
		}
		if lastTrained >= firstHeldOut || math.IsInf(firstHeldOut-lastTrained, 0) {
			t.Fatalf("fold %d trains up to time %v and holds out from time %v", i, lastTrained, firstHeldOut)
		}
	}
}

func TestGroupSplitSeparatesGroups(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		rowCount := []int{20, 300, 20000}[seed%3]
		d := newSplitDataset(random, rowCount, []int{0, 2, 5}[random.IntN(3)])
		d.Groups = drawLabels[int32](random, rowCount, []int{2, 7, rowCount / 3}[random.IntN(3)])
		folds, err := d.chooseFolds(seed)
		assertNoError(t, err)
		assertValidFolds(t, d, folds)
		if heldOutCount := len(concatHeldOutRows(folds)); rowCount <= 300 && heldOutCount != len(d.rows) {
			t.Errorf("seed %d: %d rows are held out, expected all %d", seed, heldOutCount, len(d.rows))
		}
	}
}

func TestTimeSplitHoldsOutLaterRows(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		rowCount := []int{200, 3000, 30000}[seed%3]
		d := newSplitDataset(random, rowCount, []int{0, 2, 3}[random.IntN(3)])
		d.Times = drawLabels[float64](random, rowCount, []int{12, 1 << 30}[random.IntN(2)]) // with and without ties
		if seed%2 == 0 {
			d.Groups = drawLabels[int32](random, rowCount, []int{7, rowCount / 3}[random.IntN(2)])
		}
		folds, err := d.chooseFolds(seed)
		assertNoError(t, err)
		assertValidFolds(t, d, folds)
		assertHeldRowsAreLater(t, d, folds, func(int32) bool { return true })
	}
}

func TestTimeSplitOfConsecutiveClassesIsPerClass(t *testing.T) {
	const rowCount, classCount = 900, 3
	d := newSplitDataset(rand.New(rand.NewPCG(1, 0)), rowCount, classCount)
	for row := range rowCount {
		d.targets[0][row], d.Times = float32(row*classCount/rowCount), append(d.Times, float64(row))
	}
	folds, err := d.chooseFolds(1)
	assertNoError(t, err)
	assertValidFolds(t, d, folds)
	for class := range classCount {
		assertHeldRowsAreLater(t, d, folds, func(row int32) bool { return d.getClass(row) == class })
	}
}

func TestSplitRejectsOneGroupOrOneTime(t *testing.T) {
	for name, set := range map[string]*Set{"group": {Groups: make([]int32, 50)}, "time": {Times: make([]float64, 50)}} {
		d := newSplitDataset(rand.New(rand.NewPCG(1, 0)), 50, 0)
		d.Set = set
		if folds, err := d.chooseFolds(1); err == nil {
			t.Errorf("one %s: %d folds, expected an error", name, len(folds))
		}
	}
}

// With 92% of the rows at one time, every class seems to lie on one side of the boundary.
func TestTimeSplitKeepsTiedRowsTogether(t *testing.T) {
	const rowCount = 300
	d := newSplitDataset(rand.New(rand.NewPCG(1, 0)), rowCount, 2)
	for row := range rowCount {
		d.Times = append(d.Times, float64(max(0, row-275)))
		if row > 275 && row%8 != 0 {
			d.targets[0][row] = 1
		}
	}
	folds, err := d.chooseFolds(1)
	assertNoError(t, err)
	assertHeldRowsAreLater(t, d, folds, func(int32) bool { return true })
}
