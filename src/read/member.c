/* Decides how much of each member can be trusted, and tells the user what is missing. */
#include "config.h"

#include "read/member.h"

#include <errno.h>
#include <inttypes.h>

#include "base/bytes.h"
#include "read/cut/ring_open.h"
#include "read/latest_totals.h"
#include "read/legacy.h"
#include "read/load_metadata.h"
#include "read/recover.h"

static enum header_check read_header(struct source *source, uint64_t base, struct header *header)
{
    uint8_t bytes[HEADER_SIZE] = {0};
    enum header_check check = HEADER_CORRUPT;

    /* A recorder rewrites its header in place, so one bad reading proves nothing. */
    for (int tries = 0; tries < 3 && check == HEADER_CORRUPT; tries++) {
        if (source_read(source, base, bytes, sizeof bytes) < sizeof bytes)
            return HEADER_FOREIGN;
        check = header_decode(bytes, header);
    }
    return check;
}

bool member_recognize(struct source *source)
{
    struct process probe = {.source = source};
    struct scan scan = {.end = MIN(source->size, 1 << 20)};
    struct header header;

    return read_header(source, 0, &header) != HEADER_FOREIGN ||
           read_header(source, HEADER_SIZE, &header) == HEADER_VALID ||
           walk_resync(&probe, &scan, HEADER_SIZE) < scan.end;
}

static void report_cut(struct trace_set *input, const struct source *source, uint64_t expected)
{
    report_damage(&input->report, "%s: is cut short: bytes %" PRIu64 " to %" PRIu64 " are missing",
                  source->path, source->size, expected - 1);
}

static int scan_all(struct process *process, struct scan *scan)
{
    int result = walk_scan(process, scan, load_chunk, NULL);

    process->size = scan->end;
    if (scan->saw_damage)
        process->is_intact = false;
    return result;
}

static int open_closed(struct process *process)
{
    const struct header *header = &process->header;
    uint64_t available = process->source->size - process->base;

    process->size = MIN(header->length, available);
    process->is_intact = header->length <= available;
    process->info.ending =
        header->flags & HEADER_NOT_FINALIZED ? LITL_ENDING_UNFINISHED : LITL_ENDING_FINISHED;
    int result = process->is_intact ? walk_index(process, load_chunk, NULL) : 1;
    if (result != 1)
        return result;

    struct scan scan = {.end = process->size, .tail_may_tear = !process->is_intact};
    result = scan_all(process, &scan);
    if (header->length > available) {
        report_cut(process->input, process->source, process->base + header->length);
    } else if (header->index && !scan.saw_damage) {
        process->is_intact = false;
        report_damage(&process->input->report,
                      "%s: the index at byte %" PRIu64 " is not valid; read without it",
                      process->source->path, process->base + header->index);
    }
    return result;
}

static int open_with_side_file(struct process *process, struct recovery *recovery)
{
    struct source *source = process->source;

    source_refresh(source);
    uint64_t available = source->size - MIN(process->base, source->size);
    struct scan scan = {.end = MIN(recovery->written, available),
                        .tail_may_tear = recovery->written > available};
    int result = scan_all(process, &scan);

    if (recovery->written > available)
        report_cut(process->input, source, process->base + recovery->written);
    if (scan.saw_damage || recovery->written > available || recovery->saw_damage)
        process->header.flags |= HEADER_INCOMPLETE;
    process->header.lost = MAX(process->header.lost, recovery->lost);
    process->info.ending = recovery->is_live ? LITL_ENDING_RUNNING : LITL_ENDING_UNFINISHED;
    return result ? result : recover_adopt(process, recovery);
}

static void report_no_side_file(struct process *process, bool is_foreign)
{
    const struct source *source = process->source;

    if (is_foreign)
        report_damage(&process->input->report,
                      "%s: its side file is damaged, or from another kind of processor; run "
                      "litl_merge on a machine like host %s, and read what that writes",
                      source->path, process->info.host);
    else if (process->side_path)
        report_damage(
            &process->input->report,
            "%s: its last events are in %s on host %s, which is out of reach; read the trace "
            "there, or copy that file beside it",
            source->path, process->side_path, process->info.host);
    else if (!(process->header.flags & HEADER_VOLATILE) &&
             process->info.ending != LITL_ENDING_RUNNING)
        report_damage(&process->input->report,
                      "%s: is cut short or damaged at byte %d, before it says "
                      "where its last events are",
                      source->path, HEADER_SIZE);
    if (process->side_path || !(process->header.flags & HEADER_VOLATILE))
        process->header.flags |= HEADER_INCOMPLETE;
}

