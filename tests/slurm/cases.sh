# shellcheck shell=bash source=tests/slurm/common.sh
# The installed product and the manual's batch script under a real Slurm. run.sh starts it.
. /run/cluster/source/tests/slurm/common.sh

SIGKILL=9 SIGSEGV=11 SIGTERM=15

test_a_cluster_is_alone_on_loopback() {
    local network
    network=$(readlink /proc/self/ns/net)
    [ "$network" != "$OUTER_NETWORK" ] || fail "this is the machine's own network"
    expect_equal "$(step --nodes=3 readlink /proc/self/ns/net | sort -u)" "$network"
    expect_equal "$(ip -brief link show up | cut -d' ' -f1)" lo
    expect_equal "$(ip route; ip -6 route | grep -v '^::1 ' || true)" ""
    # The daemons. MPI and PMI listen on every address, of which there are only lo's.
    expect_equal "$(ss -Hltn 'sport > 6800 and sport < 6900' | awk '{ print $4 }' | sort | xargs)" "$(echo 127.0.0.2:68{17,21,22,23})"
    expect_equal "$(step --nodes=3 cat /proc/self/cgroup | sort -u)" "$(sort -u /proc/1/cgroup)"
}

test_a_node_has_its_own_name_boot_and_disks() {
    # shellcheck disable=SC2016
    step --nodes=3 sh -c 'touch "/tmp/own.$(hostname)" "/dev/shm/own.$(hostname)" "own.$(hostname)"'
    expect_equal "$(step --nodelist=n2 sh -c 'echo /tmp/own.* /dev/shm/own.* own.*')" \
        "/tmp/own.n2 /dev/shm/own.n2 own.n1 own.n2 own.n3"
    expect_equal "$(step --nodes=3 cat /proc/sys/kernel/random/boot_id | sort -u | wc -l)" 3
}

expect_the_script_to_run() {
    submit_manuals_script
    expect_job COMPLETED
    expect_equal "$(grep '^rank' log | sort | xargs)" "$(echo 'rank '{0..5}' of 6')"
    expect_equal "$(grep -vE '^(rank|signals) |^litl_merge: ranks .* are missing' log)" ""
    expect_equal "$(echo "traces.$job.0"/*)" "$(echo "traces.$job.0"/n{1,2,3}.litl)"
    expect_whole_job drift "run.$job.0.litl"
    expect_equal "$(endings 4 "run.$job.0.litl")" "$(six_times finished)"
    expect_equal "$(litl_heap stats --json "run.$job.0.litl" | pick '[it["complete"]]')" True
    expect_clean_nodes
}

test_script_runs_under_pmix() {
    use_program openmpi
    expect_the_script_to_run
}

test_script_runs_under_pmi2() {
    use_mpich
    expect_the_script_to_run
}

test_script_saves_a_cancelled_job() {
    start_manuals_script wait
    expect_node_folders 3
    scancel "$job"
    expect_job CANCELLED
    expect_whole_job offset "traces.$job.0"
    expect_equal "$(endings 4 "traces.$job.0")" "$(six_times $SIGTERM)"
    expect_clean_nodes
}

test_script_merges_a_job_whose_steps_are_sent_sigterm() {
    start_manuals_script wait
    scancel --signal=TERM "$job"
    expect_job FAILED
    expect_whole_job offset "run.$job.0.litl"
    expect_clean_nodes
}

# For a whole job, Slurm takes this as a plain scancel.
test_script_saves_a_job_that_is_sent_sigkill() {
    use_mpich
    start_manuals_script wait
    scancel --signal=KILL "$job"
    expect_job CANCELLED
    expect_whole_job offset "traces.$job.0"
    expect_equal "$(endings 4 "traces.$job.0")" "$(six_times $SIGTERM)"
    expect_clean_nodes
}

test_script_saves_a_step_that_is_killed_outright() {
    start_manuals_script wait
    scancel --signal=KILL "$(squeue --noheader --steps --jobs "$job" --format '%i %j' | awk '$2 == "flock" { print $1 }')"
    expect_job FAILED
    expect_whole_job offset "run.$job.0.litl"
    expect_equal "$(endings 4 "run.$job.0.litl" | sed "s/$SIGKILL/unfinished/g")" "$(six_times unfinished)"
    expect_clean_nodes
}

