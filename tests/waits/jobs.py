"""Forges jobs whose every call has a chosen time, and puts questions about them to litl_profile."""

import json
import os
import struct
import subprocess

from traces import metadata, stack_lines

START = 1_000_000
EVENT, BEGIN, END = 1, 2, 3
MPI, OMP, PTHREAD, CPU = 2, 3, 4, 7
OPERATIONS = {name: (tracer, operation) for tracer, names in {
    MPI: {1: "MPI_Init", 2: "MPI_Finalize", 4: "MPI_Pcontrol", 5: "mpi_skipped",
          10: "MPI_Send MPI_Ssend MPI_Isend MPI_Issend",
          11: "MPI_Recv MPI_Irecv", 12: "MPI_Sendrecv", 13: "MPI_Probe MPI_Iprobe", 22: "MPI_Wait MPI_Waitall MPI_Waitany",
          23: "MPI_Test", 26: "mpi_complete", 30: "MPI_Barrier MPI_Ibarrier", 31: "MPI_Bcast", 39: "MPI_Alltoallv",
          41: "MPI_Allreduce", 42: "MPI_Reduce", 52: "MPI_Comm_free", 53: "mpi_comm", 61: "MPI_Win_free",
          68: "MPI_Win_lock", 69: "MPI_Win_unlock", 71: "MPI_Win_post", 72: "MPI_Win_start", 73: "MPI_Win_complete",
          74: "MPI_Win_wait", 81: "MPI_File_close", 86: "MPI_File_write_all", 89: "MPI_File_set_view"},
    OMP: {1: "omp_fork", 2: "omp_parallel", 4: "omp_barrier", 5: "omp_taskwait", 7: "omp_task", 8: "omp_lock_wait",
          9: "omp_unlock"},
    PTHREAD: {2: "pthread_start", 3: "pthread_join", 4: "pthread_mutex_lock", 8: "pthread_cond_wait",
              10: "pthread_cond_signal"},
    CPU: {1: "cpu_sample"}}.items() for operation, text in names.items() for name in text.split()}


class Thread:
    """Times count from the start. A site is a function, and maybe @ and a line."""

    def __init__(self, tid):
        self.tid, self.events = tid, []

    def event(self, name, time, kind=EVENT, site=None, **fields):
        self.events.append((time, kind, name, site, fields))
        return self

    def begin(self, name, time, **fields):
        return self.event(name, time, BEGIN, **fields)

    def end(self, name, time, **fields):
        return self.event(name, time, END, **fields)

    def call(self, name, start, end, results=None, completes=(), **fields):
        """It is left open if it has no end."""
        if "peer" in fields or "root" in fields or name[4:] in ("Barrier", "Ibarrier", "Allreduce", "Alltoallv"):
            fields = {"comm": 0, "tag": 0, "bytes": 8, **fields}
        self.begin(name, start, **{key: value for key, value in fields.items() if value is not None})
        for request in completes:
            self.event("mpi_complete", end, request=request)
        return self if end is None else self.end(name, end, **results or {})

    def comm(self, time, number, members):
        return self.event("mpi_comm", time, comm=number, size=len(members), members=",".join(map(str, members)))

    def lose(self, time):
        return self.event("lost", time, None)


