/* Chooses the page sample that stands for a moment in each process. */
#include "config.h"

#include <stdio.h>

#include "analysis/common/process_ends.h"
#include "analysis/filter/kept_window.h"
#include "analysis/parts/per_process.h"
#include "analysis/resident/peak_sample.h"

struct choosing {
    struct sample_choice *choice;
    struct heap_analysis *analysis;
    const struct moment *moment;
    bool is_timed;
    int64_t last; /* of the filter */
    struct process_end *ends;
    struct table last_images; /* by owner */
};

static uint64_t distance_between(int64_t a, int64_t b)
{
    return (uint64_t)MAX(a, b) - (uint64_t)MIN(a, b);
}

static int64_t start_of(const struct process *process)
{
    return process->has_start ? sync_time(&process->raw_line, process->start) : INT64_MIN;
}

/* The programs that one process has run share an owner. */
static bool find_last_images(struct choosing *choosing)
{
    VEC_FOR_EACH (process, &choosing->analysis->scope.input->processes) {
        uint64_t owner = process->header.owner;
        const struct process *last = table_get(&choosing->last_images, owner);

        if (owner && (!last || start_of(process) >= start_of(last)) &&
            start_of(process) <= choosing->last &&
            !table_put(&choosing->last_images, owner, process))
            return false;
    }
    return true;
}

static bool is_replaced(const struct choosing *choosing, const struct process *process)
{
    const struct process *last = table_get(&choosing->last_images, process->header.owner);

    return last && last != process;
}

static int64_t time_for(const struct choosing *choosing, const struct process *process)
{
    const struct replay *whole = &choosing->analysis->whole;

    if (choosing->moment->kind != MOMENT_MARK || !whole->processes[process->index].mark_step)
        return choosing->choice->time;
    return whole->processes[process->index].mark_time;
}

static bool counts(const struct choosing *choosing, const struct process *process,
                   bool wants_replaced)
{
    if (choosing->choice->only)
        return process == choosing->choice->only && !wants_replaced;
    if (!choosing->is_timed)
        return is_replaced(choosing, process) == wants_replaced;
    int64_t time = time_for(choosing, process);
    return !wants_replaced && start_of(process) <= time &&
           time <= choosing->ends[process->index].time;
}

/* The samples come by time. Of two that are equally near, the earlier stays. */
static bool is_better(const struct choosing *choosing, const struct process *process,
                      const struct page_sample_info *info, const struct page_sample_info *best)
{
    if (!choosing->is_timed)
        return true;
    int64_t time = time_for(choosing, process);
    return distance_between(info->time, time) < distance_between(best->time, time);
}

static int choose_for(struct choosing *choosing, struct process *process)
{
    struct sample_choice *choice = choosing->choice;
    struct report *report = &process->input->report;
    struct page_sample_list list = {0};
    const struct page_sample_info *best = NULL;
    int result = process->has_page_samples ? trace_set_load(process) : 0;

    if (!result && process->has_page_samples)
        result = page_samples_list(&list, process, report);
    for (size_t i = 0; !result && i < list.infos.count; i++) {
        const struct page_sample_info *info = &list.infos.items[i];

        if (sample_choice_accepts(choice, info) && info->time <= choosing->last &&
            (!best || is_better(choosing, process, info, best)))
            best = info;
    }
    if (best && choosing->is_timed)
        choice->distance =
            MAX(choice->distance, distance_between(best->time, time_for(choosing, process)));
    if (best && !vec_push(&choice->chosen, (struct chosen_sample){process, .info = *best}))
        result = report_no_memory(report);
    choice->without += !best && (choosing->is_timed || !is_replaced(choosing, process));
    page_samples_free_list(&list);
    return result;
}

/* A time after the run's end means the end. */
static int find_time(struct choosing *choosing, struct process *const *processes, size_t count)
{
    const struct moment *moment = choosing->moment;
    struct heap_scope *scope = &choosing->analysis->scope;
    struct sample_choice *choice = choosing->choice;
    int result = 0;

    choice->time = INT64_MIN;
    for (size_t i = 0; i < count; i++)
        choice->time = MAX(choice->time, choosing->ends[processes[i]->index].time);
    choice->time = MIN(choice->time, choosing->last);
    if (moment->kind == MOMENT_TIME &&
        !(result = kept_window_check(scope->input, scope->filter, &moment->time))) {
        int64_t time = filter_resolve(&moment->time, scope->input);

        choosing->is_timed = time < choice->time;
        choice->time = MIN(choice->time, time);
    } else if (moment->kind == MOMENT_MARK &&
               !(result = analysis_finish(choosing->analysis, moment))) {
        choosing->is_timed = true;
        choice->time = replay_time_of_sought(&choosing->analysis->whole, NULL);
    }
    return result;
}

