/* Allocates, on any processor, in both kinds of handler for a fault in a leaf function (sizes 5001
 * and 5002), and under a wrong expression (5003). */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "stacks/programs/frame.h"

static sigjmp_buf landing;
static volatile size_t size = 5001;
static int *volatile nowhere;

static FRAME void allocate(void)
{
    void *block = malloc(size++);

    USE(block);
    free(block);
}

static FRAME void on_fault(int number)
{
    allocate();
    siglongjmp(landing, number);
}

static FRAME void leaf(void)
{
    *nowhere = 1;
}

static FRAME void fault(int flags)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = flags}, NULL);
    if (!sigsetjmp(landing, 1))
        leaf();
    signal(SIGSEGV, SIG_DFL);
}

/* Its frame is said to be where the word at address 8 points. */
static FRAME void misdescribed(void)
{
    __asm__ volatile(".cfi_remember_state; .cfi_escape 0x0f, 2, 0x38, 0x06" : : : "memory");
    allocate();
    __asm__ volatile(".cfi_restore_state" : : : "memory");
}

int main(void)
{
    fault(0);
    fault(SA_SIGINFO);
    misdescribed();
    USE(1);
    return 0;
}
