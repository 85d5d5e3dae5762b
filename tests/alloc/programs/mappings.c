/* Maps, unmaps and moves memory, and says what it did. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "say.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static size_t page;

static size_t whole(size_t size)
{
    return (size + page - 1) / page * page;
}

static char *said_map(const char *kind, void *start, size_t size, void *old)
{
    if (start == MAP_FAILED)
        say(kind, 0, size, 0, (uintptr_t)old);
    else
        say(kind, (uintptr_t)start, size, whole(size), (uintptr_t)old);
    return start;
}

static char *map(size_t size, int flags, int fd)
{
    return said_map("alloc", mmap(NULL, size, PROT_READ, flags, fd, 0), size, NULL);
}

static void unmap(char *start, size_t size)
{
    REQUIRE(!munmap(start, size));
    say("free", (uintptr_t)start, whole(size), 0, 0);
}

static void maps(void)
{
    mark();
    char *start = map(10 * page, ANONYMOUS, -1);
    unmap(start + 4 * page, page);
    unmap(start, 1);
    unmap(start + 8 * page, 2 * page);
    REQUIRE(munmap(start + page + 1, page) && munmap(start + page, 0));
    unmap(map(100, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY)), 100);
    said_map("alloc", mmap64(NULL, page, PROT_NONE, ANONYMOUS, -1, 0), page, NULL);
    REQUIRE(map(SIZE_MAX / 2 + 1, ANONYMOUS, -1) == MAP_FAILED);
    free(malloc(64 << 20)); /* the allocator's mapping is not the program's */
    mark();
}

static char *remap(char *old, size_t old_pages, size_t pages, int flags, char *wanted)
{
    return said_map("realloc", mremap(old, old_pages * page, pages * page, flags, wanted),
                    pages * page, old);
}

static void remaps(void)
{
    mark();
    char *start = map(8 * page, ANONYMOUS, -1), *target = map(3 * page, ANONYMOUS, -1);
    REQUIRE(remap(start, 2, 4, 0, NULL) == MAP_FAILED);
    REQUIRE(remap(start, 8, 5, 0, NULL) == start);
    start = remap(start, 5, 1000, MREMAP_MAYMOVE, NULL);
    say("free", (uintptr_t)target, 3 * page, 0, 0);
    REQUIRE(remap(start, 1000, 3, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    mark();
}

static void breaks(void)
{
    mark();
    char *start = sbrk(5000);
    say("alloc", (uintptr_t)start, 5000, 5000, 0);
    REQUIRE(sbrk(-1000) == start + 5000 && sbrk(0) == start + 4000);
    say("free", (uintptr_t)start + 4000, 1000, 0, 0);
    REQUIRE(!brk(start + 6000));
    say("alloc", (uintptr_t)start + 4000, 2000, 2000, 0);
    REQUIRE(!brk(start));
    say("free", (uintptr_t)start, 6000, 0, 0);
    REQUIRE(sbrk(INTPTR_MAX / 2) == MAP_FAILED);
    say("alloc", 0, INTPTR_MAX / 2, 0, 0);
    mark();
}

static void pass_time(void)
{
    for (int i = 0; i < 5; i++) {
        usleep(20000);
        free(malloc(1 << 20));
    }
}

static void resident(void)
{
    char *block = malloc(96 << 20);

    pass_time();
    memset(block, 1, 96 << 20);
    pass_time();
    free(block);
}

static void resident_in_child(void)
{
    int status;

    if (fork())
        REQUIRE(wait(&status) > 0 && !status);
    else
        resident();
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"maps", maps},
                                             {"remaps", remaps},
                                             {"breaks", breaks},
                                             {"resident", resident},
                                             {"resident-in-child", resident_in_child}};

    page = (size_t)sysconf(_SC_PAGESIZE);
    return run_case(cases, COUNT(cases), argv[argc - 1]);
}
