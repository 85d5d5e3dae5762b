#!/usr/bin/env bash
# What holds a block alive in a snapshot, and what does not.
# shellcheck source=tests/snapshots/common.sh
. "$LITL_SOURCE/tests/snapshots/common.sh"

check_roots() {
    build_traced roots
    build plugin.so plugin.c -shared -fPIC
    record roots "$built/plugin.so"
    expect_claims
}

check_stale() {
    build_traced stale
    record stale
    expect_claims
}

test_names_each_kind_of_root() {
    check_roots
}

test_finds_the_same_roots_through_a_pipe() {
    LITL_PORTABLE=1 check_roots
}

test_dead_memory_holds_nothing() {
    check_stale
}

test_jemalloc_holds_nothing() {
    LD_PRELOAD=$jemalloc check_stale
}

test_tcmalloc_holds_nothing() {
    LD_PRELOAD=$tcmalloc check_stale
}

test_mimalloc_holds_nothing() {
    LD_PRELOAD=$mimalloc check_stale
}

test_leaves_unreadable_and_untouched_memory_alone() {
    local setting
    build_traced contents
    for setting in LITL_PORTABLE=0 LITL_PORTABLE=1 "LD_PRELOAD=$tcmalloc"; do
        record env "$setting" contents awkward_memory
        expect_claims
    done
}

test_inherited_blocks_hold_those_of_a_forked_child() {
    local name
    build_traced contents
    for name in forked forked_by_thread; do
        record contents "$name"
        expect_claims
    done
}

test_all_usable_bytes_of_a_block_hold() {
    build_traced contents
    record contents usable_bytes
    expect_claims
    LD_PRELOAD=$jemalloc record contents usable_bytes
    expect_claims
}

test_a_name_lasts_until_the_block_is_freed_or_moved() {
    build_traced contents
    record contents named
    expect_claims
    expect_equal "$(figure '*sorted((t["type"], t["blocks"]) for t in a["types"]
        if t["type"] in ("first", "second", "nothing"))' types run.litl)" "('first', 2) ('second', 1)"
}

test_stores_pointers_and_no_other_data() {
    build_traced contents
    python3 "$here/private.py" make >secret
    record contents secrets <secret
    python3 "$here/private.py" seek run.litl "$(cat said)"
}

run_tests
