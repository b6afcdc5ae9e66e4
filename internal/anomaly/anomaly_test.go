package anomaly

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

func TestThresholdAllowsOneAlarmFewerThanTheRate(t *testing.T) {
	for _, c := range []struct{ rowCount, expectedAlarmCount int }{{1, 0}, {98, 0}, {99, 0}, {198, 0}, {199, 1}, {999, 9}} {
		scores := make([]float32, c.rowCount)
		for i := range scores {
			scores[i] = float32(-i)
		}
		if actual, expected := chooseThreshold(scores, 0.01, 4), 0.5-float32(c.expectedAlarmCount); actual != expected && (c.expectedAlarmCount > 0 || actual != 4) {
			t.Errorf("%d rows: the threshold is %v, expected %d scores above it", c.rowCount, actual, c.expectedAlarmCount)
		}
	}
}

func TestEstimateShowsAPartThatDiffers(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 1)), make([]heldOutScore, 1000)
	for i := range rows {
		part := int32(i % 5)
		rows[i] = heldOutScore{random.Float32() + float32(part/4), part, part}
	}
	if e := estimateRate(rows, 0.01, 1); e.Value != 0.2 || e.StandardError < 0.15 {
		t.Errorf("the estimate is %v ± %v, expected all of one part in five", e.Value, e.StandardError)
	}
}

func TestClusterFindsSeparateGroupsAndSkipsDuplicates(t *testing.T) {
	points := [][]float32{{0, 0}, {0, 2}, {90, 0}, {90, 0}, {0, 70}}
	if centers, _ := cluster(points, 3, 1); !slices.EqualFunc(removeDuplicates(centers), [][]float32{{0, 1}, {0, 70}, {90, 0}}, slices.Equal) {
		t.Errorf("the centers are %v", centers)
	}
	if centers, _ := cluster(points, 10, 1); len(centers) != 4 {
		t.Errorf("4 distinct points have the centers %v", centers)
	}
}

type rawRows struct {
	schema *data.Schema
	rows   [][]float64
}

func (r rawRows) Len() int                      { return len(r.rows) }
func (r rawRows) Encode(dst []float32, row int) { mustEncode(r.schema, dst, r.rows[row]) }

// The classifiers are random networks of every structure, of tables and of signals.
func TestUnknownClassKeepsTheScoresAndWinsOnAnAlarm(t *testing.T) {
	const rowCount = 40
	split := &search.Split{TrainingRows: make([]int32, rowCount)}
	for i := range split.TrainingRows {
		split.TrainingRows[i] = int32(i)
	}
	split.Folds = []search.Fold{{Train: split.TrainingRows[:rowCount/2], HeldOut: split.TrainingRows[rowCount/2:]}}
	for _, family := range slices.Concat(testmodel.Families, testmodel.SignalFamilies) {
		m := family.New(1)
		if getLastMagnitude(m.Network) > 1e4 {
			continue // the outputs of a regression, which no classifier has
		}
		rows := rawRows{m.Schema, m.Rows(rowCount)}
		split.Rows = rows
		d, err := Fit(t.Context(), m.Schema, split, Options{Rate: 0.4})
		if err != nil {
			t.Fatal(err)
		}
		joined := d.AddUnknownClass(m.Network)
		program, err := fixed.Lower(joined, m.Schema)
		if err != nil {
			t.Fatalf("%s: %v", family.Name, err)
		}
		predictor, last := nn.NewPredictor(joined), joined.Outputs()-1
		in, out, actual := make([]int32, len(m.Schema.Fields)), make([]int32, last+1), make([]float32, last+1)
		alarmCount := 0
		for i, x := range encodeRows(rows, split.TrainingRows, m.Schema.Width()) {
			predictor.Predict(nn.FromRows(last+1, actual), nn.FromRows(len(x), x))
			expected, score := m.Network.Apply(x), d.Network().Apply(x)[0]
			if len(expected) == 1 {
				expected = []float32{0, expected[0]}
			}
			if !slices.EqualFunc(expected, actual[:last], func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-3*(1+math.Abs(float64(a))) }) {
				t.Fatalf("%s: the scores are %v, expected %v and one more", family.Name, actual, expected)
			}
			program.Quantize(in, rows.rows[i])
			program.Run(out, in)
			integers := make([]float64, len(out))
			for k, y := range out {
				integers[k] = float64(y)
			}
			isAlarm, isBorderline := score > 0, max(score, -score) < -d.typicalScore/8
			if !isBorderline && (ComputeScore(actual) > 0 != isAlarm || floats.MaxIdx(integers) == last != isAlarm) {
				t.Errorf("%s: the detector gives %v, the floats %v and the integers %v", family.Name, score, actual, out)
			}
			if isAlarm {
				alarmCount++
			}
		}
		if alarmCount == 0 || alarmCount > rowCount/2 {
			t.Errorf("%s: %d of %d rows raise an alarm", family.Name, alarmCount, rowCount)
		}
	}
}
