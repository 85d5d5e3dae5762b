"""Compares accounts with what the programs touch, and with the figures of the kernel and of glibc."""
import functools
import glob
import json
import os
import shlex
import shutil
import subprocess

from runs import KIB, MIB, PAGE, PROGRAMS, RECORD, Account, known, near, record, run

UNSEEN = 2560 * KIB
# The loader's tables, and the libraries' thread-local data.
LOADER = 48 * PAGE


@functools.cache
def plain():
    trace, said = record("plain", known())
    return Account(trace), said


def test_adds_up_to_what_proc_says():
    account, said = plain()
    near(account["resident_bytes"], said["rss"], 256 * PAGE)  # exiting and sampling run more code
    near(account["surplus_bytes"], 0, 32 * PAGE)
    assert account["complete"] and not account["sampled"] and not account["notes"], account["notes"]
    assert account.bytes["litl"] > 0 and account.bytes["mpi"] == account.bytes["unknown_heap"] == 0


def test_tells_touched_heap_from_allocated():
    account, _ = plain()
    grid = account.row("heap", function="make_grid")
    near(grid["bytes"], 6 * MIB)
    assert grid["bytes"] + grid["not_resident_bytes"] == 16 * MIB
    records = account.row("heap", function="make_records")
    assert (records["bytes"], records["blocks"], records["not_resident_bytes"]) == (10000 * 200, 10000, 0)
    near(account["heap_not_resident_bytes"], 10 * MIB)


def test_finds_the_free_space_that_glibc_holds():
    account, said = plain()
    near(account.bytes["allocator_overhead"], 10000 * 8)
    near(account.of("allocator_free", "the main heap (brk)"), 30000 * 208, 4 * PAGE)
    near(account.of("allocator_free", "threads' arenas"), 99 * 10 * KIB, 4 * PAGE)
    near(account.bytes["allocator_free"], said["free"], 8 * PAGE)


def test_lists_mappings_by_site_and_path():
    account, _ = plain()
    pool = account.row("mappings", function="map_pool")
    assert (pool["bytes"], pool["not_resident_bytes"]) == (3 * MIB, 5 * MIB)
    assert account.of("files", os.path.realpath("mapped.dat")) == 2 * MIB
    assert account.of("shared_memory", "/memfd:halo (deleted)") == MIB == account.bytes["shared_memory"]


def test_gives_each_thread_its_stack():
    account, said = plain()
    near(account.row("stacks", tid=said["pid"], name="main thread")["bytes"], 2 * MIB, 16 * PAGE)
    worker = account.row("stacks", tid=said["worker"])["bytes"]
    scratch = account.variables().get("scratch, thread-local")
    if os.uname().machine == "x86_64":
        assert scratch["bytes"] == 2 * 256 * KIB
    near(worker, 1536 * KIB + (0 if scratch else 256 * KIB), 8 * PAGE)


def test_names_the_variables_of_c():
    variables = plain()[0].variables()
    near(variables["table"]["bytes"], MIB)
    assert variables["table"]["size"] == 4 * MIB
    near(variables["never_touched"]["bytes"], 0)
    assert variables["fill_cache::cache"]["bytes"] == 512 * KIB
    assert variables["looks_common_"]["bytes"] == 128 * KIB
    assert variables["records"]["file"] == "known.c"


def test_counts_code_by_library():
    account, _ = plain()
    assert 256 * KIB < account.of("code", "libc.so.6") < os.path.getsize(account.row("code", name="libc.so.6")["path"])
    assert not [row for row in account["code"] if "liblitl" in row["name"]]


def test_leaves_an_unseen_mapping_unexplained():
    account, said = plain()
    largest = account["unexplained"][0]
    assert int(largest["start"], 16) <= said["unseen"] < said["unseen"] + UNSEEN <= int(largest["end"], 16)
    assert UNSEEN <= account.bytes["unexplained"] <= UNSEEN + LOADER + (0 if os.uname().machine == "x86_64" else 256 * KIB)


