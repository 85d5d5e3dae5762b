/* Judges what a count of leaked bytes leaves out, or says that it does. */
#include "config.h"

#include "utils/litl_heap/leaks.h"

/* An object has no known size, so only a limit of nothing, or of a share, says how many may be. A
 * list that may lack some can fail, but not pass. */
void leaks_judge_objects(const struct query *query, struct verdicts *verdicts,
                         const struct limit *of_bytes, const struct mpi_objects *now,
                         const struct mpi_objects *before)
{
    struct limit limit = *of_bytes;
    struct judged judged = {"mpi_objects", "the number of MPI objects never freed",
                            .now = {.value = leaks_count_objects(now)},
                            .before = {.value = leaks_count_objects(before)},
                            .lacks_before = !before->judged};

    if (limit.form != LIMIT_BY_SHARE && limit.amount)
        return;
    limit.unit = UNIT_COUNT;
    if (limit.form != LIMIT_FIXED && judged.lacks_before) {
        limit.form = LIMIT_FIXED;
        limit.amount = 0;
    }
    if (!now->is_whole && judged.now.value <= limit_resolve(&limit, judged.before.value))
        return;
    if (verdict_begin(verdicts, &limit, judged)) {
        leaks_put_objects(query, now);
        if (of_bytes->form != LIMIT_FIXED && !before->is_whole)
            notes_add(&query->view->notes,
                      "the baseline may have forgotten these MPI objects too, but lacks the calls "
                      "that tell. Record it whole, with litl_record --mpi.");
    }
    verdict_end(verdicts);
}

void leaks_put_uncounted(struct view *view, const struct heap_leaks *leaks, bool says_it)
{
    uint64_t kept = leaks_sum_runtimes(leaks).bytes, suppressed = leaks->suppressed.bytes;

    view_number(view, "runtime_bytes", UNIT_BYTES, kept);
    view_number(view, "suppressed_bytes", UNIT_BYTES, suppressed);
    if (says_it && kept)
        view_say(view, "  Not counted: %s that runtimes keep.", BYTES(kept));
    if (says_it && suppressed)
        view_say(view, "  Not counted: %s that suppressions match.", BYTES(suppressed));
}

static bool uses_mpi(const struct query *query, const struct heap_leaks *leaks)
{
    VEC_FOR_EACH (process, &query->analysis->scope.input->processes)
        if (process->world_size)
            return true;
    return leaks->by_owner[RUNTIME_MPI].blocks;
}

void leaks_note_unseen(const struct query *query, const struct heap_leaks *leaks,
                       const struct mpi_objects *objects)
{
    struct notes *notes = &query->view->notes;
    uint64_t count = leaks_count_objects(objects);

    if (!query->analysis->whole.live_heap.is_malloc || !uses_mpi(query, leaks))
        return;
    if (count)
        notes_add(notes,
                  "%s MPI object%s never freed, and may hold memory that is not counted. "
                  "litl_heap leaks lists them, and a limit of 0 fails on them.",
                  COUNT(count), count == 1 ? " is" : "s are");
    if (!objects->is_whole)
        notes_add(notes,
                  "a forgotten MPI window, file or request may pass unseen%s. To find those, check "
                  "all of a trace from litl_record --mpi that has each call up to MPI_Finalize.",
                  objects->judged ? ", since the trace lacks some MPI calls" : "");
    notes_add(notes,
              "a forgotten MPI op, error handler, keyval, empty info or communicator's group "
              "may leave no block, and then no check sees it.");
}
