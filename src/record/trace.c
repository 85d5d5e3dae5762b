/* The life of a trace's files, and the account of what it lost. */
#include "config.h"

#include "record/trace.h"

#include <errno.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/name.h"
#include "record/clock.h"
#include "record/clock_offsets.h"
#include "record/define.h"
#include "record/fields.h"
#include "record/machine.h"
#include "record/ring.h"
#include "record/summary.h"
#include "record/warn.h"

static void begin(struct trace *trace)
{
    trace->backing = trace->settings.backing;
    trace->start_time = clock_now();
    trace->start_wall_time = clock_read(CLOCK_REALTIME);
    if (clock_has_counter())
        calibrate_start(&trace->calibration);
    trace->scale_version++;
}

struct trace *trace_new(struct gate *gate, const uint32_t *buffer_size)
{
    struct trace *trace = sys_alloc(sizeof *trace);

    if (!trace)
        return NULL;
    trace->gate = gate;
    settings_read(&trace->settings, buffer_size);
    trace->flushes = trace->settings.flush;
    trace_set_name(trace, DEFAULT_NAME, CLAIM_IF_EMPTY);
    trace->is_named = false;
    trace->clock = clock_name();
    begin(trace);
    return trace;
}

static const char *wanted_name(const struct trace *trace)
{
    return trace->sink.wanted[0] ? trace->sink.wanted : trace->overlong_name;
}

static void fail(struct trace *trace, int failure)
{
    const struct checked_file *file = &trace->sink.file;

    trace->failure = failure;
    if (trace->preload.note_failure)
        trace->preload.note_failure(-failure);
    warn_once(&trace->has_warned, "cannot write %.400s: %s; %s",
              file->is_open ? file->path : wanted_name(trace), sys_error_text(-failure),
              trace->is_on_trial && !file->is_open ? "no trace was started"
                                                   : "events that cannot be written are lost");
}

/* The header is rewritten in place, which works on a full disk too. */
static void write_header(struct trace *trace)
{
    struct side_header *side = trace->side.header;

    trace->sink.writer.header.lost = trace->lost + trace->lanes_lost;
    if (side)
        side->flags = trace->sink.writer.header.flags & HEADER_UNSEEN;
    if (side && !trace->is_finishing)
        side->lost = trace->lost;
    if (trace->sink.file.is_open)
        writer_put_header(&trace->sink.writer);
}

static void create_side_file(struct trace *trace)
{
    struct sink *sink = &trace->sink;

    if (trace->backing == BACKING_FILE && sink->file.is_open && sink->file.is_regular)
        trace->side_failure =
            side_file_create(&trace->side, &trace->settings, &sink->file, sink->writer.header.id);
    if (trace->side.header) {
        trace->side.header->written = sink->writer.end;
        trace->side.header->min_duration = trace->preload.min_duration;
    } else {
        trace->backing = MAX(trace->backing, BACKING_POPULATE);
        sink->writer.header.flags |= HEADER_VOLATILE;
        write_header(trace);
    }
}

static void resume(struct trace *trace)
{
    struct header *header = &trace->sink.writer.header;

    if (likely(!trace->is_suspended))
        return;
    trace->is_suspended = false;
    /* The lanes that counted these are gone. */
    trace->lost += trace->lanes_lost;
    trace->lanes_lost = 0;
    create_side_file(trace);
    header->flags &= ~(HEADER_CLOSED | HEADER_NOT_FINALIZED);
    header->length = header->index = 0;
    write_header(trace);
}

static int write_run(struct trace *trace, uint8_t *chunks, unsigned count)
{
    return trace->ring ? ring_append(trace, chunks, count)
                       : writer_append_run(&trace->sink.writer, chunks, count);
}

/* Gives 0 or a negative errno value. That a ring is too small for it is no failure of the file. */
static int try_append(struct trace *trace, uint8_t *chunks, unsigned count)
{
    struct writer *writer = &trace->sink.writer;

    resume(trace);
    int result = trace->sink.file.is_open ? write_run(trace, chunks, count) : trace->failure;
    if (result && result != -EMSGSIZE)
        fail(trace, result);
    else if (trace->side.header)
        __atomic_store_n(&trace->side.header->written, writer->end, __ATOMIC_RELEASE);
    return result;
}

