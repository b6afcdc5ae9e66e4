package search

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/holdout"
)

// A fold is a partition of the rows into training and held-out rows.
type fold struct{ train, heldOut []int32 }

// chooseFolds returns the folds on which recipes are evaluated. A small table needs every row for
// that, and so five folds; a large one has enough held-out rows in one.
func (d *dataset) chooseFolds(seed uint64) ([]fold, error) {
	if d.validationRows != nil {
		return []fold{{d.rows, d.validationRows}}, nil
	}
	if d.Windows != nil {
		return d.splitWindows(seed)
	}
	if d.Schema != nil && d.Schema.Signal != nil && d.Times == nil {
		return d.splitRandomly(holdout.MaxFoldCount, holdout.MaxFoldCount, seed)
	}
	n, heldOutCount := len(d.rows), max(int(3000*d.computeRarityFactor()), d.minHeldOutCount)
	if d.Times != nil {
		return d.splitByTime(heldOutCount)
	}
	parts := min(max(n/heldOutCount, 5), 100)
	folds := (parts*heldOutCount + n/2) / n
	if d.Groups != nil {
		// The error varies from group to group, so a few groups of many rows are not enough.
		const heldGroupCount = 20
		groupCount := len(slices.Compact(slices.Sorted(slices.Values(d.Groups))))
		parts = min(parts, max(groupCount/heldGroupCount, 5))
		folds = max((parts*heldOutCount+n/2)/n, parts*heldGroupCount/groupCount)
	}
	return d.splitRandomly(parts, min(max(folds, 1), parts), seed)
}

// computeRarityFactor returns how many times the usual number of rows must be
// held out, so that they include enough of the rarest class. One of many classes
// matters less, and may be too rare for any number of rows.
func (d *dataset) computeRarityFactor() float64 {
	if d.Classes == 0 {
		return 1
	}
	maxFactor := 64.0
	if d.Classes > 2 {
		maxFactor = 3
	}
	const ordinaryFraction = 0.14 // of the average class
	average := float64(len(d.rows)) / float64(d.Classes)
	return min(max(ordinaryFraction*average/float64(slices.Min(d.countClasses(d.rows))), 1), maxFactor)
}

func (d *dataset) countClasses(rows []int32) []int {
	counts := make([]int, d.Classes)
	for _, row := range rows {
		counts[d.getClass(row)]++
	}
	return counts
}

// concatHeldOutRows returns the held-out rows of all the folds.
func concatHeldOutRows(folds []fold) (rows []int32) {
	for _, f := range folds {
		rows = append(rows, f.heldOut...)
	}
	return rows
}

// describeSplit returns the Estimate.Method of the folds.
func (d *dataset) describeSplit(folds []fold) string {
	switch {
	case d.validationRows != nil:
		return "the validation rows"
	case d.Windows != nil:
		return d.describeWindowSplit(folds)
	case d.Times != nil:
		return "rows later than those trained on"
	case len(concatHeldOutRows(folds)) == len(d.rows):
		return fmt.Sprintf("%d-fold cross-validation", len(folds))
	}
	return "rows held out of training"
}

// clusterRows labels held-out rows so that dependent ones share a label. If windows lie in too few
// recordings to give a standard error alone, it labels blocks of them, and coarse has the recordings.
func (d *dataset) clusterRows(rows []int32) (clusters, coarse []int32) {
	const timeClusterCount, minUnitCount = 15, 10
	if d.Windows != nil {
		units, blocks := d.Windows.Cluster(rows)
		if len(slices.Compact(slices.Sorted(slices.Values(units)))) < minUnitCount {
			return blocks, units
		}
		return units, nil
	}
	clusters = slices.Clone(rows)
	for r, row := range rows {
		if d.validationRows == nil && d.Times != nil {
			clusters[r] = int32(r * timeClusterCount / len(rows))
		} else if d.validationRows == nil && d.Groups != nil {
			clusters[r] = d.Groups[row]
		}
	}
	return clusters, nil
}

var errOneGroup = errors.New("all rows are in one group, so none can be held out")

// splitRandomly partitions the rows into parts of about equal size, stratified by the target, and
// returns folds that hold out each of the first few in turn.
func (d *dataset) splitRandomly(parts, folds int, seed uint64) ([]fold, error) {
	rng := rand.New(rand.NewPCG(seed, splitStream))
	partByRow := make([]uint8, len(d.targets[0]))
	if d.Groups != nil {
		if parts = d.assignGroups(partByRow, parts, rng); parts < 2 {
			return nil, errOneGroup
		}
	} else {
		parts = min(parts, len(d.rows))
		d.assignRows(partByRow, parts, rng)
	}
	result := make([]fold, min(folds, parts))
	for i := range result {
		f := &result[i]
		f.train = make([]int32, 0, len(d.rows))
		for _, row := range d.rows {
			if int(partByRow[row]) == i {
				f.heldOut = append(f.heldOut, row)
			} else {
				f.train = append(f.train, row)
			}
		}
	}
	return result, nil
}

// assignRows assigns the rows to parts round-robin, in order of their targets. From maxSortedRows
// on, a random order is balanced enough.
func (d *dataset) assignRows(partByRow []uint8, parts int, rng *rand.Rand) {
	const maxSortedRows = 1 << 18
	order := slices.Clone(d.rows)
	rng.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	if len(order) < maxSortedRows {
		slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(d.targets[0][a], d.targets[0][b]) })
	}
	for chunk := range slices.Chunk(order, parts) {
		first := rng.IntN(len(chunk))
		for i, row := range chunk {
			partByRow[row] = uint8((first + i) % len(chunk))
		}
	}
}

// assignGroups gives each group, in order of its mean target, to the part with the
// fewest rows. It returns how many parts got any.
func (d *dataset) assignGroups(partByRow []uint8, parts int, rng *rand.Rand) int {
	type group struct {
		size      int
		targetSum float64
		part      uint8
	}
	indexes := map[int32]int32{}
	var groups []group
	for _, row := range d.rows {
		index, ok := indexes[d.Groups[row]]
		if !ok {
			index, groups = int32(len(groups)), append(groups, group{})
			indexes[d.Groups[row]] = index
		}
		groups[index].size++
		groups[index].targetSum += float64(d.targets[0][row])
	}
	order := rng.Perm(len(groups))
	getMean := func(index int) float64 { return groups[index].targetSum / float64(groups[index].size) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(getMean(a), getMean(b)) })

	sizes := make([]int, min(parts, len(groups)))
	for _, index := range order {
		// A random start breaks ties, or the first part would always get the lowest target.
		part := rng.IntN(len(sizes))
		for minimum := slices.Min(sizes); sizes[part] != minimum; {
			part = (part + 1) % len(sizes)
		}
		sizes[part] += groups[index].size
		groups[index].part = uint8(part)
	}
	for _, row := range d.rows {
		partByRow[row] = groups[indexes[d.Groups[row]]].part
	}
	return len(sizes)
}
