"""What must hold when a trace lies, or memory runs out."""

import os
import subprocess
import sys

from jobs import ask, expect, expect_note, in_rounds, job, run, waits_of

TESTS, BUILT = os.environ["LITL_SOURCE"] + "/tests", os.environ["LITL_BUILD"] + "/tests/waits"


def test_answers_for_traces_whose_calls_make_no_sense():
    files = ["run.r0.litl", "run.r1.litl"]
    for seed in range(4):
        subprocess.run([sys.executable, "-B", TESTS + "/messages/lies.py", "lies", str(seed)], check=True)
        for command, key in ("waits", "waits"), ("path", "regions"), ("matrix", "pairs"), ("where", "threads"):
            assert key in ask(command, files, is_consistent=False) and run(command, files)
        in_rounds(files, 8)


def test_ranks_that_list_different_members_do_not_meet():
    for lists, wanted in (([(0, 1), (0, 1), (0, 1, 2, 3), (0, 1, 2, 3)], {("wait_at_barrier", 0, 1): 10, ("wait_at_barrier", 2, 3): 10}),
                          ([(0, 1), (0, 1), (0, 1), (3,)], {("wait_at_barrier", 0, 1): 10})):
        ranks = job(4)
        for number, (each, members) in enumerate(zip(ranks, lists)):
            each.comm(5 - number, 7, members).call("MPI_Barrier", 10 + 10 * number, 50, comm=7)
        result = ask("waits", ranks)
        expect(waits_of(result), wanted)
        expect_note(result, "lacks a member")


def test_a_lack_of_memory_is_returned():
    a, b = ranks = job(2)
    for each in ranks:
        each.is_killed = True
        each.call("MPI_Ibarrier", 1, 2, request=1).call("MPI_Wait", 3, 9, request=1, completes=(1,))
    a.call("MPI_Recv", 10, 90, peer=1, site="main@3").call("MPI_Barrier", 300, None)
    b.event("cpu_sample", 70, site="solve", cpu_ns=20).call("MPI_Send", 80, 81, peer=0).call("MPI_Send", 82, 83, peer=0)
    for time, each in (100, b), (150, b.thread()):
        each.begin("omp_parallel", 95, primary=200, level=1).call("omp_lock_wait", 96, time - 2, lock=8)
        each.event("omp_unlock", time, lock=8).call("omp_barrier", time, 160)
    b.call("MPI_Recv", 400, None, peer=None)
    done = subprocess.run([BUILT + "/no_memory", a.write(), b.write()], capture_output=True, text=True)
    assert done.returncode == 0 and "\nok 1" in done.stdout, done.stdout + done.stderr
