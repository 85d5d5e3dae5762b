/* Prints the one line on some traces, and makes their account with each allocation failing in turn.
 * Usage: library FILE... */
#include "config.h"

#include "analysis/resident/account.h"
#include "no_memory.h"
#include "read/roles.h"

struct work {
    struct heap_analysis analysis;
    uint64_t bytes[RESIDENT_CLASSES];
    size_t item_count;
};

static int make_account(void *context)
{
    struct work *work = context;
    struct report *report = &work->analysis.scope.input->report;
    struct sample_choice choice = {0};
    struct resident_account account = {0};
    struct calls calls = {0};

    report->trouble = 0;
    int result = sample_choice_make(&choice, &work->analysis, NULL);
    if (!result)
        result = resident_account_make(&account, &work->analysis.scope, &choice, &calls);
    if (!result && !report->trouble && work->item_count) {
        assert_memory_equal(account.bytes, work->bytes, sizeof work->bytes);
        assert_int_equal(account.items.count, work->item_count);
    } else if (!work->item_count) {
        memcpy(work->bytes, account.bytes, sizeof work->bytes);
        work->item_count = account.items.count;
    }
    resident_account_free(&account);
    sample_choice_free(&choice);
    calls_free(&calls);
    /* A cache may do without its memory, since the account has been seen to be the same. */
    return !result && failing_allocation && allocations_made >= failing_allocation ? -ENOMEM
                                                                                   : result;
}

int main(int argc, char **argv)
{
    static struct trace_set input;
    struct filter filter = {0};
    struct work work = {.analysis.scope = {&input, &filter, .heap = NULL}};
    struct resident_line line;

    assert_int_equal(trace_set_add_all(&input, argv + 1, (size_t)argc - 1, NULL), 0);
    work.analysis.scope.heap = roles_name(&input, ROLE_MALLOC_HEAP);
    assert_int_equal(resident_account_line(&line, &work.analysis, NULL), 0);
    puts(line.text);
    assert_int_equal(resident_account_line(&line, &work.analysis, input.processes.items[0]), 0);
    puts(line.text);
    assert_int_equal(make_account(&work), 0);
    printf("%zu\n", each_allocation_fails(make_account, &work));
    trace_set_free(&input);
    filter_free(&filter);
    return 0;
}
