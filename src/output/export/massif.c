/* The output of valgrind's massif: a heap's size over time, with trees of who holds it.
 *
 * One replay stops for each snapshot. Only then is the peak known, so a second goes there, from a
 * checkpoint if that gains anything. */
#include "config.h"

#include <inttypes.h>

#include "analysis/filter/kept_window.h"
#include "analysis/heap/warnings.h"
#include "output/export/massif_tree.h"
#include "read/roles.h"

#define STEPS 100
#define STEPS_PER_TREE 10
#define NS_PER_MS 1000000

struct sample {
    uint64_t elapsed, bytes, extra;
    size_t tree_start, tree_end; /* in the text of all trees */
};

struct massif {
    struct export *export;
    struct heap_analysis analysis;
    struct massif_tree tree;
    struct out trees;
    struct sample samples[STEPS + 1], peak;
};

/* A process counts up to and at its own end. So the last snapshot has what the last one left. */
static bool is_running(const struct process_heap *heap, int64_t time)
{
    return heap->rank_total && (!heap->is_gone || (heap->end >= time && !heap->is_replaced));
}

static struct sample take_sample(struct massif *massif, const struct replay *replay, bool has_tree)
{
    const struct live_heap *job = &replay->live_heap;
    struct sample sample = {.elapsed = analysis_elapsed(&massif->analysis, replay->time)};

    for (const struct process_heap *heap = job->process_heaps;
         heap < job->process_heaps + job->process_count; heap++)
        if (is_running(heap, replay->time)) {
            sample.bytes += heap->live.bytes;
            sample.extra += heap->usable - MIN(heap->usable, heap->live.bytes);
        }
    if (!has_tree)
        return sample;
    for (size_t number = 1; number <= live_heap_stack_count(job); number++) {
        const struct stack_total *total = live_heap_stack_total(job, number);

        if (is_running(&job->process_heaps[total->origin.process->index], replay->time))
            massif_tree_add(&massif->tree, number, &total->origin, total->live.bytes);
    }
    sample.tree_start = (size_t)(massif->trees.at - massif->trees.start);
    /* A summary's stacks are those of each process's own peak, and may hold more than the job. */
    uint64_t in_tree = massif_tree_write(&massif->tree, &massif->trees, sample.extra);
    sample.bytes = MAX(sample.bytes, in_tree);
    sample.tree_end = (size_t)(massif->trees.at - massif->trees.start);
    return sample;
}

/* A summary has stacks only at its peak and its end. */
static int take_samples(struct massif *massif)
{
    static const struct moment peak = {.kind = MOMENT_PEAK, .text = "peak"};
    struct heap_analysis *analysis = &massif->analysis;
    struct replay *replay = analysis_begin_visit(analysis, &peak);
    uint64_t span = (uint64_t)time_between(replay->first, replay->last);

    for (uint64_t i = 0; i < STEPS && !replay->live_heap.has_failed; i++) {
        checkpoints_advance(
            &analysis->checkpoints, replay,
            (int64_t)((uint64_t)replay->first + span / STEPS * i + span % STEPS * i / STEPS));
        if (!replay->live_heap.has_failed)
            massif->samples[i] = take_sample(
                massif, replay, i && i % STEPS_PER_TREE == 0 && !replay->live_heap.is_summary);
    }
    int result = analysis_finish(analysis, &peak);
    if (result)
        return result;
    massif->samples[STEPS] = take_sample(massif, replay, true);
    if ((result = analysis_visit(analysis, &peak, NULL, NULL)))
        return result;
    massif->tree.leaves.count = 0;
    massif->peak = take_sample(massif, analysis->state, true);
    return 0;
}

static void put_head(struct massif *massif)
{
    struct export *export = massif->export;
    const struct live_heap *job = &massif->analysis.whole.live_heap;
    const char *command = "";
    size_t count = 0;

    for (size_t i = job->process_count; i-- > 0;)
        if (job->process_heaps[i].rank_total) {
            command = job->process_heaps[i].process->info.command;
            count++;
        }
    out_format(&export->out, "desc: --time-unit=ms --threshold=%g (litl_convert: the heap ",
               export->threshold);
    massif_put_text(export, &export->out, job->heap, strlen(job->heap));
    out_format(&export->out, " of %zu process%s)\ncmd: ", count, count == 1 ? "" : "es");
    command = *command ? command : "(unknown)";
    massif_put_text(export, &export->out, command, strlen(command));
    out_text(&export->out, "\ntime_unit: ms\n");
}

/* Massif's times are whole, but a short run's snapshots would then share a few. */
static void put_sample(struct massif *massif, const struct sample *sample, size_t number)
{
    struct out *out = &massif->export->out;
    bool is_short =
        massif->samples[STEPS].elapsed - massif->samples->elapsed < (uint64_t)STEPS * NS_PER_MS;

    out_format(out, "#-----------\nsnapshot=%zu\n#-----------\ntime=%" PRIu64, number,
               sample->elapsed / NS_PER_MS);
    if (is_short)
        out_format(out, ".%03u", (unsigned)(sample->elapsed % NS_PER_MS / 1000));
    out_format(out,
               "\nmem_heap_B=%" PRIu64 "\nmem_heap_extra_B=%" PRIu64
               "\nmem_stacks_B=0\nheap_tree=%s\n",
               sample->bytes, sample->extra,
               sample == &massif->peak ? "peak"
               : sample->tree_end      ? "detailed"
                                       : "empty");
    out_bytes(out, massif->trees.start + sample->tree_start, sample->tree_end - sample->tree_start);
}

static void put_samples(struct massif *massif)
{
    size_t before_peak = 0;

    while (before_peak < STEPS && massif->samples[before_peak].elapsed < massif->peak.elapsed)
        before_peak++;
    for (size_t i = 0; i <= STEPS + 1; i++)
        put_sample(massif,
                   i == before_peak ? &massif->peak : &massif->samples[i - (i > before_peak)], i);
}

static void report_notes(struct massif *massif)
{
    struct export *export = massif->export;
    struct notes notes = {0};

    kept_window_note(export->input, export->filter, "the trace", &notes);
    analysis_note_warnings(&massif->analysis, &notes);
    VEC_FOR_EACH (pattern, &export->skips) {
        bool is_used = false;

        VEC_FOR_EACH (location, &massif->tree.calls.locations)
            is_used = is_used || location_matches(location, pattern);
        if (!is_used)
            notes_add(&notes, "no frame matches --skip=%s.", pattern);
    }
    notes_report(&notes, &export->input->report);
    out_check(&export->out, !notes.has_failed);
    notes_free(&notes);
}

static int write_massif(struct export *export)
{
    struct massif massif = {export, .analysis.scope = {export->input, export->filter,
                                                       roles_find_heap(export->input, export->heap),
                                                       .skips_histograms = true}};

    massif_tree_open(&massif.tree, export);
    out_check(&export->out, out_init(&massif.trees, -1));
    int result = export->out.error ? 0 : take_samples(&massif);
    if (!result && !export->out.error && out_check(&export->out, !massif.trees.error)) {
        report_notes(&massif);
        put_head(&massif);
        put_samples(&massif);
    }
    massif_tree_close(&massif.tree);
    out_free(&massif.trees);
    analysis_close(&massif.analysis);
    return result;
}

const struct exporter massif_exporter = {"massif", " .massif", write_massif,
                                         .is_heap_history = true};
