/* Opens a trace for its tables, and keeps its notes until they are asked for. */
#include "config.h"

#include "output/arrow/trace.h"

#include <stdio.h>

#include "analysis/common/arrays.h"
#include "analysis/common/process_ends.h"
#include "analysis/filter/kept_window.h"
#include "analysis/filter/known_gaps.h"
#include "base/cores.h"
#include "base/parallel.h"

/* Ten thousand killed ranks must not bury the note that matters. */
#define NOTES_MOST 20

static void add_note(struct arrow_trace *trace, const char *message, bool may_drop)
{
    uint64_t key = hash_string(0, message);

    pthread_mutex_lock(&trace->notes_lock);
    if (!table_get(&trace->noted, key)) {
        char *copy = may_drop && trace->notes.count >= NOTES_MOST ? NULL : strdup(message);

        table_put(&trace->noted, key, trace);
        trace->has_new_notes = true;
        if (!copy || !vec_push(&trace->notes, copy)) {
            trace->dropped_notes++;
            free(copy);
        }
    }
    pthread_mutex_unlock(&trace->notes_lock);
}

void arrow_trace_note(struct arrow_trace *trace, const char *message)
{
    add_note(trace, message, true);
}

char *arrow_trace_take_note(struct arrow_trace *trace)
{
    char *note = NULL;

    pthread_mutex_lock(&trace->notes_lock);
    if (trace->notes.count) {
        note = *trace->notes.items;
        memmove(trace->notes.items, trace->notes.items + 1, --trace->notes.count * sizeof note);
    } else if (trace->dropped_notes) {
        if (asprintf(&note, "left out %zu more notes; the table of processes describes each",
                     trace->dropped_notes) < 0)
            note = NULL;
        trace->dropped_notes = 0;
    }
    pthread_mutex_unlock(&trace->notes_lock);
    return note;
}

static void hear(void *context, litl_severity_t severity, const char *message)
{
    struct arrow_trace *trace = context;

    if (severity == LITL_NOTE || trace->skips_damage)
        arrow_trace_note(trace, message);
    else if (!trace->first_damage)
        trace->first_damage = strdup(message);
}

static bool note_gaps(struct arrow_trace *trace)
{
    struct notes notes = {0};

    known_gaps(&trace->set, &trace->filter, GAPS_OF_CALLS, "rows are missing", &notes);
    kept_window_note(&trace->set, &(struct filter){0}, "the trace", &notes);
    VEC_FOR_EACH (note, &notes.list)
        add_note(trace, note, false);
    bool has_memory = !notes.has_failed;
    notes_free(&notes);
    return has_memory;
}

static int find_facts(struct arrow_trace *trace)
{
    struct process_end *ends = process_ends_find(&trace->set);
    uint64_t threads = 0;

    if (!ends)
        return report_no_memory(&trace->set.report);
    VEC_FOR_EACH (process, &trace->set.processes) {
        trace->facts[process->index] = (struct process_facts){true, (uint32_t)process->index,
                                                              threads, ends[process->index].time};
        threads += process->threads.count;
        trace->has_malloc |= process->roles >> ROLE_MALLOC_HEAP & 1;
    }
    free(ends);
    trace->origin = trace_set_origin(&trace->set);
    return fields_find(&trace->fields, &trace->set, trace->filter.codes) && note_gaps(trace)
               ? 0
               : report_no_memory(&trace->set.report);
}

static char *keep(struct arrow_trace *trace, const char *text)
{
    return trace_set_copy_text(&trace->set, text, strlen(text));
}

static int take_options(struct arrow_trace *trace, const struct arrow_options *options)
{
    struct symbols *symbols = &trace->symbols;
    bool has_memory = !options->sysroot || (symbols->sysroot = keep(trace, options->sysroot));
    char *text = NULL;

    for (size_t i = 0; has_memory && i < options->debug_folders.count; i++)
        has_memory = (text = keep(trace, options->debug_folders.items[i])) &&
                     vec_push(&symbols->debug_folders, text);
    for (size_t i = 0; has_memory && i < options->path_maps.count; i++)
        has_memory = (text = keep(trace, options->path_maps.items[i])) &&
                     vec_push(&symbols->path_maps, text);
    if (!has_memory || (options->names && !(text = keep(trace, options->names))))
        return report_no_memory(&trace->set.report);
    return options->names ? filter_read_names(&trace->filter, text, NULL, &trace->set) : 0;
}

