package export_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/export"
	"github.com/mmp/mmp/internal/testmodel"
)

// Package mcu tests the code on the chips themselves.
func TestCForAChipWithSanitizers(t *testing.T) {
	requireTools(t, "gcc")
	names := chip.ListNames()
	for i, family := range testmodel.ListVariants() {
		if i%2 == 1 {
			continue
		}
		options := export.Options{Chip: names[i%len(names)], MaxFlash: 60000, MaxRAM: 8000, Optimize: []chip.Goal{chip.Size, chip.Speed}[i/2%2]}
		t.Run(fmt.Sprint(family.Name, "/", options.Chip, "/", options.Optimize), func(t *testing.T) {
			t.Parallel()
			s := family.New(2)
			fx := newFixture(t, wrapModel(s), s, "")
			options.Check = fx.rows
			fx.writeFiles(export.C(wrapModel(s), options))
			fx.assertOutput(gcc+"-fsanitize=address,undefined -fno-sanitize-recover=all check.c model.c && ASAN_OPTIONS=detect_leaks=0 ./a.out", fx.expected)
		})
	}
}

func TestExportFollowsTheModelsBudget(t *testing.T) {
	m := wrapClassifier(testmodel.GetFamily("table").WithActivationBits(8).New(1))
	m.Budget = chip.Budget{Chip: chip.CortexM0, MaxFlash: 3000}
	cost, err := m.MeasureCost("")
	if err != nil {
		t.Fatal(err)
	}
	result, err := export.Generate(m, "c", export.Options{})
	if err != nil || result.Chip != chip.CortexM0 || cost != (chip.Cost{Flash: result.Flash, RAM: result.RAM, Cycles: result.Cycles}) || cost.Flash > 3000 {
		t.Fatalf("the export for %s has %d bytes of flash (%v), expected %v", result.Chip, result.Flash, err, cost)
	}
	for _, expected := range []string{
		fmt.Sprintf("// On cortex-m0 it needs at most %v.\n", cost),
		fmt.Sprintf("#define MODEL_FLASH_BYTES %d ", cost.Flash),
		fmt.Sprintf("#define MODEL_CYCLES %d ", cost.Cycles),
		fmt.Sprintf("#define MODEL_REQUIRED_RAM %d\n", cost.RAM+4*(len(m.Schema.Fields)+m.Outputs())),
	} {
		if !strings.Contains(string(result.Files[0].Text), expected) {
			t.Errorf("the header lacks %q", expected)
		}
	}
	if faster, err := export.Generate(m, "c", export.Options{Optimize: chip.Speed}); err != nil || faster.Cycles >= cost.Cycles {
		t.Errorf("without the limit it takes %d cycles (%v), and with it %d", faster.Cycles, err, cost.Cycles)
	}
	if _, err := export.C(m, export.Options{MaxFlash: 500}); !errors.As(err, new(*chip.BudgetError)) {
		t.Errorf("500 bytes of flash give the error %v", err)
	}
}

func TestTablesInRAMCountOnAVR(t *testing.T) {
	fx := newFamilyFixture(t, "counts", "avr-gcc")
	m := wrapModel(testmodel.Dense.WithActivationBits(8).New(0))
	for name, flags := range map[chip.Name]string{chip.AVR: "-DMODEL_PORTABLE", chip.RV32I: ""} {
		fx.writeFiles(export.C(m, export.Options{Chip: name, Optimize: chip.Size}))
		fx.runCommand("avr-gcc -mmcu=atmega1284p -Os -c model.c " + flags)
		if output, _ := fx.tryCommand("avr-gcc -mmcu=atmega328p -Os -c model.c " + flags); !strings.Contains(output, "bytes of RAM for its tables") {
			t.Errorf("the C for %s on an ATmega328P gives %q", name, output)
		}
	}
}

// A core that has a multiplier shows whether the compiler finds a use for it.
func TestCForRISCVDoesNotMultiply(t *testing.T) {
	fx := newFamilyFixture(t, "counts", "riscv64-unknown-elf-gcc")
	m := wrapModel(testmodel.GetFamily("counts").WithActivationBits(8).New(1))
	for _, goal := range []chip.Goal{chip.Size, chip.Speed} {
		fx.writeFiles(export.C(m, export.Options{Chip: chip.RV32I, Optimize: goal}))
		fx.assertOutput(rv32+"-march=rv32im -O2 -S model.c && ! grep -E '^\\s+(mul|div|rem)' model.s", "")
	}
}
