/* Tells files apart by content, and owns what is learned from them. */
#include "config.h"

#include "read/trace_set.h"

#include <errno.h>
#include <stdlib.h>

#include "format/page_samples.h"
#include "format/side.h"
#include "read/gaps.h"
#include "read/legacy.h"
#include "read/member.h"
#include "read/roles.h"

struct process *trace_set_new_process(struct trace_set *set, struct source *source)
{
    struct process *process = trace_set_alloc(set, sizeof *process);

    if (!process || !vec_push(&set->processes, process))
        return NULL;
    process->is_listed = true;
    process->index = set->processes.count - 1;
    process->info = (litl_process_info_t){
        .name = "", .host = "", .command = "", .clock = "", .backing = "", .pid = -1, .rank = -1};
    process->info.kept_from = INT64_MIN;
    process->info.kept_until = INT64_MAX;
    process->input = set;
    process->source = source;
    process->version = "0.1.9";
    process->system = "";
    process->page_size = USUAL_PAGE_SIZE;
    process->earliest = INT64_MAX;
    process->latest = INT64_MIN;
    return process;
}

void trace_set_drop_last_process(struct trace_set *set)
{
    struct process *process = set->processes.items[--set->processes.count];

    for (size_t i = 0; i < process->threads.count; i++)
        for (struct stream *at = process->threads.items[i]->streams; at; at = at->sibling)
            set->stream_count--;
    trace_set_free_process(process);
}

void trace_set_free_process(struct process *process)
{
    process->is_listed = false;
    table_free(&process->borrowed_frames, NULL);
    if (process->legacy)
        free(process->legacy->starts.items);
    free(process->recovered.items);
    free(process->threads.items);
    table_free(&process->thread_numbers, NULL);
    table_free(&process->stream_numbers, NULL);
    table_free(&process->definitions, NULL);
    free(process->additions.items);
    free(process->outcome.unseen.items);
    free(process->modules.items);
    free(process->mounts.items);
    free(process->stack_chunks.items);
    free(process->snapshot_chunks.items);
    free(process->totals_chunks.items);
    free(process->page_chunks.items);
    table_free(&process->module_ids, NULL);
    table_free(&process->sites, NULL);
    free(process->links.items);
    free(process->frames.items);
    table_free(&process->far_frames, NULL);
    table_free(&process->stored_places, NULL);
}

struct thread *trace_set_thread(struct process *process, uint32_t number)
{
    struct thread *thread = table_get(&process->thread_numbers, number);

    if (thread)
        return thread;
    if (!(thread = trace_set_alloc(process->input, sizeof *thread)) ||
        !table_put(&process->thread_numbers, number, thread) ||
        !vec_push(&process->threads, thread))
        return NULL;
    thread->info = (litl_thread_info_t){.process = &process->info, .name = ""};
    thread->process = process;
    thread->number = number;
    return thread;
}

struct stream *trace_set_new_stream(struct thread *thread)
{
    struct stream *stream = trace_set_alloc(thread->process->input, sizeof *stream);

    if (!stream)
        return NULL;
    stream->thread = thread;
    stream->earliest = INT64_MAX;
    stream->sibling = thread->streams;
    thread->streams = stream;
    thread->process->input->stream_count++;
    return stream;
}

static int refuse(struct trace_set *set, struct source *source, const uint8_t *bytes, size_t size)
{
    const char *reason = "is not a trace: it starts like neither litl-ng's files nor LiTL's";
    size_t text = 0;

    while (text < size && (bytes[text] >= ' ' || (bytes[text] >= '\t' && bytes[text] <= '\r')))
        text++;
    if (!size)
        reason = "is empty, not a trace";
    else if (size >= FORMAT_MAGIC_SIZE && !memcmp(bytes, SIDE_MAGIC, FORMAT_MAGIC_SIZE))
        reason = "holds a trace's buffers; name the trace itself, and they are read with it";
    else if (!memcmp(bytes, FORMAT_MAGIC, MIN(size, FORMAT_MAGIC_SIZE)))
        reason = "is cut short inside its header";
    else if (legacy_refusal(bytes, size))
        reason = legacy_refusal(bytes, size);
    else if (text == size)
        reason = "is a text file, not a trace";
    return report_failure(&set->report, EINVAL, "%s: %s", source->path, reason);
}

