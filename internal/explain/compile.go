package explain

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A compiler turns operators into stages. No stage adds a bias: it is folded into the next activation.
type compiler struct {
	stages chain

	// The current stage.
	activation            activation
	inputCount, unitCount int
	layers                []*nn.Layer // linear

	bias  []float64 // that the current values lack
	signs []float64 // of the current values, as in segment.inputSign
}

// newMemberCompiler returns a compiler for operators that read the network's inputs.
func newMemberCompiler(inputCount int) *compiler {
	return &compiler{bias: make([]float64, inputCount), signs: slices.Repeat([]float64{1}, inputCount)}
}

// compileStages returns the stages of operators, and the bias that their outputs lack.
func (c *compiler) compileStages(operators []nn.Operator) (stages chain, outputBias []float64) {
	c.inputCount, c.unitCount = len(c.bias), len(c.bias)
	for _, op := range nn.Chain(operators...).Expand().Primitives().Operators {
		if s, ok := op.(*nn.Segments); ok {
			c.addSegments(s)
		} else if l := op.(*nn.Layer); l.Kind == nn.Linear {
			c.addLinear(l)
		} else {
			c.addTropical(l)
		}
	}
	c.finishStage()
	return c.stages, c.bias
}

func (c *compiler) addLinear(l *nn.Layer) {
	bias, signs := make([]float64, l.Outputs), make([]float64, l.Outputs)
	for i := range bias {
		isFirst := true
		for j, w := range l.Entries(i) {
			bias[i] += float64(w) * c.bias[j]
			if sign := c.signs[j] * math.Copysign(1, float64(w)); isFirst {
				signs[i], isFirst = sign, false
			} else if sign != signs[i] {
				signs[i] = 0
			}
		}
	}
	c.layers, c.bias, c.signs = append(c.layers, l), bias, signs
}

func (c *compiler) addSegments(s *nn.Segments) {
	a := make(segments, len(s.Outputs))
	for i, s := range s.Outputs {
		shift := float64(s.Shift) + float64(s.Scale)*c.bias[s.Input]
		a[i] = segment{piece{int32(s.Input), s.Scale}, shift, float64(min(s.Lo, s.Hi)), float64(s.Hi), c.signs[s.Input]}
	}
	c.startStage(a, s.Inputs, len(a))
}

func (c *compiler) addTropical(l *nn.Layer) {
	a, op := tropical{sign: 1, rows: make([][]entry, l.Outputs)}, kernel.Max
	if l.Kind == nn.MinPlus {
		a.sign, op = -1, kernel.Min
	}
	isBias, maxEntryCount := l.Inputs == l.Outputs, 0
	for i := range a.rows {
		for j, w := range l.Entries(i) {
			a.rows[i] = append(a.rows[i], entry{int32(j), float64(w) + c.bias[j]})
		}
		isBias, maxEntryCount = isBias && len(a.rows[i]) == 1 && int(a.rows[i][0].index) == i, max(maxEntryCount, len(a.rows[i]))
	}
	switch {
	case isBias:
		for i, row := range a.rows {
			c.bias[i] = row[0].weight
		}
	case maxEntryCount <= 2 && l.Outputs < l.Inputs:
		c.addPairs(&pairs{tropical: a, op: op})
	default:
		c.startStage(&a, l.Inputs, l.Outputs)
	}
}

// addPairs reorders the outputs of the last linear layer into the two halves that a reads.
func (c *compiler) addPairs(a *pairs) {
	if len(c.layers) == 0 {
		c.layers = append(c.layers, nn.Identity(nn.Linear, len(c.bias)))
	}
	last, half := &c.layers[len(c.layers)-1], padLength(len(a.rows))
	rows, reordered := (*last).Rows(), make([][]nn.Entry, 2*half)
	a.weights = slices.Concat(make([]float64, half), slices.Repeat([]float64{kernel.Zero[float64](a.op)}, half))
	for i, row := range a.rows {
		for k, e := range row {
			input := i + k*half
			reordered[input], a.weights[input], row[k].index = rows[e.index], e.weight, int32(input)
		}
	}
	*last = nn.Sparse(nn.Linear, (*last).Inputs, reordered)
	c.startStage(a, 2*half, len(a.rows))
}

func (c *compiler) startStage(a activation, inputCount, unitCount int) {
	c.finishStage()
	c.activation, c.inputCount, c.unitCount = a, inputCount, unitCount
	c.bias, c.signs = make([]float64, unitCount), make([]float64, unitCount)
}

// finishStage appends the current stage. The layers that its linearMap cannot take get stages without an activation.
func (c *compiler) finishStage() {
	if c.activation != nil && len(c.layers) == 0 {
		c.layers = append(c.layers, nn.Identity(nn.Linear, c.unitCount))
	}
	for s := (stage{activation: c.activation, inputCount: c.inputCount, unitCount: c.unitCount}); len(c.layers) > 0; {
		width := 0
		if l := c.layers[0]; !isDense(l) {
			s.linear.sparse, width, c.layers = newSparseMatrix(l), l.Outputs, c.layers[1:]
		}
		if len(c.layers) > 0 && isDense(c.layers[0]) {
			s.linear.dense, width, c.layers = newDenseMatrix(c.layers[0]), c.layers[0].Outputs, c.layers[1:]
		}
		c.stages, s = append(c.stages, s), stage{inputCount: width, unitCount: width}
	}
}

// isDense reports whether a vectorized product with all of a layer's area is faster than one with its entries.
func isDense(l *nn.Layer) bool {
	const maxAreaPerEntry = 12
	entryCount := int64(0)
	for i := range l.Outputs {
		for range l.Entries(i) {
			entryCount++
		}
	}
	return int64(l.Inputs)*int64(l.Outputs) <= maxAreaPerEntry*entryCount
}
