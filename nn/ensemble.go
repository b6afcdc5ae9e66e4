package nn

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// MaxMembers is the maximum number of members of an [Ensemble].
const MaxMembers = 64

// An Ensemble is the mean of several networks that read the same inputs. It
// needs no multiplication if their number is a power of two.
type Ensemble struct {
	Members []*Network
	IsSum   bool // the outputs are the sum instead, which needs no multiplication for any number of members
	Calibration

	// InputMagnitude is the largest absolute input that [Network.Calibrate] measured.
	InputMagnitude float32
}

// Flatten returns layers in which the members run side by side, as in [Network.Expand].
func (e *Ensemble) Flatten() []*Layer { return e.expand().Flatten() }

// InputShape implements [Operator].
func (e *Ensemble) InputShape() Shape { return e.Members[0].Operators[0].InputShape() }

// OutputShape implements [Operator].
func (e *Ensemble) OutputShape() Shape { return Vector(e.Members[0].Outputs()) }

// Apply implements [Operator].
func (e *Ensemble) Apply(x []float32) []float32 { return e.average(x, (*Network).Apply) }

func (e *Ensemble) average(x []float32, apply func(*Network, []float32) []float32) []float32 {
	mean := make([]float32, e.OutputShape().Size())
	for _, member := range e.Members {
		kernel.Axpy(mean, apply(member, x), e.GetMemberWeight())
	}
	return mean
}

// GetMemberWeight returns the factor on each member's outputs.
func (e *Ensemble) GetMemberWeight() float32 {
	if e.IsSum {
		return 1
	}
	return 1 / float32(len(e.Members))
}

// Validate implements [Operator].
func (e *Ensemble) Validate() error {
	if len(e.Members) < 1 || len(e.Members) > MaxMembers {
		return fmt.Errorf("an ensemble must have 1 to %d members, got %d", MaxMembers, len(e.Members))
	}
	if !(e.InputMagnitude >= 0 && isFinite(e.InputMagnitude)) {
		return fmt.Errorf("InputMagnitude must be finite and >= 0, got %v", e.InputMagnitude)
	}
	for i, member := range e.Members {
		if member == nil || slices.ContainsFunc(member.Operators, isType[*Ensemble]) {
			return fmt.Errorf("member %d must be a network without an ensemble", i)
		}
		if err := member.Validate(); err != nil {
			return fmt.Errorf("member %d: %w", i, err)
		}
		if first := e.Members[0]; member.Inputs() != first.Inputs() || member.Outputs() != first.Outputs() {
			return fmt.Errorf("member %d maps %d inputs to %d outputs, and member 0 maps %d to %d", i, member.Inputs(), member.Outputs(), first.Inputs(), first.Outputs())
		}
	}
	return nil
}

// Clone implements [Operator].
func (e *Ensemble) Clone() Operator {
	c := &Ensemble{IsSum: e.IsSum, Calibration: e.Calibration, InputMagnitude: e.InputMagnitude}
	for _, member := range e.Members {
		c.Members = append(c.Members, member.Clone())
	}
	return c
}

func (e *Ensemble) String() string {
	if e.IsSum {
		return fmt.Sprint("sum of ", len(e.Members))
	}
	return fmt.Sprint("ensemble of ", len(e.Members))
}

func isType[T Operator](op Operator) bool {
	_, ok := op.(T)
	return ok
}

// A branch is the state of one member while an ensemble is expanded.
type branch struct {
	pending      []Operator
	first, width int // the range of its values in the last stage's outputs
	Calibration      // of those values

	// Those values come from a layer of unknown magnitude, such as an inner one of a Logarithm.
	isUncalibrated bool
}

// expand returns a network without an ensemble. Its stages contain the members'
// operators as blocks: first those of their encoders, then those of their bodies.
// The members' last linear layers and biases are folded into the mean.
func (e *Ensemble) expand() *Network { return e.expandWithin(new(int64(math.MaxInt64))) }

// expandWithin is expand that subtracts the cost of each stage's outputs from *limit, and
// returns nil once that is negative. A member that skips a stage has identity rows in it.
func (e *Ensemble) expandWithin(limit *int64) *Network {
	n, width := &Network{}, e.InputShape().Size()
	branches := make([]branch, len(e.Members))
	appendStage := func(deduplicates bool) {
		stage := mergeStage(branches, width, deduplicates)
		n.Operators, width = append(n.Operators, stage), stage.OutputShape().Size()
		*limit -= rowCost * int64(width)
	}
	isPending := func() bool {
		return *limit >= 0 && slices.ContainsFunc(branches, func(b branch) bool { return len(b.pending) > 0 })
	}

	// A prefix of the encoder that all members have keeps its type.
	input, encoder := Calibration{e.InputMagnitude}, e.Members[0].Operators[:e.Members[0].Encoder]
	for k, op := range encoder {
		if slices.ContainsFunc(e.Members, func(m *Network) bool { return k >= m.Encoder || !reflect.DeepEqual(m.Operators[k], op) }) {
			break
		}
		n.Operators, width, input = append(n.Operators, op), op.OutputShape().Size(), *GetCalibration(op)
	}
	for i, m := range e.Members {
		branches[i] = branch{flattenExceptSegments(m.Operators[len(n.Operators):m.Encoder]), 0, width, input, false}
	}
	for isPending() {
		appendStage(true)
	}
	n.Encoder = len(n.Operators)

	bodies, heads, bias := e.splitHeads()
	for i, body := range bodies {
		branches[i].pending = body
	}
	// Bodies share no values, so that no row of the mean reads an input twice.
	for appendStage(false); isPending(); {
		appendStage(false)
	}
	if *limit < 0 {
		return nil
	}
	offsets := make([]int, len(branches))
	for i, b := range branches {
		offsets[i] = b.first
	}
	mean := e.joinHeads(heads, offsets, width)
	if bias.Calibration = e.Calibration; e.MaxMagnitude > 0 {
		mean.MaxMagnitude = e.MaxMagnitude + kernel.MaxAbs(bias.Values)
	}
	n.Operators = append(n.Operators, mean, bias)
	return n
}

