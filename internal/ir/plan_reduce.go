package ir

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// appendReduce takes the inputs in chunks that fit in the L1 cache.
func (b *planner) appendReduce(stage *Reduce) {
	b.storeFeatures()
	if stage.RightShift > 0 {
		inputs := b.starts
		b.appendRows(len(inputs), func(j int, row, table []int32) { kernel.ShiftRight(row, table[inputs[j]:], stage.RightShift) })
	}
	kind, identity := kernel.MaxTerms, int32(math.MinInt32)
	if stage.IsMin {
		kind, identity = kernel.MinTerms, math.MaxInt32
	}
	lists := make([]*kernel.ReductionList, len(b.starts)/maxChunkRows+1)
	for chunk := range lists {
		lists[chunk] = kernel.NewReductionList(kind)
		b.appendReductions(lists[chunk])
	}
	outputs := b.allocateRows(len(stage.Rows), b.getRowLength())
	var entries []Entry
	var terms []kernel.Term
	for i, row := range stage.Rows {
		r := kernel.Reduction{Output: outputs.starts[i], Partial: outputs.starts[i], Initial: identity}
		if row.HasConstant {
			r.Initial = row.Constant
		}
		if len(row.Entries) == 0 {
			lists[0].Append(r)
		}
		entries = append(entries[:0], row.Entries...)
		slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Input, b.Input) })
		for k, entry := range entries {
			terms = append(terms, kernel.Term{Row: b.starts[entry.Input], Weight: entry.Weight})
			if chunk := entry.Input / maxChunkRows; k+1 == len(entries) || entries[k+1].Input/maxChunkRows != chunk {
				r.Terms = terms
				lists[chunk].Append(r)
				r.Resumes, terms = true, terms[:0]
			}
		}
	}
	b.setValues(outputs)
}

// isFusable reports whether stage is a maximum that can be applied to each sum of a preceding
// [Linear] as that is finished: no sum is read twice, and none overflows before it saturates.
func isFusable(stage Stage, inputCount int) bool {
	reduce, ok := stage.(*Reduce)
	if !ok || reduce.IsMin || reduce.RightShift != 0 {
		return false
	}
	const maxWeight = math.MaxInt32 - 1<<MaxMagnitudeBits
	isRead := make([]bool, inputCount)
	for _, row := range reduce.Rows {
		for _, entry := range row.Entries {
			if isRead[entry.Input] || entry.Weight < -maxWeight || entry.Weight > maxWeight {
				return false
			}
			isRead[entry.Input] = true
		}
	}
	return true
}

// newIdentity returns a stage whose outputs are its inputs.
func newIdentity(count int) *Reduce {
	identity := &Reduce{Rows: make([]Row, count)}
	for i := range identity.Rows {
		identity.Rows[i].Entries = []Entry{{Input: int32(i)}}
	}
	return identity
}
