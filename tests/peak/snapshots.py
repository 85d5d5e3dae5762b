"""Checks litl_record --snapshot=peak, and litl_heap --snapshot=peak, on known peaks."""

import math
import platform

from peak_programs import MIB, call, program, record
from traces import ask, expect, run

PEAK = "--snapshot=peak"


def heights(case, options=PEAK, status=0):
    path = f"{case}{options.replace(' ', '')}.litl"
    record(path, options, program("tests/peak/programs/heights.c"), case, status=status)
    return path


def nearness(path, *options):
    answer = ask("types", PEAK, *options, path)
    expect(answer["snapshot_heap_bytes"], answer["bytes"])
    expect(answer["snapshot_peak_bytes"], ask("stats", *options, path)["peak_bytes"])
    return answer["snapshot_heap_bytes"] / answer["snapshot_peak_bytes"]


def owners(path, name, *options):
    return sorted((chain["owners"][-1], chain["bytes"]) for chain in ask("locate", name, PEAK, *options, path)["chains"])


def test_finds_who_holds_the_examples_peak():
    record("peak.litl", "--snapshot=exit,peak", program("examples/peak.c"))
    expect(nearness("peak.litl"), 1)
    expect(owners("peak.litl", "new_grid"), [("global copy", 32 * MIB), ("global grid", 32 * MIB)])
    expect(sorted(row["type"] for row in ask("parents", "new_grid", PEAK, "peak.litl")["parents"] if "global" in row["type"]),
           ["global copy", "global grid"])
    expect(ask("types", "peak.litl")["bytes"], 0, "the last is that of the exit")
    expect(ask("top", PEAK, "peak.litl")["sites"][0]["live_bytes"], 64 * MIB)
    expect(ask("diff", PEAK, "--snapshot=last", "peak.litl")["bytes_change"], -64 * MIB)
    assert b"at the peak of 64.0 MiB" in run("types", PEAK, "peak.litl").stdout


def test_threads_that_free_at_once_do_not_spoil_it():
    for _ in range(3):
        path = heights("threads")
        assert nearness(path) > 0.999
        held = dict(owners(path, "grow"))
        assert sum(held.values()) == 8 * MIB and held["global lists"] >= 7 * MIB, held


def test_a_creeping_heap_is_within_the_step_and_takes_few_snapshots():
    for options, step in (PEAK, 0.1), (f"{PEAK}:3%", 0.03), (f"{PEAK}:100", 1):
        path = heights("creeps", options)
        assert 1 / (1 + step) - 0.002 < nearness(path) <= 1, options
        count = ask("stats", path)["snapshots"]
        assert 1 / step < count <= 1 / step + math.log(16.5) / math.log(1 + step) + 2, (options, count)


def test_a_job_that_is_killed_while_growing_is_within_two_steps():
    path = heights("killed", status=-9)
    assert 1 / 1.1**2 - 0.002 < nearness(path) < 1
    assert b"under the peak of 16.0 MiB" in run("types", PEAK, path).stdout
    expect(ask("leaks", PEAK, path)["lost"]["bytes"], 0)


def test_a_realloc_that_shrinks_is_a_fall():
    path = heights("shrinks")
    expect((nearness(path), owners(path, "main")), (1, [("global buffer", 8 * MIB)]))


def test_a_delete_is_a_fall():
    record("holders.litl", PEAK, program("tests/peak/programs/holders.cpp"))
    expect((nearness("holders.litl"), owners("holders.litl", "mesh()")), (1, [("global kept", 300000)]))


def test_no_block_is_lost_while_threads_move_theirs():
    path = heights("moves", f"{PEAK}:25%")
    assert nearness(path) > 1 / 1.25 - 0.01
    for number in range(1, ask("stats", path)["snapshots"] + 1):
        answer = ask("leaks", f"--snapshot={number}", path)
        expect((answer["lost"]["bytes"], answer["indirectly_lost"]["bytes"]), (0, 0), number)


def test_a_forked_child_has_its_own_peak():
    path = heights("forks")
    answer = ask("types", PEAK, path)
    expect((answer["snapshot_heap_bytes"], answer["snapshot_peak_bytes"]), (10 * MIB, 10 * MIB))
    expect(ask("top", PEAK, path)["sites"][0]["live_bytes"], 8 * MIB, "the job's peak")
    assert b"choose one with --rank or --pid" in run("bitmap", "--color=pointers", PEAK, "-o", "a.png", path).stderr


def test_is_taken_in_a_handler_and_needs_little_of_a_fibres_stack():
    expect(owners(heights("handler"), "spike"), [("global buffer", 8 * MIB)])
    used = [int(record("fibre.litl", options, program("tests/peak/programs/heights.c"), "fibre")) for options in ("", PEAK)]
    expect(owners("fibre.litl", "spike"), [("global buffer", 8 * MIB)])
    assert used[1] < used[0] + 1024, used


def test_other_threads_sleep_on_until_the_programs_own_signal():
    said = record("sleepers.litl", PEAK, program("tests/peak/programs/bystanders.c"), "sleepers")
    assert ask("stats", "sleepers.litl")["snapshots"] > 10
    expect(said, b"0 woke early, 6 by the signal\n" if platform.machine() == "x86_64" else b"6 woke early, 0 by the signal\n")


def test_a_signal_that_comes_during_a_snapshot_ends_the_sleep():
    call("litl_record", PEAK, "-o", "meanwhile.litl", program("tests/peak/programs/bystanders.c"), "meanwhile")
    expect(ask("stats", "meanwhile.litl")["snapshots"], 1)


def test_a_thread_that_blocks_signals_is_waited_for_once():
    done = call("litl_record", PEAK, "-o", "deaf.litl", program("tests/peak/programs/bystanders.c"), "deaf")
    assert b"could not be stopped" in done.stderr
    pauses = [ask("stats", f"--snapshot={number}", "deaf.litl")["snapshot_pause_ns"] for number in range(1, 9)]
    assert min(pauses[1:]) < 100_000_000 <= pauses[0], "the wait is 100 ms"


def test_a_tiny_heap_has_one_at_its_exit():
    path = heights("tiny")
    expect((ask("stats", path)["snapshots"], owners(path, "main")), (1, [("global buffer", 100)]))


def test_explains_what_is_wrong():
    for value in "peak:0%", "peak:101%", "peak:", "peak:5%x", "peak:5%,peak:6%", "exit:5%":
        assert b"peak:N%" in call("litl_record", f"--snapshot={value}", "true", status=2).stderr, value
    assert b"record with litl_record --snapshot=peak" in run("types", PEAK, heights("tiny", "")).stderr
