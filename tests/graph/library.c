/* The analysis of a snapshot as a library: short of memory, and on two threads at once. */
#include "config.h"

#include <link.h>
#include <pthread.h>

#include "analysis/graph/queries.h"
#include "analysis/symbols/symbols.h"
#include "no_memory.h"
#include "read/roles.h"

/* Of tests/formats/snapshot.c. */
#define BRANCH_BYTES 32
#define LEAF_BYTES 48
#define DROPPED_BYTES 100
#define BELOW_BYTES 200

struct job {
    struct trace_set input;
    struct filter filter;
    struct heap_analysis analysis;
    struct calls calls;
    struct notes notes;
    uint64_t branch_retains, lost, indirectly_lost, leaf_depth;
    uint64_t digest; /* of all figures */
    bool has_own_name;
};

static void open_trace(struct job *job)
{
    char path[4096], *paths = path;

    snprintf(path, sizeof path, "%s/tests/formats/v1/snapshot.litl", getenv("LITL_SOURCE"));
    assert_int_equal(trace_set_add_all(&job->input, &paths, 1, NULL), 0);
    job->analysis.scope = (struct heap_scope){&job->input, &job->filter,
                                              .heap = roles_find_heap(&job->input, "malloc")};
}

static void digest_tree(struct job *job, struct tree *tree)
{
    VEC_FOR_EACH (node, &tree->nodes)
        job->digest = hash_bytes(job->digest, &node.value, sizeof node.value);
    tree_free(tree);
}

#define SCAN(name) (&(struct graph_scan){&job->analysis, &job->calls, &job->notes, .type = (name)})

static int fill_tables(struct job *job)
{
    int (*const queries[])(struct graph_scan *, struct type_table *) = {
        snapshot_types, snapshot_parents, snapshot_untyped, snapshot_false_pointers};
    struct snapshot_diff diff = {0};
    int result = 0;

    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        struct type_table table = {0};

        result |= queries[i](SCAN("*"), &table);
        VEC_FOR_EACH (row, &table.rows)
            if (!i && !strcmp(row.first->function, "branch"))
                job->branch_retains = row.values[TYPE_RETAINED];
        job->digest = hash_bytes(job->digest + table.rows.count, table.totals, sizeof table.totals);
        type_table_free(&table);
    }
    result |= snapshot_diff_add(SCAN(NULL), BEFORE, &diff);
    result |= snapshot_diff_add(SCAN(NULL), AFTER, &diff);
    result |= snapshot_diff_finish(SCAN(NULL), SCAN(NULL), &diff);
    job->digest = hash_bytes(job->digest, diff.table.totals, sizeof diff.table.totals);
    type_table_free(&diff.table);
    return result;
}

static int fill_trees(struct job *job)
{
    struct owner_chains chains = {0};
    struct tree held = {0}, retained = {0};
    int result = snapshot_owner_chains(SCAN("leaf"), 3, &chains);

    result |= snapshot_held_tree(SCAN("branch"), 3, &held);
    result |= snapshot_retained_tree(SCAN(NULL), &retained);
    free(chains.ends.items);
    digest_tree(job, &chains.tree);
    digest_tree(job, &held);
    digest_tree(job, &retained);
    return result;
}

static int follow_blocks(struct job *job)
{
    struct root_paths paths = {0};
    struct lost_blocks lost = {0};
    struct snapshot_stats stats = {0};
    const struct graph *graph = scan_next(SCAN(NULL), false);
    uint64_t leaf = 0;

    for (uint32_t i = 0; graph && i < graph->block_count; i++)
        if (!strcmp(graph_type(graph, i)->name->function, "leaf"))
            leaf = graph->nodes.items[i].address;
    int result = snapshot_paths(SCAN(NULL), leaf, 1, &paths);
    result |= snapshot_stats(SCAN(NULL), &stats);
    job->digest = hash_bytes(job->digest, &stats, sizeof stats);
    result |= snapshot_lost(SCAN(NULL), &(struct suppressions){0}, &lost);
    job->leaf_depth = paths.steps.count ? paths.steps.items[paths.steps.count - 1].depth : 0;
    job->lost = lost.totals[REACH_LOST].bytes;
    job->indirectly_lost = lost.totals[REACH_INDIRECTLY_LOST].bytes;
    free(paths.list.items);
    free(paths.steps.items);
    lost_blocks_free(&lost);
    return result;
}

