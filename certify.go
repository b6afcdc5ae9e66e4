package mmp

import (
	"cmp"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/verify"
)

// A Certificate states what is proved about all rows within some distance of one row.
type Certificate struct {
	Prediction Prediction `json:"prediction"`

	// Certified is set, for a classifier, if all those rows are proved to get
	// the same class. It does not imply that the class is correct.
	Certified bool `json:"certified"`

	// Bounds encloses, for each output of a regression, the predictions of all
	// those rows. It is nil for a classifier.
	Bounds []Interval `json:"bounds,omitzero"`

	// Low and High equal those of Bounds[0]. They are NaN for a classifier.
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// An Interval is the closed range from Low to High. A side with no proved bound is infinite.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// Certify returns a certificate for each row of t, about the rows whose numeric
// columns are all within eps of it. The proofs allow for rounding. For a model
// that [Model.Integer] made, they are about the integer program.
func (m *Model) Certify(t *data.Table, eps verify.Eps) ([]Certificate, error) {
	c, err := m.newCertifier(t, eps)
	if err != nil {
		return nil, err
	}
	certificates := make([]Certificate, c.rows.Len())
	c.forEachTile(func(w *certifierWorker, rows []int) {
		radii := slices.Repeat([]float64{c.radius}, len(rows))
		if m.IsRegression() {
			for i, bounds := range w.computeBounds(rows, radii) {
				certificates[rows[i]] = Certificate{Prediction: c.predictions.At(rows[i]), Bounds: bounds, Low: bounds[0].Low, High: bounds[0].High}
			}
			return
		}
		for i, isCertified := range w.verifyClasses(rows, radii) {
			certificates[rows[i]] = Certificate{Prediction: c.predictions.At(rows[i]), Certified: isCertified, Low: math.NaN(), High: math.NaN()}
		}
	})
	return certificates, nil
}

// Radii returns, for each row of t, the largest distance at which
// [Model.Certify] proves its class, to within 0.2%. If eps is a fraction of the
// columns' ranges, so is the result, and it reaches eps exactly where the row is
// certified. If eps gives amounts, the result is a multiple of them. The search
// costs about 14 times as much as Certify.
func (m *Model) Radii(t *data.Table, eps verify.Eps) ([]float64, error) {
	c, err := m.newCertifier(t, eps)
	if err != nil {
		return nil, err
	}
	if m.IsRegression() {
		return nil, errors.New("a regression has no class to keep, and so no radius")
	}
	radii := make([]float64, c.rows.Len())
	c.forEachTile(func(w *certifierWorker, rows []int) {
		first := rows[0]
		copy(radii[first:], verify.SearchRadii(len(rows), cmp.Or(c.radius, 0.01), func(pending []int, candidates []float64) []bool {
			rows = rows[:0]
			for _, i := range pending {
				rows = append(rows, first+i)
			}
			return w.verifyClasses(rows, candidates)
		}))
	})
	return radii, nil
}

// A certifier certifies the rows of one table.
type certifier struct {
	model       *Model
	rows        *data.Rows
	predictions *Predictions
	units       []float64 // field i is perturbed by up to radius·units[i]
	radius      float64
}

func (m *Model) newCertifier(t *data.Table, eps verify.Eps) (c *certifier, err error) {
	if _, err := m.engine(); err != nil {
		return nil, err
	}
	c = &certifier{model: m}
	if c.units, c.radius, err = eps.Resolve(m.Schema); err != nil {
		return nil, err
	}
	if c.rows, err = m.Schema.Bind(t); err != nil {
		return nil, err
	}
	c.predictions, err = m.PredictRows(c.rows)
	return c, err
}

// forEachTile calls process, on all cores, for tiles of consecutive rows that cover the table.
func (c *certifier) forEachTile(process func(w *certifierWorker, rows []int)) {
	// A small table has smaller tiles, of whole vectors, so that every thread gets some.
	const minTileSize, maxTileSize = 16, 64
	threadCount := runtime.GOMAXPROCS(0)
	tileSize := min(max(c.rows.Len()/(2*threadCount)/minTileSize, 1)*minTileSize, maxTileSize)
	var nextRow atomic.Int64
	var workers sync.WaitGroup
	for range min(threadCount, (c.rows.Len()+tileSize-1)/tileSize) {
		workers.Go(func() {
			w, rows := c.newWorker(), make([]int, 0, tileSize)
			defer c.model.boxBatches.Put(w.boxes)
			for {
				end := int(nextRow.Add(int64(tileSize)))
				rows = rows[:0]
				for row := end - tileSize; row < min(end, c.rows.Len()); row++ {
					rows = append(rows, row)
				}
				if len(rows) == 0 {
					return
				}
				process(w, rows)
			}
		})
	}
	workers.Wait()
}

// A certifierWorker is the state of one certifying goroutine.
type certifierWorker struct {
	*certifier
	boxes        boxBatch
	lower, upper []float64 // raw rows
}

// A boxBatch is a list of boxes of raw rows, encoded for one kind of arithmetic.
// Encoding is monotone, so a box's bounds are encoded as any row is.
type boxBatch interface {
	reset(count int)
	set(index int, lower, upper []float64)
	verifyClasses(classes []int) []bool
	// computeBounds returns the bounds of the outputs in row-major order, without offsets.
	computeBounds() []Interval
}

func (c *certifier) newWorker() *certifierWorker {
	boxes, ok := c.model.boxBatches.Get().(boxBatch)
	if !ok {
		boxes = c.model.newBoxBatch()
	}
	return &certifierWorker{c, boxes, make([]float64, len(c.units)), make([]float64, len(c.units))}
}

func (m *Model) newBoxBatch() boxBatch {
	if m.program != nil {
		return &encodedBoxes[int32]{width: len(m.Schema.Fields), encode: m.program.Quantize, prover: verify.NewIntegerProver(m.program)}
	}
	encode := func(dst []float32, raw []float64) {
		if err := m.Schema.Encode(dst, raw); err != nil {
			panic(err) // Bind validated the rows, and loadBoxes keeps them finite
		}
	}
	return &encodedBoxes[float32]{width: m.Network.Inputs(), encode: encode, prover: verify.NewProver(m.Network)}
}

// loadBoxes sets a box around each row, and reports which boxes are a single point.
func (w *certifierWorker) loadBoxes(rows []int, radii []float64) (isPoint []bool) {
	w.boxes.reset(len(rows))
	isPoint = make([]bool, len(rows))
	for i, row := range rows {
		w.rows.Raw(w.lower, row)
		isPoint[i] = true
		for j, x := range w.lower {
			amount := radii[i] * w.units[j]
			lower, upper := x-amount, x+amount
			if math.IsInf(upper-lower, 0) {
				lower, upper = max(lower, -math.MaxFloat64), min(upper, math.MaxFloat64)
			}
			w.lower[j], w.upper[j], isPoint[i] = lower, upper, isPoint[i] && !(lower < upper)
		}
		w.boxes.set(i, w.lower, w.upper)
	}
	return isPoint
}

// verifyClasses reports, for each row, whether its class is proved constant within its radius.
func (w *certifierWorker) verifyClasses(rows []int, radii []float64) []bool {
	isPoint, classes := w.loadBoxes(rows, radii), make([]int, len(rows))
	for i, row := range rows {
		classes[i] = w.predictions.At(row).Class
	}
	isCertified := w.boxes.verifyClasses(classes)
	for i := range isCertified {
		isCertified[i] = isCertified[i] || isPoint[i]
	}
	return isCertified
}

// computeBounds returns, for each row, the bounds of each output's prediction within its radius.
func (w *certifierWorker) computeBounds(rows []int, radii []float64) [][]Interval {
	m, isPoint := w.model, w.loadBoxes(rows, radii)
	bounds := slices.Collect(slices.Chunk(w.boxes.computeBounds(), m.Outputs()))
	for i, row := range rows {
		for output, b := range bounds[i] {
			if isPoint[i] {
				score := w.predictions.Scores(row)[output]
				b = Interval{score, score}
			} else if m.program == nil { // a float model's scores include the offset
				b = Interval{b.Low + m.getOffset(output), b.High + m.getOffset(output)}
			}
			bounds[i][output] = Interval{m.dequantize(output, b.Low), m.dequantize(output, b.High)}
		}
	}
	return bounds
}

// encodedBoxes implements boxBatch for a prover that works on values of type T.
type encodedBoxes[T float32 | int32] struct {
	width  int
	encode func(dst []T, raw []float64)
	prover interface {
		VerifyClasses(lower, upper []T, classes []int) []bool
		ComputeBounds(lower, upper []T) (low, high []T)
	}
	lower, upper []T
}

func (b *encodedBoxes[T]) reset(count int) {
	b.lower, b.upper = kernel.Resize(b.lower, count*b.width), kernel.Resize(b.upper, count*b.width)
}

func (b *encodedBoxes[T]) set(index int, lower, upper []float64) {
	b.encode(b.lower[index*b.width:][:b.width], lower)
	b.encode(b.upper[index*b.width:][:b.width], upper)
}

func (b *encodedBoxes[T]) verifyClasses(classes []int) []bool {
	return b.prover.VerifyClasses(b.lower, b.upper, classes)
}

func (b *encodedBoxes[T]) computeBounds() []Interval {
	low, high := b.prover.ComputeBounds(b.lower, b.upper)
	bounds := make([]Interval, len(low))
	for i := range bounds {
		bounds[i] = Interval{float64(low[i]), float64(high[i])}
	}
	return bounds
}
