"""What litl_heap numa finds, and does not find, in made-up jobs."""

from made_up import BIND, INTERLEAVE, MIB, UNKNOWN, Block, Job, Thread, on_nodes, record
from traces import ask, expect


def findings(job, *words):
    answer = ask("numa", *words, record(job))
    assert answer["resident_bytes"], "nothing was judged"
    return [(each["kind"], each.get("function", each.get("site")), each["bytes"] / MIB) for each in answer["findings"]]


def test_names_a_block_on_one_node_under_threads_on_several():
    blocks = [Block("fill", [(64, 1)]), Block("fine", [(16, 0), (16, 1), (16, 2), (16, 3)])]
    answer = ask("numa", record(Job(blocks, on_nodes(1, 0, 2, 3), nodes=[0, 1, 2, 3])))
    expect(answer, {"finding_count": 1, "remote_bytes": 48 * MIB, "remote_share": 0.375})
    expect(answer["findings"][0], {"kind": "first_touch", "site": "fill at fill.c:7", "bytes": 64 * MIB,
                                   "memory_nodes": [1], "thread_nodes": [0, 1, 2, 3], "pids": [1000]})
    expect({site["function"]: site["remote_share"] for site in answer["sites"]}, {"fill": 0.75, "fine": 0})


def test_finds_it_among_a_wrappers_sound_blocks_and_beside_scratch_arrays():
    blocks = [Block("wrap", [(64, 0)], callers=("bad", "main")), Block("wrap", [(64, 0), (64, 1)], callers=("good", "main")),
              Block("scratch", [(64, 0)]), Block("scratch", [(64, 1)], thread=1)]
    expect(findings(Job(blocks, on_nodes(0, 1))), [("first_touch", "wrap", 64)])
    expect(findings(Job(blocks, on_nodes(0, 1)), "--skip", "wrap"), [("first_touch", "bad", 64)])


def test_sums_the_small_blocks_of_a_site():
    rows = [Block("row", [(0.5, 0)]) for _ in range(32)]
    expect(findings(Job(rows, on_nodes(0, 1))), [("first_touch", "row", 16)])
    rows[16:] = [Block("row", [(0.5, 1)]) for _ in range(16)]
    expect(findings(Job(rows, on_nodes(0, 1))), [])


def test_has_the_limits_that_the_manual_gives():
    for pieces, wanted in ([(90, 0), (10, 1)], 1), ([(89, 0), (11, 1)], 0), ([(8, 0)], 1), ([(7, 0), (90, None)], 0):
        expect(len(findings(Job([Block("fill", pieces)], on_nodes(0, 1)))), wanted, pieces)
    for others, wanted in (95, 1), (96, 0):
        blocks = [Block("fill", [(10, 0)]), Block("fine", [(others, 0), (others, 1)])]
        expect(len(findings(Job(blocks, on_nodes(0, 1)))), wanted, others)
    for nodes, wanted in ((0, 0, 0, 1), 1), ((0, 0, 0, 0, 1), 0):
        expect(len(findings(Job([Block("fill", [(64, 0)])], on_nodes(*nodes)))), wanted, nodes)


def test_finds_many_arrays_of_which_none_matters_alone():
    for size in 2, 16:
        arrays = [Block(f"a{i}", [(size, 0)]) for i in range(30)]
        found = findings(Job(arrays + [Block("scratch", [(size, 1)])], on_nodes(0, 1)), "-n0")
        expect(sorted(found), sorted(("first_touch", block.site, size) for block in arrays))
        expect({kind for kind, *_ in findings(Job(arrays, on_nodes(1)))}, {"other_node"})
        arrays[15:] = [Block(f"b{i}", [(size, 1)]) for i in range(15)]
        expect(findings(Job(arrays, on_nodes(0, 1))), [])


