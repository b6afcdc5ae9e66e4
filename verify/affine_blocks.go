package verify

import (
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A blockMatrix is a linear layer, prepared to multiply matrices that have a column for each unit.
type blockMatrix struct {
	dense                 []denseBlock // in the order of their outputs, since each overwrites some of the next with zeros
	diagonals             []diagonalBlock
	terms, termMagnitudes sparseTerms
}

type denseBlock struct {
	nn.Block
	weights, magnitudes, transpose *kernel.Packed[float32] // the first two have a row for each input
	supports                       []support
}

// A diagonalBlock scales each of consecutive inputs.
type diagonalBlock struct {
	nn.Block
	weights, magnitudes, zeros []float32
}

// The costs of blocks, in terms of a dense product.
const (
	blockCost         = 64
	sparseTermCost    = 32
	minDiagonalLength = 4
)

// newBlockMatrix takes a sparse layer.
func newBlockMatrix(l *nn.Layer, tracker *sourceTracker) *blockMatrix {
	m := &blockMatrix{}
	for start := 0; start < l.Outputs; {
		b := findDiagonal(l, start)
		if b.Outputs.Len() >= minDiagonalLength {
			weights := l.Weights[l.Start[start]:][:b.EntryCount]
			m.diagonals = append(m.diagonals, diagonalBlock{b, weights, computeMagnitudes(weights), make([]float32, len(weights))})
		} else if b = findDenseBlock(l, start); b.EntryCount > 0 && countPaddedTerms(b) <= sparseTermCost*b.EntryCount {
			m.dense = append(m.dense, newDenseBlock(l, b, tracker))
		} else {
			for i := b.Outputs.Start; i < b.Outputs.End; i++ {
				for j, w := range l.Entries(i) {
					m.terms = append(m.terms, sparseTerm{int32(i), int32(j), w})
					m.termMagnitudes = append(m.termMagnitudes, sparseTerm{int32(i), int32(j), abs(w)})
				}
			}
		}
		start = b.Outputs.End
	}
	return m
}

// findDiagonal returns the longest diagonal block of a sparse layer from output start on. It may be empty.
func findDiagonal(l *nn.Layer, start int) nn.Block {
	first, n := getRowBlock(l, start).Inputs.Start, 0
	for start+n < l.Outputs && getRowBlock(l, start+n).Inputs == newUnitRange(first+n) {
		n++
	}
	return nn.Block{Outputs: nn.Range{Start: start, End: start + n}, Inputs: nn.Range{Start: first, End: first + n}, EntryCount: n}
}

// findDenseBlock grows a block from output start, while that costs less than a new block for the next output.
// It ends before a diagonal, and after a whole vector of outputs if the next has far fewer inputs.
func findDenseBlock(l *nn.Layer, start int) nn.Block {
	b := getRowBlock(l, start)
	for i := start + 1; i < l.Outputs && findDiagonal(l, i).EntryCount < minDiagonalLength; i++ {
		row := getRowBlock(l, i)
		grown := nn.Block{Outputs: nn.Range{Start: start, End: i + 1}, Inputs: b.Inputs.Join(row.Inputs), EntryCount: b.EntryCount + row.EntryCount}
		if grown.Inputs != b.Inputs && countPaddedTerms(grown) > countPaddedTerms(b)+countPaddedTerms(row)+blockCost ||
			b.Outputs.Len() == padLength(b.Outputs.Len()) && 4*row.Inputs.Len() < b.Inputs.Len() && row.EntryCount > 0 {
			break
		}
		b = grown
	}
	return b
}

// getRowBlock returns the block of output i of a sparse layer.
func getRowBlock(l *nn.Layer, i int) nn.Block {
	indexes, _ := getRow(l, i)
	b := nn.Block{Outputs: newUnitRange(i), EntryCount: len(indexes)}
	if len(indexes) > 0 {
		b.Inputs = nn.Range{Start: int(indexes[0]), End: int(indexes[len(indexes)-1]) + 1}
	}
	return b
}

func countPaddedTerms(b nn.Block) int { return padLength(b.Outputs.Len()) * b.Inputs.Len() }

func newDenseBlock(l *nn.Layer, b nn.Block, tracker *sourceTracker) denseBlock {
	weights := kernel.View(b.Outputs.Len(), b.Inputs.Len(), l.CopyBlock(b))
	magnitudes := kernel.View(weights.Rows, weights.Cols, computeMagnitudes(weights.Data))
	return denseBlock{b, kernel.Pack(kernel.Sum, weights.T()), kernel.Pack(kernel.Sum, magnitudes.T()), kernel.Pack(kernel.Sum, weights), tracker.listSupports(b.Inputs)}
}

func computeMagnitudes(x []float32) []float32 {
	y := make([]float32, len(x))
	kernel.Abs(y, x)
	return y
}

// multiplyForms sets y to the product of the forms of in. See [affineForms] for sourceRows.
func (m *blockMatrix) multiplyForms(y *matrix, in *level, sourceRows []int) {
	clear(y.Data)
	for i := range m.dense {
		m.dense[i].multiplyForms(y, in, sourceRows)
	}
	for i := range m.diagonals {
		m.diagonals[i].multiply(y, &in.forms, m.diagonals[i].weights)
	}
	m.terms.multiply(y, &in.forms)
}

// multiplyForms skips the coefficients that are known to be 0, except where a larger product costs less than another.
func (b *denseBlock) multiplyForms(y *matrix, in *level, sourceRows []int) {
	const productCost = 24 // in inputs of one row
	pendingRows, pendingInputs := newUnitRange(0), b.Inputs
	for _, s := range b.supports {
		rows, inputs := nn.Range{Start: sourceRows[s.sources.Start], End: sourceRows[s.sources.End]}, s.units
		if rows.Len() == 0 {
			continue
		}
		if inputs = in.trimConstantUnits(inputs); inputs.Len() == 0 {
			continue
		}
		joinedRows, joinedInputs := pendingRows.Join(rows), pendingInputs.Join(inputs)
		if joinedRows.Len()*joinedInputs.Len() <= pendingRows.Len()*pendingInputs.Len()+rows.Len()*inputs.Len()+productCost {
			rows, inputs = joinedRows, joinedInputs
		} else {
			b.multiply(y, &in.forms, b.weights, pendingRows, pendingInputs)
		}
		pendingRows, pendingInputs = rows, inputs
	}
	b.multiply(y, &in.forms, b.weights, pendingRows, pendingInputs)
}

// trimConstantUnits removes from both ends of a range the units that are known to have no coefficients.
func (l *level) trimConstantUnits(units nn.Range) nn.Range {
	for l.isVarying != nil && units.Len() > 0 && !l.isVarying[units.Start] {
		units.Start++
	}
	for l.isVarying != nil && units.Len() > 0 && !l.isVarying[units.End-1] {
		units.End--
	}
	return units
}

func (b *denseBlock) multiply(y, x *matrix, weights *kernel.Packed[float32], rows, inputs nn.Range) {
	kernel.ProductPadded(new(sliceMatrix(y, rows, b.Outputs)), new(sliceMatrix(x, rows, inputs)), weights, inputs.Start-b.Inputs.Start, false)
}

func (b *diagonalBlock) multiply(y, x *matrix, weights []float32) {
	rows := nn.Range{End: y.Rows}
	inputs := sliceMatrix(x, rows, b.Inputs)
	kernel.BlendColumns(new(sliceMatrix(y, rows, b.Outputs)), &inputs, &inputs, weights, b.zeros)
}

// multiplyMagnitudes sets y to the product of x and the absolute weights.
func (m *blockMatrix) multiplyMagnitudes(y, x *matrix) {
	clear(y.Data)
	for i := range m.dense {
		b := &m.dense[i]
		b.multiply(y, x, b.magnitudes, nn.Range{End: y.Rows}, b.Inputs)
	}
	for i := range m.diagonals {
		m.diagonals[i].multiply(y, x, m.diagonals[i].magnitudes)
	}
	m.termMagnitudes.multiply(y, x)
}

// addTransposedProduct adds to dx the product of dy and the transposed weights.
func (m *blockMatrix) addTransposedProduct(dx, dy *matrix, scratch []float32) {
	rows := nn.Range{End: dy.Rows}
	for i := range m.dense {
		b := &m.dense[i]
		kernel.ProductPadded(new(sliceMatrix(dx, rows, b.Inputs)), new(sliceMatrix(dy, rows, b.Outputs)), b.transpose, 0, true)
	}
	for _, b := range m.diagonals {
		addScaledColumns(dx, dy, b.Inputs.Start, b.Outputs.Start, b.weights, scratch)
	}
	m.terms.addTransposedProduct(dx, dy)
}

// addScaledColumns adds the columns of dy from output on, each times its weight, to those of dx from input on.
func addScaledColumns(dx, dy *matrix, input, output int, weights, scratch []float32) {
	scratch = scratch[:len(weights)]
	for row := range dy.Rows {
		kernel.Mul(scratch, weights, getMatrixRow(dy, row)[output:])
		kernel.Axpy(getMatrixRow(dx, row)[input:][:len(weights)], scratch, 1)
	}
}

// sparseTerms is the entries of a matrix that has no structure.
type sparseTerms []sparseTerm

type sparseTerm struct {
	output, input int32
	weight        float32
}

// multiply adds to y the product of x, which may have fewer rows.
func (terms sparseTerms) multiply(y, x *matrix) {
	for row := 0; len(terms) > 0 && row < x.Rows; row++ {
		y, x := getMatrixRow(y, row), getMatrixRow(x, row)
		for _, t := range terms {
			y[t.output] += t.weight * x[t.input]
		}
	}
}

func (terms sparseTerms) addTransposedProduct(dx, dy *matrix) {
	for row := 0; len(terms) > 0 && row < dy.Rows; row++ {
		dx, dy := getMatrixRow(dx, row), getMatrixRow(dy, row)
		for _, t := range terms {
			dx[t.input] += t.weight * dy[t.output]
		}
	}
}
