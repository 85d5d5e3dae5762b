# shellcheck shell=bash
# Addresses get their functions, files and lines, from the right files and from no others.
# shellcheck source=tests/stacks/common.sh
. "$LITL_SOURCE/tests/stacks/common.sh"
need_built LIBDW

# Arguments: those for litl_print. The trace is of inlined.c, or of a copy named by $source.
expect_names() {
    local file=${source:-$programs/inlined.c} lines
    mapfile -t lines < <(grep -n 'call [1-4]' "$programs/inlined.c" | cut -d: -f1)
    read_stacks "${@:-trace}"
    expect_stack "innermost $file:${lines[0]} < middle $file:${lines[1]} < $(
    )outer $file:${lines[2]} < main $file:${lines[3]}" size=4321 '{function} {file}:{line}'
    expect_equal "$(cat err)" ''
}

expect_no_names() {
    read_stacks "${@:-trace}"
    expect_equal "$(stacks show size=4321 '{base} {function}:{line}' | cut -d' ' -f1-5)" \
        'program ?:0 < program ?:0'
}

record_inlined() {
    build gcc inlined.c "$@"
    record ./program
}

split_debug_file() {
    objcopy --only-keep-debug program "$1"
    strip program
}

test_names_inlined_frames_from_every_compiler_and_dwarf() {
    local compiler flags
    for compiler in gcc clang; do
        for flags in -gdwarf-4 -gdwarf-5 -no-pie -gz -gsplit-dwarf; do
            build "$compiler" inlined.c "$flags"
            record ./program
            expect_names trace
        done
    done
    record_inlined -flto
    expect_names trace
}

test_gives_whole_paths_for_sources_named_relatively() {
    local compiler flags
    mkdir sub
    cp "$programs"/{inlined.c,known.h,frame.h} sub
    for compiler in gcc clang; do
        for flags in -gdwarf-4 -gdwarf-5; do
            "$compiler" -O2 "$flags" -o program sub/inlined.c
            record ./program
            source=$PWD/sub/inlined.c expect_names trace
        done
    done
}

test_agrees_with_addr2line() {
    build gcc shapes.c
    record ./program wander
    read_stacks trace
    stacks addr2line "$(realpath program)" >out
    [ "$(cat out)" -ge 16 ] || fail "compared only $(cat out) addresses"
}

test_shows_frames_as_text() {
    record_inlined
    expect_status 0 litl_print --stacks trace
    expect_in out "innermost at $programs/inlined.c:6 (inlined)"
    expect_in out "outer at $programs/inlined.c:19 ($(realpath program)+0x"
    expect_status 0 litl_print trace
    expect_equal "$(grep -c innermost out)" 0
}

test_prints_the_same_stacks_on_any_number_of_threads() {
    # shellcheck disable=SC2016
    litl_record -o trace -- bash -c 'for i in {1..1000}; do list[i]=$i; done'
    litl_print --stacks --jobs=1 trace >one 2>&1
    litl_print --stacks --jobs=5 trace 2>&1 | cmp - one
    [ "$(grep -c ' alloc ' one)" -ge 5000 ]
    [ "$(grep -c '^        .*+0x' one)" -ge 10000 ]
}

test_names_functions_without_dwarf() {
    record_inlined -g0
    read_stacks trace
    expect_stack 'outer:0 < main:0' size=4321 '{function}:{line}'
}

test_gives_no_neighbours_name_in_a_stripped_file() {
    record_inlined -rdynamic -s
    read_stacks trace
    expect_stack '? < main' size=4321
}

test_demangles_cxx() {
    local compiler
    for compiler in g++ clang++; do
        build "$compiler" classes.cpp
        record ./program
        read_stacks trace
        expect_stack "shop::Shelf<int>::stock(int, char const*) < $(
        )shop::Till::operator()(long) const < (anonymous namespace)::open_shop(long) < main" size=4321
    done
}

test_finds_a_debug_file_by_build_id() {
    local id
    record_inlined
    id=$(build_id program)
    mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
    split_debug_file "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    expect_no_names trace
    expect_names --debug-dir=root --debug-dir=root/usr/lib/debug trace
    expect_names --sysroot=root trace
    rm program
    expect_names --debug-dir=root/usr/lib/debug trace
}

check_debug_link() {
    record_inlined "$@"
    split_debug_file names.dbg
    objcopy --add-gnu-debuglink=names.dbg program
    expect_names trace
    mkdir .debug
    mv names.dbg .debug
    expect_names trace
    mkdir -p "store$(pwd -P)"
    mv .debug/names.dbg "store$(pwd -P)"
    expect_no_names trace
    expect_names --debug-dir=store trace
    build gcc inlined.c "$@" -O1 -o names.dbg
    expect_no_names trace
    expect_in err "refused $(realpath names.dbg)"
}

test_finds_a_debug_file_by_link() {
    check_debug_link
}

test_finds_a_debug_file_by_link_and_checksum() {
    check_debug_link -Wl,--build-id=none
}

