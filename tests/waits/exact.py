"""Waits, paths, efficiencies and matrices of forged jobs, against figures worked out by hand."""

from jobs import Process, ask, causes_of, expect, expect_note, in_rounds, job, run, waits_of


def thread_waits(process):
    return waits_of(ask("waits", [process]), "tid", "caused_by_tid")


def regions_of(result):
    return {row.get("name", row["text"]): row["ns"] for row in result["regions"]}


def late_sender():
    a, b = ranks = job(2)
    a.call("MPI_Recv", 100, 1010, peer=1, site="main@30").begin("MPI_Finalize", 1200)
    b.call("prepare", 0, 50).call("assemble", 50, 1000, site="fem@88").call("MPI_Send", 1000, 1005, peer=0)
    b.begin("MPI_Finalize", 1200)
    return ranks


def test_a_send_to_another_worker_waits_for_its_receiver_however_long_it_takes():
    """Past 4.3 s, its times do not fit the short record."""
    for pause, delay in (100, 500), (5 * 10**9, 500), (100, 5 * 10**9):
        a, b = ranks = job(2)
        for start in range(10, 10**11, 10**10):
            waiting = start + pause
            a.call("MPI_Isend", start, start + 5, peer=1, request=1).call("MPI_Wait", waiting, waiting + delay + 9, completes=[1])
            b.call("MPI_Recv", waiting + delay, waiting + delay + 8, peer=0)
        expect(waits_of(ask("waits", ranks)), {("late_receiver", 0, 1): 10 * delay})
        expect(in_rounds([each.write() for each in ranks], 64)[:2], [10 * delay] * 2)


def test_names_the_line_the_cause_and_what_it_was_doing():
    row, = ask("waits", late_sender())["waits"]
    expect([row[key] for key in ("kind", "rank", "caused_by", "ns", "call", "file", "line")],
           ["late_sender", 0, 1, 900, "MPI_Recv", "main.c", 30])
    expect(run("waits", late_sender()).splitlines()[0],
           "37.5% of the run is waiting for rank 1, which spends it in `assemble` at fem.c:88.")


def test_without_spans_the_cause_is_in_its_samples_or_between_its_calls():
    a, b = ranks = job(2)
    a.call("MPI_Send", 0, 1, peer=1).call("MPI_Recv", 100, 1110, peer=1)
    b.call("MPI_Recv", 5, 10, peer=0, site="main@3").event("cpu_sample", 90, site="early", cpu_ns=80)
    for time, site in (300, "fem@88"), (500, "fem@88"), (700, "fem@90"):
        b.event("cpu_sample", time, site=site, cpu_ns=200)
    b.call("MPI_Send", 1100, 1105, peer=0, site="main@9")
    expect([(row["text"], row["ns"]) for row in ask("waits", ranks)["biggest_wait"]["meanwhile"]],
           [("fem at fem.c:88", 600), ("the code between MPI_Recv at main.c:3 and MPI_Send at main.c:9", 400)])


def test_a_waitall_waits_for_its_latest_sender_and_then_for_a_receiver():
    a, b, c, d = ranks = job(4)
    a.call("MPI_Irecv", 1, 2, peer=1, request=1).call("MPI_Irecv", 3, 4, peer=2, request=2)
    a.call("MPI_Isend", 5, 6, peer=3, request=3).call("MPI_Waitall", 10, 900, requests=3, completes=(1, 2, 3))
    b.call("MPI_Send", 500, 501, peer=0)
    c.call("MPI_Send", 300, 301, peer=0)
    d.call("MPI_Recv", 800, 950, peer=0)
    expect(waits_of(ask("waits", ranks)), {("late_sender", 0, 1): 490, ("late_receiver", 0, 3): 300})


def test_neither_a_test_nor_an_eager_send_waits():
    a, b = ranks = job(2)
    a.call("MPI_Irecv", 1, 2, peer=1, request=1).call("MPI_Test", 10, 400, {"count": 50, "inside": 90})
    a.call("MPI_Test", 410, 600, completes=(1,)).call("MPI_Send", 600, 610, peer=1).begin("MPI_Finalize", 1000)
    b.call("MPI_Send", 500, 510, peer=0).call("MPI_Recv", 700, 990, peer=0).begin("MPI_Finalize", 1000)
    got = ask("waits", ranks)
    expect(got["waits"], [])
    expect(got["efficiency"]["most_useful_ns"], 1000 - 1 - 90 - 190 - 10)