static bool append_run(struct trace *trace, uint8_t *chunks, unsigned count)
{
    return !try_append(trace, chunks, count);
}

static bool append(struct trace *trace, uint8_t *chunk)
{
    return append_run(trace, chunk, 1);
}

/* Copies the next few definitions to `trace->chunk`, for one write, and says how many. */
static unsigned collect_definitions(struct trace *trace)
{
    unsigned count = 0, most = MIN(define_count() - trace->definitions_written,
                                   writer_run_limit(&trace->sink.writer));

    for (size_t size = 0; count < most; count++) {
        const uint8_t *chunk = define_chunk(trace->definitions_written + count + 1);

        if (chunk_total_size(chunk) > sizeof trace->chunk - size)
            break;
        memcpy(trace->chunk + size, chunk, chunk_total_size(chunk));
        size += chunk_total_size(chunk);
    }
    return count;
}

static bool owes_definitions(const struct trace *trace)
{
    return trace->takes_definitions && trace->sink.file.is_open &&
           trace->definitions_written < define_count();
}

static void write_definitions(struct trace *trace)
{
    while (owes_definitions(trace)) {
        unsigned count = collect_definitions(trace);

        if (count ? !append_run(trace, trace->chunk, count)
                  : !append(trace, define_chunk(trace->definitions_written + 1)))
            return;
        trace->definitions_written += MAX(count, 1);
    }
}

void trace_write_description(struct trace *trace)
{
    trace_describe(trace);
    append(trace, trace->chunk);
}

/* litl_record gathers its command's processes in one archive, so there the first one's serves. */
static void write_topology(struct trace *trace)
{
    struct machine *machine = machine_get();

    if (machine && !trace->has_topology && trace->sink.file.is_open &&
        !(trace->sink.folder[0] && (trace->preload.is_child || trace->has_parent)))
        trace->has_topology = append(trace, machine->chunk);
}

static bool write_clocks(struct trace *trace)
{
    return trace->sink.file.is_open && clock_offsets_wrap(trace->chunk) &&
           append(trace, trace->chunk);
}

static int open_sink(struct trace *trace)
{
    struct sink *sink = &trace->sink;

    if (trace->settings.ring_size && !trace->ring)
        return -ENOMEM;
    return sink->wanted[0] ? sink_open(sink) : -ENAMETOOLONG;
}

static void note_move(struct trace *trace)
{
    if (trace->sink.file.is_regular)
        side_file_follow(&trace->side, trace->sink.file.path);
    trace_write_description(trace);
    fields_update(trace);
}

static void rename_started(struct trace *trace)
{
    struct sink *sink = &trace->sink;
    bool was_open = sink->file.is_open;
    int result = open_sink(trace);

    if (result && was_open) {
        warn_once(&trace->has_warned, "cannot write %.250s: %s; keeping the trace in %.250s",
                  wanted_name(trace), sys_error_text(-result), sink->file.path);
    } else if (result) {
        fail(trace, result);
    } else {
        if (!trace->lost)
            trace->failure = 0;
        note_move(trace);
    }
}

void trace_set_name(struct trace *trace, const char *pattern, enum sink_claim claim)
{
    lock_take(&trace->lock);
    if (!name_anchor(trace->pattern, pattern) || !name_expand(trace->sink.wanted, trace->pattern)) {
        trace->pattern[0] = trace->sink.wanted[0] = '\0';
        snprintf(trace->overlong_name, sizeof trace->overlong_name, "%.60s...", pattern);
    }
    trace->sink.claim = claim;
    trace->sink.is_per_process = name_has(pattern, 'p');
    trace->is_named = true;
    if (trace->is_started)
        rename_started(trace);
    if (claim == CLAIM_WHEN_FREE)
        fields_note_name(trace, pattern);
    lock_release(&trace->lock);
}

static void start(struct trace *trace)
{
    struct sink *sink = &trace->sink;

    trace->is_started = true;
    sink_reset(sink);
    if (trace->settings.ring_size)
        ring_start(trace);
    summary_start(trace);
    if (sink->folder[0] && !trace->preload.is_child && !trace->has_parent)
        sink->writer.header.flags |= HEADER_UNGATHERED;
    /* Without a name, the program may yet give one that works. */
    if ((trace->failure = open_sink(trace)) && trace->is_named)
        fail(trace, trace->failure);
    if (trace->inherits_unseen)
        sink->writer.header.flags |= HEADER_UNSEEN;
    create_side_file(trace);
    if (trace->inherits_unseen)
        write_header(trace);
    if (sink->file.is_open)
        trace_write_description(trace);
    write_topology(trace);
    write_clocks(trace);
    write_definitions(trace);
    fields_update(trace);
}

