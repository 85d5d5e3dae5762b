"""The known answers for programs/placements.c. Usage: real.py CHECK TRACE"""

import sys

from traces import ask, expect

MIB = 1 << 20
ROWS = 4096 * 4000
RESIDENT = {"serial": 32 * MIB, "parallel": 32 * MIB, "interleaved": 16 * MIB, "fast_memory": 16 * MIB, "own": 32 * MIB,
            "quarter_used": 8 * MIB, "small_pages": 4 * MIB, "output": 16 * MIB, "make_rows": ROWS}


def sites_of(answer):
    return {site.get("function", site["site"].split()[0]): site for site in answer["sites"]}


def findings_of(answer):
    return [(each["kind"], each["site"].split()[0] if "site" in each else None, each.get("memory_nodes"), each["thread_nodes"]) for each in answer["findings"]]


def expect_placed(site, by_node, remote):
    """Only some of the pages are probed for their node."""
    errors = [abs(got / MIB - size) for got, size in zip(site["bytes_by_node"], by_node, strict=True)]
    assert max(errors) < 0.1 and abs(site["remote_share"] - remote) < 0.01, site


def resident(trace):
    sites = sites_of(ask("top", "--by=resident", "-n0", trace))
    expect(sites, {name: {"resident_bytes": size} for name, size in RESIDENT.items()})
    expect(sites["quarter_used"], {"live_bytes": 32 * MIB, "not_resident_bytes": 24 * MIB})


def any_machine(trace):
    resident(trace)
    answer = ask("numa", "-n0", trace)
    sites = sites_of(answer)
    expect({name: sum(sites[name]["bytes_by_node"]) for name in RESIDENT}, RESIDENT)
    expect(sites, {"small_pages": {"huge_bytes": 0}, "quarter_used": {"huge_bytes": 0, "not_resident_bytes": 24 * MIB}})
    expect(sites, {name: {"static": True, "resident_bytes": 16 * MIB} for name in ("static_serial", "static_parallel")})
    expect(answer["groups"][0]["working_threads"], 4)
    if len(answer["nodes"]) == 1:
        expect(answer, {"findings": [], "remote_bytes": 0})
    return answer


def team(trace):
    """This and the rest are of the guest, which has two processors on each of nodes 0 and 1, and none on 2."""
    answer = any_machine(trace)
    sites = sites_of(answer)
    expect(answer["nodes"], [0, 1, 2])
    expect(answer["groups"][0], {"threads_by_node": [2, 2, 0], "unbound_threads": 0})
    expect(findings_of(answer), [("first_touch", name, [0], [0, 1]) for name in ("serial", "static_serial", "make_rows")])
    wanted = {"serial": ([32, 0, 0], 0.5), "make_rows": ([ROWS / MIB, 0, 0], 0.5), "fast_memory": ([0, 0, 16], 1),
              "output": ([16, 0, 0], 0), "parallel": ([16, 16, 0], 0), "own": ([16, 16, 0], 0),
              "interleaved": ([8, 8, 0], 0), "quarter_used": ([4, 4, 0], 0)}
    for name, (by_node, remote) in wanted.items():
        expect_placed(sites[name], by_node, remote)
    # This kernel counts huge pages by mapping, and that has some small ones outside the block.
    assert 28 * MIB < sites["serial"]["huge_bytes"] <= 32 * MIB, sites["serial"]


def away(trace):
    answer = ask("numa", trace)
    expect(findings_of(answer), [("other_node", "serial", [1], [0])])
    expect_placed(sites_of(answer)["serial"], [0, 32], 1)


def idle(trace):
    expect(sites_of(ask("top", "--by=resident", "--at=end", trace)),
           {"serial": {"resident_bytes": 32 * MIB}, "make_rows": {"resident_bytes": ROWS}})
    answer = ask("numa", "--at=end", trace)
    expect(answer, {"findings": [], "remote_bytes": 0})
    sites = sites_of(answer)
    expect_placed(sites["serial"], [32, 0], 0)
    expect_placed(sites["make_rows"], [ROWS / MIB, 0], 0)
    assert sites["serial"]["huge_bytes"] > 28 * MIB, sites["serial"]


def unbound(trace):
    expect(findings_of(ask("numa", trace)), [("unbound", None, None, [0, 1])])


globals()[sys.argv[1]](sys.argv[2])
