package report

import (
	"math/bits"
	"time"

	"github.com/mmp/mmp/verify"
)

// The CPU time of a signal model's explanations, and of any model's certificates. Both are compared
// with estimates and not with a clock, so that the page is reproducible.
const (
	explanationBudget = time.Second
	certificateBudget = 600 * time.Millisecond
)

// limitExplainedRows returns rowCount, or fewer if their explanations would take too long.
func (p *page) limitExplainedRows(rowCount int) int {
	m, counts := p.Model, p.Cost.Counts
	if m.Schema.Signal == nil {
		if m.Anomaly != nil { // its explanation evaluates many rows for each field
			return min(rowCount, max(20*rowCount/len(m.Schema.Fields), 20))
		}
		return rowCount
	}
	cost := 50*time.Duration(m.Network.CountUnits()) + 2*time.Duration(counts.SumOperations())
	if m.Anomaly != nil || m.HasUnknownClass { // the search for a normal window evaluates the prototypes for each feature
		cost += 150 * time.Duration(counts.Weights)
	}
	return p.limitRowCount(rowCount, cost, explanationBudget/time.Duration(len(p.ListPlottedOutputs())))
}

// limitCertifiedRows is limitExplainedRows for certificates at distanceCount distances.
func (p *page) limitCertifiedRows(rowCount, distanceCount int) int {
	intervals, forms := verify.EstimateCost(p.Model.Network)
	if p.Model.IsRegression() {
		return p.limitRowCount(rowCount, intervals+forms, certificateBudget/time.Duration(distanceCount))
	}
	// A binary search tries a row at a few distances, and intervals suffice for about a third of those.
	return p.limitRowCount(rowCount, intervals+forms*2/3, certificateBudget/time.Duration(bits.Len(uint(distanceCount))))
}

// limitRowCount returns as many rows of rowCost as fit in budget, and at most rowCount.
func (p *page) limitRowCount(rowCount int, rowCost, budget time.Duration) int {
	const minRowCount, fieldCost = 20, 50 * time.Nanosecond
	rowCost += fieldCost * time.Duration(len(p.Model.Schema.Fields))
	return min(rowCount, max(int(budget/rowCost), minRowCount))
}
