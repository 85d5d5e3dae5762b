# shellcheck shell=bash source=tests/lib.sh
# Checks the names of the arrays that Fortran allocates.
. "$LITL_SOURCE/tests/lib.sh"
need_built LIBDW
need_commands gfortran

run_python_tests arrays
