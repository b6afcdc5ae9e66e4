package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Config holds the parts of a [Trainer]. The zero value minimizes squared error
// with AdamW, and leaves the weights unrounded.
type Config struct {
	Loss      Loss      // nil stands for SquaredLoss()
	Optimizer Optimizer // nil stands for AdamW{}
	Schedule  Schedule  // nil stands for WarmupCosine

	LearningRate float32 // 0 stands for 0.02
	WeightDecay  float32 // of linear layers

	// Initializer sets the first weights. If it is nil, RandomNormal sets the layers
	// that are all 0 and could not learn from there, and the others stay as they are.
	Initializer Initializer

	// Quantizer, if set, rounds the weights of every linear layer before each step.
	Quantizer Quantizer

	// LogitScale, if set, is the first value of a learned factor that the scores get
	// in the loss. A classifier that ends in a min or max cannot scale them itself.
	LogitScale float32

	// Hooks are attached, and then run, in this order.
	Hooks []Hook

	Seed    uint64
	Threads int // 0 stands for all cores; the results do not depend on it
}

// A Hook extends a [Trainer]. Attach is called once, after the Initializer. It may
// change the parameters, add state with [Trainer.AddTensor], and register functions
// with [Trainer.On].
type Hook interface{ Attach(t *Trainer) error }

// A Phase is a point within a training step.
type Phase int

// The phases, in order.
const (
	BeforeForward Phase = iota
	AfterBackward       // every Parameter's Gradient is set, and not yet applied
	AfterUpdate         // the Values have moved, and are not yet quantized
	phaseCount
)

// A Parameter is one of [nn.Network.Parameters] during training. Its Values are
// the latent float weights, and Layer holds them quantized. The gradient of the
// quantized weights is applied to the latent ones unchanged, so small steps add up.
type Parameter struct {
	*Tensor
	Layer     *nn.Layer
	Gradient  []float32
	Quantizer Quantizer // may be nil
	Frozen    bool
}

// A Trainer changes the weights of one network, a batch at a time. It is not safe
// for concurrent use.
type Trainer struct {
	Network    *nn.Network
	Parameters []*Parameter

	// Pass has the values of the current step, and the temperature of the next.
	Pass *nn.Pass

	// Rand is the source of all randomness. [Trainer.SampleRows] seeds it for each step.
	Rand *rand.Rand

	Steps    int      // taken so far
	Progress float64  // of the current step along the schedule, from 0 to 1
	Batch    Examples // of the current step

	config    Config
	callbacks [phaseCount][]func()
	tensors   []*Tensor
	logScale  *Tensor // nil without a LogitScale
	objective objective
	robust    *robustObjective // nil until a batch has intervals
	weights   []float32        // of the batch's rows, over their number

	source      rand.PCG
	epoch       int
	order, rows []int32
}

// The streams of random numbers that one seed gives. Each step also has its own.
const initializerStream, epochStream = 1 << 62, 1 << 61

// NewTrainer returns a trainer that changes the weights of n in place.
func NewTrainer(n *nn.Network, config Config) (*Trainer, error) {
	if err := n.Validate(); err != nil {
		return nil, err
	}
	if c := &config; !(min(c.LearningRate, c.WeightDecay, c.LogitScale) >= 0) {
		return nil, fmt.Errorf("Config.LearningRate, WeightDecay and LogitScale must be >= 0, got %v, %v and %v", c.LearningRate, c.WeightDecay, c.LogitScale)
	}
	layers := n.Parameters()
	if len(layers) == 0 {
		return nil, errors.New("the network has no parameters to train")
	}
	config.LearningRate = cmp.Or(config.LearningRate, 0.02)
	if config.Loss == nil {
		config.Loss = SquaredLoss()
	}
	if config.Optimizer == nil {
		config.Optimizer = AdamW{}
	}
	if config.Schedule == nil {
		config.Schedule = WarmupCosine
	}
	if config.Initializer == nil {
		config.Initializer = initializeZeroLayers
	}
	for _, part := range []any{config.Loss, config.Quantizer} {
		if v, ok := part.(interface{ validate(*nn.Network) error }); ok {
			if err := v.validate(n); err != nil {
				return nil, err
			}
		}
	}

	t := &Trainer{Network: n, Pass: nn.NewPass(n), config: config, epoch: -1}
	t.Pass.Threads, t.Rand = config.Threads, rand.New(&t.source)
	t.source.Seed(config.Seed, initializerStream)
	config.Initializer(n, t.Rand)
	for i, l := range layers {
		p := &Parameter{Tensor: t.AddTensor(l.Weights), Layer: l, Gradient: t.Pass.Gradient(i)}
		if l.Kind == nn.Linear {
			p.Values, p.Decay, p.Quantizer = slices.Clone(l.Weights), config.WeightDecay, config.Quantizer
		}
		t.Parameters = append(t.Parameters, p)
	}
	if config.LogitScale > 0 {
		t.logScale = t.AddTensor([]float32{float32(math.Log(float64(config.LogitScale)))})
		t.logScale.Rate = 0.03 / config.LearningRate
	}
	for _, hook := range config.Hooks {
		if err := hook.Attach(t); err != nil {
			return nil, err
		}
	}
	t.quantize()
	return t, nil
}

