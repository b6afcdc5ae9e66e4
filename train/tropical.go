package train

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mmp/mmp/nn"
)

// IsDenseTropical reports whether l is a dense min-plus or max-plus layer of over two
// weights. Only one weight in each of its rows gets a gradient from an example, so it
// trains poorly without [Prototypes], [Annealing] or [Normalization].
func IsDenseTropical(l *nn.Layer) bool {
	return l.Kind != nn.Linear && l.Groups == 1 && len(l.Weights) > 2
}

// hardProgress is the point of the schedule from which the temperature is 0.
const hardProgress = 0.85

// Annealing is the [Hook] that trains dense tropical layers as a log-sum-exp; see
// [nn.Pass.Temperature]. The temperature falls geometrically to 30% of its first
// value, and is 0 for the last 15% of the schedule.
type Annealing struct {
	Temperature float32 // 0 stands for 0.3, which suits inputs of deviation 1
}

// Attach implements [Hook].
func (h Annealing) Attach(t *Trainer) error {
	if !(h.Temperature >= 0) {
		return fmt.Errorf("Annealing.Temperature must be >= 0, got %v", h.Temperature)
	}
	t.On(BeforeForward, func() {
		if t.Pass.Temperature = 0; t.Progress < hardProgress {
			t.Pass.Temperature = cmp.Or(h.Temperature, 0.3) * float32(math.Pow(0.3, t.Progress/hardProgress))
		}
	})
	return nil
}

// Normalization is the [Hook] that calls [nn.Network.Normalize] on up to
// [NormalizationRows] rows of Data. It stops at 70% of the schedule, after which the
// learning rate is too low to repair what it changes on other rows.
type Normalization struct {
	Data     Dataset
	Interval int // in steps; 0 stands for 100
}

// NormalizationRows is the most rows that one normalization reads.
const NormalizationRows = 2048

// Attach implements [Hook].
func (h Normalization) Attach(t *Trainer) error {
	if h.Interval < 0 {
		return fmt.Errorf("Normalization.Interval must be >= 0, got %d", h.Interval)
	}
	t.On(BeforeForward, func() {
		if t.Steps%cmp.Or(h.Interval, 100) == 0 && t.Progress <= 0.7 {
			h.normalize(t)
		}
	})
	return validateDataset(h.Data, t)
}

func (h Normalization) normalize(t *Trainer) {
	rows := make([]int32, min(h.Data.Len(), NormalizationRows))
	for i := range rows {
		if rows[i] = int32(i); h.Data.Len() > len(rows) {
			rows[i] = int32(t.Rand.IntN(h.Data.Len()))
		}
	}
	before := t.Network.Clone().Parameters()
	t.Network.Normalize(slices.Chunk(t.collectInputs(h.Data, rows, -1), t.Network.Inputs()))
	for k, p := range t.Parameters {
		if p.Frozen {
			copy(p.Layer.Weights, before[k].Weights)
		}
		// A weight that only ties may lose the tie, and still get no gradient.
		l, margin := p.Layer, float32(1.0/256)
		if l.Kind == nn.MinPlus {
			margin = -margin
		}
		for index, old := range before[k].Weights {
			if l.Kind != nn.Linear && l.Kind.IsBetter(l.Weights[index], old+margin) {
				l.Weights[index] += margin
			}
		}
	}
}
