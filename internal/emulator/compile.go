// Package emulator compiles a model's C for a microcontroller, runs it in an emulator and measures
// its flash, stack and cycles. It is for tests and benchmarks.
//
// AVR cycles are simavr's. The other cores run in Unicorn. RISC-V counts one cycle an instruction.
// Cortex-M cycles are modelled from the trace, with no flash wait states:
//
//   - 1 for an instruction, including a multiplication, an IT and one whose condition fails
//   - 2 for a load, but on Cortex-M4 1 directly after another load of one register
//   - 2 for a store on Cortex-M0
//   - 1 + n for a load or store of n registers (LDM, STM, PUSH, POP, LDRD, STRD)
//   - 2 more for a taken branch
//
// A function's cycles include its return, but not the caller's call instruction.
package emulator

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mmp/mmp/chip"
)

// A File is a source file or a header.
type File struct {
	Name string
	Text []byte
}

// Options describe the chip and the model's interface. Chip and OutputCount are required.
type Options struct {
	Chip         chip.Name
	OutputCount  int  // the length of out[]
	IsClassifier bool // NAME.h declares or defines NAME_class
	IsStream     bool // NAME.h declares NAME_state, NAME_reset and NAME_push

	Name      string   // the prefix of the header and the functions; the default is "model"
	Part      string   // an ATmega whose RAM starts at 0x100; the default is "atmega328p"
	Flags     []string // for GCC; they follow, and so override, -O2
	MaxCycles int      // for one call; the default is 50 million

	// OutputDirectory, if it is set, keeps the sources and program.elf.
	OutputDirectory string
}

// A Program is a model that is linked for a chip. Several goroutines may run it at once.
type Program struct {
	// Flash is the size in bytes of the code and constants that the functions of Options
	// reference, including libgcc's functions. There is no startup code.
	Flash int

	// StaticRAM is the size in bytes of static variables. On AVR it includes constants that lack PROGMEM.
	StaticRAM int

	StateSize int // of NAME_state, in bytes

	core       string
	request    request
	text, data []byte
}

// A target is a chip's toolchain and memory map.
type target struct {
	compiler                 string
	flags                    []string
	flashAddress, ramAddress uint32
}

// avrDataOffset is what the AVR toolchain adds to an address in RAM.
const avrDataOffset = 0x800000

var targets = map[chip.Name]target{
	chip.AVR:      {"avr-gcc", nil, 0, avrDataOffset + 0x100},
	chip.CortexM0: {"arm-none-eabi-gcc", []string{"-mcpu=cortex-m0", "-mthumb"}, 0x08000000, 0x20000000},
	chip.CortexM4: {"arm-none-eabi-gcc", []string{"-mcpu=cortex-m4", "-mthumb"}, 0x08000000, 0x20000000},
	chip.RV32I:    {"riscv64-unknown-elf-gcc", []string{"-march=rv32i", "-mabi=ilp32"}, 0x08000000, 0x20000000},
	chip.RV32EC:   {"riscv64-unknown-elf-gcc", []string{"-march=rv32ec", "-mabi=ilp32e"}, 0x08000000, 0x20000000},
}

// linkerScript takes the addresses of flash and of RAM. The linker discards what .entry_points does not reference.
const linkerScript = `SECTIONS {
    .text %#x : { *(.progmem*) . = ALIGN(2); *(.text*) *(.trampolines*) %s }
    .data %#x : { *(.data* .sdata* .rodata*) }
    .bss : { *(.bss* .sbss* COMMON) }
    .entry_points 0x810000 : { KEEP(*(.entry_points)) }
    /DISCARD/ : { *(.ARM.exidx* .eh_frame) }
}
`

// entrySource takes a declaration of the functions, and the five entries of loadELF. Taking the
// address of a static inline function makes GCC emit it, so no wrapper is measured.
const entrySource = `#include <stdint.h>
%s
typedef void (*entry)(void);
__attribute__((section(".entry_points"))) const struct {
    entry functions[4];
    uintptr_t state_size;
} emulator_entry_points = {{(entry)%s, (entry)%s, (entry)%s, (entry)%s}, %s};
`

