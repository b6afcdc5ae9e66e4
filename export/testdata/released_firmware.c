// Firmware for the header of the first release, which scales each number with a bare shift.
// It must keep working, so it is never updated.

#include <avr/interrupt.h>
#include <avr/sleep.h>

#include "penguins.h"

static void print(const char *text)
{
    for (; *text; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = (uint8_t)*text;
    }
}

int main(void)
{
    static const char *const names[] = PENGUINS_NAMES;
    int32_t in[PENGUINS_INPUTS], out[PENGUINS_OUTPUTS];

    UBRR0 = 103; // 9600 baud at 16 MHz
    UCSR0B = 1 << TXEN0;

    in[PENGUINS_IN_ISLAND] = PENGUINS_CODE_ISLAND_BISCOE;
    in[PENGUINS_IN_BILL_LENGTH_MM] = INT32_C(48) << PENGUINS_SHIFT_BILL_LENGTH_MM;
    in[PENGUINS_IN_BILL_DEPTH_MM] = INT32_C(29) << (PENGUINS_SHIFT_BILL_DEPTH_MM - 1); // 14.5
    in[PENGUINS_IN_FLIPPER_LENGTH_MM] = INT32_C(217) << PENGUINS_SHIFT_FLIPPER_LENGTH_MM;
    in[PENGUINS_IN_BODY_MASS_G] = INT32_C(5100) << PENGUINS_SHIFT_BODY_MASS_G;
    in[PENGUINS_IN_SEX] = PENGUINS_MISSING;
    penguins_predict(in, out);

    print(names[penguins_class(out)]);
    print("\r\n");

    cli();
    sleep_mode(); // for good, which also ends a simulation
}
