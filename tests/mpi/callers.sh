# shellcheck shell=bash source=tests/mpi/common.sh
# MPI calls from each language, from threads and beside other tools; polls, and ends inside a call.
. "$LITL_SOURCE/tests/mpi/common.sh"
need_built MPI_OPENMPI MPI_MPICH
export OMPI_MCA_ess_singleton_isolated=1
sources=$here/programs

# Arguments: the MPI. Prints the path of alone.c, built for it.
alone() {
    [ -e "$built/alone.$1" ] || "mpicc.$1" -g -w -pthread -o "$built/alone.$1" "$sources/alone.c"
    echo "$built/alone.$1"
}

record() {
    timeout -k 5 120 litl_record --trace mpi -o run.litl "$@"
}

expect_fortran_calls() {
    spans run.litl >got
    expect_text got <<END
MPI_Init
  mpi_comm comm=world size=1 members=0
MPI_Comm_dup comm=world -> new_comm=c1
  mpi_comm comm=c1 size=1 members=0
MPI_Irecv comm=c1 request=0
MPI_Test -> count=5
MPI_Isend comm=c1 peer=0 tag=7 bytes=12 request=1
MPI_Waitall requests=2
  mpi_complete peer=0 tag=7 bytes=12 request=0
  mpi_complete request=1
MPI_Allgather comm=c1 bytes=8 received=8
MPI_Barrier comm=c1
MPI_Finalize
END
    # Not from the source, since gfortran gives some calls the line of their program.
    spans run.litl --sites | grep ^MPI_ | cut -d' ' -f2 >sites
    objdump -dl job | awk '/F90:/ { sub(".*/", "", $1); line = $1 } /\t(call|bl).*<mpi_/ { print line }' |
        expect_text sites
}

test_each_fortran_binding_gives_its_calls_once_with_their_lines() {
    local mpi binding
    need_commands gfortran
    for mpi in openmpi mpich; do
        for binding in HEADER MODULE F08; do
            "mpif90.$mpi" -g -w -fallow-argument-mismatch "-D$binding" -o job "$sources/bindings.F90"
            expect_equal "$(record ./job)" 3
            expect_fortran_calls
        done
        LITL_PORTABLE=1 record --call-sites ./job
        expect_fortran_calls
        litl_print --stacks --name MPI_Barrier run.litl >stack
        expect_in stack __libc_start
    done
}

test_cplusplus_calls_end_even_by_an_exception() {
    mpicxx.openmpi -g -w -o job "$sources/bindings.cpp"
    expect_equal "$(record ./job)" 87
    spans run.litl | sed 1,2d >got
    expect_text got <<END
MPI_Bcast comm=world root=0 bytes=4 received=0
MPI_Isend comm=world tag=0 bytes=4 request=0 -> error=-1
MPI_Isend comm=world tag=0 bytes=4 request=0 -> error=-1
MPI_Finalize
END
}

test_mpi4py() {
    /usr/bin/python3 -c 'import mpi4py' || skip "mpi4py is not installed"
    expect_equal "$(record /usr/bin/python3 "$sources/bindings.py")" 3
    spans run.litl >got
    expect_text got <<END
MPI_Init_thread
  mpi_comm comm=world size=1 members=0
MPI_Irecv comm=world request=0
MPI_Send comm=world peer=0 tag=7 bytes=12
MPI_Wait request=0
  mpi_complete peer=0 tag=7 bytes=12 request=0
MPI_Allreduce comm=world bytes=36 received=36
MPI_Finalize
END
}

# Arguments: a command that runs alone.c with tool.c.
expect_both_tools_work() {
    expect_equal "$(record "$@" tool)" "2 phase 1.5 starts=1 barriers=2"
    spans run.litl >got
    expect_text got <<END
MPI_Init
  mpi_comm comm=world size=1 members=0
MPI_Pcontrol level=2
MPI_Barrier comm=world
MPI_Barrier comm=world
MPI_Finalize
END
    spans run.litl --sites >sites
    expect_in sites "MPI_Barrier alone.c:$(grep -n 'first barrier' "$sources/alone.c" | cut -d: -f1)"
}

