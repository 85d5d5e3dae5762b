/* Runs the steps of an inquiry. Worker 0 decides, and the others only replay and send. */
#include "config.h"

#include "analysis/common/process_ends.h"
#include "analysis/shortage/inquiry.h"

/* The images of a script's children are many, and all that called exec are unfinished. */
static bool has_missing_end(const struct heap_scope *scope)
{
    struct process_end *ends = process_ends_find(scope->input);
    bool has = !ends;

    for (size_t i = 0; !has && i < scope->input->processes.count; i++)
        has = ends[i].is_missing;
    free(ends);
    return has;
}

bool shortage_is_possible(const struct heap_scope *scope)
{
    bool has_unfinished = false;

    VEC_FOR_EACH (process, &scope->input->processes) {
        if ((process->info.signal && !gaps_is_routine_death(process)) ||
            memory_outcome_of(process)->refusal.time ||
            (process->info.ending == LITL_ENDING_RUNNING && !process->kept.has_until))
            return true;
        has_unfinished |= process_is_cut_off(process);
    }
    return has_unfinished && has_missing_end(scope);
}

static int agree_on_stretch(struct inquiry *inquiry, bool is_first)
{
    struct trace_set *input = inquiry->analysis->scope.input;
    struct workers *workers = input->workers;
    int result =
        !is_first || inquiry_choose_incident(inquiry) ? 0 : report_no_memory(&input->report);

    if (result || !workers)
        return result;
    for (unsigned i = 0; is_first && i < workers->count; i++)
        packet_put(&workers->to[i], &inquiry->stretch, sizeof inquiry->stretch);
    if (!(result = workers_exchange(workers, 0)))
        packet_take(workers->from, &inquiry->stretch, sizeof inquiry->stretch);
    return result;
}

static int inquire(struct inquiry *inquiry, bool is_first)
{
    struct report *report = &inquiry->analysis->scope.input->report;
    struct live_heap *job = &inquiry->replay.live_heap;
    litl_message_fn *function = report->function;

    report->function = NULL; /* the first reading has told of all trouble */
    replay_open(&inquiry->replay, &inquiry->analysis->scope, NULL);
    if (!job->has_failed)
        inquiry_take_samples(inquiry);
    if (is_first && !job->has_failed)
        job->has_failed = !inquiry_list_members(inquiry) || !inquiry_list_limits(inquiry);
    if (!job->has_failed && inquiry->members.count)
        inquiry_judge(inquiry);
    if (!job->has_failed)
        inquiry_gather_stacks(inquiry);
    report->function = function;
    report_progress(report, NULL, 0, 0);
    if (is_first && !job->has_failed)
        job->has_failed = !inquiry_list_holders(inquiry);
    return job->failure ? job->failure : job->has_failed ? report_no_memory(report) : 0;
}

/* Whether other classes leave no room for half of a rank's live blocks to be resident. A sample
 * from a higher peak says nothing of the incident. */
static bool has_idle_heap(const struct holder *rank, const struct resident_line *account)
{
    uint64_t others = MIN(account->total - account->heap, rank->resident);

    return account->total <= rank->resident + rank->resident / 16 && others > rank->resident / 2 &&
           rank->resident - others < rank->live / 2;
}

/* A rank that may have filled its blocks unseen is taken to have done so. */
static enum bulk find_bulk(const struct shortage *shortage, bool is_malloc)
{
    const struct limit_use *use = shortage->focus;
    uint64_t most = 0;

    VEC_FOR_EACH (rank, &shortage->ranks)
        if (rank.is_in_focus)
            most += rank.is_lower_bound ? MAX(rank.resident, rank.live) : rank.resident;
    if (most < use->used / 2)
        return BULK_ELSEWHERE;
    if (shortage->live < MIN(use->traced, use->used) / 2 ||
        (is_malloc && has_idle_heap(shortage->ranks.items, &shortage->account)))
        return BULK_IN_PROCESSES;
    return BULK_IN_SITES;
}

static int add_account(struct shortage *shortage, struct heap_analysis *analysis)
{
    if (!shortage_is_suspect(shortage) || shortage->focus->kind >= LIMIT_ADDRESS_SPACE)
        return 0;
    int result =
        resident_account_line(&shortage->account, analysis, shortage->ranks.items->process);

    shortage->bulk = find_bulk(shortage, analysis->whole.live_heap.is_malloc);
    return result;
}

int shortage_find(struct shortage *shortage, struct heap_analysis *analysis, struct calls *calls)
{
    struct inquiry inquiry = {shortage, analysis, .calls = calls};
    bool is_first = live_heap_is_whole(&analysis->whole.live_heap);

    if (!shortage_is_possible(&analysis->scope))
        return 0;
    int result = agree_on_stretch(&inquiry, is_first);
    if (!result && inquiry.stretch.is_wanted)
        result = inquire(&inquiry, is_first);
    if (result || !shortage->focus)
        shortage->incident = INCIDENT_NONE;
    shortage->has_late_sites = analysis->whole.live_heap.is_summary;
    replay_close(&inquiry.replay);
    free(inquiry.samples.items);
    free(inquiry.stacks.items);
    free(inquiry.members.items);
    return shortage->incident ? add_account(shortage, analysis) : result;
}

void shortage_free(struct shortage *shortage)
{
    free(shortage->limits.items);
    free(shortage->ranks.items);
    free(shortage->sites.items);
}
