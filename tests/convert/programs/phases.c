/* Records spans, events, counters and a heap on two threads, in enough steps to fill a buffer.
 * Usage: phases FILE [kill]. WITH_MPI makes it a rank. */
#include <litl.h>
#include <pthread.h>
#include <signal.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { STEPS = 20, TICKS = 3000 };

static void *help(void *unused)
{
    litl_name_thread("helper");
    for (int i = 0; i < TICKS; i++)
        LITL_EVENT("tick", LITL_INT("i", i));
    return unused;
}

static void step(int rank, int number)
{
    static char pool[STEPS][1024];
    litl_id_t heap = litl_heap_define("pool");

    LITL_SCOPE("step", LITL_INT("number", number));
    litl_heap_alloc(heap, pool[number], 100 * ((size_t)rank + 1) + (size_t)number, "cell", 0);
    LITL_BEGIN("exchange", LITL_STRING("with", "neighbour"), LITL_POINTER("buffer", pool[number]));
    LITL_COUNTER("residual", 1.0 / (number + 1));
    LITL_END("exchange", LITL_UINT("bytes", 64 * number));
    if (number % 2)
        litl_heap_free(heap, pool[number - 1]);
    LITL_COUNTER("balance", rank - number);
}

int main(int argc, char **argv)
{
    pthread_t helper;
    int rank = 0;

    if (argc < 2 || litl_start(argv[1]))
        return 1;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#endif
    LITL_BEGIN("main");
    if (pthread_create(&helper, NULL, help, NULL))
        return 1;
    for (int i = 0; i < STEPS; i++)
        step(rank, i);
    pthread_join(helper, NULL);
    if (argc > 2) {
        LITL_BEGIN("last step");
        LITL_EVENT("about to die");
        raise(SIGKILL);
    }
    LITL_END("main");
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return litl_stop() != 0;
}
