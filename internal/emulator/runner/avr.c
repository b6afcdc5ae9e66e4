// Runs AVR code in simavr, one instruction at a time.
#include <inttypes.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>
#include <stdarg.h>
#include <stdio.h>

#include "runner.h"

enum {
    CALLEE_SAVED_MASK = 0x3003fffc, // r2 to r17, r28 and r29
    OUT_MASK = 0xfe0f, OUT_SPL = 0xbe0d, OUT_SPH = 0xbe0e,
};

static avr_t *avr;

// simavr only logs an invalid instruction or address, and continues.
static void handle_log(avr_t *, const int level, const char *format, va_list arguments)
{
    if (level != LOG_ERROR) return;
    char message[256];
    vsnprintf(message, sizeof message, format, arguments);
    fail("simavr: %s", message);
}

static uint32_t open_core(const char *part, const uint8_t *flash)
{
    avr_global_logger_set(handle_log);
    avr = avr_make_mcu_by_name(part);
    if (avr == NULL || avr_init(avr) != 0) fail("simavr has no part %s", part);
    avr->log = LOG_ERROR;
    if (request.flash_size > avr->flashend) fail("%" PRIu32 " bytes do not fit in the flash of %s; set Options.Part", request.flash_size, part);
    avr_loadcode(avr, (uint8_t *)flash, request.flash_size, 0);
    return avr->ramend + 1u;
}

static uint8_t *get_memory(uint32_t address) { return avr->data + address; }

static uint16_t read_word(const uint8_t *bytes) { return (uint16_t)(bytes[0] | bytes[1] << 8); }

// Reports whether the part has an instruction, among those that simavr accepts on every part.
// Instructions that control the chip (SLEEP, BREAK, WDR, SPM) have no use in a model either.
static bool is_supported(uint16_t code)
{
    if (code == 0x95d8 || (code & 0xfe0e) == 0x9006) return avr->rampz != 0; // ELPM
    if ((code & 0xfeff) == 0x9419) return avr->eind != 0;                    // EIJMP, EICALL
    if ((code & 0xfe0c) == 0x9204 || (code & 0xff0f) == 0x940b) return false; // XCH, LAS, LAC, LAT, DES
    return (code & 0xff8f) != 0x9588 || code == 0x95c8;                      // the exception is LPM
}

// Returns the address that the instruction at pc stores to, or -1 if it is no ST, STD or STS.
static int32_t find_store_address(uint16_t code)
{
    if ((code & 0xd200) == 0x8200) { // STD
        const int offset = (code & 7) | (code >> 7 & 0x18) | (code >> 8 & 0x20);
        return read_word(avr->data + (code & 8 ? R_YL : R_ZL)) + offset;
    }
    const int mode = code & 0xf;
    if ((code & 0xfe00) != 0x9200 || mode == 0xf) return -1; // 0xf is PUSH
    if (mode == 0) return read_word(avr->flash + avr->pc + 2);
    const int has_predecrement = (mode & 3) == 2;
    return (uint16_t)(read_word(avr->data + (mode >= 0xc ? R_XL : mode >= 8 ? R_YL : R_ZL)) - has_predecrement);
}

static void call_function(Call *call)
{
    uint8_t initial_values[32];
    for (int n = 0; n < 32; n++) avr->data[n] = initial_values[n] = (uint8_t)generate_garbage();
    for (int flag = S_C; flag <= S_I; flag++) avr->sreg[flag] = generate_garbage() & 1;
    const uint8_t interrupt_flag = avr->sreg[S_I];
    avr->data[1] = 0;
    for (int i = 0; i < 3; i++) {
        avr->data[24 - 2 * i] = (uint8_t)call->arguments[i];
        avr->data[25 - 2 * i] = (uint8_t)(call->arguments[i] >> 8);
    }
    const uint32_t return_address = avr->flashend - 1;
    _avr_sp_set(avr, (uint16_t)(call->stack_top - 1)); // it points to the first free byte
    _avr_push_addr(avr, return_address);

    const avr_cycle_count_t start_cycle = avr->cycle;
    bool is_updating_stack_pointer = false; // between the writes of its two bytes
    uint32_t stack_bottom = 0;
    for (avr->pc = 2 * call->function;; avr->pc = avr_run_one(avr)) {
        if (!is_updating_stack_pointer) stack_bottom = _avr_sp_get(avr) + 1u;
        call->cycles = (uint32_t)(avr->cycle - start_cycle);
        record_progress(call, stack_bottom);
        if (avr->pc == return_address) break;
        if (avr->pc >= request.flash_size) fail("jump to %#" PRIx32 ", outside the program", avr->pc);
        program_counter = avr->pc;
        const uint16_t code = read_word(avr->flash + avr->pc);
        if (!is_supported(code)) fail("unsupported instruction %#x", code);
        const int32_t address = find_store_address(code);
        if (address >= 0) check_write(call, (uint32_t)address, 1, stack_bottom);
        if ((code & OUT_MASK) == OUT_SPH || (code & OUT_MASK) == OUT_SPL) is_updating_stack_pointer ^= true;
        avr->run_cycle_count = 0; // makes avr_run_one return after one instruction
    }

    if (_avr_sp_get(avr) + 1u != call->stack_top) fail("the stack pointer is not preserved");
    if (avr->sreg[S_I] != interrupt_flag) fail("the interrupt flag is not preserved");
    if (avr->data[1] != 0) fail("register r1 is not preserved: it must be 0, got %d", avr->data[1]);
    for (int n = 0; n < 32; n++) {
        if (CALLEE_SAVED_MASK >> n & 1 && avr->data[n] != initial_values[n]) fail("register r%d is not preserved", n);
    }
    call->result = (uint32_t)(int16_t)read_word(avr->data + 24);
}

const Emulator avr_emulator = {open_core, get_memory, call_function};
