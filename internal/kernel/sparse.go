package kernel

import (
	"math/bits"
)

// sparseTile is the number of values that one mask describes, and the width of a strip of B.
// A square of B with that side stays in the first-level cache.
const sparseTile = 64

// A sparseMatrix is a left-hand matrix in blocks of sparseTile columns. For each row, a block has
// sparseTile values, and a mask of those that are not 0.
type sparseMatrix struct {
	rows, cols int
	values     []float32
	masks      []uint64
}

func (m *sparseMatrix) resize(rows, cols int) {
	m.rows, m.cols, m.masks = rows, cols, Resize(m.masks, rows*parts(cols, sparseTile))
	GrowAligned(&m.values, len(m.masks)*sparseTile)
}

// sliceBlock returns the given rows of the block that starts at column j.
func (m *sparseMatrix) sliceBlock(i, rows, j int) (masks []uint64, values []float32) {
	first := j/sparseTile*m.rows + i
	return m.masks[first:][:rows], m.values[first*sparseTile:][:rows*sparseTile]
}

var zeroBaselines [sparseTile]float32

// setTile sets the entries from (i, j) on to those of src, less a baseline for each row, and
// returns them. Each side of src is from 1 to sparseTile.
func (m *sparseMatrix) setTile(i, j int, src Mat[float32], baselines []float32) Mat[float32] {
	masks, values := m.sliceBlock(i, src.Rows, j)
	tile := Mat[float32]{values, src.Rows, src.Cols, sparseTile, 1}
	if src.Cols < sparseTile {
		clear(values) // stale values could be denormals, which are slow
	}
	if src.Cols < sparseTile || src.ColStride != 1 {
		getKernelSet[float32](Sum).fetch(values, sparseTile, src)
		src = tile
	}
	packSparseRows(masks, values, src.Data, baselines[:src.Rows], src.RowStride)
	if src.Cols < sparseTile {
		for row := range masks {
			masks[row] &= 1<<src.Cols - 1
		}
	}
	return tile
}

// sparseRows is the maximum number of rows of a strip of C that are in progress at a time.
const sparseRows = 256

// multiply sets c, which has at most sparseTile columns and a unit stride on either axis, to the
// product of m and b. Each output takes its terms in order.
func (m *sparseMatrix) multiply(w *scratch[float32], c, b Mat[float32]) {
	s, table := getKernelSet[float32](Sum), GrowAligned(&w.right, sparseTile*sparseTile)
	if c.Cols < sparseTile {
		clear(table)
	}
	isInPlace := c.Cols == sparseTile && c.ColStride == 1
	for i := 0; i < c.Rows; i += sparseRows {
		dst := c.Part(i, min(sparseRows, c.Rows-i), 0, c.Cols)
		sums := dst
		if !isInPlace {
			sums.Data, sums.RowStride, sums.ColStride = GrowAligned(&w.edge, dst.Rows*sparseTile), sparseTile, 1
		}
		for k := 0; k < m.cols; k += sparseTile {
			s.fetch(table, sparseTile, b.Part(k, min(sparseTile, m.cols-k), 0, c.Cols))
			masks, values := m.sliceBlock(i, dst.Rows, k)
			addSparseRows(masks, sums.Data, values, table, sums.RowStride, k > 0)
		}
		if dst.ColStride != 1 {
			s.fetch(dst.Data, dst.ColStride, sums.T())
		} else if !isInPlace {
			s.fetch(dst.Data, dst.RowStride, sums)
		}
	}
}

// packSparseRowsGo sets row i of dst to sparseTile values of row i of x less baselines[i], and
// masks[i] to a bit for each result that is not 0.
func packSparseRowsGo(masks []uint64, dst, x, baselines []float32, xRow int) {
	for i := range masks {
		row, mask := dst[i*sparseTile:][:sparseTile], uint64(0)
		for j, value := range x[i*xRow:][:sparseTile] {
			row[j] = value - baselines[i]
			mask |= uint64(toBit(row[j] != 0)) << j
		}
		masks[i] = mask
	}
}

