package anomaly

// This file chooses how large a detector is. One number, its size, is the most prototypes that it
// has, and also sets the resolution of the coordinates and whether they are decorrelated.

import (
	"math"
	"sort"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/search"
)

const (
	// The largest detector has maxPrototypes, or as many as maxCoordinates allows, but minWideSize at least.
	maxPrototypes  = 1024
	maxCoordinates = 1 << 14
	minWideSize    = 32

	// maxClusteredRows bounds the time that k-means takes.
	maxClusteredRows = 8192
)

// chooseRampCount returns the number of ramps between the levels of a coordinate, which is the
// number of bits that a prototype spends on it. Prototypes in few dimensions are close together,
// and need a finer grid. So do those of a small table, which leaves part of its size unused.
func chooseRampCount(size, coordinateCount, rowCount int) int {
	const usualCount, maxCount = 8, 64
	count := max(usualCount, 3*math.Pow(float64(size), 1/float64(coordinateCount)))
	count *= min(max(float64(size)/float64(rowCount), 1), 2)
	return min(int(count), maxCount, 2*size)
}

// canProject reports whether a dense projection of the numbers costs a small fraction of the prototypes.
func canProject(size, numberCount int) bool { return numberCount > 1 && 3*numberCount <= size }

func (f *fitter) checkBudget(d *Detector) error {
	if f.CheckBudget == nil {
		return nil
	}
	return f.CheckBudget(d.Network())
}

// fitsBudget reports whether the detector of a size meets the budget.
func (f *fitter) fitsBudget(size int) bool {
	return f.CheckBudget == nil || f.ctx.Err() == nil && f.checkBudget(f.fit(f.rows, size)) == nil
}

// chooseSize returns the largest size that meets the budget, to about 3%, or else 1.
func (f *fitter) chooseSize() int {
	maxSize := min(max(maxCoordinates/f.countCoordinates(), minWideSize), maxPrototypes)
	size := 1
	for size < maxSize && f.fitsBudget(min(2*size, maxSize)) {
		size = min(2*size, maxSize)
	}
	step := max(size/32, 1)
	return size + step*sort.Search((min(2*size, maxSize)-size)/step, func(i int) bool { return !f.fitsBudget(size + step*(i+1)) })
}

// chooseDataset returns the features of the rows. A signal gets as many filters as leave room for
// a useful number of prototypes.
func (f *fitter) chooseDataset(schema *data.Schema, split *search.Split) *dataset {
	const minSignalSize, probeRowCount = 24, 256
	if schema.Signal == nil {
		return newTableDataset(schema, split, f.Rate)
	}
	probe := &search.Split{Rows: split.Rows, TrainingRows: sampleEvenly(split.TrainingRows, probeRowCount)}
	filterCount := countAffordableFilters(schema.Signal)
	for ; filterCount > 1 && f.CheckBudget != nil; filterCount = filterCount * 3 / 4 {
		if f.dataset = newSignalDataset(schema, probe, filterCount); f.fitsBudget(minSignalSize) {
			break
		}
	}
	return newSignalDataset(schema, split, filterCount)
}
