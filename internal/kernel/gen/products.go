package main

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"strings"
)

// A shape is the size of a register tile: rows by vectors.
type shape struct{ rows, vectors int }

// shapes lists the tiles of a product, widest first and then tallest first. The
// ordinary product has one instruction for each term where the others have two,
// so it needs fuller tiles to keep the pipes busy.
func shapes(set *isa, op string) []shape {
	list := []shape{{1, 8}}
	for vectors := set.panel; vectors > 0; vectors-- {
		switch {
		case op == "sum" && vectors == set.panel:
			list = append(list, shape{6, vectors}, shape{4, vectors}, shape{2, vectors}, shape{1, vectors})
		case op == "sum" || vectors == set.panel:
			list = append(list, shape{6, vectors}, shape{2, vectors}, shape{1, vectors})
		case vectors == 1:
			list = append(list, shape{6, 1}, shape{1, 1})
		}
	}
	return list
}

// zero returns the result of op over no terms.
func (g gen) zero(op string) vector {
	x := math.Inf(-1)
	if g.elem.integer {
		x = -math.Ldexp(1, 8*g.elem.size-1)
	}
	switch op {
	case "sum":
		x = 0
	case "min":
		x = -x - 1
	}
	return g.constant(x)
}

// terms returns a function that joins the term for a and b to acc.
//
// On some CPUs, such as Zen 3, the pipes that add also do min and max, while those that multiply
// stand idle. There a·1 + b, which has the same bits as a + b, doubles the rate.
// FMA overwrites an operand, and spent says that b may be the one.
func (g gen) terms(op string) func(acc, a, b vector, spent bool) {
	switch {
	case op == "sum":
		return func(acc, a, b vector, _ bool) { g.do("fma", acc, a, b) }
	case g.set.unfused != nil:
		one := g.constant(1)
		return func(acc, a, b vector, spent bool) {
			if !spent {
				a, b = b, a
			}
			g.update(op, acc, g.fma(a, one, b))
		}
	}
	return func(acc, a, b vector, _ bool) { g.update(op, acc, g.add(a, b)) }
}

const tileSignature = "(c, a, b *T, count, k, cRow, aRow, aCol, bRow, bPanel int, resume bool)"

// tile is the heart of every product; see kernel.tileFunc.
func tile(g gen, op string, s shape) {
	c, top, count := g.param("c"), g.param("a"), g.param("count")
	aRow, aCol, bRow := g.stride("aRow"), g.stride("aCol"), g.stride("bRow")
	term := g.terms(op)
	sums := make([]vector, s.rows*s.vectors)
	for i := range sums {
		sums[i] = g.vector()
	}
	// visit walks down the tile of c from row, and leaves row just below it.
	visit := func(row scalar, do func(sum vector, at mem)) {
		cRow := g.stride("cRow")
		for i, sum := range sums {
			do(sum, mem{base: row, offset: i % s.vectors * g.set.bytes})
			if (i+1)%s.vectors == 0 {
				g.do("inc", row, cRow)
			}
		}
	}
	g.times(count, func() {
		g.either("resume", 0, func() {
			g.do("move", sums[0], g.zero(op))
			for _, sum := range sums[1:] {
				g.do("move", sum, sums[0])
			}
		}, func() {
			visit(g.get(c), func(sum vector, at mem) { g.do("load", sum, at) })
		})

		// An address reaches three rows of a, and one panel of b.
		var as []scalar
		for row := range s.rows {
			if row%3 == 0 {
				as = append(as, g.get(top))
			}
			g.do("inc", top, aRow)
		}
		bs := []scalar{g.param("b")}
		for len(bs)*g.set.panel < s.vectors {
			bs = append(bs, g.plus(g.stride("bPanel"), bs[len(bs)-1]))
		}
		g.times(g.param("k"), func() {
			b := make([]vector, s.vectors)
			for row := range s.rows {
				at := mem{base: as[row/3]}
				if row%3 > 0 {
					at.index, at.scale = aRow, row%3
				}
				a := g.op("splat", at)
				for v := range b {
					if g.set == avx2Fused && v > 0 && row < s.rows-1 {
						a = g.op("splat", at) // FMA overwrote it, and no register is left for a copy
					}
					if row == 0 {
						b[v] = g.op("load", mem{base: bs[v/g.set.panel], offset: v % g.set.panel * g.set.bytes})
					}
					term(sums[row*s.vectors+v], a, b[v], row == s.rows-1)
				}
			}
			for _, a := range as {
				g.do("inc", a, aCol)
			}
			for _, b := range bs {
				g.do("inc", b, bRow)
			}
		})
		visit(c, func(sum vector, at mem) { g.do("store", at, sum) })
	})
}

