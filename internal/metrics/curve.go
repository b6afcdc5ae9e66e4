package metrics

import "math"

// A CurvePoint has the rates of predicting the positive class for scores of at least one threshold.
type CurvePoint struct{ FalsePositiveRate, Recall, Precision float64 }

// Class returns the positive class.
func (r Ranking) Class() int { return int(r.class) }

// ComputePrevalence returns the weighted fraction of rows that are positive.
func (r Ranking) ComputePrevalence() float64 {
	return r.positiveWeight / (r.positiveWeight + r.negativeWeight)
}

// ListCurvePoints returns the points of the ROC and precision-recall curves, by falling threshold.
// It omits a point only if all its rates are within tolerance of the previous point in the result.
// The result is nil unless there are both positive and negative rows.
func (r Ranking) ListCurvePoints(tolerance float64) (points []CurvePoint) {
	if r.positiveWeight == 0 || r.negativeWeight == 0 {
		return nil
	}
	isNear := func(a, b CurvePoint) bool {
		return max(math.Abs(a.FalsePositiveRate-b.FalsePositiveRate), math.Abs(a.Recall-b.Recall), math.Abs(a.Precision-b.Precision)) < tolerance
	}
	for t := range r.listTies() {
		p := CurvePoint{t.falsePositive / r.negativeWeight, t.truePositive / r.positiveWeight, t.truePositive / (t.truePositive + t.falsePositive)}
		// The last point is replaced while its successor is near, so both ends of a long step remain.
		if n := len(points); n >= 2 && isNear(points[n-2], points[n-1]) && isNear(points[n-2], p) {
			points = points[:n-1]
		}
		points = append(points, p)
	}
	return points
}
