# shellcheck shell=bash source=tests/lib.sh disable=SC2016
# The harness notices each way in which a check can fail, and finds tests by name.
. "$LITL_SOURCE/tests/lib.sh"

# Arguments: the expected status of a script, and the body of its one case.
expect_case() {
    printf '%s\n' '. "$LITL_SOURCE/tests/lib.sh"' 'crash() { sh -c "kill -KILL \$\$"; }' \
        'stumble() { false; true; }' "test_it() { $2; }" run_tests >case.sh
    LITL_CASES=${3:-} expect_status "$1" bash case.sh
}

test_fails_a_case_wherever_a_command_fails() {
    local body
    for body in false 'false | cat' 'exit 0' 'expect_equal a b' 'expect_status 1 true' \
        'expect_equal "$(crash)" ""' 'expect_equal "$(crash | grep -c x)" 0' \
        'expect_equal "$(crash | head -n 1)" ""' 'expect_equal "$(grep x missing)" ""' \
        'expect_equal "$(stumble)" ""' 'expect_equal "$(echo "$unset")" ""' 'local text=$(crash)' \
        'diff <(crash) <(crash)' 'cat <<<"$(crash)"' 'for word in $(crash); do false; done' \
        '[[ $(crash) == "" ]]' 'expect_status 0 stumble' 'stumble & wait' '(fail why) || true' \
        'if misspelt; then false; fi' 'if [ "" -gt 1 ]; then false; fi' \
        'echo text >file; expect_in file ""' \
        'CFLAGS=-fsanitize=address expect_status 1 sh -c "echo ERROR: AddressSanitizer >&2; false"'; do
        expect_case 1 "$body"
        grep -qx 'not ok 1 - it' out || fail "$body: $(cat out)"
    done
}

test_passes_a_case_whose_failures_are_expected() {
    local body
    for body in 'expect_status 137 crash' 'text=$(crash) || true' 'if crash; then false; fi' \
        'expect_equal "$(echo a | grep -c b)" 0' \
        'expect_equal "$(env --default-signal=PIPE yes | head -n 1)" y'; do
        expect_case 0 "$body"
        expect_equal "$(cat out)" $'ok 1 - it\n1..1'
    done
}

test_skips_visibly_what_the_build_or_the_machine_lacks() {
    printf '%s\n' 'D["HAVE_ZSTD"]=" 1"' 'S["HAVE_MPI_TRUE"]=""' 'S["HAVE_MPI_MPICH_TRUE"]="#"' >config.status
    LITL_BUILD=$PWD expect_case 0 'need_built ZSTD MPI; need_commands sh'
    expect_equal "$(cat out)" $'ok 1 - it\n1..1'
    LITL_BUILD=$PWD expect_case 0 'need_built MPI MPI_MPICH; false'
    expect_in out 'ok 1 - it # SKIP built without MPI_MPICH'
    expect_case 0 'cat "$(need_commands sh no_such)"'
    expect_in out 'ok 1 - it # SKIP no_such is not installed'
    expect_case 1 'expect_equal "$(crash)" ""; skip why'
    LITL_BUILD=$PWD expect_status 0 bash "$LITL_SOURCE/tests/mpi/clocks.sh"
    expect_equal "$(cat out)" '1..0 # SKIP built without MPI_OPENMPI'
}

test_says_where_a_case_failed() {
    expect_case 1 'expect_equal "$(echo | sh -c "exit 3")" ""'
    expect_in out '# case.sh:4: status 0 3: sh -c "exit 3"'
}

test_fails_when_no_case_is_chosen() {
    expect_case 0 true '^(test_)?it$'
    expect_case 1 true other
    expect_in out "Bail out! No case matches 'other'"
}

test_chooses_among_cmocka_cases() {
    LITL_CASES='^ranges_match' CMOCKA_MESSAGE_OUTPUT=tap expect_status 0 "$LITL_BUILD/tests/heap/containers"
    expect_equal "$(grep '^ok' out)" 'ok 1 - ranges_match_the_model'
    LITL_CASES=other expect_status 1 "$LITL_BUILD/tests/heap/containers"
}

test_fails_and_chooses_python_cases() {
    printf '%s\n' 'def test_good(): pass' 'def test_bad(): assert False' 'def test_gone(): exit(0)' >some.py
    touch none.py
    printf '%s\n' '. "$LITL_SOURCE/tests/lib.sh"' 'run_python_tests "$@"' >case.sh
    LITL_CASES='' PYTHONOPTIMIZE=1 expect_status 1 bash "$PWD/case.sh" some
    expect_equal "$(grep -v '^#' out | xargs)" '1..3 ok 1 - good not ok 2 - bad not ok 3 - gone'
    LITL_CASES=good expect_status 0 bash "$PWD/case.sh" some
    LITL_CASES=other expect_status 1 bash "$PWD/case.sh" some
    LITL_CASES=good expect_status 1 bash "$PWD/case.sh" some none
}

test_lint_refuses_checks_that_no_trap_sees() {
    local lint=(python3 "$LITL_SOURCE/tests/lint/silent_checks.py" case.sh)
    printf '%s\n' '! grep -q x file' 'for a in b; do ! cmp a b; done' '[ -e a ] && [ -e b ]' \
        '[ -z "$(check)" ] || fail why' '[ "$(one)" = "$(other)" ] || fail why' \
        '[[ $(check) != *bad* ]] || fail why' 'test_a() { :; }' 'test_a() { :; }' run_tests true >case.sh
    expect_status 1 "${lint[@]}"
    expect_equal "$(cut -d: -f2 err | xargs)" \
        '1 2 3 4 5 6 what follows run_tests hides its status a second test_a hides the first'
    printf '%s\n' '! grep -q x file ||' 'fail why' 'if ! cmp a b; then :; fi' '[ -e a ] && return' \
        '[ "$(check)" = 3 ] || fail why' >case.sh
    expect_status 0 "${lint[@]}"
}

choose() {
    python3 "$LITL_SOURCE/tests/choose.py" "$1" tests/harness/harness.sh tests/heap/containers \
        tests/heap/model.sh tests/graph/peers.sh tests/page/firefox.sh
}

test_finds_tests_by_area_file_and_case() {
    expect_equal "$(choose heap)" '. tests/heap/containers tests/heap/model.sh'
    expect_equal "$(choose tests/heap/model.sh)" '. tests/heap/model.sh'
    expect_equal "$(choose says_where_a_case_failed)" '^(test_)?says_where_a_case_failed$ tests/harness/harness.sh'
    expect_equal "$(choose ranges_match_the_model | cut -d' ' -f2-)" tests/heap/containers
    expect_equal "$(choose random_graphs_match_the_model | cut -d' ' -f2-)" tests/graph/peers.sh
    expect_status 1 choose ranges_match
    expect_in err 'The areas: asan fallbacks graph harness heap page ports'
    expect_in err '  ranges_match_the_model'
}

run_tests