static int read_source(struct trace_set *set, struct source *source)
{
    uint8_t bytes[LEGACY_HEADERS_MAX];
    size_t size = source_read(source, 0, bytes, sizeof bytes);

    if (size < sizeof bytes && errno)
        return report_failure(&set->report, errno, "%s: cannot read: %s", source->path,
                              strerror(errno));
    if (legacy_recognize(bytes, size))
        return legacy_open(set, source, &(struct legacy_view){.size = source->size});
    if (member_recognize(source))
        return member_open_range(set, source, 0, 0);
    return refuse(set, source, bytes, size);
}

static int compare_threads(const void *a, const void *b)
{
    return COMPARE((*(struct thread *const *)a)->number, (*(struct thread *const *)b)->number);
}

/* Without an id, a process is known by its system and its place in its file. */
uint64_t trace_set_identity(const struct process *process)
{
    static const uint8_t no_id[FORMAT_ID_SIZE];
    const struct source *source = process->source;
    const struct legacy_process *legacy = process->legacy;
    uint8_t place[24] = {0};

    if (process->identity)
        return process->identity;
    if (!legacy && memcmp(process->header.id + 4, no_id, FORMAT_ID_SIZE - 4) != 0)
        return hash_bytes(0, process->header.id, FORMAT_ID_SIZE);
    store64(place, source->device);
    store64(place + 8, source->inode);
    store64(place + 16, legacy ? legacy->view.start + legacy->body : process->base);
    return hash_bytes(hash_string(1, process->system), place, sizeof place);
}

static int refuse_twin(struct trace_set *set, const struct process *process,
                       const struct process *twin)
{
    bool is_part = process->kept.has_until || twin->kept.has_until ||
                   process->kept.has_from != twin->kept.has_from;

    return report_failure(&set->report, EINVAL, "%s: its process \"%s\" is in %s already; %s",
                          process->source->path, process->info.name, twin->source->path,
                          is_part ? "a dump or a cut goes alone, or to diff with the other"
                                  : "give each only once");
}

static int admit(struct trace_set *set, struct process *process)
{
    const struct process *twin = table_get(&set->identities, trace_set_identity(process));

    if (twin && (!twin->legacy || twin->source != process->source) && twin->is_listed)
        return refuse_twin(set, process, twin);
    if (!table_put(&set->identities, trace_set_identity(process), process) ||
        !roles_assign(process))
        return report_no_memory(&set->report);
    vec_sort(&process->threads, compare_threads);
    for (size_t i = 0; i < process->threads.count; i++)
        if (!vec_push(&set->threads, process->threads.items[i]))
            return report_no_memory(&set->report);
    return 0;
}

static void link_to_parent(const struct process *parent, struct process *child)
{
    /* Forks come in order of time, which rules out loops. */
    if (!parent->has_parent || parent->fork_time < child->fork_time)
        child->info.parent = &parent->info;
}

/* A parent's file may come before its child's or after. Links wait until a file is accepted. */
static void link_family(struct trace_set *set, struct process *process)
{
    for (struct process *child = table_get(&set->orphans, trace_set_identity(process)); child;
         child = child->next_orphan)
        link_to_parent(process, child);
    if (!process->has_parent)
        return;
    uint64_t identity = hash_bytes(0, process->parent_id, FORMAT_ID_SIZE);
    const struct process *parent = table_get(&set->identities, identity);
    if (parent && parent->is_listed) {
        link_to_parent(parent, process);
    } else {
        process->next_orphan = table_get(&set->orphans, identity);
        table_put(&set->orphans, identity, process);
    }
}

int trace_set_adopt(struct trace_set *set, struct process *process, size_t first)
{
    const struct process *twin = table_get(&set->identities, trace_set_identity(process));

    if (twin && twin->is_listed && twin->index < first)
        return refuse_twin(set, process, twin);
    if (!vec_reserve(&set->processes, set->processes.count + 1) ||
        !vec_reserve(&set->threads, set->threads.count + process->threads.count) ||
        !table_put(&set->identities, trace_set_identity(process), process))
        return report_no_memory(&set->report);
    process->is_listed = true;
    process->index = set->processes.count;
    set->processes.items[set->processes.count++] = process;
    VEC_FOR_EACH (thread, &process->threads)
        set->threads.items[set->threads.count++] = thread;
    process->next_orphan = NULL;
    link_family(set, process);
    return 0;
}

