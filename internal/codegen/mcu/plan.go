// Package mcu generates C for a microcontroller, and is its cost model.
//
// It implements each layer of the integer program in several forms, measures each form with package
// machine, and chooses the combination that best meets a budget. The cost is that of the very
// instructions that are generated, so it needs no toolchain.
package mcu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/codegen/stream"
	"github.com/mmp/mmp/internal/ir"
)

// A Plan is the chosen implementation of a program.
type Plan struct {
	Cost chip.Cost

	*structure
	layers   []*implementation // of all routines; nil until the plan is complete
	class    *machine.Function // nil for a regression
	classRAM int

	// While plans are compared, each shares all but its last layer with another.
	previous *Plan
	last     *implementation
}

// A structure is what all plans of a program have in common.
type structure struct {
	chip     chip.Name
	target   *machine.Target
	routines []*routine
	Schedule *stream.Schedule // nil unless the program is that of a signal
}

// defaultFlashLimit is the most flash that is spent on speed alone, with no goal and no limit on flash.
const defaultFlashLimit = 16 << 10

// NewPlan returns the implementation of a program that meets a valid budget and best serves the goal.
// Without a goal that is the fastest. If none meets the budget, it returns the closest together with
// a [chip.BudgetError]. The signal is that of the program's schema, and is nil for a table.
func NewPlan(program *ir.Program, signal *data.Signal, isClassifier bool, budget chip.Budget, goal chip.Goal) (*Plan, error) {
	if budget.Chip == "" {
		return nil, errors.New("the cost depends on the chip; set Budget.Chip")
	}
	if !slices.Contains([]chip.Goal{"", chip.Size, chip.Speed}, goal) {
		return nil, fmt.Errorf("the goal must be %q or %q, got %q", chip.Size, chip.Speed, goal)
	}
	inputCount := program.Inputs
	if signal != nil {
		inputCount = len(signal.Channels)
	}
	budget, err := budget.ReserveArrays(inputCount, program.Outputs())
	if err != nil {
		return nil, err
	}
	plans, layers := listEmptyPlans(program, signal, isClassifier, budget.Chip)
	maxOperations := maxUnrolledOperations
	if limit := budget.GetLimits().Flash; limit > 0 {
		maxOperations = min(maxOperations, max(limit, 1<<12))
	}
	for _, l := range layers {
		implementations := l.listImplementations(plans[0].target, maxOperations)
		if implementations == nil {
			return nil, fmt.Errorf("%s has too few registers for layer %s", budget.Chip, l.name)
		}
		plans = extendPlans(plans, implementations)
	}
	for _, p := range plans {
		p.completeCost()
	}

	best := slices.MinFunc(plans, func(a, b *Plan) int {
		return slices.Compare(computeRank(a.Cost, budget, goal), computeRank(b.Cost, budget, goal))
	})
	if budget.ComputeUsage(best.Cost) > 1 {
		return best, &chip.BudgetError{Budget: budget, Cost: best.Cost}
	}
	for _, l := range best.layers {
		if err := best.target.CheckTables(l.Function); err != nil {
			return nil, err
		}
	}
	return best, nil
}

// listEmptyPlans returns a plan that implements no layer yet for each form of NAME_class, and the layers.
func listEmptyPlans(program *ir.Program, signal *data.Signal, isClassifier bool, name chip.Name) (plans []*Plan, layers []*layer) {
	base := Plan{structure: &structure{chip: name, target: machine.GetTarget(name), Schedule: stream.NewSchedule(program, signal)}}
	if signal == nil {
		base.routines = []*routine{newPredictRoutine(program)}
	} else {
		base.routines = newStreamRoutines(base.Schedule, program.Outputs())
	}
	for _, r := range base.routines {
		r.layOut(base.target.WordBytes)
		layers, base.Cost = append(layers, r.layers...), addOverhead(base.Cost, base.target.MeasureBranches(r.body))
	}
	if !isClassifier {
		return []*Plan{&base}, layers
	}
	for _, isUnrolled := range []bool{false, true} {
		p := new(base)
		p.class = newClassFunction(p.target, program.Outputs(), isUnrolled)
		cost, _ := p.target.MeasureFunction(p.class)
		cost = addOverhead(cost, p.target.MeasureOverhead(p.getClassRoutine()))
		p.classRAM, cost.RAM = cost.RAM, 0
		p.Cost = addOverhead(p.Cost, cost)
		plans = append(plans, p)
	}
	return plans, layers
}

// withLayer returns a copy of p that implements one more layer. Its RAM is that of the arrays alone.
func (p *Plan) withLayer(next *implementation) *Plan {
	q := new(*p)
	q.previous, q.last, q.Cost = p, next, p.addLayerCost(next)
	return q
}

