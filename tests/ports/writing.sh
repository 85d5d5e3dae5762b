# shellcheck shell=bash
# What a port records is what its programs did.
# shellcheck source=tests/ports/common.sh
. "$LITL_SOURCE/tests/ports/common.sh"

export LITL_BUFFER_SIZE=16K
bits=64
[ "$PORT" != i686 ] || bits=32
rm -rf "$traces"
mkdir -p "$traces"
for name in events clock heap; do compile "$traces/$name" "$here/programs/$name.c"; done
[ -z "$preloaded" ] || "$cc" -shared -fPIC -o "$preloaded" "$here/programs/find_object.c"

test_records_named_events_from_threads() {
    run "$traces/events" named "$traces/named.litl"
    port litl_print --format=jsonl "$traces/named.litl" | expect named
    port litl_convert --to=chrome -o - "$traces/named.litl" | expect chrome
}

test_records_0_1_events_from_threads() {
    run "$traces/events" coded "$traces/coded.litl"
    port litl_print --format=jsonl "$traces/coded.litl" | expect coded "$bits"
    port litl_convert -o old.trace "$traces/coded.litl"
    expect_as_native litl_print --format=jsonl old.trace
}

test_keeps_events_after_sigkill() {
    expect_status 137 run "$traces/events" named killed.litl kill
    expect_status 0 port litl_print --format=jsonl killed.litl
    expect_in err "did not finish"
    expect named <out
    port litl_merge -o "$traces/recovered.litl" killed.litl
    litl_print --format=jsonl "$traces/recovered.litl" | expect named
}

test_merges_and_splits() {
    run "$traces/events" named named.litl
    run "$traces/events" coded coded.litl
    port litl_merge -o "$traces/merged.litl" named.litl coded.litl
    port litl_split -f "$traces/merged.litl" -d parts
    litl_print --format=jsonl parts/named.litl | expect named
    litl_print --format=jsonl parts/coded.litl | expect coded "$bits"
}

# Under the emulator, the list of trusted counters is the host's.
test_stamps_events_with_the_systems_time() {
    local clock=monotonic_raw
    if [[ $PORT != s390x && $PORT != i686 ]] &&
        grep -qwE 'tsc|arch_sys_counter' /sys/devices/system/clocksource/*0/available_clocksource; then
        clock=counter
    fi
    run "$traces/clock" clock.litl
    port litl_print --format=jsonl clock.litl | expect clock
    port litl_print --summary clock.litl >summary
    expect_in summary "clock $clock"
}

test_closes_the_trace_at_exit() {
    run "$traces/clock" clock.litl
    port litl_print --format=jsonl clock.litl | expect clock
    expect_equal "$(echo clock.litl*)" clock.litl
}

# Only the native build has libdw to name frames, and only the port can read a side file.
keep_with_names() {
    port litl_merge -o whole.litl "$1"
    litl_merge --symbolize -o "$traces/$1" whole.litl
}

test_records_allocations_with_their_stacks() {
    record heap.litl "$traces/heap"
    keep_with_names heap.litl
    port litl_print --format=jsonl --stacks "$traces/heap.litl" | expect heap
    port litl_heap leaks --json "$traces/heap.litl" | expect leaks
    port litl_convert --to=folded -o folded "$traces/heap.litl"
    expect_in folded ";lose;make 70000"
}

# Arguments: the program, then those of stacks.py's show.
stacks_of() {
    record odd.litl "$1"
    port litl_merge -o whole.litl odd.litl
    litl_print --format=jsonl --stacks whole.litl | python3 "$LITL_SOURCE/tests/stacks/stacks.py" show "${@:2}"
}

test_passes_signal_frames_and_stops_at_wrong_data() {
    compile odd "$here/programs/odd_frames.c"
    stacks_of ./odd kind=alloc >out
    expect_equal "$(grep -cE '^allocate < on_fault < [^ ]+ < leaf < fault < main$' out)" 2
    expect_in out 'allocate < misdescribed < cut'
}

test_unwinds_by_debug_frame() {
    local compression=none
    [[ $PORT != native && $PORT != clang ]] || compression=zlib # the others are built without it
    compile chain "$LITL_SOURCE/tests/stacks/programs/chain.c" -fno-asynchronous-unwind-tables \
        -fno-unwind-tables -fomit-frame-pointer "-gz=$compression"
    expect_equal "$(stacks_of ./chain size=4321 | uniq)" 'inner < middle < outer < main'
}

if [[ $PORT != s390x && $PORT != i686 ]]; then
    test_unwinds_by_frame_pointers() {
        compile chain "$LITL_SOURCE/tests/stacks/programs/chain.c" -fno-asynchronous-unwind-tables \
            -fno-unwind-tables -fno-omit-frame-pointer -g0
        expect_equal "$(stacks_of ./chain size=4321 | uniq)" 'inner < middle < outer < main'
    }

    test_uses_the_cached_unwinder() {
        LITL_CHECK_STACKS=1 expect_status 0 record checked.litl "$traces/heap"
        grep -qE ' 1[0-9]{2} agree, 0 differ, ' err || fail "$(cat err)"
    }
fi

test_finds_lost_blocks_in_a_snapshot() {
    export LITL_SNAPSHOT=call
    if [ "$PORT" = i686 ]; then
        # The emulator moves a 32-bit program's addresses, and /proc shows where they really are.
        LITL_OUTPUT=snapshot.litl "$built/root/lib/ld-linux.so.2" --library-path "$built/root/lib" \
            --preload "$built/.libs/liblitl-alloc.so" "$traces/heap" snapshot
    else
        record snapshot.litl "$traces/heap" snapshot
    fi
    keep_with_names snapshot.litl
    port litl_heap leaks "$traces/snapshot.litl" | tr -s ' ' >totals
    # Of the program's blocks, 30,000 bytes are lost, and 40,000 indirectly.
    expect_equal "$(sed -n '/^Of the blocks/,$ s/ make at heap.c.*//p' totals)" " 2 29.3 KiB 39.1 KiB 0 B"
}

# An emulator's /proc has the program's addresses only if the program has 64 bits.
test_samples_pages() {
    compile known "$LITL_SOURCE/tests/pages/record_known.c" -w -fno-builtin -D_GNU_SOURCE
    LITL_TRACE=pages record run.litl ./known short >ranges
    litl_heap top --by resident --at peak --json run.litl >out
    [[ $PORT == i686 || $PORT == s390x ]] || expect_in out "\"resident_bytes\":$((40 << 20))"
}

run_tests
