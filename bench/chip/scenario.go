package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mmp/mmp/chip"
)

// A scenario is a budget whose limits may be relative to the MLP's cost.
type scenario struct {
	chip          chip.Name // "" is every chip that has no scenario of its own
	flash, cycles limit
}

// A limit is an absolute amount, or the MLP's amount divided by a divisor.
type limit struct {
	amount  int
	divisor float64
}

// UnmarshalText parses [CHIP:]FLASH:CYCLES, where each limit is N, mlp or mlp/N.
func (s *scenario) UnmarshalText(text []byte) (err error) {
	fields := strings.Split(string(text), ":")
	if len(fields) == 3 && slices.Contains(chip.ListNames(), chip.Name(fields[0])) {
		s.chip, fields = chip.Name(fields[0]), fields[1:]
	}
	if len(fields) != 2 {
		return fmt.Errorf("a scenario must be [CHIP:]FLASH:CYCLES with CHIP one of %q, got %q", chip.ListNames(), text)
	}
	if s.flash, err = parseLimit(fields[0]); err == nil {
		s.cycles, err = parseLimit(fields[1])
	}
	return err
}

func parseLimit(text string) (limit, error) {
	if text == "mlp" {
		return limit{divisor: 1}, nil
	}
	if suffix, ok := strings.CutPrefix(text, "mlp/"); ok {
		if divisor, err := strconv.ParseFloat(suffix, 64); err == nil && divisor > 0 && !math.IsInf(divisor, 0) {
			return limit{divisor: divisor}, nil
		}
	} else if amount, err := strconv.Atoi(text); err == nil && amount > 0 {
		return limit{amount: amount}, nil
	}
	return limit{}, fmt.Errorf("a limit must be N, mlp or mlp/N with N > 0, got %q", text)
}

func (l limit) resolve(baselineAmount float64) int {
	if l.divisor == 0 {
		return l.amount
	}
	return max(int(baselineAmount/l.divisor), 1) // 0 would mean no limit
}

// listBudgets returns the budgets of the scenarios that apply to the chip that baseline was measured on.
func listBudgets(scenarios []scenario, baseline measurement) (budgets []chip.Budget) {
	selector := baseline.chip
	if !slices.ContainsFunc(scenarios, func(s scenario) bool { return s.chip == selector }) {
		selector = ""
	}
	for _, s := range scenarios {
		if s.chip == selector {
			budgets = append(budgets, chip.Budget{
				Chip:     baseline.chip,
				MaxFlash: s.flash.resolve(float64(baseline.cost.Flash)), MaxCycles: s.cycles.resolve(baseline.meanCycles),
			})
		}
	}
	return budgets
}
