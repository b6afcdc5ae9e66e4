package kernel

// A SparseInput is the input X of a linear layer, with a row for each feature, in which most
// values equal a baseline of their feature, as the background of images does. It stores
// S = X − baseline·1ᵀ and Sᵀ, and its products skip the zeros of those.
//
// No result depends on the threads, and no column of [SparseInput.Multiply] on the other columns.
type SparseInput struct {
	baseline           []float32
	matrix, transposed sparseMatrix

	// The operands of the current call.
	task      sparseTask
	dst, src  Mat[float32]
	partCount int
}

type sparseTask int

const (
	packTask sparseTask = iota
	multiplyTask
	multiplyTransposedTask
)

// IsSparseInputFaster reports whether a [SparseInput] speeds up the training of a layer with that
// many outputs. density is the fraction of the inputs that differ from their baselines.
func IsSparseInputFaster(density float64, outputs int) bool {
	const transposeCost, packedOutputs = 0.1, 16
	const denseCost = 0.85 // since ProductSparse skips the zeros of a gradient
	return estimateSparseCost(density, outputs)+transposeCost+packedOutputs/float64(outputs) < denseCost
}

// Set stores a copy of x, which has at least one row. baseline has a finite value for each row, and is not copied.
func (s *SparseInput) Set(x Mat[float32], baseline []float32, threads int) {
	x.check(len(baseline), x.Cols)
	s.matrix.resize(x.Rows, x.Cols)
	s.transposed.resize(x.Cols, x.Rows)
	s.baseline, s.task, s.src, s.partCount = baseline, packTask, x, countSparseParts(x.Rows, x.Cols*sparseTile, threads)
	Parallel(threads, s.partCount, s)
}

// Multiply sets y to w·X. The rows of both are contiguous.
func (s *SparseInput) Multiply(y, w Mat[float32], threads int) {
	w.checkDst(y.Rows, s.matrix.rows)
	y.checkDst(w.Rows, s.matrix.cols)
	s.runProduct(multiplyTask, y, w, threads)
}

// MultiplyTransposed sets dw to dy·Xᵀ. The rows of both are contiguous.
func (s *SparseInput) MultiplyTransposed(dw, dy Mat[float32], threads int) {
	dy.checkDst(dw.Rows, s.matrix.cols)
	dw.checkDst(dy.Rows, s.matrix.rows)
	s.runProduct(multiplyTransposedTask, dw, dy, threads)
}

// runProduct splits the layer's outputs among the threads, as Adam does.
func (s *SparseInput) runProduct(task sparseTask, dst, src Mat[float32], threads int) {
	s.task, s.dst, s.src, s.partCount = task, dst, src, countSparseParts(dst.Rows, dst.Cols*src.Cols, threads)
	if s.matrix.cols > 0 {
		Parallel(threads, s.partCount, s)
		return
	}
	for i := range dst.Rows {
		clear(dst.row(i))
	}
}

// Do implements [Job] for the other methods.
func (s *SparseInput) Do(part int) {
	if s.task == packTask {
		s.packRows(part)
		return
	}
	w := float32s.scratches.get()
	for strip, end := Partition(parts(s.dst.Rows, sparseTile), part, s.partCount); strip < end; strip++ {
		first := strip * sparseTile
		rows := min(sparseTile, s.dst.Rows-first)
		dst, src := s.dst.Part(first, rows, 0, s.dst.Cols), s.src.Part(first, rows, 0, s.src.Cols)
		if s.task == multiplyTask { // (Sᵀ·wᵀ)ᵀ + (w·baseline)·1ᵀ
			s.transposed.multiply(w, dst.T(), src.T())
			for i := range rows {
				Affine(dst.row(i), dst.row(i), 1, dot(src.row(i), s.baseline))
			}
		} else { // (S·dyᵀ)ᵀ + (dy·1)·baselineᵀ
			s.matrix.multiply(w, dst.T(), src.T())
			for i := range rows {
				axpy(dst.row(i), s.baseline, total(src.row(i)))
			}
		}
	}
	float32s.scratches.Put(w)
}

// packRows stores one part of the rows of X.
func (s *SparseInput) packRows(part int) {
	x := &s.src
	for block, end := Partition(parts(x.Rows, sparseTile), part, s.partCount); block < end; block++ {
		for i, j := block*sparseTile, 0; j < x.Cols; j += sparseTile {
			tile := s.matrix.setTile(i, j, x.Part(i, min(sparseTile, x.Rows-i), j, min(sparseTile, x.Cols-j)), s.baseline[i:])
			s.transposed.setTile(j, i, tile.T(), zeroBaselines[:])
		}
	}
}
