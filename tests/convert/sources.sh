# shellcheck shell=bash source=tests/mpi/common.sh
# The traces that the tests of litl_convert start from.
. "$LITL_SOURCE/tests/mpi/common.sh"

convert=$LITL_SOURCE/tests/convert
export PYTHONPATH=$convert:$LITL_SOURCE/tests/heap PYTHONDONTWRITEBYTECODE=1

# Three ranks on nodes with clocks seconds apart, each with two threads and a heap called "pool".
make_ranks() {
    need_built MPI_OPENMPI
    mpicc.openmpi -O1 -DWITH_MPI -o phases "$convert/programs/phases.c" -llitl-mpi "${our_flags[@]}"
    LITL_BUFFER_SIZE=64K HWLOC_SYNTHETIC='pack:2 [numa] core:2 pu:1' \
        launch_on_nodes 3 ./phases run.r%r.litl
    litl_merge -o "$1" run.r*.litl
}

# One such process, killed inside the spans "main" and "last step".
make_killed() {
    compile -O1 -o phases "$convert/programs/phases.c" "${our_flags[@]}"
    expect_status 137 ./phases run.litl kill
    litl_merge -o "$1" run.litl
}

make_empty() {
    python3 "$convert/awkward.py" empty "$1"
}

# By LiTL 0.1.9: two threads with regular, packed and raw events.
make_old() {
    write_litl_trace old 1000 1
    mv old "$1"
}

make_awkward() {
    python3 "$convert/awkward.py" awkward "$1"
}

# Prints the path of the trace ranks, killed, empty, old or awkward, which is made when first wanted.
trace() {
    local path=$built/$1.litl
    if [ ! -e "$path" ]; then
        (cd "$(mktemp -d -p "$built")" && "make_$1" "$path") >&2
        [ -e "$path" ] || fail "cannot make the trace '$1'"
    fi
    echo "$path"
}
