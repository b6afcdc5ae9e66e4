// Runs Cortex-M and RISC-V code in Unicorn, and models its cycles from the trace.
#include <inttypes.h>
#include <string.h>
#include <unicorn/unicorn.h>

#include "runner.h"

enum { RAM_SIZE = 1 << 20, PAGE_SIZE = 4096, TAKEN_BRANCH_PENALTY = 2 };

// A calling convention. Register number n has the identifier first_register + n in Unicorn.
typedef struct {
    char register_prefix;
    int first_register, register_count, first_argument;
    int stack_pointer, link_register;
    uint32_t callee_saved_mask;
} Convention;

static const Convention arm_convention = {'r', UC_ARM_REG_R0, 13, 0, UC_ARM_REG_SP, UC_ARM_REG_LR, 0x0ff0};
static const Convention riscv_convention = {'x', UC_RISCV_REG_X0, 32, 10, UC_RISCV_REG_SP, UC_RISCV_REG_RA, 0x0ffc0318};

static uc_engine *engine;
static const Convention *convention;
static bool is_arm, is_cortex_m0, is_cortex_m4, is_rv32ec;
static const uint8_t *flash_image;
static _Alignas(PAGE_SIZE) uint8_t ram[RAM_SIZE];
static uint32_t return_address; // just after the image

// The state of the current call.
static struct {
    Call *call;
    Instruction instruction;         // the last one that started
    uint32_t next_address;           // of the instruction after it in memory
    int it_block_remainder;          // how many instructions from next_address on are conditional
    uint32_t write_start, write_end; // the addresses that it wrote, or 0
} trace;

static void check_status(uc_err status)
{
    if (status != UC_ERR_OK) fail("%s", uc_strerror(status));
}

static uint32_t read_register(int identifier)
{
    uint64_t value = 0;
    check_status(uc_reg_read(engine, identifier, &value));
    return (uint32_t)value;
}

static void write_register(int identifier, uint64_t value) { check_status(uc_reg_write(engine, identifier, &value)); }

static uint32_t fetch_code(uint32_t address)
{
    uint32_t code;
    if (address - request.flash_address >= request.flash_size) fail("jump to %#" PRIx32 ", outside the program", address);
    memcpy(&code, flash_image + (address - request.flash_address), sizeof code);
    return code;
}

// Accounts for the effects of the last instruction, given the address that follows it in the trace.
static void retire_instruction(uint32_t address)
{
    const uint32_t stack_pointer = read_register(convention->stack_pointer);
    if (trace.write_end != 0) check_write(trace.call, trace.write_start, trace.write_end - trace.write_start, stack_pointer);
    trace.write_start = trace.write_end = 0;

    // Unicorn does not report an instruction of an IT block whose condition fails. It takes one cycle.
    // A branch can only be the last instruction of a block.
    for (; trace.it_block_remainder > 0 && trace.next_address != address; trace.it_block_remainder--) {
        trace.next_address += get_thumb_size(fetch_code(trace.next_address));
        trace.instruction = (Instruction){0};
        trace.call->cycles++;
    }
    if (is_arm && (address != trace.next_address || trace.instruction.is_jump)) {
        trace.call->cycles += TAKEN_BRANCH_PENALTY;
        trace.instruction.is_load = false;
    }
    record_progress(trace.call, stack_pointer);
}

static int count_cycles(Instruction instruction, Instruction previous)
{
    if (instruction.is_load) return is_cortex_m4 && previous.is_load ? 1 : 2;
    if (instruction.is_store) return is_cortex_m0 ? 2 : 1;
    return 1 + instruction.register_count;
}

static void handle_instruction(uc_engine *, uint64_t address, uint32_t size, void *)
{
    if (address == return_address) return;
    retire_instruction((uint32_t)address);
    const uint32_t code = fetch_code((uint32_t)address);
    const Instruction instruction = is_arm ? decode_thumb(code, is_cortex_m0) : decode_riscv(code, is_rv32ec);
    program_counter = (uint32_t)address;
    if (is_arm) size = get_thumb_size(code);
    if (!instruction.is_supported) fail("unsupported instruction %#" PRIx32, size == 2 ? code & 0xffff : code);
    trace.call->cycles += count_cycles(instruction, trace.instruction);
    trace.instruction = instruction;
    trace.next_address = program_counter + size;
    trace.it_block_remainder = trace.it_block_remainder > 0 ? trace.it_block_remainder - 1 : instruction.it_block_length;
}

