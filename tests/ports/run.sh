#!/usr/bin/env bash
# Builds and tests ports, all unless some are named; or lists the Debian packages that they need.
# Usage: run.sh NATIVE_BUILD FOLDER [PORT]...
#        run.sh --packages [PORT]...
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
export LITL_SOURCE=${here%/tests/ports}
# shellcheck source=tests/ports/targets.sh
. "$here/targets.sh"

if [ "$1" = --packages ]; then
    shift
    [ $# != 0 ] || set -- "${all_ports[@]}"
    for port; do
        choose_port "$port"
        echo "${packages[@]}"
    done
    exit
fi

export LITL_BUILD=$1 LITL_PORTS=$2 PYTHONUTF8=1
shift 2
[ $# != 0 ] || set -- "${all_ports[@]}"
passed=0 failed=0 built=()

# The commands' own code is built without optimisation, which halves its time.
build() (
    local make=(make -s -j"$(getconf _NPROCESSORS_ONLN)" LIBTOOL="$here/../libtool.sh")
    choose_port "$1"
    mkdir -p "$LITL_PORTS/$1" && cd "$LITL_PORTS/$1" || exit
    {
        [ -e Makefile ] || "$LITL_SOURCE/configure" CC="$cc" CFLAGS='-O1 -Werror' "${options[@]}"
    } >build.log 2>&1 &&
        "${make[@]}" liblitl-alloc.la >build.log 2>&1 &&
        "${make[@]}" CFLAGS='-O0 -Werror' >build.log 2>&1 && exit
    tail -n 40 build.log
    exit 1
)

# Arguments: the port and the script. A skip, or a script that ends early, is a failure.
check() {
    local log good bad
    log=$(PORT=$1 timeout 600 bash "$here/$2.sh" 2>&1) || true
    good=$(grep '^ok ' <<<"$log" | grep -cv '# SKIP' || true)
    bad=$(grep -cE '^not ok |^ok .*# SKIP' <<<"$log" || true)
    grep -q '^1\.\.[1-9]' <<<"$log" || bad=$((bad + 1))
    [ "$bad" = 0 ] || awk '!/^ok / || /# SKIP/' <<<"$log"
    echo "$1, $2: $good of $((good + bad)) cases pass"
    passed=$((passed + good)) failed=$((failed + bad))
}

for port; do
    printf '\n== Building %s in %s\n' "$port" "$LITL_PORTS/$port"
    if build "$port"; then built+=("$port"); else failed=$((failed + 1)); fi
done

printf '\n== Testing\n'
export WRITERS="native ${built[*]}"
for port in $WRITERS; do check "$port" writing; done
for port in "${built[@]}"; do
    check "$port" reading
    [ "$port" != aarch64 ] || check "$port" unwinding
    [[ $port != clang && $port != musl && $port != glibc217 ]] || check "$port" hosted
done
printf '\n%d passed, %d failed\n' "$passed" "$failed"
[ "$failed" = 0 ]
