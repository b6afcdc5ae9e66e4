package search

import (
	"errors"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
	"github.com/mmp/mmp/verify"
)

// limitAvailableMemory sets GOMEMLIMIT to size bytes above what is in use, until the test ends.
func limitAvailableMemory(t *testing.T, size int64) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	previous := debug.SetMemoryLimit(int64(stats.Sys-stats.HeapIdle) + size)
	t.Cleanup(func() { debug.SetMemoryLimit(previous) })
}

func measureAllocatedBytes(run func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestFitRejectsWhatDoesNotFitInMemory(t *testing.T) {
	set := newRandomSet(t, 100, 4, 0, getFirstValue)
	limitAvailableMemory(t, 512<<20)
	for advice, o := range map[string]Options{
		"use narrower layers":        {Layers: "linear:8000,max/1,linear:8000,max/2,linear"},
		"these have":                 {Layers: "linear:8000,max/1,linear:8000,max/2,linear", MaxBytes: 1 << 30},
		"batch of fewer than 16384 ": {Layers: "linear:8000,max/2,linear", Batch: 16384},
	} {
		var err error
		allocated := measureAllocatedBytes(func() { o.MeasureCost = countWeights; _, err = Run(t.Context(), set, nil, o) })
		if err == nil || !strings.Contains(err.Error(), advice) || allocated > 16<<20 {
			t.Fatalf("%+v: error %v after allocating %d bytes, expected %q", o, err, allocated, advice)
		}
		if e, ok := errors.AsType[*train.MemoryError](err); !ok || e.Limit != "GOMEMLIMIT" || e.RequiredBytes <= e.AvailableBytes {
			t.Errorf("%+v: error %#v, expected a MemoryError for GOMEMLIMIT", o, err)
		}
	}
}

func TestFewerJobsRunAtOnceIfThatFits(t *testing.T) {
	o := &Options{Threads: 8, Layers: "linear:2048,max/2,linear", Batch: 16384}
	s := newTestSearch(t, newRandomSet(t, 100, 4, 0, getFirstValue), o)
	limitAvailableMemory(t, 1500<<20) // a job takes about 600 MiB
	recipes, err := s.listRecipes()
	assertNoError(t, errors.Join(err, s.reserveMemory(recipes)))
	if o.Threads != 2 {
		t.Errorf("%d threads, expected 2", o.Threads)
	}
}

func TestJobEstimateBoundsItsAllocations(t *testing.T) {
	set := newRandomSet(t, 300, 40, 4, func(row []float64) float64 { return row[5] })
	for _, o := range []*Options{
		{},
		{Batch: 2048},
		{Form: nn.TypeII},
		{Linear: train.Signs},
		{Layers: "linear:200,min:200,max:100,linear", Normalize: new(true)},
		{Layers: "linear:400,max/2,linear:400,max/2,linear", Increasing: []string{"x5"}},
		{Robust: verify.Eps{Share: 0.01}, Batch: 512},
	} {
		o.Threads = 1
		s := newTestSearch(t, set, o)
		recipes, err := s.listRecipes()
		assertNoError(t, err)
		for _, r := range recipes {
			const scratchBytes = 2 << 20 // of the kernels
			estimate := s.dataset.estimateJobMemory(&r)
			allocated := measureAllocatedBytes(func() {
				trainer, err := newRecipeTrainer(s.dataset, &r, s.dataset.rows, 1, 1)
				assertNoError(t, err)
				for _, progress := range []float64{0.4, 0.99} {
					trainer.step(progress)
					states := map[string]state{"": captureState(trainer, &job{}, runningMean{})}
					assertNoError(t, writeCheckpoint(io.Discard, digest{}, states))
				}
				trainer.copyNetwork()
			})
			if bound := estimate.getTotalBytes() + estimate.networkBytes + scratchBytes; allocated > bound {
				t.Errorf("%+v: allocated %d bytes, estimated %d", r, allocated, bound)
			}
		}
	}
}
