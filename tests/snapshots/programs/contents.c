/* Memory that a snapshot must read with care, or leave alone. Usage: contents CASE */
#include "cases.h"

#include <fcntl.h>
#include <malloc.h>

static void secrets(void)
{
    static uint64_t in_data[8];
    uint64_t on_stack[8],
        *places[] = {in_data, on_stack, malloc(64), (uint64_t *)map(64, WRITABLE, MAP_PRIVATE)};

    for (size_t i = 0; i < 4; i++) {
        require(pread(STDIN_FILENO, places[i], 32, 0) == 32);
        places[i][4] = (uintptr_t)places[2];
    }
    require(litl_snapshot() == 1);
    printf("%ju\n", (uintmax_t)(uintptr_t)places[2]);
}

static size_t count_resident(char *start, size_t size)
{
    size_t page = (size_t)getpagesize(), count = 0;
    unsigned char *in_core = malloc(size / page);

    require(!mincore(start - (uintptr_t)start % page, size, in_core));
    for (size_t i = 0; i < size / page; i++)
        count += in_core[i] & 1;
    free(in_core);
    return count * page;
}

static void awkward_memory(void)
{
    const size_t page = (size_t)getpagesize(), huge = (size_t)1 << 30;
    char *holed = map(3 * page, WRITABLE, MAP_PRIVATE), *block = malloc(huge),
         *grown = realloc(malloc(8), huge);
    char *reserved = map(8 * huge, WRITABLE, MAP_PRIVATE | MAP_NORESERVE);
    int fd = open("short", O_RDWR | O_CREAT, 0600);

    require(block && grown && !ftruncate(fd, (off_t)(8 * page)));
    char *file = mmap(NULL, 8 * page, WRITABLE, MAP_SHARED, fd, 0);
    memset(file, 1, 8 * page);
    require(!ftruncate(fd, (off_t)page) && !mprotect(holed + page, page, PROT_NONE));
    map(1024 * huge, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE);
    *(void **)(file + page - 8) = SHOW(make("before a file's end", "a mapping of the program"));
    *(void **)(holed + 2 * page) = SHOW(make("after a hole", "a mapping of the program"));
    *(void **)(reserved + 7 * huge) = SHOW(make("far inside", "a mapping of the program"));
    make_pair();
    require(litl_snapshot() == 1);
    require(count_resident(block, huge) + count_resident(grown, huge) < huge / 16);
    require(count_resident(reserved, 8 * huge) < huge / 16);
}

NOINLINE void fill_usable_bytes(void)
{
    size_t size = 1;

    while (malloc_usable_size(a_global = malloc(size)) < size + sizeof *a_global)
        size++;
    a_global[malloc_usable_size(a_global) / sizeof *a_global - 1] =
        SHOW(make("held past the size that was asked for", "global a_global"));
}

static void usable_bytes(void)
{
    static char region[64];
    litl_id_t pool = litl_heap_define("pool");

    /* A block of another heap comes first by address. */
    litl_heap_alloc(pool, region, sizeof region, "slot", 0);
    fill_usable_bytes();
    wipe_stack();
    require(litl_snapshot() == 1);
}

static void *fork_and_call(NO_ARGUMENT)
{
    pid_t child = fork();

    if (!child) {
        void *volatile block = SHOW(make("the child's stack", "stack of thread %d"));

        *a_global = SHOW(make("held by an inherited block", "global a_global"));
        make("dropped by the child", "lost");
        require(litl_snapshot() == 1);
        _exit(!block);
    }
    expect_success(child);
    ready_count++;
    return NULL;
}

static void forked(void)
{
    a_global = malloc(8);
    fork_and_call(NULL);
}

static void forked_by_thread(void)
{
    a_global = malloc(8);
    pthread_join(start_thread(fork_and_call, NULL), NULL);
}

NOINLINE void name_blocks(void)
{
    void **names = a_global = malloc(5 * sizeof *names);

    for (size_t i = 0; i < 5; i++)
        litl_heap_name(names[i] = malloc(100), "first", 0);
    litl_heap_name(names[1], "second", 0);
    litl_heap_name(names[2], NULL, LITL_POINTER_FREE);
    *(void **)names[2] = SHOW(make("held by a pointer-free block", "lost"));
    free(names[3]);
    names[3] = malloc(100);
    names[4] = realloc(names[4], 200);
    litl_heap_name(NULL, "nothing", 0);
    litl_heap_name(&names, "nothing", 0);
}

static void named(void)
{
    name_blocks();
    wipe_stack();
    require(litl_snapshot() == 1);
}

int main(int argc, char **argv)
{
    static const struct named_case cases[] = {CASE(secrets),
                                              CASE(awkward_memory),
                                              CASE(usable_bytes),
                                              CASE(forked),
                                              CASE(forked_by_thread),
                                              CASE(named),
                                              {0}};

    return run_case(cases, argc, argv);
}
