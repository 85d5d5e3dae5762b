# shellcheck shell=bash source=tests/lib.sh
# What the core's test scripts share: sample traces, and programs built on us or on Debian's LiTL.
. "$LITL_SOURCE/tests/lib.sh"

core=$LITL_SOURCE/tests/core
our_library=$LITL_BUILD/.libs
our_flags=("-I$LITL_SOURCE/src/include" "-L$our_library" -llitl -pthread "-Wl,-rpath,$our_library")
peer=${LITL_PEER:-$LITL_BUILD/../peer}/usr
peer_library=$(dirname "$peer"/lib/*/liblitl.so.0)
unset OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID

# Made once for a script, and kept for all its cases.
built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT

sample() {
    "$LITL_BUILD/tests/core/sample" "$@"
}

compile() {
    local compiler
    read -ra compiler <<<"$CC"
    "${compiler[@]}" "$@"
}

# Prints the path of programs/NAME.c, built on Debian's headers and library.
built_on_peer() {
    [ -e "$peer_library/liblitl.so.0" ] || fail "Debian's LiTL is not in $peer; run ./dev test"
    [ -e "$built/$1" ] || compile -O1 -w -o "$built/$1" "$core/programs/$1.c" "-I$peer/include" \
        "-L$peer_library" -llitl -pthread
    echo "$built/$1"
}

# Prints the path of programs/NAME.c, built on ours.
built_on_us() {
    [ -e "$built/our_$1" ] || compile -O1 -o "$built/our_$1" "$core/programs/$1.c" "${our_flags[@]}"
    echo "$built/our_$1"
}

on_peer() {
    LD_LIBRARY_PATH=$peer_library "$@"
}

on_us() {
    LD_LIBRARY_PATH=$our_library "$@"
}

# Arguments: those of old_writer. What it says that it recorded goes to FILE.said.
write_litl_trace() {
    on_peer "$(built_on_peer old_writer)" "./$1" "$2" "$3" >"$1.said"
}

# Compares a file with stdin.
expect_text() {
    diff -u - "$1"
}

expect_files() {
    expect_equal "$(find . -mindepth 1 ! -name out ! -name err -printf '%P\n' | sort | xargs)" "$*"
}

# Prints CSV columns, without the heading. The other arguments are litl_print's.
columns() {
    litl_print --format=csv "${@:2}" | sed 1d | cut -d, -f"$1"
}
