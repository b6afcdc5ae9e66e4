package search

import (
	"fmt"
	"runtime/debug"

	"github.com/mmp/mmp/internal/memory"
	"github.com/mmp/mmp/train"
)

// reserveMemory lowers Options.Threads until a search among recipes fits in the
// available memory, and returns a [MemoryError] if it does not fit with one.
func (s *search) reserveMemory(recipes []train.Recipe) error {
	limit := memory.GetTightestLimit()
	limit.AvailableBytes += s.checkpoint.resumedBytes // the estimate counts those again
	s.checkpoint.resumedBytes = 0
	estimate := s.estimateMemory(recipes)
	for threads := s.options.Threads; threads > 0; threads-- {
		if estimate.computePeakBytes(threads) <= limit.AvailableBytes {
			s.options.Threads = threads
			return nil
		}
	}
	return &train.MemoryError{RequiredBytes: estimate.computePeakBytes(1), AvailableBytes: limit.AvailableBytes, Limit: limit.Name, Advice: s.adviseOnMemory(&estimate.largest)}
}

// adviseOnMemory names the setting that takes the most memory in job.
func (s *search) adviseOnMemory(job *jobMemory) string {
	switch o := s.options; {
	case job.batchBytes > job.weightBytes && job.batchSize > defaultBatch:
		return fmt.Sprintf("use a batch of fewer than %d rows", job.batchSize)
	case o.Layers != "" || o.Plan != nil:
		return fmt.Sprintf("use narrower layers: these have %d weights", job.weightCount)
	}
	return "use fewer rows or columns, or allow more memory"
}

// collectGarbageBefore returns all garbage to the system ahead of a large
// allocation, so that the peak does not depend on GOGC.
func collectGarbageBefore(allocationBytes int64) {
	const minLargeBytes = 16 << 20
	if allocationBytes >= minLargeBytes {
		debug.FreeOSMemory()
	}
}