/* A share names each of its files itself, children's too. */
static int add_files(struct trace_set *set, const struct arrow_options *options)
{
    int result = 0;

    if (!options->share)
        return trace_set_add_all(set, options->paths.items, options->paths.count, NULL);
    for (size_t i = 0; !result && i < options->paths.count; i++)
        result = trace_set_add_file(set, options->paths.items[i]);
    return result ? result : trace_set_describe(set, 0);
}

static int load(struct arrow_trace *trace, const struct arrow_options *options)
{
    struct trace_set *set = &trace->set;
    int result = take_options(trace, options);

    if (result || (result = add_files(set, options)))
        return result;
    symbols_attach(&trace->symbols, set);
    if ((result = symbols_name_functions(&trace->symbols, set, false)))
        return result;
    if (set->report.trouble && !trace->skips_damage)
        return trace->first_damage
                   ? report_failure(&set->report, EBADMSG, "%s", trace->first_damage)
                   : report_no_memory(&set->report);
    if (!(trace->facts = array_alloc(set->processes.count, sizeof *trace->facts)))
        return report_no_memory(&set->report);
    return options->share ? arrow_trace_adopt_share(trace, options->share, options->share_size)
                          : find_facts(trace);
}

int arrow_trace_open(struct arrow_trace **opened, const struct arrow_options *options,
                     struct report *report)
{
    struct arrow_trace *trace = calloc(1, sizeof *trace);

    if (!trace)
        return report_no_memory(report);
    trace->users = 1;
    trace->skips_damage = options->skips_damage;
    trace->set.report = (struct report){hear, trace, .hints = options->hints};
    trace->set.jobs = MIN(cores_available(), PARALLEL_THREADS_MAX);
    int result = load(trace, options);
    if (!result) {
        *opened = trace;
        return 0;
    }
    report_failure(report, -result, "%s", trace->set.report.message);
    arrow_trace_release(trace);
    return result;
}

void arrow_trace_hold(struct arrow_trace *trace)
{
    trace->users++;
}

void arrow_trace_release(struct arrow_trace *trace)
{
    if (--trace->users)
        return;
    filter_free(&trace->filter);
    symbols_free(&trace->symbols);
    trace_set_free(&trace->set);
    fields_free(&trace->fields);
    VEC_FOR_EACH (note, &trace->notes)
        free(note);
    free(trace->notes.items);
    table_free(&trace->noted, NULL);
    free(trace->first_damage);
    free(trace->facts);
    free(trace);
}

int64_t arrow_trace_origin(const struct arrow_trace *trace)
{
    return trace->origin;
}

size_t arrow_trace_process_count(const struct arrow_trace *trace)
{
    return trace->set.processes.count;
}

int64_t arrow_trace_rank(const struct arrow_trace *trace, size_t process)
{
    return trace->set.processes.items[process]->info.rank;
}

const char *arrow_trace_path(const struct arrow_trace *trace, size_t process)
{
    const struct source *source = trace->set.processes.items[process]->source;

    return source->absolute ? source->absolute : source->path;
}

bool arrow_trace_parse_time(struct arrow_trace *trace, const char *text, int64_t *time)
{
    struct filter_time parsed;

    if (!filter_parse_time(&parsed, text))
        return false;
    pthread_mutex_lock(&trace->lock);
    int64_t resolved = filter_resolve(&parsed, &trace->set);
    pthread_mutex_unlock(&trace->lock);
    if (__builtin_sub_overflow(resolved, trace->origin, time))
        *time = resolved < 0 ? INT64_MIN : INT64_MAX;
    return true;
}
