# shellcheck shell=bash source=tests/alloc/common.sh
# Sampling, pausing, plain preloading, and the recorder's own memory.
. "$LITL_SOURCE/tests/alloc/common.sh"

test_sampling_is_unbiased_for_each_size_and_scaled_in_reports() {
    build workloads workloads.c
    record --sample=8K --depth=0 workloads mixture
    check sampled 8192
    check scaled_summary
}

test_sampling_is_unbiased_over_another_allocator() {
    build workloads workloads.c
    LD_PRELOAD=$jemalloc record --sample=32K --depth=0 workloads mixture
    check sampled 32768
}

test_sampling_records_the_frees_of_sampled_blocks_and_no_others() {
    build threads threads.c
    record --sample=4K threads trade
    replay 1100 3147 >out
    grep -qE '^started unknown=0 twice=0 made=1[0-9]{5} inherited=0 left=0$' out || fail "$(cat out)"
}

test_sampling_leaves_mappings_exact() {
    build threads threads.c
    record --sample=1G --depth=0 threads mappings
    expect_equal "$(check mapped_pages)" "64000 0 0"
}

toggled_counts() {
    echo "$(count_of 7001) $(count_of 7002) $(count_of 7003) $(count_of 7004)"
}

test_starts_paused_and_toggles_on_usr2() {
    build workloads workloads.c
    record --paused workloads toggles "$(kill -l USR2)"
    expect_equal "$(toggled_counts)" "0 1 0 1"
}

test_toggles_on_the_chosen_signal() {
    build workloads workloads.c
    record --toggle-signal=usr1 workloads toggles "$(kill -l USR1)"
    expect_equal "$(toggled_counts)" "1 0 1 0"
    record --paused --toggle-signal="$(kill -l RTMIN+2)" workloads toggles "$(kill -l RTMIN+2)"
    expect_equal "$(toggled_counts)" "0 1 0 1"
}

test_the_toggle_signal_may_be_sent_to_litl_record() {
    build workloads workloads.c
    mkfifo pipe
    litl_record -o run.litl --paused workloads waits >pipe &
    read -r <pipe
    kill -USR2 $!
    wait $!
    expect_equal "$(toggled_counts)" "0 1 0 0"
}

test_refuses_options_that_make_no_sense() {
    for option in --depth=4097 --depth=-1 --sample=lots --sample=2000G --toggle-signal=KILL; do
        expect_status 2 litl_record -o run.litl "$option" true
        expect_in err "\"${option#*=}\" is not"
    done
}

preloaded() {
    LITL_OUTPUT=run.litl LD_PRELOAD=$preload "$@"
}

test_plain_preloading_records_the_same() {
    build family family.c
    preloaded family >said
    expect_said
}

test_plain_preloading_gives_each_process_a_file() {
    build parent parent.c
    preloaded parent posix_spawn
    expect_equal "$(count_of 5001) $(count_of 5002 run.*.litl)" "2 1"
}

test_plain_preloading_takes_the_variables() {
    build workloads workloads.c
    build pool pool.c "${litl_flags[@]}"
    LITL_PAUSED=on LITL_TOGGLE_SIGNAL=SIGHUP preloaded workloads toggles 1
    expect_equal "$(toggled_counts)" "0 1 0 1"
    LITL_SAMPLE=64K LITL_DEPTH=0 preloaded workloads mixture >said
    check sampled 65536
    expect_equal "$(check with_stacks)" ""
    LITL_FREE_STACKS=1 LITL_EVENT_STACKS=on preloaded pool
    expect_equal "$(check with_stacks)" "malloc:alloc malloc:free phase:begin phase:end pool:alloc pool:free"
}

test_a_bad_variable_gets_a_warning_and_its_default() {
    build family family.c
    for name in DEPTH SAMPLE TOGGLE_SIGNAL CHILDREN PAUSED FREE_STACKS EVENT_STACKS CHECK_STACKS; do
        env "LITL_$name=perhaps" LITL_OUTPUT=run.litl LD_PRELOAD="$preload" family >said 2>err
        expect_in err "LITL_$name=\"perhaps\" is not"
        expect_said
    done
}

test_a_trace_that_cannot_be_created_leaves_the_program_running() {
    build family family.c
    LITL_OUTPUT=absent/run.litl LD_PRELOAD=$preload expect_status 0 family
    expect_in err absent/run.litl
}

# One byte for each further event would be 5 MiB.
test_the_recorders_memory_does_not_follow_the_event_count() {
    local few
    build workloads workloads.c
    for option in --depth=512 --sample=1K; do
        record "$option" workloads churn 400000
        few=$(cat said)
        record "$option" workloads churn 3000000
        [ "$(cat said)" -lt $((few + 2048)) ] || fail "$option: from $few to $(cat said) KiB"
    done
}

run_tests
