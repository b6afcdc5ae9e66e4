package mmp

import (
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/codegen/mcu"
	"github.com/mmp/mmp/internal/ir"
)

// MeasureCost returns the flash, RAM and cycles of the model's C on the chip of m.Budget, without
// compiling it. The code is that which meets the budget and best serves the goal, which may be "".
// If no code meets it, the cost is that of the closest, and the error is a [*chip.BudgetError].
func (m *Model) MeasureCost(goal chip.Goal) (chip.Cost, error) {
	integer, err := m.Integer()
	if err != nil {
		return chip.Cost{}, err
	}
	return integer.measureProgram(goal)
}

// measureProgram is [Model.MeasureCost] for a model that is already lowered.
func (m *Model) measureProgram(goal chip.Goal) (chip.Cost, error) {
	plan, err := mcu.NewPlan(ir.Unwrap(m.program), m.Schema.Signal, !m.IsRegression(), m.Budget, goal)
	if plan == nil {
		return chip.Cost{}, err
	}
	return plan.Cost, err
}
