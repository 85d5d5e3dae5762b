/* Finding and reading cgroups, in made-up trees; and telling the shapes of growth apart. */
#include "config.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/shortage/trend.h"
#include "cases.h"
#include "format/memory_gauge.h"

#define MIB ((uint64_t)1 << 20)
#define V2_MOUNT "1 0 0:1 / /cg rw - cgroup2 none rw\\n"
#define V1_MOUNTS                                        \
    V2_MOUNT "2 0 0:2 / /cpu rw - cgroup none rw,cpu\\n" \
             "3 0 0:3 / /v1 rw shared:1 - cgroup none rw,blkio,memory\\n"

static char root[32];
static struct memory_gauge gauge;

/* NOLINTBEGIN(cert-env33-c): the commands are the test's own */
static void in_tree(const char *commands)
{
    char line[2048];

    snprintf(line, sizeof line,
             "set -e; cd %s; put() { mkdir -p \"${1%%/*}\"; printf \"$2\\n\" >\"$1\"; }; %s", root,
             commands);
    assert_int_equal(system(line), 0);
}
/* NOLINTEND(cert-env33-c) */

/* The node has 1 GiB, and the process is number 7. */
static void find(const char *mounts, const char *groups, const char *files)
{
    char commands[1600];

    assert_non_null(mkdtemp(strcpy(root, "cgroups-XXXXXX")));
    snprintf(commands, sizeof commands,
             "put proc/meminfo 'MemTotal:  1048576 kB\\nMemAvailable: 262144 kB\\nShmem: 4 kB'; "
             "put proc/self/mountinfo '%s'; put proc/7/cgroup '%s'; %s",
             mounts, groups, files);
    in_tree(commands);
    gauge = (struct memory_gauge){5, .group = {.root = root, .pid = 7}};
    gauge_identify(&gauge);
    gauge_find(&gauge);
}

static uint64_t id_of(const char *folder)
{
    char path[256];
    struct stat status;

    snprintf(path, sizeof path, "%s/%s", root, folder);
    assert_int_equal(stat(path, &status), 0);
    return status.st_ino;
}

/* Removes the tree. */
static void expect_limit(uint64_t bytes, const char *folder, const char *name)
{
    assert_int_equal(gauge.limits.node, 1024 * MIB);
    assert_int_equal(gauge.limits.cgroup, bytes);
    assert_int_equal(gauge.limits.cgroup_id, folder ? id_of(folder) : 0);
    assert_string_equal(gauge.name, name);
    in_tree("rm -r \"$PWD\"");
}

static void takes_the_least_limit_above_and_of_equal_ones_the_highest(void **state)
{
    struct memory_reading reading;

    (void)state;
    find(V2_MOUNT, "0::/slurm/job/step/task/sub",
         "put cg/slurm/memory.max 900000000; put cg/slurm/job/memory.max 5000000; cd cg/slurm/job; "
         "put step/memory.max 5000000; put step/task/memory.max max; mkdir step/task/sub; "
         "put ./memory.current 4000; put ./memory.peak 4500; "
         "put ./memory.stat 'file 1300\\nshmem 1000\\ninactive_file 100\\nactive_file 200'; "
         "put step/task/memory.events 'oom 9\\noom_kill 2\\noom_group_kill 7'");
    assert_int_equal(gauge.limits.leaf_id, id_of("cg/slurm/job/step/task"));
    assert_true(gauge_read(&gauge, &reading));
    assert_int_equal(reading.used, 3700);
    assert_int_equal(reading.cache, 300);
    assert_int_equal(reading.shared, 1000);
    assert_int_equal(reading.peak, 4500);
    assert_int_equal(reading.oom_kills, 2 + 1);
    in_tree("put cg/slurm/job/memory.max 4000000");
    assert_true(gauge_read(&gauge, &reading));
    assert_int_equal(reading.limit, 4000000);
    in_tree("rm cg/slurm/job/memory.max");
    assert_false(gauge_read(&gauge, &reading));
    expect_limit(5000000, "cg/slurm/job", "/slurm/job");
}

