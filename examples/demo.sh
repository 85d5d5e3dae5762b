#!/usr/bin/env bash
# Records sqlite3, two examples and an MPI job in the working folder, and shows what the commands make
# of them.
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

has_mpi_tracer() {
    litl_record --trace mpi -o probe.litl -- true 2>/dev/null && rm probe.litl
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
page=solver.html
if command -v mpicc >/dev/null && has_mpi_tracer; then
    # Lets Open MPI 4 and 5 start four ranks on fewer cores, and in a container's root account.
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    mpicc -g -o heat "$examples/heat.c"
    show mpirun -n 4 litl_record --trace malloc,mpi,cpu -o heat.litl -- ./heat
    show litl_profile heat.r*.litl
    show litl_heap heat.r*.litl
    show litl_profile report -o heat.html heat.r*.litl
    page=heat.html
else
    printf '\nThe MPI job is left out: it needs mpicc, and litl-ng built with MPI.\n'
fi
echo
echo "Open $PWD/both.pftrace at ui.perfetto.dev"
echo "Open the report in a browser: file://$PWD/$page"
