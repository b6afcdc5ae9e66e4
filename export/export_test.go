package export_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/data"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/fixed"
	"github.com/mmp/mmp/internal/testmodel"
)

var seeds = flag.Uint64("seeds", 1, "how many random models of each family to try")

// A fixture is a directory that contains both exports of a model, or the C of a signal, with self-tests.
type fixture struct {
	*testing.T
	directory string
	program   *fixed.Program
	rows      [][]float64 // of the self-tests
	expected  string      // what a self-test prints
}

func wrapModel(s *testmodel.Model) *mmp.Model {
	return &mmp.Model{Schema: s.Schema, Network: s.Network, ActivationBits: s.ActivationBits}
}

// wrapClassifier gives a network with three outputs classes and a calibration.
func wrapClassifier(s *testmodel.Model) *mmp.Model {
	m := wrapModel(s)
	m.Target = data.Target{Name: "y", Classes: []string{"a", "b", "c"}}
	m.Temperature, m.ClassShifts = 3.3, []float64{0.5, 0, -0.25}
	return m
}

// formatOutputs returns what a self-test prints for rows.
func formatOutputs(program *fixed.Program, rows [][]float64) string {
	var lines strings.Builder
	in, out := make([]int32, len(program.Inputs)), make([]int32, program.Outputs())
	for _, row := range rows {
		program.Quantize(in, row)
		program.Run(out, in)
		lines.WriteString(strings.ReplaceAll(strings.Trim(fmt.Sprint(out), "[]"), " ", ",") + "\n")
	}
	return lines.String()
}

// newFixture exports m with self-tests of ordinary and of extreme rows.
func newFixture(t *testing.T, m *mmp.Model, s *testmodel.Model, name string) *fixture {
	fx, rows := newEmptyFixture(t, m, s)
	fx.rows = rows
	options := export.Options{Name: name, Check: rows}
	if fx.writeFiles(export.C(m, options)); m.Schema.Signal != nil {
		return fx
	}
	files, _, err := export.Verilog(m, options)
	fx.writeFiles(files, err)
	return fx
}

// newEmptyFixture returns a fixture with no files, and the rows for which it has the expected outputs.
func newEmptyFixture(t *testing.T, m *mmp.Model, s *testmodel.Model) (*fixture, [][]float64) {
	integer, err := m.Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx := &fixture{T: t, directory: t.TempDir(), program: integer.Program()}
	rows := s.Rows(6)
	for _, in := range s.Extremes(8) {
		row := make([]float64, len(in))
		for j, x := range in {
			if row[j] = math.Ldexp(float64(x), -fx.program.Inputs[j].Exponent) + fx.program.Inputs[j].Offset; x == fixed.Missing {
				row[j] = math.NaN()
			}
		}
		rows = append(rows, row)
	}
	fx.expected = formatOutputs(fx.program, rows)
	return fx, rows
}

// forEachModel runs test on random models of every family, if the tools are installed. The
// activation width rotates with the family, the seed and the name of the test.
func forEachModel(t *testing.T, tools []string, test func(fx *fixture)) {
	requireTools(t, tools...)
	for i, family := range testmodel.Families {
		for seed := range *seeds {
			family := family.WithActivationBits(testmodel.ActivationBits[(i+int(seed)+len(t.Name()))%len(testmodel.ActivationBits)])
			t.Run(fmt.Sprint(family.Name, "/", seed), func(t *testing.T) {
				t.Parallel()
				s := family.New(seed)
				test(newFixture(t, wrapModel(s), s, ""))
			})
		}
	}
}

func newFamilyFixture(t *testing.T, family string, tools ...string) *fixture {
	requireTools(t, tools...)
	s := testmodel.GetFamily(family).New(1)
	return newFixture(t, wrapModel(s), s, "")
}

func requireTools(t *testing.T, tools ...string) {
	t.Parallel()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("%s is not installed", tool)
		}
	}
}

func (fx *fixture) writeFiles(files []export.File, err error) {
	fx.Helper()
	if err != nil {
		fx.Fatal(err)
	}
	for _, f := range files {
		fx.writeFile(f.Name, string(f.Text))
	}
}

func (fx *fixture) writeFile(name, text string) {
	fx.Helper()
	path := filepath.Join(fx.directory, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		fx.Fatal(err)
	}
}

func (fx *fixture) readFile(name string) string {
	fx.Helper()
	text, err := os.ReadFile(filepath.Join(fx.directory, name))
	if err != nil {
		fx.Fatal(err)
	}
	return string(text)
}

// tryCommand runs a shell command in the directory. $TESTDATA is the package's testdata.
func (fx *fixture) tryCommand(command string) (string, error) {
	testdata, _ := filepath.Abs("testdata")
	cmd := exec.CommandContext(fx.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = fx.directory, append(os.Environ(), "TESTDATA="+testdata)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (fx *fixture) runCommand(command string) string {
	fx.Helper()
	output, err := fx.tryCommand(command)
	if err != nil {
		fx.Fatalf("%s: %v\n%s", command, err, output)
	}
	return output
}

// assertFailure checks that a command fails and prints message. It returns all that it printed.
func (fx *fixture) assertFailure(command, message string) string {
	fx.Helper()
	output, err := fx.tryCommand(command)
	if err == nil || !strings.Contains(output, message) {
		fx.Errorf("%s: error %v after\n%s\nexpected a failure with %q", command, err, output, message)
	}
	return output
}

func (fx *fixture) assertOutput(command, expected string) {
	fx.Helper()
	if got := fx.runCommand(command); got != expected {
		fx.Errorf("%s printed\n%s\nexpected\n%s", command, got, expected)
	}
}
