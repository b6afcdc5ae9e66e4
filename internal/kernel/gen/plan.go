package main

// The routines in this file are the steps of a kernel.Plan. Their lists are not empty, except
// the terms of a dense step, and their counts are positive.

// getGroupOffsets returns the offset in bytes of each vector of count groups; see kernel.getGroupSize.
func (g gen) getGroupOffsets(count int) (offsets []int) {
	for offset := 0; offset < count*g.getGroupBytes(); offset += g.set.bytes {
		offsets = append(offsets, offset)
	}
	return offsets
}

func (g gen) getGroupBytes() int { return max(g.set.bytes, 32) }

// getLocationStride returns the distance in bytes between the locations of two rows.
func (g gen) getLocationStride() scalar { return g.as(f64).stride("locationStride") }

func applyRampRuns(g gen) {
	x, parameters, stride := g.param("x_base"), g.param("parameters_base"), g.stride("stride")
	g.forEachRecord("runs", 8, func(run scalar) {
		offsets := g.getGroupOffsets(1)
		p := make([][4]vector, len(offsets))
		for v, offset := range offsets {
			for i := range p[v] {
				p[v][i] = g.op("load", mem{base: parameters, offset: offset + i*g.getGroupBytes()})
			}
		}
		input, output := g.addScaled(x, g.loadInt32(run, 0), 2), g.addScaled(x, g.loadInt32(run, 4), 2)
		g.times(g.param("rows"), func() {
			for v, offset := range offsets {
				y := g.add(g.mul(g.op("load", mem{base: input, offset: offset}), p[v][0]), p[v][1])
				g.do("store", mem{base: output, offset: offset}, g.clamp(y, p[v][2], p[v][3]))
			}
			g.do("inc", input, stride)
			g.do("inc", output, stride)
		})
		g.do("inc", parameters, 4*g.getGroupBytes())
	})
}

// countKnotsBelow returns how many of count sorted knots, or of a whole vector of them, are less than x. The comparisons
// set that many low bits, so adding 1 leaves a single bit at the count.
func (g gen) countKnotsBelow(knots mem, count int, x vector) scalar {
	mask := g.collectBits(count, func(lane int) vector {
		return g.op("less", g.op("load", mem{knots.base, knots.index, knots.scale, knots.offset + 4*lane}), x)
	})
	g.do("inc", mask, 1)
	g.do("lowest", mask)
	return mask
}

func searchChains(g gen) {
	const nodeKnots = 16 // kernel.nodeKnots
	first, stride, locationStride := g.param("locations_base"), g.stride("stride"), g.getLocationStride()
	g.forEachRecord("trees", 16, func(tree scalar) {
		getTable := func(field int) scalar { return g.addScaled(g.param("table_base"), g.loadInt32(tree, field), 2) }
		input := g.addScaled(g.param("x_base"), g.loadInt32(tree, 0), 2)
		leaves, ramps, location := getTable(8), getTable(12), g.get(first)
		end := g.fresh("end")
		// search emits the loop for a chain that has more than minLength ramps.
		search := func(minLength int, findRamp func(x vector) scalar) {
			skip := g.fresh("skip")
			g.do("if<=", g.loadInt32(tree, 4), minLength, skip)
			g.times(g.param("rows"), func() {
				x := g.op("splat", mem{base: input})
				k := findRamp(x)
				g.do("put32", mem{base: location, offset: 4}, k)
				ramp := g.addScaled(ramps, k, 4)
				y := g.add(g.mul(x, g.splatAt(ramp, 0)), g.splatAt(ramp, 4))
				g.do("storeFirst", mem{base: location}, g.clamp(y, g.splatAt(ramp, 8), g.splatAt(ramp, 12)))
				g.do("inc", input, stride)
				g.do("inc", location, locationStride)
			})
			g.do("goto", end)
			g.emit(skip + ":")
		}
		search(nodeKnots, func(x vector) scalar {
			k := g.countKnotsBelow(mem{base: leaves, offset: -4 * nodeKnots}, nodeKnots, x)
			g.do("shl", k, 4)
			g.do("inc", k, g.countKnotsBelow(mem{leaves, k, 4, 0}, nodeKnots, x))
			return k
		})
		search(nodeKnots/2, func(x vector) scalar { return g.countKnotsBelow(mem{base: leaves}, nodeKnots, x) })
		search(0, func(x vector) scalar { return g.countKnotsBelow(mem{base: leaves}, nodeKnots/2, x) })
		g.emit(end + ":")
		g.do("inc", first, 8)
	})
}

