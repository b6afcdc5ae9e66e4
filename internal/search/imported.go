package search

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mmp/mmp/nn"
)

// An imported network does not record its preprocessing. Its inputs
// may have been scaled, its target standardised, and its classes numbered in any
// order. This file infers those from a sample of the rows, and folds them into its weights.

// A scaling is a common preprocessing of columns: (x − offset)/unit.
type scaling struct {
	description    string
	offsets, units []float64 // by field
}

// adaptImported converts an imported network, which ends in a tropical layer, to one that reads
// the dataset's encoded rows and returns scores in its standard units.
func (d *dataset) adaptImported(net *nn.Network, start *WarmStart) (*nn.Network, error) {
	outputs := net.Outputs()
	switch {
	case net.Encoder > 0 || net.Parameters()[0].Kind != nn.Linear || net.Inputs() != len(d.Schema.Fields) || len(start.ImportedSchema.Fields) != net.Inputs():
		return nil, errors.New("an imported starting model must begin with a linear layer that reads one number for each column")
	case d.Classes == 0 && outputs != d.outputCount:
		return nil, fmt.Errorf("the starting model has %d outputs, but the regression has %d", outputs, d.outputCount)
	case d.Classes > 0 && max(outputs, 2) != d.Classes:
		return nil, fmt.Errorf("the starting model has %d classes, but the target has %d", max(outputs, 2), d.Classes)
	}
	rows := d.sampleProbeRows()
	var best *nn.Network
	var warnings []string
	minLoss := math.Inf(1)
	for i, s := range d.listScalings(rows) {
		candidate := d.foldInputScaling(net, start, s)
		if candidate.Validate() != nil {
			continue
		}
		var found []string
		if scores := d.evaluateLayers(candidate.Operators, rows); d.Classes == 0 {
			found = d.fitScale(candidate, scores, rows)
		} else {
			found = d.orderClasses(candidate, start.Outputs, scores, rows)
		}
		loss, _ := newValidator(d, rows).computeLoss(d.evaluateLayers(candidate.Operators, rows), 1)
		if i == 0 {
			loss *= 0.8 // prefers unscaled columns, unless a scaling is clearly better
		}
		if loss < minLoss {
			best, minLoss, warnings = candidate, loss, append([]string{s.description}, found...)
		}
	}
	if best == nil {
		return nil, errors.New("the starting model gives no finite scores on these rows")
	}
	for _, warning := range warnings {
		if warning != "" {
			start.Warn("the starting model " + warning)
		}
	}
	return best, nil
}

// listScalings returns no scaling, standardisation, and scaling to the unit interval.
func (d *dataset) listScalings(rows []int32) []scaling {
	const fitsBest, folded = "fits best with its inputs ", "; the new model does that itself"
	scalings := []scaling{{}, {description: fitsBest + "standardised" + folded}, {description: fitsBest + "scaled to run from 0 to 1" + folded}}
	var values []float64
	for _, v := range d.evaluateLayers(nil, rows) {
		values = append(values, float64(v))
	}
	index := 0
	var mean, deviation float64
	for i, f := range d.Schema.Fields {
		if d.Schema.Shape == nil {
			mean, deviation = stat.PopMeanStdDev(values[index*len(rows):][:len(rows)], nil)
		} else if i == 0 { // all cells of an array have one scaling
			mean, deviation = stat.PopMeanStdDev(values, nil)
		}
		offsets, units := []float64{0, f.Offset + math.Ldexp(mean, -f.Shift), f.Min}, []float64{1, math.Ldexp(deviation, -f.Shift), f.Max - f.Min}
		for k := range scalings {
			if units[k] == 0 {
				units[k] = 1
			}
			scalings[k].offsets, scalings[k].units = append(scalings[k].offsets, offsets[k]), append(scalings[k].units, units[k])
		}
		index += f.Width()
	}
	return scalings
}

// foldInputScaling returns a copy of net that reads the dataset's encoded rows, where net reads
// them scaled by s and then encoded by start.ImportedSchema. Missing flags get no weight.
func (d *dataset) foldInputScaling(net *nn.Network, start *WarmStart, s scaling) *nn.Network {
	n := net.Inputs()
	input, slope, offset := make([]int, n), make([]float64, n), make([]float32, n)
	index := 0
	for j, f := range d.Schema.Fields {
		old := start.ImportedSchema.Fields[j]
		input[j], slope[j] = index, math.Ldexp(1/s.units[j], old.Shift-f.Shift)
		offset[j] = float32(math.Ldexp((f.Offset-s.offsets[j])/s.units[j]-old.Offset, old.Shift))
		index += f.Width()
	}
	net = net.Clone()
	layers := net.Parameters()
	offsetInputs(layers, offset)
	rows := layers[0].Rows()
	for _, row := range rows {
		for k, entry := range row {
			row[k] = nn.Entry{Input: input[entry.Input], Weight: float32(float64(entry.Weight) * slope[entry.Input])}
		}
	}
	first := nn.Sparse(nn.Linear, d.width, rows)
	if layers[0].Groups == 1 {
		first = first.ToDense()
	}
	net.Operators[0] = first
	return net
}

