"""What an attached trace has, how a recording ends, and which processes are refused."""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from attaching import (ALL, BUILD, PIPES, SOURCE, Subject, attached, blocks, build, events, footprint, hooked_slots,
                       plugin, preloading, proc, read, refusal, status, subject_program, summary, threads, wait_until)


def functions(event):
    return [frame.get("function") for frame in event["stack"]]


def test_has_exactly_the_blocks_of_its_time_however_the_program_binds():
    ways = {"subject": [], "now": ["-Wl,-z,now,-z,relro", "-fno-plt"], "fixed": ["-fno-pie", "-no-pie", "-Wl,-z,lazy"]}
    for name, flags in ways.items():
        with Subject(subject_program(name, *flags), "first argument", cwd="/") as subject:
            subject.do("allocate 11")
            with attached(subject.pid):
                subject.do("allocate 22", "map")
            subject.do("allocate 33")
        kinds = Counter((event["kind"], event.get("size")) for event in events())
        assert (kinds["alloc", 22], kinds["alloc", 12345], kinds["alloc", 11], kinds["alloc", 33]) == (1000, 1, 0, 0)
        assert kinds["free", None] >= 1000
        assert all(functions(block)[:3] == ["allocate_blocks", "obey", "main"] for block in blocks(22))
        assert f"pid {subject.pid}" in summary() and "first argument" in summary()


def test_each_attachment_has_its_own_options():
    with Subject() as subject:
        def record(*options):
            with attached(subject.pid, *options):
                subject.do("allocate 1000", "file data")
            return blocks(1000)

        assert len(record()[0]["stack"]) > 3
        assert {tuple(functions(block)) for block in record("--depth=2")} == {("allocate_blocks", "obey")}
        assert not record("--sample=1024G")
        assert 30 < len(record("--sample=10K")) < 200
        for _ in range(2):
            assert not record("--trace=io")
            assert [event["fields"]["path"] for event in events() if event["name"] == "write" and event["kind"] == "begin"
                    and event["fields"]["requested"] == 5 and event["fields"]["fd"] > 2] == [os.path.abspath("data")]
        assert len(record()) == 1000 and "write" not in summary()


def test_rings_and_summaries():
    with Subject() as subject:
        for option in "--ring=1M", "--summary", "--ring=2M":
            with attached(subject.pid, option):
                subject.do(*["allocate 100"] * 200, "allocate 4096")
            assert re.search(r"3\.9 MiB +1,000 .* allocate_blocks", read("litl_heap", "t.litl")), option
            assert os.path.getsize("t.litl") < 2 << 20


def test_sees_libraries_that_come_and_go():
    with Subject() as subject:
        before = footprint(subject.pid)
        with attached(subject.pid):
            subject.do(f"load {plugin()}", "call take", "call give", "unload", f"load {plugin()}", "call take", "call use_new")
        assert [functions(block)[0] for block in blocks(777)] == ["take", "take"]
        assert "use_new" in functions(*blocks(555))
        assert footprint(subject.pid) == before
        subject.do("call take", "call give", "unload")


def test_a_library_keeps_the_allocator_that_it_would_bind_to():
    """Its calls are bound lazily: one while attached, and the other afterwards."""
    for is_deep in 0, 1:
        with Subject() as subject:
            subject.do(f"load {plugin('own.so', '-DOWN_MALLOC')} {is_deep}")
            with attached(subject.pid):
                subject.do("call take")
            subject.do("call give")
        assert [int(block["address"], 16) % 2 for block in blocks(777)] == [is_deep]


def test_other_allocators():
    for name in "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2":
        with Subject(env=os.environ | {"LD_PRELOAD": name}) as subject:
            assert name[:11] in Path(f"/proc/{subject.pid}/maps").read_text()
            subject.do(f"load {plugin()}", "allocate 11")
            with attached(subject.pid):
                subject.do("allocate 22", "call use_new")
            subject.do("allocate 33", "call use_new")
        assert (len(blocks(22)), len(blocks(555))) == (1000, 1), name


