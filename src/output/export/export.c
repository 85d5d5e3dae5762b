/* Runs a format, and says what it has left out. */
#include "config.h"

#include "output/export/export.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#include "analysis/filter/missing.h"
#include "base/path.h"
#include "output/export/gzip.h"
#include "read/event_text.h"
#include "read/output.h"

volatile sig_atomic_t export_signal;

bool export_wants_gzip(const char *path)
{
    return !strcasecmp(path_ending(path), GZIP_ENDING);
}

uint8_t *export_put_utf8(struct export *export, uint8_t *to, const char *text, size_t size)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + size;
    bool is_changed = false;

    while (at < end) {
        size_t length = *at < 0x80 ? 1 : describe_utf8(at, (size_t)(end - at));

        is_changed |= !length;
        to = mempcpy(to, length ? (const void *)at : "\xef\xbf\xbd", length ? length : 3);
        at += MAX(length, 1);
    }
    export->omitted[OMITTED_LETTERS] += is_changed;
    return to;
}

bool export_admit_unconfirmed(struct export *export, const litl_event_t *event)
{
    bool is_unfilled = event_is_unfilled(event);

    export->omitted[is_unfilled ? OMITTED_UNFILLED : OMITTED_MARKS]++;
    return !is_unfilled;
}

static void tell_of_omissions(const struct export *export)
{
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
        [OMITTED_OUTSIDE] = "spans are clipped at --from or --until",
        [OMITTED_NESTING] = "spans that overlap without nesting have tracks of their own",
        [OMITTED_DEPTH] = "spans that nest too deep for the viewer continue on further tracks",
        [OMITTED_IDS] = "processes and threads get other ids, as theirs are taken or do not fit",
        [OMITTED_KINDS] = "events that have no code become raw events, with their details as text",
        [OMITTED_OTHER_EVENTS] = "events other than the heap's allocations and frees are left out",
        [OMITTED_MARKS] = "unconfirmed events lose that mark, which litl_print --format=csv shows",
        [OMITTED_UNFILLED] = "events that were never filled in are left out"};

    for (size_t i = 0; i < OMISSIONS; i++)
        if (export->omitted[i])
            report_note(&export->input->report, "%s: %s (%" PRIu64 ")", export->exporter->name,
                        texts[i], export->omitted[i]);
}

static void tell_of_emptiness(const struct export *export)
{
    const struct filter *filter = export->filter;

    if (!export->has_events && !export->omitted[OMITTED_HEAP_EVENTS] &&
        !export->exporter->is_profile &&
        (filter->from.is_set || filter->until.is_set || filter->names.numbers.count ||
         filter->names.patterns.count))
        report_note(&export->input->report,
                    "no event passes the filters, so %s has none; litl_print --summary without "
                    "them shows the trace's length and names",
                    export->path);
}

/* Opening the traces has told of the other gaps, and a profile tells of all. */
static void tell_of_missing_ranks(const struct export *export)
{
    struct missing_ranks ranks = missing_ranks(export->input, export->filter, false);

    if (*ranks.text && !export->exporter->is_profile)
        report_note(&export->input->report, "%s", ranks.text);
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

    VEC_FOR_EACH (process, &export->input->processes) {
        count += process->info.sample_interval && filter_wants_process(export->filter, process);
    }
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

static uint64_t size_of_file(int fd)
{
    struct stat status;

    return fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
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
    must(out_init(out, file.fd));
    if (export_wants_gzip(export->path))
        result = gzip_start(out, report);
    if (!result && !(result = export->exporter->write(export)))
        out_flush(out);
    uint64_t size = out->encoder ? gzip_finish(out, !result) : size_of_file(file.fd);
    if (!result && out->error)
        result = outfile_write_failed(&file, out->error, report);
    if (!result)
        warn_of_size(export, size);
    out_free(out);
    return outfile_close(&file, result, report);
}

static void on_signal(int number)
{
    export_signal = number;
}

static int write_folder(struct export *export)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    void (*handlers[COUNT_OF(fatal)])(int);

    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        if ((handlers[i] = signal(fatal[i], on_signal)) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
    int result = export->exporter->write(export);
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        signal(fatal[i], handlers[i]);
    if (export_signal)
        raise(export_signal);
    return result;
}

int export_run(struct export *export)
{
    struct report *report = &export->input->report;

    export->origin = trace_set_origin(export->input);
    export->date = trace_set_date(export->input);
    export->shift = export->origin < 0 ? 0 - (uint64_t) export->origin : 0;
    int result = export->exporter->is_folder ? write_folder(export) : write_file(export);
    report_progress(report, NULL, 0, 0);
    if (!result) {
        tell_of_missing_ranks(export);
        tell_of_omissions(export);
        tell_of_emptiness(export);
    }
    if (!result && export->shift && !export->exporter->is_profile)
        report_note(report,
                    "the trace starts before time 0, so its times count from its start, %" PRId64
                    " ns",
                    export->origin);
    free(export->large.items);
    return result;
}
