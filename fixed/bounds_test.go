package fixed_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
)

func TestBoundsOfAPointAreItsOutputs(t *testing.T) {
	forEachModelOrSignal(t, 5, func(t *testing.T, m *testmodel.Model, p *fixed.Program) {
		rows := m.Extremes(10)
		for _, row := range m.Rows(10) {
			rows = append(rows, quantizeRow(p, row))
		}
		for _, in := range rows {
			out := runProgram(p, in)
			if lower, upper := p.Bounds(in, in); !slices.Equal(lower, out) || !slices.Equal(upper, out) {
				t.Errorf("bounds %v to %v for outputs %v", lower, upper, out)
			}
			for k, margin := range p.Margins(in, in, 0) {
				if expected := int64(out[0]) - int64(out[k]); margin != expected {
					t.Errorf("margin %d over output %d, expected %d", margin, k, expected)
				}
			}
		}
	})
}

func TestBoundsContainEveryOutput(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	forEachModelOrSignal(t, 5, func(t *testing.T, m *testmodel.Model, p *fixed.Program) {
		for _, row := range m.Rows(10) {
			lo, hi, in := quantizeRow(p, row), quantizeRow(p, row), make([]int32, len(row))
			for j := range hi {
				hi[j] += random.Int32N(1 << random.IntN(24))
			}
			lower, upper := p.Bounds(lo, hi)
			margins := p.Margins(lo, hi, 0)
			for range 20 {
				for j := range in {
					in[j] = []int32{lo[j], hi[j], lo[j] + random.Int32N(hi[j]-lo[j]+1)}[random.IntN(3)]
				}
				out := runProgram(p, in)
				for k, y := range out {
					if y < lower[k] || y > upper[k] || int64(out[0])-int64(y) < margins[k] {
						t.Fatalf("outputs %v, bounds %v to %v, margins %v", out, lower, upper, margins)
					}
				}
			}
			for k := 1; k < len(margins); k++ {
				if intervalMargin := int64(lower[0]) - int64(upper[k]); margins[k] < intervalMargin {
					t.Errorf("margin %d is looser than the bounds' %d", margins[k], intervalMargin)
				}
			}
		}
	})
}