static void prefers_version_1_and_believes_its_limit_in_force(void **state)
{
    const char *groups = "3:cpu:/other\\n2:blkio,memory:/job/task\\n0::/job";
    struct memory_reading reading;

    (void)state;
    find(
        V1_MOUNTS, groups,
        "put cg/job/memory.max 1; mkdir -p v1/job; cd v1/job; put ./memory.limit_in_bytes 7000000; "
        "put ./memory.usage_in_bytes 900; put ./memory.stat 'active_file 1\\ntotal_active_file "
        "50'; "
        "put task/memory.limit_in_bytes 9223372036854771712; "
        "put task/memory.oom_control 'oom_kill_disable 1\\noom_kill 0'");
    assert_true(gauge_read(&gauge, &reading));
    assert_int_equal(reading.used, 850);
    assert_int_equal(reading.oom_kills, 0 + 1);
    expect_limit(7000000, "v1/job", "/job");
    /* A parent that does not pass its limit on, and then one that is out of sight. */
    find(V1_MOUNTS, groups,
         "mkdir -p v1/job; cd v1/job; put ./memory.limit_in_bytes 70; put "
         "task/memory.limit_in_bytes 800; "
         "put task/memory.stat 'hierarchical_memory_limit 800'");
    expect_limit(800, "v1/job/task", "/job/task");
    find(V1_MOUNTS, "2:memory:/",
         "put v1/memory.limit_in_bytes 800; put v1/memory.stat 'hierarchical_memory_limit 60'");
    expect_limit(60, "v1", "/");
}

static void finds_a_group_under_odd_mounts_and_in_namespaces(void **state)
{
    (void)state;
    find("1 0 0:1 /docker/ab /wrong rw - cgroup2 none rw\\n"
         "2 0 0:1 /docker/abc /my\\\\040cg rw - cgroup2 none rw\\n"
         "3 0 0:1 /docker/abc/in /part rw - cgroup2 none rw",
         "0::/docker/abc/in", "put 'my cg/memory.max' 300; put 'my cg/in/memory.max' 400");
    expect_limit(300, "my cg", "/");
    find("1 0 0:1 /../.. /cg rw - cgroup2 none rw", "0::/in",
         "for n in a/x a/y b/x b/y; do put cg/$n/memory.max 1; put cg/$n/in/cgroup.procs 77; done; "
         "put cg/b/x/memory.max 500; put cg/b/x/in/cgroup.procs '3\\n7'");
    expect_limit(500, "cg/b/x", "/b/x");
    find(V2_MOUNT, "0::/../outside", "put cg/memory.max 1; put outside/memory.max 1");
    expect_limit(0, NULL, "");
    find("", "0::/a",
         "put cg/a/memory.max 600; "
         "printf '1 0 0:1 / /%9000s - cgroup2 x rw\\n" V2_MOUNT "' >proc/self/mountinfo");
    expect_limit(600, "cg/a", "/a");
}

static void reads_the_node_where_no_group_has_a_limit(void **state)
{
    struct memory_reading reading, copy;
    char text[JOURNAL_TEXT_MAX + 1];

    (void)state;
    find(V2_MOUNT, "0::/a", "put cg/a/memory.max 2000000000");
    expect_limit(0, NULL, "");
    find("junk", "junk", "put proc/vmstat 'pgfault 8\\noom_kill 4'");
    assert_true(gauge_read(&gauge, &reading));
    assert_int_equal(reading.used, 768 * MIB);
    assert_int_equal(reading.oom_kills, 4 + 1);
    reading_to_text(&reading, text);
    assert_true(reading_from_text(&copy, text, strlen(text)));
    assert_memory_equal(&copy, &reading, sizeof copy);
    assert_false(reading_from_text(&copy, text, strlen(text) - 1));
    expect_limit(0, NULL, "");
}

static void passes_a_limit_on_only_within_its_group_and_boot(void **state)
{
    static struct memory_gauge child;
    char text[GAUGE_TEXT_MAX];

    (void)state;
    find(V2_MOUNT, "0::/a b", "put 'cg/a b/memory.max' 700; put proc/8/cgroup 0::/c");
    gauge_describe(&gauge, text);
    for (int i = 0; i < 3; i++) {
        child = (struct memory_gauge){5 + (i == 0), .group = {.root = root, .pid = 7 + (i == 1)}};
        gauge_identify(&child);
        assert_int_equal(gauge_inherit(&child, text), i == 2);
    }
    assert_memory_equal(&child.limits, &gauge.limits, sizeof child.limits);
    assert_string_equal(child.name, "/a b");
    assert_false(gauge_inherit(&child, "junk"));
    expect_limit(700, "cg/a b", "/a b");
}

