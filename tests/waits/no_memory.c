/* The analyses of waits, with each allocation failing in turn. Usage: no_memory TRACE... */
#include "config.h"

#include "no_memory.h"

#include "analysis/waits/matrix.h"
#include "analysis/waits/waits.h"
#include "analysis/waits/where.h"

static struct trace_set input;
static const struct filter filter;
static uint64_t usual_notes;

static uint64_t hash_notes(uint64_t hash, const struct notes *notes)
{
    VEC_FOR_EACH (note, &notes->list)
        hash = hash_string(hash, note);
    return hash;
}

static int analyse(void *context)
{
    struct waits waits = {0}, causes = {0};
    struct work_list works = {0};
    struct matrix matrix = {0};
    struct where where = {0};
    struct calls calls = {0};

    (void)context;
    input.report.trouble = 0;
    bool has_failed =
        waits_find(&waits, &input, &filter, true) || waits_find(&causes, &input, &filter, false) ||
        !work_find(&works, &input, waits.path.items, waits.path.count, &filter, &calls) ||
        matrix_find(&matrix, &input, &filter) || where_find(&where, &input, &filter, &calls);
    /* What the reader skips for lack of memory counts as missing, and a note says so. */
    uint64_t notes = hash_notes(
        hash_notes(hash_notes(hash_notes(1, &causes.notes), &waits.notes), &matrix.notes),
        &where.notes);
    usual_notes = usual_notes ? usual_notes : notes;
    has_failed |= notes != usual_notes || input.report.trouble;
    assert_true(has_failed || (waits.ns && works.ns && where.threads.count));
    waits_free(&waits);
    waits_free(&causes);
    free(works.list.items);
    matrix_free(&matrix);
    where_free(&where);
    calls_free(&calls);
    return has_failed ? -ENOMEM : 0;
}

static void fails_cleanly(void **state)
{
    (void)state;
    assert_int_equal(analyse(NULL), 0); /* the set loads its stacks only once */
    assert_true(each_allocation_fails(analyse, NULL) > 50);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest cases[] = {cmocka_unit_test(fails_cleanly)};
    int status = trace_set_add_all(&input, argv + 1, (size_t)argc - 1, NULL) || RUN_CASES(cases);

    trace_set_free(&input);
    return status;
}
