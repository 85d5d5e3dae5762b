# shellcheck shell=bash source=tests/mpi/common.sh
# What a batch system does to a job, with stand-ins. tests/slurm has the real one.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

# Arguments: the task's number, the rank and the name. The command line tells the task.
run_task() {
    SLURM_ARRAY_JOB_ID=${array:-5} SLURM_ARRAY_TASK_ID=$1 PMI_RANK=$2 PMI_SIZE=2 \
        litl_record -o "$3" -- true "task$1" 2>>err
}

tasks_in() {
    litl_print --summary "$@" | grep -o 'task[0-9]*$' | xargs
}

test_no_task_of_an_array_replaces_or_joins_another() {
    run_task 0 0 run.litl
    run_task 1 1 run.litl
    run_task 1 0 run.litl
    run_task 0 1 run.litl
    run_task 2 0 run.litl
    expect_equal "$(echo run*)" "run.a1.r0.litl run.a1.r1.litl run.a2.r0.litl run.r0.litl run.r1.litl"
    expect_equal "$(tasks_in run.r*.litl)" "task0 task0"
    expect_equal "$(tasks_in run.a1.r*.litl)" "task1 task1"
    expect_times err "run.litl is for another task of this job array; using run.a1.litl" 1

    array=6 run_task 2 0 run.litl
    expect_equal "$(tasks_in run.r0.litl) $(tasks_in run.r0.litl.old)" "task2 task0"
}

test_a_task_keeps_a_name_of_its_own() {
    run_task 1 0 one.litl
    run_task 2 0 two.litl
    run_task 2 0 two.litl
    expect_equal "$(echo ./*.litl*) $(cat err)" "./one.r0.litl ./two.r0.litl ./two.r0.litl.old "
}

test_a_task_takes_a_name_whose_trace_has_been_moved_away() {
    local task
    export SLURM_ARRAY_JOB_ID=5
    for task in 1 2 2 3; do
        SLURM_ARRAY_TASK_ID=$task litl_record -o run.litl -- true "task$task"
        [ $task != 1 ] || mv run.litl kept.litl
    done
    expect_equal "$(echo *)" "kept.litl run.a3.litl run.litl run.litl.old"
    expect_equal "$(tasks_in run.litl) $(tasks_in run.litl.old)" "task2 task2"
}

# A file in the link's place stands for a file system that has none.
test_without_links_a_task_keeps_only_a_free_name() {
    touch .run.litl.array5 file
    run_task 1 0 run.litl
    run_task 2 0 run.litl
    expect_equal "$(tasks_in run.r0.litl) $(tasks_in run.a2.r0.litl)" "task1 task2"
    SLURM_ARRAY_JOB_ID=5 SLURM_ARRAY_TASK_ID=1 expect_status 1 litl_record -o file/run.litl -- true
    expect_equal "$(grep -c 'file/run.litl' err) $(wc -l <err)" "1 1"
}

test_a_tasks_number_goes_before_the_placeholders() {
    local name
    for name in run.r%r.litl %r.litl bare; do
        run_task 1 0 $name
        run_task 2 0 $name
    done
    expect_equal "$(echo *)" "0.litl a2.0.litl bare-a2.r0 bare.r0 err run.a2.r0.litl run.r0.litl"
}

test_the_arrays_of_pbs_and_lsf_are_known() {
    PBS_ARRAY_ID='9[].server' PBS_ARRAY_INDEX=0 litl_record -o pbs.litl -- true
    PBS_ARRAY_ID='9[].server' PBS_ARRAY_INDEX=1 litl_record -o pbs.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=1 litl_record -o lsf.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=2 litl_record -o lsf.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=0 litl_record -o plain.litl -- true
    expect_equal "$(echo .[a-z]* *)" \
        ".lsf.litl.array9 .pbs.litl.array9 lsf.a2.litl lsf.litl pbs.a1.litl pbs.litl plain.litl"
}

has_witness() {
    [ -s ready ] || return 1
    pgrep -P "$(<ready)" -x litl_witness >/dev/null
}

# Starts a rank as a group of its own, and sets recorder. Arguments: signals.c's.
start_rank() {
    rm -f ready counted
    PMI_RANK=0 setsid litl_record -o run.litl -- "$(program signals)" "$@" &
    wait_until has_witness
    recorder=$(<ready)
}

# Real-time signals queue, so each delivery counts.
expect_counted() {
    kill -RTMAX "$(<ready)"
    wait $!
    expect_equal "$(wc -l <counted)" "$1"
}

# Arguments: the count, the sender's name, and its script. That gets the ids of litl_record and its
# children. The sender stays until the rank has ended, as a launcher does.
expect_counted_from() {
    local children
    ln -sf "$(command -v bash)" "$2"
    mapfile -t children < <(pgrep -P "$recorder")
    "./$2" -c "$3; kill -RTMAX $recorder; until [ -e ended ]; do sleep 0.01; done" - "$recorder" "${children[@]}" &
    wait "$recorder"
    touch ended
    wait $!
    rm ended
    expect_equal "$(wc -l <counted)" "$1"
}

