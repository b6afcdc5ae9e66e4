package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp"
)

type tablesCmd struct {
	dataDirectory
	MaxBytes int      `help:"Train to this size, run in integers, and compare with the best baseline of 4 KiB."`
	Seeds    int      `default:"${seed_count}" help:"The number of training runs to average on each table."`
	Only     []string `help:"The tables to use, if not all."`
}

// A baseline is a column of test errors in sets.csv.
type baseline struct{ column, title string }

var (
	defaultBaselines = []baseline{{"lightgbm", "LightGBM"}, {"catboost", "CatBoost"}, {"extra_trees", "extra trees"}, {"mlp", "MLP"}}
	smallBaselines   = []baseline{{"best_4k", "best of 4 KiB"}}
)

func (c *tablesCmd) Validate() error {
	if c.Seeds < 1 {
		return fmt.Errorf("--seeds must be >= 1, got %d", c.Seeds)
	}
	return nil
}

func (c *tablesCmd) Run() error {
	baselines, titles := defaultBaselines, []string{"table", "mmp"}
	if c.MaxBytes > 0 {
		baselines = smallBaselines
	}
	for _, b := range baselines {
		titles = append(titles, b.title)
	}
	printHeader(append(titles, "ratio", "seconds", "bytes")...)
	var results []tableResult
	for _, record := range must(c.readIndex(c.Only...)) {
		var baselineErrors []float64
		for _, b := range baselines {
			baselineErrors = append(baselineErrors, record.parseNumber(b.column))
		}
		r := c.evaluateDataset(c.readDataset(record["name"]), baselineErrors)
		fmt.Printf("| %s | %.5g |", r.name, r.testError)
		for _, baselineError := range baselineErrors {
			fmt.Printf(" %.5g |", baselineError)
		}
		fmt.Printf(" %.2f | %.1f | %d |\n", r.computeRatioToBest(), r.seconds, r.byteCount)
		results = append(results, r)
	}
	writeSummary(os.Stdout, baselines, results)
	return nil
}

// evaluateDataset trains one model for each seed.
func (c *tablesCmd) evaluateDataset(d dataset, baselineErrors []float64) tableResult {
	r := tableResult{name: d.name, isClassification: d.task == "classify", testRowCount: d.test.Rows(), baselineErrors: baselineErrors}
	for seed := range c.Seeds {
		start := time.Now()
		m := d.fitModel(mmp.FitOptions{MaxBytes: c.MaxBytes}, seed+1)
		r.seconds = max(r.seconds, time.Since(start).Seconds())
		integer := must(m.Integer())
		r.byteCount = max(r.byteCount, integer.Program().Bytes())
		if c.MaxBytes > 0 {
			m = integer
		}
		r.testError += computeError(m, d.test) / float64(c.Seeds)
	}
	return r
}

type tableResult struct {
	name             string
	isClassification bool
	testRowCount     int
	baselineErrors   []float64
	testError        float64 // the mean over the seeds
	seconds          float64 // the maximum over the seeds
	byteCount        int     // the maximum over the seeds
}

// computeRatio returns testError / baselineError. It adds 0.1 to percentages, so that a table near 0% cannot dominate a mean.
func (r tableResult) computeRatio(testError, baselineError float64) float64 {
	if r.isClassification {
		return (testError + 0.1) / (baselineError + 0.1)
	}
	return testError / baselineError
}

func (r tableResult) computeRatioToBest() float64 {
	return r.computeRatio(r.testError, slices.Min(r.baselineErrors))
}

// computeAdjustedRatio returns the ratio to the best baseline, after subtracting that baseline's standard error from testError.
func (r tableResult) computeAdjustedRatio() float64 {
	best, rowCount := slices.Min(r.baselineErrors), float64(r.testRowCount)
	standardError := best / math.Sqrt(2*rowCount) // of the RMSE of normal residuals
	if r.isClassification {
		standardError = math.Sqrt(best * (100 - best) / rowCount)
	}
	return r.computeRatio(r.testError-standardError, best)
}

// writeSummary writes the last row of the table, with the geometric means of the ratios, then the worst ratios and the median size.
func writeSummary(w io.Writer, baselines []baseline, results []tableResult) {
	computeMean := func(computeRatio func(tableResult) float64) float64 {
		var ratios []float64
		for _, r := range results {
			ratios = append(ratios, computeRatio(r))
		}
		return stat.GeometricMean(ratios, nil)
	}
	formatWorst := func(computeRatio func(tableResult) float64) string {
		worst := slices.MaxFunc(results, func(a, b tableResult) int { return cmp.Compare(computeRatio(a), computeRatio(b)) })
		return fmt.Sprintf("%.2f (%s)", computeRatio(worst), worst.name)
	}
	fmt.Fprint(w, "| geometric mean of the ratios | |")
	for i := range baselines {
		fmt.Fprintf(w, " %.3f |", computeMean(func(r tableResult) float64 { return r.computeRatio(r.testError, r.baselineErrors[i]) }))
	}
	fmt.Fprintf(w, " %.3f | | |\n\n", computeMean(tableResult.computeRatioToBest))
	fmt.Fprintf(w, "The worst ratio is %s, or %s after allowing one standard error.\n",
		formatWorst(tableResult.computeRatioToBest), formatWorst(tableResult.computeAdjustedRatio))

	var sizes []int
	for _, r := range results {
		sizes = append(sizes, r.byteCount)
	}
	slices.Sort(sizes)
	fmt.Fprintf(w, "The median size is %d bytes.\n", (sizes[(len(sizes)-1)/2]+sizes[len(sizes)/2])/2)
}
