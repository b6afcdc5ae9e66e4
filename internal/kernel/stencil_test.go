package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A stencilCase is the operands of a random stencil. Their values are small integers, so every sum is exact.
type stencilCase struct {
	Stencil
	w          Mat[float32]
	x          []float32
	y          Rows
	areIntact  []func() bool
	drawValues func(n int) []float32
}

func drawStencil(r *rand.Rand, maxLength int) *stencilCase {
	c := &stencilCase{Runs: 1 + r.IntN(4), Length: 1 + r.IntN(maxLength)}
	c.drawValues = func(n int) []float32 {
		values, isIntact := guarded(r, n, func() float32 { return float32(r.IntN(7) - 3) })
		c.areIntact = append(c.areIntact, isIntact)
		return values
	}
	c.InputStride, c.OutputStride = r.IntN(3*c.Length), c.Length+r.IntN(3)
	for range 1 + r.IntN(10) {
		c.Offsets = append(c.Offsets, r.IntN(50))
	}
	rows, rowLength := 1+r.IntN(15), (c.Runs-1)*c.OutputStride+c.Length
	c.w = View(rows, len(c.Offsets), c.drawValues(rows*len(c.Offsets)))
	c.x = c.drawValues(slices.Max(c.Offsets) + (c.Runs-1)*c.InputStride + c.Length)
	c.y = Rows{c.drawValues((rows-1)*(rowLength+5) + rowLength), rowLength + 5}
	return c
}

// forEachOutput visits each output with its row, its index in y, and the index in x that its offsets start from.
func (c *stencilCase) forEachOutput(visit func(row, output, origin int)) {
	for row := range c.w.Rows {
		for run := range c.Runs {
			for j := range c.Length {
				visit(row, row*c.y.Stride+run*c.OutputStride+j, run*c.InputStride+j)
			}
		}
	}
}

// forEachStencil checks a property on each code path. Some stencils are long enough for several blocks and threads.
func forEachStencil(t *testing.T, property func(t *testing.T, c *stencilCase)) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for i := range 150 {
			maxLength := 150
			if i%50 == 0 {
				maxLength = 8000
			}
			c := drawStencil(r, maxLength)
			if property(t, c); slices.ContainsFunc(c.areIntact, func(isIntact func() bool) bool { return !isIntact() }) {
				t.Error("a write outside the operands")
			}
			if t.Failed() {
				t.Fatalf("with %d rows and %+v", c.w.Rows, c.Stencil)
			}
		}
	})
}

func TestStencilApplyEqualsTheDefinition(t *testing.T) {
	forEachStencil(t, func(t *testing.T, c *stencilCase) {
		if c.Length%2 == 0 {
			c.w = View(c.w.Cols, c.w.Rows, c.w.Data).T()
		}
		check := func(name string, op Op, resumes bool, run func()) {
			expected := slices.Clone(c.y.Data)
			c.forEachOutput(func(row, output, origin int) {
				if !resumes {
					expected[output] = Zero[float32](op)
				}
				for k, offset := range c.Offsets {
					if w, x := *c.w.at(row, k), c.x[origin+offset]; op == Sum {
						expected[output] += w * x
					} else {
						expected[output] = selectBetter(op, expected[output], w+x)
					}
				}
			})
			if run(); !slices.Equal(c.y.Data, expected) {
				t.Errorf("%s under %v differs from the definition", name, op)
			}
		}
		for op := range Max + 1 {
			check("Apply", op, false, func() { c.Apply(op, c.y, c.w, c.x, 0) })
		}
		check("Accumulate", Sum, true, func() { c.Accumulate(c.y, c.w, c.x, 1) })
	})
}

func TestStencilCorrelateEqualsTheDefinition(t *testing.T) {
	forEachStencil(t, func(t *testing.T, c *stencilCase) {
		expected := slices.Clone(c.w.Data)
		c.forEachOutput(func(row, output, origin int) {
			for k, offset := range c.Offsets {
				expected[row*c.w.Cols+k] += c.y.Data[output] * c.x[origin+offset]
			}
		})
		if c.Correlate(c.w, c.y, c.x, 0); !slices.Equal(c.w.Data, expected) {
			t.Errorf("got %v, expected %v", c.w.Data, expected)
		}
	})
}

func TestStencilRouteSelectsTheFirstBestTerm(t *testing.T) {
	forEachStencil(t, func(t *testing.T, c *stencilCase) {
		c.w.Rows = 1
		for _, op := range []Op{Min, Max} {
			w, dx, dw := c.w.row(0), c.drawValues(len(c.x)), c.drawValues(c.w.Cols)
			expectedDx, expectedDw, terms := slices.Clone(dx), slices.Clone(dw), make([]float32, len(w))
			c.forEachOutput(func(_, output, origin int) {
				for k, offset := range c.Offsets {
					terms[k] = w[k] + c.x[origin+offset]
				}
				k := slices.Index(terms, selectBetter(op, slices.Min(terms), slices.Max(terms)))
				expectedDx[origin+c.Offsets[k]] += c.y.Data[output]
				expectedDw[k] += c.y.Data[output]
			})
			if c.Route(op, dx, dw, c.y.Data, w, c.x); !slices.Equal(dx, expectedDx) || !slices.Equal(dw, expectedDw) {
				t.Errorf("under %v: got dw %v, expected %v, or another dx", op, dw, expectedDw)
			}
		}
	})
}

func TestStencilPanicsOutsideItsOperands(t *testing.T) {
	for name, change := range map[string]func(c *stencilCase){
		"short input":     func(c *stencilCase) { c.x = c.x[1:] },
		"short output":    func(c *stencilCase) { c.y.Data = c.y.Data[1:] },
		"short weights":   func(c *stencilCase) { c.w.Data = c.w.Data[1:] },
		"negative offset": func(c *stencilCase) { c.Offsets[0] = -1 },
	} {
		c := drawStencil(newRand(), 40)
		change(c)
		if !panics(func() { c.Apply(Sum, c.y, c.w, c.x, 1) }) || !panics(func() { c.Correlate(c.w, c.y, c.x, 1) }) {
			t.Errorf("no panic for a %s", name)
		}
	}
}
