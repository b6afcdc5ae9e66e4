package nn

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// Limits on what [Layer.Validate] and [Network.Validate] accept.
const (
	MaxWidth   = 1 << 22 // inputs or outputs of a layer
	MaxWeights = 1 << 28 // stored weights of a layer
	MaxLayers  = 1 << 10 // layers of a network
)

// A Layer maps Inputs values to Outputs values. Weights stores its rows, one
// for each output, end to end. Any stored weight may be [Kind.Zero].
type Layer struct {
	Kind            Kind
	Inputs, Outputs int
	Weights         []float32

	// Groups splits the inputs and the outputs into that many equal ranges, and
	// each range of outputs reads only its own range of inputs. It is 1 in a dense
	// layer and 0 in a sparse one.
	Groups int

	// In a sparse layer, row i is Weights[Start[i]:Start[i+1]], and the same
	// range of Index lists its inputs, in ascending order.
	Start, Index []int32

	Calibration
}

// An Entry is the weight of one input in a row.
type Entry struct {
	Input  int
	Weight float32
}

// Dense returns a layer in which every output reads every input. It wraps
// weights, which has a row for each output; nil means zeros.
func Dense(kind Kind, inputs, outputs int, weights []float32) *Layer {
	return Grouped(kind, inputs, outputs, 1, weights)
}

// Grouped returns a block-diagonal layer. It wraps weights, which has a row of
// inputs/groups values for each output; nil means zeros.
func Grouped(kind Kind, inputs, outputs, groups int, weights []float32) *Layer {
	if weights == nil {
		weights = make([]float32, inputs/groups*outputs)
	}
	return &Layer{Kind: kind, Inputs: inputs, Outputs: outputs, Groups: groups, Weights: weights}
}

// Sparse returns a layer with one output for each row. The entries of a row may be
// in any order. A linear row without entries is the constant 0.
func Sparse(kind Kind, inputs int, rows [][]Entry) *Layer {
	entryCount := 0
	for _, row := range rows {
		entryCount += len(row)
	}
	l := newSparse(kind, inputs, len(rows), entryCount)
	var buffer []Entry
	for _, row := range rows {
		buffer = append(buffer[:0], row...)
		l.appendRow(buffer)
	}
	return l
}

// newSparse returns a sparse layer without outputs, and with the given capacities.
func newSparse(kind Kind, inputs, outputCapacity, entryCapacity int) *Layer {
	return &Layer{
		Kind: kind, Inputs: inputs, Start: make([]int32, 1, outputCapacity+1),
		Index: make([]int32, 0, entryCapacity), Weights: make([]float32, 0, entryCapacity),
	}
}

// appendRow adds an output to a sparse layer. It sorts row in place.
func (l *Layer) appendRow(row []Entry) {
	slices.SortFunc(row, compareInputs)
	for _, entry := range row {
		l.Index, l.Weights = append(l.Index, int32(entry.Input)), append(l.Weights, entry.Weight)
	}
	l.Start, l.Outputs = append(l.Start, int32(len(l.Index))), l.Outputs+1
}

func compareInputs(a, b Entry) int { return cmp.Compare(a.Input, b.Input) }

// Identity returns a layer of the given kind that changes nothing.
func Identity(kind Kind, width int) *Layer {
	return Grouped(kind, width, width, width, slices.Repeat([]float32{kind.One()}, width))
}

// IsSparse reports whether the layer lists its inputs in Index.
func (l *Layer) IsSparse() bool { return l.Groups == 0 }

// Span returns the range of Weights that stores row i.
func (l *Layer) Span(i int) (start, end int) {
	if l.IsSparse() {
		return int(l.Start[i]), int(l.Start[i+1])
	}
	n := l.Inputs / l.Groups
	return i * n, (i + 1) * n
}

// StoredEntries yields the input of each stored entry of output i, and the index of its
// weight in Weights, which may be [Kind.Zero]. Inputs ascend.
func (l *Layer) StoredEntries(i int) iter.Seq2[int, int] {
	return func(yield func(input, index int) bool) {
		start, end := l.Span(i)
		first := 0
		if !l.IsSparse() {
			first = i / (l.Outputs / l.Groups) * (end - start)
		}
		for index := start; index < end; index++ {
			input := first + index - start
			if l.IsSparse() {
				input = int(l.Index[index])
			}
			if !yield(input, index) {
				return
			}
		}
	}
}

// Entries yields the input and the weight of each entry of output i that is not
// [Kind.Zero]. Inputs ascend.
func (l *Layer) Entries(i int) iter.Seq2[int, float32] {
	return func(yield func(int, float32) bool) {
		zero := l.Kind.Zero()
		for j, index := range l.StoredEntries(i) {
			if w := l.Weights[index]; w != zero && !yield(j, w) {
				return
			}
		}
	}
}

// Rows returns the entries of every output, as [Sparse] takes them.
func (l *Layer) Rows() [][]Entry {
	rows := make([][]Entry, l.Outputs)
	for i := range rows {
		for j, w := range l.Entries(i) {
			rows[i] = append(rows[i], Entry{j, w})
		}
	}
	return rows
}

// StoredRows is [Layer.Rows] with the stored entries that are [Kind.Zero], which keep blocks dense.
func (l *Layer) StoredRows() [][]Entry {
	rows := make([][]Entry, l.Outputs)
	for i := range rows {
		start, end := l.Span(i)
		rows[i] = make([]Entry, 0, end-start)
		for j, index := range l.StoredEntries(i) {
			rows[i] = append(rows[i], Entry{j, l.Weights[index]})
		}
	}
	return rows
}

// Flatten returns l itself.
func (l *Layer) Flatten() []*Layer { return []*Layer{l} }

// InputShape implements [Operator].
func (l *Layer) InputShape() Shape { return Vector(l.Inputs) }

