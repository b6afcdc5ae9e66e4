package kernel

import (
	"math/bits"
	"unsafe"
)

// A prunedProduct computes a tropical product from a small part of its terms, exactly.
//
// It lists the best entries of each row of A and of each column of B, and takes only the terms
// that have a listed entry. No unlisted entry is better than its list's threshold, and rounding
// is monotone, so no skipped term of an output is better than the sum of two thresholds. An
// output that reaches this bound is proven; one with a selection must pass it, because a skipped
// term could tie at a lower index. The unproven outputs are recomputed from all their terms.
// The bound is from McAuley and Caetano, "Faster algorithms for max-product message-passing", 2011.
//
// As a Job, it runs one phase on one strip: as many columns of B, or rows of A, as fill stripRowBytes.
type prunedProduct[T Elem] struct {
	product[T]
	rowLists, columnLists termLists[T]
	phase                 prunedPhase

	// A sample counts its pivots and its unproven outputs, and recomputes none. It runs on one thread.
	isSample                  bool
	unprovenCount, pivotCount int
	sampleBuffers             sampleBuffers[T]
}

type prunedPhase uint8

const (
	phaseListColumns     prunedPhase = iota // for a strip of B
	phaseMultiplyColumns                    // lists a strip of A, and multiplies it with every column's list
	phaseMultiplyRows                       // multiplies every row's list with a strip of B, and completes the outputs
)

const (
	// stripRowBytes lets a strip of 2,048 rows stay in the second-level cache, where the lists read it in no regular order.
	stripRowBytes = 128
	listBlockRows = 64 // lists whose outputs are buffered at a time
)

func getStripWidth[T Elem]() int { return stripRowBytes / sizeOf[T]() }

// multiply computes p.c with about listLength entries in each list.
func (p *prunedProduct[T]) multiply(listLength, threads int) {
	m, n := p.c.Rows, p.c.Cols
	p.rowLists.reset(m, listLength)
	p.columnLists.reset(n, listLength)
	p.unprovenCount, p.pivotCount = 0, 0
	for phase, lineCount := range [...]int{phaseListColumns: n, phaseMultiplyColumns: m, phaseMultiplyRows: n} {
		p.phase = prunedPhase(phase)
		Parallel(threads, parts(lineCount, getStripWidth[T]()), p)
	}
}

func (p *prunedProduct[T]) Do(part int) {
	w, first := getDispatchTable[T]().scratches.get(), part*getStripWidth[T]()
	switch p.phase {
	case phaseListColumns:
		_, lines := p.loadStrip(w, p.b, first)
		p.listLines(w, &p.columnLists, first, lines)
	case phaseMultiplyColumns:
		p.multiplyColumns(w, first)
	case phaseMultiplyRows:
		p.multiplyRows(w, first)
	}
	getDispatchTable[T]().scratches.Put(w)
}

// loadStrip copies the strip of m that starts at column first, in the kernels' encoding. It
// returns that with rows of stripRowBytes, and its transpose with rows padded to whole mark words.
func (p *prunedProduct[T]) loadStrip(w *scratch[T], m Mat[T], first int) (strip, lines Mat[T]) {
	width, depth := getStripWidth[T](), m.Rows
	// An odd number of cache lines spreads the rows of lines over the cache's sets.
	count, stride := min(width, m.Cols-first), RoundUp(depth, markWordBits)+cacheLine/sizeOf[T]()
	strip = Mat[T]{GrowAligned(&w.right, depth*width), depth, count, width, 1}
	lines = Mat[T]{GrowAligned(&w.lines, count*stride), count, depth, stride, 1}
	if count < width {
		clear(strip.Data) // stale values could be denormals, which are slow
	}
	source, contiguous, transposed := m.Part(0, depth, first, count), strip, lines
	if source.ColStride != 1 {
		source, contiguous, transposed = source.T(), lines, strip
	}
	p.fetch(contiguous.Data, contiguous.RowStride, source)
	gather(transposed.Data, transposed.RowStride, contiguous.T())
	return strip, lines
}

// multiplyColumns sets the rows of C from i on to the best terms that the columns' lists give, still encoded.
func (p *prunedProduct[T]) multiplyColumns(w *scratch[T], i int) {
	strip, lines := p.loadStrip(w, p.a.T(), i)
	p.listLines(w, &p.rowLists, i, lines)
	for j := 0; j < p.c.Cols; j += listBlockRows {
		outputs, selections := newListBlock(w, min(listBlockRows, p.c.Cols-j), strip.Cols)
		p.multiplyLists(outputs, selections, &p.columnLists, j, strip, false)
		gather(p.c.Data[i*p.c.RowStride+j:], p.c.RowStride, outputs.T())
		if p.selections != nil {
			gather(p.selections[i*p.c.Cols+j:], p.c.Cols, selections.T())
		}
	}
}

// multiplyRows completes the strip of C that starts at column j.
func (p *prunedProduct[T]) multiplyRows(w *scratch[T], j int) {
	strip, columns := p.loadStrip(w, p.b, j)
	copyIndices, store := getKernelSet[int32](p.op).copy, p.copy
	if isInt[T]() {
		store = p.decode
	}
	for i := 0; i < p.c.Rows; i += listBlockRows {
		rows, cols, width := min(listBlockRows, p.c.Rows-i), strip.Cols, strip.RowStride
		outputs, selections := newListBlock(w, rows, cols)
		p.copy(&outputs.Data[0], p.c.at(i, j), rows, cols, width, p.c.RowStride)
		if p.selections != nil {
			copyIndices(&selections.Data[0], &p.selections[i*p.c.Cols+j], rows, cols, width, p.c.Cols)
		}
		p.multiplyLists(outputs, selections, &p.rowLists, i, strip, true)

		w.words = Resize(w.words, rows)
		p.markUnproven(&w.words[0], &outputs.Data[0], &p.rowLists.thresholds[i], &p.columnLists.thresholds[j], rows, p.selections != nil)
		for r, unproven := range w.words {
			if unproven &= getLowBits(cols); p.isSample {
				p.unprovenCount += bits.OnesCount64(unproven)
			} else if unproven != 0 {
				p.recomputeOutputs(w, outputs.row(r), selections.row(r), i+r, columns, unproven)
			}
		}

		store(p.c.at(i, j), &outputs.Data[0], rows, cols, p.c.RowStride, width)
		if p.selections != nil {
			copyIndices(&p.selections[i*p.c.Cols+j], &selections.Data[0], rows, cols, p.c.Cols, width)
		}
	}
}

