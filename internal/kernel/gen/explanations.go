package main

// The routines of explanations, which are in float64.

func blendFloat64(g gen) {
	g = g.as(f64)
	n, p := g.slices("y", "a", "b")
	wa, wb := g.op("splatTyped", g.arg("wa")), g.op("splatTyped", g.arg("wb"))
	g.eachUnrolled(n, func(g gen) { g.store(p[0], g.fma(wb, g.load(p[2]), g.mul(wa, g.load(p[1])))) })
}

func dotFloat64(g gen) {
	g = g.as(f64)
	n, p := g.slices("a", "b")
	g.result("sum", g.reduce(n, "add", g.constant(0), func(g gen) vector { return g.mul(g.load(p[0]), g.load(p[1])) }))
}

func addRowsFloat64(g gen) { sumRows(g.as(f64), []string{"starts", "d"}, true, addScaledRow) }

// addOuterFloat64 is described by kernel.AddOuterFloat64, which has checked the lengths. It keeps a
// strip of x in registers for all rows.
func addOuterFloat64(g gen) {
	g = g.as(f64)
	n, x := g.slices("x")
	yRow := g.stride("yRow")
	g.strips(n, []int{8, 4, 2, 1}, func(strip []gen) {
		var values []vector
		for _, g := range strip {
			values = append(values, g.load(x[0]))
		}
		y, factors := g.param("y_base"), g.param("factors_base")
		g.times(g.param("factors_len"), func() {
			factor := g.op("splat", mem{base: factors})
			for v, g := range strip {
				g.store(y, g.fma(factor, values[v], g.load(y)))
			}
			g.do("inc", y, yRow)
			g.do("inc", factors, g.elem.size)
		})
	})
}

// selectPairs is described by kernel.SelectPairs, which has checked the lengths.
func selectPairs(g gen, op string) {
	const maskLength = 8 // kernel.PairMaskLength
	g = g.as(f64)
	y, masks, a, half := g.param("y_base"), g.param("masks_base"), g.param("x_base"), g.stride("pairCount")
	g.times(g.param("rows"), func() {
		w := g.param("weights_base")
		b, wb, end := g.plus(a, half), g.plus(w, half), g.plus(a, half)
		g.loop(func(top string) {
			g.do("put32", mem{base: masks}, g.collectBits(maskLength, func(lane int) vector {
				load := func(base scalar) vector { return g.op("load", mem{base: base, offset: 8 * lane}) }
				first, second := g.add(load(a), load(w)), g.add(load(b), load(wb))
				g.do("store", mem{base: y, offset: 8 * lane}, g.op(op, second, first))
				return g.isBetter(op, second, first)
			}))
			for _, address := range []scalar{y, a, b, w, wb} {
				g.do("inc", address, 8*maskLength)
			}
			g.do("inc", masks, 4)
			g.do("if<", a, end, top)
		})
		g.do("inc", a, half)
	})
}
