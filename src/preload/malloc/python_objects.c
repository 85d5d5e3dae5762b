/* Wraps the interpreter's allocators through its own interface for that, as tracemalloc does, so
 * the objects stay where they would be. What it passes on to malloc is left to that hook. */
#include "config.h"

#include "preload/malloc/python_objects.h"

#include "preload/malloc/blocks.h"
#include "preload/runtime/unseen.h"
#include "preload/unwind/python.h"

/* PyMemAllocatorEx and PyObjectArenaAllocator. */
struct object_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};
struct arena_allocator {
    void *context;
    void *(*take)(void *context, size_t size);
    void (*give_back)(void *context, void *arena, size_t size);
};

enum { FIRST_DOMAIN = 1, DOMAINS = 2 }; /* PYMEM_DOMAIN_MEM and PYMEM_DOMAIN_OBJ */

atomic_bool python_objects_are_due;
static struct object_allocator next[DOMAINS];
static struct arena_allocator next_arenas;
static bool has_no_arenas; /* mimalloc serves every size, and passes none on */

/* A byte for each page, which says whether it is an arena's, in a map for each gigabyte. */
#define REGION_BITS 30
#define REGION_PAGES ((size_t)1 << (REGION_BITS - PAGE_BITS))
#define REGIONS ((size_t)1 << (48 - REGION_BITS))
static uint8_t *_Atomic *regions;

ALWAYS_INLINE uint8_t *_Atomic *region_of(uintptr_t address)
{
    return &regions[(address >> REGION_BITS) % REGIONS];
}

ALWAYS_INLINE bool is_object(const void *block)
{
    const uint8_t *pages = atomic_load_explicit(region_of((uintptr_t)block), memory_order_acquire);

    return (pages && pages[((uintptr_t)block >> PAGE_BITS) % REGION_PAGES]) ||
           (has_no_arenas && block);
}

static void admit_gap(void)
{
    static atomic_bool given;

    unseen_note(&given, UNSEEN_ALLOCATOR, program_invocation_name,
                "has Python objects that could not be recorded", NULL);
}

static void mark_pages(uintptr_t start, size_t size, bool are_arenas)
{
    for (uintptr_t page = (start + (1 << PAGE_BITS) - 1) >> PAGE_BITS;
         page < (start + size) >> PAGE_BITS; page++) {
        uint8_t *_Atomic *region = region_of(page << PAGE_BITS), *pages, *rival = NULL;

        if (!*region && are_arenas && (pages = runtime_pages(REGION_PAGES)) &&
            !atomic_compare_exchange_strong(region, &rival, pages))
            runtime_free_pages(pages, REGION_PAGES);
        if ((pages = *region))
            pages[page % REGION_PAGES] = are_arenas;
        else if (are_arenas)
            admit_gap();
    }
}

static void *take_arena(void *context, size_t size)
{
    void *arena = next_arenas.take(context, size);

    if (arena)
        mark_pages((uintptr_t)arena, size, true);
    return arena;
}

static void give_back_arena(void *context, void *arena, size_t size)
{
    mark_pages((uintptr_t)arena, size, false);
    next_arenas.give_back(context, arena, size);
}

ALWAYS_INLINE void *note_if_object(void *block, size_t size, const struct caller *caller)
{
    if (is_object(block) && heaps_want_call() && wants_block(block, size))
        put_allocation(block, size, true, stack_if_wanted(caller));
    return block;
}

struct move {
    const struct object_allocator *allocator;
    void *old, *block;
    size_t size;
};

static void *make_move(const void *context)
{
    const struct move *move = context;

    return move->block ? move->block
                       : move->allocator->realloc(move->allocator->context, move->old, move->size);
}

/* Only afterwards is it known whether malloc has the new block. Arenas are used under the GIL, so
 * no other thread can have had the old one by then. */
static void *reallocate(struct move move, const struct caller *caller)
{
    if (!is_object(move.old) || !heaps_want_call())
        return note_if_object(make_move(&move), move.size, caller);
    if (has_no_arenas || is_object(move.block = make_move(&move)))
        return note_reallocation(make_move, &move, move.old, move.size, true, caller);
    if (move.block)
        note_foreign_free(move.old, caller);
    return move.block;
}

