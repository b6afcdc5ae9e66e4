package data

// A ColumnType is what a file declares about a column. The zero value declares nothing, so that
// the text of a cell determines whether it is a number, a label or missing.
type ColumnType struct {
	// IsString marks a column of labels: "1.10" differs from "1.1", and only "" is missing.
	// Its cells are parsed as numbers only for a caller that requires numbers.
	IsString bool
	// IsIndex marks a column that identifies the rows, such as the index of a pandas DataFrame.
	IsIndex bool
	// TicksPerSecond is the resolution at which the file stores a duration or a time of day, and
	// 0 for any other column. The cells are in seconds at every resolution.
	TicksPerSecond int64
	// DateOrder is the order of any dates in the column; see [Table.WithDateOrder].
	DateOrder DateOrder
}

// Type returns what the column's file declares about it.
func (c *Column) Type() ColumnType { return c.declared }

// isMissingLabel reports whether text is a missing value where the column is read as labels.
func (c *Column) isMissingLabel(text string) bool {
	return text == "" || !c.declared.IsString && IsMissing(text)
}

// computeLabelKey is labelKey for a cell of the column.
func (c *Column) computeLabelKey(text string, byValue bool) string {
	if c.declared.IsString {
		return normalizeLabel(text)
	}
	return labelKey(text, c.decimal, byValue)
}
