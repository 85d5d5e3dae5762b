/* Replays each process past its samples, to weigh them by its live bytes. */
#include "config.h"

#include "analysis/resident/fullest_sample.h"

#include "analysis/heap/process_replay.h"
#include "base/parallel.h"

#define NEAR_PEAK 20

struct weighing {
    const struct heap_scope *scope;
    struct sample_choice *choice;
    int64_t from, last;
};

/* One that is near the fullest so far, and the last such, is also the last near the fullest of all.
 */
static bool choose_among(const struct weighing *weighing, struct chosen_sample *chosen,
                         const struct page_sample_list *list, struct report *report)
{
    const struct heap_scope *scope = weighing->scope;
    unsigned flags = weighing->choice->needed_flags;
    struct read_context context = {.report = report};
    struct process_heap heap = {0};
    struct process_replay replay = {&heap, .last = weighing->last, .last_step = UINT64_MAX,
                                    .until_step = UINT64_MAX};
    uint64_t most = 0;

    process_heap_open(&heap, chosen->process, scope->heap, scope->filter, weighing->from);
    heap.end = INT64_MAX;
    heap.skips_histograms = true;
    VEC_FOR_EACH (info, &list->infos) {
        if (heap.has_failed || info.time > weighing->last || (info.flags & flags) != flags)
            continue;
        replay.until = info.time;
        process_replay_run(&replay, &context);
        uint64_t fullness = MIN(heap.live.bytes, info.resident + info.hugetlb);

        most = MAX(most, fullness);
        if (fullness >= most - most / NEAR_PEAK)
            chosen->info = info;
    }
    bool has_memory = !heap.has_failed;
    process_replay_close(&replay);
    process_heap_close(&heap);
    read_context_free(&context);
    return has_memory;
}

static int weigh_process(void *context, size_t task, unsigned thread, struct report *report)
{
    const struct weighing *weighing = context;
    struct chosen_sample *chosen = &weighing->choice->chosen.items[task];
    struct report silent = {0}; /* the other readings tell of any trouble */
    struct page_sample_list list = {0};
    bool has_memory = page_samples_list(&list, chosen->process, &silent) != -ENOMEM &&
                      (list.infos.count < 2 || choose_among(weighing, chosen, &list, &silent));

    (void)thread;
    page_samples_free_list(&list);
    return has_memory && !silent.lacked_memory ? 0 : report_no_memory(report);
}

int sample_choice_make_fullest(struct sample_choice *choice, struct heap_analysis *analysis,
                               const struct moment *moment)
{
    const struct heap_scope *scope = &analysis->scope;
    int result = sample_choice_make(choice, analysis, moment);
    struct selection selection;

    if (result || !choice->is_largest || !choice->chosen.count)
        return result;
    selection_init(&selection, scope->filter, scope->input, false);
    struct weighing weighing = {scope, choice, selection.from, selection.last};
    return parallel_run(&(struct parallel){scope_reclaim_jobs(scope), choice->chosen.count,
                                           &weighing, .work = weigh_process},
                        &scope->input->report);
}

struct phrase sample_choice_when_fullest(const struct sample_choice *choice,
                                         const struct moment *moment)
{
    return choice->is_largest ? (struct phrase){"near the peak"}
                              : sample_choice_when(choice, moment);
}
