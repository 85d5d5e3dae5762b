# shellcheck shell=bash source=tests/mpi/common.sh
# The files of two jobs are not taken as one.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

# Arguments: variables.
run_rank() {
    env "$@" "$(program serial)" named 'run.r%r.litl'
}

expect_two_jobs() {
    expect_status 1 litl_print run.r*.litl
    expect_in err "are from different jobs"
}

expect_one_job() {
    expect_status 0 litl_merge -o all.litl run.r*.litl
    expect_equal "$(grep -v missing err)" ""
}

test_every_command_refuses_and_names_both_jobs() {
    local command words
    PMI_RANK=2 PMI_SIZE=4 litl_record -o run.litl -- ls
    PMI_RANK=0 PMI_SIZE=2 litl_record -o run.litl -- ls
    for command in litl_print 'litl_heap ranks' 'litl_merge -o all.litl' \
        'litl_convert -o all.json' 'launch -n 2 litl_merge_mpi -o all.litl'; do
        read -ra words <<<"$command"
        expect_status 1 "${words[@]}" run.r0.litl run.r2.litl
        expect_in err "run.r0.litl (rank 0 of 2, started"
        expect_in err "run.r2.litl (rank 2 of 4, started"
        expect_times err LITL_MIX_JOBS=1 1
    done
    expect_files run.r0.litl run.r2.litl

    LITL_MIX_JOBS=1 expect_status 0 litl_merge -o all.litl run.r*.litl
    expect_status 0 litl_print all.litl
    expect_in err "are from different jobs, and are taken as one"
    expect_status 0 litl_heap diff run.r0.litl run.r2.litl
}

test_each_launchers_id_tells_a_rerun_of_the_same_size() {
    local pair
    for pair in OMPI_COMM_WORLD_RANK:PMIX_NAMESPACE PMIX_RANK:PMIX_NAMESPACE PMI_RANK:PMI_JOBID \
        PMI_RANK:I_MPI_HYDRA_UUID PMI_RANK:PBS_JOBID MV2_COMM_WORLD_RANK:MPIRUN_ID \
        JSM_NAMESPACE_RANK:LSB_JOBID FLUX_TASK_RANK:FLUX_JOB_ID PALS_RANKID:PALS_APID \
        ALPS_APP_PE:ALPS_APP_ID MP_CHILD:MP_PARTITION RANK:TORCHELASTIC_RUN_ID \
        SLURM_PROCID:SLURM_STEP_ID SLURM_PROCID:SLURM_JOB_ID SLURM_PROCID:SLURM_RESTART_COUNT; do
        run_rank "${pair%:*}=1" "${pair#*:}=7"
        run_rank "${pair%:*}=2" "${pair#*:}=7"
        expect_status 0 litl_print run.r*.litl
        run_rank "${pair%:*}=1" "${pair#*:}=8"
        expect_two_jobs
        rm run.r*.litl
    done
}

expect_a_real_rerun_to_be_told() {
    launch -n 3 litl_record -o run.litl -- sh -c '/bin/true; /bin/true'
    expect_one_job
    launch -n 3 litl_record --ranks 2 -o run.litl -- true
    expect_two_jobs
    expect_in err " id="
}

test_a_rerun_under_open_mpi_is_told() {
    expect_a_real_rerun_to_be_told
}

test_a_rerun_under_hydra_is_told() {
    use_mpich
    expect_a_real_rerun_to_be_told
}

test_the_measurement_tells_a_rerun_that_the_launcher_does_not() {
    use_mpich
    launcher+=(-pmi-port)
    export LITL_MPI_EVERY_RANK=1
    launch -n 2 litl_record --mpi -o run.litl -- "$(program unlinked_mpich)" init finalize
    expect_one_job
    launch -n 2 litl_record --mpi --ranks 1 -o run.litl -- "$(program unlinked_mpich)" init finalize
    expect_two_jobs
}

test_without_an_id_the_ranks_times_tell() {
    run_rank PMI_RANK=1 PMI_SIZE=3
    sleep 1.1
    run_rank PMI_RANK=2 PMI_SIZE=3
    expect_status 0 litl_print run.r*.litl
    expect_in err "ran at different times"
    run_rank PMI_RANK=0 PMI_SIZE=3
    expect_two_jobs
}

test_torchruns_default_id_is_none() {
    run_rank RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none
    sleep 1.1
    run_rank RANK=0 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none
    expect_two_jobs
}

test_traces_of_no_rank_go_with_any_job() {
    run_rank PMI_RANK=0 PMI_SIZE=1
    SLURM_JOB_ID=5 serial named run.ra.litl
    SLURM_JOB_ID=6 serial named run.rb.litl
    expect_one_job
}

run_tests
