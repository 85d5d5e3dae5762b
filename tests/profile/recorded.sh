# shellcheck shell=bash source=tests/core/common.sh
# litl_profile on what the modules, and LiTL 0.1, really record.
. "$LITL_SOURCE/tests/core/common.sh"

# Argument: empty, kill or hang.
record_phases() {
    $CC -g -finstrument-functions -I"$LITL_SOURCE/src/include" -o phases \
        "$LITL_SOURCE/tests/profile/programs/phases.c" -L"$LITL_BUILD/.libs" -llitl -Wl,-rpath,"$LITL_BUILD/.libs"
    litl_record --trace functions,io,malloc -o run.litl ./phases ${1:+"$1"}
}

check() {
    PYTHONPATH=$LITL_SOURCE/tests/profile python3 -c "from forge import *; $(cat)"
}

test_adds_up_functions_spans_bytes_and_files() {
    record_phases ''
    check <<'END'
answer = ask("flat", "run.litl")
regions = by_name(answer["regions"])
expect(regions, {"descend": {"calls": 10, "module": "functions"}, "solve": {"calls": 1, "allocated_bytes": 12345},
                 "write": {"calls": 3, "module": "io"}})
times = [regions[name]["inclusive_ns"] for name in ("descend", "solve", "main")] + [answer["run_ns"]]
assert 20e6 <= times[0] and times == sorted(times), times
expect(regions["descend"]["exclusive_ns"], times[0])
expect(answer["complete"], True)
files = by_name(ask("io", "run.litl")["files"], "path")
expect([(row["writes"], row["written_bytes"]) for path, row in files.items() if path.endswith("/result")], [(3, 12288)])
expect_text(say("tree", "-n0", "run.litl"), "write, from main at phases.c:32")
END
}

test_a_killed_program_has_its_open_spans() {
    expect_status 137 record_phases kill
    check <<'END'
answer = ask("flat", "run.litl")
expect(by_name(answer["regions"]), {"main": {"unended": 1}, "save": {"unended": 1, "calls": 1}, "solve": {"unended": 0}})
expect_text(say("run.litl"), "1 process was killed", "2 spans never ended")
END
}

is_hanging() {
    litl_profile io run.litl >out 2>err && grep -q '12.0 KiB' out
}

journal_differs() {
    [ "$(cksum run.litl.children/*/.journal)" != "$1" ]
}

test_a_hang_counts_while_it_runs_and_after_the_whole_job_is_killed() {
    local pid
    { record_phases hang || true; } &
    wait_until is_hanging
    check <<'END'
first, answer = ask("where", "run.litl")["threads"][0], ask("run.litl")
last = ask("where", "run.litl")["threads"][0]
expect([first["inside"], answer["ending"]], [["main", "save"], "running"])
assert 0 < first["for_ns"] < by_name(answer["regions"])["save"]["inclusive_ns"] and first["for_ns"] < last["for_ns"]
expect_text(say("run.litl"), "The job is still running. If it hangs", "1 process is still running")
print(last["pid"], last["for_ns"], file=open("seen", "w"))
END
    # The second note of life is certain to be from after that.
    for _ in 1 2; do wait_until journal_differs "$(cksum run.litl.children/*/.journal)"; done
    read -r pid _ <seen
    kill -KILL "$(awk '/^PPid/ { print $2 }' "/proc/$pid/status")" "$pid"
    wait || true
    wait_until flock -n run.litl true
    litl_merge -o merged.litl run.litl 2>err
    check <<'END'
seen = int(open("seen").read().split()[1])
hang = ask("where", "run.litl")["threads"][0]["for_at_least_ns"]
assert hang > seen, (hang, seen)
expect(ask("where", "merged.litl")["threads"][0]["for_at_least_ns"], hang)
assert by_name(ask("flat", "run.litl")["regions"])["save"]["inclusive_ns"] >= hang
expect_text(say("where", "run.litl"), "(for at least ")
END
}

test_pairs_the_codes_of_a_trace_from_litl() {
    write_litl_trace old.trace 1000 1
    printf '0x100,solve,begin\n0x102,solve,end\n' >names.csv
    litl_print --names names.csv --name solve --format jsonl old.trace >events
    check <<'END'
import json
times = [json.loads(line)["time_ns"] for line in open("events")]
answer = ask("flat", "--names=names.csv", "old.trace")
assert len(times) > 2
expect(answer["regions"][0], {"name": "solve", "calls": len(times) // 2, "exclusive_ns": sum(times[1::2]) - sum(times[::2])})
END
}

run_tests
