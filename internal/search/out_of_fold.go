package search

import (
	"context"
	"slices"

	"github.com/mmp/mmp/internal/holdout"
	"github.com/mmp/mmp/nn"
)

// OutOfFold has, for each row of a set, the outputs of networks that did not train on it.
type OutOfFold struct {
	Folds   []uint8   // by row, from 1; 0 if the row has no outputs
	Outputs []float32 // row by row, in the units of the outputs of [Result.Network]
}

// PredictOutOfFold cross-validates the recipes of the result on all rows of the training set or,
// if there is a validation set, scores its rows. It reuses the networks of the search where their
// folds are the same, and does not change the result. If ctx has ended, it returns the cause.
func (r *Result) PredictOutOfFold() (*OutOfFold, error) {
	s, d := r.search, r.search.dataset
	folds, err := d.chooseCompleteFolds(s.options.Seed)
	if err != nil {
		return nil, err
	}
	ensemble, err := s.crossValidate(s.estimatedEnsemble, folds)
	if err != nil {
		return nil, err
	}
	outputStage := nn.Chain(nn.Identity(nn.Linear, d.outputCount))
	d.finishOutputs(outputStage, s.decisionShifts)

	rowCount := d.Rows.Len() - d.firstValidationRow
	result := &OutOfFold{Folds: make([]uint8, rowCount), Outputs: make([]float32, rowCount*d.outputCount)}
	for i, f := range folds {
		members := slices.DeleteFunc(slices.Clone(ensemble), func(t *trial) bool { return !t.jobs[i].isComplete() })
		if len(members) == 0 { // all diverged
			continue
		}
		outputs := nn.NewBatch(len(f.heldOut), d.outputCount)
		nn.NewPredictor(outputStage).Predict(outputs, nn.FromColumns(d.outputCount, s.computeFoldScores(members, i)))
		for position, row := range f.heldOut {
			index := int(row) - d.firstValidationRow
			result.Folds[index] = uint8(i + 1)
			for k := range d.outputCount {
				result.Outputs[index*d.outputCount+k] = outputs.At(position, k)
			}
		}
	}
	return result, nil
}

// chooseCompleteFolds is chooseFolds for folds that together hold out every row that can be.
func (d *dataset) chooseCompleteFolds(seed uint64) ([]fold, error) {
	switch {
	case d.validationRows != nil:
		f := fold{train: d.rows}
		for row := d.firstValidationRow; row < d.Rows.Len(); row++ {
			f.heldOut = append(f.heldOut, int32(row))
		}
		return []fold{f}, nil
	case d.Windows != nil:
		return d.splitWindows(seed)
	case d.Times != nil:
		return d.splitByTime(len(d.rows))
	}
	folds, err := d.splitRandomly(holdout.MaxFoldCount, holdout.MaxFoldCount, seed)
	if err == nil {
		d.holdOutUnusedRows(folds)
	}
	return folds, err
}

// holdOutUnusedRows adds the rows that no network trains on, such as outliers and rows with a weight
// of 0, to the folds of a random split. Each goes to the fold that holds out its group.
func (d *dataset) holdOutUnusedRows(folds []fold) {
	getGroup := func(row int32) int32 {
		if d.Groups == nil {
			return row
		}
		return d.Groups[row]
	}
	foldByGroup := map[int32]int{}
	for i := 0; d.Groups != nil && i < len(folds); i++ {
		for _, row := range folds[i].heldOut {
			foldByGroup[getGroup(row)] = i
		}
	}
	for row := range int32(d.Rows.Len()) {
		if _, isUsed := slices.BinarySearch(d.rows, row); isUsed {
			continue
		}
		i, ok := foldByGroup[getGroup(row)]
		if !ok {
			i = len(foldByGroup) % len(folds)
			foldByGroup[getGroup(row)] = i
		}
		folds[i].heldOut = append(folds[i].heldOut, row)
	}
}

// firstOutOfFoldIndex keeps the seeds and the checkpoint keys of these jobs apart from those of the search.
const firstOutOfFoldIndex = 1 << 20

// crossValidate returns the trials of ensemble with a scored job for each of folds. It trains those
// that they lack, for as many steps as their first job took.
func (s *search) crossValidate(ensemble []*trial, folds []fold) (result []*trial, err error) {
	var newJobs []*job
	for member, t := range ensemble {
		if first := slices.Index(ensemble, t); first < member {
			result = append(result, result[first])
			continue
		}
		completed := &trial{recipe: t.jobs[0].recipe}
		completed.recipe.Steps = t.jobs[0].Steps
		for i, f := range folds {
			j := &job{recipe: completed.recipe, fold: f, probeRows: f.heldOut, index: firstOutOfFoldIndex + member*len(folds) + i}
			completed.jobs = append(completed.jobs, j)
			trained := slices.IndexFunc(t.jobs, func(j *job) bool { return j.isComplete() && slices.Equal(j.fold.train, f.train) })
			if trained < 0 {
				newJobs = append(newJobs, j)
				continue
			}
			net := t.jobs[trained].Network
			scores := s.dataset.predictRows(net, f.heldOut)
			j.outcome = outcome{Network: net, Scores: scores, WorstScores: scores, IsFinished: true}
			if err := s.measureJob(j); err != nil {
				return nil, err
			}
		}
		result = append(result, completed)
	}
	if err := s.runJobs("predicting out of fold", newJobs, 0); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(newJobs, func(j *job) bool { return !j.IsFinished }) {
		s.checkpoint.write()
		return nil, context.Cause(s.ctx)
	}
	return result, nil
}

// predictRows returns the scores of a trained network for rows, column by column.
func (d *dataset) predictRows(net *nn.Network, rows []int32) []float32 {
	const batchSize = 128
	predictor, encoded := nn.NewPredictor(net), make([]float32, batchSize*d.width)
	return collectColumns(rows, batchSize, func(rows []int32) nn.Batch {
		for r, row := range rows {
			d.encoded.Encode(encoded[r*d.width:][:d.width], int(row))
		}
		scores := nn.NewBatch(len(rows), d.outputCount)
		predictor.Predict(scores, nn.FromRows(d.width, encoded[:len(rows)*d.width]))
		return scores
	})
}
