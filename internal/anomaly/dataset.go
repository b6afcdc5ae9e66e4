package anomaly

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/internal/search"
	"github.com/mmp/mmp/nn"
)

// A dataset has the features of the rows: a table's encoded columns, or the statistics of a signal.
type dataset struct {
	extractor      []nn.Operator // from an encoded row to its features; empty for a table
	inputMagnitude float32       // of the encoded rows
	columns        []column
	penalty        float32 // the distance that a value adds if it is beyond a guard

	rows  [][]float32 // all that are trained on
	folds []fold

	// keepsFoldModel is set if the only fold's detector is the final one, so that its threshold is exact.
	keepsFoldModel bool
}

// A fold has the features of a [search.Fold], and the part and the group of each held-out row.
type fold struct {
	train, heldOut [][]float32
	parts, groups  []int32
}

// A column is a number, a missing-value flag or a category among the features.
type column struct {
	name  string
	kind  columnKind
	input int // the index of its first feature
	width int // of a category

	scale   float32  // a power of two that brings a number's deviation to about 1
	limits  interval // to which the schema clamps a number
	inliers interval // values outside it are not learned as normal

	isLenient bool // new values are common, so one alone must not raise an alarm
}

type columnKind int

const (
	numberKind columnKind = iota
	flagKind
	categoryKind
)

// An interval is a closed range.
type interval struct{ lower, upper float32 }

var unbounded = interval{float32(math.Inf(-1)), float32(math.Inf(1))}

func (r interval) clamp(x float32) float32 { return min(max(x, r.lower), r.upper) }

// mismatchCost is the distance between two categories, or between a missing and a present number.
// It is about twice that between two random values of a standardized number.
const mismatchCost = 2

// newTableDataset returns the dataset of a table, which a detector with the given rate will be fitted to.
func newTableDataset(schema *data.Schema, split *search.Split, rate float64) *dataset {
	const maxCellCount = 1 << 24
	d := &dataset{}
	d.load(split, schema.Width(), maxCellCount/schema.Width())
	input := 0
	for _, f := range schema.Fields {
		c := column{name: f.Name, input: input, scale: 1, limits: unbounded, inliers: unbounded}
		if input += f.Width(); f.IsOneHot() {
			c.kind, c.width = categoryKind, f.Width()
		} else if f.Radius > 0 {
			encode := func(x float64) float32 { return float32(math.Ldexp(x-f.Offset, f.Shift)) }
			c.limits = interval{encode(f.Typical - f.Radius), encode(f.Typical + f.Radius)}
			// Frequent outliers, such as a code for no value, are part of what is normal.
			if inliers := (interval{encode(f.Min), encode(f.Max)}); d.computeFractionOutside(c.input, inliers) <= rate/4 {
				c.inliers = inliers
			}
		}
		if d.columns = append(d.columns, c); f.Flag {
			d.columns = append(d.columns, column{name: f.Name, kind: flagKind, input: c.input + 1, scale: mismatchCost, limits: interval{0, 1}, inliers: unbounded})
		}
	}
	// Neighbours of one kind share their descriptors in the integer program.
	slices.SortStableFunc(d.columns, func(a, b column) int { return cmp.Compare(a.kind, b.kind) })
	d.penalty = d.choosePenalty()
	return d
}

func (d *dataset) computeFractionOutside(input int, r interval) float64 {
	count := 0
	for _, row := range d.rows {
		if r.clamp(row[input]) != row[input] {
			count++
		}
	}
	return float64(count) / float64(len(d.rows))
}

// partCount is the number of parts into which the held-out rows of a single fold are divided.
const partCount = 5

