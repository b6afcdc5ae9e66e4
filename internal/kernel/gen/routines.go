package main

import (
	"math"
	"math/bits"
	"slices"
)

// A routine is a float32 function with one entry for all code paths. It jumps to
// its reference, name+"Go", on the portable path and whenever a slice is too short, so
// that the reference does the panicking.
type routine struct {
	name, signature string
	describe        func(gen)
}

var routines = []routine{
	{"axpy", "(y, x []float32, a float32)", func(g gen) {
		n, p := g.slices("y", "x")
		a := g.broadcast("a")
		g.each(n, func(g gen) { g.store(p[0], g.fma(a, g.load(p[1]), g.load(p[0]))) })
	}},
	{"mul", "(dst, a, b []float32)", elementwise("mul")},
	{"div", "(dst, a, b []float32)", elementwise("div")},
	{"dot", "(a, b []float32) (sum float32)", func(g gen) {
		n, p := g.slices("a", "b")
		g.result("sum", g.reduce(n, "add", g.constant(0), func(g gen) vector { return g.mul(g.load(p[0]), g.load(p[1])) }))
	}},
	{"total", "(x []float32) (sum float32)", func(g gen) {
		n, p := g.slices("x")
		g.result("sum", g.reduce(n, "add", g.constant(0), func(g gen) vector { return g.load(p[0]) }))
	}},
	{"maxAbs", "(x []float32) (maxMagnitude float32)", func(g gen) {
		// As integers, sizes keep their order and a NaN is above them all.
		n, p := g.slices("x")
		g.result("maxMagnitude", g.as(i32).reduce(n, "max", g.constant(0), func(g gen) vector { return g.abs(g.load(p[0])) }))
	}},
	{"ramp", "(dst, x []float32, scale, shift, lo, hi float32)", func(g gen) {
		n, p := g.slices("dst", "x")
		ramp := g.ramp()
		g.eachUnrolled(n, func(g gen) { g.store(p[0], ramp(g.load(p[1]))) })
	}},
	{"noisyRamp", "(dst, x, noise []float32, scale, shift, lo, hi, sigma float32)", func(g gen) {
		n, p := g.slices("dst", "x", "noise")
		ramp, sigma := g.ramp(), g.broadcast("sigma")
		g.each(n, func(g gen) { g.store(p[0], g.fma(sigma, g.load(p[2]), ramp(g.load(p[1])))) })
	}},
	{"pick", "(op Op, y []float32, selections []int32, x []float32, w float32, j int32)", minOrMax(func(g gen, op string) {
		n, p := g.slices("y", "selections", "x")
		w, j := g.broadcast("w"), g.broadcast("j")
		g.each(n, func(g gen) {
			candidate, y := g.add(g.load(p[2]), w), g.load(p[0])
			isSelected := g.isBetter(op, candidate, y)
			g.store(p[0], g.op("choose", isSelected, candidate, y))
			g.store(p[1], g.op("choose", isSelected, j, g.load(p[1])))
		})
	})},
	{"route", "(dx, dy []float32, selections []int32, j int32) (sum float32)", func(g gen) {
		n, p := g.slices("dx", "dy", "selections")
		j, zero := g.broadcast("j"), g.constant(0)
		g.result("sum", g.reduce(n, "add", zero, func(g gen) vector {
			dy := g.op("choose", g.as(i32).op("equal", g.load(p[2]), j), g.load(p[1]), zero)
			g.store(p[0], g.add(g.load(p[0]), dy))
			return dy
		}))
	}},
	{"fold", "(op Op, y, x []float32, w float32)", minOrMax(func(g gen, op string) {
		n, p := g.slices("y", "x")
		w := g.broadcast("w")
		g.each(n, func(g gen) { g.store(p[0], g.op(op, g.add(g.load(p[1]), w), g.load(p[0]))) })
	})},
	{"foldEach", "(op Op, y, x, w []float32)", minOrMax(func(g gen, op string) {
		n, p := g.slices("y", "x", "w")
		g.each(n, func(g gen) { g.store(p[0], g.op(op, g.add(g.load(p[1]), g.load(p[2])), g.load(p[0]))) })
	})},
	{"pair", "(op Op, y, a, b []float32, wa, wb float32)", minOrMax(func(g gen, op string) {
		n, p := g.slices("y", "a", "b")
		wa, wb := g.broadcast("wa"), g.broadcast("wb")
		g.each(n, func(g gen) { g.store(p[0], g.op(op, g.add(g.load(p[2]), wb), g.add(g.load(p[1]), wa))) })
	})},
	{"pairEach", "(op Op, y, a, b, wa, wb []float32, rows, yRow, aRow, bRow int)", minOrMax(pairEach)},
	{"pairBack", "(op Op, da, db, dy, a, b []float32, wa, wb float32) (ga, gb float32)", minOrMax(func(g gen, op string) {
		n, p := g.slices("da", "db", "dy", "a", "b")
		wa, wb := g.broadcast("wa"), g.broadcast("wb")
		zero, ga, gb := g.constant(0), g.constant(0), g.constant(0)
		g.each(n, func(g gen) {
			dy, selectsB := g.load(p[2]), g.isBetter(op, g.add(g.load(p[4]), wb), g.add(g.load(p[3]), wa))
			da, db := g.op("choose", selectsB, zero, dy), g.op("choose", selectsB, dy, zero)
			g.store(p[0], da)
			g.store(p[1], db)
			g.update("add", ga, da)
			g.update("add", gb, db)
		})
		g.result("ga", g.across("add", ga))
		g.result("gb", g.across("add", gb))
	})},
	{"exp", "(dst, x []float32)", mapping(exp)},
	{"log", "(dst, x []float32)", mapping(log)},
	{"roundPow2", "(dst, x []float32, maxMagnitude, minMagnitude float32)", roundPow2},
	{"adam", "(w, m, v, grad []float32, beta1, beta2, rate, eps, keep float32)", adam},
	{"applyRampRuns", "(x []float32, runs []rampRun, parameters []float32, rows, stride int)", applyRampRuns},
	{"searchChains", "(locations []location, x []float32, trees []searchTree, table []float32, rows, stride, locationStride int)", searchChains},
	{"applyCurves", "(x []float32, locations []location, curves []curve, table []float32, rows, stride, locationStride int)", applyCurves},
	{"sumPieces", "(y []float32, locations []location, terms []tableTerm, table []float32, pieceLength, groupCount, rows, stride, locationStride int, resume bool)", sumPieces},
	{"dotWindows", "(x []float32, windows []int32, weights []float32, output, outputCount, rows, stride int)", dotWindows},
	{"multiplyTiles", "(x []float32, terms []denseTerm, weights, shifts []float32, initial, output, tileCount, stride int)", multiplyTiles},
	{"multiplyStrip", "(x []float32, terms []denseTerm, weights, shifts []float32, initial, output, panelCount int, isBfloat16, isSequential bool)", multiplyStrip},
	{"listNonzeroTerms", "(terms []denseTerm, words []termWord, x []float32) (count int)", listNonzeroTerms},
	{"combine", "(y, table []float32, starts []int32, d []float32)", combine},
	{"locate", "(marks []int32, results, a, bt []float32, stride, first int)", locate},
	{"applyStencil", "(op Op, y, w, x []float32, offsets []int, rows, runs, length, yRow, wRow, wCol, yRun, xRun int, resume bool)", anyOp(applyStencil)},
	{"correlateStencil", "(dw, dy, x []float32, offsets []int, rows, runs, length, dwRow, dyRow, dyRun, xRun int)", correlateStencil},
	{"routeStencil", "(op Op, dx, sums, dy, w, x []float32, offsets []int, runs, length, dyRun, xRun int)", minOrMax(routeStencil)},
	{"poolPairs", "(op Op, y, a, b []float32, runs, length, xRun int)", minOrMax(poolPairs)},
	{"poolPairsBack", "(op Op, da, db, dy, a, b []float32, runs, length, xRun int)", minOrMax(poolPairsBack)},
	{"rampBack", "(dx, dy, x []float32, scale, shift, lo, hi float32) (sum, dot float32)", rampBack},
	{"sumRamps", "(sums, x []float32, rows int, scale, shift, lo, hi float32)", sumRamps},
	{"sumSquares", "(x []float32, center float32) (sum float32)", sumSquares},
	{"addAffine", "(y, x []float32, scale, shift float32)", addAffine},
	{"piecewiseLog", "(dst, x []float32, scale, limit float32)", piecewiseLog},
	{"blendFloat64", "(y, a, b []float64, wa, wb float64)", blendFloat64},
	{"dotFloat64", "(a, b []float64) (sum float64)", dotFloat64},
	{"addRowsFloat64", "(y, table []float64, starts []int32, d []float64)", addRowsFloat64},
	{"addOuterFloat64", "(y, x, factors []float64, yRow int)", addOuterFloat64},
	{"selectPairs", "(op Op, y []float64, masks []int32, x, weights []float64, rows, pairCount int)", minOrMax(selectPairs)},
	{"blendColumns", "(y, a, b, wa, wb []float32, rows, yRow, aRow, bRow int)", blendColumns},
	{"sumGroupExtrema", "(lower, upper, a, b []float32, groupEnds []int32, rows, aRow, bRow int, scale float32)", sumGroupExtrema},
	{"relaxPairs", "(op Op, lower, upper, bases, errors, magnitudes, noise, weightsA, weightsB, " +
		"aBases, aErrors, aMagnitudes, aWeights, bBases, bErrors, bMagnitudes, bWeights []float32)", minOrMax(relaxPairs)},
	{"packSparseRows", "(masks []uint64, dst, x, baselines []float32, xRow int)", packSparseRows},
	{"addSparseRows", "(masks []uint64, c, a, table []float32, cRow int, resume bool)", addSparseRows},
	{"absolute", "(dst, x []float32)", mapping(gen.abs)},
	{"sumClamps", "(table, code []int32, n int)", sumClamps},
	{"reduceRows", "(kind TermKind, table, minus, code []int32, n int)", reduceRows},
	{"sumShiftColumns", "(y, x []int32, columns []ShiftColumn, factor int32)", sumShiftColumns},
	{"roundToIntegers", "(dst []int32, x []float64, offset, scale float64)", roundToIntegers},
	{"shiftRight", "(dst, x []int32, shift int32)", shiftRight},
	{"foldShifted", "(op Op, y, x []int32, shift, w int32)", anyOp(foldShifted)},
	{"reduceShifted", "(op Op, x []int32, shift int32) (result int32)", anyOp(reduceShifted)},
}