def test_counts_other_allocators_memory_once():
    for library in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2":
        account = Account(record(library, known(), preload=library)[0])
        near(account.at("heap", "make_grid"), 6 * MIB)
        assert account.at("heap", "make_records") == 10000 * 200
        assert account.bytes["mappings"] == 3 * MIB, library
        assert account.bytes["allocator_free"] >= 30000 * 200, library
        assert account.bytes["unexplained"] <= UNSEEN + MIB, (library, account["unexplained"])


def test_sees_a_block_that_is_filled_and_freed_under_other_allocators():
    run(*shlex.split(os.environ["CC"]), "-g", "-fno-builtin", "-o", "brief", PROGRAMS / "brief.c")
    for library in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2":
        trace, _ = record(f"brief.{library}", "./brief", preload=library)
        assert Account(trace).at("heap", "main") == 16 * MIB, library


def test_estimates_a_sampled_heap():
    account = Account(record("sampled", "--sample=4K", known())[0])
    assert account["sampled"] and account.has_note("estimates")
    near(account.at("heap", "make_grid"), 6 * MIB)
    near(account.at("heap", "make_records"), 10000 * 200, 550 * KIB)  # six standard deviations
    near(account.bytes["heap"] + account.bytes["allocator_free"], plain()[0].bytes["heap"] + plain()[1]["free"], 160 * KIB)


