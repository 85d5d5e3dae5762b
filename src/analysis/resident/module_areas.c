/* Claims the code and the static data of the program and its libraries. */
#include "config.h"

#include "analysis/resident/areas.h"
#include "analysis/symbols/statics.h"
#include "base/path.h"

#define LARGE_DATA (1 << 20)

/* A library such as hwloc may as well be the program's, so only its blocks go by who called it. */
static enum runtime runtime_of_path(struct areas *areas, const char *path)
{
    uintptr_t known = (uintptr_t)table_get(&areas->owners->libraries, (uintptr_t)path);

    if (!known) {
        struct runtime_library library = runtime_of_library(path);

        known = 1 + (uintptr_t)(library.is_helper ? RUNTIME_NONE : library.runtime);
        areas->has_failed |= !table_put(&areas->owners->libraries, (uintptr_t)path, (void *)known);
    }
    return (enum runtime)(known - 1);
}

static const char *name_of_file(const char *path)
{
    return *path_base(path) ? path_base(path) : "(no path)";
}

void areas_claim_library(struct areas *areas, struct extent extent, const char *path,
                         bool is_writable)
{
    enum runtime runtime = runtime_of_path(areas, path);
    struct area area = {extent, .item = item_named(RESIDENT_CODE, name_of_file(path))};

    if (runtime == RUNTIME_MPI)
        area.item = item_named(RESIDENT_MPI, is_writable ? "static data" : "code");
    else if (runtime == RUNTIME_LITL)
        area.item = item_named(RESIDENT_LITL, "code and static data");
    else
        area.item.path = path;
    if (is_writable && area.item.kind == RESIDENT_CODE)
        area.item.kind = RESIDENT_STATIC;
    areas_claim(areas, area);
}

static bool is_in_data(const struct module *module, const struct static_variable *variable)
{
    for (const struct segment *at = module->segments; at < module->segments + module->segment_count;
         at++)
        if (at->flags & SEGMENT_IS_WRITABLE && variable->offset >= at->address &&
            end_of(variable->offset, variable->size) <= end_of(at->address, at->size))
            return true;
    return false;
}

static void claim_variables(struct areas *areas, const struct module *module)
{
    enum runtime runtime = runtime_of_path(areas, module->path);
    struct static_variable variable;
    struct statics statics = {0};

    if (areas->owners->calls && module->segment_count && runtime != RUNTIME_MPI &&
        runtime != RUNTIME_LITL)
        areas->has_failed |= !statics_of(areas->sampled->process, module, &statics);
    while (static_variable_take(&statics.list, &statics.size, &variable)) {
        uint64_t start = module->bias + variable.offset;
        struct area area = {{start, end_of(start, variable.size)},
                            {RESIDENT_STATIC, *variable.name ? variable.name : "?", module->path,
                             variable.file, .is_variable = true},
                            .identity = variable.offset,
                            .variable_size = variable.size};

        if (variable.is_thread_local) {
            area.extent = (struct extent){0, variable.size};
            area.is_thread_local = true;
            area.item.name = areas_text(areas, "%s, thread-local", area.item.name);
            areas_claim_thread_variable(areas, area, variable.offset);
        } else if (is_in_data(module, &variable)) {
            areas_claim(areas, area);
        }
    }
}

/* The recorder learns of a library a little after the loader has mapped or unmapped it. So times
 * only rule out one whose place another has taken, and the sample's mappings decide. */
static bool is_loaded(const struct sampled_heap *sampled, const struct module *module)
{
    const struct process *process = sampled->process;
    const struct page_mapping *first =
        module->segment_count
            ? page_sample_mapping_at(&sampled->sample, module->bias + module->segments->address)
            : NULL;
    int64_t time = sampled->sample.info.time;

    if (!first || !process->has_start)
        return first;
    if (module->unloaded != INT64_MAX && sync_time(&process->raw_line, module->unloaded) < time)
        return false;
    return sync_time(&process->raw_line, module->loaded) <= time ||
           (first->path && !strcmp(first->path, module->path));
}

static void claim_module(struct areas *areas, const struct module *module)
{
    uint64_t mask = areas->sampled->sample.page_size - 1;

    if (!is_loaded(areas->sampled, module))
        return;
    claim_variables(areas, module);
    /* Where two segments have one page, the later is mapped over the earlier. */
    for (size_t i = module->segment_count; i-- > 0;) {
        const struct segment *segment = &module->segments[i];
        uint64_t start = module->bias + segment->address;

        areas_claim_library(
            areas,
            (struct extent){start & ~mask, end_of(end_of(start, segment->size), mask) & ~mask},
            module->path, segment->flags & SEGMENT_IS_WRITABLE);
    }
}

void areas_claim_modules(struct areas *areas)
{
    VEC_FOR_EACH (module, &areas->sampled->process->modules)
        claim_module(areas, module);
}

static bool has_large_data(const struct module *module)
{
    for (size_t i = 0; i < module->segment_count; i++)
        if (module->segments[i].flags & SEGMENT_IS_WRITABLE &&
            module->segments[i].size >= LARGE_DATA)
            return true;
    return false;
}

void areas_find_large_data(struct areas *areas, const struct sampled_heap *sampled,
                           struct owners *owners)
{
    const struct process_heap *heap = sampled->heap;
    size_t kept = 0;

    *areas = (struct areas){sampled, owners, .has_failed = false};
    if (!heap->is_malloc || heap->picks_threads || heap->filter->from.is_set ||
        sampled->process->has_parent)
        return;
    VEC_FOR_EACH (module, &sampled->process->modules)
        if (has_large_data(module))
            claim_module(areas, module);
    VEC_FOR_EACH (area, &areas->list)
        if (area.item.kind == RESIDENT_STATIC && !area.is_thread_local)
            areas->list.items[kept++] = area;
    areas->list.count = kept;
}
