/* Looks names up in the loaded modules' own symbol tables. */
#include "config.h"

#include "preload/runtime/lookup.h"

#include <errno.h>

#include "base/elf_reader.h"
#include "base/path.h"
#include "preload/runtime/libc.h"

#define MAX_SCOPE 1024

/* The linker defines these. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

static struct {
    const struct link_map *own, *last;
    size_t count;
    bool lacks_us;
    /* Those that follow us, as a rule the recorder and the C library, get most of the lookups. */
    const struct link_map *next[2];
    struct dynamic next_dynamic[2];
} initial;

static const struct link_map *needed_by(const struct dynamic *dynamic, const ElfW(Dyn) * entry);

static bool comes_after(const struct link_map *map, const struct link_map *other)
{
    while (other && other->l_next != map)
        other = other->l_next;
    return map && other;
}

/* The program's modules reach up to the last that one of them needs. */
static void leave_out_late_modules(void)
{
    const struct link_map *last = libc_first_module();
    size_t count = 0;

    for (const struct link_map *map = last; map && map != last->l_next;
         map = map->l_next, count++) {
        struct dynamic dynamic = dynamic_of(map);

        for (const ElfW(Dyn) *entry = dynamic.entries; entry && entry->d_tag; entry++) {
            const struct link_map *needed = needed_by(&dynamic, entry);

            last = comes_after(needed, last) ? needed : last;
        }
    }
    if ((initial.lacks_us = comes_after(initial.own, last))) {
        initial.next[0] = initial.next[1] = NULL;
        initial.last = last;
        initial.count = count;
    }
}

/* The first call comes before any dlopen, since that allocates, or else from our constructor. */
static const struct link_map *own_map(void)
{
    size_t followers = 0;
    bool follows_libc = false;

    if (likely(initial.own))
        return initial.own;
    for (const struct link_map *map = libc_first_module(); map; map = map->l_next) {
        if (initial.own && followers < COUNT_OF(initial.next)) {
            initial.next_dynamic[followers] = dynamic_of(map);
            initial.next[followers++] = map;
        }
        if (map->l_ld == _DYNAMIC)
            initial.own = map;
        follows_libc |= !initial.own && !strncmp(path_base(map->l_name), "libc.so.", 8);
        initial.last = map;
        initial.count++;
    }
    if (follows_libc)
        leave_out_late_modules();
    return initial.own;
}

static const struct link_map *next_initial(const struct link_map *map)
{
    return map == initial.last ? NULL : map->l_next;
}

static void *find_in(const struct link_map *map, const char *name, bool even_hidden)
{
    struct dynamic read;
    const struct dynamic *dynamic = &initial.next_dynamic[map == initial.next[1]];

    if (map != initial.next[0] && map != initial.next[1]) {
        read = dynamic_of(map);
        dynamic = &read;
    }
    const ElfW(Sym) *symbol = dynamic_find(dynamic, name, false);

    if (!symbol && even_hidden)
        symbol = dynamic_find(dynamic, name, true);
    if (!symbol)
        return NULL;
    void *address = (void *)(map->l_addr + symbol->st_value);
    return (symbol->st_info & 15) == STT_GNU_IFUNC ? libc_call_resolver(address) : address;
}

static void *find_from(const struct link_map *map, const char *name, bool even_hidden)
{
    void *found = NULL;

    for (; map && !found; map = next_initial(map))
        found = find_in(map, name, even_hidden);
    return found;
}

bool lookup_is_late(void)
{
    own_map();
    return initial.lacks_us;
}

void *lookup_next(const char *name)
{
    if (lookup_is_late())
        return lookup_first(name);
    /* A call binds to a hidden version too, and glibc's libc_malloc_debug has no others. */
    return find_from(next_initial(own_map()), name, true);
}

void *lookup_first(const char *name)
{
    own_map();
    return find_from(libc_first_module(), name, true);
}

void *lookup_own(const char *name)
{
    return find_in(own_map(), name, true);
}

const struct link_map *lookup_module_before_us(const char *name)
{
    if (lookup_is_late())
        return NULL;
    for (const struct link_map *map = libc_first_module(); map != own_map(); map = map->l_next)
        if (find_in(map, name, false))
            return map;
    return NULL;
}

bool lookup_is_before_us(const struct dynamic *module)
{
    for (const struct link_map *map = libc_first_module(); map != own_map(); map = map->l_next)
        if (map->l_ld == module->entries)
            return true;
    return false;
}

bool lookup_is_defined_between(const struct dynamic *module, const char *name)
{
    bool is_defined = false;

    for (const struct link_map *map = own_map()->l_prev; map; map = map->l_prev) {
        if (map->l_ld == module->entries)
            return is_defined;
        is_defined |= find_in(map, name, false) != NULL;
    }
    return false;
}

void *lookup_global(void *handle, const char *name)
{
    /* Before glibc 2.34, only this one keeps an error that the program has yet to ask for. */
    void *(*quietly)(const void *, const char *) =
        runtime.is_late ? lookup_first("__libc_dlsym") : NULL;

    if (quietly)
        return quietly(libc_first_module(), name);
    void *found = dlsym(handle, name);

    /* A failure must not be left for the program's next dlerror. The second call frees its text. */
    if (!found && dlerror())
        dlerror();
    return found;
}

size_t lookup_initial_count(void)
{
    own_map();
    return initial.count;
}

bool lookup_is_ours(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_etext;
}

static const char *text_at(const struct dynamic *dynamic, uintptr_t offset)
{
    return (const char *)dynamic_address(dynamic, DT_STRTAB) + offset;
}

