/* Reads a thread's events beside its stretches, and charges each moment to the innermost span. What
 * lies in no span goes to the samples taken there, and the rest to the calls before and after. */
#include "config.h"

#include "analysis/waits/work_charges.h"

#include "analysis/waits/work_sweep.h"
#include "format/cpu_events.h"

static void move_to(struct sweep *sweep, int64_t time)
{
    const struct place_in_code *place = innermost(sweep);
    double ns = 0;

    for (; sweep->at < sweep->changes.count && sweep->changes.items[sweep->at].time < time;
         sweep->at++) {
        const struct change *change = &sweep->changes.items[sweep->at];

        ns += sweep->weight * (double)ns_between(sweep->now, change->time);
        sweep->now = change->time;
        sweep->depth += change->depth;
        sweep->weight = sweep->depth ? sweep->weight + change->weight : 0;
    }
    ns += sweep->depth ? sweep->weight * (double)ns_between(sweep->now, time) : 0;
    sweep->now = time;
    if (place && place->may_poll)
        sweep->poll_ns += ns;
    else if (place)
        charge(sweep, (struct charge){WORK_SPAN, *place, .ns = ns});
    else
        sweep->outside += ns;
}

static void end_outside(struct sweep *sweep, struct place_in_code next)
{
    charge(sweep, (struct charge){WORK_BETWEEN, sweep->previous, next, sweep->outside});
    sweep->outside = 0;
}

static void end_span(struct sweep *sweep, const litl_event_t *event)
{
    const uint64_t *inside =
        innermost(sweep) && innermost(sweep)->may_poll ? polls_time_inside(event) : NULL;
    const struct open_span *span;

    if (!inside) {
        polls_end_single_call(sweep);
        sweep->polls.count = 0;
    }
    if (!spans_end(&sweep->spans, event->name, &span)) {
        sweep->has_failed = true;
    } else if (span) {
        sweep->previous = sweep->places.items[spans_slot(&sweep->spans, span)];
        if (inside)
            polls_end_run(sweep, sweep->previous, *inside);
        if (event->time < sweep->kept_from)
            sweep->previous = (struct place_in_code){0};
    }
}

static void take_sample(struct sweep *sweep, const litl_event_t *event)
{
    const struct place_in_code *place = innermost(sweep);
    const struct charge sample = {WORK_SAMPLED, .place.stack = event->stack,
                                  .ns = sweep->weight * (double)event->values->u};

    if (!place || place->is_vague)
        charge(sweep, sample);
    else if (place->may_poll && sample.ns > 0)
        sweep->has_failed |= !vec_push(&sweep->poll_samples, sample);
}

static void take_event(struct sweep *sweep, const litl_event_t *event)
{
    const struct definition *definition = event_definition(event);
    const struct open_span *span;

    if (event->kind == LITL_KIND_BEGIN) {
        struct place_in_code place = {event->name, event->stack,
                                      definition && (is_omp(definition, OMP_OP_PARALLEL) ||
                                                     is_omp(definition, OMP_OP_WORK) ||
                                                     is_omp(definition, OMP_OP_TASK)),
                                      may_poll(definition)};

        move_to(sweep, sweep->poll_start = event->time);
        polls_end_single_call(sweep);
        end_outside(sweep, place);
        if (vec_reserve(&sweep->places, sweep->spans.pool.count + 1) &&
            (span = spans_begin(&sweep->spans, event->name)))
            sweep->places.items[spans_slot(&sweep->spans, span)] = place;
        else
            sweep->has_failed = true;
    } else if (event->kind == LITL_KIND_END) {
        move_to(sweep, event->time);
        end_span(sweep, event);
    } else if (definition && definition->tracer == TRACER_CPU &&
               definition->operation == CPU_SAMPLE && event->field_count &&
               event->fields->type == LITL_FIELD_UINT) {
        move_to(sweep, event->time);
        take_sample(sweep, event);
    }
}

/* Gives the place after the empty spans and the instants that come next in the window, and end
 * before `until`; and in `*last_begin` that of the last such span. It takes nothing. */
static uint32_t find_empty_spans(const struct stream_reader *reader, uint32_t limit, int64_t until,
                                 uint32_t *last_begin)
{
    const struct event_layout *layouts = reader->layouts;
    const uint64_t *tags = reader->tags;
    uint32_t at = reader->at;

    for (uint32_t end = at; end < limit; at = ++end) {
        const litl_event_t *first = &layouts[tags[at]].event, *last = first;

        if (first->kind == LITL_KIND_BEGIN) {
            while (++end < limit && (last = &layouts[tags[end]].event)->kind == LITL_KIND_EVENT)
                continue;
            if (last->kind != LITL_KIND_END || last->name != first->name ||
                may_poll(event_definition(first)))
                break;
        }
        if (first->kind == LITL_KIND_END || reader->times[end] >= until)
            break;
        *last_begin = first->kind == LITL_KIND_BEGIN ? at : *last_begin;
    }
    return at;
}

