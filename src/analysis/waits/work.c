/* Reads a thread's events beside its stretches, and charges each moment to the innermost span. What
 * lies in no span goes to the samples taken there, and the rest to the calls before and after. */
#include "config.h"

#include "analysis/waits/work.h"

#include "analysis/spans/spans.h"
#include "analysis/waits/thread_calls.h"
#include "base/path.h"
#include "format/cpu_events.h"
#include "format/mpi_events.h"

#define POLL_SITES_MAX 64 /* of one loop */

/* Where the number of nanoseconds that each one counts for changes. */
struct change {
    int64_t time;
    double weight;
    int depth;
};

struct place_in_code {
    const char *name;
    uint32_t stack;
    bool is_vague; /* an OpenMP construct, of which samples tell more */
    bool may_poll; /* its end may show it to be a run of polls, with other work between them */
};

struct charge {
    enum work_kind kind;
    struct place_in_code place, next;
    double ns;
};

struct sweep {
    VEC(struct change) changes;
    size_t at;
    int64_t now;
    double weight;
    int depth;

    struct spans spans;
    VEC(struct place_in_code) places; /* by slot */
    struct place_in_code previous;    /* the latest span to end */
    double outside;                   /* since then */
    struct table charges;
    bool has_failed;

    /* Of the open span that may poll: nothing is charged until its end. */
    int64_t poll_start;
    double poll_ns;
    VEC(struct charge) poll_samples;
    VEC(struct charge) polls; /* the time in each site's polls that no span has covered yet */
};

static void charge(struct sweep *sweep, struct charge key)
{
    if (key.ns <= 0)
        return;
    uint64_t hash =
        key_with(key_with(key_with(key.kind, (uintptr_t)key.place.name), (uintptr_t)key.next.name),
                 (uint64_t)key.place.stack << 32 | key.next.stack);
    struct charge *total = table_get(&sweep->charges, hash);

    if (total)
        total->ns += key.ns;
    else if ((total = table_add(&sweep->charges, hash, sizeof *total)))
        *total = key;
    sweep->has_failed |= !total;
}

static const struct place_in_code *innermost(const struct sweep *sweep)
{
    const struct open_span *span = spans_innermost(&sweep->spans);

    return span ? &sweep->places.items[spans_slot(&sweep->spans, span)] : NULL;
}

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

static bool may_poll(const struct definition *definition)
{
    return definition && definition->tracer == TRACER_MPI &&
           (definition->operation == MPI_OP_TEST || definition->operation == MPI_OP_PROBE ||
            definition->operation == MPI_OP_MATCHED_PROBE ||
            definition->operation == MPI_OP_WIN_WAIT);
}

/* Charges the span that may poll, if it is the innermost, as an ordinary one. */
static void end_single_call(struct sweep *sweep)
{
    if (sweep->poll_ns > 0 && innermost(sweep))
        charge(sweep, (struct charge){WORK_SPAN, *innermost(sweep), .ns = sweep->poll_ns});
    sweep->poll_ns = 0;
    sweep->poll_samples.count = 0;
}

/* Null unless the event ends a run of polls. */
static const uint64_t *time_inside(const litl_event_t *event)
{
    for (size_t i = 0; i < event->field_count; i++)
        if (event->fields[i].type == LITL_FIELD_INT &&
            !strcmp(event->fields[i].name, mpi_field_name(MPI_FIELD_INSIDE)))
            return &event->values[i].u;
    return NULL;
}

/* For a run of polls that has just ended. They are taken to be spread evenly over it, and the rest
 * of it is as if it were not there. A loop's last span also has the polls of its other sites. */
static void end_polls(struct sweep *sweep, struct place_in_code place, uint64_t inside)
{
    const struct place_in_code *outer = innermost(sweep);
    double whole = (double)MAX(ns_between(sweep->poll_start, sweep->now), 1), left = whole;
    size_t kept = 0;

    sweep->has_failed |=
        !vec_push(&sweep->polls, ((struct charge){WORK_SPAN, place, .ns = (double)inside}));
    for (size_t i = 0; i < sweep->polls.count; i++) {
        struct charge polls = sweep->polls.items[i];
        double ns = MIN(polls.ns, left);

        charge(sweep, (struct charge){WORK_SPAN, polls.place, .ns = sweep->poll_ns * ns / whole});
        left -= ns;
        if ((polls.ns -= ns) > 0 && kept < POLL_SITES_MAX)
            sweep->polls.items[kept++] = polls;
    }
    sweep->polls.count = kept;
    double between = sweep->poll_ns * left / whole;
    charge(sweep, outer ? (struct charge){WORK_SPAN, *outer, .ns = between}
                        : (struct charge){WORK_BETWEEN, place, place, between});
    VEC_FOR_EACH (sample, &sweep->poll_samples)
        if (!outer || outer->is_vague)
            charge(sweep,
                   (struct charge){WORK_SAMPLED, sample.place, .ns = sample.ns * left / whole});
    sweep->poll_ns = 0;
    sweep->poll_samples.count = 0;
}

