package pack

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/ir"
)

// maxGapArea is the largest number of zero weights that cost less than a new block's descriptor.
const maxGapArea = 8

// NewMatrix returns the smallest cover of a stage's terms, with its codes set.
func NewMatrix(stage *ir.Linear) *Matrix {
	matrix := chooseMatrix(stage).Matrix
	matrix.EncodeWeights()
	return matrix
}

// chooseMatrix covers the terms with blocks, in the smallest of three ways: one band of all rows,
// for a dense layer; bands of similar rows, for a block-diagonal layer or an ensemble; or a band for
// each row, for a sparse layer.
func chooseMatrix(stage *ir.Linear) *Stage {
	termCount := stage.CountTerms()
	best, area := coverBands(stage, []int{len(stage.Rows)}, termCount)
	tryBands := func(heights []int) {
		if other, _ := coverBands(stage, heights, termCount); other.Layout.Bits < best.Layout.Bits {
			best = other
		}
	}
	if 3*termCount < 2*area || best.Matrix.Code.Bits > 4 {
		tryBands(groupSimilarRows(stage))
	}
	if best.Layout.Bits > 6*termCount {
		tryBands(slices.Repeat([]int{1}, len(stage.Rows)))
	}
	return best
}

// chooseKernelMatrix is chooseMatrix for a stage that reads tapCount taps of each channel. It also
// tries a block for each run of rows that read the same range of channels. All have one shift and
// cover whole channels, so that the blocks of a grouped kernel share one descriptor.
func chooseKernelMatrix(stage *ir.Linear, tapCount int) *Stage {
	best, matrix := chooseMatrix(stage), &Matrix{rows: stage.Rows}
	shifts, area := emptyRange, 0
	for i, row := range stage.Rows {
		if len(row) == 0 {
			return best
		}
		for _, t := range row {
			shifts = shifts.union(shiftRange{t.Shift, t.Shift})
		}
		first, end := int(row[0].Input)/tapCount*tapCount, (int(row[len(row)-1].Input)/tapCount+1)*tapCount
		if last := len(matrix.Blocks) - 1; last < 0 || matrix.Blocks[last].FirstInput != first || matrix.Blocks[last].Inputs != end-first {
			matrix.Blocks = append(matrix.Blocks, Block{FirstInput: first, Inputs: end - first, FirstOutput: i})
		}
		matrix.Blocks[len(matrix.Blocks)-1].Outputs++
		area += end - first
	}
	for i := range matrix.Blocks {
		matrix.Blocks[i].Shift = int(shifts.maximum)
	}
	matrix.Code = chooseCode(shifts.countLevels(), stage.CountTerms() < area)
	if regular := chooseLayout(Stage{Stage: stage, Matrix: matrix}); regular.Layout.Bits <= best.Layout.Bits {
		return regular
	}
	return best
}

// coverBands splits the rows into bands of the given heights, and each band into blocks wherever it
// has a wide gap. It also returns the total area of the blocks.
func coverBands(stage *ir.Linear, heights []int, termCount int) (packed *Stage, area int) {
	matrix := &Matrix{rows: stage.Rows}
	columns := slices.Repeat([]shiftRange{emptyRange}, stage.Inputs)
	var usedInputs []int
	firstOutput, levels := 0, 1
	for _, height := range heights {
		usedInputs = usedInputs[:0]
		for _, row := range stage.Rows[firstOutput:][:height] {
			for _, t := range row {
				if columns[t.Input] == emptyRange {
					usedInputs = append(usedInputs, int(t.Input))
				}
				columns[t.Input] = columns[t.Input].union(shiftRange{t.Shift, t.Shift})
			}
		}
		slices.Sort(usedInputs)
		for rest := usedInputs; len(rest) > 0; {
			n, shifts := 0, emptyRange
			for ; n == 0 || n < len(rest) && (rest[n]-rest[n-1]-1)*height <= maxGapArea; n++ {
				shifts, columns[rest[n]] = shifts.union(columns[rest[n]]), emptyRange
			}
			b := Block{FirstInput: rest[0], Inputs: rest[n-1] + 1 - rest[0], FirstOutput: firstOutput, Outputs: height, Shift: int(shifts.maximum)}
			matrix.Blocks, area = append(matrix.Blocks, b), area+b.getArea()
			rest, levels = rest[n:], max(levels, shifts.countLevels())
		}
		firstOutput += height
	}
	matrix.Code = chooseCode(levels, termCount < area)
	return chooseLayout(Stage{Stage: stage, Matrix: matrix}), area
}

// groupSimilarRows returns the heights of bands whose rows read mostly the same inputs, and can
// share a code that is no longer than some single row needs.
func groupSimilarRows(stage *ir.Linear) (heights []int) {
	rowShifts := slices.Repeat([]shiftRange{emptyRange}, len(stage.Rows))
	levels := 1
	for i, row := range stage.Rows {
		for _, t := range row {
			rowShifts[i] = rowShifts[i].union(shiftRange{t.Shift, t.Shift})
		}
		levels = max(levels, rowShifts[i].countLevels())
	}
	levels = chooseCode(levels, true).Levels()

	lastBand := make([]int, stage.Inputs) // that reads each input, counted from 1
	bandInputCount, bandShifts := 0, emptyRange
	for i, row := range stage.Rows {
		sharedCount := 0
		for _, t := range row {
			if lastBand[t.Input] == len(heights) {
				sharedCount++
			}
		}
		bandShifts = bandShifts.union(rowShifts[i])
		if i == 0 || 2*sharedCount < len(row) || 4*len(row) < bandInputCount || bandShifts.countLevels() > levels {
			heights, bandInputCount, sharedCount, bandShifts = append(heights, 0), 0, 0, rowShifts[i]
		}
		heights[len(heights)-1]++
		bandInputCount += len(row) - sharedCount
		for _, t := range row {
			lastBand[t.Input] = len(heights)
		}
	}
	return heights
}

// A shiftRange is the range of the shifts of some terms.
type shiftRange struct{ minimum, maximum int16 }

var emptyRange = shiftRange{math.MaxInt16, math.MinInt16}

func (r shiftRange) union(other shiftRange) shiftRange {
	return shiftRange{min(r.minimum, other.minimum), max(r.maximum, other.maximum)}
}

func (r shiftRange) countLevels() int { return int(r.maximum) - int(r.minimum) + 1 }
