"""Records, and reads back through litl_print."""
import contextlib
import json
import os
import subprocess
import sys
import textwrap

import litl


def printed(*words):
    return subprocess.run(["litl_print", *words], capture_output=True, check=True).stdout.decode()


def read(*words):
    return [event for event in map(json.loads, printed("--format=jsonl", *words).splitlines()) if event["kind"] != "flush"]


def brief(events):
    return [" ".join([e["kind"], e["name"], *(f"{key}={value!r}" for key, value in e["fields"].items())]) for e in events]


@contextlib.contextmanager
def recording():
    """Gives a list, which has the events afterwards."""
    events = []
    with litl.start("run.litl"):
        yield events
    events += read("run.litl")
    os.remove("run.litl")


@contextlib.contextmanager
def expecting(*lines):
    with recording() as events:
        yield
    assert brief(events) == list(lines), brief(events)


@contextlib.contextmanager
def raising(kind, text=""):
    try:
        yield
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def pairs(events):
    """The begin and the end of each span, by the readers' rule."""
    begun, spans = {}, []
    for event in events:
        namesakes = begun.setdefault((event["tid"], event["name"]), [])
        if event["kind"] == "begin":
            namesakes.append(event)
        elif event["kind"] == "end":
            spans.append((namesakes.pop(), event))
    assert not any(begun.values())
    return spans


def script(text, *before):
    with open("script.py", "w") as file:
        file.write(textwrap.dedent(text))
    done = subprocess.run([*before, sys.executable, "-B", "script.py"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done
