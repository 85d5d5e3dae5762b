# shellcheck shell=bash source=tests/alloc/common.sh
# What the tests of interposition share.
. "$LITL_SOURCE/tests/alloc/common.sh"

here_too=$LITL_SOURCE/tests/hooks/programs

# As build, for a file in this folder's programs/.
build_own() {
    build "$1" "../../hooks/programs/$2" "${@:3}"
}

# Prints what happened to the blocks that had one of these sizes: +made, ~moved or -freed, with the
# size. Arguments: a heap, a unit in bytes, and sizes in that unit.
story() {
    litl_print --format=jsonl "--name=$1" run*.litl | python3 "$here_too/../story.py" "${@:2}"
}

# The trace has to say, and the run to warn, that something went unseen.
expect_incomplete() {
    litl_record -o run.litl "${@:2}" >said 2>warned
    grep -q "$1; the trace is incomplete" warned || fail "no warning: $(cat warned)"
    litl_print --summary run.litl >out 2>err || true
    grep -q "^incomplete .*$1" out || fail "it passes for complete: $(cat out)"
}