func applyCurves(g gen) {
	x, stride, locationStride := g.param("x_base"), g.stride("stride"), g.getLocationStride()
	g.forEachRecord("curves", 16, func(curve scalar) {
		location := g.addScaled(g.param("locations_base"), g.loadInt32(curve, 0), 3)
		bypass, output := g.addScaled(x, g.loadInt32(curve, 4), 2), g.addScaled(x, g.loadInt32(curve, 8), 2)
		table := g.addScaled(g.param("table_base"), g.loadInt32(curve, 12), 2)
		bypassWeights := g.op("quarter0", mem{base: table})
		g.times(g.param("rows"), func() {
			piece := g.addScaled(table, g.loadInt32(location, 4), 5)
			y := g.fma(g.splatAt(location, 0), g.op("quarter0", mem{base: piece, offset: 48}), g.op("quarter0", mem{base: piece, offset: 32}))
			g.do("storeQuarter", mem{base: output}, g.fma(g.splatAt(bypass, 0), bypassWeights, y))
			g.do("inc", location, locationStride)
			g.do("inc", bypass, stride)
			g.do("inc", output, stride)
		})
	})
}

func sumPieces(g gen) {
	first, table, pieceLength, count := g.param("y_base"), g.param("table_base"), g.param("pieceLength"), g.param("groupCount")
	g.splitIntoStrips(count, []int{8, 6, 4, 2, 1}, func(width int) {
		y, locations, offsets := g.get(first), g.param("locations_base"), g.getGroupOffsets(width)
		g.times(g.param("rows"), func() {
			sums := g.newSums(len(offsets))
			g.either("resume", 0, func() {}, func() {
				for v, offset := range offsets {
					g.do("load", sums[v], mem{base: y, offset: offset})
				}
			})
			g.forEachRecord("terms", 8, func(term scalar) {
				chain, piece := g.loadInt32(term, 0), g.scalar()
				factor := g.op("splat", mem{locations, chain, 8, 0})
				g.do("set32", piece, mem{locations, chain, 8, 4})
				g.do("scalarMul", piece, pieceLength)
				g.do("inc", piece, g.loadInt32(term, 4))
				g.addScaled(table, piece, 2)
				for v, offset := range offsets {
					offset += offset / g.getGroupBytes() * g.getGroupBytes()
					value := g.op("load", mem{base: piece, offset: offset})
					g.do("fma", value, factor, g.getOperand(mem{base: piece, offset: offset + g.getGroupBytes()}))
					g.update("add", sums[v], value)
				}
			})
			for v, offset := range offsets {
				g.do("store", mem{base: y, offset: offset}, sums[v])
			}
			g.do("inc", y, g.stride("stride"))
			g.do("inc", locations, g.getLocationStride())
		})
		g.do("inc", first, width*g.getGroupBytes())
		g.do("inc", table, 2*width*g.getGroupBytes())
	})
}

func (g gen) newSums(count int) (sums []vector) {
	for range count {
		sums = append(sums, g.constant(0))
	}
	return sums
}

