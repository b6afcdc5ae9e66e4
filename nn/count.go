package nn

import (
	"math"
	"math/bits"
	"slices"
)

// Counts are the operations that one row costs when each layer is evaluated
// as written. A linear weight of ±1 costs only its addition or subtraction,
// any other power of two also costs a shift, and a tropical weight of 0 costs
// no addition.
type Counts struct {
	// Weights counts the entries that are not [Kind.Zero]. One that positions share
	// counts once, and a pool, a pad or a pointwise ReLU has none.
	Weights         int `json:"weights"`
	Multiplications int `json:"multiplications"`
	Additions       int `json:"additions"`
	Shifts          int `json:"shifts"`
	Comparisons     int `json:"comparisons"`
}

// SumOperations returns the number of operations of all four kinds.
func (c Counts) SumOperations() int {
	return c.Multiplications + c.Additions + c.Shifts + c.Comparisons
}

// Count adds up the operations of all operators, the encoder's included. They are those of
// [Network.Flatten], with two exceptions: a [Logarithm] costs what its integer stage does, and
// the members of a convolutional [Ensemble] share nothing.
func (n *Network) Count() Counts {
	var c Counts
	for _, op := range n.Operators {
		c.addOperator(op)
	}
	return c
}

func (c *Counts) addOperator(op Operator) {
	switch op := op.(type) {
	case *Pad:
	case *Convolution:
		c.addShared(op.Kernel.Count(), op.OutputShape().Size()/op.Kernel.Outputs)
	case *Pointwise:
		counts := Chain(op.Operator).Count()
		if segments, ok := op.Operator.(*Segments); ok {
			counts.Weights = segments.countConstants()
		}
		c.addShared(counts, op.Input.countPositions())
	case *Pool:
		c.addShared(countReduction(op.Kind, op.Window.CountTaps(), op.Scale), op.OutputShape().Size())
	case *GlobalPool:
		for _, pool := range op.ListPools() {
			c.addOperator(pool)
		}
	case *Logarithm:
		// The sign, the limit and a binary search for the octave; then the offset within the octave.
		c.addShared(Counts{Additions: 6, Shifts: 3, Comparisons: 2 + bits.Len(uint(op.Octaves))}, len(op.Exponents))
		c.Weights += len(op.Exponents)
	case *Ensemble:
		if !Chain(op).IsConvolutional() {
			c.addShared(op.expand().Count(), 1)
			break
		}
		for _, member := range op.Members {
			c.addShared(member.Count(), 1)
		}
		c.addShared(countReduction(Linear, len(op.Members), op.GetMemberWeight()), op.OutputShape().Size())
	default:
		for _, l := range op.Flatten() {
			c.add(l)
		}
	}
}

// addShared adds the weights of other once, and its operations positionCount times.
func (c *Counts) addShared(other Counts, positionCount int) {
	c.Weights += other.Weights
	c.Multiplications += positionCount * other.Multiplications
	c.Additions += positionCount * other.Additions
	c.Shifts += positionCount * other.Shifts
	c.Comparisons += positionCount * other.Comparisons
}

// countConstants returns the number of scales other than 1, and of shifts and bounds other than 0 and
// ±∞. A ReLU has none, although its layers have entries that copy values.
func (s *Segments) countConstants() (count int) {
	for _, segment := range s.Outputs {
		for _, value := range []float32{segment.Scale - 1, segment.Shift, segment.Lo, segment.Hi} {
			if value != 0 && isFinite(value) {
				count++
			}
		}
	}
	return count
}

// countReduction returns the operations of one output whose inputs all have the same weight.
func countReduction(kind Kind, inputCount int, weight float32) Counts {
	c := Dense(kind, inputCount, 1, slices.Repeat([]float32{weight}, inputCount)).Count()
	c.Weights = 0
	return c
}

// Count returns the operations of the layer.
func (l *Layer) Count() Counts {
	var c Counts
	c.add(l)
	return c
}

func (c *Counts) add(l *Layer) {
	for i := range l.Outputs {
		entryCount := 0
		for _, w := range l.Entries(i) {
			entryCount++
			switch exponent, isPowerOfTwo := Log2(w); {
			case l.Kind != Linear && w != 0:
				c.Additions++
			case l.Kind != Linear:
			case !isPowerOfTwo:
				c.Multiplications++
			case exponent != 0:
				c.Shifts++
			}
		}
		c.Weights += entryCount
		if l.Kind == Linear {
			c.Additions += max(entryCount-1, 0)
		} else {
			c.Comparisons += max(entryCount-1, 0)
		}
	}
}

// Log2 reports whether w is ±2^exponent.
func Log2(w float32) (exponent int, ok bool) {
	fraction, e := math.Frexp(float64(w))
	return e - 1, math.Abs(fraction) == 0.5
}
