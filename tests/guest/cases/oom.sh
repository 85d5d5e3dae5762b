# shellcheck shell=bash source=tests/guest/common.sh
# Real OOM kills under cgroup v2, where the limit is on the job and the processes are in its tasks.
. "$LITL_SOURCE/tests/guest/common.sh"

# Arguments: a job's name, its memory.oom.group, then a command.
in_job() {
    local job=/sys/fs/cgroup/$1
    mkdir -p "$job/task"
    echo +memory >"$job/cgroup.subtree_control"
    echo 100M >"$job/memory.max"
    echo "$2" >"$job/memory.oom.group"
    (echo "$BASHPID" >"$job/task/cgroup.procs" && exec "${@:3}") || true
}

run_out_of_memory() {
    in_job leak 0 litl_record -o leak.litl -- ./hog setup 20 leak 2000
    in_job group 1 litl_record -o group.litl -- ./hog reserve 500 fill 500
    in_job script 0 litl_record -o script.litl -- bash -c './hog setup 30 die 9; ./hog setup 200; true'
    # The count has risen in this cgroup before.
    in_job leak 0 litl_record -o plain.litl -- ./hog setup 20 die 9
    litl_record -o node.litl -- ./hog setup 700 setup 700 setup 700 || true
}

# Arguments: a Python expression of the shortage `s` and its first limit `f`, and a trace.
found() {
    litl_heap --json "$2" 2>/dev/null | python3 -c 'import json, sys
s = json.load(sys.stdin)["shortage"]; f = s["limits"][0]; M = 1 << 20
print(*eval(f"[{sys.argv[1]}]"))' "$1"
}

test_tells_the_kernels_kills_from_others() {
    $CC -g -O1 -w -fno-builtin -o hog "$LITL_SOURCE/tests/shortage/programs/hog.c"
    in_guest run_out_of_memory
    expect_equal "$(found 's["verdict"], f["name"].split()[1], f["used_bytes"] // M, f["oom_kills"],
        s["sites"][0]["function"], s["sites"][0]["growth"]["shape"]' leak.litl)" "oom /leak 100 1 leak steady"
    expect_equal "$(found 's["incident"], s["verdict"] in ("near", "possible"), f["traced_bytes"] > 50 * M' group.litl)" \
        "cut_off True True"
    expect_equal "$(found 's["verdict"], s["sites"][0]["live_bytes"] // M' script.litl)" "oom 200"
    expect_equal "$(found 's["verdict"], s["not_oom"]' plain.litl)" "far True"
    expect_equal "$(found 's["verdict"], f["kind"], f["share"] > 0.9' node.litl)" "oom node True"
}

run_tests
