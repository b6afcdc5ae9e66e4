package mmp

// PredictRecord returns the prediction for a record given as in [Model.Row].
func (m *Model) PredictRecord(record any) (Prediction, error) {
	row, err := m.Row(record)
	if err != nil {
		return Prediction{}, err
	}
	return m.Predict(row)
}

// Row returns the raw row for a record: a map from column names, a struct, or a
// pointer to either.
//
// A struct field matches a column by its mmp tag, as in `mmp:"body_mass"`, or
// else by its json, db or csv tag or its name, ignoring case and underscores
// where that leaves one match. Keys and fields that the model does not read are
// ignored, but a column with none is an error, so that a misspelt name cannot
// pass for a missing value.
//
// A value is a number, string, boolean or driver.Valuer, such as sql.NullString,
// or a pointer to one. It is read as the cell of a file is, and nil, NaN or NULL
// is a missing value. [github.com/mmp/mmp/data.FromStructs] has the
// details, and makes a table by the same rules.
func (m *Model) Row(record any) ([]float64, error) {
	e, err := m.engine()
	if err != nil {
		return nil, err
	}
	return e.records.Read(record)
}
