package nn

import (
	"iter"

	"github.com/mmp/mmp/internal/kernel"
)

// Calibrate sets each operator's [Calibration] from the given rows.
func (n *Network) Calibrate(rows iter.Seq[[]float32]) {
	for _, op := range n.All() {
		*GetCalibration(op) = Calibration{}
		if e, ok := op.(*Ensemble); ok {
			e.InputMagnitude = 0
		}
	}
	if !n.IsConvolutional() {
		for x := range rows {
			n.calibrateRow(x)
		}
		return
	}
	pass := (&Pass{Threads: 1, isForwardOnly: true, isCalibrating: true}).compileRoot(n, true)
	for x := range collectBatches(rows, n.Operators[0], signalTileRows) {
		pass.Forward(x)
	}
}

func (n *Network) calibrateRow(x []float32) []float32 {
	for _, op := range n.Operators {
		if e, ok := op.(*Ensemble); ok {
			e.InputMagnitude, x = max(e.InputMagnitude, kernel.MaxAbs(x)), e.average(x, (*Network).calibrateRow)
		} else {
			x = op.Apply(x)
		}
		c := GetCalibration(op)
		c.MaxMagnitude = max(c.MaxMagnitude, kernel.MaxAbs(x))
	}
	return x
}

// A calibrationNode passes its inputs on, and raises a maximum to their largest magnitude.
type calibrationNode struct{ maxMagnitude *float32 }

func (c calibrationNode) record(x []float32) {
	*c.maxMagnitude = max(*c.maxMagnitude, kernel.MaxAbs(x))
}

func (c calibrationNode) forward(_ *Pass, x matrix) matrix {
	c.record(x.Data)
	return x
}

func (calibrationNode) backward(_ *Pass, dx, dy matrix) { copy(dx.Data, dy.Data) }
