package mcu

import (
	"errors"
	"strings"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
)

func TestPlansFollowGoalAndBudget(t *testing.T) {
	program := newFixture(t, testmodel.GetFamily("table").WithActivationBits(8).New(1)).program
	for _, name := range chip.ListNames() {
		measure := func(budget chip.Budget, goal chip.Goal) (chip.Cost, error) {
			budget.Chip = name
			p, err := NewPlan(program, nil, true, budget, goal)
			return p.Cost, err
		}
		smallest, smallestErr := measure(chip.Budget{}, chip.Size)
		fastest, fastestErr := measure(chip.Budget{}, chip.Speed)
		if smallestErr != nil || fastestErr != nil || smallest.Flash >= fastest.Flash || fastest.Cycles >= smallest.Cycles {
			t.Fatalf("%s: the smallest has %v (%v), and the fastest %v (%v)", name, smallest, smallestErr, fastest, fastestErr)
		}

		between := chip.Budget{MaxFlash: (smallest.Flash + fastest.Flash) / 2}
		if cost, err := measure(between, ""); err != nil || cost.Flash > between.MaxFlash || cost.Cycles >= smallest.Cycles {
			t.Errorf("%s: %+v gives %v (%v), expected fewer cycles than %d", name, between, cost, err, smallest.Cycles)
		}
		if cost, err := measure(chip.Budget{MaxCycles: fastest.Cycles}, chip.Size); err != nil || cost.Cycles != fastest.Cycles {
			t.Errorf("%s: a limit of %d cycles gives %v (%v)", name, fastest.Cycles, cost, err)
		}

		// With two limits that conflict, raising one to the cost in the error is enough.
		conflicting := chip.Budget{MaxFlash: between.MaxFlash, MaxCycles: fastest.Cycles}
		if cost, err := measure(conflicting, ""); err == nil || conflicting.CountExcesses(cost) != 1 {
			t.Errorf("%s: %+v gives %v (%v)", name, conflicting, cost, err)
		}

		// The cost in the error is the smallest limit that works.
		for _, limit := range []func(int) chip.Budget{
			func(n int) chip.Budget { return chip.Budget{MaxFlash: n} },
			func(n int) chip.Budget { return chip.Budget{MaxRAM: n} },
			func(n int) chip.Budget { return chip.Budget{MaxCycles: n} },
		} {
			cost, err := measure(limit(1), "")
			if e, ok := errors.AsType[*chip.BudgetError](err); !ok || e.Cost != cost {
				t.Fatalf("%s: %+v gives the error %v", name, limit(1), err)
			}
			needed := int(limit(1).ComputeUsage(cost))
			if _, err := measure(limit(needed), ""); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			if _, err := measure(limit(needed-1), ""); err == nil {
				t.Errorf("%s: %+v is met, but the error asked for %d", name, limit(needed-1), needed)
			}
		}
	}
}

func TestATableTooLargeForAVRIsAnError(t *testing.T) {
	program := newFixture(t, testmodel.Large.New(1)).program
	if _, err := NewPlan(program, nil, true, chip.Budget{Chip: chip.AVR}, ""); !errors.As(err, new(*chip.BudgetError)) {
		t.Errorf("an ATmega328P gives the error %v", err)
	}
	row := make([]ir.Entry, 10000)
	for i := range row {
		row[i] = ir.Entry{Input: int32(i % 2), Weight: int32(i * i)}
	}
	program = &ir.Program{Inputs: 2, Stages: []ir.Stage{
		&ir.Encode{Groups: []ir.Group{{ClampBits: 8}, {Input: 1, ClampBits: 8}}},
		&ir.Reduce{Rows: []ir.Row{{Entries: row}}},
	}}
	if _, err := NewPlan(program, nil, false, chip.Budget{Chip: chip.AVR, MaxFlash: 64 << 10}, chip.Size); err == nil || !strings.Contains(err.Error(), "one array") {
		t.Errorf("a table of 50,000 bytes gives the error %v", err)
	}
}
