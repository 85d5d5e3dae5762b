# shellcheck shell=bash source=tests/convert/sources.sh
# The formats that hold every event: ctf for babeltrace2, and litl-0.1 for Debian's LiTL.
. "$LITL_SOURCE/tests/convert/sources.sh"

check_ctf() {
    python3 "$convert/ctf.py" "$@"
}

forge() {
    python3 "$convert/forged.py" "$@"
}

old_print() {
    on_peer "$peer/bin/litl_print" -f "$1"
}

# Arguments: the source, and what is added to its times.
check_old() {
    expect_status 0 litl_convert -o out.trace "$1"
    old_print out.trace | python3 "$convert/legacy.py" "$1" "$2"
}

test_ctf_has_every_event_of_a_job() {
    check_ctf "$(trace ranks)" --flushes
    expect_equal "$(grep -c ' tick: ' listing)" 9000
    expect_in listing 'thread = "helper"'
    expect_text warnings </dev/null
}

test_ctf_of_killed_old_and_empty_traces() {
    check_ctf "$(trace killed)"
    expect_in listing "about to die"
    check_ctf "$(trace old)"
    expect_equal "$(wc -l <listing)" 1080
    check_ctf "$(trace empty)"
    expect_text listing </dev/null
}

test_ctf_has_awkward_names_values_and_losses() {
    check_ctf "$(trace awkward)"
    expect_in warnings "discarded 7 events"
    expect_in notes "texts have characters replaced"
    expect_in notes "the trace starts before time 0"
}

test_ctf_takes_any_name_for_a_field() {
    forge keywords run.litl
    check_ctf run.litl
    expect_in listing "align = 0, Bool_2 = 1"
}

test_ctf_takes_filters() {
    check_ctf "$(trace ranks)" --rank=1 --name=step --name='res*'
    expect_equal "$(wc -l <listing)" 60
    check_ctf "$(trace old)" --from=@1100 --until=@1170
    expect_equal "$(wc -l <listing)" 10
}

test_both_tell_of_losses_stacks_and_sampling() {
    forge heap run.litl 4096
    check_ctf run.litl
    expect_in warnings "discarded 5 events"
    expect_in notes "call stacks are left out (pprof and folded have them) (4)"
    expect_in notes "lose the weights"
    check_old run.litl 0
    expect_in err "nothing shows that the recorder lost events (5)"
    expect_in err "call stacks are left out"
    expect_in err "lose the weights"
}

test_every_format_tells_of_unconfirmed_events() {
    local format
    forge unconfirmed run.litl
    for format in perfetto chrome otf2 paje ctf litl-0.1; do
        expect_status 0 litl_convert --to "$format" -o "$format" run.litl
        expect_in err "$format: unconfirmed events lose that mark, which litl_print --format=csv shows (1)"
        expect_in err "$format: events that were never filled in are left out (1)"
    done
    expect_equal "$(babeltrace2 ctf | grep -o ' 0x7.: ' | xargs)" "0x70: 0x71:"
    expect_equal "$(grep -o '"0x7."' chrome | xargs)" "0x70 0x71"
    expect_equal "$(old_print litl-0.1 | grep -c Packed)" 2
}

test_a_litl_trace_converted_back_prints_the_same() {
    local source
    write_litl_trace other 1003 0
    cp "$(trace old)" one
    on_peer "$peer/bin/litl_merge" -o archive one other
    forge old from-zero 1 2 3
    for source in one archive from-zero; do
        expect_status 0 litl_convert --to=litl-0.1 -o back "$source"
        expect_text err </dev/null
        old_print "$source" >wanted
        expect_in wanted Reg
        old_print back | expect_text wanted
    done
}

test_litl_reads_named_events_as_text() {
    check_old "$(trace killed)" 0
    expect_in err "events that have no code become raw events"
    expect_in err "processes lose their ranks"
    check_old "$(trace awkward)" 2000000
    expect_in err "long texts are cut (1)"
}

test_litl_reads_a_job() {
    expect_status 0 litl_convert -o out.trace "$(trace ranks)"
    old_print out.trace >listing
    expect_in listing $'nb_processes \t 3'
    python3 "$convert/legacy.py" "$(trace ranks)" "$(sed -n 's/.*its start, -\(.*\) ns/\1/p' err | grep . || echo 0)" <listing
}

test_litl_reads_the_most_that_it_can_hold() {
    forge packed bytes 65518
    check_old bytes 0
    forge old processes 233 1 2
    forge old threads 1 4000 1
    forge old events 1 1 100000
    litl_convert -o processes.trace processes
    litl_convert -o threads.trace threads
    litl_convert -o events.trace events
    expect_equal "$(old_print processes.trace | grep -c Reg)" 466
    expect_equal "$(old_print threads.trace | grep -c Reg)" 4000
    expect_equal "$(old_print events.trace | grep -c Reg)" 100000
}

expect_refusal() {
    expect_status 1 litl_convert -o out.trace "$1"
    expect_in err "$2"
    [ ! -e out.trace ] || fail "a refusal left a file"
}

test_refuses_what_litl_cannot_hold() {
    expect_refusal "$(trace empty)" "a trace with no events"
    forge old source 234 1 1
    expect_refusal source "at most 233 processes"
    forge old source 1 4001 1
    expect_refusal source "at most 4000 threads"
    forge coded eleven 5 11
    expect_refusal eleven "over 10 parameters"
    forge packed large 65519
    expect_refusal large "over 65518 bytes"
    forge coded link 13 1
    expect_refusal link "leave those out with --name=0-12,14-0xffffffff --name='*'"
    litl_convert -o out.trace --name=0-12,14-0xffffffff --name='*' link
    expect_equal "$(old_print out.trace | grep -cE 'Reg|Raw')" 2
}

run_tests