int trace_set_add_file(struct trace_set *set, const char *path)
{
    return trace_set_add_range(set, path, 0, 0);
}

int trace_set_add_range(struct trace_set *set, const char *path, uint64_t from, uint64_t to)
{
    size_t process_count = set->processes.count, thread_count = set->threads.count;
    struct source *source;

    if (!vec_reserve(&set->sources, set->sources.count + 1))
        return report_no_memory(&set->report);
    int result = source_open(&source, &set->pool, path, &set->report);
    if (result)
        return result;
    int trouble = set->report.trouble;
    set->report.trouble = 0;
    result = to ? member_open_range(set, source, from, to) : read_source(set, source);
    if (!result && set->report.trouble && !gaps_keep_damage(set, process_count))
        result = report_no_memory(&set->report);
    set->report.trouble = trouble ? trouble : set->report.trouble;
    for (size_t i = process_count; !result && i < set->processes.count; i++)
        result = admit(set, set->processes.items[i]);
    if (!result) {
        set->sources.items[set->sources.count++] = source;
        for (size_t i = process_count; i < set->processes.count; i++)
            link_family(set, set->processes.items[i]);
        return 0;
    }
    while (set->processes.count > process_count)
        trace_set_drop_last_process(set);
    set->threads.count = thread_count;
    source_free(source);
    return result;
}

int64_t trace_set_origin(const struct trace_set *set)
{
    int64_t origin = INT64_MAX;

    VEC_FOR_EACH (process, &set->processes) {
        if (process->has_start)
            origin = MIN(origin, sync_time(&process->raw_line, process->start));
        else if (process->kept.has_from)
            origin = MIN(origin, process->info.kept_from);
        if (process->kept.has_origin)
            origin = MIN(origin, sync_time(&process->line, process->kept.origin));
        if (process->earliest != INT64_MAX)
            origin = MIN(origin, sync_time(&process->line, process->earliest));
    }
    return origin == INT64_MAX ? 0 : origin;
}

bool trace_set_defines(struct process *const *processes, size_t count, unsigned kind)
{
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < processes[i]->definitions.capacity; n++) {
            const struct definition *definition = processes[i]->definitions.slots[n].value;

            if (definition && definition->kind == kind)
                return true;
        }
    return false;
}

int64_t trace_set_exit_time(const struct process *process)
{
    int64_t last =
        process->latest == INT64_MIN ? INT64_MIN : sync_time(&process->line, process->latest);
    int64_t end = process->outcome.end_time;

    return end && process->has_start ? MAX(last, sync_time(&process->raw_line, end)) : last;
}

int64_t trace_set_end_time(const struct process *process)
{
    return process->kept.has_until ? process->info.kept_until : trace_set_exit_time(process);
}

/* The clock of a process with no start says nothing of its distance from the origin. */
int64_t trace_set_date(const struct trace_set *set)
{
    const struct process *first = NULL;

    VEC_FOR_EACH (process, &set->processes)
        if (process->start_wall > 0 && (!first || process->start_wall < first->start_wall))
            first = process;
    if (!first || !first->has_start)
        return first ? first->start_wall : 0;
    int64_t lead = time_between(trace_set_origin(set), sync_time(&first->raw_line, first->start));
    return lead >= 0 && lead < first->start_wall ? first->start_wall - lead : first->start_wall;
}

void trace_set_free(struct trace_set *set)
{
    while (set->processes.count)
        trace_set_drop_last_process(set);
    for (size_t i = 0; i < set->sources.count; i++)
        source_free(set->sources.items[i]);
    free(set->sources.items);
    free(set->processes.items);
    free(set->threads.items);
    free(set->scratch.items);
    table_free(&set->orphans, NULL);
    table_free(&set->identities, NULL);
    table_free(&set->topologies, NULL);
    trace_set_free_memory(set);
}