def polling_job(poll, polls):
    """Rank 0 polls for rank 1's message, and rank 2 waits for rank 0 all that time."""
    a, b, c = ranks = job(3)
    if poll == "MPI_Test":
        a.call("MPI_Irecv", 0, 0, peer=1, request=1).call(poll, 0, 300_010, polls).call(poll, 300_020, 300_030, completes=(1,))
    else:
        a.call(poll, 0, 300_010, polls).call(poll, 300_020, 300_025, {"comm": 0, "peer": 1, "tag": 0})
        a.call("MPI_Recv", 300_025, 300_030, peer=1)
    a.call("MPI_Send", 400_000, 400_000, peer=2).begin("MPI_Finalize", 400_000)
    b.call("MPI_Send", 300_000, 300_000, peer=0).call("MPI_Send", 400_000, 400_000, peer=-1).begin("MPI_Finalize", 400_000)
    c.call("MPI_Recv", 0, 400_000, peer=0).begin("MPI_Finalize", 400_000)
    return ranks


def test_the_path_and_chains_go_through_a_spin_but_not_through_work_between_polls():
    for poll in "MPI_Test", "MPI_Iprobe":
        for count, wanted in (1000, {1: 300_000, 0: 100_000}), (10, {0: 400_000}):
            ranks = polling_job(poll, {"count": count, "inside": 1000})
            got = ask("waits", ranks)
            expect((waits_of(got), causes_of(got)), ({("late_sender", 2, 0): 400_000}, wanted))
            expect({row["rank"]: row["ns"] for row in ask("path", ranks)["threads"]}, wanted)


def test_the_work_between_polls_is_not_theirs():
    a, b = ranks = job(2)
    a.call("MPI_Test", 0, 1000, {"count": 40, "inside": 100}).call("MPI_Send", 1000, 1000, peer=1)
    b.call("MPI_Recv", 500, 1001, peer=0)
    between = "the code between MPI_Test and MPI_Test"
    expect(regions_of(ask("path", ranks)), {between: 900, "MPI_Test": 100, "MPI_Recv": 1})
    expect(regions_of({"regions": ask("waits", ranks)["biggest_wait"]["meanwhile"]}), {between: 450, "MPI_Test": 50})
    a.events[4:4] = Process().event("cpu_sample", 700, site="fem@88", cpu_ns=500).events
    expect(regions_of(ask("path", ranks)), {between: 450, "fem": 450, "MPI_Test": 100, "MPI_Recv": 1})
    a, = job(1)
    a.begin("solve", 0).call("MPI_Probe", 0, 10, {"count": 9, "inside": 200})
    a.call("MPI_Test", 10, 1000, {"count": 9, "inside": 100}).end("solve", 1000)
    expect(regions_of(ask("path", [a])), {"solve": 700, "MPI_Probe": 200, "MPI_Test": 100})


def test_a_chain_of_waits_is_charged_to_its_root():
    ranks = job(4)
    ranks[0].call("assemble", 0, 700).call("MPI_Send", 700, 700, peer=1)
    for rank, time in (1, 700), (2, 710), (3, 720):
        ranks[rank].call("MPI_Recv", 100 * rank, time, peer=rank - 1).call("pack", time, time + 10)
        ranks[rank].call("MPI_Send", time + 10, time + 10, peer=rank + 1 if rank < 3 else -1)
    got = ask("waits", ranks)
    expect(waits_of(got), {("late_sender", 1, 0): 600, ("late_sender", 2, 1): 510, ("late_sender", 3, 2): 420})
    expect(causes_of(got), {0: 600 + 500 + 400, 1: 20, 2: 10})
    expect(regions_of({"regions": got["biggest_wait"]["meanwhile"]}), {"assemble": 1500})
    expect(causes_of(ask("waits --rank 3 --from 500ns", ranks)), {0: 200, 1: 10, 2: 10})


