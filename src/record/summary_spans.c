/* Adds up a thread's spans by region and by call path, by the rules of a profile of time. */
#include "config.h"

#include "record/summary_state.h"

/* Mutual recursion, or spans that do not nest, can give every span a path of its own. */
#define PATHS_MAX 32768
#define OPEN_SPANS_MAX 65536

static struct path_sums *add_path(struct summary *summary, struct thread_sums *thread,
                                  struct path_sums *parent, const struct open_span *span)
{
    uint64_t key =
        ((uint64_t)parent->number << 32 | span->region->number) + span->stack * 0x9e3779b97f4a7c15u;
    struct path_sums *path = map_get(&thread->children, key);

    if (path)
        return path;
    if (parent->region && thread->path_count >= PATHS_MAX) {
        thread->row[THREAD_ROW_CUT_PATHS]++;
        return add_path(summary, thread, &thread->root, span);
    }
    if (!(path = summary_add(summary, &thread->pool, &thread->children, key, sizeof *path)))
        return parent;
    *path = (struct path_sums){.parent = parent,
                               .region = span->region,
                               .number = ++thread->path_count,
                               .stack = span->stack};
    *thread->paths_end = path;
    thread->paths_end = &path->next;
    return path;
}

/* Spans past the limit all hang from the last level before it. */
ALWAYS_INLINE struct path_sums *find_path(struct summary *summary, struct thread_sums *thread,
                                          size_t depth)
{
    const struct open_span *span = &thread->open[depth - 1];
    struct path_sums *parent = thread->paths[MIN(depth, PATH_DEPTH_MAX) - 1];
    struct path_sums *path = parent->last_child;

    if (!path || path->region != span->region || path->stack != span->stack)
        path = parent->last_child = add_path(summary, thread, parent, span);
    if (depth < PATH_DEPTH_MAX)
        thread->paths[depth] = path;
    return path;
}

static bool widen(struct summary *summary, struct thread_sums *thread, struct path_sums *path,
                  uint64_t duration)
{
    uint64_t shortest = path->range ? MIN(path->shortest, duration) : duration;
    uint64_t longest = path->range ? MAX(path->shortest + path->range - 1, duration) : duration;
    uint32_t first = durations_bucket(shortest) & ~(DURATION_STEPS - 1);
    uint32_t count = (durations_bucket(longest) | (DURATION_STEPS - 1)) + 1 - first;

    if (count != path->bucket_count) {
        uint64_t *buckets = pool_take_zeroed(&thread->pool, count * sizeof *buckets);

        if (!buckets) {
            summary->has_failed = true;
            return false;
        }
        if (path->buckets)
            memcpy(buckets + (path->first_bucket - first), path->buckets,
                   path->bucket_count * sizeof *buckets);
        pool_give(&thread->pool, path->buckets, path->bucket_count * sizeof *buckets);
        path->buckets = buckets;
    }
    path->first_bucket = first;
    path->bucket_count = count;
    path->shortest = shortest;
    path->range = longest - shortest + 1;
    return true;
}

/* Counts the calls of a span that has ended, `timed` of which took `each`. */
ALWAYS_INLINE void count(struct summary *summary, struct thread_sums *thread,
                         const struct open_span *span, uint64_t timed, uint64_t each)
{
    struct path_sums *path = span->path;

    path->calls += span->calls;
    if (likely(timed) &&
        (likely(each - path->shortest < path->range) || widen(summary, thread, path, each)))
        path->buckets[durations_bucket(each) - path->first_bucket] += timed;
}

/* Takes the latest span of a region off the stack. It lies just above that until the next begin. */
ALWAYS_INLINE struct open_span *close_span(struct summary *summary, struct thread_sums *thread,
                                           struct region_sums *region, uint64_t now,
                                           uint64_t allocated)
{
    size_t depth = --thread->depth, place = depth;
    struct open_span *open = thread->open;

    if (!--region->open) {
        region->inclusive += now;
        region->allocated += allocated;
    }
    if (unlikely(open[place].region != region)) {
        while (open[place].region != region)
            place--;
        struct open_span ended = open[place];
        memmove(open + place, open + place + 1, (depth - place) * sizeof *open);
        open[depth] = ended;
        /* The spans that began within it go on, under another path. */
        while (++place <= depth && place < PATH_DEPTH_MAX)
            find_path(summary, thread, place);
    }
    thread->path =
        depth < PATH_DEPTH_MAX ? thread->paths[depth] : find_path(summary, thread, depth);
    return &open[depth];
}

/* Takes the innermost span to have ended at its pause, and gives its later time to what is around.
 */
static void end_at_pause(struct summary *summary, struct thread_sums *thread)
{
    const struct open_span *span = &thread->open[thread->depth - 1];
    struct path_sums *path = span->path;
    uint64_t time = time_or_zero(path->exclusive - span->at_pause.path_exclusive);
    uint64_t allocated = path->allocated - span->at_pause.path_allocated;

    close_span(summary, thread, span->region, span->at_pause.now, span->at_pause.allocated);
    path->exclusive -= time;
    path->allocated -= allocated;
    thread->path->exclusive += time;
    thread->path->allocated += allocated;
    count(summary, thread, span, !!span->calls, span->at_pause.now - span->start);
    span->region->unended++;
    thread->row[THREAD_ROW_INTERRUPTED]++;
}

/* A reader looks ahead for the ends that never come. Here only the next event can tell. */
static bool has_lost_its_end(const struct open_span *span, const struct event_sums *next)
{
    if (next->action == ACTION_BEGIN)
        return span_is_call(span->region->tracer) || span->region == next->region;
    return span->region != next->region && next->region->open;
}

