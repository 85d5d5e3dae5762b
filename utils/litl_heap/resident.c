/* litl_heap resident: where each byte of resident memory is. */
#include "config.h"

#include <errno.h>
#include <stdio.h>

#include "read/roles.h"
#include "utils/litl_heap/resident_class.h"
#include "utils/litl_heap/sampled_command.h"

static int refuse_scope(const struct query *query)
{
    const struct heap_scope *scope = &query->analysis->scope;
    const struct filter *filter = scope->filter;
    const char *option = query->has_heap && role_of(scope->heap) != ROLE_MALLOC_HEAP ? "--heap"
                         : filter->from.is_set                                       ? "--from"
                         : filter->threads.numbers.count || filter->threads.patterns.count
                             ? "--thread"
                             : NULL;

    return option ? report_failure(query_report(query), EINVAL,
                                   "resident accounts for whole processes; leave out %s", option)
                  : 0;
}

static uint64_t elapsed(const struct process *process, int64_t time)
{
    int64_t origin = trace_set_origin(process->input);

    return time > origin ? (uint64_t)time_between(origin, time) : 0;
}

static void put_title(const struct query *query, const struct sample_choice *choice,
                      const struct resident_account *account)
{
    struct phrase whose = process_phrase(account->rows.items->process);
    size_t ranks = 0, count = account->rows.count;

    VEC_FOR_EACH (row, &account->rows)
        ranks += row.process->info.rank >= 0;
    if (count > 1 && ranks && ranks < count)
        snprintf(whose.text, sizeof whose.text, "%s rank%s and %s other process%s", COUNT(ranks),
                 PLURAL(ranks), COUNT(count - ranks), count - ranks == 1 ? "" : "es");
    else if (count > 1)
        snprintf(whose.text, sizeof whose.text, "%s %s", COUNT(count),
                 ranks ? "ranks" : "processes");
    view_say(query->view, "Resident memory of %s%s, %s: %s", whose.text,
             count == 1 && account->process_count > 1 ? " and its children" : "",
             sample_choice_when(choice, &query->at).text, BYTES(account->total));
    view_break(query->view);
}

static void put_figures(const struct query *query, const struct resident_account *account)
{
    struct view *view = query->view;

    view_string(view, "at", query->at.text ? query->at.text : "peak");
    view_flag(view, "sampled", account->sample_interval);
    view_number(view, "total_bytes", UNIT_BYTES, account->total);
    view_number(view, "resident_bytes", UNIT_BYTES, account->resident);
    view_number(view, "hugetlb_bytes", UNIT_BYTES, account->hugetlb);
    view_number(view, "surplus_bytes", UNIT_BYTES, account->surplus);
    view_number(view, "resident_anonymous_bytes", UNIT_BYTES, account->anonymous);
    view_number(view, "resident_file_bytes", UNIT_BYTES, account->file);
    view_number(view, "resident_shared_bytes", UNIT_BYTES, account->shared);
    view_number(view, "swapped_bytes", UNIT_BYTES, account->swapped);
    view_number(view, "page_table_bytes", UNIT_BYTES, account->page_tables);
    view_number(view, "heap_not_resident_bytes", UNIT_BYTES, account->heap_not_resident);
    view_number(view, "inherited_bytes", UNIT_BYTES, account->inherited);
    view_number(view, "scattered_bytes", UNIT_BYTES, account->scattered);
    view_number(view, "process_count", UNIT_COUNT, account->process_count);
    view_number(view, "rank_count", UNIT_COUNT, account->rows.count);
}

static void put_classes(struct view *view, const struct resident_account *account)
{
    const struct resident_row *largest = account->rows.items;
    struct phrase name = process_phrase(largest->process);
    const struct heading headings[] = {
        {"bytes", "resident", UNIT_BYTES},
        {"share", "share", UNIT_SHARE},
        {"largest_bytes", account->rows.count > 1 ? name.text : NULL, UNIT_BYTES}};

    name.text[strcspn(name.text, "(")] = '\0';
    if (largest->process->info.rank < 0)
        name.text[strlen(name.text) - 1] = '\0';
    view_table(view, "classes", headings, COUNT_OF(headings), "class");
    for (enum resident_class kind = 0; kind < RESIDENT_CLASSES; kind++) {
        uint64_t bytes = account->bytes[kind];

        if (!bytes && !view->is_json && kind != RESIDENT_UNEXPLAINED)
            continue;
        view_row(view, (uint64_t[]){bytes, share_of(bytes, account->total), largest->bytes[kind]});
        view_string(view, "class", resident_class_names[kind].key);
        view_name(view, "name", resident_class_names[kind].words);
        view_end_row(view);
    }
    view_end_table(view, 0);
}

