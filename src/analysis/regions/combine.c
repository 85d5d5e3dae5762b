/* Merges regions by name and paths by their sites, and keeps each one's spread over the ranks. */
#include "config.h"

#include "analysis/regions/combine.h"

#include "base/path.h"

#define PATHS_MAX (1u << 19)

static bool check(struct region_combiner *combiner, bool has_memory)
{
    return calls_check(combiner->profile->calls, has_memory) &&
           !combiner->profile->calls->has_failed;
}

static struct region_table *table_of(const struct region_combiner *combiner)
{
    return &combiner->profile->tables[combiner->source];
}

static void add_totals(struct region_totals *sum, const struct region_totals *part)
{
    sum->calls += part->calls;
    sum->inclusive += part->inclusive;
    sum->exclusive += part->exclusive;
    sum->allocated += part->allocated;
}

/* Until the finish, `mean` is the sum. */
static void spread_add(const struct region_combiner *combiner, struct time_spread *spread,
                       uint64_t time)
{
    if (!time || !combiner->rank->is_compared)
        return;
    spread->least = spread->rank_count++ ? MIN(spread->least, time) : time;
    spread->mean += time;
    if (time > spread->most) {
        spread->most = time;
        spread->most_rank = (uint32_t)(combiner->rank - combiner->profile->ranks.items);
    }
}

static void spread_finish(struct time_spread *spread, size_t rank_count)
{
    spread->least = spread->rank_count < rank_count ? 0 : spread->least;
    spread->mean /= MAX(rank_count, 1);
}

static struct region *find_region(struct region_combiner *combiner, const char *name,
                                  enum tracer_id tracer, enum activity activity)
{
    struct region_table *table = table_of(combiner);
    uint64_t key = region_key(name, tracer);
    struct region *region = table_get(&table->by_name, key);
    size_t count = table->list.count;

    if (!region &&
        check(combiner, vec_reserve(&table->list, count + 1) &&
                            (count < combiner->places.count ||
                             (vec_push(&combiner->places, 0) && vec_push(&combiner->stamps, 0)))) &&
        check(combiner, (region = table_add(&table->by_name, key, sizeof *region)))) {
        *region = (struct region){name, (uint32_t)count, tracer, .activity = activity};
        table->list.items[table->list.count++] = region;
    }
    return region;
}

static void add_to_rank(struct region_combiner *combiner, const struct region *region,
                        struct region_totals totals)
{
    rank_regions_t *list = &combiner->rank->regions[combiner->source];
    uint32_t *place = &combiner->places.items[region->number];

    if (!*place && check(combiner, vec_push(list, (struct rank_region){.region = region})))
        *place = (uint32_t)list->count;
    if (*place)
        add_totals(&list->items[*place - 1].totals, &totals);
}

static bool add_path(struct region_combiner *combiner, struct path_node node)
{
    struct region_table *table = table_of(combiner);

    return check(combiner, (table->paths.count < combiner->rank_paths.count ||
                            vec_push(&combiner->rank_paths, (struct rank_path){0})) &&
                               vec_push(&table->paths, node));
}

/* Lists it as one of the rank's. 0 when out of memory. */
static uint32_t find_path(struct region_combiner *combiner, uint32_t parent,
                          const struct region *region, const struct location *site)
{
    struct region_table *table = table_of(combiner);
    uint64_t key = path_key(parent, region, site);
    uintptr_t path = (uintptr_t)table_get(&table->children, key);

    if (!path && parent && table->paths.count >= PATHS_MAX) {
        combiner->profile->counts.cut_paths++;
        return find_path(combiner, 0, region, site);
    }
    if (!path && !((table->paths.count || add_path(combiner, (struct path_node){0})) &&
                   add_path(combiner, (struct path_node){region, site, .parent = parent}) &&
                   check(combiner, table_put(&table->children, key,
                                             (void *)(path = table->paths.count - 1)))))
        return 0;
    if (!combiner->rank_paths.items[path].is_listed)
        combiner->rank_paths.items[path].is_listed =
            check(combiner, vec_push(&combiner->listed_paths, (uint32_t)path));
    return (uint32_t)path;
}

