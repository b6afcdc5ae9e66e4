package nn_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
)

func TestSparseInputsChangeOnlyRounding(t *testing.T) {
	const rows, inputs, outputs = 70, 100, 128
	rng := rand.New(rand.NewPCG(1, 2))
	dense, sparse := nn.FromColumns(inputs, drawNormal(rng, rows*inputs)), nn.NewBatch(rows, inputs)
	for column, background := range drawNormal(rng, inputs) {
		for row := range rows {
			if sparse.Set(row, column, background); rng.IntN(20) == 0 {
				sparse.Set(row, column, dense.At(row, column))
			}
		}
	}
	weights := drawNormal(rng, inputs*outputs)
	network := nn.Chain(nn.Dense(nn.Linear, inputs, outputs, weights))
	pass, reference := nn.NewPass(network), nn.NewPass(network)
	if pass.DetectSparseInputs(dense) || nn.NewPass(nn.Chain(nn.Dense(nn.MaxPlus, inputs, outputs, weights))).DetectSparseInputs(sparse) {
		t.Fatal("DetectSparseInputs accepts dense inputs or a max-plus layer")
	}
	if !pass.DetectSparseInputs(sparse) {
		t.Fatal("DetectSparseInputs rejects inputs that are 95% background")
	}

	dy := nn.FromColumns(outputs, drawNormal(rng, rows*outputs))
	computeAll := func(p *nn.Pass, x nn.Batch) []float32 {
		y, dx := p.Forward(x), nn.NewBatch(rows, inputs)
		p.Backward(dx, dy)
		return slices.Concat(y.ColumnMajor(), dx.ColumnMajor(), p.Gradient(0))
	}
	isClose := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }
	for name, x := range map[string]nn.Batch{"sparse": sparse, "dense": dense} {
		if !slices.EqualFunc(computeAll(pass, x), computeAll(reference, x), isClose) {
			t.Errorf("outputs or gradients differ on %s inputs", name)
		}
	}

	expected := pass.Forward(sparse).RowMajor()[(rows-1)*outputs:]
	if actual := pass.Forward(nn.FromRows(inputs, sparse.RowMajor()[(rows-1)*inputs:])); !slices.Equal(actual.RowMajor(), expected) {
		t.Error("a row's outputs depend on its batch")
	}
}
