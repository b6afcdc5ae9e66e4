package kernel

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// denseTileRows is the number of rows that share each load of a panel's weights.
const denseTileRows = 6

// A denseStep computes a matrix product, with the lanes along the outputs. A panel is two groups
// of outputs, and a pair has the same lane of both. Each sum takes its terms in order, so tiles, single
// rows and lists of nonzero terms all give the same bits.
type denseStep struct {
	terms      []denseTerm
	panels     []densePart // for tiles
	strips     []densePart // for single rows
	isBfloat16 bool        // whether a word of a strip has two weights; see packBfloat16

	words []termWord // set if the terms may be mostly zeros
}

type denseTerm struct {
	column int32
	index  int32 // among all terms of the step
}

// A densePart is consecutive panels of a denseStep.
type densePart struct {
	weights            []float32 // for each term, those of each panel
	shifts             []float32 // for each panel; empty without pairs
	initial            int       // the first column of the values that the sums start from, or −1 for zeros
	output, panelCount int
}

// maxStripPanels is the number of panels whose sums fit in the registers.
const maxStripPanels = 6

const wordColumns = 64

// A termWord has the terms on the columns from first on, and a bit for each of them.
type termWord struct {
	first int64
	mask  uint64
	terms [wordColumns]denseTerm
}

func (p *Plan) addDense(l Linear) (first int) {
	panelWidth, resultCount := 2*getGroupSize(), l.OutputCount
	if l.Shifts != nil {
		resultCount /= 2
	}
	l = l.arrangePanels()
	initial := -1
	if len(l.Chains) > 0 {
		initial = p.addTable(l.Chains, l.OutputCount)
	}
	s := &denseStep{isBfloat16: path != pathGo}
	for k, c := range l.Columns {
		s.terms = append(s.terms, denseTerm{p.checkColumn(c.Column), int32(k)})
		s.isBfloat16 = s.isBfloat16 && !slices.ContainsFunc(c.Weights, func(w float32) bool { return uint16(math.Float32bits(w)) != 0 })
	}
	if p.mayBeSparse(s.terms) {
		s.words, p.maxTermCount = findTermWords(s.terms), max(p.maxTermCount, len(s.terms))
	}
	panelCount := l.OutputCount / panelWidth
	for panel := range panelCount {
		s.panels = append(s.panels, l.copyPanels(panel, panel+1, initial, p.columnCount))
	}
	stripCount := parts(panelCount, maxStripPanels)
	for i := range stripCount {
		start, end := Partition(panelCount, i, stripCount)
		part := l.copyPanels(start, end, initial, p.columnCount)
		if s.isBfloat16 {
			part.weights = packBfloat16(part.weights)
		}
		s.strips = append(s.strips, part)
	}
	first = p.AddStep(s, resultCount)
	p.productBounds = append(p.productBounds, int32(first), int32(p.columnCount))
	return first
}

// arrangePanels returns a copy of l whose outputs are in the order of the panels, and padded to whole ones.
func (l Linear) arrangePanels() Linear {
	size := getGroupSize()
	result := Linear{OutputCount: RoundUp(l.OutputCount, 2*size)}
	indexes := make([]int, l.OutputCount)
	for output := range indexes {
		indexes[output] = output
		if pair := output / 2; l.Shifts != nil {
			indexes[output] = pair/size*2*size + output%2*size + pair%size
		}
	}
	arrange := func(values []float32, rowLength int) []float32 {
		arranged := make([]float32, result.OutputCount*rowLength)
		for output, index := range indexes {
			for j := range rowLength {
				arranged[index*rowLength+j] = values[output*rowLength+j]
			}
		}
		return arranged
	}
	for _, c := range l.Columns {
		result.Columns = append(result.Columns, WeightedColumn{c.Column, arrange(c.Weights, 1)})
	}
	for _, c := range l.Chains {
		result.Chains = append(result.Chains, WeightedChain{c.Chain, arrange(c.Weights, c.Len())})
	}
	if l.Shifts != nil {
		result.Shifts = arrange(l.Shifts, 1)
	}
	return result
}

// copyPanels returns the panels from start up to end of an arranged l. initial and output are those of panel 0.
func (l Linear) copyPanels(start, end, initial, output int) densePart {
	part := densePart{initial: initial, panelCount: end - start}
	start, end = 2*getGroupSize()*start, 2*getGroupSize()*end
	part.weights = GrowAligned(new([]float32), len(l.Columns)*(end-start))
	for k, c := range l.Columns {
		copy(part.weights[k*(end-start):], c.Weights[start:end])
	}
	if part.output = output + start; l.Shifts != nil {
		part.shifts, part.output = l.Shifts[start:end], output+start/2
	}
	if initial >= 0 {
		part.initial += start
	}
	return part
}

// packBfloat16 halves panels of floats whose low halves are 0, since a single row is bound by loading them.
// Vectors interleave within 16 bytes, so those have four values of the first group, and then four of the second.
func packBfloat16(panels []float32) []float32 {
	size, packed := getGroupSize(), GrowAligned(new([]float32), len(panels)/2)
	halves := unsafe.Slice((*uint16)(unsafe.Pointer(unsafe.SliceData(packed))), len(panels))
	for start := 0; start < len(panels); start += 2 * size {
		for j := range size {
			index := start + j/4*8 + j%4
			halves[index], halves[index+4] = uint16(math.Float32bits(panels[start+j])>>16), uint16(math.Float32bits(panels[start+size+j])>>16)
		}
	}
	return packed
}

