package mcu

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/codegen/machine"
	"github.com/mmp/mmp/internal/emulator"
	"github.com/mmp/mmp/internal/ir"
	"github.com/mmp/mmp/internal/testmodel"
)

var (
	seedCount    = flag.Uint64("seeds", 1, "how many random models of each family to try")
	isExhaustive = flag.Bool("exhaustive", false, "try every form of every layer of each model")
)

var strictFlags = []string{"-std=c99", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-pedantic", "-Werror"}

// formatHeader returns the part of model.h that model.c needs.
func formatHeader(t *testing.T, p *Plan) string {
	header := "#include <stdint.h>\nvoid model_predict(const int32_t in[], int32_t out[]);\nint model_class(const int32_t out[]);\n"
	s := p.Schedule
	if s == nil {
		return header
	}
	declarations, err := s.FormatDeclarations("model")
	if err != nil {
		t.Fatal(err)
	}
	return header + fmt.Sprintf("#define MODEL_INPUTS %d\n#define MODEL_CHANNELS %d\n#define MODEL_WINDOW %d\n#define MODEL_HOP %d\n%s\n",
		s.Length*s.Channels, s.Channels, s.Length, s.Hop, declarations)
}

// A fixture is a random program with ordinary and extreme inputs.
type fixture struct {
	program *ir.Program
	rows    [][]int32
	signal  *data.Signal
}

func newFixture(t *testing.T, m *testmodel.Model) fixture {
	program, err := fixed.LowerWith(m.Network, m.Schema, fixed.Options{ActivationBits: m.ActivationBits})
	if err != nil {
		t.Fatal(err)
	}
	fx := fixture{ir.Unwrap(program), m.Extremes(10), m.Schema.Signal}
	for _, raw := range m.Rows(10) {
		in := make([]int32, len(raw))
		program.Quantize(in, raw)
		fx.rows = append(fx.rows, in)
	}
	return fx
}

// listPlans returns plans that together contain every implementation of every layer.
func (fx fixture) listPlans(t *testing.T, name chip.Name) (plans []*Plan) {
	bases, layers := listEmptyPlans(fx.program, fx.signal, true, name)
	lists := collect(layers, func(l *layer) []*implementation { return l.listImplementations(bases[0].target, maxUnrolledOperations) })
	counts := collect(lists, func(list []*implementation) int { return len(list) })
	if slices.Min(counts) == 0 {
		t.Fatalf("the layers have %v implementations", counts)
	}
	for k := range slices.Max(counts) {
		p := bases[k%len(bases)]
		for _, list := range lists {
			p = p.withLayer(list[k%len(list)])
		}
		p.completeCost()
		plans = append(plans, p)
	}
	return plans
}

func (fx fixture) compile(t *testing.T, p *Plan, flags ...string) *emulator.Program {
	t.Helper()
	source, err := p.FormatSource("model")
	if err != nil {
		t.Fatal(err)
	}
	program, err := emulator.Compile([]emulator.File{{Name: "model.h", Text: []byte(formatHeader(t, p))}, {Name: "model.c", Text: source}}, emulator.Options{
		Chip: p.chip, Part: "atmega1284p", OutputCount: fx.program.Outputs(), IsClassifier: true, IsStream: fx.signal != nil, Flags: slices.Concat(strictFlags, flags),
	})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// assertResult compares the outputs and the class for a row with the interpreter's.
func (fx fixture) assertResult(t *testing.T, p *Plan, index int, row []int32, result emulator.Result) {
	t.Helper()
	expected := make([]int32, fx.program.Outputs())
	fx.program.Run(expected, row)
	class := slices.Index(expected, slices.Max(expected))
	if len(expected) == 1 && expected[0] > 0 {
		class = 1
	}
	if !slices.Equal(result.Outputs, expected) || result.Class != class {
		t.Fatalf("row %d gives %v and class %d, expected %v and %d, with the layers %v", index, result.Outputs, result.Class, expected, class, p.ListLayers())
	}
}

// run checks a plan's results for each row, and returns its measured cost.
func (fx fixture) run(t *testing.T, p *Plan, flags ...string) (cost chip.Cost) {
	t.Helper()
	program := fx.compile(t, p, flags...)
	results, err := program.Run(fx.rows)
	if err != nil {
		t.Fatal(err)
	}
	for i, result := range results {
		fx.assertResult(t, p, i, fx.rows[i], result)
		cost = chip.Cost{Flash: program.Flash, RAM: max(cost.RAM, result.Stack), Cycles: max(cost.Cycles, result.Cycles)}
	}
	if fx.signal != nil {
		streamCost := fx.runStream(t, p, program)
		cost.RAM, cost.Cycles = max(cost.RAM, streamCost.RAM), max(cost.Cycles, streamCost.Cycles)
	}
	return cost
}

// assertUpperBound is for programs whose layers are too small for the limit of [assertBound].
func assertUpperBound(t *testing.T, p *Plan, measured chip.Cost) {
	t.Helper()
	if measured.Flash > p.Cost.Flash || measured.RAM > p.Cost.RAM || measured.Cycles > p.Cost.Cycles {
		t.Errorf("%s: predicted %v, measured %v", p.chip, p.Cost, measured)
	}
}

// assertBound fails unless a predicted cost is from the measured one to 15% above it. Compiled C
// gets a little more, for a small function's frame and for conditional moves that no row makes all at once.
func assertBound(t *testing.T, p *Plan, measured chip.Cost) {
	t.Helper()
	var slack chip.Cost
	switch p.chip {
	case chip.RV32I:
		slack = chip.Cost{Flash: 48, RAM: 16, Cycles: 16 + measured.Cycles/50}
	case chip.RV32EC:
		slack = chip.Cost{Flash: 96, RAM: 16, Cycles: 16 + measured.Cycles/12}
	}
	if p.Schedule != nil { // whose driver is compiled C on every chip
		slack.Flash, slack.RAM = slack.Flash+64, slack.RAM+16
	}
	isWithin := func(predicted, measured, slack int) bool {
		return predicted >= measured && 100*(predicted-slack) <= 115*measured
	}
	t.Logf("predicted %v, measured %v", p.Cost, measured)
	if !isWithin(p.Cost.Flash, measured.Flash, slack.Flash) || !isWithin(p.Cost.RAM, measured.RAM, slack.RAM) || !isWithin(p.Cost.Cycles, measured.Cycles, slack.Cycles) {
		t.Errorf("the cost is out of bounds, with the layers %v", p.ListLayers())
	}
}

// TestEveryFormIsTested keeps the rotation of forEachPlan from leaving a form out.
func TestEveryFormIsTested(t *testing.T) {
	for _, name := range chip.ListNames() {
		untested := []string{formLoop, formUnrolled, formIndexes, formLookup}
		if machine.GetTarget(name).HasMultiplier {
			untested = append(untested, formMultiplier)
		}
		for i, family := range testmodel.ListVariants() {
			for _, p := range selectPlans(newFixture(t, family.New(0)).listPlans(t, name), i, 0) {
				untested = slices.DeleteFunc(untested, func(form string) bool {
					return slices.ContainsFunc(p.layers, func(l *implementation) bool { return l.form == form })
				})
			}
		}
		if len(untested) > 0 {
			t.Errorf("no test runs the forms %q on %s", untested, name)
		}
	}
}

// selectPlans returns the plans to test of a family's model: all with -exhaustive or for the dense
// family, and otherwise one in rotation, and the last if it multiplies.
func selectPlans(plans []*Plan, familyIndex int, seed uint64) []*Plan {
	if *isExhaustive || familyIndex >= len(testmodel.ListVariants()) {
		return plans
	}
	selected, last := []*Plan{plans[(familyIndex+familyIndex/3+int(seed))%len(plans)]}, plans[len(plans)-1]
	if slices.ContainsFunc(last.layers, func(l *implementation) bool { return l.form == formMultiplier }) {
		selected = append(selected, last)
	}
	return selected
}

// forEachPlan runs test on random models of every family and width.
func forEachPlan(t *testing.T, name chip.Name, test func(t *testing.T, fx fixture, p *Plan)) {
	for i, family := range append(testmodel.ListVariants(), testmodel.Dense, testmodel.Dense.WithActivationBits(8)) {
		for seed := range *seedCount {
			t.Run(fmt.Sprint(family.Name, "/", seed), func(t *testing.T) {
				t.Parallel()
				fx := newFixture(t, family.New(seed))
				for k, p := range selectPlans(fx.listPlans(t, name), i, seed) {
					t.Run(fmt.Sprint(k), func(t *testing.T) { test(t, fx, p) })
				}
			})
		}
	}
}

func TestPlansMatchInterpreterAndCost(t *testing.T) {
	for _, name := range chip.ListNames() {
		t.Run(string(name), func(t *testing.T) {
			emulator.RequireTools(t, name)
			forEachPlan(t, name, func(t *testing.T, fx fixture, p *Plan) {
				if name == chip.AVR && p.Cost.Flash > 64<<10 {
					t.Skip("lpm cannot reach its tables")
				}
				assertBound(t, p, fx.run(t, p))
			})
		})
	}
}

// Each number of magnitudes has a width of code, and so other shifts and masks.
func TestEveryCodeWidthOnAVR(t *testing.T) {
	emulator.RequireTools(t, chip.AVR)
	t.Parallel()
	const width = 7
	for _, levels := range []int{1, 3, 7, 15, 20} {
		encode, rows := &ir.Encode{}, make([][]ir.Term, width)
		for j := range width {
			encode.Groups = append(encode.Groups, ir.Group{Input: j, ClampBits: 4})
			for i := range rows {
				rows[i] = append(rows[i], ir.Term{Input: int32(j), Shift: int16((i*width + j) % levels), IsNegative: (i+j)%3 == 0})
			}
		}
		fx := fixture{&ir.Program{Inputs: width, Stages: []ir.Stage{encode, ir.NewLinear(width, rows, 0)}}, [][]int32{{1, -2, 3, -5, 7, -11, 13}}, nil}
		for _, p := range fx.listPlans(t, chip.AVR) {
			if p.layers[1].form == formLookup {
				fx.run(t, p)
			}
		}
	}
}

func TestAConstantProgram(t *testing.T) {
	stages := []ir.Stage{&ir.Encode{}, &ir.Reduce{Rows: []ir.Row{{HasConstant: true, Constant: 5}}}}
	fx := fixture{&ir.Program{Inputs: 1, Stages: stages}, [][]int32{{7}}, nil}
	for _, name := range chip.ListNames() {
		emulator.RequireTools(t, name)
		for _, p := range fx.listPlans(t, name) {
			assertUpperBound(t, p, fx.run(t, p))
		}
	}
}

// The C beside the assembly must be equal to it, and the assembly must not depend on the compiler's options.
func TestOtherBuildsMatchInterpreter(t *testing.T) {
	for _, name := range chip.ListNames() {
		t.Run(string(name), func(t *testing.T) {
			emulator.RequireTools(t, name)
			t.Parallel()
			fx := newFixture(t, testmodel.GetFamily("counts").WithActivationBits(8).New(1))
			plans := fx.listPlans(t, name)
			for k, flags := range [][]string{{"-O0"}, {"-Os"}, {"-O3", "-flto"}} {
				p := plans[(2*k+1)%len(plans)]
				if measured := fx.run(t, p, flags...); p.target.AssemblyCondition != "" {
					assertBound(t, p, measured)
				}
			}
			for _, p := range plans {
				if p.target.AssemblyCondition != "" {
					fx.run(t, p, "-DMODEL_PORTABLE")
				}
			}
		})
	}
}
