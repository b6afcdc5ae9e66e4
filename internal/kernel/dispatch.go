package kernel

import (
	"sync"
	"unsafe"
)

// A kernelSet is the kernels for one code path, element type and Op.
type kernelSet[T Elem] struct {
	lanes int       // values in a vector
	panel int       // values across a panel of B; a power of two
	tiles []tile[T] // widest first, then tallest first; each width ends with one row

	copy           mapFunc[T]
	transposeBand  transposeFunc[T] // on a vector path
	encode, decode mapFunc[T]       // for integers; see Limit
	join           mapFunc[T]       // keeps the better of dst and src; for floats
	foldRows       foldRowsFunc[T]  // for floats, on a vector path
	inner          func(a, b []T) T // one row by one column, for Min and Max
	detectInvalid  func(x []T) T    // 0 unless x has an entry that FindInvalidEntry would find
	peakLoop       func(rounds int) // 6×panel terms a round, all in registers

	// The kernels of a prunedProduct. Only elements of four bytes have listTileWithSelections.
	markBetter                       markBetterFunc[T]
	markUnproven                     markUnprovenFunc[T]
	listTile, listTileWithSelections listTileFunc[T]
}

type tile[T Elem] struct {
	rows, cols int
	run        tileFunc[T]
}

// A tileFunc computes count tiles of C, one below the other, from k terms each.
// It goes on from the values in C if resume is set, and otherwise overwrites them.
// Strides count elements; bPanel leads from one panel to the next. Both count and
// k are positive.
type tileFunc[T Elem] func(c, a, b *T, count, k, cRow, aRow, aCol, bRow, bPanel int, resume bool)

// A mapFunc copies a block of at least one row, perhaps changing each value.
type mapFunc[T Elem] func(dst, src *T, rows, cols, dstRow, srcRow int)

// A dispatchTable has the kernels and buffer pools of one element type.
type dispatchTable[T Elem] struct {
	kernelSets     [pathCount][Max + 1]kernelSet[T]
	products       pool[product[T]]
	prunedProducts pool[prunedProduct[T]]
	rowProducts    pool[rowProduct[T]]
	scans          pool[scan[T]]
	scratches      pool[scratch[T]]
}

var (
	float32s = newDispatchTable[float32]()
	float64s = newDispatchTable[float64]()
	int32s   = newDispatchTable[int32]()
	int16s   = newDispatchTable[int16]()
)

func getDispatchTable[T Elem]() *dispatchTable[T] {
	switch {
	case isFloat32[T]():
		return (*dispatchTable[T])(unsafe.Pointer(float32s))
	case !isInt[T]():
		return (*dispatchTable[T])(unsafe.Pointer(float64s))
	case sizeOf[T]() == 4:
		return (*dispatchTable[T])(unsafe.Pointer(int32s))
	}
	return (*dispatchTable[T])(unsafe.Pointer(int16s))
}

func getKernelSet[T Elem](op Op) *kernelSet[T] {
	if op == Sum && isInt[T]() {
		panic("kernel: the ordinary product takes only floats")
	}
	return &getDispatchTable[T]().kernelSets[path][op]
}

// newDispatchTable returns a dispatchTable with the portable kernelSets. The generated code adds the rest.
func newDispatchTable[T Elem]() *dispatchTable[T] {
	k := new(dispatchTable[T])
	for op := range Max + 1 {
		k.kernelSets[pathGo][op] = newPortableSet[T](op)
	}
	return k
}

