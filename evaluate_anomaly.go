package mmp

import (
	"errors"
	"math"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/metrics"
)

// Detection contains the metrics of an anomaly model. Those that need labels are NaN without them.
type Detection struct {
	Alarms    int     `json:"alarms"`     // among all rows
	AlarmRate float64 `json:"alarm_rate"` // from 0 to 1

	NormalRows     int     `json:"normal_rows"`
	FalseAlarms    int     `json:"false_alarms"`
	FalseAlarmRate float64 `json:"false_alarm_rate"`

	AnomalousRows int     `json:"anomalous_rows"`
	Found         int     `json:"found"`
	Recall        float64 `json:"recall"`

	Precision        float64 `json:"precision"`
	AUC              float64 `json:"auc"`
	AveragePrecision float64 `json:"average_precision"`
}

type detectionAccumulator struct {
	alarmCount               int
	rowCounts, labeledAlarms [2]int // of normal rows and of anomalies

	alarmRate, precision metrics.Mean
	alarmRateByLabel     [2]metrics.Mean
	ranking              rankingAccumulator
}

// addAnomalyRows counts the predictions of an anomaly model. The table need not have labels.
func (e *Evaluator) addAnomalyRows(t *data.Table, predictions *Predictions, getWeight func(row int) rowWeight) error {
	labels, err := e.model.ReadTargets(t)
	if err != nil && !errors.Is(err, data.ErrNoColumn) {
		return err
	}
	a := &e.detection
	for row, prediction := range predictions.All() {
		weight, isAlarm := getWeight(row), prediction.Class == 1
		e.rowCount, e.totalWeight = e.rowCount+1, e.totalWeight+weight.value
		a.alarmRate.AddCondition(isAlarm, weight.value)
		if a.alarmCount += prediction.Class; labels == nil || math.IsNaN(labels[row]) {
			continue
		}
		label := int(labels[row])
		a.rowCounts[label]++
		a.labeledAlarms[label] += prediction.Class
		a.alarmRateByLabel[label].AddCondition(isAlarm, weight.value)
		if a.ranking.add(label, weight, prediction.Value); isAlarm {
			a.precision.AddCondition(label == 1, weight.value)
		}
	}
	return nil
}

func (a *detectionAccumulator) computeMetrics() *Detection {
	d := &Detection{
		Alarms: a.alarmCount, AlarmRate: a.alarmRate.Value(), Precision: a.precision.Value(),
		NormalRows: a.rowCounts[0], FalseAlarms: a.labeledAlarms[0], FalseAlarmRate: a.alarmRateByLabel[0].Value(),
		AnomalousRows: a.rowCounts[1], Found: a.labeledAlarms[1], Recall: a.alarmRateByLabel[1].Value(),
	}
	d.AUC, d.AveragePrecision = a.ranking.computeMetrics()
	return d
}
