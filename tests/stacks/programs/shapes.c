/* Allocates under frames of every shape. Usage: shapes MODE [DEPTH] */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "known.h"

/* A route has three bits for each frame, which choose its shape. */
struct route {
    uint64_t turns;
    size_t bytes;
};

static void (*const shapes[8])(struct route);

static inline __attribute__((always_inline)) void go_on(struct route route)
{
    if (route.turns)
        shapes[route.turns & 7]((struct route){route.turns >> 3, route.bytes});
    else
        allocate();
}

/* Two frames of one size, so that swapping them moves nothing inside them. */
static FRAME void left(struct route route)
{
    go_on(route);
    USE(1);
}

static FRAME void right(struct route route)
{
    go_on(route);
    USE(2);
}

static FRAME void growing(struct route route)
{
    USE(alloca(16 + route.bytes));
    go_on(route);
}

/* Makes up for `growing`, so that the frames inside both stay where they were. */
static FRAME void shrinking(struct route route)
{
    USE(alloca(528 - route.bytes));
    go_on(route);
}

static FRAME void aligned(struct route route)
{
    _Alignas(256) char bytes[8];

    USE(bytes);
    go_on(route);
}

static FRAME void aligned_and_growing(struct route route)
{
    _Alignas(128) char bytes[8];

    USE(bytes);
    USE(alloca(16 + route.bytes));
    go_on(route);
}

static FRAME void large(struct route route)
{
    char bytes[40000];

    USE(bytes);
    go_on(route);
}

static FRAME void reusing_frame_pointer(struct route route)
{
#ifdef __x86_64__
    __asm__ volatile("mov %0, %%rbp" : : "r"(route.turns) : "rbp");
#endif
    go_on(route);
}

static void (*const shapes[8])(struct route) = {
    large, left, right, growing, shrinking, aligned, aligned_and_growing, reusing_frame_pointer};

/* Each route differs from the last in one frame, or only in the sizes given to alloca. */
static FRAME void *wander(void *seed)
{
    uint64_t state = (uintptr_t)seed;
    struct route route = {01234567, 0};

    for (int i = 0; i < 500; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        if (state >> 62)
            route.turns ^= (state >> 40 & 7) << 3 * ((state >> 50) % 7);
        else
            route.bytes = (state >> 40) % 32 * 16;
        go_on(route);
    }
    return NULL;
}

/* The inner frames keep their places, and old return addresses linger in what alloca gives. */
static FRAME void alternate(void)
{
    static const uint64_t outer[] = {0431, 0432, 0413, 0423, 0461, 0462, 04713, 04723, 0314, 0324};

    for (size_t i = 0; i < sizeof outer / sizeof *outer; i += 2)
        for (size_t round = 0; round < 20; round++) {
            uint64_t turns = outer[i + round % 2];

            go_on((struct route){turns | 01711u << (turns > 0777 ? 12 : 9), round % 5 * 128});
        }
}

/* Stacks of one size come again in no order, and in all there are more than a thread remembers. */
static FRAME void revisit(void)
{
    uint64_t state = 1;

    for (uint64_t i = 0; i < 9000; i++) {
        uint64_t turns = 0;

        state = state * 6364136223846793005u + 1442695040888963407u;
        for (uint64_t bits = 1 << 16 | i / 24 << 3 | state >> 61; bits; bits >>= 1)
            turns = turns << 3 | (1 + (bits & 1));
        go_on((struct route){turns, 0});
    }
}

/* Two stacks that differ only beyond 600 KB of large frames. */
static FRAME void stretch(void)
{
    for (uint64_t i = 0; i < 12; i++)
        go_on((struct route){(uint64_t)1 << 48 | (1 + i / 3 % 2), 0});
}

static FRAME void recurse(long depth)
{
    if (depth)
        recurse(depth - 1);
    else
        allocate();
    USE(depth);
}

static void run_threads(void)
{
    pthread_t threads[3];

    /* The second batch takes over the tables of the first. */
    for (uintptr_t batch = 0; batch < 2; batch++) {
        for (uintptr_t i = 0; i < 3; i++)
            if (pthread_create(&threads[i], NULL, wander, (void *)(batch * 3 + i)))
                exit(1);
        for (size_t i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
    }
}

/* The child repeats its parent's stacks, which its own trace has yet to define. */
static void run_child(void)
{
    for (int round = 0, status = 0; round < 2; round++) {
        alternate();
        if (!round && fork())
            _exit(wait(&status) < 0 || status);
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (!strcmp(mode, "wander") || !strcmp(mode, "die"))
        wander(NULL);
    if (!strcmp(mode, "die"))
        raise(SIGKILL);
    if (!strcmp(mode, "alternate"))
        alternate();
    if (!strcmp(mode, "revisit"))
        revisit();
    if (!strcmp(mode, "stretch"))
        stretch();
    if (!strcmp(mode, "threads"))
        run_threads();
    if (!strcmp(mode, "fork"))
        run_child();
    for (int i = 2; i < argc; i++)
        recurse(strtol(argv[i], NULL, 10));
    return 0;
}
