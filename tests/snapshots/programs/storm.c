/* Takes snapshots while threads move blocks about, start and end. Nothing is ever lost.
 * Usage: storm call|signal|alone COUNT. With a signal, the last snapshot is by a call. */
#include "held.h"

#include <errno.h>
#include <signal.h>

#define SLOTS 64
#define LEAF 7700

static void **volatile tables[3][SLOTS];
static atomic_bool is_done;
static atomic_int rounds;

/* Each table holds a leaf, which looks lost if the table is read where it no longer is. */
static void churn(void **volatile *slots, unsigned *seed)
{
    void **volatile *slot = &slots[rand_r(seed) % SLOTS];
    size_t size = 16 + (size_t)rand_r(seed) % (rand_r(seed) % 8 ? 4000 : 400000) / 8 * 8;

    errno = EDOM;
    if (!*slot) {
        *slot = malloc(size);
        **slot = malloc(LEAF);
    } else if (rand_r(seed) % 8) {
        *slot = realloc(*slot, size);
    } else {
        free(**slot);
        free(*slot);
        *slot = NULL;
    }
    require(errno == EDOM);
    rounds++;
}

static void *reallocate(void *slots)
{
    for (unsigned seed = 1; !is_done; rounds % 16 || usleep(50))
        churn(slots, &seed);
    return NULL;
}

static void *remap(NO_ARGUMENT)
{
    char *places = map(2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE);
    void **at = (void **)places;

    *at = malloc(LEAF);
    wipe_stack();
    for (size_t i = 1; !is_done; i++, usleep(50)) {
        void **old = at;

        at = mremap(at, 1 << 16, 1 << 16, MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
                    places + (i % 2 << 16));
        require(at != MAP_FAILED && *at && !*old);
    }
    return NULL;
}

static void *pass(void *block)
{
    free(block);
    return NULL;
}

static void *start_and_end(NO_ARGUMENT)
{
    for (pthread_t thread; !is_done; usleep(50)) {
        require(!pthread_create(&thread, NULL, pass, malloc(LEAF)));
        pthread_join(thread, NULL);
    }
    return NULL;
}

static void *call(void *count)
{
    for (intptr_t i = 0; i < (intptr_t)count; i++) {
        for (int before = rounds; rounds < before + 50;)
            usleep(100);
        require(litl_snapshot() > 0);
    }
    return NULL;
}

/* The signals come from a timer, and so land anywhere. */
static void churn_amid_signals(int count)
{
    struct itimerspec soon = {.it_value.tv_nsec = 300000}, left;
    unsigned seed = 2;
    timer_t timer;

    require(!timer_create(CLOCK_MONOTONIC,
                          &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1},
                          &timer));
    churn(tables[2], &seed); /* so that even the first snapshot has a block */
    for (int i = 0; i < count; i++) {
        timer_settime(timer, 0, &soon, NULL);
        do {
            for (int n = 0; n < 100; n++)
                churn(tables[2], &seed);
            timer_gettime(timer, &left);
        } while (left.it_value.tv_nsec);
    }
}

int main(int argc, char **argv)
{
    void *(*const runs[])(void *) = {reallocate, reallocate, remap, start_and_end};
    size_t count = strcmp(argv[1], "alone") ? 4 : 0;
    intptr_t wanted = atoi(argv[2]);
    pthread_t threads[4], caller;

    require(argc == 3);
    for (size_t i = 0; i < count; i++)
        require(!pthread_create(&threads[i], NULL, runs[i], (void *)tables[i % 2]));
    if (strcmp(argv[1], "call") != 0) {
        churn_amid_signals((int)wanted);
    } else {
        require(!pthread_create(&caller, NULL, call, (void *)(wanted / 2)));
        call((void *)(wanted / 2));
        pthread_join(caller, NULL);
    }
    is_done = true;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    signal(SIGUSR1, SIG_IGN); /* one that was put off might yet come */
    printf("%d\n", litl_snapshot());
    return 0;
}
