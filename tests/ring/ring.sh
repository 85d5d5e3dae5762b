#!/bin/bash
# Recording into a ring: what it keeps, and that it stays within its size.
# shellcheck source=tests/alloc/common.sh
. "$LITL_SOURCE/tests/alloc/common.sh"
need_built MMAP

# Arguments: the name to put on PATH, a file in programs/, and flags.
build_own() {
    build "$1" "../../ring/programs/$2" -g "${@:3}" "${litl_flags[@]}"
}

check() {
    python3 -B "$LITL_SOURCE/tests/ring/checks.py" "$@"
}

# Arguments: a size in KiB.
expect_disk_within() {
    local bytes
    bytes=$(cat run.litl run.litl*.buffers 2>/dev/null | wc -c) || true
    [ "$bytes" -le $(($1 * 1024)) ] || fail "$bytes bytes are more than $1 KiB"
}

# Arguments: growing's, then options. The second half of the run must take no more memory.
grow() {
    local early late
    build_own growing growing.c
    record --ring 256K "${@:3}" growing "$1" "$2"
    read -r early late <said
    [ $((late - early)) -lt "${slack:-400}" ] || fail "memory grew from $early to $late KiB"
    expect_disk_within 256
}

test_keeps_the_newest_events_with_old_blocks_open_spans_and_quiet_threads() {
    build_own counting counting.c
    record --ring 256K counting 3 50000
    check wrapped 3
}

test_does_so_with_compression_and_portable_code() {
    need_built ZSTD
    build_own counting counting.c
    LITL_COMPRESS=zstd LITL_PORTABLE=1 record --ring 128K counting 2 20000
    check wrapped 2
}

test_serves_a_linked_program_that_is_killed() {
    build_own counting counting.c
    LITL_RING=128k expect_status 137 counting 2 100000 kill
    expect_disk_within 128
    check wrapped 2 0
}

test_survives_kills_at_random_moments() {
    build_own counting counting.c
    check kills 5 1
}

test_survives_a_kill_in_the_middle_of_any_write() {
    build_own tearing counting.c "$LITL_SOURCE/tests/ring/programs/tear.c" -rdynamic
    check tears 16 1
}

test_serves_litls_calls_and_follows_a_new_name() {
    build_own linked linked.c
    LITL_RING=128K expect_status 0 linked run.litl
    expect_equal "$(cat err; echo ./*.litl*)" ./run.litl
    expect_disk_within 128
    litl_print -f run.litl | awk '$3 == "Reg" { print "0x" $NF }' | xargs printf '%d\n' >numbers
    [ "$(head -n 1 numbers)" -gt 100000 ]
    seq "$(head -n 1 numbers)" 199999 | cmp - numbers
}

test_serves_every_module() {
    build_own modules modules.c -fopenmp -finstrument-functions
    record --ring 256K --trace malloc,omp,pthread,io,functions,cpu modules 50000
    check modules 1 write pthread_join
    litl_print --stacks run.litl >all 2>/dev/null
    grep -qE 'begin +main carried' all
    expect_equal "$(grep -cE 'begin +seldom$' all)" 1
    grep -A1 -E 'begin +omp.*parallel' all | grep -q seldom
    grep -A1 'sample' all | grep -q seldom
}

test_reads_as_an_ordinary_trace_until_it_wraps() {
    local ring
    build_own growing growing.c
    for ring in off 1M; do
        LITL_RING=$ring record growing churn 30000
        litl_print --format=csv run.litl 2>"$ring.said" | cut -d, -f5,7,9,11 | grep -v resident >"$ring.csv"
        litl_print --summary run.litl | grep -v pauses | tr -d '0-9 .,' | sort >>"$ring.said"
    done
    cmp off.csv 1M.csv
    diff off.said 1M.said
}

test_drops_old_stacks_and_keeps_those_of_live_blocks() {
    grow stacks 24
    check stacks 9
}

