# shellcheck shell=bash source=tests/heap/common.sh
# The figures of litl_heap beside those of valgrind and of glibc's allocator.
. "$LITL_SOURCE/tests/heap/common.sh"

# Valgrind would otherwise make the C library free its own blocks at the exit.
grind() {
    valgrind --run-libc-freeres=no --run-cxx-freeres=no --log-file=log "$@" >/dev/null
}

expect_as_valgrind() {
    record -- "$@"
    grind --undef-value-errors=no --read-inline-info=no "$@"
    expect_equal "$(figure 'a["bytes_used"], a["chunks_used"], a["allocations"], a["frees"],
        a["bytes_allocated"]' stats run.litl)" \
        "$(sed -n 's/.*\(in use at exit\|total heap usage\)://p' log | tr -dc '0-9 \n' | xargs)"
    grind --tool=massif --peak-inaccuracy=0 --heap-admin=0 --depth=1 --massif-out-file=massif "$@"
    expect_equal "$(figure 'a["peak_bytes"]' stats run.litl)" \
        "$(sed -n 's/^mem_heap_B=//p' massif | sort -n | tail -n 1)"
}

test_agrees_with_valgrind_on_sqlite() {
    expect_as_valgrind sqlite3 -init /dev/null :memory: "create table t(a); with recursive n(i) as (select 1
        union all select i + 1 from n where i < 2000) insert into t select hex(i * i) from n;
        create index i on t(a); select length(group_concat(a)) from t"
}

test_agrees_with_valgrind_on_sed() {
    expect_as_valgrind sed -E 's/([a-z]+) +([a-z]+)/\2 \1/g' "$LITL_SOURCE/COPYING"
}

test_agrees_with_valgrind_on_cxx() {
    build wrapped wrapped.cpp
    expect_as_valgrind wrapped
}

# Arguments: ours, glibc's, and how far apart they may be.
expect_near() {
    echo "ours $1, glibc's $2"
    (($1 - $2 <= $3 && $2 - $1 <= $3)) || fail "they may differ by only $3"
}

# Arguments: threads and mapped blocks. Chunks in glibc's caches are free to us, and used to it.
compare_with_mallinfo() {
    local free chunks all ours
    build holes holes.c "${litl_flags[@]}"
    GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0 record -- holes "$@"
    read -r free chunks all <said
    read -ra ours <<<"$(figure 'a["bytes_free"], a["chunks_free"], a["bytes_spanned"]' \
        stats --at measured run.litl)"
    ((free > 3000000))
    # A thread's arena has a top of up to a page, and less than a page of bookkeeping.
    expect_near "${ours[0]}" "$free" $(($1 * 4096))
    expect_near "${ours[1]}" "$chunks" "$1"
    expect_near "${ours[2]}" "$all" $((1024 + $1 * 8192 + $2 * 16))
}

test_finds_the_free_space_of_mallinfo2() {
    compare_with_mallinfo 0 0
}

test_finds_it_beside_mapped_chunks() {
    compare_with_mallinfo 0 5
}

test_finds_it_in_the_arenas_of_threads() {
    compare_with_mallinfo 3 5
}

run_tests
