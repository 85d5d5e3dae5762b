"""Converts traces, and compares what the format's reader finds with what they hold.

Usage: timeline_compare.py FORMAT CASE...
A case is a trace and options, in one word. With the word --labels, threads' ids and names count too."""

import ctypes
import math
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import timeline_readers as readers
import timeline_source as source


def plain(value):
    """One spelling for a number, which may come as text."""
    if isinstance(value, str) and re.fullmatch(r"-?\d+|0x[0-9a-f]+", value):
        return str(int(value, 16 if "x" in value else 10))
    if isinstance(value, str) and re.fullmatch(r"-?Infinity|NaN|[\d.]+e-3\d\d", value):
        value = float(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Perfetto:
    """Its methods say what the format makes of the source."""
    ending, has_ids, max_depth = "pftrace", True, 254
    read = staticmethod(readers.trace_processor)

    def zero(self, origin):
        return min(origin, 0)

    def key(self, name):
        return re.sub(r"[][.]", "_", name)

    def slice(self, slice, last):
        ends = {key + " (end)" * (key in slice.fields): value for key, value in slice.end_fields.items()}
        fields = {self.key(key): value for key, value in (slice.fields | ends).items()}
        return replace(slice, fields=fields, end_fields={}, kind="span")

    def samples(self, samples):
        return [(name, time, float(value)) for name, time, value in samples if math.isfinite(float(value))]

    def found_name(self, name):
        return name


class Chrome(Perfetto):
    ending = "json"

    def read(self, paths):
        for path in paths:
            readers.strict_json(path)
        return readers.trace_processor(paths)

    def zero(self, origin):
        return origin

    def key(self, name):
        return name

    def found_name(self, name):
        return "" if name == "[No name]" else name

    def samples(self, samples):
        return [(name + " value", time, value if abs(value) >= sys.float_info.min else 0)
                for name, time, value in super().samples(samples)]


class Otf2(Perfetto):
    ending, has_ids, max_depth = "otf2", False, math.inf

    def read(self, paths):
        return map(readers.read_archive, paths)

    def slice(self, slice, last):
        return replace(slice, end=last if slice.end is None else slice.end)

    def samples(self, samples):
        return samples


class Paje(Perfetto):
    ending, max_depth = "paje", math.inf

    def read(self, paths):
        return map(readers.read_paje, paths)

    def zero(self, origin):
        return origin

    def name(self, name):
        return re.sub(r"[\0-\x1f\x7f]", " ", name.encode()[:1000].decode(errors="ignore")).replace('"', "'")

    def slice(self, slice, last):
        return source.Slice(self.name(slice.name), slice.start, last if slice.end is None else slice.end,
                            kind=slice.kind.replace("pause", "span"))

    def samples(self, samples):
        """pj_dump keeps floats, and only the last value of a moment."""
        return [(*key, float(f"{ctypes.c_float(value).value:.9f}")) for key, value in
                {(self.name(name), time): value for name, time, value in super().samples(samples)}.items()]

    def found_name(self, name):
        return re.sub(r" \(\d+\)$", "", name)


def expect_same(what, found, wanted):
    found, wanted = Counter(found), Counter(wanted)
    assert found == wanted, (f"{what}: not wanted: {[str(row)[:300] for row in found - wanted][:8]}\n"
                             f"missing: {[str(row)[:300] for row in wanted - found][:8]}")


def row(slice, name, zero):
    return (slice.start + zero, slice.end if slice.end is None else slice.end + zero, slice.kind, name,
            *(frozenset((key, plain(value)) for key, value in fields.items())
              for fields in (slice.fields, slice.end_fields)))


def move_deep_spans(slices, side_track, max_depth):
    ends, kept = [], []
    for slice in slices:
        if slice.kind == "span":
            ends = [end for end in ends if end is None or end > slice.start] + [slice.end]
        (side_track if slice.kind == "span" and len(ends) > max_depth else kept).append(slice)
    slices[:] = kept


def compare_process(format, found, wanted, zero):
    def found_rows(tracks):
        return [[row(one, format.found_name(one.name), zero) for one in track] for track in tracks.values()]

    def wanted_rows(tracks):
        return [[row(one := format.slice(each, wanted.last), one.name, 0) for each in track] for track in tracks.values()]

    for slices in wanted.threads.values():
        move_deep_spans(slices, wanted.side_tracks["deep"], format.max_depth)
    threads = found_rows(found.threads), wanted_rows(wanted.threads)
    expect_same("slices", *(sum(side, []) for side in threads))
    expect_same("threads", *(map(frozenset, side) for side in threads))
    expect_same("side tracks", sum(found_rows(found.side_tracks), []), sum(wanted_rows(wanted.side_tracks), []))
    for side_track in found.side_tracks.values():
        spans = [(span.start, math.inf if span.end is None else span.end) for span in side_track]
        assert not any(first[0] < second[0] < first[1] < second[1] for first in spans for second in spans), spans
    expect_same("samples", [(format.found_name(name), time + zero, plain(value)) for name, time, value in found.samples],
                [(name, time, plain(value)) for name, time, value in format.samples(wanted.samples)])


def main(name, *words):
    format = {"perfetto": Perfetto, "chrome": Chrome, "otf2": Otf2, "paje": Paje}[name]()
    cases = [[part for part in word.split() if part != "--labels"] for word in words]
    paths = [f"{number}.{format.ending}" for number in range(len(cases))]
    for case, path in zip(cases, paths):
        subprocess.run(["litl_convert", "-o", path, *case], check=True)
    for word, case, found in zip(words, cases, format.read(paths), strict=True):
        print("comparing", word, file=sys.stderr)
        origin, wanted = source.read(*case, has_thread_counters=name == "otf2")
        assert wanted or "empty" in word, "the case has no events"
        for rank in {*found, *wanted}:
            compare_process(format, found[rank], wanted[rank], format.zero(origin))
            assert case[1:] or not found[rank].threads or all(label[2] for label in found[rank].labels), found[rank].labels
        for rank, labels in source.labels_of(case[0]).items() if "--labels" in word else ():
            expect_same("labels", found[rank].labels, [(pid if format.has_ids else None, *rest) for pid, *rest in labels])


if __name__ == "__main__":
    main(*sys.argv[1:])
