package kernel

import (
	"fmt"
	"math"
	"slices"
)

// A Chain is a list of ramps of one column that saturate in order: where the column is on ramp k, all ramps
// before it are at their Hi and all after it are 0. A weighted sum of them is then
//
//	Σ_{j<k} Hi_j·w_j + ramp_k·w_k
//
// whose first term, the base, is stored beside the slope w_k. So its cost does not depend on the number of ramps.
type Chain struct {
	index   int32
	heights []float32 // the Hi of each ramp
}

// Len returns the number of ramps.
func (c *Chain) Len() int { return len(c.heights) }

const (
	// nodeKnots is the number of knots in a node of a chain's search tree, which has one or two levels.
	nodeKnots = 16
	// MaxChainLength is the maximum number of ramps in a chain.
	MaxChainLength = nodeKnots * nodeKnots
)

// A location is the ramp of a chain that a row is on, and the value of that ramp.
type location struct {
	factor float32
	ramp   int32
}

// A searchStep finds the location of each row in consecutive chains.
type searchStep struct {
	firstChain int
	trees      []searchTree
	table      []float32
}

// A searchTree has the offsets of a chain's data in the table. Knots are padded with +∞.
type searchTree struct {
	column int32
	length int32 // the number of ramps
	leaves int32 // if there are several, a root with the last knot of each precedes them
	ramps  int32 // scale, shift, lo and hi of each
}

// AddChain adds the search for the ramp that each row is on. knots[k] is the greatest input on ramp k,
// and the last ramp has no knot.
func (p *Plan) AddChain(ramps []ColumnRamp, knots []float32) *Chain {
	if len(ramps) != len(knots)+1 || len(ramps) > MaxChainLength || !slices.IsSorted(knots) {
		panic(fmt.Sprintf("kernel: a chain of %d ramps with the knots %v", len(ramps), knots))
	}
	s, c := getOpenStep[searchStep](p), &Chain{index: int32(p.chainCount)}
	if len(s.trees) == 0 {
		s.firstChain = p.chainCount
	}
	p.chainCount++
	infinities := slices.Repeat([]float32{float32(math.Inf(1))}, nodeKnots)
	leaves := slices.Concat(knots, infinities)[:RoundUp(len(ramps), nodeKnots)]
	tree := searchTree{column: p.checkColumn(ramps[0].Input), length: int32(len(ramps))}
	if len(leaves) > nodeKnots {
		root := infinities
		for i := range len(leaves) / nodeKnots {
			root[i] = leaves[(i+1)*nodeKnots-1]
		}
		s.table = append(s.table, root...)
	}
	tree.leaves, tree.ramps = int32(len(s.table)), int32(len(s.table)+len(leaves))
	s.trees, s.table = append(s.trees, tree), append(s.table, leaves...)
	for _, r := range ramps {
		s.table, c.heights = append(s.table, r.Scale, r.Shift, r.Lo, r.Hi), append(c.heights, r.Hi)
	}
	s.table = append(s.table, make([]float32, -len(s.table)&(nodeKnots-1))...) // aligns the next tree
	return c
}

func (s *searchStep) Run(f *Frame) {
	searchChains(f.locations[s.firstChain:], f.values, s.trees, s.table, f.rowCount, f.stride, f.chainCount)
}

func searchChainsGo(locations []location, x []float32, trees []searchTree, table []float32, rows, stride, locationStride int) {
	for i, tree := range trees {
		knots := table[tree.leaves:tree.ramps]
		for row := range rows {
			value := x[row*stride+int(tree.column)]
			k, _ := slices.BinarySearch(knots, value)
			r := table[int(tree.ramps)+4*k:]
			locations[row*locationStride+i] = location{evaluateRamp(value, r[0], r[1], r[2], r[3]), int32(k)}
		}
	}
}

// appendPieces appends the piece of each ramp: size bases and then their slopes, and so on for width outputs.
// weights has a row of Len values for each output, up to width of them.
func (c *Chain) appendPieces(table, weights []float32, width, size int) []float32 {
	bases, slopes := make([]float32, width), make([]float32, width)
	for k, height := range c.heights {
		for output := range len(weights) / c.Len() {
			slopes[output] = weights[output*c.Len()+k]
		}
		for j := 0; j < width; j += size {
			table = append(append(table, bases[j:j+size]...), slopes[j:j+size]...)
		}
		// The steps evaluate a piece with the same operation. Two pieces then agree
		// where they meet, and rounding cannot break monotonicity there.
		axpy(bases, slopes, height)
	}
	return table
}

