# shellcheck shell=bash source=tests/mpi/common.sh
# litl_heap resident on programs whose memory is known. The cases are in account_cases.py.
. "$LITL_SOURCE/tests/mpi/common.sh"

need_built LIBDW MPI_MPICH
need_commands gfortran g++ mpicc.openmpi strip
rmdir "$built"
run_python_tests account_cases
