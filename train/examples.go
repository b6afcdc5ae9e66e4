package train

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// Examples are rows of inputs with their targets: one batch, or a whole [Dataset].
type Examples struct {
	Inputs nn.Batch

	// Targets has a column for each output of a regression, where NaN is a missing
	// target. For [CrossEntropy] it has one column, of class indexes.
	Targets nn.Batch

	// Weights multiplies each row's loss. Nil stands for ones.
	Weights []float32

	// Upper, if set, makes each row a box whose corners are in Inputs and Upper. The
	// loss is then the worst that interval bounds allow in it, which trains a
	// network for certificates. Boxes should grow from points as training goes on.
	// The network's body must have only layers and biases.
	Upper nn.Batch
}

// A Dataset gives random access to training rows.
type Dataset interface {
	Len() int

	// Target returns one value of the rows' Targets.
	Target(row, column int) float32

	// Load sets batch to the given rows. It may reuse the memory that it gave batch before.
	Load(batch *Examples, rows []int32)
}

// Len returns the number of rows.
func (e Examples) Len() int { return e.Inputs.Rows() }

// Target implements [Dataset].
func (e Examples) Target(row, column int) float32 { return e.Targets.At(row, column) }

// Load implements [Dataset].
func (e Examples) Load(batch *Examples, rows []int32) {
	gatherRows(&batch.Inputs, e.Inputs, rows)
	gatherRows(&batch.Targets, e.Targets, rows)
	if e.hasIntervals() {
		gatherRows(&batch.Upper, e.Upper, rows)
	}
	batch.Weights = kernel.Resize(batch.Weights, len(rows))
	for r, row := range rows {
		batch.Weights[r] = e.getWeight(int(row))
	}
}

func gatherRows(dst *nn.Batch, src nn.Batch, rows []int32) {
	values := kernel.Resize(dst.ColumnMajor(), len(rows)*src.Width())
	for r, row := range rows {
		for j := range src.Width() {
			values[j*len(rows)+r] = src.At(int(row), j)
		}
	}
	*dst = nn.FromColumns(src.Width(), values)
}

func (e Examples) hasIntervals() bool { return e.Upper.Width() > 0 }

func (e Examples) getWeight(row int) float32 {
	if e.Weights == nil {
		return 1
	}
	return e.Weights[row]
}

func (e Examples) validate(n *nn.Network, loss Loss) error {
	rows, targetWidth := e.Len(), e.Targets.Width()
	isClassifier := isCrossEntropy(loss)
	if _, isElementwise := loss.(LossFunc); isElementwise {
		targetWidth = n.Outputs()
	} else if isClassifier {
		targetWidth = 1
	}
	switch {
	case rows == 0:
		return errors.New("Examples.Inputs has no rows")
	case e.Inputs.Width() != n.Inputs():
		return fmt.Errorf("Examples.Inputs has %d columns, but the network takes %d", e.Inputs.Width(), n.Inputs())
	case e.Targets.Rows() != rows || e.Targets.Width() != targetWidth:
		return fmt.Errorf("Examples.Targets is %d×%d, expected %d×%d", e.Targets.Rows(), e.Targets.Width(), rows, targetWidth)
	case e.Weights != nil && len(e.Weights) != rows:
		return fmt.Errorf("Examples.Weights has %d values, expected %d", len(e.Weights), rows)
	case e.hasIntervals() && (e.Upper.Rows() != rows || e.Upper.Width() != n.Inputs()):
		return fmt.Errorf("Examples.Upper is %d×%d, expected %d×%d", e.Upper.Rows(), e.Upper.Width(), rows, n.Inputs())
	case isClassifier:
		classCount := max(n.Outputs(), 2)
		isInvalid := func(y float32) bool { return y < 0 || y >= float32(classCount) || float64(y) != math.Trunc(float64(y)) }
		if row := slices.IndexFunc(e.Targets.ColumnMajor(), isInvalid); row >= 0 {
			return fmt.Errorf("Examples.Targets must hold class indexes below %d, got %v in row %d", classCount, e.Target(row, 0), row)
		}
	}
	return nil
}

func (e Examples) validateBoxes() error {
	for index := 0; e.hasIntervals() && index < e.Len()*e.Inputs.Width(); index++ {
		if row, column := index%e.Len(), index/e.Len(); e.Upper.At(row, column) < e.Inputs.At(row, column) {
			return fmt.Errorf("Examples.Upper is below Examples.Inputs in row %d, column %d", row, column)
		}
	}
	return nil
}

func validateDataset(data Dataset, t *Trainer) error {
	if examples, ok := data.(Examples); ok {
		if err := examples.validate(t.Network, t.config.Loss); err != nil {
			return err
		}
		return examples.validateBoxes()
	}
	if data == nil || data.Len() == 0 {
		return errors.New("the Dataset has no rows")
	}
	return nil
}

// collectInputs returns, row by row, the inputs of the given rows of data or, if
// parameter is not negative, the values that that parameter reads for them.
func (t *Trainer) collectInputs(data Dataset, rows []int32, parameter int) (values []float32) {
	const batchSize = 128
	var batch Examples
	for chunk := range slices.Chunk(rows, batchSize) {
		data.Load(&batch, chunk)
		x := batch.Inputs
		if parameter >= 0 {
			t.Predict(x)
			x = t.Pass.Input(parameter)
		}
		if values == nil {
			values = make([]float32, 0, len(rows)*x.Width())
		}
		values = append(values, x.RowMajor()...)
	}
	return values
}
