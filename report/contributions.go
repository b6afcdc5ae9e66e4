package report

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp"
)

// computeContributions returns, for each of rows, the fields' contributions to one output of a
// regression or to the score of the row's predicted class.
//
// The contributions of a table are centered: where the reference row differs from the mean of rows,
// it adds an offset that would make a nearly constant field look important.
// Those of a window or an anomaly score are not: their references are a flat window and a normal row.
func (p *page) computeContributions(output int, rows []int) ([][]float64, error) {
	m := p.Model
	explainer, err := m.NewExplainer(&mmp.ExplainOptions{SkipSlopes: true})
	if err != nil {
		return nil, err
	}
	explanations := make([]*mmp.Explanation, len(rows))
	err = p.visitRows(rows, func(i int, raw []float64) (err error) {
		if m.IsRegression() {
			explanations[i], err = explainer.ExplainOutput(raw, output)
		} else {
			explanations[i], err = explainer.Explain(raw)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	contributions, meansByOutput := make([][]float64, len(rows)), map[int][]float64{}
	for i, e := range explanations {
		if contributions[i] = e.Contributions; m.Schema.Signal != nil || e.IsAnomalyScore {
			continue
		}
		if meansByOutput[e.Output] == nil {
			if meansByOutput[e.Output], err = p.computeMeanContributions(explainer, e.Output, rows, explanations); err != nil {
				return nil, err
			}
		}
		contributions[i] = floats.SubTo(make([]float64, len(e.Contributions)), e.Contributions, meansByOutput[e.Output])
	}
	return contributions, nil
}

// computeMeanContributions returns each field's weighted mean contribution to one score, given an
// explanation of each of rows. The mean includes the rows of other predicted classes: the feature
// that determines a class is nearly constant within it. With many classes it is of a subsample.
func (p *page) computeMeanContributions(explainer *mmp.Explainer, output int, rows []int, explanations []*mmp.Explanation) ([]float64, error) {
	const maxExplanationCount, minRowCount = 600, 20
	indexes := sampleIndexes(max(maxExplanationCount/max(len(p.Model.Target.Classes), 1), minRowCount), len(rows))
	sample, contributions := make([]int, len(indexes)), make([][]float64, len(indexes))
	for i, index := range indexes {
		sample[i] = rows[index]
	}
	err := p.visitRows(sample, func(i int, raw []float64) (err error) {
		e := explanations[indexes[i]]
		if e.Output != output || e.IsAnomalyScore {
			if e, err = explainer.ExplainOutput(raw, output); err != nil {
				return err
			}
		}
		contributions[i] = e.Contributions
		return nil
	})
	if err != nil {
		return nil, err
	}
	means := slices.Clone(contributions[0]) // so that the mean of a constant is exact
	for i, weight := range p.normalizeWeights(sample) {
		for field, contribution := range contributions[i] {
			means[field] += weight * (contribution - contributions[0][field])
		}
	}
	return means, nil
}

// visitRows calls visit with each index of rows and that raw row, on all cores.
func (p *page) visitRows(rows []int, visit func(index int, raw []float64) error) error {
	return runParallel(len(rows), func(i int) error {
		if err := visit(i, p.readRawRow(rows[i])); err != nil {
			return p.rows.ErrorAt(rows[i], err)
		}
		return nil
	})
}

// runParallel calls run for each index below count, on all cores, and returns the error of the lowest index.
func runParallel(count int, run func(index int) error) error {
	errs := make([]error, count)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range count {
		workers.Go(func() error {
			errs[i] = run(i)
			return nil
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}
