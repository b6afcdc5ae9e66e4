package kernel

// Copy overwrites dst with src. Both have unit column stride.
func Copy(dst, src Mat[float32]) { getKernelSet[float32](Sum).copy.apply(dst, src) }

// JoinMatrices sets each entry of dst to the better of itself and that of src, under Min or Max. Both have unit column stride.
func JoinMatrices[T float32 | float64](op Op, dst, src Mat[T]) {
	getKernelSet[T](op).join.apply(dst, src)
}

func (f mapFunc[T]) apply(dst, src Mat[T]) {
	src.checkDst(dst.Rows, dst.Cols)
	dst.checkDst(src.Rows, src.Cols)
	if dst.Rows > 0 && dst.Cols > 0 {
		f(&dst.Data[0], &src.Data[0], dst.Rows, dst.Cols, dst.RowStride, src.RowStride)
	}
}

// Transpose overwrites dst, which has unit column stride, with srcᵀ.
func Transpose[T Elem](dst, src Mat[T]) {
	src.check(dst.Cols, dst.Rows)
	dst.checkDst(src.Cols, src.Rows)
	for i := 0; i < dst.Rows && dst.Cols > 0; i += blockDepth {
		gather(dst.Data[i*dst.RowStride:], dst.RowStride, src.T().Part(i, min(blockDepth, dst.Rows-i), 0, dst.Cols))
	}
}

// gather copies src, whatever its strides, to rows that lie stride apart in dst.
func gather[T Elem](dst []T, stride int, src Mat[T]) {
	done := 0
	transposeBand, bandRows, blockCols := getKernelSet[T](Max).transposeBand, cacheLine/sizeOf[T](), 16/sizeOf[T]()
	if transposeBand != nil && src.RowStride == 1 && src.Cols >= bandRows && src.Rows >= blockCols {
		done = src.Rows &^ (blockCols - 1)
		_ = dst[(done-1)*stride+src.Cols-1]
		for j := 0; j < src.Cols; j += bandRows {
			j := min(j, src.Cols-bandRows) // the last band overlaps the one before
			transposeBand(&dst[j], src.at(0, j), done, stride, src.ColStride)
		}
	}
	if done == src.Rows {
		return
	}
	// The rest goes in strips that fit the cache, with the longer side innermost.
	to, from := Mat[T]{dst[done*stride:], src.Rows - done, src.Cols, stride, 1}, src.Part(done, src.Rows-done, 0, src.Cols)
	if from.Rows > from.Cols {
		to, from = to.T(), from.T()
	}
	const strip = 128
	for j := 0; j < from.Cols; j += strip {
		for i := range from.Rows {
			out, in, outStep, inStep := to.at(i, j), from.at(i, j), to.ColStride, from.ColStride
			for n := range min(strip, from.Cols-j) {
				*step(out, n*outStep) = *step(in, n*inStep)
			}
		}
	}
}

// A transposeFunc writes to dst the transpose of a band of src. The band has as many rows as fill
// a cache line of dst, and its cols columns are a positive multiple of 16 bytes.
type transposeFunc[T Elem] func(dst, src *T, cols, dstRow, srcRow int)
