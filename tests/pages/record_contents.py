"""What a page sample says, against a program that knows its pages."""
import json
import os

from record_runs import (AT_EXIT, BEFORE_RELEASE, DETAILED, HAS_NODES, HERE, HUGE_BY_MAPPING, MIB, OWN, PAGE, SEVERAL,
                         Recording, await_full_block, check_sum, holding, kinds, known, mapping_at, run, samples_of)

RESIDENT = {"untouched": 0, "zeros": 0, "cached": 0, "half": 2 * MIB, "stripes": MIB, "sparse": MIB, "huge": 6 * MIB,
            "block": 8 * MIB}


def check_resident(recording, names=RESIDENT):
    sample = recording.last(BEFORE_RELEASE)
    assert {name: sample[name]["resident"] for name in names} == {name: RESIDENT[name] for name in names}
    check_sum(sample)
    return sample


def test_counts_only_the_pages_that_the_kernel_does():
    check_resident(kinds())
    assert kinds().last(AT_EXIT)["block"]["resident"] < MIB  # the sample's own memory may lie there
    assert kinds().samples[-1]["page_size"] == PAGE


def test_counts_the_same_on_a_kernel_that_cannot_scan():
    assert check_resident(kinds("scan"))["flags"] & HUGE_BY_MAPPING
    beside_ours = Recording("beside", "--trace=pages", known(), "without", "scan", "short")
    assert beside_ours.last(BEFORE_RELEASE)["block"]["resident"] == 40 * MIB


def test_keeps_the_sums_without_pagemap():
    sample = check_resident(kinds("pagemap"), ["untouched", "cached", "sparse", "huge", "block"])
    assert sum(sample[name]["resident"] for name in RESIDENT) == sum(RESIDENT.values())


def test_gives_each_page_a_node():
    sample = kinds().last(BEFORE_RELEASE)
    assert sample["flags"] & (DETAILED | HAS_NODES) == DETAILED | HAS_NODES
    assert {name: sum(sample[name]["nodes"]) for name in RESIDENT} == RESIDENT
    assert mapping_at(sample, kinds().ranges["spread"][0])["policy"] == 3
    assert mapping_at(sample, kinds().ranges["half"][0])["policy"] == 0


def test_goes_without_nodes_where_they_are_refused():
    sample = check_resident(kinds("nodes"))
    assert not sample["flags"] & HAS_NODES and sample["all"]["nodes"] == []


def test_finds_the_huge_pages_that_smaps_has():
    for recording in kinds(), kinds("scan"):
        sample, wanted = recording.last(BEFORE_RELEASE), recording.ranges["huge_bytes"][1]
        assert sample["half"]["huge"] == 0
        assert min(wanted, 4 * MIB) <= sample["huge"]["huge"] <= wanted <= sample["all"]["huge"]


def test_lists_a_thread_that_calls_no_hook_and_none_of_its_own():
    first, worker = map(dict, kinds().last(AT_EXIT)["threads"])
    (tid, processor), (start, size) = kinds().ranges["worker"], kinds().ranges["worker_stack"]
    assert worker.pop("cpu_time") >= 5_000_000
    assert worker == {"tid": tid, "name": "a) b", "processor": processor, "affinity": [processor],
                      "stack": [start, start + size]}
    assert first["stack"][0] <= kinds().ranges["first_stack"][0] < first["stack"][1]
    assert first["affinity"] == sorted(os.sched_getaffinity(0))


def test_tells_its_own_memory_from_the_programs():
    sample = kinds().last(BEFORE_RELEASE)
    for mapping in sample["mappings"]:
        name = os.path.basename(mapping["path"] or "")
        if name:
            assert bool(mapping["flags"] & OWN) == (name.startswith("liblitl") or ".litl" in name), mapping
        for start, size in (kinds().ranges[name] for name in RESIDENT):
            assert not (mapping["flags"] & OWN and start < mapping["end"] and mapping["start"] < start + size)
    assert sum(m["resident"] for m in sample["mappings"] if m["flags"] & OWN and not m["path"]) > 64 << 10
    assert mapping_at(sample, kinds().ranges["cached"][0])["path"].endswith("/a secret")


