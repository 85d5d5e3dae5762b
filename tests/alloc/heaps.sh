# shellcheck shell=bash source=tests/alloc/common.sh
# What is in a trace besides malloc, and its totals on real programs.
. "$LITL_SOURCE/tests/alloc/common.sh"

test_records_mmap_and_partial_munmap() {
    build mappings mappings.c
    record mappings maps
    expect_said_of mmap
    expect_equal "$(check mapping_types)" "anonymous file anonymous anonymous"
    expect_equal "$(check callers mmap)" mappings
}

test_an_allocators_own_mappings_are_left_out() {
    build mappings mappings.c
    for allocator in "$jemalloc" "$tcmalloc" "$mimalloc"; do
        LD_PRELOAD=$allocator record mappings maps
        expect_said_of mmap
    done
}

test_records_mremap_with_both_ranges() {
    build mappings mappings.c
    record mappings remaps
    expect_said_of mmap
    expect_equal "$(check resized_from)" "2 8 5 1000"
}

test_records_sbrk_and_brk() {
    build mappings mappings.c
    record mappings breaks
    expect_said_of mmap
    expect_equal "$(check mapping_types)" "sbrk sbrk sbrk"
}

test_phps_segments_add_up_to_what_php_reports() {
    record php -n "$here/programs/segments.php"
    check php_segments
}

test_resident_memory_rises_and_falls() {
    build mappings mappings.c
    record mappings resident
    check resident
}

test_a_forked_child_reports_its_own_resident_memory() {
    build mappings mappings.c
    record mappings resident-in-child
    check resident
}

test_named_events_and_heaps_join_the_trace_in_order() {
    build pool pool.c "${litl_flags[@]}"
    record pool
    litl_print --format=csv --name=phase --name=pool --name=malloc run.litl | cut -d, -f5,7,9 >out
    expect_equal "$(sed -n '/^begin/,$p' out | xargs)" \
        "begin,phase, alloc,malloc,4000 alloc,pool,48 free,pool, free,malloc, end,phase, alloc,malloc,4001"
    [ ! -e own.litl ] || fail "litl_start made a trace of its own"
}

test_stacks_are_taken_where_asked() {
    build pool pool.c "${litl_flags[@]}"
    record pool
    expect_equal "$(check with_stacks)" "malloc:alloc"
    record --free-stacks pool
    expect_equal "$(check with_stacks)" "malloc:alloc malloc:free"
    record --event-stacks pool
    expect_equal "$(check with_stacks)" "malloc:alloc phase:begin phase:end pool:alloc pool:free"
    record --depth=0 --free-stacks --event-stacks pool
    expect_equal "$(check with_stacks)" ""
}

expect_valgrinds_totals() {
    valgrind --run-libc-freeres=no --run-cxx-freeres=no --undef-value-errors=no --log-file=log "$@" >answer
    record --depth=0 "$@"
    cmp answer said
    expect_equal "$(check totals)" "$(sed -n 's/.*total heap usage: \(.*\) allocated/\1/p' log)"
}

test_totals_equal_valgrinds_on_sqlite() {
    expect_valgrinds_totals sqlite3 :memory: "CREATE TABLE t(a, b); CREATE INDEX i ON t(b);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
        INSERT INTO t SELECT i, printf('%0100d', i * 7919 % 5000) FROM n;
        SELECT length(group_concat(b)) FROM t"
}

run_tests
