"""Compares the page's waits, messages and matrix with forged jobs, and with litl_profile."""
import functools
import os

from browser import DOWN, END, RIGHT
from harness import ask, equal, exact_rows, report
from jobs import job

MS = 10**6


def write(name, ranks):
    os.mkdir(name)
    for rank in ranks:
        os.rename(rank.write(), f"{name}/{rank.rank}.litl")
    return [f"{name}/{rank.rank}.litl" for rank in ranks]


@functools.cache
def late():
    """Rank 2 assembles for 60 ms, while rank 0 waits for its message and rank 1 for the barrier."""
    ranks = job(3)
    ranks[2].begin("assemble", 0).end("assemble", 60 * MS).call("MPI_Send", 60 * MS, 61 * MS, peer=0, tag=7, bytes=4096)
    ranks[0].call("MPI_Recv", 10 * MS, 62 * MS, peer=2, tag=7, bytes=4096, site="gather@12")
    for time in 63 * MS, 65 * MS:
        ranks[0].call("MPI_Send", time, time + MS, peer=1)
        ranks[1].call("MPI_Recv", time + MS, time + 2 * MS, peer=0)
    for rank, time in zip(ranks, (70, 70, 80)):
        rank.call("MPI_Barrier", time * MS, 81 * MS).call("MPI_Finalize", 100 * MS, 100 * MS)
    return write("late", ranks)


def test_the_finding_and_the_waits_are_the_commands(page):
    page.open(report(*late()))
    overview, waits = ask("litl_profile", *late()), ask("litl_profile", "waits", *late())["waits"]
    equal(page.text("h1"), overview["finding"].replace("`", "").rstrip("."))
    assert f"Parallel efficiency{100 * overview['efficiency']['parallel']:.1f}%" in page.text("#figures")
    rows = exact_rows(page, "#waits")
    equal([[row[0], row[4], row[5]] for row in rows],
          [[wait["ns"], f"rank {wait['rank']}", f"rank {wait['caused_by']}"] for wait in waits])
    equal(rows[0][:6], [50 * MS, 1, 50 * MS, "late sender", "rank 0", "rank 2"])
    assert "gather.c:12" in rows[0][6], rows[0]


def test_a_wait_leads_to_its_call_and_message(page):
    page.open(report(*late()))
    equal(page.text("#calls .status"), "100.000 ms from 0 ns, with 3 messages")
    page.click("#waits td button")
    equal(page.text("#calls .readout"), "Rank 0: MPI_Recv, 52.000 ms from 10.000 ms; receives 4.0 KiB from rank 2 (tag 7)")
    page.type(".rows", DOWN + DOWN + RIGHT + RIGHT)
    equal(page.text("#calls .readout"), "Rank 2: MPI_Send, 1.000 ms from 60.000 ms; sends 4.0 KiB to rank 0 (tag 7)")
    picture = "return document.querySelector('#calls canvas').toDataURL()"
    with_messages = page.run(picture)
    page.click("input[name=messages]")
    assert page.run(picture) != with_messages


def test_the_matrix_is_the_commands(page):
    page.open(report(*late()), width=375)
    equal(exact_rows(page, "#matrix"), [[pair["bytes"], pair["messages"], f"rank {pair['from']}", f"rank {pair['to']}"]
                                        for pair in ask("litl_profile", "matrix", *late())["pairs"]])
    page.type("#matrix .cells", RIGHT)
    equal(page.text("#matrix .readout"), "From rank 0 to rank 1: 16 B in 2 messages")
    strengths = page.run("""const copy = new OffscreenCanvas(3, 3).getContext("2d");
        copy.drawImage(document.querySelector("#matrix canvas"), 0, 0);
        return [...copy.getImageData(0, 0, 3, 3).data].filter((_, i) => i % 4 === 3);""")
    equal([round(strength / 25.5) for strength in strengths], [0, 2, 0, 0, 0, 0, 10, 0, 0])
    equal(set(page.each("html, .wide, td, th", "e.scrollWidth - e.clientWidth")), {0})


def test_many_ranks_share_the_cells_of_the_matrix(page):
    ranks = job(131)
    for rank in ranks:
        rank.call("MPI_Send", MS, 2 * MS, peer=(rank.rank + 1) % 131, bytes=100 + rank.rank)
        rank.call("MPI_Recv", 2 * MS, 3 * MS, peer=(rank.rank - 1) % 131, bytes=100 + (rank.rank - 1) % 131)
    page.open(report(*write("ring", ranks)))
    page.type("#matrix .cells", DOWN + RIGHT + RIGHT)
    equal(page.text("#matrix .readout"), "From ranks 2 to 3 to ranks 4 to 5: 103 B in 1 message")
    equal(page.texts("#calls [aria-pressed=true]"), ["Overview"])
    page.click("#calls button", "Calls")
    page.type(".rows", DOWN * 40 + END)
    assert page.text("#calls .readout").startswith("Rank 40: MPI_Recv"), page.text("#calls .readout")
    (ring,), (rows,) = page.boxes("#calls .ring"), page.boxes(".rows")
    assert rows["top"] <= ring["top"] and ring["bottom"] <= rows["bottom"]
