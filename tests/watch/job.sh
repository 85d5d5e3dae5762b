# shellcheck shell=bash source=tests/mpi/common.sh
# See job.py.
. "$LITL_SOURCE/tests/mpi/common.sh"

need_built MPI_OPENMPI
mpicc.openmpi -g -o "$built/stalled" "$LITL_SOURCE/tests/watch/programs/stalled.c" "${our_flags[@]}" || exit
(PROGRAMS=$built LAUNCHER=${launcher[*]} run_python_tests job)
