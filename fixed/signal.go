package fixed

// This file lowers the network of a signal to a stream, with a branch for each member of its ensemble.

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// sampleHeadroom is the minimum ratio of a sample's saturation limit to its span in training. It is
// below that of a column, because small amplitudes need the bits.
const sampleHeadroom = 2

// signalPasses lowers the network of a signal. The passes after "lower branches" lower the operators
// that follow the stream.
var signalPasses = []pass{
	{"validate", (*lowering).validate},
	{"check kernels", (*lowering).checkKernels},
	{"estimate magnitudes", (*lowering).estimateSignalMagnitudes},
	{"lower branches", (*lowering).lowerBranches},
	{"expand ensembles", (*lowering).expandEnsembles},
	{"equalize output scales", (*lowering).equalizeOutputScales},
	{"flatten operators", (*lowering).flattenOperators},
	{"compute liveness", (*lowering).computeLiveness},
	{"lower layers", (*lowering).lowerLayers},
	{"add output offsets", (*lowering).addOutputOffsets},
}

// branchPasses lowers a frame network to steps. The offsets of its outputs stay deferred.
var branchPasses = []pass{
	{"expand ensembles", (*lowering).expandEnsembles},
	{"equalize output scales", (*lowering).equalizeOutputScales},
	{"flatten operators", (*lowering).flattenOperators},
	{"compute liveness", (*lowering).computeLiveness},
	{"lower samples", (*lowering).lowerSamples},
	{"lower layers", (*lowering).lowerLayers},
}

func (l *lowering) isSignal() bool { return l.schema.Signal != nil }

// getChannels returns the field of each channel.
func (l *lowering) getChannels() []data.Field { return l.schema.Fields[:len(l.schema.Signal.Channels)] }

// estimateSignalMagnitudes replaces the network by a copy that has the magnitudes that calibration
// did not set. They come from square waves of random signs, from the fastest to a constant.
func (l *lowering) estimateSignalMagnitudes() error {
	const rowCount, margin = 8, 2
	known, isCalibrated := map[string]float32{}, true
	for path, op := range l.network.All() {
		known[path] = nn.GetCalibration(op).MaxMagnitude
		isCalibrated = isCalibrated && known[path] > 0
	}
	if isCalibrated {
		return nil
	}
	random, channels, length := rand.New(rand.NewPCG(1, 1)), l.getChannels(), l.schema.Signal.Length
	rows := make([][]float32, rowCount)
	for i := range rows {
		sample, runLength := make([]float32, len(channels)), int(math.Pow(float64(length), float64(i)/(rowCount-1)))
		for t := range length {
			for c := 0; t%runLength == 0 && c < len(channels); c++ {
				sample[c] = float32(getEncodedCenter(channels[c]) + computeSpan(channels[c])*float64(2*random.IntN(2)-1))
			}
			rows[i] = append(rows[i], sample...)
		}
	}
	l.network = l.network.Clone()
	l.network.Calibrate(slices.Values(rows))
	for path, op := range l.network.All() {
		if calibration := nn.GetCalibration(op); known[path] > 0 {
			calibration.MaxMagnitude = known[path]
		} else if calibration.MaxMagnitude *= margin; !(calibration.MaxMagnitude <= math.MaxFloat32) {
			calibration.MaxMagnitude = 0
		}
	}
	return nil
}

// splitEnsemble returns the first ensemble that reads a signal, with the operators before it
// prepended to each member, and the network of the operators after it. A network without such an
// ensemble is the only member.
func splitEnsemble(network *nn.Network) (ensemble *nn.Ensemble, rest *nn.Network) {
	operators := network.Operators
	for i, op := range operators {
		if e, ok := op.(*nn.Ensemble); ok {
			ensemble = &nn.Ensemble{IsSum: e.IsSum, Calibration: e.Calibration}
			for _, member := range e.Members {
				joined := &nn.Network{Operators: slices.Concat(operators[:i], member.Operators), Encoder: network.Encoder}
				if network.Encoder == i {
					joined.Encoder += member.Encoder
				} else if network.Encoder > i {
					joined.Encoder = len(joined.Operators)
				}
				ensemble.Members = append(ensemble.Members, joined)
			}
			return ensemble, &nn.Network{Operators: operators[i+1:], Encoder: max(network.Encoder-i-1, 0)}
		}
		if op.OutputShape().Width == 1 {
			break
		}
	}
	return &nn.Ensemble{Members: []*nn.Network{network}, Calibration: *nn.GetCalibration(operators[len(operators)-1])}, &nn.Network{}
}

