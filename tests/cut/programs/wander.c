/* Does random things in three threads, which take turns so that the seed alone decides their order.
 * Usage: wander SEED STEPS [FEATURE]... Without litl_record, it writes to LITL_OUTPUT.
 *
 * The features are heaps, files, pauses, losses, fork, snapshots, kill, and retitle, which
 * overwrites the last argument. Each text that it makes up is used once. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "litl.h"
#include "litl_write.h"

#define THREADS 3
#define NAMES 9
#define SLOTS 200
#define DEEPEST 12
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

static char **features;
static uint64_t state;
static long step, steps;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_changed = PTHREAD_COND_INITIALIZER;
static long turn;

static litl_id_t begins[NAMES], ends[NAMES], pool;
void *volatile blocks[SLOTS];
static char *mappings[8], arena[SLOTS * 64];
static bool is_taken[SLOTS];

struct open_spans {
    unsigned names[DEEPEST], count;
};

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

static bool has(const char *feature)
{
    for (char **at = features; *at; at++)
        if (!strcmp(*at, feature))
            return true;
    return false;
}

/* Most ends are the innermost span's, some another's, and a few no span's. */
static void change_spans(struct open_spans *open)
{
    unsigned choice = below(100);

    if (choice == 0) {
        litl_emit(ends[below(NAMES)], NULL);
    } else if (open->count == DEEPEST || (open->count && choice < 50)) {
        unsigned at = choice < 8 ? below(open->count) : open->count - 1;

        litl_emit(ends[open->names[at]], NULL);
        memmove(&open->names[at], &open->names[at + 1], (--open->count - at) * sizeof *open->names);
    } else {
        litl_emit(begins[open->names[open->count++] = below(NAMES)], NULL);
    }
}

static __attribute__((noinline)) void *allocate(unsigned depth, size_t size)
{
    void *volatile block = depth ? allocate(depth - 1, size) : calloc(1, size);

    return block;
}

static void change_blocks(void)
{
    unsigned slot = below(SLOTS);

    if (!blocks[slot]) {
        blocks[slot] = allocate(below(6), 8 + below(2000));
    } else if (below(3)) {
        free(blocks[slot]);
        blocks[slot] = NULL;
    } else {
        blocks[slot] = realloc(blocks[slot], 8 + below(4000));
    }
}

static void change_pool(const char *text)
{
    size_t slot = below(SLOTS);

    if (!below(150)) {
        litl_heap_free_all(pool);
        memset(is_taken, 0, sizeof is_taken);
    } else if ((is_taken[slot] = !is_taken[slot])) {
        litl_heap_alloc(pool, arena + 64 * slot, 1 + below(64), below(9) ? NULL : text, 0);
    } else {
        litl_heap_free(pool, arena + 64 * slot);
    }
}

/* A mapping first loses its middle. */
static void change_mappings(void)
{
    static bool is_split[8];
    unsigned slot = below(8);

    if (!mappings[slot]) {
        mappings[slot] = mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    } else if ((is_split[slot] = !is_split[slot])) {
        munmap(mappings[slot] + PAGE, PAGE);
    } else {
        munmap(mappings[slot], PAGE);
        munmap(mappings[slot] + 2 * PAGE, PAGE);
        mappings[slot] = NULL;
    }
}

static void write_file(const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT, 0600);

    if (fd < 0 || write(fd, arena, 1 + below(100)) < 0 || close(fd) || unlink(name))
        abort();
}

static void lose_events(struct open_spans *open)
{
    litl_write_trace_t *trace = (litl_write_trace_t *)litl_gate_now_();

    litl_write_buffer_flush_off(trace);
    for (int i = 0; i < 600; i++)
        change_spans(open);
    litl_write_buffer_flush_on(trace);
}

static void act(struct open_spans *open)
{
    unsigned choice = below(1000);
    char text[32];

    snprintf(text, sizeof text, "text-%06ld", step);
    if (choice < 250 && has("heaps"))
        change_blocks();
    else if (choice < 350 && has("heaps"))
        change_pool(text);
    else if (choice < 370 && has("heaps"))
        change_mappings();
    else if (choice >= 997)
        LITL_COUNTER("load", step);
    else if (choice >= 990)
        LITL_EVENT("note", LITL_STRING("text", text));
    else if (choice >= 985)
        litl_emit(litl_define(LITL_KIND_EVENT, text, NULL, 0), NULL);
    else if (choice >= 975 && has("files"))
        write_file(text);
    else if (choice == 974 && has("losses"))
        lose_events(open);
    else if (choice == 973 && has("pauses"))
        litl_pause();
    else if (choice >= 950 && choice < 973 && has("pauses"))
        litl_resume();
    else
        change_spans(open);
}

/* The child has only this thread, and runs before its parent goes on. */
static void run_child(struct open_spans *open)
{
    if (fork()) {
        wait(NULL);
        return;
    }
    for (long end = step + steps / 4; step < end; step++)
        act(open);
    if (has("snapshots"))
        litl_snapshot();
    exit(0);
}

static void *wander(void *own)
{
    struct open_spans open = {0};
    char name[16];

    snprintf(name, sizeof name, "wanderer-%ld", (long)own);
    litl_name_thread(name);
    pthread_mutex_lock(&lock);
    while (step < steps) {
        if (turn != (long)own) {
            pthread_cond_wait(&has_changed, &lock);
            continue;
        }
        for (long end = step + below(100); step <= end; step++) {
            act(&open);
            if (step == steps / 2 && has("fork"))
                run_child(&open);
            if (step % (steps / 3) == steps / 4 && has("snapshots"))
                litl_snapshot();
        }
        turn = below(THREADS);
        pthread_cond_broadcast(&has_changed);
    }
    if (has("kill"))
        raise(SIGKILL);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    if (argc < 3 || litl_start(NULL))
        return 1;
    state = strtoull(argv[1], NULL, 10);
    steps = strtol(argv[2], NULL, 10);
    features = argv + 3;
    for (int i = 0; i < NAMES; i++) {
        char name[24];

        snprintf(name, sizeof name, "span-%d", i);
        begins[i] = litl_define(LITL_KIND_BEGIN, name, NULL, 0);
        ends[i] = litl_define(LITL_KIND_END, name, NULL, 0);
    }
    pool = litl_heap_define("pool");
    if (has("heaps"))
        litl_heap_add_region(pool, arena, sizeof arena);
    for (long i = 1; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, wander, (void *)i))
            return 1;
    wander(NULL);
    for (int i = 1; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (has("retitle"))
        memset(argv[argc - 1], '.', strlen(argv[argc - 1]));
    return litl_stop() != 0;
}
