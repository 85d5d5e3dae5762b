/* Interrupts a hook at one instruction after another, through the processor's trap flag. The
 * handler maps memory too, and then returns or leaves by siglongjmp. Mappings stand in for blocks,
 * since the C library's malloc cannot be interrupted like this. Prints the number of rounds.
 * Usage: stepped return|leave STRIDE */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "known.h"

enum { TRAP_FLAG = 0x100, SYSCALL_CODE = 0x050f };

static sigjmp_buf landing;
static volatile long steps_left;
static volatile bool is_stepping, leaves;

static FRAME void map(size_t size)
{
    void *pages = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    syscall(SYS_munmap, pages, size);
}

static FRAME void in_handler(void)
{
    map(3 << 12);
}

/* A trap is fatal while it is blocked, so stepping ends where the recorder blocks signals. */
static bool is_about_to_block(const greg_t *registers)
{
    uint16_t code;

    memcpy(&code, (const void *)registers[REG_RIP], sizeof code);
    return code == SYSCALL_CODE && registers[REG_RAX] == SYS_rt_sigprocmask &&
           (int)registers[REG_RDI] == SIG_BLOCK;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)number, (void)info;
    registers[REG_EFL] |= TRAP_FLAG;
    if (is_stepping && --steps_left > 0 && !is_about_to_block(registers))
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    if (!is_stepping)
        return;
    in_handler();
    if (leaves)
        siglongjmp(landing, 1);
}

static FRAME void one_way(size_t size)
{
    map(size);
    USE(1);
}

static FRAME void other_way(size_t size)
{
    map(size);
    USE(2);
}

/* Returns whether the hook ended before the steps did. */
static FRAME bool run_round(long steps)
{
    steps_left = steps;
    if (!sigsetjmp(landing, 1)) {
        is_stepping = true;
        raise(SIGTRAP);
        one_way(1 << 12);
    }
    is_stepping = false;
    errno = EDOM;
    other_way(2 << 12);
    if (errno != EDOM)
        exit(1);
    return steps_left > 0;
}

int main(int argc, char **argv)
{
    long rounds = 0;

    if (argc != 3)
        return 2;
    leaves = argv[1][0] == 'l';
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    /* Several in a row, since a round also ends early at a flush or a growing table. */
    for (long whole = 0, stride = strtol(argv[2], NULL, 10); whole < 5; rounds++)
        whole = run_round(1 + rounds * stride) ? whole + 1 : 0;
    printf("%ld\n", rounds);
    return 0;
}
