/* A thread that ptrace has stopped, and how each processor sends it on a detour.
 *
 * One write of its registers starts the detour. Before that nothing has changed for the thread, and
 * after it the thread needs nobody, so the tracer may die at any moment. */
#ifndef UTILS_LITL_RECORD_DIVERT_H
#define UTILS_LITL_RECORD_DIVERT_H

#include <sys/user.h>

#include "preload/attach/injection.h"
#include "utils/litl_record/target.h"

struct libraries;

struct system_call {
    long number; /* -1 for none */
    uint64_t arguments[6];
    uint64_t sp, pc; /* the second is that of the next instruction */
};

enum call_state {
    CALL_NONE,
    CALL_ENDED,          /* with `result` */
    CALL_RESTARTS,       /* unless a handler without SA_RESTART runs */
    CALL_RESTARTS_ALONE, /* unless any handler runs */
    CALL_CONTINUES,      /* the same, by what the kernel has kept for restart_syscall */
    CALL_RESTARTS_ALWAYS
};

struct stopped_thread {
    pid_t tid;
    struct user_regs_struct registers;
    uint64_t pc;
    uint64_t free_stack; /* nothing below this is in use */
    struct system_call call;
    enum call_state state;
    int64_t result;
};

/* What is to lie on its stack, from `start` up. It is built from the top down. */
struct stack_image {
    uint64_t start, end;
    uint8_t bytes[48 << 10];
};

/* Gives the address that the data will have. With null, they are zeros. */
uint64_t stack_image_push(struct stack_image *image, const void *data, size_t size);

/* The code of the detour. It runs at any address. */
extern const uint8_t divert_code[], divert_code_end[];

/* Fills in the thread from `tid`. `seen` is the call that it was blocked in just before. */
bool divert_read(struct stopped_thread *thread, const struct system_call *seen);

/* For a call that has ended with EINTR, only because of the stop. */
void divert_repeat_call(struct stopped_thread *thread);

/* Starts the image with the thread's state, and fills in the injection from `mask` to `variant` and
 * from `if_handled` on. False if that state cannot be kept. */
bool divert_save(const struct stopped_thread *thread, struct stack_image *image,
                 struct injection *injection);

/* The image is on the stack, and starts with the injection. */
bool divert_start(const struct stopped_thread *thread, uint64_t code, uint64_t injection);

/* Gives each word of the injection a name for the assembler: .Ldlopen and so on. */
#define DIVERT_OFFSET(name) ".set .L" #name ", .Lnext\n.set .Lnext, .Lnext + 8\n"
#define DIVERT_CODE(body)                                                             \
    __asm__(".pushsection .rodata\n.set .Lnext, 0\n" INJECTION_WORDS(                 \
        DIVERT_OFFSET) ".set .Lstack_size, 1 << 20\n.p2align 4\n.globl divert_code, " \
                       "divert_code_end\n"                                            \
                       ".hidden divert_code, divert_code_end\ndivert_code:\n" body    \
                       "divert_code_end:\n.popsection")

/* short_transfer.c: if the stop has cut a read or a write short, sets `rest` to finish it and gives
 * true. `image` may be null, to ask only. */
bool short_transfer_finish(const struct stopped_thread *thread, struct stack_image *image,
                           struct injection *injection);

/* safe_point.c: whether the thread can load a library and allocate. `is_waiting` says that it was
 * blocked in its system call. */
bool safe_point_reached(const struct libraries *libraries, const struct stopped_thread *thread,
                        bool is_waiting);

#endif
