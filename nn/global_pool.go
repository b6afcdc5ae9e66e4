package nn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A GlobalPool reduces each channel over all positions, in one or more ways. Its outputs are
// those of a [Pool] over the whole input for each of Kinds, in order.
type GlobalPool struct {
	Input Shape
	Kinds []Kind  // distinct
	Scale float32 // of the sum, as in [Pool]; 0 if Kinds does not contain Linear

	Calibration
}

// ListPools returns the pool of each of Kinds.
func (g *GlobalPool) ListPools() (pools []*Pool) {
	for _, kind := range g.Kinds {
		pool := &Pool{Kind: kind, Input: g.Input, Window: Tile(g.Input.Height, g.Input.Width)}
		if pools = append(pools, pool); kind == Linear {
			pool.Scale = g.Scale
		}
	}
	return pools
}

// Flatten returns a sparse layer for each of Kinds. Each passes on the results of the earlier
// ones and, unless it is the last, the inputs.
func (g *GlobalPool) Flatten() (layers []*Layer) {
	for i, pool := range g.ListPools() {
		resultCount, rows := i*g.Input.Channels, [][]Entry{}
		passInputs := func(first, count int) {
			for j := range count {
				rows = append(rows, []Entry{{first + j, pool.Kind.One()}})
			}
		}
		passInputs(0, resultCount)
		for _, row := range pool.Flatten()[0].Rows() {
			for k := range row {
				row[k].Input += resultCount
			}
			rows = append(rows, row)
		}
		if i < len(g.Kinds)-1 {
			passInputs(resultCount, g.Input.Size())
		}
		layers = append(layers, Sparse(pool.Kind, resultCount+g.Input.Size(), rows))
	}
	layers[len(layers)-1].Calibration = g.Calibration
	return layers
}

// InputShape implements [Operator].
func (g *GlobalPool) InputShape() Shape { return g.Input }

// OutputShape implements [Operator].
func (g *GlobalPool) OutputShape() Shape { return Vector(len(g.Kinds) * g.Input.Channels) }

// Apply implements [Operator].
func (g *GlobalPool) Apply(x []float32) (y []float32) {
	for _, pool := range g.ListPools() {
		y = append(y, pool.Apply(x)...)
	}
	return y
}

// Validate implements [Operator].
func (g *GlobalPool) Validate() error {
	if len(g.Kinds) == 0 || len(slices.Compact(slices.Sorted(slices.Values(g.Kinds)))) != len(g.Kinds) {
		return fmt.Errorf("GlobalPool.Kinds must have 1 to 3 distinct kinds, got %v", g.Kinds)
	}
	var err error
	for _, pool := range g.ListPools() {
		err = cmp.Or(err, pool.Validate())
	}
	return cmp.Or(err, g.OutputShape().validate())
}

// Clone implements [Operator].
func (g *GlobalPool) Clone() Operator {
	return &GlobalPool{g.Input, slices.Clone(g.Kinds), g.Scale, g.Calibration}
}

func (g *GlobalPool) String() string {
	return fmt.Sprint("global pool ", strings.Trim(fmt.Sprint(g.Kinds), "[]"))
}
