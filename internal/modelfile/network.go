package modelfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
)

// A networkEntry is the metadata of a network.
type networkEntry struct {
	Encoder int          `json:"encoder"`
	Layers  []layerEntry `json:"layers"`
}

// A layerEntry is the metadata of one operator.
type layerEntry struct {
	// Kind is an [nn.Kind] for a layer, and otherwise the name of the operator.
	Kind         string  `json:"kind"`
	Inputs       int     `json:"inputs"`
	Outputs      int     `json:"outputs"`
	Groups       int     `json:"groups"`
	MaxMagnitude float32 `json:"peak"`

	Shape          nn.Shape       `json:"shape,omitzero"`
	Window         nn.Window      `json:"window,omitzero"`
	Reduction      *nn.Kind       `json:"reduction,omitzero"`
	Reductions     []nn.Kind      `json:"reductions,omitzero"`
	Before         int            `json:"before,omitzero"`
	After          int            `json:"after,omitzero"`
	IsZero         bool           `json:"zero,omitzero"`
	Octaves        int            `json:"octaves,omitzero"`
	KeepsInputs    bool           `json:"keeps_inputs,omitzero"`
	Kernel         *layerEntry    `json:"kernel,omitzero"`
	Members        []networkEntry `json:"members,omitzero"`
	InputMagnitude float32        `json:"input_peak,omitzero"`
}

const networkKey = "network"

// Limits that keep the memory for a network in proportion to the size of its file.
const (
	maxNetworkJSONBytes = 1 << 20

	// A flattened network may have this many entries, and one more for each byte of tensors.
	baseEntryLimit = 1 << 22

	// A signal network is not flattened, so its entries cost time and no memory.
	baseSignalEntryLimit = 1 << 28
)

// PutNetwork stores a valid network. An operator of a type that the format does not
// have is stored as its layers.
func (f File) PutNetwork(n *nn.Network) error { return f.Put(networkKey, f.putNetwork("", n)) }

func (f File) putNetwork(prefix string, n *nn.Network) (entry networkEntry) {
	var put func(op nn.Operator)
	put = func(op nn.Operator) {
		if e, ok := f.putOperator(fmt.Sprintf("%slayers.%d.", prefix, len(entry.Layers)), op); ok {
			entry.Layers = append(entry.Layers, e)
			return
		}
		for _, l := range op.Flatten() {
			put(l)
		}
	}
	for i, op := range n.Operators {
		if i == n.Encoder {
			entry.Encoder = len(entry.Layers)
		}
		put(op)
	}
	return entry
}

// putOperator adds the tensors of op, whose names start with prefix, and returns its entry.
func (f File) putOperator(prefix string, op nn.Operator) (e layerEntry, ok bool) {
	e = layerEntry{Inputs: op.InputShape().Size(), Outputs: op.OutputShape().Size(), MaxMagnitude: nn.GetCalibration(op).MaxMagnitude}
	switch op := op.(type) {
	case *nn.Layer:
		if e.Kind, e.Groups = op.Kind.String(), op.Groups; !op.IsSparse() {
			f.putTensor(prefix+"weights", op.Weights, op.Outputs, op.Inputs/op.Groups)
			break
		}
		runs := toRuns(op.Index)
		f.putTensor(prefix+"weights", op.Weights, len(op.Weights))
		f.putTensor(prefix+"start", op.Start, len(op.Start))
		f.putTensor(prefix+"runs", runs, len(runs)/2, 2)
	case *nn.Bias:
		e.Kind = "bias"
		f.putTensor(prefix+"weights", op.Values, e.Outputs)
	case *nn.Segments:
		e.Kind = "segments"
		var weights []float32
		var inputs []int32
		for _, s := range op.Outputs {
			weights, inputs = append(weights, s.Scale, s.Shift, s.Lo, s.Hi), append(inputs, int32(s.Input))
		}
		f.putTensor(prefix+"weights", weights, e.Outputs, 4)
		f.putTensor(prefix+"inputs", inputs, e.Outputs)
	case *nn.Pool:
		e.Kind, e.Shape, e.Window, e.Reduction = "pool", op.Input, op.Window, &op.Kind
		f.putTensor(prefix+"weights", []float32{op.Scale}, 1)
	case *nn.Convolution:
		kernel, _ := f.putOperator(prefix, op.Kernel)
		e.Kind, e.Shape, e.Window, e.Kernel = "convolution", op.Input, op.Window, &kernel
	case *nn.Pointwise:
		kernel, _ := f.putOperator(prefix, op.Operator)
		e.Kind, e.Shape, e.Kernel = "pointwise", op.Input, &kernel
	case *nn.GlobalPool:
		e.Kind, e.Shape, e.Reductions = "global_pool", op.Input, op.Kinds
		f.putTensor(prefix+"weights", []float32{op.Scale}, 1)
	case *nn.Pad:
		e.Kind, e.Shape, e.Before, e.After, e.IsZero = "pad", op.Input, op.Before, op.After, op.IsZero
		f.putTensor(prefix+"weights", []float32{}, 0)
	case *nn.Logarithm:
		e.Kind, e.Octaves, e.KeepsInputs = "logarithm", op.Octaves, op.KeepsInputs
		var scales []float32
		for _, exponent := range op.Exponents {
			scales = append(scales, float32(math.Ldexp(1, exponent)))
		}
		f.putTensor(prefix+"weights", scales, e.Inputs)
	case *nn.Ensemble:
		e.Kind, e.InputMagnitude = "ensemble", op.InputMagnitude
		for i, member := range op.Members {
			e.Members = append(e.Members, f.putNetwork(fmt.Sprintf("%smembers.%d.", prefix, i), member))
		}
		f.putTensor(prefix+"weights", slices.Repeat([]float32{op.GetMemberWeight()}, len(op.Members)), len(op.Members))
	default:
		return e, false
	}
	return e, true
}

