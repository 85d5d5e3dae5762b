"""The rate and the memory of the table of spans on its way into DuckDB, beside the floor and the route through CSV."""

import json
import os
import subprocess
from functools import partial
from typing import Optional

from rig import HERE, Figures, Rig, heading, in_turn, measure, row

SPANS = 50_000_000
CSV_SPANS = 2_000_000


def record(rig: Rig, spans: int) -> str:
    rig.remove("tables")
    command = [str(rig.programs["spans"].path), str(rig.trace("tables")), str(2 * spans)]
    subprocess.run(command, env=rig.environment("spans"), check=True)
    return str(rig.trace("tables"))


def ask(rig: Rig, route: str, trace: str, spans: int) -> Figures:
    python = [f"PYTHONPATH={rig.tool('python')}", os.path.join(os.environ["LITL_PYTHONS"], "data/bin/python")]
    figures, text = measure(rig, ["env", *python, "-B", str(HERE / "tables_query.py"), route, trace, rig.tool("litl_print")])
    answer = json.loads(text)
    if answer["rows"] != spans:
        raise SystemExit(f"{route} gave {answer['rows']} spans of {spans}")
    return {"rate": spans / answer["seconds"] / 1e6, "resident": figures["resident"] / 2**20, "sum": answer["sum"]}


def compare(rig: Rig, spans: int, routes: list[str]) -> dict[str, Figures]:
    trace = record(rig, spans)
    results = in_turn({route: partial(ask, rig, route, trace, spans) for route in routes}, 3)
    rig.remove("tables")
    if len({figures["sum"] for route, figures in results.items() if route != "stream"}) != 1:
        raise SystemExit(f"the routes disagree about the total time: {results}")
    return results


def show(label: str, figures: Figures, more: str = "", target: str = "", is_met: Optional[bool] = None) -> None:
    row(label, f"{figures['rate']:.1f} million rows a second, {figures['resident']:.0f} MiB{more}", target, is_met)


def run(rig: Rig) -> None:
    heading("Spans into DuckDB: count and total time by name, by the wall clock")
    rig.compile("spans", "profile.c", [f"-I{HERE.parent}/src/include"], rig.folder.parent / ".libs")
    small = compare(rig, SPANS // 10, ["litl", "memory"])
    large = compare(rig, SPANS, ["litl", "stream"])
    text = compare(rig, CSV_SPANS, ["litl", "csv"])
    show(f"{SPANS // 10**6} million spans", large["litl"], "", "20 million", large["litl"]["rate"] >= 20)
    growth = large["litl"]["resident"] / small["litl"]["resident"]
    show("a tenth of them", small["litl"], f"; x{growth:.2f} for all", "flat memory", growth <= 1.25)
    show("the stream alone, with no query", large["stream"])
    show("floor: the rows already in memory", small["memory"], f"; x{small['memory']['rate'] / small['litl']['rate']:.1f}")
    show("through litl_print's CSV", text["csv"], f"; 1/{text['litl']['rate'] / text['csv']['rate']:.0f}")
