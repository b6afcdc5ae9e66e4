package mmp_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// newToneTable returns windows of a noisy tone with a random phase. Its column "pitch" is 0, 1 or 2.
// The amplitude is up to 2^octaveCount times lower in some windows.
func newToneTable(seed uint64, rowCount, length int, octaveCount float64) *data.Table {
	rng := rand.New(rand.NewPCG(seed, 0))
	samples, pitches := make([]float64, 0, rowCount*length), make([]float64, rowCount)
	for row := range pitches {
		pitches[row] = float64(row % 3)
		phase, amplitude := 2*math.Pi*rng.Float64(), math.Exp2(-octaveCount*rng.Float64())
		for t := range length {
			samples = append(samples, amplitude*(math.Sin(0.4*(1+pitches[row])*float64(t)+phase)+0.2*rng.NormFloat64()))
		}
	}
	return data.FromArray(samples, length, 1).With(data.Numbers("pitch", pitches))
}

func fitTones(t *testing.T, table *data.Table, task string, options train.Options) *mmp.Model {
	t.Helper()
	m, err := mmp.Fit(t.Context(), table, "pitch", &mmp.FitOptions{Task: task, Layout: data.ChannelsLast, Options: options})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func measureIntegerError(t *testing.T, m *mmp.Model, table *data.Table) float64 {
	t.Helper()
	integer, err := m.Integer()
	if err != nil {
		t.Fatal(err)
	}
	return measureError(integer, table)
}

func newSignalPlan(recipes ...train.Recipe) *train.Plan {
	for i := range recipes {
		r := &recipes[i]
		if r.Segments, r.Steps, r.Batch, r.Rate = 1, 150, 16, 0.02; r.Signal.Filters > 0 {
			r.Rate = 10
		}
	}
	return &train.Plan{Recipes: recipes}
}

func TestDefaultSignalModelHandlesAWideRangeOfAmplitudes(t *testing.T) {
	m := fitTones(t, newToneTable(1, 192, 16, 12), "classify", train.Options{Epochs: 15})
	if errorRate := measureIntegerError(t, m, newToneTable(2, 300, 16, 12)); errorRate > 0.1 {
		t.Errorf("error rate %v, expected at most 0.1", errorRate)
	}
	if count := m.Network.Count().Multiplications; count != 0 {
		t.Errorf("%d multiplications, expected 0", count)
	}
}

func TestSignalRecipesLearn(t *testing.T) {
	const head = ",relu,max+sum-pool,linear"
	for name, test := range map[string]struct {
		length int
		recipe train.Recipe
	}{
		"samples":     {32, train.Recipe{Layers: "conv:8:size=5:dilation=2" + head, Signal: train.Signal{Inputs: train.Samples, Shift: 0.1, Warp: 1}}},
		"tropical":    {32, train.Recipe{Layers: "max-conv:4:size=3:groups=all,min-conv:size=2:groups=2,sum-pool:2,conv:8" + head, Signal: train.Signal{Inputs: train.Differences}}},
		"filter bank": {256, train.Recipe{Layers: "conv:4" + head, Signal: train.Signal{Inputs: train.FilterBank}}},
		"counts":      {32, train.Recipe{Signal: train.Signal{Filters: 27}}},
	} {
		for task, maxError := range map[string]float64{"classify": 0.05, "regress": 0.35} {
			t.Run(name+"/"+task, func(t *testing.T) {
				m := fitTones(t, newToneTable(1, 120, test.length, 0), task, train.Options{Plan: newSignalPlan(test.recipe)})
				if actual := measureIntegerError(t, m, newToneTable(2, 90, test.length, 0)); actual > maxError || m.Training.Estimate.Error > maxError {
					t.Errorf("error %v and estimate %v, expected at most %v", actual, m.Training.Estimate.Error, maxError)
				}
			})
		}
	}
}

func TestSignalEnsembleIsTheSameAtAnyThreadCount(t *testing.T) {
	plan := newSignalPlan(train.Recipe{Signal: train.Signal{Filters: 24}}, train.Recipe{Layers: "conv:8:size=5,relu,max-pool,linear", Signal: train.Signal{Inputs: train.Logarithms, Shift: 0.1}})
	var files [2]bytes.Buffer
	for i := range files {
		m := fitTones(t, newToneTable(1, 90, 24, 0), "regress", train.Options{Plan: plan, Threads: i + 1})
		if rmse := measureIntegerError(t, m, newToneTable(2, 90, 24, 0)); rmse > 0.3 {
			t.Errorf("RMSE %v, expected at most 0.3", rmse)
		}
		if _, err := m.WriteTo(&files[i]); err != nil {
			t.Fatal(err)
		}
	}
	if !bytes.Equal(files[0].Bytes(), files[1].Bytes()) {
		t.Error("the model files differ")
	}
}

func TestSignalBudgetsAreMet(t *testing.T) {
	table := newToneTable(1, 96, 16, 0)
	for _, maxBytes := range []int{600, 9000} {
		integer, err := fitTones(t, table, "classify", train.Options{MaxBytes: maxBytes, Epochs: 3}).Integer()
		if err != nil {
			t.Fatal(err)
		}
		if size := integer.Program().Bytes(); size > maxBytes || size < maxBytes/2 {
			t.Errorf("%d bytes, expected %d to %d", size, maxBytes/2, maxBytes)
		}
	}
	budget := chip.Budget{Chip: "cortex-m0", MaxFlash: 5000, MaxRAM: 1000, MaxCycles: 30_000}
	if cost, err := fitTones(t, table, "classify", train.Options{Budget: budget, Epochs: 3}).MeasureCost(""); err != nil || cost.Cycles < budget.MaxCycles/2 {
		t.Errorf("got the cost %v and the error %v", cost, err)
	}
	_, err := mmp.Fit(t.Context(), table, "pitch", &mmp.FitOptions{Task: "classify", Layout: data.ChannelsLast, MaxBytes: 5, Epochs: 1})
	if err == nil || !strings.Contains(err.Error(), "MaxBytes must be at least") {
		t.Errorf("a budget of 5 bytes gave the error %v", err)
	}
}

func TestInvalidSignalOptionsAreRejected(t *testing.T) {
	table := newToneTable(1, 30, 16, 0)
	for expected, options := range map[string]train.Options{
		"does not take the setting": {Layers: "conv:4:taps=3,linear"},
		"do not split into 3":       {Layers: "conv:4:groups=3,linear"},
		"does not fit":              {Layers: "max-pool:17,linear"},
		"must come before":          {Layers: "linear:4,relu,linear"},
		"must end with":             {Layers: "conv:4,max-pool"},
		"expected conv":             {Layers: "mean-pool,linear"},
		"FitOptions.Form":           {Form: nn.TypeII},
		"FitOptions.Robust do not":  {Robust: verify.Eps{Share: 0.1}},
		"at least 256 samples":      {Plan: newSignalPlan(train.Recipe{Layers: "linear", Signal: train.Signal{Inputs: train.FilterBank}})},
		"recipe.signal.inputs":      {Plan: newSignalPlan(train.Recipe{Layers: "linear"})},
	} {
		_, err := mmp.Fit(t.Context(), table, "pitch", &mmp.FitOptions{Task: "classify", Layout: data.ChannelsLast, Options: options})
		if _, ok := errors.AsType[*train.OptionError](err); !ok || !strings.Contains(err.Error(), expected) {
			t.Errorf("got the error %v, expected an OptionError with %q", err, expected)
		}
	}
	_, err := mmp.Fit(t.Context(), newPlaneTable(1, 50, computeRingClass), "y", &mmp.FitOptions{Layers: "conv:4,linear"})
	if err == nil || !strings.Contains(err.Error(), "FitOptions.Window") {
		t.Errorf("a convolution on a table gave the error %v", err)
	}
}
