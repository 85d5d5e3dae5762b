# shellcheck shell=bash
# Attaching needs these, and a system that lets a process trace its siblings.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

need_built MMAP LIBDW
need_commands c++ sqlite3 strace
if [ "$(id -u)" != 0 ] && grep -qs '[1-9]' /proc/sys/kernel/yama/ptrace_scope; then
    skip "kernel.yama.ptrace_scope forbids attaching"
fi
