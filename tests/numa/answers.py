"""The moments, filters, groups and messages of litl_heap numa and top --by resident, in made-up jobs."""

import subprocess

from made_up import AT_EXIT, DETAILED, MIB, ON_GROWTH, PERIODIC, SECOND, UNKNOWN, Block, Job, Thread, on_nodes, record
from traces import ask, expect, run


def text(*words):
    done = run(*words)
    assert (done.returncode, done.stderr) == (0, b""), (words, done.stderr)
    return " ".join(done.stdout.decode().split())


def refusal(*words):
    done = run(*words)
    assert done.returncode and not done.stdout, words
    return done.stderr.decode()


def has(whole, *parts):
    for part in parts:
        assert part in whole, f"no '{part}' in: {whole}"


def solver(**options):
    """Its threads start late, and it is largest before they do."""
    blocks = [Block("grid", [(64, 0), (32, None)], freed=9.5, is_huge=True), Block("table", [(4, 1)], thread=1, born=3)]
    samples = [(1, ON_GROWTH), (5, PERIODIC), (9, PERIODIC), (10, AT_EXIT)]
    return Job(blocks, [Thread(0), Thread(2, works=(2, 9))], samples=samples, marks={"filled": 1.1},
               other_memory={1: 6, 10: 64}, **options)


def test_looks_at_the_end_of_the_peak_unless_it_is_told_a_moment():
    path = record(solver())
    expect(ask("numa", path), {"at": "peak", "at_ns": 9 * SECOND, "finding_count": 1, "live_bytes": 100 * MIB,
                               "bytes_by_node": [64 * MIB, 4 * MIB], "huge_bytes": 64 * MIB, "not_resident_bytes": 32 * MIB})
    expect(ask("numa", "--at", "filled", path), {"at_ns": SECOND, "finding_count": 0, "bytes_by_node": [64 * MIB, 0]})
    expect(ask("numa", "--at", "4s", path), {"at_ns": 5 * SECOND, "finding_count": 1})
    expect(ask("numa", "--until", "6s", path), {"at_ns": 5 * SECOND, "finding_count": 1})
    expect(ask("numa", "--at", "end", path), {"at_ns": 10 * SECOND, "bytes_by_node": [0, 4 * MIB]})


def test_passes_over_samples_of_memory_that_is_free():
    job = Job([Block("rows", [(64, 0)], freed=6), Block("pin", [(1, 0)])], on_nodes(0), other_memory={9: 80})
    for words in ["numa"], ["top", "--by=resident"], ["numa", "--at=peak"]:
        expect(ask(*words, record(job)), {"at_ns": 5 * SECOND, "live_bytes": 65 * MIB})
        assert "peaks at" not in text(*words, "run.litl")
    job.blocks[0].freed = 0.5
    job.blocks.append(Block("unused", [(64, None)], is_static=True))
    for words in ["numa"], ["top", "--by=resident"]:
        has(text(*words, record(job)), "the heap peaks at 65.0 MiB, which was not sampled")


def test_the_three_commands_agree_on_the_peak_if_the_allocator_keeps_what_is_freed():
    path = record(Job([Block("rows", [(64, 0)], freed=6)], on_nodes(0), other_memory={9: 70}))
    times = [ask(*words, path)["at_ns"] for words in (["numa"], ["top", "--by=resident"])]
    expect(times + [ask("resident", path)["ranks"][0]["time_ns"]], [5 * SECOND] * 3)


def test_obeys_the_filters_and_the_limit():
    path = record(solver())
    for words in ("--thread", "worker-1"), ("--from", "2s"):
        expect([site["function"] for site in ask("numa", *words, path)["sites"]], ["table"])
        expect([site["function"] for site in ask("top", "--by=resident", "--at=9s", *words, path)["sites"]], ["table"])
    has(text("numa", "-n1", path), "grid at grid.c:7", "... and 1 more")


def test_says_in_text_what_it_says_in_json():
    path = record(solver())
    has(text("numa", path), "68.0 MiB of 100.0 MiB resident, 94% on node 0, 6% on 1",
        "64.0 MiB from grid at grid.c:7, in pid 1000 (solver) it lies on node 0, and the threads work on nodes 0-1",
        "Fill this memory in parallel", "68.0 MiB 47.1% 2 pid 1000 (solver) threads bound to nodes 0-1",
        "node 0 node 1 huge pages not resident remote site 64.0 MiB 0 B 64.0 MiB 32.0 MiB 50.0% grid at grid.c:7",
        "not who uses them")


def test_the_overview_mentions_only_a_mistake():
    job = solver()
    has(text(record(job)), "64.0 MiB from grid at grid.c:7 lie on one NUMA node")
    job.blocks[0].pieces = [(32, 0), (32, 1)]
    assert "NUMA" not in text(record(job))


def test_the_shell_gives_the_same_answers():
    path = record(solver())
    questions = ["numa", "top --by resident --at filled", "numa --at filled", "top", "numa --skip grid", "overview"]
    done = subprocess.run(["litl_heap", "shell", path], input="\n".join(questions), capture_output=True, text=True, check=True)
    expect(" ".join(done.stdout.split()), " ".join(text(*question.split(), path) for question in questions))