class Process(Thread):
    """It is its own main thread. With a `clock`, which is an offset and its error, it has a node of its own."""

    def __init__(self, rank=None, size=0):
        super().__init__(100 * (1 + (rank or 0)))
        self.rank, self.size, self.threads, self.host, self.clock = rank, size, [self], "node", None
        self.is_killed = False

    def thread(self):
        self.threads.append(Thread(self.tid + len(self.threads)))
        return self.threads[-1]

    def describe(self, path):
        own_start = START - (self.clock[0] if self.clock else 0)
        about = [(1, self.tid), (3, self.host), (4, path), (5, "./solver"), (9, "counter"), (10, own_start),
                 (11, 10**18), (20, 1 + (self.host != "node") * self.tid)]
        lines = [metadata(3, *about, *[(2, self.rank), (19, self.size)] * (self.rank is not None))]
        if self.clock:
            sync = struct.pack("<QQqIII12xqqQ24x", 1, 2, 0, self.rank, self.size, 1, own_start, START, self.clock[1])
            lines.append(["m", 9, *sync])
        return own_start, lines

    def write(self):
        path, ids, frames, lost = f"run.r{self.rank or 0}.litl", {}, {(): 0}, 0
        start, lines = self.describe(path)
        stacks = stack_lines(sorted({(event[3],) for thread in self.threads for event in thread.events if event[3]}), frames)
        for number, thread in enumerate(self.threads):
            lines.append(metadata(4, (1, number), (2, thread.tid), (4, "solver")))
            sequence = held = missing = 0
            for time, kind, name, site, fields in thread.events:
                if kind is None or held == 400:
                    lines.append(["p", 1, number + 1, number, sequence, missing, 0])
                    sequence, held, missing = sequence + 1, 0, int(kind is None)
                    lost += missing
                if kind is None:
                    continue
                types = [(field, 5 if isinstance(value, str) else 2 if field == "cpu_ns" else 1) for field, value in fields.items()]
                if (key := (kind, name, *types)) not in ids:
                    ids[key] = len(ids) + 1
                    items = [item for field, type in types for item in ((4, field), (5, type))]
                    lines.append(metadata(5, (1, ids[key]), (2, kind), (3, name), *items, *zip((7, 8), OPERATIONS.get(name, ()))))
                lines.append(["b", start + time, *record(ids[key], fields.values(), frames[(site,) if site else ()])])
                held += 1
            lines.append(["p", 1, number + 1, number, sequence, missing, 0])
        subprocess.run([os.environ["LITL_BUILD"] + "/tests/heap/forge", path, str(self.tid), str(2 * self.is_killed), str(lost)],
                       input="".join(" ".join(map(str, line)) + "\n" for line in lines + stacks), text=True, check=True)
        return path


def record(code, values, stack):
    words = b"".join(struct.pack("=q", 0 if isinstance(value, str) else value) for value in values)
    texts = b"".join(value.encode() + b"\0" for value in values if isinstance(value, str))
    return [code, 5, len(values), *words, *texts] if texts else [code, 4, *words, *struct.pack("=Q", stack)]


def job(size):
    """Its ranks have left MPI_Init at time 0."""
    return [Process(rank, size).call("MPI_Init", 0, 0).comm(0, 0, range(size)) for rank in range(size)]


def run(words, processes, is_consistent=True):
    """Every job is also read the general way, and on several threads in short rounds."""
    files = [each if isinstance(each, str) else each.write() for each in processes]
    done = subprocess.run(["litl_profile", *words.split(), *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if words == "waits --json" and is_consistent and all(map(os.path.isfile, files)):
        got = json.loads(done.stdout)
        expect(in_rounds(files, 8, LITL_PORTABLE="1")[:3],
               [got["waited_ns"], got.get("biggest_wait", {"ns": 0})["ns"], got.get("efficiency", {}).get("ideal_ns", 0)])
    return done.stdout


def in_rounds(files, events, **variables):
    """The time waited, the first cause's, the ideal run and the path, which any number of threads must agree on."""
    return [int(word) for word in subprocess.check_output([os.environ["LITL_BUILD"] + "/tests/waits/any_jobs", str(events), *files],
                                                          env={**os.environ, **variables}).split()]


def ask(words, processes, is_consistent=True):
    return json.loads(run(words + " --json", processes, is_consistent))


def expect(got, wanted):
    assert got == wanted, f"got {got}, wanted {wanted}"


def expect_note(result, text):
    assert any(text in note for note in result["notes"]), result["notes"]


def waits_of(result, who="rank", cause="caused_by"):
    totals = {}
    for row in result["waits"]:
        key = row["kind"], row[who], row.get(cause)
        totals[key] = totals.get(key, 0) + row["ns"]
    return totals


def causes_of(result):
    return {row["rank"]: row["ns"] for row in result["causes"]}
