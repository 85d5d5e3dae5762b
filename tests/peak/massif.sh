# shellcheck shell=bash source=tests/lib.sh
# Checks the export for massif's viewers with valgrind's own tools.
. "$LITL_SOURCE/tests/lib.sh"
need_built LIBDW
need_commands valgrind ms_print g++

run_python_tests massif
