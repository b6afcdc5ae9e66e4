package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/internal/metrics"
)

// maxFaintCurveCount limits the curves without a legend, and so the size of the page.
const maxFaintCurveCount = 30

// plotCurves returns the ROC and the precision-recall chart. Of many classes they name those with
// the lowest average precision.
func (p *page) plotCurves(decisions *metrics.Decisions) []*chart {
	roc := &chart{Title: "ROC curve", X: axis{Title: "False positive rate", isPercent: true}, Y: axis{Title: "True positive rate", isPercent: true}}
	precisionRecall := &chart{Title: "Precision-recall curve", X: axis{Title: "Recall", isPercent: true}, Y: axis{Title: "Precision", isPercent: true}}
	curves, isBinary := slices.Clone(p.curves), p.Model.CountKnownClasses() == 2
	if !isBinary {
		roc.Note = "Each class against the rest. A dot is the operating point of predicting the class with the highest score."
		precisionRecall.Note = "Each class against the rest. The chance level of a class is its frequency."
	}
	if len(curves) > maxStyleCount {
		slices.SortStableFunc(curves, func(a, b mmp.RankingCurve) int { return cmp.Compare(a.AveragePrecision, b.AveragePrecision) })
		precisionRecall.Note = fmt.Sprintf("Each class against the rest. Both charts name the %d classes with the lowest average precision.", maxStyleCount)
		for _, curve := range curves[maxStyleCount:min(len(curves), maxStyleCount+maxFaintCurveCount)] {
			roc.addSeries("", "faint", lineShape, listROCPoints(curve)...)
			precisionRecall.addSeries("", "faint", lineShape, listPrecisionRecallPoints(curve)...)
		}
		curves = curves[:maxStyleCount]
	}
	var prevalence metrics.Mean
	for i, curve := range curves {
		style, name := getSeriesStyle(i), formatText(p.Model.Target.Classes[curve.Class])
		roc.addSeries(name+", AUC "+formatScore(curve.AUC), style, lineShape, listROCPoints(curve)...)
		precisionRecall.addSeries(name+", AP "+formatScore(curve.AveragePrecision), style, lineShape, listPrecisionRecallPoints(curve)...)
		prevalence.Add(curve.Prevalence, 1)

		operating, rocName, precisionRecallName := computeOperatingPoint(decisions, curve.Class), "", ""
		if isBinary {
			style = "marker"
			rocName = fmt.Sprintf("Operating point: FPR %s, TPR %s", formatPercent(operating.FalsePositiveRate), formatPercent(operating.Recall))
			precisionRecallName = fmt.Sprintf("Operating point: recall %s, precision %s", formatPercent(operating.Recall), formatPercent(operating.Precision))
		}
		roc.addSeries(rocName, style+" large", dotShape, point{operating.FalsePositiveRate, operating.Recall})
		if !math.IsNaN(operating.Precision) {
			precisionRecall.addSeries(precisionRecallName, style+" large", dotShape, point{operating.Recall, operating.Precision})
		}
	}
	chanceName := "Chance, "
	if !isBinary {
		chanceName = "Mean chance level, "
	}
	precisionRecall.addReference(chanceName+formatPercent(prevalence.Value()), point{0, prevalence.Value()}, point{1, prevalence.Value()})
	return []*chart{roc.fitDiagonal("Chance"), precisionRecall.fitAxes(0, 1)}
}

// computeOperatingPoint returns the rates of the model's own decisions for one class.
func computeOperatingPoint(decisions *metrics.Decisions, class int) mmp.CurvePoint {
	falsePositives, negatives := decisions.Predicted[class]-decisions.Correct[class], floats.Sum(decisions.Actual)-decisions.Actual[class]
	return mmp.CurvePoint{FalsePositiveRate: max(falsePositives/negatives, 0), Recall: decisions.ComputeRecall(class), Precision: decisions.ComputePrecision(class)}
}

func listROCPoints(curve mmp.RankingCurve) []point {
	points := []point{{0, 0}}
	for _, p := range curve.Points {
		points = append(points, point{p.FalsePositiveRate, p.Recall})
	}
	return removeCollinearPoints(points)
}

// listPrecisionRecallPoints returns steps, whose area is the average precision. Straight lines
// between the points would overstate it.
func listPrecisionRecallPoints(curve mmp.RankingCurve) (points []point) {
	recall := 0.0
	for _, p := range curve.Points {
		points, recall = append(points, point{recall, p.Precision}, point{p.Recall, p.Precision}), p.Recall
	}
	return removeCollinearPoints(slices.Compact(points))
}

// removeCollinearPoints removes, in place, the points that lie within a horizontal or a vertical line.
func removeCollinearPoints(points []point) []point {
	kept := points[:0]
	for _, c := range points {
		if n := len(kept); n >= 2 {
			a, b := kept[n-2], kept[n-1]
			if a.y == b.y && b.y == c.y || a.x == b.x && b.x == c.x && (a.y < b.y) == (b.y < c.y) {
				kept = kept[:n-1]
			}
		}
		kept = append(kept, c)
	}
	return kept
}
