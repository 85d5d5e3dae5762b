"""The program goes on as if nothing had happened, wherever it was and whatever befalls litl_record."""

import os
import shutil
import signal
import socket
import subprocess
from itertools import count

from attaching import (ALL, PIPES, PROGRAMS, SOURCE, Subject, attach_briefly, attached, blocks, build, footprint,
                       plugin, preloading, proc, refusal, start_recorder, status, summary, threads, wait_until)

BYTES = (bytes(range(251)) * 4200)[: 1 << 20]


def test_no_call_fails_and_the_threads_state_is_kept():
    for call in "read nanosleep poll ppoll select epoll_wait futex sigtimedwait pause spin".split():
        with Subject() as subject:
            subject.begin(f"keep {call}")
            attach_briefly(subject.pid, ALL)
            attach_briefly(subject.pid)
            if call != "spin":
                wait_until(lambda: status(subject.pid, "State") == "S")
            subject.interrupt()


def test_a_sleep_keeps_its_deadline():
    """Only restart_syscall knows it, which is also how a sleep goes on after SIGSTOP."""

    def call_after(disturb):
        with Subject() as subject:
            subject.begin("keep nanosleep")
            disturb(subject)
            wait_until(lambda: status(subject.pid, "State") == "S")
            number = proc(subject.pid, "syscall").split()[0]
            subject.interrupt()
        return number

    def stop(subject):
        subject.send_signal(signal.SIGSTOP)
        wait_until(lambda: status(subject.pid, "State") == "T")
        subject.send_signal(signal.SIGCONT)

    assert call_after(lambda subject: attach_briefly(subject.pid)) == call_after(stop) != call_after(id)


def test_a_transfer_that_is_half_done_is_not_cut_short():
    for call in "write", "writev", "sendmsg", "sendfile", "recv", "recvmsg":
        ours, theirs = socket.socketpair()
        with ours, theirs, Subject(pass_fds=[theirs.fileno()]) as subject:
            is_sent = not call.startswith("recv")
            ours.sendall(b"" if is_sent else BYTES[:1500])
            subject.begin(f"transfer {call} {theirs.fileno()}")
            attach_briefly(subject.pid)
            if is_sent:
                assert ours.recv(len(BYTES), socket.MSG_WAITALL) == BYTES
            else:
                ours.sendall(BYTES[1500:])
            subject.expect("done")


def test_a_call_that_is_about_to_be_repeated_is_not_taken_for_a_short_one():
    """A stop may come just after the kernel has put write's number, 1, where a result would be."""
    environment = preloading("rewinding", """#include <dlfcn.h>
        #include <sys/user.h>
        long ptrace(int request, int tid, void *address, struct user_regs_struct *own) {
            long (*next)(int, int, void *, void *) = dlsym((void *)-1, "ptrace");
            long result = next(request, tid, address, own);
        #ifdef __x86_64__
            static int stops;
            if (request == 12 && !stops++) own->rax = own->orig_rax, own->rip -= 2, next(13, tid, 0, own);
        #endif
            return result;
        }""")
    ours, theirs = socket.socketpair()
    with ours, theirs, Subject(pass_fds=[theirs.fileno()]) as subject:
        subject.begin(f"overfill - {theirs.fileno()}")
        with attached(subject.pid, env=environment):
            received = b""
            while not received.endswith(b"e"):
                received += ours.recv(4096)
        assert received.lstrip(b"-") == b"whole"
        subject.expect("done")


def test_a_signal_that_comes_while_the_recorder_loads_still_ends_the_call():
    """The recorder calls madvise as it starts, and here that sends the signal."""
    source = "#include <signal.h>\n#include <unistd.h>\nint madvise(void) { return kill(getpid(), SIGUSR1); }"
    environment = preloading("signalling", source)
    for call in "read", "nanosleep", "epoll_wait":
        with Subject(env=environment) as subject:
            subject.begin(f"keep {call}")
            attach_briefly(subject.pid)
            subject.expect("done")


