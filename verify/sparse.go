package verify

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/nn"
)

// getRow returns the input indexes and the weights of output i of a sparse layer.
func getRow(l *nn.Layer, i int) ([]int32, []float32) {
	return l.Index[l.Start[i]:l.Start[i+1]], l.Weights[l.Start[i]:l.Start[i+1]]
}

// appendEntries appends the entries of output i.
func appendEntries(row []nn.Entry, l *nn.Layer, i int) []nn.Entry {
	for j, w := range l.Entries(i) {
		row = append(row, nn.Entry{Input: j, Weight: w})
	}
	return row
}

// countFanOut returns the largest number of entries that read one input of a sparse layer.
func countFanOut(l *nn.Layer) int {
	counts := make([]int, l.Inputs)
	for _, j := range l.Index {
		counts[j]++
	}
	return slices.Max(counts)
}

// getSign returns 1 for a max-plus layer and −1 for a min-plus one. Both select the
// entry with the greatest sign·value.
func getSign(l *nn.Layer) float64 {
	if l.Kind == nn.MinPlus {
		return -1
	}
	return 1
}

func checkRow(x []float32, inputs int) {
	if len(x) != inputs {
		panic(fmt.Sprintf("verify: a row must have %d values, got %d", inputs, len(x)))
	}
}

func abs(x float32) float32 { return max(x, -x) }
