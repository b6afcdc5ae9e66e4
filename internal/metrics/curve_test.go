package metrics

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestCurvePointsEncloseAUCAndAveragePrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for trial := range 20 {
		rows := drawRows(random, 5000, 2)
		scores := rows.scoresByClass[0]
		for row := range scores[:len(scores)*(trial%3)/2] { // none, half or all of the ties are broken
			scores[row] += random.Float64()
		}
		r := NewRanking(scores, rows.Labels, 1)
		for _, tolerance := range []float64{0, 0.01} {
			var auc, averagePrecision float64
			var previous CurvePoint
			points := r.ListCurvePoints(tolerance)
			for _, p := range points {
				auc += (p.FalsePositiveRate - previous.FalsePositiveRate) * (p.Recall + previous.Recall) / 2
				averagePrecision, previous = averagePrecision+(p.Recall-previous.Recall)*p.Precision, p
			}
			if max(math.Abs(auc-r.ComputeAUC(nil)), math.Abs(averagePrecision-r.ComputeAveragePrecision(nil))) > tolerance/2+1e-9 {
				t.Errorf("trial %d, tolerance %v: areas %v and %v, expected %v and %v", trial, tolerance, auc, averagePrecision, r.ComputeAUC(nil), r.ComputeAveragePrecision(nil))
			}
			if tolerance > 0 && len(points) > 400 {
				t.Errorf("trial %d: %d points at a tolerance of %v", trial, len(points), tolerance)
			}
		}
	}
}