// On registers a function to run at a phase of every step.
func (t *Trainer) On(phase Phase, callback func()) {
	t.callbacks[phase] = append(t.callbacks[phase], callback)
}

func (t *Trainer) runCallbacks(phase Phase) {
	for _, callback := range t.callbacks[phase] {
		callback()
	}
}

// AddTensor returns a tensor that wraps values, and is part of the trainer's [State].
func (t *Trainer) AddTensor(values []float32) *Tensor {
	t.tensors = append(t.tensors, &Tensor{Values: values, Rate: 1})
	return t.tensors[len(t.tensors)-1]
}

// Update moves a tensor against its gradient, by the optimizer's rule for the current step.
func (t *Trainer) Update(tensor *Tensor, gradient []float32) {
	rate := t.getLearningRate() * tensor.Rate
	t.config.Optimizer.Update(tensor, gradient, UpdateOptions{Step: t.Steps, LearningRate: rate, Threads: t.Pass.Threads})
}

func (t *Trainer) getLearningRate() float32 {
	return t.config.LearningRate * t.config.Schedule(t.Progress)
}

// ErrDiverged reports a loss that is NaN or infinite.
var ErrDiverged = errors.New("training diverged: the loss is no longer a finite number")

// Step trains on one batch, at a point of the schedule from 0 to 1, and returns
// the batch's mean loss before the update. It allocates nothing after the first call.
//
// Step i of n has the progress (i + 0.5)/n. The default schedule is 0 at both ends.
func (t *Trainer) Step(batch Examples, progress float64) (loss float32, err error) {
	if err := t.setBatch(batch); err != nil {
		return 0, err
	}
	if !(progress >= 0 && progress <= 1) {
		return 0, fmt.Errorf("progress must be from 0 to 1, got %v", progress)
	}
	t.Progress = progress
	t.runCallbacks(BeforeForward)
	o := &t.objective
	if batch.hasIntervals() {
		o.loss, o.scaleGradient = t.robust.computeGradients()
	} else {
		t.Pass.Backward(nn.Batch{}, o.evaluate(t, t.Pass.Forward(batch.Inputs), batch.Targets, t.weights))
	}
	if !(max(o.loss, -o.loss) <= math.MaxFloat32) {
		return o.loss, ErrDiverged
	}
	t.runCallbacks(AfterBackward)
	if t.logScale != nil {
		t.Update(t.logScale, o.scaleGradient[:])
	}
	for _, p := range t.Parameters {
		if !p.Frozen {
			t.Update(p.Tensor, p.Gradient)
		}
	}
	t.runCallbacks(AfterUpdate)
	t.quantize()
	t.Steps++
	return o.loss, nil
}

func (t *Trainer) setBatch(batch Examples) (err error) {
	if err := batch.validate(t.Network, t.config.Loss); err != nil {
		return err
	}
	t.Batch, t.weights = batch, kernel.Resize(t.weights, batch.Len())
	for r := range t.weights {
		t.weights[r] = batch.getWeight(r) / float32(len(t.weights))
	}
	if batch.hasIntervals() && t.robust == nil {
		if err := batch.validateBoxes(); err != nil {
			return err
		}
		t.robust, err = newRobustObjective(t)
	}
	return err
}

// An objective evaluates the trainer's loss at its logit scale, in buffers of its own.
type objective struct {
	loss             float32
	scaleGradient    [1]float32 // with respect to the scale's logarithm
	scaled, gradient []float32
}

// evaluate returns the gradient with respect to scores, which are stored by column.
func (o *objective) evaluate(t *Trainer, scores, targets nn.Batch, weights []float32) nn.Batch {
	values := scores.ColumnMajor()
	o.gradient = kernel.Resize(o.gradient, len(values))
	gradient := nn.FromColumns(scores.Width(), o.gradient)
	if t.logScale == nil {
		o.loss = t.config.Loss.Evaluate(gradient, scores, targets, weights)
		return gradient
	}
	o.scaled = kernel.Resize(o.scaled, len(values))
	kernel.Affine(o.scaled, values, t.LogitScale(), 0)
	o.loss = t.config.Loss.Evaluate(gradient, nn.FromColumns(scores.Width(), o.scaled), targets, weights)
	o.scaleGradient[0] = kernel.Dot(o.gradient, o.scaled)
	kernel.Affine(o.gradient, o.gradient, t.LogitScale(), 0)
	return gradient
}

