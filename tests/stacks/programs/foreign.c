/* Allocates under x86-64 frames whose unwind data is missing, wrong or unusual: directly, with
 * sizes from 4001, and from a signal handler, with sizes from 5001. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "known.h"

/* Each calls its first argument, with the second in rbp and in two words of its frame. */
typedef void through_fn(void (*function)(void), uintptr_t junk);

#define BODY \
    "push %rbp; push %rsi; push %rsi; mov %rsi, %rbp; call *%rdi; add $16, %rsp; pop %rbp; ret"
#define THROUGH(name, before, after)                                                       \
    through_fn name;                                                                       \
    __asm__(".pushsection .text; .type " #name ", @function; " #name ": " before "; " BODY \
            "; " after "; .size " #name ", . - " #name "; .popsection")
#define DESCRIBED(name, rules) THROUGH(name, ".cfi_startproc; " rules, ".cfi_endproc")

THROUGH(without_data, "", "");
DESCRIBED(junk_for_address, "");
DESCRIBED(junk_for_frame, ".cfi_def_cfa %rbp, 16");
DESCRIBED(huge_frame, ".cfi_def_cfa_offset 0x7ffffff0");
DESCRIBED(empty_frame, ".cfi_def_cfa_offset 0");
DESCRIBED(junk_for_aligned_frame, ".cfi_escape 0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0");
DESCRIBED(junk_in_other_register, ".cfi_def_cfa %rbx, 16; mov %rsi, %rbx");
DESCRIBED(lost_register, ".cfi_def_cfa %r9, 16");
DESCRIBED(invalid_program, ".cfi_escape 0x0b"); /* restores a state that was never saved */
/* Right, but as an expression: rsp + 32. */
DESCRIBED(by_expression, ".cfi_escape 0x0f, 2, 0x77, 32; .cfi_offset %rbp, -16");
through_fn code_to_copy;
extern const char code_end[];
__asm__(".pushsection .text; code_to_copy: " BODY "; code_end: .popsection");

static size_t size;
static sigjmp_buf landing;

static FRAME void direct(void)
{
    errno = EDOM;
    allocate_size(4000 + size);
    if (errno != EDOM)
        _exit(1);
}

static void on_signal(int number)
{
    allocate_size(5000 + size);
    if (number == SIGSEGV)
        siglongjmp(landing, 1);
}

static FRAME void both_ways(void)
{
    direct();
    raise(SIGUSR1);
}

static FRAME void call_through(through_fn *through, uintptr_t junk)
{
    through(both_ways, junk);
    __asm__ volatile("" : : : "rbx", "memory");
}

int main(void)
{
    char *pages = mmap(NULL, 2 << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const uintptr_t junk[] = {8, (uintptr_t)pages + 6000, (uintptr_t)1 << 63, UINTPTR_MAX - 63, 77};
    through_fn *const frames[] = {(through_fn *)pages,    without_data,   junk_for_address,
                                  junk_for_frame,         huge_frame,     empty_frame,
                                  junk_for_aligned_frame, by_expression,  junk_in_other_register,
                                  lost_register,          invalid_program};

    memcpy(pages, (const void *)code_to_copy, (size_t)(code_end - (const char *)code_to_copy));
    if (mprotect(pages, 1 << 12, PROT_READ | PROT_EXEC) ||
        mprotect(pages + (1 << 12), 1 << 12, PROT_NONE))
        return 1;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_signal}, NULL);
    size = 99;
    if (!sigsetjmp(landing, 1))
        call_through((through_fn *)junk[1], 0);
    signal(SIGSEGV, SIG_DFL);
    for (size = 1; size <= sizeof frames / sizeof *frames; size++)
        for (size_t i = 0; i < sizeof junk / sizeof *junk; i++)
            call_through(frames[size - 1], junk[i]);
    return 0;
}
