#!/usr/bin/env bash
# A system without mmap.
# shellcheck source=tests/fallbacks/common.sh
. "$LITL_SOURCE/tests/fallbacks/common.sh"

test_configure_leaves_out_allocation_tracing() {
    expect_in "$LITL_BUILD/config.h" "/* #undef HAVE_MMAP */"
    [ ! -e "$LITL_BUILD/litl_record" ] || fail "litl_record was built"
    [ ! -e "$our_library/liblitl-alloc.so" ] || fail "liblitl-alloc was built"
}

test_nothing_imports_a_call_on_mappings() {
    expect_no_import ' (mmap|munmap|mremap|madvise|mprotect|mincore)' "$our_library/liblitl.so" \
        "$LITL_BUILD"/litl_{print,merge,split,heap,convert}
}

# The loader and malloc still map memory here, but never share it.
test_buffers_come_from_malloc_and_there_is_no_side_file() {
    expect_status 0 strace -f -o calls "$ticks" stop 100000
    expect_equal "$(cat err)" ""
    expect_in calls run.litl
    expect_not_in calls 'MAP_SHARED|\.buffers'
    expect_numbers run.litl 100000
    litl_print --summary run.litl >summary
    expect_in summary "backing malloc"
}

test_asking_for_a_side_file_gives_one_warning() {
    LITL_BUFFER_BACKING='file' expect_status 0 "$ticks" stop 10
    expect_text err <<'END'
litl: LITL_BUFFER_BACKING="file": this system has no mmap; using malloc, so a kill loses what is buffered
END
    expect_numbers run.litl 10
}

test_a_kill_keeps_what_was_flushed_and_readers_say_so() {
    local kept
    LITL_BUFFER_SIZE=64K expect_status 137 "$ticks" kill 100000
    { numbers_in run.litl 2>note || true; } >numbers
    expect_in note "had no side file, so events still in its buffers are missing"
    kept=$(wc -l <numbers)
    # An event takes at least 16 bytes, so the buffer held little more than 4,096.
    ((kept > 95000 && kept < 100000)) || fail "$kept events were kept"
    seq "$kept" | cmp - numbers
}

test_the_commands_merge_split_and_convert() {
    "$ticks" stop 500
    litl_merge -o all.litl run.litl
    expect_numbers all.litl 500
    litl_split -f all.litl -d parts
    cmp run.litl parts/run.litl
    litl_convert --to chrome -o run.json run.litl
    expect_equal "$(grep -o '"tick"' run.json | wc -l)" 500
}

test_litl_heap_reads_a_named_heap() {
    "$LITL_BUILD/examples/workers" run.litl
    litl_heap --heap worker-0 run.litl >answer
    expect_in answer samples
}

run_tests
