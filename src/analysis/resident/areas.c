/* Divides the mappings. The surest evidence comes first, and what has none stays unexplained. */
#include "config.h"

#include "analysis/resident/areas.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/path.h"
#include "read/stacks.h"

static bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

const char *areas_text(struct areas *areas, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    const char *copy =
        size < 0 ? NULL : trace_set_intern(areas->sampled->process->input, text, (size_t)size);
    if (size >= 0)
        free(text);
    areas->has_failed |= !copy;
    return copy ? copy : "?";
}

static void claim_mapped(struct areas *areas, struct area area, struct extent whole)
{
    for (uint64_t at = whole.start; at < whole.end;) {
        const struct extent *next = range_set_find(&areas->claimed, at);

        area.extent = (struct extent){at, next ? MIN(next->start, whole.end) : whole.end};
        at = next ? next->end : whole.end;
        if (area.extent.start >= area.extent.end)
            continue;
        area.item.size = area.extent.end - area.extent.start;
        area.item.resident =
            sampled_heap_resident(areas->sampled, area.extent.start, area.extent.end);
        areas->has_failed |= !vec_push(&areas->list, area);
    }
    areas->has_failed |= !range_set_add(&areas->claimed, whole);
}

void areas_claim(struct areas *areas, struct area area)
{
    const struct page_sample *sample = &areas->sampled->sample;

    for (size_t i = page_sample_first_mapping(sample, area.extent.start);
         area.extent.start < area.extent.end && i < sample->mappings.count &&
         sample->mappings.items[i].start < area.extent.end;
         i++)
        claim_mapped(areas, area,
                     (struct extent){MAX(area.extent.start, sample->mappings.items[i].start),
                                     MIN(area.extent.end, sample->mappings.items[i].end)});
}

/* The outermost function of MPI's C interface inside the program's own; null if there is none. */
static const char *find_mpi_call(struct areas *areas, const struct origin *origin)
{
    struct stack_walk walk = stack_walk_start(origin->process, origin->stack);
    const char *call = NULL;

    for (size_t depth = 0; depth < MAX_FRAMES && stack_walk_step(&walk); depth++) {
        struct runtime_library library = runtime_of_site(&areas->owners->stacks, walk.site);

        if (!library.runtime)
            break;
        const struct unfolded *frame =
            library.runtime == RUNTIME_MPI && !library.is_helper
                ? calls_unfold_site(areas->owners->calls, origin->process, walk.site)
                : NULL;
        const char *name = frame ? frame->items[frame->count - 1]->function : "";
        name += *name == 'P';
        if (starts_with(name, "MPI_"))
            call = name;
    }
    return call;
}

bool areas_find_runtime(struct areas *areas, const struct origin *origin, const char *what,
                        struct resident_item *item)
{
    enum runtime runtime =
        origin->process ? runtime_of_stack(&areas->owners->stacks, origin) : RUNTIME_NONE;

    if (runtime != RUNTIME_MPI && runtime != RUNTIME_LITL)
        return false;
    const char *call =
        runtime == RUNTIME_MPI && areas->owners->calls ? find_mpi_call(areas, origin) : NULL;
    *item = item_named(runtime == RUNTIME_MPI ? RESIDENT_MPI : RESIDENT_LITL,
                       call ? areas_text(areas, "%s from %s", what, call) : what);
    return true;
}

static bool is_shared_memory(const struct page_mapping *mapping)
{
    static const char *const starts[] = {"/dev/shm/", "/run/shm/", "/dev/zero",     "/SYSV",
                                         "/memfd:",   "[anon",     "/anon_hugepage"};
    bool has_name = !mapping->path;

    for (size_t i = 0; !has_name && i < COUNT_OF(starts); i++)
        has_name = starts_with(mapping->path, starts[i]);
    return mapping->flags & PAGES_SHARED && has_name;
}

static struct resident_item item_of_file(struct areas *areas, const struct page_mapping *mapping)
{
    struct resident_item item =
        item_named(is_shared_memory(mapping) ? RESIDENT_SHARED : RESIDENT_FILES, "(no path)");

    if (mapping->path && *mapping->path)
        item.name = item.path = areas_text(areas, "%s", mapping->path);
    if (item.kind == RESIDENT_SHARED && starts_with(item.path, "/dev/zero"))
        item = item_named(RESIDENT_SHARED, "anonymous shared mappings");
    return item;
}

