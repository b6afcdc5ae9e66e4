package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A SignalBuilder appends operators to the network of a signal. The methods that fit an operator
// measure Windows, which the operators so far are applied to.
type SignalBuilder struct {
	Operators []nn.Operator
	Shape     nn.Shape // of the outputs so far

	Windows      nn.Batch
	appliedCount int // of the operators that Windows already reflects
}

// Add appends an operator.
func (b *SignalBuilder) Add(op nn.Operator) {
	b.Operators, b.Shape = append(b.Operators, op), op.OutputShape()
}

// AddPointwise appends op, applied at every position.
func (b *SignalBuilder) AddPointwise(op nn.Operator) {
	b.Add(&nn.Pointwise{Input: b.Shape, Operator: op})
}

// AddConvolution appends a convolution without padding.
func (b *SignalBuilder) AddConvolution(kernel *nn.Layer, axis nn.Axis) {
	b.Add(&nn.Convolution{Input: b.Shape, Window: nn.Window{X: axis}, Kernel: kernel})
}

// AddPadding appends the padding, if any, with which a window along axis has a position for every
// Stride inputs, rounded up. No field of axis is 0.
func (b *SignalBuilder) AddPadding(axis nn.Axis, isZero bool) {
	lastStart := (b.Shape.Width - 1) / axis.Stride * axis.Stride
	if count := lastStart + (axis.Size-1)*axis.Dilation + 1 - b.Shape.Width; count > 0 {
		b.Add(&nn.Pad{Input: b.Shape, Before: count / 2, After: count - count/2, IsZero: isZero})
	}
}

// AddGlobalPool appends a pool over all positions, whose sum is shifted to about the mean.
func (b *SignalBuilder) AddGlobalPool(kinds ...nn.Kind) {
	pool := &nn.GlobalPool{Input: b.Shape, Kinds: kinds}
	if slices.Contains(kinds, nn.Linear) {
		pool.Scale = ComputeMeanScale(b.Shape.Width)
	}
	b.Add(pool)
}

// ComputeMeanScale returns the power of two that is nearest to 1/count.
func ComputeMeanScale(count int) float32 { return float32(kernel.NearestPow2(1 / float64(count))) }

// collectChannel returns one channel of the outputs so far, window by window.
func (b *SignalBuilder) collectChannel(channel int) [][]float64 {
	if pending := b.Operators[b.appliedCount:]; len(pending) > 0 {
		b.Windows, b.appliedCount = nn.NewPass(&nn.Network{Operators: pending, Encoder: len(pending)}).Forward(b.Windows), len(b.Operators)
	}
	windows := make([][]float64, b.Windows.Rows())
	for row := range windows {
		windows[row] = make([]float64, b.Shape.Width)
		for position := range windows[row] {
			windows[row][position] = float64(b.Windows.At(row, position*b.Shape.Channels+channel))
		}
	}
	return windows
}

// AddDifferences makes the channels x[t], followed by x[t] − x[t−1].
func (b *SignalBuilder) AddDifferences() {
	channels := b.Shape.Channels
	rows := make([][]nn.Entry, 2*channels)
	for c := range channels {
		rows[c] = []nn.Entry{{Input: 2*c + 1, Weight: 1}}
		rows[channels+c] = []nn.Entry{{Input: 2 * c, Weight: -1}, {Input: 2*c + 1, Weight: 1}}
	}
	b.AddConvolution(nn.Sparse(nn.Linear, 2*channels, rows), nn.Axis{Size: 2})
}

// AddLogarithms appends the signed logarithm of each channel. It resolves 1/32 of the channel's
// deviation, or less if a tenth of the windows are so quiet that they need it.
func (b *SignalBuilder) AddLogarithms(keepsInputs bool) {
	const resolution, quietResolution, quietFraction = 32, 4, 0.1
	b.addLogarithm(keepsInputs, func(windows [][]float64) float64 {
		deviations := make([]float64, len(windows))
		for i, window := range windows {
			deviations[i] = stat.PopStdDev(window, nil)
		}
		return min(stat.PopStdDev(slices.Concat(windows...), nil)/resolution, computePositiveQuantile(deviations, quietFraction)/quietResolution)
	})
}

// addLogarithm appends a logarithm that is linear below the unit that chooseUnit returns for each channel.
func (b *SignalBuilder) addLogarithm(keepsInputs bool, chooseUnit func(windows [][]float64) float64) {
	const maxOctaves, headroomOctaves = 25, 2 // the integer program resolves the unit with the remaining bits
	l := &nn.Logarithm{Exponents: make([]int, b.Shape.Channels), Octaves: 1, KeepsInputs: keepsInputs}
	for c := range l.Exponents {
		windows := b.collectChannel(c)
		values := slices.Concat(windows...)
		magnitude := max(slices.Max(values), -slices.Min(values), minDeviation)
		unit := min(max(chooseUnit(windows), math.Ldexp(magnitude, -maxOctaves)), magnitude)
		l.Exponents[c] = -int(math.Round(math.Log2(unit)))
		l.Octaves = max(l.Octaves, math.Ilogb(magnitude)+l.Exponents[c]+1+headroomOctaves)
	}
	b.AddPointwise(l)
}

// computePositiveQuantile returns a quantile of the values that are above 0, or +∞ if there are none.
func computePositiveQuantile(values []float64, fraction float64) float64 {
	values = slices.DeleteFunc(slices.Sorted(slices.Values(values)), func(x float64) bool { return !(x > 0) })
	if len(values) == 0 {
		return math.Inf(1)
	}
	return stat.Quantile(fraction, stat.Empirical, values, nil)
}

// minDeviation is the deviation, in encoded units, below which a channel is not amplified further.
const minDeviation = 1.0 / 1024

// AddScaling scales each channel by the power of two nearest to the inverse of its deviation, and clamps it.
func (b *SignalBuilder) AddScaling(subtractsMean bool) {
	const limit = 16
	segments := nn.Clamp(b.Shape.Channels, -limit, limit)
	for c := range segments.Outputs {
		mean, deviation := stat.PopMeanStdDev(slices.Concat(b.collectChannel(c)...), nil)
		if !subtractsMean {
			mean, deviation = 0, math.Hypot(mean, deviation)
		}
		scale := kernel.NearestPow2(1 / max(deviation, minDeviation))
		segments.Outputs[c].Scale, segments.Outputs[c].Shift = float32(scale), float32(math.Round(-mean*scale))
	}
	b.AddPointwise(segments)
}
