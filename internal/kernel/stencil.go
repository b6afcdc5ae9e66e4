package kernel

import "fmt"

// A Stencil is the access pattern of a convolution. It stands for a matrix B whose rows overlap in
// a slice x, so that no patch is copied. The columns come in Runs of Length values: term k
// of column j of run r is
//
//	x[Offsets[k] + r·InputStride + j]
//
// and its result is at r·OutputStride + j in a row of the output.
// No result of a method depends on its threads.
type Stencil struct {
	Offsets                   []int
	Runs, Length              int
	InputStride, OutputStride int
}

// The numbers of columns in a block, for which the inputs of one tile stay in cache for the next.
const (
	applyColumns     = 256
	correlateColumns = 2048
)

// StencilRows is the height of the tile at which [Stencil.Apply] is fastest.
const StencilRows = tileRows

const (
	correlateRows = 3 // of a tile of Correlate
)

// Apply sets y to the product of w and B under op. Each output takes its terms in order,
// so it does not depend on the other columns.
func (s *Stencil) Apply(op Op, y Rows, w Mat[float32], x []float32, threads int) {
	s.apply(op, &y, &w, x, false, threads)
}

// Accumulate is Apply under Sum that adds to y.
func (s *Stencil) Accumulate(y Rows, w Mat[float32], x []float32, threads int) {
	s.apply(Sum, &y, &w, x, true, threads)
}

// Rows are the outputs of a [Stencil], or their gradients. Row i starts at Data[i·Stride].
type Rows struct {
	Data   []float32
	Stride int
}

// A stencilProduct is one call's operands. As a Job, it partitions the blocks of columns.
type stencilProduct struct {
	Stencil
	op      Op
	y       Rows
	w       Mat[float32]
	x       []float32
	resumes bool
	parts   int
}

var stencilProducts pool[stencilProduct]

func (s *Stencil) apply(op Op, y *Rows, w *Mat[float32], x []float32, resumes bool, threads int) {
	if !s.check(y, w, x) {
		return
	}
	partCount := s.countParts(w.Rows, threads)
	if partCount == 1 && w.Rows == chooseTileRows(w.Rows) {
		// One tile reuses no inputs, and is often so short that blocking it would show.
		applyStencil(op, y.Data, w.Data, x, s.Offsets, w.Rows, s.Runs, s.Length, y.Stride, w.RowStride, w.ColStride, s.OutputStride, s.InputStride, resumes)
	} else if p := (stencilProduct{*s, op, *y, *w, x, resumes, partCount}); partCount == 1 {
		p.Do(0)
	} else {
		runParallel(&stencilProducts, threads, partCount, p)
	}
}

func (p *stencilProduct) Do(part int) {
	p.forEachBlock(applyColumns, part, p.parts, func(input, output, runs, length int) {
		for i := 0; i < p.w.Rows; {
			rows := chooseTileRows(p.w.Rows - i)
			applyStencil(p.op, p.y.Data[i*p.y.Stride+output:], p.w.Data[i*p.w.RowStride:], p.x[input:], p.Offsets,
				rows, runs, length, p.y.Stride, p.w.RowStride, p.w.ColStride, p.OutputStride, p.InputStride, p.resumes)
			i += rows
		}
	})
}

// chooseTileRows returns the height of the next tile: 6, 4, 2 or 1.
func chooseTileRows(remaining int) int {
	if remaining&^1 == 8 {
		return 4
	}
	return max(min(remaining, tileRows)&^1, 1)
}

// Correlate adds to dw, whose rows are contiguous, the product of dy and Bᵀ: the gradient of Apply under Sum with respect to w.
func (s *Stencil) Correlate(dw Mat[float32], dy Rows, x []float32, threads int) {
	dw.checkDst(dw.Rows, len(s.Offsets))
	if !s.check(&dy, &dw, x) {
		return
	}
	if c := (correlation{*s, dw, dy, x, s.countParts(dw.Rows, threads)}); c.parts == 1 {
		c.Do(0)
	} else {
		runParallel(&correlations, threads, c.parts, c)
	}
}

// A correlation is one call's operands. As a Job, it partitions the tiles of rows.
type correlation struct {
	Stencil
	dw    Mat[float32]
	dy    Rows
	x     []float32
	parts int
}

var correlations pool[correlation]

