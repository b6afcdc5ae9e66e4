// What check.c needs to run under simavr: output on the serial port, and a stop.

#include <avr/interrupt.h>
#include <avr/sleep.h>

int putchar(int c)
{
    UCSR0B = 1 << TXEN0;
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = (uint8_t)c;
    return c;
}

__attribute__((destructor)) static void stop(void)
{
    cli();
    sleep_mode();
}
