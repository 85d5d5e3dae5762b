# shellcheck shell=bash source=tests/mpi/common.sh
# Every family of MPI calls, against what the programs say beside each call.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI

# Arguments: the MPI, and one of the programs that use expect.h.
expect_as_said() {
    local rank record=(litl_record --mpi -o run.litl -- "./$2")
    [ "$1" = openmpi ] || use_mpich
    "mpicc.$1" -w -o "$2" "$here/programs/$2.c"
    # Rank 2 has only the general wrappers.
    expect_status 0 launch -n 2 "${record[@]}" : -n 1 env LITL_PORTABLE=1 "${record[@]}"
    expect_equal "$(grep -c litl err)" 0
    for rank in 0 1 2; do
        spans "run.r$rank.litl" | diff -u "expected.$rank" -
    done
    litl_heap run.r*.litl >heap 2>&1
    expect_in heap "allocations of"
    expect_times heap "unknown block" 0
}

# Each id must be on just the ranks that it lists.
expect_ids_agreed() {
    litl_print --format=jsonl --name mpi_comm run.r*.litl | python3 -c '
import collections, json, sys
seen, listed = collections.defaultdict(list), {}
for event in map(json.loads, sys.stdin):
    fields = event["fields"]
    seen[fields["comm"]].append(event["rank"])
    listed[fields["comm"]] = fields["size"] + fields["remote_size"]
assert all(len(set(ranks)) == len(ranks) == listed[id] for id, ranks in seen.items()), seen
assert len(seen) == 17, seen'
}

test_messages_with_open_mpi() {
    expect_as_said openmpi messages
}

test_messages_with_mpich() {
    expect_as_said mpich messages
}

test_collectives_with_open_mpi() {
    expect_as_said openmpi collectives
    expect_ids_agreed
}

test_collectives_with_mpich() {
    expect_as_said mpich collectives
    expect_ids_agreed
}

test_windows_and_files_with_open_mpi() {
    OMPI_MCA_io=romio321 expect_as_said openmpi windows_files
}

test_windows_and_files_with_mpich() {
    expect_as_said mpich windows_files
}

test_long_and_odd_lists_of_members_read_back() {
    local source=$LITL_SOURCE/src
    mpicc.openmpi -O1 -D_GNU_SOURCE -I"$LITL_BUILD" -I"$source"{,/include} -ffunction-sections \
        -Wl,--gc-sections -o lists "$here/programs/lists.c" "$source/preload/mpi/comm_members.c"
    expect_equal "$(./lists 100 0 1 2 3 8 10 12 14 -2 -2 7 4 1 30 20)" "0-3,8-14:2,x,x,7-1:3,30,20"
    expect_equal "$(./lists 40 10 20 21 40 42 44 9 | xargs)" "10,20-21 40-44:2 9"
}

run_tests