// peakLoop is the arithmetic of the main tile, with nothing to load or store.
func peakLoop(g gen, op string) {
	term, a, b := g.terms(op), g.constant(1), g.constant(0)
	sums := make([]vector, 6*g.set.panel)
	for i := range sums {
		sums[i] = g.constant(0)
	}
	g.times(g.param("rounds"), func() {
		for _, sum := range sums {
			term(sum, a, b, false)
		}
	})
}

// inner is the product of one row and one column, with the lanes along k.
func inner(g gen, op string) {
	n, a, b, zero := g.param("a_len"), g.param("a_base"), g.param("b_base"), g.zero(op)
	g.result("c", g.reduce(n, op, zero, func(g gen) vector { return g.add(g.loadOr(a, zero), g.load(b)) }))
}

// foldRows is kernel.foldRowsFunc. It sums by FMA, which leaves the other pipes to the terms.
func foldRows(g gen, op string) {
	const rowCount = 4 // kernel.foldedRowCount
	c, a, n, bRow, one := g.param("c"), g.param("a"), g.param("n"), g.stride("bRow"), g.constant(1)
	rows, sums := []scalar{g.param("b")}, []vector{g.constant(0)}
	for len(rows) < rowCount {
		rows, sums = append(rows, g.plus(g.stride("bGap"), rows[len(rows)-1])), append(sums, g.constant(0))
	}
	g.times(g.param("count"), func() {
		var entries []vector
		entry := g.get(a)
		for range rows {
			entries = append(entries, g.op("splat", mem{base: entry}))
			g.do("inc", entry, g.stride("gap"))
		}
		g.do("inc", a, g.elem.size)
		g.each(n, func(g gen) {
			best := g.load(c)
			for r, row := range rows {
				b := g.load(row)
				g.do("fma", sums[r], b, one)
				best = g.op(op, best, g.add(entries[r], b))
			}
			g.store(c, best)
		})
		for _, row := range rows {
			g.do("inc", row, bRow)
		}
	})
	g.result("sum", g.across("add", g.add(g.add(sums[0], sums[1]), g.add(sums[2], sums[3]))))
}

// join is kernel.mapFunc for dst = op(dst, src).
func join(g gen, op string) {
	mapRows(g, func(g gen, dst scalar, x vector) vector { return g.op(op, x, g.load(dst)) })
}

// limit is kernel.Limit for an integer type, and its negative under "min".
func (g gen) limit(op string) float64 {
	limit := math.Ldexp(1, 8*g.elem.size-3) - 1
	if op == "min" {
		return -limit
	}
	return limit
}

// detectInvalid gathers the bits of x − clamp(x) for every x but the semiring's zero.
// A float needs no clamp: x − x is 0 just when x is finite.
func detectInvalid(g gen, op string) {
	n, p, zero, none := g.param("x_len"), g.param("x_base"), g.zero(op), g.constant(0)
	clamp := func(x vector) vector { return x }
	if g.elem.integer {
		lo, hi := g.constant(g.limit("min")), g.constant(g.limit("max"))
		clamp = func(x vector) vector { return g.clamp(x, lo, hi) }
	}
	g.result("bits", g.reduce(n, "or", none, func(g gen) vector {
		x := g.load(p)
		x = g.op("choose", g.op("equal", x, zero), none, x)
		return g.sub(x, clamp(x))
	}))
}

