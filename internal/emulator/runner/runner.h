// The interface between the runner's protocol (main.c), its emulators and its instruction decoders.
#ifndef RUNNER_H
#define RUNNER_H

#include <stdbool.h>
#include <stdint.h>

// The start of standard input. It matches type request in run.go.
typedef struct {
    uint32_t flash_address, flash_size; // of the image
    uint32_t data_address, data_size;   // of the initial values of static variables
    uint32_t predict_address, has_class, class_address;
    uint32_t reset_address, push_address;
    uint32_t state_size; // 0 unless the rows are the samples of a stream
    uint32_t input_count, output_count, row_count;
    uint32_t max_cycles; // for one call
} Request;

// One call of a function with up to three pointer arguments.
typedef struct {
    uint32_t function, arguments[3];
    uint32_t stack_top;                 // the stack is below this address
    uint32_t output_start, output_end;  // the only writable addresses outside the stack
    uint32_t result, cycles, stack_size; // set by the call
} Call;

typedef struct {
    // Loads the image, and returns the address after the last byte of RAM.
    uint32_t (*open)(const char *core, const uint8_t *flash);
    // Returns the host's pointer to an address in RAM.
    uint8_t *(*get_memory)(uint32_t address);
    void (*call)(Call *call);
} Emulator;

extern const Emulator avr_emulator, unicorn_emulator;
extern Request request;

// The address of the current instruction, for error messages.
extern uint32_t program_counter;

// Prints an error with the row and program_counter, and exits.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Returns a pseudo-random value, for registers and memory that a function must not depend on.
uint32_t generate_garbage(void);

// Updates call->stack_size, and enforces the limits on the stack and on call->cycles.
// stack_bottom is the lowest address that is allocated to the stack.
void record_progress(Call *call, uint32_t stack_bottom);

// Fails unless the size bytes at address are in the allocated stack, in out[] or in the state.
void check_write(const Call *call, uint32_t address, uint32_t size, uint32_t stack_bottom);

// What the cycle model needs to know about an instruction.
typedef struct {
    bool is_supported;
    bool is_load;         // of one register
    bool is_store;        // of one register
    bool is_jump;         // taken even if its target is the next instruction
    int register_count;   // of a multiple load or store, or else 0
    int it_block_length;  // of an IT instruction, or else 0
} Instruction;

// Each takes the four bytes at the instruction's address, in little-endian order.
int get_thumb_size(uint32_t code);
Instruction decode_thumb(uint32_t code, bool is_cortex_m0);
Instruction decode_riscv(uint32_t code, bool is_rv32ec);

#endif