void summary_pause_spans(struct thread_sums *thread, uint64_t now)
{
    if (thread->depth)
        summary_advance(thread, now);
    /* The tracer of functions makes up for a pause itself. */
    for (size_t i = 0; i < thread->depth; i++) {
        struct open_span *span = &thread->open[i];

        if (span->is_suspect || span->region->tracer == TRACER_FUNCTIONS)
            continue;
        span->is_suspect = true;
        span->at_pause.now = thread->own.now;
        span->at_pause.allocated = thread->own.allocated;
        span->at_pause.path_exclusive = span->path->exclusive;
        span->at_pause.path_allocated = span->path->allocated;
    }
}

void summary_end_spans(struct summary *summary, struct thread_sums *thread, bool all)
{
    while (thread->depth && (all || thread->open[thread->depth - 1].is_suspect)) {
        const struct open_span *span = &thread->open[thread->depth - 1];

        if (span->is_suspect) {
            end_at_pause(summary, thread);
            continue;
        }
        close_span(summary, thread, span->region, thread->own.now, thread->own.allocated);
        count(summary, thread, span, !!span->calls, thread->own.now - span->start);
        span->region->unended++;
    }
}

static uint64_t field(const struct carry_event *event, int8_t place)
{
    return place < event->word_count ? event->words[place] : 0;
}

static bool is_inside_mpi(const struct thread_sums *thread)
{
    for (size_t i = 0; i < thread->depth; i++)
        if (thread->open[i].region->tracer == TRACER_MPI)
            return true;
    return false;
}

static void begin_special(struct thread_sums *thread, const struct span_fields *has,
                          struct open_span *span, const struct carry_event *event)
{
    /* The threads that MPI joins are its helpers, which sleep. */
    if (has->is_join)
        thread->own.joining =
            has->joined < 0 || is_inside_mpi(thread) ? 0 : (uint32_t)field(event, has->joined);
    if (has->is_resumed)
        span->calls = 0;
    if (has->count >= 0)
        span->calls = time_or_zero(field(event, has->count));
    if (has->thread >= 0 && field(event, has->thread))
        thread->own.is_worker = !thread->own.is_main;
    if (has->level >= 0 && !field(event, has->level))
        thread->row[THREAD_ROW_MPI_PAUSES]++;
}

/* A span's calls are those of its `count`. Of folded polls, only `inside` is their time. */
static void end_special(struct summary *summary, struct thread_sums *thread,
                        const struct span_fields *has, struct open_span *span,
                        const struct carry_event *event)
{
    uint64_t time = thread->own.now - span->start;

    if (has->is_join && thread->own.joining &&
        (uint64_t)thread->own.last_event - (uint64_t)span->time > JOIN_WITHOUT_WAIT_NS)
        summary_note_join(summary, thread, thread->own.last_event);
    if (has->count >= 0)
        span->calls = time_or_zero(field(event, has->count));
    if (has->inside < 0) {
        count(summary, thread, span, !!span->calls, time);
        return;
    }
    uint64_t inside = time_or_zero(field(event, has->inside));
    span->path->exclusive -= time - inside;
    span->region->inclusive -= span->region->open ? 0 : time - inside;
    thread->path->exclusive += time - inside;
    count(summary, thread, span, span->calls, inside / MAX(span->calls, 1));
}

static bool make_room(struct summary *summary, struct thread_sums *thread)
{
    struct open_span *open =
        thread->depth == OPEN_SPANS_MAX
            ? NULL
            : summary_grow(summary, &thread->pool, thread->open, &thread->open_capacity,
                           thread->depth + 1, sizeof *open);

    if (open)
        thread->open = open;
    return open;
}

ALWAYS_INLINE void begin(struct summary *summary, struct thread_sums *thread,
                         const struct event_sums *kind, const struct carry_event *event)
{
    struct region_sums *region = kind->region;
    struct tenant *own = &thread->own;

    if (unlikely(thread->depth == thread->open_capacity) && !make_room(summary, thread)) {
        region->skipped++;
        summary->too_deep++;
        return;
    }
    struct open_span *span = &thread->open[thread->depth++];
    span->region = region;
    span->start = own->now;
    span->calls = 1;
    span->time = own->last_event;
    span->stack = (uint32_t)field(event, (int8_t)kind->field_count);
    span->is_suspect = false;
    thread->path = span->path = find_path(summary, thread, thread->depth);
    thread->row[THREAD_ROW_CUT_PATHS] += thread->depth > PATH_DEPTH_MAX;
    own->tracers |= 1u << region->tracer;
    if (!region->open++) {
        region->inclusive -= own->now;
        region->allocated -= own->allocated;
    }
    if (thread->depth == 1 && own->is_main) {
        span->path->lead_in += thread->root.exclusive - own->outside_at_begin;
        own->outside_at_begin = thread->root.exclusive;
    }
    if (unlikely(kind->has.is_special))
        begin_special(thread, &kind->has, span, event);
}

void summary_take_span(struct summary *summary, struct thread_sums *thread,
                       const struct event_sums *kind, const struct carry_event *event)
{
    while (thread->depth && unlikely(thread->open[thread->depth - 1].is_suspect) &&
           has_lost_its_end(&thread->open[thread->depth - 1], kind))
        end_at_pause(summary, thread);
    if (kind->action == ACTION_BEGIN) {
        begin(summary, thread, kind, event);
    } else if (unlikely(kind->region->skipped)) {
        kind->region->skipped--;
    } else if (unlikely(!kind->region->open)) {
        thread->row[THREAD_ROW_UNBEGUN]++;
    } else {
        struct open_span *span =
            close_span(summary, thread, kind->region, thread->own.now, thread->own.allocated);

        if (unlikely(kind->has.is_special))
            end_special(summary, thread, &kind->has, span, event);
        else
            count(summary, thread, span, !!span->calls, thread->own.now - span->start);
    }
}
