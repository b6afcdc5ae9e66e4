package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// forEachModel checks a property on networks of every family, with rows of their inputs.
func forEachModel(t *testing.T, property func(t *testing.T, net *nn.Network, rows [][]float32)) {
	for _, family := range append(slices.Clip(testmodel.Families), testmodel.Custom) {
		t.Run(family.Name, func(t *testing.T) {
			seedCount := uint64(3)
			if family.Name == "operators" {
				seedCount = 250
			}
			for seed := range seedCount {
				m := family.New(seed)
				if property(t, m.Network, m.EncodedRows(9)); t.Failed() {
					t.Fatalf("with seed %d:\n%v", seed, m.Network)
				}
			}
		})
	}
}

// forEachOperator checks a property on each operator of forEachModel, with the inputs that it gets there.
func forEachOperator(t *testing.T, property func(t *testing.T, op nn.Operator, x nn.Batch)) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		x := toBatch(rows)
		for _, op := range net.Operators {
			property(t, op, x)
			x = applyToBatch(nn.Chain(op), x)
		}
	})
}

func toBatch(rows [][]float32) nn.Batch { return nn.FromRows(len(rows[0]), slices.Concat(rows...)) }

func applyToBatch(net *nn.Network, x nn.Batch) nn.Batch {
	var y []float32
	for row := range x.All() {
		y = append(y, net.Apply(row)...)
	}
	return nn.FromRows(net.Outputs(), y)
}

// assertClose compares to 1e-4 of the largest expected magnitude, or of 1 if that is more.
func assertClose(t *testing.T, name string, got, expected []float32) {
	t.Helper()
	tolerance := 1e-4 * max(kernel.MaxAbs(expected), 1)
	if !slices.EqualFunc(got, expected, func(a, b float32) bool { return max(a-b, b-a) <= tolerance }) {
		t.Errorf("%s: got %v, expected %v", name, got, expected)
	}
}

// backpropagate returns a pass after Backward, and the input gradient, for a fixed output gradient.
func backpropagate(net *nn.Network, x nn.Batch) (p *nn.Pass, dx, dy nn.Batch) {
	p, dx = nn.NewPass(net), nn.NewBatch(x.Rows(), x.Width())
	dy = nn.FromRows(net.Outputs(), drawEighths(rand.New(rand.NewPCG(1, 1)), x.Rows()*net.Outputs()))
	p.Forward(x)
	p.Backward(dx, dy)
	return p, dx, dy
}

func TestOperatorsEqualTheirLayers(t *testing.T) {
	forEachOperator(t, func(t *testing.T, op nn.Operator, x nn.Batch) {
		net, flat := nn.Chain(op), mustNew(t, nn.Chain(op.Flatten()...).Operators...)
		expected := applyToBatch(flat, x).RowMajor()
		predicted := nn.NewBatch(x.Rows(), net.Outputs())
		nn.NewPredictor(net).Predict(predicted, x)
		assertClose(t, "Apply", applyToBatch(net, x).RowMajor(), expected)
		assertClose(t, "Forward", nn.NewPass(net).Forward(x).RowMajor(), expected)
		assertClose(t, "Predict", predicted.RowMajor(), expected)
	})
}

func TestNetworksEqualTheirExpansions(t *testing.T) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		for name, other := range map[string]*nn.Network{"Expand": net.Expand(), "Primitives": net.Primitives()} {
			if err := other.Validate(); err != nil {
				t.Fatal(name, err)
			}
			assertClose(t, name, applyToBatch(other, toBatch(rows)).RowMajor(), applyToBatch(net, toBatch(rows)).RowMajor())
		}
	})
}