test_keeps_the_site_of_a_live_block_after_its_last_use() {
    grow phases 100
    expect_status 0 litl_heap leaks --json run.litl
    expect_in out '"bytes":4321,"blocks":1,'
    expect_in out '"function":"set_up"'
    expect_equal "$(grep -c 'stack cut\|"0x0"' out)" 0
}

test_forgets_threads_that_have_come_and_gone() {
    grow threads 4000 --trace malloc,pthread
    check numbered 4000
    expect_equal "$(litl_print --name visit run.litl 2>/dev/null | grep visit\ n= | grep -cv visitor)" 0
}

test_forgets_old_paths_but_not_those_of_open_files() {
    grow paths 20000 --trace io
    check paths 20000
}

# The runtime itself remembers each load.
test_forgets_libraries_unless_a_live_block_is_from_one() {
    build_own growing growing.c
    cc -g -shared -fPIC -o plugin.so "$LITL_SOURCE/tests/ring/programs/plugin.c"
    slack=2000 grow libraries 2000
    expect_status 0 litl_heap leaks --json run.litl
    expect_in out '"bytes":6666,"blocks":1,'
    expect_in out '"function":"plugin_allocate"'
    expect_equal "$(grep -c incomplete err)" 0
    [ "$(litl_print --maps run.litl 2>/dev/null | grep -c plugin.so)" -lt 1000 ]
}

test_keeps_the_largest_blocks_and_says_so_when_they_outgrow_it() {
    build_own growing growing.c
    expect_status 0 litl_record --ring 128K -o run.litl growing blocks 200000
    expect_equal "$(wc -l <err)" 1
    expect_in err "have outgrown the ring"
    expect_disk_within 128
    expect_status 0 litl_print --format=csv run.litl
    expect_equal "$(grep -c ',alloc,.*,9999,' out)" 200
    expect_in err "larger --ring"
    expect_status 1 litl_heap leaks --fail-over 1G run.litl
}

test_counts_an_event_that_is_too_large_as_lost() {
    build_own growing growing.c
    LITL_RING=256K expect_status 0 growing large 4
    expect_in err "too many for the ring"
    expect_status 0 litl_print --name large run.litl
    expect_equal "$(grep -c text= out)" 3
    expect_in err "lost 1 event"
}

test_keeps_a_snapshot_that_fits_and_leaves_out_one_that_does_not() {
    build_own growing growing.c
    record --ring 1M --snapshot exit growing churn 300000
    litl_heap why "$(litl_print --format=csv run.litl | awk -F, '$5 == "alloc" && $9 == 149 { a = $8 } END { print a }')" \
        run.litl >path
    expect_in path last
    expect_status 0 litl_record --ring 128K --snapshot exit -o run.litl growing blocks 3000
    expect_in err "a snapshot does not fit"
    expect_status 0 litl_heap run.litl
}

# The limit on a file's size stands in for the disk's.
test_goes_round_early_on_a_full_disk() {
    build_own counting counting.c
    (
        ulimit -f 700
        LITL_RING=64M LITL_BUFFER_SIZE=64K expect_status 0 counting 1 1000000
    )
    expect_in err "its ring stays at"
    check wrapped 1 0
}

test_gives_each_process_its_own_across_fork_and_exec() {
    build_own growing growing.c
    record --ring 256K growing children 2
    expect_disk_within 512
    expect_equal "$(count_of 3333)" 1
    litl_print --format=csv --name churn run.litl 2>/dev/null | tail -n +2 |
        awk -F'[,=]' '$3 in n && $12 + 0 != n[$3] + 1 { print "gap" } { n[$3] = $12 + 0 } END { for (p in n) print n[p] }' |
        sort -n >ends
    expect_equal "$(xargs <ends)" "99999 199999"
}

test_refuses_a_size_that_is_too_small_and_mends_the_variable() {
    build_own growing growing.c
    expect_status 2 litl_record --ring 1K true
    expect_in err "at least"
    LITL_RING=big expect_status 0 growing churn 10
    expect_in err "using 64M"
    LITL_RING=1K expect_status 0 growing churn 200000
    expect_in err "too small for a ring"
    check numbered 200000
}

run_tests
