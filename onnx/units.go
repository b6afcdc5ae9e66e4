package onnx

import (
	"math"
	"slices"
	"strconv"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// This file represents an intermediate value of a graph as a list of finished stages,
// an affine map of their outputs, and an activation with two slopes for each unit. Nodes
// update the last two, in float64, and a new stage starts only when those cannot
// represent the result. All values are immutable.

// A stage is a few finished layers. They are built only when the whole graph
// is known to be within the limits.
type stage struct {
	previous *stage
	layers   func() []nn.Operator
	fields   []data.Field // instead, in the first stage
}

// A matrix has a row of inputs weights for each of its outputs, and is applied
// to each of groups runs of a row.
type matrix struct {
	inputs, outputs, groups int
	at                      func(output, input int) float64
}

// each calls f for every weight, in the order of a grouped layer.
func (m *matrix) each(f func(output, input int, weight float64)) {
	for i := range m.groups * m.outputs {
		first, row := i/m.outputs*m.inputs, i%m.outputs
		for j := range m.inputs {
			f(i, first+j, m.at(row, j))
		}
	}
}

// An affine is scale ⊙ W(before ⊙ h) + bias, where h is the output of a stage.
type affine struct {
	from                *stage  // nil for the raw columns
	w                   *matrix // nil for none, and then before is nil too
	before, scale, bias []float64
}

func repeatValue(n int, x float64) []float64 { return slices.Repeat([]float64{x}, n) }

func identity(from *stage, width int) *affine {
	return &affine{from: from, scale: repeatValue(width, 1), bias: repeatValue(width, 0)}
}

// foldIntoSchema moves an offset and a power-of-two scale of each raw column into the
// schema. Folding an offset of a million into the weights instead would cost
// float32 all its digits.
func (z *affine) foldIntoSchema() *affine {
	if z.from != nil {
		return z
	}
	c := identity(&stage{}, len(z.scale))
	for i, scale := range z.scale {
		f := data.Field{Name: "x" + strconv.Itoa(i), Unsaturated: true}
		if scale != 0 {
			// Rounded down, so that the encoded number overflows no sooner than the graph's.
			f.Shift = math.Ilogb(scale)
			f.Typical = 0 - z.bias[i]/scale
			// As in training, the offset is a multiple of a quarter of an encoded unit.
			f.Offset = math.Ldexp(math.Round(math.Ldexp(f.Typical, f.Shift+2)), -f.Shift-2) + 0
		}
		c.from.fields = append(c.from.fields, f)
		c.scale[i], c.bias[i] = math.Ldexp(scale, -f.Shift), z.bias[i]+scale*f.Offset
	}
	return c
}

// linear returns z without its bias.
func (z *affine) linear() *nn.Layer {
	if n := len(z.scale); z.w == nil {
		return nn.Grouped(nn.Linear, n, n, n, convert[float32](z.scale))
	}
	weights := make([]float32, 0, len(z.scale)*z.w.inputs)
	z.w.each(func(i, j int, w float64) { weights = append(weights, float32(z.scale[i]*w*z.before[j])) })
	return nn.Grouped(nn.Linear, len(z.before), len(z.scale), z.w.groups, weights)
}

// finish returns the identity on a new stage, which layers makes from z's
// linear part and bias.
func (z *affine) finish(layers func(linear *nn.Layer, bias []float32) []nn.Operator) *affine {
	z = z.foldIntoSchema()
	return identity(&stage{previous: z.from, layers: func() []nn.Operator {
		return layers(z.linear(), convert[float32](z.bias))
	}}, len(z.scale))
}

// Units are offset + slope·z, where the slope is below for a negative z and
// above for a positive one. Sums of ReLUs of z and of −z have this form, which
// is how Keras encodes a parametric ReLU.
type units struct {
	z                    *affine
	below, above, offset []float64
}

func newLinearUnits(z *affine) *units {
	ones := repeatValue(len(z.scale), 1)
	return &units{z, ones, ones, repeatValue(len(ones), 0)}
}

func (u *units) width() int { return len(u.above) }

func (u *units) isLinear() bool { return slices.Equal(u.below, u.above) }

func zip(a, b []float64, f func(a, b float64) float64) []float64 {
	c := make([]float64, len(a))
	for i := range c {
		c[i] = f(a[i], b[i])
	}
	return c
}

func add(a, b float64) float64 { return a + b }
func mul(a, b float64) float64 { return a * b }

func all(values []float64, x float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != x })
}

func (u *units) times(s []float64) *units {
	return &units{u.z, zip(u.below, s, mul), zip(u.above, s, mul), zip(u.offset, s, mul)}
}

func (u *units) plus(b []float64) *units {
	u = &units{u.z, u.below, u.above, zip(u.offset, b, add)}
	if u.isLinear() {
		return newLinearUnits(u.toAffine())
	}
	return u
}

