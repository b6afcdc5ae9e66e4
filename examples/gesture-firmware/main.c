// Classifies a stream of accelerometer samples on an ATmega328P, and prints each window's gesture on
// the serial port. docs/gestures.md makes gesture.h, gesture.c and session.inc.

#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stdlib.h>

#include "gesture.h"

// A recording in flash stands in for the sensor.
static const int16_t session[][3] PROGMEM = {
#include "session.inc"
};

static void read_sensor(int index, int32_t sample[])
{
    sample[GESTURE_IN_X] = (int16_t)pgm_read_word(&session[index][0]);
    sample[GESTURE_IN_Y] = (int16_t)pgm_read_word(&session[index][1]);
    sample[GESTURE_IN_Z] = (int16_t)pgm_read_word(&session[index][2]);
}

static void print(const char *text)
{
    for (; *text; text++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = (uint8_t)*text;
    }
}

int main(void)
{
    static const char *const names[] = GESTURE_NAMES;
    static gesture_state state;

    UBRR0 = 103; // 9600 baud at 16 MHz
    UCSR0B = 1 << TXEN0;

    gesture_reset(&state);
    for (int index = 0; index < (int)(sizeof session / sizeof *session); index++) {
        int32_t sample[GESTURE_CHANNELS], out[GESTURE_OUTPUTS];
        read_sensor(index, sample);
        if (gesture_push(&state, sample, out)) {
            char digits[8];
            print(itoa(index + 1, digits, 10));
            print(" ");
            print(names[gesture_class(out)]);
            print("\r\n");
        }
    }

    cli();
    sleep_mode(); // for good, which also ends a simulation
}
