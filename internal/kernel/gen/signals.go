package main

// The routines for the channels of a signal.

func poolPairs(g gen, op string) {
	g.forRunsOfStrips([]int{4, 2, 1}, []string{"y", "a", "b"}, []string{"length", "xRun", "xRun"}, func(strip []gen, p []scalar) {
		for _, g := range strip {
			g.store(p[0], g.op(op, g.load(p[2]), g.load(p[1])))
		}
	})
}

func poolPairsBack(g gen, op string) {
	zero, strides := g.constant(0), []string{"xRun", "xRun", "xRun", "xRun", "length"}
	g.forRunsOfStrips([]int{4, 2, 1}, []string{"da", "db", "a", "b", "dy"}, strides, func(strip []gen, p []scalar) {
		for _, g := range strip {
			gradient, selectsB := g.load(p[4]), g.isBetter(op, g.load(p[3]), g.load(p[2]))
			g.store(p[0], g.op("choose", selectsB, zero, gradient))
			g.store(p[1], g.op("choose", selectsB, gradient, zero))
		}
	})
}

func rampBack(g gen) {
	n, p := g.slices("dx", "dy", "x")
	scale, shift, lo, hi := g.broadcast("scale"), g.broadcast("shift"), g.broadcast("lo"), g.broadcast("hi")
	zero := g.constant(0)
	sums, dots := []vector{g.constant(0), g.constant(0)}, []vector{g.constant(0), g.constant(0)}
	g.strips(n, []int{2, 1}, func(strip []gen) {
		for v, g := range strip {
			y := g.add(g.mul(g.load(p[2]), scale), shift)
			gradient := g.op("choose", g.op("equal", g.clamp(y, lo, hi), y), g.load(p[1]), zero)
			g.store(p[0], g.mul(gradient, scale))
			g.update("add", sums[v], gradient)
			g.do("fma", dots[v], gradient, y)
		}
	})
	g.result("sum", g.across("add", g.add(sums[0], sums[1])))
	g.result("dot", g.across("add", g.add(dots[0], dots[1])))
}

// sumRamps takes a strip at a time, and keeps its sums in registers for all rows.
func sumRamps(g gen) {
	n, p := g.slices("sums")
	ramp := g.ramp()
	g.strips(n, []int{8, 4, 1}, func(strip []gen) {
		var sums []vector
		for _, g := range strip {
			sums = append(sums, g.load(p[0]))
		}
		x, xRow := g.param("x_base"), g.stride("sums_len")
		g.times(g.param("rows"), func() {
			for v, g := range strip {
				g.update("add", sums[v], ramp(g.load(x)))
			}
			g.do("inc", x, xRow)
		})
		for v, g := range strip {
			g.store(p[0], sums[v])
		}
	})
}

func sumSquares(g gen) {
	n, p := g.slices("x")
	center := g.broadcast("center")
	g.result("sum", g.reduce(n, "add", g.constant(0), func(g gen) vector {
		difference := g.sub(g.loadOr(p[0], center), center)
		return g.mul(difference, difference)
	}))
}

func addAffine(g gen) {
	n, p := g.slices("y", "x")
	scale, shift := g.broadcast("scale"), g.broadcast("shift")
	g.eachUnrolled(n, func(g gen) { g.store(p[0], g.fma(scale, g.load(p[1]), g.add(g.load(p[0]), shift))) })
}

// piecewiseLog uses that the bits of a float u, as an integer, are 2²³·(plog(u) + 127).
func piecewiseLog(g gen) {
	n, p := g.slices("dst", "x")
	scale, limit, bits := g.broadcast("scale"), g.broadcast("limit"), g.as(i32)
	one, unit, sign := g.constant(1), g.constant(0x1p-23), bits.constant(1<<31)
	g.each(n, func(g gen) {
		x := g.load(p[1])
		y := g.mul(g.op("float", bits.sub(g.fma(g.abs(x), scale, one), one)), unit)
		g.store(p[0], g.op("or", g.op("min", y, limit), g.op("and", x, sign)))
	})
}
