package audit

import (
	"math"
	"strings"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/lazyregexp"
)

var totalLabel = lazyregexp.New(`(?i)^((grand )?totals?|sum|totale|totaal|summe|gesamt|somme|suma|итого|合計|合计)\s*:?$`)

// HasTotalsRow reports whether the last row of t sums the rows above it, as a spreadsheet's does.
// Either most of its numbers are their columns' sums, or one is and another cell says "Total".
func HasTotalsRow(t *data.Table) bool {
	last := t.Rows() - 1
	if last < 3 || t.Shape() != nil {
		return false
	}
	var numberCount, sumCount int
	hasLabel := false
	for _, c := range t.Columns() {
		hasLabel = hasLabel || totalLabel.MatchString(strings.TrimSpace(c.Text(last)))
		if numberCount-sumCount > 8 {
			break
		}
		get := c.NewNumberReader()
		if total := get(last); total != 0 && !math.IsNaN(total) {
			if numberCount++; isColumnSum(total, get, last) {
				sumCount++
			}
		}
	}
	return sumCount > 0 && (hasLabel || 2*sumCount > numberCount && (sumCount > 1 || last >= minRowCount))
}

// isColumnSum reports whether total is the sum of several of the first count values.
func isColumnSum(total float64, get func(row int) float64, count int) bool {
	var sum, squares float64
	termCount := 0
	for row := range count {
		if x := get(row); x != 0 && !math.IsNaN(x) {
			sum, squares, termCount = sum+x, squares+x*x, termCount+1
		}
	}
	return termCount >= 3 && MatchesSum(total, sum, math.Sqrt(squares))
}

// MatchesSum reports whether total equals the sum of some values, whose Euclidean norm is given. It
// allows for values that were rounded after they were added.
func MatchesSum(total, sum, norm float64) bool { return math.Abs(sum-total) <= 1e-3*norm }
