"""Exact answers from each command, on heaps whose shapes are known."""

import functools

from heaps import LOST, POINTER_FREE, Heap, program, record, refused, rows, text, verdicts
from traces import ask, expect

SITE = "add_block (weave)"


@functools.cache
def zoo():
    """alpha holds a list, a tree and a ring. The tree's leaves share a block with beta."""
    heap = Heap()
    heap.items = heap.chain(20, 32, "item", ("alpha", 0))
    heap.notes = [heap.block(100, held_by=(item, 8)) for item in heap.items[:3]]
    tree = [heap.block(48, "branch", held_by=("alpha", 8))]
    for i in range(1, 7):
        tree.append(heap.block(48, "branch", held_by=(tree[(i - 1) // 2], 8 * (i % 2))))
    leaves = [heap.block(24, "leaf", held_by=(branch, 16)) for branch in tree[3:]]
    heap.palette = heap.block(1000, "palette")
    shared = heap.block(5000, "shared", held_by=("beta", 0))
    for leaf in leaves:
        heap.point(leaf, 0, heap.palette)
        heap.point(leaf, 8, shared)
    ring = heap.chain(3, 40, "ring", ("alpha", 16))
    heap.point(ring[-1], 0, ring[0])
    heap.knots = heap.chain(4, 56, "knot")
    heap.point(heap.knots[-1], 0, heap.knots[0])
    heap.point(heap.knots[1], 8, heap.items[0])
    heap.block(7, held_by=(heap.knots[2], 8))
    heap.block(300, "orphan")
    heap.inner = heap.block(200, "inner")
    heap.point("beta", 8, heap.inner, 50)
    heap.block(16, "behind", held_by=(heap.inner, 0))
    return heap.record("zoo.litl")


def test_types_count_each_retained_block_once():
    answer = ask("types", zoo().path)
    expect(answer, {"snapshot": 1, "bytes": 8239, "blocks": 47, "notes": []})
    expect(rows(answer["types"], "type", "blocks", "bytes", "retained_bytes", "max_depth", "named_by"), [
        ("shared", 1, 5000, 5000, 1, "program"), ("branch", 7, 336, 1432, 3, "program"),
        ("palette", 1, 1000, 1000, 5, "program"), ("item", 20, 640, 940, 20, "program"),
        (SITE, 4, 307, 307, 4, "site"), ("orphan", 1, 300, 300, 1, "program"), ("knot", 4, 224, 231, 4, "program"),
        ("inner", 1, 200, 216, 1, "program"), ("ring", 3, 120, 120, 3, "program"), ("leaf", 4, 96, 96, 4, "program"),
        ("behind", 1, 16, 16, 2, "program")])
    expect(text("types", "-n2", zoo().path), [
        "8.0 KiB in 47 blocks of 11 types, in snapshot 1", "retained bytes blocks deepest type",
        "4.9 KiB 4.9 KiB 1 1 shared", "1.4 KiB 336 B 7 3 branch", "... and 9 more (--limit shows more)"])


def test_locate_takes_a_run_of_one_type_as_one_level():
    def chains(*words):
        return rows(ask("locate", *words, zoo().path)["chains"], "type", "owners", "blocks", "bytes")

    expect(chains("palette"), [("palette", ["leaf", "branch", "global alpha"], 1, 1000)])
    expect(chains("palette", 1), [("palette", ["leaf"], 1, 1000)])
    expect(chains("item", 0), [("item", [], 20, 640)])
    expect(chains("add_block"), [(SITE, ["item", "global alpha"], 3, 300), (SITE, ["knot", LOST], 1, 7)])
    expect(chains("[rk]*"), [("knot", [LOST], 4, 224), ("ring", ["global alpha"], 3, 120)])
    expect(text("locate", "leaf", zoo().path)[2:], ["96 B 4 leaf <- branch <- global alpha"])


def test_parents_are_all_that_point_and_not_only_owners():
    def parents(name):
        return rows(ask("parents", name, zoo().path)["parents"], "type", "named_by", "pointers", "holders", "owned_blocks")

    expect(parents("shared"), [("leaf", "program", 4, 4, 0), ("global beta", "root", 1, 1, 1)])
    expect(parents("item"), [("item", "program", 19, 19, 19), ("global alpha", "root", 1, 1, 1), ("knot", "program", 1, 1, 0)])
    expect(text("parents", "palette", zoo().path)[2:], ["4 4 1 leaf"])
    expect(text("parents", "orphan", zoo().path)[2:], ["(none)"])


def test_subs_go_down_by_levels():
    def nest(nodes):
        return [(node["type"], node["blocks"], node["bytes"], nest(node["children"])) for node in nodes]

    def subs(*words):
        return nest(ask("subs", *words, zoo().path)["tree"])

    expect(subs("branch", 1), [("branch", 11, 432, [("leaf", 4, 96, [])])])
    expect(subs("branch"), [("branch", 13, 6432, [("leaf", 6, 6096, [("shared", 1, 5000, []), ("palette", 1, 1000, [])])])])
    expect(subs("alpha", 1), [("global alpha", 30, 1096, [("item", 20, 640, []), ("branch", 7, 336, []), ("ring", 3, 120, [])])])
    expect(text("subs", "inner", zoo().path)[2:], ["216 B 100.0% 2 inner", "16 B 7.4% 1 behind"])


def test_why_gives_the_path_with_its_offsets():
    heap = zoo()

    def why(block, *words):
        return ask("why", *words, hex(int(heap.addresses[block], 16) + 5), heap.path)["blocks"][0]

    note = why(heap.notes[1])
    expect(note, {"state": "reachable", "depth": 3, "root": "global alpha"})
    expect(rows(note["path"], "type", "offset", "interior", "retained_bytes"), [
        ("global alpha", 0, False, 2492), ("item", 0, False, 940), ("item", 8, False, 808), (SITE, None, None, 100)])
    expect(rows(why(heap.items[-1])["path"], "depth", "skipped_before"), [(0, 0), (1, 0), (2, 0), (19, 16), (20, 0)])
    expect([step["address"] for step in why(heap.items[-1], "-n0")["path"][1:]], heap.addresses[:20])
    expect(why(heap.knots[0]), {"state": "lost", "root": LOST})
    expect(why(heap.knots[3]), {"state": "indirectly_lost", "depth": 4})
    lines = text("why", heap.addresses[heap.inner], heap.path)
    assert lines[0].endswith("is possibly lost: each path has an interior pointer, in snapshot 1"), lines
    assert lines[2].endswith("512 B 216 B global beta, by its word at +8 (an interior pointer)"), lines
    expect(lines[3:], [f"1 {heap.addresses[heap.inner]} 200 B 216 B inner"])
    refused(1, "no live block has the address 0x10 in snapshot 1", "why", "0x10", heap.path)


def test_unknown_blocks_go_by_their_typed_owner():
    answer = ask("unknown", zoo().path)
    expect(answer, {"blocks": 4, "bytes": 307})
    expect(rows(answer["owners"], "owner", "site", "blocks", "bytes"), [("item", SITE, 3, 300), ("knot", SITE, 1, 7)])
    expect(text("unknown", zoo().path)[2], f"300 B 3 item -> {SITE}")


def test_leaks_and_stats_tell_the_lost_from_the_reachable():
    expect(verdicts(zoo().path), [(2, 356), (4, 175), (2, 216), (39, 7492)])
    expect(rows(ask("leaks", zoo().path)["lost_stacks"], "site", "bytes", "lost_bytes", "indirectly_lost_bytes",
                "possibly_lost_bytes"), [(SITE, 747, 356, 175, 216)])
    assert "indirectly lost 175 bytes in 4 blocks" in text("leaks", zoo().path)
    expect(ask("stats", zoo().path), {
        "snapshot": 1, "snapshots": 1, "snapshot_blocks": 47, "snapshot_bytes": 8239, "roots": 2, "stacks": 1, "types": 11,
        "pointers": len(zoo().pointers), "unreferenced_blocks": 6, "unreferenced_bytes": 531})
    assert "unreferenced blocks 6" in text("stats", zoo().path)


def test_false_pointers_are_rare_or_declared():
    heap = Heap()
    records = heap.chain(40, 32, "record", ("alpha", 0))
    heap.point(records[7], 16, heap.block(900, "victim"), 33)
    for block in records[:3]:
        heap.point(block, 24, records[0])
    pixels = heap.block(4096, "pixels", POINTER_FREE, ("alpha", 8))
    heap.block(70, "ghost", held_by=(pixels, 2048))
    table = heap.block(8192, "table", held_by=("alpha", 16))
    twice = heap.block(500, "twice", held_by=(table, 4000))
    heap.point(table, 5000, twice)
    heap.record("false.litl")
    keys = "type", "offset", "and_beyond", "reason", "pointers", "interior_pointers", "words", "retained_bytes"
    found = [("record", 16, False, "rare", 1, 1, 40, 900), ("table", 1024, True, "rare", 2, 0, 896, 500),
             ("pixels", 1024, True, "pointer_free", 1, 0, 384, 0)]
    expect(rows(ask("false", heap.path)["fields"], *keys), found)
    expect(rows(ask("false", "record", heap.path)["fields"], *keys), found[:1])
    expect(text("false", "pixels", heap.path)[3:], ["0 B 1 384 0 1,024 pixels (from this offset on) (declared pointer-free)"])
    expect(verdicts(heap.path)[0], (1, 70))


@functools.cache
def pooled():
    """The pool's last word points at a block, and lies in none of the pool's."""
    heap = Heap()
    arena = heap.block(4096, "arena", held_by=("alpha", 0))
    heap.cells = [heap.carve(arena, 64 * i, 48, "cell") for i in range(4)]
    heap.point(heap.cells[0], 8, heap.cells[1])
    heap.block(100, "label", held_by=(heap.cells[1], 8))
    heap.point(heap.cells[2], 8, heap.cells[3])
    heap.block(30, "stale", held_by=(arena, 4088))
    return heap.record("pool.litl")


def test_a_pool_has_blocks_of_its_own():
    path = pooled().path
    expect(rows(ask("types", path)["types"], "type", "blocks", "retained_bytes"),
           [("arena", 1, 4096), ("cell", 4, 292), ("label", 1, 100), ("stale", 1, 30)])
    expect(rows(ask("types", "--heap=pool", path)["types"], "type", "retained_bytes"), [("cell", 192)])
    expect(verdicts("--heap=pool", path), [(1, 48), (1, 48), (0, 0), (2, 96)])
    expect(verdicts(path), [(1, 30), (0, 0), (0, 0), (2, 4196)])
    expect(ask("stats", "--heap=pool", path), {"snapshot_blocks": 4, "types": 1})
    expect(ask("locate", "label", path)["chains"][0]["owners"], ["cell", "global alpha"])
    for words, name in ((), "cell"), (("--heap=malloc",), "arena"):
        expect(ask("why", *words, pooled().addresses[pooled().cells[1]], path)["blocks"][0]["path"][-1]["type"], name)
    refused(1, 'the snapshot has no heap "pol"', "types", "--heap=pol", path)


def test_classes_are_named_by_their_vtables():
    record("classes.litl", [program("tests/graph/programs/classes.cpp")])
    types = [row for row in ask("types", "classes.litl")["types"] if row["named_by"] != "site"]
    expect(sorted(rows(types, "type", "blocks", "bytes", "retained_bytes")), [
        ("art::Circle", 3, 48, 48), ("art::Label", 1, 16, 16), ("art::Polygon<3>", 1, 32, 32), ("art::Scene", 2, 56, 232),
        ("sun", 1, 16, 16)])
    expect([row["named_by"] for row in types if row["type"] in ("art::Circle", "sun")], ["vtable", "program"])
    expect(ask("locate", "art::Label", "classes.litl")["chains"][0]["owners"], ["art::Scene", "global scene"])
    assert ("art::Scene", 1, 64) in rows(ask("unknown", "classes.litl")["owners"], "owner", "blocks", "bytes")


def test_a_misspelt_type_gets_near_names():
    for command in "locate", "parents", "subs", "false":
        refused(1, 'there is no type "pallete"; the nearest are "palette"', command, "pallete", zoo().path)
    refused(2, "locate takes a type and a trace", "locate", zoo().path)
    refused(2, "subs goes at most 256 levels", "subs", "item", 257, zoo().path)
