package export_test

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/emulator"
	"github.com/mmp/mmp/internal/testmodel"
)

// readRequiredRAM returns MODEL_REQUIRED_RAM.
func (fx *fixture) readRequiredRAM() int {
	fx.Helper()
	match := regexp.MustCompile(`#define MODEL_REQUIRED_RAM (\d+)`).FindStringSubmatch(fx.readFile("model.h"))
	if match == nil {
		fx.Fatal("model.h does not define MODEL_REQUIRED_RAM")
	}
	byteCount, _ := strconv.Atoi(match[1])
	return byteCount
}

func TestTooLittleRAMIsACompileError(t *testing.T) {
	requireTools(t, "gcc", "avr-gcc")
	s := testmodel.Large.New(1)
	fx := newFixture(t, wrapModel(s), s, "")
	required := fx.readRequiredRAM()
	message := fmt.Sprintf("model needs %d bytes of RAM", required)
	fx.assertFailure(avrGCC+"-mmcu=atmega328p -fsyntax-only model.c", message)
	fx.runCommand(avrGCC + "-mmcu=atmega1284p -fsyntax-only model.c")
	for _, compiler := range []string{gcc, avrGCC + "-mmcu=atmega328p "} {
		fx.assertFailure(fmt.Sprintf("%s -DMODEL_AVAILABLE_RAM=%d -fsyntax-only model.c", compiler, required-1), message)
		fx.runCommand(fmt.Sprintf("%s -DMODEL_AVAILABLE_RAM=%d -fsyntax-only model.c", compiler, required))
	}
}

// Of all families, the ensemble has the largest call frames.
func TestRequiredRAMCoversThePortableStack(t *testing.T) {
	t.Parallel()
	s := testmodel.GetFamily("ensemble").New(1)
	fx := newFixture(t, wrapModel(s), s, "")
	files, err := export.C(wrapModel(s), export.Options{})
	if err != nil {
		t.Fatal(err)
	}
	limit := fx.readRequiredRAM() - 4*(len(fx.program.Inputs)+fx.program.Outputs())
	for _, name := range []chip.Name{chip.AVR, chip.CortexM0, chip.RV32I} {
		emulator.RequireTools(t, name)
		for _, level := range []string{"-O0", "-Os", "-O2"} {
			program, err := emulator.Compile(files, emulator.Options{Chip: name, OutputCount: fx.program.Outputs(), Flags: []string{level}})
			if err != nil {
				t.Fatal(err)
			}
			results, err := program.Run(s.Extremes(6))
			if err != nil {
				t.Fatal(err)
			}
			for _, result := range results {
				if result.Stack > limit {
					t.Errorf("%s at %s: %d bytes of stack, but the header allows for %d", name, level, result.Stack, limit)
				}
			}
		}
	}
}
