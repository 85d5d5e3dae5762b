/* Builds a process's description, threads, definitions and streams from its chunks. */
#include "config.h"

#include "read/load_metadata.h"

#include <stdlib.h>

#include "base/secrets.h"
#include "format/page_samples.h"
#include "read/memory_outcome.h"
#include "read/stacks.h"
#include "read/topology.h"
#include "read/totals_reader.h"

struct items {
    const uint8_t *at, *end;
    struct trace_set *input;
    bool is_out_of_memory;
};

static void take_text(struct items *items, const struct meta_item *item, const char **text)
{
    items->is_out_of_memory |= !trace_set_take_text(items->input, item, text);
}

/* Every output gets its command line from here. Only the traces themselves keep the secrets. */
static void take_command(struct items *items, const struct meta_item *item, const char **command)
{
    struct trace_set *input = items->input;
    size_t size = MIN(item->size, MAX_NAME_BYTES);
    const char *arguments = trace_set_intern(input, item->data, size);

    /* The ranks of a job have one command line. */
    if (arguments && arguments != input->last_arguments) {
        char *masked = secrets_mask(arguments, size);

        input->last_command = masked ? trace_set_intern(input, masked, strlen(masked)) : NULL;
        input->last_arguments = arguments;
        free(masked);
    }
    const char *copy = arguments ? input->last_command : NULL;
    if (copy)
        *command = copy;
    items->is_out_of_memory |= !copy;
}

/* The stream's chunks may come before this or after. */
static void mark_earlier(struct process *process, struct items *items, uint32_t number)
{
    struct stream *stream = table_get(&process->stream_numbers, number);

    if (stream || ((stream = trace_set_alloc(process->input, sizeof *stream)) &&
                   table_put(&process->stream_numbers, number, stream)))
        stream->is_earlier = true;
    else
        items->is_out_of_memory = true;
}

static void load_process(struct process *process, struct items *items)
{
    litl_process_info_t *info = &process->info;
    const char **texts[] = {
        [PROCESS_HOST] = &info->host,        [PROCESS_NAME] = &info->name,
        [PROCESS_SYSTEM] = &process->system, [PROCESS_BACKING] = &info->backing,
        [PROCESS_CLOCK] = &info->clock,      [PROCESS_SIDE_FILE] = &process->side_path,
        [PROCESS_RUN] = &process->run,       [PROCESS_JOB] = &process->job,
        [PROCESS_CGROUP] = &process->cgroup};
    struct meta_item item;

    while (meta_next(&items->at, items->end, &item))
        if (item.tag < COUNT_OF(texts) && texts[item.tag])
            take_text(items, &item, texts[item.tag]);
        else if (item.tag == PROCESS_COMMAND)
            take_command(items, &item, &info->command);
        else if (item.tag == PROCESS_PID)
            info->pid = (uint32_t)item.number;
        else if (item.tag == PROCESS_RANK && !process->sync.world_size)
            info->rank = (uint32_t)item.number;
        else if (item.tag == PROCESS_BUFFER_SIZE)
            process->buffer_size = (uint32_t)item.number;
        else if (item.tag == PROCESS_START)
            process->start = (int64_t)item.number;
        else if (item.tag == PROCESS_FORK_TIME)
            info->fork_time = process->fork_time = (int64_t)item.number;
        else if (item.tag == PROCESS_START_WALL)
            process->start_wall = (int64_t)item.number;
        else if (item.tag == PROCESS_WORD_SIZE)
            process->word_size = (uint8_t)item.number;
        else if (item.tag == PROCESS_PAGE_SIZE && page_size_is_valid(item.number))
            process->page_size = (uint32_t)item.number;
        else if (item.tag == PROCESS_BIG_ENDIAN)
            process->is_big_endian = item.number;
        else if (item.tag == PROCESS_CLOCK_PAIR)
            sync_add_pair(&process->clock_pairs, item.data, item.size);
        else if (item.tag == PROCESS_HAS_ROLES)
            process->has_roles = true;
        else if (item.tag == PROCESS_TRACERS)
            process->tracers = (unsigned)item.number;
        else if (item.tag == PROCESS_BOOT)
            process->boot = item.number;
        else if (item.tag == PROCESS_WORLD_SIZE && !process->sync.world_size)
            process->world_size = (uint32_t)item.number;
        else if (item.tag == PROCESS_TOPOLOGY)
            process->topology = item.number;
        else if (item.tag == PROCESS_ALLOWED)
            process->allowed_processors = (uint32_t)item.number;
        else if (item.tag == PROCESS_SAMPLE_INTERVAL)
            info->sample_interval = item.number;
        else if (item.tag == PROCESS_KEPT_FROM && (process->kept.has_from = true))
            process->kept.from = (int64_t)item.number;
        else if (item.tag == PROCESS_KEPT_UNTIL && (process->kept.has_until = true))
            process->kept.until = (int64_t)item.number;
        else if (item.tag == PROCESS_ORIGIN && (process->kept.has_origin = true))
            process->kept.origin = (int64_t)item.number;
        else if (item.tag == PROCESS_LACKS_THREADS)
            process->kept.lacks_threads = true;
        else if (item.tag == PROCESS_HAS_FORK_BLOCKS)
            process->kept.has_fork_blocks = true;
        else if (item.tag == PROCESS_EARLIER_STREAM)
            mark_earlier(process, items, (uint32_t)item.number);
        else if (item.tag == PROCESS_ATTACHED)
            info->is_attached = process->kept.is_attached = true;
        else if (item.tag == PROCESS_MEMORY_LIMITS)
            items->is_out_of_memory |= !memory_load_limits(process, &item);
        else if (item.tag == PROCESS_SUMMARY)
            process->kept.is_summary = true;
        else if (item.tag == PROCESS_PARENT && (process->has_parent = item.size == FORMAT_ID_SIZE))
            memcpy(process->parent_id, item.data, FORMAT_ID_SIZE);
    if (strcmp(info->clock, "monotonic") != 0 && strcmp(info->clock, "realtime") != 0)
        process->clock_pairs.count = 0;
    process->has_start = process->clock_pairs.count || !strcmp(info->clock, "counter") ||
                         !strcmp(info->clock, "monotonic_raw");
}

