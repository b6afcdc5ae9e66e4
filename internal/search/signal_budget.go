package search

import (
	"slices"

	"github.com/mmp/mmp/internal/preprocess"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// The compute budgets of a signal, in the units of [dataset.estimateStepCost].
const (
	signalNetworkBudget = 8e9  // for one network of a model
	signalTrialBudget   = 20e9 // for all trials together
	trialStepDivisor    = 3    // a trial has at most this fraction of the final run's steps
)

// computeSignalBudget returns the compute budget of one network of the model.
func (s *search) computeSignalBudget() float64 {
	return max(signalNetworkBudget, s.options.Time.Seconds()*1e9*float64(s.options.Threads)/8)
}

// limitSignalFolds keeps as many folds as it takes to rank the recipes, if the compute budget
// allows them, and limits the held-out rows of each.
func (s *search) limitSignalFolds(recipes []train.Recipe) {
	const sufficientRowCount, minHeldOutCount, maxHeldOutCount, maxHeldOutCellCount = 400, 1000, 5000, 1 << 22
	foldCost := 0.0
	for _, r := range recipes {
		foldCost += s.estimateCost(s.limitTrialJob(job{recipe: r}))
	}
	budget := signalTrialBudget * s.computeSignalBudget() / signalNetworkBudget
	s.folds = s.folds[:max(min(len(s.folds), (sufficientRowCount-1)/len(s.folds[0].heldOut)+1, int(budget/foldCost)), 1)]
	for i := range s.folds {
		s.folds[i].heldOut = sampleRows(s.folds[i].heldOut, min(max(maxHeldOutCellCount/s.dataset.width, minHeldOutCount), maxHeldOutCount))
	}
}

// countSignalWork returns the weights that operators apply to one window, and the values that they write.
func countSignalWork(operators []nn.Operator) (productCount, valueCount float64) {
	for _, op := range operators {
		outputs := op.OutputShape()
		switch valueCount += float64(outputs.Size()); op := op.(type) {
		case *nn.Convolution:
			productCount += float64(outputs.Width * len(op.Kernel.Weights))
			if op.Kernel.Kind != nn.Linear {
				productCount += 3 * float64(outputs.Width*len(op.Kernel.Weights)) // tracking the selections
			}
		case *nn.Layer:
			productCount += float64(len(op.Weights))
		}
	}
	return productCount, valueCount
}

// estimateSignalStepCost is [dataset.estimateStepCost] for a signal.
func (d *dataset) estimateSignalStepCost(r *train.Recipe) float64 {
	if filterCount := float64(r.Signal.Filters); filterCount > 0 {
		shape := d.getSignalShape()
		countingCost := filterCount * float64(preprocess.CountThresholdPositions(shape.Width)) * (4 + float64(shape.Channels)/20)
		return filterCount*preprocess.ThresholdCount*float64(r.Batch)*(0.6+float64(d.outputCount)/15) + countingCost*float64(d.limitCountedRows())/1000
	}
	body, _ := d.getSignalBody(r)
	encoderProducts, encoderValues := countSignalWork(d.getSignalEncoder(r.Signal.Inputs).operators)
	bodyProducts, bodyValues := countSignalWork(body.Operators)
	return 150_000 + float64(r.Batch)*(3*float64(d.width)+(encoderProducts+3*bodyProducts)/25+0.2*encoderValues+0.4*bodyValues)
}

// estimateSignalJobMemory is [dataset.estimateJobMemory] for a signal.
func (d *dataset) estimateSignalJobMemory(r *train.Recipe) jobMemory {
	const copiesPerWeight, copiesPerValue = 8, 3
	m := jobMemory{batchSize: r.Batch}
	if filterCount := int64(r.Signal.Filters); filterCount > 0 {
		shape, width := d.getSignalShape(), filterCount*preprocess.ThresholdCount
		m.weightCount = width * int64(d.outputCount+8+shape.Channels)
		m.batchBytes = floatBytes * (width*int64(2*d.limitCountedRows()+2*r.Batch) + filterCount*int64(64*shape.Width))
	} else {
		body, _ := d.getSignalBody(r)
		_, valueCount := countSignalWork(slices.Concat(d.getSignalEncoder(r.Signal.Inputs).operators, body.Operators))
		m.batchBytes = floatBytes * copiesPerValue * int64(r.Batch) * (int64(valueCount) + int64(d.width))
		for _, l := range body.Parameters() {
			m.weightCount += int64(len(l.Weights))
		}
	}
	m.networkBytes, m.weightBytes = floatBytes*m.weightCount, floatBytes*(copiesPerWeight*m.weightCount+2*int64(len(d.rows)))
	return m
}
