# shellcheck shell=bash source=tests/children/common.sh
# Children that outlive the command, or race with its end.
. "$LITL_SOURCE/tests/children/common.sh"

build_own worker

# Prints how many of the traces in the trace and its folder have the worker's block.
count_everywhere() {
    local file total=0
    for file in run.litl $(find . -path './run.litl.children/*.litl'); do
        total=$((total + $(count_of 8001 "$file" 2>/dev/null)))
    done
    echo "$total"
}

# Arguments: litl_record's path, and a script whose child waits for the pipe "gate".
record_and_let_go() {
    mkfifo gate
    { "$1" -o run.litl sh -c "$2" 2>err; echo >gate; } | cat
}

test_a_child_that_races_with_the_end_is_kept() {
    for _ in {1..30}; do
        rm -rf run*
        litl_record -o run.litl sh -c 'worker &' 2>&1 | cat >err
        (($(count_everywhere) > 0))
        expect_equal "$(find . -maxdepth 1 -name '*.litl')" ./run.litl
    done
}

test_a_late_child_records_in_the_folder_and_the_trace_says_so() {
    record_and_let_go litl_record '(read -r line <gate; worker; :) &'
    expect_equal "$(count_of 8001 2>/dev/null) $(count_everywhere)" "0 1"
    [[ $(unseen) == "2 children that outlived the command"* ]] || fail "$(unseen)"
    expect_equal "$(echo run*)" "run.litl run.litl.children"
}

test_so_does_the_late_child_of_an_untraced_program() {
    build_own ender -static
    record_and_let_go litl_record 'ender exec ender system "read -r line <gate" exec worker &'
    expect_equal "$(count_everywhere) $(echo run*)" "1 run.litl run.litl.children"
}

test_an_installation_may_have_any_name() {
    local name
    export TMPDIR=$PWD/temporary
    for name in "a b" a:b "a\$LIB"; do
        rm -rf run* gate "$TMPDIR"
        mkdir -p "$name/.libs" "$TMPDIR"
        cp "$LITL_BUILD/litl_record" "$name"
        cp -a "$LITL_BUILD"/.libs/liblitl{,-alloc}.so* "$name/.libs"
        "./$name/litl_record" -o run.litl sh -c "env -i '$built/worker'; :"
        expect_equal "$(count_of 8001) $(ls "$TMPDIR")" "1 "
        record_and_let_go "./$name/litl_record" '(read -r line <gate; worker; :) &'
        expect_equal "$name $(count_everywhere)" "$name 1"
    done
}

test_a_trace_that_is_parted_from_its_children_says_so() {
    # shellcheck disable=SC2016
    expect_status 137 litl_record -o run.litl -- sh -c 'ls; kill -9 $PPID'
    wait_until litl_heap leaks --fail-over 1G run.litl >/dev/null 2>&1
    litl_merge -o whole.litl run.litl
    mkdir away
    cp run.litl away
    expect_status 1 litl_heap leaks --fail-over 1G away/run.litl
    expect_in err "run.litl.children, which is not beside it"
    litl_split -f whole.litl -d parts
    expect_status 0 litl_heap leaks --fail-over 1G parts
}

test_a_run_that_was_never_gathered_tells_what_its_journal_has() {
    build_own ender -static
    # shellcheck disable=SC2016
    expect_status 137 litl_record -o run.litl -- sh -c 'ender system true; kill -9 $PPID'
    expect_status 1 litl_heap leaks --fail-over 1G run.litl
    expect_in err "a program ran untraced: $built/ender"
}

run_tests
