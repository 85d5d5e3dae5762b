/* Runs the aarch64 detour of litl_record --attach under an emulator, which has no ptrace. A
 * signal's handler stands in for the stop, and its context for the thread's registers. */
#include "config.h"

#ifdef __aarch64__
#define HAVE_LIBDW 1 /* this part needs none */

#include <assert.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "utils/litl_record/divert_aarch64.c" /* NOLINT(bugprone-suspicious-include) */

static mcontext_t *stopped;
static uint8_t *code;
static volatile sig_atomic_t entered;
static enum call_state pretended;
static void *error_state = &error_state;

long ptrace(enum __ptrace_request request, ...)
{
    va_list list;

    va_start(list, request);
    (void)va_arg(list, pid_t);
    long set = va_arg(list, long);
    struct iovec *place = va_arg(list, struct iovec *);
    va_end(list);
    const struct fpsimd_context *vectors = (const void *)stopped->__reserved;
    if (request == PTRACE_SETREGSET)
        memcpy(stopped->regs, place->iov_base, place->iov_len);
    else if (request == PTRACE_GETREGSET && set == NT_PRSTATUS)
        memcpy(place->iov_base, stopped->regs, place->iov_len);
    else if (request == PTRACE_GETREGSET && set == NT_PRFPREG)
        memcpy(mempcpy(place->iov_base, vectors->vregs, sizeof vectors->vregs), &vectors->fpsr, 8);
    else
        return -1;
    return 0;
}

uint64_t stack_image_push(struct stack_image *image, const void *data, size_t size)
{
    return (uintptr_t)memcpy((void *)(image->start -= size), data, size);
}

static void enter(void)
{
    errno = 0;
    error_state = NULL;
    __asm__ volatile(".irp n, 0, 1, 7, 16, 23, 31\n movi v\\n\\().16b, 0\n.endr\n"
                     ".irp n, 1, 2, 7, 9, 12, 15, 18\n mov x\\n, 0\n.endr" ::
                         : "x1", "x2", "x7", "x9", "x12", "x15", "x18");
    entered = 1;
}

static void *find_entry(void)
{
    return (void *)enter;
}

static void on_alarm(int number, siginfo_t *info, void *context)
{
    static struct stack_image image;
    struct stopped_thread thread = {.tid = number};
    struct injection injection = {.dlopen = (uintptr_t)find_entry,
                                  .dlsym = (uintptr_t)find_entry,
                                  .dlerror = (uintptr_t)find_entry,
                                  .errno_location = (uintptr_t)__errno_location,
                                  .dlerror_state = (uintptr_t)&error_state - (uintptr_t)&errno,
                                  .all_signals = UINT64_MAX,
                                  .rest = UINT64_MAX};

    (void)info;
    stopped = &((ucontext_t *)context)->uc_mcontext;
    assert(divert_read(&thread, &(struct system_call){.number = -1}));
    thread.state = pretended;
    assert(divert_save(&thread, &image, &injection));
    image.start -= (image.start - sizeof injection) % 16;
    assert(divert_start(&thread, (uintptr_t)code,
                        stack_image_push(&image, &injection, sizeof injection)));
}

/* The way back to restart_syscall changes x0 and x8, so neither is used. */
static void spin_and_check(void)
{
    static uint64_t seen[64];
    register volatile sig_atomic_t *flag __asm__("x27") = &entered;
    register uint64_t *to __asm__("x28") = seen;

#define GENERAL "1,2,3,4,5,6,7,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25"
#define VECTORS "0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"
    __asm__ volatile(".irp n, " GENERAL "\n mov x\\n, \\n\n.endr\n"
                     ".irp n, " VECTORS "\n movi v\\n\\().16b, \\n\n.endr\n"
                     "1: ldr w26, [%0]\n cbz w26, 1b\n"
                     ".irp n, " GENERAL "\n str x\\n, [%1, 8 * \\n]\n.endr\n"
                     ".irp n, " VECTORS "\n umov w26, v\\n\\().b[15]\n"
                     "str x26, [%1, 256 + 8 * \\n]\n.endr\n"
                     :
                     : "r"(flag), "r"(to)
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                       "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22",
                       "x23", "x24", "x25", "x26", "memory");
    for (uint64_t n = 1; n < 32; n++)
        assert((n == 8 || n > 25 || seen[n] == n) && ((n >= 8 && n < 16) || seen[32 + n] == n));
}

int main(void)
{
    static char stack[1 << 16];
    size_t size = (size_t)(divert_code_end - divert_code);
    sigset_t mask, now;

    code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    __builtin___clear_cache(code, mempcpy(code, divert_code, size));
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGVTALRM,
              &(struct sigaction){.sa_sigaction = on_alarm, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              NULL);
    assert(!sigemptyset(&mask) && !sigaddset(&mask, SIGIO) &&
           !sigprocmask(SIG_SETMASK, &mask, NULL));
    for (int i = 0; i < 2; i++) {
        pretended = i ? CALL_CONTINUES : CALL_NONE;
        entered = 0;
        setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
        errno = EDOM;
        spin_and_check();
        assert(errno == EDOM && error_state == &error_state);
        assert(!sigprocmask(SIG_SETMASK, NULL, &now) && !memcmp(&mask, &now, 8));
    }
    return 0;
}
#endif
