/* The detour on aarch64. No jump leaves every register alone, so it goes back by rt_sigreturn. That
 * would make the kernel forget how to continue a sleep; but there x0 is free for a jump. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH && defined(__aarch64__)

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>

#include "utils/litl_record/divert.h"

#define SVC_INSTRUCTION 0xd4000001
#define BRANCH_TYPE_BITS 0xc00

/* Old headers lack these. */
enum { REGSET_SVE = 0x405, REGSET_ZA = 0x40c };
enum { MAGIC_FPSIMD = 0x46508001, MAGIC_SVE = 0x53564501 };

/* The start of the two register sets above. */
struct vector_header {
    uint32_t size, most;
    uint16_t length, longest, has_sve_form, unused;
};

struct frame_record {
    uint32_t magic, size;
    uint32_t words[2];
};

struct signal_frame {
    siginfo_t info;
    ucontext_t context;
};
_Static_assert(offsetof(struct signal_frame, context.uc_mcontext.regs) == 312 &&
                   offsetof(struct signal_frame, context.uc_mcontext.__reserved) == 592,
               "the code below has these offsets");

/* x19 has the injection, x20 a stack of our own, x21 and w22 errno's place and value, and x23 and
 * x24 the same for dlerror. `variant` says whether it goes back to restart_syscall. */
/* clang-format off */
DIVERT_CODE(
    "    mov x19, sp\n"
    "    add x1, x19, .Lall_signals\n"
    "    ldr x2, [x19, .Lmask]\n"
    "    bl .Lset_mask\n"
    "    ldr x0, [x19, .Ldlopen]\n"
    "    cbz x0, .Lunblock\n"

    "    mov x0, 0\n"
    "    mov x1, .Lstack_size\n"
    "    mov x2, 3\n"             /* PROT_READ | PROT_WRITE */
    "    mov x3, 0x22\n"          /* MAP_PRIVATE | MAP_ANONYMOUS */
    "    mov x4, -1\n"
    "    mov x5, 0\n"
    "    mov x8, 222\n"           /* mmap */
    "    svc 0\n"
    "    tbnz x0, 63, .Lunblock\n"
    "    mov x20, x0\n"
    "    add sp, x0, .Lstack_size\n"
    "    msr fpcr, xzr\n"         /* the program may have enabled traps */

    "    ldr x16, [x19, .Lerrno_location]\n blr x16\n"
    "    mov x21, x0\n"
    "    ldr w22, [x0]\n"
    "    ldr x1, [x19, .Ldlerror_state]\n"
    "    add x23, x19, .Lspare\n"
    "    cbz x1, 1f\n"
    "    add x23, x0, x1\n"
    "1:  ldr x24, [x23]\n"
    "    str xzr, [x23]\n"

    "    ldr x0, [x19, .Llibrary_path]\n"
    "    mov x1, 0x102\n"         /* RTLD_NOW | RTLD_GLOBAL */
    "    ldr x16, [x19, .Ldlopen]\n blr x16\n"
    "    cbz x0, .Lfailed\n"
    "    ldr x1, [x19, .Lentry_name]\n"
    "    ldr x16, [x19, .Ldlsym]\n blr x16\n"
    "    cbz x0, .Lfailed\n"
    "    mov x16, x0\n"
    "    mov x0, x19\n"
    "    blr x16\n"
    "    b 2f\n"
    ".Lfailed:\n"
    "    ldr x16, [x19, .Ldlerror]\n blr x16\n"
    "    ldr x1, [x19, .Lfailure_path]\n"
    "    ldr x16, [x19, .Lsymlink]\n blr x16\n"
    "2:  ldr x16, [x19, .Ldlerror]\n blr x16\n"

    "    str x24, [x23]\n"
    "    str w22, [x21]\n"
    "    mov sp, x19\n"
    "    mov x0, x20\n"
    "    mov x1, .Lstack_size\n"
    "    mov x8, 215\n"           /* munmap */
    "    svc 0\n"

    ".Lunblock:\n"
    "    ldr x1, [x19, .Lmask]\n"
    "    mov x2, 0\n"
    "    bl .Lset_mask\n"
    "    ldp x20, x21, [x19, .Lregisters]\n"
    "    ldr x8, [x19, .Lrest]\n"
    "    tbnz x8, 63, 3f\n"
    "    ldp x0, x1, [x19, .Lrest + 8]\n"
    "    ldp x2, x3, [x19, .Lrest + 24]\n"
    "    ldp x4, x5, [x19, .Lrest + 40]\n"
    "    svc 0\n"
    "    tbnz x0, 63, 3f\n"
    "    ldr x1, [x20, 312]\n"
    "    add x1, x1, x0\n"
    "    str x1, [x20, 312]\n"
    "3:  mov sp, x20\n"
    "    cbnz x21, 4f\n"
    "    mov x8, 139\n"           /* rt_sigreturn */
    "    svc 0\n"

    "4:  add x0, sp, 592 + 8\n"
    "    ldp w1, w2, [x0], 8\n"
    "    msr fpsr, x1\n"
    "    msr fpcr, x2\n"
    "    ld1 {v0.16b - v3.16b}, [x0], 64\n ld1 {v4.16b - v7.16b}, [x0], 64\n"
    "    ld1 {v8.16b - v11.16b}, [x0], 64\n ld1 {v12.16b - v15.16b}, [x0], 64\n"
    "    ld1 {v16.16b - v19.16b}, [x0], 64\n ld1 {v20.16b - v23.16b}, [x0], 64\n"
    "    ld1 {v24.16b - v27.16b}, [x0], 64\n ld1 {v28.16b - v31.16b}, [x0]\n"
    "    add x0, sp, 312\n"
    "    ldr x1, [x0, 264]\n"
    "    msr nzcv, x1\n"
    "    ldp x1, x2, [x0, 8]\n ldp x3, x4, [x0, 24]\n ldp x5, x6, [x0, 40]\n ldr x7, [x0, 56]\n"
    "    ldp x9, x10, [x0, 72]\n ldp x11, x12, [x0, 88]\n ldp x13, x14, [x0, 104]\n"
    "    ldp x15, x16, [x0, 120]\n ldp x17, x18, [x0, 136]\n ldp x19, x20, [x0, 152]\n"
    "    ldp x21, x22, [x0, 168]\n ldp x23, x24, [x0, 184]\n ldp x25, x26, [x0, 200]\n"
    "    ldp x27, x28, [x0, 216]\n ldp x29, x30, [x0, 232]\n"
    "    ldp x8, x0, [x0, 248]\n"
    "    mov sp, x8\n"
    "    mov x8, 128\n"           /* restart_syscall */
    "    ret x0\n"

    ".Lset_mask:\n"
    "    mov x0, 2\n"             /* SIG_SETMASK */
    "    mov x3, 8\n"
    "    mov x8, 135\n"           /* rt_sigprocmask */
    "    svc 0\n"
    "    ret\n");
