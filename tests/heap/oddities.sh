# shellcheck shell=bash source=tests/lib.sh
# Made-up traces and command lines that are odd or wrong, and the pixels of a picture.
. "$LITL_SOURCE/tests/lib.sh"

check() {
    python3 -B "$LITL_SOURCE/tests/heap/oddities.py" "$1"
}

test_labels_unknown_double_and_missing_frees() { check stray_frees; }
test_finds_double_frees_among_many_ranks() { check double_frees_among_many_ranks; }
test_labels_lost_events_kills_and_pauses() { check incomplete_runs; }
test_weighs_and_labels_samples() { check samples; }
test_follows_thousands_of_mappings_and_regions() { check many_mappings; }
test_explains_sums_over_processes_that_ran_in_turn() { check sums_over_processes; }
test_keeps_sites_apart_when_ranks_reach_a_mark_in_turn() { check sites_at_a_mark; }
test_qualifies_findings_by_filters_mappings_and_samples() { check findings; }
test_says_what_a_trace_lacks() { check missing_things; }
test_refuses_wrong_command_lines() { check usage_errors; }
test_suppresses_leaks_and_fails_over_a_size() { check suppressions; }
test_keeps_hostile_names_as_text() { check hostile_names; }
test_answers_for_impossible_addresses_and_sizes() { check impossible_figures; }
test_labels_what_it_reads_of_a_damaged_trace() { check damage; }

test_draws_each_cell_in_its_colour() {
    python3 -B "$LITL_SOURCE/tests/heap/pixels.py"
}

run_tests
