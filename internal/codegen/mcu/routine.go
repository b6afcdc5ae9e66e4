package mcu

import (
	"fmt"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

// A routine is a function of the C that runs layers: NAME_predict, or one of the two of a signal.
type routine struct {
	firstLayer int // the index of layers[0] among those of all routines
	layers     []*layer
	body       []machine.Statement
	callCount  int // for one prediction

	// The values between layers are alternately in the first two regions of the stack frame.
	// Each further region has one array, which must outlive the next layer.
	regions     []*region
	sharedBytes int // of all regions
}

// A region is a union of arrays.
type region struct {
	Name    string
	Members []string // declarations

	arrays []*machine.Array
	offset int
}

// A buffer is an array that a layer reads or writes.
type buffer struct {
	machine.Array
	expression string  // its address in C
	region     *region // nil if it is in an argument
}

func newRoutine(firstLayer, callCount int) *routine {
	return &routine{firstLayer: firstLayer, callCount: callCount, regions: []*region{{Name: "values_0"}, {Name: "values_1"}}}
}

// newArgument returns the array of int32 that is a routine's argument at position, from 1.
func newArgument(name string, length, position int) *buffer {
	return &buffer{Element: machine.Int32, Length: length, Argument: position, expression: name}
}

// slice returns length elements from the index first on.
func (b *buffer) slice(first, length int) *buffer {
	part := new(*b)
	if part.Offset, part.Length = b.Offset+first*b.Element.Bytes, length; first != 0 {
		part.expression = fmt.Sprint(b.expression, " + ", first)
	}
	return part
}

// allocate returns an array of the stack frame for values in bounds. Unless it isPersistent, it is
// only distinct from input, and is overwritten once the next layer has read it.
func (r *routine) allocate(name string, bounds ir.Box, input *buffer, isPersistent bool) *buffer {
	b := &buffer{Element: stream.ChooseElement(bounds), Length: len(bounds.Lo), region: r.regions[0]}
	if isPersistent {
		b.region = &region{Name: fmt.Sprint("values_", len(r.regions))}
		r.regions = append(r.regions, b.region)
	} else if input.region == b.region {
		b.region = r.regions[1]
	}
	b.expression = b.region.Name + "." + name
	b.region.arrays = append(b.region.arrays, &b.Array)
	b.region.Members = append(b.region.Members, fmt.Sprintf("%v %s[%d];", b.Element, name, max(b.Length, 1)))
	return b
}

// addLayer returns the statement that runs l.
func (r *routine) addLayer(l *layer) machine.Statement {
	l.routine, r.layers = r, append(r.layers, l)
	return machine.Statement{Function: len(r.layers) - 1}
}

// An allocator returns the array for the outputs of the layer with the given name, which reads input.
type allocator func(name string, bounds ir.Box, input *buffer) *buffer

// useBuffer returns the allocator that gives an existing buffer.
func useBuffer(b *buffer) allocator { return func(string, ir.Box, *buffer) *buffer { return b } }

// useFrame returns [routine.allocate] as an allocator.
func (r *routine) useFrame(isPersistent bool) allocator {
	return func(name string, bounds ir.Box, input *buffer) *buffer {
		return r.allocate(name, bounds, input, isPersistent)
	}
}

// addStages groups stages into layers that run count times, on values in x that lie in bounds. It
// returns their statements and the last outputs, which it gets from allocateResult.
func (r *routine) addStages(stages []ir.Stage, x *buffer, bounds ir.Box, count int, allocateResult allocator) ([]machine.Statement, *buffer) {
	ranges := []ir.Box{bounds}
	for i, stage := range stages {
		ranges = append(ranges, ir.PropagateBounds(ranges[i], stage))
	}
	var statements []machine.Statement
	for first := 0; first < len(stages); {
		l := &layer{input: x, inputs: ranges[first], count: count}
		first += l.takeStages(stages[first:], ranges[first:])
		l.name = fmt.Sprint(l.name, "_", r.firstLayer+len(r.layers))
		allocate := r.useFrame(false)
		if first == len(stages) {
			allocate = allocateResult
		}
		l.output = allocate(l.name, ranges[first], x)
		statements, x = append(statements, r.addLayer(l)), l.output
	}
	return statements, x
}

// layOut places the regions in the stack frame, and gives each layer its arrays.
func (r *routine) layOut(alignment int) {
	for _, region := range r.regions {
		region.offset = r.sharedBytes
		for _, array := range region.arrays {
			r.sharedBytes = max(r.sharedBytes, region.offset+max(array.Bytes(alignment), alignment))
		}
	}
	getArray := func(b *buffer, name string) *machine.Array {
		if b == nil {
			return nil
		}
		array := new(b.Array)
		if array.Name = name; b.region != nil {
			array.Offset += b.region.offset
		}
		return array
	}
	for _, l := range r.layers {
		l.x, l.y, l.localOffset = getArray(l.input, "x"), getArray(l.output, "y"), r.sharedBytes
	}
}

// newPredictRoutine returns NAME_predict, for a program that has no [ir.Stream].
func newPredictRoutine(program *ir.Program) *routine {
	r := newRoutine(0, 1)
	r.body, _ = r.addStages(program.Stages, newArgument("in", program.Inputs, 1), program.Domain(), 1, useBuffer(newArgument("out", program.Outputs(), 2)))
	return r
}
