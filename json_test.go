package mmp_test

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"math"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/verify"
)

func TestResultsMarshalToJSON(t *testing.T) {
	classifier := passThrough(1, data.Target{Name: "y", Classes: []string{"a", "b"}})
	classification := must(classifier.Evaluate(newScoreTable([]float64{1}, "c")))
	regression := must(passThrough(1, data.Target{Name: "y"}).Evaluate(newScoreTable([]float64{1}, "3")))
	twoOutputs, table := newTwoOutputModel(), newTwoOutputTable([]float64{2}, []float64{math.NaN()})
	const classB, twoValues = `{"class":1,"label":"b","value":1}`, `{"class":-1,"label":"","value":1,"values":[1,1600000000]}`
	const unseenClass = `"accuracy":0,"balanced_accuracy":null,"log_loss":null,"auc":null,"average_precision":null,"f1":0,"unseen":1,"classes":[{"class":"a","rows":0,"precision":null,"recall":null},` +
		`{"class":"b","rows":0,"precision":0,"recall":null}],"confusion":[[0,0],[0,0],[0,1]]}`
	for _, c := range []struct {
		result   any
		expected string
	}{
		{must(classifier.Predict([]float64{1})), classB},
		{must(twoOutputs.PredictTable(table)), "[" + twoValues + "]"},
		{classification, `{"rows":1,"skipped":0,` + unseenClass},
		{classification.Classification, "{" + unseenClass},
		{classification.Classes[1], `{"class":"b","rows":0,"precision":0,"recall":null}`},
		{*regression, `{"rows":1,"skipped":0,"rmse":2,"mae":2,"r2":null}`},
		{regression.Regression, `{"rmse":2,"mae":2,"r2":null}`},
		{regression.Outputs, `[{"column":"y","rows":1,"rmse":2,"mae":2,"r2":null}]`},
		{must(twoOutputs.Evaluate(table)), `{"rows":1,"skipped":0,"rmse":1,"mae":1,"r2":null,"outputs":[` +
			`{"column":"size","rows":1,"rmse":1,"mae":1,"r2":null},{"column":"time","rows":0,"rmse":null,"mae":null,"r2":null}]}`},
		{must(classifier.Certify(newScoreTable([]float64{1}, "a"), verify.Eps{})), `[{"prediction":` + classB + `,"certified":true,"low":null,"high":null}]`},
		{must(twoOutputs.Certify(table, verify.Eps{}))[0], `{"prediction":` + twoValues +
			`,"certified":false,"bounds":[{"low":1,"high":1},{"low":1600000000,"high":1600000000}],"low":1,"high":1}`},
		{mmp.Interval{Low: math.Inf(-1), High: 1}, `{"low":null,"high":1}`},
		{must(loanModel().Explain([]float64{24, 40, 1})), `{"prediction":{"class":1,"label":"bad","value":2},"output":0,"score":2,"base":0.5,` +
			`"contributions":[2,-1,0.5],"slopes":[0.25,-0.125,null],"decider":0}`},
	} {
		if got, err := jsonv1.Marshal(c.result); err != nil || string(got) != c.expected {
			t.Errorf("encoding/json, %T: got %s, error %v, expected %s", c.result, got, err, c.expected)
		}
		if got, err := json.Marshal(c.result); err != nil || string(got) != c.expected {
			t.Errorf("encoding/json/v2, %T: got %s, error %v, expected %s", c.result, got, err, c.expected)
		}
	}
}

func TestPredictionRoundTripsThroughJSON(t *testing.T) {
	for _, m := range []*mmp.Model{loans(), newTwoOutputModel()} {
		expected := must(m.Predict([]float64{12, 1}))
		var got mmp.Prediction
		if err := jsonv1.Unmarshal(must(json.Marshal(expected)), &got); err != nil || got != expected {
			t.Errorf("got %#v, error %v, expected %#v", got, err, expected)
		}
	}
}
