# shellcheck shell=bash source=tests/lib.sh
# litl_profile on several threads.
. "$LITL_SOURCE/tests/lib.sh"

test_any_number_of_threads_gives_the_same_answers() {
    python3 "$LITL_SOURCE/tests/profile/shared.py" threads
    "$LITL_BUILD/tests/profile/timeline"
}

test_the_threads_of_a_large_process_are_shared_out() {
    local flags
    read -ra flags <<<"${CFLAGS:-}"
    $CC "${flags[@]}" -pthread -I"$LITL_SOURCE/src/include" -o team "$LITL_SOURCE/tests/profile/programs/team.c" \
        -L"$LITL_BUILD/.libs" -llitl -Wl,-rpath,"$LITL_BUILD/.libs"
    ./team
    litl_profile tree --json --jobs=1 run.litl >one
    litl_profile tree --json --jobs=3 run.litl >three
    cmp one three
    PYTHONPATH=$LITL_SOURCE/tests/profile python3 - <<'END'
from forge import ask, by_name, expect
answer = ask("flat", "--jobs=2", "run.litl")
expect(answer, {"events": 800_010, "thread_count": 5, "rank_count": 1})
step = by_name(answer["regions"])["step"]
expect([step["calls"], step["exclusive_by_rank"]["least_ns"]], [400_000, step["exclusive_ns"]])
END
}

run_tests
