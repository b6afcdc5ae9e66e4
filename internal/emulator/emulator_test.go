package emulator_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mmp/mmp/chip"
	"github.com/mmp/mmp/internal/emulator"
)

// runAssembly runs a model_predict whose instructions are separated by " | ", on the row {5, 7}.
func runAssembly(t *testing.T, name chip.Name, body string) (*emulator.Program, []emulator.Result, error) {
	t.Helper()
	emulator.RequireTools(t, name)
	source := ".text\n.global model_predict\n"
	if name == chip.CortexM0 || name == chip.CortexM4 {
		source += ".syntax unified\n.thumb_func\n"
	}
	source += "model_predict:\n" + strings.ReplaceAll(body, " | ", "\n") + "\n"
	program, err := emulator.Compile([]emulator.File{{Name: "model.S", Text: []byte(source)}},
		emulator.Options{Chip: name, OutputCount: 2, MaxCycles: 10_000})
	if err != nil {
		t.Fatal(err)
	}
	results, err := program.Run([][]int32{{5, 7}, {5, 7}})
	return program, results, err
}

func TestCostOfAssemblyFunctions(t *testing.T) {
	const (
		transfers = "ldr r2, [r0] | ldr r3, [r0, #4] | muls r2, r3 | str r2, [r1] | bx lr"
		multiple  = "push {r4, r5, lr} | sub sp, #16 | ldm r0!, {r4, r5} | stm r1!, {r4, r5} | add sp, #16 | pop {r4, r5, pc}"
		armLoop   = "movs r2, #3 | 1: subs r2, #1 | bne 1b | b 2f | 2: bx lr"
		riscvLoop = "addi sp, sp, -32 | li a2, 3 | 1: sw a2, 0(sp) | addi a2, a2, -1 | bnez a2, 1b | addi sp, sp, 32 | ret"
	)
	for _, test := range []struct {
		chip                 chip.Name
		name, body           string
		cycles, stack, flash int
	}{
		{chip.CortexM0, "transfers", transfers, 2 + 2 + 1 + 2 + 3, 0, 10},
		{chip.CortexM4, "transfers", transfers, 2 + 1 + 1 + 1 + 3, 0, 10},
		{chip.CortexM0, "multiple", multiple, 4 + 1 + 3 + 3 + 1 + 6, 28, 12},
		{chip.CortexM4, "multiple", multiple, 4 + 1 + 3 + 3 + 1 + 6, 28, 12},
		{chip.CortexM0, "loop", armLoop, 1 + 3 + (3 + 3 + 1) + 3 + 3, 0, 10},
		{chip.CortexM0, "call", "push {lr} | bl 1f | pop {pc} | 1: bx lr", 2 + 3 + 3 + 4, 4, 10},
		{chip.CortexM4, "wide", "ldrd r2, r3, [r0] | ldr.w r2, [r0, #1] | ldrsb.w r3, [r0] | smlad r2, r2, r3, r2 | strd r2, r3, [r1] | push.w {r4, r8} | pop.w {r4, r8} | bx lr",
			3 + 2 + 1 + 1 + 3 + 3 + 3 + 3, 8, 30},
		{chip.CortexM4, "conditional", "cmp r0, r0 | itete ne | ldrne r2, [r0] | ldreq r2, [r0] | strne r2, [r0] | streq r2, [r1] | itt ne | addne.w r2, r2, #1 | bxne lr | it eq | bxeq lr",
			1 + (1 + 1 + 2 + 1 + 1) + (1 + 1 + 1) + (1 + 3), 0, 24},
		{chip.RV32I, "loop", riscvLoop, 2 + 3*3 + 2, 32, 28},
		{chip.RV32EC, "loop", riscvLoop, 2 + 3*3 + 2, 32, 14},
		{chip.AVR, "loop", "push r28 | ldi r28, 3 | 1: dec r28 | brne 1b | mul r28, r28 | pop r28 | ret", 2 + 1 + 3 + (2 + 2 + 1) + 2 + 2 + 4, 3, 14},
		// The stack pointer is 0x8ed, and is 0x7ed between the writes of 0x07 and 0xfd.
		{chip.AVR, "frame", "in r30, 0x3d | in r31, 0x3e | movw r26, r30 | subi r30, 240 | sbci r31, 0 | out 0x3e, r31 | out 0x3d, r30 | std Z+1, r1 | out 0x3e, r27 | out 0x3d, r26 | ret",
			7 + 2 + 2 + 4, 242, 22},
	} {
		t.Run(string(test.chip)+"/"+test.name, func(t *testing.T) {
			program, results, err := runAssembly(t, test.chip, test.body)
			if err != nil {
				t.Fatal(err)
			}
			expected := chip.Cost{Flash: test.flash, RAM: test.stack, Cycles: test.cycles}
			for _, result := range results {
				if got := (chip.Cost{Flash: program.Flash, RAM: result.Stack, Cycles: result.Cycles}); got != expected {
					t.Errorf("got %v, expected %v", got, expected)
				}
			}
		})
	}
}

