"""What must hold when a job outgrows what the analyses keep."""

import os
import subprocess

from jobs import ask, expect, expect_note, in_rounds

BUILT = os.environ["LITL_BUILD"] + "/tests/waits"


def halo(name, *words):
    os.mkdir(name)
    return int(subprocess.check_output([BUILT + "/halo", name, *words]))


def test_a_message_that_is_never_received_changes_no_figure():
    waited = halo("plain", "3", "1500000")
    halo("stray", "3", "1500000", "stray")
    plain, stray = ask("waits", ["plain"]), ask("waits", ["stray"])
    expect((stray["waited_ns"], stray["efficiency"], stray["notes"]), (waited, plain["efficiency"], []))
    expect(sum(row["ns"] for row in plain["causes"]), waited)
    expect(ask("matrix", ["stray"])["never_received"], 3)


def test_samples_and_given_up_messages_are_the_same_on_any_number_of_threads():
    waited = halo("mixed", "3", "2400000", "stray")
    got = ask("waits", ["mixed"])
    expect(got["biggest_wait"]["is_estimate"], True)
    expect(in_rounds(["mixed"], 4096)[:3], [waited, got["biggest_wait"]["ns"], got["efficiency"]["ideal_ns"]])


def test_a_long_path_keeps_its_length_and_about_its_shares():
    halo("long", "2", "20000000")
    whole = ask("path", ["long"])
    expect((whole["is_estimate"], whole["path_ns"]), (True, 2 * 10**7 // 32 * 100_000 - 1))
    expect_note(whole, "estimated")
    # Each step works for the longer of two times that are even up to half a step.
    work, = (row["share"] for row in whole["regions"] if row.get("after") == "MPI_Allreduce")
    assert abs(work - 1 / 3) < 0.01, work
