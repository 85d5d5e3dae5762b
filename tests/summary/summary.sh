#!/bin/bash
# Summaries: that their figures are those of a full trace, that they stay small, and what they refuse.
# shellcheck source=tests/alloc/common.sh
. "$LITL_SOURCE/tests/alloc/common.sh"
need_built MMAP

build varied ../../summary/programs/varied.c -g "${litl_flags[@]}"

check() {
    python3 -B "$LITL_SOURCE/tests/summary/checks.py" "$@"
}

# Leaves one run as a summary in run.litl, and as a full trace in full.litl.
record_both() {
    LITL_SUMMARY=with-events record "$@"
    check as_full run.litl full.litl
}

# Arguments: a command and its words, which must be refused as needing a full trace.
expect_refusal() {
    expect_status 1 "$@" run.litl
    expect_in err "needs a full trace"
    [ ! -s out ] || fail "$*: $(head -c 300 out)"
    expect_equal "$(wc -l <err)" 1
}

test_gives_the_figures_of_the_full_trace_for_each_heap() {
    record_both varied mixed 3000
    # A summary has no sites for the moment of a failed allocation.
    check same shortage litl_heap "litl_heap "{stats,top,"top --tree top-down",leaks,churn,ranks} \
        "litl_heap "{stats,top}" --at peak" "litl_heap diff --since peak --at end" \
        "litl_heap "{stats,top,churn,"top --at peak"}" --heap "{arena,mmap}
    expect_equal "$(check get 'a["double_frees"], a["missed_frees"], a["failed_allocations"]' \
        litl_heap stats --heap arena run.litl)" "(1, 1, 1)"
    expect_equal "$(check get 'a["realloc_growth"]["sites"][0]["most_in_a_row"] > 0 < a["cross_thread"]["blocks"]' \
        litl_heap churn run.litl)" True
    expect_equal "$(check get 'a["bytes_change"], a["peak_bytes_change"], a["sites"]' \
        litl_heap diff run.litl full.litl)" "(0, 0, [])"
    for name in run full; do
        litl_convert --to=folded --at=peak -o $name.folded $name.litl 2>/dev/null
        litl_convert --to=pprof -o $name.pb $name.litl 2>/dev/null
        litl_print --summary $name.litl | sed -n '/count  *kind/,$p' >$name.counts
    done
    cmp run.folded full.folded
    cmp run.pb full.pb
    diff run.counts full.counts
    expect_in run.counts descend
}

test_gives_the_estimates_of_a_sampled_run() {
    record_both --sample 4K varied mixed 3000
    check same "" "litl_heap "{stats,top,leaks,churn,"top --at peak"} "litl_profile flat"
}

test_gives_the_profile_of_the_full_trace_for_every_module() {
    build instrumented ../../summary/programs/varied.c -g -finstrument-functions "${litl_flags[@]}"
    record_both --trace malloc,pthread,io,cpu,functions instrumented mixed 1000
    check same "" "litl_profile "{flat,tree,"tree --bottom-up","tree --samples",ranks,"flat --thread odd"}
    check same "finding biggest_wait" litl_profile
    expect_equal "$(check get '{r["module"] for r in a["regions"]} >= {"program", "functions", "pthread", "io"}' \
        litl_profile flat -n 100 run.litl)" True
    for name in run full; do
        litl_convert --to=folded --weight=cpu -o $name.cpu $name.litl 2>/dev/null
        litl_convert --to=folded --weight=time -o $name.time $name.litl 2>/dev/null
    done
    diff <(sort run.cpu) <(sort full.cpu)
    diff <(sort run.time) <(sort full.time)
    expect_in run.cpu compute
    litl_heap report -o page.html run.litl 2>err
    read -r highest peak regions < <(check chart_peak page.html)
    expect_equal "$highest" "$peak"
    [ "$regions" -gt 5 ] || fail "the page has $regions regions"
}

test_follows_calls_that_are_taken_back() {
    build instrumented ../../summary/programs/varied.c -g -finstrument-functions "${litl_flags[@]}"
    LITL_PORTABLE=1 record_both --trace functions --min-duration 2us instrumented mixed 5000
    check same "" "litl_profile "{flat,tree}
}

test_leaves_out_pauses_and_ends_the_spans_that_they_cut() {
    record_both varied paused
    check same "" "litl_profile "{flat,tree} "litl_heap stats"
    litl_profile flat run.litl >out
    expect_in out "2 spans lost the end to a pause"
}

test_counts_each_process_of_a_family() {
    litl_record -o full.litl -- varied family
    record --summary varied family
    check same "pid name peak_bytes peak_ns at_ns resident_bytes peak_resident_bytes sum_of_resident_peaks mapped_bytes" \
        "litl_heap "{stats,top,leaks}
    # The parent holds still, so the peak has the first child's 8,000 bytes, or both images' if they meet in a point.
    expect_equal "$(check get '(a["peak_bytes"] - (8 << 20) - 100) in (8000, 15000)' litl_heap stats run.litl)" True
    litl_heap run.litl >out
    expect_in out "upper bound"
    litl_merge --symbolize -o merged.litl run.litl 2>/dev/null
    litl_split -d parts merged.litl 2>/dev/null
    diff <(litl_heap leaks run.litl 2>/dev/null) <(litl_heap leaks parts 2>/dev/null)
}

