/* Hooks munmap in the ways that libfabric, Open MPI and GOTCHA do.
 * Usage: patcher code|got|unannounced next|default|handle|slot */
#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>

#include "listen.h"

static int (*original)(void *, size_t);
static void *before;

static int replacement(void *start, size_t size)
{
    hear(start, size);
    return original ? original(start, size) : (int)syscall(SYS_munmap, start, size);
}

static void *find(const char *way)
{
    return dlsym(!strcmp(way, "next")      ? RTLD_NEXT
                 : !strcmp(way, "default") ? RTLD_DEFAULT
                                           : dlopen("libc.so.6", RTLD_NOW),
                 "munmap");
}

static void protect(void *address, size_t size, int protection)
{
    size_t offset = (uintptr_t)address % (size_t)getpagesize();

    REQUIRE(!mprotect((char *)address - offset, offset + size, protection));
}

static void patch_code(char *function)
{
#ifdef __aarch64__
    const uint32_t jump[] = {0x58000050, 0xd61f0200}; /* ldr x16, .+8; br x16 */
#else
    const uint8_t jump[] = {0xff, 0x25, 0, 0, 0, 0}; /* jmp *0(%rip) */
#endif
    int (*target)(void *, size_t) = replacement;

    protect(function, 16, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(mempcpy(function, jump, sizeof jump), &target, sizeof target);
    protect(function, 16, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(function, function + 16);
}

static void **own_slot(uintptr_t bias)
{
    uintptr_t values[DT_NUM] = {0};

    for (const ElfW(Dyn) *entry = _DYNAMIC; entry->d_tag; entry++)
        if (entry->d_tag < DT_NUM)
            values[entry->d_tag] = entry->d_un.d_val;
    const ElfW(Rela) *at = (const ElfW(Rela) *)values[DT_JMPREL];
    for (size_t left = values[DT_PLTRELSZ]; at && left; left -= sizeof *at, at++) {
        const ElfW(Sym) *symbol = (const ElfW(Sym) *)values[DT_SYMTAB] + ELF64_R_SYM(at->r_info);

        if (!strcmp((const char *)values[DT_STRTAB] + symbol->st_name, "munmap"))
            return (void **)(bias + at->r_offset);
    }
    abort();
}

static void rewrite(uintptr_t bias)
{
    void **slot = own_slot(bias);

    protect(slot, sizeof *slot, PROT_READ | PROT_WRITE);
    before = *slot;
    *slot = (void *)replacement;
}

static int install(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size, (void)context;
    rewrite(info->dlpi_addr);
    return 1;
}

/* libfabric insists on finding its own function there. */
static int uninstall(struct dl_phdr_info *info, size_t size, void *context)
{
    void **slot = own_slot(info->dlpi_addr);

    (void)size, (void)context;
    protect(slot, sizeof *slot, PROT_READ | PROT_WRITE);
    REQUIRE(*slot == (void *)replacement);
    *slot = before;
    return 1;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    if (!strcmp(argv[1], "code")) {
        patch_code(find(argv[2]));
        release_each_way(BY_MUNMAP | BY_FREE);
        return 0;
    }
    int walks = !strcmp(argv[1], "got");
    if (walks)
        dl_iterate_phdr(install, NULL);
    else
        rewrite(_r_debug.r_map->l_addr);
    *(void **)&original = strcmp(argv[2], "slot") != 0 ? find(argv[2]) : before;
    release_each_way(BY_MUNMAP);
    if (walks) {
        dl_iterate_phdr(uninstall, NULL);
        REQUIRE(!munmap(watch(map_units(113), 0), 113 * UNIT) && !times_heard);
    }
    return 0;
}
