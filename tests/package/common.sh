# shellcheck shell=bash source=tests/core/common.sh disable=SC2034
# An installed copy, staged in a folder of the test's own.
. "$LITL_SOURCE/tests/core/common.sh"

here=$LITL_SOURCE/tests/package

# Sets bindir, libdir and includedir, and points pkg-config at the installation.
install_once() {
    local pc
    [ -e "$built/root" ] || MAKEFLAGS='' make -s -C "$LITL_BUILD" install \
        DESTDIR="$built/root" >"$built/log" 2>&1 || fail "$(cat "$built/log")"
    pc=$(find "$built/root" -name litl.pc)
    export PKG_CONFIG_PATH=${pc%/*} PKG_CONFIG_SYSROOT_DIR=$built/root
    libdir=$(dirname "$(find "$built/root" -name liblitl.so.0 ! -path '*/python/*')")
    bindir=$(dirname "$(find "$built/root" -name litl_print -executable ! -path '*/python/*')")
    includedir=$(dirname "$(find "$built/root" -name litl.h)")
}
