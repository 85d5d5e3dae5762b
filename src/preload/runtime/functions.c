/* Knows the allocation functions of C, C++ and Linux, and of jemalloc, tcmalloc, mimalloc and TBB.
 */
#include "config.h"

#include "preload/runtime/functions.h"

#include "preload/runtime/operators.h"

#define STARTS(text, start) (!strncmp(text, start, sizeof(start) - 1))

/* The names are inline so that the loader has nothing to relocate. */
struct entry {
    char name[20];
    uint8_t kind, block, size, count;
};

#define ALLOCATE(name, size, count)             \
    {                                           \
        name, FUNCTION_ALLOCATE, 0, size, count \
    }
#define REALLOCATE(name, size, count)             \
    {                                             \
        name, FUNCTION_REALLOCATE, 1, size, count \
    }
#define FREE(name)                   \
    {                                \
        name, FUNCTION_FREE, 1, 0, 0 \
    }
#define OTHER(name, kind)   \
    {                       \
        name, kind, 0, 0, 0 \
    }

static const struct entry exported[] = {
    ALLOCATE("malloc", 1, 0),
    ALLOCATE("calloc", 2, 1),
    ALLOCATE("aligned_alloc", 2, 0),
    ALLOCATE("memalign", 2, 0),
    ALLOCATE("valloc", 1, 0),
    ALLOCATE("pvalloc", 1, 0),
    {"posix_memalign", FUNCTION_ALLOCATE_INTO, 1, 3, 0},
    REALLOCATE("realloc", 2, 0),
    REALLOCATE("reallocarray", 3, 2),
    FREE("free"),
    OTHER("mmap", FUNCTION_MMAP),
    OTHER("mmap64", FUNCTION_MMAP),
    OTHER("munmap", FUNCTION_MUNMAP),
    OTHER("mremap", FUNCTION_MREMAP),
    OTHER("shmat", FUNCTION_SHMAT),
    OTHER("shmdt", FUNCTION_SHMDT),
    OTHER("sbrk", FUNCTION_SBRK),
    OTHER("brk", FUNCTION_BRK),
};

/* These need no prefix. */
static const struct entry plain[] = {
    FREE("cfree"),
    FREE("free_sized"),
    FREE("free_aligned_sized"),
    ALLOCATE("mallocx", 1, 0),
    REALLOCATE("rallocx", 2, 0),
    {"xallocx", FUNCTION_RESIZE, 1, 2, 0},
    FREE("dallocx"),
    FREE("sdallocx"),
};

static const struct entry prefixed[] = {
    ALLOCATE("zalloc", 1, 0),
    ALLOCATE("mallocn", 2, 1),
    ALLOCATE("malloc_small", 1, 0),
    ALLOCATE("zalloc_small", 1, 0),
    ALLOCATE("malloc_aligned", 1, 0),
    ALLOCATE("zalloc_aligned", 1, 0),
    ALLOCATE("calloc_aligned", 2, 1),
    ALLOCATE("malloc_aligned_at", 1, 0),
    ALLOCATE("zalloc_aligned_at", 1, 0),
    ALLOCATE("calloc_aligned_at", 2, 1),
    ALLOCATE("aligned_malloc", 1, 0),
    REALLOCATE("reallocn", 3, 2),
    REALLOCATE("rezalloc", 2, 0),
    REALLOCATE("recalloc", 3, 2),
    REALLOCATE("realloc_aligned", 2, 0),
    REALLOCATE("realloc_aligned_at", 2, 0),
    REALLOCATE("aligned_realloc", 2, 0),
    FREE("free_size"),
    FREE("free_aligned"),
    FREE("free_size_aligned"),
    FREE("aligned_free"),
    {"new_n", FUNCTION_NEW, 0, 2, 1},
};

static struct function search(const struct entry *entries, size_t count, const char *name)
{
    for (const struct entry *at = entries; at < entries + count; at++)
        if (at->name[0] == name[0] && at->name[1] == name[1] && !strcmp(at->name, name))
            return (struct function){at->kind,  at->block, at->size,
                                     at->count, 0,         entries != exported};
    return (struct function){0};
}

static struct function unprefixed(const char *name)
{
    struct function function = search(exported, COUNT_OF(exported), name);

    return function.kind ? function : search(plain, COUNT_OF(plain), name);
}

/* Placement forms allocate nothing, and a program's own forms may mean anything. */
static struct function operator_named(const char *name)
{
    bool is_new = name[2] == 'n';
    const char *rest = name + 4;

