/* Allocates under aarch64 frames that no ordinary rule covers: in the handler of a fault in a leaf
 * function (size 5001), and under wrong unwind data (sizes from 5002). */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "stacks/programs/frame.h"

/* Each calls its argument, with an address that is not mapped in x29. */
#define THROUGH(name, rules)                                                                 \
    void name(void (*function)(void));                                                       \
    __asm__(".pushsection .text; .balign 4; .type " #name ", %function; " #name ":"          \
            ".cfi_startproc; stp x29, x30, [sp, -16]!; mov x29, 0x2000; " rules ";"          \
            "blr x0; ldp x29, x30, [sp], 16; ret; .cfi_endproc; .size " #name ", . - " #name \
            "; .popsection")

THROUGH(poses_as_leaf, "");
THROUGH(junk_for_frame, ".cfi_def_cfa x29, 16; .cfi_offset x30, -8");

static sigjmp_buf landing;
static volatile size_t size = 5001;
static int *volatile nowhere;

/* NOLINTBEGIN(bugprone-signal-handler): the fault interrupts no allocator */
static FRAME void allocate(void)
{
    void *block = malloc(size++);

    USE(block);
    free(block);
}
/* NOLINTEND(bugprone-signal-handler) */

static FRAME void on_fault(int number)
{
    allocate();
    siglongjmp(landing, number);
}

static FRAME void leaf(void)
{
    *nowhere = 1;
}

static FRAME void calls_leaf(void)
{
    leaf();
    USE(1);
}

int main(void)
{
    signal(SIGSEGV, on_fault);
    if (!sigsetjmp(landing, 1))
        calls_leaf();
    signal(SIGSEGV, SIG_DFL);
    poses_as_leaf(allocate);
    junk_for_frame(allocate);
    return 0;
}
