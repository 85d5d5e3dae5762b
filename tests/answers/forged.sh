# shellcheck shell=bash source=tests/lib.sh
# What the readers say of made-up traces that lack something, died, or have a poor clock.
. "$LITL_SOURCE/tests/lib.sh"

check() {
    PYTHONPATH=$LITL_SOURCE/tests/heap python3 -B "$LITL_SOURCE/tests/answers/forged.py" "$1"
}

test_a_gate_passes_only_on_proof() { check gates; }
test_every_reader_tells_of_what_was_not_seen() { check unseen_things; }
test_a_merge_does_not_hide_members_that_were_cut_off() { check members_cut_off; }
test_missing_ranks_count_unless_others_are_chosen() { check missing_ranks; }
test_the_first_death_and_failed_allocations_lead() { check deaths; }
test_a_clock_out_of_order_gives_no_false_frees() { check clocks; }
test_equal_times_give_no_false_frees() { check equal_times; }
test_diff_follows_sites_whose_lines_moved() { check moved_sites; }
test_diff_shows_the_peaks() { check peaks; }
test_a_window_starts_with_what_is_open_and_current() { check windows; }
test_exports_have_the_date_of_the_recording() { check dates; }

run_tests
