package data

import "github.com/mmp/mmp/internal/kernel"

// forEachColumn calls visit with each index below columnCount, on at most threadCount cores, or all if it is 0.
func forEachColumn(threadCount, columnCount, rowCount int, visit func(index int)) {
	const minParallelCells = 1 << 13
	if columnCount*rowCount < minParallelCells {
		threadCount = 1
	}
	kernel.Parallel(threadCount, columnCount, columnJob(visit))
}

type columnJob func(index int)

func (j columnJob) Do(index int) { j(index) }
