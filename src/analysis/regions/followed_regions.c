/* Keeps each thread's reading from one look to the next. A tally counts the open spans of only one
 * thread, so between its turns a thread's are taken out. For a sum, copies of the readings are
 * finished, and what that adds to the tallies is taken back afterwards. */
#include "config.h"

#include "analysis/regions/followed_regions.h"

#include "analysis/regions/read_thread.h"
#include "read/roles.h"

/* A thread that has not polled for this long has gone on to other work. */
#define POLL_GAP_NS 100000000

struct followed_thread {
    struct thread_reading reading;
    size_t edge_count; /* that its clock knows of */
    bool is_past_range;
};

struct tally_sums {
    struct profile_counts counts;
    uint64_t outside, idle;
    int64_t first_time, last_time;
};

struct followed_tally {
    struct tally tally;
    const struct followed *followed;
    int64_t from, time;
    time_edges_t edges;
    struct table threads, thread_ends, no_unended;

    struct tally_sums saved;
    VEC(struct saved_region {
        struct region_totals totals;
        uint64_t unended;
    })
    saved_regions;
};

static void count_open_spans(struct open_regions *open, bool is_turn)
{
    for (uint32_t place = open->spans.top; place; place = open->spans.pool.items[place - 1].below) {
        struct region_tally *region = (struct region_tally *)open->spans.pool.items[place - 1].name;

        if (is_turn)
            region_tally_open(region, open->now, open->allocated);
        else
            region_tally_close(region, open->now, open->allocated);
    }
}

/* The edges may have moved in memory, and have more among them. */
static void begin_turn(struct followed_tally *own, struct followed_thread *thread,
                       struct nested_spans *nested)
{
    struct thread_reading *reading = &thread->reading;

    nested_spans_start(reading->nested = nested);
    reading->process_end = own->time;
    if (thread->edge_count != own->edges.count) {
        reading->clock = counted_clock_start(&own->edges);
        while (counted_clock_pass(&reading->clock, reading->last_time))
            continue;
    }
    thread->edge_count = own->edges.count;
    count_open_spans(&reading->open, true);
}

static const litl_event_t *first_event(struct followed_regions *job, struct followed_tally *own,
                                       const struct thread *thread)
{
    cursor_clear(&job->range.cursor);
    own->tally.has_failed |= !cursor_add(&job->range.cursor, thread, INT64_MIN, false);
    return own->tally.has_failed ? NULL : cursor_next(&job->range.cursor);
}

/* Spans that lose their ends cannot be known ahead, so only calls are ended at a loss. */
static struct followed_thread *add_thread(struct followed_regions *job, struct followed_tally *own,
                                          const struct thread *thread, const litl_event_t *event)
{
    struct followed_thread *added = table_add(&own->threads, thread->number, sizeof *added);

    if (!added)
        return NULL;
    added->edge_count = own->edges.count;
    added->reading = (struct thread_reading){{.tally = &own->tally, .process = thread->process},
                                             .range = &job->range,
                                             .heap = roles_find_heap(thread->process->input, NULL),
                                             .unended = &own->no_unended,
                                             .knows_unended = true,
                                             .thread = thread,
                                             .first_clock = counted_clock_start(&own->edges),
                                             .thread_ends = &own->thread_ends};
    thread_reading_start(&added->reading, event);
    return added;
}

static bool take_thread(struct followed_regions *job, struct followed_tally *own,
                        const struct thread *thread)
{
    struct followed_thread *known = table_get(&own->threads, thread->number);
    const litl_event_t *event =
        known && known->is_past_range ? NULL : first_event(job, own, thread);
    struct nested_spans nested;

    if (!event)
        return !own->tally.has_failed;
    if (!known && !(known = add_thread(job, own, thread, event)))
        return false;
    begin_turn(own, known, &nested);
    known->is_past_range = !thread_reading_take(&known->reading, event);
    nested_spans_hand_over(&known->reading);
    count_open_spans(&known->reading.open, false);
    return !own->tally.has_failed;
}

static void free_thread(void *thread)
{
    open_regions_free(&((struct followed_thread *)thread)->reading.open);
    free(thread);
}