def test_a_tick_while_the_recorder_starts_does_not_end_a_sleep():
    """The recorder calls sigpending as it finishes, and here that lasts until a tick in user mode."""
    environment = preloading("ticking", """#include <signal.h>
        #include <string.h>
        #include <time.h>
        int sigpending(sigset_t *set) {
            static int calls;
            struct timespec start, now;
            for (clock_gettime(-3, &start), now = start; !memcmp(&start, &now, sizeof now); clock_gettime(-3, &now))
                for (volatile int i = 0; i < 10000; i++) continue;
            return sigemptyset(set) || (calls++ && sigaddset(set, SIGIO));
        }""")
    for call in "nanosleep", "poll", "futex":
        with Subject(env=environment) as subject:
            subject.begin(f"keep {call}")
            with attached(subject.pid, "--trace=cpu"):
                wait_until(lambda: status(subject.pid, "State") in "SZ")
            subject.interrupt()


def test_another_thread_may_change_its_group_while_the_recorder_loads():
    """That waits for every thread to take a signal, with a lock that dlopen needs."""
    environment = preloading("changing", """#include <pthread.h>
        #include <unistd.h>
        static void *change(void *unused) { return setegid(getegid()) ? 0 : unused; }
        int madvise(void) {
            static pthread_t thread;
            return !thread && (pthread_create(&thread, 0, change, 0) || pthread_join(thread, 0));
        }""")
    with Subject(env=environment) as subject:
        with attached(subject.pid, ALL):
            subject.do("allocate 10")
    assert len(blocks(10)) == 1000


def test_a_detach_may_come_as_a_thread_begins_its_first_stack():
    """The unwinder then asks for pthread_self, and here that waits for the detach."""
    environment = preloading("stalling", """#include <dlfcn.h>
        #include <string.h>
        #include <unistd.h>
        static void *(*next)(void);
        __attribute__((constructor)) static void find(void) { next = dlsym((void *)-1, "pthread_self"); }
        void *pthread_self(void) {
            Dl_info caller;
            if (!access("stall", F_OK) && dladdr(__builtin_return_address(0), &caller) &&
                strstr(caller.dli_fname, "liblitl-alloc") && write(1, "begun\\n", 6))
                while (!access("stall", F_OK)) usleep(1000);
            return next();
        }""")
    with Subject(env=environment) as subject:
        with attached(subject.pid):
            open("stall", "w").close()
            subject.begin("allocate 10")
        os.remove("stall")
        subject.expect("done")


def test_a_sample_leaves_the_thread_no_signal_stack():
    """Another thread would get the same one at the next attach. An exec drops a stack, but not its flags."""
    with Subject() as subject:
        subject.do("add_signal_stack", "exec")
        with attached(subject.pid, "--trace=cpu"):
            subject.do("burn")
        subject.do("has_no_signal_stack")


def test_waits_for_a_thread_to_leave_the_loader_or_a_handler():
    for place in "loader", "handler":
        with Subject() as subject:
            subject.begin(place)
            with start_recorder(subject.pid) as recorder:
                # Each stop in the handler's sleep shows as a switch; the loader's lock forbids them.
                before = int(status(subject.pid, "voluntary_ctxt_switches"))
                wait_until(lambda: int(status(subject.pid, "voluntary_ctxt_switches")) > before + 30)
                assert "liblitl" not in proc(subject.pid, "maps")
                subject.interrupt()
                assert "attached" in recorder.stderr.readline()
                recorder.terminate()
            assert recorder.returncode == 0


def test_gives_up_cleanly_without_a_safe_point():
    with Subject() as subject:
        subject.begin("loader")
        before = footprint(subject.pid)
        assert "no thread came to a safe point" in refusal(subject.pid)
        assert footprint(subject.pid) == before
        subject.interrupt()


def test_a_thread_that_is_always_in_memset_will_do():
    with Subject() as subject:
        subject.begin("memset")
        attach_briefly(subject.pid)
        subject.interrupt()


