package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mmp/mmp/nn"
	"github.com/mmp/mmp/train"
)

// A job is the training of one network.
type job struct {
	recipe       train.Recipe
	fold         fold
	index        int // among the jobs of its recipe, each of which gets a seed of its own
	recordsCurve bool

	// If timeLimit is set, the schedule ends within it, regardless of the step count.
	timeLimit time.Duration

	// An essential job takes a minimum number of steps even past its time limit,
	// so that the search always ends with a usable network.
	isEssential bool

	// probeRows, if set, are scored in place of the held-out rows.
	probeRows []int32

	outcome

	// Of the first job of each recipe, in a search with a budget.
	cost  Cost
	usage float64

	floatScores []float32 // WorstScores, before those of a narrow program replace them
}

// An outcome is the result of a job. A checkpoint stores it.
type outcome struct {
	Network     *nn.Network // nil if the job was never started, or diverged
	Scores      []float32   // for the held-out rows
	WorstScores []float32   // the worst case of Scores in robust training; otherwise Scores
	Curve       []train.Point
	Steps       int
	IsFinished  bool // false if it was interrupted
}

func (j *job) isComplete() bool { return j.IsFinished && j.Network != nil }

func (j *job) getScoredRows() []int32 {
	if j.probeRows != nil {
		return j.probeRows
	}
	return j.fold.heldOut
}

// key identifies the job by its settings, and determines its seed. Jobs that differ only in the
// width of their activations share a network, so widths are compared without the noise of training.
func (j *job) key() string {
	r := j.recipe
	r.Name, r.Copies, r.ActivationBits = "", 0, 0
	settings, _ := json.Marshal(r)
	return fmt.Sprint(j.index, len(j.fold.train), len(j.fold.heldOut), string(settings))
}

// A runner runs jobs on up to Options.Threads threads.
type runner struct {
	ctx        context.Context
	dataset    *dataset
	options    *Options
	startTime  time.Time
	checkpoint *checkpoint

	spentCost float64 // the cost of all steps so far

	progressMutex    sync.Mutex
	lastProgressTime time.Time
}

// A stage is a set of jobs, with the progress that they have made.
type stage struct {
	name                string
	cost                float64
	doneCost, spentCost atomic.Int64 // only doneCost includes the steps restored from a checkpoint
	workerCount         atomic.Int64 // of those that still have a job
}

// A job whose steps cost this much also uses the threads of workers that have run out of jobs.
// Smaller steps would spend the gain on moving values between caches.
const minParallelStepCost = 500e3

// countJobThreads returns the threads that each running job can use. No result depends on them.
func (r *runner) countJobThreads(s *stage) int { return r.options.Threads / int(s.workerCount.Load()) }

func (r *runner) estimateCost(j *job) float64 {
	return r.dataset.estimateStepCost(&j.recipe) * float64(j.recipe.Steps)
}

// runJobs runs the jobs. A positive timeLimit is divided among them by their cost. An interruption
// is not an error: it leaves IsFinished unset.
func (r *runner) runJobs(name string, jobs []*job, timeLimit time.Duration) error {
	s := &stage{name: name}
	queue := make(chan *job, len(jobs))
	for _, j := range r.sortByCost(jobs) {
		s.cost += r.estimateCost(j)
		queue <- j
	}
	close(queue)

	workers := min(r.options.Threads, len(jobs))
	deadline := time.Now().Add(timeLimit)
	var waiting atomic.Int64 // cost of the jobs that have not started
	waiting.Store(int64(s.cost))
	s.workerCount.Store(int64(workers))
	errs := make([]error, workers)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			defer s.workerCount.Add(-1)
			for j := range queue {
				if errs[w] != nil || r.ctx.Err() != nil {
					return
				}
				cost := r.estimateCost(j)
				if left := float64(waiting.Add(-int64(cost))) + cost; timeLimit > 0 {
					j.timeLimit = max(time.Duration(float64(time.Until(deadline))*min(float64(workers)*cost/left, 1)), 1)
				}
				if errs[w] = r.runJob(j, s); errs[w] == nil {
					errs[w] = r.measureJob(j)
				}
			}
		})
	}
	group.Wait()
	r.spentCost += float64(s.spentCost.Load())
	return errors.Join(errs...)
}

