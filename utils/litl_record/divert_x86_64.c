/* The detour on x86-64. It goes back without rt_sigreturn, which would make the kernel forget how
 * to continue a sleep. */
#include "config.h"

#include "utils/litl_record/target.h"

#if CAN_ATTACH && defined(__x86_64__)

#include <cpuid.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "utils/litl_record/divert.h"

#define RED_ZONE 128
#define SYSCALL_SIZE 2
#define DIRECTION_FLAG 0x400

/* The kernel's own results, which no program sees. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

/* In the order in which the code pops them. */
struct saved_registers {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15, flags, rip;
};

/* rbx has the injection, rbp a stack of our own, r12 and r13 errno's place and value, and r14 and
 * r15 the same for dlerror. `variant` says whether there is xsave. */
/* clang-format off */
DIVERT_CODE(
    "    mov %rsp, %rbx\n"
    "    lea .Lall_signals(%rbx), %rsi\n"
    "    mov .Lmask(%rbx), %rdx\n"
    "    call .Lset_mask\n"
    "    cmpq $0, .Ldlopen(%rbx)\n"
    "    je .Lunblock\n"

    "    xor %edi, %edi\n"
    "    mov $.Lstack_size, %esi\n"
    "    mov $3, %edx\n"          /* PROT_READ | PROT_WRITE */
    "    mov $0x20022, %r10d\n"   /* MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK */
    "    or $-1, %r8\n"
    "    xor %r9d, %r9d\n"
    "    mov $9, %eax\n"          /* mmap */
    "    syscall\n"
    "    mov %rax, %rbp\n"
    "    test %rax, %rax\n"
    "    js .Lunblock\n"
    "    lea .Lstack_size - 0x10000(%rbp), %rsp\n"
    "    fxsave64 (%rsp)\n"
    "    call .Lask_xsave\n"
    "    je 1f\n"
    "    xsave64 (%rsp)\n"
    "1:  fninit\n"
    "    push $0x1f80\n"          /* the program may have unmasked exceptions */
    "    ldmxcsr (%rsp)\n"
    "    pop %rax\n"

    "    call *.Lerrno_location(%rbx)\n"
    "    mov %rax, %r12\n"
    "    mov (%rax), %r13d\n"
    "    lea .Lspare(%rbx), %r14\n"
    "    add .Ldlerror_state(%rbx), %rax\n"
    "    cmp %rax, %r12\n"
    "    cmovne %rax, %r14\n"
    "    xor %r15d, %r15d\n"
    "    xchg %r15, (%r14)\n"

    "    mov .Llibrary_path(%rbx), %rdi\n"
    "    mov $0x102, %esi\n"      /* RTLD_NOW | RTLD_GLOBAL */
    "    call *.Ldlopen(%rbx)\n"
    "    test %rax, %rax\n"
    "    je .Lfailed\n"
    "    mov %rax, %rdi\n"
    "    mov .Lentry_name(%rbx), %rsi\n"
    "    call *.Ldlsym(%rbx)\n"
    "    test %rax, %rax\n"
    "    je .Lfailed\n"
    "    mov %rbx, %rdi\n"
    "    call *%rax\n"
    "    jmp 2f\n"
    ".Lfailed:\n"
    "    call *.Ldlerror(%rbx)\n"
    "    mov %rax, %rdi\n"
    "    mov .Lfailure_path(%rbx), %rsi\n"
    "    call *.Lsymlink(%rbx)\n"
    "2:  call *.Ldlerror(%rbx)\n"

    "    mov %r15, (%r14)\n"
    "    mov %r13d, (%r12)\n"
    "    fxrstor64 (%rsp)\n"
    "    call .Lask_xsave\n"
    "    je 3f\n"
    "    xrstor64 (%rsp)\n"
    "3:  mov %rbx, %rsp\n"
    "    mov %rbp, %rdi\n"
    "    mov $.Lstack_size, %esi\n"
    "    mov $11, %eax\n"         /* munmap */
    "    syscall\n"

    ".Lunblock:\n"
    "    mov .Lmask(%rbx), %rsi\n"
    "    xor %edx, %edx\n"
    "    call .Lset_mask\n"
    "    lea .Lrest(%rbx), %rsp\n"
    "    pop %rax\n"
    "    mov .Lregisters(%rbx), %rbx\n"
    "    test %rax, %rax\n"
    "    js 4f\n"
    "    pop %rdi\n pop %rsi\n pop %rdx\n pop %r10\n pop %r8\n pop %r9\n"
    "    syscall\n"
    "    test %rax, %rax\n"
    "    js 4f\n"
    "    add %rax, (%rbx)\n"
    "4:  mov %rbx, %rsp\n"
    "    pop %rax\n pop %rbx\n pop %rcx\n pop %rdx\n pop %rsi\n pop %rdi\n pop %rbp\n pop %r8\n"
    "    pop %r9\n pop %r10\n pop %r11\n pop %r12\n pop %r13\n pop %r14\n pop %r15\n"
    "    popfq\n"
    "    ret $128\n"              /* steps back over the red zone, in the same instruction */

    ".Lset_mask:\n"
    "    mov $2, %edi\n"          /* SIG_SETMASK */
    "    mov $8, %r10d\n"
    "    mov $14, %eax\n"         /* rt_sigprocmask */
    "    syscall\n"
    "    ret\n"
    ".Lask_xsave:\n"
    "    or $-1, %eax\n"
    "    or $-1, %edx\n"
    "    cmpq $0, .Lvariant(%rbx)\n"
    "    ret\n");
