package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// sampleInputs returns a schema of numeric fields, and its inputs on 500 rows that draw returns.
func sampleInputs(t *testing.T, draw func(rng *rand.Rand) []float64) (*data.Schema, []Input) {
	rng, rows := rand.New(rand.NewPCG(1, 2)), make([][]float64, 500)
	for i := range rows {
		rows[i] = draw(rng)
	}
	table := data.FromRows(nil, rows)
	schema, _, err := data.Infer(table, data.InferOptions{Numeric: table.Names()})
	if err != nil {
		t.Fatal(err)
	}
	bound, err := schema.Bind(table)
	if err != nil {
		t.Fatal(err)
	}
	inputs, encoded := ListInputs(schema), make([]float32, schema.Width())
	for row := range rows {
		bound.Encode(encoded, row)
		for j, value := range encoded {
			inputs[j].Values = append(inputs[j].Values, value)
		}
	}
	return schema, inputs
}

func TestSegmentsCoverTheRangeAndSumToAnIncreasingFunction(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"normal":       (*rand.Rand).NormFloat64,
		"log-normal":   func(rng *rand.Rand) float64 { return math.Exp(2 * rng.NormFloat64()) },
		"mostly zero":  func(rng *rand.Rand) float64 { return max(rng.NormFloat64()-1, 0) },
		"three values": func(rng *rand.Rand) float64 { return float64(rng.IntN(3)) },
	} {
		schema, inputs := sampleInputs(t, func(rng *rand.Rand) []float64 { return []float64{draw(rng)} })
		e := Fit(schema, inputs, Settings{Segments: 8})
		if count := len(e.Features); count < 2 || count > 8+2 { // outliers may add one at each end
			t.Fatalf("%s: %d segments", name, count)
		}
		net, values := nn.Chain(e.Operators()...), slices.Compact(slices.Sorted(slices.Values(inputs[0].Values)))
		previous := math.Inf(-1)
		for _, x := range values {
			sum := floats.Sum(toFloat64(net.Apply([]float32{x})))
			if sum <= previous {
				t.Fatalf("%s: the sum goes from %v to %v at %v", name, previous, sum, x)
			}
			previous = sum
		}
		first, last := net.Apply(values[:1]), net.Apply(values[len(values)-1:])
		for i, f := range e.Features {
			if _, isPowerOfTwo := nn.Log2(f.Scale); !isPowerOfTwo || first[i] != 0 || last[i] != f.Hi {
				t.Errorf("%s: segment %+v runs from %v to %v", name, f.Segment, first[i], last[i])
			}
		}
	}
}

func TestBypassFollowsTheSegmentsOfAColumnAndIsNotClamped(t *testing.T) {
	schema, inputs := sampleInputs(t, func(rng *rand.Rand) []float64 {
		return []float64{rng.NormFloat64(), float64(rng.IntN(2)), rng.ExpFloat64()} // two values need no segments
	})
	plain, e := Fit(schema, inputs, Settings{Segments: 4}), Fit(schema, inputs, Settings{Segments: 4, Bypass: true})
	x := []float32{100, 1, -100}
	outputs := nn.Chain(e.Operators()...).Apply(x)
	var columns []int
	for i, f := range e.Features {
		if !f.IsBypass {
			continue
		}
		columns = append(columns, f.Column)
		if isLast := i+1 == len(e.Features) || e.Features[i+1].Column != f.Column; !isLast || outputs[i] != x[f.Column] {
			t.Errorf("feature %d is %v, expected the last of column %d and %v", i, outputs[i], f.Column, x[f.Column])
		}
	}
	if !slices.Equal(columns, []int{0, 2}) {
		t.Errorf("columns %v have a bypass, expected [0 2]", columns)
	}
	if others := slices.DeleteFunc(e.Features, func(f Feature) bool { return f.IsBypass }); !slices.Equal(others, plain.Features) {
		t.Errorf("the other features are %+v, expected %+v", others, plain.Features)
	}
}

func TestWhiteningDecorrelatesWithPowersOfTwo(t *testing.T) {
	// Three latent values, each 10 times smaller than the one before, make 12 nearly collinear columns.
	schema, inputs := sampleInputs(t, func(rng *rand.Rand) (row []float64) {
		a, b, c := rng.NormFloat64(), rng.NormFloat64(), rng.NormFloat64()
		for j := range 12 {
			row = append(row, a+b*math.Sin(float64(j))/10+c*math.Cos(float64(2*j))/100)
		}
		return row
	})
	net := nn.Chain(Fit(schema, inputs, Settings{Segments: 1, Whiten: 3}).Operators()...)
	if count := net.Count().Multiplications; count != 0 || net.Outputs() != 3 {
		t.Fatalf("%d multiplications and %d outputs, expected 0 and 3", count, net.Outputs())
	}
	outputs, x := make([][]float64, 3), make([]float32, len(inputs))
	for row := range inputs[0].Values {
		for j := range x {
			x[j] = inputs[j].Values[row]
		}
		for i, y := range net.Apply(x) {
			outputs[i] = append(outputs[i], float64(y))
		}
	}
	for i, output := range outputs {
		if deviation := stat.StdDev(output, nil); deviation < 0.6 || deviation > 1.6 {
			t.Errorf("output %d has deviation %v, expected about 1", i, deviation)
		}
		for j := range i {
			if r := stat.Correlation(output, outputs[j], nil); math.Abs(r) > maxCorrelation {
				t.Errorf("outputs %d and %d have correlation %v", j, i, r)
			}
		}
	}
}
