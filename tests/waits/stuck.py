"""Where forged jobs stopped, and which of them are deadlocks."""

from jobs import Process, ask, expect, job, run


def killed(size):
    ranks = job(size)
    for each in ranks:
        each.is_killed = True
    return ranks


def cycle_of(processes, key="rank"):
    got = ask("where", processes)
    expect(got["deadlock"], bool(got["cycle"]))
    return sorted(step[key] for step in got["cycle"])


def test_lists_open_spans_outermost_first_and_groups_like_ranks():
    ranks = killed(5)
    for rank, each in enumerate(ranks):
        each.begin("step", 10).call("pack", 20, 30)
        each.call("solve" if rank == 2 else "MPI_Barrier", 100 + rank, None, site="main@4")
    got = ask("where", ranks)
    expect([(row["rank"], row["tid"], row["inside"], row["since_ns"], row["waits_for"]) for row in got["threads"][:2]],
           [(2, 300, ["step", "solve"], 102, []), (0, 100, ["step", "MPI_Barrier"], 100, [{"rank": 2}])])
    assert not got["deadlock"] and "ranks 0-1,3-4, since 0.100 us" in run("where", ranks)
    expect([row["inside"] for row in ask("where --until 25ns --rank 1", ranks)["threads"]], [["step", "pack"]])


def test_receives_deadlock_unless_a_message_is_on_its_way():
    for tag, cycle in (1, [0, 1]), (0, []):
        a, b = ranks = killed(2)
        a.call("MPI_Send", 5, 6, peer=1, tag=tag).call("MPI_Recv", 10, None, peer=1)
        b.call("MPI_Probe" if tag else "MPI_Recv", 10, None, peer=0)
        expect(cycle_of(ranks), cycle)


def test_a_wildcard_is_stuck_only_if_every_sender_is():
    a, b, c = ranks = killed(3)
    a.call("MPI_Recv", 10, None, peer=None)
    b.call("MPI_Ssend", 10, None, peer=0, tag=3)
    expect(cycle_of(ranks), [])
    c.begin("MPI_Finalize", 20)
    expect(cycle_of(ranks), [0, 1])
    expect(cycle_of([a, b]), [])


def test_a_waitall_needs_every_request_and_a_waitany_one():
    for name, cycle in ("MPI_Waitall", [0, 1]), ("MPI_Waitany", []):
        a, b, _ = ranks = killed(3)
        a.call("MPI_Irecv", 1, 2, peer=1, request=1).call("MPI_Irecv", 3, 4, peer=2, request=2).call(name, 5, None, requests=2)
        b.call("MPI_Ibarrier", 1, 2, request=7).call("MPI_Wait", 5, None, request=7)
        expect(cycle_of(ranks), cycle)


def test_different_collectives_deadlock_and_equal_ones_do_not():
    for name, cycle in ("MPI_Allreduce", [0, 1]), ("MPI_Barrier", []):
        a, b = ranks = killed(2)
        a.call("MPI_Barrier", 10, None)
        b.call(name, 10, None)
        expect(cycle_of(ranks), cycle)


def test_no_deadlock_is_claimed_if_calls_are_missing_or_another_thread_may_send():
    for spoil in (lambda b: b.lose(7), lambda b: b.thread().call("MPI_Send", 5, 6, peer=-1)):
        a, b = ranks = killed(2)
        spoil(b)
        a.call("MPI_Recv", 10, None, peer=1)
        b.call("MPI_Recv", 10, None, peer=0)
        expect(cycle_of(ranks), [])


def test_a_lock_held_into_a_barrier_deadlocks_and_a_joined_worker_is_outside():
    main = Process()
    main.is_killed, worker = True, main.thread()
    for each in main, worker:
        each.begin("omp_parallel", 10, primary=100, level=1)
    main.call("omp_lock_wait", 20, 21, lock=8).begin("omp_barrier", 30)
    worker.call("omp_lock_wait", 25, None, lock=8)
    expect(cycle_of([main], "tid"), [100, 101])
    worker.events[1:] = []
    worker.begin("omp_barrier", 40)
    main.end("omp_barrier", 50).end("omp_parallel", 50)
    expect([row["inside"] for row in ask("where", [main])["threads"]], [[], []])
