package train

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/monotone"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/verify"
)

// FineTuning is the [Hook] for a network that is trained already.
//
// Its layers may be of any scale, so each learns at a rate in proportion to its own:
// that of a linear layer's weights, or of the values that a tropical layer compares.
// A [PowerOfTwo] quantizer keeps one scale for each weight, which leaves weights that
// are powers of two as they are, and freezes the weights gradually, the largest first.
// The network's body must have only layers and biases.
type FineTuning struct {
	// Data is a sample on which the tropical layers' inputs are measured.
	Data Dataset

	// Trends, if set, is as in [Monotone]. The trends that the weights prove are kept.
	Trends []verify.Trend
}

// Attach implements [Hook].
func (h FineTuning) Attach(t *Trainer) error {
	if h.Trends == nil {
		h.Trends = make([]verify.Trend, t.Network.Inputs())
	}
	_, trends, err := t.propagateToBody("FineTuning", h.Trends)
	if err := cmp.Or(err, validateDataset(h.Data, t)); err != nil {
		return err
	}
	rows := make([]int32, min(h.Data.Len(), 256))
	for i := range rows {
		rows[i] = int32(i * h.Data.Len() / len(rows))
	}
	var batch Examples
	h.Data.Load(&batch, rows)
	t.Predict(batch.Inputs)
	for k, p := range t.Parameters {
		inputs := trends
		switch trends = monotone.Propagate(inputs, p.Layer); {
		case p.Layer.Kind != nn.Linear:
			p.Rate = computeDeviation(t.Pass.Input(k)) / 2
		case len(p.Values) <= p.Layer.Outputs && p.Layer.Count().Multiplications == 0:
			p.Frozen = true // it only copies values, as [x, −x] does
		default:
			tuneLinear(t, p, inputs, trends)
		}
	}
	return nil
}

// computeDeviation returns the root of the mean variance of the columns of x.
func computeDeviation(x nn.Batch) float32 {
	centred, sum := make([]float32, x.Rows()), 0.0
	for column := range slices.Chunk(x.ColumnMajor(), x.Rows()) {
		kernel.Affine(centred, column, 1, -kernel.Total(column)/float32(x.Rows()))
		sum += float64(kernel.Dot(centred, centred))
	}
	return float32(math.Sqrt(sum / float64(x.Rows()*x.Width())))
}

// tuneLinear prepares a linear layer whose inputs and outputs keep the given trends.
func tuneLinear(t *Trainer, p *Parameter, inputs, outputs []verify.Trend) {
	l, limit := p.Layer, nn.MinPlus.Zero()
	isRounded := l.Count().Multiplications == 0
	var fixed *fixedScaleQuantizer
	if q, ok := p.Quantizer.(PowerOfTwo); ok {
		if isRounded && q.Levels == 0 {
			fixed = newPreservingQuantizer(l)
		} else {
			fixed = &fixedScaleQuantizer{slices.Repeat([]float32{chooseScale(p.Values, q.getLevels())}, len(p.Values)), q.getLevels()}
		}
		kernel.Div(p.Values, p.Values, fixed.scales)
		p.Quantizer, limit = fixed, 1.5 // a value far past its scale could not come back in time
	}
	p.Rate = float32(computeRMS(p.Values))

	// A row of zeros is the 0 of a ReLU, and a rounded layer may have dropped an
	// input to save bytes. Both stay so.
	isRead, isLive := slices.Repeat([]bool{!isRounded}, l.Inputs), make([]bool, l.Outputs)
	for i := range isLive {
		for j := range l.Entries(i) {
			isRead[j], isLive[i] = true, true
		}
	}
	b := newSignBox(l, inputs, outputs, limit)
	for i := range isLive {
		for j, index := range l.StoredEntries(i) {
			if !isLive[i] || !isRead[j] {
				b.halfLower[index], b.halfUpper[index] = 0, 0
			}
		}
	}
	if fixed != nil {
		t.On(BeforeForward, func() { fixed.freezeWeights(l.Weights, b, t.Progress) })
	}
	t.On(AfterUpdate, func() { b.project(p.Values) })
}

