package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/modelfile"
	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
)

func TestLargestCountEnsembleFitsInAModelFile(t *testing.T) {
	for _, shape := range []nn.Shape{nn.Signal(1460, 1), nn.Signal(2999, 1), nn.Signal(16000, 2), nn.Signal(1024, 24)} {
		schema := &data.Schema{Signal: &data.Signal{Length: shape.Width, Channels: make([]string, shape.Channels)}}
		d, sum := &dataset{Set: &Set{Schema: schema}}, &nn.Ensemble{IsSum: true}
		for _, branch := range preprocess.FitThresholdCounts(shape, nn.NewBatch(1, shape.Size()), d.limitFilterCount(), rand.New(rand.NewPCG(1, 2))) {
			member := nn.Chain(append(branch, nn.Dense(nn.Linear, nn.Chain(branch...).Outputs(), 10, nil))...)
			sum.Members = append(sum.Members, slices.Repeat([]*nn.Network{member}, maxCountCopies)...)
		}
		file := modelfile.New()
		if err := file.PutNetwork(nn.Chain(sum)); err != nil {
			t.Fatal(err)
		}
		if _, err := file.GetNetwork(schema); err != nil {
			t.Errorf("windows of %v: %v", shape, err)
		}
	}
}
