package nn

import (
	"sync"

	"github.com/mmp/mmp/internal/kernel"
)

// signalTileRows is the number of rows that go through a signal network together. They fill the
// kernels' tiles, and keep a channel of a few thousand positions in the second-level cache.
const signalTileRows = 16

// A signalPredictor runs tiles of rows through a frozen [Pass], whose results for a row do not
// depend on the other rows.
type signalPredictor struct {
	inputs, outputs int
	workspaces      sync.Pool // of *signalWorkspace
}

type signalWorkspace struct {
	pass   *Pass
	inputs []float32
}

func newSignalPredictor(n *Network) *signalPredictor {
	p := &signalPredictor{inputs: n.Inputs(), outputs: n.Outputs()}
	n = n.Clone()
	p.workspaces.New = func() any {
		return &signalWorkspace{pass: (&Pass{Threads: 1, isForwardOnly: true}).compileRoot(n, true)}
	}
	return p
}

func (p *signalPredictor) predictRows(y, x []float32, rows int) {
	w := p.workspaces.Get().(*signalWorkspace)
	defer p.workspaces.Put(w)
	for first := 0; first < rows; first += signalTileRows {
		// A partial vector costs as much as a whole one for each row in it, so rows of zeros fill it.
		const vectorRows = 8
		rowCount := min(signalTileRows, rows-first)
		paddedCount := rowCount
		if rowCount > 1 {
			paddedCount = (rowCount + vectorRows - 1) / vectorRows * vectorRows
		}
		inputs := kernel.GrowAligned(&w.inputs, p.inputs*paddedCount)
		if paddedCount > rowCount {
			clear(inputs)
		}
		kernel.Transpose(viewColumns(inputs, p.inputs, rowCount), kernel.View(rowCount, p.inputs, x[first*p.inputs:]))
		outputs := w.pass.Forward(FromColumns(p.inputs, inputs)).values
		kernel.Transpose(kernel.View(rowCount, p.outputs, y[first*p.outputs:]), viewColumns(outputs, p.outputs, rowCount))
	}
}

// viewColumns returns the first cols columns of values, a matrix with the given number of rows.
func viewColumns(values []float32, rows, cols int) matrix {
	return matrix{Data: values, Rows: rows, Cols: cols, RowStride: len(values) / rows, ColStride: 1}
}
