# shellcheck shell=bash source=tests/alloc/common.sh
# How litl_record starts, signals and ends its command, and what it refuses.
. "$LITL_SOURCE/tests/alloc/common.sh"

# Prints the status as Python has it, which tells a signal from an exit with 128 added.
exact_status() {
    python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' "$@"
}

test_passes_on_any_exit_status() {
    for status in 0 1 2 126 127 255; do
        expect_status "$status" litl_record -o run.litl sh -c "exit $status"
        expect_equal "$(cat err)" ""
    done
}

test_a_killed_program_keeps_every_event_and_its_signal() {
    local number
    build workloads workloads.c
    for name in KILL SEGV ABRT TERM; do
        rm -f run.litl
        number=$(kill -l "$name")
        expect_equal "$(exact_status litl_record -o run.litl workloads killed "$number")" "-$number"
        expect_equal "$(replay 7005 7005)" "started unknown=0 twice=0 made=100000 inherited=0 left=0"
        expect_equal "$(echo run*)" run.litl
    done
}

test_forwards_each_signal() {
    local name answer recorder
    build workloads workloads.c
    mkfifo pipe
    for name in HUP INT QUIT TERM USR1 USR2 ALRM XCPU ABRT WINCH URG PROF VTALRM PWR RTMIN RTMAX; do
        env --default-signal litl_record -o run.litl workloads listens >pipe &
        recorder=$!
        { read -r && kill "-$name" "$recorder" && read -r answer; } <pipe
        wait "$recorder"
        expect_equal "$name $answer" "$name $(kill -l "$name")"
    done
}

test_the_command_gets_the_signal_mask_and_dispositions_that_it_would() {
    local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    local odd=(env "--ignore-signal=HUP,CHLD" --block-signal=USR1)
    expect_equal "$("${odd[@]}" litl_record -o run.litl "${show[@]}")" "$("${odd[@]}" "${show[@]}")"
}

expect_refusal() {
    echo precious >run.litl
    expect_status 1 litl_record -o run.litl "$1" churn 1
    expect_in err "$2"
    expect_equal "$(cat out run.litl)" precious
}

test_refuses_a_static_program_without_running_it() {
    build static workloads.c -static
    build static_pie workloads.c -static-pie -fPIE
    expect_refusal static "is statically linked"
    expect_refusal static_pie "is statically linked"
    printf '#!%s\n' "$built/static" >script
    chmod +x script
    expect_refusal ./script "$built/static: it is statically linked"
}

# Only root can give a file away, and only for others does the system's su change the user.
test_refuses_a_setuid_program_without_running_it() {
    if [ "$(id -u)" = 0 ]; then
        build workloads workloads.c
        install -o 65534 -m 4755 "$built/workloads" setuid
        expect_refusal ./setuid "is setuid"
    else
        expect_refusal su "is setuid"
    fi
}

test_traces_a_setuid_program_that_changes_nothing() {
    build workloads workloads.c
    install -m 4755 "$built/workloads" own
    record ./own churn 10
    expect_equal "$(count_of 25)" 1
}

run_tests