func TestEnsembleOfEveryMixture(t *testing.T) {
	g, signal := newGenerator(1, false), nn.Shape{Height: 1, Width: 4, Channels: 1}
	newMember := func(encoder int, operators ...nn.Operator) *nn.Network {
		return &nn.Network{Operators: operators, Encoder: encoder}
	}
	linear := func() nn.Operator { return g.drawLayer(nn.Linear, 4, 4, 1) }
	whitening, clamp, bias := linear(), nn.Clamp(4, -1, 1), nn.NewBias(g.drawNumbers(4))
	pool := &nn.Pool{Kind: nn.MinPlus, Input: signal, Window: nn.Window{X: nn.Axis{Size: 3}}}
	members := []*nn.Network{
		newMember(0, bias),
		newMember(0, clamp),
		newMember(0, linear()),
		newMember(1, clamp, bias),
		newMember(1, clamp, linear(), g.drawLayer(nn.MaxPlus, 4, 4, 2), linear(), bias),
		newMember(2, whitening, clamp, linear(), clamp),
		newMember(1, whitening, g.drawLayer(nn.MinPlus, 4, 4, 1), bias, bias),
		newMember(2, pool, nn.Clamp(2, 0, 1), g.drawLayer(nn.Linear, 2, 4, 1)),
		newMember(1, testmodel.Distance{Centers: g.drawNumbers(4)}, pool, g.drawLayer(nn.MaxPlus, 2, 4, 1)),
	}
	x, count := nn.FromRows(4, g.drawNumbers(20)), len(members)
	for i := range count * count * count {
		ensemble := &nn.Ensemble{Members: []*nn.Network{members[i%count], members[i/count%count], members[i/count/count]}}
		net := newMember(i%3, linear(), ensemble, linear())
		expected, predicted := applyToBatch(net, x).RowMajor(), nn.NewBatch(x.Rows(), 4)
		nn.NewPredictor(net).Predict(predicted, x)
		assertClose(t, "Predict", predicted.RowMajor(), expected)
		for name, other := range map[string]*nn.Network{"Expand": net.Expand(), "Simplify": net.Simplify()} {
			if err := other.Validate(); err != nil {
				t.Fatal(name, err)
			}
			assertClose(t, name, applyToBatch(other, x).RowMajor(), expected)
		}
		if t.Failed() {
			t.Fatal(net)
		}
	}
}

func TestOperatorGradientsEqualThoseOfTheirLayers(t *testing.T) {
	forEachOperator(t, func(t *testing.T, op nn.Operator, x nn.Batch) {
		// Noise breaks ties, in which a patch and a row order their inputs differently.
		noisy := drawNormal(rand.New(rand.NewPCG(2, 2)), x.Rows()*x.Width())
		kernel.Axpy(noisy, x.RowMajor(), 1)
		x = nn.FromRows(x.Width(), noisy)
		pass, dx, _ := backpropagate(nn.Chain(op), x)
		flatPass, flatDx, _ := backpropagate(nn.Chain(op.Flatten()...), x)
		assertClose(t, "input gradient", dx.RowMajor(), flatDx.RowMajor())

		if c, ok := op.(*nn.Convolution); ok {
			// Flattening a kernel of indexes shows which weight each entry is a copy of.
			indexed := c.Clone().(*nn.Convolution)
			for index := range indexed.Kernel.Weights {
				indexed.Kernel.Weights[index] = float32(index)
			}
			sums := make([]float32, len(c.Kernel.Weights))
			for k, index := range indexed.Flatten()[0].Weights {
				sums[int(index)] += flatPass.Gradient(0)[k]
			}
			assertClose(t, "kernel gradient", pass.Gradient(0), sums)
		}
	})
}

