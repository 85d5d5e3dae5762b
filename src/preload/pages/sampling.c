/* Joins the schedule, the gathering and the trace. */
#include "config.h"

#include "preload/pages/sampling.h"

#include <errno.h>
#include <unistd.h>

#include "base/counter.h"
#include "preload/runtime/raw_thread.h"
#include "record/page_services.h"

#define LEAST_SIZE_LIMIT 8192

/* The holder may have been stopped, by a debugger or for a snapshot. */
#define LONGEST_WAIT_NS 2000000000

static atomic_uint is_taken;
static struct schedule schedule;
static bool knows_method;
static atomic_bool has_ended_plain;

void page_sampling_reset(bool is_detailed)
{
    schedule = (struct schedule){clock_now(), is_detailed, .is_slow = schedule.is_slow};
    is_taken = false;
}

static bool take_turn(bool may_wait)
{
    int64_t start = 0;

    while (atomic_exchange(&is_taken, true)) {
        start = start ? start : clock_now();
        if (!may_wait || clock_now() - start > LONGEST_WAIT_NS)
            return false;
        shared_word_wait(&is_taken, true, 1);
    }
    return true;
}

void page_sampling_end_plain(void)
{
    has_ended_plain = true;
    if (take_turn(true))
        is_taken = false;
}

/* What the first sample will cost depends on it. */
static void find_method(void)
{
    int pagemap = proc_open_own("pagemap");

    schedule.is_slow = !residency_can_scan(pagemap);
    knows_method = true;
    if (pagemap >= 0)
        close(pagemap);
}

void page_sampling_write(struct gathering *gathering)
{
    recorder.pages->add_sample(gathering->chunk, gathering->payload_size);
}

/* Only whoever asked for samples hears of their lack. */
static void warn(const char *reason)
{
    static atomic_bool given;

    if (schedule.is_detailed)
        recorder.warn_once(&given, "cannot sample the pages: %s", reason);
}

/* Gives the size of the sample, or 0. The thread of a raw writer has no standard error. */
static size_t take(enum page_sample_cause cause, const struct page_room *room,
                   page_writer_fn *raw_writer)
{
    struct sample_request request = {schedule.count + 1, cause, .is_detailed = schedule.is_detailed,
                                     .size_limit =
                                         MIN(schedule_size_limit(&schedule), room->most_bytes)};

    if (request.size_limit < LEAST_SIZE_LIMIT) {
        if (!raw_writer)
            warn("the ring is too small; raise --ring or LITL_RING");
        return 0;
    }
    if (!recorder.pages->read_clock(&request.time, !raw_writer))
        return 0;
    struct gathering *gathering = gather_sample(&request);
    if (!gathering) {
        if (!raw_writer)
            warn(errno == ENOMEM                      ? "there is no memory for it"
                 : errno == EMFILE || errno == ENFILE ? "no file descriptor is free"
                                                      : "/proc/self cannot be read");
        return 0;
    }
    size_t size = gathering->payload_size;
    (raw_writer ? raw_writer : page_sampling_write)(gathering);
    gather_free(gathering);
    return size;
}

/* A child that has recorded nothing has no trace, and a sample alone is not worth one. */
static bool take_if_due(uint64_t resident, enum occasion occasion, page_writer_fn *raw_writer)
{
    int64_t now = clock_now();
    enum page_sample_cause cause = schedule_ask(&schedule, now, resident, occasion);
    struct page_room room;

    if (cause && !knows_method) {
        find_method();
        cause = schedule_ask(&schedule, now, resident, occasion);
    }
    if (!cause || !recorder.pages->ask_room(&room) || !room.is_started)
        return true;
    schedule.is_summary = room.is_summary;
    /* Processor time, since the wait for a busy machine's processor is no cost to the program. */
    int64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);
    size_t size = take(cause, &room, raw_writer);
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
    schedule_note(&schedule, now, resident, cause, cost > 0 ? cost : clock_now() - now, size);
    return size;
}

bool page_sampling_offer(uint64_t resident, enum occasion occasion, page_writer_fn *raw_writer)
{
    if (!runtime_is_recording() || !take_turn(occasion != ON_READING))
        return true;
    schedule.demand = *recorder.pages->demand;
    bool is_done =
        (has_ended_plain && !schedule.is_detailed) || take_if_due(resident, occasion, raw_writer);
    is_taken = false;
    return is_done;
}
