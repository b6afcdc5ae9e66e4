package mmp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/floattext"
	"github.com/mmp/mmp/internal/kernel"
)

// A Prediction is a model's result for one row. Predictions are comparable with ==.
type Prediction struct {
	// Class is an index into Target.Classes, and Label is that class's name.
	// A model with several scores and no target columns for them gives the index
	// of its highest score. In a regression Class is −1 and Label is empty.
	Class int    `json:"class"`
	Label string `json:"label"`

	// Value is a regression's prediction, in the target's units; with several
	// outputs it is the first of [Prediction.Values]. For classes it is the
	// deciding score: the margin, or the highest.
	Value float64 `json:"value"`

	// packedValues stores the outputs after the first as little-endian float64
	// bits. Unlike a slice, a string keeps Prediction comparable by value.
	packedValues string
}

func newRegressionPrediction(values []float64) Prediction {
	packed := make([]byte, 0, 64)
	for _, value := range values[1:] {
		packed = binary.LittleEndian.AppendUint64(packed, math.Float64bits(value))
	}
	return Prediction{Class: -1, Value: values[0], packedValues: string(packed)}
}

// Values returns a regression's prediction for each of [data.Target.Columns],
// in a new slice. For classes it contains only Value.
func (p Prediction) Values() []float64 {
	values := []float64{p.Value}
	for bits := range slices.Chunk([]byte(p.packedValues), 8) {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(bits)))
	}
	return values
}

// String returns the label, or a regression's values separated by ", ".
func (p Prediction) String() string { return strings.Join(p.AppendStrings(nil), ", ") }

// AppendStrings appends the label, or the text of each of a regression's values, to dst.
func (p Prediction) AppendStrings(dst []string) []string {
	if p.Class >= 0 {
		return append(dst, p.Label)
	}
	for _, value := range p.Values() {
		dst = append(dst, string(floattext.Append(make([]byte, 0, 32), value)))
	}
	return dst
}

// Predict returns the prediction for one raw row. It allocates nothing, except
// for the values of a regression with several outputs; [Model.Scores] never does.
//
// A raw row has a value for each of Schema.Fields: a number in the column's
// own units, a category's code from [data.Field.Code], or NaN for a missing
// value. The model's numeric markers, from Schema.Missing, are missing values too.
// A row of another length panics.
func (m *Model) Predict(row []float64) (Prediction, error) {
	e, err := m.engine()
	if err != nil {
		return Prediction{}, err
	}
	w := e.workers.Get().(*worker)
	defer e.workers.Put(w)
	if err := w.scoreChecked(w.scores, row); err != nil {
		return Prediction{}, err
	}
	return m.Decide(w.scores), nil
}

// Scores writes the scores of one raw row to dst, and allocates nothing. It
// panics unless dst has length [Model.Outputs].
func (m *Model) Scores(dst, row []float64) error {
	e, err := m.engine()
	if err != nil {
		return err
	}
	m.checkScores(dst)
	w := e.workers.Get().(*worker)
	defer e.workers.Put(w)
	return w.scoreChecked(dst, row)
}

func (w *worker) scoreChecked(dst, row []float64) error {
	if err := w.scoreRow(dst, w.maskMarkers(row)); err != nil {
		return err
	}
	if findOverflow(dst) >= 0 {
		return errOverflow
	}
	return nil
}

func findOverflow(scores []float64) int {
	return slices.IndexFunc(scores, func(s float64) bool { return !isFinite(s) })
}

func (m *Model) checkScores(scores []float64) {
	if len(scores) != m.Outputs() {
		panic(fmt.Sprintf("mmp: %d scores for a model that has %d", len(scores), m.Outputs()))
	}
}

// Decide returns the prediction for one row's scores. The first
// class wins a tie, so a margin has to be above 0.
func (m *Model) Decide(scores []float64) Prediction {
	m.checkScores(scores)
	class, value := 0, scores[0]
	switch {
	case m.IsRegression():
		values := make([]float64, 0, 8)
		for output, score := range scores {
			values = append(values, m.dequantize(output, score))
		}
		return newRegressionPrediction(values)
	case m.isMargin() && value > 0:
		class = 1
	}
	for i, s := range scores {
		if s > value {
			class, value = i, s
		}
	}
	return Prediction{Class: class, Label: m.label(class), Value: m.dequantize(0, value)}
}

