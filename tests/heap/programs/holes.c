/* Frees blocks at random, and prints what glibc then says: its free bytes, its free chunks, and all
 * its bytes, without the top of the first arena. Usage: holes THREADS MAPPED_BLOCKS */
#include <litl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 4000, MAX_THREADS = 4 };

static pthread_barrier_t barrier;
void *kept;

static void make_holes(unsigned seed)
{
    void *blocks[BLOCKS];

    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = malloc(1 + (size_t)rand_r(&seed) % 3000);
    for (int i = 0; i < BLOCKS - 1; i++)
        if (rand_r(&seed) % 3)
            free(blocks[i]);
}

static void *work(void *seed)
{
    make_holes((unsigned)(size_t)seed);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoul(argv[1], NULL, 10) % MAX_THREADS : 0;
    pthread_t threads[MAX_THREADS];

    /* So that the top of an arena, which a trace does not show, is less than a page. */
    mallopt(M_TOP_PAD, 0);
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 2));
    for (size_t left = argc == 3 ? strtoul(argv[2], NULL, 10) : 0; left; left--)
        kept = malloc(300000);
    make_holes(1);
    pthread_barrier_wait(&barrier);
    struct mallinfo2 info = mallinfo2();
    LITL_EVENT("measured");
    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%zu %zu %zu\n", info.fordblks - info.keepcost, info.ordblks - 1,
           info.arena - info.keepcost + info.hblkhd);
    return 0;
}
