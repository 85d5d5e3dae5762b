/* Three threads that allocate, resize and free one another's blocks, in enough events for a replay
 * to decode ahead. It prints how many blocks it made, and their bytes. */
#include <litl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 3
#define ROUNDS 10
#define STEPS 4000
#define SLOTS 30000

static _Atomic(char *) slots[SLOTS];
static atomic_size_t blocks, bytes;

static __attribute__((noinline)) char *make(uint64_t choice, size_t size)
{
    blocks++;
    bytes += size;
    return choice % 2 ? malloc(size) : calloc(size, 1);
}

static __attribute__((noinline)) char *resize(char *block, size_t size)
{
    blocks++;
    bytes += size;
    return realloc(block, size);
}

static void *work(void *seed)
{
    uint64_t state = (uintptr_t)seed;

    for (int i = 0; i < ROUNDS * STEPS; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        size_t size = 1 + (state >> 20) % (i % 500 ? 300 : 200000);
        char *block = atomic_exchange(&slots[(state >> 40) % SLOTS], NULL);

        if (i % STEPS == 0)
            LITL_EVENT("round");
        if (i % 8 == 0)
            free(make(state >> 19, size * 3)); /* gone at once, and some at a peak */
        if ((state >> 16) % 4) {
            free(block);
            block = make(state >> 18, size);
        } else {
            block = resize(block, size);
        }
        free(atomic_exchange(&slots[(state >> 40) % SLOTS], block));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];

    for (uintptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)(i + 1)))
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i += 2)
        free(slots[i]);
    printf("%zu %zu\n", (size_t)blocks, (size_t)bytes);
    return 0;
}