/* In MiB, with a second between them. */
#define TREND(...) trend_in((const unsigned[TREND_STEPS + 1]){__VA_ARGS__}, false, 0)

static struct trend trend_in(const unsigned *sizes, bool may_stall, unsigned full_at)
{
    struct series series;

    for (size_t i = 0; i <= TREND_STEPS; i++)
        series.bytes[i] = sizes[i] * MIB;
    return trend_of(&series,
                    (struct trend_scope){TREND_STEPS * (uint64_t)1000000000, may_stall, full_at});
}

static void expect_trend(struct trend trend, enum trend_shape shape, unsigned rate, unsigned jump)
{
    assert_int_equal(trend.shape, shape);
    assert_int_equal(trend.rate, rate * MIB);
    assert_int_equal(shape == TREND_JUMP ? trend.rise : trend.jump, jump * MIB);
}

static void tells_steady_growth_from_ramps_jumps_and_sawteeth(void **state)
{
    const unsigned thrashes[] = {0, 9, 18, 27, 36, 45, 54, 54, 54, 54, 54, 54, 54, 54, 54, 54, 54};
    const unsigned stalls[] = {0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 52, 52, 52};

    (void)state;
    expect_trend(TREND(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32), TREND_STEADY,
                 2, 0);
    expect_trend(TREND(0, 30, 60, 90, 90, 90, 90, 90, 90, 90, 90, 90, 90, 90, 90, 90, 90),
                 TREND_LEVELLED, 0, 0);
    /* A leak after a ramp, under buffers that come and go, and before a jump. */
    expect_trend(TREND(0, 30, 60, 90, 91, 92, 93, 94, 95, 96, 97, 98, 99, 100, 101, 102, 103),
                 TREND_STEADY, 1, 0);
    expect_trend(TREND(0, 51, 2, 53, 4, 55, 6, 57, 8, 59, 10, 61, 12, 63, 14, 65, 16), TREND_STEADY,
                 1, 0);
    expect_trend(TREND(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 116), TREND_STEADY, 1,
                 100);
    expect_trend(TREND(9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 99), TREND_JUMP, 0, 90);
    expect_trend(TREND(1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5), TREND_FLAT, 0, 0);
    expect_trend(TREND(9, 9, 50, 9, 9, 9, 50, 9, 9, 9, 9, 50, 9, 9, 9, 9, 50), TREND_FLAT, 0, 0);
    expect_trend(TREND(0, 0, 0, 0, 0, 20, 20, 20, 20, 20, 20, 20, 20, 32, 32, 32, 32), TREND_UNEVEN,
                 2, 0);
    expect_trend(TREND(90, 80, 70, 60, 50, 40, 30, 20, 10, 9, 8, 7, 6, 5, 4, 3, 2), TREND_FLAT, 0,
                 0);
    assert_int_equal(trend_in(stalls, true, 0).shape, TREND_STEADY);
    assert_int_not_equal(trend_in(stalls, false, 0).shape, TREND_STEADY);
    assert_int_equal(trend_in(thrashes, true, 0).shape, TREND_LEVELLED);
    expect_trend(trend_in(thrashes, true, 6), TREND_STEADY, 9, 0);
    expect_trend(trend_in(thrashes, true, 3), TREND_UNEVEN, 9, 0);
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(takes_the_least_limit_above_and_of_equal_ones_the_highest),
        cmocka_unit_test(prefers_version_1_and_believes_its_limit_in_force),
        cmocka_unit_test(finds_a_group_under_odd_mounts_and_in_namespaces),
        cmocka_unit_test(reads_the_node_where_no_group_has_a_limit),
        cmocka_unit_test(passes_a_limit_on_only_within_its_group_and_boot),
        cmocka_unit_test(tells_steady_growth_from_ramps_jumps_and_sawteeth),
    };

    return RUN_CASES(cases);
}
