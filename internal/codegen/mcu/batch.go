package mcu

import (
	"slices"

	"github.com/mmp/mmp/internal/codegen/machine"
)

// collect returns a value for each item.
func collect[T, V any](items []T, get func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = get(item)
	}
	return values
}

// listIndexes returns 0 to count − 1.
func listIndexes(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

// partition returns the items with each key, in the order of the keys' first occurrence.
func partition[T any, K comparable](items []T, getKey func(T) K) (parts [][]T) {
	indexes := map[K]int{}
	for _, item := range items {
		key := getKey(item)
		if _, ok := indexes[key]; !ok {
			indexes[key], parts = len(parts), append(parts, nil)
		}
		parts[indexes[key]] = append(parts[indexes[key]], item)
	}
	return parts
}

// forEach emits code that runs body for every element of lists[i], for each item i of b. That is a
// loop, unless isUnrolled is set and the lists are equally long. The lists are not empty.
func forEach[T any](b *machine.Block, itemName string, lists [][]T, isUnrolled bool, body func(b *machine.Block, items []T)) {
	counts := collect(lists, func(list []T) int { return len(list) })
	if !isUnrolled || slices.Min(counts) < slices.Max(counts) {
		b.Repeat(itemName, counts, func(b *machine.Block) { body(b, slices.Concat(lists...)) })
		return
	}
	for k := range counts[0] {
		items := collect(lists, func(list []T) T { return list[k] })
		if counts[0] == 1 && len(lists) > 1 {
			body(b, items)
		} else {
			b.Repeat(itemName, slices.Repeat([]int{1}, len(lists)), func(b *machine.Block) { body(b, items) })
		}
	}
}

// forAll is forEach at the top level of a function.
func forAll[T any](b *machine.Block, itemName string, items []T, isUnrolled bool, body func(b *machine.Block, items []T)) {
	if len(items) > 0 {
		forEach(b, itemName, [][]T{items}, isUnrolled, body)
	}
}

// forChunks emits loops that have chunkLength of the indexes below count in each iteration. It calls
// body for each of those, with a variable of type t and the index that each iteration has there.
func forChunks(b *machine.Block, itemName string, count, chunkLength int, t machine.Type, body func(b *machine.Block, value *machine.Variable, indexes []int)) {
	chunks := slices.Collect(slices.Chunk(listIndexes(count), chunkLength))
	for _, chunks := range partition(chunks, func(chunk []int) int { return len(chunk) }) {
		forAll(b, itemName, chunks, false, func(b *machine.Block, chunks [][]int) {
			value := b.Declare("value", t)
			for k := range chunks[0] {
				body(b, value, collect(chunks, func(chunk []int) int { return chunk[k] }))
			}
		})
	}
}

// locateEach returns a reference to array[first + i·stride] for each item's index i.
func locateEach(b *machine.Block, array *machine.Array, indexes []int, first, stride int) machine.Reference {
	return b.Locate(array, collect(indexes, func(i int) int { return first + i*stride }))
}

// An extent is an interval that grows to contain values.
type extent struct{ lower, upper int64 }

func (e *extent) include(values ...int64) {
	e.lower, e.upper = min(e.lower, slices.Min(values)), max(e.upper, slices.Max(values))
}

func (e *extent) chooseType() machine.Type { return machine.ChooseType(e.lower, e.upper) }

// addParameter adds each item's value to v.
func addParameter(b *machine.Block, v *machine.Variable, name string, values []int32) {
	b.Line(func() { b.Add(v, b.GetParameter(name, v.Type, values)) })
}

// subtractParameter subtracts each item's value from v.
func subtractParameter(b *machine.Block, v *machine.Variable, name string, values []int32) {
	b.Line(func() { b.Accumulate(v, b.GetParameter(name, v.Type, values), 0, true) })
}
