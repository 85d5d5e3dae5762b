# shellcheck shell=bash
# Programs that leave, switch, interrupt or misdescribe their frames run as they do untraced.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"

test_unwinds_while_exceptions_pass() {
    local compiler
    for compiler in g++ clang++; do
        build "$compiler" classes.cpp
        with_both_unwinders check_known '140 agree, 0 cut' throw
    done
}

test_unwinds_around_longjmp() {
    build gcc jumps.c
    with_both_unwinders check_known '40 agree, 0 cut' longjmp
}

check_fibres() {
    record ./program fibres
    read_stacks trace
    expect_equal "$(stacks compare known | cut -d, -f1)" '60 agree'
}

test_unwinds_fibres_that_come_and_go() {
    build gcc jumps.c
    with_both_unwinders check_fibres
}

test_reads_nothing_of_a_longer_stack_that_was_in_the_same_place() {
    build gcc jumps.c
    record ./program shorter
    read_stacks trace
    expect_equal "$(stacks compare known | cut -d, -f1)" '5 agree'
}

test_cuts_a_stack_that_led_into_a_fibre_which_has_gone() {
    build gcc jumps.c
    record ./program orphan
    read_stacks trace
    grep -F '"size":4321' events >blocks
    expect_equal "$(wc -l <blocks) $(grep -c start_child blocks) $(grep -c 'libc\.so' blocks)" '18 18 9'
}

# Arguments: those of switches.c. The first five blocks see the parent's frames.
check_switch() {
    record ./program "$@"
    read_stacks trace
    expect_equal "$(stacks show size=4321 | cut -d' ' -f1-7 | uniq -c | xargs)" \
        '5 allocate_size < child < switch_to < parent 5 allocate_size < child < switch_to < cut'
}

test_cuts_a_stack_where_a_fibre_inside_the_threads_own_has_gone() {
    local where how
    build gcc switches.c -Wl,-z,now -mno-red-zone
    for where in array mapped; do
        for how in mprotect mmap unseen; do
            check_switch $where $how
        done
    done
    check_switch mapped munmap
    check_switch nested mmap
    with_both_unwinders check_switch nested mprotect
}

test_survives_a_thread_that_takes_a_stack_away_in_mid_unwinding() {
    build gcc switches.c -Wl,-z,now -mno-red-zone
    record ./program mapped racing
    expect_equal "$(litl_print --format=csv trace | grep -c ',alloc,.*,4321,')" 100000
}

test_cuts_stacks_and_runs_on_when_memory_runs_out() {
    build gcc starved.c -Wl,-z,now
    record ./program
    expect_equal "$(cat known)" 1026
    expect_equal "$(grep -c 'out of memory for call stacks' err)" 1
    read_stacks trace
    stacks show size=4321 >out
    expect_equal "$(head -n 1 out)" 'branch < branch < main'
    expect_equal "$(grep -cvE '^(none|(branch < )+(main|cut))$' out)" 0
    expect_in out 'branch < cut'
}

# Arguments: the mode of jumps.c, which allocates 5,000 times or more.
expect_few_tests() {
    strace -f -o calls -e rt_sigprocmask litl_record -o trace ./program "$1"
    expect_in calls EINVAL
    [ "$(grep -c EINVAL calls)" -lt 200 ]
}

test_tests_a_large_frame_of_a_threads_own_stack_only_once() {
    build gcc jumps.c
    expect_few_tests array
}

test_tests_a_fibres_stack_that_comes_again_only_once() {
    build gcc jumps.c
    expect_few_tests deep
    read_stacks trace
    expect_equal "$(stacks show size=4321 | grep -c '^allocate_size < allocate_often < allocate_pages_deep < ')" 5000
}

test_unwinds_through_signal_frames_on_either_stack() {
    build gcc jumps.c
    record ./program handlers
    expect_known '10 agree, 0 cut' 512 1
}

# Arguments: those of stepped.c.
check_steps() {
    local rounds
    record ./program "$@"
    rounds=$(cat known)
    [ "$rounds" -gt 8 ] || fail "only $rounds rounds"
    read_stacks trace
    stacks show name=mmap,kind=alloc,size=8192 >out
    expect_equal "$(uniq -c out | xargs)" "$rounds map < other_way < run_round < main"
    stacks show name=mmap,kind=alloc,size=4096 >out
    expect_equal "$(sort -u out)" 'map < one_way < run_round < main'
    [ "$1" = leave ] || expect_equal "$(wc -l <out)" "$rounds"
    stacks show name=mmap,kind=alloc,size=12288 >out
    [ "$(wc -l <out)" -gt $((rounds / 2)) ] || fail "the handler ran $(wc -l <out) times"
    expect_equal "$(grep -v '^map < in_handler < on_trap < .*run_round < main$' out)" ''
}

test_survives_a_handler_that_records_in_mid_unwinding() {
    build gcc stepped.c -Wl,-z,now
    check_steps return 3
    LITL_PORTABLE=1 check_steps return 5999
}

test_survives_a_handler_that_leaves_in_mid_unwinding() {
    build gcc stepped.c -Wl,-z,now
    check_steps leave 3
    LITL_PORTABLE=1 check_steps leave 5999
}

# Arguments: the frame's number in foreign.c, and a pattern for the stack from that frame on.
expect_through() {
    expect_equal "$(stacks show "size=$((4000 + $1))" |
        grep -cE "^allocate_size < direct < both_ways < $2$")" 5
    expect_equal "$(stacks show "size=$((5000 + $1))" |
        grep -cE "^allocate_size < on_signal < .* < both_ways < $2$")" 5
}

check_foreign_frames() {
    record ./program
    read_stacks trace
    expect_through 1 '\? < cut'
    expect_through 2 'without_data < cut'
    expect_through 3 'junk_for_address( < \?)? < cut'
    expect_through 4 'junk_for_frame < cut'
    expect_through 5 'huge_frame.* < cut'
    expect_through 6 'empty_frame < cut'
    expect_through 7 'junk_for_aligned_frame < cut'
    expect_through 8 'by_expression < call_through < main'
    expect_through 9 'junk_in_other_register < cut'
    expect_through 10 'lost_register < cut'
    expect_through 11 'invalid_program < cut'
    expect_through 12 'junk_in_expression < cut'
    expect_through 13 'endless_expression < cut'
    expect_through 14 'divides_by_zero < cut'
    expect_through 15 'empty_expression < cut'
    expect_through 16 'junk_for_saved_register < cut'
    expect_through 17 'false_signal_frame < cut'
    expect_through 18 'by_long_expression < call_through < main'
    expect_through 19 'by_nested_states < call_through < main'
    stacks show size=5099 >out
    expect_in out 'allocate_size < on_signal < '
}

test_cuts_stacks_at_missing_or_wrong_unwind_data() {
    build gcc foreign.c
    with_both_unwinders check_foreign_frames
}

check_small_stack() {
    LITL_BUFFER_SIZE=${buffer:-4k} record ./program 6144
    read_stacks trace
    stacks show size=4321 >out
    expect_in out 'allocate_size < one_block < '
    expect_equal "$(stacks show size=4322 | grep -c 'branch < many_blocks')" 4096
}

test_fits_in_a_stack_of_6_kib() {
    build gcc shallow.c -Wl,-z,now -fno-builtin
    with_both_unwinders check_small_stack
    LITL_COMPRESS=zstd check_small_stack
    # Only a larger segment is coded.
    buffer=128k check_small_stack
    buffer=128k LITL_COMPRESS=zstd check_small_stack
}

run_tests