func formatEntrySource(options Options) []byte {
	name := cmp.Or(options.Name, "model")
	declaration, class, reset, push, stateSize := `#include "`+name+`.h"`, "0", "0", "0", "0"
	if options.IsClassifier {
		class = name + "_class"
	}
	if options.IsStream {
		reset, push, stateSize = name+"_reset", name+"_push", "sizeof("+name+"_state)"
	} else if !options.IsClassifier {
		declaration = "void " + name + "_predict(const int32_t in[], int32_t out[]);"
	}
	return fmt.Appendf(nil, entrySource, declaration, name+"_predict", class, reset, push, stateSize)
}

// Compile links the .c and .S files, except check.c, with libgcc and without libc. It accepts
// export.File and codegen.File as well as [File].
func Compile[F ~struct {
	Name string
	Text []byte
}](files []F, options Options) (*Program, error) {
	target, err := getTarget(options.Chip)
	if err != nil {
		return nil, err
	}
	program := &Program{core: string(options.Chip), request: request{
		FlashAddress: target.flashAddress, DataAddress: target.ramAddress,
		OutputCount: uint32(options.OutputCount), MaxCycles: uint32(cmp.Or(options.MaxCycles, 50_000_000)),
	}}
	flashConstants, pointerSize := "*(.rodata* .srodata*)", 4
	if options.Chip == chip.AVR {
		program.core = cmp.Or(options.Part, "atmega328p")
		program.request.DataAddress -= avrDataOffset
		target.flags, flashConstants, pointerSize = []string{"-mmcu=" + program.core}, "", 2
	}
	if options.IsClassifier {
		program.request.HasClass = 1
	}
	sources := []File{
		{"emulator.ld", fmt.Appendf(nil, linkerScript, target.flashAddress, flashConstants, target.ramAddress)},
		{"emulator_entry.c", formatEntrySource(options)},
	}
	for _, file := range files {
		if File(file).Name != "check.c" {
			sources = append(sources, File(file))
		}
	}

	directory := options.OutputDirectory
	if directory == "" {
		if directory, err = os.MkdirTemp("", "mmp-emulator"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(directory)
	}
	flags := slices.Concat(target.flags, []string{
		"-O2", "-ffreestanding", "-ffunction-sections", "-fdata-sections", "-pipe",
		"-nostdlib", "-Wl,--gc-sections,--entry=emulator_entry_points", "-T", "emulator.ld", "-o", "program.elf",
	}, options.Flags, []string{"-lgcc"})
	if err := runCompiler(target.compiler, directory, sources, flags); err != nil {
		return nil, err
	}
	if err := program.loadELF(filepath.Join(directory, "program.elf"), pointerSize); err != nil {
		return nil, err
	}
	return program, nil
}

func getTarget(name chip.Name) (target, error) {
	target, ok := targets[name]
	if !ok {
		return target, fmt.Errorf("Options.Chip must be one of %q, got %q", chip.ListNames(), name)
	}
	return target, nil
}

// loadELF reads the image and the entry points of a linked program.
func (p *Program) loadELF(path string, pointerSize int) error {
	file, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var entryPoints []byte
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 || section.Size == 0 {
			continue
		}
		switch section.Name {
		case ".text":
			p.text, err = section.Data()
		case ".data":
			p.data, err = section.Data()
		case ".bss":
			p.StaticRAM = int(section.Addr + section.Size - uint64(p.request.DataAddress))
			if pointerSize == 2 {
				p.StaticRAM -= avrDataOffset
			}
		case ".entry_points":
			entryPoints, err = section.Data()
		default:
			err = errors.New("the linker script has no rule for it")
		}
		if err != nil {
			return fmt.Errorf("section %s: %w", section.Name, err)
		}
	}
	p.Flash, p.StaticRAM = len(p.text)+len(p.data), max(p.StaticRAM, len(p.data))
	p.data = append(p.data, make([]byte, p.StaticRAM-len(p.data))...)
	p.request.FlashSize, p.request.DataSize = uint32(len(p.text)), uint32(len(p.data))

	getEntry := func(i int) uint32 {
		return binary.LittleEndian.Uint32(slices.Concat(entryPoints[i*pointerSize:][:pointerSize], []byte{0, 0}))
	}
	r := &p.request
	r.PredictAddress, r.ClassAddress, r.ResetAddress, r.PushAddress, p.StateSize = getEntry(0), getEntry(1), getEntry(2), getEntry(3), int(getEntry(4))
	return nil
}
