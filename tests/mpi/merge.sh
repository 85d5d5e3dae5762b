# shellcheck shell=bash source=tests/mpi/common.sh
# litl_merge_mpi and litl_mpi_merge, with litl_merge as the reference.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

# Arguments: the number of ranks, then inputs.
expect_as_litl_merge() {
    litl_merge -o serial.litl "${@:2}"
    launch -n "$1" litl_merge_mpi -o parallel.litl "${@:2}"
    expect_same_events serial.litl parallel.litl
    expect_equal "$(describe 1- parallel.litl)" "$(describe 1- serial.litl)"
}

# Arguments: those of both commands. They must fail alike and leave every file as it was.
expect_refusal() {
    local before message
    expect_status 1 litl_merge "$@"
    message=$(sed 's/^litl_merge: //' err)
    before=$(find . -type f ! -name out ! -name err -exec cksum {} + | sort)
    expect_status 1 launch -n 3 litl_merge_mpi "$@"
    expect_equal "$(sed -n 's/^litl_merge_mpi: //p' err)" "$message"
    expect_equal "$(find . -type f ! -name out ! -name err -exec cksum {} + | sort)" "$before"
}

test_every_kind_of_input_merges_as_with_litl_merge() {
    local rank
    mkdir folder
    for rank in 0 1 2 3 4; do
        PMI_RANK=$rank serial named 'folder/%r.litl' $((rank * rank * 500 + 1))
    done
    PMI_RANK=5 expect_status 137 serial killed killed.litl 3000
    PMI_RANK=6 LITL_COMPRESS=zstd serial coded packed.litl 3000
    PMI_RANK=7 serial named listed.litl
    write_litl_trace old 1000 2
    write_litl_trace older 900 1
    litl_merge -o inner.litl packed.litl older
    echo listed.litl >list
    serial named parallel.litl 100000
    expect_as_litl_merge 3 folder killed.litl inner.litl old @list
    litl_split -f serial.litl -d serial
    litl_split -f parallel.litl -d parallel
    diff -r serial parallel
}

test_more_ranks_than_inputs() {
    serial named one.litl 100
    serial coded two.litl 100
    expect_as_litl_merge 4 one.litl two.litl
}

test_a_damaged_input_loses_what_it_does_in_litl_merge() {
    local name
    for name in a b c; do
        serial named $name.litl 20000
    done
    printf damaged | dd of=b.litl bs=1 seek=$(($(wc -c <b.litl) / 2)) conv=notrunc status=none
    expect_status 1 litl_merge -o serial.litl ./?.litl
    expect_status 1 launch -n 3 litl_merge_mpi -o parallel.litl ./?.litl
    expect_times err "fails its checksum" 1
    expect_equal "$(wc -c <parallel.litl)" "$(wc -c <serial.litl)"
    litl_print --format=csv serial.litl >wanted || true
    { litl_print --format=csv parallel.litl || true; } | cmp - wanted
    [ "$(wc -l <wanted)" -gt 100000 ]
}

test_bad_inputs_are_refused_as_by_litl_merge() {
    serial named one.litl
    serial named two.litl
    cp one.litl copy.litl
    seq 1000 >text
    echo precious >all.litl
    expect_refusal -o all.litl one.litl two.litl copy.litl
    expect_refusal -o all.litl one.litl two.litl text
    expect_refusal -o all.litl one.litl absent two.litl
    expect_refusal -o ./two.litl one.litl two.litl
    expect_refusal -o absent/all.litl one.litl two.litl
}

test_a_forgotten_output_name_costs_no_rank_its_trace() {
    PMI_RANK=0 serial named east.litl
    PMI_RANK=1 serial named north.litl
    PMI_RANK=2 serial named west.litl
    cp east.litl original
    expect_status 0 launch -n 2 litl_merge_mpi -o ./*.litl
    expect_times err "kept the previous trace as ./east.litl.old" 1
    mv east.litl.old east.litl
    cmp original east.litl
    litl_merge -o all east.litl
    expect_status 0 launch -n 2 litl_merge_mpi -o all north.litl west.litl
    expect_equal "$(describe 1 all)" "1 2"
}

test_a_forgotten_output_name_costs_no_run_its_trace() {
    local name
    for name in after before fixed; do
        mkdir $name
        litl_record -o $name/run.litl -- sh -c '/bin/true; /bin/true'
        serial named $name.litl
    done
    cat after/run.litl after.litl >originals
    litl_merge -o ./*/run.litl
    litl_merge -o ./*.litl
    cat after/run.litl.old after.litl.old | cmp originals -
}

test_a_kept_trace_of_a_killed_run_still_has_its_children() {
    # shellcheck disable=SC2016
    expect_status 137 litl_record -o run.litl -- sh -c '/bin/true; /bin/true; kill -9 $PPID $$'
    litl_print --format=csv run.litl >before
    [ -n "$(find run.litl.children -type f)" ]
    serial named other.litl
    litl_merge -o run.litl other.litl
    litl_print --format=csv run.litl.old | cmp before -
}

test_help_and_usage_errors_show_once() {
    expect_status 2 launch -n 3 litl_merge_mpi one.litl
    expect_times err "name the archive with -o" 1
    expect_status 0 launch -n 2 litl_merge_mpi --help
    expect_times out Usage: 1
}

test_the_empty_file_of_a_killed_rank_does_not_stop_a_folders_merge() {
    mkdir folder
    PMI_RANK=0 serial named 'folder/%r.litl'
    : >folder/1.litl
    expect_status 0 litl_merge -o all.litl folder
    expect_in err "folder/1.litl: is empty"
    expect_same_events all.litl folder/0.litl
}

test_a_job_merges_its_own_traces_with_a_fresh_measurement() {
    mkdir n0 n1 n2
    LITL_OUTPUT='%h/%r-%p.litl' launch_on_nodes 3 "$(program job)" start init talk stop \
        merge all.litl '%h/%r-%p.litl' finalize >results
    expect_equal "$(xargs <results)" "Success Success Success"
    check_timeline all.litl 30 0
    expect_equal "$(describe 4 all.litl | cut -d' ' -f2-)" "drift drift"
}

test_parts_of_a_job_merge_apart_and_ranks_may_bring_nothing() {
    local steps=(start init mark stop merge-halves 'run.r%r.litl' merge some.litl)
    launch -n 1 "$(program job)" "${steps[@]}" - finalize : \
        -n 3 "$(program job)" "${steps[@]}" 'run.r%r.litl' finalize >results
    expect_equal "$(uniq -c results | xargs)" "8 Success"
    expect_equal "$(columns 2 even.litl | sort | xargs)" "0 0 2 2"
    expect_equal "$(columns 2 odd.litl | sort | xargs)" "1 1 3 3"
    expect_equal "$(columns 2 some.litl | sort | xargs)" "1 1 2 2 3 3"
}

test_running_traces_go_in_and_ranks_left_out_bring_none() {
    LITL_RANKS=0,2 launch -n 3 "$(program job)" start init mark merge early.litl 'run.r%r.litl' \
        mark finalize stop >results
    expect_equal "$(uniq -c results | xargs)" "3 Success"
    check_timeline early.litl 0 2
    expect_aligned drift 0 4
}

test_one_ranks_failure_is_every_ranks_result() {
    echo precious >all.litl
    serial named only.r0.litl
    serial named only.r2.litl
    launch -n 3 "$(program job)" init merge all.litl 'only.r%r.litl' finalize >results
    expect_equal "$(uniq -c results | xargs)" "3 No such file or directory"
    expect_equal "$(cat all.litl)" precious
    expect_files all.litl only.r0.litl only.r2.litl results
}

run_tests