// GetNetwork returns the file's network, validated, and migrated if the file is of an
// earlier version. The schema is that of the same file.
func (f File) GetNetwork(schema *data.Schema) (*nn.Network, error) {
	if size := len(f.metadata[networkKey]); size > maxNetworkJSONBytes {
		return nil, fmt.Errorf("the network's metadata has %d bytes; the limit is %d", size, maxNetworkJSONBytes)
	}
	var entry networkEntry
	if err := f.Get(networkKey, &entry); err != nil {
		return nil, err
	}
	n, err := f.getNetwork("", entry)
	if err == nil {
		err = n.Validate()
	}
	if err != nil {
		return nil, err
	}
	limit, isWithin := int64(baseEntryLimit), n.FlattensWithin
	if schema.Signal != nil && n.IsConvolutional() {
		limit, isWithin = baseSignalEntryLimit, n.RunsWithin
	}
	for _, t := range f.tensors {
		limit += int64(t.DataLen())
	}
	if !isWithin(limit) {
		return nil, fmt.Errorf("the network's windows and ensembles have more than %d entries over all positions, the limit for a file of this size", limit)
	}
	if f.metadata["version"] == "1" {
		n = migrateVersion1(n, schema)
	}
	return n, nil
}

func (f File) getNetwork(prefix string, entry networkEntry) (*nn.Network, error) {
	n := &nn.Network{Encoder: entry.Encoder}
	for i, e := range entry.Layers {
		op, err := f.getOperator(fmt.Sprintf("%slayers.%d.", prefix, i), e)
		if err != nil {
			return nil, fmt.Errorf("layer %d: %w", i, err)
		}
		nn.GetCalibration(op).MaxMagnitude, n.Operators = e.MaxMagnitude, append(n.Operators, op)
	}
	return n, nil
}