test_script_saves_a_job_in_which_a_rank_crashes() {
    SLURM_KILL_BAD_EXIT=1 start_manuals_script crash
    touch go
    expect_job FAILED
    expect_whole_job offset "run.$job.0.litl"
    expect_equal "$(endings 4 "run.$job.0.litl" | cut -d' ' -f4)" $SIGSEGV
    litl_heap "run.$job.0.litl" >overview
    grep -m1 ^Alert overview | grep -q 'rank 3 .* on n2.*SIGSEGV' || fail "$(cat overview)"
    expect_clean_nodes
}

test_script_saves_a_job_that_passes_its_memory_limit() {
    start_manuals_script grow --mem=250M
    expect_job FAILED
    expect_in log "exceeded memory limit"
    expect_whole_job offset "run.$job.0.litl"
    litl_heap --json "run.$job.0.litl" >overview
    expect_equal "$(pick '[it["shortage"]["verdict"], it["shortage"]["rank"], it["live_sites"][0]["function"]]' <overview)" \
        "near 1 grow"
    expect_equal "$(pick 'it["shortage"]["limits"][0][key] for key in ("kind", "host", "limit_bytes")' <overview)" \
        "slurm n1 $((250 << 20))"
    expect_clean_nodes
}

test_script_keeps_both_runs_of_a_requeued_job() {
    start_manuals_script wait --requeue
    scontrol requeue "$job"
    await has_files 3 "traces.$job.0/*"
    # Slurm would wait two minutes. Nodes refuse a job that comes back in the second that it ended.
    await is_pending "$job"
    sleep 2
    scontrol update "job=$job" StartTime=now
    touch go
    expect_job COMPLETED
    expect_whole_job offset "traces.$job.0"
    expect_whole_job drift "run.$job.1.litl"
    expect_status 1 litl_print "traces.$job.0/n1.litl" "traces.$job.1/n2.litl"
    expect_in err "are from different jobs"
    expect_clean_nodes
}

test_script_runs_as_an_array() {
    local archive
    use_program openmpi
    submit_manuals_script --array=1-2
    expect_job COMPLETED
    has_files 2 'run.*.litl' || fail "$(ls)"
    for archive in run.*.litl; do expect_whole_job drift "$archive"; done
}

test_srun_names_the_ranks_of_a_program_without_mpi() {
    local type
    use_program serial
    for type in none pmi2 pmix; do
        expect_status 0 step "${size[@]}" --mpi=$type litl_record -o $type.litl -- ./app
        expect_equal "$(cat err)" ""
        expect_equal "$(echo $type*)" "$(echo $type.r{0..5}.litl)"
        expect_six_ranks $type.r*.litl
    done
    expect_equal "$(find . -name '.?*')" ""
}

test_srun_records_mpi_with_and_without_its_calls() {
    use_program openmpi
    expect_status 0 step "${size[@]}" litl_record --mpi -o calls.litl -- ./app
    expect_equal "$(cat err)" ""
    expect_whole_job drift calls.r*.litl
    expect_status 0 step "${size[@]}" litl_record -o heap.litl -- ./app
    expect_six_ranks heap.r*.litl
    expect_equal "$(endings 3 heap.r[2-5].litl)" "wall wall wall wall"
}

# Ranks 0, 2 and 4 are untraced, and must be sent nothing.
expect_some_ranks_measured() {
    # shellcheck disable=SC2016
    expect_status 0 step "${size[@]}" sh -c '[ $((SLURM_PROCID % 2)) = 0 ] || set -- litl_record --mpi -o run.litl "$@"
        exec "$@"' sh ./app
    expect_equal "$(cat err)" ""
    expect_equal "$(endings 1,3 run.r*.litl)" "1:drift 3:drift 5:drift"
    expect_status 0 step "${size[@]}" litl_record --mpi --ranks 0,5 -o two.litl -- ./app
    expect_equal "$(endings 1,3 two.r*.litl)" "0:drift 5:drift"
}

test_srun_measures_some_ranks_under_pmix() {
    use_program openmpi
    expect_some_ranks_measured
}

test_srun_measures_some_ranks_under_pmi2() {
    use_mpich
    expect_some_ranks_measured
}

test_srun_shows_the_ranks_to_a_client_of_libpmi2() {
    expect_status 0 step "${size[@]}" --mpi=pmi2 "$top/bin/pmi2"
    expect_equal "$(cat out err | xargs)" "+-+-+- +-+-+- +-+-+-"
}