test_a_launchers_signal_to_a_ranks_group_reaches_the_program_once() {
    start_rank
    expect_counted_from 2 prted "kill -RTMIN -- -$recorder; kill -RTMIN -- -$recorder"
    start_rank
    expect_counted_from 1 prted "kill -RTMIN $recorder"
    start_rank in-another-group
    expect_counted_from 1 prted "kill -RTMIN -- -$recorder"
}

# To the task alone, as with cgroups, and then to each process.
test_a_signal_from_slurm_reaches_the_program_once() {
    start_rank
    # shellcheck disable=SC2016
    expect_counted_from 2 slurmstepd 'kill -RTMIN "$1"; until [ -s counted ]; do sleep 0.01; done; kill -RTMIN "$@"'
}

# As a job's script does with kill $(pidof litl_record), which finds the witness too.
test_a_scripts_signal_to_every_litl_record_is_passed_on() {
    start_rank
    kill -RTMIN "$(pgrep -P "$recorder" -x litl_witness)" "$recorder"
    expect_counted 1
}

test_a_signal_that_the_witness_kept_hides_no_later_one() {
    start_rank
    kill -RTMIN "$(pgrep -P "$recorder" -x litl_witness)"
    expect_counted_from 1 prted "kill -RTMIN $recorder"
}

test_mpirun_gives_a_signal_once() {
    local family
    for family in openmpi mpich; do
        [ $family = openmpi ] || use_mpich
        rm -f ready counted
        "${launcher[@]}" -n 1 litl_record -o run.litl -- "$(program signals)" &
        wait_until has_witness
        kill -USR1 $!
        wait_until test -s counted
        expect_counted 1
    done
}

has_ended() {
    [[ $(ps -o state= -p "$1" || true) != [RSD] ]]
}

test_a_killed_litl_record_leaves_no_witness() {
    local witness
    start_rank
    witness=$(pgrep -P "$recorder" -x litl_witness)
    kill -KILL "$recorder"
    wait_until has_ended "$witness"
    kill -KILL -- "-$recorder"
}

test_tasks_that_mpi_starts_alone_leave_the_work_to_the_first() {
    serial named one.litl
    MP_CHILD=1 MP_PROCS=2 expect_status 1 litl_merge_mpi -o all.litl one.litl
    expect_in err "task 1 of 2 alone, so it leaves the work to task 0"
    [ ! -e all.litl ] || fail "task 1 has merged"
    MP_CHILD=1 MP_PROCS=2 expect_status 1 litl_profile_mpi flat one.litl
    expect_equal "$(cat out)" ""
    MP_CHILD=0 MP_PROCS=2 litl_merge_mpi -o all.litl one.litl
    expect_same_events one.litl all.litl
}

# With an srun that runs one task here.
write_manuals_script() {
    awk '/^#!\/bin\/bash$/ { on = 1 } on && /^```/ { exit } on' "$LITL_SOURCE/doc/mpi.md" >script
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/bash' 'while [[ $1 == --* ]]; do shift; done' 'PMI_RANK=0 exec "$@"' >srun
    chmod +x srun
}

test_the_manuals_script_leaves_a_folder_that_it_did_not_make() {
    write_manuals_script
    sed -i "s|=/tmp/|=$PWD/|" script
    cp "$(type -P true)" app
    mkdir litl.7.0
    touch litl.7.0/precious
    PATH=$PWD:$PATH USER=litl SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=1 expect_status 1 bash script
    expect_equal "$(ls litl.7.0)" precious
}

test_the_manuals_script_ends_as_the_program_or_a_failed_merge_does() {
    write_manuals_script
    sed -i "s|=/tmp/|=$PWD/|" script
    export PATH=$PWD:$PATH USER=litl SLURM_JOB_NUM_NODES=1
    cp "$(type -P true)" litl_merge_mpi
    printf '%s\n' '#!/bin/sh' 'exit 7' >app
    chmod +x app
    SLURM_JOB_ID=1 expect_status 7 bash script
    cp "$(type -P true)" app
    cp "$(type -P false)" litl_merge
    SLURM_JOB_ID=2 expect_status 1 bash script
    expect_equal "$(echo litl.*/*)" litl.2.0/run.r0.litl
}

test_the_manuals_script_saves_a_cancelled_job() {
    write_manuals_script
    cp "$(program signals)" app
    local id=$BASHPID
    PATH=$PWD:$PATH USER=litl SLURM_JOB_ID=$id SLURM_JOB_NUM_NODES=1 setsid bash script &
    wait_until has_witness
    wait_until is_saver_ready $!
    kill -TERM -- -$!
    wait_until is_group_gone $!
    litl_print --summary traces.* >summary
    expect_in summary "killed by SIGTERM"
    [ ! -e "/tmp/litl.$id.0" ] || fail "the node's folder is left"
}

# It catches SIGTERM, which is bit 14.
is_saver_ready() {
    local caught
    caught=$(ps -o caught=,args= -s "$1" | awk '$2 $3 $4 == "bash-ctrap" { print $1 }')
    (("0x0$caught" & 1 << 14))
}

is_group_gone() {
    [[ $(ps -o state= -s "$1" || true) != *[RSD]* ]]
}

run_tests
