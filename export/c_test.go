package export_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mmp/mmp/internal/testmodel"
)

const (
	strict     = " -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror "
	gcc        = "gcc -std=c99" + strict
	rv32       = "riscv64-unknown-elf-gcc -std=c99 -march=rv32i -mabi=ilp32 -ffreestanding -msmall-data-limit=0 "
	cortexM0   = "arm-none-eabi-gcc -std=c99 -mcpu=cortex-m0 -mthumb "
	avrGCC     = "avr-gcc -std=gnu99 -Os -ffreestanding -Wall -Wextra -Werror "
	sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all "
)

func TestCWithSanitizers(t *testing.T) {
	forEachModel(t, []string{"gcc"}, func(fx *fixture) {
		fx.assertOutput(gcc+sanitizers+"check.c model.c && ASAN_OPTIONS=detect_leaks=0 ./a.out", fx.expected)
	})
}

func TestCOnRV32I(t *testing.T) {
	forEachModel(t, []string{"riscv64-unknown-elf-gcc", "qemu-riscv32-static"}, func(fx *fixture) {
		for _, level := range []string{"-Os", "-O2"} {
			fx.assertOutput(rv32+level+strict+"-c model.c && riscv64-unknown-elf-nm --undefined-only model.o", "")
		}
		fx.assertOutput(rv32+"-nostdlib check.c model.o $TESTDATA/linux.c -lgcc && qemu-riscv32-static a.out", fx.expected)
	})
}

func TestCOnAVR(t *testing.T) {
	forEachModel(t, []string{"avr-gcc", "simavr"}, func(fx *fixture) {
		const avr = avrGCC + "-mmcu=atmega328p "
		fx.runCommand(avr + "-c model.c && " + avr + "check.c model.o $TESTDATA/avr.c")
		if sizes := fx.readSectionSizes("avr-size"); sizes[".progmem.data"] != fx.program.Bytes() || sizes[".data"]+sizes[".rodata"]+sizes[".bss"] > 0 {
			fx.Errorf("sections %v, for %d bytes of tables", sizes, fx.program.Bytes())
		}
		fx.simulateAVR("atmega328p")
	})
}

func TestALargeModelOnAVR(t *testing.T) {
	requireTools(t, "gcc", "avr-gcc", "simavr")
	s := testmodel.Large.New(1)
	fx := newFixture(t, wrapModel(s), s, "")
	if fx.program.Bytes() <= 1<<16 {
		t.Fatalf("%d bytes fit in a 16-bit address", fx.program.Bytes())
	}
	fx.assertOutput("gcc -std=c99 -Wall -Wextra -Werror check.c model.c && ./a.out", fx.expected)
	fx.runCommand(avrGCC + "-mmcu=atmega1284p check.c model.c $TESTDATA/avr.c")
	fx.simulateAVR("atmega1284p")
}

// simulateAVR runs the self-test in a.out on an AVR chip.
func (fx *fixture) simulateAVR(chip string) {
	// simavr colours each line of serial output, and shows its end as a dot.
	var got strings.Builder
	for _, line := range regexp.MustCompile(`\x1b\[32m(.*?)\.+\n`).FindAllStringSubmatch(fx.runCommand("simavr -m "+chip+" -f 16000000 a.out"), -1) {
		got.WriteString(line[1] + "\n")
	}
	if got.String() != fx.expected {
		fx.Errorf("printed\n%s\nexpected\n%s", &got, fx.expected)
	}
}

func TestCOnCortexM0(t *testing.T) {
	forEachModel(t, []string{"arm-none-eabi-gcc", "qemu-arm-static"}, func(fx *fixture) {
		const m0 = cortexM0 + "-Os "
		fx.assertOutput(m0+"-c model.c && arm-none-eabi-nm --undefined-only model.o", "")
		fx.assertOutput(m0+"-ffreestanding -nostdlib check.c model.o $TESTDATA/linux.c -lgcc && qemu-arm-static a.out", fx.expected)
		sizes := fx.readSectionSizes("arm-none-eabi-size")
		fx.Logf("%d bytes of code", sizes[".text"])
		if sizes[".text"] > 2048 || sizes[".rodata"] != fx.program.Bytes() || sizes[".data"]+sizes[".bss"] > 0 {
			fx.Errorf("sections %v, for %d bytes of tables", sizes, fx.program.Bytes())
		}
	})
}

func TestCOnBigEndian(t *testing.T) {
	for _, family := range []string{"pooled", "whitened"} {
		t.Run(family, func(t *testing.T) {
			fx := newFamilyFixture(t, family, "arm-none-eabi-gcc", "qemu-armeb-static")
			fx.assertOutput("arm-none-eabi-gcc -mbig-endian -mcpu=cortex-a15 -Os -ffreestanding -nostdlib check.c model.c $TESTDATA/linux.c && qemu-armeb-static a.out", fx.expected)
		})
	}
}

// readSectionSizes returns the size of each section of model.o.
func (fx *fixture) readSectionSizes(tool string) map[string]int {
	sizes := map[string]int{}
	for line := range strings.Lines(fx.runCommand(tool + " -A model.o")) {
		var name string
		var size int
		if _, err := fmt.Sscan(line, &name, &size); err == nil {
			sizes[name] = size
		}
	}
	return sizes
}