/* The module that an entry of another's dynamic section asks for, or null. */
static const struct link_map *needed_by(const struct dynamic *dynamic, const ElfW(Dyn) * entry)
{
    if (entry->d_tag != DT_NEEDED && entry->d_tag != DT_FILTER && entry->d_tag != DT_AUXILIARY)
        return NULL;
    const char *name = path_base(text_at(dynamic, entry->d_un.d_val));
    for (const struct link_map *map = libc_first_module(); map; map = map->l_next)
        if (!strcmp(path_base(map->l_name), name))
            return map;
    for (const struct link_map *map = libc_first_module(); map; map = map->l_next) {
        struct dynamic other = dynamic_of(map);

        if (!strcmp(dynamic_soname(&other), name))
            return map;
    }
    return NULL;
}

static bool needs(const struct link_map *map, const struct link_map *needed)
{
    struct dynamic dynamic = dynamic_of(map);
    const char *name = path_base(needed->l_name);

    for (const ElfW(Dyn) *entry = dynamic.entries; entry && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED &&
            !strcmp(path_base(text_at(&dynamic, entry->d_un.d_val)), name))
            return needed_by(&dynamic, entry) == needed;
    return false;
}

/* The library that dlopen was asked for: any other was loaded because an earlier one needs it. */
static const struct link_map *root_of(const struct dynamic *module)
{
    const struct link_map *root = initial.last;

    while (root && root->l_ld != module->entries)
        root = root->l_next;
    for (const struct link_map *map = root; map && map != initial.last; map = map->l_prev)
        if (map != root && needs(map, root))
            root = map;
    return root;
}

/* Breadth first from the root. The order is worked out only as far as the search goes. */
void *lookup_local(const struct dynamic *module, const char *name)
{
    static const struct link_map *scope[MAX_SCOPE];
    size_t count = (scope[0] = root_of(module)) != NULL;
    void *found = count ? find_in(scope[0], name, true) : NULL;

    for (size_t i = 0; i < count && !found; i++) {
        struct dynamic dynamic = dynamic_of(scope[i]);

        for (const ElfW(Dyn) *entry = dynamic.entries; entry && entry->d_tag && !found; entry++) {
            const struct link_map *map = needed_by(&dynamic, entry);

            for (size_t known = 0; map && known < count; known++)
                map = scope[known] == map ? NULL : map;
            if (map && count < MAX_SCOPE)
                found = find_in(scope[count++] = map, name, true);
        }
    }
    return found;
}

/* glibc keeps a module's scopes side by side in its link_map, each as a pointer to the same member
 * of the link_map that heads it. The program heads the global one. */
bool lookup_prefers_local(const struct dynamic *module)
{
    enum { SEARCHED_BYTES = 1024 };
    const struct link_map *first = libc_first_module(), *map = first;

    while (map && map->l_ld != module->entries)
        map = map->l_next;
    const uintptr_t *words = (const uintptr_t *)map;
    for (size_t i = sizeof *map / sizeof *words; map && i < SEARCHED_BYTES / sizeof *words; i++) {
        uintptr_t member = words[i] - (uintptr_t)first;

        if (member && member < SEARCHED_BYTES)
            return comes_after((const struct link_map *)(words[i - 1] - member), first);
    }
    return false;
}

static struct range range_of(const struct dl_phdr_info *info)
{
    uintptr_t start = UINTPTR_MAX, end = 0;

    EACH_SEGMENT(at, info)
    if (at->p_type == PT_LOAD) {
        start = MIN(start, at->p_vaddr);
        end = MAX(end, at->p_vaddr + at->p_memsz);
    }
    return (struct range){info->dlpi_addr + start, end > start ? end - start : 0};
}

struct located lookup_describe(const struct dl_phdr_info *info, size_t index)
{
    return (struct located){
        range_of(info), dynamic_read(info),
        info->dlpi_name && *info->dlpi_name ? info->dlpi_name : program_invocation_name, index};
}

struct address_search {
    uintptr_t address;
    size_t index;
    struct located found;
};

/* The kernel leaves the gap between the loader's segments open, and a library may lie in it. */
static int match_address(struct dl_phdr_info *info, size_t size, void *context)
{
    struct address_search *search = context;
    size_t index = search->index++;

    (void)size;
    if (!range_has(range_of(info), search->address))
        return 0;
    search->found = lookup_describe(info, index);
    EACH_SEGMENT(at, info)
    if (at->p_type == PT_LOAD && search->address - info->dlpi_addr - at->p_vaddr < at->p_memsz)
        return 1;
    return 0;
}

struct located lookup_address(uintptr_t address)
{
    struct address_search search = {address,
                                    .found = {.range = {address, 0}, .path = "code in no library"}};

    dl_iterate_phdr(match_address, &search);
    if (!search.found.range.size)
        search.found.index = search.index;
    return search.found;
}

static int cut_after_code(struct dl_phdr_info *info, size_t size, void *context)
{
    struct range *range = context;

    (void)size;
    if (range_of(info).start != range->start)
        return 0;
    EACH_SEGMENT(at, info)
    if (at->p_type == PT_LOAD && at->p_flags & PF_X)
        range->size = info->dlpi_addr + at->p_vaddr + at->p_memsz - range->start;
    return 1;
}

struct range lookup_code_of(uintptr_t address)
{
    struct range range = lookup_range_of(address);

    if (range.size)
        dl_iterate_phdr(cut_after_code, &range);
    return range;
}
