package report

import (
	"errors"
	"math"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
)

// curveTolerance is less than a pixel of the ROC and precision-recall charts.
const curveTolerance = 0.003

// addPerformance compares the predictions with the target columns, if the table has them.
func (p *page) addPerformance() error {
	if err := p.evaluateModel(); err != nil || p.Evaluation == nil {
		return err
	}
	for _, output := range p.Outputs {
		if p.Model.IsRegression() {
			p.addRegressionOutput(output)
		} else {
			p.addClassifierOutput(output)
		}
	}
	return nil
}

// evaluateModel sets the targets, the weights, the evaluations and the curves.
func (p *page) evaluateModel() (err error) {
	m := p.Model
	if p.Weight != "" {
		if err := p.readWeights(); err != nil {
			return err
		}
	}
	if m.Target.Names() == nil && m.Anomaly == nil {
		return nil
	}
	if p.targets, err = m.ReadTargets(p.table); err != nil && !errors.Is(err, data.ErrNoColumn) {
		return err
	} else if err != nil && m.Anomaly == nil {
		return nil
	}
	evaluator := p.newEvaluator(m)
	if err := evaluator.AddPredictions(p.table, p.predictions); err != nil {
		return err
	}
	if p.Evaluation, err = evaluator.Result(); err != nil {
		return err
	}
	p.curves = evaluator.ListCurves(curveTolerance)
	for output := 0; p.Evaluation.HasTotalsRow && output < len(p.Outputs); output++ {
		p.targets[len(p.targets)-1-output] = math.NaN()
	}
	if p.Weight == "" && p.Evaluation.Weight != "" {
		p.Weight = p.Evaluation.Weight
		if err := p.readWeights(); err != nil {
			return err
		}
	}
	if p.Budget.Chip == "" {
		return nil
	}
	evaluator = p.newEvaluator(p.integerModel)
	if err := evaluator.Add(p.table); err != nil {
		return err
	}
	p.integerEvaluation, err = evaluator.Result()
	return err
}

func (p *page) newEvaluator(m *mmp.Model) *mmp.Evaluator {
	evaluator := m.NewEvaluator()
	evaluator.Weight, evaluator.IsUnweighted = p.Weight, p.IsUnweighted
	return evaluator
}

// observations has a prediction, an outcome and a positive weight for each of some rows.
type observations struct{ predicted, actual, weights []float64 }

// collectObservations calls observe for each row of positive weight, and keeps the outcomes other than NaN.
func (p *page) collectObservations(observe func(row int) (predicted, actual float64)) observations {
	o := observations{make([]float64, 0, p.RowCount), make([]float64, 0, p.RowCount), make([]float64, 0, p.RowCount)}
	for row := range p.RowCount {
		if predicted, actual := observe(row); !math.IsNaN(actual) && p.getWeight(row) > 0 {
			o.predicted, o.actual, o.weights = append(o.predicted, predicted), append(o.actual, actual), append(o.weights, p.getWeight(row))
		}
	}
	return o
}
