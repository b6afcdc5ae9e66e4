package main

import (
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"strings"
)

type (
	scalar string // a general register
	vector string // a vector register, or the outcome of a comparison

	// mem is the address base + index·scale + offset.
	mem struct {
		base, index   scalar
		scale, offset int
	}
)

// A gen writes instructions for one instruction set and one element type.
type gen struct {
	*function
	set  *isa
	elem *elem

	// Inside each: where the loop stands, and whether a whole vector is left.
	index  scalar
	offset int
	tail   bool
}

// as returns a gen that takes the same bits for another type.
func (g gen) as(e *elem) gen { g.elem = e; return g }

func (g gen) lanes() int     { return g.set.bytes / g.elem.size }
func (g gen) scalar() scalar { return scalar(g.fresh("{g") + "}") }
func (g gen) vector() vector { return vector(g.fresh("{v") + "}") }

var operand = regexp.MustCompile(`[%#][0-3gv]`)

// do emits an operation from the instruction set's table.
func (g gen) do(op string, args ...any) {
	var template string
	for _, key := range []string{op, op + ".tail"} {
		if key != op && !g.tail {
			break
		}
		for _, suffix := range []string{"", "." + strings.TrimRight(g.elem.name, "12346"), "." + g.elem.name} {
			if t, ok := g.set.ops[key+suffix]; ok {
				template = t
			}
		}
	}
	if template == "" {
		panic(g.set.name + " has no operation " + op)
	}
	values := map[byte]any{'g': g.scalar(), 'v': g.vector()}
	for i, arg := range args {
		switch arg := arg.(type) {
		case int:
			values['0'+byte(i)] = fmt.Sprint("$", arg)
		case mem:
			values['0'+byte(i)] = g.set.address(g, arg)
		default:
			values['0'+byte(i)] = arg
		}
	}
	text := operand.ReplaceAllStringFunc(template, func(s string) string {
		if v, ok := values[s[1]].(vector); ok && s[0] == '%' && v[1] == 'v' {
			return fmt.Sprintf(g.set.vector, v)
		}
		return fmt.Sprint(values[s[1]])
	})
	for line := range strings.SplitSeq(strings.NewReplacer(g.elem.suffixes...).Replace(text), "; ") {
		g.emit(line)
	}
}

// Scalars.

// get returns a new register that holds x: a number, a register or an operand.
func (g gen) get(x any) scalar {
	r := g.scalar()
	g.do("set", r, x)
	return r
}

func (g gen) param(name string) scalar { return g.get(g.arg(name)) }

// stride returns a parameter that counts elements, in bytes.
func (g gen) stride(name string) scalar {
	r := g.param(name)
	g.do("shl", r, bits.TrailingZeros(uint(g.elem.size)))
	return r
}

// plus returns a new register that holds the sum of the terms.
func (g gen) plus(first scalar, rest ...any) scalar {
	r := g.get(first)
	for _, x := range rest {
		g.do("inc", r, x)
	}
	return r
}

// Control.

// loop emits body after a label, which body jumps back to.
func (g gen) loop(body func(top string)) {
	top, start := g.fresh("loop"), len(g.lines)
	g.emit(top + ":")
	body(top)
	g.loops = append(g.loops, [2]int{start, len(g.lines) - 1})
}

// times runs body n times, n > 0, and uses n up.
func (g gen) times(n scalar, body func()) {
	g.loop(func(top string) {
		body()
		g.do("repeat", n, top)
	})
}

// unless runs body unless the test, such as "if<", holds of a and b.
func (g gen) unless(test string, a scalar, b any, body func()) {
	skip := g.fresh("skip")
	g.do(test, a, b, skip)
	body()
	g.emit(skip + ":")
}

// either runs no if the one-byte parameter equals value, and yes otherwise.
func (g gen) either(param string, value int, no, yes func()) {
	flag, end := g.scalar(), g.fresh("end")
	g.do("set8", flag, g.arg(param))
	g.unless("if==", flag, value, func() {
		yes()
		g.do("goto", end)
	})
	no()
	g.emit(end + ":")
}

// strips covers n elements: as many strips of each width, in vectors, as fit,
// and then the tail. The body gets a gen for each vector of the strip. In the
// tail, load gives 0 in the lanes that are past the end, and store skips them.
func (g gen) strips(n scalar, widths []int, body func(strip []gen)) {
	g.index = g.get(0)
	run := func(width, step int) {
		strip := make([]gen, width)
		for v := range strip {
			strip[v] = g
			strip[v].offset = v * g.set.bytes
		}
		last := g.plus(n, -step)
		g.unless("if>", g.index, last, func() {
			g.loop(func(top string) {
				body(strip)
				g.do("inc", g.index, step)
				g.do("if<=", g.index, last, top)
			})
		})
	}
	for _, width := range widths {
		run(width, width*g.lanes())
	}
	g.tail = true
	if !g.set.masks {
		run(1, 1)
		return
	}
	g.unless("if==", g.index, n, func() {
		left := g.get(n)
		g.do("dec", left, g.index)
		g.do("tail", left)
		body([]gen{g})
	})
}

