package verify

import (
	"fmt"
	"math"
)

// The range and the precision of [SearchRadii], as ratios.
const (
	maxRadiusRatio  = 1 << 20 // to or from the initial radius
	radiusPrecision = 1.002
)

// SearchRadii returns, for each of rowCount rows, the largest radius that isCertified
// accepts, to within 0.2%. It calls isCertified with the rows whose search is not
// finished, and a radius for each.
//
// The first radius is initial, which must be positive, so a result is at least initial
// exactly when that radius is accepted. The search stops at 2²⁰ times initial, and
// returns 0 for a row that fails at 2⁻²⁰ times initial.
func SearchRadii(rowCount int, initial float64, isCertified func(rows []int, radii []float64) []bool) []float64 {
	if !(initial > 0) {
		panic(fmt.Sprintf("verify: the initial radius must be > 0, got %v", initial))
	}
	proved, failed := make([]float64, rowCount), make([]float64, rowCount)
	rows, radii := make([]int, rowCount), make([]float64, rowCount)
	for row := range rows {
		rows[row], radii[row], failed[row] = row, initial, math.Inf(1)
	}
	for len(rows) > 0 {
		pendingCount := 0
		for i, ok := range isCertified(rows, radii) {
			row := rows[i]
			if ok {
				proved[row] = radii[i]
			} else {
				failed[row] = radii[i]
			}
			if next, isPending := chooseNextRadius(initial, proved[row], failed[row]); isPending {
				rows[pendingCount], radii[pendingCount] = row, next
				pendingCount++
			}
		}
		rows, radii = rows[:pendingCount], radii[:pendingCount]
	}
	return proved
}

// chooseNextRadius searches exponentially until it has a proved and a failed radius,
// and then bisects on a logarithmic scale.
func chooseNextRadius(initial, proved, failed float64) (next float64, isPending bool) {
	switch {
	case proved == 0:
		return failed / 4, failed > initial/maxRadiusRatio
	case math.IsInf(failed, 1):
		return proved * 4, proved < min(initial*maxRadiusRatio, math.MaxFloat64/8)
	}
	return proved * math.Sqrt(failed/proved), failed > proved*radiusPrecision
}
