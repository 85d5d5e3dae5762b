# shellcheck shell=bash source=tests/lib.sh
# For the tests of the module `io`.
. "$LITL_SOURCE/tests/lib.sh"
need_built MMAP

programs=$LITL_SOURCE/tests/io/programs

# Arguments: a compiler, a source in programs/, and more flags. The program is ./app.
build() {
    "$1" -g -D_GNU_SOURCE -pthread -o app "$programs/$2" "${@:3}"
}

record() {
    litl_record -o run.litl --trace io "$@"
}

# Arguments: a command of spans.py.
spans() {
    litl_print --format=jsonl run.litl | python3 -B "$LITL_SOURCE/tests/io/spans.py" "$@"
}

# Runs a command that says on descriptor 9 which spans it should have.
expect_own_account() {
    record -- "$@" 9>expected
    [ -s expected ] || fail "$* said nothing"
    spans list | diff expected -
}
