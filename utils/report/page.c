/* The report of litl_heap and litl_profile: one page that holds its own data and script. Each part
 * has a bound, and the timeline takes the room that is left, so the whole stays under 10 MB. */
#include "config.h"

#include <errno.h>

#include "analysis/parts/per_process.h"
#include "read/roles.h"
#include "utils/common/cluster.h"
#include "utils/common/view_kept.h"
#include "utils/litl_heap/snapshot_commands.h"
#include "utils/litl_profile/profile_command.h"
#include "utils/report/memory_data.h"
#include "utils/report/time_data.h"

#define DATA_BYTES 9700000

/* The files of src/output/html, joined by the build. The data goes where this word stands. */
#define DATA_PLACE "LITL_DATA"
static const char page[] = {
#include "page.inc"
    0};

#define ESCAPED_BRACKET "\\u003c"

/* Inside a script element, only "<" can end the data or change how it is read. */
static void put_page(struct out *file, const struct out *data)
{
    const char *place = strstr(page, DATA_PLACE);

    out_bytes(file, page, (size_t)(place - page));
    for (const char *at = data->start; at < data->at; at++)
        if (*at == '<')
            out_text(file, ESCAPED_BRACKET);
        else
            out_char(file, *at);
    out_text(file, place + strlen(DATA_PLACE));
}

static size_t room_after(const struct out *data)
{
    size_t size = 0;

    for (const char *at = data->start; at < data->at; at++)
        size += *at == '<' ? strlen(ESCAPED_BRACKET) : 1;
    return DATA_BYTES - MIN(size, DATA_BYTES);
}

/* What the chosen processes may have, by their definitions, which saves reading them in vain. */
struct contents {
    const char *command;
    bool has_time, has_heap;
};

/* A worker has only the definitions of its share. */
static void join_contents(struct contents *contents, struct workers *workers)
{
    bool own[] = {contents->has_time, contents->has_heap};

    for (unsigned i = 0; i < workers->count; i++)
        packet_put(&workers->to[i], own, sizeof own);
    must(wire_exchange(workers, true));
    for (unsigned i = 0; i < workers->count && packet_take(&workers->from[i], own, sizeof own);
         i++) {
        contents->has_time |= own[0];
        contents->has_heap |= own[1];
    }
}

static struct contents find_contents(const struct heap_scope *scope)
{
    struct contents contents = {.has_time = scope->filter->codes};

    VEC_FOR_EACH (process, &scope->input->processes) {
        if (!filter_wants_process(scope->filter, process))
            continue;
        if (!contents.command)
            contents.command = process->info.command;
        for (size_t i = 0; i < process->definitions.capacity; i++) {
            const struct definition *definition = process->definitions.slots[i].value;

            contents.has_heap |= definition && definition->kind == DEFINES_HEAP;
            contents.has_time |= definition && (definition->kind == LITL_KIND_BEGIN ||
                                                definition->tracer == TRACER_CPU);
        }
    }
    if (scope->input->workers)
        join_contents(&contents, scope->input->workers);
    return contents;
}

/* Workers cannot share the work on snapshots. */
static int put_memory(struct query *query, struct trace_set *input)
{
    struct workers *workers = input->workers;

    if (!workers || !(query->snapshot || snapshots_are_in(input)))
        return page_put_memory(query);
    if (!cluster_shows(input))
        return 0;
    must(per_process_load_all(input));
    input->workers = NULL;
    int result = page_put_memory(query);
    input->workers = workers;
    return result;
}

static bool put_time(struct view *view, const struct heap_scope *scope)
{
    struct filter *filter = scope->filter;
    const struct filter_time from = filter->from, until = filter->until;

    kept_window_impose(scope->input, filter);
    bool has_time = page_put_time(view, scope->input, filter, room_after(view->out));
    filter->from = from;
    filter->until = until;
    return has_time;
}

/* Either part may be missing, but not both, nor a heap or a moment that the user has asked for. */
static int put_data(struct query *query, struct view *outer)
{
    const struct heap_scope *scope = &query->analysis->scope;
    struct contents contents = find_contents(scope);
    struct view *view = query->view;
    bool needs_memory = !contents.has_time || query->has_heap || query->at.text;
    bool is_shown = cluster_shows(scope->input), has_data = !is_shown;

    page_put_text(view, "command", contents.command ? contents.command : "");
    view_kept(view, scope->input, scope->filter);
    if (needs_memory || contents.has_heap) {
        int result = put_memory(query, scope->input);

        if (result && (needs_memory || (result != -ENOENT && result != -ENODATA)))
            return result;
        has_data |= !result;
        if (is_shown && has_data)
            command_describe(query->analysis, outer);
        if (result == -ENOENT)
            notes_add(&view->notes, "%s", scope->input->report.message);
        analysis_close(query->analysis);
        analysis_drop_graph(query->analysis);
    }
    if (contents.has_time)
        has_data |= put_time(view, scope);
    must(!view->notes.has_failed);
    return has_data ? 0
                    : report_failure(&scope->input->report, ENOENT, "%s",
                                     view->notes.list.items[view->notes.list.count - 1]);
}

int command_report(struct query *query)
{
    struct view *outer = query->view;
    struct out data;
    struct view view = {.out = &data, .is_json = true};

    must(out_init(&data, -1));
    must(view_open(query->view = &view));
    int result =
        kept_window_check(query->analysis->scope.input, query->analysis->scope.filter, NULL);
    if (!result)
        result = put_data(query, outer);
    outer->gaps |= view.gaps;
    view_close(&view);
    query->view = outer;
    must(!data.error);
    if (!result)
        put_page(query->file, &data);
    out_free(&data);
    return result;
}

int profile_report(struct profile_query *query)
{
    struct trace_set *input = query->run.input;
    struct calls calls = {0};
    struct heap_analysis analysis = {
        .scope = {input, query->run.filter, roles_find_heap(input, NULL), 0}};
    struct query of_heap = {&analysis, &analysis, &calls, query->view, .file = query->file};
    int result = command_report(&of_heap);

    must(!calls.has_failed);
    if (result == -ENODATA)
        result = report_failure(&input->report, ENODATA,
                                "there are no spans, samples or allocations to report on; record "
                                "some with: litl_record --trace malloc,mpi,omp,cpu -- COMMAND");
    analysis_close(&analysis);
    analysis_drop_graph(&analysis);
    calls_free(&calls);
    return result;
}
