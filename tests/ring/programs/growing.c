/* Does one thing over and over that makes an ordinary trace's tables grow.
 *
 * Usage: growing WHAT COUNT. Prints its resident KiB after a quarter, and at the end. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <litl.h>

#define APART __attribute__((noinline))

enum { DEPTH = 15, FIRST_SIZE = 10000 };

void *volatile last;
static _Thread_local volatile int after_call; /* keeps calls from becoming jumps */

static void descend(unsigned path, unsigned depth, int keeps);

static APART void left(unsigned path, unsigned depth, int keeps)
{
    descend(path, depth + 1, keeps);
    after_call = 1;
}

static APART void right(unsigned path, unsigned depth, int keeps)
{
    descend(path, depth + 1, keeps);
    after_call = 2;
}

/* A block's size spells out its stack. */
static APART void descend(unsigned path, unsigned depth, int keeps)
{
    if (depth < DEPTH) {
        (path >> depth & 1 ? right : left)(path, depth, keeps);
    } else {
        void *volatile block = malloc(FIRST_SIZE + path);

        free(keeps ? NULL : block);
    }
    after_call = 0;
}

static void *some_stacks(void *first)
{
    for (unsigned i = 0; i < 1000; i++)
        descend(((unsigned)(uintptr_t)first + i) * 40503u % (1u << DEPTH), 0,
                !i && (uintptr_t)first < 9000);
    return NULL;
}

static void stacks(unsigned round)
{
    pthread_t threads[3];

    for (uintptr_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, some_stacks, (void *)((3ul * round + i) * 1000));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

static APART void set_up(unsigned round)
{
    void *volatile block = malloc(4321);

    free(round ? block : NULL);
}

/* A line that runs in the first few epochs, and never again. */
static void phases(unsigned round)
{
    if (round < 12)
        set_up(round);
    some_stacks((void *)(9000 + round * 1000ul));
}

static void *visit(void *round)
{
    litl_name_thread("visitor");
    LITL_EVENT("visit", LITL_UINT("n", (uintptr_t)round));
    return NULL;
}

static void threads(unsigned round)
{
    pthread_t thread;

    pthread_create(&thread, NULL, visit, (void *)(uintptr_t)round);
    pthread_join(thread, NULL);
}

static void paths(unsigned round)
{
    static int log = -1;
    char name[64];

    if (log < 0)
        log = open("log", O_WRONLY | O_CREAT, 0600);
    snprintf(name, sizeof name, "a-file-that-is-not-there-%u", round);
    if (open(name, O_RDONLY) >= 0 || write(log, "x", 1) != 1)
        exit(1);
}

static void libraries(unsigned round)
{
    void *library = dlopen("./plugin.so", RTLD_NOW);
    void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(library, "plugin_allocate");

    free(round ? allocate(5555) : (last = allocate(6666), NULL));
    dlclose(library);
}

/* One block in a thousand is large. */
static void blocks(unsigned round)
{
    size_t size = round % 1000 ? 8 + round * 7919 % 200 : 9999;
    void **block = malloc(size);

    for (size_t i = 0; block && i < size / sizeof *block; i++)
        block[i] = last;
    last = block;
}

static void churn(unsigned round)
{
    free(last);
    last = malloc(100 + round % 50);
    LITL_EVENT("churn", LITL_UINT("n", round));
}

/* Fills the ring, starts a child that does too and cannot exec, and does so again. */
static void children(unsigned round)
{
    for (unsigned i = 0; i < 100000; i++)
        churn(i);
    if (round || fork()) {
        wait(NULL);
        return;
    }
    last = malloc(3333);
    last = NULL;
    for (unsigned i = 0; i < 200000; i++) {
        churn(i);
        if (i == 100000)
            execl("./no-such-program", "", (char *)NULL);
    }
    execl("/bin/true", "true", (char *)NULL);
    _exit(1);
}

static void large(unsigned round)
{
    static char text[200000];

    for (size_t i = 0; i < sizeof text - 1; i++)
        text[i] = (char)('a' + i * i % 23);
    LITL_EVENT("large", LITL_STRING("text", text + (round == 1 ? 0 : sizeof text - 5001)));
}

static long resident(void)
{
    long size = 0, pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");

    if (!file || fscanf(file, "%ld %ld", &size, &pages) != 2)
        exit(1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(unsigned round);
    } ways[] = {{"stacks", stacks}, {"threads", threads},     {"paths", paths},
                {"blocks", blocks}, {"libraries", libraries}, {"churn", churn},
                {"large", large},   {"children", children},   {"phases", phases}};
    unsigned count = argc == 3 ? (unsigned)atoi(argv[2]) : 0;
    long early = 0;

    litl_start("run.litl");
    for (size_t way = 0; count && way < sizeof ways / sizeof *ways; way++)
        for (unsigned round = 0; round < count && !strcmp(argv[1], ways[way].name); round++) {
            ways[way].step(round);
            early = round == count / 4 ? resident() : early;
        }
    printf("%ld %ld\n", early, resident());
    return !early || litl_stop();
}
