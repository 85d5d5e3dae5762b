"""Page samples in each kind of trace."""
import os
import struct
from pathlib import Path

from record_runs import (AT_EXIT, BEFORE_RELEASE, MIB, OWN, Recording, await_full_block, check_sum, holding, kinds, known,
                         mapping_at, run, samples_of)


def test_samples_each_process_at_its_exit_or_exec():
    recording = Recording("family", "--trace=pages --ring=4M", known(), "family")
    ends = [sample for sample in recording.samples if sample["cause"] == AT_EXIT]
    child, program, parent = sorted(ends, key=lambda sample: sample["time"])
    assert parent["pid"] != child["pid"] == program["pid"]
    assert (parent["block"]["resident"], child["block"]["resident"]) == (4 * MIB, 4 * MIB)
    # It may lie where the parent has a ring's memory, which a child does not get.
    assert child["childs"]["resident"] == 6 * MIB
    start, size = recording.ranges["childs"]
    assert not any(m["flags"] & OWN and start < m["end"] and m["start"] < start + size for m in child["mappings"])
    for sample in ends:
        check_sum(sample)


def test_takes_none_in_a_pause():
    assert Recording("paused", "--trace=pages --paused", known(), "small_stack").samples == []


def test_a_ring_keeps_the_latest_when_it_has_gone_round():
    recording = Recording("ring", "--trace=pages --ring=512K", known(), "churn")
    assert "kept" in run("litl_print", "--summary", recording.trace).stdout.lower()
    assert os.path.getsize(recording.trace) <= 512 << 10
    assert recording.samples and all(not sample["is_earlier"] for sample in recording.samples[1:])
    check_sum(recording.samples[-1])


def test_a_summary_keeps_the_largest_and_the_latest():
    largest, latest = Recording("summary", "--trace=pages --summary", known(), "kinds").samples
    assert (largest["block"]["resident"], latest["cause"]) == (8 * MIB, AT_EXIT)


def test_a_killed_summary_has_them_too():
    with holding("litl_record", "--trace=pages", "--summary", "-o", "held.litl", known(), "computes") as (ranges, _):
        await_full_block("held.litl", ranges)
    samples = samples_of("held.litl", ranges)
    assert len(samples) <= 2 and samples[-1]["block"]["resident"] == 16 * MIB


def test_samples_an_attached_process_and_leaves_no_thread():
    with holding(known(), "computes") as (ranges, pid):
        for name in "first.litl", "second.litl":
            run("litl_record", "--trace=pages", f"--attach={pid}", "--for=10ms", "-o", name)
            sample = samples_of(name, ranges)[-1]
            assert (sample["cause"], sample["block"]["resident"]) == (AT_EXIT, 16 * MIB)
            assert [thread["tid"] for thread in sample["threads"]] == [pid]
        assert len(os.listdir(f"/proc/{pid}/task")) <= 2  # the attachment's own may still be leaving


def test_a_snapshot_waits_for_no_thread_of_ours():
    recording = Recording("snapshot", "--trace=pages --snapshot=exit", known(), "small_stack")
    assert recording.last(AT_EXIT)["threads"]
    assert "stopped" not in run("litl_heap", "leaks", recording.trace).stderr


def test_merging_and_splitting_keep_them():
    run("litl_merge", "-o", "merged.litl", kinds().trace)
    run("litl_split", "-d", "parts", "-f", "merged.litl")
    [part] = Path("parts").iterdir()
    assert samples_of("merged.litl", kinds().ranges) == samples_of(part, kinds().ranges) == kinds().samples


def test_a_cut_keeps_those_in_its_window_and_no_other_names():
    released = kinds().last(BEFORE_RELEASE)
    at = released["time"]
    run("litl_cut", f"--from=@{at}", f"--until=@{at + 2}", "-o", "cut.litl", kinds().trace)
    [sample] = samples_of("cut.litl", kinds().ranges)
    assert all(sample[key] == released[key] for key in ["time", "all", *kinds().ranges])
    assert b"a secret" not in Path("cut.litl").read_bytes() and b"a) b" not in Path("cut.litl").read_bytes()
    assert mapping_at(sample, kinds().ranges["cached"][0])["path"] is None
    assert any((mapping["path"] or "").endswith("/known") for mapping in sample["mappings"])
    run("litl_cut", "--name=malloc", "-o", "named.litl", kinds().trace)
    assert samples_of("named.litl") == []


def test_damage_to_one_costs_only_that():
    data, at = bytearray(Path(kinds().trace).read_bytes()), 80
    while struct.unpack_from("<H", data, at + 4)[0] != 16:
        at += 24 + struct.unpack_from("<I", data, at + 8)[0]
    data[at + 100] ^= 0xFF
    Path("damaged.litl").write_bytes(data)
    assert len(samples_of("damaged.litl", status=1)) == len(kinds().samples) - 1


def test_a_full_disk_leaves_the_program_running():
    result = run("bash", "-c", f"ulimit -f 4; litl_record --trace=pages -o full.litl {known()} small_stack | cat")
    assert result.stdout.startswith("block ") and "full.litl" in result.stderr