const mapSignature = "(dst, src *T, rows, cols, dstRow, srcRow int)"

// mapRows copies a block through f; see kernel.mapFunc.
func mapRows(g gen, f func(g gen, dst scalar, x vector) vector) {
	dst, src, cols := g.param("dst"), g.param("src"), g.param("cols")
	dstRow, srcRow := g.stride("dstRow"), g.stride("srcRow")
	g.times(g.param("rows"), func() {
		g.strips(cols, []int{g.set.panel, 1}, func(strip []gen) {
			for _, g := range strip {
				g.store(dst, f(g, dst, g.load(src)))
			}
		})
		g.do("inc", dst, dstRow)
		g.do("inc", src, srcRow)
	})
}

// encode and decode move integers to and from the form that kernel.Limit explains.
func encode(g gen, op string) {
	limit := g.limit(op)
	bias, zero := g.constant(limit), g.constant(-2*limit-math.Copysign(1, limit))
	mapRows(g, func(_ gen, _ scalar, x vector) vector { return g.op(op, g.add(x, bias), zero) })
}

func decode(g gen, op string) {
	bias, zero, edge := g.constant(2*g.limit(op)), g.zero(op), g.constant(0)
	mapRows(g, func(_ gen, _ scalar, x vector) vector {
		return g.op("choose", g.isBetter(op, edge, x), zero, g.sub(x, bias))
	})
}

// locate compares a whole block of terms with the known result, gathers one bit
// for each term, and takes the lowest; see kernel.locateIn.
func locate(g gen) {
	const block = 32 // kernel.chunkDepth
	n, p := g.slices("marks", "results")
	a, bt, span := g.param("a_base"), g.param("bt_base"), g.param("a_len")

	// The last block is moved back to end with a. A bit for the last term of a
	// block keeps the search inside it, even if NaNs match nothing.
	width, stop, last := g.get(block), g.get(0), g.get(span)
	g.do("atMost", width, span)
	g.do("dec", last, width)
	g.do("dec", width, 1)
	g.do("bit", stop, width)
	g.times(n, func() {
		start := g.scalar()
		g.do("set32", start, mem{base: p[0]})
		g.do("dec", start, g.param("first"))
		g.unless("ifPast", start, span, func() {
			g.do("atMost", start, last)
			results, found := g.op("splat", mem{base: p[1]}), g.get(stop)
			for lane := 0; lane < block; lane += g.lanes() {
				sum := g.add(g.op("load", mem{a, start, 4, 4 * lane}), g.op("load", mem{bt, start, 4, 4 * lane}))
				bits := g.scalar()
				g.do("bits", bits, g.op("equal", sum, results))
				if lane > 0 {
					g.do("shl", bits, lane)
				}
				g.do("union", found, bits)
			}
			g.do("lowest", found)
			g.do("put32", mem{base: p[0]}, g.plus(found, start, g.param("first")))
		})
		g.do("inc", p[0], 4)
		g.do("inc", p[1], 4)
		g.do("inc", bt, g.stride("stride"))
	})
}

