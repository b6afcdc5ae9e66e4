package mcu

import (
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/pack"
)

// An implementation is one way to compute a layer.
type implementation struct {
	*machine.Function
	form  string
	cost  chip.Cost // of all its executions for one prediction
	layer *layer
}

// maxUnrolledOperations limits straight-line code to what a compiler handles in seconds.
const maxUnrolledOperations = 1 << 16

// The forms, as inspect and the generated comments name them.
const (
	formLoop       = "loop"
	formUnrolled   = "unrolled"
	formIndexes    = "index lists"
	formLookup     = "lookup tables"
	formMultiplier = "multiplier"
)

// listImplementations returns every form of the layer that the target has the registers for. It
// omits straight-line code of more than maxOperations.
func (l *layer) listImplementations(target *machine.Target, maxOperations int) (implementations []*implementation) {
	try := func(form string, build func(b *machine.Block) bool) bool {
		f, ok := &machine.Function{Name: l.name, Summary: l.summary, Input: l.x, Output: l.y, IsTrivial: l.control != nil || l.transfer != nil}, false
		if !target.Build(f, func(b *machine.Block) { ok = build(b) }) || !ok {
			return false
		}
		if form == formIndexes && target.MayMissCompression(f) {
			return false // one variable accounts for most of its code
		}
		cost, ok := target.MeasureFunction(f)
		if cost.Cycles *= l.count; ok {
			implementations = append(implementations, &implementation{f, form, cost, l})
		}
		return ok
	}
	add := func(form string, build func(b *machine.Block)) bool {
		return try(form, func(b *machine.Block) bool { build(b); return true })
	}
	switch {
	case l.control != nil:
		add(formUnrolled, func(b *machine.Block) { l.control(counterBlock{b, l.y}) })
	case l.transfer != nil:
		for _, chunkLength := range []int{1, 4, maxTransferChunk} {
			add(formLoop, func(b *machine.Block) { l.transfer(b, l.x, l.y, chunkLength) })
		}
	case l.logarithm != nil:
		add(formLoop, func(b *machine.Block) { l.buildLogarithm(b, unrollNothing) })
		add(formUnrolled, func(b *machine.Block) { l.buildLogarithm(b, unrollAll) })
	case l.pool != nil:
		add(formLoop, func(b *machine.Block) { l.buildPool(b, unrollNothing) })
		if len(l.pool.Taps.Offsets()) <= 16 {
			add(formLoop, func(b *machine.Block) { l.buildPool(b, unrollInner) })
		}
	case l.encode != nil:
		if add(formLoop, func(b *machine.Block) { l.buildEncode(b, unrollNothing) }); 4*l.y.Length <= maxOperations {
			add(formUnrolled, func(b *machine.Block) { l.buildEncode(b, unrollAll) })
		}
	case l.linear == nil:
		add(formLoop, func(b *machine.Block) { l.buildFromArray(b, l.y, l.x, unrollNothing) })
		add(formLoop, func(b *machine.Block) { l.buildFromArray(b, l.y, l.x, unrollMiddle) })
		if 2*l.countEntries() <= maxOperations {
			add(formUnrolled, func(b *machine.Block) { l.buildFromArray(b, l.y, l.x, unrollAll) })
		}
	default:
		termCount := l.linear.CountTerms()
		for bytes := target.AccumulatorBytes; bytes > 0 && termCount <= maxOperations; bytes -= 4 {
			if add(formUnrolled, func(b *machine.Block) { l.buildUnrolled(b, bytes) }) {
				break
			}
		}
		l.addIndexedForms(target, termCount, add)
		matrix := pack.NewMatrix(l.linear)
		for _, shape := range listTileShapes(target) {
			try(formLookup, newLookupLinear(l, matrix, shape.wordBytes, shape.wordCount).build)
		}
		for _, bandHeight := range []int{1, 3, 4} {
			if kernel, ok := newKernelLinear(l, target, bandHeight); ok && l.count > 1 {
				add(formMultiplier, kernel.build)
			}
		}
		if l.canMultiply(target) && l.x.Length*l.linear.Outputs() <= 4*termCount {
			for _, chunkLength := range []int{4, 12, 64} {
				add(formMultiplier, func(b *machine.Block) { (&multiplyingLinear{layer: l}).build(b, chunkLength) })
			}
		}
	}
	return implementations
}

func (r *reduction) countEntries() (count int) {
	for _, u := range r.units {
		count += len(u.Entries)
	}
	return count
}

// maxUnrolledRowLength is the largest mean number of terms in a row whose index lists are unrolled.
const maxUnrolledRowLength = 96

func (l *layer) addIndexedForms(target *machine.Target, termCount int, add func(string, func(*machine.Block)) bool) {
	indexed, ok := newIndexedLinear(l, target, true)
	if !ok {
		indexed, _ = newIndexedLinear(l, target, false)
	}
	for level := unrollNothing; level <= unrollMiddle; level++ {
		if level == unrollNothing || termCount <= maxUnrolledRowLength*l.linear.Outputs() {
			if add(formIndexes, func(b *machine.Block) { indexed.build(b, level, false) }); indexed.canAlign(target) {
				add(formIndexes, func(b *machine.Block) { indexed.build(b, level, true) })
			}
		}
	}
}

// A tileShape is the size of the codes that a lookup table serves for each output.
type tileShape struct{ wordBytes, wordCount int }

func listTileShapes(target *machine.Target) []tileShape {
	if target.WordBytes == 1 {
		return []tileShape{{1, 1}, {1, 2}, {1, 4}}
	}
	return []tileShape{{1, 1}, {2, 1}, {4, 1}}
}
