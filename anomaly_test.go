package mmp_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/testtable"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

func drawMachineTable(seed uint64, rowCount int) *data.Table {
	return testtable.Build(testtable.MachineHeader, testtable.GenerateRows(rowCount, testtable.NewGenerator(seed).DrawMachineRow))
}

// fitDetector returns a model after a round trip through its file, and its integer program.
func fitDetector(t *testing.T, table *data.Table, target string, o mmp.FitOptions) (m, integer *mmp.Model) {
	t.Helper()
	if o.UnknownRate == 0 {
		o.Task = "anomaly"
	}
	var file bytes.Buffer
	m, err := mmp.Fit(t.Context(), table, target, &o)
	if err == nil {
		_, err = m.WriteTo(&file)
	}
	if err == nil {
		m, err = mmp.Read(&file)
	}
	if err == nil {
		integer, err = m.Integer()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m, integer
}

// measureAlarmRate returns the fraction of rows that get the last class.
func measureAlarmRate(t *testing.T, m *mmp.Model, table *data.Table) (rate float64) {
	t.Helper()
	predictions, err := m.PredictTable(table)
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for _, p := range predictions.All() {
		if p.Class == len(m.Target.Classes)-1 {
			count++
		}
	}
	return float64(count) / float64(predictions.Len())
}

func explainFirstRow(t *testing.T, m *mmp.Model, table *data.Table) *mmp.Explanation {
	t.Helper()
	rows, err := m.Schema.Bind(table)
	if err != nil {
		t.Fatal(err)
	}
	raw := make([]float64, len(m.Schema.Fields))
	rows.Raw(raw, 0)
	e, err := m.Explain(raw)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func hasWarning(m *mmp.Model, text string) bool {
	return slices.ContainsFunc(m.Training.Warnings, func(w string) bool { return strings.Contains(w, text) })
}

func TestAnomalyModelFindsAndExplainsEachKindOfFault(t *testing.T) {
	for _, bits := range []int{16, 32} {
		m, integer := fitDetector(t, drawMachineTable(1, 1500), "", mmp.FitOptions{MaxBytes: 2048, ActivationBits: bits})
		if size := integer.Program().Bytes(); size > 2048 || size < 1900 || m.Network.Count().Multiplications > 0 {
			t.Errorf("%d bits: %d bytes and %+v, expected nearly 2048 and no multiplications", bits, size, m.Network.Count())
		}
		for _, model := range []*mmp.Model{m, integer} {
			if rate := measureAlarmRate(t, model, drawMachineTable(2, 4000)); rate < 0.002 || rate > 0.02 {
				t.Errorf("%d bits: %v of healthy rows raise an alarm, expected about 0.01", bits, rate)
			}
		}
		for name, row := range testtable.ListFaultyMachineRows() {
			table := testtable.Build(testtable.MachineHeader, []testtable.Row{row})
			if measureAlarmRate(t, m, table) != 1 || measureAlarmRate(t, integer, table) != 1 {
				t.Errorf("%d bits: %s raises no alarm", bits, name)
			}
			e := explainFirstRow(t, m, table)
			column := m.Schema.Fields[floats.MaxIdx(e.Contributions)].Name
			normal, err := m.Predict(e.Reference)
			if !strings.HasPrefix(name, column) && !strings.HasSuffix(name, column) || err != nil || normal.Label != mmp.NormalClass || math.Abs(normal.Value-e.Base) > 1e-3 {
				t.Errorf("%d bits: %s is blamed on %s, and its reference is %+v (%v) for a base of %v", bits, name, column, normal, err, e.Base)
			}
		}
	}
}

func TestAnomalyModelHasCertificatesButNoProbabilities(t *testing.T) {
	m, integer := fitDetector(t, drawMachineTable(1, 300), "", mmp.FitOptions{MaxBytes: 512})
	if _, err := m.PredictProba(make([]float64, len(m.Schema.Fields))); err == nil || len(m.ProbabilityNames()) > 0 || integer.Softmax() != nil {
		t.Error("the model has probabilities")
	}
	if _, _, err := m.Simplify(mmp.SimplifyOptions{On: drawMachineTable(2, 50)}); err == nil {
		t.Error("the model is pruned by some rows")
	}
	if _, err := m.WithThreshold(0.9); err == nil {
		t.Error("the model takes a probability as its threshold")
	}
	for _, model := range []*mmp.Model{m, integer} {
		certificates, err := model.Certify(drawMachineTable(2, 50), verify.Eps{Share: 0.002})
		if count := len(slices.DeleteFunc(certificates, func(c mmp.Certificate) bool { return !c.Certified })); err != nil || count < 45 {
			t.Errorf("%d of 50 rows are certified, with the error %v", count, err)
		}
	}
}

// The rate of one model varies with its sample, so only the mean of several is close to the target.
func TestFalseAlarmRateHoldsForTheSavedModel(t *testing.T) {
	const rate, modelCount = 0.05, 12
	actual, reported, test := 0.0, 0.0, drawMachineTable(0, 2000)
	for seed := range uint64(modelCount) {
		m, _ := fitDetector(t, drawMachineTable(seed+1, 200), "", mmp.FitOptions{FalseAlarmRate: rate})
		actual, reported = actual+measureAlarmRate(t, m, test)/modelCount, reported+m.Training.Estimate.Value/modelCount
	}
	if actual < rate/2 || actual > 1.2*rate || math.Abs(reported-rate) > rate/3 {
		t.Errorf("the mean rate is %v and is reported as %v, expected about %v", actual, reported, rate)
	}
}

func TestThresholdRespectsGroupsAndTime(t *testing.T) {
	// Each unit has 20 consecutive rows around a center of its own.
	drawUnits := func(seed uint64) *data.Table {
		g, center := testtable.NewGenerator(seed), []float64(nil)
		return testtable.Build("unit,a,b,c,d", testtable.GenerateRows(1200, func(i int) testtable.Row {
			if i%20 == 0 {
				center = g.DrawNormals(4, 1)
			}
			x := floats.AddTo(make([]float64, 4), center, g.DrawNormals(4, 0.1))
			return testtable.Row{i / 20, x[0], x[1], x[2], x[3]}
		}))
	}
	for name, c := range map[string]struct {
		options mmp.FitOptions
		leaks   bool
	}{
		"random":    {mmp.FitOptions{Split: "random", Ignore: []string{"unit"}}, true},
		"group":     {mmp.FitOptions{Group: "unit"}, false},
		"time":      {mmp.FitOptions{TimeColumn: "unit"}, false},
		"automatic": {mmp.FitOptions{}, false},
	} {
		c.options.FalseAlarmRate, c.options.MaxBytes = 0.05, 1024
		m, _ := fitDetector(t, drawUnits(1), "", c.options)
		if rate := measureAlarmRate(t, m, drawUnits(2)); (rate > 0.2) != c.leaks {
			t.Errorf("%s: %v of the rows of new units raise an alarm, after %q", name, rate, m.Training.Warnings)
		}
	}
}

func TestAnomalyModelsOfDegenerateTables(t *testing.T) {
	var g testtable.Generator
	for name, c := range map[string]struct {
		rowCount int
		draw     func(i int) testtable.Row
		anomaly  testtable.Row
		warning  string
	}{
		"constant":       {200, func(int) testtable.Row { return testtable.Row{1e9, 1e-9} }, testtable.Row{1e9 + 1, 1e-9}, ""},
		"categories":     {200, func(int) testtable.Row { k := g.IntN(3); return testtable.Row{"xyz"[k:][:1], "uvw"[k:][:1]} }, testtable.Row{"x", "w"}, ""},
		"binary":         {200, func(int) testtable.Row { k := g.IntN(2); return testtable.Row{k, k} }, testtable.Row{0, 1}, ""},
		"ring":           {600, func(int) testtable.Row { x, y := math.Sincos(7 * g.Float64()); return testtable.Row{x, y} }, testtable.Row{0.6, 0.6}, ""},
		"two rows":       {2, func(i int) testtable.Row { return testtable.Row{i, 1.5 * float64(i)} }, testtable.Row{100, 100}, "too few"},
		"new categories": {600, func(int) testtable.Row { return testtable.Row{fmt.Sprint("k", int(1/g.Float64())), g.NormFloat64()} }, testtable.Row{"k1", 50}, `new values in "a"`},
		"idle state": {600, func(int) testtable.Row {
			load := (50 + 10*g.NormFloat64()) * float64(min(g.IntN(5), 1))
			return testtable.Row{load, load * (1 + 0.02*g.NormFloat64())}
		}, testtable.Row{50, 65}, ""},
		"gross outlier": {600, func(i int) testtable.Row {
			return testtable.Row{g.NormFloat64() + map[int]float64{7: 1e9}[i], g.NormFloat64()}
		}, testtable.Row{1e9, 0}, ""},
		"frequent sentinel": {600, func(i int) testtable.Row {
			return testtable.Row{max(g.NormFloat64(), map[bool]float64{true: 9999, false: -9}[g.IntN(10) == 0]), g.NormFloat64()}
		}, testtable.Row{-50, 0}, ""},
	} {
		g = testtable.NewGenerator(3)
		table := testtable.Build("a,b", testtable.GenerateRows(c.rowCount, c.draw))
		m, integer := fitDetector(t, table, "", mmp.FitOptions{MaxBytes: 1024})
		if c.warning != "" && !hasWarning(m, c.warning) || m.Training.Detector.HasTooFewRows != (c.rowCount < 99) {
			t.Errorf("%s: %+v with the warnings %q, expected one with %q", name, m.Training.Detector, m.Training.Warnings, c.warning)
		}
		for _, model := range []*mmp.Model{m, integer} {
			if rate, found := measureAlarmRate(t, model, table), measureAlarmRate(t, model, testtable.Build("a,b", []testtable.Row{c.anomaly})); rate > 0.015 || found != 1 {
				t.Errorf("%s: alarms on %v of the training rows and on %v of the anomalies", name, rate, found)
			}
		}
	}
}

func TestAnomalyLabels(t *testing.T) {
	g := testtable.NewGenerator(1)
	table := testtable.Build("x,state", testtable.GenerateRows(400, func(i int) testtable.Row {
		state := []string{"broken", "", "ok"}[min(i%10, 2)]
		return testtable.Row{g.NormFloat64() + map[string]float64{"broken": 30}[state], state}
	}))
	m, _ := fitDetector(t, table, "state", mmp.FitOptions{Positive: "broken", MaxBytes: 256})
	e, err := m.Evaluate(table)
	if err != nil {
		t.Fatal(err)
	}
	if d := e.Detection; m.Training.Rows != 320 || len(m.Schema.Fields) != 1 || e.Rows != 400 || d.NormalRows != 320 || d.Found != 40 || d.AUC != 1 {
		t.Errorf("trained on %d rows of %q, and found %+v", m.Training.Rows, m.Schema.Names(), d)
	}
	if e, err := m.Evaluate(data.NewTable(table.Columns()[0])); err != nil || e.Detection.Alarms < 40 || !math.IsNaN(e.Detection.AUC) {
		t.Errorf("without labels: %+v, %v", e, err)
	}
	for _, c := range []struct {
		labels   mmp.AnomalyLabels
		texts    []string
		expected string
	}{
		{mmp.AnomalyLabels{}, []string{"0", "1.0", "", "anomaly", "no", "TRUE"}, "[0 1 NaN 1 0 1] <nil>"},
		{mmp.AnomalyLabels{Normal: []string{"a", "b"}}, []string{"a", "c", "b"}, "[0 1 0] <nil>"},
		{mmp.AnomalyLabels{Positive: "-1"}, []string{"1", "-1"}, "[0 1] <nil>"},
		{mmp.AnomalyLabels{}, []string{"1", "-1"}, "AnomalyLabels.Positive"},
	} {
		c.labels.Column = "y"
		if actual := fmt.Sprint(c.labels.Read(data.NewTable(data.Strings("y", c.texts)))); !strings.Contains(actual, c.expected) {
			t.Errorf("%+v reads %q as %s, expected %s", c.labels, c.texts, actual, c.expected)
		}
	}
}

func TestDetectorOptionsAndBudgets(t *testing.T) {
	table := drawMachineTable(1, 200)
	for expected, o := range map[string]mmp.FitOptions{
		"FitOptions.Layers cannot":     {Task: "anomaly", Layers: "linear"},
		"FitOptions.Weight cannot":     {Task: "anomaly", Weight: "load"},
		"FitOptions.Increasing cannot": {UnknownRate: 0.1, Increasing: []string{"load"}},
		"from 1e-06 to 0.5, got 5":     {Task: "anomaly", FalseAlarmRate: 5},
		"is for anomaly detection":     {FalseAlarmRate: 0.1},
		"8 bits":                       {Task: "anomaly", ActivationBits: 8},
		"a regression has no classes":  {UnknownRate: 0.1},
	} {
		_, err := mmp.Fit(t.Context(), table, "current", &o)
		if _, ok := errors.AsType[*train.OptionError](err); !ok || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error is %v, expected an OptionError with %q", err, expected)
		}
	}
	if _, err := mmp.Fit(t.Context(), table, "", &mmp.FitOptions{Task: "anomaly", MaxBytes: 16}); err == nil || !strings.Contains(err.Error(), "must be at least") {
		t.Errorf("the error for 16 bytes is %v", err)
	}
	m, _ := fitDetector(t, table, "", mmp.FitOptions{Chip: chip.AVR, MaxFlash: 3000})
	if cost, err := m.MeasureCost(""); err != nil || cost.Flash > 3000 || m.Training.Detector.Prototypes < 8 {
		t.Errorf("%d prototypes need %v, with the error %v", m.Training.Detector.Prototypes, cost, err)
	}
}

// drawVibration returns a recording of two channels, the second of which has a tone with the given period.
func drawVibration(seed uint64, sampleCount int, period float64) *data.Table {
	g := testtable.NewGenerator(seed)
	tone := g.DrawNormals(sampleCount, 0.1)
	for i := range tone {
		tone[i] += math.Sin(2 * math.Pi * float64(i) / period)
	}
	return data.NewTable(data.Numbers("noise", g.DrawNormals(sampleCount, 100)), data.Numbers("tone", tone))
}

func cutWindows(t *testing.T, m *mmp.Model, recording *data.Table) *data.Table {
	t.Helper()
	windows, err := m.NewCutter().Cut(recording)
	if err != nil {
		t.Fatal(err)
	}
	return windows
}

func TestAnomalyModelOfOverlappingWindows(t *testing.T) {
	m, integer := fitDetector(t, drawVibration(1, 4000, 20.3), "", mmp.FitOptions{Window: 32, Hop: 4, FalseAlarmRate: 0.05, MaxBytes: 2048})
	healthy, faulty := cutWindows(t, m, drawVibration(2, 4000, 20.3)), cutWindows(t, m, drawVibration(3, 200, 9.1))
	for _, model := range []*mmp.Model{m, integer} {
		if rate, found := measureAlarmRate(t, model, healthy), measureAlarmRate(t, model, faulty); rate > 0.1 || found < 1 {
			t.Errorf("alarms on %v of the healthy windows and on %v of the faulty ones", rate, found)
		}
	}
	e := explainFirstRow(t, m, faulty)
	if channels := mmp.SummarizeWindow(m.Schema.Signal, e.Contributions, 1).SumChannels(); channels[1] < 3*channels[0] || e.Base > 0 {
		t.Errorf("the channels contribute %v above a base of %v, expected mostly the second and a normal base", channels, e.Base)
	}
}

func TestAChangeInAConstantChannelIsAnAnomaly(t *testing.T) {
	addConstant := func(recording *data.Table, value float64) *data.Table {
		return recording.With(data.Numbers("supply", slices.Repeat([]float64{value}, recording.Rows())))
	}
	m, integer := fitDetector(t, addConstant(drawVibration(1, 2000, 20.3), 3.3), "", mmp.FitOptions{Window: 16, MaxBytes: 2048})
	for _, model := range []*mmp.Model{m, integer} {
		healthy, faulty := cutWindows(t, m, addConstant(drawVibration(2, 500, 20.3), 3.3)), cutWindows(t, m, addConstant(drawVibration(2, 500, 20.3), 3.1))
		if rate, found := measureAlarmRate(t, model, healthy), measureAlarmRate(t, model, faulty); rate > 0.1 || found < 1 {
			t.Errorf("alarms on %v of the healthy windows and on %v of the faulty ones", rate, found)
		}
	}
}

func TestUnknownClass(t *testing.T) {
	draw := func(seed uint64, rowCount, classCount int) *data.Table {
		g := testtable.NewGenerator(seed)
		return testtable.Build("a,b,y", testtable.GenerateRows(rowCount, func(i int) testtable.Row {
			k := g.IntN(classCount)
			return testtable.Row{float64(8*k) + g.NormFloat64(), float64(8*(k%2)) + g.NormFloat64(), []string{"p", "q", "unknown", "new"}[k]}
		}))
	}
	for name, c := range map[string]struct {
		classCount int
		options    mmp.FitOptions
		class      string
	}{
		"margin":   {2, mmp.FitOptions{Balance: true, Layers: "linear:8,max/2,linear"}, "unknown"},
		"ensemble": {3, mmp.FitOptions{}, "(unknown)"},
		"budget":   {3, mmp.FitOptions{MaxBytes: 600, Layers: "linear:8,max/2,linear"}, "(unknown)"},
	} {
		c.options.UnknownRate, c.options.Epochs, c.options.Batch = 0.02, 8, 32
		m, integer := fitDetector(t, draw(1, 500, c.classCount), "y", c.options)
		if size := integer.Program().Bytes(); m.Target.Classes[c.classCount] != c.class || c.options.MaxBytes > 0 && size > c.options.MaxBytes {
			t.Errorf("%s: the classes %q in %d bytes", name, m.Target.Classes, size)
		}
		for _, model := range []*mmp.Model{m, integer} {
			e, err := model.Evaluate(draw(2, 1000, 4))
			if err != nil {
				t.Fatal(err)
			}
			if unknown := e.Classes[c.classCount]; e.Accuracy < 0.95 || unknown.Recall < 1 || e.Unseen > 0 {
				t.Errorf("%s: an accuracy of %v, with %+v", name, e.Accuracy, unknown)
			}
			near, _ := model.PredictProba([]float64{0, 0})
			if far, err := model.PredictProba([]float64{8, -1e6}); err != nil || far[c.classCount] < 0.999 || near[c.classCount] > 0.01 {
				t.Errorf("%s: the probabilities are %v near a class and %v far away, with the error %v", name, near, far, err)
			}
			for _, row := range [][]float64{{1e12, 0}, {-1e12, 0}, {0, 1e12}, {0, -1e12}} {
				if p, err := model.Predict(row); err != nil || p.Class != c.classCount {
					t.Errorf("%s: the row %v is predicted as %q, with the error %v", name, row, p.Label, err)
				}
			}
		}
		if e, err := m.Explain([]float64{0, -40}); err != nil || !e.IsAnomalyScore || e.Base > 0 || e.Contributions[1] < 5*e.Contributions[0] {
			t.Errorf("%s: %+v, %v", name, e, err)
		}
	}
}
