# shellcheck shell=bash
# How each port is installed, configured and started.

# shellcheck disable=SC2034
all_ports=(aarch64 s390x i686 clang musl glibc217)

# Sets packages, cc, options (for configure) and emulator, which is empty where none is needed.
choose_port() {
    local qemu=${1/i686/i386}
    options=(--without-hwloc --without-mpi --without-zstd --without-libdw --without-libpng
        --without-libedit --without-tinfo --without-otf2 --without-zlib --without-libiberty)
    emulator=()
    case $1 in
    aarch64 | s390x | i686)
        cc=$1-linux-gnu-gcc
        packages=(qemu-user "gcc-$1-linux-gnu" "libc6-dev-${qemu/aarch64/arm64}-cross")
        [ "$1" != aarch64 ] || packages+=(clang)
        options+=("--host=$1-linux-gnu" "--build=$MACHTYPE")
        emulator=("qemu-$qemu")
        ;;
    clang) cc=clang packages=(clang) options=(--without-mpi) ;;
    musl) cc=musl-gcc packages=(musl-tools) ;;
    glibc217) cc=$LITL_SOURCE/tests/ports/old-glibc-cc.sh packages=() ;;
    native) cc=gcc ;;
    *)
        echo "There is no port named '$1'; choose from: ${all_ports[*]}" >&2
        return 2
        ;;
    esac
}