def test_samples_and_follows_threads_that_exist_already_and_new_ones():
    with Subject() as subject:
        subject.do("thread")
        old = int(max(threads(subject.pid), key=lambda tid: int(tid) != subject.pid))
        with attached(subject.pid, "--trace=cpu,pthread"):
            subject.do("join", "thread", "join")
    time = Counter()
    for event in events():
        if event["name"] == "cpu_sample" and "burn_later" in functions(event):
            time[event["tid"]] += event["fields"]["cpu_ns"]
    assert len(time) == 2 and old in time and all(60e6 < each < 200e6 for each in time.values()), time
    begun = Counter(event["name"] for event in events() if event["kind"] == "begin")
    assert (begun["pthread_join"], begun["pthread_create"]) == (2, 1), begun


def test_the_process_may_end_the_recording():
    endings = {"exit": "has exited", "_exit": "has exited", "exec": "has called exec", "setuid": "has changed its user"}
    for line, ending in endings.items():
        with Subject() as subject:
            with attached(subject.pid, ALL, ending=ending):
                subject.do("allocate 22")
                subject.tell(line)
            if "exit" not in line:
                subject.expect("done")
                assert len(threads(subject.pid)) == 1 and not hooked_slots(subject.pid)
        assert len(blocks(22)) == 1000 and summary()


def test_a_process_that_is_killed_keeps_its_events():
    with subprocess.Popen([subject_program()], **PIPES) as subject:
        subject.stdout.readline()
        with attached(subject.pid, ending="has died"):
            print("allocate 22", file=subject.stdin, flush=True)
            subject.stdout.readline()
            subject.kill()
    assert subprocess.check_output(["litl_print", "--format=jsonl", "t.litl"], text=True).count('"size":22,') == 1000


def test_a_forked_child_is_not_recorded_until_it_is_attached_to():
    with Subject() as subject:
        before = footprint(subject.pid)
        with attached(subject.pid, ALL):
            subject.tell("fork")
            child = int(subject.stdout.readline())
            subject.expect("done")
            assert footprint(child)[1:] == before[1:]
            subject.do("allocate 11")
            with attached(child, ALL, output="child.litl"):
                subject.do("allocate 22")
            subject.do("exit", "allocate 33")
    assert [len(blocks(size)) for size in (11, 22, 33)] == [0, 0, 1000]
    assert [len(blocks(size, "child.litl")) for size in (11, 22, 33)] == [0, 1000, 0]


def test_names_the_trace_by_the_processs_own_id_and_rank():
    with Subject(env=os.environ | {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}) as subject:
        for given, name in ("run.litl", "run.r3.litl"), ("%p%%.litl", f"{subject.pid}%.litl"):
            subprocess.run(["litl_record", "--attach", str(subject.pid), "--for", "1ms", "-o", given], check=True)
            assert "rank 3" in subprocess.check_output(["litl_print", "--summary", name], text=True)


def test_a_program_that_links_the_library():
    Path("linked.c").write_text('#include <litl.h>\nvoid probe(void) { LITL_EVENT("probe"); }\n'
                                'void start(void) { litl_start("own.litl"); }\nvoid stop(void) { litl_stop(); }\n')
    folder = BUILD / ".libs"
    library = build("linked.so", "linked.c", "-shared", "-fPIC", f"-I{SOURCE}/src/include", f"-I{BUILD}/src/include",
                    f"-L{folder}", f"-Wl,-rpath,{folder}", "-llitl")
    with Subject() as subject:
        subject.do(f"load {library}")
        with attached(subject.pid, ending="has started a trace of its own"):
            subject.do("call probe", "call start", "call probe", "call probe")
        assert "it records a trace of its own" in refusal(subject.pid)
        subject.do("call stop")
    assert [[event["name"] for event in events(name)].count("probe") for name in ("t.litl", "own.litl")] == [1, 2]


def test_real_programs():
    sql = "with recursive n(i) as (select 1 union all select i+1 from n where i<5000) select sum(i) from n;"
    programs = [([sys.executable, "-u", "-c", "import sys\nfor line in sys.stdin: exec(line)"], "print(0)",
                 "import decimal, zlib; print(sum(map(decimal.Decimal, range(5001))))"),
                (["sqlite3"], "select 0;", sql),
                (["bash"], "echo 0", "echo $(seq 5000 | awk '{ s += $1 } END { print s }')")]
    for command, greeting, question in programs:
        with subprocess.Popen(command, **PIPES) as program:
            def ask(line):
                print(line, file=program.stdin, flush=True)
                return program.stdout.readline()

            assert ask(greeting) == "0\n"
            with attached(program.pid, ALL):
                assert ask(question) == "12502500\n"
            assert ask(question) == "12502500\n"
        assert program.returncode == 0 and " alloc " in summary() and " begin " in summary()


