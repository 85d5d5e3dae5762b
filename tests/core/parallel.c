/* Threads for readers: tasks, pipelines, workers, and the number of cores. */
#include "config.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/cores.h"
#include "base/parallel.h"
#include "base/pipeline.h"
#include "base/workers.h"
#include "cases.h"

enum { TASKS = 500, WINDOW = 5, NEVER = -1 };

static const unsigned thread_counts[] = {1, 2, 3, 8};

struct script {
    int failing, next, heard, finished;
    int slots[PIPELINE_SLOTS];
    atomic_int busy[8], mistakes;
};

static void hear_in_order(void *context, litl_severity_t severity, const char *message)
{
    struct script *script = context;

    script->mistakes += strtol(message, NULL, 10) != script->heard++ || severity != LITL_DAMAGE;
}

static int tell(const struct script *script, int number, struct report *report)
{
    report_damage(report, "%d", number);
    return script->failing != NEVER && number >= script->failing
               ? report_failure(report, EIO, "failure %d", number)
               : 0;
}

static int square(void *context, size_t task, unsigned thread, struct report *report)
{
    struct script *script = context;

    script->mistakes += script->busy[thread]++;
    if (task % 7 == 0)
        sched_yield();
    script->slots[task % WINDOW] = (int)(task * task);
    script->busy[thread]--;
    return tell(script, (int)task, report);
}

static int check_square(void *context, size_t task, struct report *report)
{
    struct script *script = context;

    (void)report;
    script->mistakes += (int)task != script->finished++ || script->heard != script->finished ||
                        script->slots[task % WINDOW] != (int)(task * task);
    return 0;
}

static int run_tasks(unsigned threads, struct script *script, struct report *report)
{
    return parallel_run(
        &(struct parallel){threads, TASKS, script, square, check_square, .window = WINDOW}, report);
}

static int fill_square(void *context, unsigned slot, struct report *report)
{
    struct script *script = context;
    int number = script->next++, result = tell(script, number, report);

    script->slots[slot] = number * number;
    return result ? result : script->next < TASKS;
}

static int run_pipeline(unsigned threads, struct script *script, struct report *report)
{
    struct pipeline pipeline = {fill_square, script, .report = report};

    pipeline_start(&pipeline, threads);
    for (int slot; (slot = pipeline_next(&pipeline)) >= 0; script->finished++) {
        if (threads > 2 && script->finished % 7 == 0) /* its thread comes and goes */
            (script->finished % 3 ? pipeline_start_thread : pipeline_end_thread)(&pipeline);
        sched_yield();
        script->mistakes += script->slots[slot] != script->finished * script->finished;
    }
    return pipeline_stop(&pipeline);
}

static void check_order(int (*run)(unsigned, struct script *, struct report *))
{
    for (size_t i = 0; i < 8; i++) {
        struct script script = {.failing = i % 2 ? 123 : NEVER};
        struct report report = {.function = hear_in_order, .context = &script};

        assert_int_equal(run(thread_counts[i / 2], &script, &report), i % 2 ? -EIO : 0);
        assert_int_equal(script.mistakes, 0);
        assert_int_equal(script.finished, i % 2 ? 123 : TASKS);
        assert_int_equal(script.heard, i % 2 ? 124 : TASKS);
        assert_int_equal(report.trouble, -EBADMSG);
        assert_string_equal(report.message, i % 2 ? "failure 123" : "499");
    }
}

static void finishes_tasks_in_order_until_one_fails(void **state)
{
    (void)state;
    check_order(run_tasks);
}

static void passes_slots_in_order_until_one_fails(void **state)
{
    (void)state;
    check_order(run_pipeline);
}

static void stops_a_pipeline_early(void **state)
{
    struct script script = {.failing = NEVER};
    struct report report = {0};
    struct pipeline pipeline = {fill_square, &script, .report = &report};

    (void)state;
    pipeline_start(&pipeline, 2);
    assert_int_equal(pipeline_next(&pipeline), 0);
    assert_int_equal(pipeline_stop(&pipeline), 0);
    assert_in_range(script.next, 1, PIPELINE_SLOTS);
}

