// Package data holds tables in memory and turns their rows into a network's inputs.
//
// A [Table] is a list of named columns. Build one from slices with [NewTable], [FromRows],
// [FromArray] or [FromStructs], or read one with package files. A cell is a number, a text or
// missing, and "12" is read as a number or as a label by whoever asks.
// A typed file, such as Parquet, also gives each column a [ColumnType].
//
// A [Schema] gives each input column its type and its coding. [Infer] derives one from the
// training table, and a model carries it from then on, so a column keeps the type it had in
// training. A row passes through two forms:
//
//	raw      one float64 a field: a number, a category's code, Unknown, or NaN for missing
//	encoded  Schema.Width float32s: numbers shifted and scaled by a power of two, flags for
//	         missing values, and categories one-hot
//
// [Schema.Bind] matches a table's columns to the fields and gives random access to both forms
// without copying the table. [Target] does the same for the column to predict, and a
// [RecordReader] for a single map or struct.
//
// A [Cutter] turns recordings, such as [Join] makes of several tables, into a table whose rows are
// windows, and [Table.WithLayout] does so for an array. Its schema has a [Signal].
//
// Columns are matched by name: an exact match wins, and letter case is ignored only where that
// leaves one match. Categories and classes keep their case, except that TRUE is true; and where
// they are numbers, 1.0 is 1.
//
// The package links no file format, so a program that only predicts stays small.
package data
