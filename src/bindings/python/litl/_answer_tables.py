"""Lays the lists of a command's JSON out as tables."""
from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas
    import pyarrow

Row = dict[str, Any]

FRAME = "function file line module offset"
SITE = f"site {FRAME}"
RANK = "name rank pid host live_bytes peak_bytes peak_resident_bytes bytes_allocated allocations"
EXCESS = f"excess_bytes largest_bytes mean_bytes {SITE} stack"
CHURN = f"blocks bytes share {SITE} stack"
CHANGE = "bytes_change bytes_before bytes_after"
TIMES = "exclusive_ns share inclusive_ns"
BUSY = "rank pid host busy_ns over_mean_ns compute_ns mpi_ns openmp_ns io_ns locks_ns outlier"
UNEVEN = f"name excess_ns least_ns mean_ns most_ns rank pid before {SITE}"
SLOWER = "name module mean_ns_change old_mean_ns new_mean_ns exclusive_ns_change old_exclusive_ns new_exclusive_ns"
TREE = "node parent level"
FLAT = {
    "regions": f"name module calls {TIMES} shortest_ns p50_ns p90_ns p99_ns longest_ns allocated_bytes unended",
    "functions": f"name {TIMES} samples {SITE}",
}

# Each command's tables, the main one first. JSON leaves out what is unknown, so these name the columns that a table
# has even if no row does: a query must not fail because nothing leaked. Any other key becomes a column too.
HEAP = {
    "overview": {"totals": "", **dict.fromkeys(["peak_sites", "live_sites", "busy_sites"], f"bytes blocks share {SITE}")},
    "stats": {"totals": "", "ranks": RANK, "failures": f"largest_bytes failures {SITE} stack"},
    "top": {"sites": f"live_bytes live_blocks share bytes_allocated allocations {SITE} stack"},
    "leaks": {
        "leaks": f"bytes blocks share runtime_bytes {SITE} stack",
        "program_leaks": f"bytes blocks share {SITE} call object stack",
        "runtimes": "runtime bytes blocks",
        "suppressions": "pattern bytes blocks",
    },
    "churn": {
        "short_lived.sites": CHURN,
        "realloc_growth.sites": f"reallocations bytes_moved most_in_a_row {SITE} stack",
        "cross_thread.sites": CHURN,
    },
    "block": {"blocks": "pid rank start end size usable_size type live"},
    "pages": {
        "classes": "up_to_bytes blocks bytes waste_bytes pages",
        "free_runs": "up_to_bytes runs bytes",
        "pinning_sites": f"pages blocks bytes {SITE} stack",
    },
    "resident": {
        "classes": "class name bytes share largest_bytes",
        "ranks": "name rank pid host total_bytes time_ns",
        "heap": f"bytes not_resident_bytes blocks {SITE} stack",
        "mappings": f"bytes not_resident_bytes {SITE} stack",
        "static_data": "name bytes size path variable",
        **dict.fromkeys("unknown_heap allocator_free files shared_memory stacks code mpi litl unexplained".split(), "name bytes size"),
    },
    "part": {"regions": "start end chunks_used bytes_used chunks_free bytes_free cell_bytes map"},
    "diff": {"sites": f"{CHANGE} blocks_change bytes_allocated_change allocations_change {SITE} stack"},
    "ranks": {"ranks": RANK, "peak.sites": EXCESS, "live.sites": EXCESS},
    "types": {"types": "type named_by blocks bytes retained_bytes max_depth"},
    "locate": {"chains": "type owners blocks bytes"},
    "parents": {"parents": "type named_by pointers holders owned_blocks"},
    "subs": {"tree": f"{TREE} type blocks bytes share"},
    "why": {"blocks": "pid rank state depth root"},
    "unknown": {"owners": "owner site blocks bytes"},
    "false": {"fields": "type offset and_beyond reason words pointers interior_pointers retained_bytes"},
}
# These two commands have another form, which the key of its table tells.
OTHER_FORMS = {"top": ("tree", f"{TREE} share {SITE}"), "diff": ("types", f"type owner {CHANGE} blocks_change")}
PROFILE = {
    "overview": {"totals": "", **FLAT},
    "flat": FLAT,
    "tree": {"tree": f"{TREE} name {TIMES} calls {SITE}"},
    "ranks": {"ranks": BUSY, "outliers": BUSY, "regions": UNEVEN, "functions": UNEVEN},
    "io": {
        "files": "path module ns calls read_bytes written_bytes reads writes read_ns write_ns errors processes",
        "sizes": "from_bytes reads writes",
    },
    "diff": {"regions": f"{SLOWER} calls_change old_calls new_calls", "functions": SLOWER},
    "waits": {
        "waits": f"ns count longest_ns longest_at_ns kind rank pid tid caused_by caused_by_tid call {SITE}",
        "kinds": "kind ns share",
        "causes": "who ns share rank pid tid",
    },
    "path": {"regions": f"text ns share name source after before {SITE}", "threads": "who ns share rank pid tid"},
    "matrix": {"pairs": "from to messages bytes", "sizes": "least_bytes below_bytes messages bytes"},
    "where": {"threads": f"rank pid tid inside since_ns for_ns is_deadlocked {SITE}"},
}

