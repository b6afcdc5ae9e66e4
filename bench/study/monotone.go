package main

import (
	"fmt"
	"strings"

	"github.com/mmp/mmp"
)

type monotoneCmd struct{ dataDirectory }

// constraints are the monotonicities that domain knowledge suggests.
var constraints = []struct{ table, positive, increasing, decreasing string }{
	{"compas", "1", "priors_count juv_fel_count juv_misd_count juv_other_count", "age"},
	{"adult", ">50K", "education_num capital_gain hours_per_week", ""},
	{"auto_mpg", "", "model_year", "displacement horsepower weight"},
	{"california_housing", "", "median_income total_rooms", "population"},
}

func (c *monotoneCmd) Run() error {
	printHeader("table", "increasing", "decreasing", "mmp", "LightGBM")
	for _, r := range constraints {
		t, testError := c.readDataset(r.table), 0.0
		o := mmp.FitOptions{Positive: r.positive, Increasing: strings.Fields(r.increasing), Decreasing: strings.Fields(r.decreasing)}
		for seed := range defaultSeedCount {
			testError += computeError(t.fitModel(o, seed+1), t.test) / defaultSeedCount
		}
		baselineErrors := runBaseline("train_monotone", c.getPath(t.name, "train"), c.getPath(t.name, "test"), t.target, r.positive, o.Increasing, o.Decreasing)
		fmt.Printf("| %s | %s | %s | %.5g | %.5g |\n", t.name, strings.Join(o.Increasing, ", "), strings.Join(o.Decreasing, ", "), testError, baselineErrors[0])
	}
	return nil
}
