# shellcheck shell=bash source=tests/mpi/common.sh
# What these scripts share.
. "$LITL_SOURCE/tests/mpi/common.sh"

export messages=$LITL_SOURCE/tests/messages

# Records ranks into run.r*.litl. Arguments: their number, the modules, and their command.
record_job() {
    launch -n "$1" litl_record --trace "$2" -o run.litl -- "${@:3}"
}
