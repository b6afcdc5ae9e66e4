package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A Quantizer computes a layer's weights from their latent values.
type Quantizer interface {
	// Quantize sets weights, which may be values itself, on up to the given number of threads.
	Quantize(weights, values []float32, threads int)
}

// MaxLevels is the number of magnitudes that fit in 4 bits, beside a sign and a zero.
const MaxLevels = 7

// PowerOfTwo rounds each weight to 0 or to ±scale/2^k, for k below Levels. The
// scale is a power of two for each layer, so the layer needs no multiplication.
type PowerOfTwo struct {
	Levels int // 1 gives ternary weights; 0 stands for MaxLevels
}

// Quantize implements [Quantizer]. From MaxLevels on, the scale follows the largest
// weight. With fewer levels most weights would then round to 0, so it follows their
// root mean square.
func (q PowerOfTwo) Quantize(weights, values []float32, threads int) {
	var target float64
	if levels := q.getLevels(); levels >= MaxLevels {
		target = float64(kernel.MaxAbsWeight(values, threads))
	} else {
		target = computeRMS(values) * min(float64(levels)+0.2, 4)
	}
	scale := chooseLayerScale(target)
	kernel.RoundWeights(weights, values, scale, computeSmallestLevel(scale, q.getLevels()), threads)
}

func (q PowerOfTwo) getLevels() int { return cmp.Or(q.Levels, MaxLevels) }

func (q PowerOfTwo) validate(*nn.Network) error {
	if q.Levels < 0 || q.Levels > 31 {
		return fmt.Errorf("PowerOfTwo.Levels must be from 0 to 31, got %d", q.Levels)
	}
	return nil
}

func chooseLayerScale(target float64) float32 { return float32(kernel.NearestPow2(max(target, 1e-6))) }

func computeSmallestLevel(scale float32, levels int) float32 {
	return scale / float32(int(1)<<(levels-1))
}

func computeRMS(values []float32) float64 {
	return math.Sqrt(float64(kernel.Dot(values, values)) / float64(max(len(values), 1)))
}

// InputGains is the [Hook] that gives each group of inputs a learned gain, shared by
// all of its weights in the first layer, which is dense and linear. The decay of the
// gains fades out the groups that do not help.
type InputGains struct {
	// Groups has the group of each of the layer's inputs, numbered from 0.
	Groups []int

	// Multiplier is a constant factor on the weights, which therefore learn that
	// many times faster. 0 stands for 1.
	Multiplier float32
}

// Attach implements [Hook].
func (h InputGains) Attach(t *Trainer) error {
	p := t.Parameters[0]
	if l := p.Layer; l.Kind != nn.Linear || l.Groups != 1 || len(h.Groups) != l.Inputs || slices.Min(h.Groups) < 0 {
		return fmt.Errorf("InputGains needs a dense linear first layer and a group >= 0 for each of its %d inputs", l.Inputs)
	}
	h.Multiplier = cmp.Or(h.Multiplier, 1)
	g := &gainQuantizer{InputGains: h, gains: t.AddTensor(slices.Repeat([]float32{1}, slices.Max(h.Groups)+1)), next: p.Quantizer, factors: make([]float32, len(h.Groups))}
	g.gains.Decay, g.gains.Rate, p.Decay, p.Quantizer = 0.4+p.Decay, 2, 2*p.Decay, g

	n := len(h.Groups)
	sums, product, gradient := make([]float32, n), make([]float32, n), make([]float32, len(g.gains.Values))
	t.On(AfterBackward, func() { // the chain rule, from the weights to the gains and the latent values
		clear(sums)
		for i := 0; i < len(p.Values); i += n {
			row := p.Gradient[i : i+n]
			kernel.Mul(product, row, p.Values[i:i+n])
			kernel.Axpy(sums, product, h.Multiplier)
			kernel.Mul(row, row, g.factors)
		}
		clear(gradient)
		for j, sum := range sums {
			gradient[h.Groups[j]] += sum
		}
		t.Update(g.gains, gradient)
	})
	return nil
}

// A gainQuantizer applies the gains to the latent values, and then any other quantizer.
type gainQuantizer struct {
	InputGains
	gains *Tensor
	next  Quantizer

	factors, inverses []float32 // for each input
}

func (g *gainQuantizer) Quantize(weights, values []float32, threads int) {
	for j, group := range g.Groups {
		g.factors[j] = g.Multiplier * g.gains.Values[group]
	}
	multiplyColumns(weights, values, g.factors)
	if g.next != nil {
		g.next.Quantize(weights, weights, threads)
	}
}

// removeGains sets values to the latent values that give weights. They tend to 0 with the gain.
func (g *gainQuantizer) removeGains(values, weights []float32) {
	const epsilon = 1e-4
	g.inverses = kernel.Resize(g.inverses, len(g.factors))
	for j, factor := range g.factors {
		g.inverses[j] = factor / (factor*factor + epsilon)
	}
	multiplyColumns(values, weights, g.inverses)
}

// multiplyColumns multiplies each row of a matrix by factors.
func multiplyColumns(dst, matrix, factors []float32) {
	for i, n := 0, len(factors); i < len(dst); i += n {
		kernel.Mul(dst[i:i+n], matrix[i:i+n], factors)
	}
}
