# shellcheck shell=bash source=tests/lib.sh
# For the tests of the module `functions`.
. "$LITL_SOURCE/tests/lib.sh"
need_built MMAP LIBDW

programs=$LITL_SOURCE/tests/functions/programs

# Arguments: a compiler, a source in programs/, and more flags. The program is ./app.
build() {
    "$1" -g -O2 -D_GNU_SOURCE -pthread -finstrument-functions -o app "$programs/$2" "${@:3}" -ldl
}

record() {
    litl_record -o run.litl --trace functions "$@"
}

# Prints each thread's spans on a line, as in main(a b(c)), and fails unless they nest.
calls_in() {
    litl_print --format=jsonl "$@" | python3 -B "$LITL_SOURCE/tests/functions/call_tree.py"
}

calls() {
    calls_in run.litl
}
