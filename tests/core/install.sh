# shellcheck shell=bash source=tests/core/common.sh
# Uses what make install leaves, staged in a folder of the test's own.
. "$LITL_SOURCE/tests/core/common.sh"

# Sets bindir, libdir and includedir, and points pkg-config at the installation.
install_once() {
    local pc
    [ -e "$built/root" ] || MAKEFLAGS='' make -s -C "$LITL_BUILD" install DESTDIR="$built/root"
    pc=$(find "$built/root" -name litl.pc)
    export PKG_CONFIG_PATH=${pc%/*} PKG_CONFIG_SYSROOT_DIR=$built/root
    libdir=$(dirname "$(find "$built/root" -name liblitl.so.0)")
    bindir=$(dirname "$(find "$built/root" -name litl_print)")
    includedir=$(dirname "$(find "$built/root" -name litl.h)")
}

# Arguments: options for pkg-config, and for the compiler.
expect_hello_to_work() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs "$1" litl)"
    compile "$2" "$LITL_SOURCE/examples/hello.c" "${flags[@]}"
    LD_LIBRARY_PATH=$libdir ./a.out
    "$bindir/litl_print" --format=csv --name=residual hello.litl | cut -d, -f11 >out
    expect_equal "$(xargs <out)" "fields value=1.0 value=0.5"
}

test_installs_the_libraries_headers_and_commands() {
    install_once
    expect_equal "$(cd "$bindir" && echo *)" "litl_convert litl_heap litl_merge litl_merge_mpi litl_print litl_record litl_split"
    diff -r "$LITL_SOURCE/src/include" "$includedir"
    readelf -d "$libdir/liblitl.so" >out
    expect_in out "soname: [liblitl.so.0]"
}

test_hello_builds_on_the_shared_library() {
    install_once
    expect_hello_to_work --print-errors -O2
    readelf -d a.out >out
    expect_in out "[liblitl.so.0]"
}

test_hello_builds_on_the_static_library() {
    install_once
    expect_hello_to_work --static -static
}

test_the_libraries_define_only_names_of_their_own() {
    install_once
    { nm -g --defined-only "$libdir/liblitl.a" && nm -D --defined-only "$libdir/liblitl.so"; } |
        awk 'NF == 3 { print $3 }' >names
    expect_equal "$(grep -c '^litl_start' names)" 2
    expect_equal "$(grep -vE '^(litl_|__litl_|LITL_)' names)" ""
}

test_record_finds_its_libraries_even_in_a_folder_with_a_space() {
    local root
    install_once
    cp -a "$built/root" "moved here"
    for root in "$built/root" "$PWD/moved here"; do
        "$root${bindir#"$built/root"}/litl_record" -o run.litl cat /proc/self/maps >maps
        expect_in maps "$root${libdir#"$built/root"}/liblitl-alloc.so"
        expect_in maps "$root${libdir#"$built/root"}/liblitl.so.0"
        columns 5 run.litl >out
        expect_in out alloc
    done
}

run_tests
