package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// A signalBuilder appends operators with random weights to a network on a signal.
type signalBuilder struct {
	*rand.Rand
	*nn.Network
	shape nn.Shape // of the outputs so far
}

func newSignalBuilder(seed, length, channels int) *signalBuilder {
	return &signalBuilder{rand.New(rand.NewPCG(uint64(seed), 7)), &nn.Network{}, nn.Signal(length, channels)}
}

func (b *signalBuilder) add(op nn.Operator) {
	b.Operators, b.shape = append(b.Operators, op), op.OutputShape()
}

func (b *signalBuilder) addPointwise(op nn.Operator) {
	b.add(&nn.Pointwise{Input: b.shape, Operator: op})
}

func (b *signalBuilder) addKernel(l *nn.Layer, axis nn.Axis) {
	b.add(&nn.Convolution{Input: b.shape, Window: nn.Window{X: axis}, Kernel: l})
}

func (b *signalBuilder) drawLayer(kind nn.Kind, inputs, outputs, groups int) *nn.Layer {
	weights := drawNormal(b.Rand, inputs/groups*outputs)
	kernel.Affine(weights, weights, float32(math.Sqrt(float64(groups)/float64(inputs))), 0)
	return nn.Grouped(kind, inputs, outputs, groups, weights)
}

func (b *signalBuilder) addConvolution(kind nn.Kind, outputs, groups int, axis nn.Axis) {
	b.addKernel(b.drawLayer(kind, b.shape.Channels*axis.Size, outputs, groups), axis)
}

func (b *signalBuilder) addBias() { b.addPointwise(nn.NewBias(drawNormal(b.Rand, b.shape.Channels))) }

func (b *signalBuilder) addReLU() {
	b.addBias()
	b.addPointwise(nn.Clamp(b.shape.Channels, 0, nn.MinPlus.Zero()))
}

func (b *signalBuilder) addMaxPool() {
	b.add(&nn.Pool{Kind: nn.MaxPlus, Input: b.shape, Window: nn.Tile(1, 2)})
}

func (b *signalBuilder) addAbsolute() {
	channels := b.shape.Channels
	signs := make([]nn.Segment, 2*channels)
	for i := range signs {
		signs[i] = nn.Unclamped(i/2, float32(1-2*(i%2)))
	}
	b.addPointwise(nn.NewSegments(channels, signs))
	b.addKernel(nn.Grouped(nn.MaxPlus, 2*channels, channels, channels, nil), nn.Axis{})
}

func (b *signalBuilder) addRamps(count int) {
	ramps := make([]nn.Segment, count)
	for i, shift := range drawNormal(b.Rand, count) {
		ramps[i] = nn.Segment{Input: i * b.shape.Channels / count, Scale: []float32{-1, 0.5, 2}[b.IntN(3)], Shift: shift, Lo: -1, Hi: 2}
	}
	b.addPointwise(nn.NewSegments(b.shape.Channels, ramps))
}

func (b *signalBuilder) addLogarithm(keepsInputs bool) {
	b.addPointwise(&nn.Logarithm{Exponents: b.Perm(b.shape.Channels), Octaves: 6, KeepsInputs: keepsInputs})
}

func (b *signalBuilder) addGlobalPool(kinds ...nn.Kind) {
	g := &nn.GlobalPool{Input: b.shape, Kinds: kinds}
	if slices.Contains(kinds, nn.Linear) {
		g.Scale = 0.125
	}
	b.add(g)
}

// addSeparableNetwork appends the trainable part of the default recipe.
func (b *signalBuilder) addSeparableNetwork(width, stride int) {
	taps := max(9, 4*stride+1)
	b.add(&nn.Pad{Input: b.shape, Before: taps / 2, After: taps / 2})
	b.addConvolution(nn.Linear, width, 1, nn.Axis{Size: taps, Stride: stride})
	for range 4 {
		b.addMaxPool()
		b.addReLU()
		b.add(&nn.Pad{Input: b.shape, Before: 3, After: 3, IsZero: true})
		b.addConvolution(nn.Linear, width, width, nn.Axis{Size: 7})
		b.addConvolution(nn.Linear, width, 1, nn.Axis{Size: 1})
	}
	b.addReLU()
	b.addGlobalPool(nn.MaxPlus, nn.Linear)
	b.add(b.drawLayer(nn.Linear, 2*width, 10, 1))
}

