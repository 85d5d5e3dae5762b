/* What a trace holds, on one page. */
#include <inttypes.h>
#include <stdlib.h>

#include "output/print/event_counts.h"
#include "output/print/kept.h"
#include "output/print/memory_limits.h"
#include "output/table/text_column.h"

static void put_modules(struct out *out, unsigned tracers)
{
    const char *before = "modules          ";

    for (enum tracer_id id = TRACER_MALLOC; id < TRACER_ID_COUNT; id++)
        if (tracers >> id & 1) {
            out_format(out, "%s%s", before, tracer_name(id));
            before = ", ";
        }
    if (*before == ',')
        out_char(out, '\n');
}

static void put_totals(struct out *out, const struct trace_set *input, const struct filter *filter,
                       const struct event_counts *summary)
{
    size_t processes = 0, threads = 0;
    uint64_t lost = 0, bytes = 0;
    unsigned tracers = 0;
    int64_t from = INT64_MAX, until = INT64_MIN; /* carried events lie outside these */

    VEC_FOR_EACH (process, &input->processes) {
        if (!filter_wants_process(filter, process))
            continue;
        processes++;
        from = MIN(from, process->info.kept_from);
        until = MAX(until, process->info.kept_until);
        tracers |= process->tracers;
        lost += process->info.lost;
        bytes += process->size;
        for (size_t n = 0; n < process->recovered.count; n++)
            bytes += process->recovered.items[n].size;
    }
    for (size_t i = 0; i < input->threads.count; i++)
        threads += filter_wants_thread(filter, input->threads.items[i]);
    out_format(out, "processes        %zu\nthreads          %zu\nevents           %" PRIu64 "\n",
               processes, threads, summary->count);
    out_format(out, "lost events      %" PRIu64 "\nduration         ", lost);
    from = MAX(from, summary->first);
    until = MIN(until, summary->last);
    describe_duration(out, from < until ? (uint64_t)until - (uint64_t)from : 0);
    out_text(out, "\nsize             ");
    describe_size(out, bytes);
    /* The size is that of whole processes, so it says nothing about a part of their events. */
    if (summary->count && !filter_cuts_processes(filter))
        out_format(out, "\nbytes per event  %.2f", (double)bytes / (double)summary->count);
    out_format(out, "\nflush pauses     %" PRIu64, summary->flushes);
    if (summary->flushes) {
        out_text(out, ", in all ");
        describe_duration(out, summary->flush_total);
        out_text(out, ", longest ");
        describe_duration(out, summary->flush_longest);
    }
    out_char(out, '\n');
    put_modules(out, tracers);
    print_clocks(out, input, filter);
}

static void put_labelled(struct out *out, const char *label, const char *text)
{
    if (!*text)
        return;
    out_text(out, label);
    describe_text(out, text, strlen(text), false);
}

static void put_extent(struct out *out, const struct process *process, int64_t origin)
{
    int64_t until = process->event_count ? sync_time(&process->line, process->latest) : origin;

    out_text(out, ", a summary up to ");
    describe_duration(out, (uint64_t)until - (uint64_t)origin);
}

