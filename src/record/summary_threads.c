/* Keeps a summary's totals for each thread, and counts its events and samples.
 *
 * Once many threads have ended, a new one adds to the totals of an old one. So their number follows
 * the threads that run at once. */
#include "config.h"

#include "record/summary_state.h"

#define ENDED_THREADS_KEPT 64

static uint64_t add_ending(const struct summary *summary, const struct thread_sums *thread,
                           int64_t until, bool was_awaited, uint64_t *ending)
{
    const struct tenant *own = &thread->own;
    unsigned tracers = own->tracers | (unsigned)was_awaited << TRACER_PTHREAD;
    int64_t end = own->last_event;
    uint64_t now = own->now;

    if (own->is_main || thread->depth) {
        end = MAX(end, until);
        now += time_or_zero(pause_clock_read(&summary->clock, end) - now);
    } else if (was_awaited) {
        end = MAX(end, own->joined_time);
        now += time_or_zero(own->joined_now - now);
    }
    ending[ENDING_TIME] = (uint64_t)MAX((int64_t)ending[ENDING_TIME], end);
    ending[ENDING_WITH_SPANS] += tracers != 0;
    /* A library's helper, such as MPI's, shows only its I/O. It sleeps for the rest of its time. */
    if (tracers & ~(own->is_main ? 0 : 1u << TRACER_IO))
        ending[own->is_worker ? ENDING_IDLE : ENDING_OUTSIDE] +=
            time_or_zero(thread->root.exclusive + (thread->depth ? 0 : now - own->now));
    return now;
}

uint64_t summary_finish_row(const struct summary *summary, const struct thread_sums *thread,
                            int64_t until, uint64_t row[THREAD_ROW_COLUMNS])
{
    const struct tenant *own = &thread->own;

    memmove(row, thread->row, sizeof thread->row);
    if (!own->has_events)
        return own->now;
    row[THREAD_ROW_LAST_EVENT] =
        (uint64_t)MAX((int64_t)row[THREAD_ROW_LAST_EVENT], own->last_event);
    row[THREAD_ROW_JOINER] = thread->tenants == 1 ? own->joiner : 0;
    add_ending(summary, thread, until, own->joiner, row + THREAD_ROW_JOINED);
    return add_ending(summary, thread, until, false, row + THREAD_ROW_ALONE);
}

/* An update since its end has folded the join that waited for it, if any did so soon. */
static struct thread_sums *take_ended(struct summary *summary)
{
    struct thread_sums *thread;

    while ((thread = summary->ended) && summary->ended_count > ENDED_THREADS_KEPT &&
           thread->ended_at <= summary->updates) {
        summary->ended = thread->next_ended;
        summary->ended_count--;
        thread->is_listed_as_ended = false;
        if (!thread->ended_at || thread->own.is_main)
            continue;
        map_remove(&summary->threads_by_number, thread->own.number);
        summary_end_spans(summary, thread, true);
        summary_finish_row(summary, thread, INT64_MIN, thread->row);
        thread->own = (struct tenant){0};
        thread->row[THREAD_ROW_JOINER] = 0;
        thread->root.exclusive = thread->ended_at = thread->description_size = 0;
        return thread;
    }
    return NULL;
}

static struct thread_sums *add_thread(struct summary *summary)
{
    struct thread_sums *thread = pool_take_zeroed(&summary->threads_pool, sizeof *thread);

    if (!thread)
        return NULL;
    thread->pool.options = &summary_memory;
    thread->events_end = &thread->events;
    thread->regions_end = &thread->regions;
    thread->samples_end = &thread->samples;
    thread->paths_end = &thread->root.next;
    thread->path = thread->paths[0] = &thread->root;
    *summary->threads_end = thread;
    summary->threads_end = &thread->next;
    return thread;
}

/* Needs the threads' lock. Null when out of memory. */
static struct thread_sums *find_thread(struct summary *summary, uint32_t number)
{
    struct thread_sums *thread = map_get(&summary->threads_by_number, number);

    if (thread)
        return thread;
    if ((!(thread = take_ended(summary)) && !(thread = add_thread(summary))) ||
        !map_put(&summary->threads_by_number, &summary->threads_pool, number, thread)) {
        summary->has_failed = true;
        return NULL;
    }
    thread->own.number = number;
    thread->tenants++;
    return thread;
}

