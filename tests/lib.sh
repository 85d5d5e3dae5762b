# shellcheck shell=bash
# For test scripts: each function named test_* is one case, run in an empty folder of its own with
# errexit on and the commands on PATH. A script ends by calling run_tests. LITL_CASES, a
# regular expression, chooses among them.
#
# A failure counts also where errexit misses it: in $(...), in <(...) and in the background. Say
# what may fail with expect_status or ||. Bash ignores the failures within a function that runs as
# a condition, so check with "fail" there, which counts everywhere.

: "${LITL_BUILD:?run the tests with make check}" "${LITL_SOURCE:?}"
export PATH="$LITL_BUILD:$PATH" LC_ALL=C
unset PYTHONOPTIMIZE # which would skip every assert

fail() {
    echo "$*" >>"${case_failures:-/dev/stderr}"
    exit 1
}

# Ends a case, or outside one the script, with a reason that make check shows. ./dev test fails.
skip() {
    if [ -z "${case_skip:-}" ]; then
        echo "1..0 # SKIP $*"
    elif [ ! -s "$case_failures" ]; then
        echo "$*" >"$case_skip"
    fi
    exit 0
}

# Arguments: features that configure must have found, such as ZSTD for HAVE_ZSTD.
need_built() {
    local name
    for name; do
        grep -qxF -e "D[\"HAVE_$name\"]=\" 1\"" -e "S[\"HAVE_${name}_TRUE\"]=\"\"" \
            "$LITL_BUILD/config.status" || skip "built without $name"
    done
}

need_commands() {
    local name
    for name; do command -v "$name" >/dev/null || skip "$name is not installed"; done
}

# The trap for ERR. Arguments: the statuses of the pipeline's commands. It is no failure
# that a reader had enough (SIGPIPE) or that grep found nothing, unless errexit ends the case for it.
note_failure() {
    if [[ $- != *e* ]]; then
        [[ ! "$* " =~ ^((0|141)\ )+$ ]] || return 0
        [[ $BASH_COMMAND != grep\ * || ! $* =~ ^(0\ )*1$ ]] || return 0
    fi
    echo "${BASH_SOURCE[1]#"$LITL_SOURCE/"}:${BASH_LINENO[0]}: status $*: $BASH_COMMAND" >>"$case_failures"
}

expect_equal() {
    [ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# Runs a command with its output in the files "out" and "err", and checks its status.
expect_status() {
    local wanted=$1 status=0
    shift
    # Behind ||, a function would run on after a failure.
    if [ "$wanted" = 0 ] && declare -F -- "$1" >/dev/null; then
        "$@" >out 2>err
        return
    fi
    "$@" >out 2>err || status=$?
    [ "$status" = "$wanted" ] || fail "$*: status $status, expected $wanted: $(cat err)"
    # A sanitizer's finding gives status 1, as a refusal does.
    if [[ ${CFLAGS:-} == *-fsanitize* ]] && grep -qaE 'ERROR: AddressSanitizer|: runtime error: ' err; then
        fail "$*: $(cat err)"
    fi
}

expect_in() {
    [ -n "$2" ] || fail "every text has '' in it"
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

# A script's last command. Its status is 0 only if there were cases and none failed.
run_tests() {
    local name folder case_failures case_skip status number=0 failed=0
    for name in $(compgen -A function test_ | grep -E -e "${LITL_CASES:-.}"); do
        folder=$(mktemp -d) || exit
        case_failures=$folder.failures case_skip=$folder.skip
        (
            set -Eeuo pipefail
            trap 'note_failure "${PIPESTATUS[@]}"' ERR
            cd "$folder"
            "$name"
            touch "$folder.ended"
        ) >"$folder.log" 2>&1 </dev/null
        status=$?
        number=$((number + 1))
        # The shell's own errors run no trap.
        grep -aE '\.sh: line [0-9]+: .*(unbound variable|command not found|syntax error|expected$)' \
            "$folder.log" >>"$case_failures"
        if [ -e "$case_skip" ]; then
            echo "ok $number - ${name#test_} # SKIP $(<"$case_skip")"
        elif [ -e "$folder.ended" ] && [ ! -s "$case_failures" ]; then
            echo "ok $number - ${name#test_}"
        else
            failed=1
            echo "not ok $number - ${name#test_}"
            [ -s "$case_failures" ] || echo "the case ended early, with status $status" >"$case_failures"
            [ ! -s "$folder/err" ] || tail -n 20 "$folder/err" | sed 's/^/err: /' >>"$folder.log"
            uniq "$case_failures" | cat "$folder.log" - | awk '{ print "# " $0 }'
        fi
        rm -rf "$folder" "$folder".{log,failures,skip,ended}
    done
    if [ "$number" = 0 ]; then
        echo "Bail out! No case matches '${LITL_CASES:-}'."
        return 1
    fi
    echo "1..$number"
    return "$failed"
}

# Ends the script with the cases of these Python modules, which lie beside it.
run_python_tests() {
    PYTHONPATH=$(cd "$(dirname "$0")" && pwd):$LITL_SOURCE/tests/heap \
        exec python3 -B "$LITL_SOURCE/tests/cases.py" "$@"
}