static void finish_threads(struct followed_tally *own)
{
    struct nested_spans nested;

    for (size_t i = 0; i < own->threads.capacity; i++) {
        struct followed_thread *thread = own->threads.slots[i].value;

        if (thread) {
            begin_turn(own, thread, &nested);
            thread_reading_finish(&thread->reading, !thread->is_past_range);
        }
    }
    table_free(&own->threads, free_thread);
    table_free(&own->thread_ends, free);
    own->edges.count = 0;
}

static struct followed_tally *add_tally(struct followed_regions *job, struct followed *followed)
{
    struct followed_tally *own =
        vec_reserve(&job->tallies, job->tallies.count + 1) ? calloc(1, sizeof *own) : NULL;

    if (!own)
        return NULL;
    own->followed = followed;
    own->tally.first_time = INT64_MAX;
    own->tally.last_time = own->time = INT64_MIN;
    return followed->own = job->tallies.items[job->tallies.count++] = own;
}

/* After a ring has overtaken it, time counts again from where the ring is kept. */
static bool find_edges(struct followed_regions *job, struct followed_tally *own)
{
    const struct process *process = own->followed->process;
    struct selection range = job->range;

    range.from = MAX(range.from, MAX(process->info.kept_from, own->time));
    return own->edges.count ? time_edges_extend(&own->edges, process)
                            : time_edges_find(&own->edges, process, &range);
}

static bool list_new_tids(struct followed_tally *own)
{
    VEC_FOR_EACH (thread, &own->followed->process->threads)
        if (!table_get(&own->threads, thread->number) &&
            !thread_ends_add(&own->thread_ends, thread))
            return false;
    return true;
}

static bool take_process(struct followed_regions *job, struct followed *followed)
{
    const struct process *process = followed->process;
    struct followed_tally *own = followed->own;

    if (!own && !process->threads.count)
        return true;
    if (!own && !(own = add_tally(job, followed)))
        return false;
    if (followed->has_restarted)
        finish_threads(own);
    bool has_memory = !process->threads.count || (find_edges(job, own) && list_new_tids(own));
    VEC_FOR_EACH (thread, &process->threads)
        if (has_memory && filter_wants_thread(job->filter, thread))
            has_memory = take_thread(job, own, thread);
    own->time = followed->time;
    if (followed->is_done)
        finish_threads(own);
    return has_memory && !own->tally.has_failed;
}

bool followed_regions_take(struct followed_regions *job, const struct follower *follower)
{
    bool has_memory = true;

    if (!job->range.filter && follower->news.count) {
        selection_init(&job->range, job->filter, follower->set, false);
        job->range.cursor.wants_recorder_events = job->range.cursor.has_few_streams = true;
    }
    VEC_FOR_EACH (followed, &follower->news)
        if (has_memory && (followed->own || filter_wants_process(job->filter, followed->process)))
            has_memory = take_process(job, followed);
    return has_memory && !follower->set->report.lacked_memory;
}

static bool save(struct followed_tally *own)
{
    const struct tally *tally = &own->tally;

    own->saved = (struct tally_sums){tally->counts, tally->outside, tally->idle, tally->first_time,
                                     tally->last_time};
    own->saved_regions.count = 0;
    VEC_FOR_EACH (region, &tally->regions)
        if (!vec_push(&own->saved_regions, (struct saved_region){region->totals, region->unended}))
            return false;
    return true;
}

static void restore(struct followed_tally *own)
{
    struct tally *tally = &own->tally;

    tally->counts = own->saved.counts;
    tally->outside = own->saved.outside;
    tally->idle = own->saved.idle;
    tally->first_time = own->saved.first_time;
    tally->last_time = own->saved.last_time;
    for (size_t i = 0; i < tally->regions.count; i++) {
        struct saved_region saved =
            i < own->saved_regions.count ? own->saved_regions.items[i] : (struct saved_region){0};

        tally->regions.items[i]->totals = saved.totals;
        tally->regions.items[i]->unended = saved.unended;
    }
}