// A fixedScaleQuantizer is [PowerOfTwo] with a constant scale for each weight, which
// is also the unit of its latent value.
type fixedScaleQuantizer struct {
	scales []float32
	levels int
}

func (q *fixedScaleQuantizer) Quantize(weights, values []float32, _ int) {
	kernel.RoundPow2(weights, values, 1, computeSmallestLevel(1, q.levels))
	kernel.Mul(weights, weights, q.scales)
}

// freezeWeights closes the bounds on the weights as the schedule goes on, the largest
// first. A large weight that kept jumping between two levels would leave the small
// ones and the biases no constant error to compensate.
func (q *fixedScaleQuantizer) freezeWeights(weights []float32, b box, progress float64) {
	const allFrozen, perLevel = 0.8, 0.6 / MaxLevels
	level := q.levels + int(math.Floor((progress-allFrozen)/perLevel))
	if level < 0 {
		return
	}
	threshold := float32(math.Ldexp(1, -level))
	if level >= q.levels {
		threshold = 0
	}
	for index, w := range weights {
		if b.halfLower[index] != b.halfUpper[index] && max(w, -w) >= threshold*q.scales[index] {
			b.halfLower[index] = w / q.scales[index] / 2
			b.halfUpper[index] = b.halfLower[index]
		}
	}
}

// chooseScale returns the scale at which values are rounded with the least squared error.
func chooseScale(values []float32, levels int) (best float32) {
	residuals, minError := make([]float32, len(values)), float32(math.Inf(1))
	scale := 2 * float32(kernel.NearestPow2(float64(max(kernel.MaxAbs(values), 1e-30))))
	for range 10 {
		scale /= 2
		kernel.RoundPow2(residuals, values, scale, computeSmallestLevel(scale, levels))
		kernel.Axpy(residuals, values, -1)
		if sum := kernel.Dot(residuals, residuals); sum < minError || best == 0 {
			best, minError = scale, sum
		}
	}
	return best
}

// newPreservingQuantizer returns a quantizer under which a layer of powers of two stays
// as it is and takes no more bits. Consecutive rows, or else consecutive inputs, share
// a scale for as long as their exponents fit in MaxLevels.
func newPreservingQuantizer(layer *nn.Layer) *fixedScaleQuantizer {
	levels := 0
	rows, columns := make([]exponentRange, layer.Outputs), make([]exponentRange, layer.Inputs)
	for i := range rows {
		for j, w := range layer.Entries(i) {
			e, _ := nn.Log2(w)
			own := exponentRange{e, e, true}
			rows[i], columns[j] = rows[i].union(own), columns[j].union(own)
		}
	}
	byRow := !slices.ContainsFunc(rows, func(e exponentRange) bool { return e.countLevels() > MaxLevels })
	lines := columns
	if byRow {
		lines = rows
	}
	for rest := lines; len(rest) > 0; {
		n, band := 1, rest[0]
		for ; n < len(rest) && band.union(rest[n]).countLevels() <= MaxLevels; n++ {
			band = band.union(rest[n])
		}
		for i := range n {
			rest[i] = band
		}
		rest, levels = rest[n:], max(levels, band.countLevels())
	}
	scales := make([]float32, len(layer.Weights))
	for i := range rows {
		for j, index := range layer.StoredEntries(i) {
			if byRow {
				j = i
			}
			scales[index] = float32(math.Ldexp(1, lines[j].maximum))
		}
	}
	return &fixedScaleQuantizer{scales, min(1<<bits.Len(uint(cmp.Or(levels, 1)))-1, 31)}
}

// An exponentRange is the range of the exponents of some powers of two.
type exponentRange struct {
	minimum, maximum int
	isSet            bool
}

func (e exponentRange) union(f exponentRange) exponentRange {
	if !e.isSet || !f.isSet {
		return cmp.Or(e, f)
	}
	return exponentRange{min(e.minimum, f.minimum), max(e.maximum, f.maximum), true}
}

func (e exponentRange) countLevels() int { return e.maximum - e.minimum + 1 }
