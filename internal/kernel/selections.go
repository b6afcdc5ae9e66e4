package kernel

import "math"

// Tracking the best index at every k would halve the speed of a tile. So selections are
// found in two passes. The first runs the usual tiles on chunkDepth terms at a
// time, and records the chunk that last improved each output. The second searches
// only that chunk for the term that equals the output.
const (
	chunkDepth    = 32
	selectionRows = 86 * tileRows // outputs are kept for this many rows of one panel
	searchRows    = 16            // of A, copied at a time for the second pass
	longDepth     = 2048          // terms at a time, where vectors lie along k
	stripBytes    = 3072          // of outputs compared at a time, in the first-level cache
)

// ProductArg is Product for Min or Max that also sets selections[i*c.Cols+j] to the
// lowest k that gives c[i][j]. That is 0 where c[i][j] is the semiring's zero.
func ProductArg[T Elem](op Op, c Mat[T], selections []int32, a, b Mat[T], threads int) {
	b.check(a.Cols, c.Cols)
	if op == Sum || len(selections) < c.Rows*c.Cols || a.Cols > math.MaxInt32 {
		panic("kernel: selections need Min or Max, an entry for each output, and an inner size that fits int32")
	}
	p := product[T]{op: op, c: c, a: a, b: b, selections: selections[:c.Rows*c.Cols]}
	p.run(threads)
}

// selectionsBlock computes rows×cols outputs of one panel from (i0, j) on.
func (p *product[T]) selectionsBlock(w *scratch[T], i0, rows, j, cols int) {
	width, zero := p.padded(cols), Zero[T](p.op)
	outputs, marks := GrowAligned(&w.best, rows*width), GrowAligned(&w.marks, rows*width)
	clear(marks)

	strip := max(stripBytes/sizeOf[T]()/(width*tileRows), 1) * tileRows
	for k := 0; k < p.a.Cols; k += blockDepth {
		depth := min(blockDepth, p.a.Cols-k)
		b := p.right(w, k, depth, j, cols, rows)
		for i := 0; i < rows; i += strip {
			height := min(strip, rows-i)
			a, out := p.left(w, i0+i, height, k, depth), outputs[i*width:][:height*width]
			candidates := GrowAligned(&w.edge, len(out))
			for l := 0; l < depth; l += chunkDepth {
				into := candidates
				if k+l == 0 {
					into = out
				}
				p.cover(&into[0], width, strided[T]{step(a.first, l*a.col), a.row, a.col},
					panels[T]{step(b.first, l*b.row), b.row, b.next}, height, width, min(chunkDepth, depth-l), false)
				if k+l > 0 {
					mergeChunk(p.op, out, marks[i*width:], candidates, int32(k+l))
				}
			}
		}
	}

	for k := 0; k < p.a.Cols; k += longDepth {
		depth, rowsOf := min(longDepth, p.a.Cols-k), p.contiguous
		if depth < chunkDepth {
			rowsOf = p.copyOf // the search reads past the end
		}
		bt := rowsOf(&w.right, p.b.Part(k, depth, j, cols).T())
		for i := 0; i < rows; i += searchRows {
			a := rowsOf(&w.left, p.a.Part(i0+i, min(searchRows, rows-i), k, depth))
			for r := range a.Rows {
				resolveMarks(marks[(i+r)*width:][:cols], outputs[(i+r)*width:], a.row(r), bt.Data, bt.RowStride, k)
			}
		}
	}

	store := p.copy
	if isInt[T]() {
		store = p.decode
	}
	store(p.c.at(i0, j), &outputs[0], rows, cols, p.c.RowStride, width)
	for i := range rows {
		selections := p.selections[(i0+i)*p.c.Cols+j:][:cols]
		copy(selections, marks[i*width:])
		if isInt[T]() {
			// Encoded sums that stand for the zero are unequal, so one of them was selected.
			for col, x := range p.c.row(i0 + i)[j:][:cols] {
				if x == zero {
					selections[col] = 0
				}
			}
		}
	}
}

// mergeChunk takes each candidate that is strictly better than its output, and sets its mark to k.
func mergeChunk[T Elem](op Op, outputs []T, marks []int32, candidates []T, k int32) {
	if isFloat32[T]() {
		pick(op, asFloat32(outputs), marks, asFloat32(candidates), 0, k)
	} else {
		pickIn(op, outputs, marks, candidates, 0, k)
	}
}

func resolveMarks[T Elem](marks []int32, results, a, bt []T, stride, first int) {
	if isFloat32[T]() {
		locate(marks, asFloat32(results), asFloat32(a), asFloat32(bt), stride, first)
	} else {
		locateIn(marks, results, a, bt, stride, first)
	}
}

// locateIn moves each mark on to the first k of its chunk at which a row of A
// and a column of B add up to results. Here a holds the terms from first on, and bt
// the same terms of each column, stride apart. Marks outside them are left alone.
func locateIn[T Elem](marks []int32, results, a, bt []T, stride, first int) {
	for j, mark := range marks {
		if k := int(mark) - first; 0 <= k && k < len(a) {
			b, last := bt[j*stride:][:len(a)], min(k+chunkDepth, len(a))-1
			for k < last && a[k]+b[k] != results[j] {
				k++
			}
			marks[j] = int32(first + k)
		}
	}
}

func locateGo(marks []int32, results, a, bt []float32, stride, first int) {
	locateIn(marks, results, a, bt, stride, first)
}
