#!/bin/sh
# Compiles against the glibc 2.17 in LITL_OLD_GLIBC, for programs that also run on it.
root=${LITL_OLD_GLIBC:?run ./dev ports}/x86_64-conda-linux-gnu/sysroot
exec "$LITL_OLD_GLIBC/bin/x86_64-conda-linux-gnu-${LITL_DRIVER:-gcc}" "$@" -Wl,--disable-new-dtags \
    "-Wl,--dynamic-linker=$root/lib64/ld-linux-x86-64.so.2,-rpath,$root/lib64,-rpath,$LITL_OLD_GLIBC/lib"
