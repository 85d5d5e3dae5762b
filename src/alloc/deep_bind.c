/* Brings the hooks to libraries that are loaded with RTLD_DEEPBIND, as PHP's extensions are.
 *
 * Such a library finds the C library's functions before ours, so its frees would go unseen and look
 * like leaks. Its own table is not filled in until just before its code runs. So instead the C
 * library's symbols are pointed at the hooks, for every later lookup to find. */
#include "config.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "alloc/alloc.h"
#include "alloc/dynamic.h"

static const char *const names[] = {
    "malloc",   "calloc", "realloc", "reallocarray", "free",   "posix_memalign", "aligned_alloc",
    "memalign", "valloc", "pvalloc", "mmap",         "mmap64", "munmap",         "mremap"};

struct symbols {
    uintptr_t inside; /* an address in the module */
    uintptr_t bias;
    ElfW(Sym) * first, *end;
    const char *names;
    int protection;
};

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *info, uintptr_t address)
{
    for (const ElfW(Phdr) *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum;
         header++)
        if (header->p_type == PT_LOAD &&
            address - info->dlpi_addr - header->p_vaddr < header->p_memsz)
            return header;
    return NULL;
}

static int find_symbols(struct dl_phdr_info *info, size_t size, void *context)
{
    struct symbols *symbols = context;

    (void)size;
    if (!segment_at(info, symbols->inside))
        return 0;
    struct dynamic dynamic = dynamic_read(info);
    uintptr_t table = dynamic.values[DT_SYMTAB], end = UINTPTR_MAX;
    /* Nothing gives the table's length, but it ends where the loader's next table begins. */
    for (const ElfW(Dyn) *entry = dynamic.entries; entry && entry->d_tag; entry++)
        if (entry->d_un.d_ptr > table && segment_at(info, entry->d_un.d_ptr))
            end = MIN(end, entry->d_un.d_ptr);
    const ElfW(Phdr) *segment = segment_at(info, table);
    if (segment && segment == segment_at(info, end))
        *symbols =
            (struct symbols){.bias = info->dlpi_addr,
                             .first = (ElfW(Sym) *)table,
                             .end = (ElfW(Sym) *)table + (end - table) / sizeof(ElfW(Sym)),
                             .names = (const char *)dynamic.values[DT_STRTAB],
                             .protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0) |
                                           (segment->p_flags & PF_W ? PROT_WRITE : 0)};
    return 1;
}

/* The place in `names` of a function that the module defines, or their count. */
static size_t number_of(const struct symbols *symbols, const ElfW(Sym) * symbol)
{
    const char *name = symbols->names + symbol->st_name;

    for (size_t i = 0;
         symbol->st_shndx != SHN_UNDEF && (symbol->st_info & 15) == STT_FUNC && i < COUNT_OF(names);
         i++)
        if (*name == *names[i] && !strcmp(name, names[i]))
            return i;
    return COUNT_OF(names);
}

void deep_bind_start(void)
{
    struct symbols ours = {.inside = (uintptr_t)deep_bind_start},
                   libc = {.inside = (uintptr_t)alloc.next.malloc};
    uintptr_t hooks[COUNT_OF(names) + 1] = {0};

    /* Over another allocator, such a library really does use the C library's. */
    if (alloc.allocator.size)
        return;
    dl_iterate_phdr(find_symbols, &ours);
    dl_iterate_phdr(find_symbols, &libc);
    if (!ours.first || !libc.first)
        return;
    for (const ElfW(Sym) *symbol = ours.first; symbol < ours.end; symbol++)
        hooks[number_of(&ours, symbol)] = ours.bias + symbol->st_value;
    hooks[COUNT_OF(names)] = 0;

    char *start = (char *)libc.first - (uintptr_t)libc.first % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (mprotect(start, (size_t)((char *)libc.end - start), libc.protection | PROT_WRITE))
        return;
    for (ElfW(Sym) *symbol = libc.first; symbol < libc.end; symbol++)
        if (hooks[number_of(&libc, symbol)])
            symbol->st_value = hooks[number_of(&libc, symbol)] - libc.bias;
    mprotect(start, (size_t)((char *)libc.end - start), libc.protection);
}