def test_judges_static_data():
    blocks = [Block("mesh::u", [(64, 0), (8, None)], is_static=True), Block("", [(16, 0)], is_static=True),
              Block("COMMON /fine/", [(16, 0), (16, 1)], is_static=True), Block("pin", [(0.5, 0)])]
    expect(findings(Job(blocks, on_nodes(0, 1))),
           [("first_touch", "mesh::u (libmesh.so)", 64), ("first_touch", "other static data (libmesh.so)", 16)])
    answer = ask("numa", "run.litl")
    expect(answer, {"static_bytes": 120 * MIB, "not_resident_bytes": 8 * MIB, "remote_bytes": 40 * MIB})
    expect([(site["static"], "stack" in site) for site in answer["sites"]], [(True, False)] * 3 + [(False, True)])
    expect(ask("numa", "--from=0.05s", "run.litl"), {"static_bytes": 0, "resident_bytes": MIB // 2})


def test_weighs_static_data_in_finding_the_peak():
    blocks = [Block("input", [(2, 0)], freed=2), Block("mesh::u", [(64, 0)], born=3, is_static=True)]
    expect(findings(Job(blocks, on_nodes(0, 1))), [("first_touch", "mesh::u (libmesh.so)", 64)])


def test_looks_past_a_peak_in_a_serial_set_up():
    blocks = [Block("grid", [(64, 0)]), Block("input", [(32, 0)], freed=1.5)]
    expect(findings(Job(blocks, [Thread(0), Thread(2, works=(2, 9))])), [("first_touch", "grid", 64)])


def test_accepts_each_threads_own_block():
    for sites, owner in (("own", "own"), 1), (("own", "own"), 0), (("produce", "consume"), 1), (("produce", "consume"), 0):
        blocks = [Block(sites[0], [(64, 0)]), Block(sites[1], [(48, 1)], thread=owner)]
        expect(findings(Job(blocks, on_nodes(0, 1))), [], sites, owner)
    helper = Job([Block("buffer", [(64, 1)], thread=1)], on_nodes(0, 1))
    expect(ask("numa", record(helper)), {"findings": [], "remote_bytes": 0})
    helper.blocks[0].pieces = [(64, 0)]
    expect(findings(helper), [("first_touch", "buffer", 64)])


def test_accepts_what_a_policy_has_placed():
    spread = [(1, node) for _ in range(16) for node in (0, 1)]
    expect(findings(Job([Block("all", spread, policy=INTERLEAVE)], on_nodes(0))), [])
    expect(findings(Job([Block("all", spread)], on_nodes(0), policy=INTERLEAVE)), [])
    expect(findings(Job([Block("all", spread)], on_nodes(0))), [("other_node", "all", 16)])
    expect(findings(Job([Block("near", [(64, 0)], policy=BIND)], on_nodes(0, 1))), [])
    expect(findings(Job([Block("fast", [(64, 2)], policy=BIND)], on_nodes(0))), [])
    expect(findings(Job([Block("window", [(64, 1)], is_shared=True)], on_nodes(0))), [])


def test_counts_only_the_work_in_a_blocks_life():
    team = [Thread(0), Thread(2, works=(1, 6))]
    expect(findings(Job([Block("output", [(64, 0)], born=6.5)], team)), [])
    expect(findings(Job([Block("output", [(64, 0)], born=3)], team)), [("first_touch", "output", 64)])


def test_accepts_a_block_whose_threads_work_falls_between_samples():
    job = Job([Block("both", [(32, 0), (32, 1)], born=7)], [Thread(0), Thread(2, works=(7, 8))])
    expect(ask("numa", record(job)), {"findings": [], "remote_bytes": 0, "resident_bytes": 64 * MIB})


def test_judges_no_block_whose_nodes_are_partly_unknown():
    for blocks in [Block("half", [(32, 0), (32, UNKNOWN)])], [Block("own", [(32, 0)]), Block("own", [(32, UNKNOWN)])]:
        answer = ask("numa", record(Job(blocks, on_nodes(0, 1))))
        expect(answer, {"findings": [], "remote_bytes": 0, "unknown_node_bytes": 32 * MIB, "bytes_by_node": [32 * MIB, 0]})


def test_passes_over_a_thread_that_hardly_works():
    expect(findings(Job([Block("fill", [(64, 0)])], [Thread(0), Thread(2, works=(2, 2.5), allowed=[0, 1, 2, 3])])), [])


def test_names_a_rank_that_is_bound_away_from_its_memory():
    for policy in 0, BIND:
        answer = ask("numa", record(Job([Block("fill", [(16, 0), (48, 1)])], on_nodes(0, 0), policy=policy, rank=0)))
        expect(answer, {"finding_count": 1, "remote_share": 0.75})
        expect(answer["findings"][0], {"kind": "other_node", "bytes": 48 * MIB, "ranks": [0], "memory_nodes": [1],
                                       "thread_nodes": [0]})
    expect(findings(Job([Block("fill", [(52, 0), (12, 1)])], on_nodes(0))), [])


def test_names_unbound_threads_only_where_they_can_leave_a_node():
    def job(size, allowed, **options):
        return Job([Block("fill", [(size, 0)])], [Thread(0, allowed=allowed)], **options)

    expect(findings(job(64, [0, 1, 2, 3])), [("unbound", None, 64)])
    expect(findings(job(64, [0, 1])), [])
    expect(findings(job(1, [0, 1, 2, 3])), [])
    expect(findings(job(64, [0, 1, 2, 3], nodes=[0, 0])), [])


def test_finds_nothing_on_one_node():
    answer = ask("numa", record(Job([Block("fill", [(64, 0)])], [Thread(0), Thread(1)], nodes=[0])))
    expect(answer, {"findings": [], "nodes": [0], "bytes_by_node": [64 * MIB], "remote_bytes": 0, "notes": []})
