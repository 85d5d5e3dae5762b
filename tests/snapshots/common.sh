# shellcheck shell=bash source=tests/heap/common.sh
# What the tests of taking snapshots share.
. "$LITL_SOURCE/tests/heap/common.sh"

here=$LITL_SOURCE/tests/snapshots

build_traced() {
    build "$1" "$1.c" "${litl_flags[@]}" -ldl
}

# Checks the program's claims in the file "said". Arguments: options of litl_heap.
# shellcheck disable=SC2120
expect_claims() {
    python3 "$here/expect.py" run.litl "$@"
}

# Prints how many snapshots were begun.
count_marks() {
    litl_print --format=csv --name=heap_snapshot "${1:-run.litl}" | tail -n +2 | wc -l
}
