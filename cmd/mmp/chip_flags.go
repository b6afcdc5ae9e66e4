package main

import (
	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
)

// chipFlags are the flags of export and inspect that select the C for a chip.
type chipFlags struct {
	Chip      chip.Name `group:"The chip:" enum:",avr,cortex-m0,cortex-m4,rv32i,rv32ec" default:"" placeholder:"CHIP" help:"avr, cortex-m0, cortex-m4, rv32i or rv32ec. Defaults to the chip of training."`
	Optimize  chip.Goal `group:"The chip:" enum:",size,speed" default:"" placeholder:"GOAL" help:"size or speed; overrides the budget of training. By default the code is the fastest within that budget."`
	MaxFlash  size      `group:"The chip:" placeholder:"N" help:"Maximum bytes of code and constants, as in 16k."`
	MaxRAM    size      `group:"The chip:" name:"max-ram" placeholder:"N" help:"Maximum bytes of stack, plus the streaming state of a signal model."`
	MaxCycles count     `group:"The chip:" placeholder:"N" help:"Maximum cycles per row or window."`
}

func (f *chipFlags) getBudget() chip.Budget {
	return chip.Budget{Chip: f.Chip, MaxFlash: int(f.MaxFlash), MaxRAM: int(f.MaxRAM), MaxCycles: int(f.MaxCycles)}
}

// resolveBudget returns the budget that applies to m.
func (f *chipFlags) resolveBudget(m *mmp.Model) (chip.Budget, error) {
	budget := m.Budget.Override(f.getBudget(), f.Optimize)
	if err := budget.Validate(); err != nil {
		return budget, usagef("%w", err)
	}
	return budget, nil
}
