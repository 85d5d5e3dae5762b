# shellcheck shell=bash source=tests/scale/common.sh
# Reading many overlapping streams in bounded memory gives the events that plain reading does.
. "$LITL_SOURCE/tests/scale/common.sh"

budgets() {
    "$LITL_BUILD/tests/scale/budgets" "$@"
}

# Arguments: the number of events of the traces' own, the ways expected, and budgets' arguments.
# The recorder's flushes count as events too, and their number varies.
expect_same_events() {
    local said
    said=$(budgets "${@:3}")
    expect_equal "${said#* }" "$2"
    [ "${said%% *}" -ge "$1" ] || fail "compared only ${said%% *} of $1 events"
}

test_every_kind_of_event_survives_a_small_budget() {
    local seed budget
    for seed in 1 2 3; do
        LITL_BUFFER_SIZE=256K mixture "plain$seed.litl" $seed 15000
        LITL_COMPRESS=zstd mixture "zstd$seed.litl" 1$seed 15000
    done
    sample coded coded.litl
    sample named named.litl
    for budget in 1 3000 40000 200000; do
        expect_same_events 90013 "excerpts wide" $budget .
    done
}

test_equal_times_keep_the_order_of_the_files() {
    local copy
    for copy in $(seq 20); do
        mixture "$copy.litl" 7 500
    done
    expect_same_events 10000 "excerpts wide" 20000 .
}

test_one_busy_stream_among_many_slow_ones_keeps_its_place() {
    ranks job 30 2 small
    mixture busy.litl 5 20000
    expect_same_events $(($(cat job.count) + 20000)) "excerpts wide" 60000 busy.litl job
}

test_recalled_addresses_survive_a_small_budget() {
    ranks job 5 2 heap zstd
    expect_equal "$(budgets 10000 job)" "$(cat job.count) excerpts wide"
}

test_litls_files_survive_a_small_budget() {
    write_litl_trace one 1000 3
    write_litl_trace two 1003 3
    write_litl_trace three 1001 2
    litl_merge -o wrapped two three
    expect_equal "$(budgets 1 one wrapped)" "$(cat ./*.said | wc -l) wide"
    expect_equal "$(budgets 300 one wrapped)" "$(cat ./*.said | wc -l) wide"
}

test_killed_ranks_go_to_a_temporary_file_or_stay_in_memory() {
    killed_mixture 1.litl 1 20000
    killed_mixture 2.litl 2 20000
    expect_same_events 40000 "excerpts wide spilled" 100000 1.litl 2.litl
    TMPDIR=absent expect_same_events 40000 "excerpts wide" 100000 1.litl 2.litl
}

test_a_damaged_chunk_costs_the_same_events_on_a_small_budget() {
    local left
    ranks job 3 3
    left=$(damage_job job)
    expect_equal "$(budgets 9000 job)" "$left excerpts wide"
}

test_3000_ranks_merge_and_print_in_order_with_few_descriptors() {
    ranks job 3000 2 small
    ulimit -n 64
    litl_merge -o archive job
    litl_print --format=csv archive >together
    litl_print --format=csv job | cmp - together
    sed 1d together | sort -c -t, -k1,1n -k2,2n
    expect_equal $(($(wc -l <together) - 1)) "$(cat job.count)"
    litl_print --format=csv job/run.r2999.litl | sed 1d >alone
    grep '^[0-9]*,2999,' together | cmp - alone
}

test_a_wide_merge_starts_and_ends_at_the_times_asked_for() {
    ranks job 600 2 small zstd
    columns 1- job | awk -F, '$1 >= 1015000000 && $1 < 1016000000' >expected
    [ -s expected ]
    columns 1- --from=@1015000000 --until=@1016000000 job | cmp - expected
}

run_tests
