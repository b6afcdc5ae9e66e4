package main

// sparseTile is kernel.sparseTile: the bits in a mask, and the columns of a table.
const sparseTile = 64

// packSparseRows is described by kernel.packSparseRowsGo.
func packSparseRows(g gen) {
	dst, x, baselines, xRow := g.param("dst_base"), g.param("x_base"), g.param("baselines_base"), g.stride("xRow")
	zero, integers := g.constant(0), g.as(i32)
	g.forEachRecord("masks", 8, func(record scalar) {
		baseline := g.op("splat", mem{base: baselines})
		mask := g.collectBits(sparseTile, func(lane int) vector {
			value := g.sub(g.op("load", mem{base: x, offset: 4 * lane}), baseline)
			g.do("store", mem{base: dst, offset: 4 * lane}, value)
			return integers.op("less", zero, g.abs(value)) // as an integer, a NaN is positive too
		})
		g.do("set", mem{base: record}, mask)
		g.do("inc", dst, 4*sparseTile)
		g.do("inc", x, xRow)
		g.do("inc", baselines, 4)
	})
}

// addSparseRows is described by kernel.addSparseRowsGo. The loop over a mask depends on no
// sum, so its last branch is resolved while the sums are still in progress.
func addSparseRows(g gen) {
	c, a, table, cRow := g.param("c_base"), g.param("a_base"), g.param("table_base"), g.stride("cRow")
	sums := make([]vector, sparseTile/g.lanes())
	for v := range sums {
		sums[v] = g.vector()
	}
	visit := func(do func(sum vector, offset int)) {
		for v, sum := range sums {
			do(sum, v*g.set.bytes)
		}
	}
	g.forEachRecord("masks", 8, func(record scalar) {
		g.either("resume", 0, func() {
			visit(func(sum vector, _ int) { g.do("zero", sum) })
		}, func() {
			visit(func(sum vector, offset int) { g.do("load", sum, mem{base: c, offset: offset}) })
		})
		mask := g.get(mem{base: record})
		g.unless("if==", mask, 0, func() {
			g.loop(func(top string) {
				row := g.get(mask)
				g.do("lowest", row)
				factor := g.op("splat", mem{a, row, 4, 0})
				g.do("shl", row, 8) // 4·sparseTile bytes
				g.do("inc", row, table)
				visit(func(sum vector, offset int) { g.do("fmaLoad", sum, factor, mem{base: row, offset: offset}) })
				g.do("clearLowestBit", mask)
				g.do("if!=", mask, 0, top)
			})
		})
		visit(func(sum vector, offset int) { g.do("store", mem{base: c, offset: offset}, sum) })
		g.do("inc", c, cRow)
		g.do("inc", a, 4*sparseTile)
	})
}
