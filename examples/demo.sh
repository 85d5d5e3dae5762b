#!/usr/bin/env bash
# Records sqlite3 and two examples in the working folder, and shows what the commands make of them.
# Arguments: the compiler's flags for litl-ng, if pkg-config does not know them.
set -euo pipefail

examples=$(dirname "$0")
flags=("$@")
if [ $# = 0 ]; then
    found=$(pkg-config --cflags --libs litl)
    read -ra flags <<<"$found -Wl,-rpath,$(pkg-config --variable=libdir litl)"
fi

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

cp "$examples/demo.sql" .
for name in workers solver; do
    cc -g -O2 -pthread -o "$name" "$examples/$name.c" "${flags[@]}"
done
show litl_record -o sqlite.litl -- sqlite3 :memory: '.read demo.sql'
show ./workers workers.litl
show litl_merge -o both.litl sqlite.litl workers.litl
show litl_print -o both.txt both.litl
show head -n 8 both.txt
show tail -n 8 both.txt
show litl_print --summary both.litl
show litl_convert -o both.pftrace both.litl
show litl_record -o solver.litl -- ./solver
show litl_heap solver.litl
show litl_heap report -o solver.html solver.litl
echo
echo "Open $PWD/both.pftrace at ui.perfetto.dev"
echo "Open the report in a browser: file://$PWD/solver.html"
