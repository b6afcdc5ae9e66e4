package pipeline

import (
	"cmp"
	"maps"
	"slices"
)

// A term is ±(source << shift), where source indexes a list of values.
type term struct {
	source, shift int
	isNegative    bool
}

// A subexpression is first ± (second << distance), for two sources with first < second. A negative
// distance shifts first instead.
type subexpression struct {
	first, second, distance int
	isDifference            bool
}

func newSubexpression(a, b term) subexpression {
	return subexpression{a.source, b.source, b.shift - a.shift, a.isNegative != b.isNegative}
}

// listTerms returns the two terms whose sum is s.
func (s subexpression) listTerms() []term {
	return []term{{s.first, max(-s.distance, 0), false}, {s.second, max(s.distance, 0), s.isDifference}}
}

const (
	// maxSharedDistance limits the distance of a subexpression. A larger one widens the adders
	// after it by more than sharing saves.
	maxSharedDistance = 2

	// blockSize is the number of consecutive sources among which subexpressions are sought, so that
	// the time to find them is linear in the number of terms.
	blockSize = 32
)

// extractSubexpressions finds pairs of terms that occur in several rows, up to sign and shift. It
// returns them, and the rows with each occurrence replaced by one term, whose source is sourceCount
// plus the subexpression's index. Each of rows must be in increasing order of source.
func extractSubexpressions(rows [][]term, sourceCount int) (shared []subexpression, rewritten [][]term) {
	rewritten = make([][]term, len(rows))
	for first := 0; first < sourceCount; first += blockSize {
		block := make([][]term, len(rows))
		for i, row := range rows {
			begin, _ := findTerm(row, first)
			end, _ := findTerm(row, first+blockSize)
			block[i] = slices.Clone(row[begin:end])
		}
		shared = append(shared, extractFromBlock(block, sourceCount+len(shared))...)
		for i, row := range block {
			rewritten[i] = append(rewritten[i], row...)
		}
	}
	return shared, rewritten
}

// extractFromBlock replaces subexpressions in rows, most frequent first, and returns them. Their
// sources start at nextSource.
func extractFromBlock(rows [][]term, nextSource int) (shared []subexpression) {
	for {
		occurrences, maxCount := findOccurrences(rows), 0
		for _, rowIndexes := range occurrences {
			maxCount = max(maxCount, len(rowIndexes))
		}
		if maxCount < 2 {
			return shared
		}
		minCount := maxCount - maxCount/8 // so that the number of rounds is logarithmic in maxCount
		maps.DeleteFunc(occurrences, func(_ subexpression, rowIndexes []int) bool { return len(rowIndexes) < minCount })
		candidates := slices.SortedFunc(maps.Keys(occurrences), func(a, b subexpression) int {
			return cmp.Or(len(occurrences[b])-len(occurrences[a]), max(a.distance, -a.distance)-max(b.distance, -b.distance),
				a.second-b.second, a.first-b.first, a.distance-b.distance, occurrences[a][0]-occurrences[b][0])
		})
		for _, s := range candidates {
			// An earlier candidate may have taken one of the terms.
			rowIndexes := slices.DeleteFunc(occurrences[s], func(i int) bool {
				_, hasFirst := findTerm(rows[i], s.first)
				_, hasSecond := findTerm(rows[i], s.second)
				return !hasFirst || !hasSecond
			})
			if len(rowIndexes) < minCount {
				continue
			}
			for _, i := range rowIndexes {
				first, _ := findTerm(rows[i], s.first)
				second, _ := findTerm(rows[i], s.second)
				a, b := rows[i][first], rows[i][second]
				rows[i] = slices.Delete(slices.Delete(rows[i], second, second+1), first, first+1)
				rows[i] = append(rows[i], term{nextSource + len(shared), min(a.shift, b.shift), a.isNegative})
			}
			shared = append(shared, s)
		}
	}
}

// findOccurrences returns the indexes of the rows that contain each subexpression.
func findOccurrences(rows [][]term) map[subexpression][]int {
	occurrences := map[subexpression][]int{}
	for i, row := range rows {
		for k, a := range row {
			for _, b := range row[k+1:] {
				if s := newSubexpression(a, b); max(s.distance, -s.distance) <= maxSharedDistance {
					occurrences[s] = append(occurrences[s], i)
				}
			}
		}
	}
	return occurrences
}

// findTerm returns the index in row at which the term of source is or would be, and whether it is there.
func findTerm(row []term, source int) (int, bool) {
	return slices.BinarySearchFunc(row, source, func(t term, source int) int { return t.source - source })
}
