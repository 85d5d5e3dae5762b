# shellcheck shell=bash
# Builds the scripted client once, and reads what it records.
# shellcheck source=tests/lib.sh
. "$LITL_SOURCE/tests/lib.sh"

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
export LD_LIBRARY_PATH=$LITL_BUILD/.libs PATH=$built:$PATH
umask 022

# Arguments: the program's name, and the folder of its headers.
build_client() {
    "$CC" -D_GNU_SOURCE -pthread -I"$2" -o "$built/$1" "$LITL_SOURCE/tests/files/programs/client.c" \
        -L"$LD_LIBRARY_PATH" -llitl
}
build_client client "$LITL_SOURCE/src/include"

# The distinct codes in these traces.
codes() {
    litl_print --format=jsonl "$@" 2>notes | sed -n 's/.*"code": *\([0-9]*\).*/\1/p' | sort -un | xargs
}

# Arguments: a trace's name, and the code of its one event.
make_trace() {
    client "name=./$1" "event=$2"
}

# All files of a folder, hidden ones too, but not the tests' own.
files() {
    find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | sed -E '/^(out|err|notes|flag.*)$/d' | sort | xargs
}