// slices returns the length of the first named slice, and where each one starts.
func (g gen) slices(names ...string) (n scalar, starts []scalar) {
	n = g.param(names[0] + "_len")
	for i, name := range names {
		if i > 0 {
			g.do("if>", n, g.param(name+"_len"), "reference")
		}
		starts = append(starts, g.param(name+"_base"))
	}
	return n, starts
}

func minOrMax(describe func(g gen, op string)) func(gen) {
	const opMin = 1 // kernel.Min
	return func(g gen) {
		g.either("op", opMin, func() { describe(g, "min") }, func() { describe(g, "max") })
	}
}

func anyOp(describe func(g gen, op string)) func(gen) {
	const opSum = 0 // kernel.Sum
	return func(g gen) {
		g.either("op", opSum, func() { describe(g, "sum") }, func() { minOrMax(describe)(g) })
	}
}

func elementwise(op string) func(gen) {
	return func(g gen) {
		n, p := g.slices("dst", "a", "b")
		g.each(n, func(g gen) { g.store(p[0], g.op(op, g.load(p[1]), g.load(p[2]))) })
	}
}

func mapping(f func(gen, vector) vector) func(gen) {
	return func(g gen) {
		n, p := g.slices("dst", "x")
		g.each(n, func(g gen) { g.store(p[0], f(g, g.load(p[1]))) })
	}
}

