/* Takes the steps named by its arguments: -NAME stops a tracer and +NAME starts it, a number
 * allocates that many bytes in every way, and the rest are below. */
#include <dlfcn.h>
#include <errno.h>
#include <litl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <atomic>

#include "say.h"

static std::atomic<bool> is_done;

static int switch_tracer(const char *name, bool is_wanted)
{
    auto call = (int (*)(const char *, bool))dlsym(RTLD_DEFAULT, "litl_private_switch_tracer_");

    REQUIRE(call);
    return call(name, is_wanted);
}

/* Five blocks and a mapping. */
static void allocate(size_t size)
{
    void *aligned = nullptr;
    char *moved = (char *)malloc(8), *zeroed = (char *)calloc(1, size);
    char *volatile object = new char[size];
    void *pages = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(moved, "kept", sizeof "kept");
    moved = (char *)realloc(moved, size);
    REQUIRE(moved && !strcmp(moved, "kept") && zeroed && !zeroed[size - 1]);
    REQUIRE(!posix_memalign(&aligned, 256, size) && (uintptr_t)aligned % 256 == 0);
    REQUIRE(pages != MAP_FAILED && !munmap(pages, size));
    free(malloc(size));
    free(aligned);
    free(moved);
    free(zeroed);
    delete[] object;
}

static void *keep_allocating(void *)
{
    while (!is_done)
        allocate(300);
    return nullptr;
}

static void switch_under_load(void)
{
    pthread_t threads[2];

    for (pthread_t &thread : threads)
        REQUIRE(!pthread_create(&thread, nullptr, keep_allocating, nullptr));
    for (int i = 0; i < 400; i++) {
        REQUIRE(!switch_tracer(i % 2 ? "malloc" : "snapshot", i / 2 % 2));
        usleep(50);
    }
    is_done = true;
    for (pthread_t thread : threads)
        pthread_join(thread, nullptr);
}

/* The child takes the remaining steps first. */
static void fork_and_wait(void)
{
    int status = 0;
    pid_t child = fork();

    REQUIRE(!child || (waitpid(child, &status, 0) == child && !status));
}

/* Whether a recycled block comes back cleared. */
static bool is_cleared(void)
{
    volatile char *block = (char *)malloc(200);

    block[100] = 1;
    free((void *)block);
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.UndefReturn): what it holds is the test. */
    return !((volatile char *)malloc(200))[100];
}

int main(int, char **argv)
{
    for (const char *step; (step = *++argv);) {
        int result;

        if (*step == '-' || *step == '+') {
            if ((result = switch_tracer(step + 1, *step == '+')))
                dprintf(STDOUT_FILENO, "%s\n", strerrorname_np(-result));
        } else if (!strcmp(step, "snapshot")) {
            result = litl_snapshot();
            dprintf(STDOUT_FILENO, "%s\n", result > 0 ? "taken" : strerrorname_np(-result));
        } else if (!strcmp(step, "recycle")) {
            dprintf(STDOUT_FILENO, "%s\n", is_cleared() ? "cleared" : "stale");
        } else if (!strcmp(step, "mark")) {
            mark();
        } else if (!strcmp(step, "fork")) {
            fork_and_wait();
        } else if (!strcmp(step, "switch-under-load")) {
            switch_under_load();
        } else if (!strcmp(step, "load")) {
            REQUIRE(dlopen(*++argv, RTLD_NOW));
        } else if (!strcmp(step, "call")) {
            ((void (*)(void))dlsym(dlopen(*++argv, RTLD_NOW | RTLD_NOLOAD), "run"))();
        } else if (!strcmp(step, "route")) {
            auto direct = (void *(*)(size_t))dlsym(dlopen("libc.so.6", RTLD_NOW), "malloc");
            REQUIRE(direct(strtoul(*++argv, nullptr, 10)));
        } else if (!strcmp(step, "kill")) {
            raise(SIGKILL);
        } else {
            allocate(strtoul(step, nullptr, 10));
        }
    }
    return 0;
}