def check_block_is_live(recording):
    """At the sample's time, by the events."""
    sample, address = recording.last(BEFORE_RELEASE), recording.ranges["block"][0]
    events = map(json.loads, run("litl_print", "--format=jsonl", recording.trace).stdout.splitlines())
    born, freed = [event["time_ns"] for event in events if event.get("address") == hex(address)]
    assert born < sample["time"] < freed, (born, sample["time"], freed)
    assert sample["block"]["resident"] == 8 * MIB


def test_dates_a_sample_before_the_free_that_caused_it():
    check_block_is_live(kinds())
    check_block_is_live(Recording("stacks", "--trace=pages --free-stacks", known(), "small_stack"))
    check_block_is_live(Recording("wall", "--trace=pages", "env", "LITL_TIMING_METHOD=realtime", known(), "small_stack"))


def test_samples_before_a_delete():
    run("g++", "-o", "delete", HERE / "record_delete.cpp")
    check_block_is_live(Recording("delete", "--trace=pages --sample=64K", "./delete"))


def test_keeps_a_scattered_address_space_small_and_its_sums_right():
    recording = Recording("scattered", "--trace=pages --summary", known(), "scattered")
    sample = recording.last(AT_EXIT)
    check_sum(sample)
    assert sample["size"] <= 96 << 10 and any(mapping["kind"] == SEVERAL for mapping in sample["mappings"])
    assert sample["scattered"]["resident"] == sum(sample["scattered"]["nodes"]) == 8192 * PAGE
    assert sample["block"]["resident"] == 2 * MIB
    assert any(mapping["path"] == "[stack]" for mapping in sample["mappings"])


def test_does_not_search_a_terabyte_for_a_few_pages():
    """Each page takes 8 bytes of pagemap, so all would take 2 GiB."""
    recording = Recording("reserved", "--trace=pages", known(), "without", "scan", "reserved")
    assert recording.ranges["read"][1] < len(recording.samples) * 100 * MIB
    assert recording.last(AT_EXIT)["top"]["resident"] == PAGE
    check_sum(recording.last(AT_EXIT))


def test_samples_a_program_that_calls_no_hook_and_is_killed():
    with holding("litl_record", "--trace=pages", "-o", "computes.litl", known(), "computes") as (ranges, _):
        await_full_block("computes.litl", ranges)
    assert samples_of("computes.litl", ranges)[-1]["block"]["resident"] == 16 * MIB


def test_takes_plain_samples_of_a_large_process_by_default():
    with holding("litl_record", "-o", "plain.litl", known(), "calls") as (ranges, pid):
        await_full_block("plain.litl", ranges)
        assert os.listdir(f"/proc/{pid}/task") == [str(pid)]
    [sample] = samples_of("plain.litl", ranges)
    check_sum(sample)
    assert sample["flags"] == 0 and [thread["tid"] for thread in sample["threads"]] == [pid]


def test_reads_no_other_threads_memory_unless_the_kernel_copies_it():
    """The thread might end, and its stack be unmapped, in the middle."""
    first, worker = kinds("copies").last(AT_EXIT)["threads"]
    assert first["stack"][0] < first["stack"][1] and worker["stack"] == [0, 0]


def test_leaves_the_program_its_descriptors_and_its_one_thread():
    for words in [], ["without", "scan"]:
        recording = Recording("alone", "--trace=pages", known(), *words, "alone", warns=True)
        assert recording.last(AT_EXIT)["block"]["resident"] == 4 * MIB


def test_does_not_keep_a_process_alive():
    run("litl_record", "--trace=pages", "-o", "bare.litl", known(), "bare_exit")


def test_warns_once_without_proc():
    recording = Recording("hidden", "--trace=pages", "env", "HIDDEN=/proc/", known(), "small_stack", warns=True)
    assert recording.errors.count("cannot sample the pages: /proc/self cannot be read") == 1
    assert not any(sample["block"]["resident"] == 8 * MIB for sample in recording.samples)
