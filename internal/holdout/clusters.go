package holdout

import "slices"

// Cluster labels held-out rows so that dependent windows share a label, in two ways. units has their
// groups or recordings. blocks has runs of consecutive windows, each several windows long: few units
// give too rough a standard error by themselves, and one gives none.
func (w *Windows) Cluster(rows []int32) (units, blocks []int32) {
	const blockCount, minWindowsPerBlock = 20, 4
	labels := w.Groups
	if labels == nil {
		labels = w.Recordings
	}
	units, blocks = make([]int32, len(rows)), make([]int32, len(rows))
	begin := 0 // of the block
	for i, row := range rows {
		first := rows[begin]
		isFull := i-begin >= len(rows)/blockCount && w.Starts[row]-w.Starts[first] >= minWindowsPerBlock*w.Length
		if row < first || w.Recordings[row] != w.Recordings[first] || isFull {
			begin = i
		}
		units[i], blocks[i] = labels[row], int32(begin)
	}
	return units, blocks
}

// Offset returns the windows numbered from rowCount, as validation rows are after the training rows.
// The earlier rows are placeholders.
func (w *Windows) Offset(rowCount int) *Windows {
	pad := func(labels []int32) []int32 {
		if labels == nil {
			return nil
		}
		return slices.Concat(make([]int32, rowCount), labels)
	}
	return &Windows{Length: w.Length, Starts: slices.Concat(make([]int, rowCount), w.Starts), Recordings: pad(w.Recordings), Groups: pad(w.Groups)}
}