// The loss is piecewise linear in a weight. A step can cross a breakpoint, so the
// gradient is compared where the differences on both sides agree.
func TestEnsembleGradientsMatchFiniteDifferences(t *testing.T) {
	const step, tolerance = 1.0 / 128, 0.02
	comparedCount, totalCount := 0, 0
	forEachOperator(t, func(t *testing.T, op nn.Operator, x nn.Batch) {
		if _, ok := op.(*nn.Ensemble); !ok {
			return
		}
		net := nn.Chain(op)
		x = nn.FromRows(x.Width(), x.RowMajor()[:2*x.Width()])
		pass, _, dy := backpropagate(net, x)
		computeLoss := func() float64 { return float64(kernel.Dot(applyToBatch(net, x).RowMajor(), dy.RowMajor())) }
		loss := computeLoss()
		for k, l := range net.Parameters() {
			for index := 0; index < len(l.Weights); index += 1 + len(l.Weights)/4 {
				weight := l.Weights[index]
				computeSlope := func(step float32) float64 {
					l.Weights[index] = weight + step
					defer func() { l.Weights[index] = weight }()
					return (computeLoss() - loss) / float64(step)
				}
				left, right, gradient := computeSlope(-step), computeSlope(step), float64(pass.Gradient(k)[index])
				if totalCount++; math.Abs(left-right) > tolerance/4 {
					continue
				}
				if comparedCount++; !(math.Abs(gradient-right) <= tolerance) {
					t.Errorf("parameter %d, weight %d: gradient %v, finite difference %v", k, index, gradient, right)
				}
			}
		}
	})
	if comparedCount <= totalCount*9/10 {
		t.Errorf("compared %d of %d weights", comparedCount, totalCount)
	}
}

func TestResultsDoNotDependOnLayout(t *testing.T) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		pass, predictor := nn.NewPass(net), nn.NewPredictor(net)
		computeResults := func(wrap func(int, []float32) nn.Batch) [][]float32 {
			newBatch := func(width int) nn.Batch { return wrap(width, makeNaNs(len(rows)*width)) }
			x, dx, y := newBatch(net.Inputs()), newBatch(net.Inputs()), newBatch(net.Outputs())
			x.CopyFrom(toBatch(rows))
			predictor.Predict(y, x)
			output := pass.Forward(x)
			pass.Backward(dx, y)
			results := [][]float32{y.RowMajor(), slices.Clone(output.RowMajor()), dx.RowMajor()}
			for k := range net.Parameters() {
				results = append(results, slices.Clone(pass.Gradient(k)))
			}
			return results
		}
		if !reflect.DeepEqual(computeResults(nn.FromRows), computeResults(nn.FromColumns)) {
			t.Error("the results for rows and for columns differ")
		}
	})
}

func TestEmptyBatchHasZeroGradients(t *testing.T) {
	for range (nn.Batch{}).All() {
		t.Error("the zero Batch has a row")
	}
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		x, y := nn.NewBatch(0, net.Inputs()), nn.FromRows(net.Outputs(), nil)
		nn.NewPredictor(net).Predict(y, x)
		used, _, _ := backpropagate(net, toBatch(rows))
		for _, pass := range []*nn.Pass{used, nn.NewPass(net)} {
			for _, pass.Temperature = range []float32{0, 1} {
				if output := pass.Forward(x); output.Rows() != 0 || output.Width() != net.Outputs() {
					t.Errorf("the output is %d×%d", output.Rows(), output.Width())
				}
				pass.Backward(x, y)
				for k := range net.Parameters() {
					if kernel.MaxAbs(pass.Gradient(k)) != 0 {
						t.Errorf("parameter %d has the gradient %v", k, pass.Gradient(k))
					}
				}
			}
		}
	})
}

func TestPassDoesNotAllocate(t *testing.T) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		x, dx := toBatch(rows), toBatch(rows)
		pass, _, dy := backpropagate(net, x)
		if count := testing.AllocsPerRun(20, func() { pass.Forward(x); pass.Backward(dx, dy) }); count != 0 {
			t.Errorf("%v allocations in a pass", count)
		}
	})
}

