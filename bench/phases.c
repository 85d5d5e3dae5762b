/* Records EVENTS events to FILE on two threads: nested spans, events with fields, and a counter. */
#include <litl.h>
#include <pthread.h>
#include <stdlib.h>

#define EVENTS_IN_A_STEP 10

static void *work(void *steps)
{
    uint64_t seed = 1;

    for (long step = 0; step < *(long *)steps; step++) {
        LITL_SCOPE("step", LITL_INT("number", step));
        for (int side = 0; side < 2; side++) {
            seed = seed * 6364136223846793005u + 1442695040888963407u;
            LITL_SCOPE("exchange", LITL_INT("side", side));
            LITL_EVENT("send", LITL_UINT("peer", seed >> 56), LITL_UINT("bytes", seed >> 44));
        }
        LITL_EVENT("solved", LITL_STRING("method", step % 2 ? "jacobi" : "multigrid"));
        LITL_COUNTER("residual", 1.0 / (double)(step + 1));
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long steps = argc == 3 ? strtol(argv[2], NULL, 10) / EVENTS_IN_A_STEP / 2 : 0;
    pthread_t other;

    if (!steps || litl_start(argv[1]) || pthread_create(&other, NULL, work, &steps))
        return 1;
    work(&steps);
    pthread_join(other, NULL);
    return litl_stop() != 0;
}
