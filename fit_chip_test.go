package mmp_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// fitPlane trains on a table of newPlaneTable. With validation rows, each recipe is one job.
func fitPlane(t *testing.T, target func(a, b float64) float64, o mmp.FitOptions) (*mmp.Model, error) {
	o.Valid = newPlaneTable(3, 300, target)
	if o.Epochs == 0 && o.Plan == nil {
		o.Epochs = 60
	}
	return mmp.Fit(t.Context(), newPlaneTable(1, 400, target), "y", &o)
}

// assertFits returns the cost of m, which must be within the budget.
func assertFits(t *testing.T, m *mmp.Model, budget chip.Budget) chip.Cost {
	t.Helper()
	cost, err := m.MeasureCost("")
	if err != nil || m.Budget != budget || budget.ComputeUsage(cost) > 1 {
		t.Errorf("the model needs %v under %+v, expected to meet %+v; error %v", cost, m.Budget, budget, err)
	}
	return cost
}

func TestFitMeetsTheBudgetOfEachChip(t *testing.T) {
	for _, budget := range []chip.Budget{
		{Chip: chip.AVR, MaxFlash: 2500}, {Chip: chip.CortexM0, MaxCycles: 1200}, {Chip: chip.CortexM4, MaxFlash: 2000, MaxCycles: 1500},
		{Chip: chip.RV32I, MaxCycles: 800}, {Chip: chip.RV32EC, MaxFlash: 2000, MaxRAM: 200},
	} {
		t.Run(string(budget.Chip), func(t *testing.T) {
			t.Parallel()
			m := must(fitPlane(t, computeRingClass, mmp.FitOptions{Budget: budget}))
			assertFits(t, m, budget)
			if e := measureError(must(m.Integer()), newPlaneTable(2, 500, computeRingClass)); e > 0.15 || m.Training.Trials[0].Cost.Cycles == 0 {
				t.Errorf("error %.3f after the trials %v", e, m.Training.Trials)
			}
		})
	}
}

func TestBudgetErrorGivesALimitThatWorks(t *testing.T) {
	for name, c := range map[string]struct {
		layers    string
		newBudget func(limits chip.Cost) chip.Budget
	}{
		"flash":  {"", func(c chip.Cost) chip.Budget { return chip.Budget{Chip: chip.AVR, MaxFlash: c.Flash} }},
		"RAM":    {"", func(c chip.Cost) chip.Budget { return chip.Budget{Chip: chip.CortexM0, MaxRAM: c.RAM} }},
		"cycles": {"", func(c chip.Cost) chip.Budget { return chip.Budget{Chip: chip.RV32I, MaxCycles: c.Cycles} }},
		"layers": {"linear:16,max/2,linear", func(c chip.Cost) chip.Budget { return chip.Budget{Chip: chip.CortexM4, MaxFlash: c.Flash} }},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := fitPlane(t, computeRingClass, mmp.FitOptions{Layers: c.layers, Budget: c.newBudget(chip.Cost{Flash: 1, RAM: 1, Cycles: 1})})
			budgetErr, ok := errors.AsType[*chip.BudgetError](err)
			if !ok {
				t.Fatalf("error %v, expected a *chip.BudgetError", err)
			}
			budget := c.newBudget(budgetErr.Cost)
			assertFits(t, must(fitPlane(t, computeRingClass, mmp.FitOptions{Layers: c.layers, Budget: budget})), budget)
		})
	}
}

func TestChipWithoutALimitGetsTheDefaultFlash(t *testing.T) {
	m := must(fitPlane(t, computeHillHeight, mmp.FitOptions{Chip: chip.CortexM0, Epochs: 5}))
	assertFits(t, m, chip.Budget{Chip: chip.CortexM0, MaxFlash: train.DefaultMaxFlash})
	assertWarning(t, m, "at most 8192 bytes of flash")
}

func TestBudgetCombinesWithOtherOptions(t *testing.T) {
	budget := chip.Budget{Chip: chip.CortexM0, MaxCycles: 900}
	computeSlope := func(a, b float64) float64 { return max(a, 0) + math.Abs(b) }
	for name, o := range map[string]mmp.FitOptions{
		"bytes": {MaxBytes: 150}, "layers": {Layers: "linear:16,max/2,linear:24,max/2,linear"}, "increasing": {Increasing: []string{"a"}},
		"robust": {Robust: verify.Eps{Share: 0.01}}, "ternary": {Linear: train.Ternary}, "32 bits": {ActivationBits: 32},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o.Budget = budget
			m := must(fitPlane(t, computeSlope, o))
			integer := must(m.Integer())
			if assertFits(t, m, budget); measureError(integer, newPlaneTable(2, 500, computeSlope)) > 0.1 {
				t.Errorf("1 − R² is %.3f", measureError(integer, newPlaneTable(2, 500, computeSlope)))
			}
			if o.MaxBytes > 0 && integer.Program().Bytes() > o.MaxBytes || o.ActivationBits > 0 && m.ActivationBits != o.ActivationBits {
				t.Errorf("%d bytes with %d-bit activations", integer.Program().Bytes(), m.ActivationBits)
			}
			if trend := verify.Trends(m.Network, 0)[0]; o.Monotone() && trend != verify.Increasing {
				t.Errorf("the trend in a is %v", trend)
			}
		})
	}
}

