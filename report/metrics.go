package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/metrics"
	"github.com/mmp/mmp/train"
)

// The keys of the metrics that package metrics does not name.
const (
	precisionKey  = "precision"
	recallKey     = "recall"
	alarmRateKey  = "alarm_rate"
	falseAlarmKey = "false_alarm_rate"
	coverageKey   = "coverage"
	r2Key         = "r2"
)

// A metric is one measure of a model, with the values to compare it with.
type metric struct {
	key                      string
	value, integer, baseline float64 // NaN if unknown

	Name         string
	BaselineName string    // "Baseline", "Chance" or "Target"
	Validation   *estimate // nil unless training estimated this metric
	format       func(float64) string
	isLoss       bool // lower is better, and it has no upper bound
}

// Value, Integer and Baseline return the formatted values.
func (m *metric) Value() string    { return m.format(m.value) }
func (m *metric) Integer() string  { return m.format(m.integer) }
func (m *metric) Baseline() string { return m.format(m.baseline) }

// HasBaseline reports whether the baseline is known.
func (m *metric) HasBaseline() bool { return !math.IsNaN(m.baseline) }

// newMetric returns a metric of the page's model that has no values yet.
func (p *page) newMetric(key string) *metric {
	nan := math.NaN()
	m := &metric{key: key, value: nan, integer: nan, baseline: nan, BaselineName: "Baseline", format: formatNumber}
	m.Name = (&train.Estimate{Metric: key}).FormatMetric()
	switch key {
	case metrics.Accuracy, metrics.BalancedAccuracy, precisionKey, recallKey:
		m.format = formatPercent
	case alarmRateKey, falseAlarmKey, coverageKey:
		m.format, m.BaselineName = formatPercent, "Target"
	case metrics.AUC, metrics.AveragePrecision, metrics.F1:
		if m.format = formatScore; p.Model.CountKnownClasses() > 2 {
			m.Name = "macro " + m.Name
		}
	case r2Key:
		m.format, m.Name = formatScore, "R²"
	default:
		m.isLoss = true
	}
	if key == precisionKey || key == recallKey {
		m.BaselineName = "Chance"
	}
	return m
}

// isImprovement reports whether the value is better than the baseline. It is true of a metric that has a target instead.
func (m *metric) isImprovement() bool {
	switch {
	case m.BaselineName == "Target" || !m.HasBaseline():
		return true
	case m.isLoss:
		return m.value < m.baseline
	}
	return m.value > m.baseline
}

// computeDegradation returns by how much the value is worse than training estimated, or 0 without an estimate.
func (m *metric) computeDegradation() float64 {
	switch {
	case m.Validation == nil:
		return 0
	case m.isLoss || m.key == falseAlarmKey:
		return m.value - m.Validation.value
	}
	return m.Validation.value - m.value
}

// A metricTable has the metrics of one output. The first headlineCount suit its task best.
type metricTable struct {
	Rows                      []*metric
	HasInteger, HasValidation bool
	headlineCount             int
}

// A keyedValue is the value of the metric with a key.
type keyedValue struct {
	key   string
	value float64
}

// listValues returns the metrics of one output that e has, some of which may be NaN.
func (p *page) listValues(e *mmp.Evaluation, output int) []keyedValue {
	if d := e.Detection; d != nil {
		return []keyedValue{
			{falseAlarmKey, d.FalseAlarmRate}, {recallKey, d.Recall}, {precisionKey, d.Precision},
			{metrics.AUC, d.AUC}, {metrics.AveragePrecision, d.AveragePrecision}, {alarmRateKey, d.AlarmRate},
		}
	}
	if p.Model.IsRegression() {
		o, nan := e.Outputs[output], new(math.NaN())
		return []keyedValue{
			{metrics.PinballLoss, *cmp.Or(o.PinballLoss, nan)}, {coverageKey, *cmp.Or(o.Coverage, nan)}, {metrics.PoissonDeviance, *cmp.Or(o.PoissonDeviance, nan)},
			{metrics.RMSE, o.RMSE}, {metrics.MAE, o.MAE}, {r2Key, o.R2},
		}
	}
	values := []keyedValue{{metrics.AUC, e.AUC}, {metrics.AveragePrecision, e.AveragePrecision}}
	if p.Model.CountKnownClasses() == 2 {
		values = append(values, keyedValue{recallKey, e.Classes[1].Recall}, keyedValue{precisionKey, e.Classes[1].Precision})
	}
	return append(values, []keyedValue{
		{metrics.F1, e.F1}, {metrics.Accuracy, e.Accuracy}, {metrics.BalancedAccuracy, e.BalancedAccuracy}, {metrics.LogLoss, e.LogLoss},
	}...)
}

// newMetricTable returns the defined metrics of an output, starting with the one that the model was
// trained for and then those of headlineKeys.
func (p *page) newMetricTable(output int, baselines map[string]float64, headlineKeys ...string) *metricTable {
	const maxHeadlineCount = 4
	table := &metricTable{HasInteger: p.integerEvaluation != nil}
	for i, v := range p.listValues(p.Evaluation, output) {
		if math.IsNaN(v.value) {
			continue
		}
		m := p.newMetric(v.key)
		if baseline, ok := baselines[v.key]; ok {
			m.baseline = baseline
		}
		if m.value = v.value; table.HasInteger {
			m.integer = p.listValues(p.integerEvaluation, output)[i].value
		}
		for _, e := range p.listEstimates(output) {
			if e.key == v.key {
				m.Validation, table.HasValidation = e, true
			}
		}
		table.Rows = append(table.Rows, m)
	}
	for _, key := range append([]string{p.getTrainedMetric()}, headlineKeys...) {
		if i := slices.IndexFunc(table.Rows, func(m *metric) bool { return m.key == key }); i >= table.headlineCount && table.headlineCount < maxHeadlineCount {
			m := table.Rows[i]
			table.Rows = slices.Insert(slices.Delete(table.Rows, i, i+1), table.headlineCount, m)
			table.headlineCount++
		}
	}
	return table
}

// getTrainedMetric returns the key of the metric that the options of training chose, or "".
func (p *page) getTrainedMetric() string {
	plan := cmp.Or(p.Model.Training, &train.Report{}).Plan
	if plan.Metric == "" && plan.Balance {
		return metrics.BalancedAccuracy
	}
	return plan.Metric
}
