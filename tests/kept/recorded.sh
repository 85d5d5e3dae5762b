# shellcheck shell=bash source=tests/core/common.sh
# Parts of runs, with programs: the reading calls, and a ring's snapshots and dumps.
. "$LITL_SOURCE/tests/core/common.sh"

kept=$LITL_SOURCE/tests/kept

# One chunk has 300 like events, of which the 101st to the 250th are kept.
test_the_reading_calls_flag_what_lies_outside_the_kept_part() {
    compile -o flags "$kept/programs/flags.c" "${our_flags[@]}"
    PYTHONPATH=$kept:$LITL_SOURCE/tests/heap python3 -B - <<'END'
from parts import ATTACHED, EARLIER_STREAM, KEPT_FROM, KEPT_UNTIL
from traces import Event, Process, write
events = [Event(1000 + time, "counter", "level", size=time) for time in range(300)]
events += [Event(1000 + time, "alloc", "malloc", 16, 8, thread=1) for time in range(3)]
write(Process(5, about=[(KEPT_FROM, 1100), (KEPT_UNTIL, 1250), (EARLIER_STREAM, 2)], events=events), "part.litl")
write(Process(5, about=[(ATTACHED, 1)], events=events), "attached.litl")
END
    expect_equal "$(./flags part.litl)" "1100 1250 0, 150 150 3, 150 150 3, 303"
    expect_equal "$(./flags attached.litl)" "-9223372036854775808 9223372036854775807 1, 303 0 0, 303 0 0, 303"
}

test_a_ring_compares_the_snapshots_that_it_has_kept() {
    compile -fno-builtin -o snapshots "$kept/programs/snapshots.c" "${our_flags[@]}"
    litl_record --ring 256K -o run.litl -- ./snapshots
    expect_status 1 litl_heap types --snapshot=1 run.litl
    expect_in err "is from before the part that is kept"
    litl_heap diff --json run.litl >found
    expect_in found '"bytes_change":2222'
    litl_heap diff --json --snapshot=2 --snapshot=3 run.litl | diff found -
    litl_heap leaks run.litl | tr -s ' ' >found
    expect_in found "reachable 3,333 bytes in 2 blocks"
}

test_a_dump_is_whole_though_the_ring_overtakes_it() {
    compile -O1 -D_GNU_SOURCE -pthread -o dumper "$kept/programs/dumper.c" "${our_flags[@]}"
    LITL_RING=256K ./dumper overtaken 8000 >said
    python3 "$kept/dumps.py" ring <said
}

run_tests
