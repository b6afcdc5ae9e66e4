package nn

import (
	"cmp"
	"slices"
)

// A region is a block of a sparse layer, and the layout that vector code can use in it.
type region struct {
	Block
	layout regionLayout
}

type regionLayout uint8

const (
	unstructuredLayout regionLayout = iota
	// Each output has a few entries. From one output to the next, the input of each
	// entry increases by 1 or stays.
	diagonalLayout
	// The entries fill enough of the block for a matrix product to be faster.
	denseLayout
)

const (
	maxDiagonalTerms   = 8
	minDiagonalOutputs = 4
	minDenseArea       = 16
	// scalarCost is the time of a scalar loop for one weight, relative to a matrix product's.
	scalarCost = 16
)

// isDense reports whether a matrix product computes b faster than a scalar loop.
func (b Block) isDense() bool {
	return b.Area() >= minDenseArea && b.Area() <= min(scalarCost*int64(b.EntryCount), MaxWeights)
}

// getInputs returns the inputs of output i of a sparse layer.
func getInputs(l *Layer, i int) []int32 { return l.Index[l.Start[i]:l.Start[i+1]] }

// findRegions partitions the outputs of a sparse tropical layer into regions.
func findRegions(l *Layer) (regions []region) {
	pending := 0 // the first output that is in no region yet
	for i := 0; i < l.Outputs; {
		end := findDiagonalEnd(l, i)
		if end-i < minDiagonalOutputs {
			i++
			continue
		}
		diagonal := Block{Outputs: Range{i, end}, Inputs: l.getRowBlock(i).Inputs.Join(l.getRowBlock(end - 1).Inputs)}
		regions = append(appendBlocks(regions, l, Range{pending, i}), region{diagonal, diagonalLayout})
		i, pending = end, end
	}
	return appendBlocks(regions, l, Range{pending, l.Outputs})
}

// findDiagonalEnd returns the end of the diagonal that starts at output first.
func findDiagonalEnd(l *Layer, first int) int {
	firstInputs := getInputs(l, first)
	if len(firstInputs) > maxDiagonalTerms {
		return first
	}
	end := first + 1
	for ; end < l.Outputs; end++ {
		inputs := getInputs(l, end)
		if len(inputs) != len(firstInputs) || slices.Equal(inputs, firstInputs) {
			break
		}
		for t, input := range inputs {
			step := getInputs(l, first+1)[t] - firstInputs[t]
			if step != 0 && step != 1 || input != firstInputs[t]+step*int32(end-first) {
				return end
			}
		}
	}
	return end
}

// appendBlocks appends the dense blocks of outputs, and one unstructured region for each gap between them.
func appendBlocks(regions []region, l *Layer, outputs Range) []region {
	for b := range l.Blocks(outputs, nil) {
		switch last := len(regions) - 1; {
		case b.isDense():
			regions = append(regions, region{b, denseLayout})
		case last >= 0 && regions[last].layout == unstructuredLayout:
			regions[last].Outputs.End, regions[last].Inputs = b.Outputs.End, regions[last].Inputs.Join(b.Inputs)
		default:
			regions = append(regions, region{b, unstructuredLayout})
		}
	}
	return regions
}

// alignPairs returns sparse copies of consecutive layers, with the hidden units
// renumbered so that small tropical groups become diagonals. Before a max of
// pairs, a linear layer's outputs a₁ b₁ a₂ b₂ … become a₁ a₂ … b₁ b₂ ….
func alignPairs(layers []*Layer) []*Layer {
	// blockIDs[k] identifies, for each input of layer k, the linear block that it depends
	// on. Units are reordered only within a block, so that blocks stay contiguous.
	blockIDs := make([][]int, len(layers)+1)
	for k, l := range layers {
		blockIDs[k+1] = make([]int, l.Outputs)
		for b := range l.Blocks(Range{0, l.Outputs}, nil) {
			for i := b.Outputs.Start; i < b.Outputs.End; i++ {
				if l.Kind == Linear {
					blockIDs[k+1][i] = b.Outputs.Start
				} else if k > 0 {
					blockIDs[k+1][i] = blockIDs[k][l.getRowBlock(i).Inputs.Start]
				}
			}
		}
	}
	// The order of a layer's inputs follows from that of its outputs.
	aligned := make([]*Layer, len(layers))
	var outputs []int
	for k, l := range slices.Backward(layers) {
		if outputs == nil {
			outputs = makeSequence(l.Outputs)
		}
		inputs := makeSequence(l.Inputs)
		if k > 0 && l.Kind != Linear {
			sortByTerm(inputs, l, outputs, blockIDs[k])
		}
		aligned[k], outputs = l.extract(outputs, inputs), inputs
	}
	return aligned
}

// sortByTerm sorts the inputs of a tropical layer: within each block, the first input
// of every output that has few, then the second of every one, and so on.
func sortByTerm(inputs []int, l *Layer, outputs, blockIDs []int) {
	type key struct{ term, rank int }
	keys := slices.Repeat([]key{{term: maxDiagonalTerms}}, l.Inputs)
	for rank, i := range outputs {
		if start, end := l.Span(i); end-start <= maxDiagonalTerms {
			for j, index := range l.StoredEntries(i) {
				keys[j] = key{index - start, rank}
			}
		}
	}
	slices.SortStableFunc(inputs, func(a, b int) int {
		return cmp.Or(blockIDs[a]-blockIDs[b], keys[a].term-keys[b].term, keys[a].rank-keys[b].rank)
	})
}

// makeSequence returns 0, 1, …, n−1.
func makeSequence(n int) []int {
	indexes := make([]int, n)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}