func TestPlanSimplifyAndFineTuningKeepTheBudget(t *testing.T) {
	budget := chip.Budget{Chip: chip.CortexM0, MaxCycles: 1000}
	m := must(fitPlane(t, computeRingClass, mmp.FitOptions{Budget: budget, Threads: 2}))
	repeated := must(fitPlane(t, computeRingClass, mmp.FitOptions{Plan: &m.Training.Plan, Threads: 1}))
	if repeated.Training = m.Training; !bytes.Equal(fileOf(repeated), fileOf(m)) {
		t.Errorf("the plan %+v gives another model", m.Training.Plan)
	}
	simplified, _, err := m.Simplify(mmp.SimplifyOptions{On: newPlaneTable(1, 400, computeRingClass)})
	assertFits(t, must(simplified, err), budget)
	tuned := must(fitPlane(t, computeRingClass, mmp.FitOptions{From: m}))
	assertFits(t, tuned, budget)
	if before, after := m.Training.Estimate.Error, tuned.Training.Estimate.Error; after > before+0.02 {
		t.Errorf("fine-tuning raised the error from %.3f to %.3f", before, after)
	}
}

// newSpikeTable returns a regression on a column whose rare large values leave 8 bits no resolution for the others.
func newSpikeTable(seed uint64) *data.Table {
	var rows [][]float64
	for i := range 400 {
		a := math.Sin(float64(seed)*1000 + float64(i))
		if i%40 == 0 {
			a = 60
		}
		rows = append(rows, []float64{a, min(a, 1)})
	}
	return data.FromRows([]string{"a", "y"}, rows)
}

func TestValidationChoosesTheActivationWidth(t *testing.T) {
	options := mmp.FitOptions{MaxBytes: 400, Segments: 1, KeepOutliers: true, Valid: newSpikeTable(2)}
	if m := must(mmp.Fit(t.Context(), newSpikeTable(1), "y", &options)); m.ActivationBits == 8 {
		t.Errorf("8 bits were chosen among %v", m.Training.Trials)
	}
	if m := must(fitPlane(t, computeRingClass, mmp.FitOptions{MaxBytes: 2000, Layers: "linear:16,max/2,linear"})); !slices.Contains([]int{8, 16}, m.ActivationBits) {
		t.Errorf("%d bits were chosen among %v", m.ActivationBits, m.Training.Trials)
	}
	if m := must(fitPlane(t, computeRingClass, mmp.FitOptions{Epochs: 2})); m.ActivationBits != 0 {
		t.Errorf("%d bits without a budget", m.ActivationBits)
	}
}

func TestEstimateOfANarrowModelIsThatOfItsIntegerProgram(t *testing.T) {
	for name, o := range map[string]mmp.FitOptions{"ensemble": {}, "single": {MaxBytes: 400}} {
		o.ActivationBits, o.Segments, o.KeepOutliers, o.Epochs, o.Valid = 8, 1, true, 100, newSpikeTable(2)
		m := must(mmp.Fit(t.Context(), newSpikeTable(1), "y", &o))
		estimate, inIntegers, inFloats := m.Training.Estimate.Error, must(must(m.Integer()).Evaluate(o.Valid)).RMSE, must(m.Evaluate(o.Valid)).RMSE
		if math.Abs(estimate-inIntegers) > 1e-4*inIntegers || math.Abs(inFloats-inIntegers) < 0.01*inIntegers {
			t.Errorf("%s: estimated RMSE %v, measured %v in integers and %v in floats", name, estimate, inIntegers, inFloats)
		}
	}
}

func TestInvalidBudgetsAreOptionErrors(t *testing.T) {
	for expected, o := range map[string]mmp.FitOptions{
		"needs Budget.Chip":       {MaxCycles: 1000},
		"Budget.Chip must be one": {Chip: "z80"},
		"with FitOptions.Chip":    {Chip: chip.AVR, Linear: train.Float},
		"no integer program":      {ActivationBits: 8, Linear: train.Float},
		"must be 8, 16 or 32":     {ActivationBits: 12},
	} {
		_, err := fitPlane(t, computeRingClass, o)
		if _, ok := errors.AsType[*train.OptionError](err); !ok || !strings.Contains(err.Error(), expected) {
			t.Errorf("error %v, expected an OptionError with %q", err, expected)
		}
	}
}
