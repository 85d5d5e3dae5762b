#!/bin/bash
# The module `io` on real programs, against strace.
# shellcheck source=tests/io/common.sh
. "$LITL_SOURCE/tests/io/common.sh"
need_commands strace

# Arguments: `calls` or `bytes`, the files that must be among those compared, and a shell command.
# It runs under strace and then under litl_record, and must leave the same files.
expect_as_strace() {
    local calls=read,write,readv,writev,pread64,pwrite64,sendfile,copy_file_range,fsync,fdatasync
    mkdir first
    seq 20000 >first/input
    [ ! -e app ] || mv app first
    cp -a first work
    (cd work && strace -ffy -s0 -o ../log -e trace="$calls" sh -c "$3")
    cat log.* >log
    mv work plain
    cp -a first work
    cd work
    litl_record -o ../run.litl --trace io -- sh -c "$3"
    diff -r . ../plain
    mv ../run.litl .
    expect_equal "$(spans "$1" ../log)" "$2"
}

test_sqlite() {
    need_commands sqlite3
    expect_as_strace calls "db db-journal" "sqlite3 db 'create table t(a);
        insert into t select value from generate_series(1, 9000); delete from t where a % 2'"
}

test_cp_dd_and_tar() {
    expect_as_strace calls "a b input t.tar x/input" 'cp --reflink=never input a && cat a >b &&
        dd if=input of=b bs=777 seek=3 conv=fsync status=none &&
        tar cf t.tar input && mkdir x && tar xf t.tar -C x'
}

test_shell_redirections() {
    # shellcheck disable=SC2016
    expect_as_strace calls "a b input" 'exec 3>a; echo one >&3; (echo two; echo three >>b) >&3
        { read -r x; read -r y; } <input; echo "$x$y" >>b; exec 3>b; echo four >&3'
}

test_filters_that_use_stdio_macros() {
    expect_as_strace bytes "a.out b.out input" 'cut -c2- input >a.out; uniq -c <input >b.out'
}

test_python() {
    expect_as_strace calls "a b input" 'python3 -I -c "import shutil, subprocess
shutil.copyfile(\"input\", \"a\")
with open(\"b\", \"a\") as b:
    b.writelines(open(\"a\"))
    subprocess.run([\"cat\", \"a\"], stdout=b)"'
}

test_fortran() {
    need_commands gfortran
    build gfortran records.f90
    expect_as_strace calls "field out table" './app >out'
}

test_cxx() {
    build g++ words.cpp
    expect_as_strace bytes "input out words" './app <input >out'
}

run_tests
