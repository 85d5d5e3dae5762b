/* Threads that count, and pass blocks to each other, in such a way that what a ring must hold is
 * known at any moment.
 *
 * Usage: counting THREADS STEPS [kill]. With 0 steps it runs until it is killed. Each thread's
 * steps so far are a word of the file "progress"; word 0 is set once every slot has a block. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <litl.h>

enum { SLOTS = 64, KEPT = 100, MOST_THREADS = 64, QUIET_EVENTS = 50 };

static void *_Atomic slots[SLOTS];
void *kept[KEPT];
static volatile uint64_t *progress;
static uint64_t steps;
static pthread_barrier_t has_spoken;

static __attribute__((noinline)) void keep_early(void)
{
    for (int i = 0; i < KEPT; i++)
        kept[i] = malloc(4321);
}

static __attribute__((noinline)) void pass_on(uint64_t slot)
{
    free(atomic_exchange(&slots[slot % SLOTS], malloc(777)));
}

static void *count(void *argument)
{
    uintptr_t number = (uintptr_t)argument;

    LITL_BEGIN("counting", LITL_UINT("who", number));
    for (uint64_t step = 1; !steps || step <= steps; step++) {
        LITL_EVENT("step", LITL_UINT("who", number), LITL_UINT("n", step));
        progress[number] = step;
        pass_on(step * 7 + number);
    }
    LITL_END("counting");
    return NULL;
}

static void *speak(void *stays)
{
    litl_name_thread(stays ? "sleeper" : "leaver");
    for (int i = 1; i <= QUIET_EVENTS; i++)
        LITL_EVENT("quiet", LITL_UINT("who", !!stays), LITL_UINT("n", i));
    if (stays) {
        pthread_barrier_wait(&has_spoken);
        pause();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const size_t size = (MOST_THREADS + 1) * sizeof *progress;
    uintptr_t thread_count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;
    int fd = open("progress", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pthread_t threads[MOST_THREADS];

    if (!thread_count || thread_count > MOST_THREADS || ftruncate(fd, (off_t)size) ||
        (progress = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED ||
        litl_start("run.litl"))
        return 2;
    steps = strtoull(argv[2], NULL, 10);
    LITL_BEGIN("whole");
    keep_early();
    for (int i = 0; i < SLOTS; i++)
        pass_on(i);
    pthread_barrier_init(&has_spoken, NULL, 2);
    pthread_create(threads, NULL, speak, &has_spoken);
    pthread_barrier_wait(&has_spoken);
    pthread_create(threads, NULL, speak, NULL);
    pthread_join(threads[0], NULL);
    progress[0] = (uint64_t)getpid();

    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, count, (void *)(i + 1));
    for (uintptr_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    if (argc > 3)
        raise(SIGKILL);
    LITL_END("whole");
    return litl_stop() ? 1 : 0;
}
