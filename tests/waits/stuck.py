"""Where forged jobs stopped, and which of them are deadlocks."""

from jobs import Process, ask, causes_of, expect, expect_note, job, run, waits_of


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


def test_calls_that_never_return_wait_until_the_end():
    a, b, c, d = ranks = killed(4)
    a.call("MPI_Barrier", 100, None)
    b.call("MPI_Irecv", 1, 2, peer=2, request=1).call("MPI_Wait", 200, None, request=1)
    c.begin("solve", 0)
    d.call("MPI_Ssend", 300, None, peer=1)
    for each in ranks:
        each.event("tick", 1000)
    got, path = ask("waits", ranks), ask("path", ranks)
    expect(waits_of(got), {("wait_at_barrier", 0, 2): 900, ("late_sender", 1, 2): 800, ("late_receiver", 3, 1): 700})
    expect(causes_of(got), {2: 2400})
    expect([(row["text"], row["ns"]) for row in path["regions"]], [("solve", 1000)])
    for answer in got, path:
        expect((answer["complete"], answer["missing"]), (False, ["spans"]))
        expect_note(answer, "4 processes were killed")
        expect_note(answer, "ends in a wait for rank 2, whose length it does not have")


def test_a_deadlock_is_the_finding_and_has_no_root_cause():
    a, b = ranks = killed(2)
    a.call("MPI_Recv", 100, None, peer=1).event("tick", 1000)
    b.call("MPI_Recv", 300, None, peer=0).event("tick", 1000)
    got = ask("waits", ranks)
    expect((waits_of(got), causes_of(got)), ({("late_sender", 0, 1): 900, ("late_sender", 1, 0): 700}, {1: 200}))
    expect(got["deadlock"], True)
    sentence = "The job is deadlocked: rank 0 and rank 1 wait for each other."
    expect((run("waits", ranks).splitlines()[0], ask("overview", ranks)["finding"]), (sentence, sentence))
    assert "deadlock" not in ask("waits --until 250ns", ranks)
    path = ask("path", ranks)
    expect([(row["rank"], row["ns"]) for row in path["threads"]], [(1, 300)])
    expect_note(path, "deadlocked")


def test_threads_that_never_return_wait_until_the_end():
    main = Process().call("pthread_join", 100, None, thread=101)
    main.is_killed = True
    main.thread().call("pthread_mutex_lock", 200, None, object=8, holder=102)
    main.thread().call("pthread_cond_wait", 300, None, object=16).event("tick", 1000)
    expect(waits_of(ask("waits", [main]), "tid", "caused_by_tid"),
           {("join", 100, 101): 900, ("mutex", 101, 102): 800, ("condition", 102, None): 700})
