package c

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmp/mmp/internal/codegen/pack"
	"github.com/mmp/mmp/internal/ir"
)

// newFunction returns the function of a stage. It reads the stage's fields in the order in which
// package pack writes them.
//
// No loop in it increments a variable by a variable amount a known number of times, because a
// compiler would compute the final value with a multiplication.
func (g *generator) newFunction(stage *pack.Stage) *function {
	f := &function{generator: g, Layout: stage.Layout, stage: stage, depth: 1}
	switch s := stage.Stage.(type) {
	case *ir.Pool:
		f.kind, f.summary = "pool", fmt.Sprintf("Sums of %d inputs each", len(s.Taps.Offsets()))
		f.emitPool(s)
	case *ir.Encode:
		f.kind, f.summary = "encode", "Features"
		f.emitEncode(s, stage.IsAligned)
	case *ir.Logarithm:
		f.kind, f.summary = "logarithm", "Signed piecewise-linear logarithms"
		f.emitLogarithm(s)
	case *ir.Linear:
		f.kind, f.summary = "linear", fmt.Sprintf("A linear layer of %d-bit weights", stage.Matrix.Code.Bits)
		f.emitLinear(stage.Matrix)
	case *ir.Reduce:
		f.kind, f.summary = "max_plus", "A max-plus layer"
		if s.IsMin {
			f.kind, f.summary = "min_plus", "A min-plus layer"
		}
		f.emitReduce(s)
	}
	return f
}

func (f *function) emitPool(s *ir.Pool) {
	var emitLoops func(loops ir.LoopNest, name, start string, emitBody func(index string))
	emitLoops = func(loops ir.LoopNest, name, start string, emitBody func(index string)) {
		if len(loops) == 0 {
			emitBody(start)
			return
		}
		inner := len(loops) - 1
		index, loop := fmt.Sprint(name, inner), loops[inner]
		f.emit("for (int32_t %[1]s = %[2]s, %[1]s_left = %[3]d; %[1]s_left > 0; %[1]s_left--, %[1]s += %[4]d) {", index, start, loop.Count, loop.Stride)
		emitLoops(loops[:inner], name, index, emitBody)
		f.emit("}")
	}
	emitLoops(s.Windows, "window", "0", func(window string) {
		f.emit("int32_t sum = 0;")
		emitLoops(s.Taps, "tap", window, func(tap string) {
			f.emit("sum += %s;", f.formatCall("center_and_clamp", "x["+tap+"]", s.ZeroPoint, s.ClampBits))
		})
		f.emit("*y++ = sum;")
	})
}

