package main

// The routines of kernel.ClampList and kernel.ReductionList, whose methods check every row's range.

// The words of a header, and the values of kernel.TermKind; see integer_rows.go in package kernel.
const (
	outputWord, firstSizeWord, secondSizeWord, initialWord = 0, 1, 2, 3

	maskWord, clampHeaderLength = 4, 5

	partialWord, offsetsWord, scaleWord, loWord, hiWord    = 4, 5, 6, 7, 8
	isClampedWord, keepsMaximumWord, reductionHeaderLength = 9, 10, 11

	shiftTerms, pairTerms, quadTerms, minTerms, maxTerms = 0, 1, 2, 3, 4
)

// A rowEntry is the state of one entry of a list, on one strip of its rows.
type rowEntry struct {
	gen
	strip        []gen
	table        scalar // the address of the strip in row 0
	header, term scalar
}

// eachEntry runs body for each strip of the rows, and within it for each entry of the list.
func eachEntry(g gen, headerLength int, body func(e rowEntry)) {
	g = g.as(i32)
	g.strips(g.param("n"), []int{8, 4, 2, 1}, func(strip []gen) {
		e := rowEntry{gen: strip[0], strip: strip, term: g.param("code_base")}
		end := g.plus(g.stride("code_len"), e.term)
		e.table = e.getStripAddress("table")
		g.loop(func(top string) {
			e.header = g.get(e.term)
			g.do("inc", e.term, 4*headerLength)
			body(e)
			g.do("if<", e.term, end, top)
		})
	})
}

func (e rowEntry) getStripAddress(table string) scalar {
	address := e.get(e.index)
	e.do("shl", address, 2)
	e.do("inc", address, e.param(table+"_base"))
	return address
}

func (e rowEntry) loadWord(base scalar, word int) scalar { return e.loadInt32(base, 4*word) }

func (e rowEntry) splatWord(base scalar, word int) vector {
	return e.op("splatWord", mem{base: base, offset: 4 * word})
}

// listVectors returns the address of each vector of the strip, in the row whose byte offset is in a word.
func (e rowEntry) listVectors(table, base scalar, word int) (addresses []mem) {
	row := e.loadWord(base, word)
	e.do("inc", row, table)
	for _, g := range e.strip {
		addresses = append(addresses, mem{base: row, offset: g.offset})
	}
	return addresses
}

// newCopies returns a register for each vector of the strip, with the value of x.
func (e rowEntry) newCopies(x vector) (copies []vector) {
	for range e.strip {
		copies = append(copies, e.op("move", x))
	}
	return copies
}

// eachTerm runs body for each term of a group, whose first word is its row.
func (e rowEntry) eachTerm(table scalar, sizeWord, termLength int, body func(row []mem)) {
	end := e.loadWord(e.header, sizeWord)
	e.unless("if==", end, 0, func() {
		e.do("inc", end, e.term)
		e.loop(func(top string) {
			body(e.listVectors(table, e.term, 0))
			e.do("inc", e.term, 4*termLength)
			e.do("if<", e.term, end, top)
		})
	})
}

func sumClamps(g gen) {
	eachEntry(g, clampHeaderLength, func(e rowEntry) {
		sums := e.newCopies(e.splatWord(e.header, initialWord))
		addTerms := func(sizeWord, termLength int, isShifted bool) {
			e.eachTerm(e.table, sizeWord, termLength, func(row []mem) {
				lo, hi, weight := e.splatWord(e.term, 1), e.splatWord(e.term, 2), e.splatWord(e.term, 3)
				var origin, shift vector
				if isShifted {
					origin, shift = e.splatWord(e.term, 4), e.op("rightCount", e.splatWord(e.term, 5))
				}
				for v, m := range row {
					x := e.op("min", hi, e.op("max", lo, e.getOperand(m)))
					if isShifted {
						x = e.op("rightBy", e.sub(x, origin), shift)
					}
					e.update("add", sums[v], e.mul(x, weight))
				}
			})
		}
		addTerms(firstSizeWord, 4, false)
		addTerms(secondSizeWord, 6, true)
		mask := e.splatWord(e.header, maskWord)
		for v, m := range e.listVectors(e.table, e.header, outputWord) {
			e.do("store", m, e.op("xor", sums[v], mask))
		}
	})
}