static int open_without_side_file(struct process *process, bool is_foreign)
{
    struct source *source = process->source;
    struct scan scan = {.end = source->size - process->base, .tail_may_tear = true};
    int result = scan_all(process, &scan);

    process->info.ending = source_is_locked(source) ? LITL_ENDING_RUNNING : LITL_ENDING_UNFINISHED;
    report_no_side_file(process, is_foreign);
    if (scan.saw_damage)
        process->header.flags |= HEADER_INCOMPLETE;
    return result;
}

static void mark_unclosed(struct process *process)
{
    if (!(process->header.flags & HEADER_EXITED))
        process->header.flags |= HEADER_NOT_FINALIZED;
    else if (process->info.ending == LITL_ENDING_UNFINISHED)
        process->info.ending = LITL_ENDING_FINISHED;
    if (process->header.flags & HEADER_VOLATILE && !process->kept.is_summary)
        process->header.flags |= HEADER_TAIL_LOST;
}

static int open_unclosed_summary(struct process *process)
{
    int result = latest_totals_open(process);

    if (result == 1)
        return open_closed(process);
    mark_unclosed(process);
    return result;
}

/* The side file is read before the trace: whatever leaves it meanwhile is in the trace by then. */
static int open_unclosed(struct process *process)
{
    struct scan scan = {
        .end = process->source->size - process->base, .is_quiet = true, .skips_events = true};
    struct recovery recovery = {0};
    struct header header;
    int result = walk_scan(process, &scan, load_process_only, NULL);

    if (!result && process->kept.is_summary)
        return open_unclosed_summary(process);
    if (!result)
        result = recover_read(process, &recovery);
    if (!result && read_header(process->source, process->base, &header) == HEADER_VALID &&
        header.flags & HEADER_CLOSED && header.length >= HEADER_SIZE &&
        !memcmp(header.id, process->header.id, FORMAT_ID_SIZE)) {
        process->header = header; /* it finished just now */
        source_refresh(process->source);
        result = open_closed(process);
    } else if (!result) {
        result = recovery.is_found ? open_with_side_file(process, &recovery)
                                   : open_without_side_file(process, recovery.is_foreign);
        mark_unclosed(process);
    }
    recover_free(&recovery);
    return result;
}

/* From here on it is the closed member that merging would make of it. */
static int open_ring(struct process *process)
{
    struct recovery recovery = {0};
    int result = ring_open(process, &recovery);

    if (!result && !(result = open_closed(process)) && !(process->header.flags & HEADER_CLOSED)) {
        process->info.ending = recovery.is_live ? LITL_ENDING_RUNNING : LITL_ENDING_UNFINISHED;
        if (!recovery.is_found)
            report_no_side_file(process, recovery.is_foreign);
        process->header.flags |= HEADER_CLOSED | (recovery.saw_damage ? HEADER_INCOMPLETE : 0);
        process->header.lost = MAX(process->header.lost, recovery.lost);
        mark_unclosed(process);
    }
    process->is_intact &= !(process->header.flags & HEADER_INCOMPLETE);
    recover_free(&recovery);
    return result;
}

static int open_headless(struct process *process)
{
    struct scan scan = {.end = process->source->size - process->base, .seeks_header = true};

    report_damage(
        &process->input->report, "%s: the header at bytes %" PRIu64 " to %" PRIu64 " is damaged",
        process->source->path, process->base, process->base + MIN(scan.end, HEADER_SIZE) - 1);
    process->header = (struct header){.version = FORMAT_VERSION, .kind = HEADER_PROCESS};
    return scan_all(process, &scan);
}

static void note_gaps(const struct process *process, bool in_archive, uint16_t stored_flags)
{
    struct report *report = &process->input->report;
    const char *path = process->source->path;
    long long pid = process->info.pid;
    bool is_running = process->info.ending == LITL_ENDING_RUNNING;

    if (process->header.flags & HEADER_TAIL_LOST)
        report_note(
            report,
            "%s: process %lld %s and had no side file, so events still in its buffers are missing",
            path, pid, is_running ? "is still running" : "did not finish its trace");
    else if (is_running)
        report_note(report, "%s: process %lld is still running; read its events so far", path, pid);
    else if (process->info.ending == LITL_ENDING_UNFINISHED && !in_archive &&
             !(process->header.flags & HEADER_INCOMPLETE))
        report_note(report,
                    "%s: process %lld did not finish its trace (killed, or ended without "
                    "finalizing); read its events up to that point",
                    path, pid);
    if (stored_flags & HEADER_INCOMPLETE)
        report_note(report,
                    "%s: process %lld was merged from a damaged trace, so events may be missing",
                    path, pid);
    if (process->info.lost)
        report_note(report, "%s: process %lld lost %" PRIu64 " events while recording", path, pid,
                    process->info.lost);
}