/* A context stays the next allocator's, so no thread can see one with the wrong function. */
#define WRAP(domain)                                                                               \
    static void *malloc_##domain(void *context, size_t size)                                       \
    {                                                                                              \
        return note_if_object(next[domain].malloc(context, size), size, &CALLER());                \
    }                                                                                              \
    static void *calloc_##domain(void *context, size_t count, size_t size)                         \
    {                                                                                              \
        return note_if_object(next[domain].calloc(context, count, size), count * size, &CALLER()); \
    }                                                                                              \
    static void *realloc_##domain(void *context, void *old, size_t size)                           \
    {                                                                                              \
        (void)context;                                                                             \
        return reallocate((struct move){&next[domain], old, NULL, size}, &CALLER());               \
    }                                                                                              \
    static void free_##domain(void *context, void *block)                                          \
    {                                                                                              \
        if (is_object(block))                                                                      \
            before_free(block, &CALLER());                                                         \
        next[domain].free(context, block);                                                         \
    }
WRAP(0)
WRAP(1)

static void await_interpreter(void)
{
    python_objects_are_due = true;
    heaps_choose_paths();
}

void python_objects_after_load(void)
{
    static const struct python *awaited;

    if (runtime.options.python_objects && python_loaded != awaited) {
        awaited = python_loaded;
        await_interpreter();
    }
}

static bool wrap_allocators(const struct python *python)
{
    static const struct object_allocator ours[DOMAINS] = {
        {NULL, malloc_0, calloc_0, realloc_0, free_0},
        {NULL, malloc_1, calloc_1, realloc_1, free_1}};
    struct {
        void (*get)(int domain, struct object_allocator *allocator);
        void (*set)(int domain, struct object_allocator *allocator);
        void (*get_arenas)(struct arena_allocator *allocator);
        void (*set_arenas)(struct arena_allocator *allocator);
        const char *(*get_name)(void);
        int (*at_exit)(void (*function)(void));
    } call;
    struct arena_allocator arenas;

#define FIND(member, name) (*(void **)&call.member = python_function(python, name))
    if (!FIND(get, "PyMem_GetAllocator") || !FIND(set, "PyMem_SetAllocator") ||
        !FIND(get_arenas, "PyObject_GetArenaAllocator") ||
        !FIND(set_arenas, "PyObject_SetArenaAllocator") ||
        !FIND(get_name, "_PyMem_GetCurrentAllocatorName") || !FIND(at_exit, "Py_AtExit") ||
        (!regions && !(regions = runtime_pages(REGIONS * sizeof *regions))))
        return false;
    /* One that is started again may have its first allocators back. It has no name for others,
     * which may have ours inside them. */
    call.at_exit(await_interpreter);
    const char *name = call.get_name();
    if (!name && next->malloc)
        return true;
    has_no_arenas = name && !strncmp(name, "mimalloc", 8);
    call.get_arenas(&arenas);
    if (arenas.take != take_arena) {
        next_arenas = arenas;
        call.set_arenas(&(struct arena_allocator){arenas.context, take_arena, give_back_arena});
    }
    for (int i = 0; i < DOMAINS; i++) {
        struct object_allocator wrapper = ours[i];

        call.get(FIRST_DOMAIN + i, &next[i]);
        wrapper.context = next[i].context;
        call.set(FIRST_DOMAIN + i, &wrapper);
    }
    return true;
}

/* The moment is when the main interpreter copies its settings: the allocators are chosen by then,
 * and have served nothing. */
void python_objects_offer(uintptr_t caller)
{
    const struct python *python = python_loaded;
    void *(*main_interpreter)(void);

    if (!python_owns(modules_find(caller - 1), caller))
        return;
    *(void **)&main_interpreter = python_function(python, "PyInterpreterState_Main");
    if ((main_interpreter && !main_interpreter()) ||
        !atomic_exchange(&python_objects_are_due, false))
        return;
    int saved = errno;
    if (!main_interpreter || !wrap_allocators(python))
        admit_gap();
    heaps_choose_paths();
    errno = saved;
}
