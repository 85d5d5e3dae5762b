"""The traces of common.sh and of earlier releases, and ways to look at them."""

import json
import os
import subprocess
import warnings
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import pyarrow

import litl

TRACES = Path(os.environ["TRACES"])
FORMATS = Path(os.environ["LITL_SOURCE"], "tests/formats")
TABLES = ("events", "spans", "messages", "blocks", "stacks", "frames", "counters", "processes")

warnings.simplefilter("ignore", litl.TraceWarning)


def path_of(name):
    return name if Path(name).exists() else TRACES / name


def table(trace, name, **choice):
    """Every batch is checked against Arrow's rules, UTF-8 among them."""
    trace = trace if isinstance(trace, litl.Trace) else litl.open(path_of(trace))
    result = pyarrow.table(trace.table(name, **choice))
    result.validate(full=True)
    return result


def rows(trace, name, **choice):
    return table(trace, name, **choice).to_pylist()


def pick(some, *columns):
    return [tuple(row[column] for column in columns) for row in some]


def bag(some):
    """Rows, whatever their order."""
    return Counter(repr(sorted(row.items())) for row in some)


def the(some, **values):
    (row,) = [row for row in some if all(row[column] == value for column, value in values.items())]
    return row


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def answer(*words):
    return json.loads(run(*words, "--json"))


@contextmanager
def raises(kind, *texts):
    try:
        yield
    except kind as error:
        assert all(text in str(error) for text in texts), error
    else:
        raise AssertionError(f"no {kind}")


@contextmanager
def warned():
    """Gives a list, which afterwards has the texts."""
    texts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield texts
    texts += [str(each.message) for each in caught if each.category is litl.TraceWarning]


def damaged_copy(name, place):
    """Changes a byte at this fraction of the file."""
    data = bytearray(Path(path_of(name)).read_bytes())
    data[int(len(data) * place)] ^= 0x55
    Path("damaged.litl").write_bytes(data)
    return "damaged.litl"