test_srun_records_nothing_of_our_own_thread_under_pmi2() {
    use_mpich
    step --nodes=2 --ntasks=2 litl_record --trace malloc,mpi,pthread,io -o run.litl -- ./app
    litl_print --summary run.r1.litl >summary
    expect_in summary "measured against rank 0"
    expect_equal "$(awk '$1 == "threads" { print $2 }' summary) $(grep -c ' pthread_' summary || true)" "1 0"
}

# Across nodes, its MPI_Finalize often hangs on UCX's TCP, with or without us.
test_srun_records_debians_mpich_on_one_node() {
    use_program debian-mpich
    UCX_TLS=self,sm expect_status 0 step --nodes=1 --ntasks=2 --mpi=pmi2 litl_record --mpi -o run.litl -- ./app
    expect_equal "$(grep ^rank out | sort | cat - err | xargs)" "rank 0 of 2 rank 1 of 2"
    litl_print --summary run.r*.litl >summary
    expect_in summary "measured against rank 0"
}

test_srun_tells_the_steps_of_a_job_apart() {
    use_program serial
    submit "${size[@]}" --wrap 'litl_record -o script.litl -- ./app
        srun litl_record -o run.litl -- ./app
        APP_MARK=1 srun --ntasks=3 --ntasks-per-node=1 litl_record -o run.litl -- ./app'
    expect_job COMPLETED
    expect_held 1000000 script.litl
    expect_held 6000003 run.r[0-2].litl
    expect_held 6000000 run.r[0-2].litl.old
    expect_status 1 litl_heap run.r*.litl
    expect_in err "are from different jobs"
}

# Arguments: sbatch's --array, and a command to end each task with. Each task holds as many bytes more
# as its number, on each rank.
expect_an_array_to_keep_all() {
    local task
    use_program serial
    # shellcheck disable=SC2016
    submit "${size[@]}" --array="$1" --wrap 'export APP_MARK=$SLURM_ARRAY_TASK_ID
        srun litl_record -o run.litl -- ./app && litl_record -o one.litl -- ./app && '"$2"
    expect_job COMPLETED
    has_files 24 'run.*' || fail "$(ls)"
    has_files 4 'one.*' || fail "$(ls)"
    for task in 1 2 3 4; do
        if [ -e "run.a$task.r0.litl" ]; then set -- "run.a$task".r*.litl; else set -- run.r*.litl; fi
        expect_held $((21000000 + 6 * task)) "$@"
        if [ -e "one.a$task.litl" ]; then set -- "one.a$task.litl"; else set -- one.litl; fi
        expect_held $((1000000 + task)) "$1"
    done
    expect_equal "$(find . -name '.*.litl*')" ""
}

test_srun_keeps_the_tasks_of_an_array_that_run_together() {
    expect_an_array_to_keep_all 1-4 true
}

test_srun_keeps_the_tasks_of_an_array_that_run_in_turn() {
    local task
    # shellcheck disable=SC2016
    expect_an_array_to_keep_all 1-4%1 'mkdir copy$APP_MARK && cp run.r*.litl one.litl copy$APP_MARK'
    for task in 1 2 3 4; do
        expect_held $((21000000 + 6 * task)) copy$task/run.r*.litl
        expect_held $((1000000 + task)) copy$task/one.litl
    done
}

test_srun_gives_a_signal_once_to_the_program_and_once_to_a_dump() {
    use_program openmpi
    APP_END="wait" submit "${size[@]}" --wrap 'srun litl_record --mpi --ring 64M --dump-signal USR1 -o run.litl -- ./app'
    await has_files 6 'ready.*'
    scancel --signal=USR2 "$job"
    scancel --signal=USR1 "$job"
    await has_files 6 'dump1.*'
    expect_whole_job offset dump1.run.r*.litl
    litl_profile where dump1.run.r*.litl
    touch go
    expect_job COMPLETED
    expect_equal "$(grep ^signals log | xargs)" "$(six_times 'signals 1')"
    has_files 6 'dump*' || fail "$(ls)"
    expect_whole_job drift run.r*.litl
}

test_srun_runs_the_parallel_commands() {
    local command
    use_program openmpi
    step "${size[@]}" litl_record --mpi -o run.litl -- ./app
    expect_status 0 step "${size[@]}" litl_merge_mpi -o all.litl run.r*.litl
    expect_equal "$(cat out err)" ""
    expect_whole_job drift all.litl
    for command in 'heap ranks' 'heap top' 'profile flat' 'profile waits'; do
        "litl_${command% *}" "${command#* }" run.r*.litl >alone
        step --nodes=3 "litl_${command% *}_mpi" "${command#* }" run.r*.litl | diff alone -
    done
    expect_status 1 step --nodes=3 litl_heap_mpi absent.litl
    expect_equal "$(grep -c absent.litl err)" 1
}

