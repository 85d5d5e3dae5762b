# shellcheck shell=bash source=tests/core/common.sh
# litl_profile on what the modules, and LiTL 0.1, really record.
. "$LITL_SOURCE/tests/core/common.sh"

# Argument: empty, or any word to have it killed.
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
expect_text(say("tree", "-n0", "run.litl"), "write, from main at phases.c:31")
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
