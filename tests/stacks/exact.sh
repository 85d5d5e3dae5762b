# shellcheck shell=bash
# Recorded stacks are those that the program itself sees, whatever its frames and the options.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"

check_shapes() {
    build "$1" shapes.c "${@:2}"
    with_both_unwinders check_known '500 agree, 0 cut' wander
    check_known '100 agree, 0 cut' alternate
}

test_matches_backtrace_with_gcc() {
    check_shapes gcc -fPIE -pie
}

test_matches_backtrace_with_gcc_at_a_fixed_address() {
    check_shapes gcc -fno-PIE -no-pie
}

test_matches_backtrace_with_clang() {
    check_shapes clang -fPIE -pie
}

test_matches_backtrace_with_clang_at_a_fixed_address() {
    check_shapes clang -fno-PIE -no-pie
}

test_no_frame_of_ours_tops_the_stack_of_an_array() {
    echo 'int main() { char *volatile text = new char[7777]; delete[] text; }' >array.cpp
    g++ -g -o program array.cpp
    record ./program
    read_stacks trace
    expect_equal "$(grep -F '"size":7777' events | grep -o '"function":"[^"]*"' | head -n 1)" '"function":"main"'
}

test_matches_backtrace_when_stacks_come_again() {
    build gcc shapes.c
    check_known '9000 agree, 0 cut' revisit
    check_known '12 agree, 0 cut' stretch
}

test_matches_backtrace_in_threads_and_their_successors() {
    build gcc shapes.c
    with_both_unwinders check_known '3000 agree, 0 cut' threads
}

# Besides the recursion, a stack has 6 frames: one more of it, allocate, main, and 3 that start it.
check_depths() {
    check_known '7 agree, 3 cut' recurse 250 505 506 507 506 4000 600
    record --depth=4096 ./program recurse 4000 4090 4091 10
    expect_known '4 agree, 1 cut' 4096
    record --depth=8 ./program recurse 1 2 3 2 30 0
    expect_known '6 agree, 2 cut' 8
    record --depth=1 ./program recurse 5
    expect_known '1 agree, 1 cut' 1
}

test_marks_just_the_stacks_deeper_than_the_limit() {
    build gcc shapes.c
    with_both_unwinders check_depths
    expect_status 0 litl_print --stacks trace
    expect_in out '... (stack cut here)'
}

test_takes_no_stacks_at_depth_0() {
    build gcc events.c "${with_litl[@]}"
    record --depth=0 --free-stacks --event-stacks ./program
    read_stacks trace
    expect_stack none size=4321
    expect_equal "$(grep -c '"stack' events)" 0
}

test_keeps_stacks_after_sigkill() {
    build gcc shapes.c
    LITL_BUFFER_SIZE=4k expect_status 137 litl_record -o trace ./program die
    mv out known
    expect_known '500 agree, 0 cut'
}

test_keeps_stacks_when_nothing_outlives_the_killed_program() {
    build gcc shapes.c
    expect_status 137 env LITL_OUTPUT=trace "LD_PRELOAD=$LITL_BUILD/.libs/liblitl-alloc.so" \
        ./program die
    mv out known
    expect_known '500 agree, 0 cut'
}

test_gives_a_forked_child_its_stacks_and_names() {
    build gcc shapes.c
    with_both_unwinders check_known '200 agree, 0 cut' fork
    expect_stack "$(stacks show size=80001)" size=80101
    stacks show size=80101 >out
    expect_in out 'allocate < go_on < left < '
}

test_keeps_stacks_through_zstd_and_small_buffers() {
    need_built ZSTD
    build gcc shapes.c
    LITL_COMPRESS=zstd LITL_BUFFER_SIZE=2k check_known '500 agree, 0 cut' wander
}

test_keeps_the_stack_of_every_kept_event_with_flushing_off() {
    build gcc shapes.c
    LITL_BUFFER_FLUSH=0 check_known '500 agree, 0 cut' wander
    LITL_BUFFER_FLUSH=0 LITL_BUFFER_SIZE=4k record ./program wander
    read_stacks trace
    stacks show kind=alloc >out
    (($(wc -l <out) > 20 && $(wc -l <out) < 500)) || fail "kept $(wc -l <out) blocks"
    expect_equal "$(grep -cv 'main$' out)" 0
}

test_gives_frees_and_events_stacks_only_when_asked() {
    build gcc events.c "${with_litl[@]}"
    record ./program
    read_stacks trace
    expect_stack 'grow < main' size=5432
    expect_stack 'map < main' name=mmap,kind=alloc
    expect_equal "$(stacks show name=malloc,kind=free | sort -u)" none
    expect_equal "$(stacks show name=words | sort -u)" none
    record --free-stacks ./program
    read_stacks trace
    expect_equal "$(stacks show name=malloc,kind=free | tail -n 1)" 'release < main'
    expect_stack 'map < main' name=mmap,kind=free
}

# Arguments: which events, how many, and their function. Inlined parts of litl.h may come first.
expect_events_from() {
    expect_equal "$(stacks show "$1" | grep -cE "^(litl_\w+ < )*$3 < main$")" "$2"
}

check_event_stacks() {
    record --event-stacks --free-stacks ./program
    read_stacks trace
    expect_events_from name=bare 2 mark
    expect_events_from name=numbers 2 mark
    expect_events_from name=words 2 speak
    expect_events_from name=span 4 span
    expect_events_from name=load 2 span
    expect_events_from name=pool 6 use_pool
    expect_equal "$(grep -c '"count":-7,"more":8}' events)" 2
    expect_equal "$(grep -c '"text":"nine long","count":9}' events)" 2
    expect_equal "$(grep -c '"size":24,"type":"node"' events)" 2
}

test_gives_events_and_named_heaps_their_stacks() {
    build gcc events.c "${with_litl[@]}"
    with_both_unwinders check_event_stacks
}

# Arguments: the least number of stacks, then the command.
expect_agreement() {
    local total
    record --check-stacks "${@:2}"
    total=$(sed -n 's/.*: \([0-9]*\) stacks.*/\1/p' err)
    [ "$total" -ge "$1" ] || fail "only $total stacks"
    expect_in err "$total stacks, $total agree, 0 differ, 0 left"
}

test_unwinders_agree_on_cxx() {
    build g++ classes.cpp
    expect_agreement 200 ./program throw
}

test_unwinders_agree_on_sqlite() {
    expect_agreement 1000 sqlite3 :memory: ".read '$LITL_SOURCE/examples/demo.sql'"
}

# It has thousands of sites, and more stacks than the cache has room for.
test_unwinders_agree_on_a_compiler() {
    echo '#include <vector>' | g++ -E -x c++ - >source.ii
    expect_agreement 20000 "$(g++ -print-prog-name=cc1plus)" -fpreprocessed -quiet source.ii -o source.s
}

test_unwinders_agree_on_stacks_in_a_random_order() {
    gcc -O2 -pthread -o program "$LITL_SOURCE/bench/storm.c"
    expect_agreement 20000 ./program 2 10000
}

test_reader_gives_addresses_files_and_offsets() {
    build gcc reader.c "${with_litl[@]}" -o reader
    build gcc shapes.c
    record --depth=4 ./program recurse 1
    ./reader trace 80001 >frames
    expect_equal "$(tail -n +2 frames | cut -d' ' -f1 | xargs)" "$(od -An -tu8 -j24 -N24 known | xargs)"
    expect_equal "$(cut -d' ' -f2 frames | addr2line -fe program | sed -n 'p;n' | xargs)" \
        'allocate recurse recurse main'
    expect_equal "$(cut -d' ' -f3 frames | xargs)" '0 0 0 1'
    expect_equal "$(cut -d' ' -f4- frames | sort -u)" "$(realpath program)"
    record --depth=0 ./program recurse 1
    expect_status 0 ./reader trace 80001
    expect_equal "$(cat out)" ''
}

run_tests
