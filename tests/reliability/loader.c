/* Loads a copy of liblitl, records, and unloads it while a thread that recorded still lives.
 * Usage: loader LIBRARY TRACE FIRST_WRITER finalize|leave */
#include <dlfcn.h>
#include <pthread.h>

#include "litl_write.h"
#include "reliability/ledger.h"

#define FIND(name) (*(__typeof__(name) *)find(#name))

static struct ledger *ledger;
static void *library;
static litl_write_trace_t *trace;
static pthread_barrier_t barrier;

static void *find(const char *name)
{
    void *address = dlsym(library, name);

    if (!address)
        abort();
    return address;
}

static void record(uint64_t writer)
{
    for (int i = 0; i < 10000; i++) {
        uint64_t sequence = ledger_begin(ledger, writer);
        uint64_t check = check_value(writer, sequence, 0);

        FIND(litl_write_probe_reg_3)(trace, EVENT_CODE, writer, sequence, check);
        ledger_end(ledger, writer);
    }
}

static void *record_and_outlive(void *writer)
{
    record((uintptr_t)writer);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 5 || !(library = dlopen(argv[1], RTLD_NOW)))
        return 2;
    uintptr_t writer = strtoul(argv[3], NULL, 10);
    ledger = ledger_map();
    trace = FIND(litl_write_init_trace)(64 << 10);
    FIND(litl_write_set_filename)(trace, argv[2]);
    if (pthread_barrier_init(&barrier, NULL, 2) ||
        pthread_create(&thread, NULL, record_and_outlive, (void *)(writer + 1)))
        return 2;
    record(writer);
    pthread_barrier_wait(&barrier);
    if (argv[4][0] == 'f')
        FIND(litl_write_finalize_trace)(trace);
    if (dlclose(library))
        return 2;

    /* Both would call into the library, had it left a handler behind. */
    pthread_barrier_wait(&barrier);
    if (pthread_join(thread, NULL))
        return 2;
    if (!fork())
        _exit(0);
    return 0;
}
