# shellcheck shell=bash source=tests/lib.sh
# litl_profile on forged traces, whose times are exact.
. "$LITL_SOURCE/tests/lib.sh"

exact() {
    python3 "$LITL_SOURCE/tests/profile/exact.py" "$1"
}

test_random_spans_agree_with_a_model() {
    local seed
    for seed in ${LITL_SEEDS:-1 2 3}; do python3 "$LITL_SOURCE/tests/profile/model.py" "$seed"; done
}

test_survives_calls_with_any_fields() {
    local command
    python3 "$LITL_SOURCE/tests/messages/lies.py" lies 1
    for command in overview flat tree "tree --bottom-up" ranks io diff "flat --from=500ns --until=900ns"; do
        # shellcheck disable=SC2086
        litl_profile $command --json run.r0.litl run.r1.litl >answer
        python3 -m json.tool answer >pretty
        expect_in pretty '"complete": false'
    done
}

test_refuses_what_would_do_nothing() {
    local words message
    while IFS='|' read -r words message; do
        # shellcheck disable=SC2086
        expect_status 2 litl_profile $words
        expect_in err "$message"
    done <<'END'
|name a trace
flta run.litl|did you mean "flat"
io --by calls run.litl|io does not take --by
flat --by time run.litl|--by takes
diff run.litl|diff takes two runs
END
}

test_recursion_counts_once() {
    exact recursion
}

test_paths_have_their_own_percentiles_and_spread() {
    exact path_details
}

test_folded_polls_count_their_calls_and_time_inside() {
    exact polls
}

test_a_resumed_function_is_no_new_call() {
    exact resumed_functions
}

test_pauses_are_left_out() {
    exact pauses
}

test_a_loss_ends_the_spans_that_it_cuts() {
    exact losses
}

test_damage_ends_spans_as_a_loss_does_and_is_told_once() {
    exact damage
}

test_open_spans_count_to_the_end_of_a_killed_job() {
    exact killed_job
}

test_a_thread_lasts_until_the_join_that_waits_for_it() {
    exact joined_threads
}

test_waits_and_regions_are_shares_of_one_total() {
    exact one_total
}

test_efficiencies_are_of_the_whole_job_or_unknown() {
    exact efficiency_of_some_ranks
}

test_says_which_ranks_are_missing() {
    exact missing_ranks
}

test_pairs_codes_through_a_table_of_names() {
    exact codes
}

test_says_how_to_record_spans() {
    exact no_spans
}

test_sampled_blocks_count_by_their_weights() {
    exact sampled_allocations
}

test_samples_alone_give_hot_functions() {
    exact samples
}

test_the_overview_divides_time_by_activity() {
    exact activities
}

test_finds_outliers_and_their_regions() {
    exact outliers
}

test_blames_the_code_between_calls() {
    exact code_between_calls
}

test_sums_time_and_bytes_by_file() {
    exact files
}

test_compares_runs_of_different_sizes() {
    exact changes
}

test_names_stay_text() {
    exact awkward_names
}

test_pprof_reads_the_time_of_spans() {
    exact pprof
}

test_the_overview_starts_with_the_biggest_finding() {
    exact finding
}

test_the_analysis_returns_when_memory_runs_out() {
    exact one_of_each
    "$LITL_BUILD/tests/profile/no_memory"
}

run_tests