// newListBlock returns buffers for the outputs of rows lists and a strip of cols columns.
func newListBlock[T Elem](w *scratch[T], rows, cols int) (outputs Mat[T], selections Mat[int32]) {
	width := getStripWidth[T]()
	return Mat[T]{GrowAligned(&w.best, rows*width), rows, cols, width, 1}, Mat[int32]{GrowAligned(&w.marks, rows*width), rows, cols, width, 1}
}

// multiplyLists runs a listTileFunc on the lists from first on, one for each row of outputs.
func (p *prunedProduct[T]) multiplyLists(outputs Mat[T], selections Mat[int32], lists *termLists[T], first int, strip Mat[T], resume bool) {
	tile, start := p.listTile, first*lists.capacity
	if p.selections != nil {
		tile = p.listTileWithSelections
	}
	tile(&outputs.Data[0], &selections.Data[0], &strip.Data[0], &lists.values[start], &lists.indices[start], &lists.counts[first],
		outputs.Rows, lists.capacity, resume)
}

// recomputeOutputs multiplies row i of A with each row of columns whose bit is set in unproven.
func (p *prunedProduct[T]) recomputeOutputs(w *scratch[T], outputs []T, selections []int32, i int, columns Mat[T], unproven uint64) {
	row := p.contiguous(&w.left, p.a.Part(i, 1, 0, p.a.Cols))
	for a := row.row(0); unproven != 0; unproven &= unproven - 1 {
		j := bits.TrailingZeros64(unproven)
		if p.selections == nil {
			outputs[j] = p.inner(a, columns.row(j))
		} else {
			outputs[j], selections[j] = p.findBestTerm(a, columns.row(j))
		}
	}
}

// findBestTerm returns the product of the row a and the column b, and the lowest index that gives it.
func (p *prunedProduct[T]) findBestTerm(a, b []T) (best T, index int32) {
	const chunkLength = 128
	best, start, end := getZeroSum[T](p.op), 0, 0
	for k := 0; k < len(a); k += chunkLength {
		next := min(k+chunkLength, len(a))
		if candidate := p.inner(a[k:next], b[k:next]); isBetter(p.op, candidate, best) {
			best, start, end = candidate, k, next
		}
	}
	for start < end-1 && a[start]+b[start] != best {
		start++
	}
	return best, int32(start)
}

// getZeroSum returns the best sum of two encoded entries that stands for the semiring's zero; see Limit.
func getZeroSum[T Elem](op Op) T {
	switch {
	case !isInt[T]():
		return Zero[T](op)
	case op == Min:
		return 1
	}
	return -1
}

// A listTileFunc multiplies rows lists, which lie capacity apart, with a strip. Each row of c and
// of selections has the strip's width, and an output is never worse than getZeroSum. If resume is set,
// it merges the result with the contents of c and selections, and the lower index wins a tie.
type listTileFunc[T Elem] func(c *T, selections *int32, strip, values *T, indices, counts *int32, rows, capacity int, resume bool)

// A markUnprovenFunc sets a word of marks for each row of c, which has a strip's width. A bit is set
// where the sum of the two thresholds is better than the output, or, with includeTies, equal to it and not the zero.
type markUnprovenFunc[T Elem] func(marks *uint64, c, rowThresholds, columnThresholds *T, rows int, includeTies bool)

func newPortableListTile[T Elem](op Op) listTileFunc[T] {
	width, zero := getStripWidth[T](), getZeroSum[T](op)
	return func(c *T, selections *int32, strip, values *T, indices, counts *int32, rows, capacity int, resume bool) {
		for i, count := range unsafe.Slice(counts, rows) {
			outputs, selected := unsafe.Slice(step(c, i*width), width), unsafe.Slice(step(selections, i*width), width)
			if !resume {
				Fill(outputs, zero)
				clear(selected)
			}
			for term, k := range unsafe.Slice(step(indices, i*capacity), count) {
				a := *step(values, i*capacity+term)
				for j, b := range unsafe.Slice(step(strip, int(k)*width), width) {
					if isBetter(op, a+b, outputs[j]) || a+b == outputs[j] && k < selected[j] {
						outputs[j], selected[j] = a+b, k
					}
				}
			}
		}
	}
}

func newPortableMarkUnproven[T Elem](op Op) markUnprovenFunc[T] {
	width, zero := getStripWidth[T](), getZeroSum[T](op)
	return func(marks *uint64, c, rowThresholds, columnThresholds *T, rows int, includeTies bool) {
		words := unsafe.Slice(marks, rows)
		clear(words)
		for i, threshold := range unsafe.Slice(rowThresholds, rows) {
			for j, output := range unsafe.Slice(step(c, i*width), width) {
				if bound := threshold + *step(columnThresholds, j); isBetter(op, bound, output) || includeTies && bound == output && output != zero {
					words[i] |= 1 << j
				}
			}
		}
	}
}
