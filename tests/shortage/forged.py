"""The overview of jobs whose every byte, time and reading is chosen. Also writes one: forged.py FOLDER"""

import sys

from traces import START, Event, Process, ask, expect, run, varint, write

MIB = 1 << 20
SECOND = 10**9
DEATH = 32  # seconds
KILL, SEGV, TERM = 9, 11, 15


def words(*numbers):
    return b"".join(map(varint, numbers))


def at(seconds):
    return START + int(seconds * SECOND)


def reading(seconds, used, peak=0, shared=0, rate=0):
    """Of cgroup 1, which has a limit of 1,000 MiB."""
    return words(at(seconds), SECOND, 0, 1, 2, 1000 * MIB, used * MIB, 0, shared * MIB, peak * MIB, 1, rate * MIB)


def rank(number, host="node", base=100, leak=0, cgroup=1, signal=0, end=DEATH, kills=None, touches=True, **more):
    """It allocates `base` MiB at once, and `leak` in each second. With no signal, it frees all at its end."""
    process = Process(100 + number, number, is_finished=not signal and end is not None, **more)
    process.about = [(3, host), (23, 1), (36, words(8000 * MIB, 1000 * MIB, cgroup, 2)), (37, f"/job{cgroup}")]
    blocks = [(0, base, "setup")] + [(second, leak, "leak") for second in range(1, DEATH + 1) if leak]
    for count, (second, size, site) in enumerate(blocks):
        process.events.append(Event(at(second), "alloc", "malloc", count + 1 << 32, size * MIB, stack=(site,), role=1))
        resident = (base + count * leak) * MIB if touches else MIB
        process.events.append(Event(at(second), "counter", "resident_bytes", size=resident, role=3))
    if process.is_finished:
        process.events += [Event(at(end), "free", "malloc", count + 1 << 32, role=1) for count in range(len(blocks))]
    if end is not None:
        process.outcome = [(3, signal), (4, at(end)), (5, (base + leak * DEATH) * MIB)]
    if kills:
        process.outcome += [(9, words(2, *kills))]
    return process


def files(*processes, folder="."):
    return [write(process, f"{folder}/{process.pid}.litl") for process in processes]


def alerts(*names):
    return "\n".join(ask(*names)["alerts"])


def big_job():
    """Rank 2 is killed on the second node. Others clean up, or get the launcher's SIGKILL."""
    victim = rank(2, "b", leak=24, signal=KILL, kills=(1, 2))
    victim.outcome += [(7, reading(31.5, 976, shared=20)), (8, reading(32.01, 130, peak=1000))]
    job = [rank(0, "a", 300, 10, end=33), rank(1, "b", signal=KILL, end=33, kills=(1, 2)), victim]
    job += [rank(3, "b", 700, cgroup=5, end=34)]
    return job + [rank(n, f"n{n}", 10 + n, end=34) for n in range(4, 12)]