/* clang-format on */

static enum call_state state_of(int64_t result)
{
    return result == -ERESTARTSYS             ? CALL_RESTARTS
           : result == -ERESTARTNOHAND        ? CALL_RESTARTS_ALONE
           : result == -ERESTART_RESTARTBLOCK ? CALL_CONTINUES
           : result == -ERESTARTNOINTR        ? CALL_RESTARTS_ALWAYS
                                              : CALL_ENDED;
}

bool divert_read(struct stopped_thread *thread, const struct system_call *seen)
{
    struct user_regs_struct *own = &thread->registers;

    (void)seen;
    if (ptrace(PTRACE_GETREGS, thread->tid, NULL, own))
        return false;
    thread->pc = own->rip;
    thread->free_stack = own->rsp - RED_ZONE;
    thread->call = (struct system_call){(long)own->orig_rax,
                                        {own->rdi, own->rsi, own->rdx, own->r10, own->r8, own->r9},
                                        own->rsp,
                                        own->rip};
    thread->result = (int64_t)own->rax;
    thread->state = thread->call.number < 0 ? CALL_NONE : state_of(thread->result);
    /* The kernel may have stepped back already to repeat the call. Then rax is no result. */
    if (thread->state == CALL_ENDED && own->rip == own->rcx - SYSCALL_SIZE)
        thread->state = CALL_NONE;
    return true;
}

void divert_repeat_call(struct stopped_thread *thread)
{
    thread->registers.rax = (uint64_t)-ERESTARTNOHAND;
    thread->state = CALL_RESTARTS_ALONE;
    ptrace(PTRACE_SETREGS, thread->tid, NULL, &thread->registers);
}

static bool has_xsave(void)
{
    unsigned a, b, c, d;

    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE;
}

bool divert_save(const struct stopped_thread *thread, struct stack_image *image,
                 struct injection *injection)
{
    const struct user_regs_struct *own = &thread->registers;
    struct saved_registers saved = {own->rax, own->rbx, own->rcx, own->rdx,    own->rsi, own->rdi,
                                    own->rbp, own->r8,  own->r9,  own->r10,    own->r11, own->r12,
                                    own->r13, own->r14, own->r15, own->eflags, own->rip};

    /* As the kernel would have, on the way back to the program. */
    if (thread->state >= CALL_RESTARTS) {
        saved.rax = thread->state == CALL_CONTINUES ? SYS_restart_syscall : own->orig_rax;
        saved.rip -= SYSCALL_SIZE;
    }
    image->start = image->end = thread->free_stack;
    uint64_t at = injection->registers = stack_image_push(image, &saved, sizeof saved);
    injection->mask = stack_image_push(image, NULL, sizeof(uint64_t));
    injection->variant = has_xsave();
    if (thread->state >= CALL_RESTARTS && thread->state != CALL_RESTARTS_ALWAYS) {
        injection->if_handled[0] = (struct injection_change){at, (uint64_t)-EINTR};
        injection->if_handled[1] =
            (struct injection_change){at + offsetof(struct saved_registers, rip), own->rip};
    }
    return true;
}

bool divert_start(const struct stopped_thread *thread, uint64_t code, uint64_t injection)
{
    struct user_regs_struct changed = thread->registers;

    changed.rip = code;
    changed.rsp = injection;
    changed.orig_rax = UINT64_MAX;
    changed.eflags &= ~(uint64_t)DIRECTION_FLAG;
    return !ptrace(PTRACE_SETREGS, thread->tid, NULL, &changed);
}

#endif
