/* Workers as the threads of one process. An exchange swaps their buffers, and copies nothing. */
#include "base/workers.h"

#include "base/bytes.h"
#include "base/changes.h"
#include "base/parallel.h"
#include "base/report_log.h"

/* Unused ones between two workers', so that they share no cache line. */
#define PACKETS_APART 4

struct worker_thread {
    struct workers workers;
    pthread_t id;
    int result;    /* what it brought to the latest exchange */
    bool has_left; /* after a failed one */
    struct report_log log;
    struct report report;
};

struct team {
    int (*work)(struct workers *workers, void *context);
    void *context;
    struct worker_thread *threads;

    pthread_mutex_t lock; /* guards the rest */
    struct changes meetings;
    unsigned count, waiting;
    struct worker_thread *first_failed;
};

static void deliver(struct team *team)
{
    for (unsigned i = team->count; i--;)
        if (team->threads[i].result)
            team->first_failed = &team->threads[i];
    for (unsigned sender = 0; sender < team->count; sender++)
        for (unsigned receiver = 0; receiver < team->count; receiver++) {
            struct packet *to = &team->threads[sender].workers.to[receiver];
            struct packet *from = &team->threads[receiver].workers.from[sender], spent = *from;

            *from = *to;
            *to = (struct packet){.bytes = {spent.bytes.items, 0, spent.bytes.capacity}};
        }
}

static int meet(struct workers *workers, int result)
{
    struct team *team = workers->transport;
    struct worker_thread *self = &team->threads[workers->index];

    for (unsigned i = 0; !result && i < workers->count; i++)
        if (workers->to[i].has_failed)
            result = report_no_memory(workers->report);
    pthread_mutex_lock(&team->lock);
    if (!self->has_left) {
        self->result = result;
        if (++team->waiting == team->count) {
            deliver(team);
            team->waiting = 0;
            changes_announce(&team->meetings);
        } else {
            changes_await(&team->meetings, &team->lock);
        }
    }
    workers->count = team->count;
    self->has_left = team->first_failed;
    result = team->first_failed ? team->first_failed->result : 0;
    pthread_mutex_unlock(&team->lock);
    return result;
}

/* The first meeting tells how many threads could be started. */
static void *run_worker(void *argument)
{
    struct workers *workers = argument;
    struct team *team = workers->transport;

    meet(workers, 0);
    meet(workers, team->work(workers, team->context));
    return NULL;
}

static int end_team(struct team *team, struct report *report)
{
    int result = 0;

    for (unsigned i = 1; i < team->count; i++)
        pthread_join(team->threads[i].id, NULL);
    for (unsigned i = 0; i < team->count; i++) {
        struct worker_thread *thread = &team->threads[i];

        report_log_end(&thread->log, &thread->report, thread->result);
        if (!result)
            result = report_log_replay(&thread->log, report, thread->result);
        free(thread->log.bytes.items);
    }
    return result;
}

int workers_run_threads(unsigned threads, int (*work)(struct workers *workers, void *context),
                        void *context, struct report *report)
{
    size_t wanted = MAX(1, MIN(threads, PARALLEL_THREADS_MAX));
    size_t stride = 2 * wanted + PACKETS_APART, packet_count = stride * wanted;
    struct team team = {work, context, calloc(wanted, sizeof *team.threads),
                        .lock = PTHREAD_MUTEX_INITIALIZER, .meetings = CHANGES_INITIALIZER};
    struct packet *packets = calloc(packet_count, sizeof *packets);

    if (!team.threads || !packets) {
        free(team.threads);
        free(packets);
        return report_no_memory(report);
    }
    pthread_mutex_lock(&team.lock);
    for (; team.count < wanted; team.count++) {
        struct worker_thread *thread = &team.threads[team.count];
        struct packet *own = packets + stride * team.count;

        thread->workers =
            (struct workers){team.count, 0, own, own + wanted, &thread->report, meet, &team};
        report_log_attach(&thread->log, &thread->report, report);
        if (team.count && pthread_create(&thread->id, NULL, run_worker, &thread->workers))
            break;
    }
    pthread_mutex_unlock(&team.lock);
    run_worker(&team.threads[0].workers);
    int result = end_team(&team, report);
    for (size_t i = 0; i < packet_count; i++)
        free(packets[i].bytes.items);
    free(packets);
    free(team.threads);
    return result;
}
