package search

import (
	"math"

	"github.com/mmp/mmp/train"
)

// A curveRecorder records a job's losses at even steps of its schedule.
type curveRecorder struct {
	trainer   *recipeTrainer
	job       *job
	validator *validator // nil if the job records no curve
	loss      runningMean
}

type runningMean struct {
	Sum   float64
	Count int
}

const (
	curvePoints = 20
	curveRows   = 1024 // held-out rows that each point is measured on, at most

	signalCurveRows = 96
)

func newCurveRecorder(t *recipeTrainer, j *job, loss runningMean) *curveRecorder {
	c := &curveRecorder{trainer: t, job: j, loss: loss}
	if j.recordsCurve {
		rowCount := curveRows
		if t.dataset.isSignal() {
			rowCount = signalCurveRows
		}
		c.validator = newValidator(t.dataset, sampleRows(j.fold.heldOut, rowCount))
	}
	return c
}

// addLoss accumulates the loss of the last step.
func (c *curveRecorder) addLoss(loss float32) {
	c.loss.Sum, c.loss.Count = c.loss.Sum+float64(loss), c.loss.Count+1
	if c.trainer.Progress*curvePoints >= float64(len(c.job.Curve)+1) {
		c.addPoint()
	}
}

// addPoint adds a point for the steps since the last one.
func (c *curveRecorder) addPoint() {
	if c.validator == nil || c.loss.Count == 0 {
		return
	}
	t := c.trainer
	d := c.validator.dataset
	heldOut, _ := c.validator.computeLoss(t.computeScores(c.validator.rows), float64(t.getOutputScale())/float64(t.LogitScale()))
	unit := 1.0
	if len(d.scales) == 1 {
		unit = math.Pow(d.scales[0].unit, d.loss.degree)
	}
	c.job.Curve = append(c.job.Curve, train.Point{
		Epoch:    float64(t.Steps*t.recipe.Batch) / float64(len(t.rows)),
		Training: c.loss.Sum / float64(c.loss.Count) * unit,
		HeldOut:  min(heldOut, math.MaxFloat32) * unit,
	})
	c.loss = runningMean{}
}
