package export_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/mmp/mmp"
	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/testmodel"
)

const arduinoHardware = "/usr/share/arduino/hardware"

// writeLibrary exports m as the Arduino library libraries/NAME.
func (fx *fixture) writeLibrary(m *mmp.Model, options export.Options) {
	result, err := export.Generate(m, "arduino", options)
	for i, file := range result.Files {
		result.Files[i].Name = "libraries/" + options.Name + "/" + file.Name
	}
	fx.writeFiles(result.Files, err)
}

// runSketch builds an example of a library for an Uno, and compares what it prints with expected.
func (fx *fixture) runSketch(library, example, expected string) {
	fx.Helper()
	// One name for all sketches lets the builder reuse the core. A sketch never returns, so this one
	// stops the simulation after its first result. Debian's core needs DECIMAL_DIG, which its avr-gcc lacks in C++.
	fx.runCommand(fmt.Sprintf(`mkdir -p build sketch && cp libraries/%s/examples/%s/* sketch && mv sketch/%[2]s.ino sketch/sketch.ino &&
		sed -i 's/^void loop() {}$/void loop() { STOP }/; s/^    Serial.println();$/& STOP/; s/STOP/Serial.flush(); cli(); asm("sleep");/' sketch/sketch.ino &&
		arduino-builder -compile -hardware %s -hardware /usr/share/arduino-builder -tools /usr/bin -libraries libraries \
			-fqbn arduino:avr:uno -build-path "$PWD/build" -warnings all -prefs 'compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__' \
			sketch/sketch.ino >log 2>&1 && ! grep -E '(sketch|libraries/%[1]s)/.*warning|WARNING' log && cp build/sketch.ino.elf a.out || { cat log; exit 1; }`,
		library, example, arduinoHardware))
	fx.expected = expected
	fx.simulateAVR("atmega328p")
}

// runExample compares a classifier's example with its prediction for a row of typical values.
func (fx *fixture) runExample(library string, m *mmp.Model) {
	fx.Helper()
	var typical []float64
	for _, field := range m.Schema.Fields {
		typical = append(typical, field.Typical)
	}
	prediction, err := m.Predict(typical)
	if err != nil {
		fx.Fatal(err)
	}
	probabilities, err := m.PredictProba(typical)
	if err != nil {
		fx.Fatal(err)
	}
	fx.runSketch(library, library, fmt.Sprintf("%s, probability %.4f\n", prediction.Label, probabilities[prediction.Class]))
}

func TestArduinoExamplesRunOnAnUno(t *testing.T) {
	requireTools(t, "arduino-builder", "avr-gcc", "simavr")
	if _, err := os.Stat(arduinoHardware); err != nil {
		t.Skip("arduino-core-avr is not installed")
	}
	s := testmodel.GetFamily("table").New(1)
	s.Schema.Fields[0].Name = "*/ #error \\"
	floats := wrapClassifier(s)
	floats.Target.Classes = []string{`"a" %s`, `b\ ??/`, "*/ c //"}
	m, err := floats.Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx, rows := &fixture{T: t, directory: t.TempDir()}, s.Rows(5)
	fx.writeLibrary(m, export.Options{Name: "gesture", Check: rows})

	fx.runExample("gesture", m)
	fx.runSketch("gesture", "check", formatOutputs(m.Program(), rows)+"passed\n")

	// The builder's link-time optimization must not separate the assembly from its tables.
	fx.writeLibrary(m, export.Options{Name: "gesture", Check: rows, Chip: chip.AVR, Optimize: chip.Size})
	fx.runSketch("gesture", "check", formatOutputs(m.Program(), rows)+"passed\n")

	_, regression := newMarkerFixture(t, -7.5)
	fx.writeLibrary(regression, export.Options{Name: "price"})
	fx.runSketch("price", "price", "y: -6.0000\n") // narrow + wide/2^30 − 7.5

	signal, err := wrapClassifier(testmodel.GetFamily("unpooled").WithActivationBits(8).New(1)).Integer()
	if err != nil {
		t.Fatal(err)
	}
	fx.writeLibrary(signal, export.Options{Name: "stream", Chip: chip.AVR})
	fx.runExample("stream", signal)
}
