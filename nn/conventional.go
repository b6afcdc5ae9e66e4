package nn

import (
	"fmt"
	"math"
	"slices"
)

// The constructors in this file rewrite a conventional layer, given as a linear
// layer and a bias, in the three kinds. A nil bias stands for zeros. They copy
// their arguments, and panic if the shapes disagree.

// Maxout returns a linear and a max-plus layer that compute maxout units. Each
// range of pieces outputs of linear belongs to one unit:
//
//	y[i] = max over k < pieces of linear(x)[i·pieces+k] + bias[i·pieces+k]
func Maxout(linear *Layer, bias []float32, pieces int) []Operator {
	bias = copyBias(linear, bias)
	if pieces < 1 || linear.Outputs%pieces != 0 {
		panic(fmt.Sprintf("nn: %d outputs do not split into units of %d pieces", linear.Outputs, pieces))
	}
	units := linear.Outputs / pieces
	return []Operator{linear.Clone(), Grouped(MaxPlus, linear.Outputs, units, units, bias)}
}

// ReLU returns a linear and a max-plus layer that compute max(z, 0), where
// z = linear(x) + bias. The linear one gains a row of zeros, which supplies the 0.
func ReLU(linear *Layer, bias []float32) []Operator {
	return LeakyReLU(linear, bias, 0)
}

// LeakyReLU is [ParametricReLU] with one slope for all units.
func LeakyReLU(linear *Layer, bias []float32, slope float32) []Operator {
	return ParametricReLU(linear, bias, slices.Repeat([]float32{slope}, linear.Outputs))
}

// ParametricReLU returns layers that compute z = linear(x) + bias where that is
// positive, and slopes[i]·z elsewhere.
//
// A unit is max(z, λz) if its slope λ is at most 1, and min(z, λz) otherwise.
// So the result is a linear and a max-plus layer, with a min-plus layer between
// them only if some slope exceeds 1.
func ParametricReLU(linear *Layer, bias, slopes []float32) []Operator {
	bias = copyBias(linear, bias)
	if len(slopes) != linear.Outputs {
		panic(fmt.Sprintf("nn: %d slopes for %d units", len(slopes), linear.Outputs))
	}
	// Below the rows of linear come their multiples by each slope. All slopes
	// of 0 share one row.
	rows := linear.Rows()
	units := make([][]Entry, linear.Outputs)
	zero := -1
	for i, slope := range slopes {
		units[i] = []Entry{{i, bias[i]}}
		switch slope {
		case 1:
		case 0:
			if zero < 0 {
				zero, rows = len(rows), append(rows, nil)
			}
			units[i] = append(units[i], Entry{zero, 0})
		default:
			scaled := slices.Clone(rows[i])
			for k := range scaled {
				scaled[k].Weight *= slope
			}
			units[i] = append(units[i], Entry{len(rows), slope * bias[i]})
			rows = append(rows, scaled)
		}
	}
	stacked := Sparse(Linear, linear.Inputs, rows)
	if linear.Groups == 1 {
		stacked = stacked.ToDense()
	}
	if slices.Max(slopes) <= 1 {
		return []Operator{stacked, Sparse(MaxPlus, len(rows), units)}
	}

	// The min-plus layer computes the units whose slope exceeds 1, and copies the others' pieces.
	var mins, maxes [][]Entry
	for i, unit := range units {
		width := 1
		if slopes[i] > 1 {
			width = len(unit)
		}
		var row []Entry
		for pieces := range slices.Chunk(unit, width) {
			row = append(row, Entry{Input: len(mins)})
			mins = append(mins, pieces)
		}
		maxes = append(maxes, row)
	}
	return []Operator{stacked, Sparse(MinPlus, len(rows), mins), Sparse(MaxPlus, len(mins), maxes)}
}

// LogSumExp returns the linear and the max-plus layer that the network
//
//	T·log Σ exp((linear(x)[i] + bias[i]) / T)
//
// becomes as T falls to 0, which is Maslov dequantization. At any T the sum
// exceeds these layers' one output by between 0 and [DequantizationGap].
func LogSumExp(linear *Layer, bias []float32) []Operator {
	return Maxout(linear, bias, linear.Outputs)
}

// DequantizationGap returns T·log n, the maximum by which a log-sum-exp of n terms
// at temperature T exceeds their maximum.
func DequantizationGap(temperature float64, terms int) float64 {
	return temperature * math.Log(float64(terms))
}

// LogSumExpDifference returns the limit, as T falls to 0, of one [LogSumExp]
// network minus another. It is a tropical rational function: a linear layer, a
// max-plus layer, and a linear layer that subtracts.
func LogSumExpDifference(plus *Layer, plusBias []float32, minus *Layer, minusBias []float32) []Operator {
	return subtractPolynomials(MaxPlus, plus, plusBias, minus, minusBias)
}

func subtractPolynomials(kind Kind, plus *Layer, plusBias []float32, minus *Layer, minusBias []float32) []Operator {
	if plus.Inputs != minus.Inputs {
		panic(fmt.Sprintf("nn: plus.Inputs is %d, but minus.Inputs is %d", plus.Inputs, minus.Inputs))
	}
	stacked := Sparse(Linear, plus.Inputs, append(plus.Rows(), minus.Rows()...)).ToDense()
	polynomials := Sparse(kind, stacked.Outputs, [][]Entry{
		makeEntries(0, copyBias(plus, plusBias)),
		makeEntries(plus.Outputs, copyBias(minus, minusBias)),
	})
	return []Operator{stacked, polynomials, Dense(Linear, 2, 1, []float32{1, -1})}
}

// makeEntries returns entries with the given weights to consecutive inputs.
func makeEntries(first int, weights []float32) []Entry {
	entries := make([]Entry, len(weights))
	for k, w := range weights {
		entries[k] = Entry{first + k, w}
	}
	return entries
}

// copyBias checks that bias suits linear and returns a copy, or zeros for nil.
func copyBias(linear *Layer, bias []float32) []float32 {
	switch {
	case linear.Kind != Linear:
		panic(fmt.Sprintf("nn: expected a linear layer, got a %v layer", linear.Kind))
	case bias == nil:
		return make([]float32, linear.Outputs)
	case len(bias) != linear.Outputs:
		panic(fmt.Sprintf("nn: %d biases for %d outputs", len(bias), linear.Outputs))
	}
	return slices.Clone(bias)
}