// splitHeads returns each member's body, flattened, without its last linear layer and bias; those
// layers, or identities; and the mean of the biases. A last linear layer is left for the mean: its outputs
// are in the target's units, and would cost the hidden units of a shared stage their fixed-point precision.
func (e *Ensemble) splitHeads() (bodies [][]Operator, heads []*Layer, bias *Bias) {
	bias = NewBias(make([]float32, e.OutputShape().Size()))
	for _, m := range e.Members {
		body, head := m.Body(), Identity(Linear, m.Outputs())
		if last, ok := body[len(body)-1].(*Bias); ok {
			kernel.Axpy(bias.Values, last.Values, e.GetMemberWeight())
			body = body[:len(body)-1]
		}
		body = flattenExceptSegments(body)
		if last := len(body) - 1; last >= 0 && isSameKind(body[last], head) {
			body, head = body[:last], body[last].(*Layer)
		}
		bodies, heads = append(bodies, body), append(heads, head)
	}
	return bodies, heads, bias
}

// joinHeads returns the mean of heads as one layer, in whose inputs those of head i start at offsets[i].
func (e *Ensemble) joinHeads(heads []*Layer, offsets []int, inputs int) *Layer {
	rows := make([][]Entry, e.OutputShape().Size())
	for i, head := range heads {
		for k, row := range offsetRows(head, offsets[i]) {
			rows[k] = Linear.appendTimes(rows[k], row, e.GetMemberWeight())
		}
	}
	return Sparse(Linear, inputs, rows)
}

// take removes and returns the next operator if it is of the kind of identity.
// Otherwise the branch skips a stage, and take returns identity.
func (b *branch) take(identity Operator) Operator {
	if len(b.pending) == 0 || !isSameKind(b.pending[0], identity) {
		*GetCalibration(identity) = b.Calibration
		return identity
	}
	op := b.pending[0]
	b.pending, b.Calibration = b.pending[1:], *GetCalibration(op)
	b.isUncalibrated = b.MaxMagnitude == 0
	return op
}

// isSameKind reports whether a and b are both Segments, or layers of one kind.
func isSameKind(a, b Operator) bool {
	first, isFirstLayer := a.(*Layer)
	second, isSecondLayer := b.(*Layer)
	return isFirstLayer == isSecondLayer && (!isFirstLayer || first.Kind == second.Kind)
}

// mergeStage advances every branch by one operator of a common kind, and returns
// them as one. With deduplicates set, equal operators on the same values are computed once.
func mergeStage(branches []branch, inputs int, deduplicates bool) Operator {
	// The longest branch that is at a layer decides. Segments are wide, so they go last.
	var layer *Layer
	longest, hasSegments := 0, false
	for _, b := range branches {
		if len(b.pending) == 0 {
			continue
		}
		if l, ok := b.pending[0].(*Layer); !ok {
			hasSegments = true
		} else if len(b.pending) > longest {
			layer, longest = l, len(b.pending)
		}
	}
	kind, isSegments := Linear, layer == nil && hasSegments
	if layer != nil {
		kind = layer.Kind
	}

	type block struct {
		op            Operator
		input, output int
	}
	var blocks []block
	var rows [][]Entry
	segments := NewSegments(inputs, nil)
	for i := range branches {
		b := &branches[i]
		var op Operator = Identity(kind, b.width)
		if isSegments {
			op = IdentitySegments(b.width)
		}
		op = b.take(op)
		index := slices.IndexFunc(blocks, func(other block) bool {
			return deduplicates && other.input == b.first && reflect.DeepEqual(other.op, op)
		})
		if index < 0 {
			index, blocks = len(blocks), append(blocks, block{op, b.first, len(rows) + len(segments.Outputs)})
			switch op := op.(type) {
			case *Layer:
				rows = append(rows, offsetRows(op, b.first)...)
			case *Segments:
				for _, s := range op.Outputs {
					s.Input += b.first
					segments.Outputs = append(segments.Outputs, s)
				}
			}
		}
		b.first, b.width = blocks[index].output, op.OutputShape().Size()
	}

	var stage Operator = segments
	if !isSegments {
		stage = Sparse(kind, inputs, rows)
	}
	for _, b := range branches {
		if b.isUncalibrated {
			GetCalibration(stage).MaxMagnitude = 0
			break
		}
		GetCalibration(stage).MaxMagnitude = max(GetCalibration(stage).MaxMagnitude, b.MaxMagnitude)
	}
	return stage
}

// offsetRows returns the stored rows of l, reading inputs from offset on. Zeros stay,
// so that a dense layer is still a contiguous block.
func offsetRows(l *Layer, offset int) [][]Entry {
	rows := l.StoredRows()
	for _, row := range rows {
		for k := range row {
			row[k].Input += offset
		}
	}
	return rows
}
