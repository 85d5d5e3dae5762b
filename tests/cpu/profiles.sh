#!/usr/bin/env bash
# What the samples say, against programs that use known times in known places.
# shellcheck source=tests/cpu/common.sh
. "$LITL_SOURCE/tests/cpu/common.sh"

build_own known known "${litl_flags[@]}" -ldl -Wl,-z,now

# Each thread's events must add up to the clock that it printed, to within five of the longest ticks.
expect_clocks() {
    local tid ms sum
    while read -r _ tid ms; do
        sum=$(litl_print --thread="$tid" --name=cpu_{sample,kernel,unsampled} run.litl |
            awk -F'cpu_ns=' '{ sum += $2 } END { printf "%d", sum / 1e6 }')
        ((sum > ms - 25 && sum < ms + 12)) || fail "thread $tid has $sum ms, and its clock $ms"
    done < <(grep '^clock' said)
    grep -q '^clock' said
}

count_samples() {
    litl_print --name=cpu_sample "$@" run.litl | grep -c cpu_ns= || true
}

# A spin runs over if its core slows down meanwhile. The thread's clock tells by how much in all.
check_shares() {
    local over
    sample known shares
    expect_clocks
    over=$(awk '/^clock/ { print ($3 > 800 ? int($3) - 800 : 0); exit }' said)
    expect_ms '^_start;.*;main;shares;seventy' 480 $((600 + over))
    expect_ms '^_start;.*;main;shares;twenty' 115 $((200 + over))
    expect_ms '^_start;.*;main;shares;ten' 45 $((115 + over))
    if [ "$LITL_PORTABLE" = 0 ] && known has_perf; then
        (($(count_samples) > 650 && $(count_samples) < 850 + over)) || fail "$(count_samples) samples"
    fi
}

test_hot_functions_have_their_shares() {
    both_ways check_shares
}

test_the_default_rate_needs_no_perf_event() {
    strace -f -o calls -e trace=perf_event_open,timer_create -e signal=none \
        litl_record -o run.litl --trace=cpu known shares >said
    expect_in calls timer_create
    expect_equal "$(grep -c perf_event_open calls)" 0
    expect_clocks
    (($(count_samples) >= 40)) || fail "$(count_samples) samples"
}

test_pprof_reads_the_same_times() {
    sample --cpu-rate=2000 known paused
    litl_convert -o cpu.pb.gz run.litl
    go tool pprof -top -cum -unit=ns -symbolize=none -nodefraction=0 cpu.pb.gz >top
    expect_in top "File: known"
    expect_in top "Type: cpu"
    expect_equal "$(awk '$NF == "before" { print $4 }' top)" \
        "$(awk '/;before/ { sum += $NF } END { printf "%dns", sum }' cpu.folded)"
    go tool pprof -top -sample_index=samples -symbolize=none cpu.pb.gz >top
    expect_in top " of $(count_samples) total"
}

test_the_rate_can_be_low() {
    sample --cpu-rate=50 known failed_exec
    (($(count_samples) >= 6 && $(count_samples) <= 11)) || fail "$(count_samples) samples"
    expect_equal "$(litl_print --name=cpu_sample run.litl | grep -o 'cpu_ns=[0-9]*' | uniq)" cpu_ns=20000000
    expect_status 2 litl_record --cpu-rate=0 true
}

check_kernel() {
    sample known kernel
    expect_clocks
    expect_ms '^\(kernel\)$' 130 230
    expect_ms ';after' 60 125
}

test_system_time_is_not_given_to_the_code_that_follows() {
    both_ways check_kernel
}

test_system_time_can_have_its_stacks() {
    sample --cpu-system known kernel
    expect_clocks
    expect_ms ';read_zeros' 150 240
}

check_threads() {
    sample known threads
    expect_clocks
    expect_ms 'start_thread;posix_thread' 60 125
    expect_ms 'start_thread;c11_thread' 60 125
    expect_ms ';main;threads;during' 60 125
    expect_ms 'deaf_thread' 0 0
    expect_ms '^\(not sampled\)$' 70 160
    sample known library_thread
    expect_ms ';after' 60 125
    expect_ms '^\(threads not sampled\)$' 70 140
}

test_threads_and_children_are_sampled_or_said_not_to_be() {
    both_ways check_threads
}

test_a_thread_that_runs_between_ticks_keeps_its_time() {
    sample known one_processor
    expect_ms ';short_turns' 150 320
    expect_ms ';long_turns' 240 330
}

test_a_sleeping_thread_records_nothing() {
    sample known sleeping
    expect_ms ';after' 15
    # One tick may have found it starting or ending.
    (($(count_samples --thread="$(sed -n 's/^sleeper //p' said)") <= 1))
}

check_interruptions() {
    sample known paused
    expect_ms ';before' 60 125
    expect_ms ';after' 60 125
    expect_ms 'during|read_zeros' 0 0
    expect_ms . 160 250
    sample known failed_exec
    expect_ms ';after' 60 125
    expect_status 137 litl_record -o run.litl --trace=cpu known killed
    litl_convert -o cpu.folded run.litl
    expect_ms ';main;killed;before' 60 125
}

test_a_pause_a_failed_exec_and_a_kill() {
    both_ways check_interruptions
}

test_a_library_that_came_and_went_is_named() {
    build_own plugin.so known -shared -fPIC "${litl_flags[@]}"
    cp "$built/plugin.so" .
    sample known plugin
    expect_ms ';main;plugin;in_plugin' 60
}

check_places() {
    local line
    sample --cpu-rate=5000 known places
    expect_equal "$(grep -c 'stack cut' cpu.folded)" 0
    expect_equal "$(grep -E 'in_assembly|saves_registers|one_line|labs' cpu.folded | grep -vc ';main;places;caller;')" 0
    expect_ms ';caller;in_assembly$' 1
    expect_ms ';caller;saves_registers$' 1
    expect_ms ';caller;[^;]*clock_gettime;.*vdso' 1
    line=$(grep -n 'the hot line' "$LITL_SOURCE/tests/cpu/programs/known.c" | cut -d: -f1)
    litl_print --stacks --name=cpu_sample run.litl | grep -A1 cpu_ns= >innermost
    grep -q "one_line.*known.c:$line\b" innermost
}

test_any_instruction_has_its_line_and_its_callers() {
    both_ways check_places
}

test_a_stub_without_unwind_data_has_its_callers() {
    build_own bare known "${litl_flags[@]}" -ldl -Wl,-z,now,--no-ld-generated-unwind-info
    sample --cpu-rate=5000 bare stubs
    expect_ms ';main;stubs;bare\+0x[0-9a-f]+$' 1
    expect_ms 'stack cut' 0 0
}

test_both_unwinders_agree() {
    litl_record -o run.litl --trace=cpu --cpu-rate=5000 --check-stacks known places >said 2>err
    grep -qE ' [1-9][0-9]+ agree, 0 differ' err
}

test_the_heap_comes_first_unless_cpu_time_is_asked_for() {
    sample --trace=malloc known sleeping
    expect_ms ';after' 15
    expect_status 0 litl_convert -o heap.folded run.litl
    expect_in err "--weight=cpu"
    expect_equal "$(grep -c ';after' heap.folded)" 0
    expect_status 2 litl_convert --weight=cpu --at=peak -o cpu.pprof run.litl
    litl_record -o run.litl true
    expect_status 1 litl_convert --weight=cpu -o cpu.pprof run.litl
    expect_in err "no CPU samples"
}

run_tests
