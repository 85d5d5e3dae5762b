# shellcheck shell=bash source=tests/convert/timeline_common.sh
# Timelines of recorded programs, as each format's own reader finds them.
. "$LITL_SOURCE/tests/convert/timeline_common.sh"

# The old trace is also read with names: its spans have a field called "data", and bytes left over.
compare_recorded() {
    printf '%s\n' 0x100,outer,begin '0x200,outer,end' '0x204,inner,begin,data:uint8 word:uint64' \
        0x300,inner,end 0xfffffffe,level,counter,n:uint64 >names.csv
    litl_print --names names.csv --format=jsonl "$(trace old)" >named
    expect_times named '"kind":"begin"' 360
    litl_print --flushes --format=jsonl "$(trace ranks)" >events
    expect_in events '"kind":"flush"'
    compare "$1" "$(trace ranks) --labels" "$(trace killed) --labels" "$(trace old)" \
        "$(trace old) --names=names.csv" "$(trace ranks) --rank=1 --thread=phases"
}

test_trace_processor_finds_every_event_in_perfetto() {
    compare_recorded perfetto
}

test_trace_processor_finds_every_event_in_chrome() {
    compare_recorded chrome
}

test_otf2s_readers_find_every_event() {
    need_built OTF2
    compare_recorded otf2
    otf2-print -G 0.otf2 >definitions
    expect_times definitions 'Class: "core"' 12
    expect_times definitions 'Class: "node"' 3
}

test_pj_dump_finds_every_event() {
    compare_recorded paje
}

run_tests
