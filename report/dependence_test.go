package report

import (
	"reflect"
	"slices"
	"testing"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

func TestPartialDependenceOfALinearModel(t *testing.T) {
	table := data.NewTable(
		data.Numbers("debt", []float64{-2, 0, 2, 4}), data.Numbers("income", []float64{1, 1, 3, 3}), data.Strings("home", []string{"owns", "owns", "rents", "family"}))
	charts := buildPage(t, newLinearModel(data.Target{Name: "y"}, 4, -1, 0.5, 1, -0.5), table, Options{}).Outputs[0].Features.Dependence
	// The terms have the means 4, −2 and 0.5.
	for i, expected := range [][]point{{{-2, -9.5}, {0, -1.5}, {2, 6.5}, {4, 14.5}}, {{1, 3.5}, {3, 1.5}}, {{0, 1.5}, {1, 2.5}, {2, 3}}} {
		if actual := charts[i].Series[0].points; !slices.Equal(actual, expected) {
			t.Errorf("%s has the points %v, expected %v", charts[i].Title, actual, expected)
		}
		if y := charts[i].Y; !reflect.DeepEqual(y, charts[0].Y) || y.low > -9.5 || y.high < 14.5 {
			t.Errorf("%s has the y axis %+v", charts[i].Title, y)
		}
	}
	if actual := charts[2].categories; !slices.Equal(actual, []string{"rents", "family", "owns"}) {
		t.Errorf("the categories are in the order %q", actual)
	}
}

func TestOrderedCategoriesKeepTheirOrderAndAreProvedMonotone(t *testing.T) {
	grades := []string{"C", "A", "B"}
	m := newLinearModel(data.Target{Name: "loss"})
	m.Schema.Fields = append(m.Schema.Fields,
		data.Field{Name: "grade", Kind: data.Categorical, Categories: grades, IsOrdered: true, IsInteger: true, Max: 2}, data.Field{Name: "age", Max: 1}, data.Field{Name: "unused", Max: 1})
	m.Network.Operators = []nn.Operator{ // the second weight of age is negated
		nn.Dense(nn.Linear, 8, 2, []float32{1, -1, 0, 1, 2, -8, 1, 0, 1, -1, 0, 1, 2, -8, -1, 0}), nn.Dense(nn.MaxPlus, 2, 1, nil),
	}
	m.Training = &train.Report{Rows: 1000, Plan: train.Plan{Decreasing: []string{"GRADE"}}}
	table := drawLoans(1, 3).With(data.Strings("grade", grades), data.Numbers("age", []float64{0, 1, 1}), data.Numbers("unused", []float64{0, 1, 1}))
	p := buildPage(t, m, table, Options{})
	if c := p.Outputs[0].Features.Dependence[0]; !slices.Equal(c.categories, grades) || c.Badge != "↘ Proved non-increasing" {
		t.Errorf("%s has the categories %q and the badge %q", c.Title, c.categories, c.Badge)
	}
	var actual [][]constrainedFeature
	for _, group := range p.Outputs[0].Monotonicity.ListGroups() {
		actual = append(actual, group.Features)
	}
	expected := [][]constrainedFeature{{{"debt", false}}, {{"income", false}, {"grade", true}}, {{"age", false}}, {{"home", false}}, {{"unused", false}}}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("the groups are %v, expected %v", actual, expected)
	}
	renderPage(t, p, "Proved for <b>3 of 4</b>", "Not proved monotone (1)")
}