static void pass_events(struct stream_reader *reader, uint32_t end)
{
    struct shape *shapes = reader->shapes;
    const uint64_t *tags = reader->tags;

    for (uint32_t at = reader->at; at < end; at++) {
        struct shape *shape = &shapes[tags[at]];

        if (unlikely(shape->has_tail))
            layout_fill(&reader->layouts[tags[at]], shape, reader->times[at]);
        else
            shape->rows += shape->stride;
    }
    reader->at = end;
}

/* Between stretches, a span with nothing in it only becomes the previous one. */
static void pass_empty_spans(struct sweep *sweep, struct cursor *cursor)
{
    struct stream_reader *reader;
    size_t count;

    while (!sweep->depth && sweep->at < sweep->changes.count && !sweep->polls.count &&
           !(sweep->outside > 0 || sweep->poll_ns > 0) &&
           (reader = cursor_lead(cursor, SIZE_MAX, &count))) {
        uint32_t limit = reader->at + (uint32_t)count, last_begin = limit;
        uint32_t end =
            find_empty_spans(reader, limit, sweep->changes.items[sweep->at].time, &last_begin);

        if (last_begin < limit) {
            pass_events(reader, last_begin);
            const litl_event_t *begin = stream_take(reader);
            sweep->previous = begin->time < sweep->kept_from
                                  ? (struct place_in_code){0}
                                  : (struct place_in_code){begin->name, .stack = begin->stack};
        }
        pass_events(reader, end);
        if (end < limit)
            return;
    }
}

static int compare_changes(const void *a, const void *b)
{
    return COMPARE(((const struct change *)a)->time, ((const struct change *)b)->time);
}

static int compare_places(const struct place_in_code *a, const struct place_in_code *b)
{
    int order = a->name && b->name ? strcmp(a->name, b->name) : COMPARE(!b->name, !a->name);

    return order ? order : COMPARE(a->stack, b->stack);
}

static int compare_charges(const void *a, const void *b)
{
    const struct charge *first = a, *second = b;
    int order = COMPARE(first->kind, second->kind);

    order = order ? order : compare_places(&first->place, &second->place);
    return order ? order : compare_places(&first->next, &second->next);
}

bool work_charges_find(charges_t *charges, const struct stretch *stretches, size_t count,
                       struct codes *codes)
{
    struct sweep sweep = {.now = INT64_MIN,
                          .kept_from = stretches->thread->process->info.kept_from};
    struct report report = {.function = NULL}; /* the first pass has told of any damage */
    struct cursor cursor = {.has_few_streams = true, .report = &report};
    const struct thread *thread = stretches->thread;

    sweep.has_failed =
        !vec_reserve(&sweep.changes, 2 * count) || !cursor_add(&cursor, thread, INT64_MIN, false);
    for (const struct stretch *each = stretches; !sweep.has_failed && each < stretches + count;
         each++) {
        double weight = (double)each->ns / (double)MAX(ns_between(each->start, each->end), 1);

        sweep.changes.items[sweep.changes.count++] = (struct change){each->start, weight, 1};
        sweep.changes.items[sweep.changes.count++] = (struct change){each->end, -weight, -1};
    }
    sort_unless_sorted(sweep.changes.items, sweep.changes.count, sizeof(struct change),
                       compare_changes);
    for (const litl_event_t *event;
         !sweep.has_failed &&
         (sweep.at < sweep.changes.count || sweep.outside > 0 || sweep.poll_ns > 0) &&
         (event = cursor_next_mixed(&cursor));) {
        take_event(&sweep, codes ? codes_apply(codes, event) : event);
        if (!codes)
            pass_empty_spans(&sweep, &cursor);
    }
    move_to(&sweep, INT64_MAX);
    polls_end_single_call(&sweep);
    end_outside(&sweep, (struct place_in_code){0});
    bool has_memory = !sweep.has_failed && !report.lacked_memory;
    for (size_t i = 0; has_memory && i < sweep.charges.capacity; i++)
        if (sweep.charges.slots[i].value)
            has_memory = vec_push(charges, *(struct charge *)sweep.charges.slots[i].value);
    vec_sort(charges, compare_charges);
    cursor_free(&cursor);
    spans_free(&sweep.spans);
    table_free(&sweep.charges, free);
    free(sweep.places.items);
    free(sweep.poll_samples.items);
    free(sweep.polls.items);
    free(sweep.changes.items);
    return has_memory;
}