func (b *signalBuilder) addRandomOperator() {
	channels, kind := b.shape.Channels, []nn.Kind{nn.Linear, nn.Linear, nn.MinPlus, nn.MaxPlus}[b.IntN(4)]
	axis := nn.Axis{Stride: 1 + b.IntN(3)*b.IntN(2), Dilation: 1 + b.IntN(2)}
	axis.Size = 1 + b.IntN(min((b.shape.Width-1)/axis.Dilation+1, 7))
	switch b.IntN(13) {
	case 0:
		b.addConvolution(kind, 1+b.IntN(11), 1, axis)
	case 1:
		b.addConvolution(kind, 1+b.IntN(11), 1, nn.Axis{Size: 1})
	case 2:
		b.addConvolution(kind, channels*(1+b.IntN(max(12/channels, 1))), channels, axis)
	case 3:
		rows := make([][]nn.Entry, 1+b.IntN(5))
		for i := range rows {
			for _, j := range b.Perm(channels * axis.Size)[:min(b.IntN(4)+min(int(kind), 1), channels*axis.Size)] {
				rows[i] = append(rows[i], nn.Entry{Input: j, Weight: float32(b.NormFloat64())})
			}
		}
		b.addKernel(nn.Sparse(kind, channels*axis.Size, rows), axis)
	case 4:
		b.add(&nn.Pool{Kind: kind, Input: b.shape, Window: nn.Window{X: axis}, Scale: kind.One() / 2})
	case 5:
		b.add(&nn.Pad{Input: b.shape, Before: b.IntN(4), After: b.IntN(4), IsZero: b.IntN(2) == 0})
	case 6:
		b.addBias()
	case 7:
		b.addReLU()
	case 8:
		if b.addRamps(1 + b.IntN(8)); b.IntN(2) == 0 {
			b.addGlobalPool(nn.Linear)
		}
	case 9:
		b.addLogarithm(b.IntN(2) == 0)
	case 10:
		b.addAbsolute()
	case 11:
		b.addGlobalPool([]nn.Kind{nn.MinPlus, nn.Linear, nn.MaxPlus}[b.IntN(3):]...)
	case 12:
		if b.shape.Width > 1 {
			b.add(&nn.Pool{Kind: max(kind, nn.MinPlus), Input: b.shape, Window: nn.Tile(1, 2)})
		}
	}
}

func (b *signalBuilder) drawInputs(rowCount int) nn.Batch {
	return nn.FromColumns(b.Inputs(), drawNormal(b.Rand, rowCount*b.Inputs()))
}

// forEachSignalNetwork checks a property on random chains of signal operators, with a batch of inputs.
func forEachSignalNetwork(t *testing.T, seedCount int, property func(net *nn.Network, x nn.Batch)) {
	for seed := range seedCount {
		b := newSignalBuilder(seed, 1+seed%23, 1+seed%3)
		for operatorCount := 1 + b.IntN(6); len(b.Operators) < operatorCount; {
			b.addRandomOperator()
		}
		b.Encoder = b.IntN(len(b.Operators)) * b.IntN(2)
		if err := b.Validate(); err != nil {
			t.Fatal(err)
		}
		if property(b.Network, b.drawInputs([]int{1, 5, 8, 32, 43}[b.IntN(5)])); t.Failed() {
			t.Fatalf("with seed %d and Encoder %d:\n%v", seed, b.Encoder, b.Network)
		}
	}
}

