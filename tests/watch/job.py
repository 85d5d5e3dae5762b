"""A real MPI job in which one rank keeps the other waiting."""
import os
from pathlib import Path

from live import LIMIT, ask, expect_all_of, expect_final_heap, expect_final_profile, follow, in_scene, pick, watch


def places(screen):
    return sorted((thread["rank"], thread.get("span", ""), thread["polling"]) for thread in screen["threads"] if thread["tid"] == thread["pid"])


@in_scene
def test_shows_ranks_as_they_appear_wait_and_poll(scene):
    os.mkdir("job")
    events, heap, profile = follow(scene, "--name=MPI_*", "job"), watch(scene, "litl_heap", "job"), watch(scene, "litl_profile", "job")
    program = os.path.join(os.environ["PROGRAMS"], "stalled")
    job = scene.start([*os.environ["LAUNCHER"].split(), "-n", "2", "litl_record", "--mpi", "-o", "job/run.litl", program])

    profile.until(lambda screen: places(screen) == [(0, "MPI_Recv", False), (1, "dawdle", False)])
    screen = profile.until(lambda screen: screen["recent_ns"])
    assert screen["recent_mpi_share"] == 0.5 and 0 < screen["mpi_share"] < 1, screen
    screen = heap.until(lambda screen: screen["live_bytes"] > 150e6)
    assert [(rank["rank"], rank["live_bytes"] // 50000000) for rank in screen["ranks"]] == [(1, 2), (0, 1)]

    Path("first").touch()
    polling = [(0, "MPI_Test", True), (1, "dawdle", False)]
    calls = [row["calls"] for _ in range(3) for row in profile.until(lambda screen: places(screen) == polling)["regions"] if row["name"] == "MPI_Test"]
    profile.until(lambda screen: any(row["name"] == "MPI_Test" and row["calls"] > calls[-1] for row in screen["regions"]))
    screen, stats = heap.until(lambda screen: screen["elapsed_ns"] > profile.lines[profile.seen - 1]["elapsed_ns"]), ask("litl_heap", "ranks", "job")
    assert pick(screen["ranks"], "rank peak_bytes") == pick(stats["ranks"], "rank peak_bytes")
    assert screen["peak_bytes"] == ask("litl_heap", "stats", "job")["peak_bytes"]

    Path("second").touch()
    assert job.wait(LIMIT) == 0
    expect_all_of(events.end(), "--name=MPI_*", "job")
    expect_final_heap(heap.end()[-1], "job")
    expect_final_profile(profile.end()[-1], "job")
