# shellcheck shell=bash source=tests/guest/common.sh
# The recorder's page samples on several nodes, and on a kernel that is too old for PAGEMAP_SCAN.
. "$LITL_SOURCE/tests/guest/common.sh"

record_placed() {
    echo 4 >/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages
    litl_record --trace=pages -o placed.litl -- ./placed >ranges
}

test_finds_each_blocks_nodes_and_huge_pages_and_moves_none() {
    make -s -C "$LITL_BUILD" tests/pages/record_dump >/dev/null
    $CC -fno-builtin -D_GNU_SOURCE "$LITL_SOURCE/tests/pages/record_placed.c" -o placed
    in_guest record_placed
    python3 -B "$LITL_SOURCE/tests/pages/record_placed.py" placed.litl ranges
}

run_tests
