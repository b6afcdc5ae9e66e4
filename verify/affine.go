package verify

import (
	"slices"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// affineForms bounds a network over one box. Intervals lose the dependencies between
// units, so they widen at every layer. An affine form keeps them:
//
//	unit = base + Σ_v coefficient[v]·t[v] + error
//
// As one value, a source, crosses its range, the segments that read it trace a polyline. Each
// vertex v after the first is a variable, and a point of the polyline has t ≥ 0 and
// Σ t ≤ 1 over that group of variables. Every input that varies has such a group, so a
// sum of segments of the inputs has an exact range, however many knots the box contains.
//
// Rounding and the linear relaxation of a nonlinear unit add noise. The error is all
// earlier noise, multiplied by the Jacobians of the relaxed steps.
//
// The forms of a level are a matrix with a column for each unit, so that a linear layer is a
// matrix product, and all else is vectorized across units. Row 0 has the bases, and each
// later row the coefficients of one variable.
type affineForms struct {
	inputs     []polyline
	skipped    []univariate     // the units before levels[0], which need no forms
	firstLevel *univariateForms // the units of levels[0]
	steps      []affineStep
	levels     []level // levels[k] enters steps[k], and the last is the output

	hasNoise    bool
	maxRowCount int

	// For the current box.
	lo, hi     []float32
	sourceRows []int   // source s has the rows from sourceRows[s] up to sourceRows[s+1]
	groupEnds  []int32 // for each source that has variables, their count up to its last
	underflow  float64 // bounds the effect of underflow in the gradients

	formBuffers, gradientBuffers       [2][]float32
	firstBuffer, lower, upper, scratch []float32
	zeros                              matrix
	pending                            []pendingMargin
	outputRanges                       []valueRange
}

type matrix = kernel.Mat[float32]

// An affineStep is a primitive operator: a layer, or segments.
type affineStep interface {
	// forward sets the forms, errors, magnitudes and noise of out.
	forward(f *affineForms, out, in *level)

	// backward adds to dx the product of dy and the Jacobian of the last forward.
	backward(f *affineForms, dx, dy *matrix)
}

// A level holds the units between two steps. Each of its rows has stride values, so that
// vector routines may continue past the last unit.
type level struct {
	size, stride int
	forms        matrix  // valid until the step after the next one runs
	groupCount   int     // of their variables
	rangeScale   float32 // allows for the rounding of a sum over those groups

	// Bounds on each unit's total error, and on the part that its step adds. A magnitude bounds
	// every partial sum of a form, plus the error.
	errors, noise, magnitudes []float32
	errorsAndMagnitudes       matrix

	isVarying      []bool  // for segments, whether a unit can have a nonzero coefficient; otherwise nil
	transposeGamma float64 // bounds the rounding of its step's backward
}

// The cost grows with the number of variables, so only intervals bound larger boxes.
const (
	maxVaryingInputs = 256
	maxLevelSize     = 1 << 22 // values in the forms of one level
)

// isWithinInputLimit reports whether at most maxVaryingInputs inputs vary from lo to hi.
func isWithinInputLimit(lo, hi []float32) bool {
	count := 0
	for j := 0; len(lo) > maxVaryingInputs && j < len(lo) && count <= maxVaryingInputs; j++ {
		if lo[j] < hi[j] {
			count++
		}
	}
	return count <= maxVaryingInputs
}

// newAffineForms takes operators as [nn.Network.Primitives] returns them. noise is nil, or has
// for each operator the noise of its outputs.
func newAffineForms(primitives []nn.Operator, noise [][]unitNoise) *affineForms {
	units := newInputUnivariates(primitives[0].InputShape().Size())
	f := &affineForms{inputs: make([]polyline, len(units)), maxRowCount: maxLevelSize, hasNoise: noise != nil}
	if noise == nil {
		noise = make([][]unitNoise, len(primitives))
	}
	primitives, noise = separatePairs(primitives, noise)

	// The forms start at the last level of univariate units only.
	for isInput := true; len(primitives) > 0; isInput = false {
		next := propagateUnivariates(primitives[0], noise[0], units)
		if slices.Contains(next, nil) {
			break
		}
		if !isInput {
			f.skipped = append(f.skipped, collectUnivariates(units)...)
		}
		units, primitives, noise = next, primitives[1:], noise[1:]
	}
	f.firstLevel = f.addUnivariates(units)
	f.addLevel(len(units), 0).isVarying = make([]bool, len(units))

	tracker := newSourceTracker(len(f.inputs), units)
	for k, op := range primitives {
		units = propagateUnivariates(op, noise[k], units)
		switch op := op.(type) {
		case *nn.Segments:
			step := newSegmentsStep(op, noise[k], units, f.addUnivariates(units), tracker)
			f.steps = append(f.steps, step)
			f.addLevel(len(units), step.countFanOut())
		case *nn.Layer:
			if op.Kind == nn.Linear {
				f.steps = append(f.steps, newLinearStep(op, noise[k], tracker))
			} else {
				f.steps = append(f.steps, newTropicalStep(op, noise[k]))
			}
			tracker.applyLayer(op)
			f.addLevel(len(units), countFanOut(op)+maxCandidates)
		}
	}
	for j := range f.inputs {
		f.inputs[j].sortKnots()
	}
	stride := slices.MaxFunc(f.levels, func(a, b level) int { return a.stride - b.stride }).stride
	f.lower, f.upper, f.scratch, f.zeros.Data = make([]float32, stride), make([]float32, stride), make([]float32, stride), make([]float32, stride)
	return f
}

// addLevel takes the largest number of terms in a sum of its step's backward.
func (f *affineForms) addLevel(size, fanOut int) *level {
	f.levels, f.maxRowCount = append(f.levels, newLevel(size)), min(f.maxRowCount, maxLevelSize/size)
	l := &f.levels[len(f.levels)-1]
	l.transposeGamma = interval.Gamma(fanOut)
	return l
}

func newLevel(size int) level {
	n := computeStride(size)
	values := kernel.GrowAligned(new([]float32), 3*n)
	return level{
		size: size, stride: n, errors: values[:n], magnitudes: values[n : 2*n], noise: values[2*n:],
		errorsAndMagnitudes: matrix{Data: values[:2*n], Rows: 2, Cols: size, RowStride: n, ColStride: 1},
	}
}

// resize changes the width of the next forms, to at most the size that l was made with.
func (l *level) resize(size int) { l.size, l.stride = size, computeStride(size) }

// computeStride leaves a vector of padding after size values.
func computeStride(size int) int { return kernel.ComputeStride(size + kernel.MaxLanes) }

// padLength rounds n up so that a routine has no tail, which is slow without mask registers.
func padLength(n int) int { return (n + 7) &^ 7 }

// allocateMatrix returns a matrix for the units of l, with stale values from buffer, or zeros if that has to grow.
func (l *level) allocateMatrix(buffer *[]float32, rows int) matrix {
	n := rows * l.stride
	if n > len(*buffer) {
		kernel.GrowAligned(buffer, n+n/4)
	}
	return matrix{Data: (*buffer)[:n], Rows: rows, Cols: l.size, RowStride: l.stride, ColStride: 1}
}

// allocateForms gives l stale forms of the current variables, in the buffer that the previous call did not use.
func (f *affineForms) allocateForms(l *level) {
	f.formBuffers[0], f.formBuffers[1] = f.formBuffers[1], f.formBuffers[0]
	f.allocateFormsIn(&f.formBuffers[0], l)
}

func (f *affineForms) allocateFormsIn(buffer *[]float32, l *level) {
	l.forms = l.allocateMatrix(buffer, f.countRows())
	l.groupCount, l.rangeScale = len(f.groupEnds), float32(1+interval.Gamma(len(f.groupEnds)))
}

func (f *affineForms) countRows() int { return f.sourceRows[len(f.sourceRows)-1] }

// addSource appends a source with the given number of variables, and returns its first row.
func (f *affineForms) addSource(variableCount int) int {
	first := f.countRows()
	if f.sourceRows = append(f.sourceRows, first+variableCount); variableCount > 0 {
		f.groupEnds = append(f.groupEnds, int32(f.countRows()-1))
	}
	return first
}

// sliceMatrix returns the given rows and columns of m. Its data continues to the end of m's.
func sliceMatrix(m *matrix, rows, columns nn.Range) matrix {
	return m.Part(rows.Start, rows.Len(), columns.Start, columns.Len())
}

func getMatrixRow(m *matrix, i int) []float32 { return m.Data[i*m.RowStride:][:m.Cols] }

// getCoefficients returns the forms of l without their bases, from the given unit on.
func (l *level) getCoefficients(unit int) matrix {
	return matrix{Data: l.forms.Data[min(l.stride+unit, len(l.forms.Data)):], Rows: l.forms.Rows - 1, RowStride: l.stride}
}

// propagate computes the forms of the outputs over the box from lo to hi. It reports
// false if they would be too large, or if a value could overflow.
func (f *affineForms) propagate(lo, hi []float32) bool {
	f.lo, f.hi, f.underflow = lo, hi, 0
	f.addInputVariables()
	if f.countRows() > f.maxRowCount {
		return false
	}
	for i := range f.skipped {
		if !(f.skipped[i].computeMagnitude(lo, hi) < interval.Huge) {
			return false
		}
	}
	f.setFirstLevel()
	for k := range f.levels {
		l := &f.levels[k]
		if k > 0 {
			f.steps[k-1].forward(f, l, &f.levels[k-1])
		}
		magnitude := float64(kernel.MaxAbs(l.magnitudes[:l.size]))
		if !(magnitude < interval.Huge) {
			return false
		}
		// A gradient is a sum of under 2²⁴ terms, each of which can lose 2⁻¹⁴⁹.
		f.underflow += 0x1p-125 * float64(l.size) * magnitude
	}
	return true
}

// computeRanges sets the first n values of f.lower and f.upper to bounds on the variable terms of b − a,
// which are coefficients of l.
func (f *affineForms) computeRanges(n int, l *level, a, b *matrix) {
	kernel.SumGroupExtrema(f.lower[:padLength(n)], f.upper, a, b, f.groupEnds[:l.groupCount], l.rangeScale)
}

// computeLevelRanges is computeRanges for the forms of l.
func (f *affineForms) computeLevelRanges(l *level) {
	f.computeRanges(l.size, l, &f.zeros, new(l.getCoefficients(0)))
}

// boundValue returns the bounds of a unit of l, after computeLevelRanges.
func (f *affineForms) boundValue(l *level, unit int) (lo, hi float64) {
	base, err := float64(l.forms.Data[unit]), float64(l.errors[unit])
	return base + float64(f.lower[unit]) - err, base + float64(f.upper[unit]) + err
}

// roundUp converts a bound on an error. It allows for the rounding of a few sums of the result.
func roundUp(x float64) float32 { return float32(x*(1+8*interval.Roundoff) + interval.Tiny) }
