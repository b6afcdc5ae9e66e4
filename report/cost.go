package report

import (
	"cmp"
	"math"

	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen/mcu"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// A costSection has the cost of one prediction, and of the C for a chip if the page has one.
type costSection struct {
	Counts         nn.Counts
	ActivationBits int

	Program   *fixed.Program
	NoProgram string // why Program is nil

	Resources  []resource
	Layers     []mcu.Layer
	OverBudget string // by how much the closest code misses the limits
}

// A resource is flash, RAM or cycles.
type resource struct {
	Name, Unit  string
	Used, Limit int // a Limit of 0 is no limit
}

// Usage returns the fraction of the limit that is used.
func (r resource) Usage() float64 { return float64(r.Used) / float64(r.Limit) }

// BarLength returns Usage in percent, and at most 100.
func (r resource) BarLength() float64 { return min(math.Round(100*r.Usage()), 100) }

func (p *page) addCost() (err error) {
	m, s := p.Model, &p.Cost
	if err := p.Budget.Validate(); err != nil {
		return err
	}
	s.Counts, s.ActivationBits = m.Network.Count(), cmp.Or(m.ActivationBits, 32)
	if p.integerModel, err = m.Integer(); err != nil && p.Budget.Chip != "" {
		return err
	} else if err != nil {
		s.NoProgram = p.TranslateMessage(err.Error())
		return nil
	}
	if s.Program = p.integerModel.Program(); p.Budget.Chip == "" {
		return nil
	}
	plan, err := mcu.NewPlan(ir.Unwrap(s.Program), m.Schema.Signal, !m.IsRegression(), p.Budget, p.Goal)
	if plan == nil {
		return err
	} else if err != nil {
		s.OverBudget = p.TranslateMessage(err.Error())
	}
	cost, limits := plan.Cost, p.Budget.GetLimits()
	s.Resources = []resource{{"Flash", "bytes", cost.Flash, limits.Flash}, {"RAM", "bytes", cost.RAM, limits.RAM}, {"Cycles", "", cost.Cycles, limits.Cycles}}
	s.Layers = plan.ListLayers()
	return nil
}