test_serves_an_mpi_job() {
    need_built MPI_OPENMPI
    mpicc.openmpi -g -o ranks "$LITL_SOURCE/tests/summary/programs/ranks.c"
    # shellcheck source=tests/mpi/common.sh
    (
        . "$LITL_SOURCE/tests/mpi/common.sh"
        LITL_SUMMARY=with-events "${launcher[@]}" -n 2 litl_record --mpi -o job.litl -- ./ranks
        litl_merge -o run.litl job.r?.litl
        for question in "heap ranks" "heap top --at peak" "heap leaks" "profile tree"; do
            read -ra words <<<"$question"
            "${launcher[@]}" -n 2 "litl_${words[0]}_mpi" "${words[@]:1}" job.r?.litl >shared
            "litl_${words[0]}" "${words[@]:1}" job.r?.litl | diff - shared
        done
    )
    check as_full run.litl full.litl
    check same mpi_objects "litl_heap "{ranks,leaks} "litl_profile "{flat,tree,ranks}
}

test_names_the_few_large_blocks_of_a_killed_job() {
    expect_status 137 litl_record --summary -o run.litl -- varied killed 6
    expect_status 1 litl_heap leaks --fail-over 1M run.litl
    expect_in out "hoard at varied.c"
    expect_in out "the summary counts up to"
    expect_equal "$(check get 'a["leaks"][0]["blocks"]' litl_heap leaks run.litl)" 6
    expect_equal "$(check get 'a["regions"][0]["name"], a["ending"]' litl_profile run.litl)" "('filling', 'killed')"
    echo 'leak:hoard' >rules
    expect_equal "$(check get 'a["suppressed_blocks"]' litl_heap leaks --suppress rules run.litl)" 6
}

test_serves_a_linked_program_that_is_killed() {
    LITL_SUMMARY=on LITL_OUTPUT=run.litl expect_status 137 varied arena
    expect_equal "$(echo run.litl*)" run.litl
    litl_merge -o merged.litl run.litl 2>/dev/null
    for name in run merged; do
        expect_equal "$(check get 'a["bytes"]' litl_heap leaks --heap arena $name.litl)" $((2 << 20))
    done
    check damage_latest_copy run.litl
    expect_status 1 litl_heap leaks --heap arena run.litl
    expect_in err "are damaged"
}

test_stays_small_and_readable_while_the_program_runs() {
    local sizes=() rounds
    coproc litl_record --summary --trace malloc,io -o run.litl -- varied requests
    for rounds in 2000 200000; do
        echo $rounds >&"${COPROC[1]}"
        read -r <&"${COPROC[0]}"
        sizes+=("$(cat run.litl* 2>/dev/null | wc -c || true)")
        expect_equal "$(check get "a['allocations'] > $rounds, a['finished']" litl_heap stats run.litl)" "(True, False)"
    done
    echo end >&"${COPROC[1]}"
    wait
    [ "${sizes[1]}" -lt $((sizes[0] + 65536)) ] || fail "it grew from ${sizes[0]} to ${sizes[1]} bytes"
}

test_does_not_grow_with_threads_that_come_and_go() {
    record --summary --trace malloc,pthread varied threads 300
    mv run.litl few.litl
    record --summary --trace malloc,pthread varied threads 1500
    [ "$(wc -c <run.litl)" -lt $((2 * $(wc -c <few.litl))) ] || fail "$(ls -l ./*.litl)"
    expect_refusal litl_profile flat --thread odd
    record_both varied threads 400
    expect_equal "$(check get 'a["regions"][0]["calls"], a["thread_count"]' litl_profile flat run.litl)" \
        "$(litl_print --format=csv --name=descend full.litl | awk -F, '$5 == "begin" { n++ } END { print "(" n ", 400)" }')"
}

test_saves_a_dump() {
    record --summary varied dump
    expect_equal "$(check get '[l["bytes"] for l in a["leaks"] if "varied" in l["site"]]' litl_heap leaks copy.litl)" "[1234]"
}

test_serves_an_attached_process() {
    local line
    need_built LIBDW
    coproc varied untraced
    read -r <&"${COPROC[0]}"
    mkfifo notes
    LITL_SUMMARY=with-events litl_record --attach "$COPROC_PID" -o run.litl 2>notes &
    read -r line <notes
    [[ $line == *"attached to"* ]] || fail "$line"
    for _ in 1 2; do
        echo >&"${COPROC[1]}"
        read -r <&"${COPROC[0]}"
    done
    kill $!
    wait $!
    kill "$COPROC_PID"
    expect_equal "$(check get 'a["summary"], a["unmatched_frees"], a["allocations"]' litl_heap stats run.litl)" "(True, 0, 2)"
    check as_full run.litl full.litl
    check same "" "litl_heap "{stats,top,leaks} "litl_profile "{flat,tree}
    litl_heap watch run.litl >out
    expect_in out "The trace of varied has ended"
}

test_says_what_needs_a_full_trace() {
    record --summary varied brief
    for words in pages part "block 0x10" "top --at 1ms" "top --at mark" "leaks --at peak" "top --from 1ms" \
        "stats --until 1ms" "top --thread 1" "churn --within 5ms" types "bitmap -o map.png"; do
        # shellcheck disable=SC2086
        expect_refusal litl_heap $words
    done
    for word in waits path matrix where io "--from=1ms"; do
        expect_refusal litl_profile "$word"
    done
    expect_refusal litl_print
    expect_refusal litl_print --follow
    expect_refusal litl_convert -o run.pftrace
    expect_status 1 litl_cut --from 1ms -o cut.litl run.litl
    expect_in err "is a summary"
    litl_record -o other.litl -- varied brief
    expect_status 1 litl_heap other.litl run.litl
    expect_in err "cannot be read as one run"
    for option in --ring=1M --snapshot=exit; do
        expect_status 2 litl_record --summary $option -o unused.litl -- true
    done
}

run_tests "$@"
