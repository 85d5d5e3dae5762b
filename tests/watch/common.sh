# shellcheck shell=bash source=tests/core/common.sh
# Builds the programs, and ends the script with the cases of a Python module.
. "$LITL_SOURCE/tests/core/common.sh"

run_with_programs() {
    local sources=$LITL_SOURCE/tests/watch/programs
    compile -g -O1 -D_GNU_SOURCE -finstrument-functions -finstrument-functions-exclude-file-list=src/include/ \
        -o "$built/actor" "$sources/actor.c" "${our_flags[@]}" || exit
    compile -o "$built/coded" "$sources/coded.c" "${our_flags[@]}" || exit
    (PROGRAMS=$built run_python_tests "$@")
}
