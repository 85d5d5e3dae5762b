# shellcheck shell=bash source=tests/convert/timeline_common.sh
# Timelines of forged traces: awkward contents, filters, notes and failures.
. "$LITL_SOURCE/tests/convert/timeline_common.sh"

# The times cut the span "outer" at its start, then at its end, and the heap after its first block.
compare_forged() {
    local awkward
    awkward=$(trace awkward)
    corners tangle
    compare "$1" "$awkward" "$(trace empty)" tangle.litl "$awkward --from=@1000017" \
        "$awkward --from=@1000013 --until=@1000025" "$awkward --name=[abx]" \
        "$awkward --from=@1000060 --until=@1000090" "tangle.litl --from=50000ns --until=90000ns"
}

test_trace_processor_finds_awkward_events_in_perfetto() {
    compare_forged perfetto
}

test_trace_processor_finds_awkward_events_in_chrome() {
    compare_forged chrome
    expect_in 0.json '"start_ns":"-2000000"'
}

test_otf2s_readers_find_awkward_events() {
    need_built OTF2
    compare_forged otf2
}

test_pj_dump_finds_awkward_events() {
    compare_forged paje
    # Names that differ only in what had to be replaced stay apart.
    expect_equal "$(pj_dump 0.paje | grep '^State' | grep -o -e 'say .*' -e 'bad.*' | sort -u | wc -l)" 4
}

test_otf2_holds_many_threads_and_more_text_than_a_chunk() {
    need_built OTF2
    corners crowd
    compare otf2 crowd.litl
}

test_otf2_holds_more_busy_threads_than_the_soft_limit_on_files() {
    need_built OTF2
    corners busy
    (ulimit -Sn 12 && litl_convert -o run.otf2 busy.litl)
    expect_equal "$(find run -name '*.evt' -size +256k | wc -l)" 12
    expect_equal "$(otf2-print -G run.otf2 | grep -c '# Events: 3000,')" 12
}

test_otf2_places_each_process_in_the_system_tree() {
    need_built OTF2
    corners check_system_tree
}

test_heap_sizes_keep_their_peak_and_stay_close() {
    expect_status 0 corners check_heap_steps
    expect_in err "under 0.1% of its peak are left out ($(cat out))"
}

# Arguments: a format, then a text from each note that the awkward trace must give.
expect_notes() {
    local text
    expect_status 0 litl_convert --to "$1" -o "run.$1" "$(trace awkward)"
    set -- "$@" "only in their heap's size (ctf has each) (3)" "characters replaced" \
        "called NAME (end) (1)" "have tracks of their own (4)"
    for text in "${@:2}"; do
        expect_in err "$text"
    done
    expect_times err "litl_convert: $1: " $(($# - 1))
    expect_in err "starts before time 0"
}

test_notes_say_what_was_left_out() {
    local doubles=("as doubles (2)" "not finite are left out (1)" "get other ids")
    expect_notes perfetto "${doubles[@]}" "no end stay open (1)"
    expect_notes chrome "${doubles[@]}" "no end stay open (1)"
    expect_notes otf2 "last event (1)"
    expect_notes paje "${doubles[@]}" "last event (1)" "fields are left out (28)" "texts are cut (3)"
    corners tangle
    expect_status 0 litl_convert -o tangle.pftrace tangle.litl
    expect_in err "continue on further tracks ($((600 - 254)))"
}

test_output_too_big_for_its_viewer_gets_a_warning() {
    corners bulk
    expect_status 0 litl_convert -o big.json bulk.litl
    expect_in err "big.json has $(($(stat -c %s big.json) >> 20)) MiB"
    expect_in err "--from and --until"
    expect_status 0 litl_convert -o big.json --until=10ns bulk.litl
    expect_equal "$(cat err)" ""
}

test_a_window_tells_of_the_spans_that_it_clips() {
    expect_status 0 litl_convert -o part.json --from=@1000017 "$(trace awkward)"
    expect_in err "spans are clipped at --from or --until"
}

test_otf2_is_an_anchor_or_a_folder_and_replaces_only_its_own() {
    need_built OTF2
    litl_convert -o run.otf2 "$(trace awkward)"
    litl_convert -o run.otf2 "$(trace empty)"
    litl_convert --to otf2 -o folder "$(trace empty)"
    expect_files folder folder/traces folder/traces.def folder/traces.otf2 folder/traces/0.def \
        folder/traces/0.evt run run.def run.otf2 run/0.def run/0.evt

    echo mine >run/notes
    expect_status 1 litl_convert -o run.otf2 "$(trace empty)"
    expect_equal "$(cat run/notes)" mine
    mkdir other.otf2
    expect_status 1 litl_convert -o other.otf2 "$(trace empty)"
    expect_in err "is in the way"
    expect_equal "$(echo other*)" other.otf2
}

test_otf2_keeps_the_archive_of_another_tracer() {
    need_built OTF2
    /usr/bin/python3 - <<'END'
import otf2
with otf2.writer.open("theirs", timer_resolution=1) as archive:
    node = archive.definitions.system_tree_node("node")
    process = archive.definitions.location_group("process", system_tree_parent=node)
    archive.event_writer("thread", group=process).enter(1, archive.definitions.region("work"))
END
    cp -r theirs before
    expect_status 1 litl_convert --to otf2 -o theirs "$(trace empty)"
    expect_in err "theirs/traces: has files that litl_convert did not write"
    expect_status 1 litl_convert -o theirs/traces.otf2 "$(trace empty)"
    diff -r before theirs
}

test_a_failed_write_leaves_nothing() {
    local ending
    corners crowd
    for ending in pftrace json otf2 paje; do
        # The library cannot close an archive whose writes have failed, and so keeps its memory.
        (ulimit -f 4 && ASAN_OPTIONS=detect_leaks=0 expect_status 1 litl_convert -o "run.$ending" crowd.litl)
        expect_in err "run.$ending: cannot write"
        expect_files crowd.litl
    done
}

run_tests