// sumFlatGradients returns the gradient of each parameter of net, from a pass through its layers.
func sumFlatGradients(net *nn.Network, flatPass *nn.Pass) (gradients [][]float32) {
	// Flattening a parameter of indexes shows which weight each entry is a copy of.
	layerIndex := len(nn.Chain(net.Operators[:net.Encoder]...).Flatten())
	for _, op := range net.Clone().Body() {
		for _, l := range nn.Chain(op).Parameters() {
			for index := range l.Weights {
				l.Weights[index] = float32(index)
			}
			sums := make([]float32, len(l.Weights))
			for k, index := range op.Flatten()[0].Weights {
				sums[int(index)] += flatPass.Gradient(layerIndex)[k]
			}
			gradients = append(gradients, sums)
		}
		layerIndex += len(op.Flatten())
	}
	return gradients
}

func TestSignalPassEqualsThatOfItsLayers(t *testing.T) {
	forEachSignalNetwork(t, 500, func(net *nn.Network, x nn.Batch) {
		pass, dx, dy := backpropagate(net, x)
		flatPass, flatDx, _ := backpropagate(nn.Chain(net.Flatten()...), x)
		assertClose(t, "input gradient", dx.ColumnMajor(), flatDx.ColumnMajor())
		gradients := sumFlatGradients(net, flatPass)
		for range 2 { // with dx, then without
			for k, expected := range gradients {
				assertClose(t, fmt.Sprint("gradient ", k), pass.Gradient(k), expected)
			}
			assertClose(t, "outputs", pass.Forward(x).ColumnMajor(), flatPass.Forward(x).ColumnMajor())
			pass.Backward(nn.Batch{}, dy)
		}
	})
}

func TestSignalPredictorRowsDoNotDependOnTheBatch(t *testing.T) {
	forEachSignalNetwork(t, 150, func(net *nn.Network, x nn.Batch) {
		p, inputs, all := nn.NewPredictor(net), x.RowMajor(), makeNaNs(x.Rows()*net.Outputs())
		predictRows(p, net, all, inputs)
		assertClose(t, "outputs", all, applyToBatch(net, x).RowMajor())
		for _, l := range net.Parameters() {
			clear(l.Weights) // the predictor must have a copy
		}
		for r := range x.Rows() {
			one := makeNaNs(net.Outputs())
			predictRows(p, net, one, inputs[r*net.Inputs():][:net.Inputs()])
			if expected := all[r*len(one):][:len(one)]; !slices.Equal(one, expected) {
				t.Errorf("row %d: %v alone, %v in the batch", r, one, expected)
			}
		}
	})
}

func TestCalibrateMeasuresEverySignalOperator(t *testing.T) {
	var check func(net *nn.Network, x nn.Batch)
	check = func(net *nn.Network, x nn.Batch) {
		for _, op := range net.Operators {
			if e, ok := op.(*nn.Ensemble); ok {
				assertClose(t, "InputMagnitude", []float32{e.InputMagnitude}, []float32{kernel.MaxAbs(x.RowMajor())})
				for _, member := range e.Members {
					check(member, x)
				}
			}
			x = applyToBatch(nn.Chain(op), x)
			assertClose(t, op.String(), []float32{nn.GetCalibration(op).MaxMagnitude}, []float32{kernel.MaxAbs(x.RowMajor())})
		}
	}
	calibrateAndCheck := func(net *nn.Network, x nn.Batch) {
		net.Calibrate(x.All())
		check(net, x)
	}
	forEachSignalNetwork(t, 100, calibrateAndCheck)
	for _, family := range testmodel.SignalFamilies {
		m := family.New(1)
		calibrateAndCheck(m.Network, toBatch(m.EncodedRows(20)))
	}
}

func TestSignalPassIsTheSameOnAnyThreads(t *testing.T) {
	b := newSignalBuilder(1, 200, 2)
	b.addConvolution(nn.Linear, 8, 1, nn.Axis{Size: 5})
	b.addAbsolute()
	b.Encoder = len(b.Operators)
	b.addSeparableNetwork(20, 2)
	x := b.drawInputs(32)
	var results [2][][]float32
	for threads := range results {
		pass, dx := nn.NewPass(b.Network), b.drawInputs(32)
		pass.Threads, pass.Normalization = threads, nn.Standardize
		y := pass.Forward(x)
		pass.Backward(dx, y)
		results[threads] = [][]float32{y.RowMajor(), dx.RowMajor()}
		for k := range b.Parameters() {
			results[threads] = append(results[threads], slices.Clone(pass.Gradient(k)))
		}
	}
	if !reflect.DeepEqual(results[0], results[1]) {
		t.Error("one thread and all threads differ")
	}
}

