package tropical

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mmp/mmp/internal/kernel"
)

// ErrDiverges is wrapped by the error for a Kleene star that does not exist.
var ErrDiverges = errors.New("tropical: the Kleene star diverges")

var errPathOverflow = errors.New("tropical: the weight of a path overflows")

// Star returns the Kleene star I ⊕ a ⊕ a² ⊕ …, whose entry (i, j) is the best
// weight of any path from i to j: for [Min], the shortest distances. It returns
// [ErrDiverges] for a negative cycle ([Min]) or a positive one ([Max]), and
// panics if a is not square. It takes at most n³ terms, as one product does.
func (s Semiring) Star[T Float](a *Matrix[T]) (*Matrix[T], error) {
	if err := s.checkSquare(a); err != nil {
		return nil, err
	}
	if err := kernel.Err(); err != nil {
		return nil, fmt.Errorf("tropical: %w", err)
	}
	star, half := NewMatrix(a.Rows, a.Cols, slices.Clone(a.Data)), (a.Rows+1)/2
	for i := range a.Rows {
		star.Set(i, i, s.Add(star.At(i, i), 0))
	}
	closure := closure[T]{s, star, make([]T, half*half)}
	if err := closure.closeBlock(nodeRange{0, a.Rows}); err != nil {
		return nil, err
	}
	return star, nil
}

// A closure computes a Kleene star in place, by Kleene's recursion on 2×2 blocks.
type closure[T Float] struct {
	semiring Semiring
	paths    *Matrix[T]
	product  []T // a buffer for the largest block
}

// A nodeRange is the nodes from start up to end.
type nodeRange struct{ start, end int }

// maxDirectNodes is the size up to which the Floyd-Warshall loops are faster than products.
const maxDirectNodes = 12

// closeBlock replaces the diagonal block of nodes with its star.
func (c closure[T]) closeBlock(nodes nodeRange) error {
	if nodes.end-nodes.start <= maxDirectNodes {
		return c.runFloydWarshall(nodes)
	}
	middle := (nodes.start + nodes.end) / 2
	first, second := nodeRange{nodes.start, middle}, nodeRange{middle, nodes.end}
	for _, halves := range [][2]nodeRange{{first, second}, {second, first}} {
		via, other := halves[0], halves[1]
		if err := c.closeBlock(via); err != nil {
			return err
		}
		for _, ends := range [][2]nodeRange{{via, other}, {other, via}, {other, other}} {
			if err := c.relaxPaths(ends[0], via, ends[1]); err != nil {
				return err
			}
		}
	}
	return c.checkCycles(nodes) // a cycle of weight 0 can round differently from each of its nodes
}

// relaxPaths improves the paths from one range to another with those that pass through via.
func (c closure[T]) relaxPaths(from, via, to nodeRange) error {
	op, block := c.semiring.getKernelOp(), c.getBlock(from, to)
	product := kernel.View(block.Rows, block.Cols, c.product[:block.Rows*block.Cols])
	kernel.Product(op, product, c.getBlock(from, via), c.getBlock(via, to), 0)
	if kernel.FindInvalidEntry(op, product.Data, 0) >= 0 {
		return errPathOverflow
	}
	kernel.JoinMatrices(op, block, product)
	return nil
}

func (c closure[T]) getBlock(rows, cols nodeRange) kernel.Mat[T] {
	return c.paths.getView().Part(rows.start, rows.end-rows.start, cols.start, cols.end-cols.start)
}

func (c closure[T]) runFloydWarshall(nodes nodeRange) error {
	for k := nodes.start; k < nodes.end; k++ {
		// Every cycle shows on the diagonal by the time that its highest node is reached.
		if err := c.checkCycles(nodeRange{k, k + 1}); err != nil {
			return err
		}
		fromVia := c.paths.Row(k)[nodes.start:nodes.end]
		for i := nodes.start; i < nodes.end; i++ {
			toVia, row := c.paths.At(i, k), c.paths.Row(i)[nodes.start:nodes.end]
			for j, weight := range fromVia {
				if row[j] = c.semiring.Add(row[j], toVia+weight); !c.semiring.contains(row[j]) {
					return errPathOverflow
				}
			}
		}
	}
	return c.checkCycles(nodes)
}

// checkCycles returns ErrDiverges if a path found so far improves on staying at one of the nodes.
func (c closure[T]) checkCycles(nodes nodeRange) error {
	for k := nodes.start; k < nodes.end; k++ {
		if weight := c.paths.At(k, k); c.semiring.isBetter(weight, 0) {
			return fmt.Errorf("%w: a cycle through node %d has the weight %v", ErrDiverges, k, weight)
		}
	}
	return nil
}
