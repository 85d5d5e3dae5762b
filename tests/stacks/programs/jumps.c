/* Allocates around longjmp, in fibres and in signal handlers. Usage: jumps MODE */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "known.h"

enum { STACK_BYTES = 256 << 10 };

static sigjmp_buf landing;
static ucontext_t scheduler, fibres[3];

static void *new_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static FRAME void descend(int depth, void (*at_bottom)(void))
{
    if (depth)
        descend(depth - 1, at_bottom);
    else
        at_bottom();
    USE(depth);
}

static FRAME void leap(void)
{
    allocate();
    siglongjmp(landing, 1);
}

static void run_jumps(void)
{
    for (volatile int round = 0; round < 20; round++) {
        if (!sigsetjmp(landing, 0))
            descend(round % 7, leap);
        allocate();
    }
}

static int current;

static FRAME void yield(void)
{
    allocate();
    swapcontext(&fibres[current], &scheduler);
}

static FRAME void fibre_main(void)
{
    for (int round = 0;; round++)
        descend((round + current) % 4, yield);
}

/* Each batch drops its fibres in mid-flight, and unmaps their stacks. */
static void run_fibres(void)
{
    for (volatile int batch = 0; batch < 4; batch++) {
        for (current = 0; current < 3; current++) {
            getcontext(&fibres[current]);
            fibres[current].uc_stack = (stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES};
            makecontext(&fibres[current], fibre_main, 0);
        }
        for (volatile int turn = 0; turn < 15; turn++) {
            current = turn % 3;
            swapcontext(&scheduler, &fibres[current]);
        }
        for (int i = 0; i < 3; i++)
            munmap(fibres[i].uc_stack.ss_sp, STACK_BYTES);
    }
}

static uintptr_t reached;

static FRAME void reach(void)
{
    char here;

    reached = (uintptr_t)&here % STACK_BYTES;
    allocate();
    USE(&here);
}

static FRAME void reach_from_afar(void)
{
    char bytes[3 << 16];

    reach();
    USE(bytes);
}

static void run_fibre(void (*function)(void), char *stack, size_t size)
{
    getcontext(fibres);
    fibres->uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fibres->uc_link = &scheduler;
    makecontext(fibres, function, 0);
    swapcontext(&scheduler, fibres);
}

/* The last fibre allocates from the same place as those before it, whose outer frames are gone. */
static void run_shorter_fibre(void)
{
    char *stack = new_stack();

    run_fibre(reach, stack, STACK_BYTES);
    uintptr_t near = reached;
    for (int round = 0; round < 3; round++)
        run_fibre(reach_from_afar, stack, STACK_BYTES);
    uintptr_t far = reached;
    mprotect(stack + STACK_BYTES / 2, STACK_BYTES / 2, PROT_NONE);
    run_fibre(reach, stack, STACK_BYTES - (near - far) % STACK_BYTES);
    if (reached != far)
        exit(1);
}

#ifdef __x86_64__
static char *child_stack;

static FRAME void child_main(void)
{
    for (int round = 0; round < 6; round++) {
        if (round == 3)
            mprotect(child_stack + STACK_BYTES / 2, STACK_BYTES / 2, PROT_NONE);
        allocate_size(4321);
    }
    setcontext(&scheduler);
}

/* The child's frames lead on into this one, by its frame pointer. */
static FRAME void start_child(void)
{
    USE(__builtin_frame_address(0));
    __asm__ volatile("mov %0, %%rsp; call *%1"
                     :
                     : "r"(child_stack + STACK_BYTES / 2), "r"(child_main)
                     : "memory");
}

static void *outlive_parent(void *stack)
{
    child_stack = stack ? stack : new_stack();
    run_fibre(start_child, child_stack + STACK_BYTES / 2, STACK_BYTES / 2);
    return NULL;
}

/* No guard page lies between the thread's stack and those of its fibres. */
static int outlive_parent_in_pool(void)
{
    static _Alignas(4096) char pool[2][STACK_BYTES];
    pthread_attr_t attributes;
    pthread_t thread;

    return pthread_attr_init(&attributes) ||
           pthread_attr_setstack(&attributes, pool[1], STACK_BYTES) ||
           pthread_create(&thread, &attributes, outlive_parent, pool[0]) ||
           pthread_join(thread, NULL);
}
#endif

static FRAME void *allocate_under_array(void *size)
{
    USE(alloca((size_t)size));
    for (int i = 0; i < 5000; i++)
        allocate_size(4321);
    return NULL;
}

static int run_here_and_in_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    return function(argument) || pthread_create(&thread, NULL, function, argument) ||
           pthread_join(thread, NULL);
}

static FRAME void allocate_often(void)
{
    for (int i = 0; i < 5000; i++)
        allocate_size(4321);
}

static FRAME void allocate_pages_deep(void)
{
    char bytes[20000];

    allocate_often();
    USE(bytes);
}

static void on_signal(int number)
{
    (void)number;
    allocate();
}

static FRAME void interrupt(void)
{
    raise(SIGUSR1);
}

static void run_handlers(void)
{
    sigaltstack(&(stack_t){.ss_sp = new_stack(), .ss_size = STACK_BYTES}, NULL);
    for (int round = 0; round < 10; round++) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = round % 2 ? SA_ONSTACK : 0};

        sigaction(SIGUSR1, &action, NULL);
        descend(round, interrupt);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (!strcmp(mode, "longjmp"))
        run_jumps();
    if (!strcmp(mode, "fibres"))
        run_fibres();
    if (!strcmp(mode, "shorter"))
        run_shorter_fibre();
    if (!strcmp(mode, "deep"))
        run_fibre(allocate_pages_deep, new_stack(), STACK_BYTES);
    if (!strcmp(mode, "array"))
        return run_here_and_in_thread(allocate_under_array, (void *)100000);
#ifdef __x86_64__
    if (!strcmp(mode, "orphan"))
        return run_here_and_in_thread(outlive_parent, NULL) || outlive_parent_in_pool();
#endif
    if (!strcmp(mode, "handlers"))
        run_handlers();
    return 0;
}