int trace_start(struct trace *trace)
{
    lock_take(&trace->lock);
    if (!trace->is_started)
        start(trace);
    int result = trace->sink.file.is_open ? 0 : trace->failure;
    lock_release(&trace->lock);
    return result;
}

bool trace_map_region(struct trace *trace, struct region *region, enum backing best,
                      enum backing worst)
{
    int result = -ENOENT;

    lock_take(&trace->lock);
    resume(trace);
    if (best == BACKING_FILE && trace->side.header &&
        (!trace->ring || ring_lets_side_grow(trace, region->size, worst != BACKING_FILE)) &&
        (result = region_map_in_file(region, &trace->side)) && worst != BACKING_FILE)
        trace->side_failure = result;
    lock_release(&trace->lock);
    if (!result)
        return true;
    if (worst == BACKING_FILE || region_map_anonymous(region, MAX(best, BACKING_POPULATE), worst))
        return false;

    lock_take(&trace->lock);
    if (region->backing > trace->backing) {
        trace->backing = region->backing;
        trace->sink.writer.header.flags |= HEADER_VOLATILE;
        write_header(trace);
    }
    lock_release(&trace->lock);
    return true;
}

static void prepare_to_append(struct trace *trace)
{
    if (sink_retry(&trace->sink, false))
        note_move(trace);
    write_definitions(trace);
}

static bool append_or_lose(struct trace *trace, uint8_t *chunk)
{
    struct span span = {0};

    if (load16(chunk + 4) == CHUNK_EVENTS)
        span_decode(chunk + CHUNK_HEAD_SIZE, &span);
    if (!span.count && !trace->sink.file.is_open)
        return false;
    int result = try_append(trace, chunk, 1);
    if (!result || (result == -EMSGSIZE && !span.count))
        return !result;
    trace->lost += span.count;
    trace->sink.writer.header.flags |= span.count ? 0 : HEADER_UNSEEN;
    write_header(trace);
    return false;
}

bool trace_append_all(struct trace *trace, uint8_t *chunks, size_t size)
{
    bool is_whole = true;

    lock_take(&trace->lock);
    prepare_to_append(trace);
    for (uint8_t *end = chunks + size, *next; chunks < end; chunks = next) {
        unsigned count = 0, most = writer_run_limit(&trace->sink.writer);

        for (next = chunks; next < end && count < most; count++)
            next += chunk_total_size(next);
        /* A disk that is too full for them all may still take some. */
        if (count == 1 || !append_run(trace, chunks, count))
            for (; chunks < next; chunks += chunk_total_size(chunks))
                is_whole &= append_or_lose(trace, chunks);
    }
    trace->gate->fields.general_offset = (litl_offset_t)trace->sink.writer.end;
    lock_release(&trace->lock);
    return is_whole;
}

void trace_write_definitions(struct trace *trace)
{
    lock_take(&trace->lock);
    write_definitions(trace);
    lock_release(&trace->lock);
}

static void add_losses(struct trace *trace, uint64_t *total, uint64_t count)
{
    lock_take(&trace->lock);
    *total += count;
    write_header(trace);
    lock_release(&trace->lock);
}

void trace_lose(struct trace *trace, uint64_t count, const char *reason)
{
    warn_once(&trace->has_warned, "%s; such events are counted as lost", reason);
    add_losses(trace, &trace->lost, count);
}

void trace_note_lane_losses(struct trace *trace, uint64_t count)
{
    add_losses(trace, &trace->lanes_lost, count);
}

/* MPI may have corrected the rank that %r stands for. */
static void follow_rank(struct trace *trace)
{
    char *renewed = trace->side.scratch;

    if (!name_expand(renewed, trace->pattern) || !strcmp(renewed, trace->sink.wanted))
        return;
    memcpy(trace->sink.wanted, renewed, PATH_MAX);
    if (trace->is_started)
        rename_started(trace);
}