// fitScale makes each output of net the least-squares line through its targets
// of the rows, given its scores for them.
func (d *dataset) fitScale(net *nn.Network, scores []float32, rows []int32) (warnings []string) {
	scales, shifts := nn.Identity(nn.Linear, d.outputCount), make([]float32, d.outputCount)
	for k, s := range d.scales {
		var x, y []float64
		for r, row := range rows {
			if target := float64(d.targets[k][row]); !math.IsNaN(target) {
				x, y = append(x, float64(scores[k*len(rows)+r])), append(y, target)
			}
		}
		shift, scale := stat.LinearRegression(x, y, nil, false)
		if !(math.Abs(scale) <= math.MaxFloat32) { // the scores are constant
			shift, scale = -s.centre/s.unit, 1/s.unit
		}
		scales.Weights[k], shifts[k] = float32(scale), float32(shift)
		// Any fit improves a little on a network that was trained on the target itself.
		scale, shift = scale*s.unit, shift*s.unit+s.centre
		if math.Abs(scale-1) > 0.25 || math.Abs(shift+(scale-1)*s.centre) > s.unit/2 {
			warnings = append(warnings, fmt.Sprintf("fits %q best as %.4g × its output %+.4g; the new model gives the target's own units", d.Names[k], scale, shift))
		}
	}
	mapOutputs(net, scales)
	net.ShiftOutputs(shifts)
	return warnings
}

// orderClasses permutes the outputs of net to the dataset's classes, given its scores for the
// rows. If outputs is nil, it swaps pairs of outputs until no swap raises the mean score of the
// true class.
func (d *dataset) orderClasses(net *nn.Network, outputs []int, scores []float32, rows []int32) (warnings []string) {
	n, implicitCount := d.Classes, d.Classes-net.Outputs() // a margin has an implicit first output of 0
	if outputs == nil {
		counts, means := make([]float64, n), make([]float64, n*n)
		for _, row := range rows {
			counts[d.getClass(row)]++
		}
		for i, score := range scores {
			class := d.getClass(rows[i%len(rows)])
			means[class*n+implicitCount+i/len(rows)] += float64(score) / counts[class]
		}
		for class := range n {
			outputs = append(outputs, class)
		}
		for hasSwapped := true; hasSwapped; {
			hasSwapped = false
			for a := range n {
				for b := range a {
					if i, j := outputs[a], outputs[b]; means[a*n+j]+means[b*n+i] > means[a*n+i]+means[b*n+j] {
						outputs[a], outputs[b], hasSwapped = j, i, true
					}
				}
			}
		}
		if n > 2 && !slices.IsSorted(outputs) {
			warnings = append(warnings, fmt.Sprintf("fits best if the classes, in sorted order, are its outputs %v", outputs))
		}
	}

	selection := nn.Dense(nn.Linear, net.Outputs(), d.outputCount, nil)
	for class, output := range outputs {
		index, sign := class*selection.Inputs, float32(1)
		if n == 2 { // the score is the second class's margin
			index, sign = 0, float32(2*class-1)
		}
		if output >= implicitCount {
			selection.Weights[index+output-implicitCount] = sign
		}
	}
	mapOutputs(net, selection)
	return warnings
}

// mapOutputs turns the scores y of net into m·y, where m is linear. It
// adds no layer to a network that ends in a linear layer and a bias.
func mapOutputs(net *nn.Network, m *nn.Layer) {
	last, bias := m, make([]float32, m.Inputs)
	layers := net.Parameters()
	n := len(layers)
	if _, ok := layers[n-1].Specialize().(*nn.Bias); ok && n > 1 && layers[n-2].Kind == nn.Linear {
		old := layers[n-2].ToDense()
		last, bias = nn.Dense(nn.Linear, old.Inputs, m.Outputs, nil), layers[n-1].Apply(bias)
		for i := range m.Outputs {
			for k, w := range m.Entries(i) {
				for j, v := range old.Entries(k) {
					last.Weights[i*old.Inputs+j] += w * v
				}
			}
		}
		net.Operators = net.Operators[:n-2]
	}
	net.Operators = append(net.Operators, last, nn.NewBias(m.Apply(bias)))
}
