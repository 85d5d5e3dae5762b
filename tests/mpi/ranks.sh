# shellcheck shell=bash source=tests/mpi/common.sh
# Ranks from the launcher, the file names that they give, and recording only some of them.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

test_each_launchers_variable_gives_the_rank_and_the_name() {
    local variable
    for variable in OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK PMI_ID SLURM_PROCID \
        MV2_COMM_WORLD_RANK JSM_NAMESPACE_RANK FLUX_TASK_RANK PALS_RANKID ALPS_APP_PE MP_CHILD; do
        env "$variable=12" litl_record -o run.litl -- true
        expect_files run.r12.litl
        expect_equal "$(describe 1 run.r12.litl)" 12
        rm run.r12.litl
    done
}

test_mpirun_inside_a_slurm_job_overrides_the_jobs_rank() {
    SLURM_JOB_ID=5 SLURM_PROCID=0 PMI_RANK=3 litl_record -o run.litl -- true
    SLURM_JOB_ID=5 SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=0 litl_record -o run.litl -- true
    expect_files run.r0.litl run.r3.litl
}

test_rank_counts_only_under_torchrun() {
    RANK=3 litl_record -o run.litl -- true
    RANK=3 TORCHELASTIC_RUN_ID=none litl_record -o run.litl -- true
    expect_files run.litl run.r3.litl
}

# A stand-in for a launcher, which stays as the parent. Arguments: variables, then a command.
start=(sh -c 'env "$@"; exit' sh)

test_the_launcher_that_set_its_variables_last_gives_the_rank() {
    local outer inner variables=(OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK FLUX_TASK_RANK SLURM_PROCID)
    for outer in "${variables[@]}"; do
        for inner in "${variables[@]}"; do
            "${start[@]}" "$outer=1" "${start[@]}" "$inner=2" "${start[@]}" \
                "$(program serial)" named "$outer-$inner.%r"
        done
    done
    expect_equal "$(find . -name '*.2' | wc -l)" 25
}

test_a_daemons_name_tells_when_it_sets_all_variables_at_once() {
    cp "$(command -v sh)" slurmstepd
    ./slurmstepd "${start[@]:1}" OMPI_COMM_WORLD_RANK=0 SLURM_PROCID=4 litl_record -o run.litl -- true
    expect_files run.r4.litl slurmstepd
}

test_one_real_launcher_inside_another_makes_one_job() {
    need_built MPI_MPICH
    launch -n 1 mpirun.mpich -launcher fork -iface lo -n 3 litl_record -o run.litl -- sh -c /bin/true
    expect_files run.r0.litl run.r1.litl run.r2.litl
    expect_status 0 litl_merge -o all.litl run.r*.litl
    expect_equal "$(cat err)" ""
}

# Open MPI has its own variables, and needs none of those that are changed here.
misled=(env -u OMPI_COMM_WORLD_RANK -u OMPI_COMM_WORLD_SIZE MV2_COMM_WORLD_RANK=7)

test_mpi_has_the_last_word_even_if_nothing_is_measured() {
    export OMPI_MCA_pmix_base_collect_data=0
    launch -n 3 "${misled[@]}" "$(program job)" start init mark finalize stop
    expect_files run.r0.litl run.r1.litl run.r2.litl
    expect_equal "$(describe 1,4 run.r1.litl)" "1 none"
    rm run.*

    LITL_RANKS=1 launch -n 3 "${misled[@]}" "$(program job)" init start mark finalize stop
    expect_files run.r1.litl
    rm run.*

    launch -n 3 "${misled[@]}" litl_record --mpi -o run.litl -- sh -c '"$@"; exit' sh \
        "$(program unlinked)" init finalize
    expect_files run.r0.litl run.r1.litl run.r2.litl
    expect_equal "$(describe 1 run.r2.litl | xargs -n1 | uniq)" 2
}

test_programs_that_mpi_starts_alone_keep_the_launchers_names() {
    need_built MPI_MPICH
    launch -n 2 litl_record --mpi -o run.litl -- "$(program unlinked_mpich)" init finalize
    expect_files run.r0.litl run.r1.litl
    expect_status 0 litl_merge -o all.litl run.r*.litl
}

