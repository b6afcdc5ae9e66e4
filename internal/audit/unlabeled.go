package audit

// This file audits a table that has no target, by giving the usual tests a substitute for one.

import (
	"math"

	"github.com/mmp/mmp/data"
)

// setUnrelatedTargets gives each row a target that no column predicts, and that only its copies share.
func (a *Table) setUnrelatedTargets() {
	for i, hash := range a.hashRows() {
		a.targets[a.rows[i]] = math.Ldexp(float64(hash>>40), -24)
	}
}

// setSummaryTargets makes each row's target the sum of some standardized inputs. Rows that are alike
// within an entity or over time then have similar targets.
func (a *Table) setSummaryTargets() {
	var variables []variable
	for _, in := range a.selectInputs(maxComparedInputs, func(in *input) bool { return in.Kind == data.Numeric && in.Min < in.Max }) {
		variables = append(variables, a.newVariable(in))
	}
	if variables == nil {
		return
	}
	for _, row := range a.rows {
		a.targets[row] = 0
		for _, v := range variables {
			a.targets[row] += v.get(row)
		}
	}
}