/* An allocator such as TBB's maps its memory as the program would. */
static void claim_recorded(struct areas *areas, const struct page_mapping *mapping,
                           struct extent extent, const struct origin *origin)
{
    bool is_private = mapping_is_private_memory(mapping) || mapping->kind == PAGES_IN_HEAP ||
                      mapping->kind == PAGES_IN_SEVERAL;
    const char *what = is_private                      ? "anonymous mappings"
                       : mapping->flags & PAGES_SHARED ? "shared segments"
                                                       : "mapped files";
    struct area area = {extent, item_named(RESIDENT_MAPPINGS, what), .origin = NULL};

    if (is_private && areas_have_block(areas, extent))
        area = areas_of_allocator(areas, extent, "the allocator's mappings");
    else if (areas_find_runtime(areas, origin, what, &area.item))
        area.origin = NULL;
    else if (is_private)
        area.origin = origin;
    else
        area.item = item_of_file(areas, mapping);
    areas_claim(areas, area);
}

static void claim_all_recorded(struct areas *areas)
{
    const struct process_heap *heap = areas->sampled->mappings;
    const struct page_sample *sample = &areas->sampled->sample;

    VEC_FOR_EACH (block, &heap->blocks.slots) {
        uint64_t end = block_end(&block);

        for (size_t i = page_sample_first_mapping(sample, block.address);
             i < sample->mappings.count && sample->mappings.items[i].start < end; i++) {
            const struct page_mapping *mapping = &sample->mappings.items[i];

            claim_recorded(
                areas, mapping,
                (struct extent){MAX(block.address, mapping->start), MIN(end, mapping->end)},
                sampled_heap_origin(heap, &block));
        }
    }
}

/* A library may be missing among the modules, as in a cut. */
static void claim_by_kind(struct areas *areas, const struct page_mapping *mapping)
{
    struct area area = {{mapping->start, mapping->end},
                        .item = item_named(RESIDENT_UNEXPLAINED, "anonymous")};
    const char *path = mapping->path && *mapping->path ? mapping->path : NULL;

    if (mapping->kind == PAGES_IN_KERNEL) {
        area.item = item_named(RESIDENT_CODE, "the kernel's pages");
    } else if (mapping->kind == PAGES_IN_SEVERAL) {
        area.item.name = "mappings that the sample does not list";
    } else if (mapping_is_private_memory(mapping)) {
        area.item.name = path ? areas_text(areas, "%s", path) : area.item.name;
    } else if (path && !(mapping->flags & PAGES_SHARED) &&
               (mapping->flags & PAGES_EXECUTABLE || strstr(path_base(path), ".so"))) {
        areas_claim_library(areas, area.extent, areas_text(areas, "%s", path),
                            mapping->flags & PAGES_WRITABLE);
    } else {
        area.item = item_of_file(areas, mapping);
    }
    areas_claim(areas, area);
}

static bool is_claimed(const struct areas *areas, const struct page_mapping *mapping)
{
    uint64_t at = mapping->start;

    for (const struct extent *next;
         at < mapping->end && (next = range_set_find(&areas->claimed, at)) && next->start <= at;)
        at = next->end;
    return at >= mapping->end;
}

static int compare_areas(const void *a, const void *b)
{
    return COMPARE(((const struct area *)a)->extent.start, ((const struct area *)b)->extent.start);
}

void areas_find(struct areas *areas, const struct sampled_heap *sampled, struct owners *owners)
{
    *areas = (struct areas){sampled, owners, .has_failed = false};
    VEC_FOR_EACH (mapping, &sampled->sample.mappings)
        if (mapping.flags & PAGES_OWN)
            areas_claim(areas,
                        (struct area){{mapping.start, mapping.end},
                                      .item = item_named(RESIDENT_LITL,
                                                         mapping.kind == PAGES_IN_FILE &&
                                                                 !(mapping.flags & PAGES_SHARED)
                                                             ? "code and static data"
                                                             : "buffers and tables")});
    areas_claim_modules(areas);
    areas_claim_stacks(areas);
    claim_all_recorded(areas);
    areas_claim_old_stacks(areas);
    areas_claim_allocator(areas);
    VEC_FOR_EACH (mapping, &sampled->sample.mappings)
        if (!is_claimed(areas, &mapping))
            claim_by_kind(areas, &mapping);
    vec_sort(&areas->list, compare_areas);
}

void areas_free(struct areas *areas)
{
    free(areas->list.items);
    range_set_free(&areas->claimed);
}

void owners_free(struct owners *owners)
{
    runtime_cache_free(&owners->stacks);
    table_free(&owners->libraries, NULL);
}
