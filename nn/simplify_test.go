package nn_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

func drawExactGeneral(t *testing.T, r *rand.Rand) *nn.Network {
	kinds := make([]nn.Kind, 1+r.IntN(6))
	for k := range kinds {
		kinds[k] = nn.Kind(r.IntN(3))
	}
	return drawExactNetwork(t, r, kinds)
}

// assertSimpler checks what both kinds of simplification promise.
func assertSimpler(t *testing.T, simple, net *nn.Network, rows [][]float32) {
	t.Helper()
	assertSameOutputs(t, simple, net, rows)
	assertCalibrated(t, simple, rows)
	if after, before := simple.Count(), net.Count(); after.Multiplications > before.Multiplications || after.Weights > before.Weights {
		t.Errorf("the cost went from %+v to %+v", before, after)
	}
	if _, ok := simple.Operators[0].(*nn.Segments); net.Encoder > 0 && (!ok || simple.Encoder != net.Encoder) {
		t.Error("the encoder is lost")
	}
	for o := range net.Outputs() {
		before := verify.Trends(net, o)
		for j, after := range verify.Trends(simple, o) {
			if !after.Within(before[j]) {
				t.Errorf("output %d was %v in input %d and is now %v", o, before[j], j, after)
			}
		}
	}
}

func TestSimplify(t *testing.T) {
	forEachSeed(t, 3000, func(r *rand.Rand) {
		net, rows := drawExactGeneral(t, r), drawExactRows(r, 40)
		net.Calibrate(slices.Values(rows))
		original := net.Clone()
		assertSimpler(t, net.Simplify(), net, rows)
		if !reflect.DeepEqual(net, original) {
			t.Error("Simplify changed its receiver")
		}
	})
}

func TestSimplifyOn(t *testing.T) {
	forEachSeed(t, 500, func(r *rand.Rand) {
		net, rows := drawExactGeneral(t, r), drawExactRows(r, 1+r.IntN(6))
		net.Calibrate(slices.Values(rows))
		assertSimpler(t, net.SimplifyOn(slices.Values(rows)), net, rows)
		assertSameOutputs(t, net.SimplifyOn(slices.Values(rows[:0])), net, drawExactRows(r, 10))
	})
}

func TestSimplifyFinds(t *testing.T) {
	dense := func(kind nn.Kind, inputs int, weights ...float32) *nn.Layer {
		return nn.Dense(kind, inputs, len(weights)/inputs, weights)
	}
	unit := []nn.Operator{nn.Clamp(1, 0, 1)}
	for _, c := range []struct {
		name    string
		encoder []nn.Operator
		body    []nn.Operator
		widths  []int // of the body's layers afterwards
	}{
		{"equal linear rows", nil, []nn.Operator{dense(nn.Linear, 1, 1, 1, -1), dense(nn.MaxPlus, 3, 0, 1, 0)}, []int{2, 1}},
		{"a dominated min row", nil, []nn.Operator{nn.Signs(1, 1), dense(nn.MinPlus, 2, 0, 1, 1, 1, 3, 0), dense(nn.MaxPlus, 3, 0, 0, 0)}, []int{2, 2, 1}},
		{"a piece outside the encoder's range", unit, []nn.Operator{dense(nn.Linear, 1, 1, -1, 2), dense(nn.MaxPlus, 3, 0, 1, -2)}, []int{2, 1}},
		{"a dead ReLU", unit, append(nn.ReLU(dense(nn.Linear, 1, 1, 1), []float32{-0.5, -2}), dense(nn.Linear, 2, 1, 1)), []int{2, 1, 1}},
		{"a bias before a min", nil, []nn.Operator{nn.Signs(1, 1), nn.NewBias([]float32{1, 2}), dense(nn.MinPlus, 2, 0, 0)}, []int{2, 1}},
		{"two maxes", nil, []nn.Operator{nn.Signs(2, 1), nn.Grouped(nn.MaxPlus, 4, 2, 2, nil), dense(nn.MaxPlus, 2, 0, 1)}, []int{4, 1}},
		{"two affine maps", nil, []nn.Operator{dense(nn.Linear, 1, 0.3, 0.7), nn.NewBias([]float32{1, 2}), dense(nn.Linear, 2, 3, 5)}, []int{1, 1}},
		{"no merge that multiplies", nil, []nn.Operator{dense(nn.Linear, 1, 1, 2), dense(nn.Linear, 2, 1, 1)}, []int{2, 1}},
	} {
		net := mustNew(t, slices.Concat(c.encoder, c.body)...)
		net.Encoder = len(c.encoder)
		var widths []int
		for _, l := range net.Simplify().Parameters() {
			widths = append(widths, l.Outputs)
		}
		if !slices.Equal(widths, c.widths) {
			t.Errorf("%s: widths %v, expected %v", c.name, widths, c.widths)
		}
	}
}