/* Only the lane of the first level has the thread's node. */
void summary_describe_thread(struct summary *summary, const uint8_t *payload, size_t size)
{
    const uint8_t *at = payload, *end = payload + MIN(size, DESCRIPTION_SIZE);
    struct meta_item item;
    uint64_t number = 0, tid = 0;
    bool has_node = false;

    while (meta_next(&at, end, &item)) {
        number = item.tag == THREAD_NUMBER ? item.number : number;
        tid = item.tag == THREAD_TID ? item.number : tid;
        has_node |= item.tag == THREAD_NODE;
    }
    lock_take(&summary->threads_lock);
    struct thread_sums *thread = find_thread(summary, (uint32_t)number);
    if (thread && (has_node || size > DESCRIPTION_SIZE || !thread->description_size)) {
        thread->own.tid = (uint32_t)tid;
        thread->description_size = (uint16_t)(at - payload);
        memcpy(thread->description, payload, thread->description_size);
    }
    lock_release(&summary->threads_lock);
}

void summary_end_thread(void *context, struct carry_thread *ended)
{
    struct summary *summary = context;

    lock_take(&summary->threads_lock);
    struct thread_sums *thread = map_get(&summary->threads_by_number, ended->number);
    ended->own = NULL;
    if (thread)
        thread->ended_at = summary->updates + 1;
    if (thread && !thread->is_listed_as_ended) {
        thread->is_listed_as_ended = true;
        thread->next_ended = NULL;
        *(summary->ended ? summary->ended_end : &summary->ended) = thread;
        summary->ended_end = &thread->next_ended;
        summary->ended_count++;
    }
    if (++summary->newly_ended % (ENDED_THREADS_KEPT / 2) == 0)
        summary_hurry();
    lock_release(&summary->threads_lock);
}

/* A reader goes through the threads by their numbers, so only an older one's join counts. */
void summary_note_join(struct summary *summary, const struct thread_sums *joiner, int64_t time)
{
    lock_take(&summary->threads_lock);
    for (struct thread_sums *thread = summary->threads; thread; thread = thread->next)
        if (thread->own.tid == joiner->own.joining && thread->own.number > joiner->own.number) {
            thread->own.joiner = joiner->own.number;
            thread->own.joined_time = time;
            thread->own.joined_now = joiner->own.now;
        }
    lock_release(&summary->threads_lock);
}

static struct thread_sums *adopt(struct summary *summary, const struct carry_event *event)
{
    lock_take(&summary->threads_lock);
    struct thread_sums *thread = find_thread(summary, event->thread->number);
    if (thread) {
        thread->ended_at = 0;
        thread->own.tid = event->thread->tid;
    }
    lock_release(&summary->threads_lock);
    if (!thread || thread->own.has_events)
        return event->thread->own = thread;
    thread->own.has_events = true;
    thread->own.is_main = event->thread->tid == summary->pid;
    thread->own.last_event = thread->own.is_main ? MIN(event->time, summary->start) : event->time;
    thread->own.now = pause_clock_read(&summary->clock, thread->own.last_event);
    if (!thread->has_row) {
        thread->has_row = true;
        thread->row[THREAD_ROW_START] = (uint64_t)thread->own.last_event;
        thread->row[THREAD_ROW_FIRST_EVENT] = thread->row[THREAD_ROW_LAST_EVENT] =
            thread->row[THREAD_ROW_ALONE + ENDING_TIME] =
                thread->row[THREAD_ROW_JOINED + ENDING_TIME] = (uint64_t)event->time;
    }
    return event->thread->own = thread;
}

static struct region_sums *find_region(struct summary *summary, struct thread_sums *thread,
                                       const struct definition *definition)
{
    uint64_t key = hash_string(definition->key.tracer + 1, definition->key.name);
    struct region_sums *region = map_get(&thread->by_name, key);

    if (!region &&
        (region = summary_add(summary, &thread->pool, &thread->by_name, key, sizeof *region))) {
        region->number = (uint32_t)thread->by_name.count - 1;
        region->definition = definition->id;
        region->tracer = definition->key.tracer;
        *thread->regions_end = region;
        thread->regions_end = &region->next;
    }
    return region;
}

static void choose_action(struct summary *summary, struct thread_sums *thread,
                          struct event_sums *kind, unsigned type,
                          const struct definition *definition)
{
    const struct definition_key *key = &definition->key;

    kind->field_count = (uint8_t)key->field_count;
    kind->operation = key->operation;
    if (type == RECORD_ALLOC || type == RECORD_REALLOC) {
        kind->action = ACTION_ALLOCATE;
        kind->is_sampled = key->role == ROLE_MALLOC_HEAP && summary->sample_interval;
        kind->is_profiled =
            summary->traces_malloc ? key->role == ROLE_MALLOC_HEAP : !strcmp(key->name, "malloc");
    } else if (key->kind == LITL_KIND_BEGIN || key->kind == LITL_KIND_END) {
        kind->has = span_fields_of(key->fields, key->field_count, key->tracer, key->operation);
        if ((kind->region = find_region(summary, thread, definition)))
            kind->action = key->kind == LITL_KIND_BEGIN ? ACTION_BEGIN : ACTION_END;
    } else if (key->tracer == TRACER_CPU && key->field_count) {
        kind->action = ACTION_SAMPLE;
    }
}

