/* Runs a format, and says what it has left out. */
#include "config.h"

#include "output/export/export.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "analysis/filter/kept_window.h"
#include "analysis/filter/missing.h"
#include "base/path.h"
#include "output/export/gzip_writer.h"
#include "read/event_text.h"
#include "read/output.h"

bool export_wants_gzip(const char *path)
{
    return !strcasecmp(path_ending(path), GZIP_ENDING);
}

uint8_t *export_make_room(struct export *export, size_t size)
{
    struct out *out = &export->out;

    out_flush(out);
    if (size <= (size_t)(out->end - out->start))
        return (uint8_t *)out->at;
    char *start = realloc(out->start, size);
    if (!out_check(out, start))
        return NULL;
    out->start = out->at = start;
    out->end = start + size;
    return (uint8_t *)start;
}

size_t export_cut_text(uint64_t omitted[OMISSIONS], const char *text, size_t most)
{
    size_t size = strnlen(text, most);

    omitted[OMITTED_LENGTH] += text[size] != '\0';
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    return size;
}

uint8_t *export_put_utf8(uint64_t omitted[OMISSIONS], uint8_t *to, const char *text, size_t size)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + size;
    bool is_changed = false;

    while (at < end) {
        size_t length = *at < 0x80 ? 1 : describe_utf8(at, (size_t)(end - at));

        is_changed |= !length;
        to = mempcpy(to, length ? (const void *)at : "\xef\xbf\xbd", length ? length : 3);
        at += MAX(length, 1);
    }
    omitted[OMITTED_LETTERS] += is_changed;
    return to;
}

bool export_admit_marked(struct export *export, const litl_event_t *event)
{
    bool is_unfilled = event_is_unfilled(event);

    if (event->flags & LITL_UNCONFIRMED)
        export->omitted[is_unfilled ? OMITTED_UNFILLED : OMITTED_MARKS]++;
    export->omitted[OMITTED_KEPT_MARKS] +=
        !is_unfilled && event->flags & (LITL_CARRIED | LITL_EARLIER);
    return !is_unfilled;
}

static void note_omissions(const struct export *export)
{
    struct kept_window window = kept_window(export->input, export->filter);
    bool is_whole = kept_window_is_whole(&window);
    const char *const texts[OMISSIONS] = {
        [OMITTED_HEAP_EVENTS] =
            "allocations and frees appear only in their heap's size (ctf has each)",
        [OMITTED_HEAP_STEPS] = "changes of a heap's size by under 0.1% of its peak are left out",
        [OMITTED_STACKS] = "call stacks are left out (pprof and folded have them)",
        [OMITTED_FIELDS] = "events' fields are left out",
        [OMITTED_LETTERS] = "texts have characters replaced that the format cannot hold",
        [OMITTED_LENGTH] = "long texts are cut",
        [OMITTED_DIGITS] =
            "counter values above 2^53 are rounded, as the viewer has them as doubles",
        [OMITTED_VALUES] = "counter values that are not finite are left out",
        [OMITTED_BEGINS] = "ends with no begin appear as single events, called NAME (end)",
        [OMITTED_ENDS] = export->exporter->open_spans,
        [OMITTED_OUTSIDE] = is_whole ? "spans are clipped at --from or --until"
                                     : "spans are clipped at the ends of the time that is written",
        [OMITTED_NESTING] = "spans that overlap without nesting have tracks of their own",
        [OMITTED_DEPTH] = "spans that nest too deep for the viewer continue on further tracks",
        [OMITTED_IDS] = "processes and threads get other ids, as theirs are taken or do not fit",
        [OMITTED_KINDS] = "events that have no code become raw events, with their details as text",
        [OMITTED_OTHER_EVENTS] = "events other than the heap's allocations and frees are left out",
        [OMITTED_MARKS] = "unconfirmed events lose that mark, which litl_print --format=csv shows",
        [OMITTED_UNFILLED] = "events that were never filled in are left out",
        [OMITTED_KEPT_MARKS] =
            "events outside the kept part lose that mark, which litl_print shows",
        [OMITTED_SITES] =
            "calls and samples lose their source lines (litl_print --stacks has them)",
        [OMITTED_CALLERS] =
            "calls and samples show only their innermost frame (litl_print --stacks has all)",
        [OMITTED_PARTNERS] = ("sends and receives are not paired, as their other end is missing, "
                              "or calls before them are, by a pause or a loss"),
        [OMITTED_WILDCARDS] = ("sends and receives are not paired, as MPI did not say what a "
                               "receive with a wildcard took"),
        [OMITTED_OTHER_ENDS] = "messages are not drawn, as the filters leave out their other end",
        [OMITTED_UNCOUNTED] =
            "sends and receives are not paired, as the calls before the trace are not known",
        [OMITTED_NOT_KEPT] =
            "messages are not drawn, as their other end lies outside the kept part",
        [OMITTED_RECEIPTS] = "messages are not drawn, as no receive of them completed",
        [OMITTED_RACES] = ("messages are not drawn, as threads used one tag and peer at once, so "
                           "which went with which is not known"),
        [OMITTED_BACKWARDS] = "messages are not drawn, as the clocks do not put them in order",
        [OMITTED_COLLECTIVES] = ("collective calls are plain regions, as some member's call is "
                                 "missing or cannot be told")};

    for (size_t i = 0; i < OMISSIONS; i++)
        /* After an attach, the calls that were under way have no begins. */
        if (export->omitted[i] && !(i == OMITTED_BEGINS && window.is_attached))
            report_note(&export->input->report, "%s: %s (%" PRIu64 ")", export->exporter->name,
                        texts[i], export->omitted[i]);
}