static void put_rows(const struct query *query, const struct resident_account *account)
{
    static const struct heading headings[] = {{"total_bytes", "resident", UNIT_BYTES},
                                              {NULL, "heap", UNIT_BYTES},
                                              {NULL, "unexplained", UNIT_BYTES},
                                              {"time_ns", "at", UNIT_TIME}};
    struct view *view = query->view;
    size_t count = MIN(account->rows.count, query->limit);

    if (account->rows.count == 1 && !view->is_json)
        return;
    view_break(view);
    view_table(view, "ranks", headings, COUNT_OF(headings), "the largest");
    for (const struct resident_row *at = account->rows.items; at < account->rows.items + count;
         at++) {
        view_row(view,
                 (uint64_t[]){at->total, at->bytes[RESIDENT_HEAP], at->bytes[RESIDENT_UNEXPLAINED],
                              elapsed(at->process, at->time)});
        view_name(view, "name", process_phrase(at->process).text);
        command_process_ids(view, at->process);
        view_string(view, "host", at->process->info.host);
        view_begin(view, "classes", '{');
        for (enum resident_class kind = 0; kind < RESIDENT_CLASSES; kind++)
            view_number(view, resident_class_names[kind].key, UNIT_BYTES, at->bytes[kind]);
        view_end(view, '}');
        view_end_row(view);
    }
    view_end_table(view, account->rows.count - count);
}

/* Allocators keep what is freed, so the peak's only sample may be from after the work. */
static void note_heap_drop(struct notes *notes, const struct resident_account *account)
{
    const struct resident_row *largest = account->rows.items;
    uint64_t held = account->bytes[RESIDENT_FREE],
             time = elapsed(largest->process, largest->heap_peak_time);

    if (held > account->total / 4 && account->heap_drop > held / 2)
        notes_add(
            notes,
            "the heap had %s more in use earlier; --at %.3fs shows the sample nearest to that.",
            BYTES(account->heap_drop), (double)time / 1e9);
}

static void add_notes(struct notes *notes, const struct resident_account *account)
{
    if (account->process_count > 1)
        notes_add(notes, "pages that processes share, such as code and MPI's segments, count in "
                         "each, so a node holds less than the sum. --rank or --pid chooses one.");
    if (account->inherited)
        notes_add(notes,
                  "%s of the heap is in blocks that forked children have inherited, and may "
                  "still share with their parents.",
                  BYTES(account->inherited));
    if (account->sample_interval)
        notes_add(notes,
                  "sampled every %s: the heap, its free space, the MPI library's blocks and "
                  "what is unexplained are estimates.",
                  BYTES(account->sample_interval));
    if (account->lacks_blocks)
        notes_add(notes,
                  "some blocks are not in the trace, so free space cannot be told from them, "
                  "and a large one stays unexplained.");
    if (account->hugetlb)
        notes_add(notes,
                  "%s is in hugetlb pages, which the kernel's figure for resident memory "
                  "leaves out.",
                  BYTES(account->hugetlb));
    if (account->surplus > account->total / 100)
        notes_add(notes,
                  "memory changed during a sample, which has %s more than the kernel's "
                  "figure.",
                  BYTES(account->surplus));
    if (account->scattered > account->total / 100)
        notes_add(notes, "%s lay too scattered to list, and is taken to be spread evenly.",
                  BYTES(account->scattered));
    if (account->swapped)
        notes_add(notes, "%s more was swapped out.", BYTES(account->swapped));
}

static void put_account(const struct query *query, const struct sample_choice *choice,
                        const struct resident_account *account)
{
    struct view *view = query->view;

    put_title(query, choice, account);
    put_figures(query, account);
    if (choice->is_peak)
        view_number(view, "sum_of_resident_peaks", UNIT_BYTES, choice->sum_of_peaks);
    put_classes(view, account);
    put_rows(query, account);
    for (enum resident_class kind = 0; kind < RESIDENT_CLASSES; kind++)
        resident_put_class(query, account, kind);
    view->gaps |= scope_gaps(&query->analysis->scope, &view->notes);
    sample_choice_note(choice, &view->notes);
    if (choice->is_peak)
        note_heap_drop(&view->notes, account);
    sample_choice_note_peak(choice, &view->notes);
    add_notes(&view->notes, account);
}

int command_resident(struct query *query)
{
    struct heap_scope scope = query->analysis->scope;
    struct sample_choice choice = {.wants_peaks = true};
    struct resident_account account = {0};
    int result = refuse_scope(query);

    scope.heap = roles_name(scope.input, ROLE_MALLOC_HEAP);
    if (!result)
        result = sample_choice_make(&choice, query->analysis, &query->at);
    if (!result)
        result = resident_account_make(&account, &scope, &choice, query->calls);
    if (!result && account.rows.count)
        put_account(query, &choice, &account);
    else if (!result)
        result = query_report_no_sample(query, &choice);
    resident_account_free(&account);
    sample_choice_free(&choice);
    return result;
}
