package mcu

import (
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A reduction is a tropical layer with what precedes and follows it for each value. A term is its
// source, saturated at ±limit, shifted right, plus a weight. An output is the extremum of its terms,
// and if height is set, that is then shifted right by outputShift and clamped from 0 to height.
type reduction struct {
	sources     ir.Box
	limit       int32
	rightShift  int
	improves    machine.Condition // how the best term so far compares with a better one
	units       []unit
	outputShift int
	height      int32
	terms       extent
}

// A unit is one output of a reduction.
type unit struct {
	ir.Row
	output int
}

func (r *reduction) setRows(stage *ir.Reduce) {
	if r.rightShift, r.improves = stage.RightShift, machine.Less; stage.IsMin {
		r.improves = machine.Greater
	}
	for i, row := range stage.Rows {
		r.units = append(r.units, unit{row, i})
		r.terms.include(int64(row.Constant))
		for _, entry := range row.Entries {
			lower, upper := r.sources.Lo[entry.Input]>>r.rightShift, r.sources.Hi[entry.Input]>>r.rightShift
			r.terms.include(int64(lower)+int64(entry.Weight), int64(upper)+int64(entry.Weight))
		}
	}
	if !r.canStartWithWeight() {
		r.terms.include(getExtent(r.sources))
		r.terms.include(int64(-r.limit), int64(r.limit))
	}
}

// canStartWithWeight reports whether a sum can start from its tropical weight, with no overflow.
func (r *reduction) canStartWithWeight() bool {
	return r.limit == 0 && r.rightShift == 0 && max(r.terms.upper, -r.terms.lower) <= 1<<ir.MaxMagnitudeBits
}

// fuseRequantization makes r compute the next stage too, if that shifts and clamps all outputs alike.
func (r *reduction) fuseRequantization(stage *ir.Encode, inputs ir.Box) bool {
	if len(stage.Groups) != len(r.units) || len(stage.Groups[0].Ramps) != 1 {
		return false
	}
	ramp := stage.Groups[0].Ramps[0]
	for i, g := range stage.Groups {
		if g.Input != i || g.ZeroPoint != 0 || g.Start != 0 || g.Shift != 0 || !slices.Equal(g.Ramps, []ir.Ramp{ramp}) ||
			ramp.Shift > 0 || ramp.Height == 0 || min(inputs.Hi[i], ramp.Width()) > 1<<g.ClampBits {
			return false
		}
	}
	r.outputShift, r.height = -ramp.Shift, ramp.Height
	r.terms.include(int64(r.height))
	return true
}

// An unrolling says which levels of a nest of loops are straight-line code.
type unrolling int

const (
	unrollNothing unrolling = iota
	unrollInner             // the innermost level
	unrollMiddle            // also the entries of a unit, or the ramps of a column
	unrollAll
)

// A termBuilder sets term to the term of each entry.
type termBuilder func(b *machine.Block, term *machine.Variable, entries []ir.Entry)

// build emits the reduction. Units with the same number of entries share their code.
func (r *reduction) build(b *machine.Block, y *machine.Array, level unrolling, buildTerm termBuilder) {
	type shape struct {
		entryCount  int
		hasConstant bool
	}
	getShape := func(u unit) shape {
		if level < unrollMiddle {
			return shape{min(len(u.Entries), 2), u.HasConstant}
		}
		return shape{min(len(u.Entries), maxFusedEntries+1), u.HasConstant}
	}
	for _, units := range partition(r.units, getShape) {
		forAll(b, "unit", units, level == unrollAll, func(b *machine.Block, units []unit) {
			best := b.Declare("result", r.terms.chooseType())
			lists := collect(units, func(u unit) []ir.Entry { return u.Entries })
			switch count := getShape(units[0]).entryCount; {
			case count == 0:
			case count == 1 || level == unrollAll || level == unrollMiddle && count <= maxFusedEntries:
				r.buildUnrolledEntries(b, best, lists, buildTerm)
			default:
				r.buildEntryLoop(b, best, lists, buildTerm)
			}
			r.finishUnits(b, y, best, units)
		})
	}
}

func (r *reduction) buildUnrolledEntries(b *machine.Block, best *machine.Variable, lists [][]ir.Entry, buildTerm termBuilder) {
	term := best
	for k := range lists[0] {
		if k == 1 {
			term = b.Declare("term", best.Type)
		}
		buildTerm(b, term, collect(lists, func(entries []ir.Entry) ir.Entry { return entries[k] }))
		if k > 0 {
			b.Clamp(best, r.improves, term.Operand())
		}
	}
}

func (r *reduction) buildEntryLoop(b *machine.Block, best *machine.Variable, lists [][]ir.Entry, buildTerm termBuilder) {
	if r.improves == machine.Less {
		b.Move(best, machine.Constant(int32(r.terms.lower)))
	} else {
		b.Move(best, machine.Constant(int32(r.terms.upper)))
	}
	forEach(b, "entry", lists, false, func(b *machine.Block, entries []ir.Entry) {
		term := b.Declare("term", best.Type)
		buildTerm(b, term, entries)
		b.Clamp(best, r.improves, term.Operand())
	})
}

// finishTerm turns a source into its term.
func (r *reduction) finishTerm(b *machine.Block, term *machine.Variable, entries []ir.Entry) {
	if r.limit > 0 {
		b.ClampBetween(term, machine.Constant(-r.limit), machine.Constant(r.limit))
	}
	b.Shift(term, -r.rightShift)
	addParameter(b, term, "weight", collect(entries, func(e ir.Entry) int32 { return e.Weight }))
}

// finishUnits applies the units' constants and the requantization to the best term, and stores it.
func (r *reduction) finishUnits(b *machine.Block, y *machine.Array, best *machine.Variable, units []unit) {
	constants := collect(units, func(u unit) int32 { return u.Constant })
	switch isRectified := r.height > 0 && r.improves == machine.Less && slices.Max(constants) <= 0; {
	case len(units[0].Entries) == 0:
		b.LoadParameter(best, "constant", constants)
	case units[0].HasConstant && !isRectified:
		b.Line(func() { b.Clamp(best, r.improves, b.GetParameter("constant", best.Type, constants)) })
	}
	if r.height > 0 {
		b.Line(func() { b.Saturate(best, r.outputShift, machine.Constant(r.height)) })
	}
	store(b, b.Locate(y, collect(units, func(u unit) int { return u.output })), y, best)
}

// store sets an element of array to v, which it extends first if the core needs that.
func store(b *machine.Block, r machine.Reference, array *machine.Array, v *machine.Variable) {
	if b.Target.WordBytes == 1 && v.IsSigned && v.Bytes < array.Element.Bytes {
		extended := b.Declare("extended", array.Element)
		b.Move(extended, v.Operand())
		v = extended
	}
	b.Store(r, v)
}

// buildFromArray emits a reduction of the sources in x.
func (r *reduction) buildFromArray(b *machine.Block, y, x *machine.Array, level unrolling) {
	r.build(b, y, level, func(b *machine.Block, term *machine.Variable, entries []ir.Entry) {
		source := b.Locate(x, collect(entries, func(e ir.Entry) int { return int(e.Input) }))
		b.Line(func() {
			b.Load(term, source)
			r.finishTerm(b, term, entries)
		})
	})
}