static void count_path(struct region_combiner *combiner, uint32_t path, struct region_totals totals)
{
    add_totals(&table_of(combiner)->paths.items[path].totals, &totals);
    combiner->rank_paths.items[path].time += totals.exclusive;
    combiner->rank_paths.items[path].exclusive += totals.exclusive;
}

static int compare_descending(const void *a, const void *b)
{
    return larger_first(*(const uint32_t *)a, *(const uint32_t *)b);
}

void regions_combine_end_rank(struct region_combiner *combiner)
{
    struct region_table *table = table_of(combiner);
    struct rank_profile *rank = combiner->rank;

    VEC_FOR_EACH (part, &rank->regions[combiner->source]) {
        struct region *region = table->list.items[part.region->number];

        add_totals(&region->totals, &part.totals);
        spread_add(combiner, &region->inclusive, part.totals.inclusive);
        spread_add(combiner, &region->exclusive, part.totals.exclusive);
        combiner->places.items[region->number] = 0;
    }
    vec_sort(&combiner->listed_paths, compare_descending);
    VEC_FOR_EACH (path, &combiner->listed_paths) {
        struct path_node *node = &table->paths.items[path];
        struct rank_path own = combiner->rank_paths.items[path];

        node->totals.inclusive += own.time;
        spread_add(combiner, &node->inclusive, own.time);
        spread_add(combiner, &node->exclusive, own.exclusive);
        if (node->parent)
            combiner->rank_paths.items[node->parent].time += own.time;
        spread_add(combiner, &node->lead_in, own.lead_in);
        combiner->rank_paths.items[path] = (struct rank_path){0};
    }
    combiner->listed_paths.count = 0;
}

/* Sets the numbers of the paths that have something within the range, or a descendant that has. */
static void mark_used_paths(const struct tally *tally, uint32_t *numbers)
{
    for (size_t i = tally->paths.count; i-- > 1;) {
        const struct path_tally *own = &tally->paths.items[i];

        if (numbers[i] || own->calls || own->allocated || time_or_zero(own->exclusive) ||
            time_or_zero(own->lead_in)) {
            numbers[i] = 1;
            numbers[own->parent] = own->parent != 0;
        }
    }
}

static void combine_span_paths(struct region_combiner *combiner, struct tally *tally)
{
    uint32_t *numbers = array_alloc(tally->paths.count, sizeof *numbers);

    if (numbers)
        mark_used_paths(tally, numbers);
    for (size_t i = 1; check(combiner, numbers) && i < tally->paths.count; i++) {
        struct path_tally *own = &tally->paths.items[i];
        const struct region_call *call = own->call;

        if (!numbers[i])
            continue;
        /* A region has no place if all of it is outside the range. */
        numbers[i] = numbers[own->parent];
        if (call->region->combined &&
            (numbers[i] = find_path(combiner, numbers[i], call->region->combined, call->site))) {
            count_path(combiner, numbers[i],
                       (struct region_totals){own->calls, 0, time_or_zero(own->exclusive),
                                              own->allocated});
            combiner->rank_paths.items[numbers[i]].lead_in += time_or_zero(own->lead_in);
            check(combiner, durations_merge(&table_of(combiner)->paths.items[numbers[i]].durations,
                                            &own->durations));
        }
    }
    free(numbers);
}

