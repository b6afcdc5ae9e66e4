package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A planFixture builds a random plan, and beside it the expected columns of each row. All numbers
// are small multiples of a power of two, so sums in any order give the same bits.
type planFixture struct {
	*rand.Rand
	plan     *Plan
	expected [][]float32
	readable []int // the columns that steps may read
}

func newPlanFixture(r *rand.Rand, rowCount int) *planFixture {
	inputCount, zeroPercent := 1+r.IntN(150), 90*r.IntN(2)
	f := &planFixture{Rand: r, plan: NewPlan(inputCount), expected: make([][]float32, rowCount)}
	f.expectColumns(InputColumn, inputCount, func([]float32, int) float32 {
		if r.IntN(100) < zeroPercent {
			return 0
		}
		return float32(r.IntN(81)-40) / 4
	})
	return f
}

// expectColumns records count columns from first on.
func (f *planFixture) expectColumns(first, count int, evaluate func(row []float32, i int) float32) {
	for r, row := range f.expected {
		row = append(row, make([]float32, first+count-len(row))...)
		for i := range count {
			row[first+i] = evaluate(row, i)
		}
		f.expected[r] = row
	}
	for i := range count {
		f.readable = append(f.readable, first+i)
	}
}

func (f *planFixture) drawWeights(count int, unit float32) []float32 {
	weights := make([]float32, count)
	for i := range weights {
		weights[i] = unit * float32(f.IntN(3)-1)
	}
	return weights
}

func applyColumnRamp(r ColumnRamp, row []float32) float32 {
	return evaluateRamp(row[r.Input], r.Scale, r.Shift, r.Lo, r.Hi)
}

// addRamps clamps columns, mostly consecutive ones. Only the results stay readable, which bounds the next sums.
func (f *planFixture) addRamps() {
	ramps, index := make([]ColumnRamp, 1+f.IntN(80)), 0
	for i := range ramps {
		if index++; f.IntN(20) == 0 {
			index = f.IntN(len(f.readable))
		}
		ramps[i] = ColumnRamp{f.readable[index%len(f.readable)], float32(f.IntN(4) - 1), float32(f.IntN(2)), -float32(f.IntN(9)), 8}
	}
	f.readable = nil
	f.expectColumns(f.plan.AddRamps(ramps), len(ramps), func(row []float32, i int) float32 { return applyColumnRamp(ramps[i], row) })
}

func (f *planFixture) addChain() (*Chain, []ColumnRamp) {
	length := []int{1, 2, 8, 9, 16, 17, 33, MaxChainLength}[f.IntN(8)]
	ramps, knots := make([]ColumnRamp, length), make([]float32, length)
	column, start := f.readable[f.IntN(len(f.readable))], -float32(f.IntN(length+1))/2
	for k := range ramps {
		knots[k] = start + float32(k+1)/2
		ramps[k] = ColumnRamp{column, 2, 1 - 2*knots[k], 0, 1}
	}
	return f.plan.AddChain(ramps, knots[:length-1]), ramps
}

// addLinear adds a curve, or a linear step with or without pairs.
func (f *planFixture) addLinear() {
	l, kind := Linear{OutputCount: 1 + f.IntN([]int{6, 40, 250}[f.IntN(3)])}, f.IntN(4)
	isCurve, chainCount, unit := kind == 0, f.IntN(2)*f.IntN(12), []float32{1, 257}[f.IntN(2)] // 257 is not a bfloat16
	if kind == 1 {
		l.OutputCount += l.OutputCount % 2
		l.Shifts = f.drawWeights(l.OutputCount, 1)
	}
	columns := slices.DeleteFunc(slices.Clone(f.readable), func(int) bool { return f.IntN(8) == 0 })
	switch f.IntN(8) {
	case 0:
		columns = nil
	case 1:
		columns = slices.Sorted(slices.Values(slices.Concat(columns, columns[:len(columns)/2])))
	}
	if isCurve {
		l.OutputCount, chainCount, columns = 1+f.IntN(9), 1, f.readable[f.IntN(len(f.readable)):][:1]
	}
	for _, column := range columns {
		l.Columns = append(l.Columns, WeightedColumn{column, f.drawWeights(l.OutputCount, unit)})
	}
	var ramps [][]ColumnRamp
	for range min(chainCount, 1+200/l.OutputCount) {
		chain, chainRamps := f.addChain()
		l.Chains, ramps = append(l.Chains, WeightedChain{chain, f.drawWeights(l.OutputCount*chain.Len(), 1)}), append(ramps, chainRamps)
	}
	computeSum := func(row []float32, output int) (sum float32) {
		for _, c := range l.Columns {
			sum += c.Weights[output] * row[c.Column]
		}
		for i, c := range l.Chains {
			for k, r := range ramps[i] {
				sum += c.Weights[output*c.Len()+k] * applyColumnRamp(r, row)
			}
		}
		return sum
	}
	f.readable = nil
	switch {
	case isCurve:
		f.expectColumns(f.plan.AddCurve(l.Chains[0], l.Columns[0]), l.OutputCount, computeSum)
	case l.Shifts == nil:
		f.expectColumns(f.plan.AddLinear(l), l.OutputCount, computeSum)
	default:
		f.expectColumns(f.plan.AddLinear(l), l.OutputCount/2, func(row []float32, i int) float32 {
			return max(computeSum(row, 2*i)+l.Shifts[2*i], computeSum(row, 2*i+1)+l.Shifts[2*i+1])
		})
	}
}

