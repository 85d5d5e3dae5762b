/* Chooses between a module's stored variables and those of its file, and stores them. */
#include "config.h"

#include "analysis/symbols/statics.h"

#include "format/meta.h"

/* Opening each of a process's hundred libraries would take longer than all the rest. */
#define LIBRARY_DATA_MIN (64 << 10)
#define STORED_SIZE_MAX (512 << 10)

#ifdef HAVE_LIBDW

#include <sys/stat.h>

#include "analysis/symbols/static_symbols.h"

/* The loader lists the program first. */
static bool is_worth_opening(const struct process *process, const struct module *module)
{
    uint64_t size = 0;

    for (size_t i = 0; i < module->segment_count; i++)
        size += module->segments[i].flags & SEGMENT_IS_WRITABLE ? module->segments[i].size : 0;
    return size >= LIBRARY_DATA_MIN || module == process->modules.items[0];
}

static bool has_segment(const struct module *module, const GElf_Phdr *header)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].address == header->p_vaddr &&
            module->segments[i].size == header->p_memsz)
            return true;
    return false;
}

/* With no build id, any file passes for the one that ran, unless it is newer or of other sizes. */
static bool may_be_rebuilt(const struct object *object, const struct process *process,
                           const struct module *module)
{
    struct stat status;
    GElf_Phdr header;

    if (*module->build_id || !object->main)
        return false;
    for (int i = 0; gelf_getphdr(object->main, i, &header); i++)
        if (header.p_type == PT_LOAD && !has_segment(module, &header))
            return true;
    return !object->path || stat(object->path, &status) ||
           (double)status.st_mtim.tv_sec * 1e9 + (double)status.st_mtim.tv_nsec >
               (double)process->start_wall + (double)time_between(process->start, module->loaded);
}

static bool read_file(const struct process *process, const struct module *module,
                      struct statics *statics)
{
    struct trace_set *input = process->input;

    if (!input->name_variable || !is_worth_opening(process, module))
        return true;
    struct object *object = object_of(input->namer, process, module);
    if (!object)
        return false;
    if (!object->main && !object->debug)
        return true;
    if (may_be_rebuilt(object, process, module)) {
        if (!object->has_noted_rebuild)
            report_note(&input->report,
                        "%s has no build id and has changed since the run, so its variables have "
                        "no names",
                        module->path);
        object->has_noted_rebuild = true;
        return true;
    }
    if (!object->statics && !static_symbols_list(object, input))
        return false;
    *statics = (struct statics){object->statics, object->statics_size};
    return true;
}

#else

#define read_file(process, module, statics) ((void)(process), true)

#endif

bool statics_of(const struct process *process, const struct module *module, struct statics *statics)
{
    *statics = (struct statics){module->statics, module->statics_size};
    return module->statics || read_file(process, module, statics);
}

/* The list has the largest first, so a long one loses its smallest. */
static bool store_list(struct process *process, uint32_t id, struct statics statics)
{
    struct statics rest = statics;
    struct static_variable variable;
    size_t size = 0;

    while (static_variable_take(&rest.list, &rest.size, &variable) &&
           statics.size - rest.size <= STORED_SIZE_MAX)
        size = statics.size - rest.size;
    uint8_t *payload = malloc(2 * META_OVERHEAD + size);
    if (!payload)
        return false;
    const uint8_t *end =
        meta_put_bytes(meta_put_number(payload, MODULE_ID, id), MODULE_STATICS, statics.list, size);
    bool has_memory = trace_set_add_chunk(process, CHUNK_MODULES, payload, (size_t)(end - payload));
    free(payload);
    return has_memory;
}

bool statics_store(struct process *process)
{
    struct statics statics;

    VEC_FOR_EACH (module, &process->modules)
        if (!module->statics && (!statics_of(process, module, &statics) ||
                                 (statics.list && !store_list(process, module->id, statics))))
            return false;
    return true;
}
