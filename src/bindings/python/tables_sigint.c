/* Lets threads that are not Python's hear of Ctrl-C. DuckDB reads on such a thread, and waits for a
 * batch however long a filter finds no rows. So while streams are open, a handler counts the
 * signals on their way to the one that was there. */
#include "config.h"

#include "bindings/python/tables.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t watchers;
static struct sigaction earlier;
static bool may_be_called; /* by a later handler, which we then must not call in turn */
static atomic_uint count;

static void count_signal(int number, siginfo_t *info, void *context)
{
    count++;
    if (earlier.sa_flags & SA_SIGINFO)
        earlier.sa_sigaction(number, info, context);
    else
        earlier.sa_handler(number);
}

void tables_watch_sigint(void)
{
    struct sigaction now;

    pthread_mutex_lock(&lock);
    watchers++;
    if (!sigaction(SIGINT, NULL, &now) && now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN &&
        now.sa_sigaction != count_signal &&
        (!may_be_called || now.sa_handler == earlier.sa_handler)) {
        earlier = now;
        now.sa_sigaction = count_signal;
        now.sa_flags |= SA_SIGINFO;
        may_be_called = !sigaction(SIGINT, &now, NULL);
    }
    pthread_mutex_unlock(&lock);
}

void tables_unwatch_sigint(void)
{
    struct sigaction now;

    pthread_mutex_lock(&lock);
    if (!--watchers && !sigaction(SIGINT, NULL, &now) && now.sa_sigaction == count_signal)
        may_be_called = sigaction(SIGINT, &earlier, NULL);
    pthread_mutex_unlock(&lock);
}

unsigned tables_count_sigint(void)
{
    return count;
}