func (g gen) ramp() func(vector) vector {
	scale, shift, lo, hi := g.broadcast("scale"), g.broadcast("shift"), g.broadcast("lo"), g.broadcast("hi")
	return func(x vector) vector { return g.clamp(g.add(g.mul(x, scale), shift), lo, hi) }
}

// polynomial returns c[0] + c[1]·x + c[2]·x² + …
func (g gen) polynomial(x vector, c ...float64) vector {
	sum := g.constant(c[len(c)-1])
	for _, c := range slices.Backward(c[:len(c)-1]) {
		sum = g.fma(sum, x, g.constant(c))
	}
	return sum
}

// flush returns x, or 0 where |x| is below tiny.
func (g gen) flush(x vector, tiny float64) vector {
	return g.below(g.abs(x), g.constant(tiny), g.constant(0), x)
}

// exp writes x as n·ln 2 + r with |r| ≤ ln 2 / 2, and returns 2ⁿ⁻¹ · 2eʳ: the
// power 2ⁿ itself would overflow before the result does.
func exp(g gen, x vector) vector {
	const (
		round   = 0x1.8p23 + 126 // adding it leaves the exponent of 2ⁿ⁻¹ in the low bits
		ln2High = 0x1.62e4p-1    // short enough for n·ln2High to be exact
	)
	r := g.clamp(x, g.constant(-41), g.constant(89))
	rounded := g.fma(r, g.constant(math.Log2E), g.constant(round))
	n := g.sub(rounded, g.constant(round))
	r = g.fma(n, g.constant(ln2High-math.Ln2), g.fma(n, g.constant(-ln2High), r))
	y := g.polynomial(r, 2, 2, 1, 2./6, 2./24, 2./120, 2./720, 2./5040)
	y = g.mul(y, g.op("left", rounded, 23))
	return g.below(x, g.constant(-40), g.constant(0), y)
}

