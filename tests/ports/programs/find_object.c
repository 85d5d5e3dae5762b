/* Debian's musl-gcc links the unwinder that was built for glibc, which needs this function. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <stddef.h>
#include <stdint.h>

#ifndef __GLIBC__

struct found {
    uint64_t flags;
    void *start, *end, *link_map, *unwind_table;
};

/* `start` is the address that is sought. */
static int look_at(struct dl_phdr_info *module, size_t size, void *context)
{
    struct found *found = context;
    int has_address = 0;

    (void)size;
    found->unwind_table = NULL;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + header->p_vaddr;

        if (header->p_type == PT_GNU_EH_FRAME)
            found->unwind_table = (void *)start;
        has_address |=
            header->p_type == PT_LOAD && (uintptr_t)found->start - start < header->p_memsz;
    }
    return has_address;
}

int _dl_find_object(void *address, struct found *found)
{
    *found = (struct found){.start = address};
    return dl_iterate_phdr(look_at, found) ? 0 : -1;
}

#endif
