# shellcheck shell=bash source=tests/lib.sh
# What the allocation tests share: building their programs, and comparing a trace with their word.
. "$LITL_SOURCE/tests/lib.sh"

here=$LITL_SOURCE/tests/alloc
# shellcheck disable=SC2034
preload=$LITL_BUILD/.libs/liblitl-alloc.so
litl_flags=("-I$LITL_SOURCE/src/include" "-L$LITL_BUILD/.libs" -llitl "-Wl,-rpath,$LITL_BUILD/.libs")
# shellcheck disable=SC2034
jemalloc=libjemalloc.so.2 tcmalloc=libtcmalloc_minimal.so.4 mimalloc=libmimalloc.so.2

# Made once for a script, and kept for all its cases.
built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
PATH=$built:$PATH

# Arguments: the name to put on PATH, a file in programs/, and flags.
build() {
    local compiler
    [ ! -e "$built/$1" ] || return 0
    read -ra compiler <<<"$CC"
    [[ $2 == *.c ]] || compiler=(g++ -std=c++17)
    "${compiler[@]}" -O1 -w -fno-builtin -D_GNU_SOURCE -pthread -o "$built/$1" "$here/programs/$2" \
        -Wl,--no-as-needed "${@:3}"
}

# Records to run.litl, with stdout in the file "said". There must be no failure and no warning.
record() {
    timeout -k 5 120 litl_record -o run.litl "$@" >said 2>err || fail "$*: status $?: $(cat err)"
    [ ! -s err ] || fail "$*: $(cat err)"
}

# Runs a function of checks.py.
check() {
    python3 "$here/checks.py" "$@"
}

# Checks that a heap's events between the program's marks are exactly those in the file "said".
expect_said_of() {
    [ -s said ] || fail "the program said nothing"
    check marked "$1" >recorded
    diff -u said recorded
}

expect_said() {
    expect_said_of malloc
}

# Prints how many blocks of that size were allocated.
count_of() {
    litl_print --format=csv --name=malloc "${2:-run.litl}" |
        awk -F, -v size="$1" '$5 == "alloc" && $9 == size { n++ } END { print n + 0 }'
}

# Prints a line for each process; see programs/replay.cpp.
replay() {
    build replayer replay.cpp "${litl_flags[@]}"
    replayer run.litl "$@"
}
