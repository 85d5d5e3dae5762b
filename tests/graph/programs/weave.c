/* Builds the heap that the lines of stdin describe, and prints each block's address. Tabs part the
 * words. Blocks are
 * numbered from 0. It keeps their addresses inverted, so that only the described pointers exist.
 *
 *   block SIZE TYPE FLAGS             from malloc; the type - leaves it without a name
 *   carve POOL OFFSET SIZE TYPE       from block POOL, on the heap "pool"
 *   point FROM OFFSET TO DELTA        FROM is a block, or the name of a root
 *   chain COUNT                       a list of that many nameless blocks, from the global beta
 *   free BLOCK
 *   snapshot */
#include <litl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define ROOT_WORDS 64
#define BLOCKS_MAX 4096

void *alpha[ROOT_WORDS], *beta[ROOT_WORDS];
static _Thread_local void *local[ROOT_WORDS];
static void *mapping;

static uintptr_t hidden[BLOCKS_MAX];
static size_t sizes[BLOCKS_MAX], count;

static char *block_at(size_t number)
{
    return (char *)~hidden[number];
}

static void remember(void *block, size_t size)
{
    sizes[count] = size;
    hidden[count++] = ~(uintptr_t)block;
    printf("%p\n", block);
}

static char *holder_named(const char *name, void *stack)
{
    const struct {
        const char *name;
        void *start;
    } roots[] = {
        {"alpha", alpha}, {"beta", beta}, {"tls", local}, {"mapping", mapping}, {"stack", stack}};

    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        if (!strcmp(name, roots[i].name))
            return roots[i].start;
    return block_at(strtoul(name, NULL, 10));
}

static void add_block(size_t size, const char *type, unsigned flags)
{
    void *block = calloc(1, size);

    litl_heap_name(block, strcmp(type, "-") != 0 ? type : NULL, flags);
    remember(block, size);
} /* NOLINT(clang-analyzer-unix.Malloc) */

static void carve(size_t from, size_t offset, size_t size, const char *type)
{
    litl_id_t pool = litl_heap_define("pool");

    if (sizes[from])
        litl_heap_add_region(pool, block_at(from), sizes[from]);
    sizes[from] = 0;
    litl_heap_alloc(pool, block_at(from) + offset, size, type, 0);
    remember(block_at(from) + offset, size);
}

static void add_chain(size_t length)
{
    while (length--) {
        void **link = malloc(16);

        *link = *beta;
        *beta = link;
    }
}

static __attribute__((noinline)) void obey(char *line, void *stack)
{
    char *words[5] = {0};
    size_t numbers[5] = {0};

    for (size_t i = 0; i < 5 && (words[i] = strtok(i ? NULL : line, "\t\n")); i++)
        numbers[i] = strtoul(words[i], NULL, 10);
    if (!words[1])
        abort();
    if (!strcmp(line, "block") && words[2])
        add_block(numbers[1], words[2], (unsigned)numbers[3]);
    else if (!strcmp(line, "carve"))
        carve(numbers[1], numbers[2], numbers[3], words[4]);
    else if (!strcmp(line, "point"))
        *(void **)(holder_named(words[1], stack) + numbers[2]) = block_at(numbers[3]) + numbers[4];
    else if (!strcmp(line, "chain"))
        add_chain(numbers[1]);
    else
        free(block_at(numbers[1]));
}

/* What obey has left on the stack would come to life under later frames. */
static __attribute__((noinline)) void wipe_stack(void)
{
    char area[16384];

    explicit_bzero(area, sizeof area);
}

int main(void)
{
    static char buffers[2][4096], line[256];
    void *stack[ROOT_WORDS] = {0};

    setvbuf(stdin, buffers[0], _IOFBF, sizeof buffers[0]);
    setvbuf(stdout, buffers[1], _IOFBF, sizeof buffers[1]);
    mapping = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (fgets(line, sizeof line, stdin)) {
        if (strcmp(line, "snapshot\n") != 0)
            obey(line, stack);
        else if (litl_snapshot() < 1)
            return 1;
        wipe_stack();
    }
    return 0;
}