test_a_slurm_batch_script_is_no_rank_but_its_steps_are() {
    export SLURM_JOB_ID=5 SLURM_PROCID=0
    litl_record -o script.litl -- true
    SLURM_STEP_ID=0 litl_record -o new.litl -- true
    SLURM_STEPID=0 litl_record -o old.litl -- true
    expect_files new.r0.litl old.r0.litl script.litl
}

test_a_value_that_is_no_rank_is_ignored() {
    PMI_RANK=-1 litl_record -o a.litl -- true
    PMI_RANK=two litl_record -o b.litl -- true
    PMI_RANK='' litl_record -o c.litl -- true
    expect_files a.litl b.litl c.litl
    expect_equal "$(describe 1 a.litl b.litl c.litl)" "-1 -1 -1"
}

test_a_name_gets_the_rank_unless_it_is_unique_already() {
    export PMI_RANK=4
    mkdir v1.2
    litl_record -o 'by-%r.litl' -- true
    litl_record -o 'v1.2/plain' -- true
    litl_record -o '100%%r.litl' -- true
    on_node 'n7 0 0 0' litl_record -o '%h.litl' -- true
    expect_files 100%r.r4.litl by-4.litl n7.r4.litl v1.2 v1.2/plain.r4
    rm -r ./*
    litl_record -o '%p.litl' -- true &
    wait $!
    expect_files "$!.litl"
    rm ./*
    litl_record -- true &
    wait $!
    expect_files "trace.$!.r4.litl"
}

test_placeholders_work_in_both_interfaces_and_in_the_variables() {
    local way path
    export PMIX_RANK=9
    path=$(program serial)
    for way in named coded; do
        on_node 'n7 0 0 0' "$path" "$way" '%h-%r-%p.litl'
        expect_files "n7-9-$(describe 2 ./*).litl"
        rm ./*
    done
    mkdir n7-9
    LITL_OUTPUT='%h-%r-%p.litl' LITL_BUFFER_DIR='%h-%r' expect_status 137 \
        on_node 'n7 0 0 0' "$path" killed - 5
    expect_equal "$(echo ./*.litl)" "./n7-9-$(describe 2 ./*.litl).litl"
    expect_equal "$(find . -name '*.buffers' -printf %h)" ./n7-9
    expect_equal "$(columns 2 ./*.litl | uniq -c | xargs)" "10 9"
}

test_ranks_that_are_left_out_run_and_write_nothing() {
    local rank
    for rank in 0 1 7 8 15 16; do
        PMI_RANK=$rank expect_status 3 litl_record --ranks 0,8-15 -o run.litl -- \
            sh -c 'echo ran; exit 3'
        expect_equal "$(cat out err)" ran
    done
    expect_files run.r0.litl run.r15.litl run.r8.litl
}

test_the_library_honours_the_list_of_ranks() {
    local rank
    for rank in 1 2 3; do
        PMI_RANK=$rank LITL_RANKS=2 serial named 'named%r'
        PMI_RANK=$rank LITL_RANKS=2 serial coded 'coded%r'
        PMI_RANK=$rank LITL_RANKS=2 litl_record -o 'command%r' -- true
        PMI_RANK=$rank litl_record --ranks 2 -o 'option%r' -- "$(program serial)" named own
    done 2>err
    expect_files coded2 command2 named2 option2
    expect_equal "$(cat err)" ""
}

test_a_bad_list_is_refused_by_the_command_and_ignored_by_the_library() {
    export PMI_RANK=1
    expect_status 2 litl_record --ranks 3-x -o run.litl -- touch ran
    expect_in err 3-x
    LITL_RANKS=3-x expect_status 0 serial named run.litl
    expect_in err LITL_RANKS
    expect_files run.litl
}

test_mpirun_gives_each_rank_of_a_plain_command_its_trace() {
    launch -n 4 litl_record -o run.litl -- true
    expect_files run.r0.litl run.r1.litl run.r2.litl run.r3.litl
    expect_equal "$(describe 1 ./*.litl)" "0 1 2 3"
    expect_status 0 litl_merge -o some.litl run.r[013].litl
    expect_in err missing
}

run_tests
