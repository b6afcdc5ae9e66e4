package kernel

// Scatter is the backward pass of the tropical product Y = W ⊗ X, where W is
// out×in and X is in×batch. With k = selections[i*batch+b] it adds dy[i][b] to
// dw[i][k] and to dx[k][b]. Either of dw and dx may be an empty Mat, and all
// three have unit column stride. The sums do not depend on threads.
func Scatter(dw, dx, dy Mat[float32], selections []int32, threads int) {
	dy.checkDst(dy.Rows, dy.Cols)
	s := scatter{dw: dw, dx: dx, dy: dy, selections: selections[:dy.Rows*dy.Cols], parts: 1}
	if len(s.selections) < 1<<13 {
		threads = 1
	} else if threads != 1 {
		s.parts = (CountThreads(threads) + 1) / 2
	}
	runParallel(&scatters, threads, 2*s.parts, s)
}

var scatters pool[scatter]

// scatter splits dw by rows and dx by columns, so that each sum has one owner.
type scatter struct {
	dw, dx, dy Mat[float32]
	selections []int32
	parts      int
}

func (s *scatter) Do(task int) {
	part, out, batch := task/2, s.dy.Rows, s.dy.Cols
	switch {
	case task%2 == 0 && len(s.dw.Data) > 0:
		for i, end := Partition(out, part, s.parts); i < end; i++ {
			dw, dy := s.dw.row(i), s.dy.row(i)
			for b, k := range s.selections[i*batch:][:len(dy)] {
				dw[k] += dy[b]
			}
		}
	case task%2 == 1 && len(s.dx.Data) > 0:
		lo, hi := Partition(batch, part, s.parts)
		dx, stride := s.dx.Data[lo:], s.dx.RowStride
		for i := range out {
			dy := s.dy.row(i)[lo:hi]
			for b, k := range s.selections[i*batch+lo:][:len(dy)] {
				dx[int(k)*stride+b] += dy[b]
			}
		}
	}
}