static void combine_spans(struct region_combiner *combiner, struct tally *tally)
{
    VEC_FOR_EACH (own, &tally->regions) {
        own->totals.inclusive = time_or_zero(own->totals.inclusive);
        own->totals.exclusive = time_or_zero(own->totals.exclusive);
        if ((!own->totals.calls && !own->totals.inclusive) ||
            !(own->combined = find_region(combiner, own->name, own->tracer, own->activity)))
            continue;
        add_to_rank(combiner, own->combined, own->totals);
        check(combiner, durations_merge(&own->combined->durations, &own->durations));
        own->combined->unended += own->unended;
        combiner->rank->time[own->combined->activity] += own->totals.exclusive;
    }
    combiner->rank->time[ACTIVITY_COMPUTE] += tally->outside;
    combiner->rank->time[ACTIVITY_OPENMP] += tally->idle;
    combine_span_paths(combiner, tally);
}

static void count_line(struct region_combiner *combiner, struct region *region,
                       const struct location *line, uint64_t time)
{
    uint64_t *sum = table_get(&combiner->line_times, line->id);

    if ((sum || check(combiner, (sum = table_add(&combiner->line_times, line->id, sizeof *sum)))) &&
        (*sum += time) > region->hottest_time) {
        region->hottest_time = *sum;
        region->hottest_line = line;
    }
}

/* Code with no names goes by its library. */
static const char *function_name(const struct location *location)
{
    return *location->function ? location->title
           : *location->module ? path_base(location->module)
                               : "(unknown)";
}

static void combine_stack(struct region_combiner *combiner, const struct cpu_total *total,
                          const struct location *const *frames, size_t depth)
{
    uint32_t path = 0;

    combiner->stack_count++;
    combiner->profile->counts.cut_paths += combiner->profile->detail && depth > PATH_DEPTH_MAX;
    for (size_t i = depth; i--;) {
        const struct location *line = frames[i];
        struct region *region =
            find_region(combiner, function_name(line), TRACER_CPU, ACTIVITY_COMPUTE);
        struct region_totals totals = {i ? 0 : total->samples, 0, i ? 0 : total->nanoseconds, 0};

        if (!region)
            return;
        if (combiner->profile->detail && (!i || depth - i < PATH_DEPTH_MAX) &&
            (path = find_path(combiner, path, region, NULL)))
            count_path(combiner, path, totals);
        if (combiner->stamps.items[region->number] != combiner->stack_count)
            totals.inclusive = total->nanoseconds;
        combiner->stamps.items[region->number] = combiner->stack_count;
        add_to_rank(combiner, region, totals);
        if (!i && *line->file)
            count_line(combiner, region, line, total->nanoseconds);
    }
}

void regions_combine(struct region_combiner *combiner, struct tally *tally)
{
    struct region_profile *profile = combiner->profile;

    combiner->rank = &profile->ranks.items[profile->ranks.count - 1];
    if (combiner->source == FROM_SPANS) {
        combine_spans(combiner, tally);
        return;
    }
    for (size_t i = 0, first = 0, end = 0; i < tally->cpu.totals.count; i++, first = ++end) {
        while (tally->frames.items[end])
            end++;
        combine_stack(combiner, &tally->cpu.totals.items[i], tally->frames.items + first,
                      end - first);
    }
}

void regions_combine_finish(struct region_combiner *combiner)
{
    struct region_table *table = table_of(combiner);
    size_t rank_count = combiner->profile->compared_count;

    VEC_FOR_EACH (region, &table->list) {
        spread_finish(&region->inclusive, rank_count);
        spread_finish(&region->exclusive, rank_count);
    }
    for (size_t i = table->paths.count; i-- > 1;) {
        struct path_node *node = &table->paths.items[i];

        spread_finish(&node->inclusive, rank_count);
        spread_finish(&node->exclusive, rank_count);
        spread_finish(&node->lead_in, rank_count);
        table->paths.items[node->parent].totals.allocated += node->totals.allocated;
        table->paths.items->totals.inclusive += node->totals.exclusive;
    }
    free(combiner->places.items);
    free(combiner->stamps.items);
    free(combiner->rank_paths.items);
    free(combiner->listed_paths.items);
    table_free(&combiner->line_times, free);
}
