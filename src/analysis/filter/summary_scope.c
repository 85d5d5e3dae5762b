/* Chooses a summary's threads. */
#include "config.h"

#include "analysis/filter/summary_scope.h"

const struct thread *summary_thread(const struct filter *filter, const struct process *process,
                                    const uint64_t *row)
{
    const struct thread *thread = table_get(&process->thread_numbers, row[THREAD_ROW_NUMBER]);

    return thread && filter_wants_thread(filter, thread) ? thread : NULL;
}

bool summary_has_joint_threads(const struct trace_set *input, const struct filter *filter)
{
    VEC_FOR_EACH (thread, &input->threads)
        if (thread->process->kept.is_summary && !thread->info.tid &&
            filter_wants_process(filter, thread->process))
            return true;
    return false;
}