func reduceRows(g gen) {
	for kind, reducer := range []struct {
		op     string
		reduce func(e rowEntry) []vector
	}{
		shiftTerms: {"sum", sumShiftTerms},
		pairTerms:  {"sum", sumPairTerms},
		quadTerms:  {"sum", sumQuadTerms},
		minTerms:   {"min", func(e rowEntry) []vector { return selectTerms(e, "min") }},
		maxTerms:   {"max", func(e rowEntry) []vector { return selectTerms(e, "max") }},
	} {
		g.unless("if>", g.param("kind"), kind, func() {
			eachEntry(g, reductionHeaderLength, func(e rowEntry) { finishReduction(e, joins[reducer.op].instruction, reducer.reduce(e)) })
			g.do("return")
		})
	}
}

// finishReduction applies the steps that follow the terms, and stores the results.
func finishReduction(e rowEntry, join string, results []vector) {
	joined := e.fresh("joined")
	e.unless("if<", e.loadWord(e.header, partialWord), 0, func() {
		for v, m := range e.listVectors(e.table, e.header, partialWord) {
			e.do(join, results[v], results[v], e.getOperand(m))
		}
		e.do("goto", joined)
	})
	initial := e.splatWord(e.header, initialWord)
	for _, result := range results {
		e.update(join, result, initial)
	}
	e.emit(joined + ":")
	e.unless("if==", e.loadWord(e.header, isClampedWord), 0, func() {
		lo, hi := e.splatWord(e.header, loWord), e.splatWord(e.header, hiWord)
		for _, result := range results {
			e.update("max", result, lo)
			e.update("min", result, hi)
		}
	})
	output := e.listVectors(e.table, e.header, outputWord)
	e.unless("if==", e.loadWord(e.header, keepsMaximumWord), 0, func() {
		for v, m := range output {
			e.do("max", results[v], results[v], e.getOperand(m))
		}
	})
	for v, m := range output {
		e.do("store", m, results[v])
	}
}

func sumShiftTerms(e rowEntry) []vector {
	sums := e.newCopies(e.constant(0))
	accumulate := func(op string, table scalar, sizeWord int) {
		e.eachTerm(table, sizeWord, 2, func(row []mem) {
			shift := e.op("rightCount", e.splatWord(e.term, 1))
			for v, m := range row {
				e.update(op, sums[v], e.op("rightBy", e.op("load", m), shift))
			}
		})
	}
	accumulate("add", e.table, firstSizeWord)
	accumulate("sub", e.getStripAddress("minus"), secondSizeWord)
	return sums
}

func sumPairTerms(e rowEntry) []vector {
	sums := e.newCopies(e.constant(0))
	if e.set != neon {
		e.eachTerm(e.table, firstSizeWord, 2, func(row []mem) {
			weights := e.splatWord(e.term, 1)
			for v, m := range row {
				e.update("add", sums[v], e.op("dotPairs", weights, e.getOperand(m)))
			}
		})
		return sums
	}
	// NEON sums each product in a lane of its own, and adds neighbors once, at the end.
	highSums := e.newCopies(e.constant(0))
	e.eachTerm(e.table, firstSizeWord, 2, func(row []mem) {
		weights := e.splatWord(e.term, 1)
		for v, m := range row {
			e.do("addWideProducts", sums[v], highSums[v], weights, e.op("load", m))
		}
	})
	for v := range sums {
		e.update("addNeighbors", sums[v], highSums[v])
	}
	return sums
}

func sumQuadTerms(e rowEntry) []vector {
	sums, halves := e.newCopies(e.splatWord(e.header, offsetsWord)), e.as(i16)
	e.eachTerm(e.table, firstSizeWord, 2, func(row []mem) {
		weights := e.splatWord(e.term, 1)
		add := func(sum, x vector) { halves.update("add", sum, e.op("dotBytes", x, weights)) }
		if e.set == neon {
			// For x = a + 256·b, a·wa + b·wb = x·wa + b·(wb − 256·wa).
			lowInHigh := halves.op("left", weights, 8)
			low, high := halves.op("right", lowInHigh, 8), halves.sub(halves.op("right", weights, 8), lowInHigh)
			add = func(sum, x vector) { e.do("addByteProducts", sum, x, low, high) }
		}
		for v, m := range row {
			add(sums[v], e.op("load", m))
		}
	})
	scale := e.splatWord(e.header, scaleWord)
	for _, sum := range sums {
		e.update("dotPairs", sum, scale)
	}
	return sums
}

func selectTerms(e rowEntry, op string) []vector {
	results := e.newCopies(e.constant(joins[op].identity))
	e.eachTerm(e.table, firstSizeWord, 2, func(row []mem) {
		weight := e.splatWord(e.term, 1)
		for v, m := range row {
			e.update(op, results[v], e.op("add", weight, e.getOperand(m)))
		}
	})
	return results
}
