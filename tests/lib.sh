# shellcheck shell=bash
# For test scripts: each function named test_* is one case, run in an empty folder of its own with
# errexit on and the commands on PATH. A script ends by calling run_tests. LITL_CASES, a
# regular expression, chooses among them.

: "${LITL_BUILD:?run the tests with make check}" "${LITL_SOURCE:?}"
export PATH="$LITL_BUILD:$PATH" LC_ALL=C

fail() {
    echo "$*" >&2
    exit 1
}

expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# Runs a command with its output in the files "out" and "err", and checks its status.
expect_status() {
    local wanted=$1 status=0
    shift
    "$@" >out 2>err || status=$?
    [ "$status" = "$wanted" ] || fail "$*: status $status, expected $wanted: $(cat err)"
}

expect_in() {
    grep -qF -- "$2" "$1" || fail "'$2' is not in $1: $(head -c 2000 "$1")"
}

# Runs a command until it succeeds, for at least a minute.
wait_until() {
    for _ in $(seq 6000); do
        ! "$@" || return 0
        sleep 0.01
    done
    fail "never true: $*"
}

run_tests() {
    local name folder status number=0
    for name in $(compgen -A function test_ | grep -E -e "${LITL_CASES:-.}"); do
        folder=$(mktemp -d)
        (
            set -euo pipefail
            trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
            cd "$folder"
            "$name"
        ) >"$folder.log" 2>&1 </dev/null
        status=$?
        number=$((number + 1))
        if [ "$status" = 0 ]; then
            echo "ok $number - ${name#test_}"
        else
            echo "not ok $number - ${name#test_}"
            sed 's/^/# /' "$folder.log"
        fi
        rm -rf "$folder" "$folder.log"
    done
    echo "1..$number"
}
