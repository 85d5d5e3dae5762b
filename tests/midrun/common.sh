# shellcheck shell=bash source=tests/messages/common.sh
# What these scripts share.
. "$LITL_SOURCE/tests/messages/common.sh"
need_built MPI_OPENMPI LIBDW

# Arguments: an MPI, then a source of ours. Prints the program's path.
mpi_program() {
    local path
    path=$built/$(basename "$2" .c)_$1
    [ -e "$path" ] || "mpicc.$1" -w -g -O1 -pthread -o "$path" "$LITL_SOURCE/tests/$2"
    echo "$path"
}

# Arguments: a command of litl_profile, a Python expression of its JSON `it`, then the rest of its own.
value_of() {
    litl_profile "$1" --json "${@:3}" 2>err | python3 -c 'import json, sys; it = json.load(sys.stdin); print(eval(f"({sys.argv[1]})"))' "$2"
}

# Starts long_job.c or its like on three ranks, in the background. It does not outlive the case.
start_job() {
    if launch -n 3 "$@" >job.out 2>job.err; then touch finished; fi &
    job=$!
    trap kill_job EXIT
    wait_until test -e ready.0 -a -e ready.1 -a -e ready.2
}

kill_job() {
    local pids
    trap - EXIT
    mapfile -t pids < <(cat ready.?)
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wait "$job" || true
}

await_hang() {
    wait_until test -e hung.0 -a -e hung.1 -a -e hung.2
}

# Arguments: the traces of long_job.c.
shows_the_deadlock() {
    [ "$(value_of where 'it["deadlock"], sorted((row["rank"], row["inside"], [each["rank"] for each in row["waits_for"]])
                         for row in it["threads"] if row["is_deadlocked"])' "$@" 2>/dev/null)" = \
        "(True, [(0, ['MPI_Recv'], [1]), (1, ['MPI_Ssend'], [2]), (2, ['MPI_Barrier'], [0, 1])])" ]
}

# Arguments: a pattern, and one of the programs.
line_of() {
    grep -n -- "$1" "$LITL_SOURCE/tests/midrun/programs/$2" | cut -d: -f1
}
