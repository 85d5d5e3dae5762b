/* Threads that work through jobs, each with an arena of its own, traced with litl.h. */
#include <litl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { WORKERS = 3, JOBS = 200, ARENA_SIZE = 1 << 16 };

struct worker {
    pthread_t thread;
    char name[24];
    litl_id_t heap;
    size_t used;
    double total;
    double arena[ARENA_SIZE / sizeof(double)];
};

static double *take_samples(struct worker *worker, size_t count)
{
    if (worker->used + count > ARENA_SIZE / sizeof(double)) {
        litl_heap_free_all(worker->heap);
        worker->used = 0;
    }
    double *samples = worker->arena + worker->used;
    worker->used += count;
    litl_heap_alloc(worker->heap, samples, count * sizeof *samples, "samples", LITL_POINTER_FREE);
    return samples;
}

static void run_job(struct worker *worker, int job)
{
    size_t count = 64 + (size_t)job * 7 % 512;

    LITL_SCOPE("job", LITL_INT("number", job), LITL_STRING("method", job % 2 ? "odd" : "even"));
    double *samples = take_samples(worker, count);
    for (size_t i = 0; i < count; i++) {
        samples[i] = 1.0 / (double)(i + 1);
        worker->total += samples[i];
    }
    LITL_COUNTER("total", worker->total);
}

static void *work(void *argument)
{
    struct worker *worker = argument;

    litl_name_thread(worker->name);
    worker->heap = litl_heap_define(worker->name);
    litl_heap_add_region(worker->heap, worker->arena, sizeof worker->arena);
    for (int job = 0; job < JOBS; job++)
        run_job(worker, job);
    litl_heap_free_all(worker->heap);
    litl_heap_remove_region(worker->heap, worker->arena, sizeof worker->arena);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct worker workers[WORKERS];
    int result = litl_start(argc > 1 ? argv[1] : "workers.litl");

    if (result) {
        fprintf(stderr, "workers: cannot start the trace: %s\n", strerror(-result));
        return 1;
    }
    LITL_EVENT("start", LITL_INT("workers", WORKERS));
    for (int i = 0; i < WORKERS; i++) {
        snprintf(workers[i].name, sizeof workers[i].name, "worker-%d", i);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
            return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, NULL);
    return litl_stop() ? 1 : 0;
}