# The types of columns that have no value to go by. The rest are integers.
TEXTS = f"""{SITE} name host pattern start end type map named_by state root owner reason path kind call who text source
    class after before object runtime""".replace(" line", "").split()
TRUTHS = ["variable", "live", "outlier", "and_beyond", "is_deadlocked"]


def flatten(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}_")
        else:
            yield prefix + key, value


def lists_in(answer: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Row]]]:
    for key, value in answer.items():
        if isinstance(value, dict):
            yield from lists_in(value, f"{prefix}{key}.")
        elif isinstance(value, list) and key not in ("notes", "missing", "alerts"):
            yield prefix + key, [item if isinstance(item, dict) else {key: item} for item in value]


def rows_of_tree(roots: list[Row]) -> list[Row]:
    rows: list[Row] = []
    waiting: list[tuple[Row, int | None, int]] = [(root, None, 0) for root in reversed(roots)]
    while waiting:
        node, parent, level = waiting.pop()
        waiting += [(child, len(rows), level + 1) for child in reversed(node.get("children", []))]
        rows.append({"node": len(rows), "parent": parent, "level": level, **node})
        rows[-1].pop("children", None)
    return rows


def import_pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        raise ImportError("an answer becomes a table through pyarrow; install it, or use the answer's rows") from None
    return pyarrow


def column_of(name: str, values: list[Any]) -> pyarrow.Array:
    arrow = import_pyarrow()

    def type_by_name(name: str) -> Any:
        if name == "stack":
            return arrow.list_(arrow.struct([(key, type_by_name(key)) for key in FRAME.split()]))
        if name in ("owners", "inside"):
            return arrow.list_(arrow.string())
        if name.endswith("share"):
            return arrow.float64()
        return arrow.string() if name in TEXTS else arrow.bool_() if name in TRUTHS else arrow.int64()

    is_empty = all(value is None or value == [] for value in values)
    if name.endswith("share") or name in ("stack", "owners", "inside") or (is_empty and [] not in values):
        return arrow.array(values, type_by_name(name))
    try:
        return arrow.array(values)
    except OverflowError:  # as the size of a failed allocation may
        return arrow.array(values, arrow.uint64())


class AnswerTable:
    """One table of an answer. `rows` has it as dictionaries, for which no other package is needed."""

    def __init__(self, name: str, rows: list[Row], columns: str) -> None:
        flat = [dict(flatten(row)) for row in (rows_of_tree(rows) if name == "tree" else rows)]
        self.name = name
        self.columns = tuple(dict.fromkeys([*columns.split(), *(key for row in flat for key in row)]))
        self.rows = [{column: row.get(column) for column in self.columns} for row in flat]

    def __repr__(self) -> str:
        return f"<litl.{type(self).__name__} {self.name}, {len(self.rows)} rows: {', '.join(self.columns)}>"

    def to_arrow(self) -> pyarrow.Table:
        return import_pyarrow().table({name: column_of(name, [row[name] for row in self.rows]) for name in self.columns})

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> pandas.DataFrame:
        """Integers stay exact beside nulls."""
        import pandas

        arrow, table = import_pyarrow(), self.to_arrow()
        exact = {arrow.int64(): pandas.Int64Dtype(), arrow.uint64(): pandas.UInt64Dtype()}
        columns = [column.to_pandas(types_mapper=exact.get if column.null_count else None) for column in table.columns]
        return pandas.DataFrame(dict(zip(self.columns, columns)))


class Answer(AnswerTable):
    """A command's answer, which serves as its main table. `json` has all of it, and `tables` the names for table()."""

    def __init__(self, json: dict[str, Any], layout: dict[str, str]) -> None:
        totals = {key: value for key, value in flatten(json) if not isinstance(value, list)}
        self.json = json
        self._layout = layout
        self._lists = {**{name: [] for name in layout}, **dict(lists_in(json)), "totals": [totals]}
        self.tables = tuple(self._lists)
        main = self.tables[0]
        super().__init__(main, self._lists[main], layout[main])

    def table(self, name: str) -> AnswerTable:
        if name not in self._lists:
            raise ValueError(f"this answer has no table {name!r}; it has {', '.join(self.tables)}")
        return AnswerTable(name, self._lists[name], self._layout.get(name, ""))