// log writes x as 2ⁿ·m with √½ ≤ m < √2, and returns n·ln 2 + 2·atanh(s), where
// s = (m−1)/(m+1).
func log(g gen, x vector) vector {
	const minNormal = 0x1p-126
	bits := g.as(i32)
	n := bits.op("right", bits.sub(x, g.constant(math.Sqrt2/2)), 23)
	m, one := bits.sub(x, bits.op("left", n, 23)), g.constant(1)
	s := g.op("div", g.sub(m, one), g.add(m, one))
	y := g.mul(s, g.polynomial(g.mul(s, s), 2, 2./3, 2./5, 2./7, 2./9))
	y = g.fma(g.op("float", n), g.constant(math.Ln2), y)
	y = g.below(x, g.constant(math.Inf(1)), y, x)
	y = g.below(x, g.constant(minNormal), g.constant(math.NaN()), y)
	return g.below(g.abs(x), g.constant(minNormal), g.constant(math.Inf(-1)), y)
}

// roundPow2 adds a half to the mantissa, lets it carry into the exponent, and
// drops the mantissa.
func roundPow2(g gen) {
	n, p := g.slices("dst", "x")
	maxMagnitude, minMagnitude, bits := g.broadcast("maxMagnitude"), g.broadcast("minMagnitude"), g.as(i32)
	half, exponent, sign := bits.constant(1<<22), bits.constant(0xff<<23), bits.constant(1<<31)
	zero, threshold := g.constant(0), g.mul(minMagnitude, g.constant(0.5))
	g.each(n, func(g gen) {
		x := g.load(p[1])
		size := g.abs(x)
		y := g.op("and", bits.add(g.clamp(size, minMagnitude, maxMagnitude), half), exponent)
		y = g.below(size, threshold, zero, g.op("or", y, g.op("and", x, sign)))
		g.store(p[0], g.op("choose", g.op("equal", x, x), y, x))
	})
}

func adam(g gen) {
	n, p := g.slices("w", "m", "v", "grad")
	beta1, beta2, eps, keep := g.broadcast("beta1"), g.broadcast("beta2"), g.broadcast("eps"), g.broadcast("keep")
	rest1, rest2, step := g.sub(g.constant(1), beta1), g.sub(g.constant(1), beta2), g.sub(g.constant(0), g.broadcast("rate"))
	g.each(n, func(g gen) {
		grad := g.flush(g.load(p[3]), 1e-15)
		m := g.flush(g.fma(beta1, g.load(p[1]), g.mul(rest1, grad)), 1e-25)
		v := g.op("max", g.constant(1e-30), g.fma(beta2, g.load(p[2]), g.mul(g.mul(rest2, grad), grad)))
		g.store(p[1], m)
		g.store(p[2], v)
		g.store(p[0], g.fma(step, g.op("div", m, g.add(g.op("sqrt", v), eps)), g.mul(keep, g.load(p[0]))))
	})
}

func pairEach(g gen, op string) {
	g.combineColumns(func(g gen, a, b, wa, wb vector) vector { return g.op(op, g.add(b, wb), g.add(a, wa)) })
}

func combine(g gen) { sumRows(g, []string{"starts", "d"}, false, addScaledRow) }

func addScaledRow(g gen, sum, factor vector, rows []mem) {
	g.do("fma", sum, factor, g.op("load", rows[0]))
}

// sumRows sets y to a sum of terms, or adds them to y if it accumulates. A term has a row of the table from each of
// the lists but the last, which holds its factor. It takes y a strip at a time,
// and keeps the strip in registers for all terms.
func sumRows(g gen, lists []string, accumulates bool, add func(g gen, sum, factor vector, rows []mem)) {
	count, p := g.slices(lists...)
	n, table := g.param("y_len"), g.param("table_base")
	starts := g.plus(g.param("table_len"), 1) // how many places a row can start at
	g.do("dec", starts, n)
	g.do("if<", starts, 0, "reference")
	g.do("if==", count, 0, "reference")
	g.strips(n, []int{8, 4, 2, 1}, func(strip []gen) {
		var sums []vector
		for _, g := range strip {
			if accumulates {
				sums = append(sums, g.load(g.param("y_base")))
			} else {
				sums = append(sums, g.constant(0))
			}
		}
		i := g.get(0)
		row := func(list scalar) mem {
			at := g.scalar()
			g.do("set32", at, mem{list, i, 4, 0})
			g.do("ifPast", at, starts, "reference")
			g.do("inc", at, strip[0].index)
			g.do("shl", at, bits.TrailingZeros(uint(g.elem.size)))
			g.do("inc", at, table)
			return mem{base: at}
		}
		g.loop(func(top string) {
			var rows []mem
			for _, list := range p[:len(p)-1] {
				rows = append(rows, row(list))
			}
			factor := g.op("splat", mem{p[len(p)-1], i, g.elem.size, 0})
			for v, g := range strip {
				for r := range rows {
					rows[r].offset = g.offset
				}
				add(g, sums[v], factor, rows)
			}
			g.do("inc", i, 1)
			g.do("if<", i, count, top)
		})
		y := g.param("y_base")
		for v, g := range strip {
			g.store(y, sums[v])
		}
	})
}
