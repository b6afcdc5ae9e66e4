package report

import (
	"cmp"

	"github.com/mmp/mmp/internal/lazyregexp"
	"github.com/mmp/mmp/train"
)

// A trainingSection shows what the model recorded of its training.
type trainingSection struct {
	*train.Report
	Estimate *estimate // of all outputs together; nil if there is none
	Warnings []string  // translated
	Charts   []*chart
}

// routineNotePattern matches the notes of training that only repeat the task in the page's header.
// A note that goes on to advise another task reports an ambiguity, and does not match.
var routineNotePattern = lazyregexp.New(`^the (task is \w+: ".*" (is numeric|has \d+ classes)|positive class is ".*")$`)

func (p *page) addTraining() {
	record := p.Model.Training
	if record == nil {
		return
	}
	s := &trainingSection{Report: record}
	if p.Training = s; record.Estimate != nil {
		s.Estimate = p.newEstimate(record.Estimate)
	}
	for _, warning := range record.Warnings {
		if !routineNotePattern.MatchString(warning) {
			s.Warnings = append(s.Warnings, p.TranslateMessage(warning))
		}
	}
	if len(record.Curve) > 1 {
		s.Charts = append(s.Charts, p.plotLearningCurve())
	}
	if c := p.plotTrials(); c != nil {
		s.Charts = append(s.Charts, c)
	}
}

func (p *page) plotLearningCurve() *chart {
	var training, validation []point
	for _, c := range p.Training.Curve {
		training, validation = append(training, point{c.Epoch, c.Training}), append(validation, point{c.Epoch, c.HeldOut})
	}
	c := &chart{Title: "Learning curve", Note: "The first trial of the first recipe.", X: axis{Title: "Epoch", isTight: true}, Y: axis{Title: "Log loss"}}
	if p.Model.IsRegression() {
		c.Y.Title = "Loss (" + cmp.Or(p.Training.Plan.Loss, "squared") + ")"
	}
	c.addSeries("Validation", getSeriesStyle(0), lineShape, validation...)
	c.addSeries("Training, with input noise", getSeriesStyle(1), lineShape, training...)
	return c.fitAxes(0)
}

// plotTrials plots the validation metric of each trial against its size. It returns nil unless training had a budget.
func (p *page) plotTrials() *chart {
	record := p.Training.Report
	hasMetric := record.Plan.Metric != ""
	var points []point
	for _, t := range record.Trials {
		if t.Bytes > 0 && t.Value != nil {
			points = append(points, point{float64(t.Bytes), *t.Value})
		} else if t.Bytes > 0 && !hasMetric {
			points = append(points, point{float64(t.Bytes), t.Error})
		}
	}
	if len(points) == 0 {
		return nil
	}
	c := &chart{Title: "Search by model size", Note: "Each dot is a recipe that training tried.", X: axis{Title: "Model size (bytes)"}, Y: axis{Title: "Validation error rate", isPercent: true}}
	if e := p.Training.Estimate; e != nil && p.Model.IsRegression() {
		c.Y = axis{Title: "Validation " + e.Name}
	} else if hasMetric {
		c.Y = axis{Title: "Validation " + p.newMetric(record.Plan.Metric).Name, isPercent: (&train.Estimate{Metric: record.Plan.Metric}).IsPercentage()}
	} else if p.Model.IsRegression() {
		c.Y = axis{Title: "Validation error"}
	}
	if record.IsThresholdChanged {
		c.Note += " All were measured before the decision threshold was changed."
	}
	c.addSeries("", getSeriesStyle(0), dotShape, points...)
	return c.fitAxes()
}