static int analyse(void *context)
{
    struct job *job = context;
    int result = fill_tables(job);

    result |= fill_trees(job);
    result |= follow_blocks(job);
    analysis_drop_graph(&job->analysis);
    calls_free(&job->calls);
    job->calls = (struct calls){0};
    notes_free(&job->notes);
    return result;
}

static void check_figures(const struct job *job)
{
    assert_int_equal(job->branch_retains, BRANCH_BYTES + LEAF_BYTES);
    assert_int_equal(job->leaf_depth, 2);
    assert_int_equal(job->lost, DROPPED_BYTES);
    assert_int_equal(job->indirectly_lost, BELOW_BYTES);
}

static void hear(void *has_heard, litl_severity_t severity, const char *message)
{
    *(bool *)has_heard |= severity == LITL_DAMAGE && strstr(message, "memory");
}

/* The reader reports a chunk for which it has no memory as damage, and a cache does without an
 * entry. So a failure may be survived, but only with a report or with the same figures. */
static int open_and_analyse(void *context)
{
    bool has_heard = false;
    struct job job = {.input.report = {hear, .context = &has_heard}};
    uint64_t *digest = context;
    size_t failing = failing_allocation;

    failing_allocation = 0;
    open_trace(&job);
    failing_allocation = failing;
    int result = analyse(&job);
    if (!result && !has_heard) {
        check_figures(&job);
        if (!failing)
            *digest = job.digest;
        assert_int_equal(job.digest, *digest);
    }
    trace_set_free(&job.input);
    return !result && failing && allocations_made >= failing ? -ENOMEM : result;
}

static void any_allocation_may_fail(__attribute__((unused)) void **state)
{
    uint64_t digest = 0;

    assert_int_equal(open_and_analyse(&digest), 0);
    assert_true(each_allocation_fails(open_and_analyse, &digest) > 100);
}

static int take_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
    (void)size;
    *(uintptr_t *)bias = info->dlpi_addr;
    return 1;
}

/* The trace's modules are on no machine, so this program gives libdw its work. */
static bool names_own_function(struct trace_set *input)
{
    struct module module = {.path = "/proc/self/exe", .build_id = ""};
    uintptr_t bias = 0;

    dl_iterate_phdr(take_bias, &bias);
    struct site site = {.process = input->processes.items[0],
                        .module = &module,
                        .offset = (uintptr_t)take_bias + 1 - bias};
    const struct place *place = input->name_site(input->namer, &site);
    return place->count && !strcmp(place->items[place->count - 1].function, "take_bias");
}

static void *analyse_with_names(void *context)
{
    struct job *job = context;
    struct symbols symbols = {0};

    symbols_attach(&symbols, &job->input);
    int result = analyse(job);
    job->has_own_name = names_own_function(&job->input);
    symbols_free(&symbols);
    return result ? NULL : job;
}

static void two_threads_analyse_at_once(__attribute__((unused)) void **state)
{
    struct job jobs[2] = {0};
    pthread_t threads[2];
    void *done;

    for (size_t i = 0; i < 2; i++) {
        open_trace(&jobs[i]);
        assert_int_equal(pthread_create(&threads[i], NULL, analyse_with_names, &jobs[i]), 0);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(pthread_join(threads[i], &done), 0);
        assert_non_null(done);
        check_figures(&jobs[i]);
#ifdef HAVE_LIBDW
        assert_true(jobs[i].has_own_name);
#endif
        trace_set_free(&jobs[i].input);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(two_threads_analyse_at_once)};

    return RUN_CASES(tests);
}
