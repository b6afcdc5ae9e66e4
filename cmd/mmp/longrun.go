package main

import (
	"bytes"
	"os"
	"time"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/train"
)

type checkpointFlags struct {
	Resume          bool          `group:"Training:" help:"Resume an interrupted run from its checkpoint, MODEL.checkpoint."`
	CheckpointEvery time.Duration `group:"Training:" placeholder:"DURATION" help:"The interval between checkpoints. Defaults to 20s."`
}

const checkpointSuffix = ".checkpoint"

// runFiles are the files of one training run.
type runFiles struct {
	model     string
	isDefault bool // the command line does not name model
	inputs    []string
}

// prepare checks that the run can write its files, and returns its checkpoint.
func (r runFiles) prepare(flags checkpointFlags) (none train.Checkpoint, err error) {
	if flags.CheckpointEvery < 0 {
		return none, usagef("--checkpoint-every cannot be negative")
	}
	if err := prepareOutput(r.model, r.inputs...); err != nil {
		return none, err
	}
	if isStream(r.model) {
		if flags.Resume {
			logf("-o %s is a stream and has no checkpoint, so training starts from the beginning", r.model)
		}
		return none, nil
	}
	path := r.model + checkpointSuffix
	if err := checkOutput(path, r.inputs...); err != nil {
		return none, err
	}
	_, err = os.Stat(path)
	found := err == nil
	if flags.Resume && !found {
		logf("there is no %s, so training starts from the beginning", path)
	} else if found && !flags.Resume {
		logf("starting from the beginning; --resume would continue from %s, which this run will replace", path)
	}
	return train.Checkpoint{
		Path: path, Every: flags.CheckpointEvery, Resume: flags.Resume && found,
		Failed: func(err error) { logf("%v; training continues without it", err) },
	}, nil
}

// save writes the model, and removes the checkpoint unless there is more to do.
func (r runFiles) save(m *mmp.Model, isResumed, keepsCheckpoint bool) error {
	if isStream(r.model) {
		return saveModel(r.model, m)
	}
	var encoded bytes.Buffer
	if _, err := m.WriteTo(&encoded); err != nil {
		return err
	}
	if r.needsBackup(m, isResumed) {
		if err := backUpFile(r.model, encoded.Bytes(), r.inputs); err != nil {
			return err
		}
	}
	if err := writeOutputBytes(r.model, encoded.Bytes()); err != nil {
		return err
	}
	if m.Training.Interrupted {
		logf("interrupted: saved the best model so far to %s; run the same command with --resume to continue", r.model)
	} else if !keepsCheckpoint {
		os.Remove(r.model + checkpointSuffix) // there is none after a short run
	}
	return nil
}

// needsBackup reports whether the user may not intend m to replace the existing
// file: they did not name that file, or they interrupted the run. The partial
// model of the run that this one resumes is superseded, and needs no backup.
func (r runFiles) needsBackup(m *mmp.Model, isResumed bool) bool {
	if isResumed {
		if old, err := mmp.Load(r.model); err == nil && old.Training != nil && old.Training.Interrupted {
			return false
		}
	}
	return r.isDefault || m.Training.Interrupted
}