func TestPlanEqualsItsDefinition(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for trial := range 200 {
			f := newPlanFixture(r, 1+r.IntN(14))
			inputCount, checked := len(f.readable), []int(nil)
			for _, add := range []func(){f.addLinear, f.addRamps, f.addLinear} {
				add()
				checked = append(checked, f.readable...)
			}
			// NaNs stand for what an earlier row can leave in the columns after the inputs.
			frame := f.plan.NewFrame()
			values, isIntact := guarded(r, len(frame.values), func() float32 { return float32(math.NaN()) })
			frame.values = values
			for row := range frame.capacity {
				clear(frame.Row(row)[:InputColumn])
			}
			for row, expected := range f.expected {
				copy(frame.Row(row), expected[:InputColumn+inputCount])
			}
			if frame.Run(len(f.expected)); !isIntact() {
				t.Fatalf("trial %d: a step wrote outside the frame", trial)
			}
			for row, expected := range f.expected {
				for _, column := range checked {
					if got := frame.Row(row)[column]; got != expected[column] {
						t.Fatalf("trial %d, row %d, column %d: got %v, expected %v", trial, row, column, got, expected[column])
					}
				}
			}
		}
	})
}

func TestChainSearchStaysInItsTable(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := newRand()
		for range 20 {
			f := &planFixture{Rand: r, plan: NewPlan(1), readable: []int{InputColumn}}
			chain, _ := f.addChain()
			frame := f.plan.NewFrame()
			for x, expected := range map[float64]int{math.Inf(-1): 0, math.NaN(): 0, math.Inf(1): chain.Len() - 1} {
				frame.Row(0)[InputColumn] = float32(x)
				if frame.Run(1); int(frame.locations[0].ramp) != expected {
					t.Errorf("%v is on ramp %d of %d, expected %d", x, frame.locations[0].ramp, chain.Len(), expected)
				}
			}
		}
	})
}

func TestPlanRejectsInvalidArguments(t *testing.T) {
	const end = InputColumn + 2
	ramps := slices.Repeat([]ColumnRamp{{Input: InputColumn}}, 3)
	foreignChain := WeightedChain{NewPlan(2).AddChain(ramps, []float32{0, 1}), make([]float32, 3)}
	for name, call := range map[string]func(*Plan){
		"a ramp of a later column": func(p *Plan) { p.AddRamps([]ColumnRamp{{Input: end}}) },
		"a negative column":        func(p *Plan) { p.AddLinear(Linear{OutputCount: 1, Columns: []WeightedColumn{{-1, []float32{1}}}}) },
		"unsorted knots":           func(p *Plan) { p.AddChain(ramps, []float32{1, 0}) },
		"another plan's chain":     func(p *Plan) { p.AddCurve(foreignChain, WeightedColumn{ZeroColumn, []float32{0}}) },
		"too many rows":            func(p *Plan) { p.NewFrame().Run(p.CountFrameRows() + 1) },
	} {
		if !panics(func() { call(NewPlan(2)) }) {
			t.Errorf("no panic on %s", name)
		}
	}
}
