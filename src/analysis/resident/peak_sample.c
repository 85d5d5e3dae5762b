/* Replays each process past its samples, to weigh them. */
#include "config.h"

#include "analysis/resident/peak_sample.h"

#include "analysis/heap/process_replay.h"
#include "analysis/resident/areas.h"
#include "base/parallel.h"
#include "read/roles.h"

#define NEAR_PEAK 100
#define GROWTH_STEP 8

struct weighing {
    const struct heap_scope *scope;
    struct sample_choice *choice;
    int64_t from, last;
};

struct candidate {
    const struct page_sample_info *info;
    uint64_t size, live;
    bool has_team; /* several threads have worked, by then or by an earlier sample */
};

typedef VEC(struct candidate) candidates_t;

static bool has_team(const struct page_sample *sample)
{
    uint64_t most = 0, second = 0;

    VEC_FOR_EACH (thread, &sample->threads) {
        second = MAX(second, MIN(most, thread.cpu_time));
        most = MAX(most, thread.cpu_time);
    }
    return thread_is_working(second, most);
}

/* False when out of memory. */
static bool add_placement(struct candidate *candidate, struct process_heap *heap,
                          struct owners *owners, struct report *report)
{
    struct sampled_heap sampled = {heap->process, .heap = heap};
    struct areas areas = {0};
    int result = page_sample_read(&sampled.sample, heap->process, candidate->info, report);

    if (!result) {
        candidate->has_team |= has_team(&sampled.sample);
        areas_find_large_data(&areas, &sampled, owners);
    }
    VEC_FOR_EACH (area, &areas.list)
        candidate->size = end_of(candidate->size, area.item.resident);
    bool has_memory = result != -ENOMEM && !areas.has_failed;
    areas_free(&areas);
    page_sample_free(&sampled.sample);
    return has_memory;
}

/* Which blocks are resident would take a pass over them for each sample, so all are taken to be,
 * as far as the process's resident memory goes. */
static bool list_candidates(const struct weighing *weighing, struct process *process,
                            const struct page_sample_list *list, candidates_t *candidates,
                            struct report *report)
{
    enum sample_subject subject = weighing->choice->subject;
    struct read_context context = {.report = report};
    struct owners owners = {0};
    struct process_heap heap = {0};
    struct process_replay replay = {&heap, .last = weighing->last, .last_step = UINT64_MAX,
                                    .until_step = UINT64_MAX};

    process_heap_open(&heap, process, weighing->scope->heap, weighing->scope->filter,
                      weighing->from);
    heap.end = INT64_MAX;
    heap.skips_histograms = true;
    for (size_t i = 0; !heap.has_failed && i < list->infos.count; i++) {
        const struct page_sample_info *info = &list->infos.items[i];
        uint64_t resident = end_of(info->resident, info->hugetlb);

        if (info->time > weighing->last || !sample_choice_accepts(weighing->choice, info))
            continue;
        replay.until = info->time;
        process_replay_run(&replay, &context);
        struct candidate candidate = {info, heap.live.bytes, .live = heap.live.bytes};

        candidate.has_team = candidates->count && candidates->items[candidates->count - 1].has_team;
        if (subject == SUBJECT_PLACEMENT)
            heap.has_failed |= !add_placement(&candidate, &heap, &owners, report);
        candidate.size = subject == SUBJECT_PROCESS ? resident : MIN(candidate.size, resident);
        heap.has_failed |= !vec_push(candidates, candidate);
    }
    bool has_memory = !heap.has_failed;
    process_replay_close(&replay);
    process_heap_close(&heap);
    owners_free(&owners);
    read_context_free(&context);
    return has_memory;
}

/* A peak in a serial set-up says nothing of placement, so a sample with a team and half as much is
 * better. One that is near the heaviest so far, and the last such, is the last near that of all. */
static void choose_among(const candidates_t *candidates, struct chosen_sample *chosen)
{
    uint64_t largest = 0, largest_with_team = 0, highest = 0, heaviest = 0;

    VEC_FOR_EACH (candidate, candidates) {
        largest = MAX(largest, candidate.size);
        largest_with_team = MAX(largest_with_team, candidate.has_team ? candidate.size : 0);
        highest = MAX(highest, candidate.live);
    }
    VEC_FOR_EACH (candidate, candidates) {
        uint64_t weight =
            candidate.size - MIN(candidate.size, highest - candidate.live) / GROWTH_STEP;

        if (!candidate.has_team && largest_with_team > largest / 2)
            continue;
        heaviest = MAX(heaviest, weight);
        if (weight >= heaviest - heaviest / NEAR_PEAK)
            chosen->info = *candidate.info;
    }
}

/* The kernel's own peak is missing if a whole job was killed, and may be older than a part. */
static bool find_peak(struct chosen_sample *chosen, int64_t last, struct report *report)
{
    const struct process *process = chosen->process;
    struct cursor cursor = {.report = report};
    bool has_memory = true;

    if (process->info.peak_resident && !process->kept.has_from && !process->kept.has_until &&
        !process->kept.is_attached && last == INT64_MAX) {
        chosen->peak = process->info.peak_resident;
        return true;
    }
    VEC_FOR_EACH (thread, &process->threads)
        has_memory = has_memory && cursor_add(&cursor, thread, process->info.kept_from, false);
    for (const litl_event_t *event;
         has_memory && (event = cursor_next(&cursor)) && event->time <= last;)
        if (event->kind == LITL_KIND_COUNTER && role_of(event->name) == ROLE_RESIDENT)
            chosen->peak = MAX(chosen->peak, event->values->u);
    cursor_free(&cursor);
    return has_memory;
}

static int weigh_process(void *context, size_t task, unsigned thread, struct report *report)
{
    const struct weighing *weighing = context;
    struct chosen_sample *chosen = &weighing->choice->chosen.items[task];
    struct report silent = {0}; /* the other readings tell of any trouble */
    struct page_sample_list list = {0};
    candidates_t candidates = {0};
    bool has_memory =
        page_samples_list(&list, chosen->process, &silent) != -ENOMEM &&
        (list.infos.count < 2 ||
         list_candidates(weighing, chosen->process, &list, &candidates, &silent)) &&
        (!weighing->choice->wants_peaks || find_peak(chosen, weighing->last, &silent));

    (void)thread;
    choose_among(&candidates, chosen);
    free(candidates.items);
    page_samples_free_list(&list);
    return has_memory && !silent.lacked_memory ? 0 : report_no_memory(report);
}

int peak_samples_choose(struct sample_choice *choice, const struct heap_scope *scope)
{
    struct selection selection;

    selection_init(&selection, scope->filter, scope->input, false);
    struct weighing weighing = {scope, choice, selection.from, selection.last};
    return parallel_run(&(struct parallel){scope_reclaim_jobs(scope), choice->chosen.count,
                                           &weighing, .work = weigh_process},
                        &scope->input->report);
}
