package train_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

func drawBatch(rows, width int, draw func() float64) nn.Batch {
	values := make([]float32, rows*width)
	for i := range values {
		values[i] = float32(draw())
	}
	return nn.FromColumns(width, values)
}

// assertGradient compares gradient with central differences of evaluate in each of values. At a kink,
// a derivative need only lie between the two one-sided differences.
func assertGradient(t *testing.T, values, gradient []float32, evaluate func() float32) {
	t.Helper()
	const step, tolerance = 1.0 / 512, 3e-3
	center, magnitude := evaluate(), float32(0)
	for i, value := range values {
		values[i] = value + step
		right := (evaluate() - center) / step
		values[i] = value - step
		left := (center - evaluate()) / step
		values[i], magnitude = value, max(magnitude, gradient[i], -gradient[i])
		if !(gradient[i] >= min(left, right)-tolerance && gradient[i] <= max(left, right)+tolerance) {
			t.Errorf("value %d: gradient %v, finite differences %v and %v", i, gradient[i], left, right)
		}
	}
	if magnitude < 3*tolerance {
		t.Errorf("the largest gradient is %v, too small to test", magnitude)
	}
}

func TestLossGradientsMatchFiniteDifferences(t *testing.T) {
	const rows = 6
	rng := rand.New(rand.NewPCG(1, 2))
	drawClasses := func(count int) nn.Batch {
		return drawBatch(rows, 1, func() float64 { return float64(rng.IntN(count)) })
	}
	amounts := drawBatch(rows, 2, func() float64 { return math.Floor(2 * rng.ExpFloat64()) })
	amounts.Set(1, 1, float32(math.NaN()))
	for name, c := range map[string]struct {
		loss    train.Loss
		width   int
		targets nn.Batch
	}{
		"squared":       {train.SquaredLoss(), 2, amounts},
		"absolute":      {train.AbsoluteLoss(), 2, amounts},
		"huber":         {train.HuberLoss(1), 2, amounts},
		"quantile":      {train.QuantileLoss(0.9), 2, amounts},
		"poisson":       {train.PoissonLoss(), 2, amounts},
		"two classes":   {train.CrossEntropy{}, 1, drawClasses(2)},
		"four classes":  {train.CrossEntropy{}, 4, drawClasses(4)},
		"class weights": {train.CrossEntropy{ClassWeights: []float32{1, 3, 2}}, 3, drawClasses(3)},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(3, 4))
			scores, gradient := drawBatch(rows, c.width, rng.NormFloat64), nn.NewBatch(rows, c.width)
			weights := drawBatch(rows, 1, func() float64 { return 0.05 + rng.Float64()/5 }).ColumnMajor()
			c.loss.Evaluate(gradient, scores, c.targets, weights)
			assertGradient(t, scores.ColumnMajor(), gradient.ColumnMajor(), func() float32 {
				return c.loss.Evaluate(nn.NewBatch(rows, c.width), scores, c.targets, weights)
			})
		})
	}
}

func TestSmoothingIsTheGradientOfMixedLabels(t *testing.T) {
	scores := nn.FromColumns(3, []float32{0.5, -1, 2})
	computeGradient := func(loss train.CrossEntropy, class float32) []float32 {
		gradient := nn.NewBatch(1, 3)
		loss.Evaluate(gradient, scores, nn.FromRows(1, []float32{class}), []float32{1})
		return gradient.ColumnMajor()
	}
	for k, actual := range computeGradient(train.CrossEntropy{Smoothing: 0.3}, 1) {
		var expected float32
		for class, probability := range []float32{0.1, 0.8, 0.1} {
			expected += probability * computeGradient(train.CrossEntropy{}, float32(class))[k]
		}
		if math.Abs(float64(actual-expected)) > 1e-6 {
			t.Errorf("score %d: gradient %v, expected %v", k, actual, expected)
		}
	}
}

func TestExp2OperatorsComputeExp2WithoutMultiplying(t *testing.T) {
	net, err := nn.New(train.Exp2Operators([]int{-3, 0}, []int{4, 2}, []float32{1, 8})...)
	if err != nil || net.Count().Multiplications != 0 {
		t.Fatalf("error %v, or multiplications", err)
	}
	for x := float32(-5); x <= 5; x += 0.125 {
		first, _ := train.Exp2(min(max(x, -3), 4))
		second, _ := train.Exp2(min(max(x, 0), 2))
		if actual := net.Apply([]float32{x, x}); actual[0] != first || actual[1] != 8*second {
			t.Errorf("x = %v: %v, expected %v and %v", x, actual, first, 8*second)
		}
		if y, _ := train.Exp2(x); !(float64(y) >= math.Exp2(float64(x))*(1-1e-6) && float64(y) <= 1.062*math.Exp2(float64(x))) {
			t.Errorf("Exp2(%v) = %v, expected at most 6.2%% above the power", x, y)
		}
	}
}