// mayBeSparse reports whether it can pay to look for zeros among the terms. They are common in one-hot
// encodings, in images and after a ReLU, but not in the results of a product.
func (p *Plan) mayBeSparse(terms []denseTerm) bool {
	const minCandidates = 32
	candidateCount := 0
	for k, t := range terms {
		if k > 0 && t.column <= terms[k-1].column {
			return false // a word has one term for each column
		}
		if boundCount, _ := slices.BinarySearch(p.productBounds, t.column+1); boundCount%2 == 0 {
			candidateCount++
		}
	}
	return candidateCount >= max(minCandidates, len(terms)/2)
}

func findTermWords(terms []denseTerm) (words []termWord) {
	for _, t := range terms {
		if len(words) == 0 || int64(t.column) >= words[len(words)-1].first+wordColumns {
			words = append(words, termWord{first: int64(t.column)})
		}
		w := &words[len(words)-1]
		bit := int64(t.column) - w.first
		w.mask, w.terms[bit] = w.mask|1<<bit, t
	}
	return words
}

func (s *denseStep) Run(f *Frame) {
	// A last tile is padded with stale rows, unless it would be mostly those.
	tileCount := (f.rowCount + denseTileRows/2) / denseTileRows
	if tileCount > 0 && s.words != nil && s.isListFaster(len(s.listTerms(f, 0))) {
		tileCount = 0
	}
	if tileCount > 0 {
		for i := range s.panels {
			p := &s.panels[i]
			multiplyTiles(f.values, s.terms, p.weights, p.shifts, p.initial, p.output, tileCount, f.stride)
		}
	}
	for row := tileCount * denseTileRows; row < f.rowCount; row++ {
		x, terms := f.Row(row), s.terms
		if s.words != nil {
			terms = s.listTerms(f, row)
		}
		for i := range s.strips {
			p := &s.strips[i]
			multiplyStrip(x, terms, p.weights, p.shifts, p.initial, p.output, p.panelCount, s.isBfloat16, len(terms) == len(s.terms))
		}
	}
}

// isListFaster compares the cycles for a row that has nonzeroCount nonzero terms. In a tile, a term takes 1 for each panel.
func (s *denseStep) isListFaster(nonzeroCount int) bool {
	const callCost, wordCost, listCost, latency = 40, 20, 2, 4
	return callCost+wordCost*len(s.words)+nonzeroCount*(listCost+max(latency, 7*len(s.panels)/4)) < len(s.terms)*len(s.panels)
}

func (s *denseStep) listTerms(f *Frame, row int) []denseTerm {
	return f.terms[:listNonzeroTerms(f.terms, s.words, f.Row(row))]
}

func listNonzeroTermsGo(terms []denseTerm, words []termWord, x []float32) (count int) {
	for i := range words {
		for w, mask := &words[i], words[i].mask; mask != 0; mask &= mask - 1 {
			terms[count] = w.terms[bits.TrailingZeros64(mask)]
			count += toBit(x[terms[count].column] != 0)
		}
	}
	return count
}

func multiplyTilesGo(x []float32, terms []denseTerm, weights, shifts []float32, initial, output, tileCount, stride int) {
	for row := range tileCount * denseTileRows {
		multiplyStripGo(x[row*stride:], terms, weights, shifts, initial, output, 1, false, true)
	}
}

// multiplyStripGo takes no bfloat16 weights, which would only slow scalar code.
func multiplyStripGo(x []float32, terms []denseTerm, weights, shifts []float32, initial, output, panelCount int, _, _ bool) {
	const size = minGroupSize
	width := 2 * size * panelCount
	for first := 0; first < width; first += 2 * size {
		var a, b [size]float32
		if initial >= 0 {
			a, b = [size]float32(x[initial+first:]), [size]float32(x[initial+first+size:])
		}
		if len(terms) > 0 {
			addTerms(&a, x, terms, &weights[first], width)
			addTerms(&b, x, terms, &weights[first+size], width)
		}
		if len(shifts) == 0 {
			copy(x[output+first:], a[:])
			copy(x[output+first+size:], b[:])
			continue
		}
		for j := range size {
			x[output+first/2+j] = max(a[j]+shifts[first+j], b[j]+shifts[first+size+j])
		}
	}
}

// addTerms adds each term to sums. The weights of consecutive terms are stride apart.
func addTerms(sums *[8]float32, x []float32, terms []denseTerm, weights *float32, stride int) {
	s0, s1, s2, s3, s4, s5, s6, s7 := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
	for _, t := range terms {
		value, w := x[t.column], (*[8]float32)(unsafe.Pointer(step(weights, int(t.index)*stride)))
		s0, s1, s2, s3 = s0+value*w[0], s1+value*w[1], s2+value*w[2], s3+value*w[3]
		s4, s5, s6, s7 = s4+value*w[4], s5+value*w[5], s6+value*w[6], s7+value*w[7]
	}
	*sums = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
}
