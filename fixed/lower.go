package fixed

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// ErrMultiplies is wrapped by the error that [Lower] returns for a network with a linear weight that
// is not a power of two.
var ErrMultiplies = errors.New("the integer program needs linear weights that are powers of two; " +
	`set FitOptions.Linear to "pow2" when training, which is the default, or convert this model by training with FitOptions.From`)

const (
	// targetBits is the log2 of the magnitude to which a stage's worst case is scaled. It leaves
	// one bit for the tropical weights that follow.
	targetBits = ir.MaxMagnitudeBits - 1

	// headroom is the ratio of a value's saturation limit to its largest magnitude in training.
	headroom = 8
)

// Lower returns the integer program of a network whose inputs are encoded by schema. All outputs
// have the same exponent, so that they can be compared as the scores of classes.
//
// The program is most accurate after [nn.Network.Calibrate]. Otherwise the magnitudes of the
// network's values are estimated from the schema's ranges.
func Lower(network *nn.Network, schema *data.Schema) (*Program, error) {
	return LowerWith(network, schema, Options{})
}

// Options selects among the integer programs of a network. The zero value selects that of [Lower].
type Options struct {
	// ActivationBits is 8, 16 or 32, and 0 means 32. With 8 or 16, every input of a linear layer is
	// an unsigned integer of that width.
	ActivationBits int

	// IsRegression gives each output a separate exponent, so that an output with small values keeps
	// its precision beside one with large values.
	IsRegression bool
}

// LowerWith is [Lower] with options.
func LowerWith(network *nn.Network, schema *data.Schema, options Options) (*Program, error) {
	l := &lowering{network: network, schema: schema, activationBits: cmp.Or(options.ActivationBits, 32), isRegression: options.IsRegression}
	if l.isSignal() {
		return l.runPasses(signalPasses)
	}
	return l.runPasses(tablePasses)
}

// A pass is one step of lowering.
type pass struct {
	name string
	run  func(l *lowering) error
}

// tablePasses lowers the network of a table.
var tablePasses = []pass{
	{"validate", (*lowering).validate},
	{"expand ensembles", (*lowering).expandEnsembles},
	{"equalize output scales", (*lowering).equalizeOutputScales},
	{"flatten operators", (*lowering).flattenOperators},
	{"check weights", (*lowering).checkWeights},
	{"compute liveness", (*lowering).computeLiveness},
	{"estimate magnitudes", (*lowering).estimateMagnitudes},
	{"lower inputs", (*lowering).lowerInputs},
	{"lower layers", (*lowering).lowerLayers},
	{"add output offsets", (*lowering).addOutputOffsets},
}

// A lowering is the state that the passes share.
type lowering struct {
	schema         *data.Schema
	activationBits int
	isRegression   bool
	network        *nn.Network // never modified, since it may be the caller's
	expanded       *nn.Network // equivalent, without ensembles, and with output k times 2^outputShifts[k]
	outputShifts   []int
	rescaledCount  int // of operators at the end of expanded; see node.isRescaled

	nodes        []node
	liveInputs   []bool // whether some output depends on each input of the network
	isCalibrated bool   // no maxMagnitude is an estimate
	extraBits    int    // of precision in rounded constants

	// encoderEnd is the number of nodes in the encoder of a signal. They keep full precision at every
	// activation width, because the amplitudes of a signal can span many orders of magnitude.
	encoderEnd int

	inputs   []Input
	steps    ir.Branch // of a branch; program then has the stages of the last one
	program  *ir.Program
	bounds   ir.Box  // of the last stage's outputs, for any input
	exponent int     // of the last stage's outputs
	next     int     // index of the first node that is not lowered
	values   []value // the inputs of that node

	previousBounds ir.Box // of the last stage's inputs
	isQuantized    bool   // the last stage is an Encode whose outputs fit in activationBits
	isRawSum       bool   // the last stage sums unscaled integers, so its step is too coarse for constants
}

// isNarrow reports whether the next node is in the part of the network that has narrow activations.
func (l *lowering) isNarrow() bool { return l.isNarrowAt(l.next) }

func (l *lowering) isNarrowAt(index int) bool { return l.activationBits < 32 && index >= l.encoderEnd }

func (l *lowering) isInEncoder() bool { return l.next < l.encoderEnd }

// getTargetBits returns targetBits, or in an encoder every bit that a sum may have.
func (l *lowering) getTargetBits() int {
	if l.isInEncoder() {
		return ir.MaxMagnitudeBits
	}
	return targetBits
}

// A node is one layer of the flattened network.
type node struct {
	*nn.Layer
	operator     nn.Operator // set in the first node of each operator
	nodeCount    int         // of that operator
	liveOutputs  []bool      // whether some output of the network depends on each
	maxMagnitude float64     // of its outputs, calibrated or estimated; 0 if unknown

	// equalizeOutputScales changed the node, so maxMagnitude cannot set its rounding or saturation.
	isRescaled bool

	// The node starts an operator of a signal that compresses its inputs to a fixed range.
	isCompressing bool
}

