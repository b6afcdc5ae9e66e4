package main

// The routines of affine forms.

func blendColumns(g gen) {
	g.combineColumns(func(g gen, a, b, wa, wb vector) vector { return g.add(g.mul(a, wa), g.mul(b, wb)) })
}

// sumGroupExtrema takes a strip at a time, and keeps its extrema and their sums in registers.
func sumGroupExtrema(g gen) {
	n, _ := g.slices("lower", "upper")
	aRow, bRow := g.stride("aRow"), g.stride("bRow")
	g.strips(n, []int{3, 1}, func(strip []gen) {
		newZeros := func() (zeros [][2]vector) {
			for range strip {
				zeros = append(zeros, [2]vector{g.constant(0), g.constant(0)})
			}
			return zeros
		}
		sums, a, b, groupEnd, row := newZeros(), g.param("a_base"), g.param("b_base"), g.param("groupEnds_base"), g.get(0)
		g.times(g.param("groupEnds_len"), func() {
			extrema, end := newZeros(), g.scalar()
			g.do("set32", end, mem{base: groupEnd})
			g.do("if<=", end, row, "reference")
			g.do("if>", end, g.param("rows"), "reference")
			g.loop(func(top string) {
				for v, g := range strip {
					d := g.sub(g.load(b), g.load(a))
					g.update("min", extrema[v][0], d)
					g.update("max", extrema[v][1], d)
				}
				g.do("inc", a, aRow)
				g.do("inc", b, bRow)
				g.do("inc", row, 1)
				g.do("if<", row, end, top)
			})
			for v := range strip {
				g.update("add", sums[v][0], extrema[v][0])
				g.update("add", sums[v][1], extrema[v][1])
			}
			g.do("inc", groupEnd, 4)
		})
		scale, lower, upper := g.broadcast("scale"), g.param("lower_base"), g.param("upper_base")
		for v, g := range strip {
			g.store(lower, g.mul(sums[v][0], scale))
			g.store(upper, g.mul(sums[v][1], scale))
		}
	})
}

// relaxPairs has more slices than there are registers, so it loads each address where it needs it.
func relaxPairs(g gen, op string) {
	const relaxationRoundoff, selectionRoundoff, relaxationUnderflow = 10 * 0x1p-24, 4 * 0x1p-24, 1e-30 // as in package kernel
	n := g.param("lower_len")
	for _, name := range g.params[2:] {
		g.do("if>", n, g.param(name+"_len"), "reference")
	}
	g.each(n, func(g gen) {
		load := func(name string) vector { return g.load(g.param(name + "_base")) }
		store := func(name string, x vector) { g.store(g.param(name+"_base"), x) }
		loadOperand := func(name string) (base, magnitude, err vector) {
			w := load(name + "Weights")
			return g.add(load(name+"Bases"), w), g.add(load(name+"Magnitudes"), g.abs(w)), load(name + "Errors")
		}
		boundRounding := func(magnitude, roundoff vector) vector {
			return g.add(g.mul(magnitude, roundoff), g.constant(relaxationUnderflow))
		}
		a, aMagnitude, aError := loadOperand("a")
		b, bMagnitude, bError := loadOperand("b")
		radius, d := g.add(g.add(aError, bError), boundRounding(g.add(aMagnitude, bMagnitude), g.constant(relaxationRoundoff))), g.sub(b, a)
		p := g.op("max", g.constant(0), g.add(g.add(d, load("upper")), radius))
		q := g.op("max", g.constant(0), g.sub(radius, g.add(d, load("lower"))))
		addSigned := g.add
		if op == "min" {
			p, q, addSigned = q, p, g.sub
		}
		lambda := g.op("div", p, g.add(p, q))
		complement := g.sub(g.constant(1), lambda)
		blend := func(a, b vector) vector { return g.add(g.mul(complement, a), g.mul(lambda, b)) }
		residual := g.op("max", g.mul(lambda, q), g.mul(complement, p))
		halfResidual, magnitude := g.mul(residual, g.constant(0.5)), g.add(blend(aMagnitude, bMagnitude), residual)
		roundoff := g.below(g.constant(0), residual, g.constant(relaxationRoundoff), g.constant(selectionRoundoff))
		noise := g.add(halfResidual, boundRounding(magnitude, roundoff))
		store("bases", addSigned(blend(a, b), halfResidual))
		store("errors", g.add(blend(aError, bError), noise))
		store("magnitudes", magnitude)
		store("noise", noise)
		store("weightsA", complement)
		store("weightsB", lambda)
	})
}
