package mcu

import (
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/ir"
)

// A kernelLinear is the kernel of a convolution on a 32-bit core with a multiplier. It takes inputs of
// any width, and stores each weight as a signed field of a word. A band of consecutive rows shares
// each load, and reads only a range of span inputs, so a depthwise kernel stores no other zeros.
type kernelLinear struct {
	*layer
	weightBits, bandHeight int
	span                   int
	starts                 []int // the first input of each band
}

const (
	maxKernelWeightBits = 16
	kernelChunkWords    = 4 // of weights, in one iteration of the inner loop
)

// newKernelLinear reports false if the layer does not suit the form.
func newKernelLinear(base *layer, target *machine.Target, bandHeight int) (*kernelLinear, bool) {
	lowest, highest := base.getShiftRange()
	l := &kernelLinear{layer: base, weightBits: highest + 2, bandHeight: bandHeight}
	if !target.HasMultiplier || target.WordBytes == 1 || lowest < 0 || l.weightBits > maxKernelWeightBits {
		return nil, false
	}
	var ends []int
	for rows := range slices.Chunk(l.linear.Rows, bandHeight) {
		start, end := l.linear.Inputs, 0
		for _, t := range slices.Concat(rows...) {
			start, end = min(start, int(t.Input)), max(end, int(t.Input)+1)
		}
		l.starts, ends, l.span = append(l.starts, start), append(ends, end), max(l.span, end-start)
	}
	// Evenly spaced starts need no table.
	step, isEven := l.linear.Inputs/len(ends), true
	for i, end := range ends {
		isEven = isEven && l.starts[i] >= i*step && end <= (i+1)*step
	}
	for i := range l.starts {
		if l.starts[i] = min(l.starts[i], l.linear.Inputs-l.span); isEven {
			l.starts[i], l.span = i*step, step
		}
	}
	return l, l.span*l.linear.Outputs() <= 4*l.linear.CountTerms()
}

func (l *kernelLinear) build(b *machine.Block) {
	if l.bandHeight == 1 {
		l.reduction.build(b, l.y, unrollMiddle, l.buildTerm)
		return
	}
	sums := b.DeclareArray("sums", machine.Int32, len(l.starts)*l.bandHeight, l.localOffset)
	forAll(b, "band", listIndexes(len(l.starts)), false, func(b *machine.Block, bands []int) {
		variables := collect(listIndexes(l.bandHeight), func(k int) *machine.Variable { return b.Declare(fmt.Sprint("sum", k), machine.Int32) })
		for _, sum := range variables {
			b.Move(sum, machine.Constant(0))
		}
		l.buildProducts(b, variables, bands)
		for k, sum := range variables {
			b.Store(locateEach(b, sums, bands, k, l.bandHeight), sum)
		}
	})
	l.buildFromArray(b, l.y, sums, unrollMiddle)
}

func (l *kernelLinear) buildTerm(b *machine.Block, sum *machine.Variable, entries []ir.Entry) {
	if l.canStartWithWeight() {
		b.LoadParameter(sum, "bias", collect(entries, func(e ir.Entry) int32 { return e.Weight }))
	} else {
		b.Move(sum, machine.Constant(0))
		defer l.finishTerm(b, sum, entries)
	}
	l.buildProducts(b, []*machine.Variable{sum}, collect(entries, func(e ir.Entry) int { return int(e.Input) }))
}

// A bandChunk is some consecutive inputs of a band.
type bandChunk struct{ band, firstInput int }

// buildProducts adds the terms of each item's band to sums.
func (l *kernelLinear) buildProducts(b *machine.Block, sums []*machine.Variable, bands []int) {
	chunkLength := max(32/l.weightBits*kernelChunkWords/l.bandHeight, 1)
	chunkCount := l.span / chunkLength
	buildChunks := func(first, count, length int) {
		lists := collect(bands, func(band int) []bandChunk {
			return collect(listIndexes(count), func(i int) bandChunk { return bandChunk{band, l.starts[band] + first + i*length} })
		})
		if count > 0 && length > 0 {
			forEach(b, "chunk", lists, false, func(b *machine.Block, chunks []bandChunk) { l.buildChunk(b, sums, chunks, length) })
		}
	}
	buildChunks(0, chunkCount, chunkLength)
	buildChunks(chunkCount*chunkLength, 1, l.span%chunkLength)
}

// getWeight returns a weight of a chunk. The index counts the band's rows for each input in turn.
func (l *kernelLinear) getWeight(c bandChunk, index int) int32 {
	row, input := c.band*l.bandHeight+index%l.bandHeight, int32(c.firstInput+index/l.bandHeight)
	if row < len(l.linear.Rows) {
		if k, ok := slices.BinarySearchFunc(l.linear.Rows[row], input, func(t ir.Term, input int32) int { return int(t.Input - input) }); ok {
			return l.linear.Rows[row][k].Evaluate(1)
		}
	}
	return 0
}

func (l *kernelLinear) buildChunk(b *machine.Block, sums []*machine.Variable, chunks []bandChunk, length int) {
	inputs := b.Locate(l.x, collect(chunks, func(c bandChunk) int { return c.firstInput }))
	word, factor, value := b.Declare("weights", machine.Int32), b.Declare("factor", machine.Int32), b.Declare("value", machine.Int32)
	for indexes := range slices.Chunk(listIndexes(length*l.bandHeight), 32/l.weightBits) {
		b.LoadField(word, "weights", collect(chunks, func(c bandChunk) (fields int32) {
			for k, index := range indexes {
				fields |= l.getWeight(c, index) & (1<<l.weightBits - 1) << (k * l.weightBits)
			}
			return fields
		}))
		for k, index := range indexes {
			b.Line(func() {
				if index%l.bandHeight == 0 {
					b.Load(value, inputs.Add(index/l.bandHeight))
				}
				b.ExtractSigned(factor, word, k*l.weightBits, l.weightBits)
				b.MultiplyAdd(sums[index%l.bandHeight], factor, value)
			})
		}
	}
}
