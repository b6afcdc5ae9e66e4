package mmp

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/anomaly"
	"github.com/mmp/mmp/verify"
)

// An Explanation attributes one score of one row exactly to the columns.
type Explanation struct {
	Prediction Prediction `json:"prediction"`

	// Output is the index of the explained score.
	Output int `json:"output"`

	// Score is that score for the row, and Base for the reference row; see [ExplainOptions].
	Score float64 `json:"score"`
	Base  float64 `json:"base"`

	// Contributions splits Score − Base among Schema.Fields. They are integrated gradients, along the
	// line from the reference row to this one. A signal model integrates each operator separately;
	// see [verify.WindowExplainer] and [SummarizeWindow].
	Contributions []float64 `json:"contributions"`

	// IsAnomalyScore is set if the row is compared with a nearby normal row: by default for an anomaly model,
	// and for the unknown class, whose Score is then its margin over the best other class. A contribution
	// is how much making that field normal lowers the score. For a table, Reference is that raw row.
	IsAnomalyScore bool      `json:"anomaly_score,omitzero"`
	Reference      []float64 `json:"reference,omitzero"`

	// Slopes contains, for each field, the right derivative of the score in the
	// column's own units. It is NaN for a category. A missing number has the
	// slope at its imputed value. At a breakpoint of a signal model, it can be the
	// slope on either side. It is nil with ExplainOptions.SkipSlopes.
	Slopes []float64 `json:"slopes"`

	// Decider is the unit of the linear layer that decided the score of a
	// Type II network, counted from 0. It is −1 for other forms and for a signal model.
	Decider int `json:"decider"`
}

// ExplainOptions configures an [Explainer].
type ExplainOptions struct {
	// Reference has the rows to compare with. With several rows, an explanation is the mean of those
	// against each, and takes that many times as long. A column that the table lacks has its default:
	// the median of a number, and the training mean of the encoding of a category or of a number
	// with two values. The reference of a signal or of an array needs every column.
	Reference *data.Table

	// Class names the class whose score [Explainer.Explain] explains. The default is the predicted
	// class, or the positive one of two unless the unknown class is predicted. The score of the
	// negative class is minus that of the positive.
	Class string

	// SkipSlopes leaves Explanation.Slopes nil, which saves time.
	SkipSlopes bool

	// OnWarning, if set, receives the warnings about Reference.
	OnWarning func(string)
}

// An Explainer explains the scores of one model against one reference. It is safe for concurrent use.
type Explainer struct {
	model      *Model
	options    ExplainOptions
	class      int // the index of options.Class, or −1
	markers    []float64
	references []referenceRow

	// Exactly one of these is set.
	network *verify.Explainer
	window  *verify.WindowExplainer

	getAnomalyExplainer func() *anomaly.Explainer
}

// NewExplainer returns an Explainer for m. Nil options stand for the defaults.
func (m *Model) NewExplainer(options *ExplainOptions) (*Explainer, error) {
	if _, err := m.engine(); err != nil {
		return nil, err
	}
	if m.program != nil {
		return nil, errors.New("only a float model can be explained; use the model that Integer was called on")
	}
	e := &Explainer{model: m, options: *cmp.Or(options, new(ExplainOptions)), class: -1, markers: m.Schema.ParseMarkers()}
	if name := e.options.Class; name != "" {
		if len(m.Target.Classes) == 0 || m.Anomaly != nil {
			return nil, errors.New("the model is not a classifier; unset ExplainOptions.Class")
		}
		if e.class = slices.Index(m.Target.Classes, name); e.class < 0 {
			return nil, fmt.Errorf("ExplainOptions.Class must be one of %q, got %q", m.Target.Classes, name)
		}
	}
	if err := e.loadReferences(); err != nil {
		return nil, err
	}
	if m.Network.IsConvolutional() { // it may be too large to flatten
		e.window = verify.NewWindowExplainer(m.Network)
	} else {
		e.network = verify.NewExplainer(m.Network)
	}
	e.getAnomalyExplainer = sync.OnceValue(func() *anomaly.Explainer { return anomaly.NewExplainer(m.Schema, m.Network) })
	return e, nil
}

// Explain is [Explainer.Explain] with the default options.
func (m *Model) Explain(row []float64) (*Explanation, error) {
	e, err := m.getDefaultExplainer()
	if err != nil {
		return nil, err
	}
	return e.Explain(row)
}

// ExplainOutput is [Explainer.ExplainOutput] with the default options.
func (m *Model) ExplainOutput(row []float64, output int) (*Explanation, error) {
	e, err := m.getDefaultExplainer()
	if err != nil {
		return nil, err
	}
	return e.ExplainOutput(row, output)
}

func (m *Model) getDefaultExplainer() (*Explainer, error) {
	cache := &m.explainer
	cache.Do(func() { cache.Explainer, cache.err = m.NewExplainer(nil) })
	return cache.Explainer, cache.err
}

// Explain explains the score of one raw row, as in [Model.Predict]. Of several scores it explains that
// of ExplainOptions.Class, or else the predicted class's, or a regression's first.
func (e *Explainer) Explain(row []float64) (*Explanation, error) {
	r, err := e.scoreRow(row)
	if err != nil {
		return nil, err
	}
	m := e.model
	output, isNegated, isFixed := e.findFixedOutput()
	predicted := m.Decide(r.scores).Class
	isUnknown := m.HasUnknownClass && predicted == m.Outputs()-1
	if !m.IsRegression() && e.class < 0 && (!isFixed || isUnknown) {
		output = predicted
	}
	if e.isExplainedByNormalRow(output) {
		return e.explainAnomalyScore(r), nil
	}
	explanation := e.explainScore(r, output)
	if isNegated {
		explanation.negateScore()
	}
	return explanation, nil
}

