package verify_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// drawModel returns a model of one of families, and a source for further random choices.
func drawModel(t *rapid.T, families ...testmodel.Family) (*testmodel.Model, *rand.Rand) {
	seed := rapid.Uint64().Draw(t, "seed")
	r := rand.New(rand.NewPCG(seed, 0))
	return families[r.IntN(len(families))].New(seed), r
}

// drawAnyModel returns a small model or one of any other family, with equal probability.
func drawAnyModel(t *rapid.T) (*testmodel.Model, *rand.Rand) {
	if rapid.Bool().Draw(t, "isSmall") {
		return drawModel(t, testmodel.Small)
	}
	return drawModel(t, testmodel.Families...)
}

// forEachFamily runs a subtest for each family, with the models of fixed seeds.
func forEachFamily(t *testing.T, test func(t *testing.T, models []*testmodel.Model, r *rand.Rand)) {
	for _, family := range append([]testmodel.Family{testmodel.Small}, testmodel.Families...) {
		t.Run(family.Name, func(t *testing.T) {
			models := make([]*testmodel.Model, 12)
			for seed := range models {
				models[seed] = family.New(uint64(seed))
			}
			test(t, models, rand.New(rand.NewPCG(1, 2)))
		})
	}
}

func flattenNetwork(net *nn.Network) *nn.Network { return nn.Chain(net.Flatten()...) }

// A box is the rows from lo to hi.
type box struct{ lo, hi []float32 }

func newBox(centre []float32, radius float32) box {
	b := box{slices.Clone(centre), slices.Clone(centre)}
	for j, x := range centre {
		b.lo[j], b.hi[j] = x-radius, x+radius
	}
	return b
}

// drawBox returns a box of any size, down to a few roundings, in which some inputs are constant.
func drawBox(m *testmodel.Model, r *rand.Rand) box {
	x := m.DrawInputs()
	b := newBox(x, float32(math.Ldexp(1, 1-r.IntN(5)*r.IntN(7))))
	for j := range x {
		if r.IntN(5) == 0 {
			b.lo[j], b.hi[j] = x[j], x[j]
		}
	}
	return b
}
