package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// maxTrialRowCount limits the table of a search by size.
const maxTrialRowCount = 5

// addSizeTradeoff adds the best trials of a search by size or for a chip that no smaller trial matches.
func addSizeTradeoff(p *page, m *mmp.Model) {
	front := listParetoFront(m.Training)
	if front == nil || len(m.Training.Trials) < 2 {
		return
	}
	p.row()
	p.linef("best trials by size; --json lists all %d, with their recipes", len(m.Training.Trials))
	hasChip, heading := m.Budget.Chip != "", "held-out "+formatTrialMetric(m)
	if hasChip {
		p.row("flash", "RAM", "cycles", heading)
	} else {
		p.row("bytes", heading)
	}
	for _, t := range front[max(len(front)-maxTrialRowCount, 0):] {
		if hasChip {
			p.row(t.Cost.Flash, t.Cost.RAM, t.Cost.Cycles, formatTrialValue(m, t))
		} else {
			p.row(t.Bytes, formatTrialValue(m, t))
		}
	}
}

// listParetoFront returns, by ascending size, the trials that are better than every smaller one.
// The size is the flash on a chip, and otherwise the bytes. A trial without a size is excluded.
func listParetoFront(report *train.Report) (front []train.Trial) {
	getSize := func(t train.Trial) int { return cmp.Or(t.Cost.Flash, t.Bytes) }
	getLoss := func(t train.Trial) float64 {
		switch metric := report.Plan.Metric; {
		case t.Value == nil:
			return t.Error
		case metric != metrics.LogLoss && slices.Contains(metrics.ClassMetrics, metric):
			return -*t.Value
		}
		return *t.Value
	}
	trials := slices.Clone(report.Trials)
	slices.SortStableFunc(trials, func(a, b train.Trial) int {
		return cmp.Or(cmp.Compare(getSize(a), getSize(b)), cmp.Compare(getLoss(a), getLoss(b)))
	})
	for _, t := range trials {
		if getSize(t) > 0 && (front == nil || getLoss(t) < getLoss(front[len(front)-1])) {
			front = append(front, t)
		}
	}
	return front
}

// formatTrialMetric returns the name of the metric that formatTrialValue formats.
func formatTrialMetric(m *mmp.Model) string {
	if e := m.Training.Estimate; e != nil && (m.Training.Plan.Metric != "" || m.IsRegression()) {
		return e.FormatMetric()
	}
	switch {
	case m.IsRegression():
		return "error"
	case m.Training.Plan.Balance:
		return "balanced accuracy"
	}
	return "accuracy"
}

func formatTrialValue(m *mmp.Model, t train.Trial) string {
	switch e := m.Training.Estimate; {
	case e != nil && m.Training.Plan.Metric != "":
		return formatValue(m, e, *cmp.Or(t.Value, new(math.NaN())))
	case m.IsRegression():
		return fmt.Sprintf("%.5g", t.Error)
	}
	return fmt.Sprintf("%.2f%%", 100*(1-t.Error))
}
