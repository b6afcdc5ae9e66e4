package machine

import (
	"cmp"
	"math/bits"
	"slices"
)

// allocateRegisters gives each variable one register for its whole life, the most densely used
// variables first, and records which registers are in use at each operation. Nothing is spilled.
func (t *Target) allocateRegisters(f *Function) bool {
	var l liveness
	l.visit(f.body)
	inUse := make([]uint32, len(l.operations)+1)
	for position, op := range l.operations {
		if op.code != opAddress || op.dst.array == nil {
			continue
		}
		// A parameter of a C function stays in its register until its last use.
		if index := slices.Index(f.listParameters(), op.dst.array); index >= 0 && t.parameterRegisters != nil {
			for i := range position + 1 {
				inUse[i] |= 1 << t.parameterRegisters[index]
			}
		}
	}
	slices.SortStableFunc(l.variables, func(a, b *Variable) int {
		return cmp.Or(cmp.Compare(t.getPriority(b), t.getPriority(a)), cmp.Compare(b.useCount*(a.last-a.first+1), a.useCount*(b.last-b.first+1)))
	})
	for _, v := range l.variables {
		interval, unavailable := inUse[v.first:v.last+1], uint32(0)
		for _, registers := range interval {
			unavailable |= registers
		}
		candidates := t.listRegisters(v)
		index := slices.IndexFunc(candidates, func(r int) bool { return t.getMask(v, r)&unavailable == 0 })
		if index < 0 {
			return false
		}
		v.register = candidates[index]
		for i := range interval {
			interval[i] |= t.getMask(v, v.register)
		}
		f.registers |= t.getMask(v, v.register)
	}
	for i, op := range l.operations {
		op.live, f.maxLiveCount = inUse[i+1], max(f.maxLiveCount, bits.OnesCount32(inUse[i+1]))
	}
	return true
}

// getMask returns the registers that v occupies if its first is register.
func (t *Target) getMask(v *Variable, register int) uint32 {
	return (1<<((v.Bytes+t.WordBytes-1)/t.WordBytes) - 1) << register
}

// getPriority puts the widest variables of an 8-bit core first, so that narrow ones cannot fragment its
// registers. Pointers to flash follow, since only one register can read it.
func (t *Target) getPriority(v *Variable) int {
	switch {
	case t.WordBytes == 1 && v.Bytes > 2:
		return 2
	case t.WordBytes == 1 && v.table != nil:
		return 1
	}
	return 0
}

// A liveness numbers the operations from 1, and finds the interval in which each variable is live.
type liveness struct {
	operations []*operation
	variables  []*Variable
}

func (l *liveness) visit(body []operation) {
	for i := range body {
		op := &body[i]
		l.operations = append(l.operations, op)
		start := len(l.operations)
		for _, v := range op.listVariables() {
			if v == nil {
				continue
			}
			if v.first == 0 {
				v.first, l.variables = start, append(l.variables, v)
			}
			v.last, v.useCount = start, v.useCount+op.count
		}
		if l.visit(op.body); op.code != opLoop {
			continue
		}
		// What a loop uses from before it is needed by the next iteration too.
		op.dst.useCount += op.n
		for _, inner := range l.operations[start-1:] {
			for _, v := range inner.listVariables() {
				if v != nil && v.first < start {
					v.last = len(l.operations)
				}
			}
		}
	}
}
