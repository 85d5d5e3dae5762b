#!/usr/bin/env bash
# Run by rattler-build, in the unpacked tarball.
set -euo pipefail

# The column loops rely on the vectoriser. An empty MORE_MPICC keeps configure from the MPIs of the system.
./configure --prefix="$PREFIX" --disable-dependency-tracking CFLAGS="$CFLAGS -O3" \
    --with-{hwloc,libdeflate,libdw,libedit,libpng,mpi,python,tinfo,zlib,zstd} --without-{libiberty,otf2} \
    MPI_CFLAGS="-isystem $PREFIX/include" MPI_LIBS=-lmpi MORE_MPICC= PYTHON="$PYTHON" PYTHONDIR="$SP_DIR"
make -j"$CPU_COUNT"
make install modulefiledir=
rm "$PREFIX"/lib/liblitl*.la