func newPortableSet[T Elem](op Op) kernelSet[T] {
	zero, bias := Zero[T](op), Limit[T]()
	if op == Min {
		bias = -bias
	}
	return kernelSet[T]{
		lanes: 4, panel: 4,
		tiles: []tile[T]{{1, 4, newPortableTile[T](op)}},
		copy: func(dst, src *T, rows, cols, dstRow, srcRow int) {
			for i := range rows {
				copy(unsafe.Slice(step(dst, i*dstRow), cols), unsafe.Slice(step(src, i*srcRow), cols))
			}
		},
		encode: newPortableMap(func(_, x T) T { return selectBetter(op, x+bias, -2*bias-bias/Limit[T]()) }),
		decode: newPortableMap(func(_, x T) T {
			if isBetter(op, 0, x) {
				return zero
			}
			return x - 2*bias
		}),
		join: newPortableMap(func(dst, src T) T { return selectBetter(op, dst, src) }),
		inner: func(a, b []T) T {
			c := zero
			for k, x := range a {
				c = selectBetter(op, c, x+b[k])
			}
			return c
		},
		detectInvalid: func(x []T) T {
			if findFirstInvalid(op, x) >= 0 {
				return 1
			}
			return 0
		},
		markBetter:             newPortableMarkBetter[T](op),
		markUnproven:           newPortableMarkUnproven[T](op),
		listTile:               newPortableListTile[T](op),
		listTileWithSelections: newPortableListTile[T](op),
	}
}

func newPortableTile[T Elem](op Op) tileFunc[T] {
	zero := Zero[T](op)
	return func(c, a, b *T, count, k, cRow, aRow, aCol, bRow, _ int, resume bool) {
		four := func(p *T, n int) *[4]T { return (*[4]T)(unsafe.Pointer(step(p, n))) }
		for i := range count {
			out, a := four(c, i*cRow), step(a, i*aRow)
			c0, c1, c2, c3 := zero, zero, zero, zero
			if resume {
				c0, c1, c2, c3 = out[0], out[1], out[2], out[3]
			}
			for l := range k {
				switch x, y := *step(a, l*aCol), four(b, l*bRow); op {
				case Sum:
					c0, c1, c2, c3 = c0+x*y[0], c1+x*y[1], c2+x*y[2], c3+x*y[3]
				case Min:
					c0, c1, c2, c3 = selectBetter(Min, c0, x+y[0]), selectBetter(Min, c1, x+y[1]), selectBetter(Min, c2, x+y[2]), selectBetter(Min, c3, x+y[3])
				case Max:
					c0, c1, c2, c3 = selectBetter(Max, c0, x+y[0]), selectBetter(Max, c1, x+y[1]), selectBetter(Max, c2, x+y[2]), selectBetter(Max, c3, x+y[3])
				}
			}
			out[0], out[1], out[2], out[3] = c0, c1, c2, c3
		}
	}
}

func newPortableMap[T Elem](f func(dst, src T) T) mapFunc[T] {
	return func(dst, src *T, rows, cols, dstRow, srcRow int) {
		for i := range rows {
			for j := range cols {
				output := step(dst, i*dstRow+j)
				*output = f(*output, *step(src, i*srcRow+j))
			}
		}
	}
}

// step returns the address n values after p.
func step[T Elem](p *T, n int) *T { return (*T)(unsafe.Add(unsafe.Pointer(p), n*sizeOf[T]())) }

// RunPeakLoop runs the arithmetic of a product with no loads or stores, and returns
// how many terms it computed: about the number asked for, or none on the portable
// path. Timing it gives the most that one thread of this CPU can do.
func RunPeakLoop[T Elem](op Op, terms int) int {
	s := getKernelSet[T](op)
	if s.peakLoop == nil {
		return 0
	}
	rounds := max(terms/(tileRows*s.panel), 1)
	s.peakLoop(rounds)
	return rounds * tileRows * s.panel
}

// A pool is a sync.Pool of *T.
type pool[T any] struct{ sync.Pool }

func (p *pool[T]) get() *T {
	if v := p.Get(); v != nil {
		return v.(*T)
	}
	return new(T)
}

// runParallel runs the n parts of job through Parallel. It works on a pooled copy, so
// that job itself can stay on the caller's stack.
func runParallel[T any, P interface {
	*T
	Job
}](p *pool[T], threads, n int, job T) T {
	shared := p.get()
	*shared = job
	Parallel(threads, n, P(shared))
	job, *shared = *shared, *new(T)
	p.Put(shared)
	return job
}
