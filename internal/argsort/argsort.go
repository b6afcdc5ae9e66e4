// Package argsort sorts the indexes of a slice by its elements.
package argsort

import "slices"

// SortIndexes returns the indexes of values in the order that a stable sort by compare gives.
func SortIndexes[T any](values []T, compare func(a, b T) int) []int {
	indexes := make([]int, len(values))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortStableFunc(indexes, func(i, j int) int { return compare(values[i], values[j]) })
	return indexes
}
