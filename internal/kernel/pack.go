package kernel

import (
	"math"
	"slices"
	"unsafe"
)

// Packed is a copy of a right-hand matrix, laid out for products under one Op.
type Packed[T Elem] struct {
	Rows, Cols int
	kernelSet  *kernelSet[T]
	data       []T    // each panel in turn, row by row
	unpacked   Mat[T] // a plain copy, if a product with it may be pruned
}

// Pack copies b for use in ProductPacked with the same op.
func Pack[T Elem](op Op, b Mat[T]) *Packed[T] {
	b.check(b.Rows, b.Cols)
	p := &Packed[T]{Rows: b.Rows, Cols: b.Cols, kernelSet: getKernelSet[T](op)}
	if b.Rows > 0 && b.Cols > 0 {
		p.data = p.kernelSet.pack(new([]T), b)
	}
	if op != Sum && p.kernelSet.canPruningGain(math.MaxInt32, b.Rows, b.Cols) {
		p.unpacked = b
		p.unpacked.Data = slices.Clone(b.Data[:(b.Rows-1)*b.RowStride+(b.Cols-1)*b.ColStride+1])
	}
	return p
}

// from returns the part from row k and column j on. A panel starts at j.
func (p *Packed[T]) from(k, j int) panels[T] {
	width := p.kernelSet.panel
	return panels[T]{&p.data[j*p.Rows+k*width], width, p.Rows * width}
}

// strided and panels are A and B as tiles read them.
type (
	strided[T Elem] struct {
		first    *T
		row, col int
	}
	panels[T Elem] struct {
		first     *T
		row, next int
	}
)

// left returns rows×depth of A from (i, k) on.
func (p *product[T]) left(w *scratch[T], i, rows, k, depth int) strided[T] {
	if isInt[T]() {
		return strided[T]{&p.contiguous(&w.left, p.a.Part(i, rows, k, depth)).Data[0], p.padded(depth), 1}
	}
	return strided[T]{p.a.at(i, k), p.a.RowStride, p.a.ColStride}
}

// right returns depth×cols of B from (k, j) on, for use with that many rows of A.
func (p *product[T]) right(w *scratch[T], k, depth, j, cols, rows int) panels[T] {
	if p.packed != nil {
		return p.packed.from(k, j)
	}
	// Tiles can read floats where they lie. That pays if they read them only
	// once or twice, or if the rows are as good as a panel's: near and aligned.
	first, rowBytes := p.b.at(k, j), p.b.RowStride*sizeOf[T]()
	near := rowBytes <= 512 && (uintptr(unsafe.Pointer(first))|uintptr(rowBytes))%uintptr(p.lanes*sizeOf[T]()) == 0
	if !isInt[T]() && p.b.ColStride == 1 && cols == p.padded(cols) && (near || rows <= 2*tileRows) {
		return panels[T]{first, p.b.RowStride, p.panel}
	}
	return panels[T]{&p.pack(&w.right, p.b.Part(k, depth, j, cols))[0], p.panel, depth * p.panel}
}

// pack copies b into panels. It pads the last with zeros.
func (s *kernelSet[T]) pack(buffer *[]T, b Mat[T]) []T {
	data := GrowAligned(buffer, b.Rows*RoundUp(b.Cols, s.panel))
	for j := 0; j < b.Cols; j += s.panel {
		panel, cols := data[j*b.Rows:], min(s.panel, b.Cols-j)
		if cols != s.padded(cols) {
			clear(panel)
		}
		s.fetch(panel, s.panel, b.Part(0, b.Rows, j, cols))
	}
	return data
}

// contiguous returns m in the kernels' form with unit column stride: m itself if
// it is so already, or else a copy in buffer.
func (s *kernelSet[T]) contiguous(buffer *[]T, m Mat[T]) Mat[T] {
	if m.ColStride == 1 && !isInt[T]() {
		return m
	}
	return s.copyOf(buffer, m)
}

func (s *kernelSet[T]) copyOf(buffer *[]T, m Mat[T]) Mat[T] {
	stride := s.padded(m.Cols)
	data := GrowAligned(buffer, m.Rows*stride)
	s.fetch(data, stride, m)
	return Mat[T]{data, m.Rows, m.Cols, stride, 1}
}

// fetch copies src, which is not empty, to rows that lie stride apart in dst. It
// encodes integers on the way.
func (s *kernelSet[T]) fetch(dst []T, stride int, src Mat[T]) {
	if src.ColStride != 1 {
		gather(dst, stride, src)
		if isInt[T]() {
			s.encode(&dst[0], &dst[0], src.Rows, src.Cols, stride, stride)
		}
	} else if isInt[T]() {
		s.encode(&dst[0], &src.Data[0], src.Rows, src.Cols, stride, src.RowStride)
	} else {
		s.copy(&dst[0], &src.Data[0], src.Rows, src.Cols, stride, src.RowStride)
	}
}

// asFloat32 takes four-byte values for floats.
func asFloat32[T Elem](x []T) []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(x))), len(x))
}