func TestSignalPassDoesNotAllocate(t *testing.T) {
	forEachSignalNetwork(t, 60, func(net *nn.Network, x nn.Batch) {
		pass, dx, dy := backpropagate(net, x)
		pass.Normalization = nn.Standardize
		firstRow := nn.FromRows(x.Width(), x.RowMajor()[:x.Width()])
		if count := testing.AllocsPerRun(5, func() { pass.Forward(firstRow); pass.Forward(x); pass.Backward(dx, dy) }); count != 0 {
			t.Errorf("%v allocations in a pass", count)
		}
	})
}

// normalizeExactly returns, in float64, the outputs of a bias and a lower bound for x, a batch stored
// by column, and the statistics of its channels.
func normalizeExactly(normalization nn.Normalization, x, biases []float64, lo float64, rowCount int) (y []float64, means, deviations []float32) {
	channelCount, count := len(biases), float64(len(x)/len(biases))
	sums, squares := make([]float64, channelCount), make([]float64, channelCount)
	for i, value := range x {
		sums[i/rowCount%channelCount] += value
		squares[i/rowCount%channelCount] += value * value
	}
	means, deviations = make([]float32, channelCount), make([]float32, channelCount)
	for i, value := range x {
		c := i / rowCount % channelCount
		mean := sums[c] / count
		deviation := math.Sqrt(squares[c]/count - mean*mean + 1e-5)
		if value -= mean; normalization == nn.Standardize {
			value /= deviation
		}
		y, means[c], deviations[c] = append(y, max(value+biases[c], lo)), float32(mean), float32(deviation)
	}
	return y, means, deviations
}

func TestNormalizationGradientsMatchFiniteDifferences(t *testing.T) {
	const rowCount, step = 11, 1e-7
	for _, normalization := range []nn.Normalization{nn.SubtractMean, nn.Standardize} {
		for _, lo := range []float64{math.Inf(-1), 0} {
			b := newSignalBuilder(1, 5, 3)
			if b.addBias(); lo == 0 {
				b.addPointwise(nn.Clamp(3, 0, nn.MinPlus.Zero()))
			}
			x, dx, dy := b.drawInputs(rowCount), b.drawInputs(rowCount), b.drawInputs(rowCount)
			kernel.Affine(x.ColumnMajor(), x.ColumnMajor(), 3, 20)
			pass := nn.NewPass(b.Network)
			pass.Normalization = normalization
			y := pass.Forward(x).ColumnMajor()
			pass.Backward(dx, dy)

			inputs, biases := widen(x.ColumnMajor()), widen(b.Parameters()[0].Weights)
			expected, expectedMeans, expectedDeviations := normalizeExactly(normalization, inputs, biases, lo, rowCount)
			if !slices.EqualFunc(y, expected, func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-4 }) {
				t.Errorf("outputs: got %v, expected %v", y, expected)
			}
			means, deviations := pass.Statistics(0)
			if assertClose(t, "means", means, expectedMeans); normalization == nn.Standardize {
				assertClose(t, "deviations", deviations, expectedDeviations)
			}
			differentiate := func(values []float64) (slopes []float32) {
				for i, value := range values {
					values[i] = value + step
					moved, _, _ := normalizeExactly(normalization, inputs, biases, lo, rowCount)
					slope := 0.0
					for k, d := range dy.ColumnMajor() {
						slope += float64(d) * (moved[k] - expected[k]) / step
					}
					values[i], slopes = value, append(slopes, float32(slope))
				}
				return slopes
			}
			assertClose(t, "input gradient", dx.ColumnMajor(), differentiate(inputs))
			assertClose(t, "bias gradient", pass.Gradient(0), differentiate(biases))
		}
	}
}