static void handle_memory_access(uc_engine *, uc_mem_type type, uint64_t address, int size, int64_t, void *)
{
    const bool allows_unaligned = is_cortex_m4 && trace.instruction.register_count == 0;
    if (address % (size < 4 ? size : 4) != 0 && !allows_unaligned) fail("unaligned access of %d bytes at %#" PRIx64, size, address);
    if (type != UC_MEM_WRITE) return;
    // A push writes before it moves the stack pointer, so retire_instruction checks the range.
    if (trace.write_end == 0 || address < trace.write_start) trace.write_start = (uint32_t)address;
    if (address + size > trace.write_end) trace.write_end = (uint32_t)(address + size);
}

static uint32_t open_core(const char *core, const uint8_t *flash)
{
    is_cortex_m0 = strcmp(core, "cortex-m0") == 0;
    is_cortex_m4 = strcmp(core, "cortex-m4") == 0;
    is_rv32ec = strcmp(core, "rv32ec") == 0;
    is_arm = is_cortex_m0 || is_cortex_m4;
    convention = is_arm ? &arm_convention : &riscv_convention;
    flash_image = flash;
    return_address = (request.flash_address + request.flash_size + 8) & ~3u;

    // The decoders restrict these cores to the chip's instructions.
    check_status(is_arm ? uc_open(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS, &engine) : uc_open(UC_ARCH_RISCV, UC_MODE_RISCV32, &engine));
    check_status(uc_mem_map(engine, request.flash_address, (request.flash_size / PAGE_SIZE + 2) * PAGE_SIZE, UC_PROT_READ | UC_PROT_EXEC));
    check_status(uc_mem_write(engine, request.flash_address, flash, request.flash_size));
    check_status(uc_mem_map_ptr(engine, request.data_address, RAM_SIZE, UC_PROT_READ | UC_PROT_WRITE, ram));
    uc_hook hook;
    check_status(uc_hook_add(engine, &hook, UC_HOOK_CODE, handle_instruction, NULL, 1, 0));
    check_status(uc_hook_add(engine, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, handle_memory_access, NULL, 1, 0));
    return request.data_address + RAM_SIZE;
}

static uint8_t *get_memory(uint32_t address) { return ram + (address - request.data_address); }

static void call_function(Call *call)
{
    const uint32_t thumb_bit = is_arm;
    const int first_argument = convention->first_register + convention->first_argument;
    uint32_t initial_values[32] = {0};
    for (int n = 1; n < convention->register_count; n++) {
        write_register(convention->first_register + n, initial_values[n] = generate_garbage());
    }
    for (int i = 0; i < 3; i++) write_register(first_argument + i, call->arguments[i]);
    write_register(convention->stack_pointer, call->stack_top);
    write_register(convention->link_register, return_address | thumb_bit);

    memset(&trace, 0, sizeof trace);
    trace.call = call;
    trace.next_address = call->function & ~thumb_bit;
    check_status(uc_emu_start(engine, call->function, return_address, 0, 0));
    if (read_register(is_arm ? UC_ARM_REG_PC : UC_RISCV_REG_PC) != return_address) fail("the core halted");
    retire_instruction(return_address);

    if (read_register(convention->stack_pointer) != call->stack_top) fail("the stack pointer is not preserved");
    for (int n = 1; n < convention->register_count; n++) {
        if (convention->callee_saved_mask >> n & 1 && read_register(convention->first_register + n) != initial_values[n]) {
            fail("register %c%d is not preserved", convention->register_prefix, n);
        }
    }
    call->result = read_register(first_argument);
}

const Emulator unicorn_emulator = {open_core, get_memory, call_function};
