package kernel

import "math/bits"

// The sizes of blocks. They suit a second-level cache of 512 KiB or more, and
// none of them affects a result.
const (
	tileRows   = 6
	blockRows  = 8 * tileRows // of A, which stay in cache across a block of B
	blockDepth = 512          // terms taken before C is stored
	blockBytes = 1024         // across a block of B

	// minParallelTerms is the number of terms below which handing work to a second
	// thread costs more than it saves.
	minParallelTerms = 1 << 19
)

// Product overwrites c with the product of a and b under op, on at most threads
// goroutines; 0 means GOMAXPROCS. The rows of c must be contiguous, and c must
// not overlap a or b, which may have any strides.
//
// An output does not depend on threads, on the other rows of a or columns of b,
// or on packing: not even the bits of a Sum do.
func Product[T Elem](op Op, c, a, b Mat[T], threads int) {
	b.check(a.Cols, c.Cols)
	p := product[T]{op: op, c: c, a: a, b: b}
	p.run(threads)
}

// ProductDense is Product without pruning, for benchmarks to compare with.
func ProductDense[T Elem](op Op, c, a, b Mat[T], threads int) {
	b.check(a.Cols, c.Cols)
	p := product[T]{op: op, c: c, a: a, b: b, isDense: true}
	p.run(threads)
}

// ProductPacked is Product with a right-hand matrix that was packed earlier.
func ProductPacked[T Elem](op Op, c, a Mat[T], b *Packed[T], threads int) {
	s := getKernelSet[T](op)
	if s != b.kernelSet || a.Cols != b.Rows || c.Cols != b.Cols {
		panic("kernel: the packed matrix has the wrong shape, or was packed for another Op")
	}
	if isInt[T]() || a.Rows != 1 || len(b.data) == 0 || len(b.data) > minParallelTerms/fewRows {
		p := product[T]{op: op, c: c, a: a, b: b.unpacked, packed: b}
		p.run(threads)
		return
	}
	// One row of a small layer takes so little time that blocking it would show.
	a.check(1, b.Rows)
	c.checkDst(1, b.Cols)
	left, right := strided[T]{&a.Data[0], 0, a.ColStride}, b.from(0, 0)
	whole := s.whole(b.Cols)
	s.cover(&c.Data[0], 0, left, right, 1, whole, b.Rows, false)
	if whole < b.Cols {
		w := getDispatchTable[T]().scratches.get()
		edge := GrowAligned(&w.edge, s.panel)
		s.cover(&edge[0], 0, left, b.from(0, whole), 1, s.padded(b.Cols-whole), b.Rows, false)
		copy(c.Data[whole:b.Cols], edge)
		getDispatchTable[T]().scratches.Put(w)
	}
}

// A product is one call's operands. As a Job, it partitions C into a grid.
type product[T Elem] struct {
	*kernelSet[T]
	op         Op
	c, a, b    Mat[T]
	packed     *Packed[T] // read in place of b, except by a pruned product
	selections []int32
	isDense    bool

	height, width int // of a part
}

// fewRows is the height below which a product waits for B, not for arithmetic.
const fewRows = 4

func (p *product[T]) run(threads int) {
	m, k, n := p.c.Rows, p.a.Cols, p.c.Cols
	p.a.check(m, k)
	p.c.checkDst(m, n)
	p.kernelSet = getKernelSet[T](p.op)
	switch {
	case m == 0 || n == 0:
		return
	case k == 0:
		for i := range m {
			Fill(p.c.row(i), Zero[T](p.op))
		}
		clear(p.selections)
		return
	case !p.isDense && p.tryPruning(threads):
		return
	case threads == 1 || float64(max(m, fewRows))*float64(k)*float64(n) < minParallelTerms:
		p.block(0, m, 0, n)
		return
	}
	// Parts that share columns each pack the same B, so they should be tall.
	// Parts that share rows cost nothing more, but come only in whole panels.
	// A tall linear layer is split by rows, so that each thread keeps its own weights.
	threads = CountThreads(threads)
	down, across := 1, threads
	if panels := parts(n, p.panel); panels < 8*threads && n%(threads*p.panel) != 0 && m >= tileRows*threads || m > 8*n || p.op == Sum && m >= n {
		down, across = threads*max(m/(512*threads), 1), 1
	}
	p.height = RoundUp(parts(m, down), tileRows)
	p.width = min(RoundUp(parts(n, across), p.panel), blockBytes/sizeOf[T]())
	runParallel(&getDispatchTable[T]().products, threads, parts(m, p.height)*parts(n, p.width), *p)
}

func (p *product[T]) Do(part int) {
	down := parts(p.c.Rows, p.height)
	i, j := part%down*p.height, part/down*p.width
	p.block(i, min(i+p.height, p.c.Rows), j, min(j+p.width, p.c.Cols))
}