func TestTransformationsKeepOutputs(t *testing.T) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		original, x := net.Clone(), toBatch(rows)
		normalized := net.Clone()
		normalized.Normalize(slices.Values(rows))
		results := map[string]*nn.Network{"Simplify": net.Simplify(), "SimplifyOn": net.SimplifyOn(slices.Values(rows)), "Normalize": normalized}
		collapsed, err := net.CollapseOn(slices.Values(rows))
		if err == nil {
			results["CollapseOn"] = collapsed
		} else if net.Form() == nn.TypeII {
			t.Error(err)
		}
		if collapsed, err := net.Collapse(200); err == nil {
			results["Collapse"] = collapsed
		}
		for name, result := range results {
			if err := result.Validate(); err != nil {
				t.Fatal(name, err)
			}
			assertClose(t, name, applyToBatch(result, x).RowMajor(), applyToBatch(net, x).RowMajor())
		}
		if after, before := results["Simplify"].Count(), net.Count(); after.Weights > before.Weights || after.Multiplications > before.Multiplications {
			t.Errorf("Simplify raised the cost from %+v to %+v", before, after)
		}
		if !reflect.DeepEqual(net, original) {
			t.Error("a transformation changed its receiver")
		}
	})
}

func TestScaleAndShiftOutputs(t *testing.T) {
	forEachModel(t, func(t *testing.T, net *nn.Network, rows [][]float32) {
		changed, shifts := net.Clone(), drawEighths(rand.New(rand.NewPCG(3, 3)), net.Outputs())
		changed.Calibrate(slices.Values(rows))
		changed.ScaleOutputs(4)
		changed.ShiftOutputs(shifts)
		if err := changed.Validate(); err != nil {
			t.Fatal(err)
		}
		magnitude := nn.GetCalibration(changed.Operators[len(changed.Operators)-1]).MaxMagnitude
		for _, x := range rows {
			expected := slices.Clone(shifts)
			kernel.Axpy(expected, net.Apply(x), 4)
			if assertClose(t, "outputs", changed.Apply(x), expected); magnitude != 0 && kernel.MaxAbs(expected) > 1.001*magnitude {
				t.Errorf("MaxMagnitude is %v, but the outputs are %v", magnitude, expected)
			}
		}
	})
}

func TestTrainingThroughUserDefinedOperator(t *testing.T) {
	// One weight w before |w·x − 1| must reach 0.5, where x = 2 gives 0.
	linear := nn.Dense(nn.Linear, 1, 1, []float32{3})
	pass := nn.NewPass(mustNew(t, linear, testmodel.Distance{Centers: []float32{1}}))
	for range 40 {
		pass.Backward(nn.Batch{}, pass.Forward(nn.FromRows(1, []float32{2})))
		kernel.Axpy(linear.Weights, pass.Gradient(0), -0.1)
	}
	assertClose(t, "weight", linear.Weights, []float32{0.5})
}

// misflattened is a user-defined operator whose layers do not match its shapes.
type misflattened struct {
	testmodel.Distance
	layers []*nn.Layer
}

func (m misflattened) Flatten() []*nn.Layer { return m.layers }