func TestNormalizationSkipsTheEncoder(t *testing.T) {
	b := newSignalBuilder(1, 5, 3)
	b.addBias()
	b.addMaxPool()
	b.Encoder = 1
	pass, x := nn.NewPass(b.Network), b.drawInputs(4)
	pass.Normalization = nn.Standardize
	assertClose(t, "outputs", pass.Forward(x).RowMajor(), applyToBatch(b.Network, x).RowMajor())
}

func TestDenseTropicalKernelHasSelectionsAndTemperature(t *testing.T) {
	b := newSignalBuilder(1, 1, 6)
	b.addConvolution(nn.MaxPlus, 4, 1, nn.Axis{Size: 1})
	x, layer := b.drawInputs(9), nn.Chain(b.Parameters()...)
	pass, dx, dy := backpropagate(b.Network, x)
	layerPass, layerDx, _ := backpropagate(layer, x)
	if got, expected := pass.Selections(0), layerPass.Selections(0); !slices.Equal(got, expected) {
		t.Errorf("selections: got %v, expected %v", got, expected)
	}
	pass.Temperature, layerPass.Temperature = 0.5, 0.5
	assertClose(t, "outputs", pass.Forward(x).RowMajor(), layerPass.Forward(x).RowMajor())
	pass.Backward(dx, dy)
	layerPass.Backward(layerDx, dy)
	assertClose(t, "input gradient", dx.RowMajor(), layerDx.RowMajor())
	assertClose(t, "kernel gradient", pass.Gradient(0), layerPass.Gradient(0))
}

// reportRate reports the multiply-adds of a benchmark that runs net on rowCount rows, passCount times.
func reportRate(b *testing.B, net *nn.Network, rowCount, passCount int) {
	termCount := 0
	for _, op := range net.Operators {
		if c, ok := op.(*nn.Convolution); ok {
			termCount += c.OutputShape().Width * len(c.Kernel.Weights)
		}
	}
	b.ReportMetric(float64(termCount*rowCount*passCount*b.N)/1e9/b.Elapsed().Seconds(), "G/s")
}

func BenchmarkSignalStep(b *testing.B) {
	for _, c := range []struct{ length, channels, width, stride int }{{192, 4, 36, 1}, {1500, 4, 32, 8}, {128, 24, 40, 1}} {
		b.Run(fmt.Sprintf("%d×%d/width=%d", c.length, c.channels, c.width), func(b *testing.B) {
			s := newSignalBuilder(1, c.length, c.channels)
			s.addSeparableNetwork(c.width, c.stride)
			pass, x := nn.NewPass(s.Network), s.drawInputs(32)
			pass.Normalization = nn.Standardize
			for b.Loop() {
				pass.Backward(nn.Batch{}, pass.Forward(x))
			}
			reportRate(b, s.Network, 32, 3)
		})
	}
}

func BenchmarkSignalPredictor(b *testing.B) {
	separable, bank, counts, logarithm := newSignalBuilder(1, 192, 4), newSignalBuilder(1, 4096, 1), newSignalBuilder(1, 1500, 1), newSignalBuilder(1, 1500, 2)
	separable.addSeparableNetwork(36, 1)
	bank.addConvolution(nn.Linear, 16, 1, nn.Axis{Size: 64, Stride: 4})
	bank.addAbsolute()
	bank.add(&nn.Pool{Input: bank.shape, Window: nn.Tile(1, 16), Scale: 1})
	counts.addConvolution(nn.Linear, 96, 1, nn.Axis{Size: 9, Dilation: 8})
	counts.addRamps(2 * 96)
	counts.addGlobalPool(nn.Linear)
	logarithm.addLogarithm(true)
	for name, s := range map[string]*signalBuilder{"separable": separable, "filter bank": bank, "counts": counts, "logarithm": logarithm} {
		for _, rowCount := range []int{1, 32} {
			b.Run(fmt.Sprintf("%s/rows=%d", name, rowCount), func(b *testing.B) {
				p, x, y := nn.NewPredictor(s.Network), s.drawInputs(rowCount).RowMajor(), makeNaNs(rowCount*s.Outputs())
				for b.Loop() {
					predictRows(p, s.Network, y, x)
				}
				reportRate(b, s.Network, rowCount, 1)
			})
		}
	}
}
