package mmp

// A RankingCurve is the ROC and the precision-recall curve of one class against all others.
type RankingCurve struct {
	Class                 int // an index into Target.Classes
	AUC, AveragePrecision float64
	Prevalence            float64 // the weighted fraction of rows that have the class

	// Points is in order of falling threshold, and ends at a recall and a false positive rate of 1.
	Points []CurvePoint
}

// A CurvePoint has the rates of predicting a class for scores of at least one threshold.
type CurvePoint struct{ FalsePositiveRate, Recall, Precision float64 }

// ListCurves returns the curves of the rows so far: one for the positive of two classes or for
// anomalies, and otherwise one for each class. A class that has no rows, or all of them, has no curve,
// and none has above [MaxRankedScores]. A point is omitted if all its rates are within tolerance of
// an earlier one's; a tolerance of 0 gives a point for each distinct score.
func (e *Evaluator) ListCurves(tolerance float64) (curves []RankingCurve) {
	accumulator := &e.classes.ranking
	if e.model.Anomaly != nil {
		accumulator = &e.detection.ranking
	}
	for _, r := range accumulator.getRankings() {
		curve := RankingCurve{Class: r.Class(), AUC: r.ComputeAUC(nil), AveragePrecision: r.ComputeAveragePrecision(nil), Prevalence: r.ComputePrevalence()}
		for _, p := range r.ListCurvePoints(tolerance) {
			curve.Points = append(curve.Points, CurvePoint(p))
		}
		if curve.Points != nil {
			curves = append(curves, curve)
		}
	}
	return curves
}
