package main

import "slices"

// The kernels of kernel.Stencil. Their callers check the bounds.

// forRows emits a version of describe for each row count, of which the parameter rows selects one.
func (g gen) forRows(counts []int, describe func(rows int)) {
	end := g.fresh("end")
	for _, rows := range counts {
		g.unless("if<", g.param("rows"), rows, func() {
			describe(rows)
			g.do("goto", end)
		})
	}
	g.emit(end + ":")
}

// forRunsOfStrips covers a run with strips, and runs body for that strip of every run. The pointers
// start at the named slices, and advance by the named strides.
func (g gen) forRunsOfStrips(widths []int, names, strides []string, body func(strip []gen, pointers []scalar)) {
	g.strips(g.param("length"), widths, func(strip []gen) {
		var pointers []scalar
		for _, name := range names {
			pointers = append(pointers, g.param(name+"_base"))
		}
		g.times(g.param("runs"), func() {
			body(strip, pointers)
			g.advance(pointers, strides)
		})
	})
}

// advance adds to each pointer the stride parameter of the same index.
func (g gen) advance(pointers []scalar, strides []string) {
	var stride scalar
	for i, p := range pointers {
		if i == 0 || strides[i] != strides[i-1] {
			stride = g.stride(strides[i])
		}
		g.do("inc", p, stride)
	}
}

// fmaFrom adds to sum the product of a and the vector at an address.
func (g gen) fmaFrom(sum, a vector, address mem) {
	if g.set.arch == "amd64" && !g.tail {
		g.do("fma", sum, a, address) // one instruction fewer to decode
	} else {
		g.do("fma", sum, a, g.op("load", address))
	}
}

// applyStencil is a product's tile whose rows of B are at listed offsets.
func applyStencil(g gen, op string) {
	g.forRows([]int{6, 4, 2, 1}, func(rows int) {
		widths := slices.Compact([]int{g.set.panel, 2, 1})
		if rows < 4 {
			widths = slices.Compact([]int{8 / rows, 4, 2, 1})
		}
		g.forRunsOfStrips(widths, []string{"y", "x"}, []string{"yRun", "xRun"}, func(strip []gen, p []scalar) {
			stencilTile(g, op, rows, strip, p[0], p[1])
		})
	})
}

func stencilTile(g gen, op string, rows int, strip []gen, y, x scalar) {
	sums := make([]vector, rows*len(strip))
	for i := range sums {
		sums[i] = g.vector()
	}
	visit := func(do func(g gen, row scalar, sum vector)) {
		row, yRow := g.get(y), g.stride("yRow")
		for i, sum := range sums {
			if i > 0 && i%len(strip) == 0 {
				g.do("inc", row, yRow)
			}
			do(strip[i%len(strip)], row, sum)
		}
	}
	initialize := func() {
		g.do("move", sums[0], g.zero(op))
		for _, sum := range sums[1:] {
			g.do("move", sum, sums[0])
		}
	}
	if op == "sum" {
		g.either("resume", 0, initialize, func() {
			visit(func(g gen, row scalar, sum vector) { g.do("load", sum, g.at(row)) })
		})
	} else {
		initialize()
	}

	// An address reaches three rows of w.
	term, ws, wRow := g.terms(op), []scalar{g.param("w_base")}, g.stride("wRow")
	if rows > 3 {
		ws = append(ws, g.plus(ws[0], wRow, wRow, wRow))
	}
	offsets, wCol := g.param("offsets_base"), g.stride("wCol")
	g.times(g.param("offsets_len"), func() {
		index, inputs := g.get(mem{base: offsets}), make([]vector, len(strip))
		g.do("inc", index, strip[0].index)
		for row := range rows {
			address := mem{base: ws[row/3]}
			if row%3 > 0 {
				address.index, address.scale = wRow, row%3
			}
			w := g.op("splat", address)
			for v, g := range strip {
				if rows == 1 && op == "sum" {
					g.fmaFrom(sums[v], w, mem{x, index, 4, g.offset})
					continue
				}
				if row == 0 {
					inputs[v] = g.op("load", mem{x, index, 4, g.offset})
				}
				term(sums[row*len(strip)+v], w, inputs[v], false)
			}
		}
		g.do("inc", offsets, 8)
		for _, w := range ws {
			g.do("inc", w, wCol)
		}
	})
	visit(func(g gen, row scalar, sum vector) { g.store(row, sum) })
}