// LogitScale returns the current value of [Config.LogitScale], or 1 if there is none.
func (t *Trainer) LogitScale() float32 {
	if t.logScale == nil {
		return 1
	}
	return float32(math.Exp(float64(t.logScale.Values[0])))
}

func (t *Trainer) quantize() {
	for _, p := range t.Parameters {
		switch {
		case p.Frozen || len(p.Values) == 0:
		case p.Quantizer != nil:
			p.Quantizer.Quantize(p.Layer.Weights, p.Values, t.Pass.Threads)
		case &p.Layer.Weights[0] != &p.Values[0]:
			copy(p.Layer.Weights, p.Values)
		}
	}
}

// Predict returns the network's outputs for x at a temperature of 0. They are valid
// until the trainer's next call.
func (t *Trainer) Predict(x nn.Batch) nn.Batch {
	defer func(temperature float32) { t.Pass.Temperature = temperature }(t.Pass.Temperature)
	t.Pass.Temperature = 0
	return t.Pass.Forward(x)
}

// SampleRows returns the next step's row indexes, from an endless sequence of shuffled
// epochs, and seeds Rand for that step. Both depend only on the seed and on Steps, so
// a restored trainer continues exactly.
func (t *Trainer) SampleRows(rowCount, batchSize int) []int32 {
	first := t.Steps * batchSize
	t.rows = kernel.Resize(t.rows, batchSize)
	for n := 0; n < batchSize; {
		if epoch := (first + n) / rowCount; epoch != t.epoch || len(t.order) != rowCount {
			t.epoch, t.order = epoch, kernel.Resize(t.order, rowCount)
			for i := range t.order {
				t.order[i] = int32(i)
			}
			t.source.Seed(t.config.Seed, epochStream+uint64(epoch))
			t.Rand.Shuffle(rowCount, func(i, j int) { t.order[i], t.order[j] = t.order[j], t.order[i] })
		}
		n += copy(t.rows[n:], t.order[(first+n)%rowCount:])
	}
	t.source.Seed(t.config.Seed, uint64(t.Steps))
	return t.rows
}

// Run trains on batches of data until Steps reaches stepCount, which is the length
// of the schedule, or ctx ends. It returns the loss of the last batch.
func (t *Trainer) Run(ctx context.Context, data Dataset, stepCount, batchSize int) (loss float32, err error) {
	if err := validateDataset(data, t); err != nil {
		return 0, err
	}
	if stepCount <= t.Steps || batchSize < 1 {
		return 0, fmt.Errorf("stepCount must exceed the %d steps taken so far and batchSize must be >= 1, got %d and %d", t.Steps, stepCount, batchSize)
	}
	var batch Examples
	for t.Steps < stepCount && err == nil {
		if ctx.Err() != nil {
			return loss, context.Cause(ctx)
		}
		data.Load(&batch, t.SampleRows(data.Len(), batchSize))
		loss, err = t.Step(batch, (float64(t.Steps)+0.5)/float64(stepCount))
	}
	return loss, err
}

// A State is all that a trainer has learned. It can be encoded with gob.
type State struct {
	Steps    int
	Progress float64
	Tensors  []Tensor
}

// State returns a copy of the trainer's state.
func (t *Trainer) State() State {
	s := State{Steps: t.Steps, Progress: t.Progress}
	for _, tensor := range t.tensors {
		s.Tensors = append(s.Tensors, Tensor{Values: slices.Clone(tensor.Values)})
		s.Tensors[len(s.Tensors)-1].copyMoments(tensor)
	}
	return s
}

// Restore continues from the state of a trainer with the same network and Config.
func (t *Trainer) Restore(s State) error {
	if !slices.EqualFunc(s.Tensors, t.tensors, func(a Tensor, b *Tensor) bool { return len(a.Values) == len(b.Values) }) {
		return errors.New("the State is of a trainer with another network or other hooks")
	}
	t.Steps, t.Progress = s.Steps, s.Progress
	for i, tensor := range t.tensors {
		copy(tensor.Values, s.Tensors[i].Values)
		tensor.copyMoments(&s.Tensors[i])
	}
	t.quantize()
	return nil
}

// getBodyLayers returns the layers of the parameters, for a feature that needs each
// to read the outputs of the one before.
func (t *Trainer) getBodyLayers(feature string) ([]*nn.Layer, error) {
	for i, op := range t.Network.Body() {
		switch op.(type) {
		case *nn.Layer, *nn.Bias:
		default:
			return nil, fmt.Errorf("%s needs a body of layers and biases, but layer %d is %v; leading operators that are not trained can count in Network.Encoder", feature, t.Network.Encoder+i, op)
		}
	}
	return t.Network.Parameters(), nil
}
