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
    expect_equal "$(cd "$bindir" && echo *)" "litl_convert litl_cut litl_heap litl_heap_mpi litl_merge litl_merge_mpi litl_print litl_profile litl_profile_mpi litl_record litl_split"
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

test_pkg_config_follows_a_moved_copy_when_asked() {
    install_once
    cp -a "$bindir/.." moved
    unset PKG_CONFIG_SYSROOT_DIR
    PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --define-prefix --cflags --libs litl-mpi >out
    expect_equal "$(xargs <out)" "-I$PWD/moved/include -L$PWD/moved/lib -llitl-mpi -llitl"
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
    cmake -G Ninja -S "$here" -B . -DCMAKE_PREFIX_PATH="$PWD/moved${bindir#"$built/root"}/.." >log
    ninja -j2 >log || fail "$(cat log)"
    for program in c_litl c_static cpp_litl cpp_static; do
        "./$program"
        expect_equal "$(columns 11 --name=residual hello.litl | xargs)" "value=1.0 value=0.5"
        rm hello.litl
        expect_equal "$(ldd "$program" | grep -c "$PWD/moved.*/liblitl.so.0")" "$(grep -c litl <<<$program)"
    done
    for program in relax_static relax_mpi; do
        "./$program"
        expect_equal "$(columns 11 --name=change relax.litl | xargs)" "value=0.5 value=0.125 value=0.078125"
        rm relax.litl
    done
}

# Arguments: those of find_package. Prints litl_FOUND and litl_mpi_FOUND.
cmake_finds() {
    cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.19)
project(asks NONE)
find_package(litl $* QUIET PATHS "$PWD/lib/cmake/litl" NO_DEFAULT_PATH)
message("\${litl_FOUND} \${litl_mpi_FOUND}")
END
    rm -rf asks
    cmake -B asks 2>&1 >log | xargs
}

test_cmake_heeds_versions_and_components() {
    local wanted
    install_once
    cp -a "$libdir" lib
    for wanted in '' 0.1 0.1...0.9 '0.3...<1' 'COMPONENTS litl static mpi' 'OPTIONAL_COMPONENTS nonsense'; do
        expect_equal "$wanted: $(cmake_finds "$wanted")" "$wanted: 1 TRUE"
    done
    for wanted in 99 0.1...0.2 '0.1...<0.3'; do
        expect_equal "$wanted: $(cmake_finds "$wanted")" "$wanted: 0"
    done
    expect_equal "$(cmake_finds COMPONENTS nonsense)" "0 TRUE"
    rm lib/liblitl-mpi.*
    expect_equal "$(cmake_finds)" "1 FALSE"
    expect_equal "$(cmake_finds COMPONENTS mpi)" "0 FALSE"
}

# Arguments: the folder of the package, and the one that it should have its liblitl from.
expect_python_package() {
    PYTHONPATH=$1 python3 "$here/installed.py" >out
    expect_equal "$(<out)" "$2 solve 1"
}

test_python_finds_its_library_and_commands_in_a_moved_copy() {
    need_built PYTHON
    install_once
    cp -a "$bindir/.." "moved here"
    expect_python_package "moved here/lib/python" "$PWD/moved here/lib"
}

# ./dev release has pip build the wheel too.
test_pip_installs_a_wheel_with_the_commands() {
    need_built PYTHON MPI
    install_once
    PYTHONPATH=$LITL_SOURCE/packaging python3 -B -c 'import pathlib, sys, wheel_backend
wheel_backend.pack(pathlib.Path(sys.argv[1]).parent, pathlib.Path())' "$bindir"
    python3 -m pip --isolated install -q --no-index --no-compile --target=site ./*-cp39-abi3-*.whl
    expect_python_package site "$PWD/site/litl/lib"
    expect_equal "$(cd site/bin && echo *)" "$(cd "$bindir" && echo *)"

    # Python ignores SIGPIPE and sets LC_CTYPE, which a traced program must not inherit.
    PYTHONPATH=site env -u LC_ALL -u LC_CTYPE LANG=C site/bin/litl_record --mpi -o run.litl \
        cat /proc/self/{maps,status,environ} >seen
    expect_in seen "$PWD/site/litl/lib/liblitl-mpi.so"
    expect_equal "$(grep -ac LC_CTYPE seen)" 0
    expect_equal $((0x$(grep -a ^SigIgn seen | cut -f2) & 1 << 12)) 0
}

test_pip_names_the_build_tools_that_are_missing() {
    mkdir source
    cp -r "$LITL_SOURCE"/{configure.ac,pyproject.toml,packaging} source
    ln -s "$(command -v make)" .
    expect_status 1 env -u CC PATH="$PWD" "$(python3 -c 'import sys; print(sys.executable)')" -m pip --isolated \
        install --no-index --target=site ./source
    expect_in err "apt-get install autoconf automake libtool pkg-config gcc libc6-dev"
}

# Arguments: the compiler's flags for the module, and then for the program.
build_fortran() {
    need_commands gfortran
    gfortran -std=f2008 -Wall -Wextra -Werror "$1" -c "$includedir/litl.f90"
    gfortran -fopenmp litl.o "${@:2}" "-L$libdir" -llitl -Wl,--fatal-warnings
}

test_fortran_looks_a_name_up_once_and_not_while_recording_is_off() {
    install_once
    compile -c "-I$includedir" "$here/lookups.c"
    build_fortran -fcheck=all "$here/names.f90" lookups.o -ldl
    LD_LIBRARY_PATH=$libdir ./a.out
    expect_equal "$(columns 5,11 --name=same names.litl | xargs)" \
        "$(echo event,early=0 begin,early=0 end, end,value=1 counter,value=2 counter,value=2.5 | sed 's/.*/& &/')"
    columns 7,11 --name='n*' names.litl | awk -F '[,=]' '
        { name = sprintf("n%*s%d", $3 % 350, "", $3); gsub(/ /, "_", name); from = length(name) - $3 % 60 - 3 }
        $1 == name && $2 == substr(name, from < 1 ? 1 : from) { right++ }
        END { print right }' >out
    expect_text out <<<12000
}

