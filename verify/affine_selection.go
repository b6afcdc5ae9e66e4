package verify

import (
	"math"
	"slices"

	"github.com/mmp/mmp/internal/interval"
	"github.com/mmp/mmp/internal/kernel"
	"github.com/mmp/mmp/nn"
)

// A selectionStep is the [affineStep] of any tropical layer. It finds the entries that each unit can select
// in the box. It copies the form of a single one, and relaxes several pair by pair.
type selectionStep struct {
	relaxer            // whose outputs are the units of first
	layer    *nn.Layer // stored sparse
	jacobian sparseTerms

	ranges  []valueRange // of the inputs, times the layer's sign
	copies  []columnCopy
	relaxed []relaxedUnit

	// For each of relaxed, the relaxation of its candidates so far, and its next candidate.
	first, next             level
	firstBuffer, nextBuffer []float32
}

// maxCandidates is the count above which an interval is tighter than pairwise relaxation.
const maxCandidates = 8

// A relaxedUnit is a unit with several candidates. Their terms are consecutive in the Jacobian.
type relaxedUnit struct {
	unit, firstTerm, candidateCount int
	weights                         [maxCandidates]float32
	noise                           float32
}

// A columnCopy copies the form of one unit to another.
type columnCopy struct{ dst, src int32 }

func (s *selectionStep) forward(f *affineForms, out, in *level) {
	f.allocateForms(out)
	clear(out.forms.Data)
	f.computeLevelRanges(in)
	s.jacobian, s.ranges, s.copies, s.relaxed = s.jacobian[:0], s.ranges[:0], s.copies[:0], s.relaxed[:0]
	for j := range in.size {
		lo, hi := f.boundValue(in, j)
		if s.op == kernel.Min {
			lo, hi = -hi, -lo
		}
		rounding := sumRoundoff * float64(in.magnitudes[j])
		s.ranges = append(s.ranges, valueRange{lo - rounding, hi + rounding})
	}
	var buffer [maxCandidates + 1]nn.Entry
	for i := range out.size {
		candidates, r := s.findCandidates(buffer[:0], i)
		if len(candidates) > maxCandidates {
			out.setInterval(i, getSign(s.layer)*(r.lo+r.hi)/2, (r.hi-r.lo)/2)
			continue
		}
		if len(candidates) == 1 {
			s.selectEntry(out, in, i, candidates[0])
		} else {
			u := relaxedUnit{unit: i, firstTerm: len(s.jacobian), candidateCount: len(candidates)}
			for k, c := range candidates {
				u.weights[k] = c.Weight
			}
			s.relaxed = append(s.relaxed, u)
		}
		for _, c := range candidates {
			s.jacobian = append(s.jacobian, sparseTerm{int32(i), int32(c.Input), 1})
		}
	}
	copyColumns(out.getCoefficients(0), in.getCoefficients(0), s.copies)
	if len(s.relaxed) > 0 {
		s.relaxUnits(f, out, in)
	}
	s.addRoundings(out)
}

// sumRoundoff bounds the error of an input plus a weight, relative to the sum of their magnitudes.
const sumRoundoff = 2 * interval.Roundoff

// findCandidates fills candidates, up to its capacity, with the entries that unit i can select. It also
// returns the unit's range, times the layer's sign.
func (s *selectionStep) findCandidates(candidates []nn.Entry, i int) (_ []nn.Entry, r valueRange) {
	indexes, weights := getRow(s.layer, i)
	sign, r := getSign(s.layer), valueRange{math.Inf(-1), math.Inf(-1)}
	boundEntry := func(entry int) (lo, hi float64) {
		in, w := s.ranges[indexes[entry]], sign*float64(weights[entry])
		rounding := sumRoundoff * math.Abs(w)
		return in.lo + w - rounding, in.hi + w + rounding
	}
	for entry := range indexes {
		lo, hi := boundEntry(entry)
		if lo > r.lo {
			r.lo = lo
		}
		if hi > r.hi {
			r.hi = hi
		}
	}
	for entry := 0; entry < len(indexes) && len(candidates) < cap(candidates); entry++ {
		if _, hi := boundEntry(entry); hi >= r.lo {
			candidates = append(candidates, nn.Entry{Input: int(indexes[entry]), Weight: weights[entry]})
		}
	}
	return candidates, r
}

