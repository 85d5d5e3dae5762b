# shellcheck shell=bash source=tests/functions/common.sh
# The names of functions in every reader, and the options that choose among calls.
. "$LITL_SOURCE/tests/functions/common.sh"

plain="main(plain(inlined(leaf) leaf))"

# Leaves the functions unnamed in the trace.
record_by_preload() {
    LITL_OUTPUT=run.litl LITL_TRACE=functions LD_PRELOAD=$LITL_BUILD/.libs/liblitl-alloc.so "$@"
}

test_litl_record_and_litl_merge_store_the_names() {
    build "$CC" flow.c
    record_by_preload ./app plain
    litl_merge -o merged.litl run.litl
    mv run.litl unnamed.litl
    record -- ./app plain
    mv app moved
    expect_equal "$(calls_in run.litl) $(calls_in merged.litl)" "$plain $plain"
    expect_status 0 litl_print unnamed.litl
    expect_in out "app+0x$(nm moved | sed -n 's/^0*\(.*\) t leaf$/\1/p')"
    expect_in err "cannot find $PWD/app"
    expect_equal "$(calls_in --map-path="$PWD/app=$PWD/moved" unnamed.litl)" "$plain"
}

test_every_reader_names_the_functions() {
    build "$CC" flow.c
    record_by_preload ./app plain
    expect_equal "$(calls_in --name 'l*' run.litl)" "leaf leaf"
    litl_convert --to chrome -o run.json run.litl
    expect_in run.json '"name":"inlined"'
    litl_convert --to paje -o run.paje run.litl
    expect_in run.paje inlined
    "$CC" -I"$LITL_SOURCE/src/include" "$programs/lister.c" -L"$LITL_BUILD/.libs" -llitl -o lister
    expect_equal "$(LD_LIBRARY_PATH=$LITL_BUILD/.libs ./lister run.litl | xargs)" "main plain inlined leaf leaf"
}

test_static_functions_of_one_name_stay_apart() {
    build "$CC" plugin.c -shared -fPIC && cp app one.so && mv app two.so
    build "$CC" flow.c
    record -- ./app plugins >out
    expect_equal "$(calls)" "main(plugins(entry(leaf) entry(leaf) entry(leaf)))"
}

test_patterns_match_names_as_they_are_shown() {
    need_built LIBIBERTY
    build g++ throws.cpp
    chosen() {
        record "$@" -- ./app templates
        litl_print --format=jsonl run.litl | sed -n 's/.*"kind":"begin".*"name":"\([^"]*\)".*/\1/p' | paste -sd/
    }
    local whole="int mesh::scale<int>(int, int)" real="double mesh::scale<double>(double, int)"
    expect_equal "$(chosen)" "main/$whole/$real"
    expect_equal "$(chosen --include 'mesh::*')" "$whole/$real"
    expect_equal "$(chosen --include "$real" --include main)" "main/$real"
    expect_equal "$(chosen --include '*scale*' --exclude '*<int>')" "$real"
    expect_equal "$(LITL_EXCLUDE="main;$real" chosen)" "$whole"
}

test_fortran_has_the_names_of_its_source() {
    need_commands gfortran
    gfortran -g -O2 -finstrument-functions "$programs/solver.f90" -o app
    expect_equal "$(record -- ./app)" 3.0
    expect_equal "$(calls)" "main(solver(step(mesh::refine smooth)))"
    record --include step --include 'mesh::*' --include smooth -- ./app >out
    expect_equal "$(calls)" "step(mesh::refine smooth)"
}

test_a_stripped_program_is_matched_through_its_debug_file() {
    build "$CC" flow.c
    objcopy --only-keep-debug app app.debug
    objcopy --strip-all --add-gnu-debuglink=app.debug app
    record --exclude leaf -- ./app plain
    expect_equal "$(calls)" "main(plain(inlined))"
    rm app.debug
    expect_status 0 record --exclude leaf -- ./app plain
    expect_in err "app is stripped, so some of its functions match no pattern"
}

test_short_calls_go_and_open_ones_survive_a_kill() {
    local clock
    build "$CC" flow.c
    for clock in "" monotonic; do
        LITL_TIMING_METHOD=$clock expect_status 137 record --trace malloc --min-duration=250ms -- ./app durations
        expect_equal "$(calls)" "main(durations(sleeper plain(<malloc>) killer("
    done
}

test_a_running_trace_reads_whole_while_begins_are_taken_back() {
    build "$CC" flow.c
    record --trace malloc --min-duration=10s -- ./app churn >ready &
    trap 'touch stop' EXIT
    wait_until test -s ready
    for _ in $(seq 40); do
        expect_status 0 litl_print --summary run.litl
    done
    calls 2>err >out
    expect_in out "main(churn("
    touch stop
    wait
}

test_a_program_without_instrumented_code_gets_one_note() {
    expect_status 0 record -- sh -c '/bin/true; /bin/true'
    expect_equal "$(cat err)" "litl_record: no function was recorded; compile the program with -finstrument-functions"
    build "$CC" flow.c
    expect_status 0 record -- sh -c '/bin/true; ./app plain'
    expect_equal "$(cat err)" ""
    expect_status 0 record --include typo -- ./app plain
    expect_in err "check the patterns"
}

test_wrong_options_are_usage_errors() {
    expect_status 2 record --min-duration=soon true
    expect_status 2 record --include= true
    expect_status 2 litl_record --exclude main true
    expect_in err "add functions to --trace"
}

run_tests