func TestSimplifyOnDropsUnselectedWeights(t *testing.T) {
	net := mustNew(t, nn.Signs(1, 1), nn.Dense(nn.MaxPlus, 2, 1, nil))
	simple := net.SimplifyOn(slices.Values([][]float32{{1}, {2}}))
	if got := simple.Apply([]float32{-3}); got[0] != -3 {
		t.Errorf("|x| on positive rows gives %v at -3, expected x itself", got)
	}
}

func TestSimplifyKeepsBlocks(t *testing.T) {
	// Two members side by side, each a dense block with a zero in it. Nothing
	// reads the second pair of the first member.
	block := func(first int) [][]nn.Entry {
		var rows [][]nn.Entry
		for _, w := range [][2]float32{{1, 0}, {-1, 2}, {2, 1}, {1, -4}} {
			rows = append(rows, []nn.Entry{{Input: first, Weight: w[0]}, {Input: first + 1, Weight: w[1]}})
		}
		return rows
	}
	net := mustNew(t,
		nn.Sparse(nn.Linear, 4, append(block(0), block(2)...)),
		nn.Grouped(nn.MaxPlus, 8, 4, 4, nil),
		nn.Dense(nn.Linear, 4, 1, []float32{1, 0, 1, -1}))
	layers := net.Simplify().Flatten()
	if expected := []int32{0, 1, 0, 1, 2, 3, 2, 3, 2, 3, 2, 3}; !slices.Equal(layers[0].Index, expected) {
		t.Errorf("the blocks read %v, expected %v", layers[0].Index, expected)
	}
	if layers[1].Groups != 3 || layers[2].Groups != 1 {
		t.Errorf("%d and %d groups, expected 3 and 1", layers[1].Groups, layers[2].Groups)
	}
}

func TestNormalize(t *testing.T) {
	forEachSeed(t, 300, func(r *rand.Rand) {
		net, rows := drawExactGeneral(t, r), drawExactRows(r, []int{1, 5, 5, 20, 600}[r.IntN(5)])
		normal := net.Clone()
		normal.Normalize(slices.Values(rows))
		assertSameOutputs(t, normal, net, rows)

		again := normal.Clone()
		if again.Normalize(slices.Values(rows)); !reflect.DeepEqual(again, normal) {
			t.Error("a second pass moved a weight")
		}
		for k, l := range normal.Flatten() {
			frozen := k < 3*net.Encoder || l.Kind == nn.Linear
			for index, w := range l.Weights {
				if old := net.Flatten()[k].Weights[index]; w != old && (frozen || old == l.Kind.Zero() || l.Kind.IsBetter(old, w)) {
					t.Errorf("layer %d (%v): a weight went from %v to %v", k, l.Kind, old, w)
				}
			}
			inputs := rows
			rows = nil
			for _, x := range inputs {
				rows = append(rows, l.Apply(x))
			}
			for i := 0; i < l.Outputs && !frozen; i++ {
				for j, w := range l.Entries(i) {
					ties := false
					for s, x := range inputs {
						ties = ties || w+x[j] == rows[s][i]
					}
					if !ties {
						t.Errorf("layer %d: the weight from %d to %d never ties", k, j, i)
					}
				}
			}
		}
	})
}
