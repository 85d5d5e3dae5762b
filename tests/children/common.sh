# shellcheck shell=bash source=tests/alloc/common.sh
# What the tests of a command's processes share.
. "$LITL_SOURCE/tests/alloc/common.sh"

ulimit -c 0

# shellcheck disable=SC2034
ways=(execve execv execvp execvpe execl execlp execle fexecve execveat vfork posix_spawn posix_spawnp
    system popen)

# Arguments: a program of this folder, and flags.
build_own() {
    build "$1" "../../children/programs/$1.c" "${@:2}"
}

outcomes() {
    "$LITL_BUILD/tests/children/outcomes" "$1"
}

# Prints the cause and subject of each thing that the trace lacks.
unseen_in() {
    outcomes "$1" | sed -n 's/^unseen //p'
}

unseen() {
    unseen_in run.litl
}

# Records to run.litl, with the output in "out" and "err". The first argument is the status.
record_for() {
    expect_status "$1" timeout -k 5 120 litl_record -o run.litl "${@:2}"
}

loader() {
    ldd /bin/sh | grep -o '/[^ ]*/ld-[^ ]*'
}

is_root() {
    [ "$(id -u)" = 0 ]
}
