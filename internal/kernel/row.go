package kernel

import "sync/atomic"

const (
	foldedRowCount = 4 // rows of B that a foldRowsFunc reads at a time
	minRowVectors  = 4 // of C; with fewer, each step waits for the stores of the one before
)

// A foldRowsFunc joins terms to the n values of c. For each k below count it takes four entries
// of a, gap apart from k on, and the same rows of b, so that it reads b as four sequential streams.
// It returns the sum of those entries of b, in which a NaN or an infinity persists.
type foldRowsFunc[T Elem] func(c, a, b *T, count, n, gap, bRow, bGap int) (sum T)

// TryRowProduct sets c to the Min or Max product of the row a and b, and checks b in the same pass,
// since reading b takes most of the time. It returns false, with c unchanged, if b may have an entry
// that FindInvalidEntry rejects, or if the type or the shape has no such kernel. c may overlap a and b.
func TryRowProduct[T Elem](op Op, c, a []T, b Mat[T], threads int) bool {
	b.check(len(a), len(c))
	s, table := getKernelSet[T](op), getDispatchTable[T]()
	if s.foldRows == nil || b.ColStride != 1 || b.Rows == 0 || b.Cols < minRowVectors*s.lanes {
		return false
	}
	partCount := 1
	if b.Rows*b.Cols >= minParallelTerms/fewRows {
		partCount = min(CountThreads(threads), parts(b.Rows, 2*foldedRowCount))
	}
	w, stride := table.scratches.get(), RoundUp(b.Cols, cacheLine)
	defer table.scratches.Put(w)
	partial := Mat[T]{GrowAligned(&w.best, partCount*stride), partCount, b.Cols, stride, 1}
	if runParallel(&table.rowProducts, partCount, partCount, rowProduct[T]{op: op, partial: partial, a: a, b: b}).invalidSumCount > 0 {
		return false
	}
	copy(c, partial.Data)
	for part := 1; part < partCount; part++ {
		s.join(&c[0], partial.at(part, 0), 1, len(c), 0, 0)
	}
	return true
}

// A rowProduct splits the rows of B into parts, each with a row of partial results.
type rowProduct[T Elem] struct {
	op              Op
	partial, b      Mat[T]
	a               []T
	invalidSumCount int32
}

func (p *rowProduct[T]) Do(part int) {
	from, to := Partition(p.b.Rows, part, p.partial.Rows)
	c, gap := p.partial.row(part), (to-from)/foldedRowCount
	Fill(c, Zero[T](p.op))
	// The streams may overlap, since a term that is taken twice changes nothing.
	sum := getKernelSet[T](p.op).foldRows(&c[0], &p.a[from], p.b.at(from, 0), to-from-(foldedRowCount-1)*gap, len(c), gap, p.b.RowStride, gap*p.b.RowStride)
	if !isBetter(p.op, Zero[T](Min+Max-p.op), sum) {
		atomic.AddInt32(&p.invalidSumCount, 1)
	}
}
