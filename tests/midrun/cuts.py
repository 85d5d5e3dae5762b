"""Forged jobs whose ranks are cut at different times. What all of them have kept must give the
answers that the whole job gives for that time."""

import json
import os
import random
import subprocess
import sys

sys.path.insert(0, os.environ["LITL_SOURCE"] + "/tests/waits")
import jobs  # noqa: E402
from jobs import MPI, ask, expect, expect_note, in_rounds, job, waits_of  # noqa: E402
from model import Simulation  # noqa: E402

jobs.OPERATIONS.update({name: (MPI, operation) for name, operation in dict(
    MPI_Mprobe=14, MPI_Mrecv=11, MPI_Imrecv=11, MPI_Psend_init=20, MPI_Precv_init=20, MPI_Cancel=24, MPI_Request_free=25,
    mpi_cancelled=27, MPI_Comm_dup=50, MPI_Win_create=60, MPI_Win_fence=67, MPI_File_open=80,
    MPI_Send_init=20, mpi_start=10, mpi_psend=15, mpi_precv=16).items()})
WINDOW, FILE = 77, 88


class Everything(Simulation):
    """Adds all that lasts from one step to a later one. A rank never leaves a call before the partners
    that it needs have entered theirs."""

    def __init__(self, size, seed, has_doubts=True):
        """A wildcard or a cancel leaves later receives in doubt until it ends."""
        super().__init__(size, seed)
        self.has_doubts = has_doubts
        self.later, self.taken, self.all = [], [set() for _ in range(size)], range(size)
        self.next_id, self.has_epoch, self.has_lock, self.partitions = 100, False, False, []
        self.together("MPI_Win_create", comm=0, results={"window": WINDOW})
        self.together("MPI_File_open", comm=0, results={"file": FILE})

    def call(self, rank, name, after=(), **fields):
        self.work(rank)
        start = self.now[rank]
        self.now[rank] = max([start, *after]) + 1
        self.ranks[rank].call(name, start, self.now[rank], **fields)
        return start

    def together(self, name, **fields):
        for rank in self.all:
            self.work(rank)
        self.meet([(rank, name, fields, self.all, "") for rank in self.all])

    def number(self, rank):
        self.taken[rank].add(number := min(set(range(99)) - self.taken[rank]))
        return number

    def wait(self, rank, request, after=(), event="mpi_complete", **fields):
        self.work(rank)
        self.ranks[rank].begin("MPI_Wait", self.now[rank], request=request)
        self.now[rank] = max([self.now[rank], *after]) + 1
        self.ranks[rank].event(event, self.now[rank], request=request, **fields).end("MPI_Wait", self.now[rank])
        self.taken[rank].discard(request)

    def requests(self, a, b):
        wild = self.draw.choice([{}, {}, {"peer": None}, {"tag": None}] if self.has_doubts else [{}])
        send, receive = self.number(a), self.number(b)
        self.call(b, "MPI_Irecv", **{"peer": a, "request": receive, **wild})
        sent = self.call(a, "MPI_Isend", peer=b, request=send)
        yield
        self.wait(a, send)
        yield
        self.wait(b, receive, [sent], peer=a, tag=0, bytes=8)

    def in_flight(self, a, b):
        self.call(a, "MPI_Send", peer=b, tag=5)
        yield
        self.call(b, "MPI_Recv", [self.now[a]], peer=a, tag=5)

    def cancelled(self, a, b):
        if not self.has_doubts:
            return
        self.call(b, "MPI_Irecv", peer=a, request=(request := self.number(b)))
        yield
        self.call(b, "MPI_Cancel", request=request)
        yield
        self.wait(b, request, event="mpi_cancelled")

    def probed(self, a, b):
        sent, message = self.call(a, "MPI_Send", peer=b), self.number(b)
        self.call(b, "MPI_Mprobe", [sent], peer=a, results={"message": message})
        yield
        request = self.number(b) if self.draw.randrange(2) else None
        self.call(b, "MPI_Mrecv" if request is None else "MPI_Imrecv", peer=a, message=message, request=request)
        self.taken[b].discard(message)
        if request is not None:
            yield
            self.wait(b, request, peer=a, tag=0, bytes=8)

    def ibarrier(self, _a, _b):
        requests = [self.number(rank) for rank in self.all]
        starts = [self.call(rank, "MPI_Ibarrier", request=requests[rank]) for rank in self.all]
        for rank in self.all:
            yield
            self.wait(rank, requests[rank], starts)

    def collective_io(self, _a, _b):
        self.together("MPI_Win_fence", comm=0, window=WINDOW)
        yield
        self.together("MPI_File_write_all", comm=0, file=FILE)

    def epoch(self, a, b):
        if self.has_epoch:
            return
        self.has_epoch, window = True, {"comm": 0, "window": WINDOW}
        posted = self.call(b, "MPI_Win_post", members=str(a), **window)
        if self.draw.randrange(2):
            yield
        self.call(a, "MPI_Win_start", [posted], members=str(b), **window)
        yield
        self.call(b, "MPI_Win_wait", [self.call(a, "MPI_Win_complete", **window)], **window)
        self.has_epoch = False

    def lock(self, a, b):
        if self.has_lock:
            return
        self.has_lock, target = True, {"window": WINDOW, "peer": 0, "tag": None, "bytes": None}
        self.call(a, "MPI_Win_lock", self.now, exclusive=1, **target)
        yield
        self.call(b, "MPI_Win_lock", [self.call(a, "MPI_Win_unlock", **target)], exclusive=0, **target)
        self.call(b, "MPI_Win_unlock", **target)
        self.has_lock = False

    def communicator(self, a, b):
        comm = self.next_id = self.next_id + 1
        self.together("MPI_Comm_dup", comm=0)
        for rank in self.all:
            self.ranks[rank].comm(self.now[rank], comm, self.all)
        for _ in range(2):
            self.call(b, "MPI_Recv", [self.call(a, "MPI_Send", comm=comm, peer=b)], comm=comm, peer=a)
            self.together("MPI_Barrier", comm=comm)
            yield
        for rank in self.all:
            self.call(rank, "MPI_Comm_free", comm=comm)

    def partitioned(self, a, b):
        send, receive = self.number(a), self.number(b)
        self.call(a, "MPI_Psend_init", peer=b, request=send)
        self.call(b, "MPI_Precv_init", peer=a, request=receive)
        for _ in range(3):
            for rank, name, peer, request in (a, "mpi_psend", b, send), (b, "mpi_precv", a, receive):
                self.work(rank)
                self.ranks[rank].event(name, self.now[rank], comm=0, peer=peer, tag=0, request=request)
            sent = self.now[a]
            yield
            for rank, request in (a, send), (b, receive):
                self.wait(rank, request, [sent])
                self.taken[rank].add(request)
        for rank, request in (a, send), (b, receive):
            self.call(rank, "MPI_Request_free", request=request)
            self.taken[rank].discard(request)

    def play(self, steps):
        kinds = [self.requests] * 3 + [self.in_flight, self.cancelled, self.probed, self.ibarrier, self.collective_io,
                                       self.epoch, self.lock, self.partitioned] + [self.communicator] * 3
        while (steps := steps - 1) > 0 or self.later:
            self.step()
            if steps > 0:
                self.later.append(self.draw.choice(kinds)(*self.draw.sample(self.all, 2)))
            for each in self.draw.sample(self.later, (len(self.later) + 1) // 2):
                if next(each, self) is self:
                    self.later.remove(each)
        self.together("MPI_Finalize")
        return [rank.write() for rank in self.ranks]


def cut(files, starts, options=()):
    """A start is a time in the job, or None to keep all."""
    for path, start in zip(files, starts):
        subprocess.run(["litl_cut", *["--from", f"@{jobs.START + (start or 0)}"] * (start is not None), *options,
                        "-o", "cut." + path, path], check=True, stderr=subprocess.PIPE)
    return ["cut." + path for path in files]


def answer(words, files):
    got = ask(words, files, False)
    got.pop("kept", None)
    # Of the code around the start, a cut does not know which call came before it.
    got.get("biggest_wait", {}).pop("meanwhile", None)
    got["notes"] = [note for note in got["notes"] if "keeps only" not in note and "all its processes" not in note]
    return got


def expect_alike(got, wanted, what):
    if got != wanted and isinstance(got, list) and isinstance(wanted, list):
        got, wanted = [row for row in got if row not in wanted] or "another order", [row for row in wanted if row not in got]
    assert got == wanted, f"{what}: {got}, not {wanted}"


def expect_same(files, cuts, start, commands=("waits", "matrix", "path")):
    for command in commands:
        whole, part = answer(f"{command} --from @{jobs.START + start}", files), answer(command, cuts)
        for key in ["notes", "waits", *whole, *part]:
            expect_alike(part.get(key), whole.get(key), f"{command} from {start}, {key}")


def test_ranks_that_start_at_different_times_have_the_originals_answers():
    kinds = set()
    for seed in range(int(os.environ.get("LITL_SEEDS", 2))):
        model = Everything(3 - seed % 2 + seed // 2 % 3, seed)
        files = model.play(200)
        whole = ask("waits", files, False)
        kinds |= {kind for kind, _, _ in waits_of(whole)}
        assert whole["efficiency"]["ideal_ns"] and not whole["notes"], whole["notes"]
        for _ in range(3):
            starts = [model.draw.randrange(max(model.now) * 9 // 10) for _ in files]
            expect_same(files, cuts := cut(files, starts), max(starts))
        in_rounds(cuts, 8)
        again = cut(cuts, [later := (max(starts) + max(model.now)) // 2] * len(cuts))
        expect_same(files, again, later, ["waits"])
    assert kinds >= {"late_sender", "early_reduce", "late_post", "early_wait", "window_lock", "wait_at_nxn"}, kinds


def test_a_cut_that_ends_early_finds_no_fault_in_what_goes_on():
    model = Everything(3, 9, has_doubts=False)
    files = model.play(100)
    for _ in range(3):
        start, end = sorted(model.draw.sample(range(max(model.now) // 10, max(model.now) * 9 // 10), 2))
        window = f"--from @{jobs.START + start} --until @{jobs.START + end}"
        cuts = cut(files, [None] * 3, window.split())
        expect(answer("matrix", cuts), answer("matrix " + window, files))
        whole, part = answer("waits " + window, files), answer("waits", cuts)
        expect((part["notes"], part.get("deadlock")), ([], None))
        for key in "parallel", "load_balance", "run_ns":
            expect(part["efficiency"][key], whole["efficiency"][key])
        assert part["efficiency"]["ideal_ns"] and abs(part["waited_ns"] - whole["waited_ns"]) < whole["waited_ns"] / 20


def test_a_wait_that_outlasts_the_cut_counts_until_its_end():
    ranks = job(2)
    ranks[0].call("MPI_Recv", 100, 1001, peer=1).call("MPI_Finalize", 1100, 1101)
    ranks[1].call("MPI_Send", 1000, 1001, peer=0).call("MPI_Finalize", 1100, 1101)
    got = answer("waits", cut([rank.write() for rank in ranks], [200] * 2, ["--until", f"@{jobs.START + 700}"]))
    expect((waits_of(got), got["notes"]), ({("late_sender", 0, 1): 500}, []))


def stepping(steps, tags_of, lost=None, lag=0):
    """In each step, rank 1 waits 10 ns for the first of rank 0's messages, and takes them in the reverse order."""
    ranks = job(2)
    for step in range(steps):
        tags = tags_of(step)
        for i, tag in enumerate(tags):
            ranks[0].call("MPI_Send", 100 * step + 30 + i, 100 * step + 31 + i, peer=1, tag=tag, bytes=8 + i)
        for i, tag in enumerate(reversed(tags_of(step - lag) if step >= lag else [])):
            if step != lost:
                ranks[1].call("MPI_Recv", 100 * step + (50 + i if i else 20), 100 * step + 51 + i, peer=0, tag=tag)
    return ranks


def fields_of(name, path):
    lines = subprocess.check_output(["litl_print", "--format=jsonl", "--name", name, path], text=True)
    return [json.loads(line)["fields"] for line in lines.splitlines()]


def test_tags_that_never_stop_coming_stay_paired_in_little_room():
    for tags_of, lag in (lambda step: [3 * step, 3 * step + 1, 3 * step + 2], 0), (lambda step: [step % 2750 + 9999 * i for i in range(3)], 2):
        files = [rank.write() for rank in stepping(3300, tags_of, lag=lag)]
        for starts in (280_000, 320_031), (320_052, 280_000), (None, 320_020):
            cuts = cut(files, starts)
            assert len(counts := fields_of("mpi_count", cuts[1])) < 5 and any(each["digest"] for each in counts), counts
            expect_same(files, cuts, max(each or 0 for each in starts), ["waits", "matrix"])
        in_rounds(cuts, 512)


def test_a_digest_that_never_balances_pairs_nothing_and_still_shows_a_deadlock():
    ranks = stepping(4500, lambda step: [2 * step, 2 * step + 1], lost=5)
    for rank in ranks:
        rank.call("MPI_Recv", 450_000, None, peer=1 - rank.rank, tag=1)
        rank.is_killed = True
    ranks[0].thread().event("alive", 10**9)
    ranks[1].thread().event("alive", 10**9)
    cuts = cut([rank.write() for rank in ranks], [440_000] * 2)
    got = ask("waits", cuts, False)
    expect_note(got, "401 sends or receives, which cannot be paired")
    expect(waits_of(got), {("late_sender", 0, 1): 10**9 - 450_000, ("late_sender", 1, 0): 10**9 - 450_000})
    expect([row["rank"] for row in ask("where", cuts)["cycle"]], [0, 1])
    expect(ask("matrix", cuts)["unreceived"], [])


def test_a_message_from_before_the_cut_still_answers_an_open_request():
    for wild in {}, {"peer": None}:
        ranks = job(3)
        for rank in 0, 1:
            ranks[rank].comm(0, 5, [0, 1])
        ranks[1].call("MPI_Send", 10, 11, comm=5, peer=0).call("MPI_Recv", 200, None, peer=0)
        ranks[0].call("MPI_Irecv", 20, 21, **{"comm": 5, "peer": 1, "request": 0, **wild}).call("MPI_Irecv", 22, 23, peer=2, request=1)
        ranks[0].call("MPI_Waitall", 30, None, requests=2)
        ranks[2].call("MPI_Comm_dup", 40, 41)
        for rank in ranks:
            rank.event("alive", 10**9).is_killed = True
        got = ask("where", cut([rank.write() for rank in ranks], [100] * 3))
        expect((got["deadlock"], {row["rank"]: row["waits_for"] for row in got["threads"]}),
               (False, {0: [{"rank": 2}], 1: [{"rank": 0}], 2: []}))
        expect([(row.get("after"), row["since_ns"]) for row in got["threads"] if row["rank"] == 2], [(None, 100)])


def test_pauses_and_failures_before_the_cut_count_as_they_do_in_the_original():
    for seed, trouble in enumerate([
            lambda rank: rank.call("MPI_Pcontrol", 5, 6, level=0).call("MPI_Pcontrol", 7, 8, level=1)
            .event("mpi_skipped", 9, operation=10, comm=0, peer=1, tag=0, count=2),
            lambda rank: rank.call("MPI_Send", 5, 6, peer=1, results={"error": -1}),
            lambda rank: rank.call("MPI_Send", 5, 6, peer=1, results={"error": 3}),
            lambda rank: rank.call("MPI_Barrier", 5, 6, results={"error": 3})]):
        model = Simulation(2, seed)
        model.now = [10, 10]
        trouble(model.ranks[0])
        for _ in range(60):
            model.step()
        files, start = [rank.write() for rank in model.ranks], random.Random(seed).randrange(max(model.now) // 2)
        whole, part = answer(f"waits --from @{jobs.START + start}", files), answer("waits", cut(files, [start] * 2))
        for key in "waits", "efficiency":
            expect_alike(part.get(key), whole.get(key), f"{key} in job {seed}")


def test_freed_communicators_and_windows_go_unless_something_uses_them():
    ranks = job(2)
    for rank in ranks:
        for comm in range(1, 301):
            time, window = 100 * comm, {"comm": comm, "window": 1000 + comm}
            rank.comm(time, comm, [0, 1]).call("MPI_Win_create", time + 1, time + 2, comm=comm, results={"window": 1000 + comm})
            rank.call("MPI_Send" if rank.rank else "MPI_Recv", time + 3, time + 4, comm=comm, peer=1 - rank.rank)
            if comm == 2:
                rank.call("MPI_Send_init" if rank.rank else "MPI_Irecv", time + 5, time + 6, comm=comm, peer=1 - rank.rank, request=0)
            rank.call("MPI_Comm_free", time + 7, time + 8, comm=comm).call("MPI_Win_fence", time + 9, time + 10, **window)
            if comm != 1:
                rank.call("MPI_Win_free", time + 11, time + 12, **window)
        rank.call("MPI_Win_fence", 40_000 + 70 * rank.rank, 40_100, comm=1, window=1001)
    ranks[0].call("MPI_Wait", 40_200, 40_300, request=0, completes=[0])
    ranks[1].event("mpi_start", 40_250, comm=2, peer=0, tag=0, request=0)
    cuts = cut([rank.write() for rank in ranks], [39_000, 5_000])
    expect(sorted(each["comm"] for each in fields_of("mpi_comm", cuts[0])), [0, 1, 2, *range(285, 301)])
    assert len(fields_of("mpi_count", cuts[0])) < 100
    got = answer("waits", cuts)
    expect((waits_of(got), got["notes"]), ({("wait_at_barrier", 0, 1): 70, ("late_sender", 0, 1): 50}, []))