// correlateStencil takes four offsets at a time, and keeps a vector of partial sums for each
// of them and each row.
func correlateStencil(g gen) {
	g.forRows([]int{3, 1}, func(rows int) {
		widths := []int{1}
		if rows == 1 {
			widths = []int{2, 1} // with separate sums, to hide the latency
		}
		k := g.get(0)
		g.loop(func(top string) {
			sums := make([]vector, 4*rows*widths[0])
			for i := range sums {
				sums[i] = g.constant(0)
			}
			var xs []scalar
			for i := range 4 {
				x := g.get(mem{g.param("offsets_base"), k, 8, 8 * i})
				g.do("shl", x, 2)
				g.do("inc", x, g.param("x_base"))
				xs = append(xs, x)
			}
			dys := []scalar{g.param("dy_base")}
			for len(dys) < rows {
				dys = append(dys, g.plus(g.stride("dyRow"), dys[len(dys)-1]))
			}
			strides := append(slices.Repeat([]string{"xRun"}, 4), slices.Repeat([]string{"dyRun"}, rows)...)
			addProducts := func(strip []gen) {
				for v, g := range strip {
					var gradients []vector
					for _, dy := range dys {
						gradients = append(gradients, g.load(dy))
					}
					for i, x := range xs {
						if rows == 1 {
							g.fmaFrom(sums[4*v+i], gradients[0], g.at(x))
							continue
						}
						input := g.load(x)
						for row, gradient := range gradients {
							g.do("fma", sums[4*(v*rows+row)+i], gradient, input)
						}
					}
				}
			}
			g.times(g.param("runs"), func() {
				g.strips(g.param("length"), widths, addProducts)
				g.advance(slices.Concat(xs, dys), strides)
			})
			for i, sum := range sums[4*rows:] {
				g.update("add", sums[i], sum)
			}
			dw := g.param("dw_base")
			for row := range rows {
				address := mem{dw, k, 4, 0}
				g.do("storeQuarter", address, g.add(g.sumLanesOfFour(sums[4*row:]), g.op("quarter0", address)))
				g.do("inc", dw, g.stride("dwRow"))
			}
			g.do("inc", k, 4)
			g.do("if<", k, g.param("offsets_len"), top)
		})
	})
}

// sumLanesOfFour returns the sum of the lanes of x[i] in lane i, for each i below 4.
func (g gen) sumLanesOfFour(x []vector) vector {
	interleave := func(zip gen, a, b vector) vector { return g.add(zip.op("zipLow", a, b), zip.op("zipHigh", a, b)) }
	sum := interleave(g.as(f64), interleave(g, x[0], x[1]), interleave(g, x[2], x[3]))
	for n := g.set.bytes / 2; n >= 16; n /= 2 {
		sum = g.add(sum, g.op(downBy(n), sum))
	}
	return sum
}

// routeStencil computes the outputs again, then gives each gradient to the first term that equals its output.
func routeStencil(g gen, op string) {
	const sumsPerTerm = 16 // kernel.MaxLanes
	zero := g.constant(0)
	g.forRunsOfStrips([]int{4, 1}, []string{"dx", "x", "dy"}, []string{"xRun", "xRun", "dyRun"}, func(strip []gen, p []scalar) {
		dx, x, dy := p[0], p[1], p[2]
		// forTerms passes to body the index in x of each term's first value, and its weight.
		forTerms := func(body func(index scalar, w vector)) {
			offsets, w := g.param("offsets_base"), g.param("w_base")
			g.times(g.param("offsets_len"), func() {
				body(g.plus(g.get(mem{base: offsets}), strip[0].index), g.op("splat", mem{base: w}))
				g.do("inc", offsets, 8)
				g.do("inc", w, 4)
			})
		}
		var outputs, pending []vector
		for _, g := range strip {
			outputs, pending = append(outputs, g.zero(op)), append(pending, g.load(dy))
		}
		forTerms(func(index scalar, w vector) {
			for v, g := range strip {
				g.update(op, outputs[v], g.add(g.op("load", mem{x, index, 4, g.offset}), w))
			}
		})
		sums := g.param("sums_base")
		forTerms(func(index scalar, w vector) {
			sum := g.op("load", mem{base: sums})
			for v, g := range strip {
				isSelected := g.op("equal", g.add(g.op("load", mem{x, index, 4, g.offset}), w), outputs[v])
				gradient, address := g.op("choose", isSelected, pending[v], zero), mem{dx, index, 4, g.offset}
				g.update("sub", pending[v], gradient)
				g.update("add", sum, gradient)
				g.do("store", address, g.add(g.op("load", address), gradient))
			}
			g.do("store", mem{base: sums}, sum)
			g.do("inc", sums, 4*sumsPerTerm)
		})
	})
}
