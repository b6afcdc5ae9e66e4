package main

// Sequences of operations that several descriptions use.

// loadInt32 returns the int32 at base + offset.
func (g gen) loadInt32(base scalar, offset int) scalar {
	r := g.scalar()
	g.do("set32", r, mem{base: base, offset: offset})
	return r
}

// addScaled sets index to the address base + index·2^shift, and returns it.
func (g gen) addScaled(base, index scalar, shift int) scalar {
	g.do("shl", index, shift)
	g.do("inc", index, base)
	return index
}

// splatAt returns the value at base + offset in every lane. NEON's instruction takes no offset.
func (g gen) splatAt(base scalar, offset int) vector {
	if g.set == neon && offset != 0 {
		base, offset = g.plus(base, offset), 0
	}
	return g.op("splat", mem{base: base, offset: offset})
}

// getOperand returns the vector at m as the last operand of an operation. On x86 that takes no instruction, except in a tail.
func (g gen) getOperand(m mem) any {
	if g.set == neon || g.tail {
		return g.op("load", m)
	}
	return m
}

// forEachRecord runs body with the address of each element, of size bytes, of the named slice.
func (g gen) forEachRecord(name string, size int, body func(record scalar)) {
	record := g.param(name + "_base")
	g.times(g.param(name+"_len"), func() {
		body(record)
		g.do("inc", record, size)
	})
}

// splitIntoStrips covers count units, and uses count up: as many strips of each width as fit. The last width is 1.
func (g gen) splitIntoStrips(count scalar, widths []int, body func(width int)) {
	for _, width := range widths {
		g.unless("if<", count, width, func() {
			g.loop(func(top string) {
				body(width)
				g.do("dec", count, width)
				g.do("if>", count, width-1, top)
			})
		})
	}
}

// collectBits returns a register with one bit for each of laneCount lanes, where compare takes the first lane of each vector.
func (g gen) collectBits(laneCount int, compare func(lane int) vector) scalar {
	mask := g.scalar()
	g.do("bits", mask, compare(0))
	for lane := g.lanes(); lane < laneCount; lane += g.lanes() {
		bits := g.scalar()
		g.do("bits", bits, compare(lane))
		g.do("shl", bits, lane)
		g.do("union", mask, bits)
	}
	return mask
}

// combineColumns sets each entry of y to f of the entries of a and b, and of their column's weights wa and wb.
// It takes a strip at a time, and keeps its weights in registers for all rows.
func (g gen) combineColumns(f func(g gen, a, b, wa, wb vector) vector) {
	n, w := g.slices("wa", "wb")
	yRow, aRow, bRow := g.stride("yRow"), g.stride("aRow"), g.stride("bRow")
	g.strips(n, []int{4, 1}, func(strip []gen) {
		var wa, wb []vector
		for _, g := range strip {
			wa, wb = append(wa, g.load(w[0])), append(wb, g.load(w[1]))
		}
		y, a, b := g.param("y_base"), g.param("a_base"), g.param("b_base")
		g.times(g.param("rows"), func() {
			for v, g := range strip {
				g.store(y, f(g, g.load(a), g.load(b), wa[v], wb[v]))
			}
			g.do("inc", y, yRow)
			g.do("inc", a, aRow)
			g.do("inc", b, bRow)
		})
	})
}
