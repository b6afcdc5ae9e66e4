package preprocess

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

const (
	MaxWhitenedColumns = 1024 // numeric columns; the work grows with their cube
	minVarianceRatio   = 1e-8 // components with less than this fraction of the first one's variance are dropped
	maxCorrelation     = 0.2  // whitening stops once no correlation exceeds this
	maxRounds          = 6    // maximum number of layers
)

// whiten returns power-of-two linear layers that replace the numeric inputs by
// up to k uncorrelated values of deviation about 1, which span roughly their
// first principal components. Other inputs pass through.
//
// One rounded layer cannot do that when the columns are nearly collinear, as
// in a spectrum: the rounding error along the first component dominates the others.
// So further small layers each subtract most of the remaining error.
func whiten(inputs []Input, k int) ([]nn.Operator, []Input) {
	var numeric []int
	var others [][]nn.Entry
	for j, in := range inputs {
		if in.IsNumeric {
			numeric = append(numeric, j)
		} else {
			others = append(others, []nn.Entry{{Input: j, Weight: 1}})
		}
	}
	var eigen mat.EigenSym
	if len(numeric) == 0 || !eigen.Factorize(computeCovariance(inputs, numeric), true) {
		return nil, inputs
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	variances := eigen.Values(nil) // rising

	var rows [][]nn.Entry
	for c := len(numeric) - 1; c >= 0 && len(rows) < k && variances[c] > minVarianceRatio*variances[len(numeric)-1]; c-- {
		rows = append(rows, roundRow(numeric, mat.Col(nil, c, &vectors)))
	}
	components := make([]int, len(rows))
	for i := range components {
		components[i] = i
	}
	var layers []nn.Operator
	for done := len(rows) == 0; !done; {
		l := nn.Sparse(nn.Linear, len(inputs), append(rows, others...))
		inputs = applyLayer(l, inputs)
		for i := range components {
			start, end := l.Span(i)
			standardize(inputs[i].Values, l.Weights[start:end])
		}
		layers = append(layers, l)
		for i := range others {
			others[i][0].Input = len(components) + i
		}
		rows, done = decorrelate(computeCovariance(inputs, components))
		done = done || len(layers) == maxRounds
	}
	return layers, inputs
}

// decorrelate returns rows that subtract from each value its regression on the
// earlier ones, or done if no two values are correlated enough to need it.
func decorrelate(cov *mat.SymDense) (rows [][]nn.Entry, done bool) {
	n := cov.SymmetricDim()
	done = true
	for i := range n {
		// Greedy rounding: each weight also compensates for those rounded before.
		weights, residual := make([]float64, i+1), mat.Col(nil, i, cov)
		weights[i] = 1
		for range 4 * i {
			best, gain, step := 0, 0.0, 0.0
			for j := range i {
				if cov.At(j, j) == 0 {
					continue
				}
				done = done && math.Abs(cov.At(i, j)) <= maxCorrelation*math.Sqrt(cov.At(i, i)*cov.At(j, j))
				d := float64(roundPow2(weights[j]-residual[j]/cov.At(j, j))) - weights[j]
				if g := -d * (2*residual[j] + d*cov.At(j, j)); g > gain {
					best, gain, step = j, g, d
				}
			}
			weights[best] += step
			for j := range i {
				residual[j] += step * cov.At(j, best)
			}
		}
		row := make([]nn.Entry, i+1)
		for j, w := range weights {
			row[j] = nn.Entry{Input: j, Weight: float32(w)}
		}
		rows = append(rows, row)
	}
	return rows, done
}

// roundPow2 rounds a weight to 0 or a power of two from 1/64 to 1, with its sign.
func roundPow2(w float64) float32 {
	x := []float32{float32(w)}
	kernel.RoundPow2(x, x, 1, 1.0/64)
	return x[0]
}

func roundRow(inputs []int, weights []float64) []nn.Entry {
	maxMagnitude := max(slices.Max(weights), -slices.Min(weights))
	row := make([]nn.Entry, len(inputs))
	for i, j := range inputs {
		row[i] = nn.Entry{Input: j, Weight: roundPow2(weights[i] / maxMagnitude)}
	}
	return row
}

// standardize scales values, and the weights that gave them, by the power of
// two that brings their deviation nearest to 1.
func standardize(values, weights []float32) {
	_, deviation := stat.MeanStdDev(toFloat64(values), nil)
	if !(deviation > 1e-6) {
		return
	}
	scale := float32(1 / kernel.NearestPow2(deviation))
	kernel.Affine(values, values, scale, 0)
	kernel.Affine(weights, weights, scale, 0)
}

func computeCovariance(inputs []Input, indexes []int) *mat.SymDense {
	x := mat.NewDense(len(inputs[0].Values), len(indexes), nil)
	for c, j := range indexes {
		x.SetCol(c, toFloat64(inputs[j].Values))
	}
	var cov mat.SymDense
	stat.CovarianceMatrix(&cov, x, nil)
	return &cov
}

func toFloat64(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, v := range values {
		wide[i] = float64(v)
	}
	return wide
}