// sum returns u + v, or nil unless both are activations of the same map.
func (u *units) sum(v *units) *units {
	if u.z != v.z {
		return nil
	}
	return &units{u.z, zip(u.below, v.below, add), zip(u.above, v.above, add), zip(u.offset, v.offset, add)}
}

// rectify multiplies each unit by its slope wherever it is negative.
func (u *units) rectify(slopes []float64) *units {
	if !all(u.offset, 0) {
		u = newLinearUnits(u.toAffine())
	}
	r := &units{u.z, slices.Clone(u.below), slices.Clone(u.above), u.offset}
	for i, slope := range slopes {
		if r.below[i] > 0 {
			r.below[i] *= slope
		}
		if r.above[i] < 0 {
			r.above[i] *= slope
		}
	}
	return r
}

// toAffine returns u as an affine map: of a new stage, if u is not linear.
func (u *units) toAffine() *affine {
	scaled := func(s []float64) *affine {
		z := *u.z
		z.scale, z.bias = zip(z.scale, s, mul), zip(z.bias, s, mul)
		return &z
	}
	if u.isLinear() {
		z := scaled(u.above)
		z.bias = zip(z.bias, u.offset, add)
		return z
	}
	// Each unit is gain·PReLU(sign·z). One that is flat on the right is mirrored.
	sign, gain, slopes := repeatValue(u.width(), 1), slices.Clone(u.above), make([]float32, u.width())
	for i, above := range u.above {
		if above == 0 {
			sign[i], gain[i] = -1, -u.below[i]
		} else {
			slopes[i] = float32(u.below[i] / above)
		}
	}
	z := scaled(sign).finish(func(linear *nn.Layer, bias []float32) []nn.Operator {
		return nn.ParametricReLU(linear, bias, slopes)
	})
	z.scale, z.bias = gain, u.offset
	return z
}

// applyMatrix returns w·u.
func (u *units) applyMatrix(w *matrix) *units {
	z := u.toAffine().foldIntoSchema()
	bias := z.bias
	if z.w != nil {
		// The product of two matrices may be far larger than both.
		z = z.finish(func(linear *nn.Layer, _ []float32) []nn.Operator { return []nn.Operator{linear} })
	}
	next := identity(z.from, w.groups*w.outputs)
	next.w, next.before = w, z.scale
	w.each(func(i, j int, weight float64) { next.bias[i] += weight * bias[j] })
	return newLinearUnits(next)
}

// clip returns min(max(u, lo), hi). Bounds may be infinite.
func (u *units) clip(lo, hi []float64) *units {
	hasLo, hasHi := !all(lo, math.Inf(-1)), !all(hi, math.Inf(1))
	switch {
	case !hasLo && !hasHi:
		return u
	case !hasHi && all(lo, 0):
		return u.rectify(lo)
	}
	return newLinearUnits(u.toAffine().finish(func(linear *nn.Layer, bias []float32) []nn.Operator {
		// The min comes first, as in the general form. The bounds are added to the
		// constant 0 that a ReLU's linear layer ends with.
		layers := nn.ReLU(linear, nil)[:1]
		if hasHi {
			layers, bias = append(layers, newBoundLayer(nn.MinPlus, bias, hi, hasLo)), make([]float32, len(bias))
		}
		if hasLo {
			layers = append(layers, newBoundLayer(nn.MaxPlus, bias, zip(lo, hi, math.Min), false))
		}
		return layers
	}))
}

// newBoundLayer returns the layer that compares each input plus its bias with its
// bound. A last input is the constant 0, which it copies if passZero is set.
func newBoundLayer(kind nn.Kind, bias []float32, bounds []float64, passZero bool) *nn.Layer {
	zero := len(bias)
	var rows [][]nn.Entry
	for i, b := range bias {
		rows = append(rows, []nn.Entry{{Input: i, Weight: b}, {Input: zero, Weight: float32(bounds[i])}})
	}
	if passZero {
		rows = append(rows, []nn.Entry{{Input: zero}})
	}
	return nn.Sparse(kind, zero+1, rows).ToSparse()
}

// network returns the columns and the layers that compute u.
func (u *units) network() ([]data.Field, []nn.Operator) {
	z := u.toAffine().foldIntoSchema()
	var layers []nn.Operator
	if z.w != nil || !all(z.scale, 1) || z.from.previous == nil {
		layers = append(layers, z.linear())
	}
	if !all(z.bias, 0) {
		layers = append(layers, nn.NewBias(convert[float32](z.bias)))
	}
	s := z.from
	for ; s.previous != nil; s = s.previous {
		layers = append(s.layers(), layers...)
	}
	return s.fields, layers
}