test_finds_the_file_that_dwz_shares_between_programs() {
    mkdir -p root/usr/lib/debug/.dwz
    build gcc inlined.c -gdwarf-4
    cp program twin
    dwz -m root/usr/lib/debug/.dwz/both.debug -M /usr/lib/debug/.dwz/both.debug program twin
    record ./program
    expect_names --sysroot=root trace
    expect_names --debug-dir=root/usr/lib/debug trace
    read_stacks trace
    expect_stack 'outer < main' size=4321
    expect_in err 'cannot find the /usr/lib/debug/.dwz/both.debug'
    build gcc inlined.c
    cp program twin
    dwz -m both.debug -r program twin
    record ./program
    expect_names trace
}

test_finds_moved_files_through_sysroot_and_map_path() {
    record_inlined
    mkdir -p "root$(pwd -P)"
    mv program "root$(pwd -P)"
    expect_no_names trace
    expect_in err "cannot find $(pwd -P)/program"
    expect_names --sysroot=root trace
    expect_names --map-path=/absent=/ "--map-path=$(pwd -P)/=root$(pwd -P)" trace
    expect_names --map-path=/=root trace
    expect_status 2 litl_print --stacks --map-path=root trace
}

test_refuses_another_build_with_one_note() {
    local id
    record_inlined
    id=$(build_id program)
    mkdir kept
    mv program kept
    build gcc inlined.c -O1
    expect_no_names trace
    expect_equal "$(cat err)" "litl_print: refused $(pwd -P)/program: $(
    )it is not the build that ran, which has build id $id"
    expect_names "--map-path=$(pwd -P)=kept" trace
}

test_passes_over_files_that_are_not_programs() {
    record_inlined
    truncate -s 100 program
    expect_no_names trace
    rm program
    mkfifo program
    expect_no_names trace
}

test_stored_names_outlast_the_files_and_split_and_merge() {
    record_inlined
    expect_status 0 litl_merge --symbolize -o named trace
    expect_names trace
    mv events before
    rm program
    read_stacks named
    cmp before events
    mkdir parts
    expect_status 0 litl_split -f named -d parts
    expect_status 0 litl_merge -o again parts/*
    expect_status 0 litl_merge --symbolize -o twice again
    read_stacks twice
    cmp before events
}

test_stores_names_that_an_earlier_merge_could_not_find() {
    record_inlined
    mkdir kept
    mv program kept
    expect_status 0 litl_merge --symbolize -o partly trace
    expect_in err 'cannot find'
    expect_status 0 litl_merge --symbolize "--map-path=$(pwd -P)=kept" -o named partly
    rm -r kept
    expect_names named
}

# Arguments: a trace of inlined.c.
expect_names_from_the_reader() {
    local file=$programs/inlined.c lines
    mapfile -t lines < <(grep -n 'call [1-4]' "$file" | cut -d: -f1)
    expect_status 0 ./reader "$1" 4321 names
    expect_equal "$(head -4 out | xargs)" "0 innermost $file:${lines[0]} 1 middle $file:${lines[1]} $(
    )2 outer $file:${lines[2]} 0 main $file:${lines[3]}"
}

test_the_reader_names_frames_from_files_or_else_from_the_trace() {
    build gcc reader.c "${with_litl[@]}" -o reader
    record_inlined
    expect_names_from_the_reader trace
    expect_equal "$(cat err)" ''
    litl_merge --symbolize -o named trace

    mkdir alone
    cp "$LITL_BUILD/.libs/liblitl.so.0" alone
    readelf -d alone/liblitl.so.0 >needs
    expect_equal "$(sed -n '/libdw\|libelf/p' needs)" ''
    build gcc reader.c "-Wl,-rpath,$PWD/alone" "${with_litl[@]}" -o reader
    expect_names_from_the_reader named
    expect_status 0 ./reader trace 4321 names
    expect_equal "$(cat out)" ''
    expect_in err 'only the names that are stored in the trace are known'
}

test_keeps_awkward_names_as_text() {
    local folder=$'a "b",\\\n\e[1m\xff\xc3\xa9' format
    mkdir "$folder"
    build gcc inlined.c -g0 -o "$folder/program"
    objcopy --redefine-sym $'outer=+"x",\e\n' "$folder/program"
    record "$folder/program"
    read_stacks trace
    expect_stack "'+\"x\",\\x1b\\n' < 'main'" size=4321 '{function!a}'
    stacks show size=4321 '{module!a}' >out
    expect_in out '/a "b",\\\n\x1b[1m'
    for format in --maps --format=text --format=csv; do
        expect_status 0 litl_print --stacks "$format" trace
        expect_in out $'\xc3\xa9/program'
        expect_equal "$(grep -c -e $'[\e\xff]' -e '^.\{0,4\}\[1m' out)" 0
    done
    python3 -c 'import csv, sys
rows = list(csv.reader(open("out", encoding="utf-8", newline="")))
print(len({len(row) for row in rows}), *(row[-1] for row in rows if "4321" in row))' >cell
    expect_in cell '"x",'
    expect_equal "$(cut -c1-2 cell)" '1 '
}

run_tests
