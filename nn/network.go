package nn

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"strings"
	"text/tabwriter"
)

// A Network applies its operators in order. Messages and files number them from 0.
type Network struct {
	Operators []Operator

	// Encoder is the number of leading operators that only prepare the inputs.
	// They are not trained, and do not count in the network's form.
	Encoder int
}

// New returns the network of the given operators, or the error of [Network.Validate].
func New(operators ...Operator) (*Network, error) {
	n := Chain(operators...)
	if err := n.Validate(); err != nil {
		return nil, err
	}
	return n, nil
}

// Chain is [New] without validation, for a slice of any type of operator.
func Chain[T Operator](operators ...T) *Network {
	n := &Network{Operators: make([]Operator, len(operators))}
	for i, op := range operators {
		n.Operators[i] = op
	}
	return n
}

// Validate reports the first operator that is invalid, or whose input shape is not
// the output shape of the one before it.
func (n *Network) Validate() error {
	switch count := len(n.Operators); {
	case count < 1 || count > MaxLayers:
		return fmt.Errorf("a network must have 1 to %d layers, got %d", MaxLayers, count)
	case n.Encoder < 0 || n.Encoder >= count:
		return fmt.Errorf("Network.Encoder must be from 0 to %d, got %d", count-1, n.Encoder)
	}
	for i, op := range n.Operators {
		if v := reflect.ValueOf(op); op == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return fmt.Errorf("layer %d is nil", i)
		}
		if err := validateOperator(op); err != nil {
			return fmt.Errorf("layer %d: %w", i, err)
		}
		if m := GetCalibration(op).MaxMagnitude; !(m >= 0 && isFinite(m)) {
			return fmt.Errorf("layer %d: MaxMagnitude must be finite and >= 0, got %v", i, m)
		}
		if i > 0 && !op.InputShape().isCompatible(n.Operators[i-1].OutputShape()) {
			return fmt.Errorf("layer %d (%v) takes %v inputs, but layer %d gives %v", i, op, op.InputShape(), i-1, n.Operators[i-1].OutputShape())
		}
	}
	return nil
}

// validateOperator also checks, for a user-defined type, that the shapes and the
// layers are valid and agree.
func validateOperator(op Operator) error {
	err := op.Validate()
	switch op.(type) {
	case *Layer, *Bias, *Segments, *Logarithm, *Convolution, *Pool, *GlobalPool, *Pad, *Pointwise, *Ensemble:
		return err
	}
	if err != nil {
		return err
	}
	flat := Chain(op.Flatten()...)
	if err := flat.Validate(); err != nil {
		return fmt.Errorf("%T.Flatten: %w", op, err)
	}
	input, output := op.InputShape(), op.OutputShape()
	if cmp.Or(input.validate(), output.validate()) != nil || flat.Inputs() != input.Size() || flat.Outputs() != output.Size() {
		return fmt.Errorf("%T.Flatten maps %d inputs to %d outputs, but the shapes are %v and %v", op, flat.Inputs(), flat.Outputs(), input, output)
	}
	return nil
}

// Inputs returns the width of an input row.
func (n *Network) Inputs() int { return n.Operators[0].InputShape().Size() }

// Outputs returns the width of an output row.
func (n *Network) Outputs() int { return n.Operators[len(n.Operators)-1].OutputShape().Size() }

// Body returns the operators after the encoder.
func (n *Network) Body() []Operator { return n.Operators[n.Encoder:] }

// Clone returns a copy that shares no memory with n.
func (n *Network) Clone() *Network {
	c := &Network{Encoder: n.Encoder}
	for _, op := range n.Operators {
		c.Operators = append(c.Operators, op.Clone())
	}
	return c
}

// Flatten returns the network as layers of the three kinds, which may share memory with it.
func (n *Network) Flatten() (layers []*Layer) {
	for _, op := range n.Operators {
		layers = append(layers, op.Flatten()...)
	}
	return layers
}

// Primitives returns n with every operator except [Segments] flattened. Segments
// stay because one comparison for each bound is far cheaper than their layers, and
// because they show which outputs depend on the same input.
func (n *Network) Primitives() *Network {
	n = n.Expand()
	encoder := flattenExceptSegments(n.Operators[:n.Encoder])
	return &Network{append(encoder, flattenExceptSegments(n.Body())...), len(encoder)}
}

func flattenExceptSegments(operators []Operator) (result []Operator) {
	for _, op := range operators {
		if isType[*Segments](op) {
			result = append(result, op)
		} else {
			result = append(result, Chain(op.Flatten()...).Operators...)
		}
	}
	return result
}

// Expand returns a network in which the members of each [Ensemble] run side by
// side, as blocks of sparse layers and of [Segments]. Equal encoders are computed
// once. The other operators are those of n.
func (n *Network) Expand() *Network {
	expanded := &Network{}
	for i, op := range n.Operators {
		replacement := Chain(op)
		if e, ok := op.(*Ensemble); ok {
			replacement = e.expand()
		}
		if i == n.Encoder {
			expanded.Encoder = len(expanded.Operators) + replacement.Encoder
		}
		expanded.Operators = append(expanded.Operators, replacement.Operators...)
	}
	return expanded
}

// Parameters returns the trainable weights of the body, in order, as layers that
// share memory with it: each [Layer], each [Bias], [Pointwise] or not, the kernel of
// each [Convolution], and the parameters of each member of an [Ensemble].
func (n *Network) Parameters() (layers []*Layer) {
	for _, op := range n.Body() {
		switch op := op.(type) {
		case *Layer, *Bias:
			layers = append(layers, op.Flatten()...)
		case *Convolution:
			layers = append(layers, op.Kernel)
		case *Pointwise:
			if bias, ok := op.Operator.(*Bias); ok {
				layers = append(layers, bias.layer())
			}
		case *Ensemble:
			for _, member := range op.Members {
				layers = append(layers, member.Parameters()...)
			}
		}
	}
	return layers
}

// Apply returns the outputs for one row. It is the reference that faster paths
// are tested against; use a [Predictor] for speed.
func (n *Network) Apply(x []float32) []float32 {
	for _, op := range n.Operators {
		x = op.Apply(x)
	}
	return x
}

// All yields every operator, those of an ensemble's members included, with its
// path: "2" for operator 2, and "0.3.2" for operator 2 of member 3 of operator 0.
func (n *Network) All() iter.Seq2[string, Operator] {
	return func(yield func(string, Operator) bool) {
		for i, op := range n.Operators {
			if !yield(fmt.Sprint(i), op) {
				return
			}
			e, _ := op.(*Ensemble)
			for k := 0; e != nil && k < len(e.Members); k++ {
				for path, inner := range e.Members[k].All() {
					if !yield(fmt.Sprintf("%d.%d.%s", i, k, path), inner) {
						return
					}
				}
			}
		}
	}
}

// String returns a table of the operators and their shapes.
func (n *Network) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, "layer\toperator\tinputs\toutputs")
	for path, op := range n.All() {
		fmt.Fprintf(w, "\n%s\t%v\t%v\t%v", path, op, op.InputShape(), op.OutputShape())
	}
	w.Flush()
	return text.String()
}