// A value of the float network is x[index]·2^−exponent + offset, where x is the last stage's
// outputs. Offsets are deferred and merged into later constants, so a bias costs nothing.
type value struct {
	index  int
	offset float64
	gain   int // is added to the exponent; it is 0 unless a linear layer or an Encode stage reads the value
}

// constantIndex is the index of a value that is only its offset.
const constantIndex = -1

func (v value) isConstant() bool { return v.index == constantIndex }

// runPasses checks the program after every pass that changes it, so no unchecked program is returned.
func (l *lowering) runPasses(passes []pass) (*Program, error) {
	var checker ir.Checker
	l.program = &ir.Program{}
	for _, pass := range passes {
		stageCount := len(l.program.Stages)
		if err := pass.run(l); err != nil {
			return nil, err
		}
		if len(l.program.Stages) == stageCount {
			continue
		}
		if err := checker.CheckAppended(l.program); err != nil {
			return nil, fmt.Errorf("the network has no exact integer program: after pass %q, %w", pass.name, err)
		}
	}
	exponents := make([]int, len(l.outputShifts))
	for k, shift := range l.outputShifts {
		exponents[k] = l.exponent + shift
	}
	return &Program{l.inputs, exponents, ir.NewHandle(l.program), l.schema.Signal}, nil
}

// lowerLayers lowers the remaining nodes: segments or a logarithm as one stage, a window as a new
// step, and any other operator layer by layer.
func (l *lowering) lowerLayers() error {
	for l.next < len(l.nodes) {
		if segments, ok := l.getRisingSegments(); ok && needsEncodeStage(segments) {
			l.lowerHiddenSegments(segments, l.nodes[l.next].nodeCount, l.getRequiredRange(l.getPreviousNode()))
		} else if w, ok := l.nodes[l.next].operator.(*window); ok {
			l.lowerWindow(w)
		} else if op, ok := l.nodes[l.next].operator.(*logarithm); ok {
			l.lowerLogarithm(op.function)
		} else if l.nodes[l.next].Kind == nn.Linear {
			l.lowerLinear()
		} else {
			l.lowerTropical()
		}
	}
	return nil
}

// appendStage appends a stage whose outputs have the given exponent.
func (l *lowering) appendStage(stage ir.Stage, exponent int) {
	l.previousBounds, l.isQuantized, l.isRawSum = l.bounds, false, false
	l.program.Stages, l.bounds, l.exponent = append(l.program.Stages, stage), ir.PropagateBounds(l.bounds, stage), exponent
}

// advance records that the next nodeCount nodes are lowered, and that values are their outputs.
func (l *lowering) advance(nodeCount int, values []value) {
	l.next, l.values = l.next+nodeCount, values
}

// getMagnitude returns the largest absolute value of an output of the last stage.
func (l *lowering) getMagnitude(index int) float64 { return float64(l.bounds.Magnitude(index)) }

// getLargestMagnitude returns the largest absolute value of any output of the last stage.
func (l *lowering) getLargestMagnitude() (largest int64) {
	for j := range l.bounds.Lo {
		largest = max(largest, l.bounds.Magnitude(j))
	}
	return largest
}

// getPreviousNode returns the node whose outputs are l.values. Before the first, its magnitude is unknown.
func (l *lowering) getPreviousNode() *node {
	if l.next == 0 {
		return &node{}
	}
	return &l.nodes[l.next-1]
}

// getBounds returns the range of an output of the last stage.
func (l *lowering) getBounds(index int) interval {
	return interval{float64(l.bounds.Lo[index]), float64(l.bounds.Hi[index])}
}

func newZeroValues(count int) []value { return slices.Repeat([]value{{index: constantIndex}}, count) }

// hasDistinctIndexes reports whether no two values share an index. Only then may a layer be lowered
// by renaming its inputs, because no later row may read an index twice.
func (l *lowering) hasDistinctIndexes(values []value) bool {
	isUsed := make([]bool, len(l.bounds.Lo))
	for _, v := range values {
		if v.isConstant() {
			continue
		}
		if isUsed[v.index] {
			return false
		}
		isUsed[v.index] = true
	}
	return true
}

// chooseExponent returns the largest exponent that scales magnitude to at most 2^bits.
func chooseExponent(magnitude float64, bits int) int {
	if magnitude == 0 {
		return bits
	}
	fraction, exponent := math.Frexp(magnitude)
	if fraction == 0.5 {
		exponent--
	}
	return bits - exponent
}

// roundToStep returns the multiple of 2^stepBits that is nearest to x.
func roundToStep(x float64, stepBits int) float64 {
	return math.Ldexp(math.Round(math.Ldexp(x, -stepBits)), stepBits)
}
