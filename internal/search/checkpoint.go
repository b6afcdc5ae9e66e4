package search

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/mmp/mmp/internal/atomicfile"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/train"
)

// A checkpoint stores the state of every job that has started. A search is deterministic, so
// resuming reruns it and skips the finished jobs.
type checkpoint struct {
	train.Checkpoint
	getFingerprint func() (digest, error)
	resumedBytes   int64 // of the states that were read from the file

	mu            sync.Mutex
	states        map[string]state
	lastWriteTime time.Time
}

type digest = [sha256.Size]byte

// A state is the outcome of a finished job, or the trainer state of an unfinished one.
type state struct {
	Outcome outcome
	Trainer train.State
	Loss    runningMean
}

func openCheckpoint(d *dataset, o *Options) (*checkpoint, error) {
	c := &checkpoint{Checkpoint: o.Checkpoint, states: map[string]state{}, lastWriteTime: time.Now()}
	c.Every = cmp.Or(c.Every, 20*time.Second)
	c.getFingerprint = sync.OnceValues(func() (digest, error) { return computeFingerprint(d, *o) })
	if !c.Resume {
		return c, nil
	}
	file, err := os.Open(c.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot resume: %w", err)
	}
	defer file.Close()
	expected, err := c.getFingerprint()
	if err != nil {
		return nil, err
	}
	if c.states, c.resumedBytes, err = readCheckpoint(file, expected); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	return c, nil
}

// computeFingerprint returns a hash of everything that a run's result depends on.
func computeFingerprint(d *dataset, o Options) (digest, error) {
	o.Threads, o.Time = 0, 0
	h := sha256.New()
	settings := []any{o, d.Schema, d.Classes, fmt.Sprint(d.scales), len(d.validationRows), kernel.Name(), getModuleVersion(), d.Windows}
	if err := json.MarshalWrite(h, settings, json.Deterministic(true), jsontext.AllowInvalidUTF8(true), textMarshalers); err != nil {
		return digest{}, err
	}
	encoded, buffer := make([]float32, d.width), []byte(nil)
	for row := range d.targets[0] {
		d.encoded.Encode(encoded, row)
		buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, encoded)
		h.Write(buffer)
	}
	for _, column := range []any{slices.Concat(d.targets...), d.weights, d.Groups, d.Times} {
		buffer, _ = binary.Append(buffer[:0], binary.LittleEndian, column)
		h.Write(buffer)
	}
	return digest(h.Sum(nil)), nil
}

// textMarshalers write the values that JSON cannot represent: infinite weights, and durations.
var textMarshalers = json.WithMarshalers(json.JoinMarshalers(json.MarshalToFunc(marshalAsText[float32]), json.MarshalToFunc(marshalAsText[time.Duration])))

func marshalAsText[T any](e *jsontext.Encoder, x T) error {
	return e.WriteToken(jsontext.String(fmt.Sprint(x)))
}

// getModuleVersion returns the version of this module, since another version may train
// differently.
func getModuleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == "github.com/mmp/mmp" {
				return m.Version
			}
		}
	}
	return ""
}

func (c *checkpoint) getState(key string) state {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.states[key]
}

func (c *checkpoint) deleteState(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.states, key)
}

// isDue reports whether a job should store its state again. Jobs do so more often than the file is
// written, so that it has a recent state of each.
func (c *checkpoint) isDue(sinceKept time.Duration) bool {
	return c.Path != "" && sinceKept > c.Every/4
}

// putState stores a job's state, and writes the file if the interval has elapsed.
func (c *checkpoint) putState(key string, s state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.states[key] = s; time.Since(c.lastWriteTime) >= c.Every {
		c.write()
	}
}

// write requires the lock, unless no job is running. A failure does not end the run: the disk may
// still have space for the model, which is smaller.
func (c *checkpoint) write() {
	if c.Path == "" {
		return
	}
	if err := c.save(); err != nil && c.Failed != nil {
		c.Failed(err)
		c.Failed = nil
	}
	c.lastWriteTime = time.Now()
}

func (c *checkpoint) save() error {
	fingerprint, err := c.getFingerprint()
	if err != nil {
		return err
	}
	return atomicfile.Write(c.Path, func(w io.Writer) error { return writeCheckpoint(w, fingerprint, c.states) })
}

// captureState copies the state of a job that has not ended.
func captureState(t *recipeTrainer, j *job, loss runningMean) state {
	collectGarbageBefore(t.memoryBytes)
	return state{Outcome: outcome{Curve: slices.Clone(j.Curve)}, Trainer: t.State(), Loss: loss}
}