/* clang-format on */

/* Gives the size that was moved, or 0. */
static size_t move_set(int request, pid_t tid, long set, void *data, size_t size)
{
    struct iovec place = {data, size};

    return ptrace(request, tid, set, &place) ? 0 : place.iov_len;
}

static bool has_svc_at(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == SVC_INSTRUCTION;
}

static enum call_state restart_of(const struct system_call *call)
{
    switch (call->number) {
    case SYS_restart_syscall:
    case SYS_nanosleep:
        return CALL_CONTINUES;
    case SYS_clock_nanosleep:
        return call->arguments[1] & TIMER_ABSTIME ? CALL_RESTARTS_ALONE : CALL_CONTINUES;
    case SYS_futex:
        if ((call->arguments[1] & 0x7f) != 0 && (call->arguments[1] & 0x7f) != 9)
            return CALL_RESTARTS_ALWAYS; /* not FUTEX_WAIT or FUTEX_WAIT_BITSET */
        return call->arguments[3] ? CALL_CONTINUES : CALL_RESTARTS;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return CALL_RESTARTS_ALONE;
    default:
        return CALL_RESTARTS;
    }
}

/* By the time of the stop, the kernel has forgotten the call, and has stepped back to repeat it or
 * put its result in place of the first argument. Only what was seen before tells which. */
