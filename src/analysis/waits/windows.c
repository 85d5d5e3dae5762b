/* Passes on the calls on windows. */
#include "config.h"

#include "analysis/waits/windows.h"

#include "format/mpi_events.h"

static bool open_windows(struct search *search)
{
    return search_check(search,
                        search->windows || (search->windows = calloc(1, sizeof *search->windows)));
}

void windows_take(struct search *search, const litl_event_t *event, const struct traced_call *call)
{
    unsigned operation = call->definition->operation;
    bool is_lock = operation == MPI_OP_WIN_LOCK || operation == MPI_OP_WIN_UNLOCK;

    if ((!is_lock && operation < MPI_OP_WIN_POST) || !call->has_begin ||
        !call_has(call, MPI_FIELD_WINDOW) || !open_windows(search))
        return;
    if (is_lock)
        window_locks_take(search, event, call);
    else
        window_epochs_take(search, event, call);
}

void windows_take_count(struct search *search, const struct traced_call *call)
{
    int64_t operation = call_number(call, MPI_FIELD_OPERATION, -1);

    if ((operation == MPI_OP_WIN_POST || operation == MPI_OP_WIN_START) &&
        call_has(call, MPI_FIELD_WINDOW) && open_windows(search))
        window_epochs_take_count(search, call);
}

void windows_free(struct search *search)
{
    if (!search->windows)
        return;
    window_epochs_free(search->windows);
    window_locks_free(search->windows);
    free(search->windows);
}
