// Usage: runner CORE, where CORE is cortex-m0, cortex-m4, rv32i, rv32ec or an AVR part.
//
// Standard input has a Request, the flash image, the static data and the rows. For each row,
// standard output has the cycles of each call, the stack size, the class, whether there are outputs,
// and the outputs.
// Every number has 32 bits, and the host must be little-endian like the chips.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runner.h"

enum { STACK_ALIGNMENT = 16, GARBAGE_STACK_SIZE = 4096 };

Request request;
uint32_t program_counter;
static uint32_t row_index;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "row %" PRIu32 ", pc %#" PRIx32 ": ", row_index, program_counter);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    exit(1);
}

uint32_t generate_garbage(void)
{
    static uint32_t state = 0x9e3779b9; // xorshift32
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

void record_progress(Call *call, uint32_t stack_bottom)
{
    if (stack_bottom > call->stack_top) fail("stack underflow by %" PRIu32 " bytes", stack_bottom - call->stack_top);
    const uint32_t stack_size = call->stack_top - stack_bottom;
    const uint32_t capacity = call->stack_top - request.data_address - request.data_size;
    if (stack_size > capacity) fail("stack overflow: %" PRIu32 " bytes are in use, and RAM has %" PRIu32, stack_size, capacity);
    if (stack_size > call->stack_size) call->stack_size = stack_size;
    if (call->cycles > request.max_cycles) fail("no return within Options.MaxCycles = %" PRIu32, request.max_cycles);
}

void check_write(const Call *call, uint32_t address, uint32_t size, uint32_t stack_bottom)
{
    const uint64_t end = (uint64_t)address + size;
    if (address >= stack_bottom && end <= call->stack_top) return;
    if (address >= call->output_start && end <= call->output_end) return;
    fail("write to %#" PRIx32 ", outside the stack frame and out[]", address);
}

static void read_input(void *destination, size_t size)
{
    if (fread(destination, 1, size, stdin) != size) fail("standard input is truncated");
}

static void fill_garbage(const Emulator *emulator, uint32_t start, uint32_t end)
{
    for (uint32_t address = start; address < end; address++) *emulator->get_memory(address) = (uint8_t)generate_garbage();
}

int main(int argc, char **argv)
{
    if (argc != 2) fail("expected 1 argument, got %d", argc - 1);
    read_input(&request, sizeof request);
    uint8_t *flash = calloc(request.flash_size + 4, 1); // decoders read four bytes at any instruction
    if (flash == NULL) fail("cannot allocate %" PRIu32 " bytes", request.flash_size);
    read_input(flash, request.flash_size);

    const bool is_avr = strncmp(argv[1], "at", 2) == 0;
    const Emulator *emulator = is_avr ? &avr_emulator : &unicorn_emulator;
    const uint32_t ram_end = emulator->open(argv[1], flash), data_end = request.data_address + request.data_size;
    const uint32_t input_size = 4 * request.input_count, output_size = 4 * request.output_count;
    const uint32_t state_size = (request.state_size + 3) & ~3u;
    if (data_end + input_size + output_size + state_size + STACK_ALIGNMENT > ram_end) fail("static data, in[] and out[] exceed the RAM");
    read_input(emulator->get_memory(request.data_address), request.data_size);

    const uint32_t state = ram_end - state_size, output = state - output_size, input = output - input_size;
    const uint32_t stack_top = is_avr ? input : input / STACK_ALIGNMENT * STACK_ALIGNMENT;
    const uint32_t garbage_start = stack_top - data_end > GARBAGE_STACK_SIZE ? stack_top - GARBAGE_STACK_SIZE : data_end;
    const bool is_stream = state_size > 0;
    if (is_stream) {
        Call reset = {.function = request.reset_address, .arguments = {state}, .stack_top = stack_top, .output_start = state, .output_end = ram_end};
        fill_garbage(emulator, state, ram_end);
        emulator->call(&reset);
    }
    for (row_index = 0; row_index < request.row_count; row_index++) {
        fill_garbage(emulator, garbage_start, state);
        read_input(emulator->get_memory(input), input_size);
        Call predict = {.function = request.predict_address, .arguments = {input, output, generate_garbage()}};
        if (is_stream) predict = (Call){.function = request.push_address, .arguments = {state, input, output}};
        predict.stack_top = stack_top, predict.output_start = output, predict.output_end = state + request.state_size;
        Call classify = {.function = request.class_address, .arguments = {output, generate_garbage(), generate_garbage()}, .stack_top = stack_top};
        emulator->call(&predict);
        const uint32_t has_outputs = is_stream ? predict.result : 1;
        if (request.has_class && has_outputs) emulator->call(&classify);
        const uint32_t stack_size = predict.stack_size > classify.stack_size ? predict.stack_size : classify.stack_size;
        const uint32_t response[] = {predict.cycles, classify.cycles, stack_size, classify.result, has_outputs};
        fwrite(response, sizeof response, 1, stdout);
        fwrite(emulator->get_memory(output), 1, output_size, stdout);
    }
    return fflush(stdout) != 0;
}
