"""Prints how many messages a format's own reader finds, after checking each pair. The traced program
gave no two messages one size. It counts those of at least $LEAST_SIZE bytes. Usage: arrows.py FILE"""

import json
import os
import sys
from collections import defaultdict
from decimal import Decimal

sys.path.insert(0, os.path.dirname(__file__) + "/../convert")
from timeline_readers import output_of  # noqa: E402


def parse_fields(text):
    return {name: int(value) for name, _, value in (word.partition("=") for word in text.split())
            if value.lstrip("-").isdigit()}


def from_trace_processor(path):
    queries = {
        "flows": "select slice_out, slice_in from flow",
        "slices": "select id, name, arg_set_id from slice",
        "fields": "select arg_set_id, key, int_value, string_value from args",
        "trouble": "select name from stats where value and (severity != 'info' or name glob 'flow*')"}
    tables = json.loads(output_of("node", os.path.dirname(__file__) + "/../convert/trace_processor.cjs",
                                  os.environ.get("LITL_PERFETTO_UI", os.environ["LITL_BUILD"] + "/../perfetto-ui"),
                                  json.dumps(queries), path)[0])
    assert not tables["trouble"], tables["trouble"]
    fields = defaultdict(dict)
    for owner, key, number, text in tables["fields"]:
        fields[owner][key.partition(".")[2]] = text or number
    slices = {number: (name, fields[owner]) for number, name, owner in tables["slices"]}
    for start, end in tables["flows"]:
        (name, sent), (_, got) = slices[start], slices[end]
        assert sent["bytes"] == got.get("received", got["bytes"]), (slices[start], slices[end])
        assert name == "mpi_start" or "random_messages.c:" in sent["location"], slices[start]
        yield sent["bytes"]


def from_pj_dump(path):
    sent, got, links = defaultdict(list), defaultdict(list), []
    for line in output_of("pj_dump", "-u", "-l", "9", path):
        kind, container, *rest = line.split(", ")
        if kind == "State":
            fields = parse_fields(" ".join(rest[6:]))
            sent[container, Decimal(rest[1])].append(fields.get("bytes"))
            got[container, Decimal(rest[2])].append(fields.get("received", fields.get("bytes")))
        elif kind == "Event":
            for side in sent, got:
                side[container, Decimal(rest[1])].append(parse_fields(" ".join(rest[3:])).get("bytes"))
        elif kind == "Link":
            links.append(((rest[5], Decimal(rest[1])), (rest[6], Decimal(rest[2]))))
    for start, end in links:
        sizes = set(sent[start]) & set(got[end]) - {None}
        assert len(sizes) == 1 and start[1] < end[1], (start, end, sent[start], got[end])
        yield sizes.pop()


def from_otf2(path):
    from otf2_records import Archive
    for sent, got in Archive(path).messages():
        assert sent == got, (sent, got)
        yield sent


path = sys.argv[1]
sizes = list({"otf2": from_otf2, "paje": from_pj_dump}.get(path.rpartition(".")[2], from_trace_processor)(path))
assert len(set(sizes)) == len(sizes), "a message is there twice"
print(sum(size >= int(os.environ.get("LEAST_SIZE", 0)) for size in sizes))
