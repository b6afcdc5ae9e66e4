// Package chip names the microcontrollers that a model can be trained and exported for, and
// describes their budgets and what a model's C costs on them.
package chip

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Name identifies a processor core.
type Name string

// The supported cores.
const (
	AVR      Name = "avr"       // 8 bits, with a multiplier, as in the ATmega328P
	CortexM0 Name = "cortex-m0" // also the M0+
	CortexM4 Name = "cortex-m4"
	RV32I    Name = "rv32i"
	RV32EC   Name = "rv32ec" // 16 registers and compressed instructions, as in the CH32V003
)

// ListNames returns the supported cores.
func ListNames() []Name { return []Name{AVR, CortexM0, CortexM4, RV32I, RV32EC} }

// A Goal selects among the implementations of a model that meet a [Budget].
type Goal string

// The goals.
const (
	Size  Goal = "size"  // minimize flash
	Speed Goal = "speed" // minimize cycles
)

// A Cost is an upper bound on what one prediction needs, from the inputs to the class. For a
// signal, the RAM includes the state of a stream, and the cycles are those of one hop of NAME_push.
type Cost struct {
	Flash  int `json:"flash"`  // bytes of code and constants
	RAM    int `json:"ram"`    // bytes of stack, with every frame but without the caller's arrays
	Cycles int `json:"cycles"` // worst case, with no flash wait states
}

func (c Cost) String() string {
	return fmt.Sprintf("%d bytes of flash, %d bytes of RAM and %d cycles", c.Flash, c.RAM, c.Cycles)
}

// A Budget limits the [Cost] on one chip. A limit of 0 is no limit, except that [AVR] then has
// those of the ATmega328P.
type Budget struct {
	Chip      Name `json:"chip,omitzero"`
	MaxFlash  int  `json:"max_flash,omitzero"`
	MaxRAM    int  `json:"max_ram,omitzero"`
	MaxCycles int  `json:"max_cycles,omitzero"`
}

// The memories of the ATmega328P, and the flash that AVR's lpm instruction can address.
const (
	atmega328Flash, atmega328RAM = 32 << 10, 2 << 10
	maxAVRFlash                  = 64 << 10
)

// Validate returns an error for an unknown chip, a negative limit, or a limit without a chip.
func (b Budget) Validate() error {
	switch {
	case b == Budget{}:
		return nil
	case b.Chip == "":
		return fmt.Errorf("a limit on flash, RAM or cycles needs Budget.Chip, one of %q", ListNames())
	case !slices.Contains(ListNames(), b.Chip):
		return fmt.Errorf("Budget.Chip must be one of %q, got %q", ListNames(), b.Chip)
	case min(b.MaxFlash, b.MaxRAM, b.MaxCycles) < 0:
		return fmt.Errorf("Budget.MaxFlash, Budget.MaxRAM and Budget.MaxCycles must be >= 0, got %d, %d and %d", b.MaxFlash, b.MaxRAM, b.MaxCycles)
	}
	return nil
}

// Override returns the budget of an export, given that b is the model's own. The limits of b remain
// unless another chip or a goal is requested. [Speed] with no chip at all selects the C of [RV32I],
// which is portable.
func (b Budget) Override(requested Budget, goal Goal) Budget {
	if goal != "" || requested.Chip != "" && requested.Chip != b.Chip {
		b = Budget{Chip: cmp.Or(requested.Chip, b.Chip)}
	}
	if b.Chip == "" && goal == Speed {
		b.Chip = RV32I
	}
	return Budget{b.Chip, cmp.Or(requested.MaxFlash, b.MaxFlash), cmp.Or(requested.MaxRAM, b.MaxRAM), cmp.Or(requested.MaxCycles, b.MaxCycles)}
}

// ReserveArrays returns b with the caller's arrays of inputs and outputs subtracted from the RAM of
// the chip itself. A limit that b states is unchanged. The inputs of a signal are those of one sample.
func (b Budget) ReserveArrays(inputCount, outputCount int) (Budget, error) {
	ram, arrayBytes := b.GetLimits().RAM, 4*(inputCount+outputCount)
	if b.MaxRAM > 0 || ram == 0 {
		return b, nil
	}
	if arrayBytes >= ram {
		return b, fmt.Errorf("the %d inputs and %d outputs alone take %d bytes of RAM, but an ATmega328P has %d; for a larger part, set Budget.MaxRAM",
			inputCount, outputCount, arrayBytes, ram)
	}
	b.MaxRAM = ram - arrayBytes
	return b, nil
}

// GetLimits returns the limits that apply, those of the chip itself included. 0 is no limit.
func (b Budget) GetLimits() Cost {
	limits := Cost{b.MaxFlash, b.MaxRAM, b.MaxCycles}
	if b.Chip == AVR {
		limits.Flash, limits.RAM = min(cmp.Or(b.MaxFlash, atmega328Flash), maxAVRFlash), cmp.Or(b.MaxRAM, atmega328RAM)
	}
	return limits
}

// ComputeUsage returns the largest ratio of a cost to its limit. It is at most 1 if the cost fits.
func (b Budget) ComputeUsage(cost Cost) (usage float64) {
	for _, r := range b.listResources(cost) {
		usage = max(usage, float64(r.needed)/float64(r.limit))
	}
	return usage
}

// CountExcesses returns the number of limits that the cost exceeds.
func (b Budget) CountExcesses(cost Cost) int { return len(b.listExcesses(cost)) }

func (b Budget) listExcesses(cost Cost) []resource {
	return slices.DeleteFunc(b.listResources(cost), func(r resource) bool { return r.needed <= r.limit })
}

type resource struct {
	unit, field   string
	needed, limit int
}

// listResources returns the resources that have a limit.
func (b Budget) listResources(cost Cost) []resource {
	limits := b.GetLimits()
	return slices.DeleteFunc([]resource{
		{"bytes of flash", "MaxFlash", cost.Flash, limits.Flash},
		{"bytes of RAM", "MaxRAM", cost.RAM, limits.RAM},
		{"cycles", "MaxCycles", cost.Cycles, limits.Cycles},
	}, func(r resource) bool { return r.limit == 0 })
}

// A BudgetError reports that the implementation that comes closest to a budget still exceeds it.
type BudgetError struct {
	Budget Budget
	Cost   Cost
}

func (e *BudgetError) Error() string {
	var excesses []string
	for _, r := range e.Budget.listExcesses(e.Cost) {
		excesses = append(excesses, fmt.Sprintf("%d %s, above the limit of %d (Budget.%s)", r.needed, r.unit, r.limit, r.field))
	}
	return fmt.Sprintf("on %s the model needs %s", e.Budget.Chip, strings.Join(excesses, ", and "))
}
