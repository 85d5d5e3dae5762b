#!/usr/bin/env bash
# Installs a build, compiles the jobs, and runs cases.sh in the cluster of cluster.sh.
# Usage: run.sh BUILD FOLDER [CASES]
# FOLDER has Debian's packages unpacked in packages/, and conda-forge's MPICH in mpich/. CASES is a
# regular expression.
set -euo pipefail

build=$(realpath "$1") folder=$(realpath "$2")
source=$(cd "$(dirname "$0")/../.." && pwd)
here=$source/tests/slurm
top=/run/cluster

install_product() {
    rm -rf staged litl
    make -s --no-print-directory -C "$build" install DESTDIR="$folder/staged" >install.log 2>&1 ||
        { cat install.log && return 1; }
    mv "staged$(sed -n 's/^prefix = //p' "$build/Makefile")" litl
    rm -r staged
}

compile_programs() {
    local flags=(-g -O1 -D_GNU_SOURCE) zstd
    local mpich=(-Impich/include -Lmpich/lib -lmpi "-Wl,-rpath,$top/mpich/lib,-rpath-link,mpich/lib")
    local inside=("-I$build" "-I$source" "-I$source/src" "-I$source/src/include")
    local ours=(-Ilitl/include -Llitl/lib -llitl "-Wl,-rpath,$top/litl/lib")
    read -ra zstd <<<"$(sed -n 's/^ZSTD_LIBS = //p' "$build/Makefile")"
    mkdir -p bin for-mpich
    cc "${flags[@]}" -o bin/serial -DSERIAL "$here/app.c"
    mpicc.openmpi "${flags[@]}" -o bin/openmpi "$here/app.c"
    cc "${flags[@]}" -o bin/mpich "$here/app.c" "${mpich[@]}"
    mpicc.mpich "${flags[@]}" -o bin/debian-mpich "$here/app.c"
    cc "${flags[@]}" -o bin/endings "$here/endings.c" "${ours[@]}"
    cc "${flags[@]}" -o bin/pmi2 "$here/pmi2.c" "$source"/src/preload/mpi/{pmi,presence_slurm}.c "${inside[@]}" \
        packages/usr/lib/*/libpmi2.so.0 "$build/.libs/libfiles.a" "${ours[@]}" -pthread
    # As a site that uses MPICH would have it.
    cc "${flags[@]}" -o for-mpich/litl_merge_mpi -DMPI_IS_LINKED "$source/utils/litl_merge_mpi.c" \
        "$source"/src/preload/mpi/{calls,gather,gather_jobs}.c "${inside[@]}" \
        "$build"/.libs/{libcommands,libcore}.a "${mpich[@]}" "${zstd[@]}" -pthread
}

# The user nobody may be unable to read the checkout.
copy_sources() {
    rm -rf source
    mkdir -p source/{doc,tests}
    cp -r "$here" "$source/tests/lib.sh" source/tests
    cp "$source/doc/mpi.md" source/doc
}

# The daemons tell by these names who they are.
link_slurm() {
    local name
    for name in slurmctld slurmd slurmstepd; do ln -sf "$name-wlm" "packages/usr/sbin/$name"; done
    ln -sfn packages/usr/lib/*/slurm-wlm plugins
}

cd "$folder"
exec 9<.
flock -n 9 || { echo "Another cluster is running in $folder" >&2 && exit 1; }
install_product
compile_programs
copy_sources
link_slurm
chmod a+rx .
chmod -R a+rX bin for-mpich litl mpich packages source

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
status=0
"${as_root[@]}" bash "$here/cluster.sh" "$folder" env "LITL_CASES=${3:-}" "OUTER_NETWORK=$(readlink /proc/self/ns/net)" \
    bash "$top/source/tests/slurm/cases.sh" 9<&- </dev/null | tee results || status=$?
passed=$(grep -c '^ok' results || true) failed=$(grep -c '^not ok' results || true)
[ "$status" = 0 ] || [ "$failed" != 0 ] || failed=1
printf "\nSlurm's logs are in %s\n%d passed, %d failed\n" "$folder/state/logs" "$passed" "$failed"
[ "$failed" = 0 ]
