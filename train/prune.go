package train

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mmp/mmp/nn"
)

// PruneInputs is the [Hook] that sets to 0 the first layer's weights on all but Count
// groups of its inputs. It drops groups from 10% to 50% of the schedule: late enough
// to tell which matter, and early enough for the others to compensate.
type PruneInputs struct {
	Groups []int // the group of each of the layer's inputs, numbered from 0
	Count  int
}

// Attach implements [Hook].
func (h PruneInputs) Attach(t *Trainer) error {
	first := t.Parameters[0]
	if l := first.Layer; l.Kind != nn.Linear || len(h.Groups) != l.Inputs || slices.Min(h.Groups) < 0 || h.Count < 1 {
		return fmt.Errorf("PruneInputs needs a linear first layer, a group >= 0 for each of its %d inputs, and Count >= 1", l.Inputs)
	}
	groupCount := slices.Max(h.Groups) + 1
	p := &inputPruner{
		first: first, keptCount: -1, groups: make([]int32, len(first.Values)), dropped: make([]int32, 0, len(first.Values)),
		isKept: t.AddTensor(slices.Repeat([]float32{1}, groupCount)).Values, saliency: make([]float32, groupCount),
	}
	for i := range first.Layer.Outputs {
		for j, index := range first.Layer.StoredEntries(i) {
			p.groups[index] = int32(h.Groups[j])
		}
	}
	t.On(AfterUpdate, func() {
		// The count falls quickly at first, while many groups do nothing.
		remaining := 1 - min(max((t.Progress-0.1)/0.4, 0), 1)
		if count := h.Count + int(float64(max(groupCount-h.Count, 0))*remaining*remaining); p.keptCount < 0 || p.keptCount > count {
			p.keepGroups(count)
		}
		for _, index := range p.dropped {
			first.Values[index] = 0
		}
	})
	return nil
}

type inputPruner struct {
	first     *Parameter
	groups    []int32   // of each weight
	isKept    []float32 // 1 or 0 for each group
	saliency  []float32 // of each group
	keptCount int       // −1 until it is counted
	dropped   []int32   // the weights of dropped groups
	order     []int     // the kept groups, by rising saliency
}

// keepGroups drops groups until count are left. A group's saliency is a second-order
// estimate of the loss without it: Σ weight²·gradient², from Adam's second moment.
// With an optimizer that has none, it is Σ weight².
func (p *inputPruner) keepGroups(count int) {
	clear(p.saliency)
	for index, w := range p.first.Values {
		curvature := float32(1)
		if moment := p.first.Moments[1]; len(moment) > 0 {
			curvature = moment[index]
		}
		p.saliency[p.groups[index]] += w * w * curvature
	}
	p.order = p.order[:0]
	for group, isKept := range p.isKept {
		if isKept == 1 {
			p.order = append(p.order, group)
		}
	}
	slices.SortFunc(p.order, func(a, b int) int { return cmp.Or(cmp.Compare(p.saliency[a], p.saliency[b]), a-b) })
	p.keptCount = min(len(p.order), count)
	for _, group := range p.order[:len(p.order)-p.keptCount] {
		p.isKept[group] = 0
	}
	p.dropped = p.dropped[:0]
	for index, group := range p.groups {
		if p.isKept[group] == 0 {
			p.dropped = append(p.dropped, int32(index))
		}
	}
}

// PruneUnselected is the [Hook] that records which weights of dense tropical layers
// are selected in the last 15% of the schedule. At 96% it sets the others, which are
// usually most, to the layer's [nn.Kind.Zero].
type PruneUnselected struct {
	// MinRows is how many rows must have been recorded first. 0 stands for 4,096.
	MinRows int
}

// Attach implements [Hook].
func (h PruneUnselected) Attach(t *Trainer) error {
	rowCount := &t.AddTensor([]float32{0}).Values[0] // −1 once pruned
	isSelected := make([][]float32, len(t.Parameters))
	for k, p := range t.Parameters {
		if IsDenseTropical(p.Layer) {
			isSelected[k] = t.AddTensor(make([]float32, len(p.Values))).Values
		}
	}
	t.On(AfterBackward, func() {
		if t.Progress < hardProgress || t.Pass.Temperature > 0 || *rowCount < 0 {
			return
		}
		if t.Batch.hasIntervals() {
			t.Predict(t.Batch.Inputs)
		}
		*rowCount += float32(t.Batch.Len())
		isDue := t.Progress >= 0.96 && *rowCount >= float32(cmp.Or(h.MinRows, 4096))
		for k, p := range t.Parameters {
			if isSelected[k] == nil || p.Frozen {
				continue
			}
			selections := t.Pass.Selections(k)
			rows := len(selections) / p.Layer.Outputs
			for i, j := range selections {
				isSelected[k][i/rows*p.Layer.Inputs+int(j)] = 1
			}
			for index := 0; isDue && index < len(p.Values); index++ {
				if isSelected[k][index] == 0 {
					p.Values[index] = p.Layer.Kind.Zero()
				}
			}
		}
		if isDue {
			*rowCount = -1
		}
	})
	return nil
}