static void end_span(struct sweep *sweep, const litl_event_t *event)
{
    const uint64_t *inside =
        innermost(sweep) && innermost(sweep)->may_poll ? time_inside(event) : NULL;
    const struct open_span *span;

    if (!inside) {
        end_single_call(sweep);
        sweep->polls.count = 0;
    }
    if (!spans_end(&sweep->spans, event->name, &span)) {
        sweep->has_failed = true;
    } else if (span) {
        sweep->previous = sweep->places.items[spans_slot(&sweep->spans, span)];
        if (inside)
            end_polls(sweep, sweep->previous, *inside);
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
        end_single_call(sweep);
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

const struct location *call_site(struct calls *calls, const struct thread *thread, uint32_t stack)
{
    return stack ? calls_site(calls, &(struct origin){thread->process, .stack = stack}) : NULL;
}

/* The program's own line says more than one in the C library that it called. */
static const struct location *sampled_site(struct calls *calls, const struct thread *thread,
                                           uint32_t stack)
{
    calls_unfold(calls, &(struct origin){thread->process, .stack = stack});
    VEC_FOR_EACH (location, &calls->stack)
        if (*location->file && strncmp(path_base(location->module), "libc.so", 7) != 0 &&
            strncmp(path_base(location->module), "libm.so", 7) != 0)
            return location;
    return calls->stack.count ? calls->stack.items[0] : &calls->unknown;
}

/* The totals of all threads. */
struct sums {
    struct work_list *works;
    struct calls *calls;
    struct table places; /* of each work in the list, plus 1 */
    struct table lines;  /* the nanoseconds of each sampled location */
};

static uint64_t hash_name(uint64_t hash, const char *name)
{
    return name ? hash_bytes(hash, name, strlen(name) + 1) : key_with(hash, 0);
}

static bool add_work(struct sums *sums, struct work work)
{
    bool is_sampled = work.kind == WORK_SAMPLED;
    uint64_t hash = key_with(hash_name(hash_name(work.kind, work.name), work.next_name),
                             (uintptr_t)(is_sampled ? work.site->whole_function : work.site));
    uintptr_t place =
        (uintptr_t)table_get(&sums->places, hash = key_with(hash, (uintptr_t)work.next_site));
    uint64_t *line = NULL;

    sums->works->ns += work.ns;
    if (is_sampled) {
        if (!(line = table_get(&sums->lines, (uintptr_t)work.site)) &&
            !(line = table_add(&sums->lines, (uintptr_t)work.site, sizeof *line)))
            return false;
        *line += work.ns;
    }
    if (!place)
        return vec_push(&sums->works->list, work) &&
               table_put(&sums->places, hash, (void *)sums->works->list.count);
    struct work *total = &sums->works->list.items[place - 1];
    total->ns += work.ns;
    if (line && *line > *(uint64_t *)table_get(&sums->lines, (uintptr_t)total->site))
        total->site = work.site;
    return true;
}

static bool is_open_to_samples(const struct charge *charge)
{
    return charge->kind == WORK_BETWEEN || (charge->kind == WORK_SPAN && charge->place.is_vague);
}

/* The samples take their time from what they tell more about. */
static bool add_charges(struct sums *sums, const struct sweep *sweep, const struct thread *thread)
{
    const struct table_slot *slots = sweep->charges.slots;
    double sampled = 0, open = 0;
    const struct charge *each;

    for (size_t i = 0; i < sweep->charges.capacity; i++)
        if ((each = slots[i].value)) {
            sampled += each->kind == WORK_SAMPLED ? each->ns : 0;
            open += is_open_to_samples(each) ? each->ns : 0;
        }
    for (size_t i = 0; i < sweep->charges.capacity; i++) {
        if (!(each = slots[i].value))
            continue;
        double scale = each->kind == WORK_SAMPLED ? MIN(1, open / sampled)
                       : is_open_to_samples(each) ? MAX(0, 1 - sampled / open)
                                                  : 1;
        struct work work = {each->kind,
                            each->place.name,
                            each->next.name,
                            call_site(sums->calls, thread, each->place.stack),
                            call_site(sums->calls, thread, each->next.stack),
                            (uint64_t)MIN(each->ns * scale + 0.5, 1.8e19)};

        if (work.kind == WORK_SAMPLED)
            work.name =
                (work.site = sampled_site(sums->calls, thread, each->place.stack))->function;
        if (sums->calls->has_failed || (work.ns && !add_work(sums, work)))
            return false;
    }
    return true;
}

static int compare_changes(const void *a, const void *b)
{
    return COMPARE(((const struct change *)a)->time, ((const struct change *)b)->time);
}

static bool sweep_thread(struct sums *sums, const struct stretch *stretches, size_t count,
                         struct codes *codes)
{
    struct sweep sweep = {.now = INT64_MIN};
    struct report report = {.function = NULL}; /* the first pass has told of any damage */
    struct cursor cursor = {.report = &report};
    const struct thread *thread = stretches->thread;

    sweep.has_failed =
        !vec_reserve(&sweep.changes, 2 * count) || !cursor_add(&cursor, thread, INT64_MIN, false);
    for (const struct stretch *each = stretches; !sweep.has_failed && each < stretches + count;
         each++) {
        double weight = (double)each->ns / (double)MAX(ns_between(each->start, each->end), 1);

        sweep.changes.items[sweep.changes.count++] = (struct change){each->start, weight, 1};
        sweep.changes.items[sweep.changes.count++] = (struct change){each->end, -weight, -1};
    }
    vec_sort(&sweep.changes, compare_changes);
    for (const litl_event_t *event;
         !sweep.has_failed &&
         (sweep.at < sweep.changes.count || sweep.outside > 0 || sweep.poll_ns > 0) &&
         (event = cursor_next_mixed(&cursor));)
        take_event(&sweep, codes ? codes_apply(codes, event) : event);
    move_to(&sweep, INT64_MAX);
    end_single_call(&sweep);
    end_outside(&sweep, (struct place_in_code){0});
    /* Trouble that the first pass did not meet is a lack of memory. */
    bool has_memory = !sweep.has_failed &&
                      (!report.trouble || thread->process->input->report.trouble) &&
                      add_charges(sums, &sweep, thread);

    cursor_free(&cursor);
    spans_free(&sweep.spans);
    table_free(&sweep.charges, free);
    free(sweep.places.items);
    free(sweep.poll_samples.items);
    free(sweep.polls.items);
    free(sweep.changes.items);
    return has_memory;
}

static int compare_stretches(const void *a, const void *b)
{
    const struct thread *first = ((const struct stretch *)a)->thread,
                        *second = ((const struct stretch *)b)->thread;

    return first->process != second->process
               ? COMPARE(first->process->index, second->process->index)
               : COMPARE(first->number, second->number);
}

static int compare_works(const void *a, const void *b)
{
    const struct work *first = a, *second = b;

    return first->ns != second->ns
               ? larger_first(first->ns, second->ns)
               : strcmp(first->name ? first->name : "", second->name ? second->name : "");
}

bool work_find(struct work_list *works, struct stretch *stretches, size_t count,
               const struct filter *filter, struct calls *calls)
{
    struct sums sums = {works, .calls = calls};
    bool has_memory = true;

    if (count)
        qsort(stretches, count, sizeof *stretches, compare_stretches);
    for (size_t first = 0, end = 0; has_memory && first < count; first = end) {
        while (end < count && stretches[end].thread == stretches[first].thread)
            end++;
        has_memory = sweep_thread(&sums, stretches + first, end - first, filter->codes);
    }
    vec_sort(&works->list, compare_works);
    table_free(&sums.places, NULL);
    table_free(&sums.lines, free);
    return has_memory;
}

void call_write(struct out *out, const char *name, const struct location *site, const char *quote)
{
    out_format(out, "%s%s%s", quote, name, quote);
    if (site && *site->file) {
        out_format(out, " at %s:%u", path_base(site->file), (unsigned)site->line);
    } else if (site && strcmp(site->function, name) != 0) {
        out_text(out, " in ");
        location_write(out, site, true);
    }
}

void work_write(struct out *out, const struct work *work, const char *quote)
{
    if (work->kind == WORK_SAMPLED && !*work->name) {
        location_write(out, work->site, true);
    } else if (work->kind != WORK_BETWEEN) {
        call_write(out, work->name, work->site, quote);
    } else {
        out_text(out, work->name && work->next_name ? "the code between "
                      : work->name                  ? "the code after "
                      : work->next_name             ? "the code before "
                                                    : "code with no spans");
        if (work->name)
            call_write(out, work->name, work->site, quote);
        out_text(out, work->name && work->next_name ? " and " : "");
        if (work->next_name)
            call_write(out, work->next_name, work->next_site, quote);
    }
}
