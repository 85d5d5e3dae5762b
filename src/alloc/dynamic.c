/* Reads the dynamic section of a loaded module. */
#include "config.h"

#include "alloc/dynamic.h"

#include "base/bytes.h"

struct dynamic dynamic_read(const struct dl_phdr_info *module)
{
    struct dynamic dynamic = {.bias = module->dlpi_addr};

    for (unsigned i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_DYNAMIC)
            dynamic.entries = (const void *)(dynamic.bias + module->dlpi_phdr[i].p_vaddr);
    for (const ElfW(Dyn) *entry = dynamic.entries; entry && entry->d_tag; entry++)
        if ((size_t)entry->d_tag < COUNT_OF(dynamic.values))
            dynamic.values[entry->d_tag] = entry->d_un.d_val;
    return dynamic;
}

/* The loader has added the bias to these addresses on most processors, but not on all. */
const void *dynamic_address(const struct dynamic *dynamic, int tag)
{
    uintptr_t value = dynamic->values[tag];

    return (const void *)(value && value < dynamic->bias ? value + dynamic->bias : value);
}
