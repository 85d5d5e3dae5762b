"""Seeded random graphs, against a model that works everything out by searching."""

import random
from collections import Counter

from heaps import LOST, POINTER_FREE, Heap, ask_in_shell, rows
from traces import expect

RANKS = (("alpha", "beta"), ("tls", "mapping"), ("stack",), (LOST,))
ROOTS = [root for rank in RANKS[:3] for root in rank]
NAMES = {"global alpha": "alpha", "global beta": "beta", "TLS of thread": "tls", "a mapping of the program": "mapping",
         "stack of thread": "stack", LOST: LOST}


def tangle(seed, roots=ROOTS, has_plain_data=True):
    """Pointers mostly lead to near blocks, which gives long paths with few ways round."""
    dice, heap = random.Random(seed), Heap()
    count, density, reach = dice.randint(5, 60), dice.uniform(0.15, 0.6), dice.choice((2, 5, 60))
    heap.plain = {block for block in range(count) if has_plain_data and dice.random() < 0.05}
    for block in range(count):
        heap.block(32 + dice.randrange(100), dice.choice("abcd"), POINTER_FREE * (block in heap.plain))
    for holder in [*range(count), *roots]:
        for offset in range(0, 32, 8):
            if dice.random() < (0.2 if holder in roots else density):
                near = dice.randrange(count) if holder in roots else holder + dice.randint(-reach // 2, reach)
                heap.point(holder, offset, near % count, 12 * (dice.random() < 0.1))
    return heap


def search(edges, starts, without=()):
    """Gives the depth of all that the starts lead to."""
    depths = {start: 0 for start in starts if start not in without}
    queue = list(depths)
    for node in queue:
        for target in edges.get(node, ()):
            if target not in depths and target not in without:
                depths[target] = depths[node] + 1
                queue.append(target)
    return depths


class Model:
    def __init__(self, heap):
        self.edges, exact, blocks = {}, {}, range(len(heap.sizes))
        for holder, _, target, delta in heap.pointers:
            if holder not in heap.plain:
                self.edges.setdefault(holder, []).append(target)
                exact.setdefault(holder, []).extend([] if delta else [target])
        held = search(self.edges, ROOTS)
        self.states = dict.fromkeys(held, "possibly_lost") | dict.fromkeys(search(exact, ROOTS), "reachable")
        for block in sorted(blocks, key=lambda block: int(heap.addresses[block], 16)):
            if block not in self.states:
                done = {node for node, state in self.states.items() if state != "lost"}
                self.states |= dict.fromkeys(search(self.edges, [block], done), "indirectly_lost") | {block: "lost"}
        for block in set(blocks) - set(held):
            self.edges[block] = [target for target in self.edges.get(block, ()) if target not in held]
        self.edges[LOST] = [block for block in blocks if self.states[block] == "lost"]
        self.depths, self.ranks = {}, {}
        for rank in RANKS:
            claimed = search(self.edges, rank, self.depths)
            self.depths |= claimed
            self.ranks |= dict.fromkeys(claimed, rank)
        self.goes_with = {node: set(blocks) - set(search(self.edges, [*ROOTS, LOST], [node])) for node in self.depths}


def compare(heap):
    model, blocks = Model(heap), {address: block for block, address in enumerate(heap.addresses)}
    types, *answers = ask_in_shell(heap.path, ["types", *(f"why -n0 {address}" for address in blocks)])

    def size_of(nodes):
        return sum(heap.sizes[node] for node in nodes)

    for block, answer in zip(blocks.values(), answers, strict=True):
        [found] = answer["blocks"]
        path = [NAMES[found["root"].rstrip(" 0123456789")], *(blocks[step["address"]] for step in found["path"][1:])]
        expect(found, {"state": model.states[block], "depth": model.depths[block]}, heap.path, block)
        assert path[0] in model.ranks[block] and path[-1] == block, (heap.path, path)
        assert all(below in model.edges[above] for above, below in zip(path, path[1:])), (heap.path, path)
        expect([step["retained_bytes"] for step in found["path"]], [size_of(model.goes_with[node]) for node in path], heap.path, path)
    kinds = {name: [block for block in blocks.values() if heap.types[block] == name] for name in sorted(set(heap.types))}
    expect(sorted(rows(types["types"], "type", "bytes", "retained_bytes")),
           [(name, size_of(own), size_of(set().union(*map(model.goes_with.get, own)))) for name, own in kinds.items()], heap.path)
    return model.states.values()


def test_random_graphs_match_the_model():
    seen = Counter()
    for seed in range(30):
        seen.update(compare(tangle(seed).record(f"seed{seed}.litl")))
    assert len(seen) == 4 and min(seen.values()) > 20, seen