// each runs body for each vector of n elements.
func (g gen) each(n scalar, body func(gen)) {
	g.strips(n, []int{1}, func(strip []gen) { body(strip[0]) })
}

// eachUnrolled is each with four vectors in an iteration, for a body so short that the loop's own instructions count.
func (g gen) eachUnrolled(n scalar, body func(gen)) {
	g.strips(n, []int{4, 1}, func(strip []gen) {
		for _, g := range strip {
			body(g)
		}
	})
}

// reduce joins the terms of n elements into the first lane of a vector. It keeps
// four partial results, so that no join waits for the one before.
func (g gen) reduce(n scalar, join string, start vector, term func(gen) vector) vector {
	parts := []vector{g.op("move", start), g.op("move", start), g.op("move", start), g.op("move", start)}
	g.strips(n, []int{4, 1}, func(strip []gen) {
		for v, g := range strip {
			g.update(join, parts[v], term(g))
		}
	})
	return g.across(join, g.op(join, g.op(join, parts[0], parts[1]), g.op(join, parts[2], parts[3])))
}

// Vectors.

// op returns the result of an operation, in a new register.
func (g gen) op(name string, args ...any) vector {
	v := g.vector()
	if g.set.masks && (name == "less" || name == "equal") {
		v = vector(g.fresh("{k") + "}")
	}
	g.do(name, append([]any{v}, args...)...)
	return v
}

// update sets acc to op(acc, x).
func (g gen) update(op string, acc, x vector) { g.do(op, acc, acc, x) }

func (g gen) at(p scalar) mem          { return mem{p, g.index, g.elem.size, g.offset} }
func (g gen) load(p scalar) vector     { return g.op("load", g.at(p)) }
func (g gen) store(p scalar, x vector) { g.do("store", g.at(p), x) }

// loadOr is load with fill, not 0, in the lanes past the end.
func (g gen) loadOr(p scalar, fill vector) vector {
	if !g.tail {
		return g.load(p)
	}
	x := g.op("move", fill)
	g.do("merge", x, g.at(p))
	return x
}

// broadcast returns a four-byte parameter in every lane.
func (g gen) broadcast(name string) vector { return g.op("splatArg", g.arg(name)) }

// constant returns x in every lane.
func (g gen) constant(x float64) vector {
	pattern := math.Float64bits(x)
	switch g.elem {
	case f32:
		pattern = uint64(math.Float32bits(float32(x))) * 0x1_00000001
	case i32:
		pattern = uint64(uint32(int64(x))) * 0x1_00000001
	case i16:
		pattern = uint64(uint16(int64(x))) * 0x1_0001_0001_0001
	}
	if pattern == 0 {
		return g.op("zero")
	}
	return g.op("constant", fmt.Sprintf("$%#x", pattern), g.pooled(pattern))
}

func (g gen) add(a, b vector) vector { return g.op("add", a, b) }
func (g gen) sub(a, b vector) vector { return g.op("sub", a, b) }
func (g gen) mul(a, b vector) vector { return g.op("mul", a, b) }
func (g gen) abs(x vector) vector    { return g.op("and", x, g.as(i32).constant(math.MaxInt32)) }

// fma returns a·b + c, rounded once.
func (g gen) fma(a, b, c vector) vector {
	sum := g.op("move", c)
	g.do("fma", sum, a, b)
	return sum
}

// clamp keeps a NaN, because x86's min and max then give their second operand.
func (g gen) clamp(x, lo, hi vector) vector { return g.op("min", hi, g.op("max", lo, x)) }

// below returns yes in the lanes where a < b, and no in the others.
func (g gen) below(a, b, yes, no vector) vector { return g.op("choose", g.op("less", a, b), yes, no) }

// isBetter tells where a is strictly better than b, under "min" or "max".
func (g gen) isBetter(op string, a, b vector) vector {
	if op == "max" {
		a, b = b, a
	}
	return g.op("less", a, b)
}

// across joins the lanes of x into the first.
func (g gen) across(join string, x vector) vector {
	for n := g.set.bytes / 2; n >= g.elem.size; n /= 2 {
		if n >= 16 {
			x = g.op(join, x, g.op(downBy(n), x))
		} else {
			x = g.op(join, x, g.op("down", x, n))
		}
	}
	return x
}

// downBy names the operation that moves a vector's lanes down by 16 or 32 bytes.
func downBy(bytes int) string { return fmt.Sprint("down", bytes) }

// result returns the first lane of x under the given name.
func (g gen) result(name string, x vector) { g.do("result", g.arg(name), x) }
