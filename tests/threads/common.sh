# shellcheck shell=bash source=tests/alloc/common.sh
# What the tests of the omp and pthread tracers share.
. "$LITL_SOURCE/tests/alloc/common.sh"

programs=$LITL_SOURCE/tests/threads/programs

# Arguments: the name to put on PATH, a compiler, a file in programs/, and flags.
compile() {
    need_commands "$2"
    [ -e "$built/$1" ] || "$2" -O2 -g -w -D_GNU_SOURCE -pthread -o "$built/$1" "$programs/$3" "${@:4}"
}

# Records a command, which must print what it does untraced. Arguments: the modules, the command.
record_unchanged() {
    timeout -k 5 60 "${@:2}" >untraced
    record "--trace=$1" -- "${@:2}"
    [ -s said ] || fail "the program said nothing"
    diff -u untraced said
}

# Runs a function of expect.py on run.litl.
expect() {
    python3 -B "$programs/../expect.py" "$@"
}
