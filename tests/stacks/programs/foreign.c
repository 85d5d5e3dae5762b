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
DESCRIBED(junk_in_expression, ".cfi_escape 0x0f, 4, 0x76, 0, 0x06, 0x06");
DESCRIBED(endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");
DESCRIBED(divides_by_zero, ".cfi_escape 0x0f, 3, 0x31, 0x30, 0x1b");
DESCRIBED(empty_expression, ".cfi_escape 0x0f, 2, 0x22, 0x13");
DESCRIBED(junk_for_saved_register, ".cfi_def_cfa_offset 32; .cfi_escape 0x10, 16, 2, 0x76, 0");
DESCRIBED(false_signal_frame, ".cfi_signal_frame; .cfi_def_cfa_offset 0; .cfi_offset 16, -8");
/* Right: rsp + 32 again, by a loop that adds 8 four times, and with rbp at CFA - (1 << 4). */
DESCRIBED(by_long_expression,
          ".cfi_escape 0x0f, 14, 0x77, 0, 0x34, 0x16, 0x23, 8, 0x16, 0x31, 0x1c, 0x12, 0x28, 0xf6, "
          "0xff, 0x13; .cfi_escape 0x10, 6, 4, 0x31, 0x34, 0x24, 0x1c");
/* Right, with an inner state restored while an outer one is not. */
DESCRIBED(by_nested_states, ".cfi_remember_state; .cfi_def_cfa_offset 32; .cfi_offset %rbp, -16;"
                            ".cfi_remember_state; .cfi_def_cfa_offset 64; .cfi_remember_state;"
                            ".cfi_restore_state; .cfi_restore_state");
through_fn code_to_copy;
extern const char code_end[];
__asm__(".pushsection .text; code_to_copy: " BODY "; code_end: .popsection");

void register_frame(const void *frames) __asm__("__register_frame");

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
    through_fn *const frames[] = {
        (through_fn *)pages,     without_data,       junk_for_address,
        junk_for_frame,          huge_frame,         empty_frame,
        junk_for_aligned_frame,  by_expression,      junk_in_other_register,
        lost_register,           invalid_program,    junk_in_expression,
        endless_expression,      divides_by_zero,    empty_expression,
        junk_for_saved_register, false_signal_frame, by_long_expression,
        by_nested_states};

    memcpy(pages, (const void *)code_to_copy, (size_t)(code_end - (const char *)code_to_copy));
    if (mprotect(pages, 1 << 12, PROT_READ | PROT_EXEC) ||
        mprotect(pages + (1 << 12), 1 << 12, PROT_NONE))
        return 1;
    /* As a JIT compiler would, but with an FDE whose CIE is nowhere. */
    static const uint32_t wrong_frames[] = {20, 0x7fff0000, 0, 0, UINT32_MAX, 0, 0};
    register_frame(wrong_frames);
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
