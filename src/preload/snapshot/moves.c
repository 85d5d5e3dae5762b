/* Counts the moves that are under way. */
#include "config.h"

#include "preload/snapshot/moves.h"

#include <errno.h>
#include <unistd.h>

#include "base/counter.h"
#include "preload/snapshot/stop_threads.h"

pid_t snapshot_owner;
atomic_bool snapshot_is_being_taken;

static atomic_uint move_count;
static THREAD_LOCAL volatile unsigned own_moves;
static THREAD_LOCAL volatile bool is_deferred;

void moves_begin(void)
{
    int saved = errno;

    own_moves++;
    /* Sequentially consistent, as is the taker: one of the two sees the other. */
    for (move_count++; snapshot_is_being_taken && own_moves == 1 && snapshot_owner == getpid();
         move_count++) {
        move_count--;
        threads_sleep(200000);
    }
    errno = saved;
}

void moves_end(void)
{
    move_count--;
    if (!--own_moves && is_deferred) {
        int saved = errno;

        is_deferred = false;
        raise((int)runtime.options.snapshot_signal);
        errno = saved;
    }
}

bool moves_has_own(void)
{
    return own_moves;
}

void moves_defer_signal(void)
{
    is_deferred = true;
}

bool moves_wait(int64_t most_ns)
{
    for (int64_t start = clock_now(); !own_moves && move_count; threads_sleep(20000))
        if (clock_now() - start > most_ns)
            return false;
    return !own_moves;
}

void moves_after_fork(void)
{
    snapshot_owner = getpid();
    snapshot_is_being_taken = false;
    is_deferred = false;
    move_count = own_moves;
}