test_another_tool_keeps_working_wherever_it_is() {
    local mpi way
    for mpi in openmpi mpich; do
        for way in PMPI NEXT; do
            "mpicc.$mpi" -D_GNU_SOURCE "-D$way" -shared -fPIC -o tool.so "$sources/tool.c"
            # shellcheck disable=SC2016
            expect_both_tools_work sh -c 'LD_PRELOAD="./tool.so $LD_PRELOAD" exec "$@"' sh "$(alone $mpi)"
            # shellcheck disable=SC2016
            expect_both_tools_work sh -c 'LD_PRELOAD="$LD_PRELOAD ./tool.so" exec "$@"' sh "$(alone $mpi)"
        done
        "mpicc.$mpi" -g -w -pthread -o linked "$sources"/{alone,tool}.c
        expect_both_tools_work ./linked
    done
}

test_a_tool_for_fortran_keeps_working() {
    local mpi
    need_commands gfortran
    for mpi in openmpi mpich; do
        "mpicc.$mpi" -DFORTRAN -c -fPIC "$sources/tool.c"
        "mpif90.$mpi" -shared -o libtool.so tool.o
        "mpif90.$mpi" -g -DMODULE -o job "$sources/bindings.F90" ./libtool.so
        ./job >untraced
        expect_in untraced barrier
        record ./job | expect_text untraced
        expect_fortran_calls
    done
}

test_threads_get_their_own_completions() {
    local mpi
    for mpi in openmpi mpich; do
        record "$(alone $mpi)" threads
        litl_print --format=jsonl run.litl | python3 -c '
import collections, json, sys
posted, tags, done = collections.defaultdict(dict), {}, collections.Counter()
for event in map(json.loads, sys.stdin):
    fields, own = event["fields"], posted[event["tid"]]
    if event["name"] in ("MPI_Isend", "MPI_Irecv") and event["kind"] == "begin":
        own[fields["request"]] = event["name"]
        if "tag" in fields:
            assert tags.setdefault(fields["comm"], fields["tag"]) == fields["bytes"] - 1, event
    if event["name"] == "mpi_complete":
        done[own.pop(fields["request"]), fields.get("tag"), fields.get("bytes")] += 1
assert len(tags) == 40 and not any(posted.values())
assert done == {("MPI_Isend", None, None): 2000, **{("MPI_Irecv", n, n + 1): 500 for n in range(4)}}'
    done
}