// load computes the features of the held-out rows, and of up to maxRowCount training rows. An
// encoded row has the given width.
func (d *dataset) load(split *search.Split, width, maxRowCount int) {
	sample := sampleEvenly(split.TrainingRows, maxRowCount)
	needed, heldOut := slices.Clone(sample), make([][]int32, len(split.Folds))
	for i, f := range split.Folds {
		heldOut[i] = sampleEvenly(f.HeldOut, maxRowCount)
		needed = append(needed, heldOut[i]...)
	}
	slices.Sort(needed)
	features := d.computeFeatures(split.Rows, slices.Compact(needed), width)
	gather := func(rows []int32) (gathered [][]float32) {
		for _, row := range rows {
			if x, ok := features[row]; ok {
				gathered = append(gathered, x)
			}
		}
		return gathered
	}

	d.rows, d.keepsFoldModel = gather(sample), len(split.Folds) == 1 && !split.IsByTime
	for i, f := range split.Folds {
		loaded := fold{train: gather(f.Train), heldOut: gather(heldOut[i])}
		if len(loaded.train) == 0 {
			loaded.train = d.computeRowFeatures(split.Rows, sampleEvenly(f.Train, maxRowCount), width)
		}
		for rank, row := range heldOut[i] {
			part, group := int32(i), row
			if len(split.Folds) == 1 {
				part = int32(rank * partCount / len(heldOut[i]))
			}
			switch {
			case int(row) < len(split.Groups) && len(split.Folds) == 1:
				part, group = split.Groups[row]%partCount, split.Groups[row]
			case int(row) < len(split.Groups):
				group = split.Groups[row]
			case split.IsByTime:
				group = part
			}
			loaded.parts, loaded.groups = append(loaded.parts, part), append(loaded.groups, group)
		}
		d.folds = append(d.folds, loaded)
	}
}

// computeFeatures returns the features of each of rows.
func (d *dataset) computeFeatures(source search.Rows, rows []int32, width int) map[int32][]float32 {
	features := make(map[int32][]float32, len(rows))
	for i, x := range d.computeRowFeatures(source, rows, width) {
		features[rows[i]] = x
	}
	return features
}

// computeRowFeatures keeps only a batch of a signal's windows in memory.
func (d *dataset) computeRowFeatures(source search.Rows, rows []int32, width int) (features [][]float32) {
	const batchCellCount = 1 << 20
	for batch := range slices.Chunk(rows, max(batchCellCount/width, 1)) {
		encoded := encodeRows(source, batch, width)
		for _, x := range encoded {
			d.inputMagnitude = max(d.inputMagnitude, kernel.MaxAbs(x))
		}
		if d.extractor != nil {
			encoded = transformRows(d.extractor, encoded)
		}
		features = append(features, encoded...)
	}
	return features
}

func encodeRows(source search.Rows, rows []int32, width int) [][]float32 {
	encoded := slices.Collect(slices.Chunk(make([]float32, len(rows)*width), width))
	for i, row := range rows {
		source.Encode(encoded[i], int(row))
	}
	return encoded
}

// countCoordinates returns about how many numbers a prototype stores. A category takes one bit.
func (d *dataset) countCoordinates() int {
	const bitsPerNumber = 10
	bits := 0
	for _, c := range d.columns {
		if bits += c.width; c.kind == numberKind {
			bits += bitsPerNumber
		}
	}
	return max(bits/bitsPerNumber, 1)
}

// sampleEvenly returns all items, or a random one from each of count equal ranges of them.
func sampleEvenly[T any](items []T, count int) []T {
	if count = max(count, 1); len(items) <= count {
		return items
	}
	random, sample := rand.New(rand.NewPCG(0, 0)), make([]T, count)
	for i := range sample {
		begin, end := i*len(items)/count, (i+1)*len(items)/count
		sample[i] = items[begin+random.IntN(end-begin)]
	}
	return sample
}

// extractColumn returns one value of each row.
func extractColumn(rows [][]float32, index int) []float32 {
	values := make([]float32, len(rows))
	for i, row := range rows {
		values[i] = row[index]
	}
	return values
}

// getQuantile returns the value at a fraction of a sorted list.
func getQuantile(sorted []float32, fraction float64) float32 {
	return sorted[int(math.Round(fraction*float64(len(sorted)-1)))]
}
