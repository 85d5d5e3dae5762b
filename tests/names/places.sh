# shellcheck shell=bash
# Names are found wherever distributions and compilers put them. LITL_NEW_LIBDW is a folder with a
# libdw that knows zstd sections and .dwp files.
# shellcheck source=tests/names/common.sh
. "$LITL_SOURCE/tests/names/common.sh"

whole='innermost < middle < outer < main'

expect_functions() {
    read_stacks "${@:2}" trace
    expect_stack "$1" size=4321
}

expect_no_names() {
    read_stacks trace
    expect_equal "$(functions_of 4321 2)" '? < ?'
}

expect_whole() {
    expect_functions "$whole" "$@"
    expect_equal "$(cat err)" ''
}

expect_whole_by_new_libdw() {
    LD_LIBRARY_PATH=${LITL_NEW_LIBDW:?run ./dev test} expect_whole
}

record_inlined() {
    export HOME=$PWD/home
    build "${compiler:-gcc}" inlined.c "$@"
    record ./program
}

record_stripped() {
    record_inlined
    objcopy --only-keep-debug program names
    strip program
    id=$(build_id program)
    expect_no_names
}

# Arguments: where the debug file goes for a moment, then options.
expect_found_at() {
    install -D names "$1"
    expect_whole "${@:2}"
    rm "$1"
}

test_finds_debug_files_in_the_caches_of_debuginfod_and_perf() {
    record_stripped
    expect_found_at "home/.cache/debuginfod_client/$id/debuginfo"
    expect_found_at "home/.debuginfod_client_cache/$id/debuginfo"
    expect_found_at "home/.debug/.build-id/${id:0:2}/${id:2}/debug"
    XDG_CACHE_HOME=$PWD/xdg expect_found_at "xdg/debuginfod_client/$id/debuginfo"
    DEBUGINFOD_CACHE_PATH=$PWD/cache expect_found_at "cache/$id/debuginfo"
    NIX_DEBUG_INFO_DIRS=/absent:$PWD/nix expect_found_at "nix/.build-id/${id:0:2}/${id:2}.debug"
}

test_finds_a_program_that_is_gone_in_a_cache() {
    record_inlined
    install -D program "home/.cache/debuginfod_client/$(build_id program)/executable"
    rm program
    expect_whole
}

test_takes_no_other_build_from_a_cache() {
    record_stripped
    mkdir -p "home/.cache/debuginfod_client/$id"
    build gcc inlined.c -O1 -o "home/.cache/debuginfod_client/$id/debuginfo"
    expect_no_names
    expect_in err refused
}

test_finds_debug_files_by_path_without_a_link() {
    mkdir bin
    cd bin
    record_stripped
    expect_found_at program.debug
    expect_found_at "../lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    expect_found_at "store$(pwd -P)/program.debug" --debug-dir=store
}

test_reads_the_compressed_symbols_of_a_stripped_file() {
    record_stripped
    objcopy --strip-debug names
    xz names
    objcopy --add-section .gnu_debugdata=names.xz program
    expect_functions 'outer < main'
}

test_reads_the_exports_of_a_file_without_section_headers() {
    record_inlined -rdynamic
    python3 -c 'file = open("program", "r+b")
for at, size in (40, 8), (60, 4):
    file.seek(at)
    file.write(bytes(size))'
    expect_functions '? < main'
}

test_finds_the_supplementary_file_of_dwarf_5() {
    build gcc inlined.c -gdwarf-5
    cp program twin
    dwz -5 -m both.sup -r program twin
    record ./program
    expect_whole
    mkdir store
    mv both.sup store
    expect_functions 'outer < main'
    expect_in err 'cannot find the both.sup'
    expect_whole --debug-dir=store
}

# Whether the system's libdw is new enough or not, the user gets the names or learns why not.
expect_whole_or_note() {
    read_stacks trace
    if [ -s err ]; then
        expect_in err "$1"
        expect_stack 'outer < main' size=4321
    else
        expect_stack "$whole" size=4321
    fi
    expect_whole_by_new_libdw
}

test_reads_zstd_sections_or_says_what_they_need() {
    record_inlined
    objcopy --compress-debug-sections=zstd program
    expect_whole_or_note 'release 0.189 or later'
}

test_reads_a_dwp_file_or_says_what_it_needs() {
    compiler=clang record_inlined -gsplit-dwarf -gdwarf-5 -fno-split-dwarf-inlining
    llvm-dwp -o program.dwp ./*.dwo
    rm ./*.dwo
    expect_whole_or_note 'release 0.191 or later'
    objcopy --only-keep-debug program program.debug
    strip program
    expect_whole_by_new_libdw
    rm program.dwp
    read_stacks trace
    expect_in err "program.dwp, so inlined calls are not shown"
}

test_finds_dwo_files_that_moved_with_the_program() {
    mkdir old
    (cd old && record_inlined -gsplit-dwarf && mv trace ..)
    mv old new
    expect_whole "--map-path=$(pwd -P)/old=new"
}

run_tests