test_polls_fold_and_nest_and_are_not_charged_for_what_runs_between() {
    local method
    for method in counter monotonic; do
        LITL_TIMING_METHOD=${method#counter} record --trace malloc "$(alone openmpi)" polls
        litl_print --format=jsonl run.litl | python3 -c '
import json, sys
events = [event for event in map(json.loads, sys.stdin) if event["kind"] != "counter"]
ends = lambda name: [e for e in events if (e["name"], e["kind"]) == (name, "end")]
for name in "MPI_Test", "MPI_Iprobe":
    assert sum(end["fields"]["count"] for end in ends(name)) == 100000 and len(ends(name)) < 20
first, second = ends("MPI_Testany")
at = events.index(first)
begin, _, block, _, _, send = events[at - 1:at + 5]
assert [first["fields"]["count"], block["kind"], second["fields"]["count"]] == [4, "alloc", 2]
assert 0 < first["fields"]["inside"] <= first["time_ns"] - begin["time_ns"] - 59e6
assert block["time_ns"] - first["time_ns"] > 19e6 < send["time_ns"] - second["time_ns"]'
    done
}

test_a_killed_rank_shows_the_call_that_it_was_in() {
    expect_status 137 record "$(alone openmpi)" die
    expect_equal "$(spans run.litl | sed 1,2d | xargs)" "MPI_Test -> count=1000 MPI_Test OPEN"
    expect_status 142 record "$(alone mpich)" hang
    expect_equal "$(spans run.litl | tail -1)" "MPI_Recv comm=world peer=0 tag=9 OPEN"
    expect_status 3 record "$(alone mpich)" abort
    expect_equal "$(spans run.litl | tail -1)" "MPI_Abort OPEN"
}

test_a_process_of_another_world_has_no_rank() {
    export OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
    launch -n 1 litl_record --trace mpi -o run.litl "$(alone openmpi)" spawn
    spans run.r0.litl | sed 1,2d >got
    expect_text got <<END
MPI_Comm_spawn comm=world -> new_comm=c1
  mpi_comm comm=c1 size=1 remote_size=1 members=0,x
MPI_Recv comm=c1 tag=4 -> peer=-2 bytes=4
MPI_Comm_disconnect comm=c1
MPI_Finalize
END
}

test_calls_found_with_dlsym_are_seen() {
    record /usr/bin/python3 -c 'import ctypes
mpi = ctypes.CDLL("libmpich.so.12")
mpi.MPI_Init(None, None), mpi.MPI_Barrier(0x44000000), mpi.MPI_Finalize()'
    expect_equal "$(spans run.litl | grep ^MPI | xargs)" "MPI_Init MPI_Barrier comm=world MPI_Finalize"
}

test_a_session_without_mpi_init_runs_and_is_admitted() {
    expect_status 0 record "$(alone mpich)" session
    expect_equal "$(cat out)" 0
    litl_print --summary run.litl >summary 2>&1 || :
    expect_in summary "starts an MPI session"
}

# Linking the whole of a static MPI takes long, and its words are what gives it away.
test_a_static_mpi_is_admitted() {
    strings "$(mpicc.mpich -print-file-name=libmpich.so)" | grep -c MPII_Init_thread
    echo 'int puts(const char *); int main(void) { return !puts("MPII_Init_thread"); }' >static.c
    compile -o static static.c
    expect_status 0 record ./static
    expect_in err "has its MPI linked statically"
    expect_status 0 record true
    expect_equal "$(grep -c statically err)" 0
}

test_a_program_without_mpi_finds_none() {
    local none='weak=000 dlsym=0 error=1' way
    compile -D_GNU_SOURCE -fPIE -pie -Wl,-z,now -o optional "$sources/optional.c" -ldl
    compile -D_GNU_SOURCE -shared -fPIC -o late.so "$sources/optional.c" -ldl
    compile -D_GNU_SOURCE -shared -fPIC -DEARLY -o early.so "$sources/optional.c" -ldl
    for way in ./optional "$(program host) ./late.so"; do
        expect_equal "$(sh -c "$way")" "$none"
        expect_equal "$(record sh -c "$way; :")" "$none"
        expect_equal "$(launch -n 2 litl_record --mpi --ranks 0 -o job.litl sh -c "$way" | xargs)" "$none $none"
    done
    compile -o early "$sources/host.c" -Wl,--no-as-needed ./early.so -ldl
    expect_equal "$(record ./early ./late.so | xargs)" "$none $none"
    mpicc.mpich -D_GNU_SOURCE -shared -fPIC -Wl,--no-as-needed -o late.so "$sources/optional.c"
    expect_equal "$(record "$(program host)" ./late.so)" "$("$(program host)" ./late.so)"
}

# Debian has no static binding and no Open MPI 5, so these have only the imports of such programs.
test_calls_that_pass_no_hook_are_admitted() {
    echo '#include <mpi.h>
int main(void) { PMPI_Init(0, 0); PMPI_Barrier(PMPI_Comm_f2c(0)); return PMPI_Finalize(); }' >binding.c
    mpicc.openmpi -o binding binding.c
    expect_status 0 record ./binding
    expect_in err "Fortran binding linked statically"
    echo 'void MPI_Send_c(void) {}' >newer.c
    compile -shared -fPIC -o newer.so newer.c
    echo '#include <mpi.h>
void MPI_Send_c(void);
int main(void) { MPI_Init(0, 0); MPI_Send_c(); return MPI_Finalize(); }' >large.c
    mpicc.openmpi -o large large.c ./newer.so
    expect_status 0 record ./large
    litl_print --summary run.litl >summary 2>&1 || :
    expect_in summary "uses calls of MPI 4"
    expect_status 0 record "$(alone openmpi)" tool
    expect_times err incomplete 0
}

test_calls_are_recorded_only_if_asked_for() {
    LD_PRELOAD=$our_library/liblitl-mpi.so litl_record -o run.litl "$(alone mpich)" tool
    expect_equal "$(spans run.litl)" ""
}

run_tests
