/* What the commands of litl_profile share: reading a run, and naming its regions and ranks. */
#include "config.h"

#include "utils/litl_profile/profile_command.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/filter/kept_window.h"
#include "read/totals_reader.h"

struct region_profile profile_read(const struct profile_query *query, struct profile_run run,
                                   enum profile_detail detail)
{
    struct region_profile profile = {run.input, run.filter, query->calls, .detail = detail};

    must(regions_read(&profile));
    query->view->gaps |= regions_note_gaps(&profile, &query->view->notes);
    return profile;
}

/* The limits of what is kept have become the filter's, but are not the user's. */
static bool has_users_filter(const struct region_profile *profile)
{
    struct filter given = *profile->filter;
    struct kept_window window = kept_window(profile->input, &given);

    given.from.is_set &= filter_resolve(&given.from, profile->input) > window.from;
    given.until.is_set &= filter_resolve(&given.until, profile->input) < window.until;
    return filter_cuts_processes(&given) || given.ranks.numbers.count || given.pids.numbers.count;
}

bool profile_explain_empty(const struct profile_query *query, const struct region_profile *profile)
{
    struct notes *notes = &query->view->notes;

    if (profile->tables[regions_main_source(profile)].list.count)
        return false;
    if (has_users_filter(profile))
        notes_add(notes, "no span or sample passes the filters; try without them.");
    else if (profile->counts.coded)
        notes_add(notes,
                  "the trace has no spans, but %s event%s with numeric codes. Write a table "
                  "with litl_print --names-template, mark the begins and ends in it, and "
                  "give it with --names.",
                  COUNT(profile->counts.coded), PLURAL(profile->counts.coded));
    else
        notes_add(notes, "the trace has no spans or samples. Record some with: litl_record --trace "
                         "mpi,omp,pthread,io,cpu -- COMMAND, or mark regions with LITL_BEGIN and "
                         "LITL_END of litl.h.");
    return true;
}

bool profile_has_events(const struct profile_query *query, const char *what)
{
    bool is_summary = totals_find(query->run.input, 0);

    if (is_summary)
        notes_add(&query->view->notes, "%s need a full trace, and this is a summary.", what);
    return !is_summary;
}

bool profile_shows(struct profile_query *query, const struct region *region)
{
    return filter_by_name(&query->rows,
                          &(litl_event_t){.kind = LITL_KIND_BEGIN, .name = region->name});
}

void profile_name_region(struct view *view, const struct region *region)
{
    view_name(view, "name", region->name);
    view_string(view, "module", region->tracer ? tracer_name(region->tracer) : "program");
}

struct words profile_rank_words(const struct process *process)
{
    struct words words;

    if (process->info.rank >= 0)
        snprintf(words.text, sizeof words.text, "rank %" PRId64, process->info.rank);
    else if (process->info.pid >= 0)
        snprintf(words.text, sizeof words.text, "process %" PRId64, process->info.pid);
    else
        snprintf(words.text, sizeof words.text, "trace %zu", process->index + 1);
    return words;
}

void profile_rank_ids(struct view *view, const struct process *process)
{
    if (process->info.rank >= 0)
        view_number(view, "rank", UNIT_COUNT, (uint64_t)process->info.rank);
    view_number(view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process->info.pid);
}

void profile_advise(const struct profile_query *query, const char *words)
{
    struct phrase command;

    snprintf(command.text, sizeof command.text, "litl_profile %s", words);
    advise_command(query->view, command.text, (struct given_option[2]){{0}},
                   query->scope_options.items, query->scope_options.count);
}
