package search

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// newClassValidator returns a validator of all rows of a dataset with two classes.
func newClassValidator(metric string, classes ...float32) *validator {
	d := &dataset{Set: &Set{Classes: 2}, outputCount: 1, metric: metric, targets: [][]float32{classes}}
	d.getSmoothingRates = func() []float32 { return nil }
	for row := range classes {
		d.rows = append(d.rows, int32(row))
	}
	return newValidator(d, d.rows)
}

func TestMetricChoosesAmongScores(t *testing.T) {
	// The first ranks every row correctly, but far from 0. The second is confident, with one error.
	ranked, confident := []float32{1, 2, 3, 4, 5, 6, 7, 8}, []float32{-4, -4, -4, -3, -3.5, 4, 4, 4}
	for metric, prefersRanked := range map[string]bool{"": false, "accuracy": false, "auc": true, "average_precision": true, "f1": true} {
		v := newClassValidator(metric, 0, 0, 0, 0, 1, 1, 1, 1)
		rankedLoss, confidentLoss := v.computeSelectionLoss(ranked), v.computeSelectionLoss(confident)
		if (rankedLoss < confidentLoss) != prefersRanked || rankedLoss <= 0 {
			t.Errorf("metric %q: losses %v and %v", metric, rankedLoss, confidentLoss)
		}
	}
}

func TestTunedThresholdDoesNotFlatterF1(t *testing.T) {
	const sampleCount, rowCount = 100, 100
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(rowCount int) (*validator, []float32) {
		classes, scores := make([]float32, rowCount), make([]float32, rowCount)
		for row := range classes {
			if row%8 == 0 {
				classes[row] = 1
			}
			scores[row] = classes[row] + float32(random.NormFloat64())
		}
		return newClassValidator("f1", classes...), scores
	}
	measure := func(v *validator, scores []float32, c calibration) float64 {
		f1, _ := v.measureClasses("f1", v.predictClasses(scores, c))
		return f1 / sampleCount
	}
	var estimated, tuned, actual float64
	test, testScores := draw(2000)
	for range sampleCount {
		v, scores := draw(rowCount)
		c := v.calibrate(scores, true)
		estimated += v.computeEstimate(scores, c, "").Value / sampleCount
		tuned, actual = tuned+measure(v, scores, c), actual+measure(test, testScores, c)
	}
	if tuned < actual+0.06 || estimated > actual+0.03 || estimated < actual-0.05 {
		t.Errorf("F1 is %.3f on new rows and %.3f on those that tuned the threshold; the estimate is %.3f", actual, tuned, estimated)
	}
}

func TestRareClassAUCNeedsSeveralRows(t *testing.T) {
	for rareCount, expectedAUC := range map[int]float64{1: 0, train.MinAUCRows: 1} {
		classes := make([]float32, 100)
		for row := range rareCount {
			classes[row] = 1
		}
		rare := newClassValidator("", classes...).computeEstimate(classes, calibration{temperature: 1}, "").RareClass
		if rare.Rows != rareCount || rare.AUC != expectedAUC {
			t.Errorf("got %+v, expected an AUC of %v", rare, expectedAUC)
		}
	}
}

func TestRareClassRankingEqualsTheEstimateOfThatMetric(t *testing.T) {
	random, classes, scores := rand.New(rand.NewPCG(1, 1)), make([]float32, 400), make([]float32, 400)
	for row := range scores {
		if row%20 == 0 {
			classes[row] = 1
		}
		scores[row] = classes[row] + float32(random.NormFloat64())
	}
	auc := newClassValidator("auc", classes...).computeEstimate(scores, calibration{temperature: 1}, "")
	precision := newClassValidator("average_precision", classes...).computeEstimate(scores, calibration{temperature: 1}, "")
	rare := auc.RareClass
	actual := []float64{rare.AUC, rare.AUCStandardError, rare.AveragePrecision, rare.AveragePrecisionStandardError}
	if expected := []float64{auc.Value, auc.StandardError, precision.Value, precision.StandardError}; !floats.EqualApprox(actual, expected, 1e-9) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestAlignScoresUndoesEachFoldsScaleAndShift(t *testing.T) {
	d, folds := &dataset{outputCount: 1}, []fold{{heldOut: make([]int32, 2)}, {heldOut: make([]int32, 3)}}
	reference := []float32{-1, 1, 0, 2, 4}
	for r, score := range d.alignScores([]float32{8, 12, -1, 0, 1}, reference, folds) {
		if score != reference[r] {
			t.Errorf("row %d: %v, expected %v", r, score, reference[r])
		}
	}
}

func TestInterruptedOutOfFoldReturnsTheCause(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	measureCost := func(*nn.Network, int, chip.Budget) (Cost, error) { return Cost{}, nil }
	plan := &train.Plan{Recipes: []train.Recipe{newSmallRecipe(0.03)}}
	result, err := Run(ctx, newRandomSet(t, 20_000, 2, 0, getFirstValue), nil, Options{Plan: plan, MeasureCost: measureCost})
	assertNoError(t, err)
	cancel()
	if _, err := result.PredictOutOfFold(); !errors.Is(err, context.Canceled) || result.Report.Interrupted {
		t.Errorf("error %v, and Report.Interrupted is %v", err, result.Report.Interrupted)
	}
}
