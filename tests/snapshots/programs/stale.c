/* Blocks that only dead memory points at. */
#include "held.h"

#define STACK_SIZE ((size_t)256 << 10)
#define LOST "lost"

void *volatile kept[8], *volatile region;
static hidden_t for_thread;

NOINLINE void fill(void *volatile *words, size_t first, size_t end, hidden_t block)
{
    for (size_t i = first; i < end; i++)
        words[i] = SHOW(block);
}

/* The next call overwrites the registers that the first has used. */
NOINLINE void leave_on_stack(hidden_t block)
{
    void *volatile words[8192];

    fill(words, 0, 8, block);
    fill(words, 8, 16, HIDE(0));
}

static void *rest_above_pointer(NO_ARGUMENT)
{
    leave_on_stack(for_thread);
    return rest();
}

static void *end_above_pointer(NO_ARGUMENT)
{
    leave_on_stack(for_thread);
    ready_count++;
    return SHOW(for_thread);
}

NOINLINE void leave_on_thread(const char *label, void *stack)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    if (stack)
        pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    for_thread = make(label, LOST);
    start_thread(rest_above_pointer, &attributes);
}

/* Gives the next block of that size, which allocators make of the one that was just freed. */
NOINLINE void *recycle(size_t size, const char *label)
{
    hidden_t lost = make(label, LOST);
    void **block = malloc(size), *after = malloc(size);

    fill(block, 0, size / sizeof *block, lost);
    free(block);
    block = malloc(size);
    free(after);
    return block;
}

NOINLINE void leave_in_blocks(void)
{
    hidden_t lost = make("a freed block", LOST);
    void **block = malloc(3000);

    fill(block, 0, 300, lost);
    kept[0] = recycle(200, "a small recycled block");
    kept[1] = recycle(100000, "a large recycled block");
    free(block);

    lost = make("what realloc has added", LOST);
    block = malloc(20000);
    fill(block, 100, 2500, lost);
    kept[2] = realloc(realloc(block, 800), 20000);

    lost = make("what realloc has cut off and added again", LOST);
    block = malloc(120);
    fill(block, 14, 15, lost);
    kept[3] = realloc(realloc(block, 112), 120);
}

/* glibc's pointer to a free chunk lies in the last bytes of the block before it. */
NOINLINE void leave_before_free_chunks(void)
{
    expect(make_hidden(50008), "the block before a free chunk", LOST);
    void *next = malloc(50008);
    expect(make_hidden(50008), "the block before the top", LOST);
    free(next);
}

NOINLINE void leave_in_pool(const char *name, void **slots)
{
    litl_id_t pool = litl_heap_define(name);

    litl_heap_add_region(pool, slots, 4096);
    litl_heap_alloc(pool, slots + 8, 64, "slot", 0);
    litl_heap_alloc(pool, slots + 16, 64, "slot", 0);
    slots[8] = SHOW(make("a slot in use", "global kept"));
    slots[16] = SHOW(make("a freed slot", LOST));
    slots[24] = SHOW(make("a slot that was never used", LOST));
    litl_heap_free(pool, slots + 16);
}

NOINLINE void leave_everywhere(void)
{
    void **mapped = (void **)map(4096, PROT_READ | PROT_WRITE, MAP_PRIVATE);

    leave_on_thread("a thread's dead stack", NULL);
    leave_on_thread("a dead stack in a mapping",
                    map(STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE));
    leave_on_thread("a dead stack in a block", malloc(STACK_SIZE));
    for_thread = make("the stack and result of a thread that was joined", LOST);
    pthread_join(start_thread(end_above_pointer, NULL), NULL);
    leave_in_pool("in a block", region = malloc(4096));
    kept[4] = (void **)region + 8;
    leave_in_pool("in a mapping", mapped);
    kept[5] = mapped + 8;
    leave_in_blocks();
    leave_on_stack(make("the first thread's dead stack", LOST));
    for (size_t size = 8; size < 8 << 20; size *= 8)
        expect(make_hidden(size), "only the recorder and the allocator know it", LOST);
    leave_before_free_chunks();
}

int main(void)
{
    leave_everywhere();
    wipe_stack();
    require(litl_snapshot() == 1);
    return 0;
}