// dotWindows takes two windows at a time, so that an addition does not wait for the one before.
func dotWindows(g gen) {
	x, stride, offsets := g.param("x_base"), g.stride("stride"), g.getGroupOffsets(2)
	end := g.addScaled(g.param("windows_base"), g.param("windows_len"), 2)
	g.times(g.param("rows"), func() {
		weights, y := g.param("weights_base"), g.addScaled(x, g.param("output"), 2)
		g.times(g.param("outputCount"), func() {
			sums, window := g.newSums(len(offsets)), g.param("windows_base")
			g.loop(func(top string) {
				starts := []scalar{g.loadInt32(window, 0), g.loadInt32(window, 4)}
				for v, offset := range offsets {
					values := g.op("load", mem{x, starts[offset/g.getGroupBytes()], 4, offset % g.getGroupBytes()})
					g.do("fma", sums[v], values, g.getOperand(mem{base: weights, offset: offset}))
				}
				g.do("inc", weights, 2*g.getGroupBytes())
				g.do("inc", window, 8)
				g.do("if<", window, end, top)
			})
			for _, sum := range sums[1:] {
				g.update("add", sums[0], sum)
			}
			g.do("storeFirst", mem{base: y}, g.across("add", sums[0]))
			g.do("inc", y, 4)
		})
		g.do("inc", x, stride)
	})
}

// loadInitialSums loads the sums of each row from the column in the parameter initial, unless that is negative.
func (g gen) loadInitialSums(sums [][]vector, rows []scalar) {
	initial := g.stride("initial")
	g.unless("if<", initial, 0, func() {
		for r, row := range rows {
			for v, sum := range sums[r] {
				g.do("load", sum, mem{row, initial, 1, v * g.set.bytes})
			}
		}
	})
}

// storePanels stores the sums of each row from the column in the parameter output on: as they are if
// the slice shifts is empty, and otherwise the maxima of their pairs.
func (g gen) storePanels(sums [][]vector, rows []scalar) {
	output, shifts := g.stride("output"), g.param("shifts_base")
	end, half := g.fresh("end"), len(g.getGroupOffsets(1))
	g.unless("if==", g.param("shifts_len"), 0, func() {
		for result := range len(sums[0]) / 2 {
			a := result/half*2*half + result%half
			shiftA := g.op("load", mem{base: shifts, offset: a * g.set.bytes})
			shiftB := g.op("load", mem{base: shifts, offset: (a + half) * g.set.bytes})
			for r, row := range rows {
				g.do("store", mem{row, output, 1, result * g.set.bytes}, g.op("max", g.add(sums[r][a], shiftA), g.add(sums[r][a+half], shiftB)))
			}
		}
		g.do("goto", end)
	})
	for r, row := range rows {
		for v, sum := range sums[r] {
			g.do("store", mem{row, output, 1, v * g.set.bytes}, sum)
		}
	}
	g.emit(end + ":")
}

// forEachTerm runs body with the column of each term of a dense step, and the address of its
// weights, which are rowBytes apart. The loop is unrolled, since the rate of instructions is the limit.
func (g gen) forEachTerm(rowBytes int, body func(column scalar, weights mem)) {
	term, weights := g.param("terms_base"), g.param("weights_base")
	g.splitIntoStrips(g.param("terms_len"), []int{4, 1}, func(count int) {
		for k := range count {
			body(g.loadInt32(term, 8*k), mem{base: weights, offset: k * rowBytes})
		}
		g.do("inc", term, 8*count)
		g.do("inc", weights, count*rowBytes)
	})
}

// forEachListedTerm is forEachTerm for terms that need not be sequential.
func (g gen) forEachListedTerm(rowBytes int, body func(column scalar, weights mem)) {
	weights, stride := g.param("weights_base"), g.get(rowBytes)
	g.unless("if==", g.param("terms_len"), 0, func() {
		g.forEachRecord("terms", 8, func(term scalar) {
			row := g.loadInt32(term, 4)
			g.do("scalarMul", row, stride)
			g.do("inc", row, weights)
			body(g.loadInt32(term, 0), mem{base: row})
		})
	})
}

