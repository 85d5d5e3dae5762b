# shellcheck shell=bash source=tests/messages/common.sh
# Each kind of call in OTF2, and what the other commands make of a trace with calls.
. "$LITL_SOURCE/tests/messages/common.sh"

# Argument: the modules.
record_one_of_each() {
    [ -e "$built/one_of_each" ] ||
        mpicc.openmpi -g -O1 -fopenmp -o "$built/one_of_each" "$messages/programs/one_of_each.c"
    OMP_WAIT_POLICY=passive record_job 3 "$1" "$built/one_of_each"
}

# Arguments: how many of the records must match, and a regular expression.
expect_records() {
    expect_equal "$(grep -cE "^$2" records) of $2" "$1 of $2"
}

# On the program's second communicator, rank n of the world is 2 - n.
expect_mpi_records() {
    expect_records 3 'MPI_COLLECTIVE_END Operation=BCAST Communicator=Comm [0-9]+ Root=0 '
    expect_records 1 'MPI_COLLECTIVE_END Operation=BCAST .* Sent=20 Received=0 in 2'
    expect_records 1 'NON_BLOCKING_COLLECTIVE_COMPLETE Operation=REDUCE .* Root=2 Sent=12 Received=12 .* in 0'
    expect_records 3 'ENTER Region=MPI_Send '
    expect_records 0 'MPI_SEND'
    expect_records 3 'RMA_WIN_CREATE'
    expect_records 6 'RMA_COLLECTIVE_END Operation=BARRIER'
    expect_records 1 'RMA_PUT .* Remote=0 Bytes=28 .* in 0'
    expect_records 1 'RMA_GET .* Remote=2 Bytes=36 .* in 1'
    expect_records 1 'RMA_REQUEST_LOCK .* Remote=2 .*EXCLUSIVE in 1'
    expect_records 3 'RMA_ATOMIC .* Remote=1 Type=ACCUMULATE Sent=8 '
    expect_records 12 'RMA_GROUP_SYNC'
    expect_records 5 'RMA_OP_COMPLETE_NON_BLOCKING'
    expect_records 3 'IO_OPERATION_BEGIN Handle=shared.bin Mode=WRITE .*COLLECTIVE.* Request=44 '
    expect_records 3 'IO_OPERATION_ISSUED Handle=shared.bin'
    expect_records 3 'IO_OPERATION_COMPLETE Handle=shared.bin Bytes Result=24 '
    expect_records 3 'IO_DESTROY_HANDLE Handle=shared.bin'
    expect_records 3 'IO_CREATE_HANDLE Handle=shared.bin Access Mode=READ_WRITE Creation Flags=.CREATE'
    expect_records 3 'IO_CREATE_HANDLE Handle=./shared.bin Access Mode=READ_ONLY '
}

expect_file_records() {
    local own='Handle=[^ ]*/own.bin'
    expect_records 1 "IO_CREATE_HANDLE $own Access Mode=WRITE_ONLY Creation Flags=.CREATE, TRUNCATE. .* in 1"
    expect_records 1 "IO_OPERATION_BEGIN $own Mode=WRITE .* Request=123 "
    expect_records 1 "IO_CREATE_HANDLE $own Access Mode=READ_ONLY "
    expect_records 1 "IO_OPERATION_BEGIN $own Mode=READ .* Request=200 "
    expect_records 2 "IO_OPERATION_COMPLETE $own Bytes Result=123 "
    expect_records 2 "IO_DESTROY_HANDLE $own"
}

# Teams of two and of three: each member takes the critical section and makes a task.
expect_thread_records() {
    expect_records 1 'THREAD_FORK .*Threads=2 in 1'
    expect_records 1 'THREAD_FORK .*Threads=3 in 1'
    expect_records 2 THREAD_JOIN
    expect_records 5 THREAD_TEAM_BEGIN
    expect_records 5 THREAD_TASK_COMPLETE
    expect_records 10 THREAD_TASK_SWITCH
    expect_records 5 THREAD_RELEASE_LOCK
    expect_equal "$(sed -n 's/^THREAD_ACQUIRE_LOCK.*Order=\([0-9]*\) .*/\1/p' records | xargs)" '1 2 3 4 5'
    local tid kind
    tid=$(litl_print --name write run.r1.litl | awk '/own.bin/ { print $3 }')
    for kind in CREATE BEGIN END WAIT; do
        expect_records 1 "THREAD_$kind .*Count=$tid in 1"
    done
}

test_otf2_has_records_for_each_kind_of_call() {
    need_built OTF2
    record_one_of_each mpi,omp,pthread,io,cpu
    litl_convert -o out.otf2 run.r*.litl
    python3 "$messages/otf2_records.py" out.otf2 >records
    expect_mpi_records
    expect_file_records
    expect_thread_records
    expect_in records 'CALLING_CONTEXT_SAMPLE Calling Context=burn@one_of_each.c:'
    otf2-print -A out.otf2 >all
    expect_in all "one_of_each.c:$(grep -n MPI_Put "$messages/programs/one_of_each.c" | cut -d: -f1)\""
    grep -q '^REGION .*"MPI_Bcast".*Role: COLL_ONE2ALL, Paradigm: "MPI"' all
    expect_equal "$(sed -n 's/^GROUP .*COMM_GROUP, Paradigm: "OpenMP".* \([0-9]\) Members.*/\1/p' all | xargs)" '2 3'
    # A window may end inside a team.
    litl_convert -o part.otf2 --rank 1 --until "@$(litl_print --format=csv --name omp_critical run.r1.litl |
        tail -1 | cut -d, -f1)" run.r*.litl 2>notes
    python3 "$messages/otf2_records.py" part.otf2 >window
    expect_times window THREAD_JOIN 2
    # Python's reader follows every reference.
    expect_equal "$(/usr/bin/python3 -c 'import otf2
with otf2.reader.open("out.otf2") as trace:
    print(sum(1 for _ in trace.events))')" "$(wc -l <records)"
}

test_other_commands_take_a_trace_of_calls() {
    record_one_of_each mpi
    litl_merge -o all.litl run.r*.litl
    litl_print --summary all.litl >summary
    grep -qx 'modules  *mpi' summary
    expect_status 1 litl_heap all.litl
    expect_in err 'litl_record --trace mpi,malloc'
    litl_convert -o out.trace all.litl 2>notes
    litl_print out.trace >events
    expect_times events 'MPI_Put comm=' 1
    litl_convert -o out.paje all.litl
    pj_dump -u out.paje >states
    expect_times states 'peer=2 bytes=28 location=one_sided (one_of_each.c:' 1
}

run_tests
