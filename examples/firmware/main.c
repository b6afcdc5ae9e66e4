// Names a penguin on an ATmega328P, and prints it on the serial port.
// docs/tutorial.md makes penguins.h and penguins.c.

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
    in[PENGUINS_IN_BILL_LENGTH_MM] = penguins_encode_number(48, 0, PENGUINS_SHIFT_BILL_LENGTH_MM);
    in[PENGUINS_IN_BILL_DEPTH_MM] = penguins_encode_number(29, 1, PENGUINS_SHIFT_BILL_DEPTH_MM); // 29 halves
    in[PENGUINS_IN_FLIPPER_LENGTH_MM] = 217;
    in[PENGUINS_IN_BODY_MASS_G] = 5100;
    in[PENGUINS_IN_SEX] = PENGUINS_MISSING;
    penguins_predict(in, out);

    print(names[penguins_class(out)]);
    print("\r\n");

    cli();
    sleep_mode(); // for good, which also ends a simulation
}
