package mmp

import (
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// An engine turns rows into scores.
type engine struct {
	// tile is the maximum number of rows in one call of scoreRows.
	tile int
	// rowUnit is the multiple of rows on which the kernels are fastest.
	rowUnit int
	// workers pools idle *worker values, so that a prediction allocates nothing.
	workers sync.Pool
	records *data.RecordReader
}

// choosePartRows returns the number of rows in one call of scoreRows. A short table gets
// smaller parts, so that all threads finish at about the same time.
func (e *engine) choosePartRows(rowCount int) int {
	const partsPerThread = 4
	threadCount := kernel.CountThreads(0)
	if threadCount == 1 {
		return e.tile
	}
	return min(max(rowCount/(partsPerThread*threadCount*e.rowUnit), 1)*e.rowUnit, e.tile)
}

// A worker is the state of one predicting goroutine.
type worker struct {
	scorer
	scores []float64 // of one row

	schema  *data.Schema
	markers []float64 // the numeric missing-value markers
	masked  []float64
}

// maskMarkers returns a raw row with NaN for each marker, in memory that the next call reuses.
func (w *worker) maskMarkers(raw []float64) []float64 {
	if len(w.markers) == 0 || len(raw) != len(w.schema.Fields) {
		return raw
	}
	w.masked = append(w.masked[:0], raw...)
	for i, x := range raw {
		if w.schema.Fields[i].Kind == data.Numeric && slices.Contains(w.markers, x) {
			w.masked[i] = math.NaN()
		}
	}
	return w.masked
}

// A scorer computes scores in one kind of arithmetic, with memory of its own.
type scorer interface {
	// scoreRow fills dst with the scores of one raw row.
	scoreRow(dst, raw []float64) error
	// scoreRows fills dst with the scores of the rows from first on.
	scoreRows(dst []float64, rows *data.Rows, first int)
}

// engine returns the model's engine, which the first call builds.
func (m *Model) engine() (*engine, error) {
	c := &m.compiled
	c.Do(func() {
		if c.err = m.Validate(); c.err == nil {
			c.engine = m.newEngine()
		}
	})
	return c.engine, c.err
}

func (m *Model) newEngine() *engine {
	inputs, outputs := m.Network.Inputs(), m.Outputs()
	newScorer := func() scorer { return newIntegerScorer(m.Schema, m.program) }
	if m.program == nil {
		predictor, offsets := nn.NewPredictor(m.Network), make([]float64, outputs)
		for output := range offsets {
			offsets[output] = m.getOffset(output)
		}
		newScorer = func() scorer {
			return &floatScorer{schema: m.Schema, predictor: predictor, inputs: inputs, outputs: outputs, offsets: offsets}
		}
	}
	const floatRowUnit = 48 // a multiple of the kernels' tiles of 6 and 16 rows
	e := &engine{tile: min(max(1<<17/inputs, 1), 192), rowUnit: floatRowUnit, records: data.NewRecordReader(m.Schema)}
	if m.program != nil && m.Schema.Signal == nil {
		e.tile, e.rowUnit = max(e.tile/ir.BlockLength, 1)*ir.BlockLength, ir.BlockLength
	}
	markers := m.Schema.ParseMarkers()
	e.workers.New = func() any {
		return &worker{scorer: newScorer(), scores: make([]float64, outputs), schema: m.Schema, markers: markers}
	}
	return e
}

var errOverflow = errors.New("a score overflows; the row is far outside the range that the model was made for")

// A floatScorer runs the network as it was trained.
type floatScorer struct {
	schema          *data.Schema
	predictor       *nn.Predictor
	inputs, outputs int
	offsets         []float64 // of each output
	x, y            []float32
}

func (s *floatScorer) scoreRow(dst, raw []float64) error {
	s.x = kernel.Resize(s.x, s.inputs)
	if err := s.schema.Encode(s.x, raw); err != nil {
		return err
	}
	s.run(dst)
	return nil
}

func (s *floatScorer) scoreRows(dst []float64, rows *data.Rows, first int) {
	n := len(dst) / s.outputs
	s.x = kernel.Resize(s.x, n*s.inputs)
	rows.EncodeRows(s.x, first)
	s.run(dst)
}

func (s *floatScorer) run(dst []float64) {
	s.y = kernel.Resize(s.y, len(dst))
	s.predictor.Predict(nn.FromRows(s.outputs, s.y), nn.FromRows(s.inputs, s.x))
	for first := 0; first < len(dst); first += s.outputs {
		for output, offset := range s.offsets {
			dst[first+output] = float64(s.y[first+output]) + offset
		}
	}
}