test_srun_with_the_wrong_plugin_merges_once() {
    use_mpich
    step "${size[@]}" litl_record --mpi -o run.litl -- ./app
    expect_status 1 step --nodes=3 --mpi=none litl_merge_mpi -o all.litl run.r*.litl
    expect_equal "$(grep -c 'leaves the work to task 0' err)" 2
    expect_equal "$(echo all*)" all.litl
    expect_whole_job drift all.litl

    expect_status 0 step "${size[@]}" --mpi=none litl_record --mpi -o alone.litl -- ./app
    expect_equal "$(grep ^rank out | xargs)" "$(six_times 'rank 0 of 1')"
    expect_equal "$(echo alone*)" "$(echo alone.r{0..5}.litl)"
    expect_held 6000000 alone.r*.litl
}

# These wait for Slurm's timers. So start_NAME starts a job before all other cases, in a folder where
# test_waited_NAME, which comes after them, finds it.

# The limit is set once the ranks are up, since the warning is due at once.
start_script_saves_a_job_before_its_time_limit() {
    start_manuals_script wait
    scontrol update "job=$job" TimeLimit=2
}

test_waited_script_saves_a_job_before_its_time_limit() {
    cd "/home/${FUNCNAME[0]}"
    expect_job FAILED
    expect_whole_job offset "run.$job.0.litl"
    expect_equal "$(endings 4 "run.$job.0.litl")" "$(six_times $SIGTERM)"
    expect_clean_nodes
}

start_script_saves_a_job_that_runs_on_to_its_time_limit() {
    start_manuals_script stubborn
    scontrol update "job=$job" TimeLimit=1
}

test_waited_script_saves_a_job_that_runs_on_to_its_time_limit() {
    cd "/home/${FUNCNAME[0]}"
    expect_job TIMEOUT
    expect_whole_job offset "traces.$job.0"
    has_files 3 "traces.$job.0/*.old" || fail "the nodes saved only once"
}

start_script_saves_a_cancelled_job_that_ignores_sigterm() {
    start_manuals_script stubborn
    scancel "$job"
}

test_waited_script_saves_a_cancelled_job_that_ignores_sigterm() {
    cd "/home/${FUNCNAME[0]}"
    expect_job CANCELLED
    expect_whole_job offset "traces.$job.0"
}

start_srun_leaves_whole_traces_at_a_time_limit() {
    use_program openmpi
    APP_END="wait" submit "${size[@]}" --time=1 --wrap 'srun litl_record --mpi -o run.litl -- ./app'
}

test_waited_srun_leaves_whole_traces_at_a_time_limit() {
    cd "/home/${FUNCNAME[0]}"
    expect_job TIMEOUT
    expect_equal "$(echo run.*)" "$(echo run.r{0..5}.litl)"
    expect_whole_job offset run.r*.litl
    expect_equal "$(endings 4 run.r*.litl)" "$(six_times $SIGTERM)"
    expect_equal "$(litl_heap --json run.r*.litl | pick '[it["shortage"]["verdict"]]')" far
}

# The last events are then in each node's /dev/shm.
start_srun_leaves_killed_ranks_to_be_merged_on_their_nodes() {
    use_program openmpi
    APP_END=stubborn submit "${size[@]}" --wrap 'srun litl_record --mpi -o run.litl -- ./app'
    await has_files 6 'ready.*'
    scancel "$job"
}

test_waited_srun_leaves_killed_ranks_to_be_merged_on_their_nodes() {
    cd "/home/${FUNCNAME[0]}"
    expect_job CANCELLED
    expect_status 1 litl_print --summary run.r*.litl
    grep -qE 'run.r5.litl: its last events are in /dev/shm/.* on host n3' err || fail "$(cat err)"
    mkdir merged
    for node in 1 2 3; do
        step --nodelist=n$node litl_merge -o merged/n$node.litl run.r{$((2 * node - 2)),$((2 * node - 1))}.litl
    done
    expect_whole_job offset merged
}

start_waited_jobs() {
    local name
    for name in $(compgen -A function test_waited_ | grep -E -e "${LITL_CASES:-.}"); do
        mkdir "/home/$name"
        (cd "/home/$name" && "start_${name#test_waited_}")
    done
}

start_waited_jobs
run_tests