func multiplyTiles(g gen) {
	const rowCount = 6 // kernel.denseTileRows
	next, offsets := g.param("x_base"), g.getGroupOffsets(2)
	g.times(g.param("tileCount"), func() {
		var rows []scalar
		var sums [][]vector
		stride := g.stride("stride")
		for range rowCount {
			rows, sums = append(rows, g.get(next)), append(sums, g.newSums(len(offsets)))
			g.do("inc", next, stride)
		}
		g.loadInitialSums(sums, rows)
		g.forEachTerm(2*g.getGroupBytes(), func(column scalar, weights mem) {
			panel := make([]vector, len(offsets))
			for v, offset := range offsets {
				panel[v] = g.op("load", mem{base: weights.base, offset: weights.offset + offset})
			}
			for r, row := range rows {
				x := g.op("splat", mem{row, column, 4, 0})
				for v, w := range panel {
					g.do("fma", sums[r][v], x, w)
				}
			}
		})
		g.storePanels(sums, rows)
	})
}

// multiplyStrip has a body for each number of panels and each type of weight. If the terms
// are sequential, the address of their weights need not wait for a load.
func multiplyStrip(g gen) {
	const maxPanels = 6 // kernel.maxStripPanels
	forEachWidth := func(isBfloat16, isSequential bool) {
		for panelCount := maxPanels; panelCount > 0; panelCount-- {
			g.unless("if<", g.param("panelCount"), panelCount, func() {
				g.multiplyPanels(panelCount, isBfloat16, isSequential)
				g.do("return")
			})
		}
	}
	g.either("isBfloat16", 0, func() { forEachWidth(false, false) }, func() {
		g.either("isSequential", 0, func() { forEachWidth(true, false) }, func() { forEachWidth(true, true) })
	})
}

func (g gen) multiplyPanels(panelCount int, isBfloat16, isSequential bool) {
	half := len(g.getGroupOffsets(1))
	x, sums := g.param("x_base"), g.newSums(2*half*panelCount)
	g.loadInitialSums([][]vector{sums}, []scalar{x})
	vectorCount := len(sums)
	if isBfloat16 {
		vectorCount /= 2
	}
	zero := g.constant(0)
	forEachTerm := g.forEachListedTerm
	if isSequential {
		forEachTerm = g.forEachTerm
	}
	forEachTerm(vectorCount*g.set.bytes, func(column scalar, weights mem) {
		value := g.op("splat", mem{x, column, 4, 0})
		for v := range vectorCount {
			words := g.getOperand(mem{base: weights.base, offset: weights.offset + v*g.set.bytes})
			if low := v/half*2*half + v%half; isBfloat16 {
				g.do("fma", sums[low], value, g.as(i16).op("zipLow", zero, words))
				g.do("fma", sums[low+half], value, g.as(i16).op("zipHigh", zero, words))
			} else {
				g.do("fma", sums[v], value, words)
			}
		}
	})
	g.storePanels([][]vector{sums}, []scalar{x})
}

func listNonzeroTerms(g gen) {
	const wordColumns, headerBytes = 64, 16 // of a kernel.termWord
	x, terms, count := g.param("x_base"), g.param("terms_base"), g.get(0)
	zero, magnitudeBits := g.constant(0), g.as(i32).constant(1<<31-1)
	g.forEachRecord("words", headerBytes+8*wordColumns, func(word scalar) {
		values := g.addScaled(x, g.get(mem{base: word}), 2)
		mask := g.collectBits(wordColumns, func(lane int) vector {
			return g.as(i32).op("less", zero, g.op("and", g.op("load", mem{base: values, offset: 4 * lane}), magnitudeBits))
		})
		g.do("scalarAnd", mask, g.get(mem{base: word, offset: 8}))
		g.loop(func(top string) {
			g.unless("if==", mask, 0, func() {
				bit := g.get(mask)
				g.do("lowest", bit)
				g.do("set", mem{terms, count, 8, 0}, g.get(mem{word, bit, 8, headerBytes}))
				g.do("inc", count, 1)
				g.do("clearLowestBit", mask)
				g.do("goto", top)
			})
		})
	})
	g.do("set", g.arg("count"), count)
}
