/* The host paths that are tried for a container's file, given both sides' mounts. */
#include "config.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "analysis/symbols/symbols.h"
#include "cases.h"

static char host_mounts[] = "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                            "21 20 8:17 / /big\\040disk rw shared:2 - xfs /dev/sdb1 rw\n"
                            "22 20 0:30 /@home /home rw - btrfs /dev/sdc1 rw\n"
                            "23 20 0:50 / /run/box/merged rw - overlay overlay rw\n";

static char tried[1024];

static bool note_path(void *context, const char *path)
{
    size_t size = strlen(tried);

    snprintf(tried + size, sizeof tried - size, "%s%s", size ? "|" : "", path);
    return context && !strcmp(context, path);
}

static void expect_paths(const char *mount, const char *path, const char *expected)
{
    struct symbols symbols = {.host_mounts = host_mounts};
    struct process process = {.mounts = {.items = &mount, .count = 1}};

    tried[0] = '\0';
    assert_false(locate_module(&symbols, &process, path, note_path, NULL));
    assert_string_equal(tried, expected);
}

static void follows_a_bound_folder(void **state)
{
    (void)state;
    expect_paths("90 80 8:1 /srv/site /app ro - ext4 /dev/sda1 rw", "/app/bin/run",
                 "/srv/site/bin/run|/app/bin/run");
}

static void follows_a_bound_file(void **state)
{
    (void)state;
    expect_paths("90 80 8:1 /opt/v2.so /lib/a.so ro - ext4 /dev/sda1 rw", "/lib/a.so",
                 "/opt/v2.so|/lib/a.so");
}

static void follows_a_mount_of_which_the_host_sees_a_part(void **state)
{
    (void)state;
    expect_paths("90 80 0:30 /@home/me /src rw - btrfs /dev/sdc1 rw", "/src/run",
                 "/home/me/run|/src/run");
    expect_paths("90 80 0:30 /@homes /src rw - btrfs /dev/sdc1 rw", "/src/run", "/src/run");
}

static void decodes_spaces_on_both_sides(void **state)
{
    (void)state;
    expect_paths("90 80 8:17 /a\\040b /c\\040d rw - xfs /dev/sdb1 rw", "/c d/run",
                 "/big disk/a b/run|/c d/run");
}

static void ignores_a_mount_that_only_starts_alike(void **state)
{
    (void)state;
    expect_paths("90 80 8:1 /srv /app rw - ext4 /dev/sda1 rw", "/apple/run", "/apple/run");
}

static void tries_a_running_containers_root_first(void **state)
{
    (void)state;
    expect_paths("80 1 0:50 / / rw - overlay overlay rw,lowerdir=/low", "/bin/sh",
                 "/run/box/merged/bin/sh|/low/bin/sh|/bin/sh");
}

static void tries_a_stopped_containers_layers_from_the_top(void **state)
{
    (void)state;
    expect_paths("80 1 0:5 / / rw - overlay none rw,lowerdir=/b:/c\\040d/,upperdir=/a,workdir=/w",
                 "/bin/sh", "/a/bin/sh|/b/bin/sh|/c d/bin/sh|/bin/sh");
    expect_paths("80 1 0:5 / / rw - overlay none ro,lowerdir+=/a,lowerdir+=/b,xino=off", "/bin/sh",
                 "/a/bin/sh|/b/bin/sh|/bin/sh");
}

static void tries_the_users_places_first_and_stops_at_a_match(void **state)
{
    const char *maps[] = {"/ap=/wrong", "/app/=/moved"},
               *mount = "9 8 8:1 /srv /app rw - ext4 x rw";
    struct symbols symbols = {
        .path_maps = {.items = maps, .count = 2}, .sysroot = "/image", .host_mounts = host_mounts};
    struct process process = {.mounts = {.items = &mount, .count = 1}};

    (void)state;
    tried[0] = '\0';
    assert_true(locate_module(&symbols, &process, "/app/run", note_path, "/srv/run"));
    assert_string_equal(tried, "/moved/run|/image/app/run|/srv/run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_bound_folder),
        cmocka_unit_test(follows_a_bound_file),
        cmocka_unit_test(follows_a_mount_of_which_the_host_sees_a_part),
        cmocka_unit_test(decodes_spaces_on_both_sides),
        cmocka_unit_test(ignores_a_mount_that_only_starts_alike),
        cmocka_unit_test(tries_a_running_containers_root_first),
        cmocka_unit_test(tries_a_stopped_containers_layers_from_the_top),
        cmocka_unit_test(tries_the_users_places_first_and_stops_at_a_match)};

    return RUN_CASES(tests);
}