def test_the_collective_calls_of_files_and_windows_wait():
    for name, field in ("MPI_File_close", "file"), ("MPI_File_write_all", "file"), ("MPI_Win_free", "window"), (
            "MPI_File_set_view", "file"):
        a, b = ranks = job(2)
        a.call(name, 10, 20, comm=0, **{field: 6}).call(name, 100, 410, comm=0, **{field: 5})
        b.call("assemble", 0, 400).call(name, 400, 405, comm=0, **{field: 5}).call(name, 406, 407, comm=0, **{field: 6})
        expect(waits_of(ask("waits", ranks)), {("wait_at_nxn", 0, 1): 300})
        expect(regions_of(ask("path", ranks)), {"assemble": 400, name: 10})


def test_freeing_a_communicator_waits_and_need_not_be_done_by_all():
    a, b = ranks = job(2)
    for each in ranks:
        each.comm(0, 5, (0, 1)).comm(0, 6, (0, 1))
    a.call("MPI_Comm_free", 100, 410, comm=5).call("MPI_Comm_free", 420, 430, comm=6)
    b.call("MPI_Comm_free", 400, 405, comm=5)
    got = ask("waits", ranks)
    expect((waits_of(got), got["notes"]), ({("wait_at_nxn", 0, 1): 300}, []))


def test_an_epoch_waits_for_its_posts_in_either_call_and_for_its_last_origin():
    target, a, b = ranks = job(3)
    on = {"comm": 0, "window": 7}
    for start in 0, 1000:
        target.call("MPI_Win_post", start + 300, start + 301, members="1-2", **on).call("MPI_Win_wait", start + 400, start + 910, **on)
        a.call("MPI_Win_start", start + 100, start + 310, members="0", **on).call("MPI_Win_complete", start + 900, start + 905, **on)
        b.call("MPI_Win_start", start + 10, start + 11, members="0", **on).call("MPI_Win_complete", start + 250, start + 320, **on)
    expect(waits_of(ask("waits", ranks)), {("late_post", 1, 0): 400, ("late_post", 2, 0): 100, ("early_wait", 0, 1): 1000})
    expect(ask("matrix", ranks)["pairs"], [])
    a.events[7:7] = Process().call("MPI_Pcontrol", 950, 951, level=0).events
    expect(waits_of(ask("waits", ranks)), {("late_post", 1, 0): 200, ("late_post", 2, 0): 100, ("early_wait", 0, 1): 500})


def test_a_windows_lock_waits_for_a_holder_that_excludes_it():
    for held, wanted, target, waits in (1, 0, 2, True), (0, 1, 2, True), (0, 0, 2, False), (1, 1, 0, False):
        a, b, _ = ranks = job(3)
        a.call("MPI_Win_lock", 10, 11, window=7, peer=2, exclusive=held).call("MPI_Win_unlock", 500, 505, window=7, peer=2)
        b.call("MPI_Win_lock", 100, 510, window=7, peer=target, exclusive=wanted).call("MPI_Win_unlock", 600, 601, window=7, peer=target)
        expect(waits_of(ask("waits", ranks)), {("window_lock", 1, 0): 400} if waits else {})


def test_shares_are_of_the_same_time_as_the_regions_are():
    ranks = late_sender()
    for total in 2400, 2400 + 70:
        expect((ask("waits", ranks)["thread_ns"], sum(row["exclusive_ns"] for row in ask("flat", ranks)["regions"]) <= total), (total, True))
        ranks[0].thread().call("solve", 30, 100)


def test_a_large_message_waits_for_a_partner_that_has_posted_it_and_works():
    for blocking, posting, kind in ("MPI_Send", "MPI_Irecv", "late_receiver"), ("MPI_Recv", "MPI_Isend", "late_sender"):
        for size, unit, end, waits in ((10**6, 1000, 420, True), (8, 1000, 420, False), (10**6, 1000, 390, False),
                                     (10**6, 1000, 900, False), (10**6, 1, 420, False)):
            a, b = ranks = job(2)
            a.call(blocking, 100 * unit, end * unit, peer=1, bytes=size)
            b.call(posting, 0, 0, peer=0, request=1, bytes=size).call("solve", 0, 400 * unit)
            b.call("MPI_Wait", 400 * unit, 410 * unit, request=1, completes=(1,))
            expect(waits_of(ask("waits", ranks)), {(kind, 0, 1): 300 * unit} if waits else {})
            if waits:
                expect(regions_of(ask("path", ranks)), {"solve": 400 * unit, blocking: 20 * unit})