/* The last worker leaves in the round that is to fail. */
static int greet_all(struct workers *workers, void *context)
{
    struct script *script = context;
    int result = 0;

    report_damage(workers->report, "%u", workers->index);
    for (unsigned round = 0; !result && round < 20; round++) {
        if ((int)round == script->failing && workers->index == workers->count - 1)
            return report_failure(workers->report, EIO, "gave up");
        for (unsigned i = 0; i < workers->count; i++)
            packet_put(&workers->to[i], (unsigned[]){round, workers->index, i}, 3 * sizeof i);
        result = workers_exchange(workers, 0);
        for (unsigned i = 0, got[3]; !result && i < workers->count; i++)
            script->mistakes += !packet_take(&workers->from[i], got, sizeof got) ||
                                got[0] != round || got[1] != i || got[2] != workers->index ||
                                packet_view(&workers->from[i], 1);
    }
    return result;
}

static void exchanges_packets_until_a_worker_fails(void **state)
{
    (void)state;
    for (size_t i = 0; i < 8; i++) {
        struct script script = {.failing = i % 2 ? 7 : NEVER};
        struct report report = {.function = hear_in_order, .context = &script};

        assert_int_equal(workers_run_threads(thread_counts[i / 2], greet_all, &script, &report),
                         i % 2 ? -EIO : 0);
        assert_int_equal(script.mistakes, 0);
        assert_int_equal(script.heard, thread_counts[i / 2]);
        assert_int_equal(!strcmp(report.message, "gave up"), i % 2);
    }
}

static void gives_each_item_to_the_worker_whose_share_has_it(void **state)
{
    (void)state;
    for (struct workers workers = {.count = 1}; workers.count < 12; workers.count++)
        for (size_t total = 1; total < 30; total++)
            for (size_t item = 0; item < total; item++) {
                unsigned owner = workers_owner(&workers, item, total);

                assert_true(owner < workers.count);
                assert_true(workers_first(&workers, owner, total) <= item);
                assert_true(workers_first(&workers, owner + 1, total) > item);
            }
}

/* NOLINTBEGIN(cert-env33-c): the commands are the test's own */
static unsigned cores_with(const char *groups, const char *files)
{
    char root[] = "cgroups-XXXXXX", command[1024];

    assert_non_null(mkdtemp(root));
    snprintf(
        command, sizeof command,
        "cd %s && mkdir -p proc/self sys/fs/cgroup/job/step sys/fs/cgroup/cpu,cpuacct && "
        "printf '1 0 0:1 / /sys/fs/cgroup rw - cgroup2 none rw\\n2 1 0:2 / "
        "/sys/fs/cgroup/cpu,cpuacct rw - cgroup none rw,cpu,cpuacct\\n' >proc/self/mountinfo && "
        "printf '%s' >proc/self/cgroup && cd sys/fs/cgroup && %s",
        root, groups, files);
    assert_int_equal(system(command), 0);
    unsigned cores = cores_of_cgroup(root);
    snprintf(command, sizeof command, "rm -r %s", root);
    assert_int_equal(system(command), 0);
    return cores;
}
/* NOLINTEND(cert-env33-c) */

static void keeps_to_the_quotas_of_cgroups(void **state)
{
    (void)state;
    assert_int_equal(cores_with("0::/job/step\\n", "echo max 100000 >job/step/cpu.max"), UINT_MAX);
    assert_int_equal(cores_with("0::/job/step\\n", "echo 800000 100000 >job/step/cpu.max && "
                                                   "echo 250000 100000 >job/cpu.max"),
                     3);
    assert_int_equal(cores_with("4:memory:/a\\n2:cpu,cpuacct:/docker/unseen\\n",
                                "cd cpu,cpuacct && echo 200000 >cpu.cfs_quota_us && "
                                "echo 50000 >cpu.cfs_period_us"),
                     4);
    assert_int_equal(cores_with("2:cpu,cpuacct:/\\n", "cd cpu,cpuacct && echo -1 >cpu.cfs_quota_us "
                                                      "&& echo 50000 >cpu.cfs_period_us"),
                     UINT_MAX);
}

static void keeps_to_the_affinity_mask(void **state)
{
    cpu_set_t all, one;

    (void)state;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(cores_available(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    unsigned count = (unsigned)CPU_COUNT(&all), quota = cores_of_cgroup("");
    assert_int_equal(cores_available(), count < quota ? count : quota);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(finishes_tasks_in_order_until_one_fails),
        cmocka_unit_test(passes_slots_in_order_until_one_fails),
        cmocka_unit_test(stops_a_pipeline_early),
        cmocka_unit_test(exchanges_packets_until_a_worker_fails),
        cmocka_unit_test(gives_each_item_to_the_worker_whose_share_has_it),
        cmocka_unit_test(keeps_to_the_quotas_of_cgroups),
        cmocka_unit_test(keeps_to_the_affinity_mask),
    };

    return RUN_CASES(cases);
}