static void put_process(struct out *out, const struct process *process, const struct filter *filter,
                        const struct event_counts *summary, int64_t origin)
{
    static const char *const endings[] = {"finished", "not finalized", "still running"};
    const litl_process_info_t *info = &process->info;

    out_text(out, "\nprocess ");
    describe_name(out, info->name);
    out_text(out, ": ");
    if (info->signal)
        print_death(out, process, origin);
    else if (process->kept.has_until)
        out_text(out, process->kept.is_attached ? "detached" : "went on");
    else
        out_text(out, endings[info->ending]);
    if (process->kept.is_summary)
        put_extent(out, process, origin);
    if (process->legacy)
        put_labelled(out, ", written by LiTL ", process->version);
    if (info->rank >= 0)
        out_format(out, ", rank %" PRId64, info->rank);
    if (info->pid >= 0)
        out_format(out, ", pid %" PRId64, info->pid);
    put_labelled(out, ", host ", info->host);
    put_labelled(out, ", clock ", info->clock);
    put_labelled(out, ", backing ", info->backing);
    if (info->lost)
        out_format(out, ", lost %" PRIu64, info->lost);
    if (info->parent)
        out_format(out, ", forked from %" PRId64, info->parent->pid);
    if (info->sample_interval) {
        out_text(out, ", sampled every ");
        describe_size(out, info->sample_interval);
    }
    if (info->peak_resident) {
        out_text(out, ", peak resident ");
        describe_size(out, info->peak_resident);
    }
    put_labelled(out, "\n  command ", info->command);
    print_process_kept(out, process, origin);
    print_process_clock(out, process);
    print_limits(out, process);
    out_char(out, '\n');
    VEC_FOR_EACH (thread, &process->threads) {
        const uint64_t *count = table_get(&summary->threads, (uintptr_t)&thread->info);

        if (!filter_wants_thread(filter, thread))
            continue;
        out_format(out, "  thread %" PRIu64, thread->info.tid);
        put_labelled(out, " ", thread->info.name);
        out_format(out, ": %" PRIu64 " events\n", count ? *count : 0);
    }
}

static int compare_identities(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;
    int order = strcmp(first->name, second->name);

    if (order || first->code != second->code)
        return order ? order : COMPARE(first->code, second->code);
    return (int)first->kind - (int)second->kind;
}

static int compare_counts(const void *a, const void *b)
{
    const struct tally *first = a, *second = b;

    return first->count != second->count ? COMPARE(second->count, first->count)
                                         : compare_identities(a, b);
}

static void put_amount(struct out *out, const struct tally *tally)
{
    if (tally->is_sampled)
        out_format(out, "  (sampled; about %.0f blocks, %.0f bytes)", tally->blocks, tally->bytes);
    else if (tally->blocks > 0)
        out_format(out, "  (%.0f bytes)", tally->bytes);
}

static bool put_counts(struct out *out, const struct table *events)
{
    static const struct text_column columns[] = {
        {"count", 0, 12}, {"kind", 2, -13}, {"event", 1, 0}};
    struct tally *tallies = calloc(events->count + 1, sizeof *tallies);
    size_t count = 0, distinct = 0;

    if (!tallies)
        return false;
    for (size_t i = 0; i < events->capacity; i++)
        if (events->slots[i].value)
            tallies[count++] = *(struct tally *)events->slots[i].value;
    /* Each process has its own copy of a name. */
    qsort(tallies, count, sizeof *tallies, compare_identities);
    for (size_t i = 0; i < count; i++)
        if (distinct && !compare_identities(&tallies[distinct - 1], &tallies[i]))
            tally_add(&tallies[distinct - 1], &tallies[i]);
        else
            tallies[distinct++] = tallies[i];
    qsort(tallies, distinct, sizeof *tallies, compare_counts);

    if (distinct) {
        out_char(out, '\n');
        text_column_titles(out, columns, COUNT_OF(columns));
        out_char(out, '\n');
    }
    for (const struct tally *tally = tallies; tally < tallies + distinct; tally++) {
        text_column_format(out, &columns[0], "%" PRIu64, tally->count);
        text_column_put(out, &columns[1], describe_kind(tally->kind));
        text_column_put(out, &columns[2], "");
        if (event_has_code(&(litl_event_t){.kind = tally->kind}))
            out_hex(out, tally->code);
        else
            describe_name(out, tally->name);
        put_amount(out, tally);
        out_char(out, '\n');
    }
    free(tallies);
    return true;
}

bool print_summary(struct trace_set *input, struct filter *filter, struct out *out)
{
    struct event_counts summary = {0};
    bool done = event_counts_read(&summary, input, filter);

    if (done) {
        int64_t origin = trace_set_origin(input);

        put_totals(out, input, filter, &summary);
        print_kept(out, input, filter, origin);
        print_trouble(out, input, filter, &summary.trouble, origin);
        VEC_FOR_EACH (process, &input->processes)
            if (filter_wants_process(filter, process))
                put_process(out, process, filter, &summary, origin);
        done = put_counts(out, &summary.events);
    }
    event_counts_free(&summary);
    return done;
}
