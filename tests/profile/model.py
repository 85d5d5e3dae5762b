"""Compares flat, tree and folded on random spans with a model that looks at each nanosecond. Usage: model.py SEED"""

import math
import random
import subprocess
import sys
from collections import Counter, defaultdict

from forge import START, ask, by_name, event, expect, write

NAMES = "abcde"


def make_thread(crossing):
    """Spans recur, may cross, may lack a begin or an end, and have allocations and instants between them."""
    events, names, time = [], [], random.randrange(50)
    for _ in range(random.randrange(300, 1200)):
        time += random.choice([0, 1, 2, 3, 40])
        chance = random.random()
        if chance < .1:
            events.append(event(time, "alloc", size=random.randrange(1, 99)))
        elif chance < .2:
            events.append(event(time, "!note", **random.choice([{"n": time}, {"text": "x" * (time % 5)}])))
        elif chance < .2 + crossing / 10:
            events.append(event(time, "-never"))
        elif names and (chance < .62 or len(names) > 9):
            events.append(event(time, "-" + names.pop(random.randrange(len(names)) if random.random() < crossing else -1)))
        else:
            names.append(random.choice(NAMES))
            events.append(event(time, "+" + names[-1], **random.choice([{}, {}, {"n": time}, {"text": "y"}])))
    return events


class Model:
    def __init__(self, first, last):
        self.first, self.last = first, last
        self.calls, self.allocated, self.paths = Counter(), Counter(), Counter()
        self.inclusive, self.exclusive, self.durations = defaultdict(Counter), defaultdict(Counter), defaultdict(list)
        self.unbegun = self.thread_time = 0

    def end(self, name, begin, end):
        length = max(0, min(end, self.last) - max(begin, self.first))
        if length or self.first <= begin < self.last:
            self.calls[name] += 1
            self.durations[name].append(length)

    def pass_time(self, rank, spans, start, end):
        for _ in range(max(start, self.first), min(end, self.last)):
            self.thread_time += 1
            for name in {name for name, _ in spans}:
                self.inclusive[name][rank] += 1
            if spans:
                self.exclusive[spans[-1][0]][rank] += 1
                self.paths[";".join(name for name, _ in spans)] += 1

    def add(self, rank, events, is_main, end):
        spans, now = [], 0 if is_main else events[0][0]
        for time, what, *_, fields in events:
            self.pass_time(rank, spans, now, time)
            now, counts = time, self.first <= time < self.last
            places = [place for place, (name, _) in enumerate(spans) if name == what[1:]]
            if what == "alloc":
                self.allocated.update({name: fields["size"] * counts for name, _ in spans})
            elif what[0] == "+":
                spans.append((what[1:], time))
            elif what[0] == "-" and places:
                self.end(*spans.pop(places[-1]), time)
            elif what[0] == "-":
                self.unbegun += counts
        self.pass_time(rank, spans, now, end if spans or is_main else now)
        for name, begin in spans:
            self.end(name, begin, end)


def check_flat(answer, model, ranks):
    regions = by_name(answer["regions"])
    expect(sorted(regions), sorted(model.calls))
    expect(answer, {"ends_without_begin": model.unbegun, "thread_ns": model.thread_time})
    for name, got in regions.items():
        durations = sorted(model.durations[name])
        expect(got, {"calls": len(durations), "allocated_bytes": model.allocated[name], "shortest_ns": durations[0],
                     "longest_ns": durations[-1]}, name)
        for key, times in (("inclusive", model.inclusive[name]), ("exclusive", model.exclusive[name])):
            each = [times[rank] for rank in range(ranks)]
            expect(got, {key + "_ns": sum(each),
                         key + "_by_rank": {"least_ns": min(each), "mean_ns": sum(each) // ranks, "most_ns": max(each)}}, name)
        for percent in 50, 90, 99:
            exact = durations[math.ceil(len(durations) * percent / 100) - 1]
            assert abs(got[f"p{percent}_ns"] - exact) <= exact / 32, (name, percent, exact, got)


def walk(nodes, above=()):
    for node in nodes:
        yield (*above, node["name"]), node
        yield from walk(node["children"], (*above, node["name"]))


def check_paths(words, model):
    nodes = {";".join(path): node for path, node in walk(ask("tree", *words)["tree"])}
    expect({path: node["exclusive_ns"] for path, node in nodes.items() if node["exclusive_ns"]} == dict(model.paths), True)
    for node in nodes.values():
        expect(node["inclusive_ns"], node["exclusive_ns"] + sum(child["inclusive_ns"] for child in node["children"]))
    expect(sum(node["calls"] for node in nodes.values()), sum(model.calls.values()))
    callers = Counter()
    for path, time in model.paths.items():
        callers.update({tuple(path.split(";")[::-1][:size + 1]): time for size in range(path.count(";") + 1)})
    got = {path: node["exclusive_ns"] for path, node in walk(ask("tree", "--bottom-up", *words)["tree"]) if node["exclusive_ns"]}
    expect(got == dict(callers), True)
    lines = subprocess.check_output(["litl_convert", "--to=folded", "--weight=time", "-o", "-", *words], text=True, stderr=subprocess.DEVNULL)
    expect(sorted(lines.splitlines()), sorted(f"{path} {time}" for path, time in model.paths.items()))


def main():
    seed = int(sys.argv[1])
    random.seed(seed)
    job = [[make_thread([0, .02, .3][seed % 3]) for _ in range(2)] for _ in range(3)]
    paths = [write(f"r{rank}.litl", *threads, rank=rank) for rank, threads in enumerate(job)]
    for first, last in (0, 10**9), (random.randrange(500, 1000), random.randrange(1500, 2000)):
        model = Model(first, last)
        for rank, threads in enumerate(job):
            for thread in threads:
                model.add(rank, thread, thread is threads[0], max(each[-1][0] for each in threads))
        words = paths + [f"--from=@{START + first}", f"--until=@{START + last}"] * bool(first)
        check_flat(ask("flat", *words), model, len(job))
        check_paths(words, model)


main()