// lowerBranches appends the stream. It replaces the network by the part that remains: a linear layer
// that combines the members' outputs, and the operators after the ensemble.
func (l *lowering) lowerBranches() error {
	ensemble, rest := splitEnsemble(l.network)
	stream := &ir.Stream{Length: l.schema.Signal.Length, Channels: len(l.getChannels())}
	rows, isUsed := make([][]nn.Entry, ensemble.OutputShape().Size()), make([]bool, stream.Channels)
	for _, member := range ensemble.Members {
		branch, err := l.lowerBranch(member)
		if err != nil {
			return err
		}
		if len(stream.Branches) == 0 {
			l.exponent = branch.exponent
		}
		for k, v := range branch.values {
			if v.gain = branch.exponent - l.exponent; !v.isConstant() {
				v.index += len(l.bounds.Lo)
			}
			weight := math.Ldexp(float64(ensemble.GetMemberWeight()), -branch.outputShifts[k])
			rows[k], l.values = append(rows[k], nn.Entry{Input: len(l.values), Weight: float32(weight)}), append(l.values, v)
		}
		for c, isLive := range branch.liveInputs {
			isUsed[c] = isUsed[c] || isLive
		}
		l.bounds = ir.Box{Lo: append(l.bounds.Lo, branch.bounds.Lo...), Hi: append(l.bounds.Hi, branch.bounds.Hi...)}
		stream.Branches = append(stream.Branches, branch.steps)
	}
	for c, s := range l.listChannelSources() {
		l.inputs = append(l.inputs, s.describeInput(l.schema.Fields[c], isUsed[c]))
	}
	l.inputs = slices.Repeat(l.inputs, stream.Length)
	l.program.Inputs, l.program.Stages = len(l.inputs), []ir.Stage{stream}
	if len(ensemble.Members) == 1 && len(rest.Operators) == 0 {
		l.program.Stages = append(l.program.Stages, detachHead(stream.Branches[0])...)
	}

	// The combination is in the encoder, so that the members' outputs are not narrowed.
	combination := nn.Sparse(nn.Linear, len(l.values), rows)
	combination.Calibration = ensemble.Calibration
	l.network = &nn.Network{Operators: append([]nn.Operator{combination}, rest.Operators...), Encoder: 1 + rest.Encoder}
	return nil
}

// lowerBranch returns the finished lowering of one member.
func (l *lowering) lowerBranch(member *nn.Network) (*lowering, error) {
	magnitude := 0.0
	for _, f := range l.getChannels() {
		magnitude = max(magnitude, math.Abs(getEncodedCenter(f))+computeSpan(f))
	}
	branch := &lowering{
		network: convertToFrames(member, nn.Signal(l.schema.Signal.Length, len(l.getChannels())), float32(magnitude)),
		schema:  l.schema, activationBits: l.activationBits, isRegression: l.isRegression, extraBits: l.extraBits,
		program: &ir.Program{Inputs: len(l.getChannels())},
	}
	for _, pass := range branchPasses {
		if err := pass.run(branch); err != nil {
			return nil, err
		}
	}
	branch.finishStep()
	return branch, nil
}

// detachHead removes and returns the stages after a last step's reductions. They run once, and
// outside the stream the provers bound them more tightly.
func detachHead(branch ir.Branch) (head []ir.Stage) {
	last := &branch[len(branch)-1]
	if len(last.Reductions) > 0 && !slices.ContainsFunc(last.Stages, isType[*ir.Logarithm]) {
		head, last.Stages = last.Stages, nil
	}
	return head
}

func isType[T ir.Stage](stage ir.Stage) bool {
	_, ok := stage.(T)
	return ok
}

// listChannelSources returns the source of each channel. They depend only on the schema, so all
// branches agree on them.
func (l *lowering) listChannelSources() (sources []source) {
	maxSpan := 0.0
	for _, f := range l.getChannels() {
		maxSpan = max(maxSpan, computeSpan(f))
	}
	for c, f := range l.getChannels() {
		s := l.newInputSource(c, f, chooseExponent(sampleHeadroom*maxSpan, ir.MaxMagnitudeBits), ir.MaxMagnitudeBits)
		s.span = 0 // no constant is rounded to a fraction of it, since an amplitude can be far smaller
		sources = append(sources, s)
	}
	return sources
}

// lowerSamples starts the first step, which applies the schema to each sample.
func (l *lowering) lowerSamples() error {
	l.steps, l.bounds = ir.Branch{{Size: 1, Stride: 1, Dilation: 1}}, l.program.Domain()
	segments, nodeCount := l.getInputSegments()
	l.lowerSegments(segments, l.listChannelSources(), nodeCount)
	return nil
}
