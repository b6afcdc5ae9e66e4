package kernel

import (
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// termLists holds the best entries of each line, which is a row of A or a column of B, in order of index.
type termLists[T Elem] struct {
	minLength, capacity int // a list is shorter than minLength only if it has every entry but the zeros
	counts, indices     []int32
	values              []T
	thresholds          []T // no unlisted entry is better; padded to whole strips
}

// reset allocates lineCount lists. Their lengths may differ from listLength by a fifth, which shortens the search for a threshold.
func (l *termLists[T]) reset(lineCount, listLength int) {
	l.minLength, l.capacity = listLength-listLength/5, listLength+listLength/5
	l.counts, l.thresholds = Resize(l.counts, lineCount), Resize(l.thresholds, RoundUp(lineCount, getStripWidth[T]()))
	l.indices, l.values = Resize(l.indices, lineCount*l.capacity), Resize(l.values, lineCount*l.capacity)
}

// listLines fills the lists from first on, one for each row of lines.
func (p *prunedProduct[T]) listLines(w *scratch[T], lists *termLists[T], first int, lines Mat[T]) {
	w.words = Resize(w.words, parts(lines.Cols, markWordBits))
	search := thresholdSearch[T]{kernelSet: p.kernelSet, op: p.op, lists: lists, marks: w.words}
	threshold := getZeroEntry[T](p.op)
	for i := first; i < first+lines.Rows; i++ {
		line := lines.row(i - first)
		threshold = search.markBestEntries(line, threshold)
		indices, values, count := lists.indices[i*lists.capacity:], lists.values[i*lists.capacity:], 0
		for word, marks := range search.marks {
			for ; marks != 0; marks &= marks - 1 {
				k := word*markWordBits + bits.TrailingZeros64(marks)
				indices[count], values[count] = int32(k), line[k]
				count++
			}
		}
		lists.counts[i], lists.thresholds[i] = int32(count), threshold
	}
	if p.isSample {
		p.pivotCount += search.pivotCount
	}
}

// A thresholdSearch is a quickselect that moves no entry: it counts the entries that are better than each pivot.
type thresholdSearch[T Elem] struct {
	*kernelSet[T]
	op         Op
	lists      *termLists[T]
	marks      []uint64 // a bit for each entry of a line
	pivotCount int
	random     rand.PCG
}

// markBestEntries marks the entries of line that its list takes, and returns the threshold.
// initialPivot suffices if it came from a similar line.
func (s *thresholdSearch[T]) markBestEntries(line []T, initialPivot T) (threshold T) {
	// Too many entries are better than lower, and too few are better than upper.
	zero := getZeroEntry[T](s.op)
	lower, upper := zero, Zero[T](Min+Max-s.op)
	upperCount := 0 // entries that are better than upper
	acceptPivot := func(pivot T) bool {
		switch count := s.markEntries(line, pivot); {
		case count > s.lists.capacity:
			lower = selectBetter(s.op, lower, pivot)
		case count < s.lists.minLength && pivot != zero:
			upper, upperCount = pivot, count
		default:
			return true
		}
		return false
	}
	if acceptPivot(initialPivot) {
		return initialPivot
	}
	if lower == zero && initialPivot != zero && acceptPivot(zero) {
		return zero
	}
	for {
		pivot, isFound := s.drawPivot(line, lower, upper, s.lists.minLength-upperCount)
		if !isFound {
			break
		}
		if acceptPivot(pivot) {
			return pivot
		}
	}
	// Entries that equal upper fill the list. They let outputs reach their bounds.
	for k, count := 0, s.markEntries(line, upper); k < len(line) && count < s.lists.capacity; k++ {
		if line[k] == upper {
			s.marks[k/markWordBits] |= 1 << (k % markWordBits)
			count++
		}
	}
	return upper
}

// drawPivot returns an entry of line between lower and upper, unless there is none, or it first finds tieLimit entries
// that equal upper. It visits the entries with a random odd step, so that no order of them makes the search quadratic.
func (s *thresholdSearch[T]) drawPivot(line []T, lower, upper T, tieLimit int) (pivot T, isFound bool) {
	mask, step := 1<<bits.Len(uint(len(line)-1))-1, int(s.random.Uint64())|1
	for visit := 0; visit <= mask && tieLimit > 0; visit++ {
		k := (visit + 1) * step & mask
		x := line[min(k, len(line)-1)]
		if isBetween(s.op, lower, x, upper) {
			return x, true
		}
		tieLimit -= toBit(x == upper) & toBit(k < len(line))
	}
	return 0, false
}

// markEntries marks and counts the entries of line that are better than threshold.
func (s *thresholdSearch[T]) markEntries(line []T, threshold T) (count int) {
	s.pivotCount++
	s.markBetter(&s.marks[0], &line[0], len(s.marks), threshold)
	last := len(s.marks) - 1
	s.marks[last] &= getLowBits(len(line) - last*markWordBits)
	for _, word := range s.marks {
		count += bits.OnesCount64(word)
	}
	return count
}

// isBetween reports whether x is better than lower and worse than upper. It takes
// one branch, since either comparison alone would often be mispredicted.
func isBetween[T Elem](op Op, lower, x, upper T) bool {
	if op == Min {
		lower, upper = upper, lower
	}
	return toBit(lower < x)&toBit(x < upper) != 0
}

func toBit(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// getZeroEntry returns the semiring's zero in the kernels' encoding; see Limit.
func getZeroEntry[T Elem](op Op) T {
	if isInt[T]() {
		return getZeroSum[T](op) * (2*Limit[T]() + 1)
	}
	return Zero[T](op)
}

const markWordBits = 64

// getLowBits returns a word whose lowest count bits are set, for count up to 64.
func getLowBits(count int) uint64 { return 1<<count - 1 }

// A markBetterFunc sets a bit of marks for each of 64·wordCount values that is better than threshold, and clears the others.
type markBetterFunc[T Elem] func(marks *uint64, x *T, wordCount int, threshold T)

func newPortableMarkBetter[T Elem](op Op) markBetterFunc[T] {
	return func(marks *uint64, x *T, wordCount int, threshold T) {
		words := unsafe.Slice(marks, wordCount)
		clear(words)
		for k, value := range unsafe.Slice(x, wordCount*markWordBits) {
			words[k/markWordBits] |= uint64(toBit(isBetter(op, value, threshold))) << (k % markWordBits)
		}
	}
}
