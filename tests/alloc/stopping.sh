# shellcheck shell=bash source=tests/alloc/common.sh
# Stopping the runtime's tracers, and starting them again.
. "$LITL_SOURCE/tests/alloc/common.sh"

# Arguments: the status, options of litl_record, "--", and the steps of programs/stopping.cpp.
take_steps() {
    local options=() status=$1
    build stopping stopping.cpp "${litl_flags[@]}" -ldl
    while shift && [ "$1" != -- ]; do options+=("$1"); done
    expect_status "$status" timeout -k 5 120 litl_record -o run.litl "${options[@]}" -- stopping "${@:2}"
    mv out said
}

# Prints how many allocations of each size there are, in both heaps.
counts_of() {
    litl_print --format=csv run.litl 2>/dev/null | awk -F, -v sizes="$*" '
        $5 ~ /alloc$/ { seen[$9]++ }
        END { n = split(sizes, size, " "); for (i = 1; i <= n; i++) print seen[size[i]] + 0 }' | xargs
}

expect_gap_admitted() {
    litl_print --summary run.litl >summary 2>&1 || true
    expect_in summary "some allocations were not recorded"
    expect_in summary "some mappings were not recorded"
    expect_in summary "stop of the tracer malloc"
}

test_a_stopped_tracer_records_nothing_until_it_is_started() {
    local option
    for option in --depth=8 --sample=1 --free-stacks; do
        take_steps 0 "$option" -- 5001 -malloc 5002 +malloc 5003
        expect_equal "$option $(counts_of 5001 5002 5003)" "$option 6 0 6"
        expect_gap_admitted
    done
}

test_not_even_a_free_is_recorded_while_it_is_stopped() {
    take_steps 0 -- mark -malloc 5002 +malloc mark
    litl_print --format=csv run.litl 2>/dev/null >events || true
    expect_equal "$(awk -F, '$9 == 777001 { marks++; next }
        marks == 1 && $5 ~ /^(alloc|realloc|free)$/ { between++ }
        END { print marks, between + 0 }' events)" "2 0"
}

test_calls_are_passed_on_to_another_allocator_and_along_routes() {
    LD_PRELOAD=$jemalloc take_steps 0 -- 5001 route 6001 -malloc 5002 route 6002 +malloc route 6003
    expect_equal "$(counts_of 5001 5002 6001 6002 6003)" "6 0 1 0 1"
}

test_the_gap_is_admitted_after_a_kill() {
    take_steps 137 -- 5001 -malloc 5002 kill
    expect_equal "$(counts_of 5001 5002)" "6 0"
    expect_gap_admitted
}

test_a_forked_child_inherits_the_stop() {
    take_steps 0 -- -malloc fork 5002 +malloc 5003
    expect_equal "$(counts_of 5002 5003)" "0 12"
}

test_a_library_that_was_loaded_during_the_stop_is_in_stacks() {
    echo '#include <stdlib.h>
        void *kept; void run(void) { kept = malloc(5004); }' | "$CC" -shared -fPIC -o late.so -xc -
    take_steps 0 -- -malloc load "$PWD/late.so" +malloc mark call "$PWD/late.so" mark
    litl_print --format=jsonl --stacks run.litl 2>/dev/null >events || true
    grep -E '"size": ?5004' events >block
    expect_in block late.so
}

test_a_snapshot_needs_both_tracers() {
    take_steps 0 -- snapshot -snapshot snapshot +snapshot snapshot -malloc snapshot
    expect_equal "$(xargs <said)" "taken ENODATA taken ENODATA"
}

test_a_stopped_snapshot_tracer_leaves_blocks_alone_and_the_heap_whole() {
    take_steps 0 --snapshot=exit -- recycle -snapshot recycle 5001
    expect_equal "$(xargs <said) $(counts_of 5001)" "cleared stale 6"
    expect_equal "$(cat err)" ""
    expect_status 0 litl_print --format=csv --name=heap_snapshot run.litl
    expect_equal "$(wc -l <out)" 1
}

test_tracers_are_switched_while_threads_allocate() {
    take_steps 0 -- switch-under-load 5001 snapshot
    expect_equal "$(xargs <said) $(counts_of 5001)" "taken 6"
}

test_a_tracer_that_is_not_there_is_refused() {
    take_steps 0 -- -mpi -nothing +malloc 5001
    expect_equal "$(xargs <said) $(counts_of 5001)" "ENOENT ENOENT 6"
    expect_equal "$(cat err)" ""
}

run_tests
