# shellcheck shell=bash source=tests/mpi/common.sh
# What a batch system does to a job, with stand-ins. tests/slurm has the real one.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

# Arguments: the task's number, the name, and maybe a script. The command line tells the task.
run_task() {
    SLURM_ARRAY_JOB_ID=${array:-5} SLURM_ARRAY_TASK_ID=$1 \
        litl_record -o "$2" -- sh -c "${3:-:}" "task$1" 2>>err
}

# Arguments: the task's number, and the ranks to run in turn.
run_ranks() {
    local rank
    for rank in "${@:2}"; do
        PMI_RANK=$rank PMI_SIZE=${ranks:-2} run_task "$1" "${pattern:-run.litl}"
    done
}

tasks_in() {
    local file
    for file; do litl_print --summary "$file" | grep -o 'task[0-9]*$' | uniq; done | xargs
}

expect_files() {
    expect_equal "$(find . -mindepth 1 -maxdepth 1 ! -name err -printf '%f\n' | LC_ALL=C sort | xargs)" "$*"
}

# Starts a task that runs until end_task.
start_task() {
    mkfifo started go
    run_task "$1" run.litl 'echo >started; read -r line <go' &
    read -r <started
}

end_task() {
    echo >go
    wait $!
    rm started go
}

test_tasks_in_turn_each_get_the_name() {
    local task
    for task in 0 1 1 2; do
        run_task $task run.litl
        expect_equal "$(tasks_in run.litl)" "task$task"
    done
    mv run.litl kept.litl
    run_task 3 run.litl
    expect_files kept.litl run.a0.litl run.a1.litl run.a1.litl.old run.litl
    expect_equal "$(tasks_in run.*)$(cat err)" "task0 task1 task1 task3"

    array=6 run_task 4 run.litl
    expect_equal "$(tasks_in run.litl run.litl.old)" "task4 task3"
}

test_a_task_that_starts_while_another_runs_adds_its_number() {
    start_task 1
    run_task 2 run.litl
    end_task
    expect_files run.a2.litl run.litl
    expect_equal "$(tasks_in run.*)" "task2 task1"
    expect_equal "$(cat err)" "litl_record: another task of this job array is using run.litl; using run.a2.litl"
}

test_ranks_agree_though_one_ends_before_the_next_starts() {
    local ranks=3
    run_ranks 0 0
    run_ranks 1 1
    run_ranks 0 2 1
    run_ranks 1 0
    expect_equal "$(tasks_in run.r*.litl)" "task0 task0 task0"
    run_ranks 2 2
    run_ranks 1 2
    run_ranks 2 0 1
    expect_files run.a{0,1}.r{0,1,2}.litl run.r{0,1,2}.litl
    expect_equal "$(tasks_in run.*)" "task0 task0 task0 task1 task1 task1 task2 task2 task2"
    expect_times err "using run.a1.litl" 1
}

test_a_task_with_fewer_ranks_moves_all_earlier_ones() {
    ranks=3 run_ranks 1 0 1 2
    LITL_RANKS=1 run_ranks 2 0 1
    expect_files run.a1.r{0,1,2}.litl run.r1.litl
    ranks=1 run_ranks 3 0
    expect_files run.a1.r{0,1,2}.litl run.a2.r1.litl run.r0.litl
}

test_tasks_of_one_rank_and_of_several_see_each_other() {
    PMI_RANK=0 PMI_SIZE=1 start_task 1
    run_ranks 2 1 0
    end_task
    run_ranks 3 1
    ranks=1 run_ranks 4 0
    run_ranks 3 0
    expect_files run.a1.r0.litl run.a2.r{0,1}.litl run.a4.r0.litl run.r{0,1}.litl
    expect_equal "$(tasks_in run.*)" "task1 task2 task2 task4 task3 task3"
}

# The other rank is on another node.
test_a_tasks_own_name_on_a_nodes_disk_gets_no_marks() {
    SLURM_JOB_NUM_NODES=2 pattern=run.77.litl run_ranks 77 0
    expect_files run.77.r0.litl
}

test_a_killed_tasks_children_move_with_its_trace() {
    # shellcheck disable=SC2016
    run_task 1 run.litl 'env true child; kill -KILL $PPID $$' | cat || true # waits for them all
    run_task 2 run.litl
    litl_print --summary run.a1.litl >summary 2>&1 || true
    expect_in summary "true child"
    expect_equal "$(tasks_in run.litl)" task2
}

test_a_file_in_the_way_costs_no_trace() {
    echo mine >run.a1.litl
    run_task 1 run.litl
    run_task 2 run.litl
    expect_equal "$(cat run.a1.litl) $(tasks_in run.a1.*.litl run.litl)" "mine task1 task2"
    PMI_RANK=0 PMI_SIZE=2 SLURM_ARRAY_JOB_ID=5 SLURM_ARRAY_TASK_ID=1 \
        expect_status 1 litl_record -o run.litl/x.litl -- true
    expect_equal "$(grep -c 'run.litl/x.r0.litl' err) $(wc -l <err)" "1 1"
}

test_a_tasks_number_goes_before_the_placeholders() {
    local pattern ranks=1
    for pattern in run.r%r.litl %r.litl bare; do
        run_ranks 1 0
        run_ranks 2 0
    done
    expect_files 0.litl a1.0.litl bare-a1.r0 bare.r0 run.a1.r0.litl run.r0.litl
}

test_the_arrays_of_pbs_and_lsf_are_known() {
    PBS_ARRAY_ID='9[].server' PBS_ARRAY_INDEX=0 litl_record -o pbs.litl -- true
    PBS_ARRAY_ID='9[].server' PBS_ARRAY_INDEX=1 litl_record -o pbs.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=1 litl_record -o lsf.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=0 litl_record -o plain.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=2 litl_record -o lsf.litl -- true
    LSB_JOBID=9 LSB_JOBINDEX=2 litl_record -o plain.litl -- true
    expect_files lsf.a1.litl lsf.litl pbs.a0.litl pbs.litl plain.litl plain.litl.old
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
