package data

import (
	"fmt"
	"slices"
)

// NewDictionaryColumn returns a column whose cell in each row is texts[indexes[row]], as in a pandas
// Categorical. It wraps both slices. The text "" is a missing value.
func NewDictionaryColumn(name string, indexes []uint16, texts []string, declared ColumnType) (*Column, error) {
	if row := slices.IndexFunc(indexes, func(index uint16) bool { return int(index) >= len(texts) }); row >= 0 {
		return nil, fmt.Errorf("column %s: indexes[%d] is %d, but there are %d texts", quote(name), row, indexes[row], len(texts))
	}
	return &Column{name: name, rows: len(indexes), cells: textIndexes(indexes), texts: textList{strings: texts}, declared: declared}, nil
}

// textIndexes is the store of a column in which every cell is the index of a text.
type textIndexes []uint16

func (t textIndexes) cell(row int) (float64, int) { return 0, int(t[row]) }

func (t textIndexes) readNumbers(dst []float64, first int, ofText []float64) {
	for i, index := range t[first:][:len(dst)] {
		dst[i] = ofText[index]
	}
}
