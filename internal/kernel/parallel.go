package kernel

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A Job is work that comes in numbered, independent parts.
type Job interface{ Do(i int) }

// Parallel calls job.Do(i) for each i below n, on at most threads goroutines,
// and returns when all calls have. Zero threads means GOMAXPROCS; one runs the
// parts in order on the caller's goroutine. A part may itself call Parallel.
// Nothing is allocated if job is a pointer to the heap.
//
// The caller always works, and waits only for workers that have begun a part.
// So a worker that is busy, asleep or off its CPU causes no delay.
func Parallel(threads, n int, job Job) {
	if threads != 1 && n > 1 {
		threads = CountThreads(threads)
	}
	if threads == 1 || n <= 1 {
		for i := range n {
			job.Do(i)
		}
		return
	}
	b := batches.get()
	b.job, b.n = job, int64(n)
	b.next.Store(0)
	workers := getWorkers()
	freeSlots := min(threads, n) - 1
	for _, w := range workers {
		if freeSlots > 0 && w.tryAssign(b) {
			freeSlots--
		}
	}
	b.runParts()
	for _, w := range workers {
		if w.pending.Load() == b && w.pending.CompareAndSwap(b, nil) {
			b.release()
		}
	}
	spinUntil(func() bool { return b.active.Load() == 0 })
	b.done.Wait()
	b.job = nil
	batches.Put(b)
}

// CountThreads returns the number of goroutines that a limit of threads allows; 0 means GOMAXPROCS.
func CountThreads(threads int) int {
	if procs := runtime.GOMAXPROCS(0); threads < 1 || threads > procs {
		return procs
	}
	return threads
}

// A batch is one call of Parallel.
type batch struct {
	job    Job
	n      int64
	next   atomic.Int64   // the first part that has not been claimed
	active atomic.Int32   // outstanding assignments, to spin on
	done   sync.WaitGroup // the same count, to sleep on
}

var batches pool[batch]

func (b *batch) runParts() {
	for i := b.next.Add(1) - 1; i < b.n; i = b.next.Add(1) - 1 {
		b.job.Do(int(i))
	}
}

func (b *batch) release() {
	b.active.Add(-1)
	b.done.Done()
}

// A worker is a goroutine that runs the batches assigned to it.
type worker struct {
	pending atomic.Pointer[batch] // nil, an assigned batch, or busy
	wake    chan struct{}
	_       [48]byte // a cache line to itself
}

var busy = new(batch)

// tryAssign gives b to w if w is idle.
func (w *worker) tryAssign(b *batch) bool {
	if w.pending.Load() != nil {
		return false
	}
	b.active.Add(1)
	b.done.Add(1)
	if !w.pending.CompareAndSwap(nil, b) {
		b.release()
		return false
	}
	select {
	case w.wake <- struct{}{}:
	default:
	}
	return true
}

func (w *worker) serve() {
	for {
		if !spinUntil(func() bool { return w.pending.Load() != nil }) {
			<-w.wake
		}
		if b := w.pending.Load(); b != nil && w.pending.CompareAndSwap(b, busy) {
			b.runParts()
			w.pending.Store(nil)
			b.release()
		}
	}
}

// spinTime covers the usual gap between two products of a training step, and is
// about what a sleep and a wake-up cost.
const spinTime = 50 * time.Microsecond

// spinUntil polls ready for at most spinTime, yielding to other goroutines.
func spinUntil(ready func() bool) bool {
	for start := time.Now(); time.Since(start) < spinTime; runtime.Gosched() {
		for range 2000 {
			if ready() {
				return true
			}
		}
	}
	return false
}

var workerPool struct {
	sync.Mutex
	workers []*worker
}

// getWorkers returns a worker for each processor but the caller's.
func getWorkers() []*worker {
	n := runtime.GOMAXPROCS(0) - 1
	workerPool.Lock()
	defer workerPool.Unlock()
	for len(workerPool.workers) < n {
		w := &worker{wake: make(chan struct{}, 1)}
		workerPool.workers = append(workerPool.workers, w)
		go w.serve()
	}
	return workerPool.workers[:n]
}

// Partition returns the bounds of one of several equal parts of n items.
func Partition(n, part, parts int) (from, to int) { return n * part / parts, n * (part + 1) / parts }
