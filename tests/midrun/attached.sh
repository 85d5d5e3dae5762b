# shellcheck shell=bash source=tests/midrun/common.sh
# Attaching to the ranks of jobs that run, and of jobs that hang. Two cases use one MPI each, and the
# other with LITL_OTHER_MPI=1.
. "$LITL_SOURCE/tests/midrun/common.sh"
. "$LITL_SOURCE/tests/attach/common.sh"

has_events() {
    (($({ litl_print --name "$2" "$1" 2>/dev/null || true; } | awk -v name="$2" 'index($0, name) { n++ } END { print n + 0 }') >= 4))
}

# Arguments: a name for the traces, an event that each must have four times, then ranks.
attach() {
    local rank
    attachers=()
    for rank in "${@:3}"; do
        litl_record --attach "$(cat "ready.$rank")" --trace mpi -o "$1.litl" 2>"attach.$rank" &
        attachers+=($!)
    done
    for rank in "${@:3}"; do
        wait_until has_events "$1.r$rank.litl" "$2"
    done
}

detach() {
    local pid
    kill -TERM "${attachers[@]}"
    for pid in "${attachers[@]}"; do
        wait "$pid" || fail "$(cat attach.?)"
    done
}

expect_calls() {
    litl_print --format=jsonl --stacks "$1.r$2.litl" | python3 "$LITL_SOURCE/tests/midrun/attached_calls.py" "$2"
}

# Between two attaches, the program gives its handles other meanings.
expect_calls_and_no_harm() {
    start_job "$(mpi_program "$1" midrun/programs/long_job.c)"
    attach first MPI_Put 1
    detach
    attach second MPI_Put 0 1 2
    detach
    touch stop
    wait "$job"
    trap - EXIT
    [ -e finished ] || fail "$(cat job.out job.err)"
    expect_equal "$(sort job.out job.err | xargs)" "rank 0: 0 faults rank 1: 0 faults rank 2: 0 faults"
    expect_calls first 1
    expect_calls second 1
    expect_calls second 2
    expect_equal "$(value_of matrix '{(row["from"], row["to"]) for row in it["pairs"]} == {(0, 1), (1, 2)}, it["unreceived"]' first.r1.litl)" "(True, [])"
    expect_equal "$(value_of waits 'sum(row["count"] for row in it["waits"]) <= 3, "deadlock" in it, 0 < it["efficiency"]["load_balance"] <= 1,
        any("3 ranks were attached to" in note for note in it["notes"])' second.r?.litl)" "(True, False, True, True)"
    litl_convert -o out.paje second.r?.litl 2>notes
    expect_equal "$(python3 "$messages/arrows.py" out.paje)" 0
    expect_in notes 'not paired'
}

test_sees_the_calls_and_leaves_the_job_unharmed() {
    [ -n "${LITL_OTHER_MPI:-}" ] || use_mpich
    MULTIPLE=1 expect_calls_and_no_harm "${launcher[0]#mpirun.}"
}

# Arguments: the traces' name, then what each rank is inside, and at which line.
shows_older_calls() {
    [ "$(value_of where '*(each for row in sorted(it["threads"], key=lambda row: row["rank"]) if row["inside"]
        for each in (row["inside"][0], row["line"])), it["deadlock"]' "$1".r?.litl 2>/dev/null | tr -d "(),'")" = "${*:2} False" ]
}

test_names_a_deadlock_that_comes_and_the_calls_of_one_that_has_come() {
    start_job "$(mpi_program openmpi midrun/programs/long_job.c)"
    attach before MPI_Put 0 1 2
    touch hang
    await_hang
    wait_until shows_the_deadlock before.r?.litl
    detach
    shows_the_deadlock before.r?.litl || fail "$(litl_profile where before.r?.litl 2>&1)"
    attach after cpu_sample 0 1 2
    detach
    shows_older_calls after MPI_Recv "$(line_of 'MPI_Recv(' long_job.c)" MPI_Ssend "$(line_of MPI_Ssend long_job.c)" \
        MPI_Barrier "$(line_of MPI_Barrier long_job.c)" || fail "$(litl_profile where after.r?.litl 2>&1)"
}

# Arguments: the MPI, the name by which the program imports MPI_Recv, then flags.
expect_fortran() {
    need_commands "mpif90.$1"
    "mpif90.$1" -g "${@:3}" -o job "$LITL_SOURCE/tests/midrun/programs/long_job.F90"
    start_job ./job
    attach run MPI_Sendrecv 2
    detach
    litl_print --format=jsonl --stacks --name MPI_Sendrecv run.r2.litl | grep '"begin"' >calls
    expect_times calls '"peer":0,"tag":4,"bytes":12,"source":1,"recv_tag":4}' "$(wc -l <calls)"
    expect_times calls 'long_job.F90' "$(wc -l <calls)"
    touch hang
    await_hang
    attach hung cpu_sample 0
    detach
    shows_older_calls hung "$2" "$(line_of 'MPI_Recv(' long_job.F90)" || fail "$(litl_profile where hung.r0.litl 2>&1)"
}

test_sees_fortrans_calls() {
    if [ -n "${LITL_OTHER_MPI:-}" ]; then
        use_mpich
        expect_fortran mpich mpi_recv_
    else
        expect_fortran openmpi mpi_recv_f08_ -DF08
    fi
}

run_tests