def test_a_wait_is_never_longer_than_its_call():
    a, b = ranks = job(2)
    a.call("MPI_Recv", 100, 200, peer=1).call("MPI_Barrier", 300, 350).call("MPI_Alltoallv", 400, 410)
    b.call("MPI_Send", 250, 260, peer=0).call("MPI_Barrier", 390, 395).call("MPI_Alltoallv", 900, 910)
    expect(waits_of(ask("waits", ranks)), {("late_sender", 0, 1): 100, ("wait_at_barrier", 0, 1): 50})


def test_a_non_blocking_collective_waits_where_it_completes():
    a, b = ranks = job(2)
    a.call("MPI_Ibarrier", 10, 20, request=4).call("MPI_Wait", 300, 520, request=4, completes=(4,))
    b.call("MPI_Ibarrier", 500, 505, request=1).call("MPI_Wait", 700, 720, request=1, completes=(1,))
    expect(waits_of(ask("waits", ranks)), {("wait_at_barrier", 0, 1): 200})


def test_filters_choose_whose_waits_count_and_clip_them():
    expect(waits_of(ask("waits --rank 0 --from 300ns --until 700ns", late_sender())), {("late_sender", 0, 1): 400})
    expect(ask("waits --rank 1", late_sender())["waits"], [])
    expect(regions_of(ask("path --from 20ns --until 700ns", late_sender())), {"prepare": 30, "assemble": 650})
    expect(ask("waits --from 500ns", late_sender())["efficiency"]["mean_useful_ns"], (190 + 695) // 2)


def test_a_wait_within_the_clocks_error_is_no_finding():
    a, b = ranks = job(2)
    a.clock, b.clock, b.host = (0, 0), (-5_000_000_000, 300), "other"
    a.call("MPI_Recv", 100, 400, peer=1).call("MPI_Recv", 1000, 3000, peer=1)
    b.call("MPI_Send", 350, 360, peer=0).call("MPI_Send", 2900, 2910, peer=0)
    got = ask("waits", ranks)
    expect((waits_of(got), got["uncertain_ns"]), ({("late_sender", 0, 1): 1900}, 250))
    expect_note(got, "within the clocks' error")
    a.clock = b.clock = None
    got = ask("waits", ranks)
    expect((got["waits"], got["uncertain_ns"]), ([], 2150))
    expect_note(got, "error is unknown")


def three_rounds():
    ranks = job(3)
    for start in 0, 1000, 2000:
        for rank, each in enumerate(ranks):
            each.call("MPI_Barrier", start + 100 * (1 + rank), start + 310)
    return ranks


def test_a_missing_rank_leaves_the_waits_for_the_others():
    got = ask("waits", three_rounds()[:2])
    expect((waits_of(got), got["missing"]), ({("wait_at_barrier", 0, 1): 300}, ["ranks"]))
    expect_note(got, "3 collectives lack a member")
    expect_note(got, "the efficiencies are unknown")
    assert "efficiency" not in got


def test_collectives_are_paired_again_after_a_pause():
    ranks = three_rounds()
    ranks[2].events[5:7] = Process().call("MPI_Pcontrol", 500, 501, level=0).event(
        "mpi_skipped", 1400, comm=0, count=1, operation=30).events
    got = ask("waits", ranks)
    expect(waits_of(got), {("wait_at_barrier", 0, 2): 400, ("wait_at_barrier", 1, 2): 200, ("wait_at_barrier", 0, 1): 100})
    expect(got["missing"], ["pause"])


def test_nothing_is_paired_with_a_rank_that_has_lost_events_or_count():
    for gap, events in (("lost_events", Process().lose(500).events),
                        ("pause", Process().call("MPI_Pcontrol", 500, 501, level=0).event("mpi_skipped", 502).events)):
        ranks = three_rounds()
        ranks[2].events[5:7] = events
        got = ask("waits", ranks)
        expect(waits_of(got), {("wait_at_barrier", 0, 2): 200, ("wait_at_barrier", 1, 2): 100, ("wait_at_barrier", 0, 1): 200})
        expect(got["missing"], [gap])


def team(size):
    main = Process()
    threads = [main.event("omp_fork", 100, primary=100, level=1)] + [main.thread() for _ in range(1, size)]
    return [each.begin("omp_parallel", 110, primary=100, level=1) for each in threads]


def test_tasks_in_a_barrier_are_no_wait_and_the_path_goes_through_the_team():
    main, worker = threads = team(2)
    main.begin("omp_barrier", 200).call("omp_task", 250, 400).end("omp_barrier", 1010)
    worker.call("solve", 110, 1000).call("omp_barrier", 1000, 1010)
    for each in threads:
        each.end("omp_parallel", 1010)
    main.call("write", 1010, 1500)
    expect(thread_waits(main), {("omp_barrier", 100, 101): 50 + 600})
    expect(regions_of(ask("path", [main])),
           {"solve": 890, "write": 490, "omp_barrier": 10, "the code before omp_parallel": 110})


def test_a_taskwait_waits_for_the_thread_with_the_last_task():
    main, worker = team(2)
    main.call("omp_taskwait", 200, 710)
    worker.begin("omp_barrier", 150).call("omp_task", 150, 700)
    expect(thread_waits(main), {("omp_tasks", 100, 101): 500})


def test_each_holder_of_a_lock_answers_for_its_own_time():
    a, b, c = team(3)
    a.call("omp_lock_wait", 120, 121, lock=8).event("omp_unlock", 500, lock=8)
    b.call("omp_lock_wait", 200, 505, lock=8).event("omp_unlock", 600, lock=8)
    c.call("omp_lock_wait", 300, 605, lock=8).event("omp_unlock", 610, lock=8).call("omp_lock_wait", 700, 720, lock=8)
    b.call("pthread_mutex_lock", 1000, 1400, object=16, holder=100)
    c.call("pthread_mutex_lock", 1100, 1450, object=16, holder=100)
    expect(thread_waits(a), {("omp_lock", 101, 100): 300, ("omp_lock", 102, 100): 200, ("omp_lock", 102, 101): 95,
                             ("mutex", 101, 100): 400, ("mutex", 102, 100): 300, ("mutex", 102, 101): 50})


def test_a_condition_that_times_out_has_no_cause():
    main = Process().call("pthread_cond_wait", 100, 500, object=8).call("pthread_cond_wait", 600, 700, {"error": 110}, object=8)
    main.thread().event("pthread_cond_signal", 490, object=8)
    expect(thread_waits(main), {("condition", 100, 101): 400, ("condition", 100, None): 100})


def test_the_matrix_has_pairs_sizes_and_what_was_never_received():
    a, b, c = ranks = job(3)
    a.call("MPI_Send", 10, 11, peer=1, bytes=1000).call("MPI_Send", 20, 21, peer=1, bytes=0)
    a.call("MPI_Send", 30, 31, peer=2, bytes=24, tag=9, site="main@5").call("MPI_Send", 32, 33, peer=-1)
    b.call("MPI_Recv", 40, 41, {"bytes": 1000}, peer=0).call("MPI_Recv", 42, 43, {"peer": 0, "bytes": 0}, peer=None)
    c.call("MPI_Send", 50, 51, {"error": 6}, peer=0)

    def pairs(words, processes, key="pairs"):
        return [(row["from"], row["to"], row["messages"], row["bytes"]) for row in ask(words, processes)[key]]

    got = ask("matrix", ranks)
    expect(pairs("matrix", ranks), [(0, 1, 2, 1000), (0, 2, 1, 24)])
    expect([(row["least_bytes"], row["messages"]) for row in got["sizes"]], [(0, 1), (16, 1), (512, 1)])
    expect([(row["to"], row["tag"], row["line"]) for row in got["unreceived"]], [(2, 9, 5)])
    expect(pairs("matrix --rank 2", ranks), [(0, 2, 1, 24)])
    expect(pairs("matrix --from 15ns --until 25ns", ranks), [(0, 1, 1, 0)])
    expect(pairs("matrix", [b, c]), [(0, 1, 2, 1000)])
    expect(pairs("matrix", [a, b], "unreceived"), [])


def test_a_trace_with_no_calls_says_how_to_record_them():
    for command in "waits", "path", "matrix", "where":
        expect_note(ask(command, [Process().event("tick", 5)]), "litl_record --trace mpi")
