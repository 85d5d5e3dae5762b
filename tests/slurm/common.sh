# shellcheck shell=bash source=tests/lib.sh
# How the cases submit jobs, and what they know of app.c's traces.
top=/run/cluster
LITL_SOURCE=$top/source LITL_BUILD=$top/litl/bin
. "$LITL_SOURCE/tests/lib.sh"

# Puts each case's folder on the shared file system. TMPDIR would reach the jobs too.
mktemp() {
    command mktemp -p /home "$@"
}

# Between nodes, every MPI uses TCP on lo.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader,tcp OMPI_MCA_btl_tcp_if_include=lo \
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1 \
    MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp FI_TCP_IFACE=lo UCX_TLS=self,sm,tcp UCX_NET_DEVICES=lo \
    SLURM_MPI_TYPE=pmix

size=(--nodes=3 --ntasks-per-node=2)

# The limit only turns a hang into a failure.
step() {
    timeout -k 5 120 srun --quiet "$@"
}

use_program() {
    cp "$top/bin/$1" app
}

use_mpich() {
    use_program mpich
    SLURM_MPI_TYPE=pmi2 PATH=$top/for-mpich:$PATH
}

# Arguments: a command. Unlike wait_until, it is easy on Slurm, and outlasts a time limit.
await() {
    local limit=$((SECONDS + 300))
    until "$@"; do
        ((SECONDS < limit)) || fail "never true: $*"
        sleep 0.2
    done
}

has_files() {
    [ "$(compgen -G "$2" | wc -l)" = "$1" ]
}

is_over() {
    [ -z "$(squeue --noheader --jobs "$1")" ]
}

is_pending() {
    [ "$(squeue --noheader --jobs "$1" --format %T)" = PENDING ]
}

# Sets job. Arguments: sbatch's.
submit() {
    job=$(sbatch --parsable --output=log --open-mode=append "$@")
    echo "$job" >job
}

# Only the size is not the manual's. Arguments: more for sbatch.
submit_manuals_script() {
    awk '/^#!\/bin\/bash$/ { on = 1 } on && /^```/ { exit } on' "$LITL_SOURCE/doc/mpi.md" >script
    expect_in script '#SBATCH --nodes=16 --ntasks-per-node=64'
    submit "${size[@]}" "$@" script
}

# Submits the script for a job that stays, and waits until its ranks are up. Arguments: app.c's
# APP_END, then more for sbatch.
start_manuals_script() {
    [ -e app ] || use_program openmpi
    APP_END=$1 submit_manuals_script "${@:2}"
    await has_files 6 'ready.*'
}

# Arguments: the state that Slurm must give the job in the end.
expect_job() {
    job=$(<job)
    await is_over "$job"
    grep -vE '^(rank |srun: |litl_merge: )' log || true
    expect_equal "$(squeue --noheader --states all --jobs "$job" --format %T | sort -u)" "$1"
}

# Arguments: how many nodes have the script's folder.
expect_node_folders() {
    expect_equal "$(compgen -G "$top/state/n?/tmp/nobody.$job.*" | wc -l || true)" "$1"
}

expect_clean_nodes() {
    expect_node_folders 0
}

# Arguments: fields of endings.c, then traces or one folder of them.
endings() {
    [ ! -d "$2" ] || set -- "$1" "$2"/*.litl
    "$top/bin/endings" "${@:2}" | sort -n | cut -d: -f"$1" | xargs
}

six_times() {
    echo "$1 $1 $1 $1 $1 $1"
}

# Arguments: a Python expression of the object `it`, which is read from stdin.
pick() {
    python3 -c "import json, sys; it = json.load(sys.stdin); print(*($1))"
}

# Arguments: the bytes that the ranks hold together, then traces.
expect_held() {
    expect_equal "$(litl_heap top --json -n 0 "${@:2}" |
        pick 's["live_bytes"] for s in it["sites"] if s.get("function") == "hold"')" "$1"
}

# Six ranks on three nodes, with nothing lost. Arguments: traces.
expect_six_ranks() {
    expect_equal "$(endings 1,2,5 "$@")" "0:n1:0 1:n1:0 2:n2:0 3:n2:0 4:n3:0 5:n3:0"
    expect_held 21000000 "$@"
}

# The same in one world, with all messages and with measured clocks. Arguments: the alignment, then traces.
expect_whole_job() {
    expect_six_ranks "${@:2}"
    expect_equal "$(litl_profile matrix --json "${@:2}" |
        pick 'sorted("{from}>{to}:{messages}:{bytes}".format(**pair) for pair in it["pairs"])')" \
        "0>1:10:1000 1>2:10:2000 2>3:10:3000 3>4:10:4000 4>5:10:5000 5>0:10:6000"
    expect_equal "$(endings 3 "${@:2}" | cut -d' ' -f3-)" "$1 $1 $1 $1"
    # cluster.sh sets each node's clock 1000 s ahead of the last one's.
    expect_equal "$(litl_print --summary "${@:2}" | awk '/clock corrected by/ { printf "%.1f\n", $4 }' | sort | xargs)" \
        "-1000.0 -1000.0 -2000.0 -2000.0"
}
