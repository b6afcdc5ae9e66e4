// Package mmp trains and runs Min-Max-Plus neural networks: small models that
// need no multiplication, and that one can prove things about.
//
// A [Model] joins a network to the columns it reads and the target it
// predicts. Get one from Fit, or from Load:
//
//	m, err := mmp.Load("model.mmp")
//	p, err := m.PredictRecord(map[string]any{"island": "Dream", "body_mass_g": 3800})
//	fmt.Println(p.Label)
//
// There are three ways to predict, and they give the same bits:
//
//   - [Model.PredictRecord] takes one row as a struct, or a map from column names.
//   - [Model.Predict] takes one raw row, a float64 for each field of the schema,
//     and allocates nothing unless a regression has several outputs.
//   - [Model.PredictTable] takes a table and uses every core.
//
// The network's outputs are called scores. A regression has one for each target
// column, the prediction itself; [Prediction.Values] lists them. Two classes have
// one, the margin of the second. More classes have one each, and the highest
// decides. [Model.PredictProba] returns a row's probabilities, and
// [Model.Evaluate] compares predictions with a table's target columns.
//
// [Prediction], [Predictions], [Evaluation], [Certificate] and [Explanation]
// marshal to JSON with snake_case keys, and null for NaN or infinity.
//
// This package is the short way in. Tables are in package data and the readers
// of files in data/files; layers are in nn, and recipes in train.
package mmp