func (f *function) emitEncode(s *ir.Encode, isAligned bool) {
	var kinds []ir.GroupKind
	for kind := range ir.IsMissing + 1 {
		if slices.ContainsFunc(s.Groups, func(g ir.Group) bool { return g.Kind == kind }) {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		f.emit("(void)x, (void)y;")
		return
	}
	hasRuns := !f.isAlways(pack.FieldRunLength, 1)
	f.emit("for (const int32_t *const end = y + %d; y < end;) {", s.Outputs())
	if hasRuns {
		f.emit("int32_t repeat = %s;", f.formatRead(pack.FieldRunLength))
	}
	f.emitIncrement("x", pack.FieldInputStep)
	if hasRuns && f.Bits > 0 {
		f.emit("const volatile uint32_t group = position; // volatile, or a compiler may multiply the counts of two loops")
	}
	f.emitBlockIf(hasRuns, "for (; repeat > 0; repeat--)", func() {
		if hasRuns && f.Bits > 0 {
			f.emit("position = group;")
		}
		f.emit("int32_t v = *x++;")
		kind := f.emitRead("kind", pack.FieldKind)
		for i, k := range kinds {
			switch {
			case len(kinds) == 1:
			case i == 0:
				f.emit("if (%s == %d) {", kind, k)
			case i < len(kinds)-1:
				f.emit("} else if (%s == %d) {", kind, k)
			default:
				f.emit("} else {")
			}
			f.emitGroup(k, isAligned)
		}
		if len(kinds) > 1 {
			f.emit("}")
		}
	})
	f.emit("}")
}

// emitCentering reads the zero point, the clamp and the input shift of a number, and applies them to v.
func (f *function) emitCentering(kind ir.GroupKind, isAligned bool) {
	clampField := pack.FieldClampBits
	if kind == ir.Ramps {
		clampField = pack.FieldRampClampBits
	}
	zeroPoint, clampBits, inputShift := f.emitRead("zero_point", pack.FieldZeroPoint), f.emitRead("clamp_bits", clampField), "0"
	if isAligned || kind == ir.Ramps {
		inputShift = f.emitRead("input_shift", pack.FieldInputShift)
	}
	if isAligned {
		zeroPoint, clampBits = fmt.Sprintf("(int32_t)%s >> %s", zeroPoint, inputShift), clampBits+" - "+inputShift
	}
	f.emit("v = %s;", f.formatCall("center_and_clamp", "v", zeroPoint, clampBits))
	if inputShift != "0" {
		f.emit("v = %s;", f.formatCall("shift", "v", inputShift))
	}
}

func (f *function) emitGroup(kind ir.GroupKind, isAligned bool) {
	missing := strings.ToUpper(f.Name) + "_MISSING"
	switch kind {
	case ir.Scaled:
		f.emit("// A number, scaled.")
		f.emitCentering(kind, isAligned)
		f.emit("*y++ = %s;", f.formatCall("shift", "v", f.formatRead(pack.FieldShift)))
	case ir.Ramps:
		f.emit("// A number, split into segments.")
		f.emitCentering(kind, isAligned)
		f.emit("v -= %s;", f.formatRead(pack.FieldStart))
		f.emit("for (int32_t n = %s; n > 0; n--) {", f.formatRead(pack.FieldRampCount))
		f.emit("const int32_t slope = %s;", f.formatRead(pack.FieldRampShift))
		f.emit("const int32_t height = %s;", f.formatRead(pack.FieldHeight))
		f.emit("const int32_t width = %s;", f.formatCall("shift", "height", "-slope"))
		f.emit("*y++ = v <= 0 ? 0 : v > width ? height : %s;", f.formatCall("shift", "v", "slope"))
		f.emit("v -= width;")
		f.emit("}")
	case ir.OneHot:
		f.emit("// A category, one-hot.")
		f.emit("v = v == %s ? %s : v;", missing, f.emitRead("default_code", pack.FieldDefaultCode))
		one := f.emitRead("one", pack.FieldOne)
		f.emit("for (int32_t n = %s, code = -1; n > 0; n--) {", f.formatRead(pack.FieldCodeCount))
		f.emitIncrement("code", pack.FieldGap)
		f.emit("*y++ = v == code ? %s : 0;", one)
		f.emit("}")
	case ir.IsMissing:
		f.emit("// Whether a number is missing.")
		f.emit("*y++ = v == %s ? %s : 0;", missing, f.emitRead("one", pack.FieldOne))
	}
}

func (f *function) emitLogarithm(s *ir.Logarithm) {
	inputCount := f.declareParameter("int32_t", "inputs", len(s.UnitBits))
	octaves, fractionBits := f.declareParameter("int32_t", "octaves", s.Octaves), f.declareParameter("int32_t", "fraction_bits", s.FractionBits)
	f.emit("for (const int32_t *const end = x + %s; x < end; x++, y++) {", inputCount)
	index := "0"
	if s.KeepsInputs {
		f.emit("y[0] = *x >> %s;", f.declareParameter("int32_t", "copy_shift", s.CopyShift))
		index = inputCount
	}
	f.Uses["shift"] = true
	f.emit("y[%s] = %s;", index, f.formatCall("compute_logarithm", "*x", f.formatSharedRead("unit", pack.FieldUnitBits), octaves, fractionBits))
	f.emit("}")
}

func (f *function) emitLinear(matrix *pack.Matrix) {
	width, limit := f.emitRead("width", pack.FieldWidth), f.emitRead("limit", pack.FieldLimit)
	bits, levels := f.emitRead("bits", pack.FieldCodeBits), f.emitRead("levels", pack.FieldLevels)
	formatAddBlock := func(y, x string, shape ...any) string {
		f.Uses["shift"] = true
		if len(f.Codes) > 1 {
			shape = append(shape, castToUnsigned(bits), castToUnsigned(levels))
		}
		return f.formatCall("add_block", append([]any{y, x, "&position"}, shape...)...)
	}
	f.emit("%s;", f.formatCall("clear", "y", width))
	if b := matrix.Blocks[0]; f.isAlways(pack.FieldBlockCount, 1) {
		f.emit("%s;", formatAddBlock(formatSum("y", b.FirstOutput), formatSum("x", b.FirstInput), b.Inputs, b.Outputs, b.Shift))
	} else {
		hasRuns := !f.isAlways(pack.FieldRunLength, 1)
		f.emit("int32_t *rows = y, inputs = 0, outputs = 0, scale = 0;")
		if hasRuns {
			f.emit("int32_t repeat = 0;")
		}
		f.emit("for (int32_t blocks = %s; blocks > 0; blocks--) {", f.formatRead(pack.FieldBlockCount))
		f.emitBlockIf(hasRuns, "if (repeat-- == 0)", func() {
			if hasRuns {
				f.emit("repeat = %s - 1;", f.formatRead(pack.FieldRunLength))
			}
			f.emitIncrement("x", pack.FieldInputStep)
			f.emitIncrement("rows", pack.FieldOutputStep)
			f.emit("inputs = %s;", f.formatRead(pack.FieldInputs))
			f.emit("outputs = %s;", f.formatRead(pack.FieldOutputs))
			f.emit("scale = %s;", f.formatRead(pack.FieldShift))
		})
		f.emit("%s;", formatAddBlock("rows", "x", "inputs", "outputs", "scale"))
		f.emit("x += inputs;")
		f.emit("rows += outputs;")
		f.emit("}")
	}
	if !f.isAlways(pack.FieldLimit, 1<<ir.MaxMagnitudeBits) {
		f.emit("%s;", f.formatCall("saturate", "y", width, limit))
	}
}

func (f *function) emitReduce(s *ir.Reduce) {
	operation, identity := "maximum", "-2147483647"
	if s.IsMin {
		operation, identity = "minimum", "2147483647"
	}
	formatTerm := func(index, name string, weight pack.Field) string {
		x := "x[" + index + "]"
		if s.RightShift > 0 {
			x = fmt.Sprintf("(%s >> %d)", x, s.RightShift)
		}
		if format := f.Formats[weight]; format.Bits == 0 {
			return formatSum(x, int(format.Base))
		}
		return x + " + " + f.formatSharedRead(name, weight)
	}
	nonemptyRowCount := f.Formats[pack.FieldFirstWeight].Count
	if nonemptyRowCount == 0 {
		f.emit("(void)x;")
	} else {
		f.emit("int32_t first = %s;", f.declareParameter("int32_t", "base_input", pack.ChooseBaseInput(s)))
	}

	f.emit("for (const int32_t *const end = y + %s; y < end; y++) {", f.declareParameter("int32_t", "outputs", len(s.Rows)))
	hasConstants := !f.isAlways(pack.FieldHasConstant, 0)
	if f.isAlways(pack.FieldHasConstant, 1) {
		f.emit("int32_t best = %s;", f.formatRead(pack.FieldConstant))
	} else if hasConstants {
		f.emit("int32_t best = %s ? %s : %s;", f.formatRead(pack.FieldHasConstant), f.formatRead(pack.FieldConstant), identity)
	}
	if nonemptyRowCount > 0 {
		entryCount := f.emitRead("entry_count", pack.FieldInputs)
		f.emitBlockIf(nonemptyRowCount < len(s.Rows), "if (entry_count > 0)", func() {
			f.emitIncrement("first", pack.FieldInputStep)
			if hasConstants {
				f.emit("best = %s;", f.formatCall(operation, "best", formatTerm("first", "first_weight", pack.FieldFirstWeight)))
			} else {
				f.emit("int32_t best = %s;", formatTerm("first", "first_weight", pack.FieldFirstWeight))
			}
			if f.Formats[pack.FieldGap].Count > 0 {
				f.emit("for (int32_t n = %s, j = first; n > 1; n--) {", entryCount)
				f.emitIncrement("j", pack.FieldGap)
				f.emit("best = %s;", f.formatCall(operation, "best", formatTerm("j", "weight", pack.FieldWeight)))
				f.emit("}")
			}
		})
	}
	if nonemptyRowCount == 0 {
		f.emit("*(volatile int32_t *)y = best; // volatile, or a compiler may call memset")
	} else {
		f.emit("*y = best;")
	}
	f.emit("}")
}
