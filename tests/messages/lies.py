"""Forges the calls of two ranks. Usage: lies.py lies SEED, for any operations, kinds and fields, or
lies.py loss MESSAGE"""

import os
import random
import sys

sys.path[:0] = [os.path.dirname(__file__) + folder for folder in ("/../convert", "/../heap")]
from awkward import BEGIN, END, EVENT, INT, STRING, Process  # noqa: E402
from traces import metadata  # noqa: E402

MPI, OMP, PTHREAD, IO, CPU = 2, 3, 4, 5, 7
OPERATIONS = {MPI: [*range(10, 17), *range(10, 13), *range(20, 28), 26, 26, 30, 31, 47, 50, 53, *range(60, 90), 255],
              OMP: range(12), PTHREAD: range(4), IO: [*range(8), 17, 19], CPU: [1, 2], 99: [1]}
FIELDS = {MPI: "comm peer tag bytes request message window file root source error members path size",
          OMP: "primary level thread task lock", PTHREAD: "thread error", IO: "fd path to_fd to_path bytes error",
          CPU: "cpu_ns", 99: "location"}
TEXTS = ["0-1", "1,0", "x,0", "0-2000000000", "1-0:0", "5-", "", '"\n']


class Liar(Process):
    def call(self, tracer, operation, kind, name, fields):
        key = kind, name, tuple(field[:2] for field in fields)
        if key not in self.ids:
            self.ids[key] = len(self.ids) + 1
            items = [item for field in fields for item in ((4, field[0]), (5, field[1]))]
            self.lines.append(metadata(5, (1, self.ids[key]), (2, kind), (3, name), *items, (7, tracer), (8, operation)))
        self.add(kind, name, *fields, gap=random.randrange(3))


def any_fields(tracer, share):
    return [(name, STRING, random.choice(TEXTS)) if (name in ("members", "path", "to_path")) != (random.random() < .02)
            else (name, INT, random.choice([0] * 12 + [1] * 6 + [-1, -2, 2**31, -2**63]))
            for name in FIELDS[tracer].split() if random.random() < (.05 if name == "error" else share)][:10]


def lies(seed):
    random.seed(seed)
    for rank in range(2):
        process = Liar(f"run.r{rank}.litl", 4000 + rank, rank)
        for tid in range(2):
            process.thread(tid, "liar")
            process.call(MPI, 53, EVENT, "mpi_comm", [("comm", INT, 0), ("size", INT, 2), ("members", STRING, "0-1")])
            spans = []
            for _ in range(1500):
                tracer = random.choice([MPI, MPI, MPI, *OPERATIONS])
                operation, kind = random.choice(OPERATIONS[tracer]), random.choice([BEGIN, END, END, EVENT])
                if kind == BEGIN:
                    spans.append((tracer, operation))
                elif kind == END and spans:
                    tracer, operation = spans.pop(-1 if random.random() < .98 else 0)
                process.call(tracer, operation, kind, f"{tracer}.{operation}", any_fields(tracer, .1 if kind == END else .7))
        process.write()


def loss(lost):
    """Rank 0 sends messages of 1 to 5 bytes, and loses the events of one."""
    for rank, (name, operation) in enumerate((("MPI_Send", 10), ("MPI_Recv", 11))):
        process = Liar(f"run.r{rank}.litl", 4000 + rank, rank)
        process.thread(rank, "main")
        process.now += 1000 * rank
        for size in range(1, 6):
            if (rank, size) == (0, lost):
                process.chunk(lost=2)
                continue
            process.now += 10
            envelope, sized = [("comm", INT, 0), ("peer", INT, 1 - rank), ("tag", INT, 0)], [("bytes", INT, size)]
            process.call(MPI, operation, BEGIN, name, envelope + sized * (1 - rank))
            process.now += 10
            process.call(MPI, operation, END, name, sized * rank)
        process.write()


globals()[sys.argv[1]](int(sys.argv[2]))
