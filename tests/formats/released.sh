#!/usr/bin/env bash
# Traces that a release has written open, whole, in this one.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

here=$LITL_SOURCE/tests/formats

# Arguments: the trace, what it holds, and how many times over.
expect_sample() {
    expect_status 0 litl_print --format=jsonl --stacks "$here/$1"
    python3 "$here/expect.py" "$2" "$3" <out
}

test_reads_version_1_with_stacks_and_stored_names() {
    expect_sample v1/named.litl named 1
}

test_reads_version_1_compressed() {
    expect_sample v1/compressed.litl named 1
}

test_reads_version_1_archive_with_a_wrapped_litl_trace() {
    expect_status 0 litl_split -f "$here/v1/mixed.litl" -d parts
    expect_status 0 litl_print --format=jsonl parts/coded.litl
    python3 "$here/expect.py" coded 1 <out
    expect_status 0 litl_print --format=jsonl --name 14-15 "$here/v1/mixed.litl"
    expect_equal "$(grep -cE '"text":"hi"|"data":"0102"' out)" 4
}

# A side file is read on the kind of machine that wrote it: this one, 64-bit and little-endian.
test_reads_version_1_killed_with_its_side_file() {
    expect_sample v1/killed.litl coded 1
    expect_in err "did not finish"
}

# From tests/mpi/programs/job.c. Ranks 1 and 2 had a clock that was 3 s ahead and 100 ppm fast, and
# each event has the true time just before it in its field "truth".
test_reads_version_1_with_clock_measurements_and_a_topology() {
    local job=$here/v1/job
    litl_print --format=csv "$job.litl" | cut -d, -f1,2,11 | diff -u "$job.csv" -
    litl_print --topology=xml --rank 1 "$job.litl" | diff -u "$job.xml" -
    litl_print --summary "$job.litl" >summary
    expect_in summary "-99.757 ppm, error at most 0.558 us"
    litl_print --topology "$job.litl" >places
    expect_in places "host n1: 2 packages, 2 NUMA nodes, 2 cores, 2 processors"
    expect_in places "ranks 1 and 2 share core 1"
}

# From snapshot.c. Its program is gone, so the global has no name.
test_reads_version_1_with_a_snapshot() {
    local trace=$here/v1/snapshot.litl
    litl_heap leaks "$trace" | tr -s ' ' >totals
    expect_in totals " lost 100 bytes in 1 block"
    expect_in totals " indirectly lost 200 bytes in 1 block"
    litl_heap locate leaf 2 "$trace" >chains
    expect_in chains "branch"
    expect_in chains "globals of sample"
    litl_heap locate local "$trace" >chains
    expect_in chains "TLS of thread"
    litl_heap locate automatic "$trace" >chains
    expect_in chains "stack of thread"
}

# A shell ran a static program, then one that allocated 4,321 bytes and aborted, and was then killed
# together with litl_record. So the run's folder and its journal are still there.
test_reads_version_1_with_children_that_were_never_gathered() {
    local trace
    cp -r "$here/v1/ungathered" .
    litl_merge -o merged.litl ungathered/run.litl
    for trace in ungathered/run.litl merged.litl; do
        expect_status 0 litl_print --format=csv "$trace"
        expect_equal "$(wc -l <out) $(grep -c ',alloc,.*,4321,' out)" "22 1"
        expect_in err "a program ran untraced: ./static"
        expect_in err "process 21255 was killed by SIGABRT"
    done
}

# From calls.c. Its program is gone, so the names are the stored ones.
test_reads_version_2_with_calls_that_repeat() {
    expect_status 0 litl_print --rank 1 --name step --name MPI_Sendrecv "$here/v2/calls.litl"
    expect_equal "$(grep -cE 'begin +step$' out) $(grep -c 'end .*source=0 .*received=24' out)" "300 100"
    litl_profile matrix --json "$here/v2/calls.litl" >pairs
    expect_in pairs '{"from":0,"to":1,"messages":300,"bytes":4800}'
    expect_in pairs '"complete":true'
}

# From dd if=/dev/zero of=zeros bs=100 count=500.
test_reads_version_2_with_stored_paths() {
    expect_status 0 litl_print --name write "$here/v2/io.litl"
    expect_equal "$(grep -c 'path=".*/zeros" requested=100$' out)" 500
    expect_equal "$(sed -n 's/.* offset=\([0-9]*\) bytes=100$/\1/p' out | xargs)" "$(seq 0 100 49900 | xargs)"
}

