"""Records wander.c, and compares a cut's events and answers with those of its original."""

import collections
import json
import os
import subprocess

WANDER = os.environ["LITL_BUILD"] + "/tests/cut/wander"
# These say what a trace is, or count what lies outside the window.
ABOUT_THE_TRACE = {"kept", "notes", "complete", "gaps", "finished", "lost_events", "deaths", "death_count", "alerts", "unended",
                   "unended_spans"}
LIVE = ("chunks_used", "bytes_used", "bytes_usable", "mapped_bytes", "resident_bytes")
LAYOUT = {"chunks_free", "bytes_free", "bytes_total", "bytes_spanned"}


def run(*words, status=0, settings=None):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=120, env=os.environ | (settings or {}))
    assert done.returncode == status, (words, done.returncode, done.stderr)
    return done


def record(name, seed, steps, *features, options=None, settings=None):
    """With options, under litl_record. Small buffers make many chunks."""
    settings = {"LITL_BUFFER_SIZE": "4k"} | (settings or {})
    command = [WANDER, seed, steps, *features]
    if options is None:
        run(*command, status=-9 * ("kill" in features), settings=settings | {"LITL_OUTPUT": name})
    else:
        subprocess.run(list(map(str, ["litl_record", "-o", name, *options, *command])), env=os.environ | settings, capture_output=True)
    return name


def events_of(trace, *options):
    return [json.loads(line) for line in run("litl_print", "--format=jsonl", *options, trace).stdout.splitlines()]


def ask(*words):
    return json.loads(run(*words, "--json").stdout)


def cut(trace, *options, name="part.litl", settings=None):
    if os.path.exists(name):
        os.remove(name)
    run("litl_cut", *options, "-o", name, trace, settings=settings)
    return name


def window_of(start, end):
    return [f"--from=@{start}", f"--until=@{end}"]


def choose_window(chance, events):
    """Its ends are on events or just after them."""
    first, last = sorted(chance.sample(range(len(events) // 20, len(events) - 1), 2))
    start = events[first]["time_ns"] + chance.randrange(2)
    return start, max(events[last]["time_ns"] + chance.randrange(2), events[min(first + 50, len(events) - 2)]["time_ns"], start + 1)


def same(got, wanted, *context, but=()):
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key in sorted((wanted.keys() | got.keys()) - set(but)):
            same(got.get(key), wanted.get(key), *context, key, but=but)
    elif isinstance(wanted, list) and isinstance(got, list):
        for number, pair in enumerate(zip(got, wanted)):
            same(*pair, *context, number, but=but)
        assert len(got) == len(wanted), f"{context}: {len(got)} items, and not {len(wanted)}"
    else:
        assert got == wanted, f"{context}: got {got}, expected {wanted}"


def open_begins(events):
    """An end takes the latest open span of its name in its thread."""
    spans = collections.defaultdict(list)
    for event in events:
        if event["kind"] in ("begin", "end"):
            stack = spans[event["pid"], event["tid"], event["name"]]
            stack.append(event) if event["kind"] == "begin" else stack and stack.pop()
    return sorted((event["time_ns"], *key) for key, stack in spans.items() for event in stack)


def check_events(part, events, start, end):
    """`events` are the original's, under the other filters."""
    kept = events_of(part)
    inside = [event for event in events if start <= event["time_ns"] < end]
    same([event for event in kept if start <= event["time_ns"] < end], inside, "events")
    before = [event for event in kept if event["time_ns"] < start]
    pids = {event["pid"] for event in kept}
    assert not any(event["kind"] == "end" for event in before)
    same(open_begins(before), open_begins([each for each in events if each["time_ns"] < start and each["pid"] in pids]), "open spans")
    return kept


def paths_in(nodes, above=()):
    """Paths of equal time may come in any order."""
    paths = {}
    for node in nodes:
        path = (*above, node["name"], node.get("site", ""))
        paths |= {path: node | {"children": None}}
        paths |= paths_in(node["children"], path)
    return paths


def profile(command, *words):
    answer = ask("litl_profile", command, *words)
    return answer | {"tree": paths_in(answer.get("tree", []))}


def check_spans(part, trace, *filters, commands=("flat", "tree"), but=()):
    for command in commands:
        same(profile(command, part), profile(command, *filters, trace), command, filters, but=ABOUT_THE_TRACE | set(but))


def check_heap(part, trace, start, end, *filters, heaps=("malloc",), but=()):
    """What is live within the window, and all figures of the blocks that it allocates."""
    middle = f"--at=@{(start + end) // 2}"
    for heap in heaps:
        command = ["litl_heap", "stats", "--heap", heap, middle]
        got, wanted = ask(*command, part), ask(*command, *filters, trace)
        same(*({key: each.get(key) for key in LIVE if key not in but} for each in (got, wanted)), heap, filters, start, end)
    for words in (["top", middle], ["churn"]):
        command = ["litl_heap", *words, "--heap", heaps[0], *window_of(start, end)]
        same(ask(*command, part), ask(*command, *filters, trace), command, filters, but=ABOUT_THE_TRACE | LAYOUT | set(but))
