package main

// The kernels of the pruned product; see kernel.prunedProduct.

import (
	"math"
	"math/bits"
)

const stripRowBytes = 128 // kernel.stripRowBytes

// encodedZero returns the sum that stands for the semiring's zero; see kernel.getZeroSum.
func (g gen) encodedZero(op string) vector {
	if g.elem.integer {
		return g.constant(-math.Copysign(1, g.limit(op)))
	}
	return g.zero(op)
}

// storeMarks stores at marks one bit for each lane of vectorCount comparisons, and advances marks by a word.
func (g gen) storeMarks(marks scalar, vectorCount int, compare func(v int) vector) {
	g.do("set", mem{base: marks}, g.collectBits(vectorCount*g.lanes(), func(lane int) vector { return compare(lane / g.lanes()) }))
	g.do("inc", marks, 8)
}

// loadVector loads vector number v after p.
func (g gen) loadVector(p scalar, v int) vector {
	return g.op("load", mem{base: p, offset: v * g.set.bytes})
}

// markBetter is kernel.markBetterFunc.
func markBetter(g gen, op string) {
	marks, x, threshold := g.param("marks"), g.param("x"), g.op("splatTyped", g.arg("threshold"))
	g.times(g.param("wordCount"), func() {
		g.storeMarks(marks, 64/g.lanes(), func(v int) vector { return g.isBetter(op, g.loadVector(x, v), threshold) })
		g.do("inc", x, 64*g.elem.size)
	})
}

// markUnproven is kernel.markUnprovenFunc.
func markUnproven(g gen, op string) {
	marks, c, zero := g.param("marks"), g.param("c"), g.encodedZero(op)
	rowThresholds, columnThresholds := g.param("rowThresholds"), g.param("columnThresholds")
	markRows := func(isUnproven func(bound, c vector) vector) {
		g.times(g.param("rows"), func() {
			threshold := g.op("splat", mem{base: rowThresholds})
			g.storeMarks(marks, stripRowBytes/g.set.bytes, func(v int) vector {
				return isUnproven(g.add(threshold, g.loadVector(columnThresholds, v)), g.loadVector(c, v))
			})
			g.do("inc", rowThresholds, g.elem.size)
			g.do("inc", c, stripRowBytes)
		})
	}
	g.either("includeTies", 0, func() {
		markRows(func(bound, c vector) vector { return g.isBetter(op, bound, c) })
	}, func() {
		markRows(func(bound, c vector) vector {
			return g.isBetter(op, bound, g.op("choose", g.op("equal", bound, c), zero, c))
		})
	})
}

const listTileSignature = "(c *T, selections *int32, strip, values *T, indices, counts *int32, rows, capacity int, resume bool)"

// listTile is kernel.listTileFunc. It reads the parameter selections only if hasSelections is set.
func listTile(g gen, op string, hasSelections bool) {
	c, strip, values, indices, counts := g.param("c"), g.param("strip"), g.param("values"), g.param("indices"), g.param("counts")
	selections, term, integers := g.param("selections"), g.terms(op), g.as(i32)
	sums, selected := make([]vector, stripRowBytes/g.set.bytes), make([]vector, stripRowBytes/g.set.bytes)
	g.times(g.param("rows"), func() {
		for v := range sums {
			sums[v] = g.encodedZero(op)
			if hasSelections {
				selected[v] = g.constant(0)
			}
		}
		i, count := g.get(0), g.scalar()
		g.do("set32", count, mem{base: counts})
		g.unless("if==", count, 0, func() {
			g.loop(func(top string) {
				row, a := g.scalar(), g.op("splat", mem{values, i, g.elem.size, 0})
				g.do("set32", row, mem{indices, i, 4, 0})
				g.do("shl", row, bits.TrailingZeros(stripRowBytes))
				g.do("inc", row, strip)
				var index vector
				if hasSelections {
					index = g.op("splat", mem{indices, i, 4, 0})
				}
				for v, sum := range sums {
					if !hasSelections {
						term(sum, a, g.loadVector(row, v), true)
						continue
					}
					// Indices ascend, so the index of the last improvement is the largest.
					candidate := g.add(a, g.loadVector(row, v))
					integers.update("max", selected[v], g.op("keep", g.isBetter(op, candidate, sum), index))
					g.update(op, sum, candidate)
				}
				g.do("inc", i, 1)
				g.do("if<", i, count, top)
			})
		})
		g.either("resume", 0, func() {}, func() {
			for v, sum := range sums {
				previous := g.loadVector(c, v)
				if hasSelections {
					index := g.loadVector(selections, v)
					g.do("move", selected[v], g.op("choose", g.op("equal", previous, sum), integers.op("min", index, selected[v]),
						g.op("choose", g.isBetter(op, previous, sum), index, selected[v])))
				}
				g.update(op, sum, previous)
			}
		})
		for v, sum := range sums {
			g.do("store", mem{base: c, offset: v * g.set.bytes}, sum)
			if hasSelections {
				g.do("store", mem{base: selections, offset: v * g.set.bytes}, selected[v])
			}
		}
		g.do("inc", c, stripRowBytes)
		g.do("inc", selections, stripRowBytes)
		g.do("inc", values, g.stride("capacity"))
		g.do("inc", indices, integers.stride("capacity"))
		g.do("inc", counts, 4)
	})
}
