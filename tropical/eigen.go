package tropical

import "slices"

// Eigen returns an eigenvalue λ of a square matrix and an eigenvector v, so
// that a ⊗ v = λ ⊗ v up to rounding.
//
// Read as a graph with an edge from i to j for each finite a[i][j], λ is the
// best mean weight of a cycle, or the semiring's zero if there is no cycle. It
// is the only eigenvalue if every node reaches every other, and otherwise the
// best. Eigen uses Karp's algorithm, in O(n³) time.
func (s Semiring) Eigen[T Float](a *Matrix[T]) (value T, vector []T, err error) {
	if err := s.checkSquare(a); err != nil {
		return 0, nil, err
	}
	// The work is in max-plus and float64, whatever was asked for.
	n, sign := a.Rows, 1.0
	if s == Min {
		sign = -1
	}
	graph := NewMatrix[float64](n, n, nil)
	for at, w := range a.Data {
		graph.Data[at] = sign * float64(w)
	}
	reversed := transpose(graph) // a row times a matrix reads that matrix only once
	mean, node, err := bestCycle(graph, reversed)
	if err != nil {
		return 0, nil, err
	}

	// With λ taken off every edge, the best paths to a node on that cycle are
	// an eigenvector.
	paths := slices.Repeat([]float64{Max.Zero[float64]()}, n)
	if n > 0 {
		paths[node] = 0
	}
	for k := 1; k < n && isFinite(mean); k++ {
		longer, err := Max.times(NewMatrix(1, n, paths), reversed)
		if err != nil {
			return 0, nil, err
		}
		for i, w := range longer.Data {
			paths[i] = max(paths[i], w-mean)
		}
	}
	for _, w := range paths {
		vector = append(vector, T(sign*w+0))
	}
	return T(sign*mean + 0), vector, nil
}

// bestCycle returns the greatest mean weight of a cycle, and a node on it. With
// no cycle it returns −∞ and a node that no edge enters. reversed is the transpose of graph.
func bestCycle(graph, reversed *Matrix[float64]) (mean float64, node int, err error) {
	// walks[k][i] is the greatest weight of k edges that start at i.
	n := graph.Rows
	walks := [][]float64{make([]float64, n)}
	for k := range n {
		longer, err := Max.times(NewMatrix(1, n, walks[k]), reversed)
		if err != nil || !Max.contains(slices.Max(longer.Data)) {
			return 0, 0, errPathOverflow
		}
		walks = append(walks, longer.Data)
	}

	mean = Max.Zero[float64]()
	for i, full := range walks[n] {
		minimum := Min.Zero[float64]()
		for k := range n {
			minimum = min(minimum, (full-walks[k][i])/float64(n-k))
		}
		if isFinite(full) && minimum > mean {
			mean, node = minimum, i
		}
	}
	if !isFinite(mean) {
		// No edge enters the start of a longest walk.
		for _, walk := range walks {
			if i := slices.IndexFunc(walk, isFinite); i >= 0 {
				node = i
			}
		}
		return mean, node, nil
	}

	// The best walk of n edges from that node repeats one, and any cycle on it
	// is a best cycle.
	visited := make([]bool, n)
	for k := n - 1; !visited[node]; k-- {
		visited[node] = true
		row, next := graph.Row(node), 0
		for j, w := range row {
			if w+walks[k][j] > row[next]+walks[k][next] {
				next = j
			}
		}
		node = next
	}
	return mean, node, nil
}
