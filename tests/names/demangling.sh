# shellcheck shell=bash
# Frames have the names that their sources give them, whatever the language and the length.
# shellcheck source=tests/names/common.sh
. "$LITL_SOURCE/tests/names/common.sh"

# Records a program with a function for each symbol in the file "symbols". The nth allocates 1000 + n.
record_symbols() {
    local size=1000 symbol calls=
    while read -r symbol; do
        size=$((size + 1))
        printf 'void f%d(void) __asm__("\\"%s\\"");\nvoid f%d(void) { kept = malloc(%d); }\n' \
            $size "$symbol" $size $size
        calls+="f$size();"
    done <symbols >functions.c
    printf '#include <stdlib.h>\nvoid *kept;\n#include "functions.c"\nint main(void) { %s }\n' \
        "$calls" >main.c
    gcc -o program main.c
    record ./program
    read_stacks trace
}

# Reads lines of a symbol and its name.
expect_demangled() {
    local size=1000 name
    cat >pairs
    cut -d' ' -f1 pairs >symbols
    record_symbols
    while read -r _ name; do
        size=$((size + 1))
        expect_equal "$(functions_of $size 1)" "$name"
    done <pairs
}

test_names_gfortrans_procedures_with_and_without_dwarf() {
    need_commands gfortran
    gfortran -g -o program "$sources/mesh.f90"
    record ./program
    read_stacks trace
    expect_equal "$(functions_of 1002 3)" 'split < mesh::refine < model'
    expect_equal "$(functions_of 1003 2)" 'mesh.details::join < mesh::coarsen'
    expect_equal "$(functions_of 1004 1)" set_mp_size
    strip --strip-debug program
    read_stacks trace
    expect_equal "$(functions_of 1001 1)" mesh::refine
    expect_equal "$(functions_of 1003 2)" 'mesh.details::join < mesh::coarsen'
}

test_reads_the_symbols_of_other_fortran_compilers() {
    expect_demangled <<'END'
__mesh_MOD_refine._omp_fn.0 mesh::refine._omp_fn.0
__mesh_MOD___final_mesh_Grid mesh::__final_mesh_Grid
__mesh_NMOD_refine mesh::refine
mesh_data_mp_refine_all_ mesh_data::refine_all
mesh_MP_refine mesh::refine
model_IP_split_ model::split
refine$mesh_ mesh::refine
_QMmeshPrefine mesh::refine
_QMmeshSdetailsFjoinPinner mesh::details::join::inner
_QPsolve solve
END
}

test_demangles_rust_and_d() {
    expect_demangled <<'END'
_ZN4mesh4grid4grow17h0123456789abcdefE mesh::grid::grow
_ZN4core3ptr30drop_in_place$LT$mesh..Row$GT$17h0123456789abcdefE core::ptr::drop_in_place<mesh::Row>
_RNvNtCs1234_4mesh4grid6shrink mesh::grid::shrink
_D4mesh4grid4growFiZv mesh.grid.grow(int)
END
}

test_leaves_other_names_alone() {
    local symbol
    for symbol in sqlite__open gmp_mp_add _Dump _Zip _Queue _QMmesh _Read __X_MOD_y __mesh_MOD_ _mp_x_; do
        echo "$symbol $symbol"
    done | expect_demangled
}

test_demangles_ada_where_dwarf_says_so() {
    need_commands gnatmake
    cp "$sources/grid.adb" .
    gnatmake -q -g -o program grid.adb
    record ./program
    read_stacks trace
    expect_equal "$(functions_of 1001 2)" 'grid.cells.grow < grid'
}

test_demangles_a_symbol_that_would_overflow_the_stack() {
    python3 -c 'print("_Z4grow" + "i" * 900 + "\n_Z4growI150000" + "x" * 150000 + "Evv")' >symbols
    record_symbols
    (ulimit -s 1024 && read_stacks trace)
    expect_equal "$(functions_of 1001 1)" "$(python3 -c 'print("grow(" + "int, " * 899 + "int)")')"
    expect_equal "$(functions_of 1002 1)" "$(python3 -c 'print("void grow<" + "x" * 150000 + ">()")')"
}

test_shows_the_start_of_thousands_of_arguments() {
    python3 -c 'print("_Z4growIJ" + "i" * 5000 + "EEvv")' >symbols
    record_symbols
    functions_of 1001 1 >name
    expect_equal "$(head -c 20 name) $(tail -c 4 name)" 'void grow<int, int,  ...'
}

test_cuts_a_name_that_doubles_forty_times() {
    python3 -c 'import string
digits = string.digits + string.ascii_uppercase
ids = [digits[n // 36].lstrip("0") + digits[n % 36] for n in range(40)]
print("_Z4grow1PIiiE" + "".join(f"S_IS{id}_S{id}_E" for id in ids))' >symbols
    record_symbols
    functions_of 1001 1 >name
    expect_equal "$(head -c 20 name) $(tail -c 4 name) $(wc -c <name)" 'grow(P<int, int>, P< ... 1048580'
}

run_tests