void trace_note_clocks(struct trace *trace)
{
    lock_take(&trace->lock);
    follow_rank(trace);
    write_clocks(trace);
    lock_release(&trace->lock);
}

void trace_set_flag(struct trace *trace, enum header_flag flag)
{
    lock_take(&trace->lock);
    trace->sink.writer.header.flags |= flag;
    write_header(trace);
    lock_release(&trace->lock);
}

/* What a member gets just before it is closed. */
static void write_ending(struct trace *trace)
{
    resume(trace);
    write_definitions(trace);
    if (owes_definitions(trace))
        trace->sink.writer.header.flags |= HEADER_UNSEEN;
    /* A second copy, so that one damaged chunk does not cost the process its identity. */
    trace_describe(trace);
    write_run(trace, trace->chunk, 1);
    write_topology(trace);
}

void trace_suspend(struct trace *trace)
{
    struct writer *writer = &trace->sink.writer;

    lock_take(&trace->lock);
    write_ending(trace);
    writer->header.flags |= HEADER_NOT_FINALIZED;
    sink_close_member(&trace->sink);
    side_file_remove(&trace->side);
    if (trace->ring)
        ring_forget_lanes(trace);
    trace->is_suspended = true;
    lock_release(&trace->lock);
}

int trace_finish(struct trace *trace, bool finalized)
{
    struct sink *sink = &trace->sink;

    summary_finish(trace);
    if (sink_retry(sink, true))
        note_move(trace);
    bool is_in_place = checked_file_is(&sink->file, sink->file.path), is_closed = false;
    bool is_removed = checked_file_is_removed(&sink->file);

    if (is_removed)
        warn_once(&trace->has_warned,
                  "%.400s was removed while it was being written; the trace is lost",
                  sink->file.path);
    if (sink->file.is_open) {
        write_ending(trace);
        if (write_clocks(trace))
            clock_offsets_remember(sink);
        sink->writer.header.flags |= finalized ? 0 : HEADER_NOT_FINALIZED;
        int result = sink_close(sink);
        if (result)
            fail(trace, result);
        is_closed = !result;
    }
    /* A trace that could not be closed reads as a killed one, and its count of losses is there. */
    if (is_in_place && !is_closed)
        side_file_close(&trace->side);
    else if (trace->ends_with_process)
        side_file_unlink(&trace->side);
    else
        side_file_remove(&trace->side);
    /* Said last, so that worse trouble gets the one warning. */
    if (trace->side_failure)
        warn_once(
            &trace->has_warned,
            "could not keep buffers in %.400s: %s; the trace is whole, but a crash would have "
            "lost its last events (see LITL_BUFFER_DIR)",
            trace->side.file.path, sys_error_text(-trace->side_failure));
    int result = is_removed ? -ENOENT : trace->lost || !is_closed ? trace->failure : 0;
    fields_update(trace);
    if (trace->ring && !trace->ends_with_process)
        ring_free(trace);
    summary_free(trace);
    if (!trace->ends_with_process)
        sys_free(trace);
    return result;
}

void trace_renew(struct trace *trace, int64_t fork_time)
{
    struct sink *sink = &trace->sink;

    trace->lock = trace->clock_lock = (struct lock){0};
    if (trace->is_started) {
        memcpy(trace->parent, sink->writer.header.id, FORMAT_ID_SIZE);
        trace->has_parent = true;
        trace->fork_time = fork_time;
    }
    checked_file_disown(&sink->file);
    side_file_disown(&trace->side);
    summary_forget(trace);
    trace->ring = NULL;
    trace->fold = NULL;
    sink->ring = NULL;

    /* A pattern with %p gives the child a name of its own. Any other, it derives one from. */
    char *renewed = trace->side.scratch;
    if (name_expand(renewed, trace->pattern) && strcmp(renewed, sink->wanted) != 0)
        memcpy(sink->wanted, renewed, PATH_MAX);
    else
        sink->claim = CLAIM_DERIVED;

    trace->is_started = trace->has_topology = trace->is_suspended = false;
    atomic_store(&trace->has_warned, false);
    trace->failure = trace->side_failure = 0;
    trace->stream_count = trace->definitions_written = 0;
    trace->lost = trace->lanes_lost = 0;
    fields_update(trace);
    begin(trace);
}
