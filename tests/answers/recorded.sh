# shellcheck shell=bash source=tests/heap/common.sh
# What the readers say of real programs that die, are rebuilt, or use the recorder's names.
. "$LITL_SOURCE/tests/heap/common.sh"

here=$LITL_SOURCE/tests/answers

test_a_programs_names_are_not_the_recorders() {
    build namesakes namesakes.c -g "${litl_flags[@]}"
    record --snapshot=call namesakes
    expect_equal "$(figure 'a["heap"], a["bytes_used"], a["mapped_bytes"], a["complete"],
        0 < a["peak_resident_bytes"] < 2**30' stats run.litl)" "malloc (litl) 3000 0 True True"
    expect_equal "$(figure 'a["bytes_used"]' stats --heap=malloc run.litl)" 70
    expect_equal "$(figure 'a["bytes_used"]' stats --heap=mmap run.litl)" 90
    expect_equal "$(figure 'a["bytes_used"]' stats --at=heap_snapshot run.litl)" 1000
    expect_equal "$(figure 'a["bytes_used"], a["snapshot_bytes"]' stats --snapshot=1 run.litl)" \
        "3000 3000"
    litl_heap report -o run.html run.litl
    expect_in run.html '"name":"heap_name"'
    litl_convert -o run.json run.litl
    python3 - >counters <<'END'
import json
last = {e["name"]: e["args"]["value"] for e in json.load(open("run.json"))["traceEvents"] if e["ph"] == "C"}
print(*(last[name] for name in ("resident_bytes", "malloc heap size", "malloc heap size (litl)", "malloc (litl) heap size")),
      last["resident_bytes (litl)"] < 2**30)
END
    expect_equal "$(cat counters)" "$((1 << 40)) 5 70 3000 True"
}

test_a_crash_after_a_failed_allocation_is_told_first() {
    build starved starved.c -g
    build outcome outcome.c "${litl_flags[@]}"
    ulimit -c 0
    expect_status 139 litl_record -o run.litl starved crash
    litl_heap run.litl | head -n 5 >top
    expect_in top "(starved) was killed by SIGSEGV after"
    expect_in top "1 allocation failed, of 4.0 EiB"
    expect_in top "main at starved.c:17"
    expect_status 1 litl_heap leaks --fail-over=1M run.litl
    expect_equal "$(outcome run.litl)" "signal 11 ends 1 gaps 0 -"
}

test_the_writer_of_a_pipeline_may_end_by_sigpipe() {
    record bash -c '(yes || true) | head -n 1; true'
    expect_equal "$(figure '[d["signal_name"] for d in a["deaths"]], a["alerts"]' run.litl)" \
        "['SIGPIPE'] []"
    litl_heap leaks --fail-over=100M run.litl
    expect_status 141 litl_record -o own.litl bash -c "kill -PIPE \$\$"
    expect_status 1 litl_heap leaks --fail-over=100M own.litl
    expect_in err "was killed by SIGPIPE"
}

test_the_public_reader_tells_of_an_untraced_program() {
    build alone starved.c -static
    build outcome outcome.c "${litl_flags[@]}"
    litl_record -o run.litl env alone
    outcome run.litl >said
    expect_in said "gaps 4 a program ran untraced"
}

# The older run's sites have no names once its program is overwritten.
test_diff_follows_sites_through_a_rebuild() {
    local changes='[(site["bytes_change"], site["line"]) for site in a["sites"]]'
    build first starved.c -g
    build second starved.c -g -DSHIFT
    cp "$built/first" app
    litl_record -o old.litl ./app
    mkdir moved
    cp "$built/second" moved/app
    litl_record -o new.litl moved/app
    expect_equal "$(figure "$changes" diff old.litl new.litl)" "[(777, 40)]"
    cp moved/app app
    expect_equal "$(figure "$changes" diff old.litl new.litl)" "[(777, 40)]"
}

test_a_job_that_is_killed_whole_has_its_peak_and_admits_what_is_unknown() {
    build sleeper sleeper.c
    setsid litl_record -o run.litl -- sh -c \
        'sleeper 50000000 & until [ -e 50000000 ]; do sleep 0.01; done; sleeper 60000000; :' &
    wait_until test -e 60000000
    kill -9 -- "-$!"
    wait_until sh -c '! litl_heap run.litl | grep -q "still running"'
    expect_equal "$(figure 'a["peak_bytes"] // 10**7, a["peak_resident_is_lower_bound"]' stats run.litl 2>err)" \
        "11 True"
    expect_status 0 litl_heap run.litl
    expect_in out "no less than"
}

test_a_program_that_exits_by_any_way_passes_the_gate() {
    local way
    build leaver leaver.c
    for way in quick system-call instruction worker; do
        record leaver $way
        expect_status 0 litl_heap leaks --fail-over 1G run.litl
        [ $way = instruction ] || record sh -c "leaver $way; :"
        expect_status 0 litl_heap leaks --fail-over 1G run.litl
    done
}

run_tests
