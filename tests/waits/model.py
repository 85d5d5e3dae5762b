"""Random jobs, simulated step by step with their waits, ideal times and paths kept whole."""

import random
from collections import Counter

from jobs import ask, causes_of, expect, job, waits_of


class Simulation:
    def __init__(self, size, seed):
        self.draw, self.ranks, self.waits = random.Random(seed), job(size), Counter()
        self.now, self.ideal, self.useful = [0] * size, [0] * size, [0] * size
        self.stretches = []
        self.paths = [Counter() for _ in range(size)]
        self.comms = [list(range(size))] + [self.draw.sample(range(size), self.draw.randint(2, size)) for _ in range(3)]
        for number, members in list(enumerate(self.comms))[1:]:
            for rank in members:
                self.ranks[rank].comm(0, number, members)

    def work(self, rank):
        name, ns = self.draw.choice(["assemble", "solve", "pack"]), self.draw.randrange(1, 10**6)
        self.ranks[rank].call(name, self.now[rank], self.now[rank] + ns)
        for times in self.now, self.ideal, self.useful:
            times[rank] += ns
        self.paths[rank] = self.paths[rank] + Counter({name: ns})

    def meet(self, calls):
        """Each is a rank, its call's name and fields, the ranks that it needs, and a kind of wait."""
        now, ideal, paths = self.now[:], self.ideal[:], self.paths[:]
        for rank, name, fields, needed, kind in calls:
            last = max([rank, *needed], key=now.__getitem__)
            cause = min(needed, key=now.__getitem__) if kind == "early_reduce" else last
            if now[cause] > now[rank]:
                self.waits[kind, rank, cause] += now[cause] - now[rank]
                self.stretches.append((now[rank], now[cause], rank, cause))
            self.now[rank] = now[last] + 1
            self.ideal[rank] = max(ideal[each] for each in [rank, *needed])
            self.paths[rank] = paths[last] + Counter({name: 1})
            self.ranks[rank].call(name, now[rank], self.now[rank], **fields)

    def root_causes(self):
        times, totals = sorted({time for each in self.stretches for time in each[:2]}), Counter()
        for start, end in zip(times, times[1:]):
            awaited = {rank: cause for first, last, rank, cause in self.stretches if first <= start < last}
            for root in awaited:
                while root in awaited:
                    root = awaited[root]
                totals[root] += end - start
        return dict(totals)

    def step(self):
        comm = self.draw.randrange(len(self.comms))
        members, kind = self.comms[comm], self.draw.randrange(8)
        a, b = self.draw.sample(members, 2)
        for rank in members:
            self.work(rank)
        if kind < 4:
            source = {"peer": None, "tag": None, "results": {"peer": a, "tag": 0}} if kind % 2 else {"peer": a}
            self.meet([(a, "MPI_Ssend" if kind < 2 else "MPI_Send", {"comm": comm, "peer": b}, [b] * (kind < 2), "late_receiver"),
                       (b, "MPI_Recv", {"comm": comm, **source}, [a], "late_sender")])
        elif kind < 6:
            name, wait = [("MPI_Barrier", "wait_at_barrier"), ("MPI_Allreduce", "wait_at_nxn")][kind - 4]
            self.meet([(rank, name, {"comm": comm}, members, wait) for rank in members])
        elif kind == 6:
            self.meet([(rank, "MPI_Bcast", {"comm": comm, "root": a}, [a], "late_broadcast") for rank in members])
        else:
            self.meet([(rank, "MPI_Reduce", {"comm": comm, "root": a}, *(
                (set(members) - {a}, "early_reduce") if rank == a else ([], ""))) for rank in members])


def test_random_jobs_have_the_models_waits_efficiencies_and_path():
    for seed in range(6):
        model = Simulation(2 + seed, seed)
        for _ in range(150):
            model.step()
        for rank in model.comms[0]:
            model.work(rank)
        run, ideal, most = max(model.now), max(model.ideal), max(model.useful)
        path, mean = model.paths[model.now.index(run)], sum(model.useful) / len(model.useful)
        model.meet([(rank, "MPI_Finalize", {}, model.comms[0], "wait_at_finalize") for rank in model.comms[0]])
        files = [rank.write() for rank in model.ranks]
        got = ask("waits", files)
        expect((waits_of(got), got["notes"]), (dict(model.waits), []))
        expect(causes_of(got), model.root_causes())
        expect((got["efficiency"]["run_ns"], got["efficiency"]["ideal_ns"]), (run, ideal))
        for key, value in dict(parallel=mean / run, load_balance=mean / most, communication=most / run,
                               serialisation=most / ideal, transfer=ideal / run).items():
            assert abs(got["efficiency"][key] - value) < 1e-6, (key, got["efficiency"], value)
        expect({row["name"]: row["ns"] for row in ask("path", files)["regions"]}, dict(path))
