package testmodel

import (
	"math"
	"math/rand/v2"

	"github.com/mmp/mmp/fixed"
)

// A SoftmaxCase is a random calibration of outputs that are scores times 2^Exponent.
type SoftmaxCase struct {
	fixed.Calibration
	OutputCount, Exponent int
	Softmax               *fixed.Softmax
	random                *rand.Rand
}

// NewSoftmaxCase cycles, with the seed, through a margin, several classes and multilabel, with and
// without shifts. One case in four has an extreme scale.
func NewSoftmaxCase(seed uint64, maxOutputCount int) *SoftmaxCase {
	random := rand.New(rand.NewPCG(seed, 9))
	c := &SoftmaxCase{OutputCount: 1, Exponent: random.IntN(34) - 4, random: random}
	c.Temperature, c.IsMultilabel = math.Exp(random.NormFloat64()), seed%5 == 4
	if random.IntN(4) == 0 {
		c.Exponent, c.Temperature = random.IntN(120)-20, math.Exp(5*random.NormFloat64())
	}
	if seed%5 >= 2 {
		c.OutputCount = 1 + int(math.Pow(float64(maxOutputCount), random.Float64()*random.Float64()))
	}
	if seed%5 == 1 || seed%5 == 3 {
		for range max(c.OutputCount, 2) {
			shifts := []float64{random.NormFloat64() * c.Temperature, math.Ldexp(float64(random.IntN(5))/2, -c.Exponent), 0}
			c.Shifts = append(c.Shifts, shifts[random.IntN(len(shifts))])
		}
		if random.IntN(8) == 0 {
			c.Shifts[0] = -1e30
		}
	}
	c.Softmax = fixed.NewSoftmax(c.OutputCount, c.Exponent, c.Calibration)
	return c
}

// DrawOutputs returns rows of outputs: near ties, a few nats apart, and at the ends of int32.
func (c *SoftmaxCase) DrawOutputs(rowCount int) [][]int32 {
	rows := make([][]int32, rowCount)
	for i := range rows {
		center := 0.0
		if c.OutputCount > 1 && !c.IsMultilabel {
			center = float64(int32(c.random.Uint32()))
		}
		nat := math.Ldexp(c.Temperature, c.Exponent)
		deviation := []float64{1, nat, 4 * nat, 1 << 32}[i%4]
		for range c.OutputCount {
			rows[i] = append(rows[i], int32(min(max(math.Round(center+deviation*c.random.NormFloat64()), math.MinInt32), math.MaxInt32)))
		}
	}
	return rows
}
