# shellcheck shell=bash source=tests/hooks/common.sh
# What the runtime does for every tracer: the choice of modules, GOT hooks, and events.
. "$LITL_SOURCE/tests/hooks/common.sh"

# Arguments: the compiler's flags for the program.
build_caller() {
    local compile=("$CC" -O1 -g -D_GNU_SOURCE -fno-builtin)
    "${compile[@]}" -shared -fPIC -I"$LITL_BUILD" -I"$LITL_SOURCE/src"{,/include} "$here_too/tracer.c" -o tracer.so
    "${compile[@]}" -shared -fPIC "$here_too/caller.c" -o plugin.so
    "${compile[@]}" "$here_too/caller.c" -o caller "$@" -ldl
}

# Arguments: the steps. It prints the program's output, and the results that were recorded.
trace_steps() {
    # shellcheck disable=SC2016
    litl_record -o run.litl "${options[@]}" -- \
        sh -c 'LD_PRELOAD="$LD_PRELOAD ./tracer.so ${TOOL:-}" exec ./caller "$@"' sh "$@" | tr '\n' /
    litl_print --name=atoi run.litl | sed -n 's/.*result=//p' | xargs
}
options=()

test_calls_are_hooked_once_however_they_are_linked() {
    for flags in -Wl,-z,lazy -Wl,-z,now,-z,relro -fno-plt "-no-pie -fno-pie"; do
        # shellcheck disable=SC2086
        build_caller $flags -DPOINTERS
        expect_equal "$(trace_steps call stored dlsym load plugin)" "1 2 3 0 5/1 2 3 4"
    done
}

test_a_deeply_bound_plugin_is_hooked() {
    build_caller
    expect_equal "$(trace_steps deep plugin)" "0 5/4"
}

test_a_late_start_hooks_what_is_loaded() {
    build_caller
    expect_equal "$(LATE=1 trace_steps load miss call start call plugin)" "0 0 1 0 1 5/1 4"
}

test_another_tool_sees_every_call() {
    build_caller
    "$CC" -D_GNU_SOURCE -DTOOL -shared -fPIC "$here_too/caller.c" -o tool.so
    expect_equal "$(TOOL=./tool.so trace_steps call dlsym load plugin)" "101 103 0 105/101 103 104"
}

test_calls_to_a_second_definition_stay_and_make_the_trace_incomplete() {
    build_caller
    "$CC" -D_GNU_SOURCE -DTOOL -shared -fPIC "$here_too/caller.c" -o tool.so
    expect_equal "$(TOOL=./tool.so trace_steps deep plugin call 2>err)" "0 5 101/101"
    expect_in err "plugin.so has calls that cannot be hooked, to atoi; the trace is incomplete"
}

test_an_old_version_of_a_function_stays_that_version() {
    local version
    version=$(readelf -W --dyn-syms "$("$CC" -print-file-name=libc.so.6)" | sed -n 's/.* realpath@\(GLIBC[0-9._]*\).*/\1/p')
    build_caller -Wl,-z,lazy ${version:+"-DOLD_VERSION=\"$version\""}
    expect_equal "$(trace_steps realpath)" "$(./caller realpath)/"
}

test_a_call_has_its_caller_or_its_stack() {
    build_caller
    trace_steps load plugin >out
    expect_equal "$(litl_print --stacks --format=jsonl --name=atoi run.litl | grep -o '"function":"[a-z_]*"' | xargs)" "function:run"
    options=(--call-sites)
    trace_steps load plugin >out
    litl_print --stacks --format=jsonl --name=atoi run.litl | grep -q '"function":"run".*"function":"main"'
}

test_events_of_one_instant_share_a_time() {
    build_caller
    trace_steps call call >out
    expect_equal "$(litl_print --format=csv run.litl | grep -E 'atoi|instant' | tail -2 | cut -d, -f1 | uniq | wc -l)" 1
}

test_wrappers_leave_no_frames_in_the_stacks_of_blocks() {
    build_caller
    cp tracer.so liblitl-mpi-test.so
    # shellcheck disable=SC2016
    litl_record -o run.litl -- sh -c 'LD_PRELOAD="$LD_PRELOAD ./liblitl-mpi-test.so" exec ./caller realpath'
    litl_print --stacks --format=jsonl --name=malloc run.litl | grep realpath >blocks
    expect_in blocks '"function":"take_step"'
    expect_equal "$(grep -c wrap_realpath blocks)" 0
}

test_only_the_chosen_modules_record() {
    litl_record -o run.litl --trace pthread -- ls >out
    expect_equal "$(litl_print run.litl | grep -c malloc)" 0
    LITL_TRACE=pthread litl_record -o run.litl --trace=cpu --trace=" Malloc" -- ls >out
    litl_print run.litl >out
    expect_in out malloc
}

test_an_unknown_module_is_a_usage_error() {
    expect_status 2 litl_record --trace mpi,oi true
    expect_in err "malloc, mpi, omp, pthread, io, functions, cpu and pages"
    LITL_TRACE=oi expect_status 2 litl_record true
    expect_status 2 litl_record --cpu-rate=500 true
    expect_status 2 litl_record --trace io --snapshot=exit true
}

run_tests
