package ir

// This file plans a Stream. Its positions are the frames of one window.

import (
	"sync"

	"github.com/mmp/mmp/internal/kernel"
)

// streamPlans has a schedule for each branch, for points and for boxes.
type streamPlans [2]struct {
	once      sync.Once
	schedules []*schedule
}

// runPlans computes the outputs of a point, or the lower and the upper bounds of a box.
func (s *Stream) runPlans(ys, xs [][]int32) {
	plans, isBox := &s.plans[len(xs)-1], len(xs) == 2
	plans.once.Do(func() {
		for _, branch := range s.Branches {
			plans.schedules = append(plans.schedules, s.planBranch(branch, isBox))
		}
	})
	outputCount := 0
	for _, branch := range plans.schedules {
		tables := branch.getTables()
		for side, x := range xs {
			copy(tables[side], x[:s.Length*s.Channels])
		}
		branch.run(tables)
		for side, y := range ys {
			for j, start := range branch.outputs {
				y[outputCount+j] = tables[side][start]
			}
		}
		outputCount += len(branch.outputs)
		branch.tables.Put(tables)
	}
}

func (s *Stream) planBranch(branch Branch, isBox bool) *schedule {
	b := &planner{isBox: isBox, length: s.Length}
	b.setValues(allocation{listMultiples(0, s.Channels, 1), b.allocateRows(1, s.Length*s.Channels).span})
	bounds, timeStride := newDomain(s.Channels), s.Channels
	for i := range branch {
		step := &branch[i]
		b.appendWindow(step, timeStride)
		bounds, timeStride = b.appendStages(step.Stages, step.ComputeStageDomain(bounds)), 1
	}
	return b.finish()
}

// appendWindow makes the current values the inputs of the step's stages. Before it, consecutive
// frames of a channel are timeStride apart.
func (b *planner) appendWindow(step *Step, timeStride int) {
	b.storeFeatures()
	channels, positionCount := len(b.starts), step.CountPositions(b.length)
	stride := step.Stride
	if positionCount == 1 {
		stride = 1
	}
	// A tap must be contiguous over positions, so each remainder modulo the stride gets a row.
	phases, phaseIndexes := []int{}, map[int]int{}
	for tap := range step.Size {
		if phase := tap * step.Dilation % stride; phase > 0 && phaseIndexes[phase] == 0 || tap == 0 {
			phaseIndexes[phase], phases = len(phases), append(phases, phase)
		}
	}
	if stride > 1 || step.Before+step.After > 0 || timeStride > 1 {
		b.appendGather(step, phases, stride, timeStride, positionCount+(step.GetExtent()-1)/stride)
	}
	rows := b.starts
	getTapStart := func(channel, tap int) int {
		offset := tap * step.Dilation
		return rows[channel*len(phases)+phaseIndexes[offset%stride]] + offset/stride
	}
	tapCount := step.Size
	isContiguous := positionCount == 1 && step.Dilation == 1 && len(step.Reductions) > 0
	if isContiguous {
		tapCount = 1
	}
	taps := make([]int, channels*tapCount)
	for j := range taps {
		taps[j] = getTapStart(j/tapCount, j%tapCount)
	}
	if b.starts, b.length = taps, positionCount; len(step.Reductions) == 0 {
		return
	}
	b.appendRows(channels*len(step.Reductions), func(i int, row, table []int32) {
		r, starts := step.Reductions[i/channels], taps[i%channels*tapCount:][:tapCount]
		op := [...]kernel.Op{Sum: kernel.Sum, Min: kernel.Min, Max: kernel.Max}[r.Kind]
		if isContiguous {
			row[0] = kernel.ReduceShifted(op, table[starts[0]:][:step.Size], r.RightShift)
			return
		}
		kernel.ShiftRight(row, table[starts[0]:], r.RightShift)
		for _, start := range starts[1:] {
			kernel.FoldShifted(op, row, table[start:], r.RightShift, 0)
		}
	})
}

// appendGather gives each channel a row for each phase. Element i of one is the padded frame phase + i·stride.
func (b *planner) appendGather(step *Step, phases []int, stride, timeStride, rowLength int) {
	inputs, length := b.starts, b.length
	outputs := b.allocateRows(len(inputs)*len(phases), rowLength)
	// countBelow returns the number of elements of a row that precede the given unpadded frame.
	countBelow := func(frame, phase int) int { return min((step.Before+frame-phase+stride-1)/stride, rowLength) }
	b.appendOperation(func(table, _ []int32) {
		for k, phase := range phases {
			first, end := countBelow(0, phase), countBelow(length, phase)
			for c, start := range inputs {
				row, before, after := table[outputs.starts[c*len(phases)+k]:][:rowLength], table[start], table[start+(length-1)*timeStride]
				if step.Padding != nil {
					before, after = step.Padding[c], step.Padding[c]
				}
				kernel.Fill(row[:first], before)
				kernel.Fill(row[end:], after)
				if first < end {
					copyStrided(row[first:], 1, table[start+(phase+first*stride-step.Before)*timeStride:], stride*timeStride, end-first)
				}
			}
		}
	})
	b.setValues(outputs)
}
