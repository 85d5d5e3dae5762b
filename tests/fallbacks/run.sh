#!/usr/bin/env bash
# Builds and tests as on two poorer systems. Usage: run.sh FOLDER JOBS
#   no_extras  lacks MAP_POPULATE, MAP_ANONYMOUS, fallocate and gettid
#   no_mmap    lacks <sys/mman.h> as well
# The folders of those names hold headers that hide the system's, and configure is told nothing.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
top=$(cd "$1" && pwd)
jobs=$2
make=(make -s -j"$jobs" "LIBTOOL=$here/../libtool.sh")
programs=(tests/core/{interface,named,reader,roundtrip})
passed=0
failed=0

# Arguments: the system, its preprocessor flags, and the targets.
build() {
    mkdir -p "$top/$1" && cd "$top/$1" || return
    if [ ! -e Makefile ]; then
        "$here/../../configure" --prefix="$PWD/unused" --without-mpi CFLAGS='-O0 -Werror' CPPFLAGS="$2" || return
    fi
    # "all" starts a second make, which would race with this one for the other targets.
    "${make[@]}" "${@:3}" && "${make[@]}" "${programs[@]}"
}

# Runs a command that prints TAP, and counts its cases. A skipped one counts as a failure.
count() {
    local output good bad status=0
    output=$("$@" 2>&1) || status=$?
    good=$(grep '^ok ' <<<"$output" | grep -cv '# SKIP' || true)
    bad=$(grep -cE '^not ok |^ok .*# SKIP' <<<"$output" || true)
    if [ "$bad" = 0 ] && { [ "$status" != 0 ] || [ "$good" = 0 ]; }; then bad=1; fi
    [ "$bad" = 0 ] || echo "$output"
    echo "$(basename "${*: -1}"): $good of $((good + bad)) cases pass"
    passed=$((passed + good))
    failed=$((failed + bad))
}

# Arguments: those of build.
try_system() {
    local program
    printf '\n== %s\n' "$1"
    if ! build "$@" >"$top/$1.log" 2>&1; then
        tail -n 40 "$top/$1.log"
        failed=$((failed + 1))
        return
    fi
    export LITL_BUILD=$top/$1 LITL_SOURCE=$here/../.. CMOCKA_MESSAGE_OUTPUT=tap CC=${CC:-cc}
    for program in "${programs[@]}"; do count "$program"; done
    count bash "$here/$1.sh"
}

try_system no_extras "-isystem $here/no_extras" liblitl-alloc.la litl_print litl_record
try_system no_mmap "-isystem $here/no_mmap -isystem $here/no_extras" all
printf '\n%d passed, %d failed\n' "$passed" "$failed"
[ "$failed" = 0 ]