func TestValidateRejects(t *testing.T) {
	image, nan := nn.Shape{Height: 4, Width: 4, Channels: 1}, float32(math.NaN())
	large, identity := nn.Shape{Height: 2048, Width: 2048, Channels: 1}, nn.Identity(nn.Linear, 1)
	distance := testmodel.Distance{Centers: []float32{0}}
	ensembleOf := func(members ...*nn.Network) *nn.Ensemble { return &nn.Ensemble{Members: members} }
	recursive := ensembleOf(nil)
	recursive.Members[0] = nn.Chain(recursive)
	for i, c := range []struct {
		op       nn.Operator
		expected string
	}{
		{nil, "is nil"},
		{(*nn.Pool)(nil), "is nil"},
		{&nn.Layer{Kind: 3}, "Kind must be"},
		{&nn.Layer{Inputs: nn.MaxWidth, Outputs: nn.MaxWidth, Groups: 1}, "Weights must have"},
		{&nn.Layer{Inputs: 1, Outputs: 1}, "Start must have"},
		{nn.NewBias(nil), "0 inputs"},
		{nn.NewBias([]float32{nan}), "NaN"},
		{&nn.Bias{Values: []float32{0}, MaxMagnitude: nan}, "MaxMagnitude"},
		{nn.NewSegments(1, nil), "a shape must have"},
		{nn.NewSegments(1, []nn.Segment{{Scale: 1, Lo: nan}}), "segment 0"},
		{nn.NewSegments(1, []nn.Segment{nn.Unclamped(1, 1)}), "segment 0"},
		{&nn.Pool{Kind: 3, Input: image}, "Kind must be"},
		{&nn.Pool{Input: image, Scale: nn.MinPlus.Zero()}, "Pool.Scale"},
		{&nn.Pool{Input: nn.Shape{Height: math.MaxInt, Width: math.MaxInt, Channels: 1}, Scale: 1}, "a shape must have"},
		{&nn.Pool{Input: nn.Shape{Height: -2, Width: -2, Channels: 1}, Scale: 1}, "a shape must have"},
		{&nn.Pool{Input: image, Window: nn.Tile(5, 1), Scale: 1}, "does not fit"},
		{&nn.Pool{Input: image, Window: nn.Tile(1, -1), Scale: 1}, "does not fit"},
		{&nn.Pool{Input: image, Window: nn.Window{X: nn.Axis{Size: math.MaxInt, Dilation: 2}}, Scale: 1}, "does not fit"},
		{&nn.Pool{Input: large, Window: nn.Window{X: nn.Axis{Size: 1024}}, Scale: 1}, "entries over all positions"},
		{&nn.Convolution{Input: image}, "no Kernel"},
		{&nn.Convolution{Input: image, Window: nn.Tile(2, 2), Kernel: identity}, "Kernel.Inputs must be 4"},
		{&nn.Convolution{Input: large, Kernel: nn.Dense(nn.Linear, 1, 2, nil)}, "a shape must have"},
		{&nn.Convolution{Input: large, Window: nn.Window{X: nn.Axis{Size: 1024}}, Kernel: nn.Sparse(nn.Linear, 1024, [][]nn.Entry{nil})}, "entries over all positions"},
		{ensembleOf(), "1 to 64 members"},
		{ensembleOf(nil), "member 0"},
		{ensembleOf(&nn.Network{}), "member 0"},
		{recursive, "without an ensemble"},
		{ensembleOf(nn.Chain(identity), nn.Chain(nn.Signs(1, 1))), "member 1 maps"},
		{misflattened{distance, nil}, "Flatten: a network must have"},
		{misflattened{distance, []*nn.Layer{nn.Signs(1, 1)}}, "Flatten maps 1 inputs to 2 outputs"},
	} {
		if _, err := nn.New(c.op); !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("case %d: got error %v, expected %q", i, err, c.expected)
		}
	}
}

func TestFormFits(t *testing.T) {
	for letters, expected := range map[string][]nn.Form{
		"": nil, "x": nil, "LL": nil, "Lxx": nil, "LnnL": nil, "LnLn": nil,
		"L": {nn.TypeII}, "Lnxn": {nn.TypeII}, "Lx": {nn.TypeII, nn.TypeI},
		"LnxL": {nn.TypeIII}, "LxL": {nn.TypeIII, nn.TypeI}, "LxLx": {nn.TypeI},
	} {
		var kinds []nn.Kind
		for _, letter := range letters {
			kinds = append(kinds, nn.Kind(strings.IndexRune("Lnx", letter)))
		}
		for _, form := range []nn.Form{nn.TypeI, nn.TypeII, nn.TypeIII, nn.General} {
			if got := form.Fits(kinds...); got != (form == nn.General || slices.Contains(expected, form)) {
				t.Errorf("%v.Fits(%v) is %v", form, kinds, got)
			}
		}
	}
}
