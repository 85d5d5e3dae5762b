# shellcheck shell=bash source=tests/children/common.sh
# Following a command's children.
. "$LITL_SOURCE/tests/children/common.sh"

# Arguments: how many blocks of the child the trace must have, an option, and "cleared" if wanted.
expect_in_each_way() {
    local way
    build parent parent.c
    for way in "${ways[@]}"; do
        rm -f run.litl
        record "${@:2:1}" parent "$way" "${@:3}"
        expect_equal "$way $(count_of 5001) $(count_of 5002)" "$way 2 $1"
        expect_equal "$(echo run*)" run.litl
    done
}

test_follows_each_way_to_start_a_program() {
    expect_in_each_way 1 --
}

test_follows_each_way_with_a_cleared_environment() {
    expect_in_each_way 1 -- cleared
}

test_no_children_leaves_out_each_way() {
    expect_in_each_way 0 --no-children
    expect_in_each_way 0 --no-children cleared
}

test_no_children_leaves_out_forks_but_follows_the_first_process_through_exec() {
    build parent parent.c
    record --no-children env parent generations
    expect_equal "$(count_of 6004)" 1
    expect_equal "$(replay | cut -d' ' -f1 | xargs)" "started started"
}

test_children_are_left_out_under_plain_preloading_too() {
    local way
    build parent parent.c
    for way in "${ways[@]}"; do
        rm -f run.litl
        LITL_CHILDREN=off LITL_OUTPUT=run.litl LD_PRELOAD=$preload parent "$way"
        expect_equal "$way $(echo run*) $(count_of 5001) $(count_of 5002)" "$way run.litl 2 0"
    done
}

test_options_reach_a_child_with_a_cleared_environment() {
    build pool pool.c "${litl_flags[@]}"
    record --depth=0 env -i "$built/pool"
    expect_equal "$(count_of 4001) $(check with_stacks)" "1 "
}

test_the_recorders_variables_are_put_back_before_any_others() {
    local own=() others=(LITL_{A..E}{A..Z}"=1") name
    while read -r name; do
        [[ $name == LITL_RECORD_* || $name == LITL_MIX_JOBS ]] || own+=("$name=")
    done < <(grep -oE 'LITL_[A-Z_]*[A-Z]' "$LITL_SOURCE/doc/variables.md" | sort -u)
    env "${others[@]}" "${own[@]}" litl_record -o run.litl -- env -i env >said
    for name in "${own[@]}" LITL_OUTPUT=/ LITL_RECORD_FOLDER= LITL_RECORD_PID= LITL_AA=1; do expect_in said "$name"; done
    expect_equal "$(echo *)" "run.litl said"
}

test_a_childs_own_preload_is_kept() {
    build family family.c
    record env LD_PRELOAD="$jemalloc" sh -c 'family; cat /proc/self/maps >maps'
    expect_said
    expect_in maps "$jemalloc"
}

test_a_forked_child_replays_with_the_blocks_that_it_inherited() {
    build parent parent.c
    record parent generations
    replay 6000 6999 | sort >out
    diff -u - out <<'END'
forked unknown=0 twice=0 made=0 inherited=2 left=0
forked unknown=0 twice=0 made=1 inherited=3 left=2
started unknown=0 twice=0 made=5 inherited=0 left=1
END
}

is_finished() {
    litl_print --summary "$1" 2>&1 | grep -F ": finished" >/dev/null
}

test_a_late_child_of_a_preloaded_program_keeps_off_its_finished_trace() {
    mkfifo gate
    LD_PRELOAD=$LITL_BUILD/.libs/liblitl-alloc.so LITL_OUTPUT=run.litl \
        bash -c '(read -r <gate; exec /bin/echo late) & exit 0' | {
        # The child must be let go even if the wait fails.
        (wait_until is_finished run.litl) || touch unfinished
        echo >gate
        cat
    } >printed
    [ ! -e unfinished ]
    expect_equal "$(cat printed)" late
    expect_status 0 litl_print --summary run.litl
    expect_in out "command bash"
}

test_forks_while_other_threads_allocate() {
    build threads threads.c
    for allocator in "" "$jemalloc"; do
        LD_PRELOAD=$allocator record threads forks
        replay 9500 9501 >out
        expect_equal "$(grep started out)" "started unknown=0 twice=0 made=30 inherited=0 left=0"
        expect_equal "$(grep -c '^forked unknown=0 .* made=1 inherited=1 left=0' out)" 30
    done
}

run_tests
