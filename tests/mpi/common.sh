# shellcheck shell=bash source=tests/core/common.sh
# What these scripts share: their programs, and jobs on simulated nodes of this machine.
. "$LITL_SOURCE/tests/core/common.sh"

here=$LITL_SOURCE/tests/mpi
unset "${!SLURM_@}" "${!PMI_@}" "${!PMIX_@}" "${!OMPI_@}" "${!HWLOC_@}"

# Shared memory and no search for networks: quick to start, and confined to this machine.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm=isolated \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo \
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_mpi_yield_when_idle=1 \
    OMPI_MCA_odls_base_sigkill_timeout=0 UCX_TLS=self,sm

# One for each rank, as node.c takes them. Rank 0 has the true clock, and ranks 2 and 6 share one.
nodes=('n0 0 0 0' 'n1 3 100 0' 'n2 -2 100 0' 'n3 7 -100 0'
    'n4 40 100 0' 'n5 -5 100 0' 'n2 -2 100 0')

# Prints the path of one of the programs, which is built when first wanted.
program() {
    local path=$built/$1 sources=$here/programs flags=(-O1 -D_GNU_SOURCE -o "$built/$1")
    [ -e "$path" ] || case $1 in
    node) compile "${flags[@]}" -shared -fPIC "$sources/node.c" ;;
    job) mpicc.openmpi "${flags[@]}" "$sources/job.c" -llitl-mpi "${our_flags[@]}" ;;
    unlinked) mpicc.openmpi "${flags[@]}" -DUNLINKED "$sources/job.c" "${our_flags[@]}" ;;
    unlinked_mpich) mpicc.mpich "${flags[@]}" -DUNLINKED "$sources/job.c" "${our_flags[@]}" ;;
    *) compile "${flags[@]}" "$sources/$1.c" "${our_flags[@]}" ;;
    esac
    echo "$path"
}

serial() {
    "$(program serial)" "$@"
}

# Arguments: a value for NODE, then a command.
on_node() {
    NODE=$1 LD_PRELOAD=$(program node) "${@:2}"
}

launcher=(mpirun.openmpi --oversubscribe --bind-to none)

# For the rest of a case.
use_mpich() {
    need_built MPI_MPICH
    launcher=(mpirun.mpich -launcher fork -iface lo)
}

# The limit only turns a hang into a failure.
launch() {
    timeout -k 5 120 "${launcher[@]}" "$@"
}

# Arguments: the number of ranks, then their command. Each runs on its entry in `nodes`.
launch_on_nodes() {
    local rank words=()
    for ((rank = 0; rank < $1; rank++)); do
        words+=(: -n 1 env "NODE=${nodes[rank]}" "LD_PRELOAD=$(program node)" "${@:2}")
    done
    launch "${words[@]:1}"
}

# Prints columns of processes.c for traces, in the order of the ranks and on one line.
describe() {
    "$(program processes)" "${@:2}" | sort -n | cut -d' ' -f"$1" | xargs
}

# Arguments: a trace, then timeline.py's from MESSAGES on.
check_timeline() {
    "$(program processes)" "$1" >bounds
    litl_print --format=jsonl "$1" | python3 "$here/timeline.py" bounds "${@:2}"
}

# Merges the job's traces into all.litl. Arguments: the alignment of every rank but the first, then
# timeline.py's from MESSAGES on.
expect_aligned() {
    litl_merge -o all.litl run.r*.litl
    check_timeline all.litl "${@:2}"
    expect_equal "$(awk '$1 > 0 { print $4 }' bounds | sort -u | xargs)" "$1"
}

# Arguments: two traces or archives.
expect_same_events() {
    litl_print --format=jsonl "$1" >first.jsonl
    [ -s first.jsonl ] || fail "$1 has no events"
    litl_print --format=jsonl "$2" | cmp - first.jsonl
}

# Arguments: a file, a text, and the number of lines that must hold it.
expect_times() {
    [ "$(grep -cF -- "$2" "$1")" = "$3" ] || fail "'$2' is not $3 times in $1: $(cat "$1")"
}

# Arguments: a trace, then spans.py's.
spans() {
    litl_print --format=jsonl --stacks "$1" | python3 "$here/spans.py" "${@:2}"
}