def test_sums_each_cgroup_at_the_first_death_nearest_first():
    names = files(*big_job())
    found = ask("-n0", *names)["shortage"]
    expect(found, {"incident": "killed", "verdict": "oom", "rank": 2, "time_ns": DEATH * SECOND, "limit_count": 11})
    expect([(use["name"], use["used_bytes"] // MIB, use["processes"]) for use in found["limits"][:4]],
           [("cgroup /job1 on b", 1000, 2), ("cgroup /job5 on b", 700, 1), ("cgroup /job1 on a", 620, 1),
            ("cgroup /job1 on n11", 21, 1)])
    expect(found["limits"][0], {"traced_bytes": 968 * MIB, "shared_bytes": 20 * MIB, "oom_kills": 1, "focus": True})
    expect(found["limits"][2], {"growth": {"shape": "steady", "bytes_per_second": 10 * MIB}})
    expect(found["limits"][2]["time_left_ns"] // 1000, 38_000_000)
    expect([(each["rank"], each["resident_bytes"] // MIB) for each in found["ranks"][:4]], [(2, 868), (1, 100), (3, 700), (0, 620)])
    expect([(site["function"], site["live_bytes"] // MIB, site["growth"]["bytes_per_second"] // MIB) for site in found["sites"]],
           [("leak", 768, 24), ("setup", 200, 0)])
    text = run(*names).stdout.decode()
    for wanted in ("the kernel killed rank 2 for lack of memory: cgroup /job1 on b was at 100.0% of its limit of 1000.0 MiB.",
                   "from leak at leak.c:7, growing steadily by 24.0 MiB/s for 16.000 s.", "and 8 more",
                   "1 of the 11 is at 90% or more", "explain 96.8% of that", "would have reached the limit 38.000 s later"):
        assert wanted in text, (wanted, text)
    # The one kill is rank 2's, whoever is looked at.
    expect(ask("--rank", "1", *names)["shortage"]["verdict"], "oom_nearby")
    assert "shortage" not in ask("--until", "20s", *names)


def test_blames_memory_only_on_evidence():
    def verdict(process, *items):
        process.outcome += items
        names = files(process)
        return ask(*names)["shortage"]["verdict"], alerts(*names)

    # The cgroup's peak was the page cache.
    kind, text = verdict(rank(0, signal=KILL, kills=(4, 4)), (7, reading(31.9, 110)), (8, reading(32.1, 1, peak=1000)))
    assert kind == "far" and "did not kill it for lack of memory: cgroup /job1 on node was at only 11.0%" in text, text
    kind, text = verdict(rank(0, base=950, signal=KILL))
    assert kind == "near" and "95.0%" in text and "kernel" not in text, text
    kind, text = verdict(rank(0, signal=KILL, kills=(1, 2)), (8, reading(32.1, 0, peak=100)))
    assert kind == "oom" and "only 10.0% of its limit of 1000.0 MiB; the node or a cgroup above" in text, text
    for signal in (SEGV, TERM):
        kind, text = verdict(rank(0, signal=signal))
        assert kind == "far" and "limit" not in text, text
    # Forked workers count their shared pages again and again.
    job = [rank(n, base=300, signal=TERM) for n in range(4)]
    job[0].outcome += [(7, reading(31.9, 310))]
    expect(ask(*files(*job))["shortage"]["limits"][0], {"used_bytes": 310 * MIB, "traced_bytes": 1200 * MIB})


def test_judges_traces_that_merely_stop():
    def verdict(*readings, **more):
        process = rank(0, end=None, **more)
        process.outcome = [(6, at(DEATH))] + [(7, each) for each in readings]
        found = ask(*files(process))["shortage"]
        expect(found["incident"], "cut_off")
        return found["verdict"]

    expect(verdict(leak=27), "near")
    expect(verdict(leak=2), "far")
    expect(verdict(base=2000, touches=False), "possible")
    expect(verdict(reading(DEATH, 950), base=2000, touches=False), "near")
    expect(verdict(reading(DEATH, 500, rate=300), base=2000, touches=False), "possible")
    expect(verdict(reading(DEATH, 500), base=2000, touches=False), "far")


def test_takes_the_peak_of_a_process_that_was_filling_its_block():
    found = ask(*files(rank(0, base=961, signal=KILL, touches=False)))["shortage"]
    expect(found["ranks"][0], {"resident_bytes": 961 * MIB, "growth": {"shape": "unseen", "bytes_per_second": 30 * MIB}})


def test_says_which_ranks_may_have_touched_more_than_was_seen():
    victim = rank(0, base=700, signal=KILL, kills=(1, 2))
    victim.outcome += [(8, reading(32.01, 300, peak=1000))]
    others = rank(1, base=200, signal=TERM, end=33, touches=False), rank(2, base=100, end=None, touches=False)
    ranks = ask(*files(victim, *others))["shortage"]["ranks"]
    expect([(each["resident_bytes"] // MIB, each["estimated"], each["lower_bound"]) for each in ranks],
           [(700, False, False), (200, True, False), (1, False, True)])


def test_blames_no_site_for_memory_that_is_elsewhere():
    def killed(peak, *readings, **more):
        process = rank(0, signal=KILL, kills=(1, 2), **more)
        process.outcome = [item for item in process.outcome if item[0] != 5] + [(5, peak * MIB), *readings]
        return files(process)

    text = alerts(*killed(990, base=10))
    assert "10.0 MiB was live there, and 990.0 MiB resident" in text and "--trace pages" in text and "setup" not in text, text
    text = alerts(*killed(100, (8, reading(32.01, 900, peak=1000, shared=880))))
    assert "only 100.0 MiB of that was seen in the traced processes; tmpfs and shared memory had 880.0 MiB" in text, text
    assert "setup" not in text, text


def test_a_rank_that_rose_after_its_last_event_is_not_level():
    process = rank(0, base=500, signal=KILL, kills=(1, 2))
    process.events += [Event(at(20), "counter", "resident_bytes", size=800 * MIB, role=3)]
    process.outcome = [item for item in process.outcome if item[0] != 5] + [(5, 1000 * MIB)]
    expect(ask(*files(process))["shortage"]["ranks"][0]["growth"], {"shape": "unseen", "bytes": 200 * MIB})


def test_a_long_cgroup_keeps_its_job_and_host():
    process = rank(0, "node0123", base=950, signal=KILL)
    path = "/system.slice/node0123_slurmstepd.scope/job_1234567"
    process.about[-1] = (37, path)
    names = files(process)
    assert b"MiB  cgroup .../job_1234567 on node0123\n" in run(*names).stdout
    expect(ask(*names)["shortage"]["limits"][0]["cgroup"], path)


def test_the_text_of_a_kill_leaves_out_the_usual_tables():
    names = files(*big_job())
    assert b"at the peak" not in run(*names).stdout
    assert b"at the peak" in run("-n3", *names).stdout
    assert b"at the peak" in run(*files(rank(0, signal=SEGV))).stdout


def test_gives_no_verdict_on_a_part_of_a_cgroup():
    names = files(rank(0, base=50, end=None), rank(1, base=900, end=None), rank(2, "other", end=None))
    expect([ask(*more, *names)["shortage"]["verdict"] for more in ([], ["--rank=0"], ["--rank=2"])], ["near", "partial", "far"])
    assert "ask about the whole job" in alerts("--rank=0", *names)


def test_passes_over_a_helper_that_was_killed_long_before():
    names = files(rank(0, base=1, signal=KILL, end=2), rank(1, base=950, signal=KILL))
    expect(ask(*names)["shortage"], {"rank": 1, "verdict": "near"})


def test_a_finished_job_gets_one_line_if_it_came_near():
    for size, wanted in ((465, "cgroup /job1 on node peaked at up to 93.0% of its limit of 1000.0 MiB."), (440, "")):
        names = files(rank(0, base=size), rank(1, base=size), rank(2, "other", 800))
        expect(alerts(*names), wanted)
        assert "shortage" not in ask(*names)


def test_takes_old_and_absurd_traces():
    process = rank(0, leak=3, signal=KILL)
    process.about = []
    found = ask(*files(process))["shortage"]
    expect((found["verdict"], found["sites"][1]["growth"]["bytes_per_second"]), ("unknown", 3 * MIB))
    assert b"Its limits are not in the trace" in run("100.litl").stdout
    for data in (b"", b"\0", words(*[2**64 - 1] * 30), words(*[1] * 30), words(*[2**63] * 30)):
        for signal, end in ((KILL, DEATH), (0, None), (0, DEATH)):
            process = rank(0, leak=1, signal=signal, end=end)
            process.about += [(36, data), (37, "\x1b[2J" * 99)]
            process.outcome += [(tag, data) for tag in (7, 8, 9, 10)]
            done = run(*files(process))
            assert done.returncode == 0 and b"allocations of" in done.stdout and b"\x1b" not in done.stdout, done


if __name__ == "__main__":
    files(*big_job(), folder=sys.argv[1])
