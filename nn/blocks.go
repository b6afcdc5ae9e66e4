package nn

import (
	"iter"
	"slices"
)

// A Range is the indexes from Start up to, but not including, End.
type Range struct{ Start, End int }

// Len returns the number of indexes.
func (r Range) Len() int { return r.End - r.Start }

// Join returns the shortest range that contains r and s.
func (r Range) Join(s Range) Range {
	switch {
	case r.Len() == 0:
		return s
	case s.Len() == 0:
		return r
	}
	return Range{min(r.Start, s.Start), max(r.End, s.End)}
}

// A Block is a rectangle of a layer's matrix that contains every stored entry of its outputs.
type Block struct {
	Outputs, Inputs Range
	EntryCount      int // of stored entries
}

// Area returns the number of weights that the block has as a dense matrix.
func (b Block) Area() int64 { return int64(b.Outputs.Len()) * int64(b.Inputs.Len()) }

// Blocks partitions a range of outputs into blocks. A block starts with one output, and
// grows while the next output's range of inputs overlaps its own and canGrowTo, unless it
// is nil, accepts the result. An output without entries joins only with a later one.
func (l *Layer) Blocks(outputs Range, canGrowTo func(Block) bool) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for start := outputs.Start; start < outputs.End; {
			b := l.getRowBlock(start)
			for i := start + 1; i < outputs.End && b.EntryCount > 0; i++ {
				row := l.getRowBlock(i)
				if row.EntryCount == 0 {
					continue
				}
				grown := Block{Range{start, i + 1}, b.Inputs.Join(row.Inputs), b.EntryCount + row.EntryCount}
				if grown.Inputs.Len() >= b.Inputs.Len()+row.Inputs.Len() || canGrowTo != nil && !canGrowTo(grown) {
					break
				}
				b = grown
			}
			if start = b.Outputs.End; !yield(b) {
				return
			}
		}
	}
}

// getRowBlock returns the block of output i alone.
func (l *Layer) getRowBlock(i int) Block {
	start, end := l.Span(i)
	b := Block{Outputs: Range{i, i + 1}, EntryCount: end - start}
	if !l.IsSparse() {
		first := i / (l.Outputs / l.Groups) * b.EntryCount
		b.Inputs = Range{first, first + b.EntryCount}
	} else if start < end {
		b.Inputs = Range{int(l.Index[start]), int(l.Index[end-1]) + 1}
	}
	return b
}

// CopyBlock returns the weights of b as a dense matrix with a row for each output.
func (l *Layer) CopyBlock(b Block) []float32 {
	weights := slices.Repeat([]float32{l.Kind.Zero()}, int(b.Area()))
	for i := range b.Outputs.Len() {
		for j, index := range l.StoredEntries(b.Outputs.Start + i) {
			weights[i*b.Inputs.Len()+j-b.Inputs.Start] = l.Weights[index]
		}
	}
	return weights
}
