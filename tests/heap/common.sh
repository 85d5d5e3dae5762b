# shellcheck shell=bash source=tests/alloc/common.sh
# What the tests of litl_heap on real programs share, beyond those of allocation tracing.
. "$LITL_SOURCE/tests/alloc/common.sh"

here=$LITL_SOURCE/tests/heap

# Arguments: a Python expression of the answer `a`, then those for litl_heap.
figure() {
    litl_heap --json "${@:2}" |
        python3 -c 'import json, sys; a = json.load(sys.stdin); print(*eval(f"[{sys.argv[1]}]"))' "$1"
}

# Runs litl_heap, and finds each pattern of stdin in its text, whose spaces are squeezed.
expect_text() {
    local pattern count=0
    litl_heap "$@" </dev/null | tr -s ' ' >text
    while read -r pattern; do
        grep -qE -- "$pattern" text || fail "$*: no '$pattern' in: $(cat text)"
        count=$((count + 1))
    done
    [ "$count" != 0 ] || fail "$*: no patterns"
}
