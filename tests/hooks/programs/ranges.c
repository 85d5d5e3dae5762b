/* Maps memory over other memory, attaches segments, and goes around the C library's functions. It
 * says what the trace must have. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "../../alloc/programs/say.h"

#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static size_t page;

static char *made(void *start, size_t size)
{
    REQUIRE(start != MAP_FAILED);
    say("alloc", (uintptr_t)start, size, (size + page - 1) / page * page, 0);
    return start;
}

static void gone(const char *start, size_t pages)
{
    say("free", (uintptr_t)start, pages * page, 0, 0);
}

static char *map(char *at, size_t pages)
{
    return made(mmap(at, pages * page, PROT_READ, ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0),
                pages * page);
}

static void unmap(char *start, size_t pages)
{
    REQUIRE(!munmap(start, pages * page));
    gone(start, pages);
}

static void fixed(void)
{
    char *block = valloc(2 * page);

    mark();
    char *start = map(NULL, 10);
    gone(start + page, 2);
    map(start + page, 2);
    unmap(start + 4 * page, 2);
    map(start + 4 * page, 1); /* nothing is there */
    gone(start + 3 * page, 2);
    gone(start + 6 * page, 1);
    map(start + 3 * page, 4);
    REQUIRE(mmap(start, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
    say("alloc", 0, page, 0, 0);
    map(block, 1); /* what is there is not of this heap */
    mark();
}

static void segments(void)
{
    int id = shmget(IPC_PRIVATE, 5 * page - 1, 0600);

    mark();
    char *first = made(shmat(id, NULL, 0), 5 * page - 1), *room = map(NULL, 8);
    REQUIRE(!shmctl(id, IPC_RMID, NULL));
    gone(room + page, 5);
    made(shmat(id, room + page, SHM_REMAP), 5 * page - 1);
    unmap(room + 2 * page, 1);
    REQUIRE(shmdt(room) && shmdt(NULL) && !shmdt(room + page));
    gone(room + page, 1);
    gone(room + 3 * page, 3);
    REQUIRE(!shmdt(first) && shmdt(first));
    gone(first, 5);
    mark();
}

static void system_calls(void)
{
    int id = shmget(IPC_PRIVATE, page, 0600);

    mark();
    char *start =
        made((void *)syscall(SYS_mmap, NULL, 3 * page, PROT_READ, ANONYMOUS, -1, 0L), 3 * page);
    REQUIRE(syscall(SYS_mremap, start, 3 * page, 2 * page, 0L) == (long)start);
    say("realloc", (uintptr_t)start, 2 * page, 2 * page, (uintptr_t)start);
    REQUIRE(!syscall(SYS_munmap, start, 2 * page));
    gone(start, 2);
    start = made((void *)syscall(SYS_shmat, id, NULL, 0L), page);
    REQUIRE(!shmctl(id, IPC_RMID, NULL) && !syscall(SYS_shmdt, start));
    gone(start, 1);
    mark();
}

static void *churn(void *unused)
{
    for (int i = 0; i < 1000; i++) {
        char *start = mmap(NULL, 4 * page, PROT_NONE, ANONYMOUS, -1, 0);

        REQUIRE(mmap(start + page, page, PROT_READ, ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
        REQUIRE(!munmap(start, 4 * page));
    }
    return unused;
}

static void threads(void)
{
    pthread_t others[3];

    for (size_t i = 0; i < COUNT(others); i++)
        REQUIRE(!pthread_create(&others[i], NULL, churn, NULL));
    for (size_t i = 0; i < COUNT(others); i++)
        pthread_join(others[i], NULL);
}

/* It runs before any library's constructor, and so before the trace starts. */
static void map_early(int argc, char **argv)
{
    for (int i = 0; argc > 1 && !strcmp(argv[1], "early") && i < 300; i++) {
        void *start = mmap(NULL, 3 << 16, PROT_NONE, ANONYMOUS, -1, 0);

        REQUIRE(i % 3 || !munmap(start, 3 << 16));
    }
}
__attribute__((used, section(".preinit_array"))) static void (*early)(int, char **) = map_early;

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {{"fixed", fixed},
                                             {"segments", segments},
                                             {"system-calls", system_calls},
                                             {"threads", threads},
                                             {"early", mark}};

    page = (size_t)getpagesize();
    return run_case(cases, COUNT(cases), argc > 1 ? argv[1] : NULL);
}
