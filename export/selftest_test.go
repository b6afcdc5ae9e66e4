package export_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/testmodel"
	"github.com/mmp/mmp/nn"
)

// newLongFixture exports a small classifier with a self-test of rowCount rows. Its columns are a
// constant, a decimal with few values, a count that can be missing, and columnCount values from draw.
func newLongFixture(t *testing.T, rowCount, columnCount int, draw func(*rand.Rand) float64) *fixture {
	random := rand.New(rand.NewPCG(1, 2))
	schema, weights := &data.Schema{}, []float32{}
	for j := range 3 + columnCount {
		schema.Fields = append(schema.Fields, data.Field{Name: fmt.Sprint("x", j), Shift: -3, Typical: 7, Max: 15})
		weights = append(weights, float32(math.Ldexp(float64(1-j%2*2), -j%3)))
	}
	m, err := (&mmp.Model{
		Schema: schema, Network: nn.Chain[nn.Operator](nn.Dense(nn.Linear, len(weights), 1, weights)),
		Target: data.Target{Name: "y", Classes: []string{"no", "yes"}},
	}).Integer()
	if err != nil {
		t.Fatal(err)
	}
	rows := make([][]float64, rowCount)
	for i := range rows {
		rows[i] = []float64{3, 0.1 * float64(i%7), []float64{math.NaN(), 2, 4, 6}[i%4]}
		for range columnCount {
			rows[i] = append(rows[i], draw(random))
		}
	}
	fx := &fixture{T: t, directory: t.TempDir(), program: m.Program(), expected: formatOutputs(m.Program(), rows)}
	fx.writeFiles(export.C(m, export.Options{Check: rows}))
	return fx
}

func TestThousandsOfRowsFitAnUno(t *testing.T) {
	requireTools(t, "avr-gcc", "simavr")
	fx := newLongFixture(t, 2000, 16, func(random *rand.Rand) float64 { return float64(random.IntN(16)) })
	fx.runCommand(avrGCC + "-mmcu=atmega328p check.c model.c $TESTDATA/avr.c")
	fx.simulateAVR("atmega328p")
}

func TestRowsBeyond64KiBOnAVR(t *testing.T) {
	requireTools(t, "avr-gcc", "simavr")
	fx := newLongFixture(t, 650, 32, func(random *rand.Rand) float64 { return 15 * random.Float64() })
	fx.runCommand(avrGCC + "-mmcu=atmega1284p check.c model.c $TESTDATA/avr.c")
	fx.assertOutput("avr-size a.out | awk 'NR == 2 { print ($1 > 70000) }'", "1\n")
	fx.simulateAVR("atmega1284p")

	// On a smaller part, the error gives a number of rows that does fit.
	const compile = avrGCC + "-mmcu=atmega328p check.c model.c $TESTDATA/avr.c"
	match := regexp.MustCompile(`Define CHECK_ROWS to run fewer; (\d+) fit`).FindStringSubmatch(fx.assertFailure(compile, "does not fit the flash"))
	if match == nil {
		t.Fatal("the error does not give a number of rows")
	}
	fx.runCommand(compile + " -DCHECK_ROWS=" + match[1])
	fx.expected = strings.Join(strings.SplitAfter(fx.expected, "\n")[:25], "")
	fx.runCommand(compile + " -DCHECK_ROWS=25")
	fx.simulateAVR("atmega328p")
}

func TestSelfTestNamesTheRowThatDiffers(t *testing.T) {
	requireTools(t, "gcc")
	s := testmodel.GetFamily("table").New(1)
	fx := newFixture(t, wrapClassifier(s), s, "")
	header := fx.readFile("model.h")
	for _, c := range []struct{ function, fault string }{
		{"predict", "model_predict(a, b); b[2] ^= ++call_count == 3"},
		{"probabilities", "model_probabilities(a, b); b[1] ^= ++call_count == 3"},
	} {
		fx.writeFile("model.h", fmt.Sprintf("%sstatic int call_count;\n#define model_%s(a, b) %s\n", header, c.function, c.fault))
		fx.runCommand("gcc -c check.c")
		fx.writeFile("model.h", header)
		if output := fx.assertFailure("gcc check.o model.c && ./a.out", "\nrow 3: "); strings.Count(output, "row") != 1 {
			t.Errorf("a fault in row 3 of model_%s printed\n%s", c.function, output)
		}
	}

	fx.writeFile("model.h", strings.Replace(header, "return best;", "return best + 1;", 1))
	fx.assertFailure("gcc check.c model.c && ./a.out", "\nrow 1: ")

	// A fault in the 16 bits of the checksum that a row does not store.
	fx.writeFile("model.h", header)
	fx.writeFile("check.c", strings.Replace(fx.readFile("check.c"), "return ~crc;", "return ~crc + 0x10000;", 1))
	fx.assertFailure("gcc check.c model.c && ./a.out", "the sum of all rows' 32-bit checksums")
}
