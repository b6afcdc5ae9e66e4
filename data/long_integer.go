package data

import (
	"fmt"
	"reflect"
)

// longIntegers is the store of an array's column of integers that float64 would round. Each cell
// refers to its decimal text, so that ids and class codes stay distinct.
type longIntegers[T Number] struct {
	strided[T]
	textIndexes map[T]int
}

func (s *longIntegers[T]) cell(row int) (float64, int) {
	return 0, s.textIndexes[s.values[row*s.stride]]
}

// findLongIntegerColumns returns the set of columns of a row-major array that contain an integer
// of magnitude 2^53 or more.
func findLongIntegerColumns[T Number](cells []T, width int) map[int]bool {
	if kind := reflect.TypeFor[T]().Kind(); kind != reflect.Int64 && kind != reflect.Uint64 && kind != reflect.Int {
		return nil
	}
	columns := map[int]bool{}
	for i, cell := range cells {
		if x := float64(cell); x >= 1<<53 || x <= -1<<53 {
			columns[i%width] = true
		}
	}
	return columns
}

// preserveLongIntegers gives c, whose store is cells, an exact text for each value. A column with
// more than maxTextCount distinct values is unchanged, which bounds the memory of the texts.
func preserveLongIntegers[T Number](c *Column, cells *strided[T], maxTextCount int) {
	textIndexes := map[T]int{}
	for row := range c.rows {
		value := cells.values[row*cells.stride]
		if _, ok := textIndexes[value]; !ok {
			if len(textIndexes) == maxTextCount {
				return
			}
			textIndexes[value] = len(textIndexes)
		}
	}
	c.cells, c.texts.strings = &longIntegers[T]{*cells, textIndexes}, make([]string, len(textIndexes))
	for value, i := range textIndexes {
		c.texts.strings[i] = fmt.Sprintf("%d", any(value))
	}
}
