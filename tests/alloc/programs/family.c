/* Calls each function of the malloc family in each way and says what it got; given an argument, on
 * a second thread. */
#include <errno.h>
#include <pthread.h>

#include "say.h"

static volatile size_t too_much = SIZE_MAX / 2 - (1 << 24);

static void use(void *block, size_t size)
{
    free(said_free(said_alloc(block, size)));
}

static void *resize(void *old, size_t count, size_t size)
{
    uintptr_t old_address = (uintptr_t)old;
    /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
    void *block = count == 1 ? realloc(old, size) : reallocarray(old, count, size);

    say("realloc", (uintptr_t)block, size > SIZE_MAX / count ? SIZE_MAX : count * size,
        block ? malloc_usable_size(block) : 0, old_address);
    return block;
}

static void allocate(size_t size)
{
    void *block = NULL;

    use(malloc(size), size); /* NOLINT(clang-analyzer-optin.portability.UnixAPI) */
    use(calloc(2, size / 2), size / 2 * 2);
    use(aligned_alloc(64, size / 64 * 64), size / 64 * 64);
    use(memalign(256, size), size);
    use(valloc(size), size);
    use(pvalloc(size), size);
    use(posix_memalign(&block, 128, size) ? NULL : block, size);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
static void reallocate(void)
{
    char *block = resize(NULL, 1, 10);

    memcpy(block, "contents", 9);
    block = resize(resize(resize(block, 1, 12), 1, 5000), 3, 1 << 20);
    REQUIRE(!resize(block, 1, too_much) && errno == ENOMEM);
    REQUIRE(!resize(block, 4, too_much) && errno == ENOMEM);
    block = resize(block, 1, 40);
    REQUIRE(!strcmp(block, "contents"));
    free(said_free(resize(block, 1, 0)));
    free(said_free(resize(NULL, 1, 0)));
    free(said_free(resize(NULL, 7, 9)));
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static void *run(void *unused)
{
    const size_t sizes[] = {0, 1, 24, 25, 1000, 70000, 5 << 20, too_much};
    void *block = &block;

    mark();
    for (size_t i = 0; i < COUNT(sizes); i++)
        allocate(sizes[i]);
    use(calloc(too_much, 4), SIZE_MAX);
    REQUIRE(posix_memalign(&block, 3, 50) == EINVAL && block == &block);
    use(NULL, 50);
    reallocate();
    mark();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    (void)argv;
    if (argc == 1)
        run(NULL);
    else
        REQUIRE(!pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, NULL));
    return 0;
}
