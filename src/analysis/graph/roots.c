/* Works out the roots from the modules, the threads and the program's own mappings. */
#include "config.h"

#include "analysis/graph/roots.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/path.h"

#define SEGMENT_IS_WRITABLE 2

static int compare_areas(const void *a, const void *b)
{
    return COMPARE(((const struct root_area *)a)->extent.start,
                   ((const struct root_area *)b)->extent.start);
}

static struct root_area *find_in(struct root_area *areas, size_t count, uint64_t address)
{
    if (!count)
        return NULL;
    for (; count > 1; count -= count / 2)
        areas += areas[count / 2].extent.start <= address ? count / 2 : 0;
    return address >= areas->extent.start && address < areas->extent.end ? areas : NULL;
}

struct root_area *roots_find(const struct roots *roots, uint64_t address)
{
    return find_in(roots->areas.items, roots->areas.count, address);
}

static const struct module *module_at(const struct roots *roots, uint64_t address)
{
    const struct root_area *segment =
        find_in(roots->segments.items, roots->segments.count, address);

    return segment ? segment->module : NULL;
}

/* Adds the parts of an area that no earlier one has taken. */
static void claim(struct roots *roots, struct ranges *taken, struct root_area area)
{
    struct extent whole = area.extent;

    if (whole.start >= whole.end)
        return;
    area.node = NO_NODE;
    for (size_t i = ranges_find(taken, whole.start); area.extent.start < whole.end; i++) {
        struct extent next =
            i < taken->list.count ? taken->list.items[i] : (struct extent){whole.end, whole.end};

        area.extent.end = MIN(next.start, whole.end);
        if (area.extent.start < area.extent.end)
            graph_push(roots->graph, &roots->areas, area);
        area.extent.start = next.end;
    }
    calls_check(roots->graph->calls, ranges_add(taken, whole));
}

static struct extent mapping_around(const struct snapshot *snapshot, uint64_t address)
{
    for (size_t i = 0; i < snapshot->areas.count; i++)
        if (address >= snapshot->areas.items[i].start && address < snapshot->areas.items[i].end)
            return (struct extent){snapshot->areas.items[i].start, snapshot->areas.items[i].end};
    return (struct extent){0};
}

/* A thread that was not stopped could not give its handle, but its events have it. */
static uint64_t handle_of(const struct process *process, const struct snapshot_thread *thread)
{
    for (size_t i = process->threads.count; !thread->handle && i-- > 0;)
        if (process->threads.items[i]->info.tid == thread->tid)
            return process->threads.items[i]->info.handle;
    return thread->handle;
}

/* Of a thread that was never joined, only the descriptor above its handle is left. */
static void add_tls(struct roots *roots, struct ranges *taken, uint64_t handle, uint64_t below,
                    uint64_t tid)
{
    struct extent extent = {handle - MIN(handle, below),
                            end_of(handle, roots->graph->snapshot.facts[SNAPSHOT_TLS_ABOVE])};

    if (handle)
        claim(roots, taken, (struct root_area){extent, ROOT_TLS, .tid = tid});
}

/* A child that another thread has forked has the process's id, but not its first stack. */
static bool has_first_stack(const struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    return !thread->stack_base && thread->tid == (uint64_t)snapshot->process->info.pid;
}

static void add_stack(struct roots *roots, struct ranges *taken,
                      const struct snapshot_thread *thread, bool is_known)
{
    const struct snapshot *snapshot = &roots->graph->snapshot;
    uint64_t handle = handle_of(snapshot->process, thread), pointer = thread->stack_pointer;
    struct extent home = {thread->stack_base, handle};

    if (has_first_stack(snapshot, thread))
        home = mapping_around(snapshot, snapshot->facts[SNAPSHOT_MAIN_STACK]);
    else if (!thread->stack_base)
        home = handle ? (struct extent){mapping_around(snapshot, handle).start, handle}
                      : mapping_around(snapshot, pointer);
    if (!home.start)
        return;
    /* Below the pointer all is dead. On a fibre's or a handler's stack, we cannot tell where. */
    if (pointer >= home.start && pointer < home.end) {
        if (is_known)
            calls_check(roots->graph->calls,
                        ranges_add(&roots->dead, (struct extent){home.start, pointer}));
        home.start = pointer;
    }
    /* Unless we know where it starts in its block, the whole block is read, as any other. */
    if (graph_find(roots->graph, home.end - 1) != NO_NODE) {
        if (!thread->stack_base || home.start >= home.end)
            return;
        uint64_t end = end_of(handle, snapshot->facts[SNAPSHOT_TLS_ABOVE]);
        calls_check(roots->graph->calls,
                    ranges_add(&roots->supplied, (struct extent){home.start, end}));
    }
    claim(roots, taken, (struct root_area){home, ROOT_STACK, .tid = thread->tid});
}

static void add_stacks(struct roots *roots, struct ranges *taken, bool are_known)
{
    const struct snapshot *snapshot = &roots->graph->snapshot;

    VEC_FOR_EACH (thread, &snapshot->threads)
        if ((thread.stack_base || has_first_stack(snapshot, &thread)) == are_known)
            add_stack(roots, taken, &thread, are_known);
}