// block computes rows i0 to i1 and columns j0 to j1 of C. A panel starts at j0.
func (p *product[T]) block(i0, i1, j0, j1 int) {
	w := getDispatchTable[T]().scratches.get()
	switch {
	case p.selections != nil:
		for j := j0; j < j1; j += p.panel {
			for i := i0; i < i1; i += selectionRows {
				p.selectionsBlock(w, i, min(selectionRows, i1-i), j, min(p.panel, j1-j))
			}
		}
	case p.thin():
		p.thinBlock(w, i0, i1)
	default:
		whole := j0 + p.whole(j1-j0)
		for j, width := j0, blockBytes/sizeOf[T](); j < whole; j += width {
			p.columns(w, i0, i1, j, min(width, whole-j))
		}
		if whole < j1 {
			p.columns(w, i0, i1, whole, j1-whole)
		}
	}
	getDispatchTable[T]().scratches.Put(w)
}

// columns computes rows i0 to i1 of the cols columns from j on. These are whole
// vectors, or else part of one panel: tiles then write to a padded copy of C.
func (p *product[T]) columns(w *scratch[T], i0, i1, j, cols int) {
	padded := p.padded(cols)
	for k := 0; k < p.a.Cols; k += blockDepth {
		depth := min(blockDepth, p.a.Cols-k)
		b := p.right(w, k, depth, j, cols, i1-i0)
		for i := i0; i < i1; i += blockRows {
			rows := min(blockRows, i1-i)
			a, c := p.left(w, i, rows, k, depth), p.c.at(i, j)
			if cols == padded {
				p.cover(c, p.c.RowStride, a, b, rows, cols, depth, k > 0)
			} else {
				edge := GrowAligned(&w.edge, rows*padded)
				if k > 0 {
					clear(edge) // stale values could be denormals, which are slow
					p.copy(&edge[0], c, rows, cols, padded, p.c.RowStride)
				}
				p.cover(&edge[0], padded, a, b, rows, padded, depth, k > 0)
				p.copy(c, &edge[0], rows, cols, p.c.RowStride, padded)
			}
			if isInt[T]() && k+depth == p.a.Cols {
				p.decode(c, c, rows, cols, p.c.RowStride, p.c.RowStride)
			}
		}
	}
}

// cover fills rows×cols of C, where cols is whole vectors, with the largest tiles
// that fit.
func (s *kernelSet[T]) cover(c *T, cRow int, a strided[T], b panels[T], rows, cols, depth int, resume bool) {
	shift := bits.TrailingZeros(uint(s.panel))
	for j, tiles := 0, s.tiles; j < cols; j += tiles[0].cols {
		for tiles[0].cols > cols-j || tiles[0].cols > s.panel && rows > 1 {
			tiles = tiles[1:]
		}
		panel := step(b.first, j>>shift*b.next+j&(s.panel-1))
		for i, t := 0, 0; i < rows; t++ {
			if tile := &tiles[t]; tile.rows <= rows-i {
				count := (rows - i) / tile.rows
				tile.run(step(c, i*cRow+j), step(a.first, i*a.row), panel, count, depth, cRow, a.row, a.col, b.row, b.next, resume)
				i += count * tile.rows
			}
		}
	}
}

// padded rounds cols up to whole vectors.
func (s *kernelSet[T]) padded(cols int) int { return (cols + s.lanes - 1) & -s.lanes }

// whole returns how many of cols columns tiles can write in place: all, or all
// but a last panel that ends within a vector.
func (s *kernelSet[T]) whole(cols int) int {
	if cols == s.padded(cols) {
		return cols
	}
	return cols & -s.panel
}

// thin reports whether B has so few columns that vectors are better laid along k.
// A Sum must keep its terms in order, and cannot do that.
func (p *product[T]) thin() bool {
	const reduction = 32 // cycles to join the lanes of one output
	k, n := p.a.Cols, p.c.Cols
	return p.op != Sum && p.packed == nil && n < p.lanes && n*(k/p.lanes+reduction) < k
}

// thinBlock computes rows i0 to i1 of a thin product, one output at a time.
func (p *product[T]) thinBlock(w *scratch[T], i0, i1 int) {
	n := p.c.Cols
	for i := i0; i < i1; i++ {
		Fill(p.c.row(i), Zero[T](p.op))
	}
	for k := 0; k < p.a.Cols; k += longDepth {
		depth := min(longDepth, p.a.Cols-k)
		bt := p.contiguous(&w.right, p.b.Part(k, depth, 0, n).T())
		for i := i0; i < i1; i++ {
			a, c := p.contiguous(&w.left, p.a.Part(i, 1, k, depth)), p.c.row(i)
			for j := range c {
				c[j] = selectBetter(p.op, c[j], p.inner(a.row(0), bt.row(j)))
			}
		}
	}
	if c := p.c.at(i0, 0); isInt[T]() {
		p.decode(c, c, i1-i0, n, p.c.RowStride, p.c.RowStride)
	}
}

// parts returns how many parts of the given size it takes to cover n.
func parts(n, size int) int { return (n + size - 1) / size }

// RoundUp returns the smallest multiple of size that is at least n.
func RoundUp(n, size int) int { return parts(n, size) * size }

// Fill sets every element of x to value.
func Fill[T Elem](x []T, value T) {
	for i := range x {
		x[i] = value
	}
}
