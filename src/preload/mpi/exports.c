/* Edits our own symbol table, since only at run time is it known whether there is an MPI.
 *
 * In glibc, a hidden first version binds references but is not found by dlsym, and an indirect
 * function lets us answer each reference when the libraries that came with it are already mapped.
 */
#include "config.h"

#include "preload/mpi/exports.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/elf_reader.h"
#include "preload/runtime/dynamic.h"

#define NUMBER(name) EXPORT_##name,
enum { EXPORTED_NAMES(NUMBER) EXPORT_COUNT };
#define NAME(name) #name,
static const char names[EXPORT_COUNT][28] = {EXPORTED_NAMES(NAME)};
static uintptr_t wrappers[EXPORT_COUNT];

/* The first three have a bit for each name. */
struct uses {
    unsigned asked, needed, optional;
    struct dl_phdr_info own;
};

static const ElfW(Phdr) * segment_at(const struct dl_phdr_info *module, unsigned type, uintptr_t at)
{
    EACH_SEGMENT(segment, module)
    if (segment->p_type == type && at - module->dlpi_addr - segment->p_vaddr < segment->p_memsz)
        return segment;
    return NULL;
}

static bool is_own(const struct dl_phdr_info *module)
{
    return segment_at(module, PT_LOAD, (uintptr_t)names);
}

/* As a bit; 0 if it is none of ours. */
static unsigned name_of(const struct import *import)
{
    bool may_be = (import->name[0] | 32) == 'm' || import->name[0] == 'P' || import->name[0] == 'O';

    for (unsigned i = 0; may_be && i < EXPORT_COUNT; i++)
        if (!strcmp(import->name, names[i]))
            return 1u << i;
    return 0;
}

static int find_definitions(struct dl_phdr_info *module, size_t size, void *context)
{
    struct uses *uses = context;
    const struct dynamic dynamic = dynamic_read(module);

    (void)size;
    if (is_own(module))
        uses->own = (struct dl_phdr_info){module->dlpi_addr, .dlpi_phdr = module->dlpi_phdr,
                                          .dlpi_phnum = module->dlpi_phnum};
    else
        for (unsigned i = 0; dynamic.entries && i < EXPORT_COUNT; i++)
            if (uses->asked >> i & 1 && dynamic_find(&dynamic, names[i], true))
                uses->needed |= 1u << i;
    return 0;
}

/* A Fortran program that links us may have no other mpi_init_. */
static int find_imports(struct dl_phdr_info *module, size_t size, void *context)
{
    struct uses *uses = context;
    const struct dynamic dynamic = dynamic_read(module);

    (void)size;
    for (struct import import = {0}; !is_own(module) && dynamic_next_import(&dynamic, &import);)
        *(import.symbol->st_info >> 4 == STB_WEAK ? &uses->optional : &uses->needed) |=
            name_of(&import);
    return 0;
}

static struct uses find_uses(unsigned asked)
{
    struct uses uses = {.asked = asked};

    dl_iterate_phdr(find_definitions, &uses);
    if (asked & ~uses.needed)
        dl_iterate_phdr(find_imports, &uses);
    return uses;
}

/* Leaves the pages as the loader has protected them. */
static bool overwrite(const struct dl_phdr_info *module, const void *place, const void *value,
                      size_t size)
{
    uintptr_t at = (uintptr_t)place, page = (uintptr_t)sysconf(_SC_PAGESIZE), start = at & -page;
    const ElfW(Phdr) *segment = segment_at(module, PT_LOAD, at);
    const ElfW(Phdr) *fixed = segment_at(module, PT_GNU_RELRO, at);

    if (!segment)
        return false;
    bool is_fixed = fixed && start + page <= module->dlpi_addr + fixed->p_vaddr + fixed->p_memsz;
    bool is_writable = segment->p_flags & PF_W && !is_fixed;
    long protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (!is_writable && syscall(SYS_mprotect, start, at + size - start, protection | PROT_WRITE))
        return false;
    memcpy((void *)at, value, size);
    if (!is_writable)
        syscall(SYS_mprotect, start, at + size - start, protection);
    return true;
}

static int clear_weak_references(struct dl_phdr_info *module, size_t size, void *context)
{
    const struct uses *uses = context;
    const struct dynamic dynamic = dynamic_read(module);

    (void)size;
    for (struct import import = {0}; !is_own(module) && dynamic_next_import(&dynamic, &import);)
        if (name_of(&import) & ~uses->needed && !((uintptr_t)import.slot % sizeof *import.slot) &&
            segment_at(&uses->own, PT_LOAD, *import.slot))
            overwrite(module, import.slot, &(uintptr_t){0}, sizeof *import.slot);
    return 0;
}

#ifdef __GLIBC__

#define HIDDEN_FIRST_VERSION 0x8002

static uintptr_t resolve(unsigned number)
{
    return find_uses(1u << number).needed >> number & 1 ? wrappers[number] : 0;
}

#define RESOLVER(name)                    \
    static uintptr_t resolve_##name(void) \
    {                                     \
        return resolve(EXPORT_##name);    \
    }
EXPORTED_NAMES(RESOLVER)

static void withdraw(const struct dl_phdr_info *own, unsigned number)
{
#define RESOLVER_NAME(name) resolve_##name,
    static uintptr_t (*const resolvers[])(void) = {EXPORTED_NAMES(RESOLVER_NAME)};
    const struct dynamic dynamic = dynamic_read(own);
    const ElfW(Sym) *symbol = dynamic_find(&dynamic, names[number], true);
    const ElfW(Half) *version = symbol ? dynamic_version_of(&dynamic, symbol) : NULL;

    if (!version || !overwrite(own, version, &(ElfW(Half)){HIDDEN_FIRST_VERSION}, sizeof *version))
        return;
    ElfW(Sym) indirect = *symbol;
    wrappers[number] = dynamic.bias + symbol->st_value;
    indirect.st_info = STB_GLOBAL << 4 | STT_GNU_IFUNC;
    indirect.st_value = (uintptr_t)resolvers[number] - dynamic.bias;
    overwrite(own, symbol, &indirect, sizeof indirect);
}

#else

static void withdraw(const struct dl_phdr_info *own, unsigned number)
{
    (void)own, (void)number, (void)wrappers;
}

#endif

__attribute__((constructor)) void exports_withdraw_unused(void)
{
    static bool is_done;
    int saved = errno;

    if (is_done)
        return;
    is_done = true;
    struct uses uses = find_uses((1u << EXPORT_COUNT) - 1);
    if (uses.optional & ~uses.needed)
        dl_iterate_phdr(clear_weak_references, &uses);
    for (unsigned i = 0; i < EXPORT_COUNT; i++)
        if (!(uses.needed >> i & 1))
            withdraw(&uses.own, i);
    errno = saved;
}