bool divert_read(struct stopped_thread *thread, const struct system_call *seen)
{
    struct user_regs_struct *own = &thread->registers;

    if (!move_set(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, own, sizeof *own))
        return false;
    thread->pc = own->pc;
    thread->free_stack = own->sp & ~(uint64_t)15;
    thread->result = (int64_t)own->regs[0];
    thread->call = *seen;
    bool is_same = seen->number >= 0 && own->sp == seen->sp &&
                   !memcmp(own->regs + 1, seen->arguments + 1, 5 * sizeof(uint64_t));
    if (is_same && own->pc == seen->pc)
        thread->state = CALL_ENDED;
    else if (is_same && own->pc == seen->pc - 4)
        thread->state = restart_of(seen);
    else
        thread->call.number = -1, thread->state = CALL_NONE;
    /* It may have begun a sleep since it was seen, which is then best left to the kernel. */
    return thread->state != CALL_NONE || !has_svc_at(thread->tid, own->pc);
}

void divert_repeat_call(struct stopped_thread *thread)
{
    thread->registers.regs[0] = thread->call.arguments[0];
    thread->pc = thread->registers.pc -= 4;
    thread->state = CALL_RESTARTS_ALONE;
    move_set(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, &thread->registers,
             sizeof thread->registers);
}

/* The frame's records are zero from `to` on, which ends them. */
static bool save_vectors(pid_t tid, uint8_t *to, size_t room)
{
    struct user_fpsimd_struct plain;
    struct vector_header header = {0};

    if (!move_set(PTRACE_GETREGSET, tid, NT_PRFPREG, &plain, sizeof plain) ||
        (move_set(PTRACE_GETREGSET, tid, REGSET_ZA, &header, sizeof header) &&
         header.size > sizeof header))
        return false;
    const struct frame_record first = {
        MAGIC_FPSIMD, sizeof first + sizeof plain.vregs, {plain.fpsr, plain.fpcr}};
    to = mempcpy(mempcpy(to, &first, sizeof first), plain.vregs, sizeof plain.vregs);
    if (!move_set(PTRACE_GETREGSET, tid, REGSET_SVE, &header, sizeof header) ||
        !(header.has_sve_form & 1))
        return true;
    /* 32 vectors and 17 predicates follow the header, as they follow the record's. */
    size_t size = round_up(sizeof header + 32 * header.length + 17 * (header.length / 8u), 16);
    if (first.size + size + sizeof first > room ||
        move_set(PTRACE_GETREGSET, tid, REGSET_SVE, to, size) != size)
        return false;
    memcpy(to, &(struct frame_record){MAGIC_SVE, (uint32_t)size, {header.length}}, sizeof first);
    return true;
}

bool divert_save(const struct stopped_thread *thread, struct stack_image *image,
                 struct injection *injection)
{
    /* rt_sigreturn leaves the stack for signals alone if these flags make no sense. */
    struct signal_frame frame = {.context.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE};
    mcontext_t *saved = &frame.context.uc_mcontext;
    const struct user_regs_struct *own = &thread->registers;

    memcpy(saved->regs, own->regs, sizeof saved->regs);
    saved->sp = own->sp;
    saved->pc = own->pc;
    saved->pstate = own->pstate;
    if (!save_vectors(thread->tid, saved->__reserved, sizeof saved->__reserved))
        return false;
    image->start = image->end = thread->free_stack;
    uint64_t at = injection->registers = stack_image_push(image, &frame, sizeof frame);
    injection->mask = at + offsetof(struct signal_frame, context.uc_sigmask);
    injection->variant = thread->state == CALL_CONTINUES;
    if (thread->state == CALL_RESTARTS || thread->state == CALL_RESTARTS_ALONE) {
        at += offsetof(struct signal_frame, context.uc_mcontext);
        injection->if_handled[0] =
            (struct injection_change){at + offsetof(mcontext_t, regs), (uint64_t)-EINTR};
        injection->if_handled[1] =
            (struct injection_change){at + offsetof(mcontext_t, pc), thread->call.pc};
    }
    return true;
}

bool divert_start(const struct stopped_thread *thread, uint64_t code, uint64_t injection)
{
    struct user_regs_struct changed = thread->registers;

    changed.pc = code;
    changed.sp = injection;
    changed.pstate &= ~(uint64_t)BRANCH_TYPE_BITS;
    return move_set(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, &changed, sizeof changed);
}

#endif