func (p *Plan) addLayerCost(next *implementation) chip.Cost {
	return chip.Cost{
		Flash: p.Cost.Flash + next.cost.Flash, Cycles: p.Cost.Cycles + next.cost.Cycles,
		RAM: max(p.Cost.RAM, next.layer.routine.sharedBytes+next.cost.RAM),
	}
}

// completeCost lists the layers of a plan that has them all, and adds what it costs beyond them.
func (p *Plan) completeCost() {
	for q := p; q.last != nil; q = q.previous {
		p.layers = append(p.layers, q.last)
	}
	slices.Reverse(p.layers)
	stackBytes := 0
	for _, r := range p.routines {
		overhead := p.target.MeasureOverhead(p.getRoutine(r))
		p.Cost.Flash, p.Cost.Cycles = p.Cost.Flash+overhead.Flash, p.Cost.Cycles+overhead.Cycles*r.callCount
		for _, l := range p.getLayers(r) {
			stackBytes = max(stackBytes, overhead.RAM+l.cost.RAM)
		}
	}
	if p.Cost.RAM = stackBytes; p.Schedule == nil {
		p.Cost.RAM = max(stackBytes, p.classRAM)
		return
	}
	p.Cost = addOverhead(p.Cost, p.Schedule.MeasureDriver(p.chip))
	p.Cost.RAM = max(p.Cost.RAM, p.classRAM) + p.Schedule.CountRAMBytes()
}

// computeRank returns the keys by which plans are sorted, the best first. Of those that do not fit, the
// best exceeds the fewest limits, so that its costs say how far to raise only those.
func computeRank(cost chip.Cost, budget chip.Budget, goal chip.Goal) []float64 {
	usage, flash, cycles := max(budget.ComputeUsage(cost), 1), float64(cost.Flash), float64(cost.Cycles)
	switch {
	case usage > 1:
		return []float64{float64(1 + budget.CountExcesses(cost)), usage, flash, cycles}
	case goal == chip.Size:
		return []float64{usage, flash, cycles}
	case goal == "" && budget.MaxFlash == 0:
		return []float64{usage, max(flash, defaultFlashLimit), cycles}
	}
	return []float64{usage, cycles, flash}
}

func addOverhead(a, b chip.Cost) chip.Cost {
	return chip.Cost{Flash: a.Flash + b.Flash, RAM: a.RAM + b.RAM, Cycles: a.Cycles + b.Cycles}
}

// maxPlanCount bounds the time that a very deep program takes.
const maxPlanCount = 1024

// An extension is a plan with one more layer, before it is known to be worth building.
type extension struct {
	cost chip.Cost
	plan *Plan
	next *implementation
}

// extendPlans appends each implementation to each plan, and keeps the Pareto front of the results.
func extendPlans(plans []*Plan, implementations []*implementation) []*Plan {
	extensions := make([]extension, 0, len(plans)*len(implementations))
	for _, p := range plans {
		for _, next := range implementations {
			extensions = append(extensions, extension{p.addLayerCost(next), p, next})
		}
	}
	slices.SortFunc(extensions, func(a, b extension) int {
		if a.cost.Flash != b.cost.Flash {
			return a.cost.Flash - b.cost.Flash
		}
		return cmp.Or(a.cost.Cycles-b.cost.Cycles, a.cost.RAM-b.cost.RAM)
	})
	front := selectFront(extensions, 30)
	for bits := 9; len(front) > maxPlanCount && bits > 0; bits-- {
		front = selectFront(extensions, bits)
	}
	return collect(front, func(e extension) *Plan { return e.plan.withLayer(e.next) })
}

// selectFront returns the extensions, sorted by flash, that save some RAM or 2^−bits of the cycles
// over each one that is selected before them.
func selectFront(extensions []extension, bits int) (front []extension) {
	var limits []chip.Cost // the fewest cycles so far for each amount of RAM
	for _, e := range extensions {
		if slices.ContainsFunc(limits, func(c chip.Cost) bool { return c.RAM <= e.cost.RAM && c.Cycles-c.Cycles>>bits <= e.cost.Cycles }) {
			continue
		}
		limits = append(slices.DeleteFunc(limits, func(c chip.Cost) bool { return c.RAM == e.cost.RAM }), e.cost)
		front = append(front, e)
	}
	return front
}

func (p *Plan) getLayers(r *routine) []*implementation {
	return p.layers[r.firstLayer:][:len(r.layers)]
}

func (p *Plan) getRoutine(r *routine) *machine.Routine {
	functions := collect(p.getLayers(r), func(l *implementation) *machine.Function { return l.Function })
	return &machine.Routine{Functions: functions, Body: r.body, SharedBytes: r.sharedBytes, ArgumentCount: 2}
}

func (p *Plan) getClassRoutine() *machine.Routine {
	return &machine.Routine{Functions: []*machine.Function{p.class}, Body: []machine.Statement{{}}, ArgumentCount: 1}
}