// findFixedOutput returns the output to explain whatever a row's predicted class, the unknown one
// aside, and whether to negate it. isFixed is false if the options and the model leave a choice.
func (e *Explainer) findFixedOutput() (output int, isNegated, isFixed bool) {
	switch m := e.model; {
	case m.isMargin():
		return 0, e.class == 0, true
	case m.IsBinaryClassifier() && e.class < 2: // its scores are 0, the margin and that of the unknown class
		return 1, e.class == 0, true
	default:
		return max(e.class, 0), false, e.class >= 0 || m.Outputs() == 1
	}
}

// IsBinaryClassifier reports whether one score separates two classes, not counting an unknown class.
// Target.Classes[1] is then the positive class.
func (m *Model) IsBinaryClassifier() bool {
	return m.isMargin() && m.Anomaly == nil || m.HasUnknownClass && len(m.Target.Classes) == 3
}

// ExplainOutput explains the score with the given index: one output of a
// regression, or the score of any class.
func (e *Explainer) ExplainOutput(row []float64, output int) (*Explanation, error) {
	if count := e.model.Outputs(); output < 0 || output >= count {
		return nil, fmt.Errorf("output must be from 0 to %d, got %d", count-1, output)
	}
	r, err := e.scoreRow(row)
	if err != nil {
		return nil, err
	}
	return e.explainScore(r, output), nil
}

// A scoredRow is a valid row, with NaN for each missing-value marker.
type scoredRow struct {
	raw    []float64
	inputs []float32
	scores []float64
}

func (e *Explainer) scoreRow(raw []float64) (scoredRow, error) {
	m := e.model
	raw = (&worker{schema: m.Schema, markers: e.markers}).maskMarkers(raw)
	r := scoredRow{raw, make([]float32, m.Network.Inputs()), make([]float64, m.Outputs())}
	if err := m.Scores(r.scores, raw); err != nil {
		return r, err
	}
	return r, m.Schema.Encode(r.inputs, raw)
}

// explainScore returns the mean of the explanations against each reference row.
func (e *Explainer) explainScore(r scoredRow, output int) *Explanation {
	m := e.model
	result := &Explanation{Prediction: m.Decide(r.scores), Output: output, Score: r.scores[output], Decider: -1}
	sums := make([]float64, len(r.inputs))
	var contributions, slopes []float64
	for _, reference := range e.references {
		if e.window != nil {
			contributions, slopes = e.window.Explain(reference.inputs, r.inputs, output)
		} else {
			contributions = e.network.ComputeContributions(reference.inputs, r.inputs, output)
		}
		floats.Add(sums, contributions)
		result.Base += reference.scores[output]
	}
	count := float64(len(e.references))
	result.Base, result.Contributions = result.Base/count, make([]float64, len(r.raw))
	for i := range result.Contributions {
		width := m.Schema.Fields[i].Width()
		result.Contributions[i], sums = floats.Sum(sums[:width])/count, sums[width:]
	}
	if e.network != nil {
		if unit, ok := e.network.FindActiveUnit(r.inputs, output); ok {
			result.Decider = unit
		}
	}
	if !e.options.SkipSlopes {
		if e.network != nil {
			slopes = e.network.ComputeSlopes(r.inputs, output)
		}
		result.Slopes = e.convertSlopes(r, slopes)
	}
	return result
}

// convertSlopes returns the slope in each field's own units, given that in each input.
func (e *Explainer) convertSlopes(r scoredRow, inputSlopes []float64) []float64 {
	slopes, input := make([]float64, len(r.raw)), 0
	for i, x := range r.raw {
		f := &e.model.Schema.Fields[i]
		isClamped := f.Radius > 0 && (x < f.Typical-f.Radius || x >= f.Typical+f.Radius)
		if f.Kind == data.Categorical {
			slopes[i] = math.NaN()
		} else if !isClamped && math.Abs(float64(r.inputs[input])) != f.SaturationLimit() {
			slopes[i] = math.Ldexp(inputSlopes[input], f.Shift)
		}
		input += f.Width()
	}
	return slopes
}

// negateScore makes e the explanation of minus its score. 0 − x is never −0.
func (e *Explanation) negateScore() {
	e.Score, e.Base = 0-e.Score, 0-e.Base
	for _, values := range [][]float64{e.Contributions, e.Slopes} {
		for i, x := range values {
			values[i] = 0 - x
		}
	}
}

// A Direction says whether a high or a low score is adverse.
type Direction int

// The directions. Their values are the signs of adverse contributions.
const (
	HighIsAdverse Direction = 1
	LowIsAdverse  Direction = -1
)

// FindReasons returns the indexes of at most count contributions that move the score in the adverse
// direction, the most adverse first.
func FindReasons(contributions []float64, count int, adverse Direction) []int {
	sign := float64(adverse)
	var indexes []int
	for i, contribution := range contributions {
		if sign*contribution > 0 {
			indexes = append(indexes, i)
		}
	}
	slices.SortStableFunc(indexes, func(i, j int) int { return cmp.Compare(sign*contributions[j], sign*contributions[i]) })
	return indexes[:min(max(count, 0), len(indexes))]
}