// getOperator undoes putOperator. Every allocation is as large as a tensor that the
// file contains; the caller validates the result.
func (f File) getOperator(prefix string, e layerEntry) (nn.Operator, error) {
	weights, err := f.getTensor[float32](prefix + "weights")
	if err != nil {
		return nil, err
	}
	switch e.Kind {
	case "bias":
		return nn.NewBias(weights), nil
	case "segments":
		inputs, err := f.getTensor[int32](prefix + "inputs")
		if err != nil || len(weights) != 4*len(inputs) {
			return nil, cmp.Or(err, fmt.Errorf("%d segments have %d weights, expected 4 each", len(inputs), len(weights)))
		}
		segments := nn.NewSegments(e.Inputs, make([]nn.Segment, len(inputs)))
		for i, input := range inputs {
			w := weights[4*i:]
			segments.Outputs[i] = nn.Segment{Input: int(input), Scale: w[0], Shift: w[1], Lo: w[2], Hi: w[3]}
		}
		return segments, nil
	case "pool":
		if e.Reduction == nil || len(weights) != 1 {
			return nil, errors.New("a pool needs a reduction and one weight")
		}
		return &nn.Pool{Kind: *e.Reduction, Input: e.Shape, Window: e.Window, Scale: weights[0]}, nil
	case "convolution":
		kernel, err := f.getLayer(prefix, *cmp.Or(e.Kernel, &layerEntry{}), weights)
		return &nn.Convolution{Input: e.Shape, Window: e.Window, Kernel: kernel}, err
	case "pointwise":
		if e.Kernel == nil || !slices.Contains([]string{"bias", "segments", "logarithm"}, e.Kernel.Kind) {
			return nil, errors.New("the kernel of a pointwise operator must be a bias, segments or a logarithm")
		}
		op, err := f.getOperator(prefix, *e.Kernel)
		return &nn.Pointwise{Input: e.Shape, Operator: op}, err
	case "global_pool":
		if len(weights) != 1 {
			return nil, fmt.Errorf("a global pool must have 1 weight, got %d", len(weights))
		}
		return &nn.GlobalPool{Input: e.Shape, Kinds: e.Reductions, Scale: weights[0]}, nil
	case "pad":
		return &nn.Pad{Input: e.Shape, Before: e.Before, After: e.After, IsZero: e.IsZero}, nil
	case "logarithm":
		logarithm := &nn.Logarithm{Octaves: e.Octaves, KeepsInputs: e.KeepsInputs}
		for j, scale := range weights {
			exponent, ok := nn.Log2(scale)
			if !ok || scale < 0 {
				return nil, fmt.Errorf("weight %d of a logarithm must be a positive power of two, got %v", j, scale)
			}
			logarithm.Exponents = append(logarithm.Exponents, exponent)
		}
		return logarithm, nil
	case "ensemble":
		count := len(e.Members)
		ensemble := &nn.Ensemble{Members: make([]*nn.Network, count), IsSum: count > 1 && slices.Contains(weights, 1), InputMagnitude: e.InputMagnitude}
		if !slices.Equal(weights, slices.Repeat([]float32{ensemble.GetMemberWeight()}, count)) {
			return nil, fmt.Errorf("the weights of an ensemble must all be 1/%d, or all be 1", count)
		}
		for i, member := range e.Members {
			if ensemble.Members[i], err = f.getNetwork(fmt.Sprintf("%smembers.%d.", prefix, i), member); err != nil {
				return nil, fmt.Errorf("member %d: %w", i, err)
			}
		}
		return ensemble, nil
	}
	return f.getLayer(prefix, e, weights)
}

func (f File) getLayer(prefix string, e layerEntry, weights []float32) (l *nn.Layer, err error) {
	l = &nn.Layer{Inputs: e.Inputs, Outputs: e.Outputs, Groups: e.Groups, Weights: weights, MaxMagnitude: e.MaxMagnitude}
	if err := l.Kind.UnmarshalText([]byte(e.Kind)); err != nil || !l.IsSparse() {
		return l, err
	}
	if l.Start, err = f.getTensor[int32](prefix + "start"); err != nil {
		return nil, err
	}
	runs, err := f.getTensor[int32](prefix + "runs")
	if err != nil {
		return nil, err
	}
	l.Index, err = fromRuns(runs, len(l.Weights))
	return l, err
}

func getDType[T float32 | int32]() safetensors.DType {
	if _, ok := any(T(0)).(float32); ok {
		return safetensors.F32
	}
	return safetensors.I32
}

func (f File) putTensor[T float32 | int32](name string, values []T, shape ...int) {
	var sizes []uint64
	for _, n := range shape {
		sizes = append(sizes, uint64(n))
	}
	bytes, err := binary.Append(nil, binary.LittleEndian, values)
	if err == nil {
		f.tensors[name], err = safetensors.NewTensorView(getDType[T](), sizes, bytes)
	}
	if err != nil {
		panic(err) // the operator was validated, so its values fill its shape
	}
}

func (f File) getTensor[T float32 | int32](name string) ([]T, error) {
	t, ok := f.tensors[name]
	if !ok || t.DType() != getDType[T]() {
		return nil, fmt.Errorf("there is no %v tensor %q", getDType[T](), name)
	}
	values := make([]T, t.DataLen()/t.DType().Size())
	_, err := binary.Decode(t.Data(), binary.LittleEndian, values)
	return values, err
}

// toRuns writes each run of consecutive inputs as its first and its length.
func toRuns(index []int32) (runs []int32) {
	for i, input := range index {
		if i == 0 || input != index[i-1]+1 {
			runs = append(runs, input, 0)
		}
		runs[len(runs)-1]++
	}
	return runs
}

// fromRuns undoes toRuns for an index of n inputs.
func fromRuns(runs []int32, n int) ([]int32, error) {
	index := make([]int32, 0, n)
	for ; len(runs) >= 2; runs = runs[2:] {
		first, length := runs[0], runs[1]
		if length < 1 || int(length) > n-len(index) || first > math.MaxInt32-length {
			break
		}
		for i := range length {
			index = append(index, first+i)
		}
	}
	if len(runs) > 0 || len(index) < n {
		return nil, errors.New("its runs of inputs do not match its weights")
	}
	return index, nil
}
