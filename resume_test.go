package mmp_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// A countdown is a context that ends after so many looks at it. Training looks at each step, so
// this interrupts it at the same place on any machine.
type countdown struct {
	context.Context
	left atomic.Int64
}

func after(looks int64) *countdown {
	c := &countdown{Context: context.Background()}
	c.left.Store(looks)
	return c
}

func (c *countdown) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

// waves returns 120 rows with inputs a, b and kind, a weight w, a number y and a class c.
func waves(seed uint64) *data.Table {
	r := rand.New(rand.NewPCG(seed, 0))
	var rows [][]float64
	var kinds []string
	for range 120 {
		a, b := r.NormFloat64(), r.NormFloat64()
		rows = append(rows, []float64{a, b, 1 + r.Float64(), a + math.Sin(b), float64(int(math.Abs(a+b)) % 3)})
		kinds = append(kinds, []string{"p", "q"}[r.IntN(2)])
	}
	return data.FromRows([]string{"a", "b", "w", "y", "c"}, rows).With(data.Strings("kind", kinds))
}

func stripes() *data.Table {
	r := rand.New(rand.NewPCG(1, 0))
	pixels, labels := make([]uint8, 40*8*8), make([]float64, 40)
	for i := range pixels {
		labels[i/64] = float64(i / 64 % 3)
		pixels[i] = uint8(r.IntN(50) + 100*((i+i/64)%3))
	}
	return data.FromArray(pixels, 8, 8).With(data.Numbers("c", labels))
}

func TestResumeEndsAtTheSameModel(t *testing.T) {
	for name, c := range map[string]struct {
		table   *data.Table
		target  string
		options mmp.FitOptions
	}{
		"classes":         {waves(1), "c", mmp.FitOptions{}},
		"regression":      {waves(1), "y", mmp.FitOptions{Weight: "w", Valid: waves(2)}},
		"images":          {stripes(), "c", mmp.FitOptions{Layers: "linear:8,max/2,linear"}},
		"several targets": {stripes().With(data.Numbers("d", slices.Repeat([]float64{0, 3}, stripes().Rows()/2))), "c,d", mmp.FitOptions{Loss: "poisson", Layers: "linear:8,max/2,linear"}},
		"ternary":         {waves(1), "c", mmp.FitOptions{Linear: train.Ternary}},
		"tropical":        {waves(1), "c", mmp.FitOptions{Form: nn.TypeII, Linear: train.Signs, Layers: "linear,min:16,max"}},
		"monotone":        {waves(1), "y", mmp.FitOptions{Increasing: []string{"a"}}},
		"chip":            {waves(1), "c", mmp.FitOptions{Layers: "linear:16,max/2,linear", Segments: 1, Chip: "rv32i", MaxCycles: 300}},
		"signal":          {newToneTable(1, 60, 12, 0), "pitch", mmp.FitOptions{Layout: data.ChannelsLast, Layers: "conv:4:size=3,relu,max-pool,linear"}},
		"robust":          {waves(1), "c", mmp.FitOptions{Robust: verify.Eps{Share: 0.01}}},
	} {
		t.Run(name, func(t *testing.T) {
			o := c.options
			o.Epochs, o.Batch = 3, 16
			unbroken := after(math.MaxInt64)
			expected := fileOf(must(mmp.Fit(unbroken, c.table, c.target, &o)))
			looks := math.MaxInt64 - unbroken.left.Load()

			o.Checkpoint.Path = filepath.Join(t.TempDir(), "checkpoint")
			for run := range 100 {
				o.Checkpoint.Resume, o.Threads = run > 0, 1+run%2
				m := must(mmp.Fit(after(looks/5), c.table, c.target, &o))
				if must(m.PredictTable(c.table)); m.Training.Interrupted {
					continue
				}
				if run < 3 || !bytes.Equal(fileOf(m), expected) {
					t.Errorf("%d interruptions gave another model, or too few to tell", run)
				}
				return
			}
			t.Error("resuming makes no progress")
		})
	}
}

func TestResumeRefusesAnotherRun(t *testing.T) {
	first := mmp.FitOptions{Epochs: 50, Ignore: []string{"w"}}
	first.Checkpoint.Path = filepath.Join(t.TempDir(), "checkpoint")
	table := waves(1)
	must(mmp.Fit(after(5), table, "c", &first))
	first.Checkpoint.Resume = true
	saved := must(os.ReadFile(first.Checkpoint.Path))

	for name, change := range map[string]func(*mmp.FitOptions){
		"seed":       func(o *mmp.FitOptions) { o.Seed = 1 },
		"epochs":     func(o *mmp.FitOptions) { o.Epochs++ },
		"weights":    func(o *mmp.FitOptions) { o.Weight = "w" },
		"groups":     func(o *mmp.FitOptions) { o.Group = "w" },
		"columns":    func(o *mmp.FitOptions) { o.Ignore = nil },
		"validation": func(o *mmp.FitOptions) { o.Valid = waves(2) },
		"guarantees": func(o *mmp.FitOptions) { o.Robust.Share = 0.1 },
	} {
		t.Run(name, func(t *testing.T) {
			o := first
			change(&o)
			_, err := mmp.Fit(after(5), table, "c", &o)
			assertError(t, err, "other data, settings")
		})
	}

	// Swapping two cells changes neither the schema nor the targets.
	columns := table.Columns()
	cells := make([]string, table.Rows())
	for row := range cells {
		cells[row] = columns[0].Text(row)
	}
	cells[0], cells[1] = cells[1], cells[0]
	columns[0] = data.Strings("a", cells)
	_, err := mmp.Fit(after(5), data.NewTable(columns...), "c", &first)
	assertError(t, err, "other data, settings")
	if !bytes.Equal(must(os.ReadFile(first.Checkpoint.Path)), saved) {
		t.Error("a refusal changed the checkpoint")
	}

	saved[len(saved)/2] ^= 1
	if err := os.WriteFile(first.Checkpoint.Path, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = mmp.Fit(after(5), table, "c", &first)
	assertError(t, err, "the checkpoint is corrupt")
}

func TestAFailedCheckpointCostsNoModel(t *testing.T) {
	failures := 0
	o := mmp.FitOptions{Epochs: 50,
		Checkpoint: train.Checkpoint{Path: filepath.Join(t.TempDir(), "absent", "checkpoint"), Every: 1, Failed: func(error) { failures++ }}}
	if m, err := mmp.Fit(after(5), waves(1), "c", &o); err != nil || !m.Training.Interrupted || failures != 1 {
		t.Errorf("%v, after %d reports of failure", err, failures)
	}
}
