"""What each format's own reader finds in files: for each, the processes by rank."""

import json
import os
import re
import subprocess
from collections import defaultdict
from decimal import Decimal

from timeline_source import Process, Slice

QUERIES = {
    "processes": "select upid, pid, name from process where upid",
    "threads": "select utid, upid, tid, name from thread where utid",
    "slices": """select coalesce(thread.upid, process_track.upid), utid, track_id,
                     thread_track.name is not null or utid is null, slice.name, ts, dur, slice.arg_set_id
                 from slice left join thread_track on thread_track.id = track_id left join thread using (utid)
                     left join process_track on process_track.id = track_id""",
    "fields": """select arg_set_id, key, value_type, int_value, real_value, string_value from args
                 where key glob 'debug.*' or key glob 'args.*'""",
    "samples": """select upid, name, ts, value from counter
                  left join process_counter_track on process_counter_track.id = track_id""",
    "trouble": """select name, value from stats where value and (severity != 'info' or
                  name glob '*error*' or name glob '*skipped*' or name glob '*fail*' or name glob 'misplaced*')""",
}


def output_of(*words):
    done = subprocess.run(words, capture_output=True)
    assert done.returncode == 0 and (words[0] == "node" or not done.stderr), (words[0], done.stderr[-2000:])
    return done.stdout.decode(errors="strict").split("\n")[:-1]


def rank_in(name):
    match = re.match(r"rank (\d+) \(", name)
    return match and int(match[1])


def split_id(name):
    match = re.fullmatch(r"(.*) \[(\d+)\]", name, re.S)
    return (int(match[2]), match[1]) if match else (None, name)


def from_tables(tables):
    assert not tables["trouble"], tables["trouble"]
    found, fields = defaultdict(Process), defaultdict(dict)
    processes = {upid: found[rank_in(name)] for upid, _, name in tables["processes"]}
    pids = {upid: pid for upid, pid, _ in tables["processes"]}
    assert len(found) == len(processes), tables["processes"]
    for utid, upid, tid, name in tables["threads"]:
        if name is not None:
            processes[upid].threads[utid] = []
        processes[upid].labels.add((pids[upid], tid, name))
    for owner, key, type, whole, real, text in tables["fields"]:
        value = {"int": whole, "uint": (whole or 0) % 2**64, "real": real, "string": text}[type]
        fields[owner][key.partition(".")[2]] = value
    for upid, utid, track, is_side_track, name, start, length, owner in tables["slices"]:
        slices = processes[upid].side_tracks[track] if is_side_track else processes[upid].threads[utid]
        slices.append(Slice(name or "", start, None if length == -1 else start + length, fields[owner]))
    for upid, *sample in tables["samples"]:
        processes[upid].samples.append(sample)
    return found


def trace_processor(paths):
    folder = os.environ.get("LITL_PERFETTO_UI", os.environ["LITL_BUILD"] + "/../perfetto-ui")
    assert os.path.exists(folder + "/trace_processor.wasm"), \
        f"trace_processor is not in {folder}; run ./dev test, or set LITL_PERFETTO_UI"
    script = os.path.dirname(__file__) + "/trace_processor.cjs"
    return [from_tables(json.loads(line)) for line in output_of("node", script, folder, json.dumps(QUERIES), *paths)]


def strict_json(path):
    """Refuses broken UTF-8, control bytes, NaN, a repeated key, and a field that a double would round."""
    def refuse(word):
        raise ValueError(word)

    def make_object(pairs):
        assert len(dict(pairs)) == len(pairs), pairs
        return dict(pairs)

    with open(path, encoding="utf-8") as file:
        trace = json.load(file, parse_constant=refuse, parse_float=Decimal, object_pairs_hook=make_object)
    stacks = defaultdict(list)
    for event in trace["traceEvents"]:
        for value in event.get("args", {}).values():
            assert event["ph"] == "C" or not isinstance(value, int) or abs(value) <= 2**53, event
        if event["ph"] == "B":
            stacks[event["pid"], event["tid"]].append(event["name"])
        if event["ph"] == "E":
            assert stacks[event["pid"], event["tid"]].pop() == event["name"], event
    return trace


def read_archive(path):
    import otf2

    found, stacks, counts = defaultdict(Process), defaultdict(list), defaultdict(int)
    with otf2.reader.open(path) as archive:
        clock = archive.definitions.clock_properties
        assert clock.timer_resolution == 10**9
        for location, event in archive.events:
            process, kind, stack = found[rank_in(location.group.name)], type(event).__name__, stacks[location]
            fields = {key.name: value for key, value in (event.attributes or {}).items()}
            assert 0 <= event.time - clock.global_offset < clock.trace_length
            counts[location] += 1
            if location.type == otf2.LocationType.CPU_THREAD and ", track " in location.name:
                slices = process.side_tracks[location]
            elif location.type == otf2.LocationType.CPU_THREAD:
                slices = process.threads[location]
                process.labels.add((None, *split_id(location.name)))
            if kind == "Enter":
                is_instant = event.region.region_role == otf2.RegionRole.ARTIFICIAL
                stack.append(Slice(event.region.name, event.time, None, fields, kind="instant" if is_instant else "span"))
                slices.append(stack[-1])
            elif kind == "Leave":
                span = stack.pop()
                span.end, span.end_fields = event.time, fields
                assert span.name == event.region.name
            elif kind == "BufferFlush":
                slices.append(Slice("litl flush", event.time, event.stop_time, kind="pause"))
            else:
                process.samples.append((event.member.name, event.time, event.value))
        for location in archive.definitions.locations:
            assert location.number_of_events == counts[location], location.name
    lines = output_of("otf2-print", "-A", path)
    assert not any("INVALID" in line for line in lines)
    assert sum(line.startswith(("ENTER ", "LEAVE ", "METRIC ", "BUFFER_FLUSH ")) for line in lines) == sum(counts.values())
    return found


def read_paje(path):
    """pj_dump quotes nothing, and prints each container before what it holds."""
    found, time = defaultdict(Process), r"(\d+\.\d{9})"
    for line in output_of("pj_dump", "-l", "9", path):
        if match := re.fullmatch(r"Container, .*, litl (process|thread)(?:, [^,]*){3}, (.*)", line):
            container = match[2]
            if match[1] == "process":
                process, pid = found[rank_in(container)], split_id(container)[0]
            elif ", track " in container:
                slices = process.side_tracks[container]
            else:
                slices = process.threads[container]
                process.labels.add((pid, *split_id(container)))
        elif not line.startswith("Container, 0, 0, "):
            kind, rest = line.split(f", {container}, ", 1)
            pattern = {"State": f"litl span, {time}, {time}, [^,]*, [^,]*, (?P<name>.*)",
                       "Event": f"litl event, {time}, (?P<name>.*)",
                       "Variable": f"(?P<name>.*), {time}, [^,]*, [^,]*, ([^,]*)"}[kind]
            match = re.fullmatch(pattern, rest)
            if kind == "Variable":
                process.samples.append((match["name"], int(match[2].replace(".", "")), float(match[3])))
            else:
                times = [int(seconds.replace(".", "")) for seconds in match.groups()[:-1]]
                slices.append(Slice(match["name"], times[0], times[-1], kind="span" if kind == "State" else "instant"))
    return found