def test_knows_only_newer_blocks_after_an_attach():
    with subprocess.Popen([known(), "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        while program.stdout.readline() not in ("waiting 1\n", ""):
            pass
        with subprocess.Popen([*RECORD, "-o", "late.litl", f"--attach={program.pid}"], stderr=subprocess.PIPE,
                              text=True) as recorder:
            assert "attached" in recorder.stderr.readline()
            program.stdin.close()
    account = Account("late.litl")
    assert account.at("heap", "make_late_block") == 5 * MIB and account.bytes["allocator_free"] == 0
    assert account.bytes["unknown_heap"] >= 40000 * 208 and account.has_note("not in the trace")
    near(account.variables()["table"]["bytes"], MIB)


def test_gives_a_forked_child_what_it_inherited():
    trace, said = record("fork", known(), "fork")
    child = Account(f"--pid={said['child']}", trace)
    assert child.at("heap", "make_late_block") == 5 * MIB
    near(child.at("heap", "make_grid"), 6 * MIB)
    near(child["inherited_bytes"], child.bytes["heap"] - 5 * MIB, 0)
    assert child.at("mappings", "map_pool") == 3 * MIB and child.has_note("inherited")
    near(child.bytes["unexplained"], UNSEEN, LOADER + 256 * KIB)
    own = json.loads(run("litl_heap", "top", "--by=resident", "--json", f"--pid={said['child']}", trace).stdout)
    assert own["total"] == own["live_bytes"] == 5 * MIB
    both = Account(trace)
    assert both["process_count"] == 2 and both.has_note("count in each")
    assert both["total_bytes"] == child["total_bytes"] + Account(f"--pid={said['pid']}", trace)["total_bytes"]


def test_leaves_out_a_program_that_exec_replaced():
    account = Account(record("exec", known(), "exec")[0])
    assert account["process_count"] == 1 and account.at("heap", "make_late_block") == 0


def test_chooses_the_sample_of_a_moment():
    trace, _ = record("release", known(), "release")
    for words, size in ((), 96 * MIB), (("--at=peak",), 96 * MIB), (("--at=end",), 0), (("--at=1000s",), 0):
        assert Account(*words, trace).at("heap", "make_late_block") == size, words
    full = Account("--at=full", trace)
    assert full.at("heap", "make_late_block") == 96 * MIB and full.has_note("from that moment")
    assert Account(f"--at={full['ranks'][0]['time_ns']}ns", trace).bytes == full.bytes
    assert 'no mark "half"' in run("litl_heap", "resident", "--at=half", trace, status=1).stderr


def test_accounts_for_a_killed_process():
    account = Account(record("kill", known(), "kill", status=-9)[0])
    near(account.at("heap", "make_grid"), 6 * MIB)
    assert account["sum_of_resident_peaks"] > 100 * MIB
    assert account["total_bytes"] > 95 * MIB or account.has_note("more than at this sample")
    assert account.bytes["unexplained"] <= UNSEEN + LOADER + 256 * KIB


def test_gives_the_same_account_of_a_ring_and_a_cut():
    whole, _ = plain()
    run("litl_cut", f"--from={whole['ranks'][0]['time_ns'] // 2}ns", "-o", "cut.litl", "plain.litl")
    cut = Account("cut.litl")
    assert cut.bytes == {**whole.bytes, "files": 0, "shared_memory": 3 * MIB}
    assert cut["static_data"] == whole["static_data"]
    ring = Account(record("ring", "--ring=8M", known())[0])
    for key in "heap", "allocator_free", "mappings", "static_data":
        near(ring.bytes[key], whole.bytes[key], 8 * PAGE)


def test_keeps_names_after_symbolizing_and_never_takes_those_of_another_build():
    for name, flags in ("with_id", ()), ("without_id", ("-Wl,--build-id=none",)):
        shutil.copy(known(name, *flags) if flags else known(), f"{name}.run")
        trace, _ = record(name, f"./{name}.run")
        before = Account(trace)
        assert "table" in before.variables()
        run("litl_merge", "--symbolize", "-o", f"{name}.named.litl", trace)
        shutil.copy(known(f"{name}.new", "-DTABLE=fable", *flags), f"{name}.run")
        after = Account(trace)
        assert not [row for row in after.variables().values() if name in row["path"]]
        assert after.of("static_data", f"{name}.run") >= MIB + 640 * KIB and name in after.errors
        assert Account(f"{name}.named.litl")["static_data"] == before["static_data"]


def test_names_a_stripped_program():
    run("strip", "-o", "stripped", known())
    account = Account(record("stripped", "./stripped")[0])
    near(account.of("static_data", "stripped"), MIB + 640 * KIB + 40000 * 8, 8 * PAGE)


@functools.cache
def fortran():
    model = ["-mcmodel=medium"] if os.uname().machine == "x86_64" else []
    run("gfortran", "-g", "-w", "-fallow-argument-mismatch", "-fopenmp", "-fstack-arrays", *model, "-o", "solver",
        PROGRAMS / "solver.f90", PROGRAMS / "small_pages.c")
    return Account(record("solver", "./solver")[0])


def test_names_fortran_as_its_source_does():
    account = fortran()
    sizes = {"mesh::u": (6, 8), "COMMON /grid/": (5, 6), "blank COMMON": (4, 4), "step::work": (2, 2),
             "mesh::smooth::weights": (1, 1)}
    for name, (touched, size) in sizes.items():
        near(account.variables()[name]["bytes"], touched * MIB)
        assert account.variables()[name]["size"] == size * MIB
    near(account["heap"][0]["bytes"], 7 * MIB)
    assert account.bytes["unexplained"] <= LOADER + (0 if os.uname().machine == "x86_64" else 256 * KIB)


def test_gives_numa_the_same_static_arrays():
    variables = fortran().variables()
    sites = json.loads(run("litl_heap", "numa", "--json", "-n0", "solver.litl").stdout)["sites"]
    placed = {site["site"]: (site["resident_bytes"], site["live_bytes"]) for site in sites if site["static"]}
    for name in "mesh::u", "COMMON /grid/", "blank COMMON", "step::work":
        assert placed[f"{name} (solver)"] == (variables[name]["bytes"], variables[name]["size"])


def test_finds_automatic_arrays_and_threadprivate_blocks_of_openmp():
    account = fortran()
    halos = account.variables().get("COMMON /halos/, thread-local")
    if os.uname().machine == "x86_64":
        near(halos["bytes"], 3 * 256 * KIB)
    assert len(account["stacks"]) == 3
    for stack in account["stacks"]:
        near(stack["bytes"], MIB, 16 * PAGE + (0 if halos else 256 * KIB))


def test_names_fortran_without_debug_data():
    fortran()
    run("strip", "--strip-debug", "--keep-file-symbols", "solver")
    variables = Account("solver.litl").variables()
    assert {"mesh::u", "COMMON /grid/", "blank COMMON", "work", "weights"} <= set(variables)
    assert variables["work"]["file"] == "solver.f90"


def test_reads_the_symbols_of_other_compilers():
    run("g++", "-w", "-o", "names", PROGRAMS / "names.cpp")
    variables = Account(record("names", "./names")[0]).variables()
    assert {name for name, row in variables.items() if row["size"] == 64 * KIB} == {
        "physics::Table<65536>::values", "physics::buffer()::lines", "mesh::u", "blank COMMON", "COMMON /grid/",
        "step::work", "mesh::smooth::weights", "fields::v", "relax::line", "totals", "COMMON /halos/", "parse::tokens"}


def check_job(family, *launcher):
    run(f"mpicc.{family}", "-g", "-fno-builtin", "-o", family, PROGRAMS / "ranks.c")
    run(f"mpirun.{family}", *launcher, "-n", "2", *RECORD, "-o", f"{family}.litl", f"./{family}")
    traces = sorted(glob.glob(f"{family}.r*.litl"))
    job, first = Account(*traces), Account("--rank=0", *traces)
    assert [rank["rank"] for rank in job["ranks"]] == [1, 0] and job.has_note("count in each")
    assert first["total_bytes"] == job["ranks"][1]["total_bytes"] and not first.has_note("count in each")
    assert job.row("classes", **{"class": "heap"})["largest_bytes"] == job["ranks"][0]["classes"]["heap"]
    assert job.at("heap", "main") == (4 + 8 + 2 * 64) * MIB
    near(job.bytes["heap"], job.at("heap", "main"), 512 * KIB)  # and what libraries allocate as they load
    near(first.of("mpi", "heap blocks from MPI_Alloc_mem"), 3 * MIB)
    near(first.of("mpi", "shared segments from MPI_Win_allocate_shared"), 5 * MIB, 32 * PAGE)
    assert first.of("mpi", "code") > 512 * KIB and first.of("mpi", "static data") > 0
    assert not [row for row in job["code"] if "libmpi" in row["name"]] and job.bytes["shared_memory"] == 0
    assert job.bytes["unexplained"] < job["total_bytes"] / 100
    assert Account("--jobs=1", *traces) == Account("--jobs=2", *traces)
    assert "2 ranks, each near its peak" in run("litl_heap", "resident", *traces).stdout


def test_tells_the_memory_of_open_mpi():
    check_job("openmpi", "--oversubscribe", "--bind-to", "none")


def test_tells_the_memory_of_mpich():
    check_job("mpich", "-launcher", "fork", "-iface", "lo")


def test_shows_the_same_as_text_and_in_the_shell():
    plain()
    text = run("litl_heap", "resident", "plain.litl").stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "3.0 MiB 5.0 MiB map_pool" in " ".join(lines) and "512.0 KiB 512.0 KiB fill_cache::cache (known)" in lines
    assert "10.0 MiB more is allocated, but not resident" in text
    assert run("litl_heap", "shell", "plain.litl", input="resident\nresident\n").stdout.count(text) == 2


def test_says_how_to_record_what_a_trace_lacks():
    plain()
    old = f"{os.environ['LITL_SOURCE']}/tests/formats"
    run("litl_record", "-o", "small.litl", "true")
    for trace in "small.litl", f"{old}/v3/heap.litl", f"{old}/v4/cut-heap.litl":
        assert "litl_record --trace pages" in run("litl_heap", "resident", trace, status=1).stderr
    run("litl_record", "--summary", "-o", "summary.litl", known())
    for words, message in ((("summary.litl",), "record without --summary"), (("--rank=5", "plain.litl"), "no process passes"),
                           (("--until=1ns", "plain.litl"), "page sample for that time"),
                           (("--heap=mmap", "plain.litl"), "leave out --heap"),
                           (("--thread=1", "plain.litl"), "leave out --thread")):
        assert message in run("litl_heap", "resident", *words, status=1).stderr, words
