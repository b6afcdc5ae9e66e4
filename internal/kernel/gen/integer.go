package main

// The routines of the integer program, on int32.

import "math"

// joins has the instruction of each semiring's sum, and its identity.
var joins = map[string]struct {
	instruction string
	identity    float64
}{"sum": {"add", 0}, "min": {"min", math.MaxInt32}, "max": {"max", math.MinInt32}}

func shiftRight(g gen) {
	g = g.as(i32)
	n, p := g.slices("dst", "x")
	shift := g.op("rightCount", g.broadcast("shift"))
	g.each(n, func(g gen) { g.store(p[0], g.op("rightBy", g.load(p[1]), shift)) })
}

func foldShifted(g gen, op string) {
	g = g.as(i32)
	n, p := g.slices("y", "x")
	shift, w := g.op("rightCount", g.broadcast("shift")), g.broadcast("w")
	g.each(n, func(g gen) {
		g.store(p[0], g.op(joins[op].instruction, g.add(g.op("rightBy", g.load(p[1]), shift), w), g.load(p[0])))
	})
}

func reduceShifted(g gen, op string) {
	g = g.as(i32)
	n, p := g.slices("x")
	shift, identity := g.op("rightCount", g.broadcast("shift")), g.constant(joins[op].identity)
	g.result("result", g.reduce(n, joins[op].instruction, identity, func(g gen) vector { return g.op("rightBy", g.loadOr(p[0], identity), shift) }))
}

func sumShiftColumns(g gen) {
	const outputCount, columnSize = 16, 20 // of a kernel.ShiftColumn
	g = g.as(i32)
	g.do("if<", g.param("y_len"), outputCount, "reference")
	count, column, x, inputCount := g.param("columns_len"), g.param("columns_base"), g.param("x_base"), g.param("x_len")
	g.do("if==", count, 0, "reference")
	factor, shiftMask, sums := g.broadcast("factor"), g.constant(31), make([]vector, outputCount/g.lanes())
	for v := range sums {
		sums[v] = g.constant(0)
	}
	g.times(count, func() {
		input := g.scalar()
		g.do("set32", input, mem{base: column})
		g.do("ifPast", input, inputCount, "reference")
		value := g.mul(g.op("splat", mem{x, input, 4, 0}), factor)
		for v, sum := range sums {
			codes := g.op("loadInt8", mem{base: column, offset: 4 + v*g.lanes()})
			shifted := g.op("rightBy", value, g.op("rightCount", g.op("and", codes, shiftMask)))
			g.update("add", sum, g.mul(shifted, g.op("right", codes, 5)))
		}
		g.do("inc", column, columnSize)
	})
	y := g.param("y_base")
	for v, sum := range sums {
		g.do("store", mem{base: y, offset: v * g.set.bytes}, sum)
	}
}

// roundToIntegers ends with a vector that overlaps the one before it, so it has no tail.
func roundToIntegers(g gen) {
	g = g.as(f64)
	n, p := g.slices("dst", "x")
	g.do("if<", n, g.lanes(), "reference")
	offset, scale := g.op("splatTyped", g.arg("offset")), g.op("splatTyped", g.arg("scale"))
	lo, hi, nanResult := g.constant(-math.MaxInt32), g.constant(math.MaxInt32), g.constant(math.MinInt32)
	signBit, belowHalf := g.constant(math.Copysign(0, -1)), g.constant(0.5-0x1p-54)
	last, index := g.plus(n, -g.lanes()), g.get(0)
	g.loop(func(top string) {
		g.do("atMost", index, last)
		x := g.mul(g.sub(g.op("load", mem{p[1], index, 8, 0}), offset), scale)
		rounded := g.clamp(g.add(x, g.op("or", g.op("and", x, signBit), belowHalf)), lo, hi)
		g.do("storeTruncated", mem{p[0], index, 4, 0}, g.op("choose", g.op("equal", x, x), rounded, nanResult))
		g.do("inc", index, g.lanes())
		g.do("if<", index, n, top)
	})
}