// PredictProba returns one row's probabilities, in the order of
// [Model.ProbabilityNames]. The row is a record as in [Model.Row], or a raw row
// of type []float64. It is an error if the model has no probabilities.
func (m *Model) PredictProba(row any) (probabilities []float64, err error) {
	if _, err := m.engine(); err != nil {
		return nil, err
	}
	if !m.HasProbabilities() {
		return nil, errors.New("the model has no classes or is an anomaly model, and so has no probabilities; use Model.Predict or Model.Scores")
	}
	raw, isRaw := row.([]float64)
	if !isRaw {
		if raw, err = m.Row(row); err != nil {
			return nil, err
		}
	}
	scores := make([]float64, m.Outputs())
	if err := m.Scores(scores, raw); err != nil {
		return nil, err
	}
	return m.Probabilities(nil, scores), nil
}

// Predictions stores a model's results for many rows.
type Predictions struct {
	model  *Model
	rows   *data.Rows
	scores []float64
}

// Drift counts the rows that are unlike those that the model was trained on.
func (p *Predictions) Drift() (drift data.Drift) {
	drift.Add(p.rows)
	return drift
}

// Len returns the number of rows.
func (p *Predictions) Len() int { return len(p.scores) / p.model.Outputs() }

// At returns the prediction for a row.
func (p *Predictions) At(row int) Prediction { return p.model.Decide(p.Scores(row)) }

// All yields each row's index and prediction.
func (p *Predictions) All() iter.Seq2[int, Prediction] {
	return func(yield func(int, Prediction) bool) {
		for row := range p.Len() {
			if !yield(row, p.At(row)) {
				return
			}
		}
	}
}

// Scores returns a row's scores, without copying them.
func (p *Predictions) Scores(row int) []float64 {
	n := p.model.Outputs()
	return p.scores[row*n:][:n:n]
}

// Probabilities returns a row's probabilities, as [Model.Probabilities] does, in a new slice.
func (p *Predictions) Probabilities(row int) []float64 {
	return p.model.Probabilities(nil, p.Scores(row))
}

// PredictTable predicts every row of t, on all cores. Columns are matched by
// name, and those that the model does not read are ignored.
func (m *Model) PredictTable(t *data.Table) (*Predictions, error) {
	if _, err := m.engine(); err != nil {
		return nil, err
	}
	rows, err := m.Schema.Bind(t)
	if err != nil {
		return nil, err
	}
	return m.PredictRows(rows)
}

// PredictRows is [Model.PredictTable] for a table already bound to m.Schema.
func (m *Model) PredictRows(rows *data.Rows) (*Predictions, error) {
	e, err := m.engine()
	if err != nil {
		return nil, err
	}
	job := &tableJob{engine: e, rows: rows, outputs: m.Outputs(), partRows: e.choosePartRows(rows.Len())}
	job.scores = make([]float64, rows.Len()*job.outputs)
	kernel.Parallel(0, (rows.Len()+job.partRows-1)/job.partRows, job)
	if job.hasOverflow.Load() {
		return nil, rows.ErrorAt(findOverflow(job.scores)/job.outputs, errOverflow)
	}
	return &Predictions{m, rows, job.scores}, nil
}

// A tableJob scores a table, partRows rows to a part.
type tableJob struct {
	*engine
	rows              *data.Rows
	outputs, partRows int
	scores            []float64
	hasOverflow       atomic.Bool
}

func (j *tableJob) Do(part int) {
	w := j.workers.Get().(*worker)
	defer j.workers.Put(w)
	first, end := part*j.partRows, min((part+1)*j.partRows, j.rows.Len())
	scores := j.scores[first*j.outputs : end*j.outputs]
	if w.scoreRows(scores, j.rows, first); findOverflow(scores) >= 0 {
		j.hasOverflow.Store(true)
	}
}
