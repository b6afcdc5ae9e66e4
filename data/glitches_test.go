package data_test

import (
	"math"
	"strings"
	"testing"

	"github.com/mmp/mmp/data"
)

// cutSine returns windows of a sine of amplitude 1, after modify has changed its samples.
func cutSine(t *testing.T, modify func(x []float64)) *data.Table {
	x := make([]float64, 4000)
	for i := range x {
		x[i] = math.Sin(float64(i))
	}
	modify(x)
	cutter := data.Cutter{Signal: data.Signal{Channels: []string{"x"}, Length: 40, Hop: 20}}
	table, err := cutter.Cut(data.NewTable(data.Numbers("x", x)).From("log.csv", 1))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestInferClampsOnlyGlitches(t *testing.T) {
	for name, test := range map[string]struct {
		modify       func(x []float64)
		keepOutliers bool
		isClamped    bool
	}{
		"one glitch":    {modify: func(x []float64) { x[99] = math.MaxInt32 }, isClamped: true},
		"KeepOutliers":  {modify: func(x []float64) { x[99] = math.MaxInt32 }, keepOutliers: true},
		"several sizes": {modify: func(x []float64) { x[99], x[200], x[300] = 500, -1e300, 7e6 }, isClamped: true},
		"sentinels": {isClamped: true, modify: func(x []float64) {
			for i := range 100 {
				x[99+i] = -999
			}
		}},
		"peak":  {modify: func(x []float64) { x[99] = 20 }},
		"pulse": {modify: func(x []float64) { clear(x); x[99] = 1000 }},
		"loud window": {modify: func(x []float64) {
			for i := range 40 {
				x[i] *= 1 << 22
			}
		}},
	} {
		schema, warnings, err := data.Infer(cutSine(t, test.modify), data.InferOptions{KeepOutliers: test.keepOutliers})
		if err != nil {
			t.Fatal(err)
		}
		f := schema.Fields[0]
		if test.isClamped && (f.Radius != 2 || f.Shift > 1 || f.Shift < 0 || f.Min < -1 || f.Max > 1 || len(warnings) != 1 || !strings.HasPrefix(warnings[0], "log.csv:")) ||
			!test.isClamped && (f.Radius != 0 || f.Max < 20 || warnings != nil) {
			t.Errorf("%s: got %+v and the warnings %q", name, f, warnings)
		}
	}
}

func TestMissingSampleIsDriftOnlyIfTrainingHadNone(t *testing.T) {
	incomplete := cutSine(t, func(x []float64) { x[99] = math.NaN() })
	for training, expectedCount := range map[*data.Table]int{incomplete: 0, cutSine(t, func([]float64) {}): 2} {
		schema, _, err := data.Infer(training, data.InferOptions{})
		if err != nil {
			t.Fatal(err)
		}
		rows, err := schema.Bind(incomplete)
		if err != nil {
			t.Fatal(err)
		}
		var drift data.Drift
		if drift.Add(rows); drift.NewlyMissing != expectedCount {
			t.Errorf("NewlyMissing is %d, expected %d", drift.NewlyMissing, expectedCount)
		}
	}
}
