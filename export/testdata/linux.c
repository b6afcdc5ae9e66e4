// What check.c needs to run as a Linux program on RISC-V or ARM, with no libc.

int main(void);

#ifdef __riscv
enum { WRITE = 64, EXIT = 93 };
#define REGISTER(n) __asm__("a" #n)
#define TRAP "ecall"
#else
enum { WRITE = 4, EXIT = 1 };
#define REGISTER(n) __asm__("r" #n)
#define TRAP "svc 0"
#endif

static void syscall(long number, long a, long b, long c)
{
    register long r7 REGISTER(7) = number, r0 REGISTER(0) = a, r1 REGISTER(1) = b, r2 REGISTER(2) = c;
    __asm__ volatile(TRAP : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
}

int putchar(int c)
{
    const char byte = (char)c;
    syscall(WRITE, 1, (long)&byte, 1);
    return c;
}

void _start(void) { syscall(EXIT, main(), 0, 0); }
