# shellcheck shell=bash source=tests/package/common.sh
# Uses what make install leaves.
. "$LITL_SOURCE/tests/package/common.sh"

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
    diff -r -x litl.f90 "$LITL_SOURCE/src/include" "$includedir"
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

test_cmake_builds_on_a_moved_copy() {
    local program
    install_once
    cp -a "$built/root" moved
    cmake -S "$here" -B . -DCMAKE_PREFIX_PATH="$PWD/moved${bindir#"$built/root"}/.." >log
    MAKEFLAGS='' make -s -j2
    for program in c_litl c_static cpp_litl cpp_static; do
        "./$program"
        expect_equal "$(columns 11 --name=residual hello.litl | xargs)" "value=1.0 value=0.5"
        rm hello.litl
        expect_equal "$(ldd "$program" | grep -c "$PWD/moved.*/liblitl.so.0")" "$(grep -c litl <<<$program)"
    done
    ./relax
    expect_equal "$(columns 11 --name=change relax.litl | xargs)" "value=0.5 value=0.125 value=0.078125"
    expect_status 1 cmake . -DWANTED=99
    expect_in err 'with requested version "99"'
}

test_fortran_records_every_type_from_threads_and_allocates_nothing() {
    install_once
    gfortran -std=f2008 -Wall -Wextra -Werror -O2 -c "$includedir/litl.f90"
    expect_equal "$(nm -u litl.o | grep -cE 'alloc|_gfortran_(concat|string_trim)')" 0
    gfortran -fopenmp litl.o "$here/fields.f90" "-L$libdir" -llitl
    LD_LIBRARY_PATH=$libdir ./a.out 2>err
    litl_print --format=jsonl --name='[a-s]*' run.litl 2>err | sed 's/.*"kind"://; s/"code":null,//' >out
    expect_text out <<END
"begin","name":"a","fields":{"i":-2147483647,"l":9223372036854775807,"f":0.5,"d":1e+300,"s":" x"}}
"end","name":"a","fields":{"long":"$(printf 'y%.0s' {1..255})"}}
"counter","name":"b","fields":{"value":-3}}
"counter","name":"c","fields":{"value":4294967296}}
"counter","name":"d","fields":{"value":0.25}}
"event","name":"resumed","fields":{}}
END
    litl_print --summary run.litl >out
    expect_in out "lost events      1"
    expect_in out " main thread: "
    columns 7,11 --name='thread*' run.litl | sort | uniq -c | xargs >out
    expect_text out <<<"20000 thread 0,number=0 20000 thread 1,number=1"
}

test_uninstalling_leaves_no_file() {
    install_once
    cp -a "$built/root" copy
    MAKEFLAGS='' make -s -C "$LITL_BUILD" uninstall DESTDIR="$PWD/copy"
    expect_equal "$(find copy ! -type d)" ""
}

run_tests
