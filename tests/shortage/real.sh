# shellcheck shell=bash source=tests/mpi/common.sh
# Limits that any user can set, deaths that any user can cause, and traces of real OOM kills.
. "$LITL_SOURCE/tests/mpi/common.sh"

own=$LITL_SOURCE/tests/shortage
export LITL_TOPOLOGY=0

hog() {
    [ -e "$built/hog" ] || $CC -g -O1 -w -fno-builtin -o "$built/hog" "$own/programs/hog.c"
    echo "$built/hog"
}

# Arguments: a Python expression of the shortage `s`, its focus `f` and the answer `a`; then litl_heap's.
found() {
    litl_heap --json "${@:2}" 2>/dev/null | python3 -c 'import json, sys
a = json.load(sys.stdin); s = a["shortage"]; f = next(use for use in s["limits"] if use["focus"]); M = 1 << 20
print(*eval(f"[{sys.argv[1]}]"))' "$1"
}

limits_in() {
    litl_print --summary "$@" 2>/dev/null | sed -n 's/^  memory limits: //p'
}

test_each_process_has_its_own_limits_in_every_kind_of_trace() {
    local node file
    node=$(awk '/^MemTotal/ { printf "node %.1f GiB", $2 / 1048576 }' /proc/meminfo)
    export SLURM_MEM_PER_CPU=100 SLURM_CPUS_ON_NODE=3
    litl_record -o run.litl -- bash -c "(ulimit -d 409600 -s 2048; exec $(hog) limit 500 setup 1); $(hog)"
    limits_in run.litl >all
    expect_in all "Slurm 300.0 MiB, $node, address space 500.0 MiB, data 400.0 MiB, stack 2.0 MiB"
    expect_equal "$(grep -c 'address space' all)" 1
    litl_merge -o merged.litl run.litl
    litl_cut --from 1us -o cut.litl run.litl
    mkdir parts
    litl_split -d parts run.litl
    expect_equal "$(limits_in parts | sort)" "$(sort all)"
    for file in merged cut; do expect_equal "$(limits_in $file.litl)" "$(<all)"; done
    # Without litl_record, the process finds the same cgroup by itself.
    litl_record -o plain.litl -- "$(hog)"
    LITL_OUTPUT=alone.litl LD_PRELOAD=$LITL_BUILD/.libs/liblitl-alloc.so "$(hog)"
    expect_equal "$(limits_in alone.litl)" "$(limits_in plain.litl)"
}

test_a_refusal_is_compared_with_the_address_space() {
    local mode
    for mode in --depth=8 --summary --ring=256K; do
        expect_status 3 litl_record $mode -o run.litl -- "$(hog)" limit 350 churn 200 reserve 200 reserve 150
        expect_equal "$(found 's["verdict"], f["kind"], f["limit_bytes"] // M, f["refused_bytes"] // M,
            248 < f["used_bytes"] / M < 298, s["ranks"][0]["resident_bytes"] < 50 * M, s["sites"][0]["live_bytes"] // M' run.litl)" \
            "ulimit address_space 350 150 True True 200"
    done
    litl_heap run.litl >out
    expect_in out 'of its limit of 350.0 MiB (ulimit -v), with no room for 150.0 MiB more.'
    expect_status 3 bash -c "ulimit -d 102400; exec litl_record -o data.litl -- $(hog) reserve 150"
    expect_equal "$(found 's["verdict"], f["kind"]' data.litl)" "ulimit data"
    expect_status 3 litl_record -o huge.litl -- "$(hog)" reserve 9000000000000
    expect_equal "$(found 's["incident"], s["verdict"] == "ulimit"' huge.litl)" "refused False"
}

test_a_plain_sigkill_is_not_blamed_on_memory() {
    export SLURM_MEM_PER_NODE=100
    expect_status 137 litl_record -o run.litl -- "$(hog)" reserve 500 fill 20 die 9
    expect_equal "$(found 's["verdict"], s["not_oom"], f["kind"], 20 < f["used_bytes"] / M < 30' run.litl)" "far True slurm True"
    expect_status 0 litl_record -o child.litl -- sh -c "$(hog) setup 5 die 9; true"
    expect_equal "$(found 's["verdict"], s["not_oom"], s["sites"][0]["live_bytes"] // M' child.litl)" "far True 5"
    litl_heap report -o page.html run.litl 2>/dev/null
    expect_in page.html 'the kernel did not kill it for lack of memory: the Slurm job on'
}

