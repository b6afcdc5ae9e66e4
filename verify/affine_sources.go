package verify

import (
	"slices"

	"github.com/mmp/mmp/nn"
)

// A sourceTracker follows which sources each unit of a level can depend on, so that
// a product can skip coefficients that are always 0.
type sourceTracker struct {
	sourceCount int
	units       []sourceSet
}

// A sourceSet is a range of the network's inputs, and a range of the sources after them.
type sourceSet [2]nn.Range

// newSourceTracker starts at a level of univariate units.
func newSourceTracker(inputCount int, units []*univariate) *sourceTracker {
	t := &sourceTracker{sourceCount: inputCount}
	for _, u := range units {
		t.units = append(t.units, sourceSet{newUnitRange(u.Input)})
	}
	return t
}

func (t *sourceTracker) applyLayer(l *nn.Layer) {
	outputs := make([]sourceSet, l.Outputs)
	for i := range outputs {
		for j := range l.Entries(i) {
			outputs[i] = sourceSet{outputs[i][0].Join(t.units[j][0]), outputs[i][1].Join(t.units[j][1])}
		}
	}
	t.units = outputs
}

// applySegments adds a source for each polyline that can have variables.
func (t *sourceTracker) applySegments(op *nn.Segments, polylines []hiddenPolyline) {
	outputs := make([]sourceSet, len(op.Outputs))
	for i, s := range op.Outputs {
		outputs[i] = t.units[s.Input]
	}
	for _, p := range polylines {
		if p.isSource() {
			for _, s := range p.segments {
				outputs[s.unit][1] = outputs[s.unit][1].Join(newUnitRange(t.sourceCount))
			}
			t.sourceCount++
		}
	}
	t.units = outputs
}

// A support is some sources, and a range that contains the units that can depend on them.
type support struct{ sources, units nn.Range }

// listSupports returns the supports within a range of units, in the order of their sources.
func (t *sourceTracker) listSupports(units nn.Range) (supports []support) {
	var all nn.Range
	for _, set := range t.units[units.Start:units.End] {
		all = all.Join(set[0].Join(set[1]))
	}
	ranges := make([]nn.Range, all.Len())
	for j := units.Start; j < units.End; j++ {
		for _, sources := range t.units[j] {
			for s := sources.Start; s < sources.End; s++ {
				ranges[s-all.Start] = ranges[s-all.Start].Join(newUnitRange(j))
			}
		}
	}
	for i, r := range ranges {
		if i > 0 && r == ranges[i-1] {
			supports[len(supports)-1].sources.End++
		} else {
			supports = append(supports, support{newUnitRange(all.Start + i), r})
		}
	}
	return slices.DeleteFunc(supports, func(s support) bool { return s.units.Len() == 0 })
}

func newUnitRange(index int) nn.Range { return nn.Range{Start: index, End: index + 1} }
