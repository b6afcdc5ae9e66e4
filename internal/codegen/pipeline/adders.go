package pipeline

import (
	"cmp"
	"math"
	"slices"
)

// An addend is a value or its negation. The negation is deferred, since a sum of two negated values
// needs no inverter.
type addend struct {
	value
	isNegative bool
	isShared   bool // other sums may read it, so its inverse needs cells of its own
}

// The weights of the terms in the cost of an adder, relative to one bit of its result's magnitude.
const (
	levelCost    = 1.5 // of the delay of one adder
	inverterCost = 0.3 // of one inverter
)

// maxCandidateCount limits the addends among which sumTerms looks for a pair.
const maxCandidateCount = 8

// sumTerms returns the sum of terms. As in Huffman coding, it repeatedly adds two addends of low
// cost: small ones keep the adders narrow, and early ones keep the tree shallow.
func (l *netlist) sumTerms(terms []term, sources []value) value {
	var pending []addend // in increasing order of cost
	insert := func(a addend) {
		index, _ := slices.BinarySearchFunc(pending, a, func(a, b addend) int { return cmp.Compare(l.estimateCost(a, a), l.estimateCost(b, b)) })
		pending = slices.Insert(pending, index, a)
	}
	constant := int64(0)
	for _, t := range terms {
		if a := (addend{l.shiftValue(sources[t.source], t.shift), t.isNegative, true}); a.isConstant() {
			constant += l.resolveSign(a).offset
		} else {
			insert(a)
		}
	}
	if len(pending) == 0 {
		return newConstant(constant)
	}
	for len(pending) > 1 {
		first, second, minCost := 0, 1, math.Inf(1)
		for j, b := range pending[:min(len(pending), maxCandidateCount)] {
			for i, a := range pending[:j] {
				cost := l.estimateCost(a, b)
				if a.isNegative != b.isNegative {
					cost += inverterCost * float64(min(a.countInverters(), b.countInverters()))
				}
				if cost < minCost {
					first, second, minCost = i, j, cost
				}
			}
		}
		sum := l.addAddends(pending[first], pending[second])
		pending = slices.Delete(slices.Delete(pending, second, second+1), first, first+1)
		insert(sum)
	}
	return l.resolveSign(pending[0]).addConstant(constant)
}

// estimateCost returns the cost of adding a and b, without inverters.
func (l *netlist) estimateCost(a, b addend) float64 {
	const levelDelay = carryDelay + 10*carryBitDelay
	levels := float64(max(l.getTime(a.node), l.getTime(b.node))) / levelDelay
	return math.Log2(float64(a.upper<<a.shift+b.upper<<b.shift)) + levelCost*levels
}

// countInverters returns the cells that the negation of a would add.
func (a addend) countInverters() int {
	if !a.isShared || a.node.inverse != nil {
		return 0
	}
	return a.width
}

// addAddends returns a + b. If their signs differ, it inverts the one for which that is cheaper.
func (l *netlist) addAddends(a, b addend) addend {
	if a.isNegative != b.isNegative {
		if b.countInverters() < a.countInverters() || b.countInverters() == a.countInverters() && b.isNegative {
			a, b = b, a
		}
		a.value = l.negateValue(a.value)
	}
	return addend{value: l.addValues(a.value, b.value), isNegative: b.isNegative}
}

func (l *netlist) resolveSign(a addend) value {
	if a.isNegative {
		return l.negateValue(a.value)
	}
	return a.value
}