static void add_segments(struct roots *roots, bool are_roots, struct ranges *taken)
{
    const struct graph *graph = roots->graph;
    const struct process *process = graph->snapshot.process;
    bool has_own_allocator = graph->snapshot.facts[SNAPSHOT_FLAGS] & SNAPSHOT_OWN_ALLOCATOR;

    VEC_FOR_EACH (module, &process->modules) {
        bool is_ours = !strncmp(path_base(module->path), "liblitl", strlen("liblitl")) ||
                       (has_own_allocator && module == roots->allocator);

        if (process->has_start && (sync_time(&process->raw_line, module->loaded) > graph->time ||
                                   (module->unloaded != INT64_MAX &&
                                    sync_time(&process->raw_line, module->unloaded) < graph->time)))
            continue;
        for (size_t n = 0; n < module->segment_count; n++) {
            const struct segment *segment = &module->segments[n];
            uint64_t start = module->bias + segment->address;
            struct root_area area = {
                {start, end_of(start, segment->size)}, ROOT_GLOBAL, .module = module};

            if (!are_roots)
                graph_push(roots->graph, &roots->segments, area);
            else if (segment->flags & SEGMENT_IS_WRITABLE && !is_ours)
                claim(roots, taken, area);
        }
    }
}

void roots_open(struct roots *roots, struct graph *graph)
{
    const struct snapshot *snapshot = &graph->snapshot;
    struct ranges taken = {0};

    *roots = (struct roots){.graph = graph};
    add_segments(roots, false, &taken);
    vec_sort(&roots->segments, compare_areas);
    roots->allocator = module_at(roots, snapshot->facts[SNAPSHOT_ALLOCATOR]);
    roots->loader = module_at(roots, snapshot->facts[SNAPSHOT_LOADER]);
    VEC_FOR_EACH (thread, &snapshot->threads)
        add_tls(roots, &taken, handle_of(snapshot->process, &thread),
                snapshot->facts[SNAPSHOT_TLS_BELOW], thread.tid);
    VEC_FOR_EACH (handle, &snapshot->unjoined)
        add_tls(roots, &taken, handle, 0, 0);
    add_stacks(roots, &taken, true);
    add_segments(roots, true, &taken);
    add_stacks(roots, &taken, false);
    VEC_FOR_EACH (mapping, &graph->mappings.list)
        claim(roots, &taken, (struct root_area){.extent = mapping, .source = ROOT_MAPPING});
    vec_sort(&roots->areas, compare_areas);
    free(taken.list.items);
}

void roots_close(struct roots *roots)
{
    free(roots->areas.items);
    free(roots->segments.items);
    free(roots->supplied.list.items);
    free(roots->dead.list.items);
    table_free(&roots->globals, NULL);
    table_free(&roots->vtables, NULL);
}

uint32_t roots_add(struct graph *graph, enum source_of_name source, struct extent extent,
                   const char *format, ...)
{
    char text[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *name = trace_set_copy_text(graph->snapshot.process->input, text, strlen(text));
    if (!calls_check(graph->calls, name && graph->nodes.count < UINT32_MAX - 2) ||
        !graph_push(graph, &graph->nodes,
                    (struct node){extent.start, extent.end - extent.start, 0,
                                  graph_add_type(graph, calls_label(graph->calls, name), source)}))
        return NO_NODE;
    return (uint32_t)graph->nodes.count - 1;
}

static bool find_variable(const struct roots *roots, const struct module *module, uint64_t address,
                          struct variable *variable)
{
    const struct process *process = roots->graph->snapshot.process;
    const struct trace_set *input = process->input;

    return input->name_variable &&
           input->name_variable(input->namer, process, module, address - module->bias, variable);
}

/* The words with no symbol make one root in each segment. */
static uint32_t global_node(struct roots *roots, struct root_area *area, uint64_t address)
{
    const struct module *module = area->module;
    struct variable variable;

    if (!find_variable(roots, module, address, &variable)) {
        if (area->node == NO_NODE)
            area->node = roots_add(roots->graph, ROOT_GLOBAL, area->extent, "globals of %s",
                                   path_base(module->path));
        return area->node;
    }
    uint64_t start = module->bias + variable.offset;
    uintptr_t node = (uintptr_t)table_get(&roots->globals, start);
    if (!node) {
        node = 1 + (uintptr_t)roots_add(roots->graph, ROOT_GLOBAL,
                                        (struct extent){start, end_of(start, variable.size)},
                                        "global %s", variable.name);
        calls_check(roots->graph->calls, table_put(&roots->globals, start, (void *)node));
    }
    return (uint32_t)node - 1;
}

uint32_t roots_node(struct roots *roots, struct root_area *area, uint64_t address)
{
    if (area->source == ROOT_GLOBAL)
        return global_node(roots, area, address);
    if (area->node != NO_NODE)
        return area->node;
    if (area->source == ROOT_MAPPING || (area->source == ROOT_TLS && !area->tid))
        return area->node = roots_add(roots->graph, area->source, area->extent,
                                      area->source == ROOT_TLS ? "a thread that was not joined"
                                                               : "a mapping of the program");
    return area->node = roots_add(roots->graph, area->source, area->extent, "%s of thread %" PRIu64,
                                  area->source == ROOT_TLS ? "TLS" : "stack", area->tid);
}

uint32_t roots_class_of(struct roots *roots, uint64_t value)
{
    static const char opening[] = "vtable for ";
    const struct module *module = module_at(roots, value);
    uintptr_t known = module ? (uintptr_t)table_get(&roots->vtables, value) : 1;
    struct variable variable;

    if (!known) {
        known = 1;
        if (find_variable(roots, module, value, &variable) &&
            !strncmp(variable.name, opening, strlen(opening)))
            known = 2 + (uintptr_t)graph_add_type(
                            roots->graph,
                            calls_label(roots->graph->calls, variable.name + strlen(opening)),
                            NAMED_BY_VTABLE);
        calls_check(roots->graph->calls, table_put(&roots->vtables, value, (void *)known));
    }
    return known == 1 ? NO_NODE : (uint32_t)(known - 2);
}