int sample_choice_make(struct sample_choice *choice, struct heap_analysis *analysis,
                       const struct moment *moment)
{
    const struct moment peak = {.kind = MOMENT_PEAK};
    struct trace_set *input = analysis->scope.input;
    struct selection selection;
    size_t count;

    selection_init(&selection, analysis->scope.filter, input, false);
    struct choosing choosing = {choice, analysis, moment && moment->text ? moment : &peak,
                                .last = selection.last, .ends = process_ends_find(input)};
    struct process **processes = per_process_list(input, analysis->scope.filter, true, &count);
    int result = processes && choosing.ends && find_last_images(&choosing)
                     ? find_time(&choosing, processes, count)
                     : report_no_memory(&input->report);

    choice->is_peak = choosing.moment->kind == MOMENT_PEAK;
    for (int wants_replaced = 0; wants_replaced < 2 && !choice->chosen.count; wants_replaced++)
        for (size_t i = 0; processes && !result && i < count; i++)
            if (counts(&choosing, processes[i], wants_replaced))
                result = choose_for(&choosing, processes[i]);
    if (!result && choice->is_peak && choice->chosen.count)
        result = peak_samples_choose(choice, &analysis->scope);
    VEC_FOR_EACH (chosen, &choice->chosen) {
        choice->resident = end_of(choice->resident, chosen.info.resident);
        choice->sum_of_peaks = end_of(choice->sum_of_peaks, MAX(chosen.peak, chosen.info.resident));
    }
    table_free(&choosing.last_images, NULL);
    free(choosing.ends);
    free(processes);
    return result;
}

void sample_choice_free(struct sample_choice *choice)
{
    free(choice->chosen.items);
    memset(&choice->chosen, 0, sizeof choice->chosen);
}

struct phrase sample_choice_when(const struct sample_choice *choice, const struct moment *moment)
{
    const struct chosen_sample *only = choice->chosen.count == 1 ? choice->chosen.items : NULL;
    bool is_last = !choice->is_peak && moment->kind == MOMENT_END;
    struct phrase phrase;
    char time[sizeof(struct words) + 3] = "";

    if (only) {
        int64_t origin = trace_set_origin(only->process->input);

        snprintf(time, sizeof time, " (%s)",
                 TIME(distance_between(origin, MAX(origin, only->info.time))));
    }
    snprintf(phrase.text, sizeof phrase.text, "%s%s%.100s%s", only ? "" : "each ",
             choice->is_peak ? "near its peak"
             : is_last       ? "at its last sample"
                             : "at its sample nearest to ",
             choice->is_peak || is_last ? "" : moment->text, time);
    return phrase;
}

void sample_choice_note(const struct sample_choice *choice, struct notes *notes)
{
    if (choice->without)
        notes_add(notes, "%s process%s no page sample, and %s left out.", COUNT(choice->without),
                  choice->without == 1 ? " has" : "es have", choice->without == 1 ? "is" : "are");
    if (choice->distance)
        notes_add(notes, "the nearest sample is %s%s from that moment.",
                  choice->chosen.count > 1 ? "up to " : "", TIME(choice->distance));
    VEC_FOR_EACH (chosen, &choice->chosen)
        if (chosen.info.is_earlier)
            notes_add(notes, "a sample is older than the part that is kept, so it goes with the "
                             "blocks at that part's start.");
}

void sample_choice_note_peak(const struct sample_choice *choice, struct notes *notes)
{
    bool is_job = choice->chosen.count > 1;

    if (sample_choice_misses_peak(choice))
        notes_add(notes, "resident memory peaked at %s%s, which is %s more than at %s.",
                  BYTES(choice->sum_of_peaks), is_job ? " in all" : "",
                  BYTES(choice->sum_of_peaks - choice->resident),
                  is_job ? "these samples" : "this sample");
}