/* Moves `*base` past the member. `header` is null if it is damaged. */
static int open_process(struct trace_set *input, struct source *source, uint64_t *base,
                        const struct header *header, bool in_archive)
{
    struct process *process = trace_set_new_process(input, source);

    if (!process)
        return report_no_memory(&input->report);
    process->base = *base;
    process->has_tag = header;
    if (header)
        process->header = *header;
    int result = !header                         ? open_headless(process)
                 : header->kind == HEADER_RING   ? open_ring(process)
                 : header->flags & HEADER_CLOSED ? open_closed(process)
                                                 : open_unclosed(process);
    bool ends_file = header && !(process->header.flags & HEADER_CLOSED);
    *base = ends_file ? UINT64_MAX : *base + MAX(process->size, HEADER_SIZE);
    process->info.lost = process->header.lost;
    if (!process->has_tag)
        trace_set_drop_last_process(input);
    else if (!result)
        note_gaps(process, in_archive, header ? header->flags : 0);
    return result;
}

static int open_wrapped(struct trace_set *input, struct source *source, uint64_t *base,
                        const struct header *header)
{
    struct legacy_view view = {*base + HEADER_SIZE, header->index, true};
    size_t first = input->processes.count;
    bool is_whole = header->length <= source->size - *base;
    int result = is_whole ? legacy_open(input, source, &view) : 0;

    if (!is_whole)
        report_cut(input, source, *base + header->length);
    if (result == -EINVAL)
        report_damage(&input->report,
                      "%s: the LiTL trace at bytes %" PRIu64 " to %" PRIu64
                      " has a damaged header; skipped it",
                      source->path, *base, *base + header->length - 1);
    if (input->processes.count == first + 1) {
        struct process *process = input->processes.items[first];

        process->header = *header;
        process->base = *base;
        process->size = header->length;
        process->is_intact = true;
    }
    *base += header->length;
    return result == -EINVAL ? 0 : result;
}

static bool is_sensible(const struct header *header)
{
    if (header->kind == HEADER_PROCESS && !(header->flags & HEADER_CLOSED))
        return true;
    return header->kind >= HEADER_PROCESS && header->kind <= HEADER_LEGACY &&
           header->length >= HEADER_SIZE && header->length < INT64_MAX / 2 &&
           (header->kind != HEADER_LEGACY || header->index < header->length);
}

bool member_list(struct source *source, member_starts_t *starts)
{
    struct header header;
    uint64_t base = HEADER_SIZE;

    if (read_header(source, 0, &header) != HEADER_VALID || header.kind != HEADER_ARCHIVE ||
        header.length != source->size)
        return true;
    for (; base < source->size && read_header(source, base, &header) == HEADER_VALID &&
           header.kind == HEADER_PROCESS && header.flags & HEADER_CLOSED && is_sensible(&header) &&
           header.version <= FORMAT_VERSION;
         base += header.length)
        if (!vec_push(starts, base))
            return false;
    if (base != source->size)
        starts->count = 0;
    return true;
}

int member_open_range(struct trace_set *input, struct source *source, uint64_t base, uint64_t to)
{
    uint64_t archive_end = base ? to : 0;
    int result = 0;

    while (!result && base < source->size && (!to || base < to)) {
        struct header header;
        bool is_valid = read_header(source, base, &header) == HEADER_VALID;

        if (is_valid && header.version > FORMAT_VERSION)
            return report_failure(&input->report, ENOTSUP,
                                  "%s: has format version %" PRIu32
                                  ", and this release reads up to %d; "
                                  "use a newer litl-ng",
                                  source->path, header.version, FORMAT_VERSION);
        if (!is_valid || !(is_sensible(&header) || (header.kind == HEADER_RING && !base))) {
            result = open_process(input, source, &base, NULL, archive_end);
        } else if (header.kind == HEADER_ARCHIVE) {
            archive_end = base + header.length;
            if (header.flags & HEADER_NOT_FINALIZED)
                report_note(&input->report,
                            "%s: the command did not finish (it was killed); read its events up to "
                            "that point",
                            source->path);
            base += HEADER_SIZE;
        } else if (header.kind == HEADER_LEGACY) {
            result = open_wrapped(input, source, &base, &header);
        } else {
            result = open_process(input, source, &base, &header, archive_end);
        }
    }
    if (archive_end > source->size)
        report_cut(input, source, archive_end);
    return result;
}