// sortByCost orders jobs by falling cost, so that the threads finish together.
func (r *runner) sortByCost(jobs []*job) []*job {
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int { return cmp.Compare(r.estimateCost(b), r.estimateCost(a)) })
}

// countEssentialSteps returns the fewest steps of an essential job: a few hundred, unless
// they would take more than about a second.
func (r *runner) countEssentialSteps(j *job) float64 {
	return min(max(1e9/r.dataset.estimateStepCost(&j.recipe), 20), 300)
}

const lastStepProgress = 0.99

// runJob runs one job, from its checkpointed state if there is one.
func (r *runner) runJob(j *job, s *stage) error {
	start, key := time.Now(), j.key()
	saved := r.checkpoint.getState(key)
	if j.outcome = saved.Outcome; j.IsFinished {
		s.doneCost.Add(int64(r.estimateCost(j)))
		return nil
	}
	seed := fnv.New64a()
	fmt.Fprint(seed, r.options.Seed, key)
	t, err := newRecipeTrainer(r.dataset, &j.recipe, j.fold.train, seed.Sum64(), r.countJobThreads(s))
	if err != nil {
		return err
	}
	if saved.Trainer.Steps > 0 {
		if err := t.Restore(saved.Trainer); err != nil {
			return err
		}
	}

	curve, stepCost := newCurveRecorder(t, j, saved.Loss), r.dataset.estimateStepCost(&j.recipe)
	counted, lastPollTime, lastSaveTime := 0.0, start, start
	for {
		now := time.Now()
		progress := (float64(t.Steps) + 0.5) / float64(j.recipe.Steps)
		if j.timeLimit > 0 && t.Steps > 0 {
			timed := saved.Trainer.Progress + (1-saved.Trainer.Progress)*float64(now.Sub(start))/float64(j.timeLimit)
			if j.isEssential {
				timed = min(timed, t.Progress+1/r.countEssentialSteps(j))
			}
			progress = max(progress, timed)
		}
		if progress >= 1 && j.timeLimit > 0 && t.Progress < lastStepProgress {
			progress = lastStepProgress // hooks that act late in the schedule must still run
		}
		if j.IsFinished = progress >= 1; j.IsFinished || now.Sub(lastPollTime) > 20*time.Millisecond {
			s.doneCost.Add(int64((min(progress, 1) - counted) * r.estimateCost(j)))
			counted, lastPollTime = progress, now
			r.reportProgress(s)
		}
		if j.IsFinished || t.Steps > 0 && r.ctx.Err() != nil {
			break
		}
		if r.checkpoint.isDue(now.Sub(lastSaveTime)) {
			r.checkpoint.putState(key, captureState(t, j, curve.loss))
			lastSaveTime = time.Now()
		}
		if stepCost >= minParallelStepCost {
			t.Pass.Threads = r.countJobThreads(s)
		}
		loss, err := t.step(progress)
		if errors.Is(err, train.ErrDiverged) {
			j.IsFinished = true
			return nil
		} else if err != nil {
			return err
		}
		curve.addLoss(loss)
	}

	if j.IsFinished {
		curve.addPoint()
	}
	s.spentCost.Add(int64(stepCost * float64(t.Steps-saved.Trainer.Steps)))
	j.Steps = t.Steps
	if net := t.copyNetwork(); net.Validate() == nil {
		j.Network, j.Scores = net, t.computeScores(j.getScoredRows())
		if j.WorstScores = j.Scores; r.dataset.radii != nil && j.probeRows == nil {
			if j.WorstScores, err = t.computeWorstScores(j.fold.heldOut); err != nil {
				return err
			}
		}
	}
	if j.IsFinished {
		r.checkpoint.putState(key, state{Outcome: j.outcome})
	} else {
		r.checkpoint.putState(key, captureState(t, j, curve.loss))
	}
	return nil
}

func (r *runner) reportProgress(s *stage) {
	if r.options.Progress == nil || !r.progressMutex.TryLock() {
		return
	}
	defer r.progressMutex.Unlock()
	if time.Since(r.lastProgressTime) > 100*time.Millisecond {
		r.lastProgressTime = time.Now()
		r.options.Progress(train.Progress{Stage: s.name, Done: min(float64(s.doneCost.Load())/s.cost, 1), Elapsed: time.Since(r.startTime)})
	}
}