func (p *Plan) checkChain(c *Chain) int32 {
	if int(c.index) >= p.chainCount {
		panic(fmt.Sprintf("kernel: chain %d in a plan with %d chains", c.index, p.chainCount))
	}
	return c.index
}

// curveWidth is the number of outputs that a curve computes together.
const curveWidth = 4

// A curveStep computes sums over one chain each.
type curveStep struct {
	curves []curve
	table  []float32
}

type curve struct {
	chain, bypass, output int32
	offset                int32 // in the table, of 2·curveWidth values that start with the bypass weights; the pieces follow
}

// AddCurve is [Plan.AddLinear] for one chain and one column. It is faster for a few outputs.
func (p *Plan) AddCurve(c WeightedChain, bypass WeightedColumn) (first int) {
	s, first, weights := getOpenStep[curveStep](p), p.columnCount, c.Weights
	for part := range slices.Chunk(bypass.Weights, curveWidth) {
		s.curves = append(s.curves, curve{p.checkChain(c.Chain), p.checkColumn(bypass.Column), int32(p.allocate(len(part))), int32(len(s.table))})
		s.table = append(append(s.table, part...), make([]float32, 2*curveWidth-len(part))...)
		s.table, weights = c.appendPieces(s.table, weights[:len(part)*c.Len()], curveWidth, curveWidth), weights[len(part)*c.Len():]
	}
	return first
}

func (s *curveStep) Run(f *Frame) {
	applyCurves(f.values, f.locations, s.curves, s.table, f.rowCount, f.stride, f.chainCount)
}

func applyCurvesGo(x []float32, locations []location, curves []curve, table []float32, rows, stride, locationStride int) {
	for _, c := range curves {
		bypassWeights := table[c.offset:][:curveWidth]
		for row := range rows {
			l, values := locations[row*locationStride+int(c.chain)], x[row*stride:]
			piece, bypass := table[c.offset+2*curveWidth*(l.ramp+1):], values[c.bypass]
			for j, w := range bypassWeights {
				values[int(c.output)+j] = float32(piece[j]+l.factor*piece[curveWidth+j]) + bypass*w
			}
		}
	}
}

// A tableStep computes sums over several chains.
type tableStep struct {
	output, width int
	terms         []tableTerm
	table         []float32
	batchSize     int // the number of terms whose pieces stay in the first-level cache for all rows
}

type tableTerm struct{ chain, offset int32 }

// A WeightedChain is a chain, and a row of weights on its ramps for each output.
type WeightedChain struct {
	*Chain
	Weights []float32
}

// addTable adds width columns, a whole number of groups: the sums over the chains, and then zeros.
func (p *Plan) addTable(chains []WeightedChain, width int) (first int) {
	s, rampCount := &tableStep{output: p.columnCount, width: width}, 0
	for _, c := range chains {
		rampCount += c.Len()
	}
	s.table = GrowAligned(new([]float32), 2*width*rampCount)[:0]
	for _, c := range chains {
		s.terms = append(s.terms, tableTerm{p.checkChain(c.Chain), int32(len(s.table))})
		s.table = c.appendPieces(s.table, c.Weights, width, getGroupSize())
	}
	const cacheValues, maxStripWidth, minBatchSize = 6 << 10, 64, 8
	s.batchSize = max(cacheValues/(2*min(width, maxStripWidth)*parts(rampCount, len(chains))), minBatchSize)
	return p.AddStep(s, width)
}

func (s *tableStep) Run(f *Frame) {
	batchSize := s.batchSize
	if f.rowCount == 1 {
		batchSize = len(s.terms)
	}
	for first := 0; first < len(s.terms); first += batchSize {
		terms := s.terms[first:min(first+batchSize, len(s.terms))]
		sumPieces(f.values[s.output:], f.locations, terms, s.table, 2*s.width, s.width/getGroupSize(), f.rowCount, f.stride, f.chainCount, first > 0)
	}
}

func sumPiecesGo(y []float32, locations []location, terms []tableTerm, table []float32, pieceLength, groupCount, rows, stride, locationStride int, resume bool) {
	const size = minGroupSize
	for row := range rows {
		sums := y[row*stride:][:groupCount*size]
		if !resume {
			clear(sums)
		}
		for _, t := range terms {
			l := locations[row*locationStride+int(t.chain)]
			piece := table[int(t.offset)+pieceLength*int(l.ramp):]
			for first := 0; first < len(sums); first += size {
				group, pair := (*[size]float32)(sums[first:]), (*[2 * size]float32)(piece[2*first:])
				for j := range group {
					group[j] += float32(pair[j] + l.factor*pair[size+j])
				}
			}
		}
	}
}
