# shellcheck shell=bash source=tests/mpi/common.sh
# The machine in a trace, where its threads ran, and where their buffers lie.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

two_nodes='pack:2 [numa] core:1 pu:1'
one_core='pack:1 [numa] core:1 pu:2'
large='pack:2 [numa] l3:1 core:4 pu:2'

# Runs placed.c, with processors 0 and 1 to choose from.
placed() {
    taskset -c 0,1 "$(program placed)" "$@"
}

# Prints --topology with single spaces, and without ids and names.
places() {
    litl_print --topology "$@" | awk '$2 ~ /^[0-9]+$/ && $3 ~ /^[0-9]+$/ { $2 = $3 = $4 = "" }
        NF && $1 != "rank" { print }' | tr -s ' ' | sed 's/^ //'
}

# Numbers the addresses that placed.c has printed, in the order that they first appear.
number_buffers() {
    awk '!($2 in seen) { seen[$2] = ++count } { print seen[$2] }' "$1" | xargs
}

count_machines() {
    grep -ac '<topology ' "$1" || true
}

test_threads_are_shown_with_their_cores_and_nodes() {
    HWLOC_SYNTHETIC=$two_nodes PMI_RANK=3 on_node 'n7 0 0 0' "$(program placed)" 0 1 0+1 >threads
    places run.r3.litl >shown
    expect_text shown <<'END'
host n7: 2 packages, 2 NUMA nodes, 2 cores, 2 processors
3 0 0 0 0 0
3 1 1 1 1 1
3 1 0-1 0-1 0-1 0
END
    expect_equal "$(litl_print --topology run.r3.litl | awk '$1 == 3 { print $3 }')" \
        "$(cut -d' ' -f1 threads)"
}

test_unbound_threads_are_pointed_out() {
    HWLOC_SYNTHETIC=$two_nodes placed any 1
    places run.r0.litl >shown
    expect_equal "$(awk '$1 == "-" { print $2, $NF }' shown | xargs)" "0-1 unbound 1 1"
    expect_in shown "1 of 2 threads is unbound"

    # Both processors of one core are a binding.
    HWLOC_SYNTHETIC=$one_core placed any
    places run.r0.litl >shown
    expect_times shown unbound 0
}

test_ranks_that_share_a_core_are_pointed_out() {
    export HWLOC_SYNTHETIC=$two_nodes
    PMI_RANK=0 placed 0 0
    PMI_RANK=1 placed 1
    PMI_RANK=2 placed 1 1
    PMI_RANK=3 on_node 'elsewhere 0 0 0' "$(program placed)" 0
    expect_equal "$(places run.r*.litl | grep share)" "ranks 1 and 2 share core 1"

    export HWLOC_SYNTHETIC=$one_core
    PMI_RANK=0 placed 0
    PMI_RANK=1 placed 1
    expect_equal "$(places run.r[01].litl | grep share)" "ranks 0 and 1 share core 0"
}

test_a_buffer_is_reused_only_on_its_node() {
    HWLOC_SYNTHETIC=$two_nodes placed 0 1 0 1 >threads
    expect_equal "$(number_buffers threads)" "1 2 1 2"
    HWLOC_SYNTHETIC=$one_core placed 0 1 0 1 >threads
    expect_equal "$(number_buffers threads)" "1 1 1 1"
}

# placed.c itself checks that the threads' affinity and policy stay.
test_buffers_are_bound_and_nothing_else_is() {
    local backing node
    node=$(basename /sys/devices/system/cpu/cpu1/node*)
    for backing in file populate touch; do
        LITL_BUFFER_BACKING=$backing strace -f -o calls \
            -e trace=mbind,set_mempolicy,sched_setaffinity "$(program placed)" 1 >threads
        expect_times calls sched_setaffinity 1
        expect_times calls set_mempolicy 0
        expect_equal "$(sed -n 's/.*mbind(.*MPOL_PREFERRED, \[\([0-9a-fx]*\).*/\1/p' calls |
            xargs printf '%d\n' | sort -u)" $((1 << ${node#node}))
        # Containers often forbid the call.
        if ! grep -q 'mbind.*= -1 E\(PERM\|NOSYS\)' calls; then
            expect_equal "$(cut -d' ' -f3- threads)" "preferred ${node#node}"
        fi
    done
}

