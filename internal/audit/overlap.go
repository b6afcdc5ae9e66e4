package audit

import (
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/holdout"
)

// FindOverlaps recovers the recordings of an array whose rows were cut from them with overlap, and
// are still in order. It returns nil unless at least a tenth of the rows continue the row before.
func FindOverlaps(rows *data.Rows, signal *data.Signal) *holdout.Windows {
	w := &holdout.Windows{Length: signal.Length, Starts: make([]int, rows.Len()), Recordings: make([]int32, rows.Len())}
	previous, current := make([]float64, rows.FieldCount()), make([]float64, rows.FieldCount())
	overlapCount := 0
	for row := range rows.Len() {
		previous, current = current, previous
		if rows.Raw(current, row); row == 0 {
			continue
		}
		w.Recordings[row] = int32(row)
		if hop := findHop(previous, current, len(signal.Channels)); hop > 0 {
			w.Starts[row], w.Recordings[row] = w.Starts[row-1]+hop, w.Recordings[row-1]
			overlapCount++
		}
	}
	if overlapCount < max(rows.Len()/10, minRowCount) {
		return nil
	}
	return w
}

// findHop returns the smallest number of samples, above 0, by which next lies after previous, or 0.
// The samples that they share must vary, since padding and silence are equal anywhere.
func findHop(previous, next []float64, channelCount int) int {
	const minChangeCount = 16
	anchor, changeCount := channelCount, 0
	for ; anchor < len(next) && changeCount < minChangeCount; anchor++ {
		if next[anchor] != next[anchor-channelCount] {
			changeCount++
		}
	}
	for offset := channelCount; offset+anchor <= len(previous); offset += channelCount {
		// The values just before the anchor vary, so they reject nearly every offset at once.
		if slices.Equal(previous[offset+anchor-minChangeCount:offset+anchor], next[anchor-minChangeCount:anchor]) &&
			slices.Equal(previous[offset:], next[:len(next)-offset]) {
			return offset / channelCount
		}
	}
	return 0
}