static bool copy_thread(struct followed_thread *copy, const struct followed_thread *thread)
{
    const struct open_regions *open = &thread->reading.open;
    struct open_regions *own = &copy->reading.open;

    *copy = *thread;
    own->exclusive = open->exclusive == &open->outside ? &own->outside : open->exclusive;
    memset(&own->slots, 0, sizeof own->slots);
    if (!spans_unshare(&own->spans) || !vec_reserve(&own->slots, open->slots.capacity))
        return false;
    if (open->slots.capacity)
        memcpy(own->slots.items, open->slots.items,
               open->slots.capacity * sizeof *own->slots.items);
    return true;
}

/* Takes the events that may still change. Gives the first, as a place, if they are MPI's polls. */
static struct thread_place take_unsettled(struct followed_regions *job, struct followed_tally *own,
                                          struct followed_thread *thread, int64_t *since)
{
    struct thread_reading *reading = &thread->reading;
    const litl_event_t *event =
        thread->is_past_range ? NULL : first_event(job, own, reading->thread);
    const struct definition *definition = event ? event_definition(event) : NULL;
    struct thread_place place = {.thread = reading->thread};

    if (definition && definition->tracer == TRACER_MPI) {
        place = (struct thread_place){reading->thread, event->name, TRACER_MPI, true, 0};
        *since = event->time;
    }
    if (event)
        thread->is_past_range = !thread_reading_take(reading, event);
    nested_spans_hand_over(reading);
    return place;
}

static bool sum_thread(struct followed_regions *job, struct followed_tally *own,
                       const struct followed_thread *thread, thread_places_t *places)
{
    struct followed_thread copy;
    struct thread_reading *reading = &copy.reading;
    struct nested_spans nested;
    bool has_memory = copy_thread(&copy, thread);
    int64_t since = 0;

    if (has_memory) {
        begin_turn(own, &copy, &nested);
        struct thread_place place = take_unsettled(job, own, &copy, &since);
        const struct open_span *top = spans_innermost(&reading->open.spans);

        if (!place.is_polling || time_between(reading->last_time, own->time) > POLL_GAP_NS) {
            const struct region_tally *region = top ? top->name : NULL;

            place = (struct thread_place){reading->thread, region ? region->name : NULL,
                                          region ? region->tracer : TRACER_NONE, false, 0};
            since = top ? reading->open.slots.items[spans_slot(&reading->open.spans, top)].time
                        : reading->last_time;
        }
        place.time = (uint64_t)MAX(time_between(since, own->time), 0);
        has_memory =
            !(place.name || (reading->is_main && reading->tracers)) || vec_push(places, place);
        thread_reading_finish(reading, !copy.is_past_range);
    }
    open_regions_free(&reading->open);
    return has_memory;
}

static int compare_places(const void *a, const void *b)
{
    const struct thread_place *first = a, *second = b;
    int order = larger_first(first->time, second->time);

    if (!order)
        order = per_process_compare(first->thread->process, second->thread->process);
    return order ? order : COMPARE(first->thread->number, second->thread->number);
}

bool followed_regions_sum(struct followed_regions *job, struct region_profile *profile,
                          thread_places_t *places)
{
    struct tally **tallies = array_alloc(profile->input->processes.count, sizeof(struct tally *));
    bool has_memory = tallies;

    VEC_FOR_EACH (own, &job->tallies) {
        if (!(has_memory = has_memory && save(own)))
            break;
        own->time = own->followed->time;
        own->tally.frames.count = 0;
        tallies[own->followed->process->index] = &own->tally;
        for (size_t i = 0; has_memory && i < own->threads.capacity; i++)
            has_memory = !own->threads.slots[i].value ||
                         sum_thread(job, own, own->threads.slots[i].value, places);
        has_memory = has_memory && !own->tally.has_failed;
    }
    has_memory = has_memory && regions_add_up(profile, tallies);
    VEC_FOR_EACH (own, &job->tallies)
        restore(own);
    free(tallies);
    vec_sort(places, compare_places);
    return has_memory;
}

void followed_regions_free(struct followed_regions *job)
{
    VEC_FOR_EACH (own, &job->tallies) {
        table_free(&own->threads, free_thread);
        table_free(&own->thread_ends, free);
        tally_free(&own->tally);
        free(own->edges.items);
        free(own->saved_regions.items);
        free(own);
    }
    free(job->tallies.items);
    cursor_free(&job->range.cursor);
    *job = (struct followed_regions){.filter = job->filter};
}
