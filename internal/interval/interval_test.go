package interval_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

const rowCount = 5

// drawBounds returns rowCount boxes for m, column by column, with radii up to maxRadius.
func drawBounds(m *testmodel.Model, r *rand.Rand, maxRadius float32) (x interval.Bounds) {
	for range m.Inputs() * rowCount {
		centre, radius := float32(r.NormFloat64()), maxRadius*r.Float32()
		x.Lo, x.Hi = append(x.Lo, centre-radius), append(x.Hi, centre+radius)
	}
	return x
}

func forEachModel(t *testing.T, test func(t *testing.T, m *testmodel.Model, r *rand.Rand)) {
	for _, family := range append([]testmodel.Family{testmodel.Small}, testmodel.Families...) {
		t.Run(family.Name, func(t *testing.T) {
			for seed := range uint64(10) {
				test(t, family.New(seed), rand.New(rand.NewPCG(seed, 1)))
			}
		})
	}
}

func TestBoundsContainEveryOutput(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *testmodel.Model, r *rand.Rand) {
		pass, predictor, expanded := interval.NewPass(m.Primitives().Operators, 1), nn.NewPredictor(m.Network), m.Expand()
		points, outputs := nn.NewBatch(rowCount, m.Inputs()), nn.NewBatch(rowCount, m.Outputs())
		for _, maxRadius := range []float32{0, 1e-6, 0.01, 2} {
			x := drawBounds(m, r, maxRadius)
			y := pass.Forward(x, rowCount)
			for range 10 {
				for i := range x.Lo {
					// Two thirds of the values are on a bound.
					points.ColumnMajor()[i] = min(max(x.Lo[i]+(3*r.Float32()-1)*(x.Hi[i]-x.Lo[i]), x.Lo[i]), x.Hi[i])
				}
				predictor.Predict(outputs, points)
				for row, point := range slices.Collect(points.All()) {
					for k, reference := range expanded.Apply(point) {
						lo, hi, predicted := y.Lo[k*rowCount+row], y.Hi[k*rowCount+row], outputs.At(row, k)
						if pass.Overflowed(row) || !(lo <= min(reference, predicted) && max(reference, predicted) <= hi) {
							t.Fatalf("output %d is %v and %v, outside [%v, %v]", k, reference, predicted, lo, hi)
						}
					}
				}
			}
		}
	})
}

func TestBoundsOfAPointDifferOnlyByRounding(t *testing.T) {
	forEachModel(t, func(t *testing.T, m *testmodel.Model, r *rand.Rand) {
		x := drawBounds(m, r, 0)
		y := interval.NewPass(m.Primitives().Operators, 1).Forward(x, rowCount)

		// Each layer's rounding is relative to its magnitude, and the later layers amplify it.
		// The same network with absolute weights bounds both.
		layers, gamma := m.Clone().Flatten(), 0.0
		for _, l := range layers {
			if l.Kind == nn.Linear {
				gamma += interval.Gamma(interval.FanIn(l))
			}
			gamma += interval.Roundoff
		}
		magnitudes := slices.Repeat([]float64{5}, m.Inputs())
		for _, l := range layers {
			next := make([]float64, l.Outputs)
			for i := range next {
				for j, w := range l.Entries(i) {
					if w := math.Abs(float64(w)); l.Kind == nn.Linear {
						next[i] += w * magnitudes[j]
					} else {
						next[i] = max(next[i], w+magnitudes[j])
					}
				}
			}
			magnitudes = next
		}
		for i := range y.Lo {
			if width, limit := float64(y.Hi[i]-y.Lo[i]), 7*gamma*magnitudes[i/rowCount]+1e-20; !(width <= limit) {
				t.Fatalf("the width is %v, expected at most %v", width, limit)
			}
		}
	})
}