def test_says_why_it_is_refused():
    with Subject() as subject:
        subject.do("thread")
        assert "it is a thread of process" in refusal(max(map(int, threads(subject.pid)), key=lambda tid: tid != subject.pid))
        with attached(subject.pid):
            wait_until(lambda: status(subject.pid, "State") == "S")
            switches = status(subject.pid, "voluntary_ctxt_switches")
            assert "another litl_record is attached" in refusal(subject.pid)
            assert status(subject.pid, "voluntary_ctxt_switches") == switches
        for option in "--trace=omp", "--trace=functions", "--snapshot=exit", "--paused", "--event-stacks":
            assert "not with --attach" in refusal(subject.pid, option, code=2)
        assert "not both" in refusal(subject.pid, "true", code=2)
        assert "takes one process" in refusal(subject.pid, f"--attach={subject.pid}", code=2)
        resource.prlimit(subject.pid, resource.RLIMIT_NOFILE, (4, 4))
        assert "too many open files" in refusal(subject.pid)
        subject.do("join", "seccomp")
        assert "seccomp filter" in refusal(subject.pid)
        subject.tell("exit")
        os.waitid(os.P_PID, subject.pid, os.WEXITED | os.WNOWAIT)
        assert "it has ended" in refusal(subject.pid)
    assert "there is no such process" in refusal(subject.pid)
    Path("static.c").write_text('#include <stdio.h>\nint main(void) { puts("done"); fflush(0); return getchar() + 1; }')
    with Subject(build("static", "static.c", "-static")) as subject:
        assert "it is statically linked" in refusal(subject.pid)
    for command, reason in (["litl_record", "-o", "outer.litl"], "under litl_record"), (["strace", "-o/dev/null"], "debugging"):
        with Subject(*command, subject_program()) as subject:
            child = Path(f"/proc/{subject.pid}/task/{subject.pid}/children").read_text().split()[-1]
            assert reason in refusal(child) and "liblitl-attach" not in proc(child, "maps")


def test_says_why_the_kernel_refuses_a_user():
    user = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    command = os.path.abspath(shutil.copy(BUILD / "litl_record", "users_litl_record"))
    os.chmod(".", 0o755)
    with Subject(subject_program(), **user) as subject:
        assert not user or "it belongs to user 65534; run litl_record as that user" in refusal(subject.pid)
        if user:
            assert "it runs as group 65534" in refusal(subject.pid, executable=command, user=65534, group=65533)
        subject.do("undumpable")
        assert "it is not dumpable" in refusal(subject.pid, executable=command, **user)


def test_says_why_the_system_refuses_and_leaves_the_process_alone():
    """Such settings are the whole machine's, so a library in litl_record stands in for them."""
    environment = preloading("refusing", """#include <errno.h>
        #include <stdlib.h>
        #include <string.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        long ptrace(void) { return errno = EPERM, -1; }
        int open(const char *path, int flags, int mode) {
            return syscall(SYS_openat, -100, strstr(path, getenv("REPLACED")) ? "stand-in" : path, flags, mode);
        }
        int open64(const char *, int, int) __attribute__((alias("open")));""")
    with Subject() as subject:
        def reason(replaced, text):
            Path("stand-in").write_text(text)
            return refusal(subject.pid, env=environment | {"REPLACED": replaced, "LITL_TOPOLOGY": "off"})

        before = proc(subject.pid, "maps")
        assert re.search("ptrace_scope is 1.*PR_SET_PTRACER", reason("ptrace_scope", "1\n"))
        assert re.search("ptrace_scope is 3.*administrator", reason("ptrace_scope", "3\n"))
        assert re.search(r"ptrace is refused \(Operation not permitted.*under litl_record", reason("ptrace_scope", "0\n"))
        assert "/proc hides it" in reason(f"/proc/{subject.pid}/", "")
        assert proc(subject.pid, "maps") == before


def test_the_libraries_storage_leaves_most_of_the_loaders_surplus():
    """glibc keeps about 1,600 bytes for all libraries that dlopen brings with initial-exec storage."""
    headers = read("readelf", "-lW", *(BUILD / ".libs" / name for name in ("liblitl.so", "liblitl-alloc.so")))
    assert 0 < sum(int(line.split()[5], 16) for line in headers.splitlines() if line.split()[:1] == ["TLS"]) <= 640
