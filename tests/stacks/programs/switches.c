/* A fibre that was started by hand, on x86-64, allocates blocks of 4321 bytes while the stack of
 * the fibre that started it comes and goes. Usage: switches WHERE HOW
 *
 * WHERE: array (in a frame of main's), mapped, or nested (the chain of frames leads on to main).
 * HOW: mprotect, munmap, mmap, unseen (by the instruction itself), or racing (from another thread).
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "known.h"

enum { PAGE = 4096, STACK = 4 * PAGE };

static const char *how;
static char *middle; /* the child's stack lies below, and the parent's above */
static ucontext_t home;
static atomic_bool is_done;

static bool map_over(int protection)
{
    return mmap(middle, STACK, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
           middle;
}

static void *toggle(void *unused)
{
    while (!is_done) {
        mprotect(middle, STACK, PROT_NONE);
        mprotect(middle, STACK, PROT_READ | PROT_WRITE);
    }
    return unused;
}

static void take_away(void)
{
    long result = SYS_mprotect;

    if (!strcmp(how, "unseen"))
        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"(middle), "S"(STACK), "d"(PROT_NONE)
                         : "rcx", "r11", "memory");
    else if (!strcmp(how, "mmap"))
        result = !map_over(PROT_NONE);
    else
        result = strcmp(how, "munmap") ? mprotect(middle, STACK, PROT_NONE) : munmap(middle, STACK);
    if (result)
        exit(1);
}

static FRAME void child(void)
{
    int rounds = strcmp(how, "racing") ? 10 : 100000;
    pthread_t thread;

    if (rounds > 10 && pthread_create(&thread, NULL, toggle, NULL))
        exit(1);
    for (int round = 0; round < rounds; round++) {
        if (rounds == 10 && round == 5)
            take_away();
        allocate_size(4321);
    }
    is_done = true;
    if (rounds > 10)
        pthread_join(thread, NULL);
    if (strcmp(how, "munmap") != 0 && !map_over(PROT_READ | PROT_WRITE))
        exit(1);
    setcontext(&home);
}

/* The frames of `function` lead on into this one, by its frame pointer. */
static FRAME void switch_to(void (*function)(void), char *top)
{
    USE(__builtin_frame_address(0));
    __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(top), "r"(function) : "memory");
}

static FRAME void parent(void)
{
    switch_to(child, middle);
    USE(0);
}

/* NOLINTBEGIN(clang-analyzer-core.StackAddressEscape): the frames outlast the fibres */
static FRAME void start_nested(void)
{
    USE(__builtin_frame_address(0));
    char *array = __builtin_alloca(2 * STACK + PAGE);

    middle = array + -(uintptr_t)array % PAGE + STACK;
    __asm__ volatile("mov %0, %%rsp; call *%1" : : "r"(middle + STACK), "r"(parent) : "memory");
}

int main(int argc, char **argv)
{
    static ucontext_t fibre;
    static volatile bool has_started;
    _Alignas(PAGE) char array[2 * STACK];

    if (argc != 3 || getcontext(&home) || has_started)
        return !has_started;
    has_started = true;
    how = argv[2];
    if (!strcmp(argv[1], "nested"))
        start_nested();
    middle = strcmp(argv[1], "mapped") ? array
                                       : mmap(NULL, sizeof array, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    middle += STACK;
    getcontext(&fibre);
    fibre.uc_stack = (stack_t){.ss_sp = middle, .ss_size = STACK};
    makecontext(&fibre, parent, 0);
    return setcontext(&fibre);
}
/* NOLINTEND(clang-analyzer-core.StackAddressEscape) */