test_fortran_tells_apart_names_that_differ_in_any_one_byte() {
    install_once
    build_fortran -O2 "$here/spellings.f90"
    LD_LIBRARY_PATH=$libdir ./a.out
    litl_print --format=jsonl spellings.litl | python3 "$here/spellings.py"
}

test_fortran_links_with_probes_of_c_under_link_time_optimisation() {
    install_once
    need_commands gfortran
    printf '#include <litl.h>\nvoid probe(void) { LITL_EVENT("c"); }\n' >probe.c
    printf '%s\n' 'use litl' 'interface' 'subroutine probe() bind(c)' 'end' 'end interface' \
        'call litl_start("mixed.litl")' 'call probe()' 'call litl_event("fortran")' 'end' >mixed.f90
    gfortran -O2 -flto "-I$includedir" "$includedir/litl.f90" mixed.f90 probe.c "-L$libdir" -llitl
    LD_LIBRARY_PATH=$libdir ./a.out
    expect_equal "$(columns 7 mixed.litl | xargs)" "c fortran"
}

test_fortran_records_every_type_from_threads_and_allocates_nothing() {
    install_once
    build_fortran -O2 "$here/fields.f90"
    expect_equal "$(nm -u litl.o | grep -cE 'alloc|_gfortran_(concat|string_trim)')" 0
    # On x86-64 this instruction copies a whole field, which takes longer than recording it.
    objdump -d litl.o | awk '/>:$/ { name = $2 } /rep movs/ { print name }' >copiers
    expect_equal "$(grep -vE '_(copy_litl|field_text)' copiers)" ""
    LD_LIBRARY_PATH=$libdir ./a.out 2>err
    litl_print --format=jsonl --name='[a-s]*' run.litl 2>err | sed 's/.*"kind"://; s/"code":null,//' >out
    expect_text out <<END
"begin","name":"a","fields":{"i":-2147483647,"l":9223372036854775807,"f":0.5,"d":1e+300,"s":" x"}}
"end","name":"a","fields":{"long":"$(printf 'y%.0s' {1..255})"}}
"counter","name":"b","fields":{"value":-3}}
"counter","name":"c","fields":{"value":4294967296}}
"counter","name":"d","fields":{"value":0.25}}
"event","name":"e","fields":{"b":-128,"h":32767,"yes":1,"no":0,"5":5,"6":6,"7":7,"8":8}}
"begin","name":"f","fields":{"$(printf 'n%.0s' {1..62})":"$(printf 'y%.0s' {1..252})"}}
"end","name":"f","fields":{"whole":"$(printf 'y%.0s' {1..253})é"}}
"counter","name":"g","fields":{"value":-8}}
"counter","name":"h","fields":{"value":-16}}
"event","name":"resumed","fields":{}}
END
    litl_print --summary run.litl >out
    expect_in out "lost events      1"
    expect_in out " main thread: "
    columns 7,11 --name='thread*' run.litl | sort | uniq -c | xargs >out
    expect_text out <<<"20000 thread 0,number=0 20000 thread 1,number=1"
}

# In a tarball there is no git, but its files are those from before configure ran.
list_sources() {
    cd "$LITL_SOURCE" || exit
    if [ -e .git ]; then
        git ls-files
    else
        find . -type f ! -newer "$LITL_BUILD/config.status" -printf '%P\n'
    fi | grep -vE '^(\.|_build/|autom4te|config\.)|__pycache__|~$' | sort
}

test_the_tarball_holds_every_source_and_asks_for_pkg_config() {
    mkdir -p "$LITL_BUILD/bench"
    touch "$LITL_BUILD/bench/left-over.litl"
    MAKEFLAGS='' make -s -C "$LITL_BUILD" dist distdir=tarball-test GZIP_ENV=-1 >log
    rm "$LITL_BUILD/bench/left-over.litl"
    mv "$LITL_BUILD/tarball-test.tar.gz" .
    tar -xvf tarball-test.tar.gz | cut -d/ -f2- | sort >held
    (list_sources) >wanted
    expect_in wanted src/include/litl.h
    expect_equal "$(comm -23 wanted held)" ""
    expect_equal "$(grep -c left-over held)" 0
    # The build's own findings save most of configure's time.
    grep -E '^(ac|am|lt|litl)_cv_\w+=' "$LITL_BUILD/config.log" | grep -vE '_cv_env_|PKG_CONFIG' >cache
    expect_status 1 tarball-test/configure --cache-file=cache PKG_CONFIG=false --with-libdw
    expect_in err "install pkg-config"
}

test_uninstalling_leaves_no_file() {
    install_once
    cp -a "$built/root" copy
    MAKEFLAGS='' make -s -C "$LITL_BUILD" uninstall DESTDIR="$PWD/copy"
    expect_equal "$(find copy ! -type d -o -path '*/python/litl')" ""
}

run_tests