test_a_refusal_to_bind_is_silent() {
    expect_status 0 strace -f -o calls -e trace=mbind -e inject=mbind:error=EPERM \
        "$(program placed)" 0
    expect_in calls INJECTED
    expect_equal "$(cat err) $(columns 1 run.r0.litl | wc -l)" " 10000"
}

test_lstopo_draws_the_recorded_machine() {
    local trace
    HWLOC_SYNTHETIC=$large serial named named.litl
    HWLOC_SYNTHETIC=$large serial coded coded.litl
    HWLOC_SYNTHETIC=$large expect_status 137 serial killed killed.litl
    HWLOC_SYNTHETIC=$large litl_record -o command.litl -- sh -c '/bin/true; /bin/true'
    lstopo-no-graphics -i "$large" >wanted
    for trace in named coded killed command; do
        litl_print --topology=xml -o machine.xml $trace.litl
        lstopo-no-graphics -i machine.xml | expect_text wanted
        expect_equal "$(count_machines $trace.litl)" 1
    done

    serial named real.litl
    litl_print --topology=xml -o machine.xml real.litl
    lstopo-no-graphics --disallowed --only pu >wanted
    lstopo-no-graphics -i machine.xml --only pu | expect_text wanted
}

test_an_archive_stores_each_machine_once_and_split_gives_it_back() {
    local rank archive path machines=("$large" "$two_nodes")
    path=$(program serial)
    for rank in 0 1 2 3 4; do
        HWLOC_SYNTHETIC=${machines[rank % 2]} PMI_RANK=$rank on_node "n$rank 0 0 0" "$path" named \
            'run.r%r.litl'
    done
    litl_merge -o serial.litl run.r*.litl
    launch -n 3 litl_merge_mpi -o parallel.litl run.r*.litl
    for archive in serial parallel; do
        expect_equal "$(count_machines $archive.litl)" 2
        litl_split -f $archive.litl -d $archive
        for rank in 3 4; do
            litl_print --topology=xml "run.r$rank.litl" >wanted
            expect_in wanted "\"HostName\" value=\"n$rank\""
            litl_print --topology=xml --rank $rank $archive.litl | expect_text wanted
            litl_print --topology=xml "$archive/run.r$rank.litl" | expect_text wanted
        done
    done
}

test_the_topology_can_be_turned_off() {
    export LITL_TOPOLOGY=off
    strace -o calls -e trace=%file "$(program serial)" named library.litl
    expect_times calls hwloc 0
    litl_record -o command.litl -- true
    expect_equal "$(count_machines library.litl) $(count_machines command.litl)" "0 0"
    places library.litl | grep -q 'no topology was recorded'
    expect_status 1 litl_print --topology=xml library.litl
    expect_in err LITL_TOPOLOGY
}

test_a_signal_handler_does_not_load_hwloc() {
    strace -o calls -e trace=%file "$(program serial)" handler run.litl
    expect_times calls hwloc 0
    expect_equal "$(columns 1 run.litl | wc -l)" 2
    strace -o calls -e trace=%file "$(program serial)" named run.litl
    expect_in calls libhwloc
}

test_a_trace_that_starts_in_a_wrapper_gets_its_topology_at_the_end() {
    timeout -s KILL 20 "$(program wrapper)"
    expect_equal "$(count_machines run.litl) $(columns 1 run.litl | wc -l)" "1 1"
}

test_a_handler_that_has_removed_itself_does_not_load_hwloc() {
    timeout -s KILL 20 "$(program wrapper)" handler
    expect_equal "$(count_machines run.litl) $(columns 1 run.litl | wc -l)" "0 1"
}

# An MPI may hold a copy of another release, and export its calls.
test_a_programs_own_hwloc_is_never_mixed_with_ours() {
    printf '%s\n' 'unsigned hwloc_get_api_version(void) { return 0x10b00; }' \
        'void *hwloc_bitmap_alloc(void) { __builtin_trap(); }' >old.c
    compile -shared -fPIC -o old.so old.c
    LD_PRELOAD=$PWD/old.so serial named run.litl
    expect_equal "$(columns 2 run.litl | wc -l)" 2
}

run_tests
