/* Ranks the ranks, and finds the work that sets them apart. */
#include "config.h"

#include "analysis/regions/imbalance.h"

/* The median deviation of a normal distribution is 1/1.4826 of its standard one. */
#define OUTLIER_DEVIATIONS (5 * 1.4826)

static bool is_work(const struct region *region)
{
    return region->activity == ACTIVITY_COMPUTE || region->activity == ACTIVITY_IO;
}

static uint64_t busy_time(const struct rank_profile *rank, enum region_source source)
{
    uint64_t time = rank->time[ACTIVITY_COMPUTE] + rank->time[ACTIVITY_IO];

    if (source == FROM_SAMPLES)
        VEC_FOR_EACH (part, &rank->regions[source])
            time += part.totals.exclusive;
    return time;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* It must make up a quarter of the rank's difference, or it would mislead. */
static const struct region *find_cause(const struct rank_load *load, enum region_source source,
                                       uint64_t mean)
{
    const struct region *cause = NULL;
    uint64_t largest = distance(load->busy, mean) / 4;

    VEC_FOR_EACH (part, &load->rank->regions[source]) {
        uint64_t own = part.totals.exclusive, usual = part.region->exclusive.mean;

        if (is_work(part.region) && (own > usual) == (load->busy > mean) &&
            distance(own, usual) > largest) {
            largest = distance(own, usual);
            cause = part.region;
        }
    }
    return cause;
}

static int compare_loads(const void *a, const void *b)
{
    const struct rank_load *first = a, *second = b;

    return first->busy != second->busy ? larger_first(first->busy, second->busy)
                                       : COMPARE(first->rank, second->rank);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool find_outliers(struct imbalance *imbalance, enum region_source source)
{
    struct rank_load *loads = imbalance->ranks.items;
    size_t count = imbalance->ranks.count;
    uint64_t *deviations = array_alloc(count, sizeof *deviations);

    if (!deviations)
        return false;
    uint64_t upper = loads[(count - 1) / 2].busy, lower = loads[count / 2].busy;
    imbalance->median = lower + (upper - lower) / 2;
    for (size_t i = 0; i < count; i++)
        deviations[i] = distance(loads[i].busy, imbalance->median);
    qsort(deviations, count, sizeof *deviations, compare_times);
    uint64_t usual = deviations[count / 2];
    for (struct rank_load *load = loads; load < loads + count; load++) {
        uint64_t deviation = distance(load->busy, imbalance->median);

        load->is_outlier = deviation > imbalance->median / 10 &&
                           (double)deviation > OUTLIER_DEVIATIONS * (double)usual;
        imbalance->outlier_count += load->is_outlier;
        if (distance(load->busy, imbalance->mean) > imbalance->mean / 100)
            load->cause = find_cause(load, source, imbalance->mean);
    }
    free(deviations);
    return true;
}

static int compare_work(const void *a, const void *b)
{
    const struct uneven_work *first = a, *second = b;
    int result = larger_first(first->spread.most - first->spread.mean,
                              second->spread.most - second->spread.mean);

    return result ? result : strcmp(first->region->name, second->region->name);
}

/* The samples of a rank that waits are of its polling, which is an effect and no cause. */
static bool find_work(struct imbalance *imbalance, const struct region_profile *profile,
                      enum region_source source)
{
    const struct region_table *table = &profile->tables[source];
    enum region_source main_source = regions_main_source(profile);
    bool has_memory = true;

    VEC_FOR_EACH (region, &table->list)
        if (has_memory && is_work(region) && region->exclusive.most > region->exclusive.mean &&
            (source == main_source || busy_time(&profile->ranks.items[region->exclusive.most_rank],
                                                main_source) > imbalance->mean))
            has_memory = vec_push(
                &imbalance->work[source],
                (struct uneven_work){region, region->hottest_line, false, region->exclusive});
    VEC_FOR_EACH (path, &table->paths)
        if (has_memory && path.lead_in.most > path.lead_in.mean)
            has_memory = vec_push(&imbalance->work[source],
                                  (struct uneven_work){path.region, path.site, true, path.lead_in});
    vec_sort(&imbalance->work[source], compare_work);
    return has_memory;
}

bool imbalance_find(struct imbalance *imbalance, const struct region_profile *profile)
{
    enum region_source source = regions_main_source(profile);
    uint64_t sum = 0;

    for (size_t i = 0; i < profile->ranks.count; i++) {
        const struct rank_profile *rank = &profile->ranks.items[i];
        const struct rank_load load = {rank, .busy = busy_time(rank, source)};

        if (rank->is_compared && !vec_push(&imbalance->ranks, load))
            return false;
        sum += rank->is_compared ? load.busy : 0;
    }
    if (!imbalance->ranks.count)
        return true;
    imbalance->mean = sum / imbalance->ranks.count;
    vec_sort(&imbalance->ranks, compare_loads);
    return find_outliers(imbalance, source) && find_work(imbalance, profile, FROM_SPANS) &&
           find_work(imbalance, profile, FROM_SAMPLES);
}

void imbalance_free(struct imbalance *imbalance)
{
    free(imbalance->ranks.items);
    for (enum region_source source = 0; source < REGION_SOURCES; source++)
        free(imbalance->work[source].items);
}
