package kernel

import "slices"

// A Linear is a matrix of weights on the columns and the chains of a [Plan].
type Linear struct {
	OutputCount int
	Columns     []WeightedColumn // in ascending order
	Chains      []WeightedChain

	// If Shifts is set, it has a value for each output, and the results are the maxima of the
	// shifted outputs in pairs: of 0 and 1, of 2 and 3, and so on.
	Shifts []float32
}

// A WeightedColumn is a column, and its weight in each output.
type WeightedColumn struct {
	Column  int
	Weights []float32
}

// AddLinear adds a column for each result of l. The order of its sums is fixed here.
func (p *Plan) AddLinear(l Linear) (first int) {
	size := getGroupSize()
	if l.Shifts == nil && len(l.Columns) == 0 && len(l.Chains) > 0 {
		return p.addTable(l.Chains, RoundUp(l.OutputCount, size))
	}
	// In cycles for a row: a window of one output or a term of one panel takes 1.
	const reductionCost = 6
	dotCost := l.OutputCount * (len(findWindows(l.Columns)) + reductionCost)
	if l.Shifts == nil && l.OutputCount < size && dotCost < len(l.Columns) {
		return p.addDots(l)
	}
	return p.addDense(l)
}

// A dotStep computes one output at a time, with the lanes along the columns.
type dotStep struct {
	output, outputCount int
	windows             []int32   // the first column of each group of columns; an even number of them
	weights             []float32 // for each output, a group for each window
}

// findWindows covers the columns with groups, from the last column down. A window ends at a column
// that it needs, so it never reads one that is not yet written.
func findWindows(columns []WeightedColumn) (windows [][]WeightedColumn) {
	for end := len(columns); end > 0; {
		start := end - 1
		for start > 0 && columns[start-1].Column < columns[start].Column && columns[end-1].Column-columns[start-1].Column < getGroupSize() {
			start--
		}
		windows, end = append(windows, columns[start:end]), start
	}
	return windows
}

func (p *Plan) addDots(l Linear) (first int) {
	size := getGroupSize()
	if len(l.Chains) > 0 {
		table := p.addTable(l.Chains, size)
		l.Columns = slices.Clip(l.Columns)
		for output := range l.OutputCount {
			weights := make([]float32, l.OutputCount)
			weights[output] = 1
			l.Columns = append(l.Columns, WeightedColumn{table + output, weights})
		}
	}
	windows := findWindows(l.Columns)
	s := &dotStep{output: p.columnCount, outputCount: l.OutputCount, windows: make([]int32, RoundUp(len(windows), 2))}
	s.weights = GrowAligned(new([]float32), l.OutputCount*len(s.windows)*size)
	for i, window := range windows {
		start := max(int(p.checkColumn(window[len(window)-1].Column))-size+1, 0)
		s.windows[i] = int32(start)
		for _, c := range window {
			for output, w := range c.Weights {
				s.weights[(output*len(s.windows)+i)*size+c.Column-start] = w
			}
		}
	}
	return p.AddStep(s, l.OutputCount)
}

func (s *dotStep) Run(f *Frame) {
	dotWindows(f.values, s.windows, s.weights, s.output, s.outputCount, f.rowCount, f.stride)
}

func dotWindowsGo(x []float32, windows []int32, weights []float32, output, outputCount, rows, stride int) {
	size := getGroupSize()
	for row := range rows {
		values, weights := x[row*stride:], weights
		for i := range outputCount {
			var even, odd float32
			for _, start := range windows {
				window := values[start:][:size]
				for j := 0; j < size; j += 2 {
					even, odd = even+window[j]*weights[j], odd+window[j+1]*weights[j+1]
				}
				weights = weights[size:]
			}
			values[output+i] = even + odd
		}
	}
}
