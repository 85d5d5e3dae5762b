/* Parses filters and applies them. */
#include "config.h"

#include "analysis/filter/filter.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/parse.h"
#include "format/outfile.h"
#include "read/event_text.h"
#include "read/set_end.h"

static bool parse_ranges(struct filter_set *set, const char *text)
{
    size_t count = set->numbers.count;

    for (struct filter_range range; text;)
        if (!parse_range(&text, &range.first, &range.last) || !vec_push(&set->numbers, range)) {
            set->numbers.count = count;
            return false;
        }
    return true;
}

bool filter_parse_set(struct filter_set *set, const char *text, bool allow_pattern)
{
    /* A name may look like a number, so text counts as both where it can. */
    bool is_numbers = parse_ranges(set, text);

    return allow_pattern ? vec_push(&set->patterns, text) : is_numbers;
}

bool filter_parse_time(struct filter_time *time, const char *text)
{
    time->is_set = true;
    time->is_absolute = text[0] == '@';
    time->is_from_end = text[0] == '-';
    return (time->is_absolute ? parse_number(text + 1, &time->nanoseconds)
                              : parse_duration(text + time->is_from_end, &time->nanoseconds)) &&
           time->nanoseconds <= INT64_MAX;
}

void filter_free(struct filter *filter)
{
    struct filter_set *sets[] = {&filter->ranks, &filter->pids, &filter->threads, &filter->names};

    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        free(sets[i]->numbers.items);
        free(sets[i]->patterns.items);
    }
    table_free(&filter->matches, NULL);
    if (filter->codes)
        codes_free(filter->codes);
    free(filter->codes);
}

bool filter_borrow(struct filter *copy, const struct filter *filter)
{
    *copy = (struct filter){filter->ranks,
                            filter->pids,
                            filter->threads,
                            filter->names,
                            filter->from,
                            filter->until,
                            .wants_recorder_events = filter->wants_recorder_events,
                            .wants_earlier = filter->wants_earlier};
    if (filter->codes && (copy->codes = malloc(sizeof *copy->codes)))
        *copy->codes =
            (struct codes){filter->codes->names, filter->codes->path, .is_borrowed = true};
    return !filter->codes || copy->codes;
}

void filter_give_back(struct filter *copy, struct report *report)
{
    if (copy->codes) {
        if (report)
            codes_note_misfits(copy->codes, report);
        free(copy->codes->misfits.items);
        free(copy->codes->strings.items);
        free(copy->codes);
    }
    table_free(&copy->matches, NULL);
    *copy = (struct filter){0};
}

static bool is_empty(const struct filter_set *set)
{
    return !set->numbers.count && !set->patterns.count;
}

static bool has_number(const struct filter_set *set, uint64_t number)
{
    for (size_t i = 0; i < set->numbers.count; i++)
        if (number >= set->numbers.items[i].first && number <= set->numbers.items[i].last)
            return true;
    return false;
}

static bool has_name(const struct filter_set *set, const char *name)
{
    for (size_t i = 0; i < set->patterns.count; i++)
        if (!strcmp(set->patterns.items[i], name) || !fnmatch(set->patterns.items[i], name, 0))
            return true;
    return false;
}

bool filter_cuts_processes(const struct filter *filter)
{
    return !is_empty(&filter->threads) || !is_empty(&filter->names) || filter->from.is_set ||
           filter->until.is_set;
}

static bool lets_through(const struct filter_set *set, int64_t number)
{
    return is_empty(set) || (number >= 0 && has_number(set, (uint64_t)number));
}

bool filter_wants_process(const struct filter *filter, const struct process *process)
{
    return lets_through(&filter->ranks, process->info.rank) &&
           lets_through(&filter->pids, process->info.pid);
}

bool filter_wants_thread(const struct filter *filter, const struct thread *thread)
{
    const struct filter_set *set = &filter->threads;

    return filter_wants_process(filter, thread->process) &&
           (is_empty(set) || has_number(set, thread->info.tid) ||
            has_number(set, thread->info.handle) || has_name(set, thread->info.name));
}

bool filter_wants_name(const struct filter *filter, const char *name, uint32_t code)
{
    return name ? has_name(&filter->names, name) : has_number(&filter->names, code);
}

static bool wants_name(struct filter *filter, const litl_event_t *event)
{
    if (event_had_code(event) && has_number(&filter->names, event->code))
        return true;
    if (event_has_code(event))
        return false;
    if (event->kind == LITL_KIND_FLUSH || event->kind == LITL_KIND_LOST)
        return true; /* asked for separately */
    uintptr_t match = (uintptr_t)table_get(&filter->matches, (uintptr_t)event->name);
    if (!match)
        table_put(&filter->matches, (uintptr_t)event->name,
                  (void *)(match = 1u + has_name(&filter->names, event->name)));
    return match == 2;
}

const litl_event_t *filter_by_name(struct filter *filter, const litl_event_t *event)
{
    if (filter->codes)
        event = codes_apply(filter->codes, event);
    return is_empty(&filter->names) || wants_name(filter, event) ? event : NULL;
}

int filter_read_names(struct filter *filter, char *path, const char *output,
                      struct trace_set *input)
{
    int result = output ? outfile_check_inputs(output, &path, 1, &input->report) : 0;

    if (!(filter->codes = calloc(1, sizeof *filter->codes)))
        return report_no_memory(&input->report);
    return result ? result : codes_read(filter->codes, path, input);
}

void filter_note_no_match(const struct filter *filter, struct trace_set *input)
{
    bool has_match = !input->threads.count;

    for (size_t i = 0; i < input->threads.count; i++)
        has_match |= filter_wants_thread(filter, input->threads.items[i]);
    if (!has_match)
        report_note(&input->report, "no thread passes%s",
                    report_hint(&input->report, HINT_NO_THREAD));
}

int64_t filter_resolve(const struct filter_time *time, struct trace_set *input)
{
    int64_t length = (int64_t)time->nanoseconds, result;

    if (time->is_absolute)
        return length;
    int64_t origin = trace_set_origin(input);
    if (time->is_from_end)
        return __builtin_sub_overflow(set_end_time(input), length, &result) ? origin
                                                                            : MAX(result, origin);
    return __builtin_add_overflow(origin, length, &result) ? INT64_MAX : result;
}

void selection_init(struct selection *selection, struct filter *filter, struct trace_set *input,
                    bool keep_steps)
{
    int64_t until = filter->until.is_set ? filter_resolve(&filter->until, input) : INT64_MAX;

    *selection = (struct selection){
        .filter = filter,
        .cursor.wants_recorder_events = filter->wants_recorder_events,
        .cursor.wants_earlier = filter->wants_earlier,
        .from = filter->from.is_set ? filter_resolve(&filter->from, input) : INT64_MIN,
        .last = filter->until.is_set ? until - (until > INT64_MIN) : INT64_MAX,
        .keep_steps = keep_steps,
        .has_names = filter->codes || !is_empty(&filter->names)};
}

bool selection_start(struct selection *selection, struct thread *const *threads, size_t count)
{
    cursor_clear(&selection->cursor);
    for (size_t i = 0; i < count; i++)
        if (filter_wants_thread(selection->filter, threads[i]) &&
            !cursor_add(&selection->cursor, threads[i], selection->from, selection->keep_steps))
            return false;
    return true;
}
