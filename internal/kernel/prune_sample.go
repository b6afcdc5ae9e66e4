package kernel

import (
	"math"
	"math/rand/v2"
)

// The cost model, in terms of the dense product. It affects only speed. The fixed costs are given
// for each lane, because the dense product takes a vector of terms in the time of one scalar step.
const (
	listedTermCost     = 1.7 // reads a strip from the second-level cache
	recomputedTermCost = 2.2
	rowReadCost        = 4   // for each entry of a row of A, which is read again for each strip with an unproven output
	outputCost         = 4   // for each lane: copying and checking an output
	entryCost          = 4   // for each lane: copying and listing an entry of A or B
	sampleEntryCost    = 24  // for each lane: an entry of a sampled row and one of a column, for all list lengths tried
	pivotCost          = 400 // for each lane: one step of the search for a threshold
	recomputeCost      = 60  // for each lane: starting and finishing an unproven output

	requiredGain      = 1.2  // of the estimate, which must cover its error
	maxSampleFraction = 0.02 // of the dense product's cost
	minSampleLines    = 8
	maxSampleLines    = 32
)

// For independent uniform entries, lists of length t leave exp(−2t²/k) of the outputs unproven, and
// t = listLengthFactor·√k costs least. Longer tails need shorter lists, and correlated entries longer ones.
const listLengthFactor = 1.7

// tryPruning computes p as a prunedProduct if a sample of its rows and columns shows that to be faster.
func (p *product[T]) tryPruning(threads int) bool {
	if p.op == Sum || p.b.Data == nil || p.a.ColStride != 1 || p.selections != nil && sizeOf[T]() != 4 {
		return false
	}
	// A sample pads its lines to a strip, and gathers its columns one entry at a time.
	m, k, n := p.c.Rows, p.a.Cols, p.c.Cols
	lineCount := int(min(maxSampleFraction*float64(m)*float64(n)/float64(sampleEntryCost*p.lanes), maxSampleLines, float64(min(m, n))))
	if lineCount < minSampleLines || !p.canPruningGain(m, k, n) {
		return false
	}
	pruned := getDispatchTable[T]().prunedProducts.get()
	listLength, cost := pruned.chooseListLength(p, lineCount)
	isFaster := requiredGain*cost <= float64(k)
	if isFaster {
		pruned.product, pruned.isSample = *p, false
		pruned.multiply(listLength, threads)
	}
	pruned.product = product[T]{}
	getDispatchTable[T]().prunedProducts.Put(pruned)
	return isFaster
}

// canPruningGain reports whether an m×k×n product is large enough to gain on independent uniform entries.
func (s *kernelSet[T]) canPruningGain(m, k, n int) bool {
	depth := float64(k)
	return k <= math.MaxInt32 && requiredGain*s.estimatePrunedCost(float64(m), depth, float64(n), 2*listLengthFactor*math.Sqrt(depth), 3, 0) <= depth
}

// estimatePrunedCost returns the cost of an output that has termCount listed terms, and is
// unproven with the given probability, where the search for each threshold takes pivotCount pivots.
func (s *kernelSet[T]) estimatePrunedCost(m, k, n, termCount, pivotCount, unprovenFraction float64) float64 {
	lanes := float64(s.lanes)
	return listedTermCost*termCount + lanes*(outputCost+(entryCost*k+pivotCost*pivotCount)*(1/m+1/n)) +
		unprovenFraction*(recomputedTermCost*k+lanes*recomputeCost) + min(unprovenFraction, 1/float64(getStripWidth[T]()))*rowReadCost*k
}

// chooseListLength returns the list length that suits full best, and its cost, as measured on lineCount rows and columns.
func (p *prunedProduct[T]) chooseListLength(full *product[T], lineCount int) (listLength int, cost float64) {
	p.product, p.isSample = p.sampleBuffers.drawSample(full, lineCount), true
	m, k, n := float64(full.c.Rows), float64(full.a.Cols), float64(full.c.Cols)
	measureCost := func(listLength int) (cost, unprovenFraction float64) {
		p.multiply(listLength, 1)
		termCount := 0
		for i := range lineCount {
			termCount += int(p.rowLists.counts[i] + p.columnLists.counts[i])
		}
		unprovenFraction = float64(p.unprovenCount) / float64(lineCount*lineCount)
		return p.estimatePrunedCost(m, k, n, float64(termCount)/float64(lineCount), float64(p.pivotCount)/float64(2*lineCount), unprovenFraction), unprovenFraction
	}
	listLength = int(listLengthFactor * math.Sqrt(k))
	cost, unprovenFraction := measureCost(listLength)
	const maxUnprovenFraction = 0.6 // above which no longer list will gain
	factor := 1.5
	if unprovenFraction == 0 {
		factor = 1 / factor
	}
	for unprovenFraction < maxUnprovenFraction && listLength > 1 {
		nextLength := int(factor * float64(listLength))
		nextCost, _ := measureCost(nextLength)
		if nextCost > 0.97*cost {
			break
		}
		listLength, cost = nextLength, nextCost
	}
	return listLength, cost
}

type sampleBuffers[T Elem] struct {
	a, b, c    []T
	selections []int32
}

// drawSample returns the product of lineCount rows and columns of full, one drawn from each of lineCount equal ranges.
func (s *sampleBuffers[T]) drawSample(full *product[T], lineCount int) product[T] {
	depth := full.a.Cols
	sample := product[T]{
		kernelSet: full.kernelSet, op: full.op,
		a: View(lineCount, depth, GrowAligned(&s.a, lineCount*depth)),
		b: View(depth, lineCount, GrowAligned(&s.b, lineCount*depth)),
		c: View(lineCount, lineCount, GrowAligned(&s.c, lineCount*lineCount)),
	}
	if full.selections != nil {
		sample.selections = GrowAligned(&s.selections, lineCount*lineCount)
	}
	var random rand.PCG
	drawIndex := func(count, line int) int {
		from, to := Partition(count, line, lineCount)
		return from + int(random.Uint64()%uint64(to-from))
	}
	var offsets [maxSampleLines]int
	for line := range lineCount {
		copy(sample.a.row(line), full.a.row(drawIndex(full.c.Rows, line)))
		offsets[line] = drawIndex(full.c.Cols, line) * full.b.ColStride
	}
	for k := range depth {
		row, source := sample.b.row(k), full.b.at(k, 0)
		for line := range row {
			row[line] = *step(source, offsets[line])
		}
	}
	return sample
}