/* MPI knows the rank better than the launcher's variables do. */
static void load_clock(struct process *process, const uint8_t *payload, size_t size)
{
    struct sync sync = {0};

    if (size >= SYNC_SIZE)
        sync_decode(payload, &sync);
    if (!sync.count && (!sync.world_size || process->sync.count))
        return;
    process->sync = sync;
    process->info.rank = sync.rank;
    process->world_size = sync.world_size;
}

static void add_processors(struct items *items, const struct meta_item *item,
                           struct processor_set *set)
{
    size_t size = MIN(item->size, MAX_PROCESSORS / 8);

    if (size > set->size) {
        uint8_t *bits = trace_set_alloc(items->input, size);

        items->is_out_of_memory |= !bits;
        if (!bits)
            return;
        if (set->size)
            memcpy(bits, set->bits, set->size);
        *set = (struct processor_set){bits, size};
    }
    for (size_t i = 0; i < size; i++)
        set->bits[i] |= item->data[i];
}

static void load_thread(struct process *process, struct items *items)
{
    struct thread *thread = NULL;
    struct meta_item item;

    while (meta_next(&items->at, items->end, &item) && !items->is_out_of_memory)
        if (item.tag == THREAD_NUMBER) {
            thread = trace_set_thread(process, (uint32_t)item.number);
            items->is_out_of_memory = !thread;
        } else if (thread && item.tag == THREAD_TID) {
            thread->info.tid = item.number;
            thread->is_described = true;
        } else if (thread && item.tag == THREAD_HANDLE) {
            thread->info.handle = item.number;
        } else if (thread && item.tag == THREAD_NAME) {
            take_text(items, &item, &thread->info.name);
        } else if (thread && item.tag == THREAD_BINDING) {
            if (thread->binding.size)
                memset(thread->binding.bits, 0, thread->binding.size);
            add_processors(items, &item, &thread->binding);
        } else if (thread && item.tag == THREAD_SEEN) {
            add_processors(items, &item, &thread->seen);
        } else if (thread && item.tag == THREAD_NODE) {
            thread->has_node = true;
            thread->node = (uint32_t)item.number;
        } else if (thread && item.tag == THREAD_BEGAN_EARLIER) {
            thread->kept.began_earlier = true;
            thread->kept.tracers = (unsigned)item.number;
        } else if (thread && item.tag == THREAD_GOES_ON) {
            thread->kept.goes_on = true;
        }
}

