# shellcheck shell=bash source=tests/heap/common.sh
# What only a long trace brings into play: the pipeline, the quick way, and checkpoints.
. "$LITL_SOURCE/tests/heap/common.sh"

record_busy() {
    if [ ! -e "$built/busy.litl" ]; then
        build busy busy.c -g "${litl_flags[@]}"
        record -- busy
        cp run.litl "$built/busy.litl"
        cp said "$built/busy.said"
    fi
    cp "$built/busy.litl" run.litl
}

# Argument: how far into run.litl, in percent.
damage() {
    head -c 64 /dev/zero |
        dd of=run.litl bs=1 seek=$(($(stat -c %s run.litl) * $1 / 100)) conv=notrunc status=none
}

test_counts_the_blocks_that_the_program_made() {
    record_busy
    expect_equal "$(figure '*(sum(s[k] for s in a["sites"] if s.get("function") in ("make", "resize"))
        for k in ("allocations", "bytes_allocated"))' top -n0 --by=calls run.litl)" "$(cat "$built/busy.said")"
}

# Choosing threads sends every event the general way.
test_the_quick_way_gives_the_figures_of_the_general_one() {
    local command
    record_busy
    for command in 'top -n0 --at=peak' 'churn -n0' 'pages --at=round#20' 'stats --at=round#12'; do
        # shellcheck disable=SC2086
        litl_heap $command --json run.litl >quick
        # shellcheck disable=SC2086
        litl_heap $command --json --thread='*' run.litl >general
        expect_in quick '"at_ns"'
        diff quick general
    done
}

test_answers_alike_for_any_jobs_even_when_damaged() {
    local jobs
    record_busy
    for jobs in 1 2 5; do litl_heap stats --at=round#20 --jobs=$jobs run.litl >whole$jobs; done
    damage 30
    damage 60
    for jobs in 1 2 5; do
        litl_heap --jobs=$jobs run.litl >damaged$jobs 2>&1 && fail "the damage gives no failure"
        cmp whole1 whole$jobs
        cmp damaged1 damaged$jobs
    done
    expect_in whole1 'allocations'
    expect_in damaged1 'events of thread'
}

# strace logs a thread's exit before another can join it.
test_never_has_more_threads_than_jobs() {
    local jobs most
    record_busy
    for jobs in 1 2 3; do
        strace -f -o calls -e trace=clone,clone3,exit litl_heap --jobs=$jobs run.litl >answer
        most=$(awk '/ clone3?\(/ && !/ENOSYS/ && ++n > most { most = n } / exit\(/ { n-- }
            END { print most + 1 }' calls)
        expect_in answer allocations
        [ "$most" -le $jobs ] || fail "$most threads at once for $jobs jobs"
        [ $jobs = 1 ] || [ "$most" -gt 1 ] || fail "no second thread for $jobs jobs"
    done
}

# The start of the file is spoilt once the shell has read it, so a second reading would show.
test_the_shell_does_not_read_the_start_again() {
    local question questions=('top --at=round#last' 'stats --at=round#28' 'diff --since=round#29 --at=round#27')
    record_busy
    for question in "${questions[@]}"; do
        # shellcheck disable=SC2086
        litl_heap $question --json run.litl
    done >alone
    {
        echo 'report -o first.html'
        wait_until test -s first.html
        damage 5
        printf '%s\n' "${questions[@]}"
    } | litl_heap shell --json run.litl >asked
    expect_in alone '"sites"'
    tail -n "$(wc -l <alone)" asked | diff alone -
    expect_status 1 litl_heap run.litl
}

run_tests