// OutputShape implements [Operator].
func (l *Layer) OutputShape() Shape { return Vector(l.Outputs) }

// String returns the kind and the storage, as in "linear", "max groups=8" or "min sparse".
func (l *Layer) String() string {
	switch {
	case l.IsSparse():
		return fmt.Sprint(l.Kind, " sparse")
	case l.Groups > 1:
		return fmt.Sprint(l.Kind, " groups=", l.Groups)
	}
	return l.Kind.String()
}

// Clone implements [Operator].
func (l *Layer) Clone() Operator { return l.clone() }

func (l *Layer) clone() *Layer {
	c := *l
	c.Weights, c.Start, c.Index = slices.Clone(l.Weights), slices.Clone(l.Start), slices.Clone(l.Index)
	return &c
}

// ToDense returns a copy of the layer that stores every entry.
func (l *Layer) ToDense() *Layer {
	d := Dense(l.Kind, l.Inputs, l.Outputs, l.CopyBlock(Block{Outputs: Range{0, l.Outputs}, Inputs: Range{0, l.Inputs}}))
	d.MaxMagnitude = l.MaxMagnitude
	return d
}

// ToSparse returns a copy of the layer that stores no [Kind.Zero].
func (l *Layer) ToSparse() *Layer {
	s := Sparse(l.Kind, l.Inputs, l.Rows())
	s.MaxMagnitude = l.MaxMagnitude
	return s
}

// Apply returns the layer's outputs for one row, from the definition. Linear
// sums are taken in float64 and rounded once.
func (l *Layer) Apply(x []float32) []float32 {
	checkWidth(x, l)
	y := make([]float32, l.Outputs)
	if l.Kind == Linear && l.Groups == 1 && kernel.MaxAbs(x) <= math.MaxFloat32 {
		l.applyDense(y, x)
		return y
	}
	for i := range y {
		if l.Kind != Linear {
			y[i], _ = l.Select(i, x)
			continue
		}
		sum := 0.0
		for j, w := range l.Entries(i) {
			sum += float64(w) * float64(x[j])
		}
		y[i] = float32(sum)
	}
	return y
}

// applyDense is Apply for a dense linear layer and finite inputs, where a weight of 0 needs no branch.
// It takes four outputs at a time, so that no addition waits for the one before.
func (l *Layer) applyDense(y, x []float32) {
	for i := 0; i < len(y); i += 4 {
		getRow := func(k int) []float32 { return l.Weights[min(i+k, len(y)-1)*len(x):][:len(x)] }
		w0, w1, w2, w3 := getRow(0), getRow(1), getRow(2), getRow(3)
		var s0, s1, s2, s3 float64
		for j := range x {
			value := float64(x[j])
			s0, s1, s2, s3 = s0+float64(w0[j])*value, s1+float64(w1[j])*value, s2+float64(w2[j])*value, s3+float64(w3[j])*value
		}
		copy(y[i:], []float32{float32(s0), float32(s1), float32(s2), float32(s3)})
	}
}

// Select returns output i of a tropical layer and the input that it selects:
// in a tie, the lowest.
func (l *Layer) Select(i int, x []float32) (y float32, input int) {
	y, input = l.Kind.Zero(), -1
	for j, w := range l.Entries(i) {
		if v := w + x[j]; input < 0 || l.Kind.IsBetter(v, y) {
			y, input = v, j
		}
	}
	return y, input
}

// Validate implements [Operator].
func (l *Layer) Validate() error {
	if err := l.validateShape(); err != nil {
		return err
	}
	for i := range l.Outputs {
		isDefined := l.Kind == Linear
		for j, w := range l.Entries(i) {
			if math.IsNaN(float64(w)) || math.IsInf(float64(w), 0) {
				return fmt.Errorf("the weight from input %d to output %d is %v", j, i, w)
			}
			isDefined = true
		}
		if !isDefined {
			return fmt.Errorf("output %d has no finite weight", i)
		}
	}
	return nil
}

func (l *Layer) validateShape() error {
	switch {
	case l.Kind > MaxPlus:
		return l.Kind.validate()
	case min(l.Inputs, l.Outputs) < 1 || max(l.Inputs, l.Outputs) > MaxWidth:
		return fmt.Errorf("%d inputs and %d outputs; each must be from 1 to %d", l.Inputs, l.Outputs, MaxWidth)
	case len(l.Weights) > MaxWeights:
		return fmt.Errorf("%d weights; the limit is %d", len(l.Weights), MaxWeights)
	case l.IsSparse():
		return l.validateIndex()
	case l.Groups < 0 || l.Inputs%l.Groups != 0 || l.Outputs%l.Groups != 0:
		return fmt.Errorf("%d inputs and %d outputs do not split into %d groups", l.Inputs, l.Outputs, l.Groups)
	}
	if expected := int64(l.Inputs/l.Groups) * int64(l.Outputs); int64(len(l.Weights)) != expected {
		return fmt.Errorf("Layer.Weights must have %d values, got %d", expected, len(l.Weights))
	}
	return nil
}

func (l *Layer) validateIndex() error {
	if len(l.Start) != l.Outputs+1 || l.Start[0] != 0 || !slices.IsSorted(l.Start) ||
		int(l.Start[l.Outputs]) != len(l.Weights) || len(l.Index) != len(l.Weights) {
		return errors.New("Layer.Start must have Outputs+1 values that ascend from 0 to the length of both Index and Weights")
	}
	for i := range l.Outputs {
		last := -1
		for j := range l.StoredEntries(i) {
			if j <= last || j >= l.Inputs {
				return fmt.Errorf("output %d lists input %d twice, out of order or out of range", i, j)
			}
			last = j
		}
	}
	return nil
}