func (c *correlation) Do(part int) {
	// The kernel takes offsets in fours. The last ones are padded with duplicates, and have sums of their own.
	var lastOffsets [4]int
	whole := len(c.Offsets) &^ 3
	remainder := copy(lastOffsets[:], c.Offsets[whole:])
	for k := remainder; k < len(lastOffsets); k++ {
		lastOffsets[k] = lastOffsets[0]
	}
	first, end := Partition(parts(c.dw.Rows, correlateRows), part, c.parts)
	first, end = first*correlateRows, min(end*correlateRows, c.dw.Rows)
	columns := correlateColumns
	if c.InputStride > c.Length {
		columns = max(columns*c.Length/c.InputStride, c.Length) // the same range of inputs
	}
	c.forEachBlock(columns, 0, 1, func(input, output, runs, length int) {
		for i, rows := first, correlateRows; i < end; i += rows {
			if end-i < rows {
				rows = 1
			}
			dw, dy, x := c.dw.Data[i*c.dw.RowStride:], c.dy.Data[i*c.dy.Stride+output:], c.x[input:]
			if whole > 0 {
				correlateStencil(dw, dy, x, c.Offsets[:whole], rows, runs, length, c.dw.RowStride, c.dy.Stride, c.OutputStride, c.InputStride)
			}
			if remainder > 0 {
				var sums [4 * correlateRows]float32
				correlateStencil(sums[:], dy, x, lastOffsets[:], rows, runs, length, 4, c.dy.Stride, c.OutputStride, c.InputStride)
				for row := range rows {
					for k, sum := range sums[4*row:][:remainder] {
						dw[row*c.dw.RowStride+whole+k] += sum
					}
				}
			}
		}
	})
}

// Route is the backward pass of Apply under Min or Max, for one row w. It adds each value of dy to
// dx, which is laid out like x, and to dw, at the first term that equals the output. It skips an empty dw.
func (s *Stencil) Route(op Op, dx, dw, dy, w, x []float32) {
	weights := View(1, len(w), w)
	if !s.check(&Rows{Data: dy}, &weights, x[:min(len(x), len(dx))]) {
		return
	}
	scratch := float32s.scratches.get()
	sums := GrowAligned(&scratch.best, len(w)*MaxLanes)
	clear(sums)
	routeStencil(op, dx, sums, dy, w, x, s.Offsets, s.Runs, s.Length, s.OutputStride, s.InputStride)
	for k := range dw {
		dw[k] += total(sums[k*MaxLanes:][:MaxLanes])
	}
	float32s.scratches.Put(scratch)
}

// check panics unless the operands contain all that s accesses, which the assembly relies on.
// It reports whether there are any outputs.
func (s *Stencil) check(y *Rows, w *Mat[float32], x []float32) bool {
	w.check(w.Rows, len(s.Offsets))
	if w.Rows == 0 || s.Runs == 0 || s.Length == 0 {
		return false
	}
	signs, maxOffset := s.Runs|s.Length|s.InputStride|s.OutputStride|y.Stride, 0
	for _, offset := range s.Offsets {
		signs, maxOffset = signs|offset, max(maxOffset, offset)
	}
	if len(s.Offsets) == 0 || signs < 0 || maxOffset+(s.Runs-1)*s.InputStride+s.Length > len(x) ||
		(w.Rows-1)*y.Stride+(s.Runs-1)*s.OutputStride+s.Length > len(y.Data) {
		panic(fmt.Sprintf("kernel: the stencil %+v does not fit %d inputs, or %d rows of stride %d in %d outputs",
			*s, len(x), w.Rows, y.Stride, len(y.Data)))
	}
	return true
}

// countParts returns the number of threads that a product with that many rows is worth.
func (s *Stencil) countParts(rows, threads int) int {
	if threads == 1 || float64(rows*len(s.Offsets))*float64(s.Runs*s.Length) < minParallelTerms {
		return 1
	}
	return CountThreads(threads)
}

// forEachBlock splits the columns into blocks of about the given size, each either whole runs or a
// range of one run. It visits those of one part, with the indexes of their first input and output.
func (s *Stencil) forEachBlock(columns, part, partCount int, visit func(input, output, runs, length int)) {
	if s.Length <= columns {
		step := columns / s.Length
		for r, end := Partition(s.Runs, part, partCount); r < end; r += step {
			visit(r*s.InputStride, r*s.OutputStride, min(step, end-r), s.Length)
		}
		return
	}
	blocksPerRun := parts(s.Length, columns)
	for block, end := Partition(s.Runs*blocksPerRun, part, partCount); block < end; block++ {
		r, j := block/blocksPerRun, block%blocksPerRun*columns
		visit(r*s.InputStride+j, r*s.OutputStride+j, 1, min(columns, s.Length-j))
	}
}