struct parsed_definition {
    uint64_t id, kind, tracer, operation, module, offset;
    enum role role;
    const char *name;
    uint32_t field_count;
    litl_field_t fields[LITL_MAX_FIELDS + 1]; /* the last takes any that are too many */
};

/* A definition that this release cannot use is left out, and its events read as unknown. */
static void add_definition(struct process *process, struct items *items,
                           const struct parsed_definition *parsed)
{
    if (!parsed->id || !parsed->name || parsed->field_count > LITL_MAX_FIELDS ||
        (parsed->kind | parsed->tracer | parsed->operation) > UINT8_MAX)
        return;
    for (uint32_t i = 0; i < parsed->field_count; i++)
        if (!parsed->fields[i].name || !parsed->fields[i].type)
            return;

    /* The ranks of a job define the same things, and one copy stays in the cache. */
    union definition_room built;
    size_t size = definition_size(parsed->field_count);
    memset(&built, 0, size);
    built.definition.kind = (unsigned)parsed->kind;
    built.definition.role = parsed->role;
    built.definition.tracer = (uint8_t)parsed->tracer;
    built.definition.operation = (uint8_t)parsed->operation;
    built.definition.module = (uint32_t)parsed->module;
    built.definition.offset = parsed->offset;
    built.definition.name = parsed->name;
    built.definition.field_count = parsed->field_count;
    for (uint32_t i = 0; i < parsed->field_count; i++) {
        bool is_id = parsed->fields[i].type > LITL_FIELD_STRING;

        built.definition.fields[i].name = parsed->fields[i].name;
        built.definition.fields[i].type = is_id ? LITL_FIELD_STRING : parsed->fields[i].type;
        built.definition.text_ids |= (uint16_t)(is_id << i);
    }
    const void *definition = trace_set_intern(items->input, &built, size);
    if (!definition || !table_put(&process->definitions, parsed->id, (void *)definition))
        items->is_out_of_memory = true;
}

static void load_definitions(struct process *process, struct items *items)
{
    struct parsed_definition parsed = {0};
    struct meta_item item;

    while (meta_next(&items->at, items->end, &item))
        if (item.tag == DEFINITION_ID) {
            add_definition(process, items, &parsed);
            parsed = (struct parsed_definition){.id = item.number};
        } else if (item.tag == DEFINITION_KIND) {
            parsed.kind = item.number;
        } else if (item.tag == DEFINITION_TRACER) {
            parsed.tracer = item.number;
        } else if (item.tag == DEFINITION_OPERATION) {
            parsed.operation = item.number;
        } else if (item.tag == DEFINITION_MODULE) {
            parsed.module = item.number;
        } else if (item.tag == DEFINITION_OFFSET) {
            parsed.offset = item.number;
        } else if (item.tag == DEFINITION_ROLE) {
            parsed.role = item.number < ROLE_COUNT ? (enum role)item.number : ROLE_NONE;
            process->has_roles = true;
        } else if (item.tag == DEFINITION_NAME) {
            take_text(items, &item, &parsed.name);
        } else if (item.tag == DEFINITION_FIELD_NAME && parsed.field_count <= LITL_MAX_FIELDS) {
            take_text(items, &item, &parsed.fields[parsed.field_count++].name);
        } else if (item.tag == DEFINITION_FIELD_TYPE && parsed.field_count &&
                   item.number <= FIELD_TEXT_ID) {
            parsed.fields[parsed.field_count - 1].type = (litl_field_type_t)item.number;
        }
    add_definition(process, items, &parsed);
}

static int load_metadata(struct process *process, const struct chunk_ref *chunk,
                         const uint8_t *bytes)
{
    const uint8_t *payload = bytes + CHUNK_HEAD_SIZE;
    struct items items = {payload, payload + chunk->size, process->input, false};

    if (chunk->type == CHUNK_PROCESS)
        load_process(process, &items);
    else if (chunk->type == CHUNK_THREAD)
        load_thread(process, &items);
    else if (chunk->type == CHUNK_CLOCK)
        load_clock(process, payload, chunk->size);
    else if (chunk->type == CHUNK_MODULES)
        items.is_out_of_memory = !stacks_load_modules(process, payload, chunk->size);
    else if (chunk->type == CHUNK_SYMBOLS)
        items.is_out_of_memory = !stacks_load_symbols(process, payload, chunk->size);
    else if (chunk->type == CHUNK_OUTCOME)
        items.is_out_of_memory = !outcome_load_chunk(process, payload, chunk->size);
    else
        load_definitions(process, &items);
    return items.is_out_of_memory ? report_no_memory(&process->input->report) : 0;
}

