#!/usr/bin/env bash
# Run by rattler-build, in the unpacked tarball.
set -euo pipefail

# Or every traced program would be given conda's libzstd. libtool puts LDFLAGS after the libraries, too late for this.
export CC="$CC -Wl,--as-needed"
# An empty MORE_MPICC keeps configure from the MPIs of the system.
./configure --prefix="$PREFIX" --disable-dependency-tracking CFLAGS="$CFLAGS $OPTIMIZE" \
    --with-{hwloc,libdeflate,libdw,libedit,libpng,mpi,python,tinfo,zlib,zstd} --without-{libiberty,otf2} \
    MPI_CFLAGS="-isystem $PREFIX/include" MPI_LIBS=-lmpi MORE_MPICC= PYTHON="$PYTHON" PYTHONDIR="$SP_DIR"
make -j"$CPU_COUNT"
make install modulefiledir=
rm "$PREFIX"/lib/liblitl*.la