    if (!name[3] || !strchr(is_new ? "wa" : "la", name[3]) || (!is_new && !STARTS(rest, "Pv")))
        return (struct function){0};
    rest += is_new ? 0 : 2;
    rest += *rest == 'm' || *rest == 'j';
    rest += STARTS(rest, "St11align_val_t") ? strlen("St11align_val_t") : 0;
    rest += STARTS(rest, "RKSt9nothrow_t") ? strlen("RKSt9nothrow_t") : 0;
    if (*rest && strcmp(rest, "12__hot_cold_t") != 0)
        return (struct function){0};
    return (struct function){is_new ? FUNCTION_NEW : FUNCTION_DELETE, !is_new, is_new, 0, 0, *rest};
}

/* Of a name with an allocator's prefix that the tables lack. */
static bool changes_blocks(const char *rest)
{
    static const char parts[][10] = {"alloc", "dup", "realpath", "free"};
    static const char harmless[][12] = {"size",    "stats",    "mallctl", "allocation", "nallocx",
                                        "sallocx", "deferred", "message", "conf",       "new_mode"};
    bool does = false;

    for (size_t i = 0; i < COUNT_OF(parts); i++)
        does |= strstr(rest, parts[i]) != NULL;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        does &= !strstr(rest, harmless[i]);
    return does;
}

static struct function with_prefix(const char *name, size_t prefix, bool has_heap)
{
    const char *rest = name + prefix;
    struct function function = unprefixed(rest);

    if (!function.kind)
        function = search(prefixed, COUNT_OF(prefixed), rest);
    if (function_maps(function))
        return (struct function){0};
    if (!function.kind && !has_heap && STARTS(rest, "new") && !strstr(rest, "realloc"))
        function = (struct function){.kind = FUNCTION_NEW, .size = 1};
    if (!function.kind && !has_heap && STARTS(rest, "delete"))
        function = (struct function){.kind = FUNCTION_DELETE, .block = 1};
    if (!function.kind && (changes_blocks(rest) || (has_heap && !strcmp(rest, "destroy"))))
        function.kind = FUNCTION_UNSUPPORTED;
    function.block += has_heap && function.block;
    function.size += has_heap && function.size;
    function.count += has_heap && function.count;
    function.prefix = (uint8_t)prefix;
    function.is_private = true;
    return function;
}

static struct function underscored(const char *name)
{
    if (name[1] == 'Z')
        return name[2] == 'n' || name[2] == 'd' ? operator_named(name) : (struct function){0};
    if (name[1] != '_' || (name[2] != 'l' && name[2] != 's'))
        return (struct function){0};
    if (STARTS(name, "__size_returning_new"))
        return (struct function){.kind = FUNCTION_UNSUPPORTED, .is_private = true};
    size_t prefix = STARTS(name, "__libc_") ? strlen("__libc_") : !strcmp(name, "__sbrk") ? 2 : 0;
    struct function function = search(exported, COUNT_OF(exported), name + prefix);
    function.prefix = (uint8_t)prefix;
    function.is_private = true;
    return function;
}

struct function function_named(const char *name)
{
    if (!name[0] || !name[1])
        return (struct function){0};
    if (name[0] == '_')
        return underscored(name);
    if (name[2] == '_' && STARTS(name, "mi_heap_"))
        return with_prefix(name, strlen("mi_heap_"), true);
    if (name[2] == '_' && (STARTS(name, "mi_") || STARTS(name, "tc_") || STARTS(name, "je_")))
        return with_prefix(name, 3, false);
    if (name[1] == 'c' && STARTS(name, "scalable_"))
        return with_prefix(name, strlen("scalable_"), false);
    return unprefixed(name);
}

bool function_is_allocators(const struct dynamic *module, const char *name,
                            struct function function)
{
    if (!strcmp(name, "cfree"))
        return dynamic_find(module, "free", false);
    if (!function.prefix || name[0] == '_')
        return true;
    return dynamic_find(module,
                        name[0] == 't'   ? "tc_malloc_size"
                        : name[0] == 's' ? "scalable_msize"
                        : name[0] == 'm' ? "mi_usable_size"
                                         : "je_malloc_usable_size",
                        false);
}

bool operators_are_replaced_by(const struct dynamic *module)
{
#define SYMBOL(function, symbol, form) symbol,
    static const char symbols[][40] = {OPERATORS(SYMBOL, SYMBOL)};
    const char *name = dynamic_soname(module);

    if (STARTS(name, "libstdc++.") || STARTS(name, "libc++"))
        return false;
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        if (dynamic_find(module, symbols[i], false))
            return true;
    return false;
}
