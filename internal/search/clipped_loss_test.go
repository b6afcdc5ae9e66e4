package search

import (
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

func TestClippedLossSpreadsAnExtremeErrorOverTheBatch(t *testing.T) {
	gradient, weights := make([]float32, 4), slices.Repeat([]float32{0.25}, 4)
	scores, targets := nn.FromColumns(1, []float32{0.5, -0.5, 0, 9}), nn.FromColumns(1, make([]float32, 4))
	loss := clippedSquaredLoss{limit: 1}.Evaluate(nn.FromColumns(1, gradient), scores, targets, weights)
	// The excess of 8 adds 2 to each error, so the sum is that of the squared loss.
	if expected := []float32{1.25, 0.75, 1, 1.5}; !slices.Equal(gradient, expected) || loss != 20.375 {
		t.Errorf("loss %v and gradient %v, expected 20.375 and %v", loss, gradient, expected)
	}
}