def test_groups_alike_ranks():
    """Two ranks on each of 8 nodes, on 8 machines. Every machine's last rank has its memory on node 0."""
    paths = []
    for rank in range(128):
        node = rank % 16 // 2
        blocks = [Block("grid", [(64, 0 if rank % 16 == 15 else node)])]
        paths.append(record(Job(blocks, on_nodes(node), nodes=list(range(8)), rank=rank), f"{rank}.litl"))
    answer = ask("numa", *paths)
    expect(answer, {"group_count": 9, "finding_count": 1, "remote_bytes": 512 * MIB,
                    "bytes_by_node": [count * 512 * MIB for count in (3, 2, 2, 2, 2, 2, 2, 1)]})
    expect(answer["findings"][0], {"kind": "other_node", "ranks": list(range(15, 128, 16))})
    expect(answer["groups"][0], {"remote_share": 1, "working_threads": 8, "threads_by_node": [0] * 7 + [8]})
    expect(answer["groups"][1], {"name": "16 ranks: 0-1,16-17,32-33,48-49,...", "remote_share": 0})
    expect(ask("numa", "--jobs=1", *paths), answer)
    expect(ask("numa", "--rank", "0-14", *paths), {"group_count": 8, "finding_count": 0})
    lines = run("numa", *paths).stdout.decode().splitlines()
    assert len(lines) < 40 and max(len(line) for line in lines if not line.startswith("Note")) <= 120, lines
    has(text("numa", *paths), "in rank 15, it lies on node 0, and the threads are bound to node 7", "(19/13/13/13/13/13/13/6% on nodes 0-7)")


def test_orders_nodes_whose_numbers_are_far_apart():
    answer = ask("numa", record(Job([Block("grid", [(1, 252), (2, 8), (4, 3)])], on_nodes(0), nodes=[8, 0])))
    expect(answer, {"nodes": [0, 3, 8, 252], "bytes_by_node": [0, 4 * MIB, 2 * MIB, MIB], "remote_bytes": 5 * MIB})


def test_says_what_it_cannot_know():
    for job, note in (solver(nodes=[]), "has no topology"), (solver(flags=DETAILED), "did not tell the pages' nodes"):
        expect(ask("numa", record(job)), {"findings": [], "resident_bytes": 68 * MIB, "remote_bytes": 0})
        has(text("numa", "run.litl"), note)
        assert "No mistake" not in text("numa", "run.litl")
    has(text("numa", record(Job([Block("grid", [(48, 0), (16, UNKNOWN)])], on_nodes(0)))), "found where the nodes are known",
        "25% on unknown nodes, the rest all on node 0", "(and 16.0 MiB on unknown nodes)", "numa_balancing")
    has(text("numa", record(Job([Block("grid", [(1, node) for node in range(70)])], on_nodes(0)))),
        "only the first 64 nodes", "the node of 6.0 MiB is unknown")


def test_says_how_to_record_what_it_needs():
    has(refusal("numa", record(solver(flags=0))), "litl_record --trace pages")
    expect(ask("top", "--by=resident", "--at=9s", "run.litl")["total"], 68 * MIB)
    has(refusal("numa", "--until=0.5s", record(solver())), "no process has a page sample for that time")
    has(refusal("numa", "--at=nowhere", "run.litl"), "nowhere")
    has(refusal("numa", "--heap=pool", "run.litl"), "pool")
    has(refusal("diff", "--by=resident", "run.litl", "run.litl"), "only top takes --by resident")
    has(refusal("top", "--by=resident", record(Job([Block("grid", [(1, 0)])], [], samples=[]))), "has no page samples")


def test_ranks_sites_by_resident_bytes():
    blocks = [Block("sparse", [(2, 0), (96, None), (2, 0)]), Block("dense", [(12, 0)], callers=("solve", "main")),
              Block("unused", [(50, None)])]
    paths = [record(Job(blocks, on_nodes(0), rank=rank, flags=0), f"{rank}.litl") for rank in range(2)]
    answer = ask("top", "--by=resident", *paths)
    expect(answer, {"total": 32 * MIB, "live_bytes": 324 * MIB})
    expect([(site["function"], site["resident_bytes"] / MIB, site["not_resident_bytes"] / MIB, site["live_blocks"], site["share"])
            for site in answer["sites"]], [("dense", 24, 0, 2, 0.75), ("sparse", 8, 192, 2, 0.25), ("unused", 0, 100, 2, 0)])
    main, = ask("top", "--by=resident", "--tree=top-down", *paths)["tree"]
    expect([(node["function"], node["resident_bytes"] / MIB) for node in [main, *main["children"]]],
           [("main", 32), ("solve", 24), ("sparse", 8)])
    has(text("top", "--by=resident", *paths), "32.0 MiB of 324.0 MiB live", "8.0 MiB 200.0 MiB 192.0 MiB 2 25.0% sparse")