# From heap.c. The sum is of its times and addresses, which the program does not tell.
test_reads_version_3_with_coded_heap_events_and_stacks() {
    expect_status 0 litl_print --format=jsonl --stacks --name malloc "$here/v3/heap.litl"
    python3 "$here/expect_heap.py" <out
    expect_equal "$(litl_print --format=csv "$here/v3/heap.litl" | cut -d, -f1,8 | cksum)" "3544989797 246890"
}

# From heap.c too. Thousands of its events lie in a stage of its side file.
test_reads_version_3_killed_with_chunks_in_its_side_file() {
    tar xf "$here/v3/staged.tar.gz"
    expect_status 0 litl_print --format=csv staged.litl
    expect_in err "did not finish"
    sed -n 's/.*number=\([0-9]*\).a=1.*j=10.*/\1/p' out | cmp - <(seq 0 29999)
}

# From "varied mixed 300" of tests/summary. The figures are those of the same run's events.
test_reads_version_4_with_a_summary() {
    {
        litl_heap top -n 100 --heap arena --by calls "$here/v4/summary.litl"
        litl_heap churn "$here/v4/summary.litl"
        litl_heap top --at peak --depth 1 "$here/v4/summary.litl"
        litl_profile flat "$here/v4/summary.litl"
    } >out
    diff out "$here/v4/summary.txt"
}

# From "varied killed 3" with LITL_SUMMARY, so its totals lie past its other chunks.
test_reads_version_4_with_a_summary_that_is_not_closed() {
    expect_status 0 litl_heap stats --json "$here/v4/summary_killed.litl"
    expect_in out "\"peak_bytes\":$((24 << 20)),"
}

# A cut of examples/lock.c, whose sites share their texts.
test_reads_version_4_with_numbered_texts_of_symbols() {
    expect_status 0 litl_print --stacks "$here/v4/cut-names.litl"
    expect_equal "$(sed -n 's|^ *\([a-z]*\) at .*/\(lock.c:[0-9]*\) .*|\1@\2|p' out | LC_ALL=C sort | xargs)" \
        "main@lock.c:21 main@lock.c:23 work@lock.c:11 work@lock.c:8"
}

# From tests/ring/programs/counting.c, with one thread and a ring of 128 KiB.
test_reads_version_4_ring_killed_with_its_side_file() {
    tar xf "$here/v4/ring.tar.gz"
    expect_status 0 litl_print --format=csv ring.litl
    expect_in err "did not finish"
    sed -n 's/.*,step,.*n=\([0-9]*\).*/\1/p' out | cmp - <(seq 45977 50000)
    expect_equal "$(grep -c ',quiet,.*earlier' out) $(grep -c ',4321,.*carried' out)" "100 100"
    expect_status 0 litl_heap leaks --json ring.litl
    expect_in out '"bytes":432100,"blocks":100,'
    expect_in out '"bytes":49728,"blocks":64,'
}

# The end of a script that holds bytes(5000000).
test_reads_version_4_with_python_frames() {
    litl_print --stacks "$here/v4/python.litl" 2>err | grep -A3 ' 4.8 MiB' | tail -n 3 | sed 's/^ *//' >out
    diff out - <<'END'
größe at /home/me/solver/grid.py:2 (Python)
<module> at /home/me/solver/grid.py:3 (Python)
<module> at <string>:1 (Python)
END
}

# From "kinds" of tests/pages/record_known.c, with --trace pages.
test_reads_version_4_with_page_samples() {
    expect_status 0 litl_heap top --by resident --at peak --json "$here/v4/pages.litl"
    expect_in out "\"resident_bytes\":$((8 << 20)),\"live_bytes\":$((8 << 20)),"
    # Every third page of 3 MiB, and 6 MiB of huge pages.
    expect_status 0 "$LITL_BUILD/tests/pages/record_dump" "$here/v4/pages.litl" 140073510109184 3145728 140072429027328 6291456
    expect_in out '"ranges":[{"resident":1048576,"huge":0,"nodes":[1048576]},{"resident":6291456,"huge":6291456,'
    expect_in out '{"tid":28999,"stack":[140072419590144,140072427978752],"processor":0,'
}

run_tests