// setInterval gives a unit whose coefficients are 0 the given range.
func (l *level) setInterval(unit int, centre, radius float64) {
	noise := roundUp(radius + 2*interval.Roundoff*math.Abs(centre))
	l.forms.Data[unit], l.errors[unit], l.noise[unit], l.magnitudes[unit] = float32(centre), noise, noise, float32(math.Abs(centre))+noise
}

// selectEntry makes unit i of out equal to an entry, and appends the copy of its coefficients.
func (s *selectionStep) selectEntry(out, in *level, i int, entry nn.Entry) {
	j := entry.Input
	magnitude := in.magnitudes[j] + abs(entry.Weight)
	noise := 3 * interval.Roundoff * float64(magnitude) // of the network's sum, and of the base's
	out.forms.Data[i], out.magnitudes[i] = in.forms.Data[j]+entry.Weight, magnitude
	out.noise[i], out.errors[i] = roundUp(noise), roundUp(float64(in.errors[j])+noise)
	s.copies = append(s.copies, columnCopy{int32(i), int32(j)})
}

// relaxUnits computes the units of s.relaxed side by side. Round k takes in candidate k of each that has one.
func (s *selectionStep) relaxUnits(f *affineForms, out, in *level) {
	slices.SortFunc(s.relaxed, func(a, b relaxedUnit) int { return b.candidateCount - a.candidateCount })
	s.first.resize(len(s.relaxed))
	s.next.resize(len(s.relaxed))
	f.allocateFormsIn(&s.firstBuffer, &s.first)
	f.allocateFormsIn(&s.nextBuffer, &s.next)
	s.loadCandidates(&s.first, in, s.relaxed, 0, s.weightsA)
	for units, k := s.relaxed, 1; len(units) > 0; k++ {
		s.loadCandidates(&s.next, in, units, k, s.weightsB)
		s.relax(f, &s.first, &s.first, &s.next, pairRun{length: len(units)})
		clear(s.weightsA[:len(units)])
		s.copies = s.copies[:0]
		for index := range units {
			u, factor := &units[index], s.factorsA[index]
			terms := s.jacobian[u.firstTerm:]
			for t := range k {
				terms[t].weight *= factor
			}
			terms[k].weight, u.noise = s.factorsB[index], roundUp(float64(factor)*float64(u.noise)+float64(s.first.noise[index]))
			if u.candidateCount == k+1 {
				out.noise[u.unit], s.copies = u.noise, append(s.copies, columnCopy{int32(u.unit), int32(index)})
			}
		}
		copyUnits(out, &s.first, s.copies)
		units = units[:len(units)-len(s.copies)]
	}
}

// loadCandidates copies candidate k of each unit from in to dst, and its weight to weights.
func (s *selectionStep) loadCandidates(dst, in *level, units []relaxedUnit, k int, weights []float32) {
	s.copies = s.copies[:0]
	for index := range units {
		weights[index] = units[index].weights[k]
		s.copies = append(s.copies, columnCopy{int32(index), s.jacobian[units[index].firstTerm+k].input})
	}
	copyUnits(dst, in, s.copies)
}

// copyUnits copies forms with their errors and magnitudes.
func copyUnits(dst, src *level, copies []columnCopy) {
	copyColumns(dst.forms, src.forms, copies)
	copyColumns(dst.errorsAndMagnitudes, src.errorsAndMagnitudes, copies)
}

func copyColumns(dst, src matrix, copies []columnCopy) {
	for row := 0; len(copies) > 0 && row < dst.Rows; row++ {
		y, x := dst.Data[row*dst.RowStride:], src.Data[row*src.RowStride:]
		for _, c := range copies {
			y[c.dst] = x[c.src]
		}
	}
}

func (s *selectionStep) backward(_ *affineForms, dx, dy *matrix) {
	s.jacobian.addTransposedProduct(dx, dy)
}