// addSparseRowsGo adds to row i of c, for each bit k of masks[i], a[i][k] times row k of table.
// All rows have sparseTile values. Unless resume is set, c starts at 0.
func addSparseRowsGo(masks []uint64, c, a, table []float32, cRow int, resume bool) {
	for i, mask := range masks {
		row := c[i*cRow:][:sparseTile]
		if !resume {
			clear(row)
		}
		for ; mask != 0; mask &= mask - 1 {
			k := bits.TrailingZeros64(mask)
			axpyGo(row, table[k*sparseTile:], a[i*sparseTile+k])
		}
	}
}

// estimateSparseCost returns the time of a sparse product over that of a dense one, without the packing.
// density is the fraction of entries that are not 0, and cols the width of the dense operand.
func estimateSparseCost(density float64, cols int) float64 {
	const termCost, maskCost = 1.4, 0.08
	idleFactor := max(getKernelSet[float32](Sum).lanes/8, 1) // a strip has too few wide vectors to hide the latency
	return (termCost*density + maskCost) * float64(idleFactor*RoundUp(cols, sparseTile)) / float64(cols)
}

// ProductSparse is Product under Sum for an a that may be mostly zeros, as a
// gradient is behind a min or a max. Where that pays, it skips their terms. The
// result has the same bits either way, provided that b is finite.
func ProductSparse(c, a, b Mat[float32], threads int) {
	b.check(a.Cols, c.Cols)
	a.check(c.Rows, b.Rows)
	c.checkDst(a.Rows, b.Cols)
	if !isSparseFaster(a, b.Cols) {
		Product(Sum, c, a, b, threads)
		return
	}
	p := sparseProduct{c, a, b, countSparseParts(a.Rows, a.Cols*b.Cols, threads)}
	runParallel(&sparseProducts, threads, p.parts, p)
}

// countSparseParts returns the number of threads for a product with rowTerms terms in each of its rows.
func countSparseParts(rows, rowTerms, threads int) int {
	if threads == 1 || float64(rows)*float64(rowTerms) < 2*minParallelTerms {
		return 1
	}
	return min(CountThreads(threads), parts(rows, sparseTile))
}

// isSparseFaster estimates from a few rows of a.
func isSparseFaster(a Mat[float32], cols int) bool {
	const sampledRows, sampledCols = 16, 32
	const packedCols = 8 // packing a takes as long as that many columns of a dense product
	if a.ColStride != 1 || a.Rows < sampledRows || a.Cols < sampledCols || cols < sparseTile {
		return false
	}
	count := 0
	for i := range sampledRows {
		for _, x := range a.row(i * (a.Rows - 1) / (sampledRows - 1))[:sampledCols] {
			count += toBit(x != 0)
		}
	}
	return estimateSparseCost(float64(count)/(sampledRows*sampledCols), cols)+packedCols/float64(cols) < 1
}

// A sparseProduct splits C by rows, as Adam will split it next.
type sparseProduct struct {
	c, a, b Mat[float32]
	parts   int
}

var (
	sparseProducts pool[sparseProduct]
	sparseMatrices pool[sparseMatrix]
)

func (p *sparseProduct) Do(part int) {
	w, a, depth := float32s.scratches.get(), sparseMatrices.get(), p.a.Cols
	for first, end := Partition(p.a.Rows, part, p.parts); first < end; first += sparseRows {
		a.resize(min(sparseRows, end-first), depth)
		for i := 0; i < a.rows; i += sparseTile {
			for k := 0; k < depth; k += sparseTile {
				a.setTile(i, k, p.a.Part(first+i, min(sparseTile, a.rows-i), k, min(sparseTile, depth-k)), zeroBaselines[:])
			}
		}
		for j := 0; j < p.c.Cols; j += sparseTile {
			cols := min(sparseTile, p.c.Cols-j)
			a.multiply(w, p.c.Part(first, a.rows, j, cols), p.b.Part(0, depth, j, cols))
		}
	}
	sparseMatrices.Put(a)
	float32s.scratches.Put(w)
}
