# shellcheck shell=bash source=tests/children/common.sh
# The signal that ended each process, when it did, and the most memory that it had.
. "$LITL_SOURCE/tests/children/common.sh"

build_own ender

# Prints the signal and the peak of the process with that command. Programs need some MiB
# themselves, so the peak is rounded down to a multiple of 20.
ending_of() {
    outcomes run.litl | awk -F'|' -v command="process $1" '$1 == command { print $2, int($3 / 20) * 20 }'
}

test_a_killed_command_has_its_signal_its_time_and_its_peak() {
    local name number
    for name in KILL SEGV ABRT; do
        number=$(kill -l "$name")
        record_for $((128 + number)) ender fill 40 sleep 50 kill "$number"
        expect_equal "$(ending_of "ender fill 40 sleep 50 kill $number")" "$number 40"
        (($(outcomes run.litl | cut -d'|' -f4) >= 50))
    done
}

test_each_way_to_end_has_the_peak() {
    local end
    for end in free _exit quick_exit "exec true"; do
        # shellcheck disable=SC2086
        record ender fill 40 $end
        expect_equal "$end $(ending_of "ender fill 40 $end")" "$end 0 40"
    done
    expect_equal "$(ending_of true)" "0 0"
}

test_each_way_to_wait_tells_of_a_killed_child() {
    local way
    for way in wait waitpid wait3 wait4 waitid system pclose; do
        record ender "$way" "exec ender fill 40 kill 9"
        expect_equal "$way $(ending_of "ender fill 40 kill 9")" "$way 9 40"
        expect_equal "$way $(outcomes run.litl | grep -c '|9|')" "$way 1"
    done
}

test_a_child_does_not_have_its_parents_peak() {
    record ender fill 60 wait "exec ender fill 20" wait4 "exec ender kill 9"
    expect_equal "$(ending_of "ender fill 20"), $(ending_of "ender kill 9")" "0 20, 9 0"
}

test_a_killed_process_does_not_have_the_peak_of_its_child_or_its_earlier_program() {
    local option
    for option in -- --no-children; do
        record_for 137 "$option" ender system "ender fill 60" kill 9
        expect_equal "$(ending_of "ender system ender fill 60 kill 9")" "9 0"
    done
    record_for 137 ender fill 60 exec ender kill 9
    expect_equal "$(ending_of "ender fill 60 exec ender kill 9"), $(ending_of "ender kill 9")" "0 60, 9 0"
}

test_the_counter_has_a_block_that_is_filled_and_given_back() {
    local steps
    for steps in "fill 40 free" "fill 40 shrink" "map 40 unmap"; do
        # shellcheck disable=SC2086
        record_for 137 ender $steps kill 9
        litl_print --format=jsonl --name=resident_bytes run.litl 2>/dev/null |
            python3 -c 'import json, sys; print(*(json.loads(line)["fields"]["value"] // (20 << 20) * 20 for line in sys.stdin))' >readings
        [[ $(cat readings) == "0 "*"40 0" ]] || fail "$steps: $(cat readings)"
    done
}

run_tests
