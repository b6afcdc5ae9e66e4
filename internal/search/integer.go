package search

import (
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/nn"
)

// isNarrow reports whether an integer program of that width can differ noticeably from its network.
func isNarrow(activationBits int) bool { return activationBits == 8 || activationBits == 16 }

// measureJob sets the cost of a job's network. If its recipe is narrow, it also replaces the scores
// by those of the integer program.
func (r *runner) measureJob(j *job) (err error) {
	bits := j.recipe.ActivationBits
	j.floatScores = j.WorstScores
	needsCost := r.options.hasBudget() && j.index == 0 // the other folds' costs would be about the same
	if j.Network == nil || !needsCost && !isNarrow(bits) {
		return nil
	}
	net := r.dataset.assembleNetwork([]*nn.Network{j.Network}, nil, calibrationRows)
	if needsCost {
		j.cost = r.options.measureCost(net, bits)
		j.usage = r.options.computeUsage(j.cost)
	}
	if !isNarrow(bits) {
		return nil
	}
	j.Scores, err = r.dataset.computeIntegerScores(net, bits, j.getScoredRows())
	if r.dataset.radii == nil || j.probeRows != nil {
		j.WorstScores = j.Scores
	}
	if err != nil && r.options.ActivationBits == 0 && r.options.Plan == nil {
		j.Network, err = nil, nil // another width may have a program
	}
	return err
}

// computeIntegerScores returns what the integer program of an assembled network gives for rows,
// column by column and in standard units.
func (d *dataset) computeIntegerScores(net *nn.Network, activationBits int, rows []int32) ([]float32, error) {
	program, err := fixed.LowerWith(net, d.Schema, fixed.Options{ActivationBits: activationBits, IsRegression: d.Classes == 0})
	if err != nil {
		return nil, err
	}
	outputs, scores := computeOutputs(program, d.Rows, rows), make([]float32, d.outputCount*len(rows))
	for r := range rows {
		for k, y := range outputs[r*d.outputCount:][:d.outputCount] {
			score := program.Dequantize(k, y)
			if d.Classes == 0 {
				s := d.scales[k]
				score = float64(d.loss.invertLink(float32((score+s.offset-s.centre)/s.unit), 1.0/(1<<-minLinkExponent)))
			}
			scores[k*len(rows)+r] = float32(score)
		}
	}
	return scores, nil
}

// computeOutputs returns the outputs of program for each of the given rows of table, row by row.
func computeOutputs(program *fixed.Program, table RawRows, rows []int32) []int32 {
	inputCount, outputCount := len(program.Inputs), program.Outputs()
	raw, in, outputs := make([]float64, inputCount), make([]int32, ir.BlockLength*inputCount), make([]int32, len(rows)*outputCount)
	for first := 0; first < len(rows); first += ir.BlockLength {
		block := rows[first:min(first+ir.BlockLength, len(rows))]
		for i, row := range block {
			table.Raw(raw, int(row))
			program.Quantize(in[i*inputCount:][:inputCount], raw)
		}
		program.RunRows(outputs[first*outputCount:][:len(block)*outputCount], in[:len(block)*inputCount])
	}
	return outputs
}

// computeFoldScores returns the held-out scores of an ensemble on one fold, as the model would
// compute them. The members of a narrow program share their scales, so it is not the mean of their programs.
func (s *search) computeFoldScores(ensemble []*trial, foldIndex int) []float32 {
	var nets []*nn.Network
	var members []*trial
	for _, t := range ensemble {
		j := t.jobs[foldIndex]
		nets, members = append(nets, j.Network), append(members, &trial{scores: j.Scores, worstScores: j.WorstScores})
	}
	if first := ensemble[0].jobs[foldIndex]; len(nets) > 1 && isNarrow(first.recipe.ActivationBits) {
		if scores, err := s.dataset.computeIntegerScores(s.dataset.assembleNetwork(nets, nil, calibrationRows), first.recipe.ActivationBits, first.fold.heldOut); err == nil {
			return scores
		}
	}
	scores, _ := averageScores(members)
	return scores
}