/* Events chunks repeat their thread's ids, for when its own chunk is lost. */
static void describe_from_events(struct thread *thread, const struct chunk_ref *chunk)
{
    const uint8_t *bytes = walk_peek(thread->process, chunk);
    struct events_head head;

    if (!bytes || chunk->size < EVENTS_HEAD_SIZE)
        return;
    events_head_decode(bytes + CHUNK_HEAD_SIZE, &head);
    thread->info.tid = head.tid;
    thread->info.handle = head.handle;
    thread->is_described = true;
}

static int load_events(struct process *process, const struct chunk_ref *chunk)
{
    const struct span *span = &chunk->span;
    struct stream *stream = table_get(&process->stream_numbers, span->stream);
    struct catalog_entry entry = {0,           chunk->offset,  chunk->size,
                                  span->count, span->earliest, span->latest};

    if (!stream || !stream->thread) {
        struct thread *thread = trace_set_thread(process, span->thread);
        bool is_earlier = stream && stream->is_earlier;

        if (!thread || !(stream = trace_set_new_stream(thread)) ||
            !table_put(&process->stream_numbers, span->stream, stream))
            return report_no_memory(&process->input->report);
        stream->is_earlier = is_earlier;
    }
    if (!stream->thread->is_described)
        describe_from_events(stream->thread, chunk);
    uint64_t position = trace_set_spill(process->input, &entry, sizeof entry);
    if (!position || (stream->first &&
                      !trace_set_overwrite_spill(
                          process->input, stream->last_entry + offsetof(struct catalog_entry, next),
                          &position, sizeof position)))
        return report_no_memory(&process->input->report);
    if (!stream->first)
        stream->first = position;
    stream->last_entry = position;
    stream->last_sequence = span->sequence;
    process->earliest = MIN(process->earliest, span->earliest);
    process->latest = MAX(process->latest, span->latest);
    process->event_count += span->count;
    return 0;
}

/* A stream of stacks has no thread, and serves only to tell which chunks a side file adds. */
static int load_stacks(struct process *process, const struct chunk_ref *chunk)
{
    struct stream *stream = table_get(&process->stream_numbers, chunk->span.stream);

    if (!stream && (!(stream = trace_set_alloc(process->input, sizeof *stream)) ||
                    !table_put(&process->stream_numbers, chunk->span.stream, stream)))
        return report_no_memory(&process->input->report);
    stream->last_sequence = chunk->span.sequence;
    /* Checked now, so that damage is reported whether or not stacks are asked for. */
    if (walk_load(process, chunk) &&
        !vec_push(&process->stack_chunks,
                  ((struct catalog_entry){.offset = chunk->offset, .size = chunk->size})))
        return report_no_memory(&process->input->report);
    return 0;
}

int load_chunk(struct process *process, const struct chunk_ref *chunk, void *context)
{
    (void)context;
    if (chunk->type == CHUNK_EVENTS)
        return load_events(process, chunk);
    if (chunk->type == CHUNK_STACKS)
        return load_stacks(process, chunk);
    if (chunk->type == CHUNK_SNAPSHOT || chunk->type == CHUNK_POINTERS)
        return vec_push(&process->snapshot_chunks, *chunk)
                   ? 0
                   : report_no_memory(&process->input->report);
    if (chunk->type == CHUNK_PAGES)
        return (process->has_page_samples = vec_push(&process->page_chunks, *chunk))
                   ? 0
                   : report_no_memory(&process->input->report);
    if (chunk->type == CHUNK_TOTALS)
        return totals_load_chunk(process, chunk);
    if (chunk->type == CHUNK_TOPOLOGY)
        return topology_load_chunk(process, chunk);
    if (chunk->type < CHUNK_PROCESS || chunk->type > CHUNK_OUTCOME)
        return 0;
    const uint8_t *bytes = walk_load(process, chunk);
    return bytes ? load_metadata(process, chunk, bytes) : 0;
}

int load_process_only(struct process *process, const struct chunk_ref *chunk, void *context)
{
    const uint8_t *bytes = chunk->type == CHUNK_PROCESS ? walk_peek(process, chunk) : NULL;

    (void)context;
    return bytes ? load_metadata(process, chunk, bytes) : 0;
}