// transposeBand is kernel.transposeFunc. It takes square blocks that are 16 bytes wide, and loads each
// 16-byte quarter of a register from its own block, so that the shuffles stay within quarters.
func transposeBand(g gen) {
	dst, src, cols, dstRow, srcRow := g.param("dst"), g.param("src"), g.param("cols"), g.stride("dstRow"), g.stride("srcRow")
	side, quarters, oneBlock := 16/g.elem.size, g.set.bytes/16, g.get(srcRow)
	g.do("shl", oneBlock, bits.TrailingZeros(uint(side)))
	threeBlocks := g.plus(oneBlock, oneBlock, oneBlock)
	inBlock := func(row scalar, block int) mem {
		return [...]mem{{base: row}, {row, oneBlock, 1, 0}, {row, oneBlock, 2, 0}, {row, threeBlocks, 1, 0}}[block]
	}
	g.loop(func(top string) {
		for first := 0; first < 4; first += quarters {
			x, row := make([]vector, side), g.get(src)
			for i := range x {
				x[i] = g.op("quarter0", inBlock(row, first))
				for q := 1; q < quarters; q++ {
					g.do("quarters", x[i], inBlock(row, first+q), q)
				}
				g.do("inc", row, srcRow)
			}
			for range bits.TrailingZeros(uint(side)) {
				var zipped []vector
				for i := range side / 2 {
					zipped = append(zipped, g.op("zipLow", x[i], x[i+side/2]), g.op("zipHigh", x[i], x[i+side/2]))
				}
				x = zipped
			}
			output := dst
			if first+quarters < 4 {
				output = g.get(dst)
			}
			for _, x := range x {
				g.do("store", mem{base: output, offset: 16 * first}, x)
				g.do("inc", output, dstRow)
			}
		}
		g.do("inc", src, 16)
		g.do("dec", cols, side)
		g.do("if>", cols, 0, top)
	})
}

// writeKernelSet writes the kernels of one product, and returns the fields of its
// kernel.kernelSet as Go source.
func writeKernelSet(out *file, set *isa, e *elem, op string) string {
	field := func(name, signature string, describe func(gen, string)) string {
		return fmt.Sprintf("%s: %s,\n", name, out.kernel(set, e, name+title(op), signature, func(g gen) { describe(g, op) }))
	}
	var fields strings.Builder
	fmt.Fprintf(&fields, "lanes: %d, panel: %d,\ntiles: []tile[%s]{\n", set.bytes/e.size, set.panel*set.bytes/e.size, e.name)
	for _, s := range shapes(set, op) {
		name := out.kernel(set, e, fmt.Sprintf("tile%dx%d%s", s.rows, s.vectors, title(op)), tileSignature, func(g gen) { tile(g, op, s) })
		fmt.Fprintf(&fields, "{%d, %d, %s},\n", s.rows, s.vectors*set.bytes/e.size, name)
	}
	fields.WriteString("},\n" + field("peakLoop", "(rounds int)", peakLoop))
	if op != "sum" {
		fields.WriteString(field("listTile", listTileSignature, func(g gen, op string) { listTile(g, op, false) }))
	}
	set = cmp.Or(set.unfused, set) // the rest has no terms to fuse
	fields.WriteString("copy: " + out.kernel(set, e, "copy", mapSignature, func(g gen) { mapRows(g, func(_ gen, _ scalar, x vector) vector { return x }) }) + ",\n")
	fields.WriteString("transposeBand: " + out.kernel(set, e, "transposeBand", "(dst, src *T, cols, dstRow, srcRow int)", transposeBand) + ",\n")
	if op != "sum" {
		fields.WriteString(field("inner", "(a, b []T) (c T)", inner) + field("detectInvalid", "(x []T) (bits T)", detectInvalid))
		fields.WriteString(field("markBetter", "(marks *uint64, x *T, wordCount int, threshold T)", markBetter))
		fields.WriteString(field("markUnproven", "(marks *uint64, c, rowThresholds, columnThresholds *T, rows int, includeTies bool)", markUnproven))
	}
	if op != "sum" && e.size == 4 {
		fields.WriteString(field("listTileWithSelections", listTileSignature, func(g gen, op string) { listTile(g, op, true) }))
	}
	if op != "sum" && !e.integer {
		fields.WriteString(field("foldRows", "(c, a, b *T, count, n, gap, bRow, bGap int) (sum T)", foldRows) + field("join", mapSignature, join))
	}
	if e.integer {
		fields.WriteString(field("encode", mapSignature, encode) + field("decode", mapSignature, decode))
	}
	return fields.String()
}