static void note_no_events(const struct export *export)
{
    const struct filter *filter = export->filter;

    if (!export->has_events && !export->omitted[OMITTED_HEAP_EVENTS] &&
        !exporter_analyses(export->exporter) &&
        (filter->from.is_set || filter->until.is_set || filter->names.numbers.count ||
         filter->names.patterns.count))
        report_note(&export->input->report,
                    "no event passes the filters, so %s has none; litl_print --summary without "
                    "them shows the trace's length and names",
                    export->path);
}

/* Opening the traces has told of the other gaps, and a profile tells of all. */
static int note_missing_ranks(const struct export *export)
{
    struct missing_ranks ranks = missing_ranks(export->input, export->filter, false);

    if (*ranks.text && !exporter_analyses(export->exporter))
        report_note(&export->input->report, "%s", ranks.text);
    return ranks.has_failed ? report_no_memory(&export->input->report) : 0;
}

struct date_text export_date_text(const struct export *export)
{
    time_t seconds = (time_t)(export->date / 1000000000);
    struct date_text date = {""};
    struct tm parts;

    if (export->date && gmtime_r(&seconds, &parts)) {
        size_t size = strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%S", &parts);

        snprintf(date.text + size, sizeof date.text - size, ".%09dZ",
                 (int)(export->date % 1000000000));
    }
    return date;
}

void export_note_sampling(const struct export *export)
{
    size_t count = 0;

    VEC_FOR_EACH (process, &export->input->processes)
        count += process->info.sample_interval && filter_wants_process(export->filter, process);
    if (count)
        report_note(&export->input->report,
                    "%s: processes that sampled their allocations lose the weights, which pprof "
                    "and folded apply (%zu)",
                    export->exporter->name, count);
}

static void warn_of_size(const struct export *export, uint64_t size)
{
    uint64_t limit = export->exporter->viewer_limit;

    if (limit && size > limit)
        report_note(&export->input->report,
                    "%s has %" PRIu64 " MiB%s, and its viewer is likely to fail above %" PRIu64
                    "; take a part with --from and --until, %s",
                    export->path, size >> 20,
                    export_wants_gzip(export->path) ? " when unpacked" : "", limit >> 20,
                    export->input->processes.count > 1 ? "--rank or --name" : "--thread or --name");
}

static int write_file(struct export *export)
{
    struct report *report = &export->input->report;
    struct out *out = &export->out;
    struct outfile file;
    enum outfile_kind kind = export->exporter->is_trace ? OUTFILE_TRACE : OUTFILE_OTHER;
    int result = output_open(&file, export->path, kind, export->input);

    if (result)
        return result;
    export->file.fd = file.fd;
    if (export_wants_gzip(export->path))
        result = gzip_writer_open(&export->file.gzip, file.fd, export->input->jobs, report);
    if (!result && out_check(out, out_init(out, file.fd))) {
        out->encode = file_writer_put;
        out->encoder = &export->file;
        result = export->exporter->write(export);
    }
    int closing = file_writer_close(&export->file, !result && !out->error && !out_flush(out));
    if (!out->error)
        out->error = -closing;
    if (!result && out->error)
        result = outfile_write_failed(&file, out->error, report);
    if (!result)
        warn_of_size(export, export->file.size);
    return outfile_close(&file, result, report);
}

/* A profile says what is kept among its own notes. */
static int start_window(struct export *export)
{
    struct notes notes = {0};

    export->filter->wants_earlier = export->exporter->has_every_event;
    if (exporter_analyses(export->exporter))
        return 0;
    kept_window_note(export->input, export->filter, "the trace", &notes);
    notes_report(&notes, &export->input->report);
    bool has_failed = notes.has_failed;
    notes_free(&notes);
    if (has_failed)
        return report_no_memory(&export->input->report);
    return export->exporter->has_every_event ? 0
                                             : kept_window_impose(export->input, export->filter);
}

int export_run(struct export *export)
{
    struct report *report = &export->input->report;
    int result = start_window(export);

    if (result)
        return result;
    export->origin = trace_set_origin(export->input);
    export->date = trace_set_date(export->input);
    export->shift = export->origin < 0 ? 0 - (uint64_t) export->origin : 0;
    export->whole = export;
    export->part_count = 1;
    export->report = report;
    export->items = (struct items){&export->out, .program_names = &export->program_names};
    if (!exporter_analyses(export->exporter) &&
        !items_list_program_names(&export->program_names, export->input, export->filter->codes))
        return report_no_memory(report);
    result = export->exporter->is_folder ? export->exporter->write(export) : write_file(export);
    if (result && export->out.error == ENOMEM)
        result = report_no_memory(report);
    report_progress(report, NULL, 0, 0);
    if (!result && !(result = note_missing_ranks(export))) {
        note_omissions(export);
        note_no_events(export);
    }
    if (!result && export->shift && !exporter_analyses(export->exporter))
        report_note(report,
                    "the trace starts before time 0, so its times count from its start, %" PRId64
                    " ns",
                    export->origin);
    items_free(&export->items);
    table_free(&export->program_names, NULL);
    out_free(&export->out);
    return result;
}
