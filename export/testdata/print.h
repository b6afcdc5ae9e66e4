// Output for test programs that have only putchar.

#include <stdint.h>

int putchar(int c);

static void print_hex(uint32_t value, int digit_count)
{
    while (digit_count-- > 0) {
        const int digit = (int)(value >> 4 * digit_count & 15);
        putchar(digit < 10 ? '0' + digit : 'a' + digit - 10);
    }
}
