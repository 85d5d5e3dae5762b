# shellcheck shell=bash source=tests/scale/common.sh
# litl_print writes the same bytes on any number of threads, and stops when its output does.
. "$LITL_SOURCE/tests/scale/common.sh"

formats=(--format=text --format=classic --format=csv --format=jsonl --summary --names-template)

# Arguments: the exit status, and litl_print's. Leaves the output, mixed with the messages, in `one`.
expect_same_for_any_jobs() {
    local jobs status
    for jobs in 1 2 7; do
        status=0
        litl_print --jobs=$jobs "${@:2}" >many 2>&1 || status=$?
        expect_equal $status "$1"
        [ $jobs != 1 ] || cp many one
        cmp one many
    done
    [ -s one ]
}

test_every_format_is_the_same_for_any_jobs() {
    local format
    mkdir job
    mixture job/1.litl 1 15000
    mixture job/2.litl 2 15000
    write_litl_trace job/old 3000 3
    for format in "${formats[@]}"; do
        expect_same_for_any_jobs 0 "$format" job/*.litl job/old
    done
    litl_print --names-template job/old | sed 's/,event,.*/,event,a:uint8/' >names.csv
    for format in --format=text --summary; do
        expect_same_for_any_jobs 0 "$format" --name='*e*' --from=@1000100000 job/*.litl
        expect_same_for_any_jobs 0 "$format" --names=names.csv job/*.litl job/old
    done
}

# Choosing by name makes it merge event by event, instead of sorting stretches.
test_equal_times_come_in_the_order_of_the_merge() {
    local seed
    for seed in 1 2 3 4 5; do
        mixture $seed.litl $((seed / 2)) $((seed * 3000))
    done
    litl_print --format=jsonl --flushes --until=@1900000000 . >sorted 2>said
    litl_print --format=jsonl --flushes --until=@1900000000 --name='*' --name=0-4294967295 . 2>said | cmp - sorted
    [ "$(wc -l <sorted)" -gt 10000 ]
}

test_damage_is_told_at_the_same_place_for_any_jobs() {
    local format left
    ranks job 3 3
    left=$(damage_job job)
    for format in "${formats[@]}"; do
        expect_same_for_any_jobs 1 "$format" job
        expect_equal "$(grep -c 'fails its checksum' one)" 1
        [ "$format" != --format=jsonl ] || expect_equal "$(grep -c '^{' one)" "$left"
        [ "$format" != --summary ] || expect_equal "$(awk '$1 == "events" { print $2 }' one)" "$left"
    done
}

test_threads_keep_within_the_limit_on_open_files() {
    ranks job 40 1 small
    litl_print --summary --jobs=1 job >one
    for _ in {1..10}; do
        (ulimit -n 8 && litl_print --summary --jobs=32 job) | cmp - one
    done
}

test_each_row_of_a_wide_merge_has_its_own_thread() {
    local rank
    ranks job 1700 1 small
    expect_same_for_any_jobs 0 job
    for rank in 0 850 1699; do
        awk -v rank=$rank '$2 == rank' one | cmp - <(litl_print --rank=$rank job | sed 1d)
    done
    expect_equal $(($(wc -l <one) - 1)) "$(cat job.count)"
    for rank in 3 900 1500; do
        flip_byte job/run.r$rank.litl 700
    done
    expect_same_for_any_jobs 1 job
    expect_equal "$(grep -c 'fails its checksum' one)" 3
}

test_an_event_larger_than_a_block_is_whole() {
    local flags
    read -ra flags <<<"${CFLAGS:-}"
    compile "${flags[@]}" -I"$LITL_SOURCE/src/include" -o large "$LITL_SOURCE/tests/scale/large_events.c" \
        -L"$LITL_BUILD/.libs" -llitl -Wl,-rpath,"$LITL_BUILD/.libs"
    ./large
    expect_same_for_any_jobs 0 run.litl
    expect_equal "$(awk -F'"' 'NR > 1 { print length($2) }' one | xargs)" "1 3000000 2 3 300000 200000 4"
}

# The damage lies far past what is printed, so a message would show that reading went on.
test_a_closed_pipe_or_a_full_disk_ends_it_early() {
    local jobs
    ranks job 1 40
    flip_byte job/run.r0.litl 900000
    expect_status 1 litl_print -o /dev/null job
    for jobs in 1 4; do
        { litl_print --jobs=$jobs job 2>said || echo $? >status; } | head -n 20000 >start
        expect_equal "$(cat status said) $(wc -l <start)" "141 20000"
        { (trap '' PIPE && exec litl_print --jobs=$jobs job 2>said) || echo $? >status; } | head -n 20000 >start
        expect_equal "$(cat status) $(wc -l <said)" "1 1"
        expect_in said 'Broken pipe'
        expect_status 1 prlimit --fsize=1000000 litl_print --jobs=$jobs -o cut job
        expect_equal "$(wc -l <err)" 1
        expect_in err 'File too large'
        expect_status 1 sh -c "litl_print --jobs=$jobs job >/dev/full"
        expect_in err 'No space left'
    done
}

run_tests