test_accounts_for_memory_that_the_heap_does_not_explain() {
    local each
    export SLURM_MEM_PER_NODE=44
    ulimit -s 65536
    for each in 'static:static data' 'map:anonymous mappings' 'stack:stacks'; do
        expect_status 137 litl_record --trace pages -o run.litl -- "$(hog)" setup 2 "${each%:*}" 40 release 64 die 9
        litl_heap run.litl >out 2>err
        expect_in out 'Alert: the heap does not explain it: 2.0 MiB was live there'
        expect_equal "$(grep -cE "^Alert: resident memory of pid .*MiB: [^;]*${each#*:}, 40\.[0-9] MiB;" out)" 1
        expect_in out "See more with: litl_heap resident --pid $(found 's["pid"]' run.litl) FILE"
        expect_equal "$(grep -c set_up out)" 1
    done
    litl_heap report -o page.html run.litl 2>err
    expect_in page.html "$(found 's["account"]' run.litl)"
    expect_status 137 litl_record --trace pages -o run.litl -- "$(hog)" reserve 100 static 40 release 64 die 9
    litl_heap run.litl >out 2>err
    expect_in out 'much of the 100.0 MiB live there was not resident'
    expect_status 137 litl_record --trace pages -o run.litl -- "$(hog)" setup 40 release 64 die 9
    litl_heap run.litl >out 2>err
    expect_in out 'Alert: 100.0% of the 40.0 MiB live there was from set_up'
    expect_equal "$(grep -c '^Resident memory of pid .*: heap in use, 40.0 MiB;' out)" 1
}

has_seen_it_filled() {
    [ "$(found 's["incident"], f["used_bytes"] > 20 * M' run.litl)" = "running True" ]
}

test_litl_record_sees_a_block_filled_and_is_then_killed_too() {
    export SLURM_MEM_PER_NODE=22
    mkfifo go
    litl_record -o run.litl -- "$(hog)" reserve 500 fill 20 say all <go >said &
    exec 3>go
    wait_until test -s said
    wait_until has_seen_it_filled
    exec 3>&-
    expect_status 137 wait $!
    wait_until flock -n run.litl true
    expect_equal "$(found 's["incident"], s["verdict"], s["sites"][0]["function"]' run.litl)" "cut_off near reserve"
    litl_merge -o merged.litl run.litl 2>/dev/null
    expect_equal "$(found 'f["used_bytes"]' merged.litl)" "$(found 'f["used_bytes"]' run.litl)"
}

# See traces/README for how they were made.
test_explains_real_kills() {
    expect_equal "$(found 's["verdict"], s["rank"], f["used_bytes"] // M, f["processes"], s["ranks"][0]["rank"],
        [(site["function"], site["growth"]["shape"], site["growth"]["stall_ns"] > 0) for site in s["sites"][:2]]' "$own/traces/ranks.litl")" \
        "oom 1 100 2 1 [('leak', 'uneven', True), ('set_up', 'flat', False)]"
    expect_equal "$(found 's["verdict"], f["shared_bytes"] // M, 55 < f["traced_bytes"] / M < 65, f["growth"]["shape"]' \
        "$own/traces/fill.litl")" "oom 40 True unseen"
    litl_heap "$own/traces/fill.litl" >out 2>err
    expect_in out '40.0 MiB is in tmpfs or shared memory'
    litl_cut --from 100ms -o cut.litl "$own/traces/ranks.litl" 2>err
    expect_equal "$(found 's["verdict"], s["sites"][0]["function"]' cut.litl)" "oom leak"
}

test_workers_give_the_same_answer() {
    need_built MPI_OPENMPI
    mkdir job
    PYTHONPATH=$LITL_SOURCE/tests/heap python3 -B "$own/forged.py" job
    litl_heap --jobs 1 --json -n0 job >wanted 2>err
    expect_in wanted '"verdict":"oom"'
    launch -n 7 litl_heap_mpi --json -n0 job 2>err | diff wanted -
    litl_heap report -o wanted.html job 2>err
    expect_in wanted.html 'the kernel killed rank 2'
    launch -n 2 litl_heap_mpi report -o shared.html job 2>err
    cmp wanted.html shared.html
}

run_tests
