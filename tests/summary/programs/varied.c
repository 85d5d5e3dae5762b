/* Does a little of all that a summary adds up. Usage: varied MODE [COUNT] */
#include <fcntl.h>
#include <litl.h>
#include <litl_write.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SLOTS 64
#define MEBIBYTE ((size_t)1 << 20)

static void *slots[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static long count;
static void *volatile kept;

static void compute(long microseconds)
{
    struct timespec start, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 10000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
             microseconds);
}

static __attribute__((noinline)) void *descend(unsigned path, size_t size)
{
    void *block;

    LITL_BEGIN("descend");
    if (path < 2)
        block = malloc(size);
    else if (path % 2)
        block = descend(path / 2, size);
    else
        block = descend(path / 4, size + 40);
    LITL_END("descend");
    return block;
}

static void *trade(void *seed)
{
    uint64_t state = (uintptr_t)seed;

    litl_name_thread(state % 2 ? "odd" : "even");
    for (long i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        void *block = descend(state >> 56, state >> 40 & 2047);
        if (state >> 32 & 1)
            block = realloc(block, state >> 20 & 4095);
        pthread_mutex_lock(&lock);
        void *old = slots[state >> 8 & (SLOTS - 1)];
        slots[state >> 8 & (SLOTS - 1)] = block;
        pthread_mutex_unlock(&lock);
        free(old);
    }
    compute(count > 100 ? 3000 : 0);
    return NULL;
}

static void use_arena(void)
{
    static char room[4096];
    litl_id_t arena = litl_heap_define("arena");

    for (size_t i = 0; i < 40; i++)
        litl_heap_alloc(arena, room + 64 * i, 8 + i, i % 2 ? "cell" : "edge", i % 3 == 0);
    litl_heap_free(arena, room);
    litl_heap_free(arena, room);
    litl_heap_free(arena, room + 1);
    litl_heap_alloc(arena, room + 64, 3, "cell", 0);
    litl_heap_alloc(arena, NULL, 5000, "edge", 0);
    litl_heap_free_all(arena);
    litl_heap_alloc(arena, room, 100, NULL, 0);
}

static void use_mappings(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 1024 * page - 7, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    munmap(pages + 8 * page, 4 * page);
    kept = mmap(pages + 11 * page, 3 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                0);
    munmap(pages, 8 * page);
    kept = mmap(NULL, SIZE_MAX / 2, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void use_files(void)
{
    FILE *file = fopen("scratch", "w");

    for (int i = 0; i < 300; i++)
        fputc('x', file);
    fclose(file);
}

static void run_mixed(void)
{
    pthread_t threads[3];
    char *text = NULL;

    LITL_END("unbegun");
    LITL_BEGIN("first");
    LITL_BEGIN("crossing");
    for (size_t size = 1; size < 600; size++)
        text = realloc(text, 16 * size);
    LITL_END("first");
    for (uintptr_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, trade, (void *)i);
    LITL_END("crossing");
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    free(descend(5, 3 * MEBIBYTE));
    kept = malloc(SIZE_MAX / 2);
    use_arena();
    use_mappings();
    use_files();
    LITL_COUNTER("level", 3);
    LITL_EVENT("done");
    litl_write_probe_reg_1((litl_write_trace_t *)litl_gate_now_(), 0x77, 5);
    LITL_BEGIN("unended");
    compute(20000);
    kept = descend(9, 100);
}

static void run_paused(void)
{
    LITL_BEGIN("outer");
    for (int i = 0; i < 5; i++) {
        LITL_BEGIN("step");
        free(malloc(10));
        litl_pause();
        compute(300);
        if (i % 2)
            LITL_END("step");
        litl_resume();
        compute(100);
        if (i % 2 == 0)
            LITL_END("step");
    }
    LITL_END("outer");
}

static void run_threads(void)
{
    long threads = count;
    pthread_t thread;

    count = 3;
    for (long i = 0; i < threads; i++) {
        pthread_create(&thread, NULL, trade, (void *)(i % 4));
        pthread_join(thread, NULL);
    }
}

static __attribute__((noinline)) void hoard(void)
{
    kept = malloc(8 * MEBIBYTE);
}

static void run_family(char *program)
{
    hoard();
    void *inherited = kept = malloc(100);
    if (!fork()) {
        free(inherited);
        kept = malloc(3000);
        execl("/nonexistent", "nothing", NULL);
        kept = malloc(5000);
        execlp(program, program, "brief", NULL);
        _exit(1);
    }
    wait(NULL);
}

/* Each line of input asks for more rounds, each with a new file's name and a new thread's. */
static void run_on_request(void)
{
    char name[32];

    for (long rounds, done = 0; scanf("%ld", &rounds) == 1; printf("%ld\n", done), fflush(stdout)) {
        for (; rounds--; done++) {
            free(descend(done % 50, 100));
            snprintf(name, sizeof name, "absent%ld", done);
            if (done % 16 == 0 && open(name, O_RDONLY) < 0)
                litl_name_thread(name);
        }
        hoard();
    }
}

/* For an attach: each line of input frees a block and ends a span from before it. */
static int run_untraced(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    do {
        LITL_END("request");
        LITL_BEGIN("request");
        free(kept);
        kept = descend(5, 1234);
        puts("ready");
        fflush(stdout);
    } while (getchar() != EOF);
    return 0;
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];

    count = argc > 2 ? atol(argv[2]) : 0;
    if (!strcmp(mode, "untraced"))
        return run_untraced();
    litl_start(NULL);
    if (!strcmp(mode, "mixed")) {
        run_mixed();
    } else if (!strcmp(mode, "paused")) {
        run_paused();
    } else if (!strcmp(mode, "threads")) {
        run_threads();
    } else if (!strcmp(mode, "family")) {
        run_family(argv[0]);
    } else if (!strcmp(mode, "requests")) {
        run_on_request();
    } else if (!strcmp(mode, "killed")) {
        LITL_BEGIN("filling");
        while (count--)
            hoard();
        raise(SIGKILL);
    } else if (!strcmp(mode, "arena")) {
        litl_heap_alloc(litl_heap_define("arena"), &count, 2 * MEBIBYTE, "grid", 0);
        raise(SIGKILL);
    } else if (!strcmp(mode, "dump")) {
        kept = malloc(1234);
        if (litl_dump("copy.litl"))
            return 1;
        hoard();
    } else {
        kept = malloc(7000);
    }
    return litl_stop();
}
