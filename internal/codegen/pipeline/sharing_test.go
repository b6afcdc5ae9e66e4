package pipeline

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// expandTerms returns the coefficient of each original source in the sum of terms.
func expandTerms(terms []term, shared []subexpression, sourceCount int) []int {
	coefficients := make([]int, sourceCount)
	for _, t := range terms {
		weight := 1 << t.shift
		if t.isNegative {
			weight = -weight
		}
		if t.source < sourceCount {
			coefficients[t.source] += weight
			continue
		}
		for j, coefficient := range expandTerms(shared[t.source-sourceCount].listTerms(), shared, sourceCount) {
			coefficients[j] += weight * coefficient
		}
	}
	return coefficients
}

func TestSharingPreservesSumsAndSavesAdders(t *testing.T) {
	const sourceCount, rowCount = 2*blockSize + 5, 24
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([][]term, rowCount)
	for i := range rows {
		for j := range sourceCount {
			rows[i] = append(rows[i], term{j, random.IntN(4), random.IntN(2) == 0})
		}
	}
	shared, rewritten := extractSubexpressions(rows, sourceCount)
	adderCount := len(shared)
	for i, row := range rewritten {
		adderCount += len(row) - 1
		if got, expected := expandTerms(row, shared, sourceCount), expandTerms(rows[i], nil, sourceCount); !slices.Equal(got, expected) {
			t.Errorf("row %d has the coefficients %v, expected %v", i, got, expected)
		}
	}
	if unsharedCount := rowCount * (sourceCount - 1); adderCount > unsharedCount*3/4 {
		t.Errorf("%d adders remain of %d, expected at most three quarters", adderCount, unsharedCount)
	}
}