static struct event_sums *find_kind(struct summary *summary, struct thread_sums *thread,
                                    const struct carry_event *event, uint64_t key)
{
    struct event_sums *kind = map_get(&thread->by_code, key);

    if (kind || !(kind = summary_add(summary, &thread->pool, &thread->by_code, key, sizeof *kind)))
        return kind;
    kind->key = key;
    *thread->events_end = kind;
    thread->events_end = &kind->next;
    if (event->type < RECORD_NAMED)
        return kind;
    const struct definition *definition = event->code > MAX_DEFINITIONS
                                              ? summary_find_function(summary, event->code)
                                              : define_get(event->code);
    if (definition && definition->key.name)
        choose_action(summary, thread, kind, event->type, definition);
    return kind;
}

ALWAYS_INLINE void take_allocation(const struct summary *summary, struct thread_sums *thread,
                                   struct event_sums *kind, const struct carry_event *event)
{
    size_t first = event->type == RECORD_REALLOC;

    if (unlikely(event->word_count <= first + HEAP_SIZE || !event->words[first + HEAP_ADDRESS]))
        return;
    uint64_t size = event->words[first + HEAP_SIZE];
    if (unlikely(kind->is_sampled) && size) {
        double weight = summary_weight(size, summary->sample_interval);

        kind->sampled_blocks += weight;
        kind->sampled_bytes += weight * (double)size;
        size = (uint64_t)MIN(weight * (double)size + 0.5, 0x1p62);
    } else {
        kind->allocated.blocks++;
        kind->allocated.bytes += size;
    }
    if (kind->is_profiled) {
        thread->own.allocated += size;
        thread->path->allocated += size;
    }
}

static void take_sample(struct summary *summary, struct thread_sums *thread,
                        const struct event_sums *kind, const struct carry_event *event)
{
    uint64_t stack = event->word_count > kind->field_count ? event->words[kind->field_count] : 0;
    uint64_t key = (uint64_t)kind->operation << 32 | (uint32_t)stack;
    struct sample_sums *sample = map_get(&thread->by_sample, key);

    if (!thread->samples)
        thread->row[THREAD_ROW_FIRST_SAMPLE] = (uint64_t)event->time;
    thread->row[THREAD_ROW_LAST_SAMPLE] = (uint64_t)event->time;
    if (!sample) {
        if (!(sample =
                  summary_add(summary, &thread->pool, &thread->by_sample, key, sizeof *sample)))
            return;
        sample->row[SAMPLES_OPERATION] = kind->operation;
        sample->row[SAMPLES_STACK] = stack;
        *thread->samples_end = sample;
        thread->samples_end = &sample->next;
    }
    sample->row[SAMPLES_COUNT]++;
    sample->row[SAMPLES_TIME] += event->word_count ? event->words[0] : 0;
}

void summary_take_event(struct summary *summary, const struct carry_event *event)
{
    struct thread_sums *thread = event->thread->own;
    uint64_t key = (uint64_t)event->type << 32 | event->code;

    if (unlikely(!thread) && !(thread = adopt(summary, event)))
        return;
    struct event_sums **recent = &thread->recent[(event->code + 16u * event->type) % RECENT_EVENTS];
    if (unlikely(!*recent || (*recent)->key != key) &&
        !(*recent = find_kind(summary, thread, event, key)))
        return;
    struct event_sums *kind = *recent;
    int64_t time = MAX(event->time, thread->own.last_event);
    uint64_t *gap = &thread->row[THREAD_ROW_SHORTEST_GAP];

    kind->count++;
    *gap = shorter_gap(*gap, (uint64_t)time - (uint64_t)thread->own.last_event);
    thread->own.last_event = time;
    summary_advance(thread, pause_clock_read(&summary->clock, time));
    if (kind->action == ACTION_ALLOCATE)
        take_allocation(summary, thread, kind, event);
    else if (kind->action == ACTION_BEGIN || kind->action == ACTION_END)
        summary_take_span(summary, thread, kind, event);
    else if (unlikely(kind->action == ACTION_SAMPLE))
        take_sample(summary, thread, kind, event);
}
