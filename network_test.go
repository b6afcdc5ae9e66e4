package mmp_test

import (
	"math"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/nn"
)

func TestFromNetworkScalesIntegersToTheSample(t *testing.T) {
	net := nn.Chain(nn.Dense(nn.Linear, 2, 2, []float32{1, 0, 0, -2}))
	m := must(mmp.FromNetwork(net, nn.FromRows(2, []float32{0, -0.1, 5000, 0.1})))
	bothArithmetics(t, m, func(t *testing.T, m *mmp.Model) {
		actual := must(m.Predict([]float64{4000, 0.05})).Values()
		if len(actual) != 2 || math.Abs(actual[0]-4000) > 0.01 || math.Abs(actual[1]+0.1) > 1e-3 {
			t.Errorf("prediction %v, expected [4000 -0.1]", actual)
		}
	})
	for _, sample := range []nn.Batch{{}, nn.NewBatch(1, 3), nn.FromRows(2, []float32{0, float32(math.NaN())})} {
		if _, err := mmp.FromNetwork(net, sample); err == nil {
			t.Errorf("no error for the sample %v", sample)
		}
	}
}
