# shellcheck shell=bash source=tests/guest/common.sh
# The guest is what the other scripts take it for.
. "$LITL_SOURCE/tests/guest/common.sh"

look_around() {
    cat /sys/devices/system/node/node[0-9]/cpulist >processors
    cat /sys/kernel/mm/transparent_hugepage/enabled /sys/fs/cgroup/cgroup.subtree_control >features
    ls /sys/class/net >devices
    litl_record -o leak.litl -- ./leak
}

test_has_three_nodes_and_no_network_and_brings_a_trace_back() {
    printf '#include <stdlib.h>\nint main(void) { return !malloc(12345); }\n' >leak.c
    $CC -g leak.c -o leak
    in_guest look_around
    expect_equal "$(paste -sd/ processors)" 0-1/2-3/
    expect_in features '[always]'
    expect_in features memory
    expect_equal "$(<devices)" lo
    litl_heap leaks leak.litl >out
    expect_in out '12,345 bytes in 1 block'
    expect_in out 'main at leak.c:2'
}

run_tests