func TestInvalidFunctionsFail(t *testing.T) {
	for _, test := range []struct {
		chip           chip.Name
		body, expected string
	}{
		{chip.CortexM0, "movs r7, #0 | bx lr", "r7 is not preserved"},
		{chip.CortexM4, "mov r11, r0 | bx lr", "r11 is not preserved"},
		{chip.CortexM0, "sub sp, #8 | bx lr", "stack pointer is not preserved"},
		{chip.CortexM0, "str r0, [r0] | bx lr", "outside the stack frame"},
		{chip.CortexM4, "str r0, [sp, #-4] | bx lr", "outside the stack frame"},
		{chip.CortexM4, "str r0, [r1, #8] | bx lr", "UNMAPPED"},
		{chip.CortexM0, "adds r0, #2 | ldr r0, [r0] | bx lr", "unaligned"},
		{chip.CortexM4, "adds r0, #2 | ldrd r2, r3, [r0] | bx lr", "unaligned"},
		{chip.CortexM0, ".cpu cortex-m4 | add.w r0, r0, r1, lsl #2 | bx lr", "unsupported instruction"},
		{chip.CortexM0, ".cpu cortex-m4 | it eq | moveq r0, r1 | bx lr", "unsupported instruction"},
		{chip.CortexM4, ".fpu fpv4-sp-d16 | vmov s0, r0 | bx lr", "unsupported instruction"},
		{chip.CortexM0, "1: b 1b", "no return"},
		{chip.RV32I, "li s11, 0 | ret", "x27 is not preserved"},
		{chip.RV32I, "sw a0, -4(sp) | ret", "outside the stack frame"},
		{chip.RV32I, "lh a0, 1(a0) | ret", "unaligned"},
		{chip.RV32I, ".word 0x02b50533 | ret", "unsupported instruction"},  // mul a0, a0, a1
		{chip.RV32I, ".half 0x8082, 0", "unsupported instruction"},         // c.jr ra
		{chip.RV32EC, ".word 0x00000813 | ret", "unsupported instruction"}, // li x16, 0
		{chip.RV32EC, ".half 0x8542 | ret", "unsupported instruction"},     // c.mv a0, x16
		{chip.RV32EC, "1: j 1b", "no return"},
		{chip.AVR, "inc r17 | ret", "r17 is not preserved"},
		{chip.AVR, "inc r1 | ret", "r1 is not preserved"},
		{chip.AVR, "movw r26, r24 | st X+, r1 | ret", "outside the stack frame"},
		{chip.AVR, "movw r30, r22 | st -Z, r1 | ret", "outside the stack frame"},
		{chip.AVR, "movw r30, r22 | std Z+8, r1 | ret", "outside the stack frame"},
		{chip.AVR, "sts 0x100, r1 | ret", "outside the stack frame"},
		{chip.AVR, ".word 0x95d8 | ret", "unsupported instruction"}, // elpm
		{chip.AVR, "1: push r0 | rjmp 1b", "stack overflow"},
		{chip.AVR, "1: rjmp 1b", "no return"},
	} {
		t.Run(string(test.chip)+"/"+test.expected, func(t *testing.T) {
			if _, _, err := runAssembly(t, test.chip, test.body); err == nil || !strings.Contains(err.Error(), test.expected) {
				t.Errorf("%s: got error %v, expected %q", test.body, err, test.expected)
			}
		})
	}
}

func TestInlineAndExternalClassFunctionsCostTheSame(t *testing.T) {
	const (
		declarations = "#include <stdint.h>\nvoid net_predict(const int32_t in[], int32_t out[]);\n"
		class        = "int net_class(const int32_t out[]) { return out[1] > out[0] ? 1 : -1; }\n"
		source       = `#include "net.h"
static const int32_t table[] = {10, -20, 30, 40};
void net_predict(const int32_t in[], int32_t out[]) { out[0] = in[0] / in[1]; out[1] = table[in[0] & 3]; }
int32_t net_unused(int32_t x);
int32_t net_unused(int32_t x) { return x * x; }
`
	)
	for _, name := range chip.ListNames() {
		t.Run(string(name), func(t *testing.T) {
			emulator.RequireTools(t, name)
			var costs []chip.Cost
			for _, texts := range [][2]string{{"static inline " + class, ""}, {"int net_class(const int32_t out[]);\n", class}} {
				files := []emulator.File{{Name: "net.h", Text: []byte(declarations + texts[0])}, {Name: "net.c", Text: []byte(source + texts[1])}}
				program, err := emulator.Compile(files, emulator.Options{
					Chip: name, Name: "net", OutputCount: 2, IsClassifier: true, Part: "atmega1284p",
					Flags: strings.Fields("-std=c99 -Wall -Wextra -Wconversion -pedantic -Werror"),
				})
				if err != nil {
					t.Fatal(err)
				}
				results, err := program.Run([][]int32{{-100_000, 7}, {9, 2}})
				if err != nil {
					t.Fatal(err)
				}
				for i, expected := range [][]int32{{-14285, 10, 1}, {4, -20, -1}} {
					if got := append(results[i].Outputs, int32(results[i].Class)); !slices.Equal(got, expected) {
						t.Errorf("row %d: got outputs and class %v, expected %v", i, got, expected)
					}
				}
				if (program.StaticRAM == 16) != (name == chip.AVR) || results[0].ClassCycles == 0 {
					t.Errorf("got %d bytes of static RAM and %d cycles for the class", program.StaticRAM, results[0].ClassCycles)
				}
				costs = append(costs, chip.Cost{Flash: program.Flash, RAM: results[0].Stack, Cycles: results[0].Cycles})
			}
			// The order of the functions changes the padding between them.
			if padding := costs[0].Flash - costs[1].Flash; max(padding, -padding) > 2 || costs[0].Cycles != costs[1].Cycles || costs[0].RAM != costs[1].RAM {
				t.Errorf("inline: %v; external: %v", costs[0], costs[1])
			}
		})
	}
}