func TestTropicalLayersAndSegmentsAreExact(t *testing.T) {
	pass := interval.NewPass([]nn.Operator{
		nn.NewSegments(2, []nn.Segment{{Scale: -2, Shift: 1, Lo: -4, Hi: 0.5}, nn.Unclamped(1, 1)}),
		nn.Dense(nn.MinPlus, 2, 2, []float32{0, 1, 3, -1}),
		nn.Dense(nn.MaxPlus, 2, 1, []float32{0.25, 0}),
	}, 1)
	y := pass.Forward(interval.Bounds{Lo: []float32{0, -1}, Hi: []float32{1, 4}}, 1)
	if y.Lo[0] != -0.75 || y.Hi[0] != 3 {
		t.Errorf("the bounds are %v, expected [-0.75, 3]", y)
	}
}

func TestOverflowIsReportedForEachRow(t *testing.T) {
	pass := interval.NewPass([]nn.Operator{nn.Dense(nn.Linear, 2, 1, []float32{0x1p100, -0x1p100})}, 1)
	x := []float32{1, 0x1p40, 1, 0x1p40}
	if pass.Forward(interval.Bounds{Lo: x, Hi: x}, 2); pass.Overflowed(0) || !pass.Overflowed(1) {
		t.Errorf("Overflowed is %v and %v, expected false and true", pass.Overflowed(0), pass.Overflowed(1))
	}
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	checkedCount := 0
	forEachModel(t, func(t *testing.T, m *testmodel.Model, r *rand.Rand) {
		// The weights are perturbed, since ties and zeros are not differentiable.
		layers := m.Clone().Flatten()
		var gradients, weights [][]float32
		for _, l := range layers {
			for i, w := range l.Weights {
				l.Weights[i] = w*(1+0.1*r.Float32()) + 0.01*float32(r.NormFloat64())
			}
			gradients, weights = append(gradients, make([]float32, len(l.Weights))), append(weights, l.Weights)
		}
		pass, x := interval.NewPass(nn.Chain(layers...).Operators, 1), drawBounds(m, r, 0.1)
		var dy interval.Bounds
		for range m.Outputs() * rowCount {
			dy.Lo, dy.Hi = append(dy.Lo, float32(r.NormFloat64())), append(dy.Hi, float32(r.NormFloat64()))
		}
		computeLoss := func() (loss, magnitude float64) {
			pass.Refresh()
			y := pass.Forward(x, rowCount)
			for i := range y.Lo {
				lo, hi := float64(dy.Lo[i])*float64(y.Lo[i]), float64(dy.Hi[i])*float64(y.Hi[i])
				loss, magnitude = loss+lo+hi, magnitude+math.Abs(lo)+math.Abs(hi)
			}
			return loss, magnitude
		}
		loss, magnitude := computeLoss()
		pass.Backward(interval.Bounds{Lo: slices.Clone(dy.Lo), Hi: slices.Clone(dy.Hi)}, gradients, weights)

		const step = 0x1p-9
		for k, w := range weights {
			for range min(len(w), 4) {
				i := r.IntN(len(w))
				original := w[i]
				computeSlope := func(step float32) float64 {
					w[i] = original + step
					perturbed, _ := computeLoss()
					slope := (perturbed - loss) / float64(w[i]-original)
					w[i] = original
					return slope
				}
				left, right, gradient := computeSlope(-step), computeSlope(step), float64(gradients[k][i])
				tolerance := 4*interval.Roundoff*magnitude/step + 0.01*math.Abs(gradient)
				// An infinite weight, or a breakpoint within the step, gives no estimate.
				if !(math.Abs(left-right) <= tolerance) {
					continue
				}
				if math.Abs(gradient) > 10*tolerance {
					checkedCount++
				}
				if !(math.Abs(gradient-(left+right)/2) <= 2*tolerance) {
					t.Errorf("layer %d (%v), weight %d: the gradient is %v, expected %v", k, layers[k], i, gradient, (left+right)/2)
				}
			}
		}
	})
	if checkedCount < 500 {
		t.Errorf("%d gradients were large enough to check, expected at least 500", checkedCount)
	}
}

func TestSignsUseTheUnroundedWeightAtZero(t *testing.T) {
	signs := make([]float32, 5)
	interval.Signs(signs, []float32{2, -0.5, 0, 0, 0}, []float32{1.7, -0.4, 1e-3, -1e-3, 0})
	if expected := []float32{1, -1, 1, -1, 0}; !slices.Equal(signs, expected) {
		t.Errorf("the signs are %v, expected %v", signs, expected)
	}
}