def test_is_not_misled_by_libraries_that_are_mapped_as_data_or_deleted():
    with Subject() as subject:
        libc = next(line.split()[5] for line in proc(subject.pid, "maps").splitlines() if "libc.so" in line)
        subject.do(f"view {libc} 0", f"view {libc} 1")
        attach_briefly(subject.pid)
    copy = shutil.copy(libc, "libc.so.6")
    with Subject(env=os.environ | {"LD_LIBRARY_PATH": os.getcwd()}) as subject:
        os.remove(copy)
        with attached(subject.pid):
            subject.do("allocate 10")
    assert len(blocks(10)) == 1000


def test_the_thread_that_detaches_runs_no_patchers_code_and_may_take_a_wrappers_lock():
    library = build("wrappers.so", PROGRAMS / "wrappers.c", "-shared", "-fPIC")
    with Subject(env=os.environ | {"LD_PRELOAD": library}) as subject:
        with attached(subject.pid, ALL):
            subject.do("allocate 10")
        subject.do("allocate 10")


def test_nothing_stays_after_a_detach():
    with Subject() as subject:
        subject.do(f"load {plugin()}")
        before = footprint(subject.pid)
        with attached(subject.pid, ALL, "--cpu-rate=5000"):
            subject.do("allocate 10", "file x", "call use_new", "burn")
            during = footprint(subject.pid)
        assert during[-1] > 20 and during[2] and footprint(subject.pid) == before
        subject.do("single", "allocate 10", "call use_new", "burn", "unload")


def test_a_stopped_process_stays_stopped():
    def stop():
        subject.send_signal(signal.SIGSTOP)
        wait_until(lambda: all(status(tid, "State") == "T" for tid in threads(subject.pid)))

    with Subject() as subject:
        stop()
        assert "it is stopped; continue it first" in refusal(subject.pid)
        assert status(subject.pid, "State") == "T"
        subject.send_signal(signal.SIGCONT)
        with attached(subject.pid, ending="when it next runs") as recorder:
            subject.do("allocate 10")
            stop()
            recorder.terminate()
        assert status(subject.pid, "State") == "T"
        subject.send_signal(signal.SIGCONT)
        wait_until(lambda: len(threads(subject.pid)) == 1)
        assert summary() and len(blocks(10)) == 1000


def test_a_process_closes_its_trace_when_litl_record_is_killed():
    with Subject() as subject:
        before = footprint(subject.pid)
        with start_recorder(subject.pid, ALL) as recorder:
            assert "attached" in recorder.stderr.readline()
            subject.do("allocate 10")
            recorder.kill()
        wait_until(lambda: footprint(subject.pid) == before)
        assert summary() and len(blocks(10)) == 1000


def test_litl_record_may_be_killed_at_each_step():
    """Only the helper can mend an epoll_wait, which the stop itself ends."""
    killer = {"LD_PRELOAD": build("kill_at.so", PROGRAMS / "kill_at.c", "-shared", "-fPIC"), "LITL_TOPOLOGY": "off"}
    for call, both in ("spin", {"KILL_HELPER": ""}), ("nanosleep", {"KILL_HELPER": ""}), ("epoll_wait", {}):
        with Subject() as subject:
            subject.begin(f"keep {call}")
            before = footprint(subject.pid)
            for step in count(1):
                environment = os.environ | killer | both | {"KILL_AT": str(step)}
                with start_recorder(subject.pid, "--for=1ms", output=f"{call}{step}.litl", env=environment) as recorder:
                    text = recorder.stderr.read()
                wait_until(lambda: footprint(subject.pid) == before)
                if recorder.returncode != -signal.SIGKILL:
                    break
            assert recorder.returncode == 0 and step > 14, text
            subject.interrupt()


def test_threads_in_the_allocator_and_the_loader_compute_the_same():
    program = build("churn", SOURCE / "bench/churn.cpp", "-std=c++17")
    for thread_count in "1", "3":
        with subprocess.Popen([program, thread_count], **PIPES) as churn:
            assert churn.stdout.readline() == "begun\n"
            for options in [ALL], ["--sample=4K", "--depth=3"], ["--trace=pthread"], [ALL, "--call-sites"]:
                attach_briefly(churn.pid, *options)
                summary()
            assert int(churn.communicate("")[0]) > 0 and churn.returncode == 0
